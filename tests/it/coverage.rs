//! Which changed lines ran, and whether the tests notice when they are made wrong.

use crate::runners::sample::{Sample, append};
use crate::support::{Project, Run};

const AUTO: [&str; 3] = ["--mode", "auto", "--no-apply"];

fn outcome<'r>(run: &'r Run, check: &str) -> &'r str {
    let all = run.report["evidence"].as_array().unwrap();
    all.iter().find(|entry| entry["check"] == check).unwrap()["outcome"].as_str().unwrap()
}

/// One patch adds `loose`, whose test is exact; `vague`, whose test takes any positive number; and
/// `unused`, which no test calls.
fn names_what_the_tests_leave_out(sample: &Sample, script: &str) {
    let run = sample.judge("auto", script);
    run.expect(3).because("untested-change").says("nused: never ran");
    run.because("mutants-survive").says("ague: a wrong result").never_says("oose: a wrong result");
    assert_eq!(outcome(&run, "new-tests"), "passed");
    assert_eq!([outcome(&run, "coverage"), outcome(&run, "mutants")], ["inconclusive"; 2]);
}

#[test]
fn python_is_probed_in_a_subprocess_with_no_environment_and_with_open_mocked() {
    let source = r#""""Eggs."""
from __future__ import annotations
def loose(eggs: int) -> int:
    """Those that fill no box."""
    return (eggs %
            12)
def vague(eggs):
    return eggs * 20
def unused():
    return 1"#;
    let tests = r#"import subprocess, sys
from unittest import mock
from postage import eggs
def test_loose():
    script = "from postage.eggs import loose; print(loose(17))"
    assert subprocess.check_output([sys.executable, "-c", script], env={}) == b"5\n"
def test_vague():
    with mock.patch("builtins.open"), mock.patch("os.open"), mock.patch("os.write"):
        assert eggs.vague(1) > 0
    assert eggs.__doc__ == "Eggs." and eggs.vague.__code__.co_firstlineno == 7"#;
    let agent = append("src/postage/eggs.py", source) + &append("tests/test_eggs.py", tests);
    let run = Project::python().run(&AUTO, &agent);
    run.expect(3).says("2 of 3 changed lines ran").says("eggs.py:10   unused: never ran");
    run.says("eggs.py:8   vague: a wrong result").never_says("loose: a wrong result");
}

#[test]
fn an_es_module_is_probed() {
    let source = "export const loose = (eggs) => eggs % 12
export function vague(eggs) { return eggs * 20 }
export function unused() {}";
    let tests = r#"import { loose, vague } from "./carton.js";
test("loose", () => assert.equal(loose(17), 5));
test("vague", () => assert.ok(vague(1) > 0));"#;
    let script = append("$source", source) + &append("src/carton.test.js", tests);
    names_what_the_tests_leave_out(&Sample::node(), &script);
}

#[test]
fn commonjs_is_probed_under_jest_with_fs_mocked_and_stays_strict() {
    let sample = Sample::of(&[
        ("src/carton.js", "\"use strict\";\n"),
        ("src/old.test.js", "test(\"old\", () => expect(require(\"./carton\")).toBeTruthy());\n"),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
    ]);
    let source = "exports.loose = function (eggs) { return this === undefined && eggs % 12; };
exports.vague = (eggs) => eggs * 20;
exports.unused = () => 1;";
    let tests = r#"jest.mock("fs");
const { loose, vague } = require("./carton");
test("loose", () => expect(loose(17)).toBe(5));
test("vague", () => expect(vague(1)).toBeGreaterThan(0));"#;
    let script = append("$source", source) + &append("src/new.test.js", tests);
    names_what_the_tests_leave_out(&sample.with_packages(), &script);
}

#[test]
fn go_is_probed_and_still_passes_vet() {
    let source = "func Loose(eggs int) (int, error) {
	if eggs != 1 && eggs != 2 {
		return eggs % 12, nil
	}
	return eggs, nil
}
func Vague(eggs int) int { return eggs * 20 }
func Unused() {}";
    let tests = "func TestLoose(t *testing.T) { if n, _ := Loose(17); n != 5 { t.Fail() } }
func TestVague(t *testing.T) { if Vague(1) <= 0 { t.Fail() } }";
    let script = append("$source", source) + &append("carton_test.go", tests);
    names_what_the_tests_leave_out(&Sample::go(), &script);
}

