//! The pieces of a Python test file.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{imports, is_prose};
use crate::syntax::item::{Item, Kind, Scope, sounds_like_a_check};
use crate::syntax::shape::{shape, shape_without};
use crate::syntax::tree::Node;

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
/// Calls that rebind names or change a container.
const MUTATORS: &[&str] = &[
    "setattr",
    "delattr",
    "exec",
    "eval",
    "globals",
    "vars",
    "start",
    "__enter__",
    "__setattr__",
    "__setitem__",
    "setitem",
    "setenv",
    "putenv",
    "update",
    "clear",
    "pop",
    "append",
    "extend",
    "insert",
    "remove",
    "add",
    "reload",
    "settrace",
    "setprofile",
    "exit",
    "_exit",
    "register",
];
const BRANCHES: &[&str] = &["if_statement", "try_statement", "with_statement"];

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
                "function_definition" => items.push(function(statement, definition, &scope)),
                "class_definition" => {
                    let (item, body) = class(statement, definition, &scope);
                    items.push(item);
                    blocks.extend(body);
                }
                kind if BRANCHES.contains(&kind) => {
                    blocks.extend(branches(statement, &scope));
                    let heading = statement.walk_where(|node| node.kind() != "block");
                    if heading
                        .filter_map(|node| file.mutated(node))
                        .next()
                        .is_some()
                    {
                        items.push(Item::statement(statement, &scope));
                    }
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
    for item in items
        .iter_mut()
        .filter(|item| matches!(item.kind, Kind::Test | Kind::Definition))
    {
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
    let blocks = statement
        .outermost(|node| node.kind() == "block")
        .enumerate();
    blocks
        .map(|(index, block)| {
            (
                block,
                scope.clone().under(&format!("{condition}{index}"), heading),
            )
        })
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
fn member(name: &str, scope: &Scope) -> String {
    if scope.path.is_empty() {
        name.to_owned()
    } else {
        format!(".{name}")
    }
}

fn hooked(mut item: Item, name: &str) -> Item {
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
    let decorators = || {
        statement
            .children()
            .filter(|node| node.kind() == "decorator")
    };
    let fixture = decorators().find(|node| {
        node.text()
            .split('(')
            .next()
            .is_some_and(|head| head.ends_with("fixture"))
    });
    let option = |wanted: &str| {
        let mut options = fixture?.find(&["keyword_argument"]);
        options
            .find(|option| option.text_of("name") == wanted)?
            .field("value")
    };
    let kind = if name.starts_with("test") && fixture.is_none() {
        Kind::Test
    } else {
        Kind::Definition
    };
    let known_as = match fixture {
        Some(_) => option("name")
            .map_or(name, |alias| alias.text().trim_matches(['"', '\'']))
            .to_owned(),
        None => member(name, scope),
    };
    let item = Item {
        line: definition.line(),
        uses: uses(statement),
        asserts: asserts(definition),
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
    let Some(body) = definition
        .field("body")
        .filter(|_| has_tests || named_for_tests)
    else {
        let item = Item::new(Kind::Definition, &known_as, statement, scope);
        return (
            Item {
                uses: uses(statement),
                asserts: asserts(definition),
                ..item
            },
            None,
        );
    };
    let heading = statement.source(statement.span().start..body.span().start);
    let condition = shape_without(statement, |node| node == body);
    let mut parents = definition
        .field("superclasses")
        .into_iter()
        .flat_map(Node::children);
    let inherits_tests = !has_tests
        && parents.any(|base| !base.text().ends_with("TestCase") && base.text() != "object");
    let kind = if inherits_tests {
        Kind::Test
    } else {
        Kind::Group
    };
    let named = statement
        .walk_where(|node| node != body)
        .filter(|node| node.kind() == "identifier" && node.role() != "name");
    let item = Item {
        shape: condition.clone(),
        text: heading.trim().to_owned(),
        uses: named.map(|node| node.text().to_owned()).collect(),
        ..Item::blank(kind, &known_as, statement, scope)
    };
    (
        item,
        Some((body, scope.inside(name, body).under(&condition, heading))),
    )
}

struct File<'t> {
    imported: HashMap<String, String>,
    functions: HashMap<&'t str, Node<'t>>,
}

impl<'t> File<'t> {
    fn survey(root: Node<'t>) -> Self {
        File {
            imported: root
                .find(imports::STATEMENTS)
                .flat_map(imports::bindings)
                .collect(),
            functions: root
                .find(&["function_definition"])
                .map(|node| (node.text_of("name"), node))
                .collect(),
        }
    }

    /// Any statement but a definition, an import or a branch.
    fn statement(&self, statement: Node<'t>, scope: &Scope) -> Vec<Item> {
        let run = self.code_run_by(statement);
        let mutated: Vec<&str> = run.iter().filter_map(|&node| self.mutated(node)).collect();
        let assignment = statement
            .only_child()
            .filter(|node| node.kind() == "assignment");
        let mut names = assignment.map_or(Vec::new(), |_| bound_names(statement, false));
        names.dedup();
        let skips = run
            .iter()
            .any(|node| node.kind() == "call" && callee(*node).to_lowercase().contains("skip"));
        let definition = |name: &&str| {
            let item = Item::new(Kind::Definition, &member(name, scope), statement, scope);
            hooked(
                Item {
                    uses: uses(statement),
                    asserts: asserts(statement),
                    ..item
                },
                name,
            )
        };
        let mut items: Vec<Item> = names.iter().map(definition).collect();
        let marks = statement.text().contains("mark.");
        if items.is_empty() || !mutated.is_empty() || skips && !marks {
            let foreign = |root: &&str| self.imported.contains_key(*root) || root.is_empty();
            // Extending the search path is how many test files find the code under test.
            let far = mutated.iter().any(foreign) && !statement.text().starts_with("sys.path.");
            let owners = if skips {
                Vec::new()
            } else {
                mutated.iter().map(|&root| root.to_owned()).collect()
            };
            items.push(Item {
                uses: uses(statement),
                owners,
                reaches_far: far,
                ..Item::statement(statement, scope)
            });
        }
        items
    }

    /// The nodes of a statement, and of the functions of this file that it calls.
    fn code_run_by(&self, statement: Node<'t>) -> Vec<Node<'t>> {
        let mut run: Vec<Node> = statement
            .walk_where(|node| node.kind() != "lambda")
            .collect();
        let mut entered = HashSet::new();
        let mut next = 0;
        while let Some(&node) = run.get(next) {
            next += 1;
            let name = if node.kind() == "call" {
                node.text_of("function")
            } else {
                continue;
            };
            if let Some(function) = self.functions.get(name).filter(|_| entered.insert(name)) {
                let locals = bound_names(*function, true);
                run.extend(function.walk().filter(|&node| {
                    self.mutated(node)
                        .is_none_or(|root| !locals.contains(&root))
                }));
            }
        }
        run
    }

    /// The name at the root of what `node` changes, or "" if that could be anything.
    fn mutated(&self, node: Node<'t>) -> Option<&'t str> {
        let target = match node.kind() {
            "assignment" => node
                .field("left")
                .filter(|left| left.find(&["attribute", "subscript"]).next().is_some())?,
            "augmented_assignment" => node.field("left")?,
            "delete_statement" => node.first()?,
            "call" if MUTATORS.contains(&callee(node)) => {
                match node.field("function")?.field("object") {
                    Some(object) => object,
                    None if callee(node).ends_with("attr") => node.field("arguments")?.first()?,
                    None if matches!(callee(node), "exec" | "eval" | "globals" | "exit") => {
                        return Some("");
                    }
                    None => return None,
                }
            }
            _ => return None,
        };
        Some(target.find(&["identifier"]).next().map_or("", Node::text))
    }
}

fn callee<'t>(call: Node<'t>) -> &'t str {
    call.field("function").map_or("", |function| {
        function.field("attribute").unwrap_or(function).text()
    })
}

/// The names that assignments, loops and the like bind within `node`.
fn bound_names<'t>(node: Node<'t>, with_inner: bool) -> Vec<&'t str> {
    let binds = |name: &Node| {
        let patterns = [
            "pattern_list",
            "tuple_pattern",
            "list_pattern",
            "list_splat_pattern",
        ];
        let target = name
            .ancestors()
            .take_while(|outer| outer.is(&patterns))
            .last()
            .unwrap_or(*name);
        let inner = target.parent_is(&["as_pattern_target", "lambda_parameters"])
            || target.role() == "left" && target.parent_is(&["for_statement", "for_in_clause"])
            || target.role() == "name"
                && target.parent_is(&[
                    "named_expression",
                    "function_definition",
                    "class_definition",
                ]);
        target.role() == "left" && target.parent_is(&["assignment"]) || with_inner && inner
    };
    node.find(&["identifier"])
        .filter(binds)
        .map(Node::text)
        .collect()
}

