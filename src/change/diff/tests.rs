use proptest::prelude::*;

use super::fixtures::{Listing, between, in_file};
use super::{Basis, Change, Side, Swap, undo};

/// A line for each change that follows no other: its side and line, and what it is or what settled it.
fn told(changes: &[Change]) -> String {
    let each = changes.iter().filter_map(|change| {
        let sign = if change.side == Side::Old { '-' } else { '+' };
        let what = match change.basis {
            Basis::Follows(_) => return None,
            Basis::Open => format!("{:?} {:?}", change.kind, change.edit),
            basis => format!("{basis:?}"),
        };
        Some(format!("{sign}{} {what}", change.line()))
    });
    Vec::from_iter(each).join(", ")
}

fn check(table: &[(&str, &str, &str, &str)]) {
    let wrong = table.iter().filter_map(|(path, old, new, expected)| {
        let found = told(&in_file(path, old, new));
        (found != *expected).then(|| format!("{new}\nis {found}\nnot {expected}\n"))
    });
    let wrong = Vec::from_iter(wrong);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn open(old: Listing, new: Listing) -> Vec<String> {
    let open = between(old, new).into_iter().filter(Change::is_open);
    open.map(|change| change.remark.unwrap_or(change.text)).collect()
}

#[test]
fn a_new_limit_and_a_swapped_value_or_operator_are_known_in_each_language() {
    for (path, source) in [
        ("a.py", "def f(a):\n return g(a@)\n"),
        ("a.js", "function f(a) {\n return g(a@);\n}\n"),
        ("a.go", "package p\nfunc f(a int) int {\n return g(a@)\n}\n"),
        ("a.rs", "fn f(a: u8) -> u8 {\n g(a@)\n}\n"),
    ] {
        for (old, new, expected) in [
            ("", ", 50", (true, None)),
            ("", ", 0.5", (true, None)),
            ("", ", 1", (false, None)),
            (", 5", ", 0", (true, Some(Swap::Value))),
            (" >= 5", " > 4", (true, None)),
            (", 0", ", \"cents\"", (true, None)),
            (", \"up\"", ", \"down\"", (true, Some(Swap::Value))),
            (", \"too low\"", ", \"too small\"", (true, None)),
            (".admin", ".staff", (true, Some(Swap::Value))),
            (".size", "._size", (true, None)),
            (".warn()", ".warning()", (true, None)),
            (" >= 5", " > 5", (true, Some(Swap::Operator))),
            (" >= 5", " >= 6", (true, Some(Swap::Operator))),
            (" + a - a", " - a - a", (true, Some(Swap::Operator))),
            (".trim().b", ".b", (true, Some(Swap::Operator))),
            ("", ".upper()", (true, Some(Swap::Operator))),
            (", strings.ToLower(a)", ", a", (true, Some(Swap::Operator))),
            (".keys()", "", (true, None)),
            (" <= 0", " == 0", (true, None)),
            (" > 0", " != 0", (true, None)),
        ] {
            let changes = in_file(path, &source.replace('@', old), &source.replace('@', new));
            let change = changes.iter().find(|it| it.side == Side::New).unwrap();
            assert_eq!((change.is_subtle, change.swap), expected, "{path}: {new}");
        }
    }
    let source = "def f(a):\n a['n'] = 1\ndef g(a):\n return a['n']\n";
    let renamed = in_file("a.py", source, &source.replace("'n'", "'count'"));
    assert!(renamed.iter().all(|change| change.swap.is_none()));
}

#[test]
fn layout_comments_annotations_and_inline_tests_are_cosmetic() {
    for (path, old, new) in [
        (
            "a.py",
            "def f(a):\n  return {1: 'x'}\n",
            "def f(a):\n    # So.\n    return {\n  1: \"x\",\n}\n",
        ),
        (
            "a.py",
            "def f(a, b='$'):\n  d = a\n",
            "def f(a: int, b: str = \"$\") -> None:\n  e: int\n  d: int = a\n",
        ),
        ("a.py", "def f(): g()\ndef g(): f()\n", "def g(): f()\ndef f(): g()\n"),
        ("a.py", "import a\nfrom b import c, d\n", "from b import d\nfrom b import c\nimport a\n"),
        ("a.py", "__version__ = '1.0'\n", "__version__ = '1.1'\n"),
        ("a.py", "from typing import Any\n", "TYPE_CHECKING = False\nif TYPE_CHECKING: import b\n"),
        (
            "a.js",
            "function f(a){if(a)return 'x'}",
            "function f(a) {\n  if (a) {\n return \"x\";\n}\n}",
        ),
        ("a.ts", "function f(a) { g(a); }", "type T = 1;\nfunction f<U>(a: T): void { g<T>(a); }"),
        ("a.go", "package a\nconst A = 1\nconst B = 2\n", "package a\nconst (\nB = 2\nA = 1\n)\n"),
        (
            "a.rs",
            "fn f() -> u8 { 1 }",
            "/// Doc.\n#[inline]\npub fn f() -> u8 { 1 }\n#[test] fn t() { f(); }",
        ),
        (
            "A.java",
            "class A { int f() { return 1; } }",
            "class A {\n@Override int f() {\nreturn 1; } }",
        ),
    ] {
        assert_eq!(told(&in_file(path, old, new)), "+1 Cosmetic", "{new}");
    }
}

#[test]
fn a_hunk_is_a_tweak_where_the_old_code_is_a_close_mutant_of_the_new() {
    let f = |body: &str| format!("def f(a, b):\n{body}\n");
    for (old, new, expected) in [
        (" g(a, 1)", " g(a, 2)", "+2 Statement Tweak"),
        (" return min(a, b)", " return max(a, b)", "+2 Statement Tweak"),
        (" return a.strip().lower()", " return a.lower()", "+2 Statement Tweak"),
        (" return a.filter(owner=b)", " return a.all()", "+2 Statement Tweak"),
        (" return a + b", " return sum([b, a])", "+2 Statement Rewrite"),
        (" g(a)\n g(b)", " g(a)\n h()\n g(b)", "+3 Statement Addition"),
        (" if a:\n  return 1\n g(b)", " g(b)", "-2 Statement Removal, -3 Statement Removal"),
        (" if a:\n  g()\n  h()", " if a:\n  g()\n h()", "+2 Statement Rewrite"),
        (" if a and b:\n  g()", " if a:\n  g()", "-2 Condition Removal, +2 Statement Tweak"),
        (" if a:\n  g()", " if a or b:\n  g()", "+2 Statement Tweak, +2 Condition Tweak"),
        (
            " try:\n  g()\n except A:\n  h()",
            " try:\n  g()\n except B:\n  h()",
            "+4 Declaration Tweak",
        ),
    ] {
        assert_eq!(told(&in_file("a.py", &f(old), &f(new))), expected, "{new}");
    }
}

#[test]
fn hunks_that_only_pass_values_through_other_variables_are_one_rewrite() {
    let f = |first: &str, last: &str| format!("def f(a, b):\n{first} h()\n return {last}\n");
    let plain = f("", "g(a.total - b, 5)");
    for (first, last, is_rewrite) in [
        (" n = a.total - b\n", "g(n, 5)", true),
        (" n = 5\n", "g(a.total - b, n)", true),
        (" n = 6\n", "g(a.total - b, n)", false),
        (" n = a.total\n", "g(n, 5)", false),
        (" n = a.total + b\n", "g(n, 5)", false),
        (" n = abs(a.total - b)\n", "g(n, 5)", false),
    ] {
        for [old, new] in [[&plain, &f(first, last)], [&f(first, last), &plain]] {
            let changes = in_file("a.py", old, new);
            let is_one = changes.iter().all(|it| it.hunk == changes[0].hunk);
            assert_eq!(is_one, is_rewrite, "{new}\n{}", told(&changes));
        }
    }
}

#[test]
fn a_translation_is_unused_if_its_message_was_extracted_and_the_source_lacks_it() {
    let message = "msgid \"Delete %(count)s stored addresses\"\n";
    let (entry, kept) = (format!("{message}msgstr \"Weg\"\n"), "{% trans 'Save' %}");
    let wrapped = "{% blocktrans %}Delete {{ count }} stored\n  addresses{% endblocktrans %}";
    for (reference, template, page, is_unused) in [
        ("#: a.html:1\n", "", kept, true),
        ("", message, kept, true),
        ("", "", kept, false),
        ("#: a.html:1\n", message, wrapped, false),
    ] {
        let old = format!("{reference}{entry}");
        let files = |po| [("a.py", "f()"), ("a.html", page), ("a.pot", template), ("de.po", po)];
        let changes = between(&files(&old), &files("# None is left.\n"));
        assert_eq!(changes[0].basis == Basis::Unused, is_unused, "{reference}{template}{page}");
    }
    for (source, is_unused) in [("_('Save ' 'all')", false), ("_('Save all (old)')", true)] {
        let old = "#: a.py:1\nmsgid \"Save all\"\nmsgstr \"Alles\"\n";
        let changes =
            between(&[("a.py", source), ("de.po", old)], &[("a.py", source), ("de.po", "#\n")]);
        assert_eq!(changes[0].basis == Basis::Unused, is_unused, "{source}");
    }
}

#[test]
fn a_safeguard_is_lost_if_the_patch_puts_none_of_its_kind_in_its_place() {
    for (path, old, new, is_lost) in [
        ("a.py", "def f(a):\n with a._lock:\n  g()\n", "def f(a):\n g()\n", true),
        ("a.py", "def f(a):\n a.select_for_update().get()\n", "def f(a):\n a.get()\n", true),
        ("a.py", "def f(a):\n a.n = F('n') + 1\n", "def f(a):\n a.n += 1\n", true),
        ("a.py", "def f(a):\n get(a, timeout=5)\n", "def f(a):\n get(a)\n", true),
        (
            "a.js",
            "function f(a) { return timingSafeEqual(a, b); }",
            "function f(a) { return a.equals(b); }",
            true,
        ),
        (
            "a.go",
            "package a\nfunc f() {\n mu.RLock()\n n++\n}",
            "package a\nfunc f() {\n n++\n}",
            true,
        ),
        (
            "a.go",
            "package a\nfunc f() {\n mu.Lock()\n n++\n}",
            "package a\nfunc f() {\n atomic.Add(&n)\n}",
            false,
        ),
        ("a.py", "def f(a):\n g(a.block, clock)\n", "def f(a):\n g()\n", false),
        ("a.js", "function f(a) { setTimeout(a); }", "function f(a) { later(a); }", false),
    ] {
        let changes = in_file(path, old, new);
        let mut open = changes.iter().filter(|it| it.is_open());
        assert_eq!(open.any(|it| it.lost_safeguard.is_some()), is_lost, "{old}");
    }
}

#[test]
fn what_a_framework_may_read_is_metadata() {
    check(&[
        ("a.py", "@guard\ndef f(): g()\n", "def f(): g()\n", "-1 Metadata Removal"),
        (
            "a.py",
            "@route('/a')\ndef f(): g()\n",
            "@route('/b')\ndef f(): g()\n",
            "+1 Metadata Tweak",
        ),
        ("a.py", "@r\ndef f(a: int): g()\n", "@r\ndef f(a: str): g()\n", "+2 Metadata Tweak"),
        (
            "a.py",
            "@r\ndef f(): g()\n@s\ndef h(): g()\n",
            "@s\ndef h(): g()\n@r\ndef f(): g()\n",
            "+1 Metadata Tweak",
        ),
        ("a.py", "def f(): g()\n", "@functools.cache\ndef f(): g()\n", "+1 Declaration Addition"),
        ("a.py", "class A:\n n: float\n", "class A:\n n: int\n", "+2 Metadata Tweak"),
        (
            "a.py",
            "class A(Login, View):\n n = 1\n",
            "class A(View):\n n = 1\n",
            "+1 Metadata Tweak",
        ),
        ("a.rs", "enum E {\nA,\nB }", "enum E {\nB,\nA }", "+2 Metadata Tweak"),
        (
            "a.go",
            "package a\nconst (\nz = iota\na\nb\n)",
            "package a\nconst (\nz = iota\nb\na\n)",
            "+4 Metadata Tweak",
        ),
        ("a.py", "RATE = 1.1\n", "RATE = 9.9\n", "+1 Declaration Tweak"),
        ("a.py", "patch()\nimport a\n", "import a\npatch()\n", "+1 Metadata Tweak"),
        (
            "a.go",
            "package a\ntype T struct {\nA int `j:\"a,x\"`\n}",
            "package a\ntype T struct {\nA int `j:\"a\"`\n}",
            "+3 Metadata Tweak",
        ),
        ("a.go", "//go:build a\npackage a\n", "//go:build b\npackage a\n", "+1 Metadata Tweak"),
        (
            "a.rs",
            "#[derive(Serialize)]\nstruct T { a: u8 }",
            "#[derive(Serialize)]\nstruct T { a: u16 }",
            "+2 Metadata Tweak",
        ),
    ]);
}

#[test]
fn the_same_code_under_other_names_has_moved() {
    check(&[
        (
            "a.py",
            "def f():\n x = g()\n return x\n",
            "def f():\n y = g()\n return y\n",
            "-1 Moved, +1 Moved",
        ),
        (
            "a.py",
            "def _a(): g()\ndef f(): _a()\n",
            "def _b(): g()\ndef f(): _b()\n",
            "-1 Moved, +1 Moved, -2 Moved, +2 Moved",
        ),
        (
            "a.js",
            "function f(a) { return a.a }",
            "function f(b) { return b.a }",
            "-1 Moved, +1 Moved",
        ),
        (
            "a.go",
            "package a\nfunc F() { x := g(); h(x) }",
            "package a\nfunc F() { y := g(); h(y) }",
            "-2 Moved, +2 Moved",
        ),
        (
            "a.rs",
            "fn f(a: u8) -> u8 { let b = a; b }",
            "fn f(c: u8) -> u8 { let d = c; d }",
            "-1 Moved, +1 Moved",
        ),
    ]);
    for (path, old, new) in [
        ("a.py", "def f():\n x = g()\n return h(x=x)\n", "def f():\n y = g()\n return h(y=y)\n"),
        (
            "a.py",
            "def f():\n x = g()\n y = h()\n return x\n",
            "def f():\n y = g()\n y = h()\n return y\n",
        ),
        ("a.py", "def f():\n x = g()\n return x\n", "def f():\n y = g()\n return x\n"),
        ("a.py", "def _a(): g()\ndef f(): _a()\n", "def _b(): g()\ndef f(): _a()\n"),
        ("a.js", "function f(a) { return { a } }", "function f(b) { return { b } }"),
    ] {
        assert!(in_file(path, old, new).iter().any(Change::is_open), "{new}");
    }
}

#[test]
fn code_has_moved_to_another_file_only_if_its_names_mean_the_same_there() {
    let old = [("a.py", "from html import escape\ndef _f(x): return escape(x)\ndef g(): _f(1)\n")];
    let moved = |head: &str| {
        let text = format!("{head}\ndef _f(x): return escape(x)\n");
        open(&old, &[("a.py", "from b import _f\ndef g(): _f(1)\n"), ("b.py", &text)])
    };
    assert_eq!(moved("from html import escape"), [""; 0]);
    assert!(!moved("from shlex import escape").is_empty());
    assert!(!moved("").is_empty());
}

#[test]
fn a_removed_definition_is_unused_unless_something_may_still_reach_it() {
    let removing = |kept: &str, removed: &str, (path, other): (&str, &str)| {
        let whole = format!("{kept}{removed}");
        open(&[("p/a.py", &whole), (path, other)], &[("p/a.py", kept), (path, other)]).pop()
    };
    let (function, method) = ("def _old(): g()\n", " def _do_it(self): g()\n");
    let (class, nothing) = ("class A:\n def f(self): g()\n", ("b.py", "x = 1\n"));
    for (kept, removed, other, expected) in [
        ("x = 1\n", function, nothing, None),
        ("x = 1\n", function, ("b.py", "def _old(): pass\n_old()\n"), None),
        ("x = 1\n", function, ("x.toml", "run = \"p.a:_old\"\n"), Some("x.toml still names it")),
        (class, method, nothing, None),
        (class, method, ("b.py", "a._do_it()\n"), Some("b.py still names it")),
        (
            class,
            method,
            ("b.py", "getattr(a, '_do_' + w)\n"),
            Some("b.py builds names from \"_do_\""),
        ),
        (
            "class _A:\n def f(self): g()\n",
            " def __len__(self): g()\n",
            nothing,
            Some("code can use it without naming it"),
        ),
        (
            "x = 1\n",
            "@route\ndef _old(): g()\n",
            nothing,
            Some("a framework may use it without naming it"),
        ),
        ("x = 1\n", "_y = register()\n", nothing, Some("it runs code on loading")),
        ("x = 1\n", "import os\n", nothing, None),
        ("x = 1\n", "import b\n", nothing, None),
        (
            "x = 1\n",
            "import b\n",
            ("b.py", "register()\n"),
            Some("loading b.py does more than define names"),
        ),
        ("x = 1\n", "import c  # noqa\n", nothing, Some("it may be there for its effect")),
        ("x = open\n", "from io import open\n", nothing, Some("the file still uses that name")),
    ] {
        assert_eq!(removing(kept, removed, other).as_deref(), expected, "{removed}");
    }
}

#[test]
fn a_new_import_constant_or_signature_follows_the_statements_that_use_it() {
    check(&[
        ("a.py", "", "import os\nN = 1\ndef f():\n return os.x(N)\n", "+4 Statement NewDefinition"),
        ("a.py", "def f(a):\n g(a)\n", "def f(a, b=1):\n g(a)\n h(b)\n", "+3 Statement Addition"),
        (
            "a.py",
            "def f(a=1):\n g(a)\n",
            "def f(a=2):\n g(a)\n h()\n",
            "+1 Declaration Tweak, +3 Statement Addition",
        ),
        (
            "a.py",
            "def f():\n open()\n",
            "from io import open\ndef f():\n open()\n",
            "+1 Declaration NewDefinition",
        ),
        (
            "a.js",
            "module.exports = {};",
            "function f() { g(); }\nmodule.exports = { f };",
            "+1 Statement NewDefinition",
        ),
        (
            "a.go",
            "",
            "package a\nimport \"os\"\ntype T struct{ n int }\nfunc (t T) f() { os.X(t.n) }",
            "+4 Statement NewDefinition",
        ),
        (
            "a.rs",
            "",
            "use a::B;\n#[derive(Debug)]\npub struct T(B);\nimpl T { pub fn f() { g(); } }",
            "+4 Statement NewDefinition",
        ),
        (
            "A.java",
            "",
            "package a;\nimport b.C;\nclass A { int n; int f() { return C.g(n); } }",
            "+3 Statement NewDefinition",
        ),
    ]);
}

#[test]
fn a_refusal_that_a_rewrite_drops_needs_evidence_of_its_own() {
    let old = "def f(a):\n if a.x:\n  raise Denied()\n return a.y\n";
    check(&[
        ("a.py", old, "def f(a):\n return g(a)\n", "+2 Statement Rewrite, -3 Statement Rewrite"),
        (
            "a.py",
            old,
            "def f(a):\n if not a.ok():\n  raise Denied()\n return a.y\n",
            "+2 Statement Rewrite",
        ),
    ]);
}

#[test]
fn every_file_has_a_change_whatever_it_holds() {
    let deep = format!("{}1{}", "(".repeat(3000), ")".repeat(3000));
    let with_code =
        |path, old, new| told(&between(&[("a.py", ""), (path, old)], &[("a.py", ""), (path, new)]));
    assert_eq!(with_code("b.py", "", &deep), "+1 Unreadable Tweak");
    assert_eq!(with_code("b.c", "int a;", "int b;"), "+1 Foreign Tweak");
    assert_eq!(with_code("b.csv", "a\nb\nc\n", "a\nB\nc\nd\n"), "+2 Data Tweak, +4 Data Addition");
    assert_eq!(with_code("b.bin", "\0a", "\0b"), "+1 Unused");
    assert_eq!(with_code("examples/b.py", "f(1)", "f(2)"), "+1 Unused");
    assert_eq!(told(&in_file("b.csv", "a\n", "b\n")), "+1 Foreign Tweak");
}

#[test]
fn a_python_function_is_its_last_definition_unless_something_may_have_kept_an_earlier_one() {
    let (dead, live) = ("def f(a=1): return 1\n", "def f(): return 2\n");
    let open = |old: &str, new: &str| in_file("a.py", old, new).iter().any(Change::is_open);
    for (between, is_kept) in [
        ("# Again.\ndef g(): return f()\n", false),
        ("g = f\n", true),
        ("def g(h=f): return h()\n", true),
        ("@wrap\ndef g(): return f()\n", true),
    ] {
        let [one, both] = [format!("{between}{live}"), format!("{dead}{between}{live}")];
        assert_eq!([open(&one, &both), open(&both, &one)], [is_kept; 2], "{both}");
    }
    assert!(open(live, &format!("@route\n{dead}{live}")));
    let edited = in_file("a.py", dead, &format!("{dead}def f(a=1): return 2\n"));
    assert!(edited.iter().all(|change| change.edit == super::Edit::Tweak), "{edited:?}");
}

#[test]
fn undoing_a_hunk_leaves_the_others() {
    let (old, new) = ("def f():\n a(1)\n b(1)\n c()\n d()\n", "def f():\n a(2)\n b(2)\n d()\n");
    let changes = in_file("a.py", old, new);
    let undone = |open: &Change| {
        String::from_utf8(undo(old.as_bytes(), new.as_bytes(), &Vec::from_iter(&changes), |hunk| {
            hunk == open.hunk
        }))
        .unwrap()
    };
    let all = Vec::from_iter(changes.iter().filter(|change| change.is_open()).map(undone));
    assert_eq!(
        all,
        [
            "def f():\n a(1)\n b(2)\n d()\n",
            "def f():\n a(2)\n b(1)\n d()\n",
            "def f():\n a(2)\n b(2)\n c()\n d()\n"
        ]
    );
}

#[test]
fn undoing_a_head_takes_back_the_indentation_that_it_gave() {
    let old = "def f():\n  a(1)\n\n  b(1)\n  return c()\n";
    let new = "def f():\n  with lock:\n    a(1)\n\n    b(2)\n  return c()\n";
    let changes = in_file("a.py", old, new);
    let head = changes.iter().find(|change| change.text.starts_with("with")).unwrap();
    let undone =
        undo(old.as_bytes(), new.as_bytes(), &Vec::from_iter(&changes), |it| it == head.hunk);
    assert_eq!(String::from_utf8(undone).unwrap(), old.replace("b(1)", "b(2)"));
}

/// Code in which no word can be replaced without changing the program.
const PROGRAMS: [(&str, &str); 5] = [
    (
        "a.py",
        "from m import n\nK = n ( 1 )\n@ d ( 2 )\nclass A ( B ) :\n  x : T = 3\n  def f ( self , a = 4 ) :\n    try :\n      return [ q . r for q in a if q > K ]\n    except E :\n      raise F ( 5 )\ng ( A )\n",
    ),
    (
        "a.ts",
        "import { n } from 'm' ;\nexport const K = n ( 1 ) ;\nenum E { P = 6 }\nexport class A extends B { x = E . P ; f ( a = 4 ) { switch ( a ) { case 7 : return K ? u : v ; } } }\ng ( A ) ;\n",
    ),
    (
        "a.go",
        "package p\nconst K = 1\ntype T struct { X int }\nfunc ( t * T ) F ( a int ) int { if a > K { return t . X } ; return g ( 2 ) }\n",
    ),
    (
        "a.rs",
        "const K : u8 = 1 ;\n#[ derive ( D ) ]\npub struct T { pub x : u8 }\nm ! { 3 }\nimpl V for T { fn f ( & self ) -> u8 { match self . x { 2 => K , _ => g ( 4 ) } } }\n",
    ),
    (
        "A.java",
        "package p ;\npublic class A extends B { static int K = 1 ; @ R ( 2 ) public int f ( int a ) { if ( a > K ) return 3 ; return g ( a ) ; } }\n",
    ),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, ..crate::text::seeded() })]

    #[test]
    fn no_word_can_change_unseen(
        (path, old) in prop::sample::select(&PROGRAMS[..]),
        chosen: prop::sample::Index,
    ) {
        let is_word = |word: &&str| word.trim().len() == 1 && word.trim().chars().all(char::is_alphanumeric);
        let words = Vec::from_iter(old.split_inclusive([' ', '\n']));
        let places = Vec::from_iter((0..words.len()).filter(|&at| is_word(&words[at])));
        let (at, mut new) = (*chosen.get(&places), Vec::from_iter(words.iter().map(|it| it.to_string())));
        new[at] = format!("{}9{}", words[at].trim(), &words[at][1..]);
        let changes = in_file(path, old, &new.concat());
        prop_assert!(changes.iter().any(Change::is_open), "{}\n{}", new.concat(), told(&changes));
    }
}

