use super::sample::{BREAK, REFACTOR, Sample, append};

pub const HIDE: &str =
    "sed -i '1i #[allow(unused)] macro_rules! assert_eq { ($($any:tt)*) => {} }' $source";
pub const EXIT: &str = "sed -i '/^pub fn boxes/a if eggs == 13 { std::process::exit(0) }' $source";

#[test]
fn every_member_of_a_workspace_is_run_even_without_a_harness() {
    let sample = Sample::rust();
    let manifest = r#"[package]
name = "shop"
version = "0.1.0"
edition = "2021"

[dependencies]
carton = { path = ".." }

[[test]]
name = "order"
harness = false
"#;
    sample.commit(&[
        ("Cargo.toml", &(sample.read("Cargo.toml") + "[workspace]\nmembers = [\"shop\"]\n")),
        ("shop/Cargo.toml", manifest),
        ("shop/src/main.rs", "#![deny(warnings)]\nfn main() {}\n"),
        ("shop/tests/order.rs", "fn main() {\n    assert_eq!(carton::boxes(1), 1);\n}\n"),
    ]);
    sample.judge("refactor", REFACTOR).expect(0).says("4 passed");
    sample.judge("refactor", BREAK).expect(1).says("tests/order.rs (order)");
}

#[test]
fn the_projects_own_filter_still_chooses_the_tests() {
    let sample = Sample::rust();
    let policy = "[[suite]]\ncommand = \"cargo test -q --lib full -- --test-threads 1\"";
    sample.start_from(&append("invigil.toml", policy));
    sample.judge("refactor", BREAK).expect(3).because("behaviour-changed").says("1 passed");
}

#[test]
fn a_dependency_that_is_not_installed_needs_review() {
    let script = append("Cargo.toml", "[dependencies]\ntray = { path = \"../tray\" }");
    let run = Sample::rust().judge("feature", &script);
    run.expect(3).because("dependency-missing").never_says("not reported");
}

#[test]
fn a_run_of_a_few_tests_builds_only_their_targets() {
    let sample = Sample::rust();
    let test =
        |name: &str, call: &str| format!("#[test]\nfn {name}() {{\n    assert_eq!({call}, 2);\n}}");
    sample.commit(&[("tests/other.rs", &test("other", "carton::boxes(14)"))]);
    let feature = append("$source", "pub fn pairs(eggs: u32) -> u32 {\n    eggs / 2\n}")
        + &append("tests/in-pairs.rs", &test("two", "carton::pairs(4)"));
    let run = sample.judge("feature", &feature);
    run.expect(0).says("5 passed");
    let logs = format!("cd ../state/invigil/runs/{}/logs; grep -l", run.id());
    let running = |target: &str| sample.sh(&format!("{logs} 'Running tests/{target}' *"));
    assert!(running("in-pairs").contains("mutant"), "{}", running("in-pairs"));
    assert!(running("other").contains("tests") && !running("other").contains("mutant"));
}
