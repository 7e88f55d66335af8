//! A call that is a little different from a given one.

use std::collections::HashMap;

use fastrand::Rng;

use super::difference::bare;
use super::harness::Entry;
use super::invent::Inventor;
use super::parts::{Part, Slot};
use super::scalars::same_class;
use super::survey::{Form, Passing, Role};
use super::value::{Call, Value, Width};

const MOST_ITEMS: usize = 40;
const MOST_STEPS: usize = 8;

pub struct Varier<'a> {
    pub inventor: Inventor<'a>,
    pub entry: &'a Entry,
    /// The values that were seen in each place.
    pub by_slot: &'a HashMap<Slot, Vec<Value>>,
    pub options: &'a [(String, Value)],
}

impl Varier<'_> {
    pub fn vary(&self, call: &Call, rng: &mut Rng) -> Call {
        let times = rng.choice([1, 1, 1, 1, 2, 2, 3, 5]).unwrap_or(1);
        (0..times).fold(call.clone(), |call, _| self.once(&call, rng).unwrap_or(call))
    }

    pub fn once(&self, call: &Call, rng: &mut Rng) -> Option<Call> {
        let parts = call.parts();
        if parts.is_empty() || rng.u8(..8) == 0 {
            return self.with_other_arguments(call, self.entry, rng);
        }
        // An input is chosen first, so that a long list does not crowd out the number beside it.
        let input = rng.usize(..call.inputs().len());
        let within: Vec<&Part<'_>> = parts.iter().filter(|part| part.route[0] == input).collect();
        let part = within[if rng.u8(..3) == 0 { 0 } else { rng.usize(..within.len()) }];
        let value = match rng.u8(..24) {
            0..=1 => self.seen_at(part.slot, rng)?.clone(),
            2..=4 => related(part.value, &parts, rng).or_else(|| self.value(part, rng))?,
            5 => foreign(part.value, rng),
            _ => self.value(part, rng)?,
        };
        Some(call.with(&part.route, value))
    }

    fn seen_at(&self, slot: Slot, rng: &mut Rng) -> Option<&Value> {
        rng.choice(self.by_slot.get(&slot)?)
    }

    /// Adds, drops or replaces a whole argument, as the parameters allow.
    pub fn with_other_arguments(&self, call: &Call, entry: &Entry, rng: &mut Rng) -> Option<Call> {
        let (definition, mut call) = (&entry.definition, call.clone());
        let index = rng.choice(0..definition.parameters.len())?;
        let parameter = &definition.parameters[index];
        let value = self.inventor.argument(parameter, &entry.path, 1, rng);
        let is_named = call.named.iter().position(|(name, _)| *name == parameter.name);
        let drops = parameter.is_optional && rng.u8(..3) == 0;
        match (parameter.passing, is_named) {
            (Passing::RestByName, _) => {
                let option = rng.choice(self.options)?;
                call.named.retain(|(name, _)| *name != option.0);
                call.named.push(option.clone());
            }
            (Passing::Rest, _) if call.args.len() > index && rng.bool() => drop(call.args.pop()),
            (Passing::Rest, _) if call.args.len() > index => {
                call.args.push(call.args.last()?.clone())
            }
            (_, Some(at)) if drops => drop(call.named.remove(at)),
            (_, Some(at)) => call.named[at].1 = value?,
            (Passing::Name, None) => call.named.push((parameter.name.clone(), value?)),
            _ if index + 1 == call.args.len() && drops => drop(call.args.pop()),
            _ if index < call.args.len() => call.args[index] = value?,
            (Passing::PositionOrName, None) => call.named.push((parameter.name.clone(), value?)),
            _ if index == call.args.len() => call.args.push(value?),
            _ => return None,
        }
        Some(call)
    }

    fn value(&self, part: &Part<'_>, rng: &mut Rng) -> Option<Value> {
        let (literals, mut value) = (self.inventor.literals, part.value.clone());
        let like = self.seen_at(part.slot, rng).filter(|like| like.sort() == value.sort());
        let like = like.unwrap_or(part.value);
        match &mut value {
            Value::Bool { v } => *v = !*v,
            Value::Int { v, width: Width::Double } if rng.u8(..6) == 0 => {
                return Some(Value::float(literals.float(*v as f64, rng)));
            }
            Value::Int { v, width } => *v = literals.int(*v, *width, rng),
            Value::Float { v } => v.0 = literals.float(v.0, rng),
            Value::Char { v } if rng.bool() => *v = same_class(*v, rng),
            Value::Char { v } => *v = literals.text("", "", rng).chars().next()?,
            Value::Text { v } if rng.u8(..24) == 0 => {
                *v = v.chars().cycle().take(literals.length(rng)).collect();
            }
            Value::Seq { items, fixed: false, .. } if rng.u8(..32) == 0 => {
                *items = items.iter().cycle().take(literals.length(rng)).cloned().collect();
            }
            Value::Text { v } => {
                let like = if let Value::Text { v } = like { v.as_str() } else { "" };
                *v = literals.text(v, like, rng);
            }
            Value::Bytes { v, .. } => match (str::from_utf8(v), rng.choice(0..v.len())) {
                (Ok(text), _) if rng.u8(..4) > 0 => *v = literals.text(text, "", rng).into(),
                (_, Some(at)) if rng.bool() => {
                    v[at] = literals.int(v[at].into(), Width::U8, rng) as u8
                }
                _ => rearrange(v, Some(rng.u8(..)), rng),
            },
            Value::Seq { items, fixed: false, .. } | Value::Set { items, .. } => {
                let item = self.another_item(part, like, rng);
                rearrange(items, item, rng);
            }
            Value::Map { entries, .. } => {
                let Value::Map { entries: others, .. } = like else { return None };
                let mut entry = rng.choice(others).cloned();
                if let Some((key, _)) = entry.as_mut().filter(|_| rng.bool()) {
                    *key = self.value(&Part { route: Vec::new(), slot: 0, value: key }, rng)?;
                }
                let is_option =
                    |key: &Value| self.options.iter().any(|(name, _)| *key == Value::text(name));
                if entries.iter().all(|(key, _)| is_option(key)) && rng.bool() {
                    let option = rng.choice(self.options).cloned();
                    entry = option.map(|(name, value)| (Value::text(name), value)).or(entry);
                }
                rearrange(entries, entry, rng);
                let mut keys = std::collections::BTreeSet::new();
                entries.retain(|(key, _)| keys.insert(key.clone()));
            }
            Value::Made { by, then } => self.recipe(by, then, rng)?,
            Value::Record { kind, .. } | Value::Variant { kind, .. } => {
                let shape = super::survey::Shape::Named(bare(kind).into());
                return self.inventor.value(&shape, &self.entry.path, 1, rng);
            }
            _ => return self.seen_at(part.slot, rng).cloned(),
        }
        Some(value)
    }

    fn another_item(&self, part: &Part<'_>, like: &Value, rng: &mut Rng) -> Option<Value> {
        let from = if rng.bool() || part.value.length() == Some(0) { like } else { part.value };
        let (slot, value) = rng.choice(from.inner(part.slot))?;
        let varied = rng.bool().then(|| self.value(&Part { route: Vec::new(), slot, value }, rng));
        Some(varied.flatten().unwrap_or_else(|| value.clone()))
    }

    fn recipe(&self, by: &mut Call, then: &mut Vec<Call>, rng: &mut Rng) -> Option<()> {
        let job = self.inventor.job;
        let maker = job.find(&by.function);
        if let Some(maker) = maker.filter(|_| rng.u8(..3) == 0) {
            *by = self.with_other_arguments(by, maker, rng)?;
            return Some(());
        }
        let types = job.surveys.values().flat_map(|survey| &survey.types);
        let mut types = types.filter(|found| !matches!(found.form, Form::Alias(_)));
        let made = maker.and_then(|maker| types.find(|found| maker.definition.makes(&found.name)));
        let own = self
            .entry
            .definition
            .owner
            .as_ref()
            .filter(|_| self.entry.definition.role == Role::Method);
        let owner = made.map(|found| &found.name).or(own.filter(|_| !then.is_empty()))?;
        let step = self.inventor.step(owner, 0, rng).filter(|_| rng.u8(..4) > 0);
        let step = step.or_else(|| rng.choice(&*then).cloned());
        rearrange(then, step, rng);
        then.truncate(MOST_STEPS);
        Some(())
    }
}

