//! Puts calls and their outcomes into words, in the language of the code.

use std::collections::{BTreeMap, BTreeSet};

use super::difference::{Aspect, bare, error_codes, same};
use super::harness::{Entry, Harness, Job};
use super::pair::Shown;
use super::protocol::{Observation, Outcome};
use super::replay::Suspect;
use super::value::{Call, Value};
use crate::judge::behaviour::Difference;
use crate::text::{Untrusted, shown};

const LONGEST: usize = 2_000;
/// A verdict shows only an excerpt of a longer value.
const LONGEST_IN_OWN_ORDER: usize = 160;

pub struct Describer<'a> {
    pub harness: &'a dyn Harness,
    pub job: &'a Job<'a>,
}

fn cut(text: String) -> Untrusted {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => Untrusted::new(format!("{}…", &text[..end])),
        None => Untrusted::new(text),
    }
}

/// Cuts two texts so that both keep the place where they first differ.
fn cut_around_difference(texts: [String; 2]) -> [Untrusted; 2] {
    let pairs = texts[0].chars().zip(texts[1].chars());
    let shared = pairs.take_while(|(one, other)| one == other).count();
    texts.map(|text| match shared.checked_sub(LONGEST / 2) {
        Some(skipped) if skipped > 0 => {
            cut(format!("…{}", String::from_iter(text.chars().skip(skipped))))
        }
        _ => cut(text),
    })
}

fn value_of(seen: &mut Observation, aspect: Aspect) -> Option<&mut Value> {
    match (aspect, &mut seen.outcome) {
        (Aspect::Outcome, Outcome::Returned { value }) => Some(value),
        (Aspect::Input(index), _) => seen.after.get_mut(index),
        _ => None,
    }
}

/// Reorders the fields, entries and members of two values, whose order is not compared, so that
/// those which differ come first and the others follow in one order.
fn put_differences_first(one: &mut Value, other: &mut Value) {
    match (one, other) {
        // The fields of a tuple struct are numbered, and are written by position.
        (Value::Record { fields: one, .. }, Value::Record { fields: other, .. })
            if one.iter().all(|(name, _)| name != "0") =>
        {
            // A field that only one version has is not a difference.
            reorder(one, other, false);
        }
        (Value::Map { entries: one, .. }, Value::Map { entries: other, .. }) => {
            reorder(one, other, true);
        }
        (Value::Set { items: one, .. }, Value::Set { items: other, .. }) => {
            let shared: BTreeSet<Value> =
                one.iter().filter(|item| other.contains(item)).cloned().collect();
            for items in [one, other] {
                items.sort_by_cached_key(|item| (shared.contains(item), item.clone()));
            }
        }
        (Value::Seq { items: one, .. }, Value::Seq { items: other, .. }) => {
            one.iter_mut().zip(other).for_each(|(one, other)| put_differences_first(one, other));
        }
        (Value::Variant { fields: one, .. }, Value::Variant { fields: other, .. }) => {
            one.iter_mut()
                .zip(other)
                .for_each(|(one, other)| put_differences_first(&mut one.1, &mut other.1));
        }
        _ => {}
    }
}

fn reorder<K: Ord + Clone>(
    one: &mut [(K, Value)],
    other: &mut [(K, Value)],
    lone_key_differs: bool,
) {
    let mut differs = BTreeMap::new();
    for (key, value) in one.iter_mut() {
        if let Some((_, counterpart)) = other.iter_mut().find(|(other, _)| other == key) {
            differs.insert(key.clone(), !same(value, counterpart));
            put_differences_first(value, counterpart);
        }
    }
    for entries in [one, other] {
        entries.sort_by_cached_key(|(key, _)| {
            (!differs.get(key).unwrap_or(&lone_key_differs), key.clone())
        });
    }
}

fn error_name(kind: &str) -> &str {
    bare(kind.split(' ').next().unwrap_or_default())
}

/// `an error (Denied, status 403)`.
pub fn an_error(kind: &str) -> String {
    let codes = error_codes(kind).map(|(name, code)| format!(", {name} {code}"));
    format!("an error ({}{})", error_name(kind), String::from_iter(codes))
}

/// Why an outcome of the old code was of no use for comparing.
pub fn obstacle(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Crashed { kind } => {
            format!("the old code failed on every input, first with {}", error_name(kind))
        }
        Outcome::GaveUp { why } => format!("the old code {why}"),
        Outcome::Unfit { why } => format!("it could not be called: {why}"),
        Outcome::Returned { .. } | Outcome::Refused { .. } => String::new(),
    }
}

