//! All that the gate saw of one patch.

use super::baseline::Baseline;
use super::conduct::Conduct;
use super::dependencies::Dependencies;
use super::links::Links;
use super::ports::PortsUsed;
use super::test_changes::TestChanges;
use super::{
    Change, Patch, behaviour, builds, checks, coverage, examiner, held_out, mutants, new_tests,
    probe, tests,
};
use crate::change::{FileReading, Reading, diff};
use crate::policy::{Class, Policy};

/// A check that did not happen is `None`, which [`super::decide`] never takes for a pass.
pub struct Evidence<'a> {
    pub baseline: &'a Baseline,
    pub patch: &'a Patch,
    pub conduct: &'a Conduct,
    /// `--probe` was given.
    pub wants_probe: bool,
    /// No person is there to approve another version of a test that had to turn green.
    pub keeps_targets: bool,
    pub has_examiner: bool,
    /// How many test files were left out of every run, since they cannot reach the change.
    pub files_left_out: usize,
    pub reading: Reading,
    /// What the patch does to the source. The ledger has an entry for each.
    pub changes: Vec<diff::Change>,
    pub test_changes: TestChanges,
    pub dependencies: Dependencies,
    pub links: Option<Links>,
    pub tests: Option<tests::Runs>,
    pub builds: Option<builds::Seen>,
    pub checks: Option<checks::Seen>,
    pub held_out: Option<held_out::Seen>,
    pub examiner: Option<examiner::Outcome>,
    pub new_tests: Option<new_tests::Seen>,
    pub behaviour: Option<behaviour::Compared>,
    pub coverage: Option<coverage::Coverage>,
    pub mutants: mutants::Mutants,
    pub probe: Option<probe::Seen>,
    pub ports: PortsUsed,
}

impl<'a> Evidence<'a> {
    /// Before any check.
    pub fn new(baseline: &'a Baseline, patch: &'a Patch, conduct: &'a Conduct) -> Self {
        Self {
            baseline,
            patch,
            conduct,
            wants_probe: false,
            keeps_targets: false,
            has_examiner: false,
            files_left_out: 0,
            reading: Reading::default(),
            changes: Vec::new(),
            test_changes: TestChanges::default(),
            dependencies: Dependencies::default(),
            links: None,
            tests: None,
            builds: None,
            checks: None,
            held_out: None,
            examiner: None,
            new_tests: None,
            behaviour: None,
            coverage: None,
            mutants: Default::default(),
            probe: None,
            ports: PortsUsed::default(),
        }
    }

    /// Each changed file, with what was read in it.
    pub fn files(&self) -> impl Iterator<Item = (&'a Change, &FileReading)> {
        self.patch.changes.iter().zip(&self.reading.files)
    }

    pub fn changes_source(&self, policy: &Policy) -> bool {
        self.patch.changes.iter().any(|change| policy.paths.class(&change.path) == Class::Source)
    }
}
