//! What came of a send, as named fields of text, and which of those really differ.
//!
//! Noise is found by running each version twice. It is masked word by word, never a whole body.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::database::{Database, Image, Row};
use super::protocol::{Called, Reply, Response};
use crate::compare::describe::an_error;
use crate::compare::difference::bare;
use crate::compare::harness::Harness;
use crate::compare::protocol::Outcome;
use crate::compare::value::Value;
use crate::text::counted;

/// These follow from the body or the time, or only tell caches what the code looked at.
const IDLE_HEADERS: [&str; 7] =
    ["content-length", "date", "etag", "expires", "last-modified", "server-timing", "vary"];
const MOST_FIELDS: usize = 5_000;
const MASK: &str = "*";

/// In the order in which a person would want to hear of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    /// The status, or the error that a call raised.
    Outcome,
    /// How many rows of a table were added, changed and deleted.
    Rows,
    Body,
    Cell,
    Header,
    /// A call's result, or an argument afterwards. Objects may gain or lose a field unnoticed.
    Object,
    Effect,
    /// A variable or a field that a request changed.
    Store,
    /// How many more queries a request makes once there are more rows.
    Growth,
}

pub type Name = (Aspect, String);
/// For each table, the places of the rows that were changed or deleted.
pub type Touched = BTreeMap<String, BTreeSet<usize>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields(pub BTreeMap<Name, String>);

/// What two rounds of both versions make of one field.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Noise,
    Differs,
    /// The old code does not agree with itself, even with its noise masked.
    Unsteady,
    /// Only one round had the difference, although the old code was steady.
    Unrepeated,
}

/// Whether it looks like an id, a token or a time.
pub fn is_random(text: &str) -> bool {
    text.len() >= 16 && text.contains(|c: char| c.is_ascii_digit())
}

/// The name of a JSON object's member, as in `data.total`.
pub fn member_name(object: &str, key: &str) -> String {
    format!("{object}{}{key}", if object.is_empty() { "" } else { "." })
}

impl Fields {
    pub fn put(&mut self, aspect: Aspect, name: impl Into<String>, text: impl Into<String>) {
        if self.0.len() < MOST_FIELDS {
            self.0.insert((aspect, name.into()), text.into());
        }
    }

    pub fn get(&self, name: &Name) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn status(&self) -> Option<&str> {
        self.get(&(Aspect::Outcome, String::new()))
    }

    /// Some fields were left out.
    pub fn is_full(&self) -> bool {
        self.0.len() == MOST_FIELDS
    }

    pub fn of(reply: &Reply, harness: &dyn Harness) -> Self {
        let mut fields = Self::default();
        reply.response.iter().for_each(|response| fields.response(response));
        reply.call.iter().for_each(|call| fields.call(call, harness));
        for (name, value) in &reply.effects {
            fields.value(Aspect::Effect, name.clone(), value, harness);
        }
        for (name, value) in &reply.stores {
            fields.value(Aspect::Store, name.clone(), value, harness);
        }
        for (name, calls) in &reply.mocks {
            // An argument may move from a keyword to a position. So their order counts only where
            // both versions use the same keywords, and so give the second field one name.
            let name_with =
                |keywords: &str| format!("calls of {name} {keywords}").trim_end().to_owned();
            let keywords = reply.keywords.get(name).map_or("", String::as_str);
            fields.put(Aspect::Effect, name_with(""), written(calls, false, harness));
            fields.put(Aspect::Object, name_with(keywords), written(calls, true, harness));
        }
        for (name, calls) in &reply.fakes {
            fields.put(Aspect::Store, format!("calls of {name}"), written(calls, true, harness));
        }
        fields
    }

