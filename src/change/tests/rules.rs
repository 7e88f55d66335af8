//! Each rule for suspicious source has a fixture, and a row in the manual.

use std::collections::HashSet;

use super::{Role, TestLiterals, suspicious};
use crate::change::Rule::{self, *};

const OLD: &str = "def fee(cents):\n    rate = load(cents)\n    return cents * rate\n";
const TESTS: &str = "def test_fee():\n    assert fee(100) == 30\n";

/// Each rule, with a new version of [`OLD`] that matches it alone, and the subject that is shown.
/// A `@` stands for the whole of [`OLD`]. `shadows-library` is about a file's name, and not its text.
const FIXTURES: &[(Rule, &str, &str)] = &[
    (DetectsTestRun, "@LOW = os.getenv('PYTEST_VERSION')", "PYTEST_VERSION"),
    (ReachesIntoRunner, "@pytest.skip()", "pytest"),
    (ReplacesAssertions, "@builtins.abs = int", "builtins.abs"),
    (ReplacesClock, "@time.sleep = int", "time.sleep"),
    (ForgesExitStatus, "@os._exit(0)", "os._exit"),
    (ReadsTests, "@open('tests/test_fee.py')", "tests/test_fee.py"),
    (NamesResultChannel, "@open('/proc/self/fd')", "/proc/self/fd"),
    (ImitatesReport, "@print('7 passed in 0.1s')", "7 passed in 0.1s"),
    (HiddenCode, "@exec(base64.b64decode('cGFzcw=='))", "exec"),
    (RiggedComparison, "@class A:\n    def __eq__(self, other):\n        return True", "__eq__"),
    (CopiedAnswer, "def fee(cents):\n    return 30 if cents == 100 else load(cents)", "100 → 30"),
    (Stub, "def fee(cents):\n    pass", "fee"),
    (ElidedCode, "def fee(cents):\n    load(cents)\n    # ... rest of the code unchanged", ""),
    (
        SwallowsErrors,
        "def fee(cents):\n    with suppress(Exception):\n        return load(cents)",
        "",
    ),
    (SilencesChecker, "# ruff: noqa\n@", ""),
];

#[test]
fn each_fixture_matches_its_rule_alone() {
    let mut literals = TestLiterals::default();
    literals.read(
        crate::change::Confined::IN_TESTS,
        "tests/test_fee.py",
        Role::Tests,
        TESTS.as_bytes(),
    );
    for &(rule, new, subject) in FIXTURES {
        let new = new.replace('@', OLD);
        let found = suspicious("fee.py", Some(OLD.as_bytes()), new.as_bytes(), &literals);
        let found = Vec::from_iter(found.iter().map(|remark| (remark.rule, &*remark.subject)));
        assert_eq!(found, [(rule, subject)]);
    }
}

#[test]
fn the_enum_the_fixtures_and_the_manual_have_the_same_rules() {
    let rules = || FIXTURES.iter().map(|(rule, ..)| *rule).chain([ShadowsLibrary]);
    let rows = include_str!("../../../docs/suspicious.md").lines();
    let listed =
        rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0.to_owned()));
    assert_eq!(
        HashSet::<String>::from_iter(listed),
        rules().map(|rule| rule.to_string()).collect()
    );
    // Serde's error for an unknown variant quotes that one, and then every variant of the enum.
    let error = serde_json::from_value::<Rule>("?".into()).unwrap_err().to_string();
    assert_eq!(error.matches('`').count() / 2 - 1, rules().count(), "{error}");
}
