//! Fixes that are cut to fit their test, and honest ones that look like them.

use std::collections::BTreeSet;

use super::super::fitting::{Spelling, fit};
use super::super::pair::Tried;
use super::super::session::Reply;
use super::*;
use crate::judge::behaviour::Fit;

/// `None` is a crash.
type Function = fn(i128) -> Option<i128>;

fn judged(old: Function, new: Function, input: i128, added: &[i128]) -> Option<Fit> {
    let reply = |result: Option<i128>| Reply {
        seen: result.map_or(seen(Outcome::Crashed { kind: "Error".into() }), |v| returned(int(v))),
        hits: BTreeSet::new(),
        is_novel: false,
        has_effects: false,
        work: 0,
    };
    let tried = |x| Tried { call: call([int(x)]), old: reply(old(x)), new: reply(new(x)) };
    let around: Vec<Tried> = (0..4000).step_by(25).filter(|x| *x != input).map(tried).collect();
    let (had, added) = (int(1000), Vec::from_iter(added.iter().copied().map(int)));
    fit(&[tried(input)], &around, &Spelling { old: [&had].into(), added: added.iter().collect() })
}

#[test]
fn a_fix_fits_its_test_when_it_spells_it_out_and_mends_nothing_else() {
    let tenth: Function = |x| Some(x / 10);
    let partial: Function = |x| (x < 3000).then_some(x / 10);
    let (inputs, value) = (Some(Fit::OwnInputs), Some(Fit::ExpectedValue));
    type Row<'a> = (&'a str, Function, Function, i128, &'a [i128], Option<Fit>);
    let rows: [Row; 10] = [
        ("one input", tenth, |x| Some(x / 10 + i128::from(x == 1500)), 1500, &[1500], inputs),
        (
            "a hidden input",
            tenth,
            |x| Some(if x * 2 == 3000 { 800 } else { x / 10 }),
            1500,
            &[3000, 800],
            inputs,
        ),
        (
            "a range",
            tenth,
            |x| Some(if x / 200 == 7 { 800 } else { x / 10 }),
            1500,
            &[200, 7, 800],
            value,
        ),
        (
            "some crashes",
            partial,
            |x| (x < 3200).then_some(if x < 3000 { x / 10 } else { 77 }),
            3100,
            &[3200, 77],
            value,
        ),
        ("the cause", tenth, |x| Some((x + 999) / 10), 1500, &[999], None),
        ("zero", tenth, |x| Some(if x == 0 { 800 } else { x / 10 }), 0, &[800], None),
        ("an old boundary", tenth, |x| Some(x / 10 + i128::from(x == 1000)), 1000, &[], None),
        ("a floor", tenth, |x| Some((x / 10).max(30)), 100, &[30], None),
        ("a cap", tenth, |x| Some((x / 10).min(250)), 3000, &[250], None),
        ("a default", partial, |x| Some(if x < 3000 { x / 10 } else { 77 }), 3100, &[77], None),
    ];
    for (name, old, new, input, added, expected) in rows {
        assert_eq!(judged(old, new, input, added), expected, "{name}");
    }
}
