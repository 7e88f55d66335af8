//! Chooses an assertion that the old code's answer meets, and the new code's does not.

use serde_json::Value as Json;

use super::fields::{Aspect, Name, is_random, member_name, tokens};
use super::visit::Record;
use super::writes::telling_count;
use crate::text::counted;

/// How many characters before and after a difference an excerpt has. The first that holds no noise
/// is taken.
const MARGINS: [(usize, usize); 5] = [(30, 70), (15, 30), (30, 8), (0, 30), (4, 8)];

#[derive(Debug, PartialEq)]
pub enum Expected {
    Status(String),
    /// `None` if the response has no such header.
    Header(String, Option<String>),
    /// The body, with one space between its words, has this text or lacks it.
    Text {
        part: String,
        is_there: bool,
    },
    /// The JSON body has this at the end of these keys and indexes.
    Json(Vec<Json>, Fact<Json>),
    /// So has the call's result, after these members and subscripts. Both are source.
    Result(String, Fact<String>),
    /// What the query counts is greater by `gain` `after` the send than `before` it.
    Count {
        query: String,
        gain: i64,
    },
}

#[derive(Debug, PartialEq)]
pub enum Fact<T> {
    Equals(T),
    HasLength(usize),
    LacksKey(String),
}

impl Expected {
    /// `again` is the old code's record from a run with other random numbers. `None` if no assertion
    /// can be written: the field is an effect, or is random.
    pub fn of([old, new]: &[Record; 2], again: &Record, field: &Name) -> Option<Self> {
        let (was, name) = (old.fields.get(field), field.1.clone());
        let is_steady = was == again.fields.get(field);
        match field.0 {
            Aspect::Body => match [old, new].map(parsed) {
                [Some(old), new] => {
                    let path = [Some(&old), new.as_ref()].into_iter().flatten();
                    let path = path.filter_map(|json| path_to(json, String::new(), &name)).next();
                    path.filter(|_| is_steady).map(|path| along(&old, path))
                }
                _ => excerpt([old, new, again].map(|it| words(&it.body))),
            },
            Aspect::Rows | Aspect::Cell => {
                let (query, gain) = telling_count(&name, [old, new, again].map(|it| &*it.writes))?;
                Some(Self::Count { query, gain })
            }
            _ if !is_steady => None,
            Aspect::Outcome if old.recipe.request.is_some() => Some(Self::Status(was?.into())),
            // A cookie's field is named in two words.
            Aspect::Header if !name.contains(' ') => Some(Self::Header(name, was.map(Into::into))),
            Aspect::Object if name.is_empty() || name.starts_with(['.', '[']) => {
                let fact = in_result(old, &name, was?)?;
                Some(Self::Result(name, fact))
            }
            _ => None,
        }
    }
}

#[allow(clippy::disallowed_methods, reason = "a body of bounded size, in safe Rust")]
fn parsed(record: &Record) -> Option<Json> {
    serde_json::from_str(&record.body).ok()
}

