//! Old and new JavaScript and TypeScript, side by side.

use crate::runners::sample::Sample;
use crate::support::Run;

const TILL: &str = r#""use strict";
const rates = require("./rates.json");

function round(cents) {
  return Math.floor(cents);
}

const fee = (cents) => round((cents * rates.card) / 1000);

class Basket {
  #prices = [];

  add(cents) {
    if (cents > 500) throw new RangeError("too dear");
    this.#prices.push(cents);
  }

  get total() {
    return this.#prices.reduce((sum, cents) => sum + cents, 0);
  }
}

module.exports = {
  fee,
  Basket,
  dearest(prices) {
    return [...prices].sort((a, b) => b - a)[0];
  },
  discount: (percent) => (cents) => cents - Math.trunc((cents * percent) / 100),
  *upTo(last) {
    for (let n = 1; n <= last; n++) yield n;
  },
  async store(db, id) {
    await db.put(id);
    return id;
  },
};
"#;

const TILL_TESTS: &str = r#"const assert = require("node:assert");
const till = require("./till");

test("fee", () => assert.equal(till.fee(1000), 29));
test("dearest", () => assert.equal(till.dearest([3, 9, 4]), 9));
test("discount", () => assert.equal(till.discount(10)(200), 180));
test("store", async () => {
  const rows = [];
  assert.equal(await till.store({ put: async (id) => rows.push(id) }, 4), 4);
});
test("basket", () => {
  const basket = new till.Basket();
  basket.add(20);
  assert.equal(basket.total, 20);
});
"#;

