//! `invigil apply`

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::screen::Screen;
use super::{belongs_to, here, repository, verdict};
use crate::gate::apply;
use crate::judge::Verdict;
use crate::record::Store;
use crate::repo::Applied;
use crate::text::counted;

#[derive(Args)]
pub struct Arguments {
    /// The run's id, or the start of it
    run: String,
}

pub fn main(arguments: &Arguments) -> Result<u8> {
    let (folder, host) = here()?;
    let repo = repository(&host, &folder)?;
    let record = Store::of(&host).find(&arguments.run)?;
    let (mut report, screen, id) = (record.report()?, Screen::errors(), &record.id);
    ensure!(!record.is_running(), "run {id} has not finished\nWait for it.");
    if report.verdict != Verdict::Accepted && record.approval(&report).is_none() {
        screen.say(match report.verdict {
            Verdict::NeedsReview => format!("Run {id} needs review. Read it with `invigil show {id}`, then: invigil approve {id}"),
            verdict => format!("Run {id} is {verdict}, so it cannot be applied. See why: invigil show {id}"),
        });
        return Ok(verdict::exit_status(&report));
    }
    let checkout = report.repository.clone().unwrap_or_default();
    let repo = repo
        .filter(|repo| belongs_to(Some(repo), &report))
        .with_context(|| format!("run {id} was made in {checkout}\nApply it from there."))?;
    let patch = record.patch(&report)?;
    match apply::to_checkout(&host, &repo, &record, &patch)? {
        Applied::Conflict(paths) => {
            screen.say(apply::conflict(&paths, id));
            return Ok(4);
        }
        Applied::Already => screen.say(format!("Run {id} is already applied.")),
        Applied::Now => screen.say(format!(
            "Applied run {id}: {} changed, uncommitted.",
            counted(patch.changes.len(), "file")
        )),
    }
    report.applied = true;
    report.reasons.retain(|reason| reason.verdict != Verdict::Accepted);
    record.save_report(&report).map(|()| 0)
}
