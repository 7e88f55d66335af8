//! Rust's stubs, catch-alls, suppressions and skips.

use std::ops::Range;

use super::Rust;
use super::attributes::{self, holds, is_attribute};
use crate::change::suspicion::{Placeholder, Shortcuts, mentions};
use crate::change::tree::Node;

/// Methods of `Result` that drop the error.
const DISCARDS: &[&str] = &["ok", "unwrap_or", "unwrap_or_default", "is_ok", "is_err"];

impl Shortcuts for Rust {
    fn placeholder(&self, node: Node) -> Option<Placeholder> {
        match node.field("macro")?.text().rsplit("::").next()? {
            "todo" => Some(Placeholder::Todo),
            "unimplemented" => Some(Placeholder::Unimplemented),
            "panic" => Placeholder::in_message(node.find(&["string_literal"]).next()?.text()),
            _ => None,
        }
    }

    fn may_be_abstract(&self, function: Node) -> bool {
        let owner = function.enclosing(&["impl_item", "trait_item"]);
        owner.is_some_and(|owner| owner.kind() == "trait_item" || owner.field("trait").is_some())
            || attributes::outer(function).any(|attribute| attributes::name(attribute) == "cfg")
    }

    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        node.text_of("function").ends_with("catch_unwind").then_some(())?;
        let user = node.parent()?;
        let discards = match user.kind() {
            "expression_statement" => true,
            "let_declaration" => user.text_of("pattern").starts_with('_'),
            "field_expression" if user.text_of("field") == "unwrap_or_else" => {
                user.parent()?.text_of("arguments").starts_with("(|_")
            }
            "field_expression" => DISCARDS.contains(&user.text_of("field")),
            "match_expression" => user.text_of("body").contains("Err(_"),
            "let_condition" => user.text_of("pattern").starts_with("Ok"),
            _ => false,
        };
        node.field("arguments").filter(|_| discards)
    }

    fn silences_a_checker(&self, node: Node) -> bool {
        let is_blanket = |list: Node| mentions(list, &["warnings", "unused", "all"]);
        node.kind() == "inner_attribute_item"
            && node.parent() == Some(node.root())
            && matches!(attributes::name(node), "allow" | "expect")
            && attributes::arguments(node).is_some_and(is_blanket)
    }

    fn skipped(&self, node: Node) -> Option<Range<usize>> {
        (node.kind() == "attribute_item").then_some(())?;
        let list = attributes::arguments(node);
        let skips = match attributes::name(node) {
            "ignore" => true,
            "cfg_attr" => mentions(list?, &["ignore"]) && holds(list?, true) == Some(true),
            "cfg" => holds(list?, true) == Some(false),
            _ => false,
        };
        skips
            .then(|| node.after().find(|&next| !is_attribute(next) && !next.is_comment()))?
            .map(Node::span)
    }
}
