//! Gathers the evidence for `behaviour`.

use std::sync::LazyLock;

use anyhow::Result;

use super::trial::Trial;
use crate::compare::{self, Versions};
use crate::judge::Results;
use crate::judge::behaviour::Compared;
use crate::policy::Class;

/// It needs no other check but `scope`, so it can run beside the tests.
pub fn compare(trial: &Trial<'_>) -> Result<Compared> {
    let changed = trial.patch.changes.iter().map(|change| &change.path);
    let changes_tests = changed.clone().any(|it| trial.policy.paths.class(it) == Class::Tests);
    let has_red_tests = trial.baseline.results.run.suites.iter().any(Results::has_failures);
    compare::compare(&Versions {
        suites: &trial.suites,
        old: trial.base.clone(),
        new: trial.patched(),
        patch: trial.patch,
        files: trial.source().collect(),
        changes: trial.changes(),
        probes: trial.probes()?,
        reaching: &LazyLock::new(|| trial.impact.reaching(trial).map(|it| it.files.clone())),
        patience: trial.patience(),
        may_be_proven: has_red_tests || changes_tests || trial.examiner.is_some(),
        may_be_tests: trial.test_files.iter().chain(changed).map(AsRef::as_ref).collect(),
    })
}