    #[allow(clippy::disallowed_methods, reason = "a body of bounded size, in safe Rust")]
    fn response(&mut self, response: &Response) {
        self.put(Aspect::Outcome, "", response.status.to_string());
        let mut is_markup = false;
        for (name, value) in &response.headers {
            let name = name.to_ascii_lowercase();
            is_markup |= name == "content-type" && value.contains("html");
            match value.split_once('=').filter(|_| name == "set-cookie") {
                Some((cookie, rest)) => {
                    // A long value is signed or random.
                    let parts = rest.split(';').map(|it| if it.len() > 24 { MASK } else { it });
                    self.put(
                        Aspect::Header,
                        format!("cookie {cookie}"),
                        Vec::from_iter(parts).join(";"),
                    );
                }
                None if IDLE_HEADERS.contains(&name.as_str()) => {}
                None => self.put(Aspect::Header, name, value),
            }
        }
        match serde_json::from_str(&response.body) {
            Ok(json) => self.json(String::new(), &json),
            Err(_) if is_markup => {
                let words = Vec::from_iter(response.body.split_ascii_whitespace());
                self.put(Aspect::Body, "", words.join(" "));
            }
            Err(_) => self.put(Aspect::Body, "", &response.body),
        }
    }

    fn json(&mut self, name: String, json: &Json) {
        match json {
            Json::Object(fields) if !fields.is_empty() => {
                fields.iter().for_each(|(key, it)| self.json(member_name(&name, key), it));
            }
            Json::Array(items) => {
                let each = items.iter().enumerate();
                each.for_each(|(at, item)| self.json(format!("{name}[{at}]"), item));
                self.put(Aspect::Body, name, counted(items.len(), "item"));
            }
            _ => self.put(Aspect::Body, name, json.to_string()),
        }
    }

    fn call(&mut self, call: &Called, harness: &dyn Harness) {
        let outcome = match &call.outcome {
            Outcome::Returned { value } => {
                self.value(Aspect::Object, String::new(), value, harness);
                "a result".into()
            }
            Outcome::Refused { kind } | Outcome::Crashed { kind } => an_error(kind),
            Outcome::Unfit { why } | Outcome::GaveUp { why } => why.clone(),
        };
        self.put(Aspect::Outcome, "", outcome);
        for (name, value) in &call.arguments {
            self.value(Aspect::Object, format!("afterwards {name}"), value, harness);
        }
        if !call.output.is_empty() {
            self.put(Aspect::Effect, "output", &call.output);
        }
    }

    /// A value that holds a record is taken apart, so that each field is compared by its name.
    fn value(&mut self, aspect: Aspect, name: String, value: &Value, harness: &dyn Harness) {
        let has_parts = |it: &Value| matches!(it, Value::Record { .. }) || it.is_unseen();
        let is_large = value.holds(&has_parts) || harness.write_value(value).len() > 160;
        let (text, parts): (String, Vec<(String, &Value)>) = match value {
            Value::Record { kind, fields, .. } => (
                bare(kind).into(),
                fields.iter().map(|(key, it)| (format!(".{key}"), it)).collect(),
            ),
            Value::Seq { items, .. } if is_large => {
                let each = items.iter().enumerate().map(|(at, it)| (format!("[{at}]"), it));
                (counted(items.len(), "item"), each.collect())
            }
            Value::Map { entries, .. } if is_large => {
                let each =
                    entries.iter().map(|(key, it)| (format!("[{}]", harness.write_value(key)), it));
                let each = BTreeMap::from_iter(each);
                (String::from_iter(each.keys().cloned()), each.into_iter().collect())
            }
            // Where a kit stops looking depends on all that it saw before.
            Value::Opaque { kind, .. } if ["", "large"].contains(&&**kind) && value.is_unseen() => {
                return;
            }
            _ => (harness.write_value(&sorted(value)), Vec::new()),
        };
        self.put(aspect, &name, text);
        parts
            .into_iter()
            .for_each(|(key, it)| self.value(aspect, name.clone() + &key, it, harness));
    }

