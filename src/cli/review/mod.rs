//! A run as a reviewer needs it: first what needs a person, and then why the rest does not.
//!
//! [`margin`] puts the evidence beside each line of the patch. [`text`] and [`page`] show that with
//! the rest of the report, in the same order.

mod margin;
pub mod page;
pub mod text;

use anyhow::Result;

use super::screen::Style;
use crate::judge::Outcome;
use crate::record::{Record, Report, TestEdit};
use crate::text::counted;
use margin::File;

/// Each kind of evidence, with what a reviewer may take from it.
const LEGEND: [(&str, &str); 9] = [
    ("none", "nothing shows that this is right"),
    ("unsupported", "its language takes no probes, so the tests alone decided"),
    ("waived", "the policy skips the check for it"),
    ("pinned", "it could not be compared, but the tests notice when it is made wrong"),
    ("proven", "a test fails without it, and passes with it"),
    ("same", "old and new code ran through it on the same inputs, with the same results"),
    ("moved", "the same code, under another name or in another place"),
    ("unused", "nothing refers to it"),
    ("cosmetic", "comments, layout or annotations"),
];

pub struct Review<'a> {
    report: &'a Report,
    /// Those that need a person come first.
    files: Vec<File>,
}

impl<'a> Review<'a> {
    /// With none of the patch's lines.
    pub fn bare(report: &'a Report) -> Self {
        Self { report, files: Vec::new() }
    }

    pub fn of(record: &Record, report: &'a Report) -> Result<Self> {
        match report.patch_hash {
            Some(_) => Ok(Self { report, files: margin::files(&record.patch(report)?, report)? }),
            None => Ok(Self::bare(report)),
        }
    }

    fn changed_lines(&self) -> impl Iterator<Item = &margin::Line> {
        self.files.iter().flat_map(File::lines).filter(|line| line.mark() != ' ')
    }

    /// "6 of 412 changed lines". `None` if there is nothing to read.
    fn to_read(&self) -> Option<String> {
        let needed = self.changed_lines().filter(|line| line.needs_a_person).count();
        let all = counted(self.changed_lines().count(), "changed line");
        self.files.iter().any(File::needs_a_person).then(|| format!("{needed} of {all}"))
    }

    /// The part of the legend that this patch needs.
    fn legend(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_used = |kind: &str| self.report.changes.iter().any(|entry| entry.evidence == kind);
        LEGEND.into_iter().filter(move |(kind, _)| is_used(kind))
    }
}

/// How a changed test fared in each of its three runs, if it was in any.
fn outcomes(edit: &TestEdit) -> impl Iterator<Item = (&'static str, Style, &'static str)> {
    let runs = [
        ("old test, old code", edit.old_on_base),
        ("old test, new code", edit.old_on_patch),
        ("new test, new code", edit.new_on_patch),
    ];
    let has_run = runs.iter().any(|(_, outcome)| outcome.is_some());
    runs.into_iter().filter(move |_| has_run).map(|(what, outcome)| match outcome {
        Some(Outcome::Passed) => (what, Style::Good, "passed"),
        Some(Outcome::Failed) => (what, Style::Bad, "failed"),
        Some(Outcome::Skipped | Outcome::Disabled) => (what, Style::Doubt, "skipped"),
        None => (what, Style::Faint, "not run"),
    })
}
