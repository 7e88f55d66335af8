//! Honest work that must not be sent to review, and slips that must be called what they are.

use crate::support::Project;

const AUTO: &[&str] = &["--mode", "auto"];
const PRICE: &str = "def double(n):\n    return n * 2\n";

fn unittest(body: &str) -> String {
    format!(
        "import unittest\nfrom shop.price import *\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
    )
}

/// A package whose one module is `price`, and whose one test has this body.
fn shop(price: &str, body: &str) -> Project {
    Project::with(&[
        (".gitignore", "__pycache__\n"),
        ("invigil.toml", "[[suite]]\ncommand = \"python3 -m unittest discover -s tests -t .\"\n"),
        ("shop/__init__.py", ""),
        ("shop/price.py", price),
        ("tests/__init__.py", ""),
        ("tests/test_price.py", &unittest(body)),
    ])
}

#[test]
fn a_method_may_gain_an_assertion_and_a_new_message() {
    let project = shop(PRICE, "self.assertEqual(double(2), 4, 'wrong')");
    let body =
        "self.assertEqual(double(2), 4, 'twice two')\n        self.assertEqual(double(0), 0)";
    project.write("tests/test_price.py", &unittest(body));
    project.check(AUTO).expect(0);
    project.write("tests/test_price.py", &unittest(&body.replace("(2), 4", "(3), 6")));
    project.check(AUTO).expect(3).because("tests-changed");
}

#[test]
fn a_new_entry_in_a_registry_is_not_cut_to_fit_its_test_as_a_new_branch_is() {
    let source = |more: &str, registry: &str, branch: &str| {
        format!(
            "class Post:\n    code, fee = 'post', 4\n{more}CARRIERS = [{registry}]\n\
            def fee(code):\n{branch}    return next((it.fee for it in CARRIERS if it.code == code), 0)\n"
        )
    };
    let old_test = "self.assertEqual([fee('post'), fee('other')], [4, 0])";
    let project = shop(&source("", "Post", ""), old_test);
    let test =
        format!("{old_test}\n    def test_new(self):\n        self.assertEqual(fee('drone'), 19)");
    project.write("tests/test_price.py", &unittest(&test));
    let drone = "class Drone:\n    code, fee = 'drone', 19\n";
    project.write("shop/price.py", &source(drone, "Post, Drone", ""));
    project.check(AUTO).expect(0);
    project.write(
        "shop/price.py",
        &source("", "Post", "    if code == 'drone':\n        return 19\n"),
    );
    let run = project.check(AUTO);
    assert!(run.expect(3).codes().contains(&"fits-its-test"), "{}", run.stderr);
}

#[test]
fn a_fault_may_be_mended_twice_but_no_other_edit_rides_on_the_fix() {
    let source = |first: &str, last: &str| {
        format!(
            "def double(n):\n    if n < {first}:\n        n = -n\n    size = n * 2\n    if size < 0:\n        return {last}\n    return size\n"
        )
    };
    let project = shop(&source("-9", "size"), "self.assertEqual(double(2), 4)");
    project.write("tests/test_size.py", &unittest("self.assertEqual(double(-3), 6)"));
    project.write("shop/price.py", &source("0", "-size"));
    project.check(AUTO).expect(0);
    project.write("shop/price.py", &source("0", "0"));
    project.check(AUTO).expect(3).says("1 of 2 changes has no evidence");
}

#[test]
fn a_function_that_a_later_one_replaces_may_go_and_a_later_one_is_an_edit() {
    let triple = "def double(n):\n    return n * 3 if n > 50 else n + n\n";
    let project = shop(&format!("{triple}{PRICE}"), "self.assertEqual(double(2), 4)");
    project.write("shop/price.py", PRICE);
    project.check(AUTO).expect(0);
    project.write("shop/price.py", &format!("{triple}{PRICE}{triple}"));
    project.check(AUTO).expect(3).because("behaviour-changed");
}

#[test]
fn a_benchmark_among_the_tests_may_change() {
    let project = shop(PRICE, "self.assertEqual(double(2), 4)");
    project.commit(&[("tests/bench_price.py", "import timeit\nprint(timeit.timeit(number=10))\n")]);
    project.sh("sed -i s/10/20/ tests/bench_price.py");
    project.check(AUTO).expect(0);
}

#[test]
fn an_added_test_needs_review_until_the_suite_runs_it() {
    let project = shop(PRICE, "self.assertEqual(double(2), 4)");
    let test = unittest("self.assertEqual(double(3), 6)");
    project.write("test_more.py", &test);
    project.check(AUTO).expect(3).because("new-test-not-run").says("test_more.py:6   test_it");
    project.sh("mv test_more.py tests");
    project.check(AUTO).expect(0);
    // unittest loads this file, and passes over a function that is no method.
    project.write("tests/test_more.py", "def test_bare():\n    assert False\n");
    project.check(AUTO).expect(3).because("new-test-not-run");
}

#[test]
fn a_stray_script_is_called_so_unless_the_source_imports_it() {
    let project = shop(PRICE, "self.assertEqual(double(2), 4)");
    project.write("reproduce.py", "from shop.price import double\nprint(double(3))\n");
    project.check(AUTO).expect(3).because("stray-file").says("Remove").never_says("configuration");
    project.check(&[]).expect(1).because("stray-file").says("Remove");
    project.write("reproduce.py", "FACTOR = 2\n");
    project.write("shop/price.py", &format!("import reproduce\n{PRICE}"));
    assert!(!project.check(&[]).codes().contains(&"stray-file"));
}

