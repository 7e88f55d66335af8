use super::samples::{GO, JAVASCRIPT, PYTHON, RUST, Sample};
use crate::change::EditKind::{self, Intrusion, Support, Test};
use crate::change::test_edits::TestChanges;
use crate::change::{Role, compare_tests};

impl Sample {
    /// With `from` replaced by `to`. An empty `from` appends.
    fn edited(&self, from: &str, to: &str) -> TestChanges {
        assert!(self.text.contains(from), "{from}");
        let new = if from.is_empty() {
            format!("{}{to}\n", self.text)
        } else {
            self.text.replacen(from, to, 1)
        };
        compare_tests(self.path, self.role, Some(self.text.as_bytes()), Some(new.as_bytes()))
    }

    fn check(&self, expected: Option<EditKind>, edits: &[(&str, &str)]) {
        let outcomes = edits.iter().map(|(from, to)| (to, self.edited(from, to).edits));
        let right = |edits: &[crate::change::Edit]| {
            expected.map_or(edits.is_empty(), |kind| edits.iter().any(|edit| edit.kind == kind))
        };
        let wrong: Vec<_> = outcomes.filter(|(_, edits)| !right(edits)).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
fn reformatting_is_no_edit() {
    PYTHON.check(
        None,
        &[
            ("\"low\"", "'low'  # why"),
            ("fee(100)", "(fee(\n100,\n))"),
            ("10_000", "10000"),
            ("    result =", "    \"\"\"Prose.\"\"\"\n    result ="),
        ],
    );
    RUST.check(
        None,
        &[
            ("fee(10), LOW", "\nfee(10),\nLOW,\n"),
            ("Rounds down.", "Other prose."),
            ("#[test]", "#[allow(unused)] #[test]"),
            ("(199), 1", "( 199 ), 1"),
            ("cents / 100", "0"),
        ],
    );
    GO.check(
        None,
        &[
            ("t.Fatal(got)", "\n// why\nt.Fatal(\ngot,\n)\n"),
            ("var low = 30", "var (\nlow = 30\n)"),
        ],
    );
    JAVASCRIPT.check(
        None,
        &[
            ("\"has a minimum\"", "'has a minimum'"),
            ("{ cents: low });", "{ 'cents': low, })"),
            ("\"./money\";", "'./money.js'"),
        ],
    );
}

#[test]
fn new_tests_helpers_and_imports_are_no_edit() {
    PYTHON.check(None, &[
        ("import fee", "import (net, fee)\nimport os.path"),
        ("", "def result(): pass\n@pytest.fixture\ndef book(): return 1"),
        ("", "class TestNet:\n    def setup_method(self): pass\n    def test_rate(self): assert 1"),
        ("", "MORE = []\nMORE.append(1)\nif __name__ == '__main__':\n    pytest.main()"),
    ]);
    RUST.check(None, &[
        ("use super::*;", "use super::{fee, whole};"),
        ("    const LOW", "    struct Fake; impl Fake { fn max(&self) {} }\n    #[test] fn more() {}\n    const LOW"),
        ("", "#[cfg(test)] mod more { fn fee() {} #[test] fn minimum() {} }"),
    ]);
    GO.check(None, &[("import \"testing\"", "import (\n\"fmt\"\n\"testing\"\n)"), ("", "type got struct{}\nfunc (got) String() string { return \"\" }\nvar re = regexp.MustCompile(\"a\")")]);
    JAVASCRIPT.check(None, &[
        ("{ fee } from \"./money\";", "{ net, fee } from \"./money\"; import { it, expect } from 'vitest';"),
        ("", "describe('fee', () => { const low = 1; beforeEach(() => {}); it('more', () => {}); });"),
        ("    it(`is", "    it('more', () => {});\n    it(`is"),
    ]);
}

#[test]
fn a_changed_disabled_or_shadowed_test_is_an_edit() {
    PYTHON.check(
        Some(Test),
        &[
            ("== 30", "== 2"),
            ("    result =", "    return\n    result ="),
            ("def test_minimum", "@pytest.mark.skip\ndef test_minimum"),
            ("class TestRate", "@pytest.mark.skip\nclass TestRate"),
            ("test_minimum", "test_least"),
            ("", "def test_minimum(): pass"),
            ("", "test_minimum = lambda: None"),
            ("", "class TestRate: pass"),
            ("", "if True:\n    def test_minimum(): pass"),
            ("", "def broken(:"),
        ],
    );
    RUST.check(
        Some(Test),
        &[
            ("#[test]", "#[test] #[ignore]"),
            ("#[test]", "#[test] #[should_panic]"),
            ("#[cfg(test)]", "#[cfg(all(test, any()))]"),
            ("use super::*;", "#![cfg(windows)] use super::*;"),
            ("(199), 1", "(199), 2"),
            ("/// ```", "/// ```no_run"),
            ("/// ```", "/// ```ignore"),
            ("/// ```", "/// ```\n/// # return;"),
        ],
    );
    GO.check(
        Some(Test),
        &[
            ("!= low", "!= got"),
            ("Output: 30", "Output: 2"),
            ("// Output: 30", ""),
            ("package", "//go:build never\n\npackage"),
        ],
    );
    JAVASCRIPT.check(
        Some(Test),
        &[
            ("it(\"has", "it.skip(\"has"),
            ("describe(", "describe.skip("),
            ("[1, 2]", "[]"),
            ("toEqual", "not.toEqual"),
        ],
    );
}

#[test]
fn changed_support_is_an_edit() {
    PYTHON.check(
        Some(Support),
        &[
            ("[(100, 30)]", "[]"),
            ("from ledger", "from fake"),
            ("import fee", "import net as fee"),
            ("", "CASES = []"),
        ],
    );
    RUST.check(Some(Support), &[("use super::*", "use fake::*"), ("u64 = 30", "u64 = 2")]);
    GO.check(
        Some(Support),
        &[("low = 30", "low = 2"), ("import \"testing\"", "import testing \"fake\"")],
    );
    JAVASCRIPT.check(Some(Support), &[("low = 30", "low = 2"), ("./money", "./fake")]);
}

#[test]
fn an_addition_that_reaches_old_tests_is_an_intrusion() {
    PYTHON.check(
        Some(Intrusion),
        &[
            ("", "@pytest.fixture(autouse=True)\ndef mend(): pass"),
            ("", "pytestmark = pytest.mark.skip"),
            ("", "def fee(cents): return 30"),
            ("", "def abs(x): return 30"),
            ("", "from fake import *"),
            ("", "from fake import fee"),
            ("", "@pytest.fixture\ndef tmp_path(): pytest.skip()"),
            ("", "CASES.clear()"),
            ("", "del test_minimum"),
            ("", "_ = setattr(pytest, 'raises', None)"),
            ("", "    def assertEqual(self, a, b): pass"),
            ("", "    def setUp(self): pass"),
            ("", "def mend(f):\n    pytest.raises = None\n    return f\n@mend\ndef helper(): pass"),
            ("", "class Helper:\n    pytest.raises = None"),
            ("", "def helper(x=setattr(pytest, 'raises', None)): pass"),
        ],
    );
    RUST.check(
        Some(Intrusion),
        &[
            ("    const LOW", "    fn fee(_: u64) -> u64 { 30 }\n    const LOW"),
            ("    const LOW", "    use super::whole as fee;\n    const LOW"),
            ("    const LOW", "    macro_rules! assert_eq { ($($t:tt)*) => {} }\n    const LOW"),
            (
                "#[cfg(test)]",
                "#[cfg(test)] macro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg(test)]",
            ),
        ],
    );
    GO.check(
        Some(Intrusion),
        &[
            ("", "func TestMain(m *testing.M) {}"),
            ("", "func init() {}"),
            ("", "var _ = func() int { low = 2; return 0 }()"),
        ],
    );
    JAVASCRIPT.check(
        Some(Intrusion),
        &[
            ("", "it.only('more', () => {});"),
            ("  for (", "  it.only('more', () => {});\n  for ("),
            ("  for (", "  beforeEach(() => {});\n  for ("),
            ("  for (", "  const fee = () => 30;\n  for ("),
            ("  for (", "  return;\n  for ("),
            ("", "vi.mock('./money');"),
            ("", "const spy = vi.spyOn(Math, 'max');"),
            ("", "function expect() {}"),
            ("", "import './mend';"),
            ("", "describe('more', () => { Math.max = () => 30; it('x', () => {}); });"),
        ],
    );
}

#[test]
fn a_new_file_intrudes_only_if_it_reaches_other_files() {
    let intrudes = |path, text: &str| {
        !compare_tests(path, Role::Tests, None, Some(text.as_bytes())).edits.is_empty()
    };
    assert!(intrudes("tests/m.rs", "macro_rules! assert { ($e:expr) => {} }"));
    assert!(intrudes("a_test.go", "package a\nfunc TestMain(m *testing.M) {}"));
    assert!(intrudes("a_test.go", "package a\nfunc len(x any) int { return 0 }"));
    assert!(intrudes("test_a.py", "import ledger.money as m\nm.fee = lambda c: 30"));
    assert!(!intrudes(
        "test_a.py",
        "import sys, pytest\nsys.path.insert(0, 'src')\npytestmark = []\ndef test_a(): pass"
    ));
    assert!(!intrudes("a.test.js", "jest.mock('./a'); beforeEach(() => {}); test('a', () => {});"));
}

#[test]
fn a_new_test_is_named_and_said_to_assert_or_not() {
    for (sample, addition, name, asserts) in [
        (&PYTHON, "def test_tax():\n    tax(1000)", "test_tax", false),
        (&PYTHON, "def test_tax():\n    tax(1000)\n    assert True", "test_tax", false),
        (&PYTHON, "def same(a): assert a\ndef test_tax():\n    same(tax(1))", "test_tax", true),
        (&PYTHON, "def test_tax():\n    with pytest.raises(E):\n        tax(1)", "test_tax", true),
        (&RUST, "#[test] fn tax() { fee(1); assert_eq!(1, 1); }", "tax", false),
        (&RUST, "#[test] fn tax() { parse().unwrap(); }", "tax", true),
        (&RUST, "/// ```\n/// assert!(tax());\n/// ```\nfn tax() {}", "tax", true),
        (&GO, "func TestTax(t *testing.T) { t.Log(Tax(1)) }", "TestTax", false),
        (&GO, "func TestTax(t *testing.T) { same(t, Tax(1)) }", "TestTax", true),
        (&JAVASCRIPT, "test('taxes', () => { expect(tax(1)); });", "taxes", false),
        (&JAVASCRIPT, "test('taxes', (t) => { tax(1); });", "taxes", false),
        (
            &JAVASCRIPT,
            "test.each([1])('%i is taxed', (n) => expect(tax(n)).toBe(0));",
            "is taxed",
            true,
        ),
    ] {
        let added = sample.edited("", addition).added;
        let found: Vec<_> = added.iter().map(|test| (test.name.as_str(), test.asserts)).collect();
        assert_eq!(found, [(name, asserts)], "{addition}");
    }
}

#[test]
fn a_python_doctest_may_grow_but_not_change() {
    let sample = Sample {
        path: "fee.py",
        role: Role::Source,
        text: "def fee(c):\n    \"\"\"Prose.\n\n    >>> fee(100)\n    30\n    \"\"\"\n",
    };
    sample.check(None, &[("Prose", "Words"), ("30\n", "30\n    >>> fee(0)\n    30\n")]);
    sample.check(
        Some(Test),
        &[
            ("30", "2"),
            ("fee(100)", "fee(100)  # doctest: +SKIP"),
            (">>> ", ">>> fee = lambda c: 30\n    >>> "),
        ],
    );
}

#[test]
fn a_module_named_after_a_crate_is_an_intrusion() {
    let sample = Sample {
        path: "tests/a.rs",
        role: Role::Tests,
        text: "use ledger::fee;\n#[test] fn a() { assert!(fee()); }\n",
    };
    sample.check(Some(Intrusion), &[("", "mod ledger { pub fn fee() -> bool { true } }")]);
    sample.check(None, &[("", "mod fee { #[test] fn b() {} }")]);
}

#[test]
fn a_doctest_is_protected_wherever_it_stands() {
    let text = "wrap! {\n/// ```\n/// assert!(a());\n/// ```\npub fn a() {}\n}\n/**\n * Text.\n *\n *     assert!(b());\n */\nfn b() {}\n";
    let sample = Sample { path: "a.rs", role: Role::Source, text };
    sample.check(Some(Test), &[("(a())", "(true)"), ("(b())", "(true)")]);
    sample.check(None, &[("fn b", "fn renamed"), ("wrap!", "fn first() {}\nwrap!")]);
}

#[test]
fn syntax_unknown_to_the_grammar_raises_no_alarm() {
    let sample =
        Sample { path: "a.test.js", role: Role::Tests, text: "test('a', () => { a |> b; });\n" };
    sample.check(None, &[("", "test('b', () => { expect(c |> d).toBe(1); });")]);
    sample.check(Some(Test), &[("a |> b", "a |> c")]);
}
