//! Valid syntax that the grammars lack.

use proptest::prelude::*;

use super::{Role, read};
use crate::change::Nature;

/// A file, its text with a known gap, and a change within that gap that alters the program.
const GAPS: &[(&str, &str, [&str; 2])] = &[
    (
        "a.py",
        "type Case[N = int] = tuple[N, N]\nclass A[T: int = int]: ...\n",
        ["N = int", "N : int"],
    ),
    ("a.py", "lazy import json\nlazy from a import b\n", ["lazy import", "import"]),
    ("a.py", "y = f'{x:=^10}'\n", ["=^", " ^"]),
    (
        "a.ts",
        "export type * from './a';\nexport type * as b from './b';",
        ["type * from", "* from"],
    ),
    ("a.ts", "class A<in T, out U, in out V> { x = 1 }", ["1", "2"]),
    ("a.ts", "let a: import('x').T<U> = f<typeof import('y')>(1);", ["1", "2"]),
    ("a.ts", "const a = sql<{ id: number }[]>`select ${x}`;", ["select", "delete"]),
    ("a.tsx", "const a = <p title='a & b'>Q & A &amp; {x & 1}</p>;", ["x & 1", "x\n|\n1"]),
    (
        "a.go",
        "package a\nvar a, b, c, d = new(30), new(g(1)), new([]int), new(x.Y)\n",
        ["new(3", "New(3"],
    ),
    (
        "a.rs",
        "unsafe extern \"C\" { pub safe fn f(); safe static X: u8; unsafe fn g(); }",
        ["u8", "u16"],
    ),
    ("a.rs", "fn a() { f(str![[\"a\"]]); }", ["str!", "Str!"]),
    (
        "A.java",
        "import module java.base;\nclass A { boolean f() { return o instanceof A.B(int x); } }",
        ["A.B", "A_B"],
    ),
    (
        "A.java",
        "class A { int f() { return switch (o) { case A.B(int x) -> x; }; } }",
        ["A.B", "A_B"],
    ),
];

#[test]
fn a_known_gap_is_parsed_and_a_change_within_it_is_still_seen() {
    for (path, text, [from, to]) in GAPS {
        let reading = read(path, Role::Source, text, text.replacen(from, to, 1));
        assert_eq!((reading.errors, reading.nature), ([None; 2], Nature::Substantial), "{text}");
    }
}

#[test]
fn a_format_specifier_is_no_layout() {
    let reading = read("a.py", Role::Source, "y = f'{x:>10}'\n", "y = f'{x:<10}'\n");
    assert_eq!(reading.nature, Nature::Substantial);
}

#[test]
fn an_error_in_a_test_file_is_an_edit_only_if_it_could_hide_one() {
    let old = "def test_a():\n    assert fee(1) == 2\n";
    let local = "def test_b(x?):\n    assert fee(2) == 4\n";
    let sprawling = "def test_b(:\n    (\ndef test_a(): pass\n";
    for (old, added, is_edit) in
        [(old, local, false), (old, sprawling, true), ("", sprawling, false)]
    {
        let reading = read("test_a.py", Role::Tests, old, format!("{old}{added}"));
        assert!(reading.errors[1].is_some());
        assert_eq!(!reading.tests.edits.is_empty(), is_edit, "{:?}", reading.tests);
    }
    // Here it could hide a hook, which reaches the tests of other files.
    assert_eq!(read("conftest.py", Role::Tests, "", sprawling).nature, Nature::Substantial);
}

#[test]
fn a_space_in_a_string_counts_even_where_the_grammar_is_lost() {
    let old = "def test_a():\n    assert fee(1) ?? ('a  b' $)\n";
    let reading = read("test_a.py", Role::Tests, old, old.replace("a  b", "a b"));
    assert!(reading.errors[0].is_some() && !reading.tests.edits.is_empty(), "{:?}", reading.tests);
}

proptest! {
    #![proptest_config(crate::text::seeded())]
    #[test]
    fn respelling_moves_nothing(pieces in prop::collection::vec((0..GAPS.len(), 0..60_usize, "[é&<>`\\n ]{0,2}"), 1..6)) {
        let text: String = pieces.iter().map(|(gap, from, noise)| {
            format!("{}{noise}", GAPS[*gap].1.get(*from..).unwrap_or(GAPS[*gap].1))
        }).collect();
        let line_ends = |text: &str| Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
        for language in crate::lang::ALL.iter().map(|support| support.language) {
            let respelled = language.respelled(text.clone());
            prop_assert_eq!((respelled.len(), line_ends(&respelled)), (text.len(), line_ends(&text)));
        }
    }
}