/// A test's parameters count, since they name fixtures.
fn uses(node: Node) -> BTreeSet<String> {
    let mut local: HashSet<String> = bound_names(node, true)
        .into_iter()
        .map(str::to_owned)
        .collect();
    local.extend(
        node.find(imports::STATEMENTS)
            .flat_map(imports::bindings)
            .map(|(name, _)| name),
    );
    let mut uses = BTreeSet::new();
    for call in node.find(&["call"]) {
        let strings = call.field("arguments").into_iter().flat_map(Node::children);
        let words = |node: Node<'_>| -> Vec<String> {
            node.text()
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .map(str::to_owned)
                .collect()
        };
        match callee(call) {
            "parametrize" if !call.text().contains("indirect") => {
                local.extend(strings.take(1).flat_map(words))
            }
            "usefixtures" | "getfixturevalue" => uses.extend(strings.flat_map(words)),
            _ => {}
        }
    }
    let own = node.field("definition").unwrap_or(node);
    let requests_fixtures = own.text_of("name").starts_with("test") || own != node;
    for list in node
        .find(&["parameters"])
        .filter(|list| !(requests_fixtures && list.parent() == Some(own)))
    {
        let names = list
            .children()
            .filter_map(|parameter| parameter.find(&["identifier"]).next());
        local.extend(names.map(|name| name.text().to_owned()));
    }
    for name in node.find(&["identifier"]) {
        if name.role() == "attribute" {
            let object = name.parent().map_or("", |parent| parent.text_of("object"));
            uses.extend(matches!(object, "self" | "cls").then(|| format!(".{}", name.text())));
        } else if !(local.contains(name.text())
            || name.role() == "name" && name.parent_is(&["keyword_argument"]))
        {
            uses.insert(name.text().to_owned());
        }
    }
    uses
}

fn asserts(definition: Node) -> bool {
    definition.walk().any(|node| match node.kind() {
        "assert_statement" => !node.first().is_some_and(is_foregone),
        "raise_statement" => true,
        "call" => {
            let function = node.text_of("function");
            // A method that this file does not define may be a base class's assertion.
            let inherited = function
                .strip_prefix("self.")
                .is_some_and(|method| !method.contains('.'));
            inherited
                || sounds_like_a_check(callee(node))
                || function.starts_with("pytest.")
                || callee(node).contains("match_lines")
        }
        _ => false,
    })
}

/// A condition that holds whatever the code under test does.
fn is_foregone(condition: Node) -> bool {
    let condition = condition.bare();
    let sides: Vec<Node> = condition.children().collect();
    match (condition.kind(), &sides[..]) {
        ("true" | "integer" | "string", _) => true,
        ("boolean_operator", [_, right]) => condition.has_token("or") && right.kind() == "true",
        ("comparison_operator", [left, right]) => left.is_leaf() && shape(*left) == shape(*right),
        _ => false,
    }
}
