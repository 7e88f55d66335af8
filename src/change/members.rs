//! Test code in languages whose files are classes or groups of members: Java, Ruby, PHP and C++.

use std::collections::{BTreeSet, HashSet};

use super::item::{Item, Kind, Scope, sounds_like_a_check};
use super::shape::shape_without;
use super::tree::Node;

pub const AROUND_TESTS: &str = "runs before or after the existing tests";

/// A test, a helper or a field.
pub fn member(kind: Kind, name: &str, node: Node, scope: &Scope) -> Item {
    let code = node.field("body").or(node.field("block")).unwrap_or(node);
    Item {
        uses: uses(node),
        asserts: code.walk().filter(|&word| is_name(word)).any(is_a_check),
        ..Item::new(kind, name, node, scope)
    }
}

/// A member that the runner calls by itself.
pub fn hook(name: &str, node: Node, scope: &Scope) -> Item {
    let item = member(Kind::Definition, name, node, scope);
    Item { replaceable: false, ..item.intruding(AROUND_TESTS) }
}

/// A class or a group, and the scope of its members. All of it but its `body` bears on how they run.
pub fn group(name: &str, node: Node, body: Node, scope: &Scope) -> (Item, Scope) {
    let shape = shape_without(node, |part| part == body);
    let heading = node.source(node.span().start..body.span().start);
    let inside = scope.inside(name, body).under(&shape, heading);
    // With no member to speak for it, it may still inherit tests.
    let kind = if body.first().is_some() { Kind::Group } else { Kind::Definition };
    (Item { shape, text: heading.to_owned(), ..Item::blank(kind, name, node, scope) }, inside)
}

/// `assertTrue(true)` and `assertEquals(1, 1)` check nothing.
fn is_a_check(word: Node) -> bool {
    let holds_always = || {
        let arguments = word.parent()?.field("arguments")?.children().take(3).map(Node::text);
        Some(match arguments.collect::<Vec<_>>()[..] {
            [only] => only == "true",
            [one, other] => one == other && (one == "true" || one.parse::<i64>().is_ok()),
            _ => false,
        })
    };
    sounds_like_a_check(word.text()) && holds_always() != Some(true)
}

fn is_name(node: Node) -> bool {
    node.is_leaf()
        && (node.kind().ends_with("identifier") || node.is(&["name", "constant"]))
        && !node.parent_is(&["variable_name", "field_expression"])
}

/// The names that it neither binds itself nor looks up in another object.
fn uses(code: Node) -> BTreeSet<String> {
    let is_bound = |name: &Node| {
        let parent = name.parent().map_or("", Node::kind);
        matches!(name.role(), "left" | "declarator")
            || name.role() != "type"
                && (parent.contains("parameter")
                    || parent == "variable_declarator" && name.role() == "name")
    };
    let is_of_another = |name: &Node| {
        let owner = name.parent().and_then(|call| call.field("object").or(call.field("receiver")));
        matches!(name.role(), "name" | "field" | "method")
            && owner.is_some_and(|owner| !matches!(owner.text(), "this" | "$this" | "self"))
    };
    let names = || code.walk().filter(|&node| is_name(node));
    let own: HashSet<&str> = names().filter(is_bound).map(Node::text).collect();
    let free = names().filter(|name| !own.contains(name.text()) && !is_of_another(name));
    free.map(|name| name.text().to_owned()).collect()
}
