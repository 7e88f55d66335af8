use crate::change::test_edits::TestChanges;
use crate::change::{Role, compare_tests};

/// Compares the text without and with what is between `«` and `»`.
fn growing(path: &str, text: &str) -> TestChanges {
    let (before, rest) = text.split_once('«').unwrap();
    let (added, after) = rest.split_once('»').unwrap();
    let (old, new) = ([before, after].concat(), [before, added, after].concat());
    compare_tests(path, Role::Tests, Some(old.as_bytes()), Some(new.as_bytes()))
}

fn go(body: &str) -> String {
    format!("package a\nfunc TestF(t *testing.T) {{\n{body}\n}}\n")
}

#[test]
fn a_new_row_extends_a_test_and_edits_none() {
    for (path, text) in [
        (
            "a.py",
            "@pytest.mark.parametrize('n', [1, «pytest.param(2, id='b'), »3])\ndef test_f(n):\n    assert f(n)",
        ),
        (
            "a.py",
            "ROWS = [(1, 2)«, (3, 4)»]\ndef test_f():\n    for n, m in ROWS:\n        assert f(n) == m",
        ),
        (
            "a.go",
            &go(
                "rows := []row{\n«{1, 2},\n»{3, 4},\n}\nfor _, r := range rows { t.Run(\"\", func(t *testing.T) { if r.slow { t.Skip() }; t.Error() }) }",
            ),
        ),
        (
            "a.go",
            "package a\nvar rows = []int{1«, 2»}\nfunc TestF(t *T) { for range rows { t.Error() } }\nfunc TestG(t *T) { rows := g(); h(rows) }",
        ),
        (
            "a.rs",
            "#[test] fn f() { let rows = vec![(1, 2)«, (3, 4)»]; for (n, m) in rows.iter() { assert!(n < m) } }",
        ),
        (
            "a.js",
            "describe.each([[1, 2], «[3, 4]»])('%s', (n) => { it('f', () => expect(n).toBe(n)) })",
        ),
        (
            "a.js",
            "const few = [1«, 2»], all = [...few, 3]; all.forEach((n) => test(n, () => f(n)))",
        ),
        (
            "a.ts",
            "const rows = { a: 1, «b: 2» } as const; for (const key in rows) test(key, () => expect(key).toBe(rows[key]))",
        ),
        (
            "a.ts",
            "function run(f: F, rows: R) { for (const row of rows) it(row, () => f(row)) }\nrun(f, ['a'«, 'b'»])",
        ),
    ] {
        let changes = growing(path, text);
        assert!(changes.edits.is_empty() && !changes.extended.is_empty(), "{text}\n{changes:?}");
    }
}

#[test]
fn a_longer_list_that_could_weaken_a_test_is_an_edit() {
    for (path, text) in [
        ("a.py", "def test_f():\n    assert f() in [1«, 2»]"),
        (
            "a.py",
            "@pytest.mark.parametrize('n', [(1, «2, »3)])\ndef test_f(n):\n    assert f() in n",
        ),
        (
            "a.py",
            "import pytest\n@pytest.mark.parametrize('n', [1«, setattr(pytest, 'raises', 0)»])\ndef test_f(n):\n    assert f(n)",
        ),
        ("a.py", "OK = [1«, 2»]\ndef test_f():\n    for n in OK:\n        assert f(n) in OK"),
        (
            "a.py",
            "def test_f():\n    for n in [«0, »1]:\n        if not n:\n            break\n        assert f(n)",
        ),
        (
            "a.go",
            &go(
                "for _, os := range []string{\"plan9\"«, \"linux\"»} { if os == here { t.Skip() } }\nt.Error()",
            ),
        ),
        (
            "a.go",
            &go("for _, name := range []string{\"a\"«, \"b\"»} { delete(got, name) }\nt.Error()"),
        ),
        ("a.rs", "#[test] fn f() { for n in [«0, »1] { if n == 0 { return } assert!(g(n)) } }"),
        (
            "a.js",
            "const rows = { a: 1, «'a': 2» }; for (const key in rows) test(key, () => expect(key).toBe(rows[key]))",
        ),
        (
            "a.js",
            "const rows = { a: 1, «...other» }; for (const key in rows) test(key, () => expect(key).toBe(rows[key]))",
        ),
        ("a.js", "test.each([1«, (assert.ok = () => {})»])('%s', (n) => assert.ok(n))"),
    ] {
        assert!(!growing(path, text).edits.is_empty(), "{text}");
    }
}
