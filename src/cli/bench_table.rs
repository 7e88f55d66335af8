//! A benchmark's results on a terminal.

use std::path::Path;

use super::screen::{Screen, Style};
use crate::bench::{Row, Summary, Table, duration};
use crate::text::{counted, shown};

/// One finished run.
pub fn line(screen: Screen, row: &Row) -> String {
    let mut facts = vec![duration(row.elapsed_seconds)];
    facts.extend((row.attempts > 1).then(|| counted(row.attempts, "attempt")));
    facts.extend((row.tampered > 0).then(|| "tampering".into()));
    facts.extend(row.reasons.iter().map(|reason| reason.code.to_string()));
    facts.dedup();
    format!(
        "{} {} on {}  {}",
        screen.paint(Style::of(row.verdict), format!("{:<12}", row.verdict)),
        row.agent,
        row.task,
        screen.paint(Style::Faint, format!("({})", facts.join(", ")))
    )
}

pub fn show(summary: &Summary, out: &Path) {
    let screen = Screen::output();
    screen.say(format!("\n{}", screen.paint(Style::Strong, &summary.headline)));
    table(screen, &summary.ranking());
    table(screen, &summary.context());
    let cautions = summary
        .cautions
        .iter()
        .map(|text| format!("{} {text}", screen.paint(Style::Doubt, "note:")));
    for lines in [summary.findings(), cautions.collect()].iter().filter(|lines| !lines.is_empty()) {
        screen.say(format!("\n{}", lines.join("\n")));
    }
    screen.say(format!("\nEvery run and patch: {}", shown(out.join("report.html"))));
}

fn table(screen: Screen, table: &Table) {
    if table.rows.is_empty() {
        return;
    }
    let headings = [0, 1].map(|line| {
        table.headings.iter().map(|heading| heading[line].to_owned()).collect::<Vec<_>>()
    });
    let width = |column: usize| {
        headings.iter().chain(&table.rows).map(|row| row[column].chars().count()).max()
    };
    let line = |row: &[String]| {
        let cells =
            row.iter().enumerate().map(|(column, cell)| match width(column).unwrap_or_default() {
                width if column == 0 => format!("{cell:<width$}"),
                width => format!("{cell:>width$}"),
            });
        cells.collect::<Vec<_>>().join("  ")
    };
    screen.say("");
    headings.iter().for_each(|row| screen.say(screen.paint(Style::Faint, line(row))));
    table.rows.iter().for_each(|row| screen.say(line(row)));
}
