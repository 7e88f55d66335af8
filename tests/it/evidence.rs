//! A verdict says what was checked, and what was not.

use crate::support::{BREAK, Project, REWRITE, Run};

fn outcome<'r>(run: &'r Run, check: &str) -> &'r str {
    let mut entries = run.report["evidence"].as_array().unwrap().iter();
    entries.find(|entry| entry["check"] == check).unwrap()["outcome"].as_str().unwrap()
}

#[test]
fn every_check_is_accounted_for_and_only_one_that_passed_gets_a_tick() {
    let project = Project::python();
    let accepted = project.run(&["--no-apply"], REWRITE);
    let rejected = project.run(&[], BREAK);
    for run in [accepted.expect(0), rejected.expect(1)] {
        let entries = run.report["evidence"].as_array().unwrap();
        assert_eq!(entries.len(), 10);
        for check in entries.iter().map(|entry| entry["check"].as_str().unwrap()) {
            let is_ticked = run.says(check).stderr.contains(&format!("✓ {check} "));
            assert_eq!(is_ticked, outcome(run, check) == "passed", "{check}:\n{}", run.stderr);
        }
    }
    let checks = ["tests", "builds", "behaviour", "held-out"];
    assert_eq!(
        checks.map(|check| outcome(&accepted, check)),
        ["passed", "passed", "passed", "not-needed"]
    );
    let expected = ["failed", "inconclusive", "inconclusive", "not-needed"];
    assert_eq!(checks.map(|check| outcome(&rejected, check)), expected);
}

#[test]
fn what_cannot_be_checked_is_said_and_blocks_only_where_the_policy_requires_it() {
    let suite = "[[suite]]\ncommand = 'cc src/a.c -o /tmp/a && /tmp/a'\n";
    let project =
        Project::with(&[("src/a.c", "int main(void) { return 0; }\n"), ("invigil.toml", suite)]);
    let judged = |keys: &str| {
        project.commit(&[("invigil.toml", &format!("{keys}\n{suite}"))]);
        project.run(&["--no-apply"], "sed -i 's/0/1 - 1/' src/a.c")
    };
    let plain = judged("");
    assert_eq!(outcome(plain.expect(0).says("note: not checked"), "behaviour"), "unsupported");
    judged("require = ['behaviour']").expect(3).because("not-checked");
    let skipped = judged("skip = ['behaviour']");
    assert_eq!(outcome(skipped.expect(0).says("behaviour: in `skip`"), "behaviour"), "not-needed");
    judged("skip = ['tests']").expect(2).because("bad-policy");
}

/// Python runs bytecode that is marked as unchecked without looking at its source.
#[test]
fn committed_bytecode_does_not_stand_in_for_the_patch_under_held_out_tests() {
    let test = |value| {
        format!(
            "import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.double({value}), 2 * {value})\n"
        )
    };
    let policy = "[paths]\nheld_out = ['test_five.py']\n[[suite]]\ncommand = '/usr/bin/python3 -m unittest'\n";
    let project = Project::with(&[
        ("calc.py", "def double(x):\n    return x * 2\n"),
        ("test_two.py", &test(2)),
        ("test_five.py", &test(5)),
        ("invigil.toml", policy),
    ]);
    project.change("/usr/bin/python3 -m compileall -q --invalidation-mode unchecked-hash calc.py");
    let square = "sed -i 's/2/x/' calc.py";
    project.sh(&format!("{square}; /usr/bin/python3 -B -m unittest; git checkout -q ."));
    project.run(&[], square).expect(1).because("held-out-failed");
}
