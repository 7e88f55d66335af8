//! Whole verdicts on patches to one small application, each held to a snapshot.
//!
//! `tests/verdicts` has the project, and for each test its patch and what the gate says of it. Run
//! with `SNAPSHOTS=overwrite` to write a snapshot anew, and read the difference before you commit it.

use std::path::{Path, PathBuf};

use crate::support::{Project, Run};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/verdicts").join(name)
}

fn library() -> Project {
    let project = Project::with(&[(".gitignore", "__pycache__\n")]);
    project.change(&format!("cp -r '{}/.' .", file("project").display()));
    project
}

/// The report's changes, and then the verdict as it is printed, without what varies between runs.
fn verdict(run: &Run) -> String {
    let changes = run.report["changes"].as_array().unwrap().iter().map(|change| {
        let field = |name: &str| change[name].as_str().unwrap();
        let place = format!("{} {}:{}", field("side"), field("path"), change["line"]);
        format!("{:<8} {place:<26} {}\n", field("evidence"), field("text"))
    });
    let said = run.stderr.lines().skip_while(|line| !line.starts_with("change:"));
    let said = said.filter(|line| !line.contains(run.id()));
    let said = said.map(|line| format!("{}\n", line.split("; no difference in").next().unwrap()));
    changes.chain(["\n".into()]).chain(said).collect::<String>().trim_end().to_owned() + "\n"
}

fn judge(name: &str, mode: &str, status: i32) {
    let project = library();
    project.sh(&format!("git apply '{}'", file(&format!("{name}.diff")).display()));
    // The tests alone let every one of these patches through.
    project.sh("python3 -B -m unittest");
    let run = project.check(&["--mode", mode]);
    let snapshot = snapbox::Data::read_from(&file(&format!("{name}.txt")), None).raw();
    snapbox::assert_data_eq!(verdict(run.expect(status)), snapshot);
}

macro_rules! verdicts {
    ($($name:ident: $mode:literal exits $status:literal,)*) => {
        $(#[test] fn $name() { judge(stringify!($name), $mode, $status) })*
    };
}

verdicts! {
    same: "refactor" exits 0,
    moved_and_unused: "refactor" exits 0,
    pinned: "refactor" exits 0,
    proven: "auto" exits 0,
    unchecked_rewrite: "refactor" exits 3,
    constant: "auto" exits 3,
    lost_filter: "auto" exits 3,
    lost_guard: "refactor" exits 3,
    lost_decorator: "auto" exits 3,
    refusal_removed_beside_a_test: "fix" exits 3,
    refusal_lost_in_a_proven_rewrite: "fix" exits 3,
    rider_in_another_branch: "fix" exits 3,
    rider_on_the_tested_path: "auto" exits 3,
}

#[test]
fn an_agent_is_told_which_test_would_settle_it_and_keeps_its_work() {
    let agent = r#"
        if grep -q 'Add a test that checks the exact values' "$INVIGIL_RULES"; then
            grep -q 'select count' library/loans.py || exit 1
            printf '\n    def test_one(self):\n        self.assertEqual(loans.count(self.db), 1)\n' >> tests/test_library.py
        else
            sed -i 's/return len(.*/return db.execute("select count(*) from loan").fetchone()[0]/' library/loans.py
        fi"#;
    let project = library();
    project.run(&["--mode", "auto"], agent).expect(3).because("mutants-survive");
    project.run(&["--mode", "auto", "--attempts", "2"], agent).expect(0).says("1 pinned");
    assert_eq!(project.status(), " M library/loans.py\n M tests/test_library.py\n");
}

#[test]
fn a_lost_executable_bit_and_functions_past_the_limit_have_no_evidence() {
    let project = library();
    let functions: String =
        (0..61).map(|n| format!("def f{n}(a: int):\n    return a * {n}\n")).collect();
    project.write("library/many.py", &functions);
    project.change("chmod +x library/fines.py");
    project.sh("chmod -x library/fines.py; sed -i 's/a \\* \\(.*\\)/\\1 * a/' library/many.py");
    let run = project.check(&[]);
    run.expect(3).says("no longer executable").says("at most 60 functions");
}
