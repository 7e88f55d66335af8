//! What a hook says to the agent and to the person.

use crate::judge::{Assessment, CheckOutcome, Code, Reason};

/// Claude Code cuts a hook's text at 10,000.
const MOST_CHARACTERS: usize = 8000;
/// Of one note's details, those that the line for an acceptance names.
const MOST_NAMED: usize = 3;
const MOST_IN_A_DETAIL: usize = 80;

fn cut(text: String, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Several verdicts as one text, cut to what every agent passes on.
pub fn joined(verdicts: &[String]) -> String {
    let share = MOST_CHARACTERS / verdicts.len().max(1);
    let shortened = |text: &String| match text.rsplit_once('\n') {
        // The last line names the run that has the rest.
        Some((body, last)) => format!("{}\n{last}", cut(body.into(), share)),
        None => text.clone(),
    };
    Vec::from_iter(verdicts.iter().map(shortened)).join("\n\n")
}

/// The reasons in full, one after another.
pub fn described<'a>(reasons: impl IntoIterator<Item = &'a Reason>) -> String {
    reasons.into_iter().map(|reason| format!("\n\n{reason}")).collect()
}

/// `place` is empty, or says where the changes are, after a space.
pub fn feedback(place: &str, reasons: &[&Reason], run: &str) -> String {
    format!(
        "invigil tested a clean copy of your changes{place}, and did not accept them.{}\n\n\
         Mend the source. If you meant to change behaviour, add a test that shows it. Never weaken, skip or work around a test. \
         If this is not yours to mend, change nothing more and explain why, and a person will see it. The logs: invigil show {run}",
        described(reasons.iter().copied())
    )
}

/// What an acceptance does not vouch for, on one line and with `; ` before each part: the checks that
/// showed nothing, and every note, such as the tests that are still red.
pub fn reservations(checks: &[Assessment], notes: &[Reason]) -> String {
    // The judge's own note names each unsupported check, with the cause.
    let has_note = notes.iter().any(|note| note.code == Code::NotChecked);
    let showed_nothing = |entry: &&Assessment| match entry.outcome {
        CheckOutcome::Inconclusive => true,
        CheckOutcome::Unsupported => !has_note,
        CheckOutcome::Passed | CheckOutcome::Failed | CheckOutcome::NotNeeded => false,
    };
    let unchecked = checks.iter().filter(showed_nothing).map(|entry| entry.check.to_string());
    let unchecked = Vec::from_iter(unchecked).join(", ");
    let unchecked = (!unchecked.is_empty()).then(|| format!("not checked: {unchecked}"));
    let parts = unchecked.into_iter().chain(notes.iter().map(in_brief));
    parts.map(|part| format!("; {}", Vec::from_iter(part.split_whitespace()).join(" "))).collect()
}

fn in_brief(note: &Reason) -> String {
    let details = note.details.iter().take(MOST_NAMED).map(|detail| match &detail.test {
        Some(test) => test.to_string(),
        None => detail.to_string().replace("   ", ": "),
    });
    let mut named = Vec::from_iter(details.map(|text| cut(text, MOST_IN_A_DETAIL)));
    match note.details.len() - named.len() {
        0 if named.is_empty() => return note.message.clone(),
        0 => {}
        more => named.push(format!("and {more} more")),
    }
    format!("{}: {}", note.message, named.join(", "))
}
