//! Attributes, which the grammar makes siblings of their item rather than parts of it.

use std::ops::Range;

use crate::change::tree::Node;

/// Attributes that cannot change what a test does.
const INERT: &[&str] = &[
    "allow",
    "warn",
    "deny",
    "forbid",
    "expect",
    "doc",
    "inline",
    "must_use",
    "track_caller",
    "rustfmt::skip",
];
const TEST_MACROS: &[&str] =
    &["rstest", "test_case", "test_matrix", "quickcheck", "proptest", "parameterized"];
/// Conditions nested deeper than this are taken to be undecided.
const MAX_NESTING: usize = 32;

pub fn is_attribute(node: Node) -> bool {
    node.is(&["attribute_item", "inner_attribute_item"])
}

pub fn is_inner(node: Node) -> bool {
    node.kind() == "inner_attribute_item" || node.is_comment() && node.field("inner").is_some()
}

/// The attributes and comments that belong to `item`, in order.
pub fn preamble(item: Node) -> Vec<Node> {
    let belongs =
        |node: &Node| (node.kind() == "attribute_item" || node.is_comment()) && !is_inner(*node);
    let mut nodes: Vec<Node> = item.before().take_while(belongs).collect();
    nodes.reverse();
    nodes
}

pub fn outer(item: Node) -> impl Iterator<Item = Node> {
    preamble(item).into_iter().filter(|&node| is_attribute(node))
}

/// The `#![...]` attributes of a file or a body.
pub fn inner(body: Node) -> impl Iterator<Item = Node> {
    body.children().take_while(|&node| is_attribute(node)).filter(|&node| is_inner(node))
}

/// An item with its attributes and documentation, and the semicolon that the grammar leaves out.
pub fn extent(item: Node) -> Range<usize> {
    let first = preamble(item)
        .into_iter()
        .find(|node| is_attribute(*node) || node.field("outer").is_some());
    let semicolon =
        item.after().next().filter(|next| item.kind() == "macro_invocation" && next.text() == ";");
    first.unwrap_or(item).span().start..semicolon.unwrap_or(item).span().end
}

/// Where the first item of a file or body could be put.
pub fn top(body: Node) -> usize {
    let leading = body
        .tokens()
        .take_while(|&node| node.is_comment() || is_inner(node) || node.is(&["{", "shebang"]));
    let last = leading.filter(|&node| is_inner(node) || !node.is_comment()).last();
    last.map_or(body.span().start, |node| node.span().end)
}

pub fn name<'t>(attribute: Node<'t>) -> &'t str {
    attribute.first().and_then(Node::first).map_or("", Node::text)
}

pub fn arguments(attribute: Node) -> Option<Node> {
    attribute.first()?.field("arguments")
}

pub fn value(attribute: Node) -> Option<Node> {
    attribute.first()?.field("value")
}

pub fn is_inert(attribute: Node) -> bool {
    INERT.contains(&name(attribute))
}

pub fn marks_a_test(attribute: Node) -> bool {
    let last = name(attribute).rsplit("::").next().unwrap_or_default();
    last == "test" || last.ends_with("_test") || TEST_MACROS.contains(&last)
}

/// Whether a `cfg` attribute holds only in a test build.
pub fn needs_test(attribute: Node) -> bool {
    name(attribute) == "cfg"
        && arguments(attribute)
            .is_some_and(|list| holds(list, false) == Some(false) && mentions_test(list))
}

pub fn mentions_test(list: Node) -> bool {
    list.find(&["identifier"]).any(|word| matches!(word.text(), "test" | "doctest"))
}

/// Whether an item exists only in a test build.
pub fn is_test_only(item: Node) -> bool {
    let body = item.field("body").filter(|_| item.kind() == "mod_item");
    outer(item).any(|attribute| needs_test(attribute) || marks_a_test(attribute))
        || body.is_some_and(|body| inner(body).any(needs_test))
}

/// The first condition in a parenthesised list, if knowing `test` settles it.
pub fn holds(list: Node, test: bool) -> Option<bool> {
    conditions(list, test, MAX_NESTING).first().copied().flatten()
}

fn conditions(list: Node, test: bool, depth: usize) -> Vec<Option<bool>> {
    let decide = |word: Node| {
        let nested = word.after().next().filter(|next| next.kind() == "token_tree" && depth > 0);
        let parts = nested.map(|nested| conditions(nested, test, depth - 1));
        let settled_by =
            |decisive: bool, parts: Vec<Option<bool>>| match parts.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!parts.contains(&None)).then_some(!decisive),
            };
        match (word.text(), parts) {
            ("test" | "doctest", None) => Some(test),
            ("not", Some(parts)) => parts.first()?.map(|truth| !truth),
            ("all", Some(parts)) => settled_by(false, parts),
            ("any", Some(parts)) => settled_by(true, parts),
            _ => None,
        }
    };
    list.children().filter(|node| node.kind() == "identifier").map(decide).collect()
}
