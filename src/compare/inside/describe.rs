//! Puts a difference between two trials into words.

use super::copies::COPIES;
use super::expected::Expected;
use super::fields::{Aspect, Name};
use super::visit::Record;
use crate::compare::harness::Harness;
use crate::judge::behaviour::Difference;
use crate::text::Untrusted;

/// Of two long values, so much is shown before and after the place where they first differ.
const BEFORE: usize = 30;
const AFTER: usize = 70;

/// The part of each text round the first place where they differ.
fn excerpts(texts: [&str; 2]) -> [String; 2] {
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let is_short = texts.iter().all(|text| text.chars().count() <= BEFORE + AFTER);
    texts.map(|text| {
        let offset = |count: usize| text.char_indices().nth(count).map_or(text.len(), |(at, _)| at);
        let (start, end) = match is_short {
            true => (0, text.len()),
            false => (offset(shared.saturating_sub(BEFORE)), offset(shared + AFTER)),
        };
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        let part = text[start..end].replace('\n', "\\n");
        format!("{}{part}{}", dots(start > 0), dots(end < text.len()))
    })
}

/// `again` is the old code's record from the second round. The caller adds the place.
pub fn difference(
    records: &[Record; 2],
    again: &Record,
    field: &Name,
    harness: &dyn Harness,
) -> Difference {
    let texts = records.each_ref().map(|record| record.fields.get(field));
    let [old, new] = excerpts(texts.map(Option::unwrap_or_default));
    let (aspect, name) = field;
    let say = |text: Option<&str>, shown: &str| match (aspect, text) {
        (Aspect::Rows, Some(_)) => format!("{shown} in {name}"),
        (Aspect::Rows, None) => format!("no write to {name}"),
        (Aspect::Growth, _) => format!("{shown} more queries for each {COPIES} more rows"),
        (Aspect::Cell | Aspect::Store, None) if !name.starts_with("calls of ") => {
            format!("{name} untouched")
        }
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
    let expected = Expected::of(records, again, field);
    let test = harness.inside().map(|inside| recipe.pasted(inside, expected.as_ref(), &was));
    Difference {
        call: Untrusted::new(recipe.told()),
        new: Untrusted::new(say(texts[1], &new)),
        test: Untrusted::new(test.unwrap_or_default()),
        old: Untrusted::new(was),
        ..Difference::default()
    }
}
