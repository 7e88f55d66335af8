//! A review as one page of HTML.

use maud::{Markup, html};

use super::margin::{File, Line};
use super::{Review, outcomes};
use crate::cli::progress::step_line;
use crate::cli::screen::{Screen, Style};
use crate::judge::behaviour::Difference;
use crate::judge::examiner::{Grade, Graded};
use crate::judge::{Detail, Reason, Verdict};
use crate::record::{Report, TestEdit};
use crate::text::{Untrusted, counted};

/// Any more details of one reason are folded away.
const MOST_OPEN_DETAILS: usize = 12;
/// In a section with more changed lines, each file starts folded.
const MOST_OPEN_LINES: usize = 600;

/// `facts` are the run's own, by name.
pub fn of(review: &Review<'_>, facts: &[(&str, String)]) -> String {
    let report = review.report;
    let is_short = review.changed_lines().count() <= MOST_OPEN_LINES;
    let unread = review.changed_lines().filter(|line| line.needs_a_person);
    let are_few = unread.count() <= MOST_OPEN_LINES;
    let body = html! {
        header {
            h1.(tone(Style::of(report.verdict))) { (report.verdict) }
            @if let Some(summary) = &report.summary { p { (Untrusted::new(summary)) } }
        }
        @for found in &report.reasons { (reason(found)) }
        @if let Some(count) = review.to_read() {
            h2 { "Lines to read " span.faint { (count) } }
            @for file in review.files.iter().filter(|file| file.needs_a_person()) {
                details.file open[are_few] { summary { (title(file)) } (lines(file.excerpts())) }
            }
        }
        @if !report.differences.is_empty() {
            h2 { "Differences" }
            @for found in &report.differences { (difference(found)) }
        }
        @if !report.test_edits.is_empty() {
            h2 { "Changed tests" }
            @for edit in &report.test_edits { (test_edit(edit)) }
        }
        (examination(report))
        @if !report.notes.is_empty() {
            h2 { "Notes" }
            @for note in &report.notes { (reason(note)) }
        }
        @if !review.files.is_empty() {
            h2 { "The patch " span.faint { (counted(review.files.len(), "file")) } }
            dl.legend { @for (kind, meaning) in review.legend() { dt { (kind) } dd { (meaning) } } }
            @for file in &review.files {
                details.file open[is_short] {
                    summary { (title(file)) }
                    (lines(file.hunks.iter().map(Vec::as_slice)))
                }
            }
        }
        h2 { "The run" }
        pre { @for step in &report.steps { (step_line(Screen::plain(), step)) "\n" } }
        dl { @for (name, value) in facts { dt { (name) } dd { (value) } } }
    };
    let title = format!("invigil: {}, run {}", report.verdict, report.run);
    crate::page::whole(&title, include_str!("style.css"), body)
}

fn tone(style: Style) -> &'static str {
    match style {
        Style::Good => "accepted",
        Style::Bad => "rejected",
        Style::Doubt => "review",
        Style::Faint | Style::Strong => "unjudged",
    }
}

/// Text of several lines, each as a terminal would show it.
fn block(text: &Untrusted) -> Markup {
    html! { pre { @for line in text.lines() { (line) "\n" } } }
}

fn reason(reason: &Reason) -> Markup {
    let is_a_note = reason.verdict == Verdict::Accepted;
    let style = if is_a_note { Style::Faint } else { Style::of(reason.verdict) };
    let (first, rest) = reason.details.split_at(reason.details.len().min(MOST_OPEN_DETAILS));
    let list = |details: &[Detail]| html! { ul { @for detail in details { li { (detail) } } } };
    html! {
        div.reason.(tone(style)) {
            p { span.badge { (reason.code) } " " (reason.message) }
            (list(first))
            @if !rest.is_empty() { details { summary.faint { "and " (rest.len()) " more" } (list(rest)) } }
            @if let Some(remedy) = &reason.remedy { p { (remedy) } }
        }
    }
}

fn title(file: &File) -> Markup {
    let changed = || file.lines().filter(|line| line.mark() != ' ');
    let counts =
        super::LEGEND.map(|(kind, _)| (changed().filter(|it| it.evidence == kind).count(), kind));
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let remarks =
        file.remarks.iter().cloned().chain(counts.map(|(count, kind)| format!("{count} {kind}")));
    html! { code { (file.path) } " " span.faint { (Vec::from_iter(remarks).join(" · ")) } }
}

fn lines<'a>(runs: impl Iterator<Item = &'a [Line]>) -> Markup {
    html! {
        @for run in runs {
            div.hunk { @for line in run {
                div.added[line.mark() == '+'].removed[line.mark() == '-'].unread[line.needs_a_person] {
                    b { (line.evidence) } i { (line.number()) } span { (line.mark()) (line.diff.text) }
                }
            } }
        }
    }
}

fn side_by_side(left: (&str, Markup), right: (&str, Markup)) -> Markup {
    html! { div.sides { @for (title, side) in [left, right] { div { p.faint { (title) } (side) } } } }
}

fn difference(Difference { path, line, call, old, new, test, .. }: &Difference) -> Markup {
    let place = Detail { path: Some(path.clone()), line: *line, ..Detail::default() };
    html! {
        h3 { code { (call) } " " span.faint { (place) } }
        (side_by_side(("was", block(old)), ("now", block(new))))
        @if !test.raw().is_empty() {
            details { summary.faint { "The old behaviour, as a test to paste" } (block(test)) }
        }
    }
}

fn test_edit(edit: &TestEdit) -> Markup {
    let form = |own: &Untrusted, other: &Untrusted, class: &str| {
        let kept = std::collections::HashSet::<&str>::from_iter(other.raw().lines());
        html! { pre { @for line in own.lines() {
            span class=[(!kept.contains(line.raw())).then_some(class)] { (line) } "\n"
        } } }
    };
    let (old, new) = (form(&edit.old, &edit.new, "removed"), form(&edit.new, &edit.old, "added"));
    html! {
        h3 { code { (edit.name) } " " span.faint { (edit.path) ":" (edit.line) " · " (edit.why) } }
        p { @for (what, style, outcome) in outcomes(edit) {
            span.badge.(tone(style)) { (what) ": " (outcome) } " "
        } }
        (side_by_side(("before", old), ("after", new)))
    }
}

/// The tests that disagree come first, beside the task.
fn examination(report: &Report) -> Markup {
    let tests = || report.examiner.iter().flat_map(|examiner| &examiner.tests);
    let (failing, others): (Vec<_>, Vec<_>) = tests().partition(|it| it.grade == Grade::Disagrees);
    let grade = |test: &Graded| match test.grade {
        Grade::Proves => (Style::Good, "proves"),
        Grade::Guards => (Style::Good, "guards"),
        Grade::Disagrees => (Style::Doubt, "disagrees"),
        Grade::Dropped => (Style::Faint, "dropped"),
    };
    let title = |test: &Graded| {
        html! { span.badge.(tone(grade(test).0)) { (grade(test).1) } " " code { (test.test) } }
    };
    let failures = html! { @for test in &failing { p { (title(test)) } (block(&test.code)) (block(&test.why)) } };
    let task = block(&report.task.clone().unwrap_or_default());
    html! {
        @if tests().next().is_some() { h2 { "The examiner's tests" } }
        @if !failing.is_empty() { (side_by_side(("what fails", failures), ("the task", task))) }
        @for test in others { p { (title(test)) " " span.faint { (test.why) } } }
    }
}
