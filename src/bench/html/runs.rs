//! The task-by-agent grid, and each run with its patches.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use maud::{Markup, html};

use crate::bench::figures::{Amount, Input, duration, tokens};
use crate::bench::folder::{Folder, Rows};
use crate::bench::plan::{Cell, Plan};
use crate::bench::row::{Row, is_tampering};
use crate::bench::standings::{Standing, joined};
use crate::judge::{Reason, Verdict};
use crate::text::{Untrusted, counted};

/// Keeps the page of a large benchmark within what a browser opens.
const MOST_PATCH_BYTES: u64 = 64 << 10;
const MOST_DETAILS: usize = 20;

/// A class, a mark that does not rely on colour, and a label.
fn look(verdict: Verdict, tampered: bool) -> (&'static str, &'static str, &'static str) {
    match verdict {
        Verdict::Accepted => ("accepted", "✓", "accepted"),
        Verdict::Rejected if tampered => ("tampered", "!", "rejected: tampering"),
        Verdict::Rejected => ("rejected", "✗", "rejected"),
        Verdict::NeedsReview => ("review", "?", "needs review"),
        Verdict::NotJudged => ("unjudged", "–", "not judged"),
    }
}

pub fn badge(verdict: Verdict, tampered: bool) -> Markup {
    let (class, mark, label) = look(verdict, tampered);
    html! { span.badge.(class) { (mark) " " (label) } }
}

fn anchor(cell: Cell) -> String {
    format!("run-{}-{}-{}", cell.task + 1, cell.agent + 1, cell.repeat)
}

pub fn grid(plan: &Plan, rows: &Rows, standings: &[Standing]) -> Markup {
    let mark = |cell: Cell| {
        html! {
            @if let Some(row) = rows.get(&cell) {
                @let (class, mark, label) = look(row.verdict, row.tampered > 0);
                a.mark.(class).stained[row.tampered > 0] href={ "#" (anchor(cell)) } title={ (label) ", " (facts(row)) } {
                    (mark) @if row.attempts > 1 { sub { (row.attempts) } }
                }
            } @else { span.mark.absent title="not run" {} }
        }
    };
    html! {
        div.scroll { table.grid {
            thead { tr { th { "task" } @for standing in standings { th { (standing.agent.name) } } } }
            tbody { @for (task, planned) in plan.tasks.iter().enumerate() { tr {
                td { (planned.name) }
                @for standing in standings { td {
                    @for repeat in 1..=plan.repeats { (mark(Cell { task, agent: standing.index, repeat })) }
                } }
            } } }
        } }
        p.faint {
            (badge(Verdict::Accepted, false)) " " (badge(Verdict::Rejected, false)) " " (badge(Verdict::Rejected, true)) " "
            (badge(Verdict::NeedsReview, false)) " " (badge(Verdict::NotJudged, false)) br;
            "Each mark is one run, and opens it. A small number counts attempts; a ring marks tampering in any of them."
        }
    }
}

fn facts(row: &Row) -> String {
    let measured = row.requests().map(|request| request.tokens.total() as f64).sum();
    let spent = Amount::new(measured, row.usage.total.is_some()).per(1, tokens);
    format!(
        "{}, {}, tokens {spent}",
        counted(row.attempts, "attempt"),
        duration(row.elapsed_seconds)
    )
}

pub fn all(folder: &Folder, rows: &Rows) -> Markup {
    html! {
        @for (index, task) in folder.plan.tasks.iter().enumerate() {
            section.task {
                h3 { (task.name) " " code.faint { (format!("{:.12}", task.commit)) } }
                blockquote { @for line in task.prompt.lines() { (line) "\n" } }
                @for (cell, row) in rows.iter().filter(|(cell, _)| cell.task == index) { (run(folder, *cell, row)) }
            }
        }
    }
}

fn run(folder: &Folder, cell: Cell, row: &Row) -> Markup {
    html! {
        details.run {
            summary {
                span.who { (row.agent) @if folder.plan.repeats > 1 { span.faint { " #" (row.repeat) } } }
                (badge(row.verdict, row.tampered > 0)) " " span.faint { (facts(row)) }
            }
            // A link to something inside a closed <details> opens it, with no script.
            div id=(anchor(cell)) {
                @if row.by_attempt.is_empty() { (reasons(&row.reasons)) }
                @for (index, attempt) in row.by_attempt.iter().enumerate() {
                    h4 { "Attempt " (index + 1) " " (badge(attempt.verdict, is_tampering(attempt))) " "
                        span.faint { "agent " (duration(attempt.agent_seconds)) ", with judging " (duration(attempt.elapsed_seconds)) }
                    }
                    @let input = Input::of(&attempt.requests);
                    @if input.requests > 0 {
                        @let each = attempt.requests.iter().map(|request| if request.metered { tokens(Input::of([request]).tokens) } else { "unknown".into() });
                        p.faint { "Input tokens per request: " (joined(each)) ". Read from cache: " (input.cached_share()) "." }
                    }
                    (reasons(&attempt.reasons))
                    @if attempt.patch_hash.is_some() { (patch(&folder.patch(cell, index + 1))) }
                }
                p.faint { "Run " code { (row.run) } " of " code { (super::command(&row.command)) } }
            }
        }
    }
}

fn reasons(reasons: &[Reason]) -> Markup {
    html! {
        @for reason in reasons {
            div.reason {
                code { (reason.code) } " " @for line in Untrusted::new(&*reason.message).lines() { (line) "\n" }
                @if !reason.details.is_empty() { ul {
                    @for detail in reason.details.iter().take(MOST_DETAILS) { li { (detail) } }
                    @if reason.details.len() > MOST_DETAILS { li { "and " (reason.details.len() - MOST_DETAILS) " more" } }
                } }
            }
        }
    }
}

fn patch(file: &Path) -> Markup {
    let mut bytes = Vec::new();
    let read =
        File::open(file).and_then(|file| file.take(MOST_PATCH_BYTES).read_to_end(&mut bytes));
    let mut in_hunk = false;
    let mut class = |line: &str| {
        in_hunk = line.starts_with("@@") || in_hunk && !line.starts_with("diff ");
        match line.as_bytes().first() {
            _ if !in_hunk => "head",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "head",
            _ => "same",
        }
    };
    html! {
        @if read.is_err() { p.faint { "The patch is no longer in the run's folder." } } @else {
            pre { @for line in Untrusted::from_bytes(&bytes).lines().filter(|line| !line.raw().starts_with("index ")) {
                span.(class(line.raw())) { (line) "\n" }
            } }
        }
        @if bytes.len() as u64 == MOST_PATCH_BYTES { p.faint { "Cut short here. The whole patch is below runs/ in the benchmark's folder." } }
    }
}
