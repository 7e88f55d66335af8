//! The names that a piece of Python binds and uses, and whether it checks anything.

use std::collections::{BTreeSet, HashSet};

use super::imports;
use crate::change::item::sounds_like_a_check;
use crate::change::shape::shape;
use crate::change::tree::Node;

pub fn callee<'t>(call: Node<'t>) -> &'t str {
    call.field("function")
        .map_or("", |function| function.field("attribute").unwrap_or(function).text())
}

/// The names that assignments, loops and the like bind within `node`.
pub fn bound_names<'t>(node: Node<'t>, with_inner: bool) -> Vec<&'t str> {
    let binds = |name: &Node| {
        let patterns = ["pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern"];
        let target =
            name.ancestors().take_while(|outer| outer.is(&patterns)).last().unwrap_or(*name);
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
    node.find(&["identifier"]).filter(binds).map(Node::text).collect()
}

/// A test's parameters count, since they name fixtures.
pub fn uses(node: Node) -> BTreeSet<String> {
    let mut local: HashSet<String> =
        bound_names(node, true).into_iter().map(str::to_owned).collect();
    local.extend(node.find(imports::STATEMENTS).flat_map(imports::bindings).map(|(name, _)| name));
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
    for list in
        node.find(&["parameters"]).filter(|list| !(requests_fixtures && list.parent() == Some(own)))
    {
        let names = list.children().filter_map(|parameter| parameter.find(&["identifier"]).next());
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

pub fn asserts(definition: Node) -> bool {
    definition.walk().any(|node| match node.kind() {
        "assert_statement" => !node.first().is_some_and(is_foregone),
        "raise_statement" => true,
        "call" => {
            let function = node.text_of("function");
            // A method that this file does not define may be a base class's assertion.
            let inherited =
                function.strip_prefix("self.").is_some_and(|method| !method.contains('.'));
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
        ("false", _) => false,
        _ if condition.find(&["identifier"]).next().is_none() => true,
        ("boolean_operator", [_, right]) => condition.has_token("or") && right.kind() == "true",
        ("comparison_operator", [left, right]) => left.is_leaf() && shape(*left) == shape(*right),
        _ => false,
    }
}
