//! A few tests by themselves, on the patch and then on the base. That can show a patch to be at
//! fault long before a whole run would. It never counts in the patch's favour.

use super::baseline::is_known_failing;
use super::new_tests::Tests;
use super::part::Part;
use super::tally::Tally;
use super::test_changes::TestChanges;
use super::{Case, Detail, Evidence, TestRun};
use crate::policy::Policy;

/// Of a suite's tests, at most one in so many is worth a run apart.
pub const SHARE: usize = 5;
const MOST: usize = 200;

pub struct Alone {
    pub tests: Tests,
    pub on_patch: TestRun,
    /// Made only if some of them fail on the patch.
    pub on_base: Option<TestRun>,
}

impl Alone {
    pub fn failing(&self) -> Tests {
        self.tests.that_ran_to_a_failure_in(&self.on_patch)
    }

    /// Those that fail on the patch, and pass on the base when selected in the same way.
    pub fn regressed(&self) -> Tests {
        let on_base = self.on_base.as_ref();
        on_base.map(|run| self.failing().that_pass_in(run)).unwrap_or_default()
    }

    pub fn shows_a_regression(&self) -> bool {
        !self.regressed().is_empty()
    }

    /// Each that regressed, with what it said on the patch.
    pub(super) fn details(&self) -> Vec<Detail> {
        let regressed = self.regressed();
        let is_one = regressed.membership();
        let failures = self.on_patch.cases().filter(|case| case.failed() && is_one(case));
        failures.map(Detail::case).collect()
    }
}

/// The most tests that are worth a run apart.
pub(super) fn most(baseline: &TestRun) -> usize {
    (baseline.cases().count() / SHARE).min(MOST)
}

/// The base's tests whose failure would be the patch's fault. There are none where a test that fails
/// might be one that the patch rewrote.
pub fn witnesses(policy: &Policy, evidence: &Evidence<'_>) -> Tests {
    if may_rewrite_any(&evidence.test_changes) {
        return Tests::default();
    }
    let green = policy.suites.iter().zip(&evidence.baseline.run.suites).map(|(suite, results)| {
        let tally = Tally::of(results);
        let is_green = |case: &&Case| {
            tally.namesakes(case).iter().all(|other| other.passed())
                && !is_known_failing(suite, &case.id)
        };
        results.cases.iter().filter(is_green).cloned().collect()
    });
    Tests(green.collect())
}

pub fn witnesses_in(policy: &Policy, evidence: &Evidence<'_>, part: &Part<'_>) -> Tests {
    witnesses(policy, evidence).filter(part.membership())
}

/// Those of the `witnesses` that have failed so far, as many as are worth a run apart.
pub fn first_to_fail(witnesses: &Tests, baseline: &TestRun, so_far: &TestRun) -> Tests {
    first(witnesses.that_ran_to_a_failure_in(so_far), most(baseline))
}

/// The [`witnesses`] that are named after a changed function, or else after its type or its file.
pub fn named_after(policy: &Policy, evidence: &Evidence<'_>) -> Tests {
    let (mut functions, mut owners, mut files) = (Vec::new(), Vec::new(), Vec::new());
    for (change, file) in evidence.files().filter(|(_, file)| !file.functions.is_empty()) {
        files.extend(change.path.file_stem().map(|stem| letters(&stem.to_string_lossy())));
        for function in &file.functions {
            let mut parts = function.name.rsplit(['.', ':']).map(letters);
            functions.extend(parts.next());
            owners.extend(parts);
        }
    }
    let green = witnesses(policy, evidence);
    // A file's name is a word that titles in prose may have by chance.
    let named = |mut names: Vec<String>, parts: usize| {
        names.retain(|name| name.len() > 2);
        names.truncate(MOST);
        green.filter(|case| {
            let title: String = case.id.raw().split(" > ").take(parts).map(letters).collect();
            names.iter().any(|name| title.contains(name))
        })
    };
    let each = [(functions, usize::MAX), (owners, usize::MAX), (files, 1)].into_iter();
    let found = each.map(|(names, parts)| named(names, parts)).find(|tests| !tests.is_empty());
    first(found.unwrap_or_default(), most(&evidence.baseline.run))
}

/// So that `parse_date` is found in `TestParseDate`.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// As many as there is `room` for.
fn first(mut tests: Tests, mut room: usize) -> Tests {
    for cases in &mut tests.0 {
        cases.truncate(room);
        room -= cases.len();
    }
    tests
}

fn may_rewrite_any(changes: &TestChanges) -> bool {
    !changes.edits.is_empty() || changes.data_gains_cases
}
