use crate::syntax::Confined;
use proptest::prelude::*;

use super::hits::Tally;
use super::*;
use crate::judge::mutants::Fault;
use crate::judge::{Blob, Kind};
use crate::syntax::Tree;

fn placed(path: &str, old: &str, new: &str, side: Side) -> Probes {
    let [old, new] = [old, new].map(|text| Some(Blob::new(Kind::File, text.as_bytes())));
    Probes::place([&Change { path: path.into(), old, new }], side).unwrap()
}

fn lines(path: &str, old: &str, new: &str) -> Vec<usize> {
    placed(path, old, new, Side::New).sites.iter().map(|site| site.line).collect()
}

#[test]
fn layout_comments_annotations_and_inline_tests_are_not_changed_code() {
    for (path, old, new) in [
        (
            "a.py",
            "def f(a):\n  return {1: 'x'}\n",
            "def f(a):\n    # So.\n    return {\n  1: \"x\",\n}\n",
        ),
        ("a.py", "def f(a):\n  return a\n", "def f(a):\n  \"\"\"Doc.\"\"\"\n  return a\n"),
        ("a.py", "def f(a):\n  'One.'\n", "def f(a):\n  'Two.'\n"),
        (
            "a.py",
            "def f(a, b='$', *c):\n  d = a\n",
            "def f(a: int, b: str = \"$\", *c: int) -> None:\n  e: int\n  d: int = a\n",
        ),
        ("a.py", "def f(): g()\ndef g(): f()\n", "def g(): f()\ndef f(): g()\n"),
        ("a.py", "V = '1'\n", "import os\nV = '2'\nclass A:\n  b = 1\n"),
        ("a.py", "", "class A(Protocol):\n  def f(self): ...\n@overload\ndef g(): ...\n"),
        ("a.py", "def f(): g()\ndef h(): g()\n", "def f(): g()\n"),
        (
            "a.js",
            "function f(a){if(a)return 'x'}",
            "function f(a) {\n  if (a) {\n return \"x\";\n}\n}",
        ),
        (
            "a.ts",
            "function f(a, b) { const c = g(a); }",
            "type T = 1;\nfunction f<U>(a: T, b?: U): void { const c: T = g<T>(a); }",
        ),
        ("a.js", "", "export const a = 1;\nif (import.meta.vitest) { it('a', () => { f(); }); }\n"),
        (
            "a.go",
            "package a\nfunc F() int { return 1 }",
            "package a\nconst C = 1\n// F.\nfunc F() int {\n\treturn 1\n}\n",
        ),
        ("a.rs", "fn f() -> u8 { 1 }", "/// Doc.\n#[inline]\npub fn f() -> u8 {\n    1\n}\n"),
        ("a.rs", "", "const A: u8 = { 1 };\n#[cfg(test)]\nmod tests { #[test] fn t() { f(); } }\n"),
    ] {
        let probes = placed(path, old, new, Side::New);
        assert_eq!((probes.sites, probes.unprobed), (vec![], vec![]), "{new}");
    }
}

#[test]
fn each_changed_statement_and_branch_has_a_probe_and_no_other_does() {
    for (path, old, new, expected) in [
        ("a.py", "def f():\n a()\n b(1)\n c()\n", "def f():\n a()\n b(\n2)\n c()\n", &[3][..]),
        ("a.py", "def f():\n if a:\n  b()\n", "def f():\n if not a:\n  b()\n", &[2]),
        ("a.py", "", "def f():\n return (a\n if b else\n c)\n", &[2, 2, 4]),
        ("a.py", "", "import a\nif a.b:\n a.c()\n", &[2, 3]),
        ("a.py", "", "def f():\n 'Nothing.'\n", &[2]),
        ("a.js", "", "const f = (a) =>\n a;\nfunction g() {}\nf();\n", &[2, 3, 4]),
        (
            "a.js",
            "",
            "function f() {\n'use strict';\nfor (let a;;)\n if (a) b();\n else c();\n}",
            &[3, 4, 4, 5],
        ),
        (
            "a.go",
            "",
            "package a\nfunc F() {\nif a {\nb()\n} else if c {\n}\n}\nfunc G() {}",
            &[3, 4, 5, 8],
        ),
        (
            "a.rs",
            "",
            "fn f() -> u8 {\nlet a = 1;\nmatch a {\n1 => 2,\n_ => {\n3\n}}}",
            &[2, 3, 4, 6],
        ),
    ] {
        assert_eq!(lines(path, old, new), expected, "{new}");
    }
}

