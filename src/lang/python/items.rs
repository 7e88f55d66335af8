//! The pieces of a Python test file.

use std::collections::HashMap;

use super::effects::File;
use super::usage::{asserts, uses};
use super::{imports, is_prose};
use crate::change::item::{Item, Kind, Scope};
use crate::change::shape::shape_without;
use crate::change::suspicion::mentions;
use crate::change::tree::Node;

/// Names that pytest or unittest look for and act on by themselves.
const HOOKS: &[&str] = &[
    "pytestmark",
    "collect_ignore",
    "collect_ignore_glob",
    "load_tests",
    "setup",
    "teardown",
    "setup_module",
    "teardown_module",
    "setup_function",
    "teardown_function",
    "setup_class",
    "teardown_class",
    "setup_method",
    "teardown_method",
    "setUp",
    "tearDown",
    "asyncSetUp",
    "asyncTearDown",
    "setUpClass",
    "tearDownClass",
    "setUpModule",
    "tearDownModule",
    "setUpTestData",
    "__test__",
    "__getattr__",
    "__builtins__",
];
/// Members through which `unittest.TestCase` runs and judges its tests.
const CASE_MACHINERY: &[&str] = &[
    "run",
    "debug",
    "fail",
    "failureException",
    "skipTest",
    "subTest",
    "doCleanups",
    "defaultTestResult",
    "_callTestMethod",
    "_callSetUp",
    "_baseAssertEqual",
    "_getAssertEqualityFunc",
    "assertSequenceEqual",
    "assertListEqual",
    "assertTupleEqual",
    "assertDictEqual",
    "assertSetEqual",
    "assertMultiLineEqual",
];
pub const BRANCHES: &[&str] = &["if_statement", "try_statement", "with_statement"];

pub fn collect(root: Node) -> Vec<Item> {
    let file = File::survey(root);
    let mut items = Vec::new();
    let mut blocks = vec![(root, Scope::file())];
    while let Some((block, scope)) = blocks.pop() {
        for statement in block.children() {
            let definition = statement.field("definition").unwrap_or(statement);
            match definition.kind() {
                "pass_statement" | "future_import_statement" => {}
                _ if is_prose(statement)
                    || statement.text() == "..."
                    || is_main_guard(statement) => {}
                kind if imports::STATEMENTS.contains(&kind) => {
                    items.extend(import(statement, &scope))
                }
                "function_definition" => {
                    items.push(function(statement, definition, &scope));
                    items.extend(file.side_effect(statement, &scope));
                }
                "class_definition" => {
                    let (item, body) = class(statement, definition, &scope);
                    items.push(item);
                    if body.is_none() {
                        items.extend(file.side_effect(statement, &scope));
                    }
                    blocks.extend(body);
                }
                kind if BRANCHES.contains(&kind) => {
                    blocks.extend(branches(statement, &scope));
                    items.extend(file.side_effect(statement, &scope));
                }
                _ => items.extend(file.statement(statement, &scope)),
            }
        }
    }
    items.sort_by_key(|item| item.span.start);
    mark_order(&mut items);
    items
}

/// The last definition of a name wins, so among namesakes the order is part of the meaning.
fn mark_order(items: &mut [Item]) {
    let mut seen: HashMap<_, usize> = HashMap::new();
    for item in items.iter_mut().filter(|item| matches!(item.kind, Kind::Test | Kind::Definition)) {
        let key = (item.scope.path.clone(), item.name.clone());
        let occurrence = *seen.entry(key).and_modify(|count| *count += 1).or_default();
        item.shape += &"'".repeat(occurrence.min(16));
    }
}

/// A runner imports the file, so this branch is never taken.
fn is_main_guard(statement: Node) -> bool {
    let condition = statement.text_of("condition").replace([' ', '"', '\''], "");
    statement.kind() == "if_statement"
        && condition == "__name__==__main__"
        && statement.field("alternative").is_none()
}

fn branches<'t>(statement: Node<'t>, scope: &Scope) -> Vec<(Node<'t>, Scope)> {
    let condition = shape_without(statement, |node| node.kind() == "block");
    let heading = statement.text().lines().next().unwrap_or_default();
    let blocks = statement.outermost(|node| node.kind() == "block").enumerate();
    blocks
        .map(|(index, block)| (block, scope.clone().under(&format!("{condition}{index}"), heading)))
        .collect()
}

fn import(statement: Node, scope: &Scope) -> Vec<Item> {
    let item = |(name, target): (String, String)| {
        let item = Item::import(&name, &target, statement, scope);
        match item.kind {
            Kind::Glob => item.intruding("may shadow names that existing tests use"),
            _ => hooked(item, &name),
        }
    };
    imports::bindings(statement).into_iter().map(item).collect()
}

