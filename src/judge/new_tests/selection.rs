//! Some of a run's tests, and how they fare in other runs.

use std::collections::HashSet;

use crate::judge::tally::{Tally, family, with};
use crate::judge::test_changes::TestChanges;
use crate::judge::{Case, Detail, Outcome, Results, TestRun, mentions};

/// Some tests, suite by suite.
#[derive(Clone, Default)]
pub struct Tests(pub Vec<Vec<Case>>);

impl Tests {
    /// Those in `whole` that the base's tests gave neither on the old source nor on the new, and
    /// those that the patch extends.
    pub(super) fn new_in(
        whole: &TestRun,
        baseline: &TestRun,
        old_tests: &TestRun,
        changes: &TestChanges,
    ) -> Self {
        let suites = whole.suites.iter().zip(baseline.suites.iter().zip(&old_tests.suites));
        let new = suites.map(|(whole, (before, after))| {
            let (before, after, now) = (Tally::of(before), Tally::of(after), Tally::of(whole));
            // An old test with a random name looks new in every run.
            let random = &before.unstable_names(&after) & &after.unstable_names(&now);
            let mut new = Vec::new();
            for cases in now.cases.values().filter(|cases| !random.contains(&family(cases[0]))) {
                let is_extended = changes.extends(cases[0]);
                let known = before.namesakes(cases[0]).len().max(after.namesakes(cases[0]).len());
                let known = known.min(cases.len() - usize::from(is_extended));
                if cases.iter().all(|case| case.passed()) {
                    new.extend(cases[known..].iter().map(|&case| case.clone()));
                }
            }
            new
        });
        Self(new.collect())
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn passing_in(run: &TestRun) -> Self {
        let passed = |suite: &Results| {
            Vec::from_iter(suite.cases.iter().filter(|case| case.passed()).cloned())
        };
        Self(run.suites.iter().map(passed).collect())
    }

    pub fn all_pass_in(&self, run: &TestRun) -> bool {
        self.that_pass_in(run).count() == self.count()
    }

    /// Why they do not all pass in `run`, if they do not.
    pub fn trouble_in(&self, run: &TestRun) -> Option<Detail> {
        let passing = self.that_pass_in(run);
        let passes = passing.membership();
        let (suite, lost) = (self.0.iter().zip(&run.suites))
            .find_map(|(cases, suite)| Some((suite, cases.iter().find(|case| !passes(case))?)))?;
        let unloaded =
            suite.unloaded.first().map(|file| Detail::test(&file.id, file.message.raw()));
        let broken = || suite.broken.as_ref().map(Detail::text);
        let found = || suite.cases.iter().find(|case| case.key() == lost.key()).map(Detail::case);
        Some(
            unloaded
                .or_else(broken)
                .or_else(found)
                .unwrap_or(Detail::test(&lost.id, "did not run")),
        )
    }

    pub fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flatten().map(Case::key)
    }

    /// A test of whether a case is one of these.
    pub(in crate::judge) fn membership(&self) -> impl Fn(&Case) -> bool {
        let keys: HashSet<_> = self.keys().collect();
        move |case| keys.contains(&case.key())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().flatten().any(self.membership())
    }

    pub(in crate::judge) fn filter(&self, keep: impl Fn(&Case) -> bool) -> Self {
        let kept = |cases: &Vec<Case>| cases.iter().filter(|case| keep(case)).cloned().collect();
        Self(self.0.iter().map(kept).collect())
    }

    /// Those for which `keep` holds, given their suite's results in `run` and their own among them.
    fn keep(&self, run: &TestRun, keep: impl Fn(&Case, &Results, &[&Case]) -> bool) -> Self {
        let suites = self.0.iter().zip(&run.suites).map(|(cases, results)| {
            let tally = Tally::of(results);
            let known: HashSet<_> = cases.iter().map(Case::key).collect();
            let strangers = || results.cases.iter().filter(|case| !known.contains(&case.key()));
            let is_kept = |case: &&Case| match tally.namesakes(case) {
                // A test with a random name has run under another.
                [] => {
                    let alike = strangers().filter(|other| family(other) == family(case));
                    keep(case, results, &alike.collect::<Vec<_>>())
                }
                found => keep(case, results, found),
            };
            cases.iter().filter(is_kept).cloned().collect()
        });
        Self(suites.collect())
    }

    pub fn that_pass_in(&self, run: &TestRun) -> Self {
        self.keep(run, |_, results, found| {
            results.broken.is_none()
                && with(found, Outcome::Passed) > 0
                && with(found, Outcome::Failed) == 0
        })
    }

    /// A test that cannot be loaded without the change, or lives inside it, has failed too. One that
    /// was skipped, or was lost to a time-out or a crash, has not.
    pub(super) fn that_fail_in(&self, run: &TestRun) -> Self {
        self.keep(run, |case, results, found| match found {
            [] => results.broken.is_none() || is_unloaded(case, results),
            found => with(found, Outcome::Failed) > 0,
        })
    }

    pub(in crate::judge) fn that_ran_to_a_failure_in(&self, run: &TestRun) -> Self {
        self.keep(run, |_, _, found| with(found, Outcome::Failed) > 0)
    }

    /// Without those that check nothing, which could fail only by crashing.
    pub(super) fn that_assert(&self, changes: &TestChanges) -> Self {
        self.filter(|case| {
            let added = changes.added.iter().map(|(_, test)| test);
            let mut written = added.filter(|test| mentions(case.id.raw(), &test.name)).peekable();
            written.peek().is_none() || written.any(|test| test.asserts)
        })
    }

    /// Without those that have assertions, and ran none of them.
    pub(super) fn whose_assertions_ran_in(&self, run: &TestRun) -> Self {
        self.keep(run, |_, _, found| found.iter().any(|case| case.asserted != Some(false)))
    }

    /// On source that was made wrong it must have run: a compile error shows nothing about the
    /// test. Nor does the failure of an old test that shares its name.
    pub fn that_notice(&self, run: &TestRun) -> Self {
        self.keep(run, |case, results, found| {
            let has_compiled = !results.unloaded.iter().any(|file| file.compile_error);
            with(found, Outcome::Passed) == 0
                && (with(found, Outcome::Failed) > 0 || has_compiled && is_unloaded(case, results))
        })
    }
}

fn is_unloaded(case: &Case, results: &Results) -> bool {
    results.unloaded.iter().any(|file| file.covers(&case.group))
}