#[test]
fn a_removal_or_a_new_signature_shows_in_the_nearest_statement_which_gets_no_mutant() {
    for (old, new, line) in [
        ("def f():\n a()\n b()\n c()\n", "def f():\n a()\n c()\n", 3),
        (
            "def f():\n a()\n if b:\n  c()\n  d()\n e()\n",
            "def f():\n a()\n if b:\n  c()\n e()\n",
            4,
        ),
        ("def f(a=1):\n b()\n c()\n", "def f(a=2):\n b()\n c()\n", 2),
        ("def f():\n b()\n", "@cache\ndef f():\n b()\n", 3),
        (
            "def f():\n try:\n  a()\n except B:\n  c()\n",
            "def f():\n try:\n  a()\n except D:\n  c()\n",
            5,
        ),
    ] {
        let probes = placed("a.py", old, new, Side::New);
        assert_eq!((lines("a.py", old, new), probes.mutants), (vec![line], vec![]), "{new}");
    }
}

#[test]
fn a_statement_that_leaves_its_block_is_changed() {
    let found =
        lines("a.py", "def f():\n if a:\n  b()\n  c()\n", "def f():\n if a:\n  b()\n c()\n");
    assert!(found.contains(&4) && !found.contains(&3), "{found:?}");
}

#[test]
fn a_function_has_a_probe_at_its_start_even_if_that_is_as_it_was() {
    let entries = |new| {
        let probes = placed("a.py", "def f():\n a()\n b()\n", new, Side::New);
        (Vec::from_iter(probes.sites.iter().map(|site| site.entry)), probes.entries)
    };
    assert_eq!(entries("def f():\n c()\n d()\n"), (vec![Some(0), Some(0)], 0));
    assert_eq!(entries("def f():\n a()\n c()\n d()\n"), (vec![Some(2), Some(2)], 1));
}

