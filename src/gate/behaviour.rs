//! Gathers the evidence for `behaviour`.

use anyhow::Result;

use super::probed;
use super::trial::Trial;
use crate::behaviour::{self, Savings, Versions};
use crate::judge::behaviour::Seen;
use crate::judge::{Evidence, TestRun, alone};
use crate::policy::Mode;

/// Tests go on for this part of a whole run's time after they have run every changed line.
const LINGER: f64 = 0.1;

/// There are none where they are not worth the calls that they lose: the suite is quick, or the run
/// costs no time beside the tests' own.
pub fn savings(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Savings {
    let baseline = trial.baseline;
    if !baseline.is_slow() || evidence.tests.is_none() && baseline.leaves_half_idle() {
        return Savings::default();
    }
    Savings {
        likeliest: alone::likeliest(trial.policy, evidence),
        linger: Some(baseline.cost.elapsed.mul_f64(LINGER)),
        needs_every_test: alone::may_be_proven(evidence),
    }
}

/// The part that needs no other check but `scope`.
pub fn compare(trial: &Trial<'_>, savings: Savings) -> Result<(Seen, TestRun)> {
    let changed = trial.patch.changes.iter().map(|change| &change.path);
    behaviour::compare(&Versions {
        suites: &trial.suites,
        old: trial.base.clone(),
        new: trial.patched(),
        changes: trial.source().collect(),
        patience: trial.patience(),
        may_be_tests: trial.test_files.iter().chain(changed).map(AsRef::as_ref).collect(),
        savings,
    })
}

pub fn gather(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    (mut seen, watched): (Seen, TestRun),
) -> Result<Seen> {
    let passed = |run: &TestRun| run.cases().filter(|case| case.passed()).count();
    let is_sound = watched.suites.iter().all(|suite| suite.broken.is_none())
        && evidence.tests.as_ref().is_some_and(|runs| passed(&watched) >= passed(runs.whole()));
    seen.tested = seen.tested.filter(|_| is_sound || seen.is_all_tested);
    if trial.policy.mode == Mode::Auto
        && seen.differences.iter().any(|shown| !shown.hits.is_empty())
    {
        seen.proven = probed::run_by_proving_tests(trial, evidence)?;
    }
    Ok(seen)
}
