//! Compares one run of the tests on a patched tree with the baseline, test by test.

use std::collections::HashSet;
use std::path::Path;

use super::baseline::{Baseline, is_known_failing};
use super::results::{mentions, names};
use super::tally::{Family, Tally, family, with};
use super::test_changes::TestChanges;
use super::{Case, Detail, Outcome, Results, TestRun, Unloaded, soundness};
use crate::change::EditKind;
use crate::policy::{Policy, Suite};

/// Whose tests ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    /// The base's, and the patch has none of its own.
    Only,
    /// The base's. The patch's own get a run too, which must be green.
    Old,
    /// The patch's.
    New,
}

/// How a test fell short of what was due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shortfall {
    /// It passed on the base, and fails now.
    Regressed,
    /// It had to turn green.
    StillRed,
    NewAndRed,
    /// It passed on the base, and was skipped now.
    Skipped,
    /// It passed on the base, and was not reported now.
    Unreported,
    /// It falls short on the base too, when that is run again.
    Flaky,
    /// Its old form falls short, and the patch rewrote it or its support.
    Rewritten,
}

pub type Shortfalls = Vec<(Shortfall, Detail)>;

pub struct Comparison<'a> {
    pub policy: &'a Policy,
    pub baseline: &'a Baseline,
    /// A second run on the base, made only after something fell short.
    pub base_again: Option<&'a TestRun>,
    pub changes: &'a TestChanges,
    /// The patch changes files that the base's tests need in order to load.
    pub changes_support: bool,
    /// A target must pass as it was written: no person is there to approve another version.
    pub keeps_targets: bool,
    pub whose: Whose,
}

impl Comparison<'_> {
    pub fn shortfalls(&self, run: &TestRun) -> Shortfalls {
        let mut found = Shortfalls::new();
        for (index, (suite, after)) in self.policy.suites.iter().zip(&run.suites).enumerate() {
            let before = &self.baseline.run.suites[index];
            let (was, again) =
                (Tally::of(before), self.base_again.map(|run| Tally::of(&run.suites[index])));
            let unstable = again.as_ref().map(|again| was.unstable_names(again));
            let suite = SuiteComparison {
                rules: self,
                suite,
                before,
                after,
                was,
                is: Tally::of(after),
                again,
                unstable: unstable.unwrap_or_default(),
            };
            found.extend(after.unloaded.iter().filter_map(|file| suite.unloaded_file(file)));
            found.extend(suite.old_tests());
            found.extend(after.cases.iter().filter_map(|case| suite.new_test(case)));
            found.extend(before.unloaded.iter().filter_map(|file| suite.unloaded_target(file)));
        }
        let has_passed = |name| run.cases().any(|case| case.passed() && names(name, case.id.raw()));
        let unmet = self.baseline.unseen_names().filter(|name| !has_passed(name));
        found.extend(
            unmet.map(|name| (Shortfall::StillRed, Detail::text(format!("{name} did not pass")))),
        );
        found
    }

    /// Only the old form of a test can be excused for having been rewritten.
    fn may_excuse(&self) -> bool {
        self.whose == Whose::Old
    }

    /// Whether the patch rewrote this very test, or existing support that it may rest on.
    fn is_edited(&self, case: &Case, among: &Results) -> bool {
        // What looked like more cases may have been a longer expected output.
        let may_rest_on_data = self.changes.data_gains_cases && self.may_excuse();
        may_rest_on_data
            || self.changes.edits.iter().any(|(path, edit)| match edit.kind {
                EditKind::Support => true,
                EditKind::Intrusion => false,
                EditKind::Test if mentions(case.id.raw(), &edit.name) => true,
                // A title that is computed matches no id, and then the file is all there is to go by.
                EditKind::Test => {
                    Path::new(&case.group) == path
                        && !among.cases.iter().any(|other| mentions(other.id.raw(), &edit.name))
                }
            })
    }
}

struct SuiteComparison<'a> {
    rules: &'a Comparison<'a>,
    suite: &'a Suite,
    before: &'a Results,
    after: &'a Results,
    was: Tally<'a>,
    is: Tally<'a>,
    again: Option<Tally<'a>>,
    /// The tests whose names differ between two runs of the base.
    unstable: HashSet<Family<'a>>,
}

impl<'a> SuiteComparison<'a> {
    fn is_target(&self, case: &Case) -> bool {
        self.rules.baseline.is_target(self.suite, &case.id)
    }

    fn must_load(&self, file: &Unloaded) -> bool {
        self.rules.baseline.is_unloaded_target(self.suite, file)
    }

    fn counts(&self, case: &Case) -> bool {
        !is_known_failing(self.suite, &case.id) || self.is_target(case)
    }

    /// A test file that cannot be loaded with the patch.
    fn unloaded_file(&self, file: &Unloaded) -> Option<(Shortfall, Detail)> {
        let shortfall = match self.before.unloaded.iter().find(|old| old.id == file.id) {
            Some(old) if !self.must_load(old) => return None,
            Some(_) if self.rules.keeps_targets => Shortfall::StillRed,
            _ if self.rules.may_excuse() && self.rules.changes_support => Shortfall::Rewritten,
            Some(_) => Shortfall::StillRed,
            None => Shortfall::NewAndRed,
        };
        Some((shortfall, Detail::test(&file.id, file.message.raw())))
    }

