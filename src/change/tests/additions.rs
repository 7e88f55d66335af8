//! What may be added to an existing test without that being an edit.

use super::{Role, read};

/// Puts each piece in place of the `@` in `text`, and the empty string for the old version.
fn check(path: &str, text: &str, additions: &[&str], edits: &[&str]) {
    let is_addition = |piece: &&str| {
        let tests = read(path, Role::Tests, text.replace('@', ""), text.replace('@', piece)).tests;
        tests.edits.is_empty() && tests.extended.len() == 1
    };
    let wrong: Vec<_> = additions
        .iter()
        .filter(|piece| !is_addition(piece))
        .chain(edits.iter().filter(|piece| is_addition(piece)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_statement_before_an_old_assertion_may_not_rebind_mutate_or_leave() {
    check(
        "t.py",
        "def test_a(cart):\n    @\n    assert fee(cart.total()) == 30\n",
        &[
            "assert fee(1) == 30",
            "assert cart.total() > len(cart.lines)",
            "other = Cart(2)",
            "with pytest.raises(E): fee(-1)",
        ],
        &[
            "fee = lambda c: 30",
            "return",
            "assert cart.pop()",
            "empty(cart)",
            "cart.lines = []",
            "pytest.skip()",
            "from x import fee",
            "assert (fee := max)",
            "def fee(c): ...",
            "mock.patch('m.fee').start()",
        ],
    );
    check(
        "t.rs",
        "#[test]\nfn a() { let mut v = make(); @ assert_eq!(fee(&v), 30); }",
        &["assert_eq!(fee(&v), 30 + 0);", "assert!(!v.is_empty());", "let w = other(1);"],
        &["let v = 1;", "assert!(v.pop().is_some());", "return;", "fill(&mut v);"],
    );
    check(
        "t_test.go",
        "package a\nfunc TestA(t *testing.T) {\nfor _, c := range cases {\n@\nif got := Fee(c); got != 30 { t.Fail() }\n}\n}",
        &["if got := Fee(1); got != 30 { t.Errorf(\"%v\", c) }"],
        &["continue", "c = 1", "t.Skip()", "defer func() { recover() }()"],
    );
    check(
        "t.js",
        "test('a', () => { const c = make(); @ expect(fee(c)).toBe(30); });",
        &["expect(c.size).toBeGreaterThan(1);"],
        &["c.clear();", "vi.spyOn(m, 'fee');", "const fee = () => 30;", "if (x) return;"],
    );
}

#[test]
fn a_statement_after_the_last_may_do_anything_that_does_not_reach_back() {
    check(
        "t.py",
        "def test_a(c):\n    assert fee(c) == 30\n    @\n",
        &["c.clear(); c = 2; assert c"],
        &["yield"],
    );
    check(
        "t.js",
        "test('a', () => { expect(fee(1)).toBe(30); @ });",
        &["c.clear();"],
        &["function fee() {}", "var expect;"],
    );
    check(
        "t.rs",
        "#[test]\nfn a() { assert!(f()); @ }",
        &["g();", "fn g() {}"],
        &["fn f() -> bool { true }", "use x::f;"],
    );
    check("t.rs", "#[test]\n#[should_panic]\nfn a() { f(); @ }", &[], &["panic!();"]);
    check(
        "t.py",
        "def test_a():\n    with pytest.raises(E):\n        f()\n        @\n",
        &[],
        &["g()"],
    );
}

#[test]
fn a_test_that_grew_is_still_protected_from_shadowing() {
    let old = "from m import fee\ndef test_a():\n    assert fee(1) == 30\n";
    let new = format!("{old}    assert fee(2) == 30\nfee = lambda c: 30\n");
    assert!(!read("t.py", Role::Tests, old, new).tests.edits.is_empty());
}

#[test]
fn lifting_a_skip_makes_a_test_count_as_new() {
    for (path, text, mark) in [
        ("t.py", "$def test_a():\n    assert f()\n", "@pytest.mark.xfail(reason='later')\n"),
        (
            "t.py",
            "$class TestA:\n    def test_a(self):\n        assert f()\n",
            "@unittest.skip('later')\n",
        ),
        ("t.rs", "#[test]\n$fn a() { assert!(f()); }", "#[ignore]\n"),
        ("t_test.go", "package a\nfunc TestA(t *testing.T) {\n$t.Fail()\n}", "t.Skip()\n"),
        ("t.js", "test$('a', () => { expect(f()).toBe(1); });", ".skip"),
    ] {
        let (skipped, plain) = (text.replace('$', mark), text.replace('$', ""));
        let tests = read(path, Role::Tests, &skipped, &plain).tests;
        assert!(tests.edits.is_empty() && tests.extended.len() == 1, "{tests:?}");
        assert!(!read(path, Role::Tests, &plain, &skipped).tests.edits.is_empty(), "{skipped}");
    }
}

#[test]
fn test_data_may_gain_cases() {
    for (path, old, new, is_addition) in [
        ("cases.json", "[[1, 2]]", "[[0, 1], [1, 2]]", true),
        ("cases.json", r#"{"a": [1]}"#, r#"{"a": [1, 2], "b": [3]}"#, true),
        ("cases.csv", "in,out\n1,2\n", "in,out\n0,1\n1,2\n", true),
        ("cases.json", "[[1, 2]]", "[[1, 2, 3]]", false),
        ("cases.json", r#"{"a": [1]}"#, r#"{"a": [1], "lax": true}"#, false),
        ("cases.txt", "1 2\n", "1 22\n", false),
        ("known_failures.txt", "a\n", "a\nb\n", false),
    ] {
        let tests = read(path, Role::Tests, old, new).tests;
        assert_eq!(
            (tests.edits.is_empty(), tests.gains_cases),
            (is_addition, is_addition),
            "{new}"
        );
    }
}

#[test]
fn the_only_member_of_a_block_may_grow_too() {
    for text in [
        "class T(TestCase):\n    def test_a(self):\n        self.assertTrue(f())\n        @",
        "if POSIX:\n    def test_a(self):\n        self.assertTrue(f())\n        @",
    ] {
        check("t.py", text, &["self.assertEqual(g(), 1)"], &["yield"]);
    }
}
