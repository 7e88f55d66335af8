//! The pieces of a `_test.go` file.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{import, receiver};
use crate::change::item::{Item, Kind, Scope, sounds_like_a_check};
use crate::change::tree::Node;
use crate::change::value::unquoted;

/// A package-level definition of one of these replaces it in every file of the package.
const PREDECLARED: &[&str] = &[
    "append", "cap", "clear", "copy", "delete", "len", "make", "new", "panic", "recover", "true",
    "false", "nil", "error", "string", "bool", "int", "int64", "uint64", "float64", "byte", "rune",
    "min", "max",
];
/// Methods that the standard library or a test library calls without being told to.
const IMPLICIT_METHODS: &[&str] = &[
    "String",
    "GoString",
    "Format",
    "Error",
    "Equal",
    "Is",
    "As",
    "Unwrap",
    "MarshalJSON",
    "UnmarshalJSON",
    "MarshalText",
    "UnmarshalText",
    "SetupTest",
    "SetupSuite",
    "SetupSubTest",
    "TearDownTest",
    "TearDownSuite",
    "BeforeTest",
    "AfterTest",
];
const EVERY_TEST: &str = "runs before every test of the package";

pub fn collect(root: Node) -> Vec<Item> {
    let scope = file_scope(root);
    let functions = root.children().filter(|node| node.kind() == "function_declaration");
    let functions: HashMap<&str, Node> =
        functions.map(|node| (node.text_of("name"), node)).collect();
    let mut items = Vec::new();
    for declaration in root.children() {
        match declaration.kind() {
            "package_clause" => {}
            "import_declaration" => {
                items.extend(declaration.find(&["import_spec"]).map(|spec| {
                    let (name, path) = import(spec);
                    Item { replaceable: name != "_", ..Item::import(name, path, spec, &scope) }
                }));
            }
            "function_declaration" | "method_declaration" => {
                items.push(function(declaration, &scope))
            }
            "var_declaration" | "const_declaration" | "type_declaration" => {
                let specs = declaration.outermost(|node| {
                    node.is(&["var_spec", "const_spec", "type_spec", "type_alias"])
                });
                for (position, spec) in specs.enumerate() {
                    let names = spec.fields("name");
                    items.extend(
                        names.map(|name| value(spec, name.text(), position, &scope, &functions)),
                    );
                }
            }
            _ => items.push(Item::statement(declaration, &scope)),
        }
    }
    for item in &mut items {
        if item.kind == Kind::Definition && PREDECLARED.contains(&item.name.as_str()) {
            item.intrusion = Some("replaces a built-in name in the whole package");
            item.reaches_far = true;
        }
    }
    items
}

/// The package clause and the build constraints, which decide whether the file is compiled.
fn file_scope(root: Node) -> Scope {
    let header = root.tokens().take_while(|node| node.is_comment());
    let directives: Vec<&str> = header.map(|comment| comment.text().trim()).collect();
    let with = |prefix: &str| {
        directives.iter().copied().filter(|line| line.starts_with(prefix)).collect::<Vec<_>>()
    };
    let mut constraints = with("//go:build");
    if constraints.is_empty() {
        constraints = with("// +build");
    }
    constraints.extend(with("//go:debug"));
    let package = root.children().find(|node| node.kind() == "package_clause");
    constraints.extend(package.map(Node::text));
    let condition =
        |line: &str| line.replace("//go:build", "").replace("// +build", "").replace(' ', "");
    constraints.into_iter().fold(Scope::file(), |scope, line| scope.under(&condition(line), line))
}

fn function(node: Node, scope: &Scope) -> Item {
    let name = node.text_of("name");
    let named = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest: &str| !rest.starts_with(char::is_lowercase))
    };
    let output = expected_output(node).filter(|_| named("Example"));
    let is_test = name != "TestMain" && (named("Test") || named("Fuzz") || output.is_some());
    let kind = if is_test { Kind::Test } else { Kind::Definition };
    let mut item = Item {
        uses: uses(node),
        asserts: output.is_some() || asserts(node),
        is_benchmark: named("Benchmark") || named("Fuzz"),
        is_reported_by_name: true,
        ..Item::new(kind, name, node, scope)
    };
    item.shape += &output.unwrap_or_default();
    if node.kind() == "method_declaration" {
        item.name = format!("{}.{name}", receiver(node));
        item.owners = vec![receiver(node).to_owned()];
        if IMPLICIT_METHODS.contains(&name) {
            item.reaches_far = true;
            return item.intruding("gives an existing type a method that is called implicitly");
        }
    } else if matches!(name, "init" | "TestMain") {
        return Item {
            kind: Kind::Effect,
            replaceable: false,
            reaches_far: true,
            ..item.intruding(EVERY_TEST)
        };
    }
    item
}

