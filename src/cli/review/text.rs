//! A review as lines of text, for a terminal or a job's summary.

use std::fmt::Write as _;

use super::margin::{File, Line};
use super::{Review, outcomes};
use crate::cli::columns::{Column, WIDEST, side_by_side, widest, wrapped};
use crate::cli::screen::{Screen, Style};
use crate::judge::Detail;
use crate::judge::behaviour::Difference;
use crate::judge::examiner::Grade;
use crate::record::{Report, TestEdit};
use crate::text::Untrusted;

/// What needs a person, in parts that each have a title. Each text begins with an empty line.
pub fn for_a_person(screen: Screen, review: &Review<'_>) -> Vec<(&'static str, String)> {
    let mut parts = vec![
        ("Lines to read", to_read(screen, review)),
        ("Differences", differences(screen, review.report)),
        ("Changed tests", test_edits(screen, review.report)),
        ("The examiner disagrees", disagreements(screen, review.report)),
    ];
    parts.retain(|(_, text)| !text.is_empty());
    parts
}

fn to_read(screen: Screen, review: &Review<'_>) -> String {
    let Some(count) = review.to_read() else { return String::new() };
    let files = review.files.iter().filter(|file| file.needs_a_person());
    let files = String::from_iter(files.map(|file| file_text(screen, file, file.excerpts())));
    format!("\n{} {count}\n{files}", screen.paint(Style::Strong, "to read:"))
}

/// The whole patch, and what the words in its margin mean.
pub fn patch(screen: Screen, review: &Review<'_>) -> String {
    let whole = |file: &File| file_text(screen, file, file.hunks.iter().map(Vec::as_slice));
    let mut text = String::from_iter(review.files.iter().map(whole));
    for (at, (kind, meaning)) in review.legend().enumerate() {
        let line = screen.paint(Style::Faint, format!("  {kind:<11} {meaning}"));
        let _ = writeln!(text, "{}{line}", if at == 0 { "\n" } else { "" });
    }
    text
}

fn file_text<'a>(screen: Screen, file: &File, runs: impl Iterator<Item = &'a [Line]>) -> String {
    let remarks = screen.paint(Style::Faint, file.remarks.join(", "));
    let title = format!("{}   {remarks}", screen.paint(Style::Strong, &file.path));
    let runs = runs.map(|run| String::from_iter(run.iter().map(|line| line_text(screen, line))));
    let gap = screen.paint(Style::Faint, format!("{:>19}", "⋮")) + "\n";
    format!("{}\n{}", title.trim_end(), Vec::from_iter(runs).join(&gap))
}

fn line_text(screen: Screen, line: &Line) -> String {
    let (flag, style) = if line.needs_a_person { ('?', Style::Doubt) } else { (' ', Style::Faint) };
    let margin = screen.paint(style, format!("{flag} {:<11} {:>5}", line.evidence, line.number()));
    let text = format!("{}{}", line.mark(), line.diff.text);
    let text = match line.mark() {
        '+' => screen.paint(Style::Good, text),
        '-' => screen.paint(Style::Bad, text),
        _ => text,
    };
    format!("{margin} {text}\n")
}

/// Each in full, with a test that holds the code to its old behaviour.
fn differences(screen: Screen, report: &Report) -> String {
    let mut text = String::new();
    for Difference { path, call, old, new, test, .. } in &report.differences {
        let title = screen.paint(Style::Strong, "difference:");
        let _ = writeln!(text, "\n{title} {path}   {call}\n  was {old}\n  now {new}");
        if !test.raw().is_empty() {
            text += &screen.paint(Style::Faint, "  The old behaviour, as a test to paste:\n\n");
            // Not indented, so that it can be pasted as it is.
            text.extend(test.lines().map(|line| format!("{line}\n")));
        }
    }
    text
}

/// Each changed test beside its old form, with the results of both.
fn test_edits(screen: Screen, report: &Report) -> String {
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
        for (what, style, outcome) in outcomes(edit) {
            let _ = writeln!(text, "  {what}: {}", screen.paint(style, outcome));
        }
        text += &before_and_after(screen, edit);
    }
    text
}

/// Lines that the other form lacks are marked.
fn before_and_after(screen: Screen, edit: &TestEdit) -> String {
    let lines = |text: &Untrusted| text.lines().map(|line| line.to_string()).collect::<Vec<_>>();
    let (old, new) = (lines(&edit.old), lines(&edit.new));
    let column = |title: &str, own: &[String], other: &[String], mark: char, style: Style| {
        let cell = |line: &String| match other.contains(line) {
            true => (None, format!("  {line}")),
            false => (Some(style), format!("{mark} {line}")),
        };
        [(Some(Style::Faint), format!("  {title}"))]
            .into_iter()
            .chain(own.iter().map(cell))
            .collect()
    };
    let left = column("before", &old, &new, '-', Style::Bad);
    side_by_side(screen, left, column("after", &new, &old, '+', Style::Good))
}

/// Each test of the examiner's that fails on the patch, with its output, beside the task.
fn disagreements(screen: Screen, report: &Report) -> String {
    const TEST_WIDTH: usize = WIDEST * 2 / 3;
    let styled = |style, text: &Untrusted, width| {
        Column::from_iter(wrapped(text, width).map(|line| (style, line)))
    };
    let tests = report.examiner.iter().flat_map(|examiner| &examiner.tests);
    let mut left = Column::new();
    for test in tests.filter(|test| test.grade == Grade::Disagrees) {
        let place = Detail { path: test.path.clone(), line: test.line, ..Detail::default() };
        let parts = [
            (Some(Style::Strong), &test.test),
            (Some(Style::Faint), &Untrusted::new(place.to_string())),
            (None, &test.code),
            (Some(Style::Bad), &test.why),
        ];
        left.extend(parts.into_iter().flat_map(|(style, text)| styled(style, text, TEST_WIDTH)));
        left.push((None, String::new()));
    }
    let (Some(task), Some(_)) = (&report.task, left.pop()) else { return String::new() };
    let mut right = vec![(Some(Style::Strong), "the task".to_owned())];
    right.extend(styled(None, task, WIDEST - widest(&left)));
    let title = screen.paint(Style::Strong, "the examiner disagrees:");
    format!("\n{title}\n{}", side_by_side(screen, left, right))
}
