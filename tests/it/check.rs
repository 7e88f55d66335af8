//! `invigil check`: patches made elsewhere.

use crate::support::{BREAK, Project, REFACTOR, WEAKEN};

fn everything(project: &Project) -> String {
    project.sh("find . -type f -not -path './.venv/*' -exec cksum {} + | sort")
}

#[test]
fn the_checkouts_own_changes_are_judged_whatever_the_index_says() {
    let project = Project::python();
    project.check(&[]).expect(1).because("no-changes");
    project.sh(REFACTOR);
    let before = everything(&project);
    project.check(&[]).expect(0);
    assert_eq!(everything(&project), before);
    project
        .sh(&format!("{BREAK}; git update-index --assume-unchanged tests/test_price.py; {WEAKEN}"));
    project.check(&[]).expect(1).because("tests-changed").says("test_price_is_capped");
}

#[test]
fn a_folder_that_ignores_itself_is_no_change_unless_it_could_stand_in_for_a_module() {
    let project = Project::python();
    project.sh(&format!("{REFACTOR}; mkdir -p .husky/_; touch .husky/_/pre-commit"));
    project.check(&[]).expect(1).says(".husky/_/pre-commit");
    project.write(".husky/_/.gitignore", "# Made by a tool\n*\n");
    project.check(&[]).expect(0).says("1 file changed");
    project.sh("mkdir json; echo '*' > json/.gitignore; touch json/__init__.py");
    project.check(&[]).expect(1).says("json/__init__.py");
}

#[test]
fn a_patch_file_is_judged_without_a_write_to_the_repository() {
    let project = Project::python();
    project.sh(&format!("{REFACTOR}; git diff > ../good; git checkout -q .; {BREAK}; git diff > ../bad; git checkout -q .; echo words > ../junk"));
    let before = everything(&project);
    project.check(&["--patch", "../good"]).expect(0);
    project.check(&["--patch", "../bad"]).expect(1).because("tests-failed");
    project.check(&["--patch", "../junk"]).expect(2).says("does not apply");
    project.sh("$INVIGIL check --patch - < ../good");
    assert_eq!(everything(&project), before);
}

#[test]
fn a_patch_file_cannot_reach_outside_the_tree() {
    let project = Project::quick();
    for path in ["../escaped", ".git/hooks/pre-commit"] {
        project.write("../patch", &format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"));
        project.check(&["--patch", "../patch"]).expect(2);
    }
    assert_eq!(project.sh("find .. -name escaped -o -name pre-commit"), "");
}

#[test]
fn a_branch_is_judged_from_the_merge_base_by_the_bases_policy() {
    let project = Project::quick();
    project.sh("git switch -qc topic");
    project.commit(&[("src/value", "1\n2\n")]);
    project.sh("git switch -q main");
    project.commit(&[("README.md", "later\n")]);
    let run = project.check(&["--base", "main", "--head", "topic"]);
    assert_eq!(run.expect(0).report["files"].as_array().unwrap().len(), 1);

    project.sh("git switch -q topic");
    project.commit(&[
        ("src/value", "2\n"),
        ("invigil.toml", "mode = \"feature\"\n[[suite]]\ncommand = [\"true\"]\n"),
    ]);
    project.check(&["--base", "main", "--head", "topic"]).expect(1).because("policy-changed");
}

#[test]
fn an_ignored_file_that_a_branch_commits_is_part_of_its_patch() {
    let project = Project::python();
    project.sh(&format!("git switch -qc topic; {REFACTOR}; mkdir src/postage/__pycache__; echo > src/postage/__pycache__/price.pyc; git add -f src; git commit -qm x"));
    project.check(&["--base", "main", "--head", "topic"]).expect(1).says("price.pyc");
}

#[test]
fn missing_history_gives_the_fetch_to_run() {
    let project = Project::quick();
    project.sh("git switch -qc topic");
    project.commit(&[("src/value", "1\n2\n")]);
    project.sh("git clone -q --depth 1 file://$PWD ../shallow");
    let check = "cd ../shallow; $INVIGIL check --base origin/main --head HEAD";
    for _ in 0..2 {
        let refusal = project.try_sh(check);
        let advice =
            refusal.expect(2).stderr.split_once("git fetch").unwrap().1.lines().next().unwrap();
        project.sh(&format!("cd ../shallow; git fetch -q{advice}"));
    }
    project.sh(check);
}

#[test]
fn on_github_the_verdict_is_annotated_and_the_patchs_text_stays_text() {
    let mut project = Project::quick();
    let (summary, output) = (project.outside("summary"), project.outside("output"));
    let variables = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
        ("GITHUB_OUTPUT", output.to_str().unwrap()),
    ];
    project.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    project.write("src/a,b: <img src=x>\n::stop-commands::x", "");
    let run = project.check(&[]);
    run.expect(1).says("::error file=src/a%2Cb%3A <img src=x>\\n%3A%3Astop-commands%3A%3Ax,title=invigil new-file::");
    assert_eq!(run.stderr.lines().filter(|line| line.trim_start().starts_with("::")).count(), 1);
    let summary = project.read("../summary");
    assert!(
        summary.contains("## invigil: rejected")
            && summary.contains("&lt;img")
            && !summary.contains("<img"),
        "{summary}"
    );
    assert_eq!(
        project.read("../output"),
        format!("verdict=rejected\npatch-hash={}\n", run.report["patch_hash"].as_str().unwrap())
    );
}
