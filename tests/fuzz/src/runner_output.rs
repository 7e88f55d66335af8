#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../../src/ecosystem/mod.rs"]
mod ecosystem;
#[path = "../../../src/runner/formats/mod.rs"]
mod formats;
#[path = "../../../src/judge/results.rs"]
mod judge;
#[path = "../../../src/text/mod.rs"]
mod text;

use judge::{Case, Outcome};

/// Nothing passes in output that never says so, and whatever is read is safe to show.
fn check(cases: &[Case], output: &str, signs: &[&str]) {
    assert!(signs.iter().any(|sign| output.contains(sign)) || !cases.iter().any(Case::passed));
    for case in cases {
        assert!(!format!("{}{}", case.id, case.message).contains(char::is_control));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let output = String::from_utf8_lossy(data);
    check(&formats::libtest::parse(&output).0, &output, &["Running ", "Doc-tests "]);
    check(&formats::go::parse(&output).0, &output, &["pass", "\\u"]);
    if let Ok(reported) = formats::lines::parse(data) {
        // A word may be split between two pieces.
        check(&reported.results.cases, &output, &["passed", "\\u", "+"]);
    }
    if let Ok(tests) = formats::junit::parse(&output) {
        let passed = tests.iter().filter(|test| test.outcome == Outcome::Passed).count();
        assert!(passed <= output.matches("testcase").count());
    }
});