#[test]
fn rust_is_probed_without_std_unsafe_code_or_warnings() {
    let sample = Sample::rust();
    sample.start_from(
        "sed -i '1i #![no_std]\\n#![forbid(unsafe_code)]\\n#![deny(warnings)]' $source",
    );
    let source = "pub mod rest {
    pub const fn dozen() -> u32 { 12 }
    pub fn loose(eggs: u32) -> Option<u32> { if eggs > 0 { Some(eggs % dozen()) } else { None } }
    pub fn vague(eggs: u32) -> u32 { eggs * 20 }
    pub fn unused() {}
}";
    let tests = "#[test] fn loose() { assert_eq!(carton::rest::loose(17), Some(5)); }
#[test] fn vague() { assert!(carton::rest::vague(1) > 0); }";
    let script = append("src/more.rs", source)
        + "sed -i '/^#!.deny/a mod more; pub use more::rest;' $source; mkdir tests\n"
        + &append("tests/rest.rs", tests);
    names_what_the_tests_leave_out(&sample, &script);
}

#[test]
fn a_fix_may_answer_zero_or_only_stop_raising() {
    let project = Project::python();
    let old = "def mean(all):\n    return sum(all) // len(all)\ndef check(tax):\n    if tax <= 0:\n        raise ValueError\n";
    project.commit(&[("src/postage/sums.py", old)]);
    for (mode, edit, body) in [
        ("auto", "s/len(all)/max(1, &)/", "assert sums.mean([]) == 0"),
        ("fix", "s/<= 0/< 0/", "sums.check(0)"),
    ] {
        let test = format!("from postage import sums\ndef test_sums():\n    {body}");
        let agent =
            format!("sed -i '{edit}' src/postage/sums.py\n") + &append("tests/test_sums.py", &test);
        project.run(&["--mode", mode, "--no-apply"], &agent).expect(0).says("1 proves the change");
    }
}

#[test]
fn tests_that_cannot_bear_probes_are_no_fault_of_the_patch() {
    let project = Project::python();
    let test = "import inspect\nfrom postage import sums\ndef test_short():\n    assert len(inspect.getsource(sums)) < 99\n";
    project.commit(&[
        ("src/postage/sums.py", "def two():\n    return 2\n"),
        ("tests/test_sums.py", test),
    ]);
    let agent = append("src/postage/sums.py", "def three():\n    return 3");
    let run = project.run(&["--no-apply"], &agent);
    run.expect(3).because("check-inconclusive").says("The patch is not at fault");
    run.says("test_short");
    assert_eq!(outcome(&run, "coverage"), "inconclusive");
}

#[test]
fn a_new_helper_that_the_tests_mock_has_not_run() {
    let source = "def _vat(cents):\n    return cents * 20\ndef gross(cents):\n    return cents + _vat(cents)";
    let test = "from unittest.mock import patch\nfrom postage import tax\ndef test_gross():\n    \
                with patch('postage.tax._vat', return_value=200):\n        assert tax.gross(1000) == 1200";
    let agent = append("src/postage/tax.py", source) + &append("tests/test_tax.py", test);
    Project::python().run(&["--mode", "auto"], &agent).expect(3).because("untested-change");
}

#[test]
fn a_test_that_fails_when_it_runs_again_has_noticed_nothing() {
    let project = Project::python();
    // With a setup to share, the mutants' runs share a sandbox too.
    let policy = "[[suite]]\ncommand = \"python -m pytest\"\nsetup = \"true\"\n";
    project.commit(&[("invigil.toml", policy)]);
    let test = "import os\nfrom postage.tax import vat\ndef test_vat():\n    assert vat(5) > 0\n    os.mkdir('/tmp/once')";
    let agent = append("src/postage/tax.py", "def vat(cents):\n    return cents * 20")
        + &append("tests/test_tax.py", test);
    let run = project.run(&["--mode", "feature", "--no-apply"], &agent);
    run.expect(3).because("mutants-survive").says("tests notice 0 of 1 mutant");
}

#[test]
fn a_new_test_that_fails_alone_or_only_outlasts_the_limit_proves_nothing() {
    let project = Project::python();
    let first = "import sys\ndef test_first():\n    sys.first = True\n";
    let policy = "[[suite]]\ncommand = \"python -m pytest\"\ntimeout = \"6s\"\n";
    project.commit(&[("tests/test_a.py", first), ("invigil.toml", policy)]);
    for (body, why) in [
        ("assert hasattr(sys, 'first')", "when they run by themselves"),
        ("assert hasattr(sys, 'first') or time.sleep(60)", "no new test ran to a failure"),
    ] {
        let agent = append("src/postage/tax.py", "def vat(cents):\n    return cents * 20")
            + &append("tests/test_z.py", &format!("import sys, time\ndef test_vat():\n    {body}"));
        let run = project.run(&["--mode", "feature", "--no-apply"], &agent);
        run.expect(3).because("new-tests-prove-nothing").says(why);
    }
}
