use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::read;
use super::samples::{GO, JAVASCRIPT, PYTHON, RUST, Sample};
use crate::change::*;

const SAMPLES: [&Sample; 4] = [&PYTHON, &RUST, &GO, &JAVASCRIPT];

fn use_with(sample: &Sample, bytes: &[u8]) {
    use_everything(sample.path, sample.text.as_bytes(), bytes);
}

pub fn use_everything(path: &str, original: &[u8], bytes: &[u8]) {
    read(path, Role::Source, original, bytes);
    read(path, Role::Tests, original, bytes);
    with_tests_of(path, original, Some(bytes));
    hollow(path, bytes, &functions_in(path, bytes));
    test_only_modules(path, bytes);
    assert_eq!(with_tests_of(path, bytes, Some(bytes)), bytes);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_cause_no_panic(which in 0..4_usize, at in 0..200_usize, cut in 0..20_usize, noise in prop::collection::vec(any::<u8>(), 0..6)) {
        let mut bytes = SAMPLES[which].text.as_bytes().to_vec();
        let at = at.min(bytes.len());
        bytes.splice(at..bytes.len().min(at + cut), noise);
        use_with(SAMPLES[which], &bytes);
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_are_no_edit(which in 0..4_usize, crlf: bool, mark: bool) {
        let Sample { path, role, text } = *SAMPLES[which];
        let new = format!("{}{}", if mark { "\u{feff}" } else { "" }, text.replace('\n', if crlf { "\r\n" } else { "\n" }));
        let changes = compare_tests(path, role, Some(text.as_bytes()), Some(new.as_bytes()));
        prop_assert!(changes.edits.is_empty() && changes.added.is_empty(), "{changes:?}");
    }

    #[test]
    fn any_other_expected_value_is_an_edit(which in 0..4_usize, value in 31..10_000_u32) {
        let Sample { path, role, text } = *SAMPLES[which];
        let new = text.replace("= 30", &format!("= {value}"));
        prop_assert!(!compare_tests(path, role, Some(text.as_bytes()), Some(new.as_bytes())).edits.is_empty());
    }
}

#[test]
fn deep_nesting_fails_closed_without_overflowing_the_stack() {
    for sample in SAMPLES {
        let nested = |depth| {
            format!("{}\nconst x = {}1{}\n", sample.text, "(".repeat(depth), ")".repeat(depth))
        };
        use_with(sample, nested(300).as_bytes());
        use_with(sample, nested(20_000).as_bytes());
    }
    let deep = format!("x = {}1{}", "[".repeat(20_000), "]".repeat(20_000));
    let reading = read("a.js", Role::Source, "x = 1", deep);
    assert_eq!(reading.unread, Some(Limit::Depth));
    assert!(reading.tests.edits.is_empty());
}
