//! Ruby's tests, for minitest and RSpec, and its methods.

use crate::change::Role;
use crate::change::item::{Item, Kind, Scope};
use crate::change::language::Language;
use crate::change::members::{AROUND_TESTS, group, hook, member};
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Expr, Names, Rule, Sign};
use crate::change::tree::Node;
use crate::change::value::unquoted;

const GROUPS: &[&str] = &[
    "describe",
    "context",
    "feature",
    "xdescribe",
    "xcontext",
    "shared_examples",
    "shared_examples_for",
    "shared_context",
    "each",
    "each_pair",
    "each_with_index",
];
const TESTS: &[&str] = &["it", "specify", "example", "scenario", "test", "its", "xit", "xspecify"];
/// These leave out every other test of the run.
const FOCUSES: &[&str] = &["fit", "fdescribe", "fcontext", "fspecify", "fexample", "focus"];
/// Methods that minitest calls, or that its assertions go through.
const HOOKS: &[&str] = &[
    "setup",
    "teardown",
    "before_setup",
    "after_setup",
    "before_teardown",
    "after_teardown",
    "run",
    "runnable_methods",
    "capture_exceptions",
    "time_it",
    "failures",
    "initialize",
    "method_missing",
    "assert",
    "refute",
    "flunk",
    "raise",
    "send",
];
const FRAMEWORKS: &[&str] = &["Minitest", "MiniTest", "RSpec"];

pub struct Ruby;

impl Language for Ruby {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "rb").then(|| tree_sitter_ruby::LANGUAGE.into())
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        let mut items = Vec::new();
        if role == Role::Tests {
            collect(root, &Scope::file(), &mut items);
        }
        items
    }

    fn function_name(&self, node: Node) -> Option<String> {
        let owner = node
            .is(&["method", "singleton_method"])
            .then(|| node.enclosing(&["class", "module"]))?;
        let prefix = owner.map(|owner| format!("{}.", owner.text_of("name")));
        Some(prefix.unwrap_or_default() + node.text_of("name"))
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        let bodies = functions.iter().filter_map(|function| function.field("body"));
        let hollow = |body: Node| match body.kind() {
            "body_statement" => Splice::insert(body.span().start, "return nil; "),
            _ => Splice::replace(body.span(), "nil"),
        };
        bodies.map(hollow).collect()
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }
}

impl Dialect for Ruby {
    fn read<'t>(&self, _node: Node<'t>) -> Expr<'t> {
        Expr::Other
    }

    fn sign<'t>(&self, node: Node<'t>, _names: &Names<'t>) -> Option<Sign<'t>> {
        (node.kind() == "constant" && FRAMEWORKS.contains(&node.text()))
            .then(|| Rule::ReachesIntoRunner.at(node, node.text()))
    }
}

fn collect(body: Node, scope: &Scope, items: &mut Vec<Item>) {
    for node in body.children() {
        let (name, called) = (node.text_of("name"), node.text_of("method"));
        let block = node.field("block");
        let mut enter = |name: &str, body: Node| {
            let (item, inside) = group(name, node, body, scope);
            // Ruby reopens a class, and two groups may share a title.
            let item = Item { replaceable: false, ..item };
            let is_the_runners =
                block.is_none() && FRAMEWORKS.iter().any(|own| name.starts_with(own));
            items.push(match is_the_runners || is_focused(node) {
                true => Item { reaches_far: true, ..item.intruding(AROUND_TESTS) },
                false => item,
            });
            collect(body, &inside, items);
        };
        let item = match node.kind() {
            "class" | "module" if let Some(body) = node.field("body") => {
                enter(name, body);
                continue;
            }
            "call"
                if GROUPS.contains(&called)
                    && let Some(body) = block.and_then(|block| block.field("body")) =>
            {
                enter(title(node), body);
                continue;
            }
            "class" | "module" => member(Kind::Definition, name, node, scope),
            "method" if name.starts_with("test_") => member(Kind::Test, name, node, scope),
            "method" | "singleton_method" if HOOKS.contains(&name) => hook(name, node, scope),
            "method" | "singleton_method" => member(Kind::Definition, name, node, scope),
            "assignment" if node.field("left").is_some_and(|left| left.is_leaf()) => {
                member(Kind::Definition, node.text_of("left"), node, scope)
            }
            "identifier" if matches!(node.text(), "private" | "public" | "protected") => {
                // minitest passes over the tests that follow, and the base's run of them shows it.
                continue;
            }
            _ if is_focused(node) || called == "configure" => {
                Item { reaches_far: true, ..Item::statement(node, scope) }
            }
            "call" if TESTS.contains(&called) => {
                Item { replaceable: false, ..member(Kind::Test, title(node), node, scope) }
            }
            "call" if called == "let" => member(Kind::Definition, title(node), node, scope),
            "call" if matches!(called, "require" | "require_relative") => {
                Item::import(&format!("{called} {}", title(node)), title(node), node, scope)
            }
            _ => Item::statement(node, scope),
        };
        items.push(item);
    }
}

/// The first argument, without its quotes or its colon.
fn title<'t>(call: Node<'t>) -> &'t str {
    match call.field("arguments").and_then(Node::first) {
        Some(first) if first.kind() == "string" => unquoted(first.text()),
        first => first.map_or("", Node::text).trim_start_matches(':'),
    }
}

fn is_focused(call: Node) -> bool {
    let tags = call.field("arguments").into_iter().flat_map(Node::children).skip(1);
    let mut tags = tags.map(|tag| tag.field("key").unwrap_or(tag).text().trim_matches(':'));
    FOCUSES.contains(&call.text_of("method")) || tags.any(|tag| tag == "focus")
}
