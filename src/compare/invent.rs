//! Values and calls made from declared types, for where no test shows any.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;

use super::harness::{Entry, Job};
use super::scalars::Literals;
use super::survey::{Definition, Field, Form, Parameter, Passing, Role, Shape, Survey, Type};
use super::value::{Call, Value, Width};

const DEEPEST: usize = 4;
const WORDS: [&str; 8] = ["a", "abc", "tea", "Hello World", "one two three", "x1", "42", "Ab"];

pub struct Inventor<'a> {
    pub job: &'a Job<'a>,
    pub literals: &'a Literals,
    /// Values that the tests passed, by the name of the parameter or, for a receiver, of its type.
    pub by_name: &'a BTreeMap<String, Vec<Value>>,
}

/// The type with this name that is nearest to the file `from`.
pub fn find_type<'s>(
    surveys: &'s BTreeMap<std::path::PathBuf, Survey>,
    name: &str,
    from: &Path,
) -> Option<(&'s Path, &'s Type)> {
    let all = surveys.iter().flat_map(|(path, survey)| {
        survey.types.iter().filter(|found| found.name == name).map(move |found| (&**path, found))
    });
    all.min_by_key(|(path, _)| (*path != from, path.parent() != from.parent()))
}

impl Definition {
    /// Whether calling it is a way to get a value of this type.
    pub fn makes(&self, name: &str) -> bool {
        fn is(shape: &Shape, name: &str) -> bool {
            match shape {
                Shape::Named(found) => found == name,
                Shape::Either(all) => all.iter().any(|shape| is(shape, name)),
                _ => false,
            }
        }
        match self.role {
            Role::Constructor => self.owner.as_deref() == Some(name),
            Role::Function | Role::Constant => is(&self.returns, name),
            Role::Method | Role::Link => false,
        }
    }

    /// The parameter that takes the argument at this position.
    pub fn parameter_at(&self, index: usize) -> Option<&Parameter> {
        let by_position = |found: &&Parameter| {
            matches!(found.passing, Passing::Position | Passing::PositionOrName)
        };
        let rest = || self.parameters.iter().find(|found| found.passing == Passing::Rest);
        self.parameters.iter().filter(by_position).nth(index).or_else(rest)
    }

    /// For each of a call's inputs, whether no declaration says what its type should be.
    pub fn guesses(&self, call: &Call) -> Vec<bool> {
        let by_name = |name: &String| self.parameters.iter().find(|found| found.name == *name);
        let args = (0..call.args.len()).map(|at| self.parameter_at(at));
        let parameters = args.chain(call.named.iter().map(|(name, _)| by_name(name)));
        let guesses = parameters.map(|found| found.is_none_or(|found| found.shape.is_a_guess()));
        call.receiver.iter().map(|_| false).chain(guesses).collect()
    }
}

impl Shape {
    fn is_a_guess(&self) -> bool {
        match self {
            Self::Unknown | Self::Likely(_) => true,
            Self::Seq { of, .. } | Self::Set { of, .. } => of.is_a_guess(),
            Self::Map { keys, values, .. } => keys.is_a_guess() || values.is_a_guess(),
            Self::Fixed { of, .. } | Self::Either(of) => of.iter().any(Self::is_a_guess),
            _ => false,
        }
    }

    /// This shape, as one that only the use of a parameter suggests.
    pub fn likely(self) -> Self {
        if self == Self::Unknown { self } else { Self::Likely(self.into()) }
    }
}

