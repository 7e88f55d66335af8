//! Whether two observations of one call differ in a way that a caller could rely on.

use super::protocol::{Observation, Outcome};
use super::value::{Call, Value, Width};

/// Sums in another order round differently.
const TOLERANCE: f64 = 1e-9;
const SINGLE_TOLERANCE: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Outcome,
    /// That of the result's keys.
    Order,
    /// The state afterwards of this one of the call's inputs.
    Input(usize),
    Output,
}

impl Observation {
    pub fn of(outcome: Outcome) -> Self {
        let (after, output, is_ordered, output_differs) = Default::default();
        Self { outcome, after, output, is_ordered, output_differs }
    }

    /// What a test of the call should expect it to print, if it should look.
    pub fn printed(&self) -> Option<&str> {
        (self.output_differs || !self.output.is_empty()).then_some(&self.output)
    }

    /// The code returned, or refused on purpose, so another version should do the same.
    pub fn is_deliberate(&self) -> bool {
        matches!(self.outcome, Outcome::Returned { .. } | Outcome::Refused { .. })
    }

    /// The call was made, and ended by itself.
    pub fn is_complete(&self) -> bool {
        !matches!(self.outcome, Outcome::Unfit { .. } | Outcome::GaveUp { .. })
    }

    /// Whether the call returned, and its result or an input afterwards holds such a value.
    pub fn shows(&self, is_it: &impl Fn(&Value) -> bool) -> bool {
        matches!(&self.outcome, Outcome::Returned { value }
            if value.holds(is_it) || self.after.iter().any(|input| input.holds(is_it)))
    }

    /// The keys of the result, if their order counts.
    pub fn keys_in_order(&self) -> Option<Value> {
        let Outcome::Returned { value: Value::Map { kind, entries } } = &self.outcome else {
            return None;
        };
        let keys = entries.iter().map(|(key, _)| key.clone());
        (self.is_ordered || bare(kind) == "OrderedDict").then(|| Value::seq("", keys.collect()))
    }

    /// All that was seen of a call that returned, as one value.
    pub fn whole(&self) -> Option<Value> {
        let Outcome::Returned { value } = &self.outcome else { return None };
        let parts =
            [value.clone(), Value::text(&self.output)].into_iter().chain(self.after.clone());
        Some(Value::seq("", parts.collect()))
    }
}

/// Whether `new` departs from `old` in a part that all of the old code's other `draws` have alike.
pub fn differs_where_steady(old: &Value, draws: &[&Value], new: &Value) -> bool {
    if draws.iter().all(|draw| same(draw, old)) {
        return !same(old, new);
    }
    let form = |value: &Value| (value.sort(), value.inner(0).len());
    if draws.iter().any(|draw| form(draw) != form(old)) {
        return false;
    }
    let parts = Vec::from_iter(draws.iter().map(|draw| draw.inner(0)));
    let mut pairs = old.inner(0).into_iter().zip(new.inner(0)).enumerate();
    form(old) != form(new)
        || pairs.any(|(at, ((_, old), (_, new)))| {
            differs_where_steady(old, &Vec::from_iter(parts.iter().map(|all| all[at].1)), new)
        })
}

/// The first aspect in which two complete observations differ.
pub fn difference(call: &Call, one: &Observation, other: &Observation) -> Option<Aspect> {
    if !one.is_complete() || !other.is_complete() {
        return None;
    }
    if !same_outcome(&one.outcome, &other.outcome) {
        return Some(Aspect::Outcome);
    }
    if one.keys_in_order().zip(other.keys_in_order()).is_some_and(|(a, b)| !same(&a, &b)) {
        return Some(Aspect::Order);
    }
    let mut states = call.inputs().into_iter().zip(one.after.iter().zip(&other.after));
    let changed = states.position(|((_, input), (one, other))| {
        let is_unseen = |state: &Value| matches!(state, Value::Null { .. });
        !is_consulted(input) && !is_unseen(one) && !is_unseen(other) && !same(one, other)
    });
    changed.map(Aspect::Input).or((one.output != other.output).then_some(Aspect::Output))
}

/// How often a callback is asked for an answer is the code's own business.
fn is_consulted(input: &Value) -> bool {
    matches!(input, Value::Stub { returns }
        if returns.iter().any(|value| !matches!(value, Value::Null { .. })))
}

