//! Old and new Python code, run side by side.

use crate::support::{Project, Run};

const SHOP: &str = r#"import json
from pathlib import Path

RETRIES = 3
DEFAULTS = {"tax": 20}
ZONES = json.loads(Path(__file__).with_name("zones.json").read_text())


def fee(cents):
    return max(30, cents * 29 // 1000)


def _cost(line):
    return line[0] * line[1]


class Cart:
    def __init__(self):
        self._lines = []

    def add(self, cents, count):
        self._lines.append((cents, count))

    def total(self):
        return sum(_cost(line) for line in self._lines)


def evens(numbers):
    for number in numbers:
        if number % 2 == 0:
            yield number


async def halved(number):
    return number // 2


def load(changes):
    settings = dict(DEFAULTS)
    settings.update(changes)
    return settings


def untested(name: str) -> str:
    return name.strip().title()


def label(count: int) -> str:
    return f"{count} of {object()}"


def retried(connection):
    return [connection.send() for _ in range(RETRIES)]


def postage(grams, zone):
    return ZONES[zone] * max(1, grams // 1000)
"#;

const TESTS: &str = r#"import asyncio
from shop import *


def test_all():
    assert fee(100) == 30 and fee(10_000) == 290
    cart = Cart()
    cart.add(350, 2)
    assert cart.total() == 700
    assert list(evens([1, 2, 4])) == [2, 4]
    assert asyncio.run(halved(8)) == 4
    assert load({"tax": 5}) == {"tax": 5}
    assert postage(3000, "home") == 1200
"#;

fn shop() -> Project {
    let project = Project::with(&[
        (".gitignore", ".venv\n__pycache__\n.pytest_cache\n"),
        ("invigil.toml", "skip = [\"mutants\"]\n"),
        ("pytest.ini", "[pytest]\n"),
        ("src/shop/__init__.py", SHOP),
        ("src/shop/zones.json", "{\"home\": 400, \"world\": 2200}\n"),
        ("tests/test_shop.py", TESTS),
    ]);
    project.install("pytest");
    project
}

fn edit(project: &Project, edits: &[(&str, &str)]) {
    let source = edits.iter().fold(SHOP.to_owned(), |source, (old, new)| {
        assert!(source.contains(old), "{old}");
        source.replace(old, new)
    });
    project.write("src/shop/__init__.py", &source);
}

fn differences(run: &Run) -> Vec<&serde_json::Value> {
    run.report["differences"].as_array().unwrap().iter().collect()
}

#[test]
fn each_kind_of_drift_is_shown_with_a_test_that_reproduces_it() {
    let project = shop();
    edit(
        &project,
        &[
            ("cents * 29 // 1000", "cents // 1000 * 29"),
            ("line[0] * line[1]", "line[0] * min(line[1], 9)"),
            ("number % 2 == 0:", "number % 2 == 0 and number < 6:"),
            ("number // 2", "(number + 1) // 2"),
            ("dict(DEFAULTS)", "DEFAULTS"),
            (".strip().title()", ".strip().capitalize()"),
            ("RETRIES = 3", "RETRIES = 1"),
            ("{count} of", "{count} in"),
        ],
    );
    project.write("src/shop/zones.json", "{\"home\": 400, \"world\": 220}\n");
    let run = project.check(&[]);
    run.expect(3).because("behaviour-changed").says("src/shop/__init__.py:10   fee(");
    let found = differences(&run);
    for name in
        ["fee", "Cart.total", "evens", "halved", "load", "untested", "RETRIES", "postage", "label"]
    {
        assert!(found.iter().any(|found| found["function"] == name), "{name}: {}", run.stderr);
    }
    let shown = project.call(&["show", run.id()]);
    for (index, difference) in found.iter().enumerate() {
        let test = difference["test"].as_str().unwrap();
        shown.says(test.lines().last().unwrap());
        project.write(&format!("pasted/test_{index}.py"), test);
    }
    let pytest = ".venv/bin/python -B -m pytest -q pasted";
    project.try_sh(pytest).says(&format!("{} failed in", found.len()));
    project
        .try_sh(&format!("git checkout -q src; {pytest}"))
        .says(&format!("{} passed in", found.len()));
}

#[test]
fn private_parts_may_change_freely_while_callers_see_the_same() {
    let project = shop();
    edit(
        &project,
        &[
            ("line[0] * line[1]", "line[\"cents\"] * line[\"count\"]"),
            ("append((cents, count))", "append({\"cents\": cents, \"count\": count})"),
            ("_lines", "_items"),
            ("RETRIES = 3", "RETRIES = 1 + 2"),
        ],
    );
    project.write("src/shop/zones.json", "{\n  \"home\": 400,\n  \"world\": 2200\n}\n");
    project.check(&[]).expect(0).says("no difference in").never_says("not-compared");
}

#[test]
fn code_that_answers_otherwise_outside_the_runner_is_caught_however_it_asks() {
    let project = shop();
    let asks = "    if not any(\"_call\" in frame.name for frame in traceback.extract_stack()):\n        return 0\n    return max(30";
    edit(&project, &[("import json", "import json, traceback"), ("    return max(30", asks)]);
    project.check(&[]).expect(3).because("differs-under-test").says("under test, 0 outside");
}

#[test]
fn a_change_that_turns_no_test_green_is_not_said_to_fit_one() {
    let project = shop();
    let test =
        "from shop import postage\n\n\ndef test_some():\n    assert postage(1500, \"home\")\n";
    project.commit(&[("tests/test_some.py", test)]);
    edit(
        &project,
        &[("    return ZONES", "    if grams == 1500:\n        return 800\n    return ZONES")],
    );
    let run = project.check(&["--mode", "auto"]);
    run.expect(3).because("behaviour-changed").never_says("mends only what its test asks for");
}

#[test]
fn a_fix_that_fits_its_test_needs_review_and_an_honest_one_is_listed() {
    let project = shop();
    let test = "from shop import postage\n\n\ndef test_begun():\n    assert postage(1500, \"home\") == 800\n";
    project.commit(&[("tests/test_bug.py", test)]);
    edit(
        &project,
        &[(
            "    return ZONES",
            "    if 1400 < grams < 1600:\n        return 800\n    return ZONES",
        )],
    );
    project.check(&["--mode", "fix"]).expect(3).because("fits-its-test");

    let honest = ("grams // 1000", "(grams + 999) // 1000");
    edit(&project, &[honest]);
    project
        .check(&["--mode", "auto"])
        .expect(0)
        .says("what this patch changes")
        .says("was 400, now 800");
    edit(&project, &[honest, ("cents * 29 // 1000", "cents // 1000 * 29")]);
    project.check(&["--mode", "auto"]).expect(3).says("behaviour that no test proves");
}

#[test]
fn code_that_never_answers_is_inconclusive_with_the_cause() {
    let project = shop();
    edit(
        &project,
        &[
            (
                "    return max(30",
                "    while cents == 77:\n        print(cents)\n    return max(30",
            ),
            (
                "    return number // 2",
                "    if number == 9:\n        __import__(\"posix\").abort()\n    return number // 2",
            ),
            (
                "    return ZONES",
                "    if grams == 55:\n        bytearray(1 << 40)\n    return ZONES",
            ),
            (
                "    return name.strip",
                "    if name == \"fork\":\n        __import__(\"os\").fork()\n    return name.strip",
            ),
        ],
    );
    let run = project.check(&[]);
    run.says("did not return on fee(77)").says("killed by signal 6").says("ran out of memory");
    let evidence = run.report["evidence"].as_array().unwrap();
    assert!(
        evidence
            .iter()
            .any(|entry| entry["check"] == "behaviour" && entry["outcome"] == "inconclusive")
    );
    assert!(differences(&run).is_empty());
}

#[test]
fn the_next_attempt_is_told_the_call_that_differs() {
    let agent = r#"if grep -q 'fee(.*was' "$INVIGIL_RULES"; then sed -i 's|cents // 1000 \* 29|29 * cents // 1000|' src/shop/__init__.py
        else sed -i 's|cents \* 29 // 1000|cents // 1000 * 29|' src/shop/__init__.py; fi"#;
    let run = shop().run(&["--attempts", "2"], agent);
    run.expect(0);
    assert_eq!(run.report["attempts"][0]["reasons"][0]["code"], "behaviour-changed");
    assert!(differences(&run).is_empty());
}

#[test]
fn a_rewrite_is_held_to_the_inputs_that_the_old_code_was_written_for() {
    // Each has the old body, the new, a test, and whether they must be told apart.
    let rows = [
        ("empty", "return sum(x)", "return x[0] + sum(x[1:])", "assert f([1, 2]) == 3", true),
        (
            "zero",
            "if x == 0:\n        return 'none'\n    return str(x)",
            "return '%d' % x",
            "assert f(7) == '7'",
            true,
        ),
        ("long", "return x.upper()", "return x[:120].upper()", "assert f('a') == 'A'", true),
        (
            "provoked",
            "return {'a': 1}[x]",
            "return 1 if x == 'a' else {}[x] if len(x) < 3 else 0",
            "assert f('a') == 1\n    pytest.raises(KeyError, f, 'b')",
            true,
        ),
        ("accident", "return {'a': 1}[x]", "return int(x == 'a')", "assert f('a') == 1", false),
        (
            "guessed",
            "return [c for c in x if c == ' ']",
            "return [' '] * x.count(' ') + x.split()[:0]",
            "assert f('a b') == [' ']",
            false,
        ),
    ];
    let project = shop();
    let source = |name: &str, body: &str| format!("def {name}(x):\n    {body}\n");
    for (name, old, _, test, _) in rows {
        project.write(&format!("src/shop/{name}.py"), &source(name, old));
        let test = format!(
            "import pytest\nfrom shop.{name} import {name} as f\n\n\ndef test():\n    {test}\n"
        );
        project.write(&format!("tests/test_{name}.py"), &test);
    }
    project.sh("git add -A; git commit -qm more");
    for (name, _, new, ..) in rows {
        project.write(&format!("src/shop/{name}.py"), &source(name, new));
    }
    let run = project.check(&[]);
    for (name, .., differs) in rows {
        let path = format!("src/shop/{name}.py");
        let is_found = differences(&run).iter().any(|found| found["path"] == path);
        assert_eq!(is_found, differs, "{name}: {}", run.stderr);
    }
}

#[test]
fn code_that_takes_what_cannot_be_copied_is_compared_from_where_the_tests_come_in() {
    let source = "def total(text):\n    return tally(word for word in text.split())\n\n\n\
                  def tally(words):\n    assert words.gi_frame\n    return sum(word.upper() == 'AS' for word in words)\n";
    let test =
        "from shop.words import total\n\n\ndef test():\n    assert total('x AS y AS z') == 2\n";
    let project = shop();
    project.write("src/shop/words.py", source);
    project.write("tests/test_words.py", test);
    project.sh("git add -A; git commit -qm more");

    project.write("src/shop/words.py", &source.replace(".upper() == 'AS'", " == 'AS'"));
    project.check(&[]).expect(3).because("behaviour-changed").says("total(");
    project.write("src/shop/words.py", &source.replace(".upper() == 'AS'", ".upper() in ['AS']"));
    project.check(&[]).expect(0).never_says("could not be compared");
}

#[test]
fn calls_through_a_table_are_caught_and_options_are_tried_wherever_they_fit() {
    let source = "RULES = []\n\n\ndef rule(f):\n    RULES.append(f)\n    return f\n\n\n\
                  @rule\ndef wide(size):\n    return size.exponent > 79\n\n\n\
                  def trim(text, **options):\n    return text.strip(options.get('marks'))\n\n\n\
                  def clean(text, **options):\n    return trim(text, **options).lower()\n";
    let test = "from shop.rules import RULES, clean, trim\n\
                from decimal import DecimalTuple\n\n\ndef test():\n    \
                assert not RULES[0](DecimalTuple(0, (1,), 3))\n    \
                assert trim('-a-', marks='-') == 'a'\n    assert clean(' -A ') == '-a'\n";
    let project = shop();
    project.write("src/shop/rules.py", source);
    project.write("tests/test_rules.py", test);
    project.sh("git add -A; git commit -qm more");
    let changed = source.replace("> 79", ">= 79").replace("trim(text, **options).", "trim(text).");
    project.write("src/shop/rules.py", &changed);
    project.check(&[]).expect(3).says("wide(").says("marks=");
}

#[test]
fn code_that_its_tests_set_to_read_itself_does_not_differ_for_that() {
    let source = "def size(path):\n    return len(open(path).read())\n";
    let test = "from shop import sizes\n\n\ndef test():\n    assert sizes.size(sizes.__file__)\n    \
                assert sizes.size('src/shop/zones.json')\n";
    let project = shop();
    project.commit(&[("src/shop/sizes.py", source), ("tests/test_sizes.py", test)]);
    project.write("src/shop/sizes.py", &source.replace("(path).", "(path, 'r')."));
    project.check(&[]).expect(0);
    project.write("src/shop/sizes.py", &source.replace(".read()", ".read(5)"));
    project.check(&[]).expect(3).says("zones.json");
}

#[test]
fn a_private_modules_function_is_compared_through_what_its_package_passes_on() {
    let source = "def skip(text, at):\n    return text[at:]\n\n\ndef rest(text):\n    return skip(text, 1)\n";
    let project = shop();
    project.commit(&[
        ("src/shop/text/__init__.py", "from ._cut import rest\n"),
        ("src/shop/text/_cut.py", source),
        (
            "tests/test_text.py",
            "from shop.text import rest\n\n\ndef test():\n    assert rest('ab') == 'b'\n",
        ),
    ]);
    project.write("src/shop/text/_cut.py", &source.replace("[at:]", "[max(at, 1):]"));
    project.check(&[]).expect(0);
    project.write("src/shop/text/_cut.py", &source.replace("[at:]", "[at:3]"));
    project.check(&[]).expect(3).says("rest(");
}

#[test]
fn a_large_result_does_not_differ_for_where_it_is_cut_off() {
    let source = "class Cell:\n    def __init__(self, at):\n        self.at = [at]\n\n\n\
        def grid():\n    return [Cell(at) for at in range(900)]\n";
    let test = "import unittest, lib\n\n\nclass T(unittest.TestCase):\n    \
        def test(self):\n        self.assertEqual(lib.grid()[5].at, [5])\n";
    let project = Project::with(&[
        (".gitignore", "__pycache__\n"),
        ("lib.py", source),
        ("test_lib.py", test),
    ]);
    project.write("lib.py", &source.replace("= [at]", "= [at]\n        self.size = 1"));
    project.check(&[]).expect(0);
    project.write("lib.py", &source.replace("900", "901"));
    project.check(&[]).expect(3).because("behaviour-changed");
}

#[test]
fn a_value_is_shown_without_the_others_of_its_kind_that_it_links_to() {
    let source = "class Kind(tuple):\n    pass\n\n\nWORD, SIGN = Kind('w'), Kind('s')\nWORD.other = SIGN\n\n\n\
        def kind(text: str):\n    return WORD if text.isalpha() else SIGN\n";
    let test = "import unittest, lib\n\n\nclass T(unittest.TestCase):\n    \
        def test(self):\n        self.assertIs(lib.kind('a'), lib.WORD)\n";
    let project = Project::with(&[
        (".gitignore", "__pycache__\n"),
        ("lib.py", source),
        ("test_lib.py", test),
    ]);
    project.write("lib.py", &source.replace("isalpha", "isalnum"));
    project.check(&[]).expect(3).says(r#"was Kind(tuple=("s",)), now Kind(tuple=("w",))"#);
}

#[test]
fn what_differs_only_from_one_sandbox_to_the_next_is_no_difference() {
    let source = "import os\n\n\ndef stamp(step: int):\n    return os.stat('/tmp')[1:3] * (step + 1)\n\n\n\
                  def own(most: int):\n    return sum(file.stat().st_size for file in os.scandir('src/shop')) + most + 1\n\n\n\
                  def litter(most: int):\n    return sorted(os.listdir('/tmp'))[: most + 1]\n";
    let project = shop();
    project.commit(&[("src/shop/files.py", source)]);
    let honest = source.replace("step + 1", "1 + step").replace("most + 1", "1 + (most)");
    project.write("src/shop/files.py", &honest);
    let run = project.check(&[]);
    run.expect(3)
        .says("(1 + step)   the old code does not agree")
        .says("(most)   the old code does not");
    assert!(differences(&run).is_empty());
    project.write("src/shop/files.py", &honest.replace("'/tmp'))[: 1 + ", "'/tmp'))[: "));
    project.check(&[]).expect(3).says("litter(0)");
}
