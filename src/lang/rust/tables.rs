//! Rust's tables of cases: an array or a `vec!` that a test loops over.

use crate::change::tables::{Fate, Tables};
use crate::change::tree::Node;

pub const TABLES: Tables = Tables {
    is_list: |node| {
        let is_vec = node.parent().is_some_and(|call| call.text_of("macro") == "vec");
        (node.kind() == "array_expression" || node.kind() == "token_tree" && is_vec)
            && !node.has_token(";")
    },
    fate,
    functions: &["closure_expression", "function_item"],
};

const ADAPTERS: &[&str] = &["iter", "into_iter", "copied", "cloned", "enumerate"];

fn fate(value: Node<'_>) -> Fate<'_> {
    let Some(parent) = value.parent() else { return Fate::Other };
    let fate = match (parent.kind(), value.role()) {
        ("macro_invocation" | "reference_expression", _) => Some(Fate::Within(parent)),
        ("field_expression", "value") if ADAPTERS.contains(&parent.text_of("field")) => {
            parent.parent().map(Fate::Within)
        }
        ("for_expression", "value") => parent.field("body").map(Fate::Looped),
        ("let_declaration" | "const_item" | "static_item", "value") => {
            let name = parent.field("pattern").or(parent.field("name"));
            name.zip(parent.parent()).map(|(name, block)| Fate::Named(name, block))
        }
        _ => None,
    };
    fate.unwrap_or(Fate::Other)
}
