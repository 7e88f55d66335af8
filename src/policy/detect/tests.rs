use super::*;
use crate::policy::{Class, Paths};

/// The classes of a repository of these files, each given as `path` or `path=text`.
fn detected(files: &[&str], given: Option<&str>) -> Paths {
    let files: Vec<_> =
        files.iter().map(|file| file.split_once('=').unwrap_or((file, ""))).collect();
    let mut sorted: Vec<&Path> = files.iter().map(|(path, _)| Path::new(path)).collect();
    sorted.sort();
    let text = |path: &Path| files.iter().find(|file| path == file.0).unwrap().1.to_owned();
    let listing = Listing { files: &sorted, text: &text };
    let tests = compiled(match given {
        Some(pattern) => completed_tests(listing, &compiled(vec![Pattern::built_in(pattern)])),
        None => tests(listing),
    });
    let none = || compiled(Vec::new());
    Paths {
        source: compiled(source(&sorted, |path| tests.matches(path))),
        tests,
        docs: compiled(docs()),
        verifier: none(),
        held_out: none(),
        borrow: none(),
        policy: None,
        submodules: Vec::new(),
        manifests: manifests(listing),
    }
}

/// Each file is tried in a repository of its own, so that none is classed thanks to another.
fn assert_class(expected: Class, given: Option<&str>, files: &[&str]) {
    for file in files {
        let paths = detected(&[file, "src/main.py"], given);
        let path = Path::new(file.split('=').next().unwrap());
        assert_eq!(paths.class(path), expected, "{file}");
    }
}

#[test]
fn prose_for_people_is_docs_even_beside_the_workflows() {
    let prose = ["LICENSE-MIT", "COPYING", "Guide.mkd", ".github/ISSUE_TEMPLATE/bug.yml"];
    assert_class(Class::Docs, None, &["upcoming-release-notes/566.md"]);
    assert_class(Class::Docs, None, &prose);
    assert_class(
        Class::Docs,
        None,
        &[".github/CONTRIBUTING.md", ".github/pull_request_template.md"],
    );
    let obeyed = [
        ".github/workflows/README.md",
        ".github/copilot-instructions.md",
        ".github/ISSUE_TEMPLATE/AGENTS.md",
        ".github/CODEOWNERS",
    ];
    assert_class(Class::Configuration, None, &obeyed);
    assert_class(Class::Source, None, &["license.py"]);
}

#[test]
fn each_languages_test_files_are_tests_wherever_they_lie() {
    let files = [
        "src/test/java/a/Helper.java",
        "app/src/integrationTest/kotlin/Helper.kt",
        "src/testFixtures/java/Helper.java",
        "src/a/FeeTest.java=@Test void fee() {}",
        "src/fee_test.cc",
        "src/fee_unittest.cpp",
        "src/test_fee.c",
        "src/FeeTest.cpp=#include <gtest/gtest.h>",
        "src/unittests/fee.cpp",
        "src/gems/fee/spec/models/fee_spec.rb",
        "src/fee_spec.rb=RSpec.describe Fee do",
        "lib/fee_test.rb",
        "src/features/step_definitions/fee.rb",
        "src/Tests/Helper.php",
        "src/FeeTest.php=class FeeTest extends TestCase",
        "src/Fee.UnitTests/Helper.cs",
        "src/FeeTests.cs",
        "src/fee_test.go",
        "src/testutil/assert.go",
        "src/fee/tests.rs",
        "src/fee.cy.ts",
    ];
    assert_class(Class::Tests, None, &files);
}

#[test]
fn snapshots_and_golden_files_are_tests_wherever_they_lie() {
    let files = [
        "src/snapshots/fee__minimum.snap",
        "src/fee.golden",
        "src/fee.golden.json",
        "src/fee.approved.txt",
        "src/fee.expected",
        "src/__snapshots__/test_fee.ambr",
        "src/_test/want.txt",
        "src/golden/want.go",
        "src/fixtures/want.txt",
        "src/expected/deep/want.txt",
        "src/test-fixtures/want.txt",
    ];
    assert_class(Class::Tests, None, &files);
}

#[test]
fn library_code_with_a_name_like_a_tests_stays_source() {
    let files = [
        "src/main/java/stat/ChiSquareTest.java=public class ChiSquareTest {}",
        "src/main/java/a/TestUtils.java",
        "src/TwigTest.php=final class TwigTest {}",
        "src/SpeedTest.cs",
        "src/LoadTest.cpp",
        "lib/remote_spec.rb",
        "src/snapshots/store.go",
        "src/fixtures/plugin.py",
        "src/testing/asserts.py",
        "src/features/cart/slice.ts",
        "src/it/messages.json",
        "src/contest.c",
        "src/latest.rs",
        "src/grid.snap.ts",
        "src/order.approved.ts",
        "src/configure/mod.rs",
        "src/app/setup.py=def setup(app): pass",
    ];
    assert_class(Class::Source, None, &files);
    let package = detected(&["pkg/spec/parse.go", "pkg/spec/parse_test.go"], None);
    assert_eq!(package.class(Path::new("pkg/spec/parse.go")), Class::Source);
}

#[test]
fn a_policys_own_list_gains_only_what_cannot_be_source() {
    let sure = ["src/__snapshots__/a.snap", "src/a.golden", "src/a_test.go", "src/a.test.ts"];
    assert_class(Class::Tests, Some("checks"), &sure);
    assert_class(Class::Source, Some("checks"), &["src/test_tube.py", "src/tests/tube.py"]);
    assert_eq!(detected(&["checks/a.snap", "src/a.go"], Some("checks")).tests.list().len(), 1);
}

#[test]
fn manifests_are_configuration_at_any_depth() {
    let names = [
        "pom.xml",
        "build.gradle.kts",
        "settings.gradle",
        "CMakeLists.txt",
        "flags.cmake",
        "meson.build",
        "Makefile",
        "BUILD",
        "BUILD.bazel",
        "Gemfile",
        "fee.gemspec",
        "composer.json",
        "phpunit.xml.dist",
        "Fee.csproj",
        "mix.exs",
        "setup.py=from setuptools import setup",
    ];
    for name in names {
        let files = [format!("src/deep/{name}"), format!("tests/{name}")];
        assert_class(Class::Configuration, None, &[&files[0], &files[1]]);
    }
}

#[test]
fn every_ecosystems_names_are_valid_patterns() {
    for known in ecosystem::ALL {
        compiled(
            known.tests.iter().chain(known.usual_tests).map(|name| at_any_depth(name)).collect(),
        );
        // These are matched against one part of a path at a time.
        let single = [
            known.possible_tests.names,
            known.projects,
            known.configuration,
            known.root_configuration,
            known.possible_configuration.names,
            known.runner_hooks,
            known.runner_shadows,
            known.runner_settings,
            known.tool_caches,
        ];
        AnyPart::new(single.concat());
        assert_eq!(single.concat().iter().find(|name| name.contains('/')), None);
    }
}
