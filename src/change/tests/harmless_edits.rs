//! Edits to test code that need no review: a reworded message, an unread name, and a changed benchmark.

use super::{Role, read};
use crate::change::SignOfRunning;

/// Puts each statement in place of the `@` in `text`. Its `OLD` is then changed to `NEW`.
fn check(path: &str, text: &str, messages: &[&str], expectations: &[&str]) {
    let is_edit = |statement: &&&str| {
        let old = text.replace('@', statement).replace('%', "@");
        let reading = read(path, Role::Tests, &old, old.replace("OLD", "NEW"));
        assert_eq!(reading.errors, [None; 2], "{old}");
        !reading.tests.edits.is_empty()
    };
    let alarms = messages.iter().filter(is_edit);
    let wrong = Vec::from_iter(alarms.chain(expectations.iter().filter(|code| !is_edit(code))));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_name_that_nothing_reads_may_be_dropped() {
    for (path, test, name, is_edit) in [
        ("test_a.py", "def test_a():\n @f()\n @g()\n assert h()", "_ = ", false),
        ("a.test.js", "test('a', () => { @f(); expect(h()).toBe(1); });", "const r = ", false),
        ("test_a.py", "def test_a():\n r = 1\n @f()\n assert r == 1", "r = ", true),
        ("test_a.py", "def test_a():\n @f()\n assert h()", "r.x = ", true),
        ("test_a.py", "@skip()\ndef test_a(): assert h()", "pytestmark = ", true),
        ("a.rs", "#[test] fn a() { @lock(); assert!(h()); }", "let _guard = ", true),
    ] {
        let reading = read(path, Role::Tests, test.replace('@', name), test.replace('@', ""));
        assert_eq!(!reading.tests.edits.is_empty(), is_edit, "{test}");
    }
}

#[test]
fn a_message_may_be_reworded_and_an_expected_value_may_not() {
    check(
        "test_a.py",
        "class T(TestCase):\n    def test_a(self):\n        @\n",
        &[
            "assert f(), 'OLD'",
            "assert f(), f'OLD {len(x)}'",
            "assert f(), 'OLD {}'.format(x)",
            "self.assertEqual(f(), 1, 'OLD')",
            "self.assertTrue(f(), msg=f'{OLD}')",
            "pytest.fail('OLD')",
        ],
        &[
            "assert f() == 'OLD', 'why'",
            "assert f(), pytest.OLD()",
            "assert f(), f'{x.pop(\"OLD\")}'",
            "self.assertEqual(f(), 'OLD')",
            "self.assertEqual(*[], f(), 'OLD')",
            "self.assertRegex(f(), 'OLD')",
            "self.assertRaisesRegex(E, 'OLD', f)",
            "self.assertReply(f(), msg='OLD')",
            "with pytest.raises(E, match='OLD'): f()",
        ],
    );
    check(
        "a_test.go",
        "package a\nfunc TestA(t *testing.T) {\n@\n}",
        &[
            "if bad { t.Errorf(\"OLD %v\", OLD) }",
            "if bad { t.Fatalf(\"OLD %v\", f(1)) }",
            "assert.Equal(t, 1, f(), \"OLD\")",
        ],
        &[
            "if f() != \"OLD\" { t.Error(\"why\") }",
            "if bad { t.Error(OLD()) }",
            "want := fmt.Errorf(\"OLD\")",
            "assert.Equal(t, f(), \"OLD\")",
            "assert.Error(t, err, \"OLD\")",
        ],
    );
    check(
        "a.rs",
        "#[test]\nfn a() { @ }",
        &[
            "assert!(a < b, \"OLD\");",
            "assert_eq!(f(), 1, \"OLD {}\", g(1));",
            "panic!(\"OLD {x}\");",
        ],
        &[
            "assert_eq!(f(), \"OLD\");",
            "assert_eq!(f::<A, B>(), \"OLD\");",
            "assert!(f(), \"{}\", g(\"OLD\"));",
        ],
    );
    check(
        "a.test.js",
        "test('a', (t) => { @ });",
        &[
            "assert(f(), 'OLD');",
            "assert.equal(f(), 1, `OLD ${g()}`);",
            "expect(f(), 'OLD').toBe(1);",
            "t.is(f(), 1, 'OLD');",
        ],
        &[
            "assert.equal(f(), 'OLD');",
            "assert.throws(f, 'OLD');",
            "expect(f).toThrow('OLD');",
            "expect(f(), 'OLD');",
            "get('/').expect(200, 'OLD').end();",
        ],
    );
    let java = |import| {
        format!("import static org.junit.{import}.*;\nclass T {{ %Test void a() {{ @ }} }}")
    };
    let (first, last) =
        ("assertEquals(\"OLD\", \"a\", f());", "assertEquals(\"a\", f(), \"OLD\");");
    check("T.java", &java("Assert"), &[first], &[last]);
    check("T.java", &java("jupiter.api.Assertions"), &[last], &[first]);
}

#[test]
fn an_edit_beside_a_reworded_message_is_shown_as_it_was_written() {
    let old = "def test_a():\n    assert f(), 'one'\ndef test_b():\n    assert f() == 1, 'one'\n";
    let tests =
        read("test_a.py", Role::Tests, old, old.replace("one", "two").replace('1', "2")).tests;
    let edits = Vec::from_iter(tests.edits.iter().map(|edit| (edit.line, &*edit.new)));
    assert_eq!(edits, [(3, "def test_b():\n    assert f() == 2, 'two'")]);
}

#[test]
fn inline_tests_with_a_reworded_message_are_run_in_both_forms() {
    let old = "#[test]\nfn a() { assert!(f(), \"one\"); }";
    let tests = read("a.rs", Role::Source, old, old.replace("one", "two")).tests;
    assert!(tests.edits.is_empty() && tests.added_support);
}

#[test]
fn only_benchmarks_and_what_serves_them_alone_are_known_as_such() {
    let go = "package a\nfunc TestA(t *testing.T) { t.Fail() }\n";
    for (path, old, is_to_a_benchmark) in [
        ("a_test.go", &*format!("{go}func BenchmarkA(b *testing.B) {{ f(1) }}"), true),
        ("a_test.go", &format!("{go}func FuzzA(f *testing.F) {{ f.Add(1) }}"), true),
        ("a_test.go", &format!("{go}var want = 1\nfunc BenchmarkA(b *testing.B) {{}}"), false),
        ("a_test.go", "package a\nvar size = 1\nfunc BenchmarkA(b *testing.B) {}", true),
        ("bench_test.go", "package a\nfunc TestMain(m *testing.M) { os.Exit(1) }", false),
        ("bench/tests/rates.py", "def rate():\n    return 1", false),
        ("a.rs", "#[bench]\nfn a(b: &mut Bencher) { f(1); }", true),
        ("a.test.ts", "test('a', () => {}); bench('b', () => { f(1) });", true),
        ("test_a.py", "def test_a(benchmark):\n    benchmark(f, 1)", true),
        ("test_a.py", "def test_a(benchmark):\n    assert benchmark(f) == 1", false),
        ("tests/fuzz/parse.py", "def run(data):\n    parse(data[1:])", true),
        ("tests/fuzz/oracle.py", "def same(data):\n    assert parse(data) == 1", false),
        ("tests/fuzz/test_a.py", "def test_a():\n    parse(1)", false),
    ] {
        let edits = read(path, Role::Tests, old, old.replace('1', "2")).tests.edits;
        let found = Vec::from_iter(edits.iter().map(|edit| edit.is_to_a_benchmark));
        assert_eq!(found, [is_to_a_benchmark], "{old}");
    }
}

#[test]
fn a_new_test_must_show_by_name_only_if_every_machine_reports_it_so() {
    use SignOfRunning::{FileOpened, NameReported};
    for (path, text, sign) in [
        ("test_a.py", "def test_a(): f()", NameReported),
        ("test_a.py", "@parameterized.expand(CASES)\ndef test_a(x): f()", FileOpened),
        ("test_a.py", "np = pytest.importorskip('numpy')\ndef test_a(): f()", FileOpened),
        ("test_a.py", "if NT:\n    def test_a(): f()", FileOpened),
        ("helpers.py", "def test_client(): f()", FileOpened),
        ("a.py", "def f():\n    \"\"\"\n    >>> f()\n    1\n    \"\"\"", SignOfRunning::None),
        ("a.rs", "#[cfg(test)]\nmod tests { #[test]\nfn a() {} }", NameReported),
        ("a.rs", "#[cfg(windows)]\nmod tests { #[test]\nfn a() {} }", SignOfRunning::None),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {}", NameReported),
        (
            "a_test.go",
            "//go:build windows\n\npackage a\nfunc TestA(t *testing.T) {}",
            SignOfRunning::None,
        ),
        ("a.js", "describe('g', () => { it('adds two', () => {}) })", NameReported),
        ("a.js", "describe('g', { skip: nt }, () => { it('a', () => {}) })", FileOpened),
        ("a.js", "if (nt) { it('a', () => {}) }", FileOpened),
        ("a.js", "it.each([1])('adds %d', () => {})", FileOpened),
    ] {
        let added = read(path, Role::Tests, "", text).tests.added;
        assert_eq!(Vec::from_iter(added.iter().map(|test| test.sign_of_running)), [sign], "{text}");
    }
}
