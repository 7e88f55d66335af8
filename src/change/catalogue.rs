//! What a gettext catalogue gives a program: the translations that `msgfmt` would compile from it.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Confined, Content, Question};

/// Of the header, a program reads only how to choose a plural and how to decode the text.
const OPERATIVE_HEADERS: [&str; 2] = ["plural-forms:", "content-type:"];

pub fn is_catalogue(path: &str) -> bool {
    path.ends_with(".po") || path.ends_with(".pot")
}

#[derive(Default)]
struct Entry {
    /// Each keyword, such as `msgid` or `msgstr[1]`, with its text.
    fields: Vec<(String, String)>,
    is_fuzzy: bool,
    /// A comment says where in the source it was found.
    has_a_reference: bool,
}

impl Entry {
    fn texts(&self, is_translation: bool) -> Vec<&str> {
        let own = self.fields.iter().filter(|it| it.0.starts_with("msgstr") == is_translation);
        own.map(|(_, text)| text.as_str()).collect()
    }

    fn message(&self) -> String {
        self.texts(false).join(" | ")
    }

    /// Whether its keywords are gettext's, in their order.
    fn is_whole(&self) -> bool {
        let keywords = Vec::from_iter(self.fields.iter().map(|(keyword, _)| keyword.as_str()));
        match keywords.strip_prefix(&["msgctxt"]).unwrap_or(&keywords) {
            ["msgid", "msgstr"] => true,
            ["msgid", "msgid_plural", forms @ ..] => {
                !forms.is_empty()
                    && forms.iter().enumerate().all(|(at, it)| *it == format!("msgstr[{at}]"))
            }
            _ => false,
        }
    }
}

/// Each message with its translation. Empty, fuzzy and obsolete entries give none. `None` if a line
/// cannot be read or a message comes twice, since a compiler might then refuse the file.
pub fn translations(confined: Confined, text: &str) -> Option<Value> {
    let (mut all, mut messages) = (Map::new(), HashSet::new());
    for entry in entries(confined, text)? {
        let (message, forms) = (entry.message(), entry.texts(true));
        if !entry.is_whole() || !messages.insert(message.clone()) {
            return None;
        }
        if message.is_empty() {
            let header = forms[0].to_lowercase();
            let is_operative =
                |line: &&str| OPERATIVE_HEADERS.iter().any(|it| line.starts_with(it));
            let mut lines = Vec::from_iter(header.lines().filter(is_operative));
            lines.sort_unstable();
            // Some compilers skip a whole catalogue whose header is fuzzy.
            lines.extend(entry.is_fuzzy.then_some("fuzzy"));
            all.insert(message, lines.into());
        } else if !entry.is_fuzzy && forms.iter().any(|form| !form.is_empty()) {
            all.insert(message, if let [only] = forms[..] { only.into() } else { forms.into() });
        }
    }
    Some(all.into())
}

/// Asks for the messages whose translations differ between two versions, each with whether it has
/// a reference.
#[derive(Serialize, Deserialize)]
pub struct ChangedMessages(pub [Content; 2]);

impl Question for ChangedMessages {
    type Answer = Option<Vec<(String, bool)>>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let texts = [str::from_utf8(&self.0[0]).ok()?, str::from_utf8(&self.0[1]).ok()?];
        let [old, new] = [translations(confined, texts[0])?, translations(confined, texts[1])?];
        let all = texts.into_iter().filter_map(|text| entries(confined, text)).flatten();
        let found =
            HashSet::<_>::from_iter(all.filter(|it| it.has_a_reference).map(|it| it.message()));
        let messages = BTreeSet::from_iter(old.as_object()?.keys().chain(new.as_object()?.keys()));
        let changed = messages.into_iter().filter(|it| old.get(it) != new.get(it));
        Some(changed.map(|message| (message.clone(), found.contains(message))).collect())
    }
}

fn entries(confined: Confined, text: &str) -> Option<Vec<Entry>> {
    let (mut all, mut next) = (Vec::<Entry>::new(), Entry::default());
    for line in
        text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty())
    {
        if let Some(comment) = line.strip_prefix('#') {
            let mut flags = comment.strip_prefix(',').into_iter().flat_map(|it| it.split(','));
            next.is_fuzzy |= flags.any(|it| it.trim() == "fuzzy");
            next.has_a_reference |= comment.starts_with(':');
            // The comments before an obsolete entry are its own.
            if comment.starts_with('~') {
                next = Entry::default();
            }
            continue;
        }
        let (keyword, string) = line.split_at(line.find('"')?);
        // JSON has the same escapes, apart from a few that hardly any catalogue uses.
        let string: String = confined.json(string.replace('\t', "\\t").as_bytes()).ok()?;
        match keyword.trim_end() {
            "" => all.last_mut()?.fields.last_mut()?.1 += &string,
            keyword => {
                let is_over = |entry: &Entry| !entry.texts(true).is_empty();
                if !keyword.starts_with("msgstr") && all.last().is_none_or(is_over) {
                    all.push(std::mem::take(&mut next));
                }
                all.last_mut()?.fields.push((keyword.into(), string));
            }
        }
    }
    Some(all)
}
