//! Calls that pile something up as high as a number in the code: a method's calls, a list's items
//! or a text's words. Random variation seldom counts to ten.

use std::iter::repeat_n;

use crate::compare::value::{Call, Value};

const MOST_NUMBERS: usize = 3;
const HIGHEST: f64 = 400.0;

/// The heights around the first of these literals that can be a count.
pub fn heights(literals: &[Value]) -> Vec<usize> {
    let counts = literals.iter().filter_map(Value::number);
    let counts = counts.filter(|it| it.fract() == 0.0 && (3.0..=HIGHEST).contains(it));
    counts.take(MOST_NUMBERS).flat_map(|it| it as usize - 1..=it as usize + 1).collect()
}

/// The call with one of its inputs at this height. `steps` are methods of its receiver, and `marks`
/// may separate words.
pub fn piled(call: &Call, height: usize, steps: &[Call], marks: &[&str]) -> Vec<Call> {
    let mut all = Vec::new();
    for (at, (_, input)) in call.inputs().into_iter().enumerate() {
        let piles: Vec<Value> = match input {
            Value::Made { by, .. } if at == 0 && call.receiver.is_some() => (steps.iter())
                .map(|step| Value::Made { by: by.clone(), then: vec![step.clone(); height] })
                .collect(),
            Value::Seq { kind, items, fixed: false } if !items.is_empty() => {
                vec![Value::seq(kind, items.iter().cycle().take(height).cloned().collect())]
            }
            Value::Text { v } => {
                let letter = v.chars().find(|it| it.is_alphanumeric()).unwrap_or('a').to_string();
                let words = Vec::from_iter(repeat_n(letter, height));
                [""].iter().chain(marks).map(|mark| Value::text(words.join(mark))).collect()
            }
            _ => Vec::new(),
        };
        all.extend(piles.into_iter().map(|pile| call.with(&[at], pile)));
    }
    all
}
