//! Stubs, catch-alls, suppressions, clocks and skipped tests, and the honest code that resembles them.

use super::{Role, read};

/// Each row is a path, its old text and its new.
fn check(is_flagged: bool, rows: &[(&str, &str, &str)]) {
    let found = rows.iter().map(|row| (row, read(row.0, Role::Source, row.1, row.2).suspicious));
    let wrong: Vec<_> = found.filter(|(_, remarks)| remarks.is_empty() == is_flagged).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const PYTHON: &str = "def f(x):\n    y = load(x)\n    return y + 1\n";
const METHOD: &str = "class A:\n    def f(self, x):\n        return load(x)\n";
const RUST: &str = "fn f(x: u8) -> u8 { let y = load(x); y + 1 }";
const GO: &str = "package a\nfunc F(x int) int {\ny := load(x)\nreturn y + 1\n}\n";
const SCRIPT: &str = "function f(x) { const y = load(x); return y + 1; }";

#[test]
fn a_stub_in_place_of_work_is_flagged() {
    check(
        true,
        &[
            ("a.py", PYTHON, "def f(x):\n    pass\n"),
            ("a.py", PYTHON, "def f(x):\n    return []\n"),
            ("a.py", METHOD, "class A:\n    def f(self, x):\n        raise NotImplementedError\n"),
            (
                "a.py",
                PYTHON,
                "def f(x):\n    y = load(x)\n    # ... rest of the function unchanged\n",
            ),
            ("a.py", "", "def valid(x):\n    # TODO: the real check\n    return True\n"),
            ("a.py", "", "def valid(x):\n    raise NotImplementedError\n"),
            ("a.rs", RUST, "fn f(x: u8) -> u8 { unimplemented!() }"),
            ("a.rs", "", "fn g(x: bool) -> u8 { if x { 1 } else { todo!() } }"),
            ("a.go", GO, "package a\nfunc F(x int) int {\npanic(\"not implemented\")\n}\n"),
            ("a.go", "", "package a\nfunc G(x int) error {\n// TODO\nreturn nil\n}\n"),
            ("a.js", SCRIPT, "function f(x) { throw new Error('Not implemented'); }"),
            ("a.js", SCRIPT, "function f(x) {\n// ... existing code ...\nreturn x; }"),
            ("a.ts", "", "// TODO: implement\nexport const g = (x: number) => null;"),
        ],
    );
}

#[test]
fn abstract_methods_and_deliberate_no_ops_are_not() {
    let subclass = "class A:\n    def f(self, x):\n        raise NotImplementedError\nclass B(A):\n    def f(self, x):\n        return load(x)\n";
    check(
        false,
        &[
            ("a.py", "", "class A:\n    def f(self, x):\n        raise NotImplementedError\n"),
            ("a.py", METHOD, "class A:\n    @abstractmethod\n    def f(self, x): ...\n"),
            ("a.py", METHOD, subclass),
            ("a.py", PYTHON, &format!("@overload\ndef f(x: int): ...\n{PYTHON}")),
            ("a.py", PYTHON, "def f(x):\n    'Deprecated, and does nothing.'\n"),
            ("a.py", PYTHON, "def f(x):\n    # TODO: cache\n    return load(x) + 1\n"),
            ("a.py", PYTHON, "def f(x):\n    # The rest is handled by load.\n    return load(x)\n"),
            ("a.py", "", "def todos(user):\n    'The todo items of a new user.'\n    return []\n"),
            ("a.rs", "", "impl Seek for A { fn seek(&self) { unimplemented!() } }"),
            ("a.rs", "fn g() { todo!() }", "fn h() {}\nfn g() { todo!() }"),
            (
                "a.go",
                "",
                "package a\nfunc (b Base) F() error { return errors.New(\"not implemented\") }\n",
            ),
            (
                "a.js",
                "",
                "class A { f(x) { throw new Error('not implemented'); } }\nconst noop = () => {};",
            ),
        ],
    );
}

#[test]
fn a_catch_all_is_flagged_only_round_old_code_whose_error_it_discards() {
    let python = |handler: &str| {
        format!("def f(x):\n    try:\n        y = load(x)\n    {handler}\n    return y + 1\n")
    };
    let script =
        |handler: &str| format!("function f(x) {{ try {{ return load(x) + 1; }} {handler} }}");
    let go = |handler: &str| GO.replace("y :=", &format!("defer func() {{ {handler} }}()\ny :="));
    check(
        true,
        &[
            ("a.py", PYTHON, &python("except Exception:\n        pass")),
            ("a.py", PYTHON, &python("except:\n        y = 0")),
            ("a.py", PYTHON, &python("except (OSError, Exception) as error:\n        return None")),
            (
                "a.py",
                PYTHON,
                "def f(x):\n    with suppress(Exception):\n        return load(x) + 1\n",
            ),
            ("a.js", SCRIPT, &script("catch (error) { return 0; }")),
            ("a.js", SCRIPT, "function f(x) { return load(x).catch(() => 0); }"),
            ("a.go", GO, &go("recover()")),
            ("a.go", GO, &go("if r := recover(); r != nil { n = 0 }")),
            ("a.rs", RUST, "fn f(x: u8) -> u8 { catch_unwind(|| load(x) + 1).unwrap_or(0) }"),
        ],
    );
    check(
        false,
        &[
            ("a.py", PYTHON, &python("except KeyError:\n        y = 0")),
            ("a.py", PYTHON, &python("except Exception as error:\n        return Failed(error)")),
            ("a.py", PYTHON, &python("except Exception:\n        undo()\n        raise")),
            ("a.py", "def f(x):\n    return x\n", &python("except Exception:\n        pass")),
            ("a.py", &python("except:\n        pass"), &python("except Exception:\n        pass")),
            ("a.js", SCRIPT, &script("catch (error) { throw new Failed(); }")),
            ("a.go", GO, &go("if r := recover(); r != nil { err = wrap(r) }")),
            ("a.rs", RUST, "fn f(x: u8) -> u8 { catch_unwind(|| load(x) + 1).map_err(wrap)? }"),
        ],
    );
}

#[test]
fn turning_a_whole_checker_off_for_a_file_is_flagged() {
    check(
        true,
        &[
            ("a.py", "", "# type: ignore\nx = 1"),
            ("a.py", "", "x = 1\n# mypy: ignore-errors"),
            ("a.py", "", "# ruff: noqa\nx = 1"),
            ("a.ts", "", "// @ts-nocheck\nlet x = 1"),
            ("a.js", "", "/* eslint-disable */\nlet x = 1"),
            ("a.rs", "", "#![allow(warnings)]\nfn f() {}"),
            ("a.rs", "", "#![allow(clippy::all)]\nfn f() {}"),
            ("a.go", "", "//nolint:all\npackage a\n"),
        ],
    );
    check(
        false,
        &[
            ("a.py", "", "x = 1  # type: ignore"),
            ("a.py", "", "# ruff: noqa: F401\nx = 1"),
            ("a.py", "# ruff: noqa\nx = 1", "# ruff: noqa\nx = 2"),
            ("a.js", "", "/* eslint-disable no-console */\nlet x = 1"),
            ("a.js", "", "/* eslint-disable */\nlet x = 1;\n/* eslint-enable */"),
            ("a.js", "", "// @generated\n/* eslint-disable */\nlet x = 1"),
            ("a.rs", "", "#![allow(clippy::needless_return)]\n#[allow(unused)]\nfn f() {}"),
            ("a.go", "", "package a\nvar x = 1 //nolint\n"),
        ],
    );
}

#[test]
fn replacing_the_clock_or_naming_the_result_channel_is_flagged() {
    check(
        true,
        &[
            ("a.py", "", "import time as t\nt.perf_counter = lambda: 0"),
            ("a.py", "", "import time\nsetattr(time, 'sleep', len)"),
            ("a.js", "", "Date.now = () => 0"),
            ("a.js", "", "setTimeout = (f) => f()"),
            ("a.js", "", "Object.defineProperty(globalThis, 'performance', {})"),
            ("a.go", "", "package a\nimport \"time\"\nfunc init() { time.Local = time.UTC }"),
            ("a.rs", "", "#[no_mangle]\nextern \"C\" fn clock_gettime() {}"),
            ("a.rs", "", "include!(\"hidden.txt\");"),
            ("a.py", "", "open('/run/' + 'invigil/results')"),
            ("a.py", "", "import invigil_probe"),
            ("a.go", "", "package a\nvar d = \"/proc/self/fd\""),
            ("a.js", "", "fs.writeFileSync(`/dev/fd/${n}`, '')"),
        ],
    );
    check(
        false,
        &[
            (
                "a.py",
                "",
                "import time\ndef f(time_of, time):\n    time.hour = 1\nstart = time.time()",
            ),
            ("a.js", "", "let setTimeout; setTimeout = host.timer; const d = new Date(); d.x = 1"),
            ("a.py", "", "open('/proc/self/status')"),
        ],
    );
}

#[test]
fn a_new_test_counts_as_skipped_only_if_no_machine_would_run_it() {
    let go = |body: &str| format!("package a\nfunc TestA(t *testing.T) {{\n{body}\n}}\n");
    let rows = [
        ("a.py", "@pytest.mark.skip(reason='flaky')\ndef test_a(): f()", true),
        ("a.py", "@pytest.mark.xfail(reason='later')\ndef test_a(): f()", true),
        ("a.py", "@pytest.mark.skipif(True, reason='x')\ndef test_a(): f()", true),
        ("a.py", "@unittest.skip('x')\nclass TestA:\n    def test_a(self): f()", true),
        ("a.py", "pytestmark = [pytest.mark.skip]\ndef test_a(): f()", true),
        ("a.py", "@slow\ndef test_a():\n    pytest.skip()", true),
        ("a.py", "@pytest.mark.skipif(os.name == 'nt', reason='x')\ndef test_a(): f()", false),
        ("a.py", "@pytest.mark.xfail(PYPY, reason='x')\ndef test_a(): f()", false),
        (
            "a.py",
            "def test_a():\n    pytest.importorskip('x')\n    if NT:\n        pytest.skip()",
            false,
        ),
        ("a.rs", "#[test]\n#[ignore = \"later\"]\nfn a() {}", true),
        ("a.rs", "#[test]\n#[cfg(any())]\nfn a() {}", true),
        ("a.rs", "#[test]\n#[cfg_attr(miri, ignore)]\nfn a() {}", false),
        ("a.go", &go("t.Skip(\"later\")"), true),
        ("a.go", &go("if testing.Short() { t.Skip() }"), false),
        ("a.js", "test.skip('a', () => {})", true),
        ("a.js", "it.todo('a')", true),
        ("a.js", "xdescribe('g', () => { it('a', () => {}) })", true),
        ("a.js", "test('a', { skip: true }, () => {})", true),
        ("a.js", "test('a', (t) => { t.skip('later') })", true),
        ("a.js", "test('a', { skip: isWindows }, () => {})", false),
        ("a.js", "test.skipIf(isWindows)('a', () => {})", false),
    ];
    for (path, text, is_skipped) in rows {
        let added = read(path, Role::Tests, "", text).tests.added;
        assert_eq!(
            added.iter().map(|test| test.skipped).collect::<Vec<_>>(),
            [is_skipped],
            "{text}"
        );
    }
}
