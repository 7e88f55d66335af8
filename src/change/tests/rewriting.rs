use std::process::Command;

use super::samples::RUST;
use crate::change::{diff, functions_in, hollow, test_only_modules, with_tests_of};

fn swapped(path: &str, code: &str, tests: Option<&str>) -> String {
    String::from_utf8(with_tests_of(path, code.as_bytes(), tests.map(str::as_bytes))).unwrap()
}

fn hollowed(path: &str, source: &str) -> String {
    let functions = functions_in(path, source.as_bytes());
    String::from_utf8(hollow(path, source.as_bytes(), &functions)).unwrap()
}

/// Compiles `source` with its tests, and runs them.
fn assert_rust_passes(source: &str, edition: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lib.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    let built = rustc
        .args(["--test", "lib.rs", "--edition", edition])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(built.status.success(), "{source}\n{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("lib")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
}

#[test]
fn code_keeps_its_changes_and_takes_the_other_tests() {
    let new = RUST
        .text
        .replace("max(30)", "max(2)")
        .replace("u64 = 30", "u64 = 2")
        .replace("(199), 1", "(199), 2");
    let mixed = swapped("lib.rs", &new, Some(RUST.text));
    assert!(mixed.contains("max(2)") && mixed.contains("u64 = 30") && mixed.contains("(199), 1"));
    assert!(!mixed.contains("u64 = 2") && !mixed.contains("(199), 2"));
    let bare = swapped("lib.rs", &new, None);
    assert!(!bare.contains("assert") && bare.starts_with("/// "), "{bare}");
}

#[test]
fn swapped_rust_tests_compile() {
    let code =
        "//! A.\n#![deny(warnings)]\npub mod a { pub struct S; impl S { pub fn f(&self) {} } }";
    let tests = "#[cfg(test)] macro_rules! one { () => { 1 } }
        pub mod a {
            #[cfg(all(test, unix))] use std::cmp::max;
            pub struct S;
            impl S { #[cfg(test)] fn probe() -> u8 { max(one!(), 0) } }
            #[test] fn probes() { assert_eq!(S::probe(), 1); }
        }
        mod gone { #[test] fn fails() { panic!() } }";
    let mixed = swapped("lib.rs", code, Some(tests));
    assert!(mixed.contains("fn probes"));
    assert_rust_passes(&mixed, "2021");
}

#[test]
fn a_test_only_field_leaves_with_the_import_it_needs() {
    let code = "#[cfg(test)] use std::cell::Cell;
        pub struct S { #[cfg(test)] calls: Cell<u8>, pub n: u8 }
        pub fn new() -> S { S { #[cfg(test)] calls: Cell::new(0), n: 1 } }";
    assert_rust_passes(
        &swapped("lib.rs", code, Some("#[test] fn builds() { S { n: 1 }; }")),
        "2021",
    );
}

#[test]
fn python_doctests_and_vitest_blocks_are_swapped() {
    let documented = "def f():\n    '''\n    >>> f()\n    1\n    '''\n    return 1\n";
    assert_eq!(
        swapped("a.py", "def f():\n    return 2\n", Some(documented)),
        documented.replace("return 1", "return 2")
    );
    assert!(!swapped("a.py", documented, None).contains(">>>"));
    let mixed = swapped(
        "a.ts",
        "f(2);\nif (import.meta.vitest) { b(); }",
        Some("f(1);\nif (import.meta.vitest) { a(); }"),
    );
    assert!(mixed.contains("f(2)") && mixed.contains("a()") && !mixed.contains("b()"));
}

#[test]
fn only_functions_whose_syntax_changed_are_listed() {
    for (path, old, new, name) in [
        (
            "a.py",
            "def a(): return 1\n",
            "def a():\n    'Prose.'\n    return (1)\nclass C:\n    def b(self):\n        def inner(): pass\n",
            "C.b",
        ),
        (
            "a.rs",
            "fn a() {}",
            "fn a() { }\nimpl C { fn b() {} }\n#[cfg(test)] mod t { fn c() {} }",
            "C::b",
        ),
        ("a.go", "package a\nfunc a() {}", "package a\nfunc a() {\n}\nfunc (c *C) b() {}", "C.b"),
        (
            "a.js",
            "const a = x => 1",
            "const a = (x) => 1;\n(function () { exports.b = () => 2; })();",
            "exports.b",
        ),
    ] {
        let functions = diff::functions(&Vec::from_iter(&diff::fixtures::in_file(path, old, new)));
        assert_eq!(functions.iter().map(|function| &function.name).collect::<Vec<_>>(), [name]);
    }
}

#[test]
fn hollow_rust_compiles_and_returns_defaults() {
    let source = "#![deny(warnings)]
        pub struct Opaque(pub u8);
        pub type Result<T> = std::result::Result<T, Opaque>;
        pub fn list<T: Clone>(x: T) -> Vec<T> { vec![x] }
        pub fn fallible() -> Result<(u8, String)> { Err(Opaque(1)) }
        pub fn borrowed(x: &[u8]) -> &[u8] { x }
        pub fn generic<T>(x: T) -> T { x }
        pub fn opaque() -> impl std::fmt::Debug { 1 }
        pub fn items<'a>(x: &'a [u8]) -> impl Iterator<Item = &'a u8> + 'a { x.iter() }
        pub fn never() -> ! { loop {} }
        pub const fn number() -> u8 { 7 }
        pub const fn made() -> Opaque { Opaque(1) }
        pub const MADE: Opaque = made();
        #[test] fn all_are_empty() {
            assert!(list(1).is_empty() && borrowed(&[1]).is_empty() && items(&[1]).count() == 0);
            assert!(fallible().is_ok() && number() == 0);
        }";
    assert_rust_passes(&hollowed("lib.rs", source), "2015");
    assert_rust_passes(
        &hollowed(
            "lib.rs",
            &format!("{source} pub async fn later() -> String {{ 1.to_string() }}"),
        ),
        "2024",
    );
}

#[test]
fn hollow_functions_return_before_their_old_body() {
    for (path, source, expected) in [
        (
            "a.py",
            "def f() -> int:\n    'Doc.'\n    return 1\n",
            "def f() -> int:\n    'Doc.'\n    return 0\n    return 1\n",
        ),
        ("a.py", "async def f(): yield 1\n", "async def f(): return; yield 1\n"),
        (
            "a.go",
            "package a\nfunc f(url string) (*url.URL, error) {return g()}",
            "package a\nfunc f(url string) (_ *url.URL, _ error) { if true { return }; return g()}",
        ),
        (
            "a.ts",
            "const f = () => 1;",
            "// @ts-nocheck\nconst f = () => ([].length === 0 ? (undefined as never) : (1));",
        ),
    ] {
        assert_eq!(hollowed(path, source), expected);
    }
}

#[test]
fn test_only_modules_are_found_where_rustc_looks() {
    let source = b"#[cfg(test)] mod tests; #[cfg(any(test, unix))] mod both; #[cfg(test)] #[path = \"../t.rs\"] mod t;";
    assert_eq!(test_only_modules("src/a.rs", source), ["src/a/tests.rs", "src/a/tests", "t.rs"]);
    assert_eq!(
        test_only_modules("src/lib.rs", b"mod a { #[cfg(test)] mod t; }"),
        ["src/a/t.rs", "src/a/t"]
    );
    assert_eq!(test_only_modules("src/t.rs", b"#![cfg(test)]"), ["src/t.rs"]);
}
