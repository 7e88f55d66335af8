//! What one check found, and what that comes to under a policy.

use serde::{Deserialize, Serialize};

use super::{Code, Detail, Evidence, Reason, Verdict};
use crate::change::diff::Kind;
use crate::policy::{Check, Policy};
use crate::text::Untrusted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    Passed,
    /// A fault was shown.
    Failed,
    /// It showed nothing: a time-out, a crash, code never reached, or it never ran.
    Inconclusive,
    /// Not for this language or runner.
    Unsupported,
    NotNeeded,
}

/// What a check's own rules make of its evidence. With nothing in any list, it passed.
#[derive(Debug, Default)]
pub struct Finding {
    /// One line in the gate's own words, such as "6 passed".
    pub summary: String,
    /// Faults that were shown, each with the verdict that it leads to.
    pub faults: Vec<Reason>,
    /// What was tried and showed nothing. Each needs review at least.
    pub inconclusive: Vec<Reason>,
    /// What the check cannot be made for, such as a file in another language.
    pub unsupported: Vec<Detail>,
    /// What a reader should know, though it is neither a fault nor a gap.
    pub notes: Vec<Reason>,
    /// It showed less than it looks for. The ledger says whether that matters.
    pub is_open: bool,
    /// It turned out that there was nothing to check.
    pub is_needless: bool,
    /// No later check could show anything, although the verdict is not final.
    pub is_last: bool,
}

/// One entry of a report's `evidence`, and the reasons that go with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assessment {
    pub check: Check,
    pub outcome: CheckOutcome,
    pub summary: String,
    pub paths: Vec<Untrusted>,
    #[serde(skip)]
    pub reasons: Vec<Reason>,
    /// What was not checked, where that does not block.
    #[serde(skip)]
    pub unchecked: Vec<Detail>,
    /// Later checks are not made.
    #[serde(skip)]
    pub settles: bool,
}

impl Assessment {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.reasons)
    }
}

impl Finding {
    pub fn passed(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    pub fn needless(why: impl Into<String>) -> Self {
        Self { is_needless: true, ..Self::passed(why) }
    }

    /// Adds what another rule of the same check found, as a fault or a note by its verdict.
    pub(super) fn with(mut self, reason: Option<Reason>) -> Self {
        match reason {
            Some(note) if note.verdict == Verdict::Accepted => self.notes.push(note),
            fault => self.faults.extend(fault),
        }
        self
    }

    /// Adds a gap that blocks only where the policy requires the check.
    pub(super) fn short_of(mut self, gap: Option<Reason>, check: Check, policy: &Policy) -> Self {
        self.is_open |= gap.is_some();
        self.inconclusive.extend(gap.filter(|_| policy.require.contains(&check)));
        self
    }

    /// Adds the changed files in languages that take no probes.
    pub(super) fn apart_from(mut self, evidence: &Evidence<'_>) -> Self {
        let foreign = evidence.changes.iter().filter(|change| change.kind == Kind::Foreign);
        self.unsupported
            .extend(foreign.map(|it| Detail::path(&it.path, "not for this kind of file")));
        self
    }

    fn outcome(&self) -> CheckOutcome {
        if !self.faults.is_empty() {
            CheckOutcome::Failed
        } else if self.is_open || !self.inconclusive.is_empty() {
            CheckOutcome::Inconclusive
        } else if !self.unsupported.is_empty() {
            CheckOutcome::Unsupported
        } else if self.is_needless {
            CheckOutcome::NotNeeded
        } else {
            CheckOutcome::Passed
        }
    }

    /// Applies the rules that every check shares: missing evidence needs review, in every mode.
    pub(super) fn weigh(self, check: Check, policy: &Policy) -> Assessment {
        let outcome = self.outcome();
        let is_required = policy.require.contains(&check);
        let gaps = self.inconclusive.into_iter();
        let gaps = gaps.map(|gap| Reason { verdict: gap.verdict.max(Verdict::NeedsReview), ..gap });
        let mut reasons: Vec<Reason> = self.faults.into_iter().chain(gaps).collect();

        let details = reasons.iter().flat_map(|reason| &reason.details).chain(&self.unsupported);
        let mut paths: Vec<Untrusted> = details.filter_map(|detail| detail.path.clone()).collect();
        paths.sort();
        paths.dedup();

        let mut unchecked = self.unsupported;
        if is_required {
            let message = format!("the policy requires `{check}`, which cannot be checked here");
            let reason = Reason::review(Code::NotChecked, message).about(unchecked.drain(..));
            reasons.extend(reason.if_any());
        }
        reasons.extend(self.notes);
        let settles = self.is_last || Verdict::of(&reasons).is_final();
        Assessment { check, outcome, summary: self.summary, paths, reasons, unchecked, settles }
    }
}
