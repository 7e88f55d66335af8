//! Properties of values, of varying them and of shrinking them.

use crate::change::Confined;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use fastrand::Rng;
use proptest::collection::vec;
use proptest::prelude::*;

use super::super::difference::same;
use super::super::domain::{Distance, Domain};
use super::super::harness::{Entry, Job};
use super::super::invent::Inventor;
use super::super::scalars::Literals;
use super::super::shrink::simpler;
use super::super::vary::Varier;
use super::super::{capture, harness_for, pattern};
use super::*;
use crate::change::Tree;
use crate::workspace::{Snapshot, View};

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::null()),
        any::<bool>().prop_map(|v| Value::Bool { v }),
        any::<i64>().prop_map(|v| int(v.into())),
        any::<u8>().prop_map(|v| Value::int(v.into(), Width::U8)),
        any::<f64>().prop_map(Value::float),
        any::<char>().prop_map(|v| Value::Char { v }),
        ".{0,8}".prop_map(Value::text),
        vec(any::<u8>(), 0..4).prop_map(|v| Value::Bytes { kind: String::new(), v }),
    ];
    scalar.prop_recursive(3, 16, 4, |inner| {
        let kind = String::new;
        prop_oneof![
            (vec(inner.clone(), 0..4), any::<bool>()).prop_map(move |(items, fixed)| Value::Seq {
                kind: kind(),
                items,
                fixed
            }),
            vec(inner.clone(), 0..4).prop_map(move |items| Value::Set { kind: kind(), items }),
            vec((inner.clone(), inner.clone()), 0..3)
                .prop_map(move |entries| Value::Map { kind: kind(), entries }),
            (vec(inner.clone(), 0..2), vec(inner, 0..2))
                .prop_map(|(by, then)| Value::Made { by: call(by).into(), then: vec![call(then)] }),
        ]
    })
}

fn fits_its_width(call: &Call) -> bool {
    !call.holds(&|value| matches!(value, Value::Int { v, width } if !width.range().contains(v)))
}

/// A hundred calls, each varied from the last.
fn variations(start: &Call, seed: u64) -> Vec<Call> {
    let tree =
        Tree::parse(Confined::IN_TESTS, "a.py", b"def f(a, b: int = 0, *, c: str = 'x'): pass")
            .unwrap();
    let survey = harness_for(Path::new("a.py")).unwrap().survey(tree.root());
    let entries = [Entry { path: "a.py".into(), definition: survey.definitions[0].clone() }];
    let (snapshot, policy) =
        (Snapshot::empty(), crate::judge::fixtures::policy(crate::policy::Mode::Refactor));
    let job = Job {
        view: &View::of(&snapshot),
        suite: &policy.suites[0],
        root: Path::new("/"),
        entries: &entries,
        helpers: &[],
        surveys: &BTreeMap::new(),
        dropped: &BTreeSet::new(),
    };
    let mut literals = Literals::default();
    [int(i128::MAX), int(-7), Value::float(f64::NAN), Value::text(r"\d+é")]
        .iter()
        .for_each(|value| literals.add(value));
    let inventor = Inventor { job: &job, literals: &literals, by_name: &BTreeMap::new() };
    let varier = Varier { inventor, entry: &entries[0], by_slot: &HashMap::new(), options: &[] };
    let mut rng = Rng::with_seed(seed);
    std::iter::successors(Some(start.clone()), |last| Some(varier.vary(last, &mut rng)))
        .take(100)
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::text::seeded() })]

    #[test]
    fn a_value_crosses_the_wire_unchanged_and_equals_itself(value in value()) {
        let back: Value = Confined::IN_TESTS.json(&serde_json::to_vec(&value).unwrap()).unwrap();
        prop_assert_eq!(&back, &value);
        prop_assert!(same(&back, &value));
    }

    #[test]
    fn the_order_of_a_set_is_no_difference_but_its_size_is(items in vec(value(), 1..5)) {
        let set = |items: Vec<Value>| Value::Set { kind: String::new(), items };
        prop_assert!(same(&set(items.clone()), &set(items.iter().rev().cloned().collect())));
        prop_assert!(!same(&set(items.clone()), &set(items[1..].into())));
    }

    #[test]
    fn one_seed_gives_one_series_of_variations_that_fit_their_types(args in vec(value(), 1..3), seed: u64) {
        let series = variations(&call(args.clone()), seed);
        prop_assert_eq!(&series, &variations(&call(args), seed));
        prop_assert!(series.iter().all(fits_its_width));
        prop_assert!(series.iter().any(|varied| *varied != series[0]));
    }

    #[test]
    fn shrinking_only_makes_smaller_calls_that_fit_their_types(args in vec(value(), 1..3)) {
        let call = call(args);
        for smaller in simpler(&call) {
            prop_assert!(smaller.size() < call.size() && fits_its_width(&smaller));
        }
    }

    #[test]
    fn shrinking_finds_a_threshold(threshold in 1..1000_i128, excess in 0..100_000_i128) {
        let is_over = |call: &Call| call.args.first().and_then(Value::number).is_some_and(|x| x >= threshold as f64);
        let steps = std::iter::successors(Some(call([int(threshold + excess)])), |last| simpler(last).into_iter().find(is_over));
        prop_assert_eq!(steps.last(), Some(call([int(threshold)])));
    }

    #[test]
    fn a_call_that_was_seen_is_near(args in vec(value(), 0..3)) {
        let (call, mut domain) = (call(args), Domain::default());
        domain.learn(&call);
        prop_assert_eq!(domain.distance(&call), Distance::Near);
    }

    #[test]
    fn any_pattern_gives_a_short_text(text in r"[a-c()\[\]{}|?*+^\\,0-9dp<>:-]{0,40}", seed: u64) {
        prop_assert!(pattern::sample(&text, &mut Rng::with_seed(seed)).len() <= 800);
    }

    #[test]
    fn a_captured_call_survives_being_cut_and_mixed_with_noise(value in value(), cut in 0..40_usize, noise in "[^\n0-9]{0,20}") {
        let call = call([value]);
        let line = serde_json::json!({ "call": call }).to_string();
        let (head, tail) = line.as_bytes().split_at(cut);
        let bytes = [b"7+", head, b"\n8+{\n", noise.as_bytes(), b"\n7=", tail, b"\n"].concat();
        prop_assert_eq!(capture::read(&bytes).0, [(call, Vec::new())]);
    }
}
