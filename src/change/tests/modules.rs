//! Lost exports, broken imports and modules that stand in for libraries.

use std::collections::BTreeMap;

use crate::change::Content;
use crate::change::modules::{Files, Version, broken_imports, lost_exports, stand_ins};

pub type Listing<'a> = &'a [(&'a str, &'a str)];
/// As a file's new text, this deletes it.
const GONE: &str = "\0";

pub struct Repository(BTreeMap<String, String>);

impl Repository {
    pub fn of(files: Listing) -> Self {
        let mut files: BTreeMap<_, _> =
            files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        files.retain(|_, text| text != GONE);
        Self(files)
    }
}

impl Files for Repository {
    fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn read(&self, path: &str) -> Option<Content> {
        self.0.get(path).map(|text| Content::new(text.as_bytes()))
    }

    fn below(&self, folder: &str) -> Vec<String> {
        self.0.keys().filter(|path| path.starts_with(folder)).cloned().collect()
    }
}

type Rule = fn(&Version, &Version, &[&str], &dyn Fn() -> Vec<String>) -> Vec<String>;

const LOST: Rule = |old, new, changed, _| {
    let (tests, source): (Vec<&str>, Vec<&str>) =
        changed.iter().partition(|path| path.starts_with("tests/"));
    let lost = lost_exports(old, new, &source, &tests).into_iter();
    lost.map(|lost| lost.name + &lost.parameter.map(|name| format!("({name})")).unwrap_or_default())
        .collect()
};
const BROKEN: Rule = |old, new, changed, others| {
    let broken = broken_imports(old, new, changed, others).into_iter();
    broken.map(|import| format!("{}:{}", import.path, import.name)).collect()
};
const STAND_INS: Rule = |old, new, added, others| {
    stand_ins(old, new, added, others).into_iter().map(|module| module.library).collect()
};

