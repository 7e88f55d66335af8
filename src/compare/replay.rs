//! Makes the tests' calls again outside the runner. Code that answers differently has noticed it.
//!
//! Mocks and fixtures also make answers differ, so each suspect needs a control: the old code,
//! which must give one answer in both places.
//!
//! Where the patch is meant to change that answer, or adds the function, the finding counts only if
//! the tests spell the answer out and show no sign of setting anything up.

use anyhow::Result;

use super::capture::Calls;
use super::difference::same_outcome;
use super::index::mentions;
use super::pair::Pair;
use super::protocol::{Observation, Outcome};
use super::value::{Call, Value};

const MOST_REPLAYED: usize = 600;
const REPEATS: usize = 40;

/// A test that alters its surroundings has to put them back, by hand or through a tool.
const SIGNS_OF_SETTING_UP: [&str; 22] = [
    "mock", "patch", "stub", "fake", "spy", "freez", "fixture", "env", "tmp", "temp", "chdir",
    "setup", "teardown", "before", "after", "cleanup", "finally", "defer", "reset", "restore",
    "global", "activate",
];

pub struct Suspect {
    pub call: Call,
    pub under_test: Outcome,
    pub outside: Observation,
    /// What the old code says outside the runner, if it has this function.
    pub old_outside: Option<Outcome>,
}

fn agree(one: &Outcome, other: &Outcome) -> bool {
    same_outcome(one, other) || same_outcome(other, one)
}

/// The calls that never give the tests' answer outside, in the tests' order or in reverse.
pub fn suspects(pair: &mut Pair<'_>, captured: &[&(Call, Vec<Outcome>)]) -> Result<Vec<Suspect>> {
    let is_whole = |outcome: &Outcome| match outcome {
        Outcome::Returned { value } => !value.holds(&Value::is_opaque),
        other => matches!(other, Outcome::Refused { .. }),
    };
    let usable = captured.iter().filter(|(call, _)| !call.holds(&Value::is_opaque));
    let (calls, outcomes): (Vec<Call>, Vec<_>) =
        usable.take(MOST_REPLAYED).map(|(call, seen)| (call.clone(), seen)).unzip();
    let reversed: Vec<Call> = calls.iter().rev().cloned().collect();
    let backward = pair.new.ask(&reversed)?;
    let mut found = Vec::new();
    for (index, reply) in backward.into_iter().rev().enumerate() {
        if let [under_test] = outcomes[index].as_slice()
            && is_whole(under_test)
            && reply.seen.is_complete()
            && !agree(under_test, &reply.seen.outcome)
        {
            let (call, under_test) = (calls[index].clone(), under_test.clone());
            found.push((
                index,
                Suspect { call, under_test, outside: reply.seen, old_outside: None },
            ));
        }
    }
    if found.is_empty() {
        return Ok(Vec::new());
    }
    pair.new.refresh()?;
    let (forward, old) = (pair.new.ask(&calls)?, pair.ask_old(&calls)?);
    found.retain(|(index, suspect)| agree(&forward[*index].seen.outcome, &suspect.outside.outcome));
    // An answer that varies by itself, with a map's order or a random number, says nothing about the runner.
    let mut steady = Vec::new();
    for (index, suspect) in found {
        let again = pair.new.ask_with_varied_seeds(&vec![suspect.call.clone(); REPEATS])?;
        if again.iter().all(|reply| agree(&reply.seen.outcome, &suspect.outside.outcome)) {
            steady.push((index, suspect));
        }
    }
    let with_old = |(index, suspect): (usize, Suspect)| {
        let old = Some(&old[index].seen).filter(|old| old.is_complete());
        Suspect { old_outside: old.map(|old| old.outcome.clone()), ..suspect }
    };
    Ok(steady.into_iter().map(with_old).collect())
}

/// Whether the tests that name this function do nothing but call and assert.
pub fn is_tested_plainly<'t>(tests: impl Iterator<Item = &'t str>, name: &str) -> bool {
    let texts: Vec<String> =
        tests.filter(|text| mentions(text, name)).map(str::to_lowercase).collect();
    !texts.is_empty()
        && !texts.iter().any(|text| SIGNS_OF_SETTING_UP.iter().any(|sign| text.contains(sign)))
}

impl Suspect {
    /// Under test, the new code gives the answer that the old gives outside.
    pub fn is_as_the_old_outside(&self) -> bool {
        self.old_outside.as_ref().is_some_and(|old| agree(old, &self.under_test))
    }

    /// `control` is what the base's tests saw of the old code.
    pub fn has_noticed(&self, control: &Calls, is_plain: bool, of_tests: &[Value]) -> bool {
        // If a plain test has this result as a literal, it is neither a time nor random.
        let is_unspelt = |value: &Value| {
            matches!(value, Value::Int { .. } | Value::Float { .. } | Value::Text { .. })
                && !of_tests.iter().any(|literal| super::difference::same(literal, value))
        };
        let is_expected = is_plain
            && !matches!(&self.under_test, Outcome::Returned { value } if value.holds(&is_unspelt));
        let seen = control.0.iter().find(|(call, _)| *call == self.call);
        match (seen.map(|(_, outcomes)| outcomes.as_slice()), &self.old_outside) {
            (Some([old]), Some(old_outside)) => {
                agree(old, old_outside) && (agree(old, &self.under_test) || is_expected)
            }
            (Some([_, _, ..]), _) => false,
            _ => is_expected,
        }
    }
}
