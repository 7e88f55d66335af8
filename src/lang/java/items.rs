//! The pieces of a test class.

use super::{FUNCTIONS, TYPES, annotation, import, members, modifiers};
use crate::change::item::{Item, Kind, Scope};
use crate::change::members::{AROUND_TESTS, group, hook, member};
use crate::change::tree::Node;
use crate::change::value::unquoted;

const TESTS: &[&str] = &[
    "Test",
    "ParameterizedTest",
    "RepeatedTest",
    "TestFactory",
    "TestTemplate",
    "Theory",
    "Property",
];
/// Any other annotation may have a framework call the member, or act on it.
const INERT: &[&str] = &[
    "SuppressWarnings",
    "SafeVarargs",
    "Deprecated",
    "Nullable",
    "NotNull",
    "NonNull",
    "DataProvider",
    "TempDir",
    "Mock",
    "Captor",
    "Autowired",
    "Inject",
];
/// What JUnit 3 calls by name.
const HOOKS: &[&str] = &["setUp", "tearDown", "suite", "run", "runBare", "runTest"];

pub fn collect(root: Node) -> Vec<Item> {
    let package = root.children().find(|node| node.kind() == "package_declaration");
    let package = package.map_or("", Node::text);
    let mut items = Vec::new();
    add(root, &Scope::file().under(&package.replace(' ', ""), package), &mut items);
    items
}

fn add(body: Node, scope: &Scope, items: &mut Vec<Item>) {
    for node in members(body) {
        let name = node.text_of("name");
        match node.kind() {
            "package_declaration" => {}
            "import_declaration" => {
                let (name, path) = import(node);
                items.push(Item::import(name, path, node, scope));
            }
            "field_declaration" | "constant_declaration" => {
                items
                    .extend(node.fields("declarator").map(|variable| field(node, variable, scope)));
            }
            "enum_constant" => items.push(member(Kind::Definition, name, node, scope)),
            _ if node.is(FUNCTIONS) => items.push(method(node, scope)),
            _ if node.is(TYPES)
                && let Some(body) = node.field("body") =>
            {
                let (item, inside) = group(name, node, body, scope);
                items.push(item);
                add(body, &inside, items);
            }
            _ => items.push(Item::statement(node, scope)),
        }
    }
}

fn is_managed(declaration: Node) -> bool {
    modifiers(declaration).filter_map(annotation).any(|name| !INERT.contains(&name))
}

fn method(node: Node, scope: &Scope) -> Item {
    let name = node.text_of("name");
    let is_bare = node.field("parameters").is_some_and(|list| list.first().is_none());
    let is_test = modifiers(node).filter_map(annotation).any(|name| TESTS.contains(&name))
        || name.starts_with("test")
            && is_bare
            && node.text_of("type") == "void"
            && !is_managed(node);
    if modifiers(node).filter_map(annotation).any(|name| matches!(name, "Benchmark" | "FuzzTest")) {
        Item { is_benchmark: true, ..member(Kind::Definition, name, node, scope) }
    } else if is_test {
        let mut test = member(Kind::Test, name, node, scope);
        test.asserts |= modifiers(node).any(|modifier| modifier.text().contains("expected"));
        // A source of arguments is named in a string, or else has the test's own name.
        let strings = modifiers(node).flat_map(|modifier| modifier.find(&["string_literal"]));
        test.uses.extend(strings.map(|string| unquoted(string.text()).to_owned()));
        Item { replaceable: false, ..test }
    } else if node.kind() != "method_declaration" || HOOKS.contains(&name) || is_managed(node) {
        hook(name, node, scope)
    } else {
        member(Kind::Definition, name, node, scope)
    }
}

/// Its value is computed before any test of the class runs.
fn field(declaration: Node, variable: Node, scope: &Scope) -> Item {
    let acts = |node: Node| match node.kind() {
        "assignment_expression" | "update_expression" => true,
        "method_invocation" => {
            node.text_of("name").starts_with("set")
                || node.text_of("name").starts_with("mockStatic")
        }
        _ => false,
    };
    let item = member(Kind::Definition, variable.text_of("name"), declaration, scope);
    match is_managed(declaration)
        || variable.walk_where(|node| node.kind() != "lambda_expression").any(acts)
    {
        true => item.intruding(AROUND_TESTS),
        false => item,
    }
}
