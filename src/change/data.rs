//! What a patch did to tests that are not code: snapshots, other data, and examples in prose.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item_index::grouped;
use super::tree::MAX_SIZE;
use super::{Confined, Edit, EditKind, Question, ask};

pub fn is_prose(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    [".md", ".rst", ".txt"].iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// The edit to an existing file of test data, unless it only gains entries. `None` is a removed file.
pub fn edit_of_data(path: &str, old: &str, new: Option<&str>) -> Option<Edit> {
    let only_adds = path.ends_with(".snap") && only_adds_snapshots(old, new.unwrap_or_default());
    (!only_adds).then(|| whole_file_edit("test data", old, new))
}

/// Whether a file of test data is a list of cases that keeps its old ones and gains some.
pub fn gains_cases(path: &str, old: &str, new: &str) -> bool {
    const EXCEPTIONS: &[&str] =
        &["skip", "ignore", "exclu", "known", "allow", "fail", "config", "setting"];
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    // A longer list of exceptions makes the tests weaker.
    if EXCEPTIONS.iter().any(|word| name.contains(word))
        || old.trim().is_empty()
        || new.len() <= old.len()
    {
        return false;
    }
    let keeps_lines = || {
        let mut lines = new.lines().map(str::trim_end);
        old.lines().all(|kept| lines.any(|line| line == kept.trim_end()))
    };
    match name.rsplit('.').next() {
        Some("jsonl" | "ndjson" | "csv" | "tsv" | "ambr") => keeps_lines(),
        Some("txt" | "yaml" | "yml" | "toml") => old.ends_with('\n') && new.starts_with(old),
        Some("json") if new.len() as u64 <= MAX_SIZE.0 => {
            ask(GainsJsonCases([old, new].map(Into::into))).unwrap_or(false)
        }
        _ => false,
    }
}

/// The old and the new text of a JSON file.
#[derive(Serialize, Deserialize)]
struct GainsJsonCases([String; 2]);

impl Question for GainsJsonCases {
    type Answer = bool;

    fn answer(self, confined: Confined) -> bool {
        let [old, new] = self.0.map(|text| confined.json(text.as_bytes()).ok());
        old.zip(new).is_some_and(|(old, new)| gains_entries(&old, &new, true))
    }
}

/// The cases are the members of the outermost array or object, or of an array directly in that object.
fn gains_entries(old: &Value, new: &Value, is_outermost: bool) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            let mut cases = new.iter();
            old.iter().all(|kept| cases.any(|case| case == kept))
        }
        (Value::Object(old), Value::Object(new)) if is_outermost => {
            old.iter()
                .all(|(key, kept)| new.get(key).is_some_and(|now| gains_entries(kept, now, false)))
                && new.iter().all(|(key, added)| old.contains_key(key) || !added.is_boolean())
        }
        _ => old == new,
    }
}

/// The edit to prose, if it loses an example.
pub fn edit_of_examples(old: &str, new: Option<&str>) -> Option<Edit> {
    let kept: HashSet<_> = examples(new.unwrap_or_default()).into_iter().collect();
    let is_lost = examples(old).iter().any(|example| !kept.contains(example));
    is_lost.then(|| whole_file_edit("an example that the tests run", old, new))
}

fn whole_file_edit(what: &str, old: &str, new: Option<&str>) -> Edit {
    let (why, new) = new.map_or(("removed", ""), |new| ("changed", new));
    // The lines around the first difference are enough to start reading.
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let excerpt = |text: &str| {
        text.lines().skip(same.saturating_sub(2)).take(12).collect::<Vec<_>>().join("\n")
    };
    Edit {
        is_to_a_benchmark: false,
        kind: EditKind::Support,
        name: what.into(),
        line: same + 1,
        why: why.into(),
        old: excerpt(old),
        new: excerpt(new),
    }
}

/// A new test's snapshot goes into the same file as the old ones'.
fn only_adds_snapshots(old: &str, new: &str) -> bool {
    let entries = |text: &str| -> Vec<String> {
        text.split("\nexports[").skip(1).map(|entry| entry.trim_end().to_owned()).collect()
    };
    let (old, new) = (entries(old), entries(new));
    let name = |entry: &String| entry.split("] = ").next().map(str::to_owned);
    let new = grouped(new.iter().map(|entry| (name(entry), entry)));
    let is_kept = |entry| new.get(&name(entry)).is_some_and(|namesakes| *namesakes == [entry]);
    !old.is_empty() && old.iter().all(is_kept)
}

/// Each `>>>` session and block of Rust, without its white space.
fn examples(text: &str) -> Vec<String> {
    let text = text.replace('\r', "");
    let sessions =
        text.split("\n\n").filter_map(|part| part.find(">>> ").map(|start| &part[start..]));
    let blocks = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter(|block| block.starts_with('\n') || block.starts_with("rust"));
    sessions.chain(blocks).map(|example| example.split_whitespace().collect()).collect()
}
