use crate::change::EditKind;
use crate::judge::comparison::{Comparison, Whose};
use crate::judge::fixtures::*;
use crate::judge::test_changes::TestChanges;
use crate::policy::Mode::{self, *};

/// `options` are words: `old` or `new` for whose tests ran, `support`, `keep`, `broken`, `must:NAME`,
/// `known:NAME`, `extends:NAME`, `edits:NAME`, `edits-elsewhere:NAME`, `edits-support`, `intrudes`, and
/// `skipped:N` and `skips:N` for the subtests that each test skips before and after.
fn shortfalls(mode: Mode, base: &str, after: &str, again: Option<&str>, options: &str) -> String {
    let has = |option| options.split(' ').any(|word| word == option);
    let values =
        |key: &'static str| options.split(' ').filter_map(move |word| word.strip_prefix(key));
    let mut policy = policy(mode);
    policy.suites[0].known_failing = values("known:").map(Into::into).collect();
    let skipping = |words, key| {
        let (mut run, parts) = (run(words), values(key).next().map_or(0, |n| n.parse().unwrap()));
        run.suites[0].cases.iter_mut().for_each(|case| case.skipped_parts = parts);
        run
    };
    let base = skipping(base, "skipped:");
    let scene = Scene::with(policy, base, &values("must:").collect::<Vec<_>>(), "src/a.py");
    let mut changes = TestChanges::default();
    changes.extended.extend(values("extends:").map(|name| ("t.py".into(), name.into())));
    for (key, file) in [("edits:", "t.py"), ("edits-elsewhere:", "other.py")] {
        changes.edits.extend(values(key).map(|name| (file.into(), edit(EditKind::Test, name))));
    }
    for (option, kind) in [("edits-support", EditKind::Support), ("intrudes", EditKind::Intrusion)]
    {
        changes.edits.extend(has(option).then(|| ("t.py".into(), edit(kind, "helper"))));
    }
    let (mut after, again) = (skipping(after, "skips:"), again.map(run));
    after.suites[0].broken = has("broken").then(|| "it crashed".into());
    let comparison = Comparison {
        policy: &scene.policy,
        baseline: &scene.baseline,
        base_again: again.as_ref(),
        changes: &changes,
        changes_support: has("support"),
        keeps_targets: has("keep"),
        whose: match (has("old"), has("new")) {
            (true, _) => Whose::Old,
            (_, true) => Whose::New,
            _ => Whose::Only,
        },
    };
    let found = comparison.shortfalls(&after).into_iter();
    let each =
        found.map(|(kind, detail)| format!("{kind:?} {detail}").replace("   ImportError", ""));
    each.collect::<Vec<_>>().join(", ").replace("   ", " ")
}

#[track_caller]
fn holds(table: &[(Mode, &str, &str, &str, &str)]) {
    for &(mode, base, after, options, expected) in table {
        let found = shortfalls(mode, base, after, None, options);
        assert_eq!(found, expected, "{base} -> {after} ({options})");
    }
}

#[test]
fn each_test_that_passed_must_pass_again() {
    holds(&[
        (Refactor, "a b", "b a", "", ""),
        (Refactor, "a b", "a b=failed", "", "Regressed b"),
        (Refactor, "a b", "a b=skipped", "", "Skipped b skipped"),
        (Refactor, "a b", "a b=disabled", "", "Skipped b skipped"),
        (Refactor, "a b", "a", "", "Unreported b not reported"),
        (Refactor, "a a", "a", "", "Skipped a not reported"),
        (Refactor, "a", "a a=failed", "", "Regressed a"),
        (Refactor, "a b=skipped", "a", "", ""),
        (Refactor, "a b=skipped", "a b=failed", "", "Regressed b"),
        (Refactor, "a b", "a b=failed", "known:b", ""),
        (Refactor, "a", "a b=failed", "", "NewAndRed b"),
        (Refactor, "a", "a b=failed", "known:b", ""),
        (Refactor, "a", "a b=skipped c", "", ""),
        (Refactor, "a u.py::b", "a !u.py", "", "NewAndRed u.py"),
        (Refactor, "a u.py::b", "!u.py", "", "NewAndRed u.py, Unreported a not reported"),
        (Refactor, "a", "a=skipped !t.py", "", "NewAndRed t.py, Skipped a skipped"),
    ]);
}

#[test]
fn a_run_that_stopped_early_is_not_also_blamed_for_what_it_left_out() {
    let both = "Regressed a, Unreported b not reported";
    holds(&[
        (Refactor, "a b plant=failed", "a=failed", "", "Regressed a"),
        (Refactor, "a b plant=failed", "a=failed plant=failed", "", both),
        (Refactor, "a b", "a=failed plant=failed", "", both),
        (Refactor, "a b plant=failed", "a", "", "Unreported b not reported"),
        (
            Refactor,
            "a b plant=failed",
            "a=skipped",
            "",
            "Skipped a skipped, Unreported b not reported",
        ),
        (Refactor, "a", "", "broken", ""),
        (Refactor, "a", "", "", "Unreported a not reported"),
        (Refactor, "a b", "a", "broken", "Unreported b not reported"),
    ]);
}

