//! What a patch did to the values in a file of data.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::value::{Value, Width};
use crate::change::{Confined, Content, Limit, Question, ask, catalogue};
use crate::judge::Change;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataChange {
    pub path: PathBuf,
    pub is_new: bool,
    /// The first value that differs: where it is, what it was and what it is.
    pub place: String,
    pub old: String,
    pub new: String,
    pub old_literals: Vec<Value>,
    pub new_literals: Vec<Value>,
}

/// `None` if only the layout changed. A file that cannot be read within the limits has changed.
pub fn change_of(change: &Change) -> Option<DataChange> {
    let name = change.path.file_name()?.to_string_lossy().into_owned();
    let sides = [change.old_content(), change.new_content()].map(|side| side.map(Content::new));
    let compared = match sides.iter().flatten().any(Content::is_too_large) {
        true => Err(Limit::Size.into()),
        false => ask(CompareData { name: name.clone(), sides }),
    };
    let found = compared.unwrap_or_else(|why| {
        let (old, new) = ("another version".into(), format!("not read: {why}"));
        Some(DataChange { place: name, old, new, ..DataChange::default() })
    })?;
    Some(DataChange { path: change.path.clone(), is_new: change.old.is_none(), ..found })
}

#[derive(Serialize, Deserialize)]
struct CompareData {
    name: String,
    /// The old and the new content.
    sides: [Option<Content>; 2],
}

impl Question for CompareData {
    type Answer = Option<DataChange>;

    fn answer(self, confined: Confined) -> Option<DataChange> {
        let read = |bytes: Content| read(confined, Path::new(&self.name), &bytes);
        let [old, new] = self.sides.map(|side| side.map_or(Json::Null, read));
        let (place, was, is) = first_difference(self.name, Some(&old), Some(&new))?;
        let (old_literals, new_literals) = (literals(&old), literals(&new));
        Some(DataChange {
            place,
            old: was,
            new: is,
            old_literals,
            new_literals,
            ..Default::default()
        })
    }
}

/// A format that is not known is taken as a list of lines.
fn read(confined: Confined, path: &Path, bytes: &[u8]) -> Json {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let parsed = match path.extension().and_then(|ending| ending.to_str()) {
        Some("json") => confined.json(text.as_bytes()).ok(),
        Some("toml") => confined.toml(&text),
        Some("po") => catalogue::translations(confined, &text),
        _ => None,
    };
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    parsed.unwrap_or_else(|| lines.filter(|line| !line.trim_start().starts_with("# ")).collect())
}

fn first_difference(
    place: String,
    old: Option<&Json>,
    new: Option<&Json>,
) -> Option<(String, String, String)> {
    let shown = |value: Option<&Json>| value.map_or("absent".into(), Json::to_string);
    match (old, new) {
        (Some(Json::Object(old)), Some(Json::Object(new))) => {
            old.keys().chain(new.keys()).find_map(|key| {
                first_difference(format!("{place}[{key:?}]"), old.get(key), new.get(key))
            })
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) => (0..old.len().max(new.len()))
            .find_map(|at| first_difference(format!("{place}[{at}]"), old.get(at), new.get(at))),
        _ => (old != new).then(|| (place, shown(old), shown(new))),
    }
}

fn literals(value: &Json) -> Vec<Value> {
    let number = |text: &str| match text.parse() {
        Ok(whole) => Some(Value::int(whole, Width::Any)),
        Err(_) => text.parse().ok().filter(|x: &f64| x.is_finite()).map(Value::float),
    };
    let all: Vec<Value> = match value {
        Json::Object(entries) => {
            let keys = entries.keys().flat_map(|key| literals(&key.as_str().into()));
            keys.chain(entries.values().flat_map(literals)).collect()
        }
        Json::Array(items) => items.iter().flat_map(literals).collect(),
        Json::Number(found) => Vec::from_iter(number(&found.to_string())),
        // It may be a line of a table.
        Json::String(text) => {
            let cells = text.split([',', '\t', ';', '=', ':', '|']);
            let cells = cells.map(|cell| cell.trim().trim_matches(['"', '\'']));
            let cells = cells.flat_map(|cell| [Some(Value::text(cell)), number(cell)]).flatten();
            std::iter::once(Value::text(text)).chain(cells).collect()
        }
        Json::Bool(_) | Json::Null => Vec::new(),
    };
    all.into_iter().take(20_000).collect()
}
