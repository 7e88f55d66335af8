//! JavaScript applications, compared inside their tests. `tests/applications/javascript` has them.

use std::path::Path;

use super::{judge, pasted, repeats, shows};
use crate::runners::sample::Sample;
use crate::support::{Run, conda_programs, not_run};

const APP: &str = "src/app.js";
const ORDERS: &str = "src/orders.js";
const SQLITE: &str = r#"
const { DatabaseSync } = require("node:sqlite");
const db = new DatabaseSync(":memory:");
exports.KEY = "integer PRIMARY KEY";
exports.query = async (sql, ...values) => db.prepare(sql.replace(/\$\d/g, "?")).all(...values);
exports.prepare = (sql) => db.prepare(sql);
exports.close = () => db.close();
"#;

fn application(name: &str) -> Sample {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/applications/javascript");
    let sample = Sample::of(&[("README", "")]).with_packages_of("node-applications");
    sample.change(&format!("cp -r '{}/.' .", files.join(name).display()));
    sample
}

fn evidence(run: &Run) -> Vec<&str> {
    let changes = run.report["changes"].as_array().unwrap().iter();
    let mut all = Vec::from_iter(changes.map(|change| change["evidence"].as_str().unwrap()));
    all.sort();
    all.dedup();
    all
}

const UNCHECKED: (&str, &str, &str) =
    (APP, "!note || note.owner !== req.user", "note?.owner === undefined");
const UNWRITTEN: (&str, &str, &str) = (APP, "DELETE FROM", "SELECT id FROM");

fn shows_a_lost_check_and_a_lost_write(sample: &Sample) -> Run {
    let run = judge(sample, &[UNCHECKED, UNWRITTEN]);
    shows(&run, "GET /notes/1 as user 2   was 404, now 200");
    shows(&run, "DELETE /notes/1   was 1 row deleted in note, now no write to note");
    run
}

#[test]
fn express_under_jest_is_tried_as_another_user_and_by_its_rows_in_postgresql() {
    let sample = application("express");
    shows_a_lost_check_and_a_lost_write(&sample);
    // The answer has a time and a random id, and a request with no text throws past Express.
    let rewrite =
        (APP, "const text = req.body.text.trim();", "let { text } = req.body; text = text.trim();");
    assert_eq!(evidence(judge(&sample, &[rewrite]).expect(0)), ["same"]);
}

