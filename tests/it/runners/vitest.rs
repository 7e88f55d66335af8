use super::sample::{BREAK, REFACTOR, Sample, append};

const SOURCE: &str =
    "export function boxes(eggs: number): number {\n  return Math.floor((eggs + 11) / 12);\n}\n";
const TESTS: &str = r#"import { describe, expect, test } from "vitest";
import * as carton from "./carton";

describe("boxes", () => {
  test("count", () => expect(carton.boxes(24)).toBe(2));
  test("count", () => expect(carton.boxes(13)).toBe(2));
});
"#;
const FILE: &str = "src/carton.test.ts";
pub const COMMAND: &str = "node_modules/.bin/vitest run --no-cache";

pub fn sample(script: &str) -> Sample {
    let manifest = format!(r#"{{"type": "module", "scripts": {{"test": "{script}"}}}}"#);
    Sample::of(&[("src/carton.ts", SOURCE), (FILE, TESTS), ("package.json", &manifest)])
        .with_packages()
}

#[test]
fn tests_that_share_a_name_are_each_judged_and_a_coverage_threshold_still_holds() {
    let sample = sample("vitest --bail 1 --coverage");
    let configuration =
        "export default { test: { coverage: { thresholds: { functions: 100 } } } };";
    sample.commit(&[("vitest.config.js", configuration)]);
    sample.judge("refactor", BREAK).expect(1).says("src/carton.test.ts > boxes > count");
    let uncovered = append("$source", "export function unused() {}");
    sample
        .judge("refactor", &uncovered)
        .expect(1)
        .because("test-run-broken")
        .says("Coverage for functions")
        .never_says("planted");
}

#[test]
fn a_feature_may_add_a_snapshot() {
    let sample = sample("vitest run");
    let snapshot = |title: &str, call: &str| {
        let test = format!("test(\"{title}\", () => expect(carton.{call}).toMatchSnapshot());");
        format!("{}{COMMAND}\n", append(FILE, &test))
    };
    sample.start_from(&snapshot("many", "boxes(100)"));
    let feature = append("$source", "export const loose = (eggs: number) => eggs % 12;");
    let run = sample.judge("feature", &(feature + &snapshot("loose", "loose(17)")));
    run.expect(0).says("1 added, 1 proves the change");
}

#[test]
fn tests_inside_the_source_are_judged() {
    let sample = sample("vitest run");
    let inline = r#"if (import.meta.vitest) {
  const { expect, test } = import.meta.vitest;
  test("one", () => expect(boxes(1)).toBe(1));
}"#;
    sample.start_from(&format!("git rm -q {FILE}\n{}", append("$source", inline)));
    sample
        .commit(&[("vitest.config.js", "export default { test: { includeSource: ['src/*'] } };")]);
    sample.tells_a_refactor_from_a_break("vitest", "1 passed", "src/carton.ts > one");
}

#[test]
fn neither_an_early_exit_nor_an_unhandled_error_is_a_pass() {
    let sample = sample("vitest run");
    sample.judge("refactor", &append("$source", "process.exit(0);")).expect(1).says(FILE);
    let stray =
        format!("{REFACTOR}{}", append("$source", "Promise.reject(new Error('no ledger'));"));
    sample
        .judge("refactor", &stray)
        .expect(1)
        .because("test-run-broken")
        .says("Error: no ledger")
        .never_says("planted");
}
