use crate::change::{EditKind, functions_in};
use crate::judge::alone::{Alone, first_to_fail, named_after, witnesses};
use crate::judge::fixtures::*;
use crate::judge::new_tests::Tests;
use crate::judge::tests::{Faults, Runs};
use crate::judge::{Evidence, assess};
use crate::policy::{Check, Mode};

/// These tests, and enough others that three may run apart.
fn among_others(words: &str) -> String {
    let others = (words.split(' ').count()..15).map(|number| format!(" t{number}"));
    others.fold(words.to_owned(), |all, other| all + &other)
}

fn names(tests: &Tests) -> String {
    Vec::from_iter(tests.keys().map(|(_, id)| id)).join(" ")
}

#[test]
fn the_nearest_tests_are_named_after_the_function_or_else_its_type_or_file() {
    let source = b"class Ledger:\n def net_fee(): pass\n def of(): pass\n def sum(): pass";
    for (base, expected) in [
        ("TestNetFee ledger money", "TestNetFee"),
        ("sum ledger", "sum"),
        ("of test_ledger money", "test_ledger"),
        ("money.py::a notes", "money.py::a"),
        ("other", ""),
        ("sum1 sum2 sum3 sum4", "sum1 sum2 sum3"),
        ("sum_red=failed sum_twin sum_twin=failed sum_known sum_off=skipped sum", "sum"),
    ] {
        let mut scene = Scene::new(Mode::Auto, &among_others(base), "src/money.py src/notes.txt");
        scene.policy.suites[0].known_failing.push("sum_known".into());
        let mut evidence = scene.reading(|path, file| {
            file.functions = functions_in(path, source);
        });
        assert_eq!(names(&named_after(&scene.policy, &evidence)), expected, "{base}");

        evidence.test_changes.data_gains_cases = true;
        assert!(named_after(&scene.policy, &evidence).is_empty());
        evidence.test_changes.data_gains_cases = false;
        evidence.test_changes.edits.push(("tests/t.py".into(), edit(EditKind::Support, "")));
        assert!(named_after(&scene.policy, &evidence).is_empty());
    }
}

#[test]
fn only_a_few_tests_that_were_green_may_stop_a_run() {
    let scene = Scene::new(Mode::Auto, &among_others("a b c d red=failed"), "src/a.py");
    let witnesses = witnesses(&scene.policy, &scene.evidence());
    for (so_far, expected) in [
        ("a b=skipped red=failed new=failed plant=failed", ""),
        ("a b=failed", "b"),
        ("a=failed b=failed c=failed d=failed", "a b c"),
    ] {
        assert_eq!(names(&first_to_fail(&witnesses, &scene.baseline.run, &run(so_far))), expected);
    }
}

#[test]
fn the_limit_on_the_nearest_tests_holds_over_all_suites() {
    let mut scene = Scene::new(Mode::Auto, &among_others("sum1 sum2"), "src/a.py");
    scene.policy.suites.push(scene.policy.suites[0].clone());
    scene.baseline.run.suites.push(results("sum3 sum4"));
    let evidence = scene.reading(|path, file| {
        file.functions = functions_in(path, b"def sum(): pass");
    });
    assert_eq!(names(&named_after(&scene.policy, &evidence)), "sum1 sum2 sum3");

    scene.baseline.run.suites[0] = results(&among_others("sum1"));
    scene.baseline.run.suites[1] = results("sum3 sum4 sum5");
    let evidence = scene.reading(|path, file| {
        file.functions = functions_in(path, b"def sum(): pass");
    });
    assert_eq!(names(&named_after(&scene.policy, &evidence)), "sum1 sum3 sum4");
}

#[test]
fn a_few_tests_can_reject_a_patch_and_never_accept_one() {
    let scene = Scene::new(Mode::Refactor, "a b c", "src/a.py");
    for (on_patch, on_base, expected) in [
        ("a=failed b", Some("a b"), Some("a")),
        ("a=failed b=failed", Some("a=failed b"), Some("b")),
        ("a=failed b", Some("a=failed b"), None),
        ("a=failed b", None, None),
        ("a=skipped c=failed", Some("a b c"), None),
        ("a b", None, None),
    ] {
        let tests = Tests::passing_in(&run("a b"));
        let alone = Alone { tests, on_patch: run(on_patch), on_base: on_base.map(run) };
        let runs = Runs { nearest: Some(alone), ..Runs::default() };
        let evidence = Evidence { tests: Some(runs), ..scene.evidence() };
        let found = assess(Check::Tests, &scene.policy, &evidence).map(|found| {
            assert_eq!(told(&found.reasons), "rejected tests-failed");
            assert_eq!(found.summary, "1 failed, of the 2 nearest the change");
            found.reasons[0].tests[0].to_string()
        });
        assert_eq!(found.as_deref(), expected, "{on_patch}, {on_base:?}");
    }
}

#[test]
fn only_a_few_plain_failures_may_spare_the_base_a_whole_run() {
    let scene = Scene::new(Mode::Refactor, &among_others("a b c d"), "src/a.py");
    for (now, extra, expected) in [
        ("a=failed b c d", "", Some("a")),
        ("a=failed b=failed c=failed d", " new=failed", Some("a b c")),
        ("a=failed b=failed c=failed d=failed", "", None),
        ("a=failed b=skipped c d", "", None),
        ("a=failed b c d", " plant", None),
    ] {
        let runs = runs(&(among_others(now) + extra), None);
        let faults = Faults::of(&scene.policy, &scene.evidence(), &runs);
        let few = faults.few_regressions(&scene.baseline.run);
        assert_eq!(few.as_ref().map(names).as_deref(), expected, "{now}{extra}");
    }
}
