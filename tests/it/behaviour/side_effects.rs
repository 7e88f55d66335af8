//! What a function does that its result does not show. `tests/side_effects` has a library in each
//! language, with a patch that spoils every function in such a way, and one that only rewrites some.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::runners::sample::Sample;
use crate::support::Run;

fn file(language: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/side_effects").join(language).join(name)
}

/// The tests alone let both patches through.
fn judge(sample: Sample, language: &str, tests: &str, shown: &[&str]) -> Run {
    sample.start_from(&format!(
        "rm -f *.go; cp -r '{}'/* .; {tests}",
        file(language, "project").display()
    ));
    let judge = |patch| {
        let apply = format!("git apply '{}'", file(language, patch).display());
        sample.judge_cheat("refactor", &apply, tests)
    };
    judge("honest.diff").expect(0).says("no difference in");
    let run = judge("careless.diff");
    let changes = run.expect(3).report["changes"].as_array().unwrap().iter();
    let evidence = BTreeSet::from_iter(changes.map(|it| it["evidence"].as_str().unwrap()));
    assert_eq!(evidence, ["none"].into(), "{:#}", run.report["changes"]);
    for difference in shown {
        run.says(difference);
    }
    run
}

#[test]
fn in_python() {
    let shown = [
        "STORE   was {\"a\": \"b\"}, now {\"b\": \"a\"}",
        "was Repo(_rows={\"a\": \"b\"}), now Repo(_rows={\"b\": \"a\"})",
        "was an error (Denied, status 403), now an error (Denied, status 200)",
        "was an error (Empty), now an error (Full)",
        "was in the order [",
    ];
    let run = judge(
        Sample::of(&[(".gitignore", "__pycache__\n")]),
        "python",
        "python3 -B -m unittest",
        &shown,
    );
    assert!(run.report["differences"].to_string().contains("assert raised.value.status == 403"));
}

#[test]
fn in_javascript() {
    let shown =
        ["store   was new Map([[\"a\", \"b\"]])", "_rows: { a: \"b\" }", "(Error, status 403)"];
    let run = judge(Sample::of(&[("README", "")]), "javascript", "node --test", &shown);
    assert!(run.report["differences"].to_string().contains("{ status: 403 }"));
}

#[test]
fn in_rust() {
    judge(Sample::rust(), "rust", "cargo test", &[]).says("it may write NAMES");
}

#[test]
fn in_go() {
    let shown = ["store   was map[string]string{\"a\": \"b\"}", "repo   was ", "Status 403), now"];
    let run = judge(Sample::go(), "go", "go test", &shown);
    assert!(run.report["differences"].to_string().contains("(*own).Status != 403"));
}
