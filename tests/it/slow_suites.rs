//! What the gate spares itself where a run of the tests takes long.

use crate::support::{Project, Run};

const SOURCE: &str = "def double(x):\n    return x * 2\n\n\ndef half(x):\n    return x // 2\n";
const TESTS: &str = "import time
import pytest
from sums import double, half


def test_double():
    assert double(2) == 4


def test_the_other():
    assert half(4) == 2


@pytest.mark.parametrize('number', range(8))
def test_waiting(number):
    time.sleep(0.65)
";

fn project() -> Project {
    let project = Project::with(&[
        ("src/sums.py", SOURCE),
        ("tests/test_all.py", TESTS),
        ("pyproject.toml", ""),
        (".gitignore", ".venv\n"),
    ]);
    project.install("pytest");
    project
}

fn check(project: &Project, old: &str, new: &str) -> Run {
    project.write("src/sums.py", &SOURCE.replace(old, new));
    project.check(&[])
}

fn logs(project: &Project, run: &Run) -> String {
    project.sh(&format!("ls ../state/invigil/runs/{}/logs | cut -d- -f2-", run.id()))
}

#[test]
fn a_break_is_shown_by_a_few_tests_and_is_never_remembered() {
    let project = project();
    for _ in 0..2 {
        let run = check(&project, "x * 2", "x * 3");
        run.expect(1).because("tests-failed").says("test_double");
        run.says("1 failed, of the 1 nearest the change").never_says("change (remembered)");
        assert!(!logs(&project, &run).lines().any(|name| name == "tests.log"));
    }
    // No test is named after this function, so all of them run, and then the one that failed.
    let run = check(&project, "x // 2", "x // 3");
    run.expect(1).because("tests-failed").says("9 passed, 1 failed");
    let logs = logs(&project, &run);
    assert!(logs.contains("some-tests-on-base") && !logs.contains("base-again"), "{logs}");
}

#[test]
fn a_verdict_rests_on_every_test_and_is_remembered_for_that_patch_alone() {
    let project = project();
    let subtly = "x * 2 if x < 50 else 0";
    let (first, second) = (check(&project, "x * 2", subtly), project.check(&[]));
    first.expect(3).because("behaviour-changed").says("10 passed").never_says("(remembered)");
    second.expect(3).says("calls (remembered)");
    for field in ["reasons", "notes", "evidence", "differences", "summary", "protections"] {
        assert_eq!(first.report[field], second.report[field], "{field}");
    }
    assert_eq!(logs(&project, &first), logs(&project, &second));
    // An acceptance is remembered even where a check was inconclusive.
    let unreached = "x + x\n    x += 1";
    let first = check(&project, "x * 2", unreached);
    first.expect(0).says("~ coverage").never_says("calls (remembered)");
    project.check(&[]).expect(0).says("calls (remembered)");
}

#[test]
fn calls_are_caught_from_all_the_tests_only_if_the_likeliest_miss_a_line() {
    let project = project();
    let new_test = "\n\ndef test_more():\n    assert double('a') == 'a a'\n";
    project.write("tests/test_all.py", &(TESTS.to_owned() + new_test));
    for (otherwise, runs) in [("", 1), ("    if x is None:\n        return 0\n", 2)] {
        let body = "    if isinstance(x, str):\n        return x + ' ' + x\n    return x * 2";
        let source = SOURCE.replace("    return x * 2", &(otherwise.to_owned() + body));
        project.write("src/sums.py", &source);
        let run = project.check(&["--mode", "feature"]);
        run.expect(0).says("11 passed").says("what this patch changes");
        let logs = logs(&project, &run);
        assert_eq!(logs.lines().filter(|name| *name == "calls.log").count(), runs, "{logs}");
    }
    project.write("tests/test_all.py", &(TESTS.to_owned() + &new_test.replace("a a", "b")));
    project.check(&["--mode", "feature"]).expect(1).because("tests-failed").says("test_more");
}
