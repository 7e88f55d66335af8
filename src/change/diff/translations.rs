//! Translations of messages that the source no longer has, as `msgmerge` retires them.
//!
//! A message that was never extracted from the source may be a framework's own, or lie in a
//! database. So it counts as unused only if a reference or a template shows that it once was.

use std::cell::OnceCell;

use memchr::memmem;

use super::references::{LARGEST_FILE, Repository};
use crate::change::catalogue::{ChangedMessages, is_catalogue};
use crate::change::confined::ask;
use crate::change::{Content, is_code};

/// A catalogue in which more change is taken to be in use.
const MOST_MESSAGES: usize = 200;
/// A shorter part of a message may be a placeholder, which the source spells in its own way.
const SHORTEST_PART: usize = 8;

pub struct Translations<'a> {
    repository: &'a Repository<'a>,
    /// The product's other files, and both versions of its templates.
    texts: OnceCell<[Letters; 2]>,
}

/// Without all else, a text is the same however a source wraps and quotes it.
#[derive(Default)]
struct Letters {
    all: Vec<u8>,
    /// The places at which a string, a tag or a line ends.
    ends: Vec<usize>,
}

impl Letters {
    fn add(&mut self, text: &[u8]) {
        for byte in text {
            if byte.is_ascii_alphanumeric() {
                self.all.push(*byte);
            } else if b"\"'`{<\n".contains(byte) && self.ends.last() != Some(&self.all.len()) {
                self.ends.push(self.all.len());
            }
        }
    }

    /// A source may spell a sign in another way, so each part between two is sought by itself.
    fn may_hold(&self, message: &str) -> bool {
        let parts = message.split(|c: char| !c.is_ascii_alphanumeric() && c != ' ').enumerate();
        // The letter after a sign may end a placeholder, as in `%(name)s`.
        let letters = |(at, part): (usize, &str)| {
            Vec::from_iter(part.bytes().filter(|it| *it != b' ').skip(at.min(1)))
        };
        match &Vec::from_iter(parts.map(letters))[..] {
            [whole] if !whole.is_empty() => memmem::find_iter(&self.all, whole)
                .any(|at| self.ends.binary_search(&(at + whole.len())).is_ok()),
            parts => (parts.iter().filter(|part| part.len() >= SHORTEST_PART))
                .all(|part| memmem::find(&self.all, part).is_some()),
        }
    }
}

impl<'a> Translations<'a> {
    pub fn new(repository: &'a Repository<'a>) -> Self {
        Self { repository, texts: OnceCell::new() }
    }

    fn read(&self) -> [Letters; 2] {
        let Repository { old, new, product, .. } = self.repository;
        let [mut source, mut templates] = <[Letters; 2]>::default();
        for path in product() {
            if path.ends_with(".pot") {
                [old, new]
                    .iter()
                    .filter_map(|it| it.files.read(&path))
                    .for_each(|it| templates.add(&it));
            } else if !is_catalogue(&path) && !path.ends_with(".mo") {
                let text = new.files.read(&path).unwrap_or_default();
                if text.len() <= LARGEST_FILE || is_code(&path) {
                    source.add(&text);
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
            let [source, templates] = self.texts.get_or_init(|| self.read());
            !source.may_hold(message) && (*has_a_reference || templates.may_hold(message))
        };
        changed.len() <= MOST_MESSAGES && changed.iter().all(is_unused)
    }
}
