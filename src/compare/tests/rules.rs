//! What counts as a difference, as a near input, and as a change.

use crate::change::Confined;
use std::path::Path;

use fastrand::Rng;

use super::super::difference::{Aspect, difference};
use super::super::domain::{Distance, Domain};
use super::super::{data, harness_for, pattern};
use super::*;
use crate::change::Tree;
use crate::judge::{Blob, Change, Kind};

#[test]
fn only_what_a_caller_can_rely_on_is_a_difference() {
    let refused = |kind: &str| seen(Outcome::Refused { kind: kind.into() });
    let record = |kind: &str, fields: &[(&str, i128)]| {
        let fields = fields.iter().map(|(name, v)| ((*name).into(), int(*v))).collect();
        returned(Value::Record { kind: kind.into(), fields, private: Vec::new() })
    };
    let float = |x| returned(Value::float(x));
    let outcome = Some(Aspect::Outcome);
    for (old, new, expected) in [
        (float(0.1 + 0.2), float(0.3), None),
        (float(f64::NAN), float(f64::NAN), None),
        (float(0.3), float(0.300_01), outcome),
        (float(f64::INFINITY), float(1e308), outcome),
        (returned(int(1)), float(1.0), outcome),
        (returned(Value::int(3, Width::Double)), float(3.000_000_000_000_000_4), None),
        (refused("Error"), refused("Narrower Error"), None),
        (refused("Narrower Error"), refused("Error"), outcome),
        (refused("Error"), seen(Outcome::Crashed { kind: "Error".into() }), None),
        (refused("Error"), returned(int(0)), outcome),
        (returned(int(0)), seen(Outcome::GaveUp { why: String::new() }), None),
        (record("a.py:T", &[("x", 1)]), record("b.py:T", &[("x", 1), ("y", 2)]), None),
        (record("a.py:T", &[("x", 1)]), record("a.py:T", &[("x", 2)]), outcome),
        (record("a.py:T", &[]), record("a.py:U", &[]), outcome),
        (float(1.0), Observation { output: "!".into(), ..float(1.0) }, Some(Aspect::Output)),
        (
            Observation { after: vec![int(1)], ..float(1.0) },
            Observation { after: vec![int(2)], ..float(1.0) },
            Some(Aspect::Input(0)),
        ),
    ] {
        assert_eq!(difference(&call([int(0)]), &old, &new), expected, "{old:?} {new:?}");
    }
}

#[test]
fn inputs_unlike_any_that_were_seen_are_told_apart() {
    let mut domain = Domain::default();
    domain.learn(&call([int(100), Value::text("tea")]));
    domain.expect_literal(&Value::text("-"));
    for (number, text, expected) in [
        (int(1069), "green-tea", Distance::Near),
        (int(0), "tea", Distance::Edge),
        (int(-1), "tea", Distance::Edge),
        (int(1_000_000), "tea", Distance::Edge),
        (int(1), "", Distance::Empty),
        (int(0), "", Distance::Edge),
        (int(1), "thé", Distance::Edge),
        (Value::null(), "tea", Distance::Foreign),
    ] {
        let call = call([number, Value::text(text)]);
        assert_eq!(domain.distance(&call), expected, "{call:?}");
    }
}

#[test]
fn a_pattern_gives_texts_that_match_it() {
    let mut rng = Rng::with_seed(1);
    let mut all: Vec<String> =
        (0..200).map(|_| pattern::sample(r"(?i)^(?P<n>[a-b]|x{2})\.(?:y)?$", &mut rng)).collect();
    all.sort();
    all.dedup();
    assert_eq!(all, ["a.", "a.y", "b.", "b.y", "xx.", "xx.y"]);
}

#[test]
fn data_changes_by_its_values_and_not_by_its_layout() {
    let told = |name: &str, old: &str, new: &str| {
        let blob = |text: &str| Some(Blob::new(Kind::File, text.as_bytes()));
        let found = data::change_of(&Change { path: name.into(), old: blob(old), new: blob(new) })?;
        Some(format!("{} {} {}", found.place, found.old, found.new))
    };
    assert_eq!(told("a.json", r#"{"a":1,"b":[2]}"#, "\u{feff}{\r\n \"b\": [2], \"a\": 1}"), None);
    assert_eq!(
        told("a.json", r#"{"b":[2]}"#, r#"{"b":[2,3]}"#).unwrap(),
        r#"a.json["b"][1] absent 3"#
    );
    assert_eq!(told("a.toml", "a = 1", "# why\na=1"), None);
    assert_eq!(told("a.csv", "a,1\n", "a,1\r\n\r\n"), None);
    assert_eq!(told("a.csv", "a,1\n", "a,2\n").unwrap(), r#"a.csv[0] "a,1" "a,2""#);
}

#[test]
fn a_python_function_changes_by_its_code_and_not_by_its_dress() {
    let digest = |source: &str| {
        let tree = Tree::parse(Confined::IN_TESTS, "a.py", source.as_bytes()).unwrap();
        harness_for(Path::new("a.py")).unwrap().survey(tree.root()).definitions[0].code.digest
    };
    let plain = digest("def f(a, b=1):\n    if a:\n        g('x', b)\n    h()\n");
    let dressed = "def f(a: int, b: int = 1) -> None:\n  '''Why.'''\n  if a:  # note\n    g(\n\"x\", b,\n)\n  h()\n";
    assert_eq!(digest(dressed), plain);
    for changed in [
        "def f(a, b=2):\n    if a:\n        g('x', b)\n    h()\n",
        "def f(a, b=1):\n    if a:\n        g(b'x', b)\n    h()\n",
        "def f(a, b=1):\n    if a:\n        g('x', b)\n        h()\n",
        "@cache\ndef f(a, b=1):\n    if a:\n        g('x', b)\n    h()\n",
    ] {
        assert_ne!(digest(changed), plain, "{changed}");
    }
}
