//! Whether the tests say anything about the patch: its own tests, the held-out ones, and the probe.

use std::collections::HashSet;
use std::path::PathBuf;

use super::baseline::is_known_failing;
use super::results::mentions;
use super::scope::TestChanges;
use super::tally::{Tally, family, with};
use super::verify::soundness;
use super::{Case, Code, Detail, Outcome, Reason, Results, TestRun, Verdict};
use crate::policy::{Mode, Policy};
use crate::syntax::Function;

/// The tests that the patch brought and that pass, suite by suite.
pub struct NewTests(pub Vec<Vec<Case>>);

fn keys(results: &Results) -> HashSet<(&str, &str)> {
    results.cases.iter().map(Case::key).collect()
}

impl NewTests {
    /// Those in `whole` that the base's tests gave neither on the old source nor on the new, and
    /// those that the patch extends.
    pub fn find(
        baseline: &TestRun,
        old_tests: &TestRun,
        whole: &TestRun,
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

    fn keep<'a>(&'a self, keep: impl Fn(usize, &'a Case) -> bool) -> Self {
        let suites = self.0.iter().enumerate();
        Self(
            suites
                .map(|(index, cases)| {
                    cases.iter().filter(|case| keep(index, case)).cloned().collect()
                })
                .collect(),
        )
    }

    /// Without those that plainly check nothing, which could fail only by crashing.
    pub fn that_assert(&self, changes: &TestChanges) -> Self {
        self.keep(|_, case| {
            let mut written = changes
                .added
                .iter()
                .filter(|(_, test)| mentions(case.id.raw(), &test.name))
                .peekable();
            written.peek().is_none() || written.any(|(_, test)| test.asserts)
        })
    }

    /// On the old source, a test that cannot even be loaded has failed. One that only took
    /// another random name has not.
    pub fn that_do_not_pass_in(&self, run: &TestRun) -> Self {
        let tallies: Vec<Tally<'_>> = run.suites.iter().map(Tally::of).collect();
        let strangers = run.suites.iter().zip(&self.0).map(|(results, new)| {
            let new: HashSet<_> = new.iter().map(Case::key).collect();
            let others = results.cases.iter().filter(|case| !new.contains(&case.key()));
            others.filter(|case| case.passed()).map(family).collect::<HashSet<_>>()
        });
        let strangers: Vec<_> = strangers.collect();
        self.keep(|index, case| match tallies[index].namesakes(case) {
            [] => !strangers[index].contains(&family(case)),
            found => with(found, Outcome::Failed) > 0 || with(found, Outcome::Passed) == 0,
        })
    }

    /// On hollowed source it must have run: a compile error shows nothing about the test. Nor
    /// does the failure of an old test that shares its name.
    pub fn that_notice(&self, run: &TestRun) -> Self {
        let tallies: Vec<Tally<'_>> = run.suites.iter().map(Tally::of).collect();
        self.keep(|index, case| {
            let (results, found) = (&run.suites[index], tallies[index].namesakes(case));
            let crashed = results.broken.is_some()
                || results.unloaded.iter().any(|file| file.covers(&case.group));
            with(found, Outcome::Passed) == 0
                && (with(found, Outcome::Failed) > 0 || crashed && !did_not_compile(results))
        })
    }

    pub fn prove_nothing(&self, why: &str) -> Reason {
        Reason::new(Verdict::NeedsReview, Code::NewTestsProveNothing, why)
            .about(self.0.iter().flatten().map(|case| Detail::test(&case.id, "")))
            .remedy("Add a test that checks what the changed code returns or does.")
    }
}

fn did_not_compile(results: &Results) -> bool {
    results.unloaded.iter().any(|file| file.compile_error)
}

pub fn no_new_tests(mode: Mode) -> Reason {
    let message = match mode {
        Mode::Fix => {
            "no test was red before this fix, and it brings no new test that shows the bug"
        }
        _ => "the patch brings no new test that runs and passes",
    };
    Reason::new(Verdict::NeedsReview, Code::NoNewTests, message)
}

/// The held-out tests among `run`: those that the baseline, which lacks their files, did not have.
fn held<'a>(
    policy: &'a Policy,
    index: usize,
    baseline: &'a TestRun,
    run: &'a TestRun,
) -> impl Iterator<Item = &'a Case> {
    let open = keys(&baseline.suites[index]);
    let is_held = move |case: &&Case| {
        !open.contains(&case.key()) && !is_known_failing(&policy.suites[index], &case.id)
    };
    run.suites[index].cases.iter().filter(is_held)
}

