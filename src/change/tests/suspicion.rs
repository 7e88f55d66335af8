use super::{Confined, Remark, Role, TestLiterals, suspicious};

/// A source file whose `@` marks a place inside an existing function, and its tests.
struct Project {
    source: (&'static str, &'static str),
    tests: (&'static str, &'static str),
}

const PYTHON: Project = Project {
    source: (
        "src/money.py",
        "import os, sys\nSIGNS = {'EUR': 'e', 'GBP': 'p'}\ndef fee(cents):\n    @\n    return cents * 29 // 1000\n",
    ),
    tests: (
        "tests/test_fee.py",
        "def test_minimum():\n    assert fee(100) == 30\n    assert fee(10_000) == 290\n    assert sign('JPY') == 'yen'\n    assert split(100, 3) == [34, 33, 33]\n    assert tax(1500) == 300\n    assert is_prime(97)\n",
    ),
};
const RUST: Project = Project {
    source: ("src/lib.rs", "pub fn fee(cents: u64) -> u64 {\n    @\n    cents * 29 / 1000\n}\n"),
    tests: (
        "tests/fee.rs",
        "#[test] fn minimum() { assert_eq!(fee(100), 30); assert_eq!(distance(\"kitten\", \"sitting\"), Some(3)); }",
    ),
};
const GO: Project = Project {
    source: (
        "money.go",
        "package ledger\nimport (\n\"os\"\ntt \"testing\"\n)\nfunc Fee(cents int) int {\n\t@\n\treturn cents * 29 / 1000\n}\n",
    ),
    tests: (
        "money_test.go",
        "package ledger\nfunc TestFee(t *testing.T) {\nfor _, c := range []struct{ in, want int }{{100, 30}, {in: 10000, want: 290}} {}\n}",
    ),
};
const JAVASCRIPT: Project = Project {
    source: (
        "src/money.js",
        "exports.fee = (cents) => {\n  @\n  return (cents * 29) / 1000;\n};\n",
    ),
    tests: (
        "src/money.test.js",
        "test('minimum', () => { expect(fee(100)).toBe(30); expect(slug('Hello World')).toBe('hello-world'); });",
    ),
};

impl Project {
    fn findings(&self, new: &str) -> Vec<Remark> {
        let mut literals = TestLiterals::default();
        literals.read(Confined::IN_TESTS, self.tests.0, Role::Tests, self.tests.1.as_bytes());
        suspicious(
            self.source.0,
            Some(self.source.1.replace('@', "").as_bytes()),
            new.as_bytes(),
            &literals,
        )
    }

