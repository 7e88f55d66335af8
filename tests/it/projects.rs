//! Projects as people have them: workspaces, nested modules, and environments kept elsewhere.

use crate::runners::sample::{BREAK, Sample, append};
use crate::support::{Project, REFACTOR, SOURCE};

/// Package `b` uses package `a` through the `dist` folder that `a` builds.
fn workspace(root: &str) -> Project {
    let test = |call: &str, value: u32| {
        format!(
            "require(\"node:test\")(\"it\", () => require(\"assert\").equal(require(\"../src/i\").{call}, {value}));\n"
        )
    };
    let library = r#"{"name": "a", "main": "dist/i.js",
        "scripts": {"build": "mkdir -p dist && cp src/i.js dist/", "test": "node --test"}}"#;
    let project = Project::with(&[
        (".gitignore", "node_modules\ndist\n"),
        ("package.json", root),
        ("pnpm-workspace.yaml", "packages:\n  - 'packages/*'\n"),
        ("packages/a/package.json", library),
        ("packages/a/src/i.js", "exports.one = () => 1;\nexports.two = () => 2;\n"),
        ("packages/a/test/a.test.js", &test("one()", 1)),
        (
            "packages/b/package.json",
            r#"{"name": "b", "dependencies": {"a": "*"}, "scripts": {"test": "node --test"}}"#,
        ),
        ("packages/b/src/i.js", "exports.four = () => require(\"a\").two() * 2;\n"),
        ("packages/b/test/b.test.js", &test("four()", 4)),
    ]);
    project.sh("mkdir node_modules; ln -s ../packages/a node_modules/; cp -r packages/a/src packages/a/dist");
    project
}