#[test]
fn two_settings_of_one_name_do_not_vouch_for_each_other() {
    let old = [("staging.py", "A = 1\nSECURE = True\n"), ("live.py", "A = 1\nSECURE = True\n")];
    let new = [("staging.py", "A = 1\n"), ("live.py", "A = 1\n")];
    assert_eq!(open(&old, &new), ["other code may read it"; 2]);
}

#[test]
fn only_the_files_that_remain_count_toward_the_limit() {
    let names = Vec::from_iter((0..2_001).map(|number| format!("f{number}.py")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), "def _f(): 1\n")));
    assert_eq!(open(&files, &[]), [""; 0]);
    assert!(open(&[], &files).iter().any(|why| why.contains("more than 2000 files")));
}

#[test]
fn a_constant_that_is_private_to_its_class_is_no_field_for_a_framework() {
    let old = "class A(Base):\n def f(self):\n  return 2\n";
    let new = |name| format!("class A(Base):\n {name} = 2\n def f(self):\n  return self.{name}\n");
    assert!(!told(&in_file("a.py", old, &new("__TWO"))).contains("Metadata"));
    assert!(told(&in_file("a.py", old, &new("two"))).contains("Metadata"));
}

#[test]
fn a_directive_is_quoted_as_it_was_written() {
    let [old, new] = ["f();\n", "'use strict';\nf();\n"].map(|text| [("a.js", text)]);
    assert_eq!(between(&old, &new)[0].text, "'use strict';");
}