impl Inventor<'_> {
    pub fn call(&self, entry: &Entry, depth: usize, rng: &mut Rng) -> Option<Call> {
        let mut call = self.arguments(entry, depth, rng)?;
        if entry.definition.role == Role::Method {
            call.receiver = Some(self.receiver(entry, depth, rng)?);
        }
        Some(call)
    }

    pub fn receiver(&self, entry: &Entry, depth: usize, rng: &mut Rng) -> Option<Value> {
        self.named(entry.definition.owner.as_deref()?, &entry.path, depth, rng)
    }

    /// A call without its receiver.
    pub fn arguments(&self, entry: &Entry, depth: usize, rng: &mut Rng) -> Option<Call> {
        let mut call = Call { function: entry.id(), ..Call::default() };
        let mut has_gap = false;
        for parameter in &entry.definition.parameters {
            let is_wanted = !parameter.is_optional || rng.u8(..3) == 0;
            let mut value = || self.argument(parameter, &entry.path, depth, rng);
            match parameter.passing {
                Passing::RestByName => {}
                Passing::Rest if has_gap => {}
                Passing::Rest => call.args.extend([value(), value()].into_iter().flatten()),
                passing => match is_wanted.then(value).flatten() {
                    None if !parameter.is_optional => return None,
                    None => has_gap = true,
                    Some(value) if passing != Passing::Name && !has_gap => call.args.push(value),
                    Some(_) if passing == Passing::Position => {}
                    Some(value) => call.named.push((parameter.name.clone(), value)),
                },
            }
        }
        Some(call)
    }

    pub fn argument(
        &self,
        parameter: &Parameter,
        from: &Path,
        depth: usize,
        rng: &mut Rng,
    ) -> Option<Value> {
        let seen = self.by_name.get(&parameter.name).and_then(|seen| rng.choice(seen));
        let invented = self.value(&parameter.shape, from, depth, rng);
        let is_alike = |seen: &&Value| match &invented {
            Some(invented) if !matches!(parameter.shape, Shape::Unknown | Shape::Likely(_)) => {
                invented.sort() == seen.sort() && invented.inner(0).is_empty() && rng.bool()
            }
            _ => true,
        };
        let seen = seen.filter(is_alike).and_then(|seen| fitted(seen, &parameter.shape));
        seen.or(invented)
    }

    /// A method to call on a value of this type, before the call that is compared.
    pub fn step(&self, owner: &str, depth: usize, rng: &mut Rng) -> Option<Call> {
        let is_its = |entry: &&Entry| {
            entry.definition.role == Role::Method
                && entry.definition.owner.as_deref() == Some(owner)
        };
        // The entries are there twice, since what a changed method leaves behind matters most.
        let all = self.job.entries.iter().chain(self.job.entries).chain(self.job.helpers);
        let entry = rng.choice(all.filter(is_its).collect::<Vec<_>>())?;
        self.arguments(entry, depth + 1, rng)
    }

    pub fn value(&self, shape: &Shape, from: &Path, depth: usize, rng: &mut Rng) -> Option<Value> {
        let inner = |shape: &Shape, rng: &mut Rng| self.value(shape, from, depth + 1, rng);
        let several = |shape: &Shape, rng: &mut Rng| -> Vec<Value> {
            let guess = guess(rng);
            let shape = if *shape == Shape::Unknown { &guess } else { shape };
            let count = if depth < DEEPEST { rng.usize(1..=4 - depth.min(2)) } else { 0 };
            (0..count).filter_map(|_| inner(shape, rng)).collect()
        };
        Some(match shape {
            _ if depth > 2 * DEEPEST => return None,
            Shape::Impossible => return None,
            Shape::Likely(shape) => self.value(shape, from, depth, rng)?,
            Shape::Unknown if depth == 0 && rng.u8(..4) == 0 => {
                Value::seq("", several(&Shape::Unknown, rng))
            }
            Shape::Unknown => inner(&guess(rng), rng)?,
            Shape::Bool => Value::Bool { v: rng.bool() },
            Shape::Int(width) => Value::int(rng.choice([1, 2, 3, 5, 10, 42, 100])?, *width),
            Shape::Float => Value::float(rng.choice([0.5, 1.0, 1.5, 2.25, 10.0, 99.9])?),
            Shape::Char => Value::Char { v: self.text(rng).chars().next().unwrap_or('a') },
            Shape::Text => Value::text(self.text(rng)),
            Shape::Bytes { kind } => Value::Bytes { kind: kind.clone(), v: self.text(rng).into() },
            Shape::Seq { kind, of } => Value::seq(kind, several(of, rng)),
            Shape::Fixed { kind, of } => {
                let items = of.iter().map(|shape| inner(shape, rng)).collect::<Option<_>>()?;
                Value::Seq { kind: kind.clone(), items, fixed: true }
            }
            Shape::Set { kind, of } => Value::Set { kind: kind.clone(), items: several(of, rng) },
            Shape::Map { kind, keys, values } => {
                let entries = several(keys, rng).into_iter().zip(several(values, rng)).collect();
                Value::Map { kind: kind.clone(), entries }
            }
            Shape::Keyed { kind, fields } => {
                let mut entries = Vec::new();
                for (name, shape, is_optional) in fields {
                    match inner(shape, rng) {
                        _ if *is_optional && rng.bool() => {}
                        None if *is_optional => {}
                        value => entries.push((Value::text(name), value?)),
                    }
                }
                Value::Map { kind: kind.clone(), entries }
            }
            Shape::Exactly(value) | Shape::Like(value) => value.clone(),
            Shape::Either(all) => {
                let first = rng.usize(..all.len().max(1));
                all.iter()
                    .cycle()
                    .skip(first)
                    .take(all.len())
                    .find_map(|shape| inner(shape, rng))?
            }
            Shape::Named(name) => self.named(name, from, depth, rng)?,
            Shape::Callback { returns } => {
                Value::Stub { returns: Vec::from_iter(inner(returns, rng)) }
            }
        })
    }

    fn text(&self, rng: &mut Rng) -> String {
        if rng.bool() { self.literals.piece(rng) } else { WORDS[rng.usize(..WORDS.len())].into() }
    }

    fn named(&self, name: &str, from: &Path, depth: usize, rng: &mut Rng) -> Option<Value> {
        let seen = self.by_name.get(name).and_then(|seen| rng.choice(seen)).cloned();
        if depth > DEEPEST || seen.is_some() && rng.u8(..3) > 0 {
            return seen;
        }
        let Some((path, found)) = find_type(self.job.surveys, name, from) else { return seen };
        let kind = format!("{}:{name}", path.display());
        let fill = |fields: &[Field], rng: &mut Rng| -> Option<Vec<(String, Value)>> {
            let value = |field: &Field| {
                Some((field.name.clone(), self.value(&field.shape, path, depth + 1, rng)?))
            };
            fields.iter().map(value).collect()
        };
        let built = match &found.form {
            Form::Alias(shape) => self.value(shape, path, depth + 1, rng),
            Form::Enum(cases) => rng.choice(cases).and_then(|(name, fields)| {
                Some(Value::Variant { kind, name: name.clone(), fields: fill(fields, rng)? })
            }),
            Form::Record(fields) if fields.iter().all(|field| field.is_public) => {
                fill(fields, rng).map(|fields| Value::Record { kind, fields, private: Vec::new() })
            }
            Form::Record(_) | Form::Class(_) => None,
        };
        match built {
            Some(built) if rng.bool() => Some(built),
            built => self.made(name, depth, rng).or(built).or(seen),
        }
    }

    fn made(&self, name: &str, depth: usize, rng: &mut Rng) -> Option<Value> {
        let all = self.job.entries.iter().chain(self.job.helpers);
        let maker =
            rng.choice(all.filter(|entry| entry.definition.makes(name)).collect::<Vec<_>>())?;
        let by = Box::new(self.arguments(maker, depth + 1, rng)?);
        let steps = if depth == 0 { rng.usize(..=3) } else { 0 };
        Some(Value::Made {
            by,
            then: (0..steps).filter_map(|_| self.step(name, depth, rng)).collect(),
        })
    }

    /// A literal from a test, as a value of the declared type.
    pub fn fit(&self, value: &Value, shape: &Shape, from: &Path) -> Option<Value> {
        match shape {
            Shape::Named(name) => match &find_type(self.job.surveys, name, from)?.1.form {
                Form::Alias(shape) => fitted(value, shape),
                _ => fitted(value, shape),
            },
            shape => fitted(value, shape),
        }
    }
}

