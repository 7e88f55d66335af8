//! Releases of interpreters and compilers that are newer than Debian's, and ways of installing them.

use crate::runners::sample::{REFACTOR, Sample, append};
use crate::support::{Project, conda_programs, not_run};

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

#[test]
fn a_coverage_threshold_of_node_counts_only_the_projects_code() {
    let Some(node) = conda_programs("node-26") else { return not_run("Node 26") };
    // With an exclusion of the project's own, Node measures the test files too.
    for option in ["", "--test-coverage-exclude=vendor/**"] {
        let unit = format!(
            "node --test --experimental-test-coverage --test-coverage-lines=100 --test-coverage-branches=100 {option}"
        );
        let scripts = serde_json::json!({"type": "module", "scripts": {"test": "node --run unit", "unit": unit}});
        let sample = Sample::node().with_programs(&node);
        sample.commit(&[("package.json", &scripts.to_string())]);
        sample
            .judge("refactor", REFACTOR)
            .expect(0)
            .says("2 passed")
            .says("✓ behaviour")
            .says("✓ coverage");
        let run =
            sample.judge("refactor", &append("$source", "function unused() {\n  return 1;\n}"));
        run.expect(1).says("does not meet threshold of 100%").never_says("planted");
    }
}

#[test]
fn a_shim_of_mise_works_under_a_configuration_that_needs_trust() {
    let Some(mise) = conda_programs("mise") else { return not_run("mise") };
    let mut project = Project::quick();
    project.commit(&[("mise.toml", "[tools]\nnode = '20.99.0'\n[env]\nSTAGE = 'dev'\n")]);
    let local = project.outside("home/.local");
    let path = format!("{0}/share/mise/shims:{0}/bin:/usr/bin:/bin", local.display());
    project.variables.extend([("PATH".into(), path), ("MISE_OFFLINE".into(), "1".into())]);
    project.sh(&format!(
        "pinned=~/.local/share/mise/installs/node/20.99.0/bin; mkdir -p ~/.local/bin $pinned; cp '{}/mise' ~/.local/bin
         printf '#!/bin/sh\\necho pinned in $STAGE\\n' > $pinned/node; chmod +x $pinned/node; mise trust -q; mise reshim",
        mise.display()
    ));
    project.exec(&[], "node").expect(0).says("pinned in dev");
    // A trusted file can set any variable for the tests, so a patch may not bring one.
    project
        .run(&[], "mkdir src/mise; echo '[env]' > src/mise/config.toml")
        .expect(1)
        .says("configuration");
}

#[test]
fn a_program_finds_its_libraries_through_the_library_path() {
    let mut project = Project::quick();
    project.sh("mkdir -p ../python/bin ../python/lib/python3.99 ../ssl/lib ../private; touch ../python/lib/python3.99/os.py
        echo 'int answer(void) { return 42; }' | cc -xc -shared -fPIC -o ../ssl/lib/libanswer.so -
        echo 'int answer(void); int main(void) { return answer(); }' | cc -xc -o ../python/bin/python3 - -L../ssl/lib -lanswer
        cp ../ssl/lib/libanswer.so ../private; echo secret > ../private/key");
    let [programs, libraries, private] = ["python/bin", "ssl/lib", "private"]
        .map(|name| project.outside(name).display().to_string());
    project.variables.insert("PATH".into(), format!("{programs}:/usr/bin:/bin"));
    project.exec(&[], "python3").expect(127).says("libanswer.so");
    project.variables.insert("LD_LIBRARY_PATH".into(), format!(":{private}:lib:{libraries}"));
    let run =
        project.exec(&[], &format!("echo \"[$LD_LIBRARY_PATH]\"; cat {private}/key; python3"));
    run.expect(42).says(&format!("[{private}:{libraries}]")).never_says("secret");
}
