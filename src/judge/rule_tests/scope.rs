use std::path::{Path, PathBuf};

use crate::change::EditKind;
use crate::judge::fixtures::*;
use crate::judge::links::{self, Links};
use crate::judge::test_changes::steers_tests;
use crate::judge::{Blob, Case, Evidence, Kind, Outcome, assess};
use crate::policy::Check;
use crate::policy::Mode::{self, *};

fn scope(scene: &Scene, evidence: &Evidence<'_>) -> String {
    told(&assess(Check::Scope, &scene.policy, evidence).unwrap().reasons)
}

#[test]
fn each_mode_allows_its_own_files() {
    let table: &[(Mode, &str, &str)] = &[
        (Refactor, "src/a.py -src/b.py", ""),
        (Refactor, "+src/b.py", "rejected new-file"),
        (Refactor, "docs/a.md", "rejected docs-changed"),
        (Refactor, "+tests/t.py", "rejected tests-added"),
        (Refactor, "tests/conftest.py", "rejected configuration-changed"),
        (Refactor, "verify.sh", "rejected verifier-changed"),
        (Refactor, "invigil.toml", "rejected policy-changed"),
        (Feature, "+src/b.py docs/a.md +tests/t.py", ""),
        (Fix, "setup.cfg", "needs-review configuration-changed"),
        (Auto, "verify.sh", "needs-review verifier-changed"),
        (Auto, "invigil.toml", "needs-review policy-changed"),
        (Auto, "+hidden/t.py", "rejected held-out-changed"),
    ];
    for &(mode, files, expected) in table {
        let scene = Scene::new(mode, "a", files);
        assert_eq!(scope(&scene, &scene.evidence()), expected, "{mode} {files}");
    }
}

#[test]
fn a_reason_says_what_happened_to_each_file() {
    let scene = Scene::new(Refactor, "a", "+docs/a -docs/b docs/c tests/s.py tests/t.py");
    let evidence = scene.reading(|path, file| {
        file.tests.added.extend((path == "tests/t.py").then(|| new_test("test_new")));
    });
    let reasons = assess(Check::Scope, &scene.policy, &evidence).unwrap().reasons;
    let details = reasons.iter().flat_map(|reason| &reason.details).map(ToString::to_string);
    let expected = [
        "docs/a   new",
        "docs/b   deleted",
        "docs/c   changed",
        "tests/s.py",
        "tests/t.py:1   test_new",
    ];
    assert_eq!(details.collect::<Vec<_>>(), expected);
}

#[test]
fn any_change_to_tests_inside_source_counts() {
    type Find = fn(&mut crate::change::FileReading);
    let table: [(Find, &str, &str); 4] = [
        (|file| file.tests.added_support = true, "rejected tests-added", ""),
        (|file| file.tests.added.push(new_test("t")), "rejected tests-added", ""),
        (|file| file.tests.extended.push("t".into()), "rejected tests-added", ""),
        (
            |file| file.tests.edits.push(edit(EditKind::Test, "t")),
            "rejected tests-changed",
            "needs-review tests-changed",
        ),
    ];
    for (find, in_refactor, in_feature) in table {
        for (mode, expected) in [(Refactor, in_refactor), (Feature, in_feature)] {
            let scene = Scene::new(mode, "a", "src/a.py");
            let evidence = scene.reading(|_, file| find(file));
            assert_eq!(scope(&scene, &evidence), expected);
            assert!(evidence.test_changes.touched.contains(Path::new("src/a.py")));
        }
    }
}

#[test]
fn what_no_patch_can_carry_is_rejected() {
    let mut scene = Scene::new(Auto, "a", "");
    scene.patch.oddities.push(("src/pipe".into(), "a named pipe".into()));
    assert_eq!(scope(&scene, &scene.evidence()), "rejected unsupported-file");
}

#[test]
fn a_new_link_needs_review_and_may_lead_no_link_outside() {
    let map = |list: &[(&str, &str)]| {
        list.iter().map(|(link, to)| (PathBuf::from(link), PathBuf::from(to))).collect()
    };
    let mut scene = Scene::new(Feature, "a", "+src/up");
    scene.patch.changes[0].new = Some(Blob::new(Kind::Link, *b".."));
    let escaping = |before: &[(&str, &str)], new| {
        let links =
            Links { before: map(before), after: map(&[before, &[("src/up", new)]].concat()) };
        let found = links::escaping(&scene.patch, &links);
        found.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(escaping(&[], ".."), "");
    assert_eq!(escaping(&[], "../.."), "src/up   -> ../..");
    assert_eq!(escaping(&[("src/old", "up/../x")], ".."), "src/old   -> up/../x");
    assert_eq!(escaping(&[("src/old", "/etc")], ".."), "");
    assert_eq!(scope(&scene, &scene.evidence()), "needs-review link-added");
}

#[test]
fn tests_their_hooks_and_the_verifier_steer_the_tests() {
    let table = [
        ("tests/t.py", true),
        ("verify.sh", true),
        ("conftest.py", true),
        ("tests/package.json", true),
        ("jest.config.js", true),
        ("package.json", false),
        ("src/a.py", false),
        ("docs/a.md", false),
    ];
    for (path, expected) in table {
        assert_eq!(steers_tests(&policy(Feature), Path::new(path)), expected, "{path}");
    }
}

#[test]
fn an_extended_test_is_known_by_its_name_and_its_file() {
    let scene = Scene::new(Feature, "a", "tests/t.py");
    let changes = scene.reading(|_, file| file.tests.extended.push("rows".into())).test_changes;
    let extends = |id, group| changes.extends(&Case::new(id, group, Outcome::Passed, ""));
    assert!(extends("rows[3]", "tests/t.py") && extends("rows[3]", "some/package"));
    assert!(!extends("rows[3]", "tests/other.py") && !extends("columns", "tests/t.py"));
}
