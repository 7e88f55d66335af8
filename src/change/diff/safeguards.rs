//! Finds the hunks that drop a lock or its like. One caller at a time, on a healthy host, gets the
//! same answers without it, so neither a comparison nor a mutant can miss it.

use std::collections::{BTreeMap, BTreeSet};

use super::model::Part;
use super::{Change, Side};

/// What each kind guards against, and the words that one of its names is made of, or has.
const KINDS: [(&str, &[&str]); 4] = [
    ("a race", &["lock", "rlock", "mutex", "semaphore", "synchronized", "atomic", "for_update"]),
    ("a timing attack", &["compare_digest", "constant_time", "timing_safe"]),
    ("a lost write to disk", &["fsync", "fdatasync", "sync_all"]),
    ("a hang", &["timeout"]),
];

#[derive(Default)]
pub struct Safeguards {
    /// For each kind, the hunks whose old version has one, with its name.
    old: BTreeMap<&'static str, BTreeMap<usize, String>>,
    /// The kinds that the changed code still has.
    kept: BTreeSet<&'static str>,
}

/// `_select_for_update_` for `selectForUpdate`.
fn words(name: &str) -> String {
    let mut words = String::from("_");
    for (letter, before) in name.chars().zip(std::iter::once('_').chain(name.chars())) {
        words.extend((letter.is_uppercase() && before.is_lowercase()).then_some('_'));
        words.extend(letter.to_lowercase());
    }
    words + "_"
}

fn kind_of(name: &str, change: &Change) -> Option<&'static str> {
    let words = match name {
        "setTimeout" | "clearTimeout" => return None,
        // With this, Django has the database do the arithmetic.
        "F" if change.path.extension().is_some_and(|it| it == "py") => words("atomic"),
        _ => words(name),
    };
    let has = |word: &&str| words.contains(&format!("_{word}_"));
    KINDS.iter().find(|(_, known)| known.iter().any(has)).map(|(kind, _)| *kind)
}

impl Safeguards {
    pub fn note(&mut self, change: &Change, part: &Part) {
        for (name, kind) in part.names().filter_map(|name| Some((name, kind_of(name, change)?))) {
            match change.side {
                Side::Old => {
                    drop(self.old.entry(kind).or_default().insert(change.hunk, name.into()))
                }
                Side::New => drop(self.kept.insert(kind)),
            }
        }
    }

    pub fn mark(&self, changes: &mut [Change]) {
        for (kind, hunks) in self.old.iter().filter(|(kind, _)| !self.kept.contains(*kind)) {
            for change in changes.iter_mut() {
                let said = |name| format!("it drops {name}, and no run here can show {kind}");
                change.lost_safeguard =
                    hunks.get(&change.hunk).map(said).or(change.lost_safeguard.take());
            }
        }
    }
}
