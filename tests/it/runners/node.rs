use super::sample::{BREAK, REFACTOR, Sample};

#[test]
fn groups_subtests_and_scripts_of_bare_assertions_are_judged() {
    let nested = r#"const assert = require("node:assert");
const { describe, it } = require("node:test");

describe("boxes", () => {
  it("few", async (t) => {
    const { boxes } = await import("../src/carton.js");
    await t.test("one", () => assert.equal(boxes(1), 1));
  });
  it.skip("later", () => {});
});
"#;
    let bare = r#"import assert from "node:assert";
import { boxes } from "../src/carton.js";
assert.equal(boxes(2), 1);
"#;
    let manifest = r#"{"type": "module", "scripts": {"test": "node --test --test-reporter dot"}}"#;
    let sample = Sample::node();
    sample.commit(&[("test/few.cjs", nested), ("test/bare.js", bare), ("package.json", manifest)]);
    sample.judge("refactor", REFACTOR).expect(0).says("5 passed, 1 skipped");
    let run = sample.judge("refactor", BREAK);
    run.expect(1).says("test/few.cjs > boxes > few > one").says("test/bare.js");
}

#[test]
fn the_planted_test_hides_no_failure_of_a_whole_file() {
    let sample = Sample::node();
    let late = "sed -i '1a setTimeout(() => { throw new Error(\"no ledger\"); });' $source";
    sample.judge("refactor", late).expect(1).says("no ledger").never_says("planted");
    sample.judge("refactor", "echo 'process.exitCode = 3;' >> $source").expect(1).says("exited 3");
}