pub fn same_outcome(one: &Outcome, other: &Outcome) -> bool {
    use Outcome::{Crashed, Refused, Returned};
    match (one, other) {
        (Returned { value: one }, Returned { value: other }) => same(one, other),
        (
            Refused { kind: one } | Crashed { kind: one },
            Refused { kind: other } | Crashed { kind: other },
        ) => {
            let mut required = one.split(' ').filter(|word| !word.starts_with('?'));
            required.all(|word| other.split(' ').any(|kept| bare(kept) == bare(word)))
        }
        _ => false,
    }
}

/// The fields that an error's kind lists after its types, as in `status=403`. Each value is source.
pub fn error_codes(kind: &str) -> impl Iterator<Item = (&str, &str)> {
    kind.split(' ').filter_map(|word| word.split_once('='))
}

/// A kind or a function without the file that defines it.
pub fn bare(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or_default()
}

pub fn same(one: &Value, other: &Value) -> bool {
    use Value::*;
    match (one, other) {
        (Int { v: a, .. }, Int { v: b, .. }) => a == b,
        (
            Float { .. } | Int { width: Width::Double, .. },
            Float { .. } | Int { width: Width::Double, .. },
        ) => one.number().zip(other.number()).is_some_and(|(a, b)| is_close(a, b)),
        (Seq { kind: k, items: a, .. }, Seq { kind: l, items: b, .. }) => {
            bare(k) == bare(l) && in_order(a, b, same)
        }
        (Set { kind: k, items: a }, Set { kind: l, items: b }) => {
            bare(k) == bare(l) && in_any_order(a, b, same)
        }
        (Map { kind: k, entries: a }, Map { kind: l, entries: b }) => {
            bare(k) == bare(l) && in_any_order(a, b, |a, b| same(&a.0, &b.0) && same(&a.1, &b.1))
        }
        (Record { kind: k, fields: a, .. }, Record { kind: l, fields: b, .. }) => {
            (k.is_empty() || l.is_empty() || bare(k) == bare(l)) && same_fields(a, b)
        }
        (Variant { kind: k, name: m, fields: a }, Variant { kind: l, name: n, fields: b }) => {
            bare(k) == bare(l) && m == n && same_fields(a, b)
        }
        (Made { by: a, then: c }, Made { by: b, then: d }) => {
            same_call(a, b) && in_order(c, d, same_call)
        }
        (Named { name: a }, Named { name: b }) => bare(a) == bare(b),
        _ if may_stand_for(one, other) || may_stand_for(other, one) => true,
        (Opaque { kind: k, text: a }, Opaque { kind: l, text: b }) => bare(k) == bare(l) && a == b,
        _ => one == other,
    }
}

/// Whether the kit had no room left for `cut`, which may have been this `whole`. A field that only one
/// version has takes room, and so moves the place where the rest is cut off.
fn may_stand_for(cut: &Value, whole: &Value) -> bool {
    use Value::*;
    let Opaque { kind, text } = cut else { return false };
    let is_as_long = || whole.length().is_some_and(|length| *text == format!("{length} items"));
    let is_a_scalar =
        matches!(whole, Null { .. } | Bool { .. } | Int { .. } | Float { .. } | Text { .. });
    kind == "large" && !is_a_scalar && (text.is_empty() || is_as_long())
}

fn is_close(a: f64, b: f64) -> bool {
    let scale = a.abs().max(b.abs()).max(1e-3);
    let is_single = |x: f64| f64::from(x as f32) == x && x.fract() != 0.0;
    let tolerance = if is_single(a) && is_single(b) { SINGLE_TOLERANCE } else { TOLERANCE };
    a == b || a.is_nan() && b.is_nan() || scale.is_finite() && (a - b).abs() <= tolerance * scale
}

/// A field that only one version has is a matter of names, not of behaviour.
fn same_fields(one: &[(String, Value)], other: &[(String, Value)]) -> bool {
    one.iter().all(|(name, a)| other.iter().all(|(other, b)| name != other || same(a, b)))
}

fn same_call(one: &Call, other: &Call) -> bool {
    bare(&one.function) == bare(&other.function)
        && in_order(&one.inputs(), &other.inputs(), |a, b| same(a.1, b.1))
}

fn in_order<T>(one: &[T], other: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| same(a, b))
}

fn in_any_order<T: Ord>(one: &[T], other: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    let [mut one, mut other] = [one, other].map(Vec::from_iter);
    one.sort();
    other.sort();
    // Sorting nearly always pairs them, so the match is the first that is left.
    other.reverse();
    one.len() == other.len()
        && one.iter().all(|a| {
            other.iter().rposition(|b| same(a, b)).map(|found| other.remove(found)).is_some()
        })
}