#[test]
fn the_old_side_has_probes_on_what_was_removed() {
    let probes = placed("a.py", "def f():\n a()\n b()\n", "def f():\n a()\n", Side::Old);
    assert_eq!(probes.sites.iter().map(|site| site.line).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_function_is_new_unless_the_other_version_has_its_signature() {
    let old = "class A:\n def f(s): a()\ndef g(a): a()\n";
    let new = "class A:\n def f(s: A): b()\ndef g(a, b): a()\ndef h():\n def i(): a()\nh()\n";
    let sites = placed("a.py", old, new, Side::New).sites;
    let found = sites.iter().map(|Site { function, .. }| (&*function.name, function.is_new));
    assert_eq!(Vec::from_iter(found), [("A.f", false), ("g", true), ("h", true), ("", false)]);
}

#[test]
fn code_that_can_take_no_probe_is_named() {
    let deep = format!("{}1{}", "(".repeat(3000), ")".repeat(3000));
    let unprobed = |path, new| {
        Vec::from_iter(placed(path, "", new, Side::New).unprobed.iter().map(|code| code.why))
    };
    assert_eq!(
        unprobed("a.rs", "\nconst fn f() { a(); b(); }\nmacro_rules! m { () => {} }"),
        [Obstacle::Compiler { line: 2 }, Obstacle::Compiler { line: 3 }]
    );
    assert_eq!(unprobed("a.c", "int a;"), [Obstacle::Language]);
    assert_eq!(unprobed("a.py", &deep), [Obstacle::Limit]);
    assert_eq!(unprobed("a.json", "1"), []);
}

#[test]
fn mutants_are_of_the_kinds_that_the_code_allows() {
    use Fault::*;
    for (path, new, expected) in [
        (
            "a.py",
            "def f():\n if a < 1 and b:\n  s.c = d\n log.info(e)\n g()\n return h - 1\n",
            &[Condition, Logic, Boundary, Stored, Call, Result, Arithmetic][..],
        ),
        ("a.py", "def f():\n a = g(lambda: b)\n", &[Local, Local]),
        (
            "a.js",
            "function f() { console.log(a); g(); s.b = 1; return c ? d : e; }",
            &[Call, Stored, Result, Condition],
        ),
        (
            "a.go",
            "package a\nfunc F() int { if a { panic(1) }; s.b = 1; return c + 1 }",
            &[Condition, Stored, Result],
        ),
        ("a.go", "package a\nfunc F() { return }", &[]),
        (
            "a.rs",
            "fn f() -> u8 { s.g(); if let A = a { return 1; } if b { 2 } else { todo!() } }",
            &[Call, Result, Condition, Result],
        ),
        ("a.rs", "fn f() -> impl A { let a = [0; B + 1]; a }", &[]),
    ] {
        let found =
            Vec::from_iter(placed(path, "", new, Side::New).mutants.iter().map(|m| m.fault));
        assert_eq!(found, expected, "{new}");
    }
}

/// For each language: the start of a file, the ends of a function, and statements to put between.
const SAMPLES: [(&str, [&str; 3], &[&str]); 4] = [
    (
        "a.py",
        ["'Doc.'\nfrom __future__ import annotations\n", "def f(a):\n", "\n"],
        &[
            " if a < 1: return a, 2\n elif b: pass\n",
            " with (a as b, c as d):\n  yield b\n",
            " for a in b, c: a += 1; g(a)\n",
            " a.b = (1 if\n  a else lambda: 2)\n",
            " match a:\n  case 1: return(a)\n",
        ],
    ),
    (
        "a.js",
        ["#!/usr/bin/env node\n'use strict'\n", "function f(a) {\n", "}\n"],
        &[
            "if (a < 1) g(a)\nelse return(a)\n",
            "b: for (const c of a) continue b\n",
            "a.b = a ? () => ({}) :\n 2\n",
            "switch (a) { case 1: g(); default: }\n",
        ],
    ),
    (
        "a.go",
        ["package a // So.\n", "func F(a int) (int, error) {\n", "}\n"],
        &[
            "if b := a; b < 1 {\nreturn 1, nil\n} else if a > 2 {\n}\n",
            "L:\nfor {\ncontinue L\n}\n",
            "a.b = func() (_ int) { return 1 }\n",
            "switch a {\ncase 1:\ng()\nfallthrough\ndefault:\n}\n",
        ],
    ),
    (
        "a.rs",
        ["#![no_std]\n", "fn f(a: u8) -> u8 {\n", "}\n"],
        &[
            "if a < 1 { return a; } else if b {}\n",
            "#[cfg(a)]\nlet b = |c| c + 1;\n",
            "match a { 1 => s.b = 2, _ => {} }\n",
            "s.b += 1; s.g(\na);\n",
        ],
    ),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..crate::text::seeded() })]

    #[test]
    fn probed_source_parses_and_keeps_every_line_in_its_place(
        (path, [start, open, close], statements) in prop::sample::select(&SAMPLES[..]),
        chosen in prop::collection::vec(any::<prop::sample::Index>(), 1..5),
        has_windows_endings: bool,
    ) {
        let body: String = chosen.iter().map(|index| *index.get(statements)).collect();
        let ending = if has_windows_endings { "\r\n" } else { "\n" };
        let source = [start, open, &body, close].concat().replace('\n', ending);
        let probes = placed(path, "", &source, Side::New);
        for (_, probed) in [&probes.with_probes[0], &probes.with_mutants[0]] {
            let text = String::from_utf8_lossy(probed);
            let tree = Tree::parse(Confined::IN_TESTS, path, probed).unwrap();
            prop_assert!(!tree.root().walk().any(|node| node.is_broken()), "{text}");
            for (was, now) in source.lines().zip(text.lines()) {
                let mut rest = now.chars();
                prop_assert!(was.chars().all(|wanted| rest.any(|c| c == wanted)), "{was}: {now}");
            }
        }
    }

    #[test]
    fn hits_are_the_same_however_the_pipe_splits_them(
        numbers in prop::collection::vec(0..30usize, 0..12),
        noise in "[a-z -]{1,3}[0-9]{0,30}",
        size in 1..9usize,
    ) {
        let text: String = numbers.iter().map(|number| format!("{number:03}\n{noise}\n\n")).collect();
        let mut tally = Tally::below(20);
        text.as_bytes().chunks(size).for_each(|chunk| tally.read(chunk));
        let mut seen = std::collections::HashSet::new();
        let expected = numbers.into_iter().filter(|&number| number < 20 && seen.insert(number));
        prop_assert_eq!(tally.fresh(), Vec::from_iter(expected));
    }
}