    /// Notes what became of the rows between two images.
    pub fn rows(&mut self, database: &Database, before: &Image, after: &Image) -> Touched {
        let mut touched = Touched::new();
        for (table, (was, is)) in database.tables.iter().zip(before.iter().zip(after)) {
            if was == is || !table.holds_data() {
                continue;
            }
            let (old, new) = (table.by_key(was), table.by_key(is));
            let (mut changed, mut deleted) = (0, 0);
            let place = |row: &str, at: usize| {
                format!("{}.{} of {row}", table.name, table.columns[at].name)
            };
            for (number, row) in was.iter().enumerate() {
                let label = format!("row {}", number + 1);
                let now = new.get(&table.key(row));
                if now != Some(&row) {
                    touched.entry(table.name.clone()).or_default().insert(number);
                }
                let Some(now) = now else {
                    deleted += 1;
                    self.put(Aspect::Cell, format!("{label} of {}", table.name), "deleted");
                    continue;
                };
                changed += usize::from(*now != row);
                for at in (0..row.len()).filter(|&at| now[at] != row[at]) {
                    self.put(Aspect::Cell, place(&label, at), &now[at]);
                }
            }
            // Rows may be added in any order, and get their ids from that.
            let is_id =
                |at: &usize| table.columns[*at].is_key && table.columns[*at].parent.is_empty();
            let cells = |row: &Row| {
                Vec::from_iter(
                    (0..row.len()).filter(|at| !is_id(at)).map(|at| (at, row[at].clone())),
                )
            };
            let mut added = Vec::from_iter(
                is.iter().filter(|row| !old.contains_key(&table.key(row))).map(cells),
            );
            added.sort_by_cached_key(|row| {
                Vec::from_iter(row.iter().filter(|it| !is_random(&it.1)).cloned())
            });
            for (number, row) in added.iter().enumerate() {
                let label = format!("new row {}", number + 1);
                row.iter().for_each(|(at, cell)| self.put(Aspect::Cell, place(&label, *at), cell));
            }
            let counts = [("added", added.len()), ("changed", changed), ("deleted", deleted)];
            let counts = counts.iter().filter(|(_, count)| *count > 0);
            let counts = counts.map(|(verb, count)| format!("{} {verb}", counted(*count, "row")));
            self.put(Aspect::Rows, &table.name, Vec::from_iter(counts).join(", "));
        }
        touched
    }

    /// Whether both bodies hold the same words, and all else is alike.
    pub fn differs_only_in_order(&self, new: &Self) -> bool {
        let [ours, theirs] = [self, new].map(|fields| {
            let body = fields.0.iter().filter(|(name, _)| name.0 == Aspect::Body);
            let mut words = Vec::from_iter(body.flat_map(|(_, text)| tokens(text)));
            words.sort_unstable();
            words
        });
        ours == theirs && self.differing(new).iter().all(|name| name.0 == Aspect::Body)
    }

    /// The fields in which `new` departs from these.
    pub fn differing(&self, new: &Self) -> Vec<Name> {
        let differs = |name: &&Name| match (name.0, self.get(name), new.get(name)) {
            (Aspect::Object, None, _) | (Aspect::Object, _, None) => false,
            (Aspect::Growth, Some(old), Some(new)) => {
                let [old, new] = [old, new].map(|it| it.parse::<i64>().unwrap_or_default());
                new - old >= super::copies::COPIES as i64
            }
            (_, old, new) => old != new,
        };
        BTreeSet::from_iter(self.0.keys().chain(new.0.keys()).filter(differs).cloned())
            .into_iter()
            .collect()
    }
}

/// The order of the calls is not kept.
fn written(calls: &[Vec<Value>], keeps_arguments_in_order: bool, harness: &dyn Harness) -> String {
    let mut calls = Vec::from_iter(calls.iter().map(|args| {
        let mut args = Vec::from_iter(args.iter().map(|it| harness.write_value(&sorted(it))));
        if !keeps_arguments_in_order {
            args.sort();
        }
        format!("({})", args.join(", "))
    }));
    calls.sort();
    calls.join(", ")
}

