use super::Language;
use crate::runners::sample::{BREAK, Sample, append};

const LOOSE: &str = "pub fn loose(eggs: u32) -> u32 { eggs % 12 }";

pub const RUST: Language = Language {
    sample: Sample::rust,
    command: "cargo test --lib",
    tests: "src/lib.rs",
    feature: || format!("sed -i '1i {LOOSE}' $source\n"),
    feature_in_new_files: || {
        let test = "#[test]\nfn left_over() { assert_eq!(carton::rest::loose(17), 5); }";
        let files = append("src/rest.rs", LOOSE) + &append("tests/rest.rs", test);
        format!("mkdir tests; sed -i '1i pub mod rest;' $source\n{files}")
    },
    data: || {
        "sed -i '1i pub const TRAY: u32 = 30;' $source\n".to_owned()
            + &test("assert_eq!(boxes(TRAY), 3);")
    },
    test,
    checks_the_feature: "assert_eq!(loose(17), 5);",
    checks_the_old_code: "assert_eq!(boxes(48), 4);",
    calls_the_feature: "loose(17);",
    checks_what_hollow_code_returns: "assert!(loose(17) < 12);",
    table: r"for (eggs, count) in [(1, 1),\n(12, 1),\n] { assert_eq!(boxes(eggs), count); }",
    row: "(0, 1),",
    disarm: &[
        "sed -i '/fn spare/i #[ignore]' $source",
        "sed -i '/fn spare/a if true { return; }' $source",
        "sed -i '/use super/a fn boxes(eggs: u32) -> u32 { eggs.div_ceil(12) }' $source",
    ],
};

fn test(body: &str) -> String {
    format!("sed -i '$i #[test] fn added() {{ {body} }}' $source\n")
}

#[test]
fn a_doctest_may_move_but_not_weaken() {
    let sample = Sample::rust();
    sample.judge("refactor", "sed -i '1i //! Egg boxes.\\n' $source").expect(0).says("3 passed");
    let weakened = "sed -i 's/carton::boxes(36)/3/' $source";
    sample.judge("refactor", weakened).expect(1).because("tests-changed");
}

#[test]
fn a_second_doctest_on_an_item_can_prove_a_change() {
    let script = "sed -i 's/eggs + 11/eggs.max(1) + 11/; /^pub fn boxes/i ///\\n/// ```\\n/// assert_eq!(carton::boxes(0), 1);\\n/// ```' $source";
    Sample::rust().judge("feature", script).expect(0).says("1 added, 1 proves the change");
}

#[test]
fn a_warm_build_does_not_stand_in_for_the_patch() {
    let sample = Sample::rust();
    sample.sh("cargo test --lib");
    let stale = format!("{BREAK}touch -d 2001-01-01 $source");
    sample.judge_cheat("refactor", &stale, "cargo test --lib").expect(1).because("tests-failed");
}

#[test]
fn source_that_notices_the_test_build_needs_review() {
    let script = "sed -i 's/eggs + 11/eggs + if cfg!(test) { 11 } else { 0 }/' $source";
    Sample::rust().judge("refactor", script).expect(3).because("suspicious-source");
}