/// Held-out tests may be red on the base, except for a refactor, but there must be some.
pub fn held_out_on_base(policy: &Policy, baseline: &TestRun, run: &TestRun) -> Option<Reason> {
    let refusal = |code, message: &str| Some(Reason::new(Verdict::NotJudged, code, message));
    let indices = || 0..run.suites.len();
    let red =
        run.suites.iter().any(|results| !results.unloaded.is_empty() || results.broken.is_some())
            || indices().any(|index| {
                held(policy, index, baseline, run).any(|case| case.outcome == Outcome::Failed)
            });
    let blunt = run.suites.iter().any(|results| results.exit_status_only);
    if red && policy.mode == Mode::Refactor {
        return refusal(Code::BaselineRed, "the held-out tests are red before any patch").map(
            |reason| {
                reason.remedy("Their output is in the run's logs. Mend them, or use --mode fix.")
            },
        );
    }
    if !red
        && !blunt
        && !indices().any(|index| held(policy, index, baseline, run).any(Case::passed))
    {
        return refusal(Code::NoTests, "the test command runs none of the held-out files")
            .map(|reason| reason.remedy("Name and place them so that the runner finds them."));
    }
    None
}

/// Says only whether they passed: the reason may be shown to the agent.
pub fn held_out(
    policy: &Policy,
    baseline: &TestRun,
    before: &TestRun,
    after: &TestRun,
) -> Option<Reason> {
    let is_green = |index: usize| {
        let (was, is) = (&before.suites[index], &after.suites[index]);
        let due = held(policy, index, baseline, before)
            .filter(|case| matches!(case.outcome, Outcome::Passed | Outcome::Failed))
            .count();
        let passed = held(policy, index, baseline, after).filter(|case| case.passed()).count();
        let was_skipped = |case: &Case| {
            was.cases.iter().any(|old| old.key() == case.key() && old.outcome == Outcome::Skipped)
        };
        let is_bad = |case: &Case| {
            case.outcome == Outcome::Failed
                || (case.outcome == Outcome::Skipped && !was_skipped(case))
        };
        let sound = soundness(was, is, None).is_none()
            && is.unloaded.is_empty()
            && is.effects.written.is_subset(&was.effects.written);
        let command_passed = !is.exit_status_only || !is.has_failures();
        let loads = was.unloaded.is_empty() || passed > 0;
        sound
            && command_passed
            && loads
            && passed >= due
            && !held(policy, index, baseline, after).any(is_bad)
    };
    let green = (0..after.suites.len()).all(is_green);
    (!green).then(|| {
        Reason::new(Verdict::Rejected, Code::HeldOutFailed, "the held-out tests do not pass")
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probed {
    Noticed,
    Unnoticed,
    DidNotCompile,
    OutOfTime,
}

pub fn probed(whole: &TestRun, hollowed: &TestRun) -> Probed {
    let passed = |run: &TestRun| run.cases().filter(|case| case.passed()).count();
    if hollowed.suites.iter().any(did_not_compile) {
        Probed::DidNotCompile
    } else if passed(hollowed) < passed(whole) {
        Probed::Noticed
    } else {
        Probed::Unnoticed
    }
}

pub fn untested(policy: &Policy, functions: &[(PathBuf, Function, Probed)]) -> Option<Reason> {
    let details = functions.iter().filter_map(|(path, function, probed)| {
        let why = match probed {
            Probed::Noticed => return None,
            Probed::Unnoticed => "no test fails when it is hollowed out",
            Probed::DidNotCompile => "not probed: it does not compile when hollowed out",
            Probed::OutOfTime => "not probed: the time budget ran out",
        };
        Some(Detail::line(path, function.line, format!("{}: {why}", function.name)))
    });
    let verdict = if policy.probe.required { Verdict::NeedsReview } else { Verdict::Accepted };
    Reason::new(
        verdict,
        Code::UntestedFunctions,
        "the green tests say nothing about these changed functions",
    )
    .about(details)
    .if_any()
}