fn words(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The keys and indexes that lead from `json`, whose field is `own`, to the field `wanted`.
fn path_to(json: &Json, own: String, wanted: &str) -> Option<Vec<Json>> {
    let through = |step: Json, inner: &Json, name: String| {
        let rest = wanted.starts_with(&name).then(|| path_to(inner, name, wanted))??;
        Some([vec![step], rest].concat())
    };
    match json {
        _ if own == wanted => Some(Vec::new()),
        Json::Object(fields) => fields
            .iter()
            .find_map(|(key, it)| through(key.clone().into(), it, member_name(&own, key))),
        Json::Array(items) => (items.iter().enumerate())
            .find_map(|(at, it)| through(at.into(), it, format!("{own}[{at}]"))),
        _ => None,
    }
}

/// What `json` has at the end of the path, or at the place where it has no more of it.
fn along(mut json: &Json, mut path: Vec<Json>) -> Expected {
    let mut depth = 0;
    let member = |json, step: &Json| match step.as_str() {
        Some(key) => Json::get(json, key),
        None => Json::get(json, step.as_u64()? as usize),
    };
    while let Some(inner) = path.get(depth).and_then(|step| member(json, step)) {
        (json, depth) = (inner, depth + 1);
    }
    let fact = match (json, path.get(depth)) {
        (Json::Array(items), _) => Fact::HasLength(items.len()),
        (Json::Object(_), Some(Json::String(key))) => Fact::LacksKey(key.clone()),
        _ => Fact::Equals(json.clone()),
    };
    path.truncate(depth);
    Expected::Json(path, fact)
}

/// A part of one version's text that the other's lacks, from round the first place where they differ.
fn excerpt([old, new, again]: [String; 3]) -> Option<Expected> {
    let shared = old.chars().zip(new.chars()).take_while(|(one, other)| one == other).count();
    let candidates = [true, false].into_iter().flat_map(|is_there| {
        let text = if is_there { &old } else { &new };
        MARGINS.map(|(before, after)| {
            let part = text.chars().take(shared + after).skip(shared.saturating_sub(before));
            (String::from_iter(part), is_there)
        })
    });
    let telling = candidates.filter(|(part, is_there)| {
        [&old, &again, &new].map(|text| text.contains(part)) == [*is_there, *is_there, !is_there]
    });
    // A test's own ids may be random too, though both rounds draw the same ones.
    let has_an_id = |(part, _): &(String, bool)| tokens(part).any(is_random);
    telling.min_by_key(has_an_id).map(|(part, is_there)| Expected::Text { part, is_there })
}

/// `None` where the field's text is no source: it sums up its parts, or stands for an object.
fn in_result(record: &Record, name: &str, text: &str) -> Option<Fact<String>> {
    let has = |name: String| record.fields.get(&(Aspect::Object, name)).is_some();
    let length = (0..).take_while(|at| has(format!("{name}[{at}]"))).count();
    let is_a_part = |(aspect, other): &Name| {
        let rest = other.strip_prefix(name);
        *aspect == Aspect::Object && rest.is_some_and(|rest| rest.starts_with(['.', '[']))
    };
    let is_source = !text.contains('<') || text.starts_with('"');
    match () {
        () if name.contains("()") => None,
        () if text == counted(length, "item") => Some(Fact::HasLength(length)),
        () if record.fields.0.keys().any(is_a_part) => None,
        () => is_source.then(|| Fact::Equals(text.into())),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn about(old: Json, new: Json, name: &str) -> Expected {
        let path = [&old, &new].into_iter().find_map(|it| path_to(it, String::new(), name));
        along(&old, path.unwrap())
    }

    #[test]
    fn a_field_of_json_is_checked_as_far_as_the_old_answer_has_it() {
        let old = || json!({"data": [{"id": 1}], "a.b": null});
        let path = |steps: Json| steps.as_array().unwrap().clone();
        for (new, name, steps, fact) in [
            (old(), "data[0].id", json!(["data", 0, "id"]), Fact::Equals(json!(1))),
            (old(), "a.b", json!(["a.b"]), Fact::Equals(Json::Null)),
            (old(), "data", json!(["data"]), Fact::HasLength(1)),
            (json!({"data": [{}, {"id": 2}]}), "data[1].id", json!(["data"]), Fact::HasLength(1)),
            (
                json!({"data": [{"salt": "s"}]}),
                "data[0].salt",
                json!(["data", 0]),
                Fact::LacksKey("salt".into()),
            ),
        ] {
            assert_eq!(about(old(), new, name), Expected::Json(path(steps), fact), "{name}");
        }
    }

    #[test]
    fn an_excerpt_leaves_out_noise_and_can_be_one_that_only_the_new_text_has() {
        let page = |token: &str, rest: &str| format!("<input value={token}> Hello, {rest}");
        let found = excerpt([page("a1", "Ann."), page("a1", "Bob."), page("z9", "Ann.")]);
        assert_eq!(found, Some(Expected::Text { part: "Ann.".into(), is_there: true }));
        let [old, new] = ["Ann.", "Bob."].map(|name| page("0123456789abcdef", name));
        let found = excerpt([old.clone(), new, old]);
        assert_eq!(
            found,
            Some(Expected::Text { part: "abcdef> Hello, Ann.".into(), is_there: true })
        );
        let found = excerpt(["Hello", "Hello, root", "Hello"].map(String::from));
        assert_eq!(found, Some(Expected::Text { part: "Hello, root".into(), is_there: false }));
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]

        #[test]
        fn any_two_steady_texts_that_differ_get_an_excerpt(old in "[abé]{0,40}", new in "[abé]{0,40}") {
            prop_assume!(old != new);
            let found = excerpt([old.clone(), new.clone(), old.clone()]);
            let Some(Expected::Text { part, is_there }) = found else { panic!("{found:?}") };
            prop_assert_eq!([old.contains(&part), !new.contains(&part)], [is_there; 2]);
        }
    }
}