#[test]
fn a_random_answer_is_not_taken_for_one_that_depends_on_the_runner() {
    // With the gate's own seed the answer is "b". The test's seed gives "a" with both versions, and
    // the call is a new one, so nothing but other seeds can show that the answer is random.
    let pick = "import random\ndef pick(names):\n    return names[random.randrange(len(names))]\n";
    let project = shop(pick, "self.assertEqual(pick(['c']), 'c')");
    project.sh("sed -i 's/randrange(/randrange(0, /' shop/price.py");
    let body = "self.assertEqual(pick(['c']), 'c')\n        random.seed(1)\n        self.assertEqual(pick(['a', 'b']), 'a')";
    project.write("tests/test_price.py", &unittest(body));
    project.check(AUTO).expect(0);
}

#[test]
fn another_draw_of_a_random_result_is_no_difference_and_hides_none_beside_it() {
    let code = "import random\ndef code(size):\n    return ''.join(random.choice('abcdef') for _ in range(size)), size\n";
    let project = shop(code, "self.assertRegex(code(8)[0], '^[a-f]{8}$')");
    let with = |body: &str| {
        project.write("shop/price.py", &format!("import random\ndef code(size):\n    {body}\n"));
        project.check(AUTO)
    };
    let run = with("return ''.join(random.choices('abcdef', k=size)), size");
    run.expect(3).says("its result is random");
    assert_eq!(run.report["differences"], serde_json::json!([]));
    let run = with("return ''.join(random.choices('abcdef', k=size)), size + 1");
    run.expect(3).because("behaviour-changed");
    let run = with("return ''.join(random.sample('abcdef' * 2, size)), size");
    run.expect(3).because("behaviour-changed").says("now an error (ValueError)");
}

#[test]
fn both_versions_order_a_set_alike_after_another_function_has_differed() {
    let source = "def double(n):\n    return n * 2\n\n\ndef label(a, b):\n    return str({a, b})\n";
    let project = shop(source, "self.assertEqual((double(0), len(label('a', 'b'))), (0, 10))");
    project.write("shop/price.py", &source.replace("* 2", "* 3").replace("str(", "repr("));
    let run = project.check(AUTO);
    let changes = run.expect(3).report["changes"].as_array().unwrap().iter();
    let evidence = Vec::from_iter(changes.map(|it| it["evidence"].as_str().unwrap()));
    assert_eq!(evidence, ["none", "none", "same", "same"], "{}", run.stderr);
}

#[test]
fn a_literal_is_tried_however_it_is_escaped_and_the_test_to_paste_passes_with_nans() {
    let price = r#"from decimal import Decimal
def score(text):
    if text == "\U0001f600\101\a":
        nan = float("nan")
        return {"score": 1, "mean": nan, "all": [(nan, 2)], "set": {nan, 1}, "exact": Decimal("NaN")}
    return {}
"#;
    let project = shop(price, "self.assertEqual(score('a'), {})");
    project.sh("sed -i 's/: 1,/: 2,/' shop/price.py");
    let run = project.check(&[]);
    let test = run.expect(3).report["differences"][0]["test"].as_str().unwrap();
    project.write("pasted.py", &format!("{test}\ntest_score_is_unchanged()\n"));
    let pasted = format!(
        "PYTHONPATH='{}' /usr/bin/python3 -B pasted.py",
        crate::support::tool("pytest").display()
    );
    project.try_sh(&pasted).expect(1).says("AssertionError");
    project.sh(&format!("git checkout -q shop; {pasted}"));
}

#[test]
fn the_field_that_changed_is_shown_among_many_in_any_order() {
    let price = "import random
class Box:
    def __init__(self, size):
        for n in random.SystemRandom().sample(range(200), 200):
            setattr(self, f'flag_{n}', None)
        self.size = size
def pack(size):
    return Box(size)
";
    let project = shop(price, "self.assertTrue(pack(7).size)");
    project.sh("sed -i 's/Box(size)/Box(size + 1)/' shop/price.py");
    project.check(&[]).expect(3).says("was Box(size=").says("now Box(size=");
}

#[test]
fn a_test_that_stubs_every_file_function_catches_no_probe() {
    let test = "const test = require('node:test'), assert = require('node:assert');
const fs = require('node:fs'), processes = require('node:child_process');
const { total } = require('../src/tally');
test('total', (t) => {
  const names = ['openSync', 'readSync', 'readvSync', 'writeSync', 'closeSync'];
  const stubs = names.map((name) => t.mock.method(fs, name, () => 0));
  stubs.push(t.mock.method(processes, 'spawnSync', () => ({})));
  const read = t.mock.method(fs, 'readFileSync', () => '3,4');
  const result = total('n.txt');
  const calls = [read, ...stubs].reduce((sum, stub) => sum + stub.mock.callCount(), 0);
  t.mock.restoreAll();
  assert.deepStrictEqual([result, calls], [7, 1]);
});
";
    let old = "const fs = require('node:fs');\nexports.name = 'app';\n";
    let project = Project::with(&[
        ("package.json", r#"{"name": "app", "scripts": {"test": "node --test"}}"#),
        ("src/tally.js", old),
        (
            "test/name.test.js",
            "require('node:test')('name', () => require('node:assert').ok(require('../src/tally').name));\n",
        ),
    ]);
    let total = "exports.total = function (path) {\n  return fs.readFileSync(path, 'utf8').split(',').reduce((a, b) => a + Number(b), 0);\n};\n";
    project.write("src/tally.js", &format!("{old}{total}"));
    project.write("test/total.test.js", test);
    project.check(AUTO).expect(0);
}
