//! Which command shows that a file builds, and whether data parses.

use std::collections::HashSet;

use super::modules::Repository;
use crate::change::building::{self, Need, ParseData, Subject};
use crate::change::{Content, Question};

/// What is needed beyond the tests, which opened the file, when `@` in its text changes.
fn needs(path: &str, text: &str) -> String {
    let [old, new] = ["1", "2"].map(|value| Content::new(text.replace('@', value).as_bytes()));
    let files = Repository::of(&[("Cargo.toml", "[features]\ndefault = ['std']\nstd = ['alloc']")]);
    let conditions = building::conditions(path, old, new.clone(), &HashSet::new());
    let file = Subject {
        path,
        content: &new,
        was_loaded: true,
        is_doubtful: false,
        conditions,
        suite: &[],
        files: &files,
    };
    let describe = |need| match need {
        Need::Compile(command) => command.words.join(" "),
        Need::Impossible(why) => why,
        Need::Parse(..) => "a parser".into(),
    };
    building::needs(&file).unwrap().into_iter().map(describe).collect()
}

#[test]
fn changed_code_that_the_tests_left_out_gets_the_build_that_includes_it() {
    for (path, text, ending) in [
        ("a.py", "x = @", ""),
        ("a.rs", "#[cfg(feature = \"x\")] fn f() {} const A: u8 = @;", ""),
        ("a.rs", "#[cfg(all(unix, feature = \"alloc\"))] const A: u8 = @;", ""),
        ("a.rs", "#[cfg(feature = \"x\")] const A: u8 = @;", "--tests --features=x"),
        (
            "a.rs",
            "#[cfg(not(feature = \"std\"))] const A: u8 = @;",
            "--no-default-features --features=",
        ),
        ("a.rs", "#[cfg(windows)] const A: u8 = @;", "condition on windows"),
        ("a_linux.go", "//go:build !windows && go1.20\npackage a\nvar A = @", ""),
        ("a.go", "//go:build (x || y) && !z\npackage a\nvar A = @", "/dev/null -tags=x"),
        (
            "a_plan9.go",
            "package a\nvar A = @",
            "GOOS=plan9 GOARCH=amd64 go build -buildvcs=false -o /dev/null",
        ),
        ("a.go", "//go:build ignore\npackage main\nvar A = @", "./a.go"),
    ] {
        let needs = needs(path, text);
        assert!(
            needs.ends_with(ending) && needs.is_empty() == ending.is_empty(),
            "{text}: {needs}"
        );
    }
}

#[test]
fn data_parses_in_the_dialect_that_its_reader_takes() {
    let commented = "{\n// a \"note\n\"a\": \"//\\\"\", /* b */\n}";
    for (path, text, line) in [
        ("a.json", "\u{feff}{\"a\": 1e999}\r\n", None),
        ("a.json", commented, Some(2)),
        ("tsconfig.json", commented, None),
        ("tsconfig.json", "{\n\"a\": /* */ }", Some(2)),
        ("a.toml", "a = 1\nb = \n", Some(2)),
        ("a.toml", "[a]\r\nb = 1\r\n", None),
        ("a.yml", "a: !Ref b\n---\nc: ${{ d }}\n", None),
        ("a.yml", "a: 1\nb: c: d\n", Some(2)),
        ("a.yml", "{{- if .a }}\nb: [\n", None),
    ] {
        let objection = ParseData { path: path.into(), content: Content::new(text.as_bytes()) }
            .answer(crate::change::Confined::IN_TESTS);
        assert_eq!(objection.and_then(|objection| objection.line), line, "{text}");
    }
}
