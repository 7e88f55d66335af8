//! Remembers which run judged a patch on a remembered baseline, so that it need not be judged again.

use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::baseline::Established;
use super::task::Task;
use crate::judge::{CheckOutcome, Decision, Patch, Verdict};
use crate::record::{Record, Store};
use crate::workspace::Fingerprint;

/// A file that holds a run's id. It lies in the baseline's folder, whose key covers the base, the
/// policy, the host and invigil itself, and it goes when that does.
pub struct Memo(PathBuf);

impl Memo {
    /// `None` where the tests are quick anyway, or a signature is to vouch for this very run.
    pub fn of(baseline: &Established, task: &Task, patch: &Patch) -> Option<Self> {
        let is_wanted = baseline.is_slow() && task.setting.signing_key.is_none();
        let folder = baseline.kept_in.as_ref().filter(|_| is_wanted)?;
        let asked = (
            patch.hash(),
            &patch.oddities,
            &patch.ignored,
            &patch.withheld,
            &task.must_pass,
            task.probe,
        );
        Some(Self(
            folder.join(format!("verdict-{}", Fingerprint::default().value(&asked).finish()?)),
        ))
    }

    pub fn recall(&self, store: &Store) -> Option<Record> {
        let record = store.find(&fs::read_to_string(&self.0).ok()?).ok()?;
        let is_whole = record.report().is_ok_and(|report| !report.verdict.is_final());
        (is_whole && !record.is_running()).then_some(record)
    }

    /// A failure or a time-out may have been an accident, so one that held the patch back is tried again.
    pub fn keep(&self, decision: &Decision, run: &str) -> Result<()> {
        let mut checks = decision.evidence().iter();
        if decision.verdict() == Verdict::Accepted
            || !decision.verdict().is_final()
                && checks.all(|check| check.outcome != CheckOutcome::Inconclusive)
        {
            crate::record::write_atomically(&self.0, run.as_bytes())?;
        }
        Ok(())
    }
}