    fn old_tests(&self) -> Shortfalls {
        let counted = self.was.cases.values().filter(|old| self.counts(old[0]));
        let mut found: Shortfalls = counted.filter_map(|old| self.old_test(old)).collect();
        // After `-x` or a crash, the failure is the news, and not the tests that it kept from running.
        let has_stopped = found.iter().any(|(shortfall, _)| *shortfall == Shortfall::Regressed)
            && self.after.planted.len() < self.before.planted.len();
        let never_began = self.after.cases.is_empty() && soundness::fault(self.after).is_some();
        if has_stopped || never_began {
            found.retain(|(shortfall, _)| *shortfall != Shortfall::Unreported);
        }
        found
    }

    /// `old` are the base's tests of one name, which can only be counted.
    fn old_test(&self, old: &[&'a Case]) -> Option<(Shortfall, Detail)> {
        let (test, now) = (old[0], self.is.namesakes(old[0]));
        let (passed, red) = (with(old, Outcome::Passed), with(old, Outcome::Failed));
        let (due, may_fail) = if self.is_target(test) { (passed + red, 0) } else { (passed, red) };
        let failure = now.iter().filter(|case| case.failed()).nth(may_fail);
        let parts = |cases: &[&Case]| cases.iter().map(|case| case.skipped_parts).sum::<usize>();
        let skips_more = due > 0 && parts(now) > parts(old);
        let is_met = failure.is_none() && with(now, Outcome::Passed) >= due && !skips_more;
        // A strict expectation of failure fails once the bug is fixed, until the patch lifts it.
        let is_lifted =
            due + may_fail == 0 && self.rules.may_excuse() && self.rules.changes.extends(test);
        if is_met || is_lifted || now.is_empty() && self.absence_is_explained(test) {
            return None;
        }
        let detail = match failure {
            Some(case) => Detail::case(case),
            None if skips_more => Detail::test(&test.id, "a subtest was skipped"),
            None if now.iter().all(|case| case.passed()) => Detail::test(&test.id, "not reported"),
            None => Detail::test(&test.id, "skipped"),
        };
        let had_to_turn_green = due > passed;
        let may_be_rewritten = !(self.rules.keeps_targets && had_to_turn_green)
            && self.rules.is_edited(test, self.before);
        let shortfall = match failure {
            _ if may_be_rewritten && self.rules.may_excuse() => Shortfall::Rewritten,
            // The patch's own version of a test may be gone or switched off, but may not fail.
            None if may_be_rewritten => return None,
            _ if had_to_turn_green => Shortfall::StillRed,
            _ if self.is_flaky(test, passed) => Shortfall::Flaky,
            Some(_) => Shortfall::Regressed,
            None if now.is_empty() => Shortfall::Unreported,
            None => Shortfall::Skipped,
        };
        Some((shortfall, detail))
    }

    fn is_flaky(&self, test: &Case, passed: usize) -> bool {
        self.again.as_ref().is_some_and(|again| again.falls_short(&test.key(), passed))
    }

    /// Whether its file is reported as unloaded instead, or it ran under another name.
    fn absence_is_explained(&self, test: &'a Case) -> bool {
        let (was, is, group) = (&self.was, &self.is, &test.group);
        let has_random_name = self.unstable.contains(&family(test))
            && (is.passed_like(test) >= was.passed_like(test)
                || is.passed_in(group) >= was.passed_in(group));
        // A new row in a table moves the rows after it, which may be named by their positions.
        let has_moved = self.rules.whose == Whose::New
            && !self.rules.changes.extended.is_empty()
            && is.passed_like(test) > was.passed_like(test);
        has_random_name || has_moved || self.after.unloaded.iter().any(|file| file.covers(group))
    }

    /// A test that the baseline did not report, because it is new or its file did not load.
    fn new_test(&self, case: &'a Case) -> Option<(Shortfall, Detail)> {
        if !self.was.namesakes(case).is_empty() || !self.counts(case) {
            return None;
        }
        let old_file = self.before.unloaded.iter().find(|file| file.covers(&case.group));
        let is_target = old_file.is_some_and(|file| self.must_load(file));
        let may_be_rewritten = self.rules.may_excuse() && !(self.rules.keeps_targets && is_target);
        let shortfall = match case.outcome {
            Outcome::Failed if may_be_rewritten && self.rules.is_edited(case, self.after) => {
                Shortfall::Rewritten
            }
            Outcome::Failed | Outcome::Skipped if is_target => Shortfall::StillRed,
            Outcome::Failed if old_file.is_none() => Shortfall::NewAndRed,
            _ => return None,
        };
        Some((shortfall, Detail::case(case)))
    }

    /// A file that had to load, and of which nothing is heard now.
    fn unloaded_target(&self, file: &Unloaded) -> Option<(Shortfall, Detail)> {
        let is_heard =
            self.after.unloaded.iter().any(|now| now.id == file.id || now.scope.is_empty())
                || self.after.cases.iter().any(|case| file.covers(&case.group));
        (self.must_load(file) && !is_heard)
            .then(|| (Shortfall::StillRed, Detail::test(&file.id, "none of its tests ran")))
    }
}
