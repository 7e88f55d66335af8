//! `invigil show`

use std::fmt::Write as _;
use std::fs;

use anyhow::Result;
use clap::Args;

use super::progress::step_line;
use super::screen::{Screen, Style};
use super::{here, repository, verdict};
use crate::judge::Outcome;
use crate::record::{Report, Store, TestEdit};
use crate::text::{Untrusted, shown};

#[derive(Args)]
pub struct Arguments {
    /// The run's id, or the start of it
    run: String,
}

pub fn main(arguments: &Arguments) -> Result<u8> {
    let (folder, host) = here()?;
    repository(&host, &folder)?;
    let record = Store::of(&host).find(&arguments.run)?;
    let (report, screen) = (record.report()?, Screen::output());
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
        ("patch", report.patch_hash.clone()),
        (
            "approved",
            record
                .approval(&report)
                .map(|approval| format!("by {}, {}", approval.by, approval.time)),
        ),
    ];
    for (name, value) in facts {
        value.into_iter().for_each(|value| {
            screen.say(format!("{} {value}", screen.paint(Style::Faint, format!("{name:<9}"))))
        });
    }
    screen.say("");
    report.steps.iter().for_each(|step| screen.say(step_line(screen, step)));
    verdict::explain(screen, &report);
    screen.write(&test_edits(screen, &report));

    let diff = record.diff_path(report.attempts.len().max(1));
    if let Some(bytes) = fs::read(&diff).ok().filter(|bytes| !bytes.is_empty()) {
        screen.say(format!("\n{} {}", screen.paint(Style::Strong, "patch:"), shown(&diff)));
        Untrusted::from_bytes(&bytes).lines().for_each(|line| screen.say(diff_line(screen, &line)));
    }
    if !record.logs().is_empty() {
        screen.say(format!("\n{}", screen.paint(Style::Strong, "logs:")));
        record.logs().iter().for_each(|log| screen.say(format!("  {}", shown(log))));
    }
    Ok(0)
}

fn diff_line(screen: Screen, line: &Untrusted) -> String {
    match line.raw().chars().next() {
        Some('+') => screen.paint(Style::Good, line),
        Some('-') => screen.paint(Style::Bad, line),
        Some('@') => screen.paint(Style::Faint, line),
        _ => line.to_string(),
    }
}

/// Each changed test beside its old form, with the results of both.
pub fn test_edits(screen: Screen, report: &Report) -> String {
    let mut text = String::new();
    for edit in &report.test_edits {
        let _ = writeln!(
            text,
            "\n{} {}:{}  {}: {}",
            screen.paint(Style::Strong, "test:"),
            edit.path,
            edit.line,
            edit.name,
            edit.why
        );
        let runs = [
            ("old test, old code", edit.old_on_base),
            ("old test, new code", edit.old_on_patch),
            ("new test, new code", edit.new_on_patch),
        ];
        for (what, outcome) in
            runs.into_iter().filter(|_| runs.iter().any(|(_, outcome)| outcome.is_some()))
        {
            let said = match outcome {
                Some(Outcome::Passed) => screen.paint(Style::Good, "passed"),
                Some(Outcome::Failed) => screen.paint(Style::Bad, "failed"),
                Some(Outcome::Skipped | Outcome::Disabled) => screen.paint(Style::Doubt, "skipped"),
                None => "not run".into(),
            };
            let _ = writeln!(text, "  {what}: {said}");
        }
        text += &side_by_side(screen, edit);
    }
    text
}

/// In two columns if they fit, or else one above the other. Lines that the other form lacks are marked.
fn side_by_side(screen: Screen, edit: &TestEdit) -> String {
    const WIDEST: usize = 116;
    let lines = |text: &Untrusted| text.lines().map(|line| line.to_string()).collect::<Vec<_>>();
    let (old, new) = (lines(&edit.old), lines(&edit.new));
    let widest =
        |lines: &[String]| lines.iter().map(|line| line.chars().count()).max().unwrap_or(0).max(6);
    let width = widest(&old);
    let column = |title: &str,
                  own: &[String],
                  other: &[String],
                  mark: char,
                  style: Style,
                  width: usize|
     -> Vec<String> {
        let cell = |line: &String| {
            if other.contains(line) {
                format!("  {line:<width$}")
            } else {
                screen.paint(style, format!("{mark} {line:<width$}"))
            }
        };
        [screen.paint(Style::Faint, format!("  {title:<width$}"))]
            .into_iter()
            .chain(own.iter().map(cell))
            .collect()
    };
    let (left, right) = (
        column("before", &old, &new, '-', Style::Bad, width),
        column("after", &new, &old, '+', Style::Good, 0),
    );
    if width + widest(&new) > WIDEST {
        return left.iter().chain(&right).map(|line| format!("  {}\n", line.trim_end())).collect();
    }
    let blank = " ".repeat(width + 2);
    (0..left.len().max(right.len()))
        .map(|row| {
            format!(
                "  {} │ {}\n",
                left.get(row).unwrap_or(&blank),
                right.get(row).map_or("", String::as_str)
            )
        })
        .collect()
}
