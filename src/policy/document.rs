//! Reads a TOML file as people save it, with errors that show the line and the nearest valid key.

#![allow(clippy::disallowed_methods, reason = "a policy comes from the base or the user")]

use std::ops::Range;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::text::Untrusted;

/// A file's name and text, kept so that later checks can point into it.
#[derive(Clone, Debug, Default)]
pub struct Document {
    name: String,
    text: String,
}

pub fn parse_toml<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<(T, Document)> {
    let text = decode(bytes).ok_or_else(|| anyhow!("{name} is not UTF-8\nSave it as UTF-8."))?;
    let document = Document { name: name.into(), text };
    match toml::from_str(&document.text) {
        Ok(value) => Ok((value, document)),
        Err(error) => {
            Err(document.error(error.span().unwrap_or_default(), &with_suggestion(error.message())))
        }
    }
}

/// UTF-8, or UTF-16 with a byte order mark, which is what PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    }
}

/// serde quotes the wrong name first, and the valid ones after it.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let suggestion = match quoted.next() {
        Some(wrong) if message.starts_with("unknown ") => nearest(wrong, quoted),
        _ => None,
    };
    let message =
        message.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
    match suggestion {
        Some(name) => format!("{message}; did you mean `{name}`?"),
        None => message,
    }
}

pub fn nearest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    valid.into_iter().min_by_key(|name| {
        // A name is not far for being long: what was typed may be only the end of it.
        let distance = strsim::damerau_levenshtein(&wrong, &name.to_lowercase());
        (distance.saturating_sub(name.len().saturating_sub(wrong.len())), distance)
    })
}

impl Document {
    /// Of its keys and values, so that comments, order and line endings do not count.
    pub fn digest(&self) -> String {
        let mut values: serde_json::Value = toml::from_str(&self.text).unwrap_or_default();
        values.sort_all_objects();
        crate::text::hex(&Sha256::digest(values.to_string()))
    }

    pub fn error(&self, span: Range<usize>, message: &str) -> anyhow::Error {
        let before = self.text.get(..span.start).unwrap_or_default();
        let number = before.matches('\n').count() + 1;
        let line = Untrusted::headline(self.text.lines().nth(number - 1).unwrap_or_default());
        anyhow!("{}:{number}: {}\n  {number} | {line}", self.name, Untrusted::new(message))
    }
}
