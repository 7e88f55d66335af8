//! `invigil approve`

use anyhow::{Result, ensure};
use clap::Args;
use nix::unistd::{User, geteuid};

use super::screen::Screen;
use super::{here, repository};
use crate::judge::Verdict;
use crate::record::Store;
use crate::text::Untrusted;

#[derive(Args)]
pub struct Arguments {
    /// The run's id, or the start of it
    run: String,
}

pub fn main(arguments: &Arguments) -> Result<u8> {
    let (folder, host) = here()?;
    let repo = repository(&host, &folder)?;
    let record = Store::of(&host).find(&arguments.run)?;
    let (report, id) = (record.report()?, &record.id);
    ensure!(
        !report.verdict.is_final(),
        "run {id} is {}, and only a patch that needs review can be approved\nSee why: invigil show {id}",
        report.verdict
    );
    if report.verdict == Verdict::Accepted {
        Screen::errors().say(format!("Run {id} was accepted, and needs no approval."));
        return Ok(0);
    }
    let hash = record.patch(&report)?.hash();
    let account = User::from_uid(geteuid())
        .ok()
        .flatten()
        .map_or_else(|| format!("uid {}", geteuid()), |user| user.name);
    let by = repo
        .and_then(|repo| repo.user())
        .map_or_else(|| account.clone(), |user| format!("{user} ({account})"));
    record.approve(&hash, &by)?;
    Screen::errors().say(format!(
        "Approved patch {} as {}. To take it: invigil apply {id}",
        &hash[..12],
        Untrusted::new(by)
    ));
    Ok(0)
}