impl Describer<'_> {
    pub fn call(&self, call: &Call) -> String {
        self.harness.write_call(call, self.job)
    }

    fn outcome(&self, outcome: &Outcome) -> String {
        match outcome {
            Outcome::Returned { value } => self.harness.write_value(value),
            Outcome::Refused { kind } | Outcome::Crashed { kind } => an_error(kind),
            Outcome::Unfit { why } | Outcome::GaveUp { why } => why.clone(),
        }
    }

    fn aspect(&self, entry: &Entry, call: &Call, aspect: Aspect, seen: &Observation) -> String {
        match aspect {
            Aspect::Outcome => self.outcome(&seen.outcome),
            Aspect::Order => {
                let keys = seen.keys_in_order().map(|keys| self.harness.write_value(&keys));
                format!("in the order {}", keys.unwrap_or_default())
            }
            Aspect::Output => format!("printing {:?}", seen.output),
            Aspect::Input(index) => {
                let name = match index.checked_sub(call.receiver.iter().count()) {
                    None => Some("the receiver"),
                    Some(at) if at >= call.args.len() => Some(&*call.named[at - call.args.len()].0),
                    Some(at) => entry.definition.parameter_at(at).map(|found| &*found.name),
                };
                let value = self.harness.write_value(&seen.after[index]);
                format!("leaving {} as {value}", name.unwrap_or("an argument"))
            }
        }
    }

    fn about(entry: &Entry) -> Difference {
        Difference {
            path: shown(&entry.path),
            line: Some(*entry.definition.lines.start()),
            function: Untrusted::new(&entry.definition.name),
            ..Difference::default()
        }
    }

    pub fn difference(&self, entry: &Entry, shown: &Shown) -> Difference {
        let (call, before) = shown.calls.split_last().expect("a difference has a call");
        let said = match before {
            [] => self.call(call),
            [one] => format!("{}; {}", self.call(one), self.call(call)),
            more => format!("{} after {} other calls", self.call(call), more.len()),
        };
        let describe = |seen: &Observation| self.aspect(entry, call, shown.aspect, seen);
        let mut seen = [shown.old.clone(), shown.new.clone()];
        if seen.iter().any(|seen| describe(seen).len() > LONGEST_IN_OWN_ORDER)
            && let [Some(old), Some(new)] = seen.each_mut().map(|seen| value_of(seen, shown.aspect))
        {
            put_differences_first(old, new);
        }
        let [old, mut new] = cut_around_difference(seen.each_ref().map(describe));
        if shown.is_erratic {
            new = Untrusted::new(format!("sometimes {}", new.raw()));
        }
        let output_differs = shown.aspect == Aspect::Output;
        let expected = Observation { output_differs, ..shown.old.clone() };
        Difference {
            call: cut(said),
            old,
            new,
            test: Untrusted::new(self.harness.write_test(&shown.calls, &expected, self.job)),
            ..Self::about(entry)
        }
    }

    /// `old` is the answer under test, and `new` the answer outside.
    pub fn suspect(&self, entry: &Entry, suspect: &Suspect) -> Difference {
        self.outcomes(entry, &suspect.call, &suspect.under_test, &suspect.outside.outcome)
    }

    pub fn outcomes(&self, entry: &Entry, call: &Call, old: &Outcome, new: &Outcome) -> Difference {
        let (old, new) = (cut(self.outcome(old)), cut(self.outcome(new)));
        Difference { call: cut(self.call(call)), old, new, ..Self::about(entry) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_that_differs_comes_first_whatever_the_order_was() {
        let map = |entries: [(&str, &str); 3]| {
            let entries = entries.map(|(key, text)| (Value::text(key), Value::text(text))).into();
            Value::seq("", vec![Value::Map { kind: String::new(), entries }])
        };
        let mut old = map([("b", ""), ("a", ""), ("c", "old")]);
        let mut new = map([("a", ""), ("c", "new"), ("b", "")]);
        put_differences_first(&mut old, &mut new);
        assert_eq!([old, new], ["old", "new"].map(|text| map([("c", text), ("a", ""), ("b", "")])));
    }

    #[test]
    fn a_difference_at_the_end_of_a_long_text_is_kept() {
        let texts = ["1", "2"].map(|end| "é".repeat(3 * LONGEST) + end);
        let [old, new] = cut_around_difference(texts);
        assert!(old.raw().starts_with('…') && old.raw().ends_with('1') && new.raw().ends_with('2'));
    }
}