#[test]
fn each_package_of_a_workspace_is_tested_against_a_fresh_build_of_the_others() {
    for root in [
        r#"{"scripts": {"pretest": "pnpm -r run build", "test": "pnpm -r run test"}}"#,
        r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#,
    ] {
        let run = workspace(root).run(&[], "sed -i 's/=> 2/=> 3/' packages/a/src/i.js");
        run.expect(1).because("tests-failed").says("b:packages/b/test/b.test.js > it");
        assert_eq!(run.report["policy"]["suite"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_go_module_below_another_is_tested_even_if_the_workspace_leaves_it_out() {
    let sample = Sample::go();
    sample.change(
        "mkdir inner; cp *.go go.mod inner/; sed -i s/carton$/inner/ inner/go.mod; printf 'go 1.19\nuse .\n' > go.work",
    );
    sample.judge("refactor", &format!("cd inner; {BREAK}")).expect(1).says("inner:TestSpare");
}

#[test]
fn a_red_go_base_is_not_blamed_on_the_folder_round_the_module_cache() {
    let sample = Sample::go();
    sample.sh("mkdir -p ~/go/pkg/mod");
    sample.start_from(BREAK);
    sample.call(&["doctor"]).expect(2).says("the base is red").never_says("Try:");
}

#[test]
fn the_planted_test_does_not_use_a_crates_own_test_attribute() {
    let sample = Sample::rust();
    sample.start_from(&append(
        "$source",
        "#[allow(unused_imports)]\nuse std::prelude::v1::derive as test;",
    ));
    sample.start_from("sed -i 's/use super::\\*/use super::boxes/' $source");
    sample.call(&["doctor"]).expect(0);
}

#[test]
fn a_skipped_subtest_hides_neither_its_test_nor_a_further_skip() {
    let tests = "import unittest\nfrom postage import price\n\n\nclass Sizes(unittest.TestCase):\n    def test_all(self):\n        \
                 for size in range(3):\n            with self.subTest(size):\n                if size < getattr(price, 'LEAST', 1):\n                    self.skipTest('small')\n";
    let project = Project::python();
    project.change("git rm -q tests/test_price.py");
    for command in ["pytest", "unittest discover -s tests"] {
        let policy = format!("[[suite]]\ncommand = \"python3 -m {command}\"\n");
        project.commit(&[("tests/test_sizes.py", tests), ("invigil.toml", &policy)]);
        let run = project.run(&[], &format!("echo 'LEAST = 2' >> {SOURCE}"));
        run.expect(1).says("baseline   1 passed").says("a subtest was skipped");
    }
}

#[test]
fn poetrys_environment_is_found_outside_the_checkout() {
    let project = Project::python();
    project.commit(&[(
        "tests/test_where.py",
        "import sys\n\n\ndef test_where():\n    assert 'pypoetry' in sys.prefix\n",
    )]);
    project.sh("hash=$(pwd -P | python3 -c 'import base64, hashlib; print(base64.urlsafe_b64encode(hashlib.sha256(input().encode()).digest()).decode()[:8])')
                mkdir -p ../cache/pypoetry/virtualenvs; mv .venv ../cache/pypoetry/virtualenvs/postage-$hash-py3.11");
    project.run(&["--no-apply"], REFACTOR).expect(0);
}

#[test]
fn an_opened_path_is_found_by_the_name_given_and_below_the_sandboxs_home() {
    let project = Project::quick();
    project.sh("mkdir -p ../real/tool; echo found > ../real/tool/file; ln -s ../real ~/.cache");
    let path = project.outside("home/.cache/tool").display().to_string();
    let script = format!("cat {path}/file ~/.cache/tool/file && touch ~/.cache/other");
    project.exec(&[], &script).expect(1);
    project.exec(&["--borrow", &path], &script).expect(0).says("found\nfound\n");
}

#[test]
fn a_failing_baseline_names_what_it_lacked() {
    let project = Project::quick();
    project.commit(&[
        (".gitignore", ".env\nrates\ndist\n"),
        ("tests/check", "cat rates dist/main; test -f .env || echo RATE is not set; false\n"),
    ]);
    project.sh("echo RATE=2 > .env; touch rates; mkdir dist; touch dist/main");
    let run = project.call(&["doctor"]);
    run.expect(2).says("repo/.env, which stays outside").says("repo/rates").never_says("repo/dist");
    let sbt = Project::with(&[("build.sbt", ""), ("src/test/scala/ATest.scala", "")]);
    sbt.call(&["doctor"]).expect(2).says("uses sbt").says("target/test-reports");
    let policy =
        "[[suite]]\ncommand = \"echo 'KeyError: RATE'; seq 20; false\"\njunit = \"j.xml\"\n";
    project.commit(&[("invigil.toml", policy)]);
    project.call(&["doctor"]).expect(2).says("\n  KeyError: RATE\n");
}

#[test]
fn doctor_tries_a_policy_before_it_is_committed_and_init_can_be_asked_again() {
    let project = Project::quick();
    project.write("invigil.toml", "[[suite]]\ncommand = \"! sh tests/check\"\n");
    project.call(&["doctor"]).expect(2).says("uncommitted invigil.toml").says("the base is red");
    project.call(&["init", "--print"]).expect(0).says("source = [\"src\"]");
    assert!(project.read("invigil.toml").contains("! sh"));
}

/// The commands that detection gives a project of these files, each after its folder.
fn detected(files: &[(&str, &str)]) -> Vec<String> {
    let policy: toml::Table =
        Project::with(files).call(&["init", "--print"]).expect(0).stdout.parse().unwrap();
    let line = |suite: &toml::Value| {
        let parts = ["dir", "setup", "command"].into_iter().filter_map(|key| suite.get(key));
        parts
            .map(|part| part.to_string().replace(['"', '\'', '[', ']', ','], ""))
            .collect::<Vec<_>>()
            .join(": ")
    };
    policy["suite"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_build_system_gets_the_command_that_its_contributors_run() {
    const TEST: &str = "def test_a(): pass\n";
    let workspace = "[tool.uv.workspace]\nmembers = [\"libs/*\"]\n";
    let with_paths =
        format!("{workspace}[tool.pytest.ini_options]\ntestpaths = [\"tests\", \"libs/b\"]\n");
    let members = [
        ("libs/a/pyproject.toml", ""),
        ("libs/a/tests/test_a.py", TEST),
        ("libs/b/pyproject.toml", ""),
        ("libs/b/tests/test_a.py", TEST),
    ];
    let tox = "[testenv]\nsetenv =\n  TZ = UTC\ncommands = pytest --cov pkg --doctest-modules {posargs:pkg}\n";
    let cmake = "project(a C)\nenable_testing()\n";
    let scripts =
        r#"{"scripts": {"test": "xo && c8 --100 -- npm run api", "api": "node -C dev test.js"}}"#;
    let with_helper = "def test_plugin(): pass\nclass A(testtools.TestCase): pass\n";
    let table: [(Vec<_>, &[&str]); 14] = [
        (
            vec![
                (
                    "package.json",
                    r#"{"scripts": {"test": "node prepare.js && node test/index.js"}}"#,
                ),
                ("prepare.js", ""),
                ("test/index.js", "import './io/a.js'"),
                ("test/io/a.js", "import test from 'node:test'"),
            ],
            &["node --test test/index.js"],
        ),
        (
            vec![("tox.ini", "[testenv]\ncommands = stestr run\n"), ("test_a.py", with_helper)],
            &["python3 -m unittest discover"],
        ),
        (vec![("tox.ini", ""), ("test_a.py", with_helper)], &["python3 -m pytest -q"]),
        (
            vec![
                ("go.mod", "module a"),
                ("a_test.go", "func TestA(t *testing.T) {}"),
                ("speed/go.mod", "module speed"),
                ("speed/a_test.go", "func BenchmarkA(b *testing.B) {}"),
            ],
            &["go test ./..."],
        ),
        (
            vec![("package.json", scripts), ("test.js", "import test from 'node:test'")],
            &["c8 --100 -- node -C dev --test test.js"],
        ),
        (
            vec![("package.json", r#"{"scripts": {"test": "xo && c8 ava"}}"#), ("test.js", "")],
            &["c8 ava"],
        ),
        (
            vec![
                ("Rakefile", "Rake::TestTask.new"),
                ("lib/a.rb", ""),
                ("test/spec_a.rb", "require 'minitest/global_expectations/autorun'"),
            ],
            &["rake test"],
        ),
        (
            [&members[..], &[("pyproject.toml", workspace)]].concat(),
            &["libs/a: python3 -m pytest -q", "libs/b: python3 -m pytest -q"],
        ),
        (
            [&members[..], &[("pyproject.toml", &with_paths), ("tests/test_a.py", TEST)]].concat(),
            &["python3 -m pytest -q --ignore=libs/a", "libs/a: python3 -m pytest -q"],
        ),
        (
            vec![("tox.ini", tox), ("pkg/test_a.py", TEST)],
            &["export TZ=UTC: python3 -m pytest -q --doctest-modules pkg"],
        ),
        (
            vec![
                ("settings.gradle.kts", ""),
                ("gradlew", ""),
                ("app/build.gradle.kts", ""),
                ("app/src/test/kotlin/ATest.kt", ""),
            ],
            &["./gradlew test"],
        ),
        (
            vec![("meson.build", "subdir('tests')"), ("tests/meson.build", "test('a', a)")],
            &["meson setup --wrap-mode=nodownload /tmp/build: meson test -C /tmp/build"],
        ),
        (
            vec![("CMakeLists.txt", cmake), ("Makefile", "test:\n")],
            &["cmake -S . -B /tmp/build: ctest --test-dir /tmp/build", "make test"],
        ),
        (
            vec![
                ("Gemfile", "gem 'rspec'"),
                ("lib/a.rb", ""),
                ("spec/a_spec.rb", "describe 1 do end"),
            ],
            &["bundle exec rspec"],
        ),
    ];
    for (files, commands) in table {
        assert_eq!(detected(&files), commands);
    }
}

#[test]
fn an_extension_is_built_again_when_its_source_changes() {
    let setup = "from setuptools import Extension, setup\n\
                 setup(name='shop', packages=['shop'], ext_modules=[Extension('shop._fee', ['shop/_fee.c'], optional=True)])\n";
    let project = Project::with(&[
        (".gitignore", "*.so\n__pycache__\n.venv\n"),
        ("invigil.toml", "skip = [\"behaviour\", \"coverage\"]\n"),
        ("setup.py", setup),
        ("shop/_fee.c", "int fee(int n) { return n * 2; }\n"),
        (
            "shop/__init__.py",
            "import ctypes, glob\nfee = ctypes.CDLL(glob.glob(__path__[0] + '/*.so')[0]).fee\n",
        ),
        (
            "test_fee.py",
            "import shop, unittest\nclass Fee(unittest.TestCase):\n    def test_fee(self): self.assertEqual(shop.fee(3), 6)\n",
        ),
    ]);
    project.install("setuptools");
    project.sh(".venv/bin/python setup.py -q build_ext --inplace -t ../objects -b ../built");
    let edit =
        |to: &str| project.run(&["--no-apply"], &format!("sed -i 's/n \\* 2/{to}/' shop/_fee.c"));
    edit("n + n").expect(0);
    edit("n + 2").expect(1).because("tests-failed");
    edit("not C").expect(1).says("error: ");
}

#[test]
fn a_version_that_asdf_pins_for_the_user_holds_in_the_sandbox() {
    let project = Project::quick();
    project.exec(&[], "cat ~/.tool-versions").expect(1);
    project.sh("echo 'nodejs 20.1.0' > ~/.tool-versions");
    project.exec(&[], "cat ~/.tool-versions").expect(0).says("nodejs 20.1.0");
}

#[test]
fn allowing_this_machine_as_a_host_points_to_the_flag_that_reaches_it() {
    let project = Project::quick();
    project
        .exec(&["--allow-host", "localhost:18431"], "true")
        .expect(0)
        .says("--forward-port 18431");
    project
        .exec(&["--allow-host", "localhost:18431", "--forward-port", "18431"], "true")
        .expect(0)
        .never_says("warning");
}

#[test]
fn the_jvm_reaches_an_allowed_host_through_the_gateway() {
    let project = Project::quick();
    let ask = "class Ask { public static void main(String[] all) throws Exception {\n\
               System.out.println(java.net.ProxySelector.getDefault().select(new java.net.URI(\"https://example.invalid\"))); } }\n";
    project.commit(&[("Ask.java", ask)]);
    let run = project.exec(
        &["--allow-host", "example.invalid"],
        "java Ask.java | grep \"HTTP @ .*:${HTTPS_PROXY##*:}\"",
    );
    run.expect(0);
}

#[test]
fn a_class_in_which_phpunit_finds_no_test_is_no_pass() {
    let tests = "<?php class FeeTest extends PHPUnit\\Framework\\TestCase {\n\
                 function fee() { $this->assertSame(1, 1); } }\n";
    let project = Project::with(&[
        ("composer.json", "{}"),
        ("src/fee.php", ""),
        ("tests/FeeTest.php", tests),
    ]);
    project.call(&["doctor"]).expect(2).never_says("1 passed");
    project.change("sed -i 's/n fee/n testFee/' tests/FeeTest.php");
    project.call(&["doctor"]).expect(0).says("1 passed");
}

#[test]
fn tests_that_need_a_build_get_advice_that_makes_it_from_the_patch() {
    let test =
        "require('node:test')('it', () => require('assert').equal(require('../dist/i'), 1));\n";
    let project = Project::with(&[
        (".gitignore", "dist\n"),
        ("package.json", r#"{"scripts": {"build": "cp -r src dist", "test": "node --test"}}"#),
        ("src/i.js", "module.exports = 1;\n"),
        ("test/i.test.js", test),
    ]);
    project.sh("cp -r src dist; sed -i s/1/2/ src/i.js");
    let advice = "[[suite]]\nsetup = \"npm run build\"\n";
    project.check(&[]).expect(2).says("looked for dist").says(advice);
    project.write("../policy.toml", advice);
    project.check(&["--policy", "../policy.toml"]).expect(1).because("tests-failed");
}

#[test]
fn tests_that_write_into_a_folder_that_git_does_not_keep_get_advice_that_makes_it() {
    let test = "import sqlite3, unittest\nsqlite3.connect('my data/a.db')\n\
                class T(unittest.TestCase):\n    def test(self): pass\n";
    let project = Project::with(&[(".gitignore", "my data\n__pycache__\n"), ("test_a.py", test)]);
    let advice = "[[suite]]\nsetup = \"mkdir -p 'my data'\"\n";
    project.call(&["doctor"]).expect(2).says(advice);
    project.commit(&[("invigil.toml", advice)]);
    project.call(&["doctor"]).expect(0).says("1 passed");

    // In `auto` such a base is judged, and here the error only names the folder.
    let test = "import os, unittest\nclass T(unittest.TestCase):\n    \
                def test(self): os.listdir(os.path.abspath('pages'))\n";
    let project =
        Project::with(&[(".gitignore", "pages\n__pycache__\n"), ("test_a.py", test), ("a.py", "")]);
    project.write("a.py", "# A note.\n");
    project.check(&["--mode", "auto"]).expect(3).because("no-tests").says("mkdir -p pages");
}

#[test]
fn a_suite_that_is_all_known_to_fail_accepts_no_change_to_source() {
    let project = Project::quick();
    let red = "[[suite]]\nname = \"red\"\ncommand = [\"false\"]\nknown_failing = [\"false\"]\n";
    project.commit(&[("invigil.toml", red)]);
    project.write("src/value", "1\n2\n");
    project.check(&[]).expect(3).because("no-tests");
    project.write("../policy.toml", &format!("{red}[[suite]]\ncommand = \"sh tests/check\"\n"));
    project.check(&["--policy", "../policy.toml"]).expect(0);
}
