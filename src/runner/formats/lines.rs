//! The JSON Lines that the reporters in `kit/` write.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::judge::{Case, Outcome, Results, Unloaded};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Line {
    Case {
        id: String,
        group: String,
        outcome: Outcome,
        message: String,
    },
    Unloaded {
        id: String,
        scope: String,
        message: String,
    },
    End {
        #[serde(default)]
        altered: Vec<String>,
        #[serde(default)]
        installed: Vec<PathBuf>,
    },
}

/// Each process writes a file of its own, which must end with an `end` line unless it is empty.
pub fn parse(files: &[String]) -> Result<(Vec<Case>, Results)> {
    let (mut cases, mut results) = (Vec::new(), Results::default());
    ensure!(files.iter().any(|text| !text.is_empty()), "it reported no results");
    for text in files.iter().filter(|text| !text.is_empty()) {
        let mut ended = false;
        for line in text.lines() {
            ensure!(!ended, "its results go on after their end");
            match serde_json::from_str(line).ok().context("its results are malformed")? {
                Line::Case { id, group, outcome, message } => {
                    cases.push(Case::new(&id, &group, outcome, &message))
                }
                Line::Unloaded { id, .. }
                    if results
                        .unloaded
                        .iter()
                        .rev()
                        .take(1000)
                        .any(|known| known.id.raw() == id) => {}
                Line::Unloaded { id, scope, message } => results.unloaded.push(Unloaded::new(
                    &id,
                    &scope,
                    &message,
                    message.contains("error TS"),
                )),
                Line::End { altered, installed } => {
                    ended = true;
                    results.altered.extend(altered);
                    results.installed.extend(installed);
                }
            }
        }
        if !ended {
            results.broken = Some("it ended before the runner had finished".into());
        }
    }
    Ok((cases, results))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const WHOLE: &str = "{\"kind\":\"case\",\"id\":\"a\",\"group\":\"g\",\"outcome\":\"passed\",\"message\":\"\"}\n{\"kind\":\"end\"}";

    fn is_sound(text: &str) -> bool {
        parse(&[text.into()]).is_ok_and(|(_, results)| results.broken.is_none())
    }

    #[test]
    fn only_a_whole_file_is_sound() {
        assert!(is_sound(WHOLE));
        assert!((0..WHOLE.len()).all(|length| !is_sound(&WHOLE[..length])));
        assert!(!is_sound(&format!("{WHOLE}\n{WHOLE}")));
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn noise_is_never_sound(text in ".*") {
            prop_assert!(!is_sound(&text));
        }
    }
}
