//! `scripts/accuracy`, on a history of three commits.

use crate::support::Project;

#[test]
fn each_kind_of_case_is_built_from_history_and_two_runs_are_compared() {
    let tests = |body: &str| {
        format!(
            "import unittest\nfrom fee import fee\nclass T(unittest.TestCase):\n    def test_fee(self):\n{body}"
        )
    };
    let old_test = "        self.assertEqual(fee(2), 4)\n";
    let project = Project::with(&[
        ("fee.py", "def fee(n):\n    return n * 2\n"),
        ("test_fee.py", &tests(old_test)),
    ]);
    project.commit(&[("fee.py", "def fee(n):\n    return 2 * n\n")]);
    project.commit(&[
        ("fee.py", "def fee(n):\n    return min(2 * n, 100)\n"),
        ("test_fee.py", &tests(&format!("{old_test}        self.assertEqual(fee(51), 100)\n"))),
    ]);
    let list = "[repo]\nset = 'tuning'\nsource = ['fee.py']\neveryday = ['main~']\nrefactor = ['main~']\nundone = ['main']\n";
    std::fs::write(project.outside("list"), list).unwrap();
    let script = format!("/usr/bin/python3 -B '{}/scripts/accuracy'", env!("CARGO_MANIFEST_DIR"));
    project
        .try_sh(&format!("{script} .. --list ../list --gate \"$INVIGIL\" --save ../now"))
        .expect(0)
        .says("| repo | 0 | 1 | 1 (100%) | 0 | 0 |\n")
        .says("| repo | 0 | 1 | 0 (0%) | 0 |\n")
        .says("| repo | 0 | 1 | 1 (100%) | 1 |\n");
    assert_eq!(project.status(), "");

    project.sh("sed '$s/behaviour-changed/other/g' ../now > ../before");
    project
        .try_sh(&format!("{script} --saved ../now --compare ../before"))
        .says("| repo/undone/main | needs-review (other) | needs-review (behaviour-changed) |")
        .never_says("repo/refactor");
}
