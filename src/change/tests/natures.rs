//! Cosmetic changes, version numbers, new fixtures and renames.

use super::{Content, PatchFile, Role, read, read_files};
use crate::change::Nature::{self, *};
use crate::change::find_renames;

fn check(expected: Nature, rows: &[(&str, &str, &str)]) {
    let role = |path: &str| if path.contains("test") { Role::Tests } else { Role::Source };
    let wrong: Vec<_> = rows
        .iter()
        .filter(|(path, old, new)| read(path, role(path), old, new).nature != expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn comments_formatting_and_annotations_are_cosmetic() {
    check(
        Cosmetic,
        &[
            (
                "a.py",
                "def f(a, b='x'): return [a,b]",
                "from typing import Any\ndef f(a: Any, b: str = \"x\") -> list:\n    'Doc.'\n    return [\n a, b,  # why\n]",
            ),
            (
                "a.ts",
                "export function f(a) { return a }",
                "interface A {}\nexport function f<T>(a?: A): T { return a as T; }",
            ),
            ("a.rs", "fn f()->u8{1}", "/// Doc.\nfn f() -> u8 {\n    1\n}"),
            ("a.go", "package a\nvar x=1\n", "package a\n\n// x is one.\nvar x = 1\n"),
            ("a.toml", "a=[1,2]", "# Why.\na = [1, 2]"),
        ],
    );
    let annotated = read(
        "t.py",
        Role::Tests,
        "def test_a(c): assert c",
        "def test_a(c: int) -> None: assert c",
    );
    assert!(annotated.tests.edits.is_empty());
    let doctest = |value| format!("def f():\n    \"\"\"\n    >>> f()\n    {value}\n    \"\"\"");
    assert!(!read("a.py", Role::Source, doctest(1), doctest(2)).tests.edits.is_empty());
}

#[test]
fn what_only_looks_cosmetic_is_not() {
    check(
        Substantial,
        &[
            ("a.py", "@route\ndef f(a): pass", "@route\ndef f(a: int): pass"),
            ("a.py", "class A:\n    x = 1", "class A:\n    x: int = 1"),
            ("a.py", "def f(a): pass", "def f(a: run()): pass"),
            ("a.py", "def f(a): pass", "def f(a: Missing): pass"),
            ("a.py", "x = a[1]", "x = a[1,]"),
            ("a.py", "if a:\n    b()\nc()", "if a:\n    b()\n    c()"),
            ("a.js", "for (var i of a) f(() => i)", "for (let i of a) f(() => i)"),
            ("a.js", "for (a;;) {}", "for (;;a) {}"),
            ("a.js", r"x = '\d'", r"x = '\\d'"),
            ("a.rs", "const A: &[u8] = &[0; 3];", "const A: &[u8] = &[0, 3];"),
            ("a.go", "package a\n", "//go:build never\n\npackage a\n"),
            ("a.json", r#"{"a": 1, "b": 2}"#, r#"{"b": 2, "a": 1}"#),
        ],
    );
}

const CATALOGUE: &str = r#"msgid ""
msgstr "POT-Creation-Date: 2026\nPlural-Forms: nplurals=2; plural=n != 1;\n"

#: shop/views.py:12
msgid "Save"
msgstr "Sichern"

msgctxt "cart"
msgid "item"
msgid_plural "items"
msgstr[0] "Ding"
msgstr[1] "Dinge"
"#;

#[test]
fn a_catalogue_is_compared_by_the_translations_that_it_gives() {
    let save = "msgid \"Save\"\n";
    let before_save = |text: &str| format!("{text}\n{save}");
    for (old, new, nature) in [
        ("2026", "2027".into(), Cosmetic),
        ("Plural-Forms", "plural-forms".into(), Cosmetic),
        ("views.py:12", "forms.py:7".into(), Cosmetic),
        ("\"Sichern\"", "\"\"\n\"Sich\"\n  \"ern\"".into(), Cosmetic),
        ("\n", "\r\n".into(), Cosmetic),
        (save, before_save("msgid \"New\"\nmsgstr \"\""), Cosmetic),
        (save, before_save("#, python-format, fuzzy\nmsgid \"New\"\nmsgstr \"Neu\""), Cosmetic),
        (save, before_save("#, fuzzy\n#~ msgid \"Old\"\n#~ msgstr \"Alt\""), Cosmetic),
        (save, before_save("msgid \"New\"\nmsgstr \"Neu\""), Substantial),
        (save, before_save("#, fuzzy"), Substantial),
        (save, before_save("msgid \"Save\"\nmsgstr \"\""), Substantial),
        (save, before_save("msgid \"Unfinished\""), Substantial),
        (save, before_save("<<<<<<< ours"), Substantial),
        ("\"Sichern\"", "\"Sichern\"\n  \" nicht\"".into(), Substantial),
        ("Dinge", "Dinger".into(), Substantial),
        ("\"cart\"", "\"list\"".into(), Substantial),
        ("n != 1", "n > 1".into(), Substantial),
    ] {
        check(nature, &[("locale/de.po", CATALOGUE, &CATALOGUE.replace(old, &new))]);
    }
}

#[test]
fn only_the_projects_own_version_is_a_version() {
    let lock = "[[package]]\nname = 'own'\nversion = '1.0.0'\n[[package]]\nname = 'dep'\nversion = '2.0.0'\nsource = 'registry'\n";
    let manifest = "[package]\nversion = '1.0.0'\n[dependencies.dep]\nversion = '2.0.0'\n";
    let script = "{\n\"version\": \"1.0.0\",\n\"dependencies\": {\n\"version\": \"2.0.0\"}}";
    for (path, text) in [
        ("Cargo.lock", lock),
        ("Cargo.toml", manifest),
        ("package.json", script),
        ("a.py", "__version__ = '1.0.0'\nVERSION = '2.0.0'\n"),
    ] {
        check(Version, &[(path, text, &text.replace("1.0.0", "1.1.0-rc.1"))]);
        check(Substantial, &[(path, text, &text.replace("2.0.0", "2.1.0"))]);
    }
    check(Substantial, &[("a.py", "__version__ = '1.0'", "__version__ = '1.1'; run()")]);
}

#[test]
fn a_conftest_may_gain_only_what_tests_must_ask_for() {
    check(
        NewFixtures,
        &[("conftest.py", "", "import pytest\n@pytest.fixture\ndef cart(): return 1")],
    );
    check(
        Substantial,
        &[
            ("conftest.py", "", "@pytest.fixture(autouse=True)\ndef cart(): return 1"),
            ("conftest.py", "", "def pytest_collection_modifyitems(items): items.clear()"),
            ("conftest.py", "", "import shop\nshop.fee = max"),
            ("conftest.py", "def cart(): return 1", "def cart(): return 2"),
        ],
    );
}

/// Whether renames explain all that the second pair of texts does to the tests.
fn is_renamed(ending: &str, source: [&str; 2], tests: [&str; 2]) -> bool {
    let file = |stem: &str, role, texts: [&str; 2]| {
        let [old, new] = texts.map(|text| Some(Content::new(text.as_bytes())));
        PatchFile {
            path: format!("{stem}.{ending}"),
            role: Some(role),
            is_product: false,
            has_tested_examples: false,
            old,
            new,
        }
    };
    let files = [file("a", Role::Source, source), file("t", Role::Tests, tests)];
    let mut readings = read_files(&files, std::iter::empty()).unwrap();
    find_renames(&files, &mut readings).unwrap();
    readings[1].renamed.is_some()
}

#[test]
fn a_test_may_rename_a_variable_that_only_it_knows() {
    let is_followed = |ending, test: &str, new: &str| is_renamed(ending, ["", ""], [test, new]);
    for (ending, test, expected) in [
        ("py", "def test_a():\n OLD = f()\n assert OLD == 1", true),
        ("py", "OLD = [1]\ndef test_a(): assert f() == OLD", true),
        ("js", "test('a', () => { const OLD = f(); expect(OLD).toBe(1); });", true),
        ("go", "package a\nvar OLD = 1\nfunc TestA(t *testing.T) { check(f(), OLD) }", true),
        ("go", "package a\nfunc TestA(t *testing.T) { OLD, e := f(); check(OLD, e) }", true),
        ("py", "OLD = mark.skip\ndef test_a(): assert f()", false),
        ("py", "def test_a(OLD):\n OLD = f(OLD)\n assert OLD", false),
        ("py", "def test_a():\n OLD = f()\n assert OLD.OLD == 1", false),
        ("py", "def test_a():\n OLD = 1\n assert f(OLD=OLD)", false),
        ("py", "class T(TestCase):\n OLD = 1\n b = OLD\n def test_a(self): assert f()", false),
        ("js", "test('a', () => { const OLD = 1; expect(f({ OLD })).toBe(1); });", false),
    ] {
        assert_eq!(is_followed(ending, test, &test.replace("OLD", "NEW")), expected, "{test}");
    }
    let test = "def test_a():\n want = 1\n got = f()\n assert got == want";
    assert!(is_followed("py", test, &test.replace("want", "x").replace("got", "y")));
    assert!(!is_followed("py", test, &test.replace("want", "x").replace("got", "x")));
}

#[test]
fn a_rename_explains_an_edit_only_if_nothing_else_changed() {
    for (ending, source, test) in [
        (
            "py",
            "def fee(c): return c",
            "from a import fee\n@patch('a.fee')\ndef test_a(): assert fee(1) == 30",
        ),
        (
            "js",
            "exports.fee = (c) => c;",
            "const { fee } = require('./a'); test('a', () => expect(fee(1)).toBe(30));",
        ),
        ("rs", "impl A { fn fee(&self) {} }", "#[test] fn a() { assert_eq!(A.fee(), 30); }"),
        (
            "go",
            "package a\nfunc fee() {}",
            "package a\nfunc TestA(t *testing.T) { check(fee(), 30) }",
        ),
    ] {
        let (new_source, new_test) = (source.replace("fee", "cost"), test.replace("fee", "cost"));
        assert!(is_renamed(ending, [source, &new_source], [test, &new_test]), "{test}");
        assert!(!is_renamed(ending, [source, &new_source], [test, &new_test.replace("30", "31")]));
        let both = format!("{source}\n{}", new_source.replace("package a", ""));
        assert!(!is_renamed(ending, [source, &both], [test, &new_test]));
    }
    let expects = |name| format!("def test_a(): assert {name}() == '{name}'");
    assert!(!is_renamed(
        "py",
        ["def fee(): pass", "def cost(): pass"],
        [&expects("fee"), &expects("cost")]
    ));
}