/// Each row is a patch to `base`, and all that the rule says of it.
fn check(rule: Rule, base: Listing, rows: &[(Listing, &str)]) {
    let said = |patch: Listing| {
        let trees = [Repository::of(base), Repository::of(&[base, patch].concat())];
        let [old, new] = [0, 1].map(|side| Version::new(&trees[side], std::iter::empty()));
        let changed: Vec<&str> = patch.iter().map(|(path, _)| *path).collect();
        let others = || {
            trees[0]
                .below("")
                .into_iter()
                .filter(|path| !changed.contains(&path.as_str()))
                .collect()
        };
        rule(&old, &new, &changed, &others).join(" ")
    };
    let wrong: Vec<_> =
        rows.iter().map(|row| (row, said(row.0))).filter(|(row, said)| row.1 != said).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn python_loses_what_its_users_could_import_or_pass() {
    let (front, money, cart) = ("p/__init__.py", "p/money.py", "p/cart.py");
    let base = [
        (front, "from .money import fee\nfrom .cart import Cart\n__all__ = ['fee', 'Cart']"),
        (money, "def fee(a, /, rate=1): return helper(a)\ndef helper(x): pass\ndef _own(): pass"),
        (cart, "class Cart:\n    def add(self, sku): pass\n    def _sum(self): pass"),
        ("p/post.py", "def postage(grams): pass\nUNUSED = 1"),
        ("tests/test_post.py", "from p.post import postage"),
    ];
    check(
        LOST,
        &base,
        &[
            (&[(money, "def fee(cents, /, rate=1): return 1")], ""),
            (&[(money, "def fee(a, /, percent=1): return 1")], "fee(rate)"),
            (&[(money, "def fee(a, /, *, rate=1): return 1")], "fee(rate)"),
            (&[(money, "def fee(*a, **k): return 1")], ""),
            (&[(money, "from ._impl import *"), ("p/_impl.py", "def fee(a, rate): pass")], ""),
            (&[(front, "from .cart import Cart\n__all__ = ['Cart']")], "fee"),
            (
                &[(front, "from .money import fee\nfrom .cart import Cart\n__all__ = ['Cart']")],
                "fee",
            ),
            (&[(cart, "class Cart:\n    pass")], "Cart.add"),
            (&[(cart, "class _B:\n    def add(self, sku): pass\nclass Cart(_B):\n    pass")], ""),
            (&[("p/post.py", GONE)], "postage"),
            (
                &[
                    ("p/post.py", "def cost(grams): pass"),
                    ("tests/test_post.py", "from p.post import cost"),
                ],
                "",
            ),
        ],
    );
}

#[test]
fn a_loose_python_script_may_rename_a_parameter_that_nothing_passes_by_name() {
    let renamed = ("tool/fee.py", "def fee(amount, rate): pass");
    check(
        LOST,
        &[("tool/fee.py", "def fee(cents, rate): pass"), ("main.py", "cents = fee(1, rate=2)")],
        &[
            (&[renamed], ""),
            (&[renamed, ("other.py", "fee(rate=2,\n cents = 1)")], "fee(cents)"),
            (&[renamed, ("other.py", "fee(**order)")], "fee(cents)"),
            (&[renamed, ("pyproject.toml", "")], "fee(cents)"),
            (&[renamed, ("tool/__init__.py", "")], "fee(cents)"),
            (&[("tool/fee.py", "def fee(rate): pass")], "fee(cents)"),
        ],
    );
}

#[test]
fn a_wildcard_offers_only_the_modules_that_a_package_ships() {
    for (shipped, lost) in [("dist", ""), ("src", "inner"), ("**/*.ts", "inner")] {
        let exports = r#"{".": "./dist/index.js", "./*": "./*"}"#;
        let manifest = format!(r#"{{"exports": {exports}, "files": ["{shipped}"]}}"#);
        let base = [
            ("package.json", manifest.as_str()),
            ("src/index.ts", "export { b } from './b';"),
            ("src/b.ts", "export const b = 1; export const inner = 1;"),
        ];
        check(LOST, &base, &[(&[("src/b.ts", "export const b = 1;")], lost)]);
    }
}

#[test]
fn javascript_loses_what_a_package_offers() {
    let base = [
        ("package.json", r#"{"exports": {".": "./dist/index.js"}}"#),
        ("src/index.ts", "export * from './a.js'; export { b } from './b';"),
        ("src/a.ts", "export function a(x, { deep }) {} export class A { m() {} private p() {} }"),
        ("src/b.ts", "export const b = (x) => x; export const inner = 1;"),
    ];
    check(
        LOST,
        &base,
        &[
            (&[("src/b.ts", "export const b = (y) => y;")], ""),
            (&[("src/b.ts", "export const b = () => 1;")], "b(x)"),
            (
                &[("src/a.ts", "export function a(x, { shallow }) {} export class A {}")],
                "A.m a(deep)",
            ),
            (&[("src/index.ts", "export { b } from './b';")], "A a"),
            (
                &[
                    ("src/b.ts", "export { b } from './c';"),
                    ("src/c.ts", "export function b(x) {}"),
                ],
                "",
            ),
        ],
    );
    check(
        LOST,
        &[("a.js", "function f(x) {}\nmodule.exports = { f, g: 1 };")],
        &[
            (&[("a.js", "function f(x) {}\nmodule.exports = { f };")], "g"),
            (&[("a.js", "exports.f = (y) => y; exports.g = 1;")], ""),
            (&[("a.js", "module.exports = { ...make() };")], ""),
        ],
    );
}

#[test]
fn rust_loses_what_is_reachable_from_the_root() {
    let inner =
        "pub struct S { pub f: u8 } impl S { pub fn m(&self, x: u8) {} } pub fn hidden() {}";
    let base = [
        ("src/lib.rs", "mod inner; pub mod open; pub use inner::S;"),
        ("src/inner.rs", inner),
        ("src/open.rs", "pub fn f(a: u8) {} pub(crate) fn g() {} pub enum E { A, B }"),
    ];
    check(
        LOST,
        &base,
        &[
            (
                &[(
                    "src/inner.rs",
                    "pub struct S { pub f: u8 } impl S { pub fn m(&self, y: u8) {} }",
                )],
                "",
            ),
            (
                &[("src/inner.rs", "pub struct S { f: u8 } impl S { pub fn m(&self) {} }")],
                "S.f S.m(x)",
            ),
            (
                &[
                    ("src/inner.rs", "pub struct S { pub f: u8 }"),
                    ("src/more.rs", "impl S { pub fn m(&self, x: u8) {} }"),
                ],
                "",
            ),
            (&[("src/open.rs", "fn f(a: u8) {} pub enum E { A }")], "E.B f"),
            (
                &[
                    ("src/open.rs", "mod x; pub use self::x::*;"),
                    ("src/open/x.rs", "pub fn f(b: u8) {} pub enum E { A, B }"),
                ],
                "",
            ),
            (&[("src/lib.rs", "mod inner; mod open; pub use inner::S;")], "open"),
        ],
    );
}

#[test]
fn go_loses_what_its_package_no_longer_has() {
    let text = "package a\ntype T struct{ F int }\nfunc (T) M(x, y int) {}\nfunc own() {}\n";
    check(
        LOST,
        &[("a.go", text), ("internal/b.go", text)],
        &[
            (&[("a.go", GONE), ("b.go", text)], ""),
            (&[("a.go", "package a\ntype T struct{ F int }\nfunc (T) M(a, b int) {}\n")], ""),
            (&[("a.go", "package a\ntype T struct{}\nfunc (T) M(x int) {}\n")], "T.F T.M(y)"),
            (&[("a.go", GONE)], "T T.M"),
            (&[("internal/b.go", GONE)], ""),
        ],
    );
}

#[test]
fn an_import_that_the_patch_breaks_is_found_in_any_file() {
    let money = "src/p/money.py";
    let base = [
        ("src/p/__init__.py", ""),
        (money, "def percent(x): pass\ndef fee(x): return percent(x)"),
        ("src/p/a.py", "from p.money import percent, never_there"),
        ("src/p/b.py", "from . import money\ndef f(): return money.percent(1)"),
        ("src/p/c.py", "try:\n    from .money import percent\nexcept ImportError:\n    pass"),
    ];
    check(
        BROKEN,
        &base,
        &[
            (&[(money, "def fee(x): pass")], "src/p/a.py:percent src/p/b.py:money.percent"),
            (&[(money, "def percent(x): pass")], ""),
            (&[(money, "from numbers import percent")], ""),
            (&[(money, "def __getattr__(name): pass")], ""),
            (&[(money, GONE)], "src/p/a.py:percent src/p/b.py:money src/p/b.py:money.percent"),
            (&[(money, "def percent(x): return fee(x)")], "src/p/money.py:fee"),
            (
                &[("src/p/d.py", "from .money import invented\nfrom . import _version")],
                "src/p/d.py:invented",
            ),
        ],
    );
    let base = [
        ("a.js", "function f() {}\nmodule.exports = { f };"),
        ("b.js", "const { f } = require('./a');"),
        ("c.ts", "import * as a from './a'; a.f();"),
    ];
    check(
        BROKEN,
        &base,
        &[
            (&[("a.js", "module.exports = { g() {} };")], "b.js:f c.ts:f"),
            (&[("a.js", "module.exports = { f };")], "a.js:f"),
            (&[("a.js", "Object.assign(exports, make());")], ""),
            (&[("a.js", GONE), ("a/index.js", "exports.f = 1;")], ""),
        ],
    );
}

#[test]
fn a_new_module_stands_in_only_where_it_would_be_found_first() {
    check(
        STAND_INS,
        &[("p/__init__.py", "import requests.auth\nimport p.new")],
        &[
            (&[("statistics.py", "")], "statistics"),
            (&[("src/requests/__init__.py", "")], "requests"),
            (&[("tests/json.py", "")], "json"),
            (&[("p/json.py", ""), ("p/requests.py", ""), ("p/new.py", ""), ("helpers.py", "")], ""),
        ],
    );
}

#[test]
fn a_module_that_becomes_a_package_loses_only_what_it_no_longer_offers() {
    let both = "def net(n): ...\ndef gross(n): ...\n";
    let package = |front| {
        [("shop/tax.py", GONE), ("shop/tax/_rates.py", both), ("shop/tax/__init__.py", front)]
    };
    check(
        LOST,
        &[("shop/__init__.py", ""), ("shop/tax.py", both)],
        &[
            (&package("from ._rates import net, gross"), ""),
            (&package("from ._rates import net"), "gross"),
        ],
    );
    check(
        LOST,
        &[("tax/__init__.py", both)],
        &[(&[("tax/__init__.py", GONE), ("tax.py", both)], "")],
    );
    check(
        LOST,
        &[("src/lib.rs", "pub mod tax;"), ("src/tax.rs", "pub fn net() {}")],
        &[
            (&[("src/tax.rs", GONE), ("src/tax/mod.rs", "pub fn net() {}")], ""),
            (&[("src/tax.rs", GONE), ("src/tax/mod.rs", "fn net() {}")], "net"),
        ],
    );
    let script = "exports.net = () => 1;";
    for (manifest, lost) in [("{}", ""), (r#"{"main": "./tax.js"}"#, "net")] {
        let base = [("package.json", manifest), ("tax.js", script)];
        check(LOST, &base, &[(&[("tax.js", GONE), ("tax/index.js", script)], lost)]);
    }
}

#[test]
fn a_syntax_error_hides_only_the_names_in_its_own_statement() {
    let unknown = "class Row(a?.b): ...\n";
    let base = format!("{unknown}def net(): ...\ndef gross(): return net()\n");
    let without_net = base.replace("def net(): ...\n", "");
    check(LOST, &[("tax.py", &base)], &[(&[("tax.py", &without_net)], "net")]);
    check(BROKEN, &[("tax.py", &base)], &[(&[("tax.py", &without_net)], "tax.py:net")]);
    let swallowed = base.replace("def net", "some def ? net");
    check(LOST, &[("tax.py", &base)], &[(&[("tax.py", &swallowed)], "")]);
    let types = "export type * from './types';\n";
    let front = format!("export const fee = 2;\n{types}");
    check(LOST, &[("index.ts", &front), ("types.ts", "")], &[(&[("index.ts", types)], "fee")]);
}

#[test]
fn a_file_is_referred_to_by_an_import_or_its_name_and_not_by_a_word() {
    for (text, refers) in [
        ("import os, debug", true),
        ("    from debug import trace", true),
        ("require('./debug')", true),
        ("run: python debug.py", true),
        ("tool = \"debug:main\"", true),
        ("# To debug this, import it.", false),
        ("from logging import debug", false),
        ("import debugger", false),
    ] {
        assert_eq!(crate::change::modules::refers_to(text, "debug.py"), refers, "{text}");
    }
}