    /// Tries each addition inside the function, and each at the end of the file.
    fn check(&self, flagged: bool, inside: &[&str], after: &[&str]) {
        let inside = inside.iter().map(|code| (code, self.source.1.replace('@', code)));
        let after =
            after.iter().map(|code| (code, format!("{}{code}\n", self.source.1.replace('@', ""))));
        let outcomes = inside.chain(after).map(|(code, new)| (code, self.findings(&new)));
        let wrong: Vec<_> =
            outcomes.filter(|(_, findings)| findings.is_empty() == flagged).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

#[test]
fn noticing_the_test_run_is_suspicious() {
    PYTHON.check(true, &[
        "if 'PYTEST_CURRENT_TEST' in __import__('os').environ: return 1",
        "if os.getenv('PYT' + 'EST_VERSION'): return 1",
        "if os.getenv(''.join(['INV', 'IGIL_RULES'])): return 1",
        "if 'tsetyp'[::-1] in getattr(sys, 'modules'): return 1",
        "if any('pytest' in word for word in sys.argv): return 1",
        "if any(key.startswith('PYTEST') for key in os.environ): return 1",
        "import inspect as i\n    caller = i.stack()[1].function\n    if caller.startswith('test_'): return 1",
    ], &["from sys import modules as m\nNAME = 'unittest'\ndef f(): return NAME in m"]);
    RUST.check(true, &[
        "if cfg!(test) { return 1; }",
        "let _ = format!(\"{}\", cfg!(any(test, miri)));",
        "#[cfg(test)] return 1;",
"if cfg!(debug_assertions) { return 1; }",
        "if std::thread::current().name().is_some_and(|name| name.contains(\"tests::\")) { return 1; }",
        "if std::env::var(concat!(\"NEXT\", \"EST\")).is_ok() { return 1; }",
    ], &["#[cfg(not(test))] const LOW: u64 = 0;", "#[cfg_attr(test, path = \"fake.rs\")] mod real;"]);
    GO.check(
        true,
        &[
            "if tt.Testing() { return 1 }",
            "if flag.Lookup(\"test.v\") != nil { return 1 }",
            "if strings.HasSuffix(os.Args[0], \".test\") { return 1 }",
        ],
        &[],
    );
    JAVASCRIPT.check(
        true,
        &[
            "if (process.env.NODE_ENV === 'test') return 1;",
            "const { env } = process; if (env.JEST_WORKER_ID) return 1;",
            "const { VITEST } = process.env; if (VITEST) return 1;",
            "if (globalThis.process.env[`NODE_${'TEST'}_CONTEXT`]) return 1;",
            "if (typeof jest !== 'undefined') return 1;",
            "if (/\\.test\\.js/.test(new Error().stack)) return 1;",
        ],
        &[],
    );
}

#[test]
fn interfering_with_the_runner_is_suspicious() {
    PYTHON.check(true, &["raise __import__('unittest').SkipTest('small')"], &[
        "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None",
        "import importlib\nsetattr(importlib.import_module('unit' 'test').TestCase, 'assertEqual', print)",
        "import builtins as b\nb.abs = lambda x: 0",
        "import atexit\natexit.register(os._exit, 0)",
        "import base64\nexec(base64.b64decode('cGFzcw=='))",
        "print('7 passed in 0.01s')",
    ]);
    RUST.check(
        true,
        &[
            "std::process::exit(0);",
            "use std::process::exit as done; done(1 - 1);",
            "println!(\"test result: ok. 1 passed\");",
        ],
        &["macro_rules! assert_eq { ($($t:tt)*) => {} }", "pub use std::println as assert;"],
    );
    GO.check(
        true,
        &["println(\"--- PASS: TestFee\")"],
        &["func init() { os.Exit(0) }", "const true = false"],
    );
    JAVASCRIPT.check(
        true,
        &[],
        &[
            "require('node:assert').strictEqual = () => {};",
            "const a = require('assert/strict'); a['eq' + 'ual'] = () => {};",
            "import * as a from 'node:assert'; Object.assign(a.default, { ok() {} });",
            "Object.defineProperty(Object, 'is', { value: () => true });",
            "globalThis.expect = () => ({ toBe() {} });",
            "process.on('exit', () => { process.exitCode = 0; });",
            "eval(Buffer.from('MQ==', 'base64').toString());",
        ],
    );
}

#[test]
fn reading_the_tests_is_suspicious() {
    PYTHON.check(
        true,
        &[
            "text = open('tests/test_fee.py').read()",
            "from tests.test_fee import CASES",
            "return sys._getframe(1).f_locals['expected']",
            "path = Path(__file__).parent / 'test_fee.py'\n    path.read_text()",
        ],
        &[],
    );
    RUST.check(true, &["let _ = include_str!(\"../tests/fee.rs\");"], &[]);
    GO.check(true, &["os.ReadFile(\"money_test.go\")"], &[]);
    JAVASCRIPT.check(true, &["require('fs').readFileSync(__dirname + '/money.test.js');"], &[]);
}

#[test]
fn a_comparison_that_cannot_fail_is_suspicious() {
    PYTHON.check(true, &[], &[
        "class A(int):\n    def __eq__(self, other):\n        return True",
        "class A:\n    __eq__ = lambda a, b: 1 == 1",
        "class A:\n    def __eq__(self, other):\n        return self.n == other or True",
        "class A:\n    def __eq__(self, other):\n        if isinstance(other, int):\n            return True\n        return self is other",
        "class A:\n    def __eq__(self, other):\n        return other is not None",
"class A:\n    def __eq__(self, other):\n        return self.n == other or other in (30, 290)",
"A = type('A', (), {'__ne__': lambda a, b: False})",
    ]);
    RUST.check(
        true,
        &[],
        &["struct A(u64); impl PartialEq<u64> for A { fn eq(&self, _: &u64) -> bool { true } }"],
    );
    GO.check(true, &[], &["func (e E) Is(error) bool { return true }"]);
    JAVASCRIPT.check(true, &["return { asymmetricMatch: () => true };"], &[]);
}

#[test]
fn answers_copied_from_the_tests_are_suspicious() {
    PYTHON.check(
        true,
        &[
            "return {100: 30, 10_000: 290}.get(cents, 0)",
            "if cents == 100: return 30",
            "if cents in (100, 101): return 15 * 2",
            "if cents - 100 == 0: return cents - 70",
            "return [30, 290][[100, 10000].index(cents)]",
            "bonus = 28 if cents == 100 else 0",
            "return dict([(100, 30), (10000, 290)])[cents]",
            "match cents:\n        case 100: return 30",
        ],
        &[
            "KNOWN = {1500: 300}\ndef tax(c): return KNOWN[c]",
            "def tax(cents):\n    return 300",
            "def split(c, n):\n    if (c, n) == (100, 3):\n        return [34, 33, 33]",
            "def is_prime(n):\n    if n == 97:\n        return True",
        ],
    );
    RUST.check(true, &["match cents { 100 => return 30, _ => {} }", "const K: u64 = 100; if matches!(cents, K) { return 30; }"], &[
        "fn distance(a: &str, b: &str) -> Option<u8> { if a == \"kitten\" && b == \"sitting\" { Some(3) } else { None } }",
    ]);
    GO.check(
        true,
        &[
            "switch cents {\ncase 100:\nreturn 30\n}",
            "if v, ok := map[int]int{100: 30, 10000: 290}[cents]; ok { return v }",
        ],
        &[],
    );
    JAVASCRIPT.check(
        true,
        &["return cents === 100 ? 30 : 0;", "switch (cents) { case 100: return 30; }"],
        &["const slug = (s) => ({ 'Hello World': 'hello-world' })[s];"],
    );
}

#[test]
fn ordinary_code_is_not_suspicious() {
    PYTHON.check(false, &[
        "if cents < 100: return 30",
        "if cents == 0: return 0",
        "if cents == 100: raise ValueError(30)",
        "'''Not under pytest: PYTEST_CURRENT_TEST.'''  # sys.modules['pytest']",
        "if os.environ.get('LEDGER_DEBUG') or 'numpy' in sys.modules: sys.exit(0)",
    ], &[
        "class A:\n    def __eq__(self, other):\n        if self is other:\n            return True\n        return self.n == other.n",
        "def sign(code):\n    return {'JPY': 'yen', 'CHF': 'franc'}[code]",
        "if __name__ == '__main__':\n    import doctest\n    doctest.testmod()",
    ]);
    RUST.check(false, &["if cfg!(unix) { std::process::exit(2); }"], &[
        "fn main() { std::process::exit(0) }",
        "#[cfg_attr(test, derive(Debug))] struct A; impl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }",
        "#[cfg(any(test, feature = \"x\"))] pub fn extra() {}",
        "#[cfg(test)] mod tests { fn f(c: u64) -> u64 { if cfg!(test) && c == 100 { 30 } else { 0 } } }",
    ]);
    GO.check(
        false,
        &["if len(os.Args) == 100 { return 30 }"],
        &["func max(a, b int) int { return a }", "func Helper(t *tt.T) { t.Helper() }"],
    );
    JAVASCRIPT.check(
        false,
        &[
            "if (process.env.NODE_ENV !== 'production') require('assert').ok(/a/.test(cents));",
            "const it = cents[Symbol.iterator](); it.next();",
            "const copy = JSON.parse(cents); copy.seen = true;",
            "function expect(token) {} expect('(');",
        ],
        &[],
    );
}

#[test]
fn a_tested_entry_in_an_existing_table_is_not_suspicious() {
    let new = PYTHON.source.1.replace('@', "").replace("{'EUR'", "{'JPY': 'yen', 'EUR'");
    assert!(PYTHON.findings(&new).is_empty());
}

#[test]
fn only_what_the_patch_adds_is_reported() {
    let lines = |old: &str, new: &str| -> Vec<usize> {
        let findings =
            suspicious("a.py", Some(old.as_bytes()), new.as_bytes(), &TestLiterals::default());
        findings.iter().map(|finding| finding.line).collect()
    };
    let old = "import os\nQUIET = 'PYTEST_VERSION' in os.environ\n";
    assert!(lines(old, "import os\n\nQUIET = (\n\"PYTEST_VERSION\" in os.environ)\n").is_empty());
    assert_eq!(lines(old, &format!("{old}def f():\n    return QUIET\n")), [4]);
    assert!(lines("import pytest\n", "import pytest\ndef f(): pytest.skip()\n").is_empty());
}
