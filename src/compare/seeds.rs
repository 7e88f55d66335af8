//! Where the search of one target starts: real calls, then examples, then what the types suggest.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;

use super::definitions::Changed;
use super::difference::bare;
use super::domain::Domain;
use super::harness::Job;
use super::invent::Inventor;
use super::parts::{Part, Slot};
use super::pattern;
use super::scalars::Literals;
use super::survey::{Definition, Role};
use super::targets::Target;
use super::value::{Call, Value};

const MOST_KEPT: usize = 60;
const INVENTED: usize = 40;

/// What the tests show of the values that the code takes.
#[derive(Default)]
pub struct Experience {
    pub by_name: BTreeMap<String, Vec<Value>>,
    pub by_slot: HashMap<Slot, Vec<Value>>,
    /// Named arguments, and the entries of maps that may be options, whichever function took them.
    pub options: Vec<(String, Value)>,
    pub domain: Domain,
}

fn keep(list: &mut Vec<Value>, value: &Value) {
    if list.len() < MOST_KEPT && !list.contains(value) && !value.holds(&Value::is_opaque) {
        list.push(value.clone());
    }
}

impl Experience {
    pub fn learn(&mut self, call: &Call, job: &Job<'_>) {
        self.domain.learn(call);
        self.learn_names(call, job);
        for part in call.parts() {
            keep(self.by_slot.entry(part.slot).or_default(), part.value);
            if let Value::Made { by, then } = part.value {
                std::iter::once(&**by).chain(then).for_each(|call| self.learn_names(call, job));
                let made = job.find(&by.function).and_then(|maker| maker.definition.owner.clone());
                made.into_iter()
                    .for_each(|name| keep(self.by_name.entry(name).or_default(), part.value));
            }
        }
    }

    pub fn learn_options(&mut self, call: &Call) {
        let last = call.args.last().filter(|_| call.args.len() > 1);
        let entries = if let Some(Value::Map { entries, .. }) = last { &entries[..] } else { &[] };
        let entries = entries.iter().filter_map(|(key, value)| match key {
            Value::Text { v } => Some((v.clone(), value.clone())),
            _ => None,
        });
        for option in entries.chain(call.named.clone()) {
            let is_plain = !option.1.holds(&Value::is_opaque);
            if is_plain && self.options.len() < MOST_KEPT && !self.options.contains(&option) {
                self.options.push(option);
            }
        }
    }

    fn learn_names(&mut self, call: &Call, job: &Job<'_>) {
        let Some(definition) = job.find(&call.function).map(|entry| &entry.definition) else {
            return;
        };
        let args = call.args.iter().enumerate();
        let args = args.filter_map(|(at, value)| Some((&definition.parameter_at(at)?.name, value)));
        let named = call.named.iter().map(|(name, value)| (name, value));
        for (name, value) in definition.owner.iter().zip(&call.receiver).chain(args).chain(named) {
            keep(self.by_name.entry(name.clone()).or_default(), value);
        }
    }
}

/// What a target and the changes that it reaches mention. What the patch adds or drops counts most.
pub struct Vocabulary {
    pub literals: Literals,
    /// Each is tried once in every place that it fits.
    pub foremost: Vec<Value>,
    /// The short texts that the patch adds or drops.
    pub words: Vec<String>,
    pub of_the_code: Vec<Value>,
}

impl Vocabulary {
    pub fn of(
        target: &Target,
        changes: &[Changed],
        job: &Job<'_>,
        of_tests: &[Value],
        rng: &mut Rng,
    ) -> Self {
        let (mut altered, mut own) = (BTreeSet::new(), BTreeSet::new());
        let mut around: Vec<&Definition> = vec![&target.new.definition];
        for change in target.reaches.iter().map(|index| &changes[*index]) {
            let [old, new] = change.literals();
            altered.extend(old.symmetric_difference(&new).copied());
            altered.extend(&change.around);
            own.extend(old.into_iter().chain(new).chain(&change.around));
            around.push(&change.entry().definition);
        }
        let all = job.surveys.values().flat_map(|survey| &survey.definitions);
        let used = all
            .filter(|found| around.iter().any(|user| user.code.uses.contains(found.last_name())));
        let used = used.filter(|found| found.role == Role::Constant || !found.is_public);
        own.extend(&target.new.definition.code.literals);
        let nearby: BTreeSet<&Value> = used.flat_map(|found| &found.code.literals).collect();

        let mut literals = Literals::default();
        let weights = [
            (&altered, 1 + (own.len() + nearby.len()) / altered.len().max(4)),
            (&own, 2),
            (&nearby, 1),
        ];
        for (values, weight) in weights {
            (0..weight).for_each(|_| values.iter().for_each(|value| literals.add(value)));
        }
        let some = (own.len() + nearby.len()) / 2 + 4;
        rng.choose_multiple(of_tests, some).into_iter().for_each(|value| literals.add(value));

        let mut foremost: Vec<Value> = Vec::new();
        for value in
            altered.iter().chain(own.difference(&altered)).chain(nearby.difference(&own)).take(80)
        {
            match value {
                Value::Text { v } if pattern::looks_like_one(v) => {
                    foremost.extend((0..6).map(|_| Value::text(pattern::sample(v, rng))));
                }
                _ => foremost.push((*value).clone()),
            }
        }
        let samples =
            literals.patterns.iter().take(20).flat_map(|v| v.chars().map(|v| Value::Char { v }));
        let of_the_code = own.into_iter().chain(nearby).cloned().chain(samples).collect();
        let words = altered.iter().filter_map(|value| match value {
            Value::Text { v } if (1..=20).contains(&v.len()) => Some(v.clone()),
            Value::Char { v } => Some(v.to_string()),
            _ => None,
        });
        Self { literals, foremost, words: words.take(6).collect(), of_the_code }
    }

