//! The records that the reporters in `kit/` send.
//!
//! Many processes share one pipe, so a record of JSON is sent in pieces, each on a line of its own:
//! the writer's name, `+` if more follows or `=` if not, and the piece.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::judge::{Case, Outcome, Results, Unloaded};
use crate::text::Untrusted;

const MALFORMED: &str = "its results are malformed";
const MOST_ERRORS: usize = 4;
/// Enough for the message, and the place that threw it.
const LINES_OF_AN_ERROR: usize = 2;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Record {
    Case {
        id: String,
        group: String,
        outcome: Outcome,
        message: String,
        asserted: Option<bool>,
        #[serde(default)]
        skipped_parts: usize,
    },
    Unloaded {
        id: String,
        scope: String,
        message: String,
    },
    /// An error that fails the run and belongs to no test, such as an unhandled rejection.
    Error {
        message: String,
    },
    /// A process that ran tests has failed, which the command's own status may not show.
    Exit {
        status: i64,
    },
    /// A function of the runner was replaced.
    Altered {
        name: String,
    },
    Assertions(Assertions),
    End {
        #[serde(default)]
        installed: Vec<PathBuf>,
    },
}

/// Whether a test ran any assertion that a probe can count. The probe knows it only by its title.
#[derive(Deserialize)]
pub struct Assertions {
    pub group: String,
    pub name: String,
    pub ran: bool,
}

#[derive(Default)]
pub struct Reported {
    pub results: Results,
    pub assertions: Vec<Assertions>,
    pub failed_exit: Option<i64>,
}

#[derive(Default)]
struct Writer {
    /// The pieces so far of its next record.
    pieces: Vec<u8>,
    /// Once it has reported on a test, it must say when it has finished.
    has_results: bool,
    has_ended: bool,
}

/// Every record counts, so one that is sent later cannot take an earlier one back.
pub fn parse(sent: &[u8]) -> Result<Reported> {
    let (mut reported, mut unloaded, mut errors) = (Reported::default(), HashSet::new(), 0);
    let mut writers: BTreeMap<&[u8], Writer> = BTreeMap::new();
    for line in sent.split_inclusive(|byte| *byte == b'\n') {
        let line = line.strip_suffix(b"\n").context(MALFORMED)?;
        let mark = line.iter().position(|byte| b"+=".contains(byte)).context(MALFORMED)?;
        let writer = writers.entry(&line[..mark]).or_default();
        ensure!(!writer.has_ended, "its results go on after their end");
        writer.pieces.extend_from_slice(&line[mark + 1..]);
        if line[mark] == b'+' {
            continue;
        }
        let (text, results) = (std::mem::take(&mut writer.pieces), &mut reported.results);
        match serde_json::from_slice(&text).ok().context(MALFORMED)? {
            Record::Case { id, group, outcome, message, asserted, skipped_parts } => {
                writer.has_results = true;
                results.cases.push(Case {
                    asserted,
                    skipped_parts,
                    ..Case::new(&id, &group, outcome, &message)
                });
            }
            Record::Unloaded { id, scope, message } => {
                writer.has_results = true;
                let file = Unloaded::new(&id, &scope, &message, message.contains("error TS"));
                // Each of a runner's workers may fail to load the same file.
                results.unloaded.extend(unloaded.insert(id).then_some(file));
            }
            Record::Error { message } => {
                let said = message.lines().filter(|line| !line.trim().is_empty());
                let lines = said.take(LINES_OF_AN_ERROR).map(Untrusted::headline);
                results.last_words.extend(lines.filter(|_| errors < MOST_ERRORS));
                errors += 1;
            }
            Record::Exit { status } => reported.failed_exit = Some(status),
            Record::Altered { name } => drop(results.altered.insert(name)),
            Record::Assertions(seen) => reported.assertions.push(seen),
            Record::End { installed } => {
                writer.has_ended = true;
                results.installed.extend(installed);
            }
        }
    }
    let has_reported = |writer: &Writer| writer.has_results || writer.has_ended;
    ensure!(writers.values().any(has_reported), "it reported no results");
    let is_cut_short =
        |writer: &Writer| !writer.pieces.is_empty() || (writer.has_results && !writer.has_ended);
    if writers.values().any(is_cut_short) {
        reported.results.broken = Some("it ended before the runner had finished".into());
    }
    Ok(reported)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const CASE: &str = r#"{"kind":"case","id":"a","group":"g","outcome":"passed","message":""}"#;
    const END: &str = r#"{"kind":"end"}"#;

    fn is_sound(text: &str) -> bool {
        parse(text.as_bytes()).is_ok_and(|reported| reported.results.broken.is_none())
    }

    #[test]
    fn only_whole_results_are_sound() {
        let whole = format!("w={CASE}\nw={END}\n");
        assert!(is_sound(&whole));
        assert!((0..whole.len()).all(|length| !is_sound(&whole[..length])));
        assert!(!is_sound(&whole.repeat(2)));
        assert!(!is_sound(&format!("w={CASE}\nother={END}\n")));
    }

    #[test]
    fn a_later_pass_does_not_take_back_a_failure() {
        let failure = CASE.replace("passed", "failed");
        let sent = format!("w={failure}\nw={CASE}\nw={END}\n");
        assert!(parse(sent.as_bytes()).unwrap().results.has_failures());
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn noise_is_never_sound(text in "(.|\n|=)*") {
            prop_assert!(!is_sound(&text));
        }

        #[test]
        fn pieces_of_two_writers_may_be_mixed(one in 0..CASE.len(), two in 0..CASE.len()) {
            let ((a, b), (c, d)) = (CASE.split_at(one), CASE.split_at(two));
            let sent = format!("1+{a}\n2+{c}\n1={b}\n1={END}\n2={d}\n2={END}\n");
            prop_assert!(is_sound(&sent));
            prop_assert_eq!(parse(sent.as_bytes()).unwrap().results.cases.len(), 2);
        }
    }
}
