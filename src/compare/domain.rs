//! Which inputs are near those that the code is known to take.
//!
//! A function that is only ever given positive numbers owes nothing to a caller who passes -1, so a
//! difference there is no evidence, unless the code itself has a case for it.
//!
//! - A place that has held four types takes any, and a type that was seen outranks one guessed from
//!   use.
//! - Zero, negative, empty, huge and oddly spelt values count when the patch edits a function and
//!   does not rewrite it. Those, and values of another type, also count when they reach lines that
//!   nothing nearer did.
//! - An empty input counts if the new code crashes on it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::parts::Slot;
use super::value::{Call, Value, Width};

const MANY_TYPES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    Near,
    /// A text or a collection with nothing in it, where only fuller ones were seen.
    Empty,
    /// Of a type that was seen there, but zero, negative, huge or oddly spelt.
    Edge,
    /// Of another type.
    Foreign,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Zero,
    Negative,
    NotFinite,
    Empty,
    /// It has a character of this class.
    Has(char),
}

#[derive(Clone, Default)]
struct Known {
    sorts: HashSet<u64>,
    features: HashSet<Feature>,
    largest: f64,
    fewest_entries: Option<usize>,
    /// It has held a real value, and not only ones that its type allows.
    is_seen: bool,
}

#[derive(Clone, Default)]
pub struct Domain {
    slots: HashMap<Slot, Known>,
    /// The classes of the characters that the code looks for.
    classes: BTreeSet<char>,
    largest_literal: f64,
}

fn class(c: char) -> char {
    match c {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        c if c.is_ascii() => c,
        _ => 'é',
    }
}

fn features(value: &Value) -> Vec<Feature> {
    let mut found = Vec::from_iter((value.length() == Some(0)).then_some(Feature::Empty));
    match (value, value.number()) {
        (_, Some(x)) if !x.is_finite() => found.push(Feature::NotFinite),
        (_, Some(0.0)) => found.push(Feature::Zero),
        (_, Some(..0.0)) => found.push(Feature::Negative),
        (Value::Text { v }, _) => found.extend(v.chars().map(class).map(Feature::Has)),
        (Value::Char { v }, _) => found.push(Feature::Has(class(*v))),
        _ => {}
    }
    found.dedup();
    found
}

impl Domain {
    pub fn expect_literal(&mut self, literal: &Value) {
        match literal {
            // A longer text is more likely a message than something to look for.
            Value::Text { v } if v.len() <= 12 => self.classes.extend(v.chars().map(class)),
            Value::Char { v } => self.classes.extend([class(*v)]),
            _ => {
                let size = literal.number().filter(|x| x.is_finite()).unwrap_or_default().abs();
                self.largest_literal = self.largest_literal.max(size);
            }
        }
    }

    /// Takes this call, and those like it, to be proper.
    pub fn learn(&mut self, call: &Call) {
        for part in call.parts() {
            let known = self.slots.entry(part.slot).or_default();
            known.is_seen = true;
            known.sorts.insert(part.value.sort());
            known.features.extend(features(part.value));
            let size = part.value.number().filter(|x| x.is_finite()).unwrap_or_default().abs();
            known.largest = known.largest.max(size);
            if let Value::Map { entries, .. } = part.value {
                let fewest = known.fewest_entries.unwrap_or(usize::MAX);
                known.fewest_entries = Some(fewest.min(entries.len()));
            }
        }
    }

    /// Takes only the types in this call to be proper. `guesses` says of each input of a call whether
    /// its type is a guess, which gives way to what was seen.
    pub fn learn_types(&mut self, call: &Call, guesses: &dyn Fn(&Call) -> Vec<bool>) {
        let guessed = guesses(call);
        for (at, (slot, value)) in call.inputs().into_iter().enumerate() {
            let is_seen = self.slots.get(&slot).is_some_and(|known| known.is_seen);
            if !(is_seen && guessed.get(at) == Some(&true)) {
                self.learn_type(slot, value, guesses);
            }
        }
    }

    fn learn_type(&mut self, slot: Slot, value: &Value, guesses: &dyn Fn(&Call) -> Vec<bool>) {
        self.slots.entry(slot).or_default().sorts.insert(value.sort());
        if let Value::Made { by, then } = value {
            std::iter::once(&**by).chain(then).for_each(|call| self.learn_types(call, guesses));
        } else {
            for (slot, value) in value.inner(slot) {
                self.learn_type(slot, value, guesses);
            }
        }
    }

    pub fn distance(&self, call: &Call) -> Distance {
        let unknown = Known::default();
        let each = call.parts().into_iter();
        each.map(|part| {
            self.distance_of(part.value, self.slots.get(&part.slot).unwrap_or(&unknown))
        })
        .max()
        .unwrap_or(Distance::Near)
    }

    fn distance_of(&self, value: &Value, known: &Known) -> Distance {
        let is_known = |value: &Value| known.sorts.contains(&value.sort());
        // A place that has held values of many types takes any.
        let is_typed = is_known(value) || !(1..MANY_TYPES).contains(&known.sorts.len());
        // Where all numbers are floats, a fraction is no other type.
        let is_akin = match value {
            Value::Float { .. } => is_known(&Value::int(0, Width::Any)),
            Value::Int { .. } => is_known(&Value::float(0.0)),
            _ => false,
        };
        if !is_typed {
            let is_double = matches!(value, Value::Int { width: Width::Double, .. });
            return if is_akin && is_double { Distance::Edge } else { Distance::Foreign };
        }
        let is_usual = |feature: &Feature| match feature {
            _ if known.features.contains(feature) => true,
            Feature::Zero => known.features.contains(&Feature::Negative),
            Feature::Has(class) => {
                self.classes.contains(class) || !known.is_seen && "aA0 ".contains(*class)
            }
            _ => false,
        };
        let room = 20.0 * known.largest.max(self.largest_literal).max(5.0);
        let is_huge = value.number().is_some_and(|x| x.abs() > room);
        let lacks_a_key = matches!(value, Value::Map { entries, .. } if Some(entries.len()) < known.fewest_entries);
        match features(value).iter().all(is_usual) && !is_huge && !lacks_a_key {
            true => Distance::Near,
            false if value.length() == Some(0) && !lacks_a_key => Distance::Empty,
            false => Distance::Edge,
        }
    }
}