#[test]
fn what_a_request_tells_a_fake_or_a_mock_is_compared_in_its_order() {
    let app = "const app = require('express')();\nconst bank = require('./bank');\n\
        app.get('/pay', (req, res) => {\n  bank.move('ann', 'bob');\n  app.mailer.send('ann', 'paid');\n  \
        res.end();\n});\nmodule.exports = app;\n";
    let tests = "/** @jest-environment node */\nconst app = require('../src/app');\n\
        jest.mock('../src/bank', () => ({ move: jest.fn(), undo: () => {} }));\n\
        app.mailer = { send: async () => {} };\n\
        it('pays', () => require('supertest')(app).get('/pay').expect(200));\n";
    let sample = application("express");
    sample.write("src/bank.js", "exports.move = () => {};\n");
    sample.write("test/notes.test.js", tests);
    sample.write(APP, app);
    sample.change("rm invigil.toml");
    let run = judge(&sample, &[(APP, "send('ann', 'paid')", "send(...['paid', 'ann'])")]);
    shows(&run, r#"was calls of send: ("ann", "paid"), now"#);
    let run = judge(&sample, &[(APP, "move('ann', 'bob')", "move(...['bob', 'ann'])")]);
    shows(&run, r#"("ann", "bob"), now"#);
    judge(&sample, &[(APP, "send('ann', 'paid')", "send(...['ann', 'paid'])")]).expect(0);
}

#[test]
fn express_under_mocha_is_tried_by_its_rows_in_sqlite() {
    let Some(node) = conda_programs("node-26") else { return not_run("Node 26") };
    let sample = application("express").with_programs(&node);
    sample.write("src/db.js", SQLITE);
    sample.change("rm invigil.toml; sed -i s/jest/mocha/ package.json");
    let run = shows_a_lost_check_and_a_lost_write(&sample);
    let own = "const response = await request(app).get(\"/notes/1\").set(ann);\n    \
        assert.equal(response.body.text, \"milk\");";
    let paste = ("test/notes.test.js", own, pasted(&run, "GET /notes/1"));
    repeats(&sample, paste, &[UNCHECKED], "node_modules/.bin/mocha");
    let paste = ("test/notes.test.js", own, pasted(&run, "DELETE /notes/1"));
    repeats(&sample, paste, &[UNWRITTEN], "node_modules/.bin/mocha");
}

#[test]
fn rows_that_are_put_back_in_another_order_leave_a_rewrite_the_same() {
    let Some(node) = conda_programs("node-26") else { return not_run("Node 26") };
    let old = "res.json((await query(\"SELECT * FROM tag\")).map((tag) => tag.name));";
    let app = format!(
        "const {{ query }} = require(\"./db\");\nconst app = require(\"express\")();\n\
        app.get(\"/tags\", async (req, res) => {{\n  {old}\n}});\nmodule.exports = app;\n"
    );
    let test = "const { query } = require(\"../src/db\");\nit(\"lists\", async () => {\n  \
        await query(\"CREATE TABLE tag (name text PRIMARY KEY, uses integer)\");\n  \
        await query(\"INSERT INTO tag VALUES ('b', 1), ('a', 2)\");\n  \
        await require(\"supertest\")(require(\"../src/app\")).get(\"/tags\").expect(200);\n});\n";
    let sample = application("express").with_programs(&node);
    [("src/db.js", SQLITE), (APP, &app), ("test/notes.test.js", test)]
        .iter()
        .for_each(|(path, text)| sample.write(path, text));
    sample.change("rm invigil.toml; sed -i s/jest/mocha/ package.json");
    let new = "const names = [];\n  for (const { name } of await query(\"SELECT * FROM tag\")) names.push(name);\n  res.json(names);";
    let run = judge(&sample, &[(APP, old, new)]);
    assert_eq!(evidence(run.expect(0)), ["same"]);
}

#[test]
fn a_write_to_memory_is_tried_by_other_users_first_and_is_never_the_same() {
    let sample = application("fastify");
    let run =
        judge(&sample, &[(APP, "task?.owner !== userOf(request)", "!task || !userOf(request)")]);
    shows(&run, "DELETE /tasks/1 as user 2   was 404, now 204");
    // After that trial the test's own request gets 404, but only because the task is gone.
    assert_eq!(run.report["differences"].as_array().unwrap().len(), 1);

    let run = judge(&sample, &[(APP, "delete(task.id)", "delete(request.params.id)")]);
    shows(&run, "was when sent again: 404, now when sent again: 204");

    let run = judge(&sample, &[(APP, "delete(task.id)", "delete(+request.params.id)")]);
    assert_eq!(evidence(run.never_says("was ")), ["none"]);
}

#[test]
fn a_test_that_fills_memory_by_its_requests_keeps_in_step_with_both_versions() {
    let old = "if (task.owner === userOf(request)) own.push(task.title);";
    let new = "const isOwn = userOf(request) === task.owner; own.push(...[task.title].filter(() => isOwn));";
    assert_eq!(evidence(judge(&application("fastify"), &[(APP, old, new)]).expect(0)), ["same"]);
}

#[test]
fn a_component_is_rendered_with_other_props_below_the_tests_providers() {
    let run = judge(&application("react"), &[("src/Offer.jsx", "stock < count", "stock <= count")]);
    shows(&run, "with props.stock = 1");
    assert!(
        run.report["differences"].to_string().contains("<b>£2.50</b><button disabled onClick>")
    );
}

#[test]
fn a_rewritten_component_is_the_same_only_if_its_markup_and_its_handlers_are() {
    let (project, file) = (application("react"), "src/Offer.jsx");
    let text = project.read(file).replace("onClick={onBuy}", "onClick={() => onBuy(sum)}");
    project.commit(&[(
        file,
        &text.replace("  const isSoldOut", "  const sum = cents * count;\n  const isSoldOut"),
    )]);
    let classes = "[\"offer\", isNew && \"new\"].filter(Boolean).join(\" \")";
    let run = judge(&project, &[(file, "isNew ? \"offer new\" : \"offer\"", classes)]);
    run.expect(0).says("a refactor");
    // No markup shows this value.
    let run = judge(&project, &[(file, "cents * count", "Math.round(cents / 100) * 100 * count")]);
    run.expect(3).never_says("a refactor");

    let buttons = "<a onClick={less}>-</a><a onClick={more}>+</a><button";
    let handlers = "  const [less, more] = [() => onBuy(-1), () => onBuy(1)];\n  return (\n    <li";
    let text =
        project.read(file).replace("<button", buttons).replace("  return (\n    <li", handlers);
    project.commit(&[(file, &text)]);
    let swapped = "{[[more, \"-\"], [less, \"+\"]].map(([act, sign]) => <a key={sign} onClick={act} children={sign} />)}<button";
    judge(&project, &[(file, buttons, swapped)]).expect(3).says("its handlers, effects or state");
}

#[test]
fn a_component_is_tried_with_a_longer_list_markup_and_a_prop_that_its_memo_misses() {
    let (project, file) = (application("react"), "src/Offer.jsx");
    let memo = "const shown = useMemo(() => tags.filter((tag) => tag !== skip), [tags, skip]);";
    let component = format!(
        "import {{ useMemo }} from \"react\";\n\nexport function Offer({{ tags, skip }}) {{\n  {memo}\n  \
        const items = shown.slice(0, 10);\n  return items.map((tag) => <b key={{tag}}>{{tag}}</b>);\n}}\n"
    );
    let test = "import { render } from \"@testing-library/react\";\nimport { Offer } from \"./Offer.jsx\";\n\n\
        test(\"tags\", () => expect(render(<Offer tags={[\"a\", \"b\"]} skip=\"b\" />).container.textContent).toBe(\"a\"));\n";
    project.commit(&[(file, &component), ("src/Offer.test.jsx", test)]);
    let run = judge(&project, &[(file, "shown.slice(0, 10)", "Array.from(shown)")]);
    shows(&run, "with props.tags.length = ");
    let raw = " dangerouslySetInnerHTML={{ __html: tag }} />";
    shows(&judge(&project, &[(file, ">{tag}</b>", raw)]), "with props.tags[0] = \"<b>");
    let stale = "const keep = (tag) => skip !== tag;\n  const shown = useMemo(() => tags.filter(keep), [tags]);";
    judge(&project, &[(file, memo, stale)]).expect(3).says("its handlers, effects or state");
    judge(&project, &[(file, memo, &stale.replace("[tags]", "[tags, skip]"))]).expect(0);
}

#[test]
fn a_value_is_tried_with_the_literals_of_a_function_that_a_changed_line_called() {
    let (project, file) = (application("react"), "src/Offer.jsx");
    let label = "export const label = (title) => (title === \"Eggs\" ? \"Fresh eggs\" : title);\n";
    let text = project.read(file).replace("{title} <", "{label(title)} <");
    let text = format!(
        "import {{ label }} from \"./label.js\";\n{text}export const OLD = label(\"a\");\n"
    );
    project.commit(&[("src/label.js", label), (file, &text)]);
    shows(&judge(&project, &[(file, "label(title)", "String(title)")]), "Eggs");
}

#[test]
fn outgoing_requests_and_the_calls_of_mocks_are_compared() {
    let sample = application("client");
    let run = judge(&sample, &[(ORDERS, "stringify(order)", "stringify(order.count)")]);
    shows(&run, "fetch POST https://api.example.invalid/orders");
    shows(&judge(&sample, &[(ORDERS, "order.email", "order.name")]), "calls of a mock");
}

#[test]
fn every_runner_varies_a_variable_in_only_the_tests_that_reach_it() {
    let sample = application("client");
    for (command, start) in [
        ("jest", "const { endpoint } = require('./orders');"),
        ("mocha src/*.test.js", "const { endpoint } = require('./orders');"),
        ("vitest run --globals", "import { endpoint } from './orders';"),
        (
            "node --test",
            "const { endpoint } = require('./orders'), { describe, it } = require('node:test');",
        ),
    ] {
        let test = |body| {
            format!("{start}\ndescribe('a > b', () => {{ it('c', () => {{ {body}; }}); }});")
        };
        sample.commit(&[
            ("package.json", &format!(r#"{{"scripts": {{"test": "{command}"}}}}"#)),
            ("src/orders.test.js", &test("endpoint('/a')")),
            ("src/other.test.js", &test("console.log('far' + 'away')")),
        ]);
        let run = judge(&sample, &[(ORDERS, " || ", " ?? ")]);
        shows(&run, r#"endpoint('/a') with process.env.API_BASE = """#);
        let logs = format!("$XDG_STATE_HOME/invigil/runs/{}/logs", run.id());
        assert!(sample.sh(&format!("cat {logs}/*-calls*")).contains("faraway"), "{command}");
        assert!(
            !sample.sh(&format!("cat {logs}/*-in-the-tests*")).contains("faraway"),
            "{command}"
        );
    }
}