/// A class's members are reached through `self`.
pub fn member(name: &str, scope: &Scope) -> String {
    if scope.path.is_empty() { name.to_owned() } else { format!(".{name}") }
}

pub fn hooked(mut item: Item, name: &str) -> Item {
    let in_class = !item.scope.path.is_empty();
    let machinery =
        in_class && (CASE_MACHINERY.contains(&name) || name.starts_with("__") && name != "__doc__");
    item.reaches_far = name == "pytest_plugins";
    if HOOKS.contains(&name) || name.starts_with("pytest_") || machinery {
        return item.intruding("changes how the existing tests are run");
    }
    item
}

fn function(statement: Node, definition: Node, scope: &Scope) -> Item {
    let name = definition.text_of("name");
    let decorators = || statement.children().filter(|node| node.kind() == "decorator");
    let fixture = decorators()
        .find(|node| node.text().split('(').next().is_some_and(|head| head.ends_with("fixture")));
    let option = |wanted: &str| {
        let mut options = fixture?.find(&["keyword_argument"]);
        options.find(|option| option.text_of("name") == wanted)?.field("value")
    };
    let kind =
        if name.starts_with("test") && fixture.is_none() { Kind::Test } else { Kind::Definition };
    let known_as = match fixture {
        Some(_) => {
            option("name").map_or(name, |alias| alias.text().trim_matches(['"', '\''])).to_owned()
        }
        None => member(name, scope),
    };
    let (uses, asserts) = (uses(statement), asserts(definition));
    // Any other decorator may rename the test, as those of `parameterized` and `ddt` do.
    let keeps_its_name = decorators().all(|node| node.text().starts_with("@pytest.mark."));
    let item = Item {
        line: definition.line(),
        is_benchmark: name == "TestOneInput"
            || kind == Kind::Test && uses.contains("benchmark") && !asserts,
        is_reported_by_name: name.starts_with("test_")
            && keeps_its_name
            && is_always_collected(statement),
        uses,
        asserts,
        ..Item::new(kind, &known_as, statement, scope)
    };
    let splat = fixture.is_some_and(|node| node.find(&["dictionary_splat"]).next().is_some());
    if splat || option("autouse").is_some_and(|value| value.kind() != "false") {
        let wide = option("scope").is_some_and(|value| {
            value.text().contains("session") || value.text().contains("package")
        });
        return Item {
            reaches_far: wide,
            ..item.intruding("is a fixture that every test uses unasked")
        };
    }
    hooked(item, name)
}

/// Whether a test is defined, and its module loaded, on every machine. A function of a test's name
/// in a module of helpers is no test.
fn is_always_collected(test: Node) -> bool {
    let file = test.path().rsplit('/').next().unwrap_or_default();
    let opt_outs = ["importorskip", "allow_module_level", "SkipTest", "__test__"];
    (file.starts_with("test") || file.ends_with("_test.py"))
        && test.enclosing(BRANCHES).is_none()
        && !mentions(test.root(), &opt_outs)
}

/// A class of tests is taken apart; any other is one helper.
fn class<'t>(
    statement: Node<'t>,
    definition: Node<'t>,
    scope: &Scope,
) -> (Item, Option<(Node<'t>, Scope)>) {
    let name = definition.text_of("name");
    let bases = definition.text_of("superclasses");
    let has_tests = definition
        .find(&["function_definition"])
        .any(|method| method.text_of("name").starts_with("test"));
    let named_for_tests = name.starts_with("Test") || bases.contains("Test");
    let known_as = member(name, scope);
    let Some(body) = definition.field("body").filter(|_| has_tests || named_for_tests) else {
        let item = Item::new(Kind::Definition, &known_as, statement, scope);
        return (Item { uses: uses(statement), asserts: asserts(definition), ..item }, None);
    };
    let heading = statement.source(statement.span().start..body.span().start);
    let condition = shape_without(statement, |node| node == body);
    let mut parents = definition.field("superclasses").into_iter().flat_map(Node::children);
    let inherits_tests = !has_tests
        && parents.any(|base| !base.text().ends_with("TestCase") && base.text() != "object");
    let kind = if inherits_tests { Kind::Test } else { Kind::Group };
    let named = statement
        .walk_where(|node| node != body)
        .filter(|node| node.kind() == "identifier" && node.role() != "name");
    let item = Item {
        shape: condition.clone(),
        text: heading.trim().to_owned(),
        uses: named.map(|node| node.text().to_owned()).collect(),
        ..Item::blank(kind, &known_as, statement, scope)
    };
    (item, Some((body, scope.inside(name, body).under(&condition, heading))))
}
