//! On GitHub Actions, shows a verdict as annotations, a job summary and step outputs.

use std::env;
use std::fs::{self, File};
use std::io::Write;

use super::review::{Review, text};
use super::screen::Screen;
use crate::judge::{Reason, Verdict};
use crate::record::{Record, Report};

/// GitHub shows no more annotations than this for a step.
const MOST_DETAILS: usize = 10;
const SUMMARY: &str = "GITHUB_STEP_SUMMARY";
/// GitHub drops the whole of a step's summary that passes 1 MiB. The rest is left for the step's later commands.
const MOST_SUMMARY_BYTES: usize = 960 << 10;
const CUT: &str = "\n… The rest does not fit here. It is in the report.";

pub fn publish(report: &Report, record: Option<&Record>) {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return;
    }
    let reasons = || report.reasons.iter().chain(&report.notes);
    reasons().flat_map(annotations).for_each(|line| Screen::errors().say(line));

    let (screen, review) = (Screen::plain(), record.and_then(|it| Review::of(it, report).ok()));
    let section = |reason: &Reason| (format!("### {}", reason.code), reason.to_string());
    let parts = text::for_a_person(screen, &review.unwrap_or(Review::bare(report)));
    let parts = parts.iter().map(|(title, text)| (format!("### {title}"), text.trim().into()));
    let steps = report.steps.iter().map(|step| super::progress::step_line(screen, step));
    let heading = format!("## invigil: {}", report.verdict);
    let mut sections = vec![(heading, report.summary.clone().unwrap_or_default())];
    sections.extend(report.reasons.iter().map(section).chain(parts));
    sections.extend(report.notes.iter().map(section));
    sections.push(("### Steps".into(), Vec::from_iter(steps).join("\n")));
    let written =
        env::var_os(SUMMARY).and_then(|path| fs::metadata(path).ok()).map_or(0, |file| file.len());
    append(SUMMARY, &summary(&sections, MOST_SUMMARY_BYTES.saturating_sub(written as usize)));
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

/// Each heading, with its text in a block where Markdown and HTML mean nothing. A section takes at
/// most an even share of the `room` that earlier ones have left, so a long one crowds out no other.
fn summary(sections: &[(String, String)], room: usize) -> String {
    let mut summary = String::new();
    for (index, (heading, text)) in sections.iter().enumerate() {
        let share = (room - summary.len()) / (sections.len() - index);
        let block = |text: &str| match text {
            "" => format!("{heading}\n\n"),
            _ => format!("{heading}\n\n<pre>\n{text}\n</pre>\n\n"),
        };
        if let Some(room) = share.checked_sub(block(CUT).len()) {
            summary += &block(&escaped(text, room));
        }
    }
    summary
}

/// The text with no `<` left to end its block. Past `most` bytes, [`CUT`] stands for the rest.
fn escaped(text: &str, most: usize) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        let length = escaped.len();
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '`' => escaped += "&#96;",
            '[' => escaped += "&#91;",
            _ => escaped.push(character),
        }
        if escaped.len() > most {
            escaped.replace_range(length.., CUT);
            break;
        }
    }
    escaped
}

fn append(variable: &str, text: &str) {
    let written = env::var_os(variable).map(|path| {
        File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
    });
    if let Some(Err(error)) = written {
        Screen::errors().say(format!("cannot write ${variable}: {error}"));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_summary_fits_its_room_and_keeps_every_heading_that_it_can(
            texts in prop::collection::vec("[a<&é\n]{0,300}", 1..5),
            room in 0..2000_usize,
        ) {
            let heading = |text: &str| if text.is_empty() { "# a alone" } else { "# a" }.to_owned();
            let sections: Vec<_> = texts.into_iter().map(|text| (heading(&text), text)).collect();
            let summary = summary(&sections, room);
            prop_assert!(summary.len() <= room);
            let headings = summary.matches("# a").count();
            let blocks = headings - summary.matches("# a alone").count();
            prop_assert_eq!(summary.matches('<').count(), 2 * blocks);
            prop_assert!(room < 400 || headings == sections.len());
        }
    }
}