#[test]
fn a_target_must_turn_green_and_other_red_tests_may_stay_red() {
    holds(&[
        (Fix, "a b=failed", "a b", "", ""),
        (Fix, "a b=failed", "a b=failed", "", "StillRed b"),
        (Fix, "a b=failed", "a", "", "StillRed b not reported"),
        (Fix, "a b=failed b=failed b", "a b b", "", "StillRed b not reported"),
        (Fix, "a b=failed c=failed", "a b c=failed", "must:b", ""),
        (Fix, "a b=failed", "a b=failed", "must:b known:b", "StillRed b"),
        (Auto, "a b=failed", "a b=failed", "", ""),
        (Auto, "a b=failed b", "a b=failed b=failed", "", "Regressed b"),
        (Fix, "a !u.py", "a u.py::b", "", ""),
        (Fix, "a !u.py", "a !u.py", "", "StillRed u.py"),
        (Fix, "a !u.py", "a !", "", "NewAndRed ImportError"),
        (Fix, "a !u.py", "a !v.py", "", "NewAndRed v.py, StillRed u.py none of its tests ran"),
        (Fix, "a !u.py", "a", "", "StillRed u.py none of its tests ran"),
        (Fix, "a !u.py", "a u.py::b=failed", "", "StillRed u.py::b"),
        (Fix, "a !u.py", "a u.py::b=skipped", "", "StillRed u.py::b"),
        (Fix, "a !u.py", "a u.py::c", "must:u.py::b", "StillRed u.py::b did not pass"),
        (Fix, "a !u.py", "a u.py::b", "must:u.py::b", ""),
        (Auto, "a !u.py", "a !u.py", "", ""),
        (Auto, "a !u.py", "a", "", ""),
        (Auto, "a !u.py", "a u.py::b=failed", "", ""),
    ]);
}

#[test]
fn only_the_old_form_of_a_rewritten_test_is_excused() {
    holds(&[
        (Feature, "a b", "a b=failed", "old edits:b", "Rewritten b"),
        (Feature, "a b", "a b=failed", "old edits:a", "Regressed b"),
        (Feature, "a b", "a b=failed", "old edits:computed", "Rewritten b"),
        (Feature, "a b", "a b=failed", "old edits-elsewhere:computed", "Regressed b"),
        (Feature, "a b", "a b=failed", "old edits-support", "Rewritten b"),
        (Feature, "a b", "a b=failed", "old intrudes", "Regressed b"),
        (Feature, "a b", "a b=failed", "new edits:b", "Regressed b"),
        (Feature, "a b", "a", "new edits:b", ""),
        (Feature, "a b", "a b=failed", "old keep edits:b", "Rewritten b"),
        (Feature, "a", "a b=failed", "old edits:b", "Rewritten b"),
        (Feature, "a", "a b=failed", "old keep edits:b", "Rewritten b"),
        (Feature, "a", "a b=failed", "old", "NewAndRed b"),
        (Feature, "a", "a b=failed", "new edits:b", "NewAndRed b"),
        (Feature, "a", "a !u.py", "old support", "Rewritten u.py"),
        (Feature, "a", "a !u.py", "old", "NewAndRed u.py"),
        (Feature, "a", "a !u.py", "new support", "NewAndRed u.py"),
        (Fix, "a b=failed", "a b=failed", "old edits:b", "Rewritten b"),
        (Fix, "a b=failed", "a b=failed", "old keep edits:b", "StillRed b"),
        (Fix, "a !u.py", "a !u.py", "old support", "Rewritten u.py"),
        (Fix, "a !u.py", "a !u.py", "old support keep", "StillRed u.py"),
        (Fix, "a !u.py", "a u.py::b=failed", "old edits:b", "Rewritten u.py::b"),
        (Fix, "a !u.py", "a u.py::b=failed", "old keep edits:b", "StillRed u.py::b"),
    ]);
}

#[test]
fn a_new_row_may_rename_the_rows_after_it() {
    let gone = "Unreported t[1] not reported";
    holds(&[
        (Feature, "t[1]", "t[2] t[3]", "new extends:t", ""),
        (Feature, "t[1]", "t[2]", "new extends:t", gone),
        (Feature, "t[1] t[2]", "t[2]", "new extends:t", gone),
        (Feature, "t[1]", "t[2] t[3]", "new", gone),
        (Feature, "t[1]", "t[2] t[3]", "old extends:t", gone),
    ]);
}

#[test]
fn a_second_run_of_the_base_shows_flaky_tests_and_random_names() {
    let table = [
        ("a b", "a b=failed", "a b", "Regressed b"),
        ("a b", "a b=failed", "a b=failed", "Flaky b"),
        ("a b", "a b=failed", "a", "Regressed b"),
        ("a u.py::b", "a u.py::b=failed", "a", "Flaky u.py::b"),
        ("a t[1]", "a t[2]", "a t[3]", ""),
        ("a t[1]", "a=failed t[2]", "a t[3]", "Regressed a"),
        ("a dead", "a beef", "a cafe", ""),
        ("a t[1]", "a", "a t[3]", "Unreported t[1] not reported"),
        ("a t[1]", "a t[2]", "a t[1]", "Unreported t[1] not reported"),
    ];
    for (base, after, again, expected) in table {
        let found = shortfalls(Refactor, base, after, Some(again), "");
        assert_eq!(found, expected, "{base} -> {after}, then {again}");
    }
}

#[test]
fn a_test_that_is_due_to_pass_may_skip_no_more_of_its_subtests_than_it_did() {
    holds(&[
        (Refactor, "a", "a", "skipped:1 skips:2", "Skipped a a subtest was skipped"),
        (Refactor, "a", "a", "skipped:1 skips:1", ""),
        (Refactor, "a", "a", "skipped:1", ""),
        (Auto, "a=failed", "a=failed", "skips:1", ""),
    ]);
}
