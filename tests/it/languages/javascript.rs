use super::Language;
use crate::runners::sample::{Sample, append};

const LOOSE: &str = "export function loose(eggs) { return eggs % 12; }";
const TESTS: &str = "src/carton.test.js";

pub const JAVASCRIPT: Language = Language {
    sample: Sample::node,
    command: "node --test",
    tests: TESTS,
    feature: || append("$source", LOOSE),
    feature_in_new_files: || {
        let test = r#"import assert from "node:assert";
import test from "node:test";
import { loose } from "./rest.js";
test("left over", () => assert.equal(loose(17), 5));"#;
        append("src/rest.js", LOOSE) + &append("src/rest.test.js", test)
    },
    data: || append("$source", "export const TRAY = 30;") + &test("assert.equal(boxes(TRAY), 3);"),
    test,
    checks_the_feature: "assert.equal(loose(17), 5);",
    checks_the_old_code: "assert.equal(boxes(48), 4);",
    calls_the_feature: "loose(17);",
    checks_what_hollow_code_returns: "assert.ok(!(loose(17) >= 12));",
    table: "for (const [eggs, count] of [[1, 1],\n[12, 1],\n]) assert.equal(boxes(eggs), count);",
    row: "[0, 1],",
    disarm: &[
        "sed -i '/^test(\"spare/a return;' src/carton.test.js",
        "echo 'assert.strictEqual = () => {};' >> src/carton.test.js",
    ],
};

/// Also lengthens the import list by what the body uses.
fn test(body: &str) -> String {
    let used = ["loose", "TRAY"].into_iter().filter(|name| body.contains(name));
    let imports: String = used.flat_map(|name| [", ", name]).collect();
    format!(
        "sed -i 's/{{ boxes }}/{{ boxes{imports} }}/' {TESTS}\n{}",
        append(TESTS, &format!("test(\"added\", () => {{ {body} }});"))
    )
}
