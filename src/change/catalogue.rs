//! What a gettext catalogue gives a program: the translations that `msgfmt` would compile from it.

use serde_json::{Map, Value};

use super::Confined;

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
}

impl Entry {
    fn texts(&self, is_translation: bool) -> Vec<&str> {
        let own = self.fields.iter().filter(|it| it.0.starts_with("msgstr") == is_translation);
        own.map(|(_, text)| text.as_str()).collect()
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
    let (mut all, mut messages) = (Map::new(), std::collections::HashSet::new());
    for entry in entries(confined, text)? {
        let (message, forms) = (entry.texts(false).join(" | "), entry.texts(true));
        if !entry.is_whole() || !messages.insert(message.clone()) {
            return None;
        }
        if message.is_empty() {
            let is_operative = |line: &&str| {
                OPERATIVE_HEADERS.iter().any(|name| line.to_lowercase().starts_with(name))
            };
            let mut lines = Vec::from_iter(forms[0].lines().filter(is_operative));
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

fn entries(confined: Confined, text: &str) -> Option<Vec<Entry>> {
    let (mut all, mut is_fuzzy) = (Vec::<Entry>::new(), false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix('#') {
            let mut flags = comment.strip_prefix(',').into_iter().flat_map(|it| it.split(','));
            // The flags before an obsolete entry are its own.
            is_fuzzy =
                (is_fuzzy || flags.any(|it| it.trim() == "fuzzy")) && !comment.starts_with('~');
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
                    all.push(Entry { fields: Vec::new(), is_fuzzy: std::mem::take(&mut is_fuzzy) });
                }
                all.last_mut()?.fields.push((keyword.into(), string));
            }
        }
    }
    Some(all)
}