fn rearrange<T: Clone + Ord>(items: &mut Vec<T>, another: Option<T>, rng: &mut Rng) {
    let (length, at) = (items.len(), rng.usize(..=items.len()));
    match rng.u8(..16) {
        0..=2 if at < length => drop(items.remove(at)),
        3 => items.truncate(at),
        4 => drop(items.drain(..at)),
        5 => items.truncate(rng.usize(..=2)),
        6 => items.reverse(),
        7 => items.sort(),
        8 => rng.shuffle(items),
        9 => items.extend_from_within(..at),
        10 if at < length => items.insert(at, items[at].clone()),
        11 => items.extend(another),
        _ => drop(items.splice(at..at, another)),
    }
    items.truncate(MOST_ITEMS.max(length));
}

/// Boundaries often lie where a value equals another, their difference or sum, or a length.
fn related(value: &Value, parts: &[Part<'_>], rng: &mut Rng) -> Option<Value> {
    let Some(own) = value.number() else {
        let alike = parts.iter().filter(|part| part.value.sort() == value.sort());
        let alike = alike.filter(|part| part.value.inner(0).is_empty() && part.value != value);
        return rng.choice(alike.collect::<Vec<_>>()).map(|part| part.value.clone());
    };
    let measure = |part: &Part<'_>| part.value.number().or(part.value.length().map(|n| n as f64));
    let numbers: Vec<f64> = parts.iter().filter_map(measure).collect();
    let (one, other) = (*rng.choice(&numbers)?, *rng.choice(&numbers)?);
    let x = rng.choice([one, one, one + 1.0, one - 1.0, (one - other).abs(), one + other, -one])?;
    match value {
        _ if x == own => None,
        Value::Int { width, .. } => {
            width.range().contains(&(x as i128)).then(|| Value::int(x as i128, *width))
        }
        _ => Some(Value::float(x)),
    }
}

/// A value of another type, which counts only if the code turns out to have a case for it.
fn foreign(value: &Value, rng: &mut Rng) -> Value {
    match value {
        _ if rng.u8(..3) == 0 => Value::null(),
        _ if rng.u8(..4) == 0 => Value::Bool { v: rng.bool() },
        Value::Int { v, .. } if rng.bool() => Value::text(v.to_string()),
        Value::Int { v, .. } => Value::float(*v as f64 + 0.5),
        Value::Float { v } if v.0.abs() < 1e9 => Value::int(v.0 as i128, Width::Any),
        Value::Text { v } if rng.bool() => {
            Value::Bytes { kind: String::new(), v: v.clone().into() }
        }
        Value::Text { .. } => Value::int(1, Width::Any),
        _ => Value::text("a"),
    }
}
