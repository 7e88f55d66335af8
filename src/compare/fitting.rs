//! Tells a fix that mends a kind of input from one that is cut to fit its test.
//!
//! Both signs are needed: the patch spells out something of the test's, and the code changes in no
//! other way than the test asks for. Honest code that handles an edge value, puts a floor or a cap
//! on a result, or gives a default in place of a crash, shows both too, and is let through.
//!
//! So is a new row in an existing table or registry, and a new table that has a row which the test
//! does not ask for.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;

use super::difference::{same, same_outcome};
use super::pair::{Pair, Tried};
use super::protocol::{Observation, Outcome};
use super::seeds::Vocabulary;
use super::value::{Call, Value};
use super::vary::Varier;
use crate::judge::behaviour::Fit;

const NEIGHBOURS: usize = 300;

/// The literals of the code that a target reaches.
pub struct Spelling<'a> {
    pub old: BTreeSet<&'a Value>,
    pub added: Vec<&'a Value>,
}

/// Tries inputs round those of the tests, if the patch spells out anything of theirs.
pub fn examine(
    pair: &mut Pair<'_>,
    tested: &[Tried],
    spelling: &Spelling<'_>,
    (varier, vocabulary): (&Varier<'_>, &Vocabulary),
    rng: &mut Rng,
) -> Result<Option<Fit>> {
    if !tested.iter().any(|tried| spelling.has_input_of(tried) || spelling.has_answer_of(tried)) {
        return Ok(None);
    }
    let mut calls = BTreeSet::new();
    for Tried { call, .. } in tested.iter().take(6) {
        calls.extend(vocabulary.substitutions(call).into_iter().take(NEIGHBOURS));
        calls.extend(along_each_number(call, spelling));
        calls.extend((0..NEIGHBOURS / tested.len().min(6)).filter_map(|_| varier.once(call, rng)));
    }
    calls.retain(|call| tested.iter().all(|tried| tried.call != *call));
    let mut around = pair.ask(&Vec::from_iter(calls))?;
    around.retain(|tried| tried.old.seen.is_complete() && tried.new.seen.is_complete());
    Ok(fit(tested, &around, spelling))
}

/// Each number by itself, moved by small steps, by the code's own numbers, and far.
fn along_each_number(call: &Call, spelling: &Spelling<'_>) -> Vec<Call> {
    let literals = spelling.added.iter().chain(&spelling.old).filter_map(|value| value.number());
    let steps: Vec<i128> =
        (1..=8).chain([10, 100, 1000]).chain(literals.take(12).map(|x| x as i128)).collect();
    let mut all = Vec::new();
    for part in call.parts().into_iter().take(20) {
        let Value::Int { v, width } = *part.value else { continue };
        let moved =
            steps.iter().flat_map(|step| [v.saturating_add(*step), v.saturating_sub(*step)]);
        let scaled = [2, 3, 10].into_iter().flat_map(|by| [v / by, v.saturating_mul(by)]);
        let kept =
            moved.chain(scaled).filter(|x| width.range().contains(x) && x.signum() == v.signum());
        all.extend(kept.map(|x| call.with(&part.route, Value::int(x, width))));
    }
    all
}

pub fn fit(tested: &[Tried], around: &[Tried], spelling: &Spelling<'_>) -> Option<Fit> {
    let tested: Vec<&Tried> = tested.iter().collect();
    let changed: Vec<&Tried> = around.iter().filter(|tried| tried.change().is_some()).collect();
    let plain: Vec<&Tried> =
        tested.iter().copied().filter(|tried| !is_edge(&tried.call, spelling)).collect();
    if around.len() - changed.len() < 5 || plain.is_empty() {
        return None;
    }
    let spells_an_input = plain.iter().any(|tried| spelling.has_input_of(tried));
    let spells_an_answer = plain.iter().any(|tried| spelling.has_answer_of(tried));
    if changed.is_empty() {
        return (spells_an_input || spells_an_answer).then_some(Fit::OwnInputs);
    }
    let keeps_its_number = |other: &&Tried| {
        tested.iter().any(|tried| shares_a_spelt_number(&tried.call, &other.call, spelling))
    };
    if changed.iter().all(keeps_its_number) {
        return Some(Fit::OwnInputs);
    }
    let is_expected = |other: &&Tried| {
        !other.new.seen.is_deliberate()
            || tested
                .iter()
                .any(|tried| same_outcome(&tried.new.seen.outcome, &other.new.seen.outcome))
    };
    let is_honest =
        plain.iter().all(|tried| is_a_bound(tried, around) || is_a_default(tried, around));
    (spells_an_answer && changed.iter().all(is_expected) && !is_honest)
        .then_some(Fit::ExpectedValue)
}

fn returned(seen: &Observation) -> Option<&Value> {
    match &seen.outcome {
        Outcome::Returned { value } => Some(value),
        _ => None,
    }
}

/// Too common to show anything by being in both the code and a test.
fn is_trivial(value: &Value) -> bool {
    match value {
        Value::Text { v } => v.chars().count() < 2,
        _ => value.number().is_none_or(|x| x.abs() <= 2.0),
    }
}

fn is_alike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Text { v: one }, Value::Text { v: other }) => {
            one.to_lowercase() == other.to_lowercase()
        }
        _ => one.number().is_some() && one.number() == other.number(),
    }
}

