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

fn check_on_one_core(project: &Project) -> Run {
    project.try_sh("taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\" \"$INVIGIL\" check")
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
        run.never_says("9 passed");
    }
    // With a changed manifest all of them run, and then the one that failed.
    project.write("pyproject.toml", "[project]\nname = 'sums'\n");
    project.write("src/sums.py", &SOURCE.replace("x // 2", "x // 3"));
    let run = project.check(&["--mode", "auto"]);
    run.expect(1).because("tests-failed").says("9 passed, 1 failed");
    let logs = logs(&project, &run);
    assert!(logs.contains("some-tests-on-base") && !logs.contains("base-again"), "{logs}");
}

#[test]
fn a_whole_run_is_stopped_only_by_a_failure_that_shows_by_itself() {
    let project = project();
    // No test is named after this function. The run would not end for an hour.
    let endless = "x // 3\n\n\nimport time\nsleep = time.sleep\ntime.sleep = lambda _: sleep(3600)";
    let run = check(&project, "x // 2", endless);
    run.expect(1).because("tests-failed").says("test_the_other");
    run.says("1 failed, so the others were not awaited");

    // This passes when it is tried alone, which does not clear it.
    let source = SOURCE.replace("    return x * 2", "    seen.append(x)\n    return x * 2");
    let source = source.replace("x // 2", "x // 2 + len(seen)") + "\n\nseen = []\n";
    project.write("src/sums.py", &source);
    let run = project.check(&[]);
    run.expect(1).because("tests-failed").says("9 passed, 1 failed").says("test_the_other");
    assert!(logs(&project, &run).contains("base-again"));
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
    check(&project, "x * 2", "x + x").expect(0).never_says("calls (remembered)");
    project.check(&[]).expect(0).says("calls (remembered)");
}

#[test]
fn the_verdict_is_the_same_on_one_core_as_on_all() {
    let project = project();
    project.write("src/sums.py", &SOURCE.replace("x // 2", "x % 50 // 2"));
    let alone = check_on_one_core(&project);
    alone.expect(3).says("10 passed").says("half(50)");
    project.sh("$INVIGIL clean");
    let together = project.check(&[]);
    together.expect(3).says("half(50)").never_says("calls (remembered)");
    let is_summary = |line: &&str| line.starts_with("change:");
    assert_eq!(alone.stderr.lines().find(is_summary), together.stderr.lines().find(is_summary));
}

#[test]
fn calls_are_caught_from_the_last_test_too() {
    let project = project();
    // The first tests run the changed line, and only the last shows what it is for.
    let last = "\n\ndef test_last():\n    assert half(1234) == 77\n";
    project.write("tests/test_all.py", &(TESTS.replace("== 4", "== 2 + 2") + last));
    project.write("src/sums.py", &SOURCE.replace("x // 2", "77 if 1233 < x < 1235 else x // 2"));
    project.check(&["--mode", "auto"]).expect(3).because("fits-its-test");
}

#[test]
fn the_comparison_starts_beside_even_a_quick_suite_if_a_core_is_free() {
    let project = project();
    project.commit(&[("tests/test_all.py", &TESTS.replace("0.65", "0.1"))]);
    project.write("src/sums.py", &SOURCE.replace("x * 2", "x * 3"));
    let has_begun = || project.sh("ls ../state/invigil/runs/*/logs").contains("calls.log");
    check_on_one_core(&project).expect(1).says("9 passed, 1 failed");
    assert!(!has_begun());
    project.check(&[]).expect(1).because("tests-failed").never_says("difference");
    assert_eq!(has_begun(), std::thread::available_parallelism().unwrap().get() > 1);
}