    /// The call with each of the words at either end of a text, beside the word there or in its place.
    pub fn weavings(&self, call: &Call) -> Vec<Call> {
        let mut all = Vec::new();
        for part in call.parts().iter().filter(|part| part.route.len() == 1) {
            let Value::Text { v } = part.value else { continue };
            let head = v.trim_end_matches(char::is_alphanumeric);
            let tail = v.trim_start_matches(char::is_alphanumeric);
            let texts = self.words.iter().flat_map(|word| {
                let (word, v) = (word.as_str(), v.as_str());
                [[word, tail], [word, v], [head, word], [v, word]].map(|pair| pair.concat())
            });
            all.extend(texts.map(|text| call.with(&part.route, Value::text(text))));
        }
        all
    }

    /// The call with each of the foremost literals, or a number beside it, in each place of its type.
    /// A boundary may lie on a total, so whole numbers are also made to add up to the literal.
    pub fn substitutions(&self, call: &Call) -> Vec<Call> {
        let parts = call.parts();
        let sum: f64 = parts.iter().filter_map(|part| part.value.number()).sum();
        let mut places = BTreeSet::new();
        // A large number can give way to a total where a small one of its kind cannot.
        let mut parts = Vec::from_iter(&parts);
        let largest = |a: &&&Part<'_>, b: &&&Part<'_>| {
            a.value.number().partial_cmp(&b.value.number()).unwrap_or(Ordering::Equal)
        };
        let largest = parts.iter().max_by(largest).copied();
        parts.retain(|part| places.insert(part.slot));
        parts.truncate(12);
        parts.extend(largest.filter(|part| part.value.number().is_some()));
        let mut all = Vec::new();
        for (literal, part) in
            self.foremost.iter().flat_map(|literal| parts.iter().map(move |part| (literal, part)))
        {
            let values = match (part.value, literal, literal.number()) {
                (Value::Int { width, v }, _, Some(x)) => {
                    let near = [0, -1, 1].map(|step| (x as i128).saturating_add(step));
                    near.into_iter()
                        .chain([v.saturating_add((x - sum) as i128)])
                        .filter(|v| width.range().contains(v))
                        .map(|v| Value::int(v, *width))
                        .collect()
                }
                (Value::Float { .. }, _, Some(x)) => vec![Value::float(x)],
                (Value::Text { .. }, Value::Text { .. }, _)
                | (Value::Char { .. }, Value::Char { .. }, _) => vec![literal.clone()],
                _ => Vec::new(),
            };
            all.extend(values.into_iter().map(|value| call.with(&part.route, value)));
        }
        all
    }
}

/// The calls with literal arguments in tests and doctests, as calls of the job's definitions.
pub fn from_examples(inventor: &Inventor<'_>, examples: &[Call], rng: &mut Rng) -> Vec<Call> {
    let mut all = Vec::new();
    for entry in inventor.job.entries.iter().chain(inventor.job.helpers) {
        let definition = &entry.definition;
        let name = super::definitions::handle(definition);
        let is_its =
            |example: &&Call| [name, definition.last_name()].contains(&example.function.as_str());
        let fit = |example: &Call| -> Option<Call> {
            let args = example.args.iter().enumerate().map(|(at, value)| {
                inventor.fit(value, &definition.parameter_at(at)?.shape, &entry.path)
            });
            let (args, named) = (args.collect::<Option<_>>()?, example.named.clone());
            Some(Call { function: entry.id(), receiver: None, args, named })
        };
        for mut call in examples.iter().filter(is_its).filter_map(fit).take(MOST_KEPT) {
            if definition.role == Role::Method {
                call.receiver = inventor.receiver(entry, 0, rng);
            }
            all.extend(
                (call.receiver.is_some() == (definition.role == Role::Method)).then_some(call),
            );
        }
    }
    all
}

/// Calls made from the declared types, and real calls with what could not be copied replaced.
pub fn invented(
    inventor: &Inventor<'_>,
    target: &Target,
    real: &[Call],
    rng: &mut Rng,
) -> Vec<Call> {
    // The old version's parameters are the ones that both take.
    let entry = super::harness::Entry {
        path: target.new.path.clone(),
        definition: target.old.definition.clone(),
    };
    let mut all: Vec<Call> = (0..INVENTED).filter_map(|_| inventor.call(&entry, 0, rng)).collect();
    let is_broken = |value: &Value| value.holds(&Value::is_opaque);
    for mut call in real.iter().filter(|call| call.holds(&Value::is_opaque)).take(INVENTED).cloned()
    {
        if call.receiver.as_ref().is_some_and(is_broken) {
            call.receiver = inventor.receiver(&entry, 0, rng).or(call.receiver);
        }
        for (at, value) in call.args.iter_mut().enumerate().filter(|(_, value)| is_broken(value)) {
            let parameter = entry.definition.parameter_at(at);
            let other = parameter.and_then(|found| inventor.argument(found, &entry.path, 0, rng));
            *value = other.unwrap_or_else(Value::null);
        }
        call.named.retain(|(_, value)| !is_broken(value));
        all.push(call);
    }
    all
}

/// A copy of an object's fields fits only the version of its type that it was taken from.
pub fn without_stale_copies(mut call: Call, changed_types: &BTreeSet<String>) -> Call {
    let is_stale = |value: &Value| matches!(value, Value::Record { kind, private, .. } if !private.is_empty() && changed_types.contains(bare(kind)));
    for index in 0..call.inputs().len() {
        let value = call.at(&[index]);
        if value.holds(&is_stale) {
            *value = Value::Opaque { kind: String::new(), text: String::new() };
        }
    }
    call
}
