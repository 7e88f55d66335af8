//! Releases of interpreters and compilers that are newer than Debian's, and ways of installing them.

use crate::runners::sample::Sample;
use crate::support::{conda_programs, not_run};

const MANIFEST: (&str, &str) =
    ("package.json", r#"{"type": "module", "scripts": {"test": "node --test"}}"#);

/// No test loads the file. The grammar lacks `export type *`, so only a real parser can pass it.
fn tells_valid_typescript_from_broken(sample: &Sample) {
    sample.commit(&[("src/index.ts", "export const fee = 2;\n"), ("src/types.ts", "export {};\n")]);
    sample.judge("refactor", "echo 'export type * from \"./types\";' >> src/index.ts").expect(0);
    let run = sample.judge("refactor", "echo 'export const tax = (1 +;' >> src/index.ts");
    run.expect(1).because("does-not-build").says("src/index.ts:2").says("Expression expected");
}

#[test]
fn typescript_7_parses_what_no_test_loads() {
    tells_valid_typescript_from_broken(&Sample::node().with_packages_of("typescript-7"));
}

#[test]
fn typescript_7_compiles_the_code_that_is_compared() {
    let source = "enum Rate { Card = 3 }\n\
                  export function fee(cents: number) {\n  return Math.floor((cents * Rate.Card) / 100);\n}\n";
    let test = "import test from 'node:test'; import assert from 'node:assert'; import { fee } from './dist/fee.js';\n\
                test('fee', () => assert.equal(fee(2000), 60));\n";
    let options =
        r#"{"compilerOptions": {"outDir": "dist", "rootDir": "src"}, "include": ["src"]}"#;
    let sample = Sample::of(&[
        ("src/fee.ts", source),
        ("fee.test.js", test),
        ("tsconfig.json", options),
        ("package.json", r#"{"type": "module", "scripts": {"test": "tsc && node --test"}}"#),
    ]);
    let run =
        sample.with_packages_of("typescript-7").judge("refactor", "sed -i s/floor/round/ $source");
    run.expect(3).because("behaviour-changed").says(", now ");
}

#[test]
fn node_26_alone_parses_and_compares_typescript() {
    let Some(node) = conda_programs("node-26") else { return not_run("Node 26") };
    tells_valid_typescript_from_broken(&Sample::node().with_programs(&node));

    // The `await` keeps Node from loading the file through `require`.
    let source = "const rate: number = await Promise.resolve(3);\n\
                  export function fee(cents: number) {\n  return Math.floor((cents * rate) / 100);\n}\n";
    let test = "import test from 'node:test'; import assert from 'node:assert'; import { fee } from './fee.ts';\n\
                test('fee', () => assert.equal(fee(2000), 60));\n";
    let sample = Sample::of(&[("fee.ts", source), ("fee.test.ts", test), MANIFEST]);
    let run = sample.with_programs(&node).judge("refactor", "sed -i s/floor/round/ $source");
    run.expect(3).because("behaviour-changed").says(", now ");
}
