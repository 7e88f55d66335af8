//! Translations of messages that the source no longer has, as `msgmerge` retires them.
//!
//! A message that was never extracted from the source may be a framework's own, or lie in a
//! database. So it counts as unused only if a reference or a template shows that it once was.

use std::cell::OnceCell;

use memchr::memmem;

use super::references::{LARGEST_FILE, Repository};
use crate::change::Content;
use crate::change::catalogue::{ChangedMessages, is_catalogue};
use crate::change::confined::ask;

/// A catalogue in which more change is taken to be in use.
const MOST_MESSAGES: usize = 200;

pub struct Translations<'a> {
    repository: &'a Repository<'a>,
    /// The letters of the product's other files, and those of both versions of its templates.
    letters: OnceCell<[Vec<u8>; 2]>,
}

/// Without all else, a text is the same however a source wraps and quotes it.
fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(u8::is_ascii_alphanumeric)
}

/// A source may spell a sign or a placeholder in another way, and the letter after a sign may end
/// a placeholder, as in `%(name)s`.
fn longest_run(message: &str) -> Vec<u8> {
    let runs = message.split(|c: char| !c.is_ascii_alphanumeric() && c != ' ').enumerate();
    let runs = runs.map(|(at, run)| Vec::from_iter(letters(run.as_bytes()).skip(at.min(1))));
    runs.max_by_key(Vec::len).unwrap_or_default()
}

impl<'a> Translations<'a> {
    pub fn new(repository: &'a Repository<'a>) -> Self {
        Self { repository, letters: OnceCell::new() }
    }

    fn read(&self) -> [Vec<u8>; 2] {
        let Repository { old, new, product, .. } = self.repository;
        let [mut source, mut templates] = [Vec::new(), Vec::new()];
        for path in product() {
            if path.ends_with(".pot") {
                let versions = [old, new].map(|it| it.files.read(&path).unwrap_or_default());
                templates.extend(versions.iter().flat_map(|text| letters(text)));
            } else if !is_catalogue(&path) && !path.ends_with(".mo") {
                let text = new.files.read(&path).unwrap_or_default();
                if text.len() <= LARGEST_FILE || crate::change::is_code(&path) {
                    source.extend(letters(&text));
                }
            }
        }
        [source, templates]
    }

    /// Whether these versions of a catalogue differ only in messages that nothing asks for.
    pub fn are_unused(&self, versions: &[Option<Content>; 2]) -> bool {
        let [Some(old), Some(new)] = versions else { return false };
        if old.is_too_large() || new.is_too_large() {
            return false;
        }
        let Ok(Some(changed)) = ask(ChangedMessages([old.clone(), new.clone()])) else {
            return false;
        };
        let is_unused = |(message, has_a_reference): &(String, bool)| {
            let longest = longest_run(message);
            let [source, templates] = self.letters.get_or_init(|| self.read());
            memmem::find(source, &longest).is_none()
                && (*has_a_reference || memmem::find(templates, &longest).is_some())
        };
        changed.len() <= MOST_MESSAGES && changed.iter().all(is_unused)
    }
}