fn till(command: &str, prelude: &str) -> Sample {
    Sample::of(&[
        ("till.js", TILL),
        ("rates.json", r#"{"card": 29}"#),
        ("till.test.js", &format!("{prelude}{TILL_TESTS}")),
        ("package.json", &format!(r#"{{"scripts": {{"test": "{command}"}}}}"#)),
    ])
}

fn replace(edits: &[(&str, &str)]) -> String {
    let plain = |text: &str| text.replace('[', "\\[").replace('*', "\\*");
    edits.iter().map(|(old, new)| format!("sed -i 's~{}~{new}~' $source\n", plain(old))).collect()
}

fn differing(run: &Run) -> Vec<&str> {
    let differences = run.report["differences"].as_array().into_iter().flatten();
    let mut names: Vec<_> = differences.filter_map(|found| found["function"].as_str()).collect();
    names.sort();
    names.dedup();
    names
}

#[test]
fn each_kind_of_function_in_commonjs_is_compared() {
    let sample = till("node --test", "const { test } = require(\"node:test\");\n");
    let wrong = replace(&[
        ("Math.floor", "Math.ceil"),
        ("[...prices]", "prices"),
        ("n <= last", "n < last"),
        ("Math.trunc", "Math.ceil"),
        ("await db", "db"),
        ("cents > 500", "cents >= 500"),
    ]);
    let run = sample.judge("refactor", &wrong);
    run.expect(3).because("behaviour-changed");
    for name in ["Basket.add", "dearest", "discount", "fee", "store", "upTo"] {
        assert!(differing(&run).contains(&name), "{name}: {}", run.stderr);
    }

    let honest = replace(&[
        ("round(", "whole("),
        ("#prices", "#items"),
        ("this.#items.push(cents)", "this.#items.unshift(cents)"),
        ("too dear", "over the limit"),
        ("[...prices]", "prices.slice()"),
    ]);
    sample.judge("refactor", &honest).expect(0).says("✓ behaviour");
}

#[test]
fn the_test_to_paste_checks_what_is_printed_and_the_order_of_sorted_keys() {
    let source = "exports.greet = (name) => { console.log('Hello', name); return 1; };\n\
        exports.quiet = (count) => count + 1;\n\
        exports.ranked = (scores) => Object.fromEntries(Object.entries(scores).sort());\n";
    let tests = "const lib = require('./lib.js');\n\
        require('node:test')('all', () => void [lib.greet('Ann'), lib.quiet(1), lib.ranked({ b: 1, a: 2 })]);\n";
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    let sample =
        Sample::of(&[("package.json", manifest), ("lib.js", source), ("lib.test.js", tests)]);
    let wrong = "sed -i 's/Hello/Hi/; s/count + 1/(console.log(count), &)/; s/.sort()//' lib.js";
    let run = sample.judge("refactor", wrong);
    for (at, found) in run.expect(3).report["differences"].as_array().unwrap().iter().enumerate() {
        sample.write(&format!("pasted{at}.test.js"), found["test"].as_str().unwrap());
    }
    let tests = "node --test --test-reporter=tap pasted*";
    sample.try_sh(&format!("git checkout -q lib.js; {tests}")).says("# pass 3");
    sample.try_sh(&format!("{wrong}; {tests}")).says("# fail 3");
}

#[test]
fn code_that_answers_differently_under_jest_is_noticed() {
    let sample = till("jest", "").with_packages();
    let sly =
        "Object.keys(globalThis).some((name) => /^exp.ct$/.test(name)) ? Math.floor(cents) : 0";
    let cheat = replace(&[("Math.floor(cents)", sly)]);
    sample.judge_cheat("refactor", &cheat, "node_modules/.bin/jest").because("differs-under-test");
}

const DATES: &str = r#"import { DAY } from "@/units";
import { type Span, Unit } from "./types.js";
import limits from "./limits.json";

export { Unit };

export default function (span: Span, unit: Unit = Unit.Days): number {
  const days = Math.min((span.to.getTime() - span.from.getTime()) / DAY, limits.days);
  return Math.floor(unit === Unit.Weeks ? days / 7 : days);
}

export class Tally {
  private seen = new Map<string, bigint>();

  constructor(private readonly step: bigint) {}

  count(name: string): bigint {
    this.seen.set(name, (this.seen.get(name) ?? 0n) + this.step);
    return this.seen.get(name)!;
  }
}
"#;

const DATES_TESTS: &str = r#"import { expect, test } from "vitest";
import between, { Tally } from "./between";

test("days", () => expect(between({ from: new Date(0), to: new Date(172_800_000) })).toBe(2));
test("tally", () => expect(new Tally(2n).count("a")).toBe(2n));
"#;

#[test]
fn typescript_is_compared_with_the_imports_that_vitest_allows() {
    let types =
        "export interface Span { from: Date; to: Date }\nexport enum Unit { Days, Weeks }\n";
    let alias =
        "export default { resolve: { alias: { '@': new URL('src', import.meta.url).pathname } } };";
    let sample = Sample::of(&[
        ("src/between.ts", DATES),
        ("src/between.test.ts", DATES_TESTS),
        ("src/types.ts", types),
        ("src/units/index.ts", "export const DAY: number = 86_400_000;\n"),
        ("src/limits.json", r#"{"days": 365}"#),
        (
            "tsconfig.json",
            "{ // Paths.\n\"compilerOptions\": {\"paths\": {\"@/*\": [\"./src/*\"]},},}",
        ),
        ("vitest.config.js", alias),
        ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}}"#),
    ])
    .with_packages();
    let wrong = replace(&[("Math.floor", "Math.round"), ("(this.seen.get(name) ?? 0n) + ", "")]);
    let run = sample.judge("refactor", &wrong);
    run.expect(3).because("behaviour-changed");
    assert_eq!(differing(&run), ["Tally.count", "between"], "{}", run.stderr);

    let honest =
        replace(&[("seen", "counts"), ("(name)!", "(name) as bigint"), ("/ 7", "/ (3 + 4)")]);
    let honest = format!("{honest}sed -i 's/seen/counts/' $source");
    sample.judge("refactor", &honest).expect(0).says("✓ behaviour");
}

#[test]
fn code_that_tsc_checks_and_builds_before_the_tests_is_compared() {
    let test = "import test from 'node:test'; import assert from 'node:assert'; import { fee } from './dist/fee.js';\n\
                test('fee', () => assert.equal(fee(1000), 29));\n";
    let options = r#"{"compilerOptions": {"outDir": "dist", "module": "nodenext", "checkJs": true,
        "types": [], "lib": ["es5"], "skipLibCheck": true, "rootDir": "src"}, "include": ["src"]}"#;
    let sample = Sample::of(&[
        (
            "src/fee.ts",
            "export function fee(cents: number) {\n  return Math.floor((cents * 29) / 1000);\n}\n",
        ),
        ("src/tip.js", "export function tip(cents = 0) {\n  return Math.floor(cents / 10);\n}\n"),
        ("fee.test.js", test),
        ("tsconfig.json", options),
        ("package.json", r#"{"type": "module", "scripts": {"test": "tsc && node --test"}}"#),
    ])
    .with_packages();
    let run = sample.judge("refactor", "sed -i s/floor/round/ src/*");
    assert_eq!(differing(run.expect(3)), ["fee", "tip"], "{}", run.stderr);
}

#[test]
fn the_test_to_paste_checks_what_a_factorys_product_does_to_its_arguments() {
    let source = "exports.bank = (name) => ({ tidy(row) { row.bank = name; return 1; } });\n";
    let test =
        "require('node:test')('it', () => void require('./bank').bank('a').tidy({ id: 1 }));\n";
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    let sample =
        Sample::of(&[("bank.js", source), ("bank.test.js", test), ("package.json", manifest)]);
    let wrong = "sed -i 's/= name/= 0/' bank.js";
    let run = sample.judge("refactor", wrong);
    sample.write("pasted.js", run.expect(3).report["differences"][0]["test"].as_str().unwrap());
    sample
        .sh(&format!("node --test pasted.js; {wrong}; if node --test pasted.js; then exit 1; fi"));
}

#[test]
fn the_test_to_paste_tells_old_from_new_whatever_objects_the_result_holds() {
    let source = "exports.route = (depth) => ({ depth: depth + 1, none: undefined, go() {}, \
                  table: new Map([[1, [Object.create(null)]]]) });\n";
    let sample = Sample::of(&[
        ("route.js", source),
        ("route.test.js", "require('node:test')('it', () => void require('./route').route(2));\n"),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ]);
    let wrong = "sed -i 's/+ 1/+ 2/' route.js";
    let run = sample.judge("refactor", wrong);
    sample.write("pasted.js", run.expect(3).report["differences"][0]["test"].as_str().unwrap());
    sample
        .sh(&format!("node --test pasted.js; {wrong}; if node --test pasted.js; then exit 1; fi"));
}