fn guess(rng: &mut Rng) -> Shape {
    if rng.u8(..3) == 0 { Shape::Text } else { Shape::Int(Width::Any) }
}

fn fitted(value: &Value, shape: &Shape) -> Option<Value> {
    let all = |items: &[Value], of: &Shape| -> Option<Vec<Value>> {
        items.iter().map(|item| fitted(item, of)).collect()
    };
    Some(match (value, shape) {
        (_, Shape::Either(shapes)) => shapes.iter().find_map(|shape| fitted(value, shape))?,
        (Value::Int { v, .. }, Shape::Int(width)) => {
            width.range().contains(v).then(|| Value::int(*v, *width))?
        }
        (Value::Int { v, .. }, Shape::Float) => Value::float(*v as f64),
        (Value::Char { v }, Shape::Int(width)) => Value::int(u32::from(*v).into(), *width),
        (Value::Text { v }, Shape::Bytes { kind }) => {
            Value::Bytes { kind: kind.clone(), v: v.clone().into() }
        }
        (Value::Seq { items, .. }, Shape::Seq { kind, of }) => Value::seq(kind, all(items, of)?),
        (Value::Seq { items, .. }, Shape::Fixed { kind, of }) if items.len() == of.len() => {
            let items = items.iter().zip(of).map(|(item, of)| fitted(item, of));
            Value::Seq { kind: kind.clone(), items: items.collect::<Option<_>>()?, fixed: true }
        }
        (_, Shape::Exactly(only)) => (value == only).then(|| only.clone())?,
        (Value::Bool { .. }, Shape::Bool)
        | (Value::Float { .. }, Shape::Float | Shape::Int(Width::Double))
        | (Value::Char { .. }, Shape::Char)
        | (Value::Text { .. }, Shape::Text)
        | (Value::Bytes { .. }, Shape::Bytes { .. })
        | (Value::Set { .. }, Shape::Set { .. })
        | (Value::Map { .. }, Shape::Map { .. } | Shape::Keyed { .. })
        | (Value::Record { .. } | Value::Variant { .. } | Value::Made { .. }, Shape::Named(_))
        | (_, Shape::Unknown | Shape::Likely(_) | Shape::Like(_) | Shape::Impossible) => {
            value.clone()
        }
        _ => return None,
    })
}