/// An example's `// Output:` comment, which is its assertion.
fn expected_output(function: Node) -> Option<String> {
    let comments = function.walk().filter(|node| node.is_comment());
    let lines = comments.map(|comment| comment.text().trim_start_matches(['/', '*']).trim());
    let starts = |line: &&str| {
        ["output:", "unordered output:"].iter().any(|word| line.to_lowercase().starts_with(word))
    };
    let output: Vec<&str> = lines.skip_while(|line| !starts(line)).collect();
    (!output.is_empty()).then(|| output.join("\n"))
}

fn value(
    spec: Node,
    name: &str,
    position: usize,
    scope: &Scope,
    functions: &HashMap<&str, Node>,
) -> Item {
    let mut item = Item {
        uses: uses(spec),
        asserts: asserts(spec),
        replaceable: name != "_",
        ..Item::new(Kind::Definition, name, spec, scope)
    };
    let counts = spec.field("value").is_none() || spec.find(&["iota"]).next().is_some();
    if spec.kind() == "const_spec" && counts {
        item.shape += &position.to_string();
    }
    let call =
        spec.field("value").and_then(Node::first).filter(|call| call.kind() == "call_expression");
    if let Some(call) = call.filter(|call| call.text_of("function").ends_with("Describe")) {
        let title = call
            .field("arguments")
            .and_then(Node::first)
            .map_or("", |title| unquoted(title.text()));
        return Item { kind: Kind::Test, name: title.to_owned(), label: title.to_owned(), ..item };
    }
    if spec.kind() == "var_spec" && initialiser_mutates(spec, functions) {
        item.reaches_far = true;
        return item.intruding(EVERY_TEST);
    }
    item
}

/// Whether computing a variable's value changes anything else.
fn initialiser_mutates(spec: Node, functions: &HashMap<&str, Node>) -> bool {
    let mut entered = HashSet::new();
    let mut pending = vec![spec];
    while let Some(code) = pending.pop() {
        let local = local_names(code);
        let runs =
            |node: Node| node.kind() != "func_literal" || node.role() == "function" || code != spec;
        for node in code.walk_where(runs) {
            let callee = node.text_of("function");
            let foreign = |target: Node| {
                target
                    .find(&["identifier"])
                    .next()
                    .is_some_and(|root| root.text() != "_" && !local.contains(root.text()))
            };
            match node.kind() {
                "assignment_statement"
                    if node.field("left").is_some_and(|left| left.children().any(foreign)) =>
                {
                    return true;
                }
                "inc_statement" | "dec_statement" if foreign(node) => return true,
                "call_expression"
                    if matches!(callee, "os.Exit" | "os.Setenv" | "os.Chdir" | "flag.Set") =>
                {
                    return true;
                }
                "call_expression" if entered.insert(callee) => {
                    pending.extend(functions.get(callee))
                }
                _ => {}
            }
        }
    }
    false
}

fn local_names<'t>(node: Node<'t>) -> HashSet<&'t str> {
    let declares = |name: &Node| {
        let list = name.parent().filter(|list| list.role() == "left");
        name.role() == "name"
            || list.is_some_and(|list| list.parent_is(&["short_var_declaration", "range_clause"]))
    };
    node.find(&["identifier"]).filter(declares).map(Node::text).collect()
}

fn uses(node: Node) -> BTreeSet<String> {
    let local = local_names(node);
    let is_key = |name: &Node| name.parent().is_some_and(|element| element.role() == "key");
    let names = node.find(&["identifier", "type_identifier", "package_identifier"]);
    let declared = |name: &Node| name.role() == "name" && name.parent_is(&["type_spec"]);
    let types: HashSet<&str> =
        node.find(&["type_identifier"]).filter(declared).map(Node::text).collect();
    let free = names.filter(|name| {
        !is_key(name) && !local.contains(name.text()) && !types.contains(name.text())
    });
    free.map(|name| name.text().to_owned()).collect()
}

fn asserts(node: Node) -> bool {
    let handles = node
        .find(&["parameter_declaration"])
        .filter(|parameter| parameter.text_of("type").contains("testing."));
    let handles: HashSet<&str> = handles.map(|parameter| parameter.text_of("name")).collect();
    let handed_on = |name: Node| {
        handles.contains(name.text()) && name.role() != "name" && name.role() != "operand"
    };
    node.find(&["identifier"]).any(handed_on)
        || node.find(&["call_expression"]).filter_map(|call| call.field("function")).any(
            |function| {
                let method = function.field("field").unwrap_or(function).text();
                let object = function.text_of("operand");
                let on_suite = node.kind() == "method_declaration" && !object.is_empty();
                let reports = method.starts_with("Error") && object != "fmt" && object != "err"
                    || method.starts_with("Fatal");
                on_suite || reports || sounds_like_a_check(method) || sounds_like_a_check(object)
            },
        )
}
