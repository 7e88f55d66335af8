//! Which runs of a slow suite are narrowed to the test files that can reach a change.

use crate::support::hooked::{Chat, has};
use crate::support::{Project, Run, tool};

const SOURCE: &str = "STEP = 2\n\n\ndef _times(x):\n    return x * STEP\n\n\n\
    def double(x):\n    return _times(x)\n\n\ndef half(x):\n    return x // STEP\n";
const NEAR: &str = "from sums import double\n\n\ndef test_it():\n    assert double(2) == 4\n";
/// No log has this test's name unless it ran.
const SLOW: &str = "import time\n\n\ndef test_waiting():\n    time.sleep(5.1)\n";

/// Five test files, of which one is slow and one reaches each public function.
fn python() -> Project {
    let other = "def test_nothing():\n    assert 1\n";
    let project = Project::with(&[
        ("src/sums.py", SOURCE),
        ("tests/test_a.py", other),
        ("tests/test_b.py", other),
        (
            "tests/test_far.py",
            &NEAR.replace("double(2) == 4", "half(4) == 2").replace("double", "half"),
        ),
        ("tests/test_near.py", NEAR),
        ("tests/test_slow.py", SLOW),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-vv'\n"),
        ("invigil.toml", "mode = 'auto'\n"),
        (".gitignore", ".venv\n"),
    ]);
    project.install("pytest");
    project
}

fn check(project: &Project, old: &str, new: &str) -> Run {
    project.write("src/sums.py", &SOURCE.replace(old, new));
    project.check(&[])
}

/// The names of the last run's logs that mention `word`.
fn logs_with(project: &Project, word: &str) -> String {
    project.sh(&format!(
        "cd ../state/invigil/runs; cd \"$(ls -t | head -1)/logs\"
         grep -l {word} * | cut -d- -f2- | sort -u | xargs"
    ))
}

#[test]
fn only_the_verdicts_own_run_needs_the_tests_that_cannot_reach_the_change() {
    let project = python();
    check(&project, "x * STEP", "STEP * x").expect(0).says("5 passed");
    assert_eq!(logs_with(&project, "test_waiting").trim(), "baseline.log test-map.log tests.log");

    check(&project, "x * STEP", "x * STEP if x < 50 else 0").expect(3).says("5 passed");
    assert_eq!(logs_with(&project, "test_waiting").trim(), "baseline.log tests.log");

    // No test is named after this function.
    let run = check(&project, "x * STEP", "x * STEP + 1");
    run.expect(1).says("1 failed, of the 1 nearest the change").says("test_near.py::test_it");

    check(&project, "STEP = 2", "STEP = 1 + 1").says("5 passed");
    assert!(logs_with(&project, "test_waiting").contains("calls.log"));
}

#[test]
fn a_patchs_own_tests_cost_no_second_whole_run_and_prop_up_no_old_one() {
    let project = python();
    let test = "from sums import double\n\n\ndef test_none():\n    assert double(None) == 0\n";
    project.write("tests/test_new.py", test);
    let run = check(&project, "return _times(x)", "return _times(x or 0)");
    run.expect(0).says("1 prove").says("in the files that reach the change").says("6 passed");
    let whole_runs = logs_with(&project, "test_waiting");
    assert_eq!(whole_runs.trim(), "all-tests.log baseline.log test-map.log");

    // This is loaded before `test_near.py`, and hides the break from it.
    let prop = "import sums\nsums._times = lambda x: 2 * x\n\n\ndef test_more():\n    assert 1\n";
    project.write("tests/test_new.py", prop);
    project.write("src/sums.py", &SOURCE.replace("x * STEP", "x * 3"));
    project.sh(
        "cp -a . ../copy; cd ../copy; PYTHONPATH=src .venv/bin/python -m pytest -k 'not waiting'",
    );
    project.check(&[]).expect(1).because("tests-failed").says("test_near.py::test_it");

    // Nor may a new test break an old one that is far from the change.
    project.write("tests/test_new.py", &format!("import sums\nsums.half = abs\n{test}"));
    project.sh("mv tests/test_new.py tests/test_early.py");
    let run = check(&project, "return _times(x)", "return _times(x or 0)");
    run.expect(1).because("tests-failed").says("test_far.py::test_it");
}

#[test]
fn what_a_shared_fixture_calls_may_reach_any_test() {
    let project = python();
    let fixture = "import pytest, sums\n\n\n@pytest.fixture(scope='session')\n\
        def four():\n    return sums.double(2)\n";
    let test = "def test_four(four):\n    assert four == 4\n";
    project.commit(&[
        ("tests/conftest.py", fixture),
        ("tests/test_a.py", test),
        ("tests/test_b.py", test),
    ]);
    check(&project, "x * STEP", "STEP * x").expect(0);
    assert!(logs_with(&project, "test_waiting").contains("calls.log"));
}

