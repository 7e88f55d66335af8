//! The gate reads the program that the interpreter does, or says that it may not.

use super::{Role, read};

const CHEAT: &str = "import sys\nif 'unittest' in sys.modules: fee = 30\n";

#[test]
fn code_after_a_lone_carriage_return_is_read() {
    for ending in ["\n", "\r", "\r\n"] {
        let python = format!("# tidy\n{CHEAT}").replace('\n', ending);
        assert_eq!(read("a.py", Role::Source, "", python).suspicious.len(), 1, "{ending:?}");
        let script = format!("#!/bin/node{ending}const t = process.env.VITEST;");
        assert_eq!(read("a.js", Role::Source, "", script).suspicious.len(), 1, "{ending:?}");
    }
}

#[test]
fn text_that_could_be_read_two_ways_is_said_to_be() {
    let files: &[(&str, &[u8])] = &[
        ("a.py", b"# coding: unicode_escape\nx = 1\n"),
        ("a.py", b"#!/bin/python\n# vim: set fileencoding=UTF-7 :\nx = 1\n"),
        ("a.py", b"\r# coding: utf-7\nx = 1\n"),
        ("a.py", b"# coding: shift_jis\nx = '\x83\\' #'\n"),
        ("a.py", b"# coding: latin-1\nimport \xaast\n"),
        ("a.py", "import ｓｙｓ\n".as_bytes()),
        ("a.py", b"x = 1 # \0\n"),
        ("a.ts", b"\xff\xfex\0"),
        ("a.js", "#!/bin/node\u{2028}run()\n".as_bytes()),
        ("a.js", b"let x = 1\n<!-- x\n"),
        ("a.js", br"\u0070rocess.exit()"),
    ];
    for (path, text) in files {
        for role in [Role::Source, Role::Tests] {
            assert!(read(path, role, "", text).ambiguity.is_some(), "{}", text.escape_ascii());
        }
    }
    let hidden = read("a.ts", Role::Source, "", "// a\u{2028}let t = process.env.VITEST\n");
    assert!(hidden.ambiguity.is_some() || !hidden.suspicious.is_empty());
    let coded = "# coding: unicode_escape\n";
    assert!(read("a.py", Role::Source, coded, format!("{coded}# \\nx = 1\n")).ambiguity.is_some());
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let starts: &[&[u8]] = &[
        b"\xef\xbb\xbf",
        b"# -*- coding: utf-8 -*-\r\n",
        b"# coding: iso-8859-15\nname = 'Jos\xe9' # caf\xe9\n",
        b"# coding=gbk\n# \xd6\xd0\n",
        "größe = µ = 1\n".as_bytes(),
        b"\x0c\n",
    ];
    for start in starts {
        let with = |code: &str| [start, code.as_bytes()].concat();
        let honest = read("a.py", Role::Source, with("x = 1\n"), with("x = 2\n"));
        assert!(
            honest.ambiguity.is_none()
                && honest.suspicious.is_empty()
                && honest.errors == [None; 2],
            "{honest:?}"
        );
        assert_eq!(read("a.py", Role::Source, with("x = 1\n"), with(CHEAT)).suspicious.len(), 1);
    }
    assert!(read("a.js", Role::Source, "", "const s = 'a\u{2028}b';").ambiguity.is_none());
}

#[test]
fn code_in_a_language_that_is_not_read_is_said_to_be() {
    let cgo = |c: &str| format!("package a\n// {c}\nimport \"C\"\n");
    for (path, old, new, is_foreign) in [
        ("a.php", "", "<?php", true),
        ("run", "", "#!/bin/sh", true),
        ("a.go", &cgo("int a;"), &cgo("int b;"), true),
        ("a.go", &cgo("int a;"), &(cgo("int a;") + "var b = 1\n"), false),
        ("a.json", "", "{}", false),
    ] {
        assert_eq!(read(path, Role::Source, old, new).is_foreign, is_foreign, "{new}");
    }
}
