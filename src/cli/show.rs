//! `invigil show`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::progress::step_line;
use super::review::{Review, page, text};
use super::screen::{Screen, Style};
use super::{chosen_run, here, repository, verdict};
use crate::judge::account::{Action, Denial, TargetKind};
use crate::record::{Record, Report, write_output};
use crate::text::{Untrusted, explained, shown};

#[derive(Args)]
pub struct Arguments {
    /// The run's id, or the start of it [default: this checkout's last run]
    run: Option<String>,
    /// Write the verdict and the patch as one page, in place of printing them
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<u8> {
    let (folder, host) = here()?;
    let repo = repository(&host, &folder)?;
    let record = chosen_run(&host, repo.as_ref(), arguments.run.as_deref())?;
    let (report, screen) = (record.report()?, Screen::output());
    let (facts, review) = (facts(&record, &report), Review::of(&record, &report));
    if let Some(path) = &arguments.html {
        let page = page::of(&review?, &facts);
        let written = write_output(path, page.as_bytes());
        return written.map(|()| 0).with_context(|| format!("cannot write --html {}", shown(path)));
    }
    for (name, value) in facts {
        screen.say(format!("{} {value}", screen.paint(Style::Faint, format!("{name:<9}"))));
    }
    screen.say("");
    report.steps.iter().for_each(|step| screen.say(step_line(screen, step)));
    verdict::explain(screen, &report);
    // The rest of a damaged record is still worth seeing.
    let review = review.unwrap_or_else(|error| {
        screen.say(format!("\n{} {}", screen.paint(Style::Bad, "error:"), explained(&error)));
        Review::bare(&report)
    });
    text::for_a_person(screen, &review).iter().for_each(|(_, text)| screen.write(text));
    accounts(screen, &report);

    if report.patch_hash.is_some() {
        let diff = record.diff_path(report.attempts.len().max(1));
        screen.say(format!("\n{} {}", screen.paint(Style::Strong, "patch:"), shown(&diff)));
        screen.write(&text::patch(screen, &review));
    }
    if !record.logs().is_empty() {
        screen.say(format!("\n{}", screen.paint(Style::Strong, "logs:")));
        record.logs().iter().for_each(|log| screen.say(format!("  {}", shown(log))));
    }
    Ok(0)
}

/// What the run was, by name.
fn facts(record: &Record, report: &Report) -> Vec<(&'static str, String)> {
    let agent: Vec<&str> = report.agent.iter().map(Untrusted::raw).collect();
    let facts = [
        ("run", Some(format!("{}, started {}", report.run, report.started))),
        ("checkout", report.repository.as_ref().map(ToString::to_string)),
        ("base", report.base.clone()),
        ("head", report.head.clone()),
        ("mode", report.mode.map(|mode| mode.to_string())),
        (
            "agent",
            (!agent.is_empty())
                .then(|| Untrusted::headline(&agent.join(" ").replace('\n', " ")).to_string()),
        ),
        ("usage", (report.usage.requests > 0).then(|| report.usage.to_string())),
        (
            "examiner",
            report.examiner.as_ref().map(|it| Untrusted::headline(it.command.raw()).to_string()),
        ),
        ("its usage", report.examiner.as_ref().and_then(verdict::examiners_usage)),
        (
            "its tests",
            Some(record.examiners_diff_path())
                .filter(|it| it.exists())
                .map(|it| shown(it).to_string()),
        ),
        ("patch", report.patch_hash.clone()),
        (
            "approved",
            record
                .approval(report)
                .map(|approval| format!("by {}, {}", approval.by, approval.time)),
        ),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// What the agent started and was refused, attempt by attempt.
fn accounts(screen: Screen, report: &Report) {
    let times = |count: u64| if count > 1 { format!(" ({count} times)") } else { String::new() };
    for (index, attempt) in report.attempts.iter().enumerate() {
        let Some(account) = &attempt.account else { continue };
        let title = match report.attempts.len() {
            1 => "account:".into(),
            _ => format!("account of attempt {}:", index + 1),
        };
        screen.say(format!("\n{}", screen.paint(Style::Strong, title)));
        for program in &account.programs {
            screen.say(format!("  {:<15}  {}{}", "started", program.path, times(program.count)));
        }
        for Denial { action, target, kind, allow_with, count } in &account.refused {
            let what = match action {
                Action::Write => "write refused",
                Action::Read => "read refused",
                Action::Connect => "connect refused",
            };
            let advice = allow_with.as_ref().map(|flag| format!("   to allow it: {flag}"));
            let line =
                format!("  {what:<15}  {target}{}{}", times(*count), advice.unwrap_or_default());
            screen.say(match kind {
                TargetKind::Protected => screen.paint(Style::Doubt, line),
                TargetKind::Settings => screen.paint(Style::Faint, line),
                TargetKind::Other => line,
            });
        }
        if account.omitted > 0 {
            screen.say(format!("  and {} more, past the account's limits", account.omitted));
        }
        match &account.incomplete {
            Some(why) => screen.say(format!("  incomplete: {}", Untrusted::new(why))),
            None if account.programs.is_empty() && account.refused.is_empty() => {
                screen.say("  it started no other program, and was refused nothing")
            }
            None => {}
        }
    }
}
