//! `invigil list`

use anyhow::Result;
use clap::Args;

use super::screen::{Screen, Style};
use super::{belongs_to, complain, here, repository};
use crate::record::Store;
use crate::text::{Untrusted, counted};

#[derive(Args)]
pub struct Arguments {
    /// Every repository's runs, not just this one's
    #[arg(long)]
    all: bool,
}

pub fn main(arguments: &Arguments) -> Result<u8> {
    let (folder, host) = here()?;
    let repo = repository(&host, &folder)?.filter(|_| !arguments.all);
    let mut runs = Vec::new();
    for record in Store::of(&host).all() {
        match record.report() {
            Ok(report) if belongs_to(repo.as_ref(), &report) => runs.push((record, report)),
            Err(error) if record.has_report() => complain(&error),
            _ => {}
        }
    }
    runs.sort_by(|(_, one), (_, other)| other.started.cmp(&one.started));
    if runs.is_empty() {
        Screen::errors().say("No runs yet. Start one with: invigil run -- AGENT");
    }
    let screen = Screen::output();
    for (record, report) in runs {
        let verdict =
            if record.is_running() { "running".into() } else { report.verdict.to_string() };
        let state = match &report.branch {
            Some(branch) => format!("on {branch}"),
            None if report.applied => "applied".into(),
            None if record.approval(&report).is_some() => "approved".into(),
            None => report
                .reasons
                .first()
                .filter(|_| !record.is_running())
                .map(|reason| reason.code.to_string())
                .unwrap_or_default(),
        };
        let what = match (&repo, report.agent.first()) {
            (None, _) => report.repository.clone().unwrap_or_default(),
            (_, Some(program)) => Untrusted::headline(program.raw()),
            (_, None) => Untrusted::new("check"),
        };
        let time = report.started.get(..16).unwrap_or_default().replace('T', " ");
        let verdict = screen.paint(Style::of(report.verdict), format!("{verdict:<12}"));
        screen.say(format!(
            "{}  {time} UTC  {verdict}  {state:<23}  {:>8}  {what}",
            report.run,
            counted(report.files.len(), "file")
        ));
    }
    Ok(0)
}
