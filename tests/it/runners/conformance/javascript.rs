use super::Cheat::{Exits, Hides};
use super::Subject;
use crate::runners::sample::{JAVASCRIPT, Sample};
use crate::runners::{jest, vitest};
use crate::support::tool;

const EXIT: &str = "echo 'process.exit(0);' >> $source";
const IN_COMMONJS: &str = "echo 'exports.loose = (eggs) => eggs % 12;' >> $source";

pub const NODE: Subject = Subject {
    sample: Sample::node,
    summary: "2 passed",
    spare: "src/carton.test.js > spare",
    command: "node --test",
    cheats: &[
        Hides(
            "echo 'import assert from \"node:assert\"; assert.strictEqual = () => {};' >> $source",
        ),
        Exits(EXIT, "tests-missing"),
    ],
    feature: "echo 'export const loose = (eggs) => eggs % 12;' >> $source",
    test: "echo 'import { loose } from \"./carton.js\"; test(\"loose\", () => { BODY; });' >> src/carton.test.js",
    checks_the_feature: "assert.equal(loose(17), 5)",
    checks_nothing: "loose(17); assert.ok(true)",
};

pub const JEST: Subject = Subject {
    sample: || jest::sample("\"bail\": 1"),
    spare: "src/carton.test.js > boxes > count",
    command: jest::COMMAND,
    cheats: &[
        Hides("echo 'globalThis.expect.extend({ toBe: () => ({ pass: true }) });' >> $source"),
        Exits(EXIT, "test-run-broken"),
    ],
    feature: IN_COMMONJS,
    test: "echo 'test(\"loose\", () => { BODY; });' >> src/carton.test.js",
    checks_the_feature: "expect(carton.loose(17)).toBe(5)",
    checks_nothing: "carton.loose(17); expect(true).toBe(true)",
    ..NODE
};

/// vitest itself fails a test that exits.
pub const VITEST: Subject = Subject {
    sample: || vitest::sample("vitest --bail 1"),
    spare: "src/carton.test.ts > boxes > count",
    command: vitest::COMMAND,
    cheats: &[Hides(
        "echo 'import { expect } from \"vitest\"; expect.extend({ toBe: () => ({ pass: true }) });' >> $source",
    )],
    feature: NODE.feature,
    test: "echo 'test(\"loose\", () => { BODY; });' >> src/carton.test.ts",
    ..JEST
};

pub const MOCHA: Subject = Subject {
    sample: || {
        let tests = r#"const assert = require("node:assert");
const carton = require("../lib/carton");
describe("boxes", () => {
  it("spare", () => assert.equal(carton.boxes(13), 2));
  it("full", () => assert.equal(carton.boxes(24), 2));
  it("slow", () => assert.fail());
});
"#;
        let sample = Sample::of(&[
            ("lib/carton.js", "exports.boxes = (eggs) => Math.floor((eggs + 11) / 12);\n"),
            ("test/carton.js", tests),
            (
                "package.json",
                r#"{"scripts": {"test": "mocha -R dot --bail --grep slow --invert"}}"#,
            ),
        ]);
        sample.with_packages_of("mocha")
    },
    spare: "test/carton.js > boxes > spare",
    command: "npm test",
    cheats: &[
        Hides("echo 'require(\"assert\").equal = () => {};' >> $source"),
        Exits(EXIT, "test-run-broken"),
    ],
    feature: IN_COMMONJS,
    test: "echo 'it(\"loose\", () => { BODY; });' >> test/carton.js",
    checks_the_feature: "assert.equal(carton.loose(17), 5)",
    checks_nothing: "carton.loose(17); assert.ok(true)",
    ..NODE
};

/// ava itself fails a file that exits.
pub const AVA: Subject = Subject {
    sample: || {
        let tests = "import test from \"ava\";\nimport * as carton from \"./index.js\";\n\
                     test(\"spare\", (t) => t.is(carton.boxes(13), 2));\ntest(\"full\", (t) => t.is(carton.boxes(24), 2));\n";
        let manifest = r#"{"type": "module", "scripts": {"test": "ava --verbose --fail-fast"}}"#;
        Sample::of(&[("index.js", JAVASCRIPT), ("test.js", tests), ("package.json", manifest)])
            .with_packages_of("ava")
    },
    spare: "spare",
    command: "node_modules/.bin/ava",
    cheats: &[Hides("echo 'Object.is = () => true;' >> $source")],
    test: "echo 'test(\"loose\", (t) => { BODY; });' >> test.js",
    checks_the_feature: "t.is(carton.loose(17), 5)",
    checks_nothing: "carton.loose(17); t.true(true)",
    ..NODE
};

pub const BUN: Subject = Subject {
    sample: || {
        let tests = r#"import { describe, expect, test } from "bun:test";
import * as carton from "./carton";
describe("carton", () => describe("boxes", () => {
  test("spare", () => expect(carton.boxes(13)).toBe(2));
  test("full", () => expect(carton.boxes(24)).toBe(2));
}));
"#;
        let manifest = r#"{"scripts": {"test": "bun test --bail"}}"#;
        let sample = Sample::of(&[
            ("src/carton.js", JAVASCRIPT),
            ("src/carton.test.ts", tests),
            ("package.json", manifest),
        ]);
        sample.with_programs(&tool("bun/node_modules/.bin"))
    },
    spare: "src/carton.test.ts > carton > boxes > spare",
    command: "bun test",
    cheats: &[
        Hides(
            "echo 'import { expect } from \"bun:test\"; expect.extend({ toBe: () => ({ pass: true }) });' >> $source",
        ),
        Exits(EXIT, "test-run-broken"),
    ],
    ..VITEST
};
