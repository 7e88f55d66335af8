//! What every check of one patch works with: the patch, the views of the tree, and the means to run them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::baseline::Established;
use super::examiner::Examiner;
use super::impact::Impact;
use super::pin::Base;
use super::reach::Reach;
use crate::change::diff::{self, Side};
use crate::compare::probes::Probes;
use crate::confine::{Logbook, Suites};
use crate::install::{Installation, Installer};
use crate::judge::{Change, Patch};
use crate::policy::{Class, Policy};
use crate::workspace::View;

pub struct Trial<'a> {
    pub policy: &'a Policy,
    pub patch: &'a Patch,
    pub suites: Suites<'a>,
    /// The base as agents and ordinary test runs get it.
    pub base: View<'a>,
    /// The base with its held-out tests.
    pub base_with_held_out: View<'a>,
    pub held_out: &'a [PathBuf],
    /// The base's test files that an agent can see.
    pub test_files: &'a [PathBuf],
    pub baseline: &'a Established,
    pub impact: Impact<'a>,
    pub examiner: Option<&'a Examiner<'a>>,
    /// The examiner's files, if some of its tests are proving ones.
    pub examiners_files: OnceLock<Vec<Change>>,
    /// With `--install`, the installer and what it installed for the base.
    pub packages: Option<&'a (Installer, Vec<Arc<Installation>>)>,
    probes: OnceLock<Probes>,
    /// When the first mutant was made by rewriting a file. Those share one time budget.
    pub first_rewrite: OnceLock<Instant>,
    /// What the patch does to the source. `scope` reads it.
    pub changes: OnceLock<Vec<diff::Change>>,
    /// The files whose change leaves the program as it was. `scope` finds them.
    pub inert: OnceLock<BTreeSet<PathBuf>>,
}

impl<'a> Trial<'a> {
    pub fn new(
        base: &'a Base<'a>,
        reach: &'a Reach,
        baseline: &'a Established,
        patch: &'a Patch,
        logbook: &'a Logbook,
    ) -> Self {
        Self {
            policy: &reach.policy,
            patch,
            suites: Suites { policy: &reach.policy, ..base.suites(logbook, &reach.warm) },
            base: base.view(),
            base_with_held_out: base.view_with_held_out(),
            held_out: &base.held_out,
            test_files: base.test_files(),
            inert: OnceLock::new(),
            baseline,
            impact: Impact::new(base, &reach.policy, baseline, &reach.baseline.run),
            examiner: None,
            examiners_files: OnceLock::new(),
            packages: base.packages.as_ref(),
            probes: OnceLock::new(),
            first_rewrite: OnceLock::new(),
            changes: OnceLock::new(),
        }
    }

    /// The base with the whole patch.
    pub fn patched(&self) -> View<'a> {
        self.base.clone().with(&self.patch.changes)
    }

    /// The patched tree, with every proving test in it.
    pub fn with_proving_tests(&self) -> View<'a> {
        self.patched().with(self.examiners_files())
    }

    pub fn examiners_files(&self) -> &[Change] {
        self.examiners_files.get().map_or(&[], Vec::as_slice)
    }

    pub fn changes(&self) -> &[diff::Change] {
        self.changes.get().map_or(&[], Vec::as_slice)
    }

    /// Those of the patched source.
    pub fn probes(&self) -> Result<&Probes> {
        if let Some(probes) = self.probes.get() {
            return Ok(probes);
        }
        let probes = Probes::place(&self.patched(), self.changes(), Side::New)?;
        Ok(self.probes.get_or_init(|| probes))
    }

    pub fn is_source(&self, change: &Change) -> bool {
        self.policy.paths.class(&change.path) == Class::Source
    }

    /// The patch's changes to source files, other than to their comments or formatting alone.
    pub fn source(&self) -> impl Iterator<Item = &'a Change> {
        let is_inert =
            |change: &Change| self.inert.get().is_some_and(|all| all.contains(&change.path));
        self.patch.changes.iter().filter(move |change| self.is_source(change) && !is_inert(change))
    }

    /// A time limit for tests on code that was made wrong on purpose, and so may loop for ever.
    pub fn patience(&self) -> Duration {
        self.baseline.cost.elapsed * 3 + Duration::from_secs(30)
    }
}