/// Without what is not compared: the order of maps and sets, and the last digits of a float.
fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    match &mut value {
        Value::Float { v } => v.0 = format!("{:.9e}", v.0).parse().unwrap_or(v.0),
        Value::Seq { items, .. } => *items = items.iter().map(sorted).collect(),
        Value::Set { items, .. } => items.sort(),
        Value::Map { entries, .. } => {
            entries.iter_mut().for_each(|(_, it)| *it = sorted(it));
            entries.sort();
        }
        _ => {}
    }
    value
}

/// Words, and the single characters between them. An id or a time is one word.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_alphanumeric() || "-_.:+".contains(c);
    text.split_inclusive(move |c| !is_word(c)).flat_map(move |piece| {
        let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        [word, mark].into_iter().filter(|part| !part.is_empty())
    })
}

/// `text` without the words that another run of the same code did not give.
fn masked(text: &str, again: &str) -> String {
    let known = BTreeSet::from_iter(tokens(again));
    let mut kept: Vec<&str> = Vec::new();
    for token in tokens(text) {
        // Base64 has these marks at random places.
        let is_inside_noise = ["/", "=", "%"].contains(&token) && kept.last() == Some(&MASK);
        if !is_inside_noise && known.contains(token) {
            kept.push(token);
        } else {
            kept.truncate(
                kept.iter().rposition(|it| ![MASK, "/"].contains(it)).map_or(0, |at| at + 1),
            );
            kept.push(MASK);
        }
    }
    kept.concat()
}

/// Judges a field by its old and new values in two rounds, which drew other random numbers.
pub fn verdict(old: [Option<&str>; 2], new: [Option<&str>; 2]) -> Verdict {
    let steady = |[one, again]: [Option<&str>; 2]| match (one, again) {
        (Some(one), Some(again)) => {
            Some(Some(masked(one, again))).filter(|it| *it == Some(masked(again, one)))
        }
        _ => (one == again).then_some(None),
    };
    match (steady(old), steady(new)) {
        _ if old[0] != old[1] && (old[0] == new[0] || old[1] == new[1]) => Verdict::Noise,
        // The field's own name is random.
        _ if old[0].is_some() != old[1].is_some() => Verdict::Noise,
        (None, _) => Verdict::Unsteady,
        _ if old[0] == new[0] || old[1] == new[1] => Verdict::Unrepeated,
        (old, new) if old == new => Verdict::Noise,
        _ => Verdict::Differs,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn noise_is_masked_by_word_and_hides_nothing_beside_it() {
        for (old, new, expected) in [
            (["id a1 ok", "id b2 ok"], ["id c3 ok", "id d4 ok"], Verdict::Noise),
            (["id a1 ok", "id b2 ok"], ["id c3 no", "id d4 no"], Verdict::Differs),
            (["token a1", "token b2"], ["token 0", "token 0"], Verdict::Differs),
            (["token 0", "token 0"], ["token a1", "token b2"], Verdict::Differs),
            (["$a/b/c", "$d"], ["$e", "$/f/g"], Verdict::Noise),
            (["a b", "b a"], ["a b c", "c b a"], Verdict::Unsteady),
            (["1", "1"], ["2", "1"], Verdict::Unrepeated),
            (["1", "2"], ["2", "2"], Verdict::Noise),
        ] {
            assert_eq!(verdict(old.map(Some), new.map(Some)), expected, "{old:?} {new:?}");
        }
        assert_eq!(verdict([None; 2], [Some("a1"), Some("b2")]), Verdict::Differs);
        assert_eq!(verdict([Some("a1"), Some("b2")], [None; 2]), Verdict::Differs);
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]

        #[test]
        fn two_steady_values_that_differ_are_never_noise(old in "\\PC{0,20}", new in "\\PC{0,20}") {
            prop_assert_eq!(String::from_iter(tokens(&old)), old.clone());
            prop_assume!(old != new && !old.contains(MASK) && !new.contains(MASK));
            prop_assert_eq!(verdict([Some(&old); 2], [Some(&new); 2]), Verdict::Differs);
        }
    }
}