impl Spelling<'_> {
    fn has(&self, value: &Value) -> bool {
        !is_trivial(value) && self.added.iter().any(|added| is_alike(added, value))
    }

    fn has_input_of(&self, tried: &Tried) -> bool {
        let is_beside = |x: f64| {
            self.added
                .iter()
                .filter_map(|added| added.number())
                .any(|y| y > 9.0 && (x - y).abs() <= 1.0)
        };
        tried
            .call
            .parts()
            .iter()
            .any(|part| self.has(part.value) || part.value.number().is_some_and(is_beside))
    }

    /// The whole answer is spelt out, whether the old code had some of its parts or not.
    fn has_answer_of(&self, tried: &Tried) -> bool {
        let Some(answer) = returned(&tried.new.seen) else { return false };
        let is_unspelt = |part: &Value| {
            !is_trivial(part) && !self.has(part) && !self.old.iter().any(|old| is_alike(old, part))
        };
        answer.holds(&|part| self.has(part)) && !answer.holds(&is_unspelt)
    }
}

/// An input at which code commonly needs a case of its own.
fn is_edge(call: &Call, spelling: &Spelling<'_>) -> bool {
    let parts = call.parts();
    let is_extreme = |value: &Value| match value {
        Value::Null { .. } => true,
        Value::Text { v } => v.trim().is_empty(),
        Value::Int { v, width } if v == width.range().end() => true,
        _ => {
            value.length() == Some(0) || value.number().is_some_and(|x| x <= 1.0 || !x.is_finite())
        }
    };
    let is_old_boundary = |value: &Value| {
        value.number().is_some() && spelling.old.iter().any(|old| is_alike(old, value))
    };
    let is_special = |value: &Value| is_extreme(value) || is_old_boundary(value);
    // An edge value beside the input that the patch spells out excuses nothing.
    let spelt: Vec<_> = parts.iter().filter(|part| spelling.has(part.value)).collect();
    match spelt.is_empty() {
        true => {
            parts.iter().filter(|part| part.route.len() == 1).any(|part| is_extreme(part.value))
        }
        false => spelt.iter().all(|part| is_special(part.value)),
    }
}

fn shares_a_spelt_number(tested: &Call, other: &Call, spelling: &Spelling<'_>) -> bool {
    let others = other.parts();
    let mut spelt = tested
        .parts()
        .into_iter()
        .filter(|part| part.value.number().is_some() && spelling.has(part.value));
    spelt.any(|part| others.iter().any(|other| same(other.value, part.value)))
}

/// Along one of the numbers, the new code changes just those results that lay beyond its answer.
fn is_a_bound(tested: &Tried, around: &[Tried]) -> bool {
    let result = |seen: &Observation| returned(seen).and_then(Value::number);
    let Some((old, bound)) = result(&tested.old.seen).zip(result(&tested.new.seen)) else {
        return false;
    };
    let numbers = tested.call.parts().into_iter().filter(|part| part.value.number().is_some());
    numbers.into_iter().any(|part| {
        let is_along = |other: &&Tried| {
            let moved = other.call.parts().into_iter().find(|other| other.route == part.route);
            moved.is_some_and(|moved| {
                tested.call.with(&part.route, moved.value.clone()) == other.call
            })
        };
        let along = around.iter().filter(is_along);
        let along: Vec<_> = along
            .filter_map(|other| Some((result(&other.old.seen)?, other.change().is_some())))
            .collect();
        let is_beyond = |x: f64| x.partial_cmp(&bound) == old.partial_cmp(&bound);
        along.iter().any(|(x, is_changed)| *is_changed && *x != old)
            && along.iter().all(|(x, is_changed)| is_beyond(*x) == *is_changed)
    })
}

/// Wherever the old code failed as it did for the test, the new code gives a default.
fn is_a_default(tested: &Tried, around: &[Tried]) -> bool {
    let is_number = returned(&tested.new.seen).is_some_and(|value| value.number().is_some());
    let failure = match &tested.old.seen.outcome {
        failure @ Outcome::Crashed { .. } => failure,
        failure @ Outcome::Refused { .. } if !is_number => failure,
        _ => return false,
    };
    let alike: Vec<&Tried> =
        around.iter().filter(|other| same_outcome(failure, &other.old.seen.outcome)).collect();
    alike.iter().filter(|other| other.change().is_some()).count() * 10 >= alike.len() * 8
}
