//! The parsers of JSON, TOML and YAML, and the launcher's way to read a manifest through them.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "each parser here takes a `Confined`"
)]

use saphyr_parser::{Event, ScanError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Confined, Question, ask};

/// A manifest's values come back to the launcher, where they take up to a hundred times this size.
const MAX_MANIFEST_BYTES: usize = 1 << 20;

impl Confined {
    pub fn json<T: DeserializeOwned>(self, bytes: &[u8]) -> serde_json::Result<T> {
        serde_json::from_slice(bytes)
    }

    pub fn toml(self, text: &str) -> Option<Value> {
        toml::from_str(text).ok()
    }

    /// The first syntax error. Unlike [`Self::toml`], this allows numbers that JSON cannot hold.
    pub fn toml_error(self, text: &str) -> Option<toml::de::Error> {
        toml::de::DeTable::parse(text).err()
    }

    pub fn yaml(self, text: &str) -> impl Iterator<Item = Result<Event<'_>, ScanError>> {
        saphyr_parser::Parser::new_from_str(text).map(|parsed| parsed.map(|(event, _)| event))
    }
}

/// The values of a manifest in JSON. Null if it does not parse, or is past a limit.
pub fn json_manifest(text: impl AsRef<[u8]>) -> Value {
    read(Format::Json, text.as_ref())
}

/// The values of a manifest in TOML. Null if it does not parse, or is past a limit.
pub fn toml_manifest(text: impl AsRef<[u8]>) -> Value {
    read(Format::Toml, text.as_ref())
}

/// The strings listed under the first `key` of a manifest in YAML, as an array.
pub fn yaml_list(text: &str, key: &str) -> Value {
    read(Format::YamlList(key.into()), text.as_bytes())
}

fn read(format: Format, bytes: &[u8]) -> Value {
    if bytes.is_empty() || bytes.len() > MAX_MANIFEST_BYTES {
        return Value::Null;
    }
    let text = encoding_rs::UTF_8.decode_with_bom_removal(bytes).0.into_owned();
    ask(Manifest { format, text }).unwrap_or_default()
}

#[derive(Serialize, Deserialize)]
enum Format {
    Json,
    Toml,
    YamlList(String),
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: Format,
    text: String,
}

impl Question for Manifest {
    type Answer = Value;

    fn answer(self, confined: Confined) -> Value {
        match self.format {
            Format::Json => confined.json(self.text.as_bytes()).unwrap_or_default(),
            Format::Toml => confined.toml(&self.text).unwrap_or_default(),
            Format::YamlList(key) => {
                let mut events = confined.yaml(&self.text).map_while(Result::ok);
                let scalar = |event: Event<'_>| match event {
                    Event::Scalar(text, ..) => Some(text.into_owned()),
                    _ => None,
                };
                events.by_ref().filter_map(scalar).find(|found| *found == key);
                events.skip(1).map_while(scalar).collect()
            }
        }
    }
}
