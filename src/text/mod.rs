//! Text and paths that came from an agent, a patch or a test, and how they are shown and stored.

pub mod secrets;

use std::fmt::{self, Write as _};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

/// Text that displays on one line, with nothing a terminal or a CI runner would act on. It is
/// displayed and serialised without the user's [`secrets`].
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(transparent)]
pub struct Untrusted(String);

impl Untrusted {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Bytes that are not UTF-8 become `\xNN`.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
        }
        Self(text)
    }

    /// For comparing and parsing, never for printing.
    pub fn raw(&self) -> &str {
        &self.0
    }

    pub fn lines(&self) -> impl Iterator<Item = Self> {
        self.0.lines().map(Self::new)
    }

    /// The first line that says something, with any that continue it, cut to a length that fits a summary.
    pub fn headline(text: &str) -> Self {
        const MOST: usize = 160;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut line = lines.next().unwrap_or_default().to_owned();
        // Assertion libraries start a message of several lines with a label, or with a line break.
        if line.ends_with(':') || text.starts_with('\n') {
            let words = lines.flat_map(str::split_whitespace).take(MOST);
            line.extend(words.flat_map(|word| [" ", word]));
        }
        match line.char_indices().nth(MOST) {
            Some((end, _)) => Self(format!("{}…", &line[..end])),
            None => Self::new(line),
        }
    }
}

impl Serialize for Untrusted {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&secrets::blanked_text(&self.0))
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // GitHub Actions obeys a line that starts with `::`, and `##[` anywhere.
        let mut text = secrets::blanked_text(&self.0).replace("##[", "##\\[");
        if text.trim_start().starts_with("::") {
            text = text.replacen("::", "\\::", 1);
        }
        let mut safe = String::with_capacity(text.len());
        for c in text.chars() {
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            match c {
                '\t' => safe.push_str("    "),
                c if c.is_control() || reorders => write!(safe, "{}", c.escape_default())?,
                c => safe.push(c),
            }
        }
        out.pad(&safe)
    }
}

pub fn shown(path: impl AsRef<Path>) -> Untrusted {
    Untrusted::from_bytes(path.as_ref().as_os_str().as_bytes())
}

/// An error with its causes. The system's errors name paths, which an agent may have chosen.
pub fn explained(error: &anyhow::Error) -> String {
    let part = |cause: &(dyn std::error::Error + 'static)| match cause.is::<std::io::Error>() {
        true => Untrusted::new(cause.to_string()).to_string(),
        false => cause.to_string(),
    };
    error.chain().map(part).collect::<Vec<_>>().join(": ")
}

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Items on indented lines of their own, the first few only.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let mut items = items.into_iter();
    let first = items.by_ref().take(MOST);
    let mut text: String = first.map(|item| format!("\n  {item}")).collect();
    match items.count() {
        0 => {}
        more => text.push_str(&format!("\n  and {more} more")),
    }
    text
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A name that stands for a path. Interrupted applies are found by it, so it must not change.
pub fn path_hash(path: &Path) -> String {
    hex(&Sha256::digest(path.as_os_str().as_bytes())[..8])
}

/// Unpredictable hex digits, two for each of `bytes`.
pub fn random_hex(bytes: usize) -> std::io::Result<String> {
    let mut buffer = vec![0u8; bytes];
    rustix::rand::getrandom(&mut buffer[..], rustix::rand::GetRandomFlags::empty())?;
    Ok(hex(&buffer))
}

/// For `#[serde(with)]`: a path as a string, or as an array of bytes where it is not UTF-8.
pub mod exact_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(out),
            None => path.as_os_str().as_bytes().serialize(out),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(match Stored::deserialize(input)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

/// Property tests run the same cases every time.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn workflow_commands_are_defused() {
        assert_eq!(Untrusted::new(" ::error::x").to_string(), " \\::error::x");
        assert_eq!(Untrusted::new("a ##[error]").to_string(), "a ##\\[error]");
        assert_eq!(Untrusted::new("a.py::test").to_string(), "a.py::test");
    }

    #[test]
    fn a_system_error_names_its_path_and_action_as_plain_text() {
        let error = anyhow::Error::from(fs_err::read("/no/such\n\x1b[2J").unwrap_err());
        let text = explained(&error.context("first\nsecond"));
        assert!(text.starts_with("first\nsecond: failed to open file `/no/such\\n\\u{1b}[2J`: No"));
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn no_control_character_is_ever_shown(bytes in any::<Vec<u8>>()) {
            prop_assert!(!Untrusted::from_bytes(&bytes).to_string().contains(char::is_control));
        }
    }
}
