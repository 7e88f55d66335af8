//! On GitHub Actions, shows a verdict as annotations, a job summary and step outputs.

use std::env;
use std::fs::File;
use std::io::Write;

use super::screen::Screen;
use crate::judge::{Reason, Verdict};
use crate::record::Report;

/// GitHub shows no more annotations than this for a step.
const MOST_DETAILS: usize = 10;

pub fn publish(report: &Report) {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return;
    }
    let reasons = || report.reasons.iter().chain(&report.notes);
    reasons().flat_map(annotations).for_each(|line| Screen::errors().say(line));

    let mut summary = format!("## invigil: {}\n", report.verdict);
    let steps = report.steps.iter().map(|step| super::progress::step_line(Screen::plain(), step));
    summary += &as_text(&steps.collect::<Vec<_>>().join("\n"));
    for reason in reasons() {
        summary += &format!("\n### {}\n{}", reason.code, as_text(&reason.to_string()));
    }
    if !report.test_edits.is_empty() {
        summary += &format!(
            "\n### Changed tests\n{}",
            as_text(&super::show::test_edits(Screen::plain(), report))
        );
    }
    append("GITHUB_STEP_SUMMARY", &summary);
    append(
        "GITHUB_OUTPUT",
        &format!(
            "verdict={}\npatch-hash={}\n",
            report.verdict,
            report.patch_hash.as_deref().unwrap_or_default()
        ),
    );
}

fn annotations(reason: &Reason) -> Vec<String> {
    let level = match reason.verdict {
        Verdict::Accepted => "notice",
        Verdict::NeedsReview => "warning",
        Verdict::Rejected | Verdict::NotJudged => "error",
    };
    let data = |text: String| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: String| data(text).replace(':', "%3A").replace(',', "%2C");
    let title = format!("title=invigil {}", reason.code);
    let placed = reason.details.iter().filter_map(|detail| {
        let line = detail.line.map(|line| format!(",line={line}")).unwrap_or_default();
        let message = if detail.text.raw().is_empty() {
            reason.message.clone()
        } else {
            format!("{}: {}", reason.message, detail.text)
        };
        Some(format!(
            "::{level} file={}{line},{title}::{}",
            property(detail.path.as_ref()?.to_string()),
            data(message)
        ))
    });
    let mut lines: Vec<String> = placed.take(MOST_DETAILS).collect();
    if lines.is_empty() {
        lines.push(format!("::{level} {title}::{}", data(reason.to_string())));
    }
    lines
}

/// A block in which Markdown and HTML mean nothing. Its content cannot end it, having no `<` left.
fn as_text(text: &str) -> String {
    let escaped = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('`', "&#96;")
        .replace('[', "&#91;");
    format!("\n<pre>\n{escaped}\n</pre>\n")
}

fn append(variable: &str, text: &str) {
    let written = env::var_os(variable).map(|path| {
        File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
    });
    if let Some(Err(error)) = written {
        Screen::errors().say(format!("cannot write ${variable}: {error}"));
    }
}