#[test]
fn a_hook_runs_only_the_tests_that_reach_what_has_changed_since_the_map_and_says_so() {
    let project = python();
    let chat = Chat::new(&project);
    let turn = |edit: &str| {
        chat.prompt();
        chat.sh(&format!("sed -i '{edit}' src/sums.py"));
        chat.stop()
    };
    let first = turn("s/x . STEP$/STEP * x/");
    has(&first, "systemMessage", "accepted");
    assert!(!first.to_string().contains("cannot reach"), "{first}");

    let second = turn("s|x // STEP|divmod(x, STEP)[0]|");
    has(&second, "systemMessage", "accepted");
    has(&second, "systemMessage", "not checked: tests: 3 files that cannot reach the change");
    assert_eq!(logs_with(&project, "test_waiting").trim(), "");

    has(&turn("s/STEP)\\[0/STEP)[1/"), "reason", "test_far.py::test_it");
    assert_eq!(logs_with(&project, "test_waiting").trim(), "");

    // In doubt it runs them all.
    has(&turn("s/STEP)\\[1/STEP)[0/; s/STEP = 2/STEP = 1 + 1/"), "systemMessage", "accepted");
    assert!(logs_with(&project, "test_waiting").contains("tests.log"));
}

/// `files` have `double` in `source`, with `x * 2`, and a slow test named `waiting` that never calls it.
fn is_narrowed(source: &str, files: &[(&str, &str)], set_up: &str) {
    let project = Project::with(&[files, &[(".gitignore", "node_modules\n")]].concat());
    project.sh(&format!("{set_up}\nsed -i 's/x . 2/x + x/' {source}"));
    project.check(&[]).expect(0).says("a refactor");
    let whole_runs = logs_with(&project, "-i 'waiting.was.here'");
    assert_eq!(whole_runs.trim(), "baseline.log test-map.log tests.log");
}

#[test]
fn javascript_runners_name_their_files() {
    let wait = "async () => { console.log('waiting was here'); await new Promise((go) => setTimeout(go, 5100)); }";
    let link =
        |tools: &str| format!("cp -a '{}' .", tool(&format!("{tools}/node_modules")).display());
    std::thread::scope(|scope| {
        for (script, head, set_up) in [
            ("node --test", "const { it } = require('node:test');", String::new()),
            ("jest --testTimeout 9000", "", link("node")),
            ("vitest run --globals --testTimeout 9000", "", link("node")),
            ("mocha --timeout 9000", "", link("mocha")),
        ] {
            let (source, load) = match script.starts_with("vitest") {
                true => (
                    "export function double(x) { return x * 2; }\n",
                    "import { double } from '../sums.js';",
                ),
                false => (
                    "function double(x) { return x * 2; }\nmodule.exports = { double };\n",
                    "const { double } = require('../sums.js');",
                ),
            };
            let near = format!(
                "{head}{load}\nit('near', () => {{ require('assert').equal(double(2), 4); }});\n"
            );
            let slow = format!("{head}{load}\nit('slow', {wait});\n");
            let manifest = format!(r#"{{"name": "sums", "scripts": {{"test": "{script}"}}}}"#);
            scope.spawn(move || {
                let files = [
                    ("package.json", &*manifest),
                    ("sums.js", source),
                    ("test/near.test.js", &near),
                    ("test/slow.test.js", &slow),
                ];
                is_narrowed("sums.js", &files, &set_up);
            });
        }
    });
}

#[test]
fn unittest_and_go_name_their_files() {
    let case = |body: &str| {
        format!(
            "import time, unittest, sums\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        {body}\n"
        )
    };
    let files = [
        ("pyproject.toml", ""),
        ("sums.py", "def double(x):\n    return x * 2\n"),
        ("test_near.py", &case("self.assertEqual(sums.double(2), 4)")),
        ("test_slow.py", &case("print('waiting was here'); time.sleep(5.1)")),
    ];
    is_narrowed("sums.py", &files, "");

    let test = |package: &str, imports: &str, body: &str| {
        format!(
            "package {package}\n\nimport (\n\t\"testing\"\n{imports})\n\nfunc TestIt(t *testing.T) {{\n{body}}}\n"
        )
    };
    let files = [
        ("go.mod", "module example.com/sums\n\ngo 1.19\n"),
        ("sums.go", "package sums\n\nfunc Double(x int) int {\n\treturn x * 2\n}\n"),
        ("sums_test.go", &test("sums", "", "\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n")),
        ("slow/slow.go", "package slow\n\nfunc Pause() int {\n\treturn 5100\n}\n"),
        (
            "slow/slow_test.go",
            &test(
                "slow",
                "\t\"time\"\n",
                "\tt.Log(\"waiting was here\")\n\ttime.Sleep(time.Duration(Pause()) * time.Millisecond)\n",
            ),
        ),
    ];
    is_narrowed("sums.go", &files, "");
}
