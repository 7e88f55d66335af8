//! Puts a difference between two trials into words.

use super::copies::COPIES;
use super::fields::{Aspect, Name};
use super::visit::{Recipe, Record};
use crate::compare::harness::Harness;
use crate::judge::behaviour::Difference;
use crate::text::Untrusted;

/// Of two long values, so much is shown before and after the place where they first differ.
const BEFORE: usize = 30;
const AFTER: usize = 70;

/// What a test can ask of the old code's answer.
pub enum Expected<'a> {
    Status(&'a str),
    /// The body holds this text.
    Text(&'a str),
    /// The call gives this value, which is source.
    Result(&'a str),
    /// Anything else, in words.
    Other(&'a str),
}

/// `GET /items/7 as user 2`.
fn told(recipe: &Recipe) -> String {
    let steps = recipe.steps.iter().map(|(words, _)| words.as_str()).filter(|it| !it.is_empty());
    format!("{} {}", recipe.subject, Vec::from_iter(steps).join(", ")).trim_end().into()
}

/// The part of each text round the first place where they differ.
fn excerpts(texts: [&str; 2]) -> [(&str, String); 2] {
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let is_short = texts.iter().all(|text| text.chars().count() <= BEFORE + AFTER);
    texts.map(|text| {
        let offset = |count: usize| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
        let (start, end) = match is_short {
            true => (0, text.len()),
            false => (offset(shared.saturating_sub(BEFORE)), offset(shared + AFTER)),
        };
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        let part = &text[start..end];
        (
            part,
            format!("{}{}{}", dots(start > 0), part.replace('\n', "\\n"), dots(end < text.len())),
        )
    })
}

/// The caller adds the place.
pub fn difference(records: &[Record; 2], field: &Name, harness: &dyn Harness) -> Difference {
    let texts = records.each_ref().map(|record| record.fields.get(field));
    let [(part, old), (_, new)] = excerpts(texts.map(Option::unwrap_or_default));
    let (aspect, name) = field;
    let say = |text: Option<&str>, shown: &str| match (aspect, text) {
        (Aspect::Rows, Some(_)) => format!("{shown} in {name}"),
        (Aspect::Rows, None) => format!("no write to {name}"),
        (Aspect::Growth, _) => format!("{shown} more queries for each {COPIES} more rows"),
        (Aspect::Cell, None) => format!("{name} untouched"),
        (_, None) if name.is_empty() => "another kind of answer".into(),
        (_, None) => format!("no {name}"),
        (_, Some("")) if name.is_empty() => "empty".into(),
        (_, Some(_)) if name.is_empty() => shown.into(),
        (Aspect::Object, Some(_)) if name.starts_with(['.', '[']) => {
            format!("result{name}: {shown}")
        }
        (_, Some(_)) => format!("{name}: {shown}"),
    };
    let (was, recipe) = (say(texts[0], &old), &records[0].recipe);
    let expected = match aspect {
        Aspect::Outcome if recipe.request.is_some() => Expected::Status(part),
        Aspect::Body if name.is_empty() && !part.is_empty() => Expected::Text(part),
        Aspect::Object if name.is_empty() && texts[0] == Some(part) => Expected::Result(part),
        _ => Expected::Other(&was),
    };
    let test = harness.inside().map(|inside| inside.write_test(recipe, &expected));
    Difference {
        call: Untrusted::new(told(recipe)),
        new: Untrusted::new(say(texts[1], &new)),
        test: Untrusted::new(test.unwrap_or_default()),
        old: Untrusted::new(was),
        ..Difference::default()
    }
}

impl Recipe {
    /// What a test has to set up, one line for each.
    pub fn preparations(&self) -> Vec<String> {
        let steps = self.steps.iter().filter(|(words, _)| !words.is_empty());
        let lines = steps.flat_map(|(words, statements)| match &statements[..] {
            [statement] => [statement.clone()],
            _ => [words.clone()],
        });
        let first = format!(
            "In {}, in place of its own {}.",
            self.test,
            self.request.as_ref().map_or("call", |_| "request")
        );
        [first].into_iter().chain(lines).map(|line| line.replace(['\n', '\r'], "\\n")).collect()
    }
}
