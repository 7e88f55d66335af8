//! The names that a piece of JavaScript binds and uses, and whether it checks anything.

use std::collections::{BTreeSet, HashSet};

use super::runner::{Call, chain};
use crate::change::item::sounds_like_a_check;
use crate::change::tree::Node;

pub fn local_names<'t>(node: Node<'t>) -> HashSet<&'t str> {
    let declares = |inner: Node| {
        inner.kind() == "formal_parameters"
            || inner.role() == "parameter"
            || inner.role() == "left" && inner.parent_is(&["for_in_statement"])
            || inner.role() == "name"
                && inner.parent_is(&[
                    "variable_declarator",
                    "function_declaration",
                    "class_declaration",
                ])
    };
    let names = node
        .outermost(declares)
        .flat_map(|pattern| pattern.find(&["identifier", "shorthand_property_identifier_pattern"]));
    names.map(Node::text).collect()
}

pub fn uses(node: Node) -> BTreeSet<String> {
    let local = local_names(node);
    let names = node.find(&["identifier", "shorthand_property_identifier"]).map(Node::text);
    names.filter(|name| !local.contains(name)).map(str::to_owned).collect()
}

pub fn asserts(node: Node) -> bool {
    let call = Call::parse(node);
    let Some(body) = call.as_ref().map_or(Some(node), Call::body) else {
        // The body is a function defined elsewhere.
        return call.is_some_and(|call| {
            call.title().is_some_and(|title| title.after().any(Node::is_named))
        });
    };
    let context = body
        .parent()
        .and_then(|function| function.field("parameters").or(function.field("parameter")));
    let context = context
        .and_then(|list| list.find(&["identifier"]).next())
        .map(Node::text)
        .filter(|name| matches!(*name, "t" | "done"));
    body.walk().any(|inner| match inner.kind() {
        "throw_statement" => true,
        "property_identifier" if inner.text() == "should" => true,
        "identifier" => Some(inner.text()) == context,
        "call_expression" => {
            let words = chain(inner);
            let is_query = |word: &&str| {
                ["getBy", "findBy", "getAllBy", "findAllBy"]
                    .iter()
                    .any(|start| word.starts_with(start))
            };
            // `expect(value)` checks nothing until a matcher is called on it.
            let idle =
                words == ["expect"] && inner.parent_is(&["expression_statement", "arrow_function"]);
            !idle
                && words.iter().any(|word| {
                    sounds_like_a_check(word)
                        || is_query(word)
                        || matches!(*word, "ok" | "match" | "rejects" | "reject")
                })
        }
        _ => false,
    })
}
