//! Python's tables of cases: what `parametrize` is given, or a loop goes through.

use super::usage::callee;
use crate::change::tables::{Fate, Tables};
use crate::change::tree::Node;

pub const TABLES: Tables = Tables {
    is_list: |node| node.is(&["list", "tuple", "dictionary"]),
    fate,
    functions: &["function_definition", "lambda"],
};

fn fate(value: Node<'_>) -> Fate<'_> {
    let Some(parent) = value.parent() else { return Fate::Other };
    let call = parent.parent().filter(|outer| outer.kind() == "call");
    let fate = match (parent.kind(), value.role()) {
        ("list_splat", _) => parent.parent().filter(|list| list.kind() == "list").map(Fate::Within),
        ("for_statement", "right") => parent.field("body").map(Fate::Looped),
        ("assignment", "right") => {
            let block = parent.enclosing(&["block", "module"]);
            parent.field("left").zip(block).map(|(name, block)| Fate::Named(name, block))
        }
        ("attribute", "object") if parent.text_of("attribute") == "items" => call.map(Fate::Within),
        ("keyword_argument", "value") if matches!(parent.text_of("name"), "argvalues" | "ids") => {
            Some(Fate::Within(parent))
        }
        ("argument_list", _) => call.map(|call| match callee(call) {
            "parametrize" if parent.first() != Some(value) => Fate::Cases,
            "enumerate" => Fate::Within(call),
            _ => Fate::Other,
        }),
        _ => None,
    };
    fate.unwrap_or(Fate::Other)
}
