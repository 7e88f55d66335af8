//! Go's tables of cases: a slice, array or map that a test ranges over.

use crate::change::tables::{Fate, Tables};
use crate::change::tree::Node;

pub const TABLES: Tables = Tables {
    is_list: |node| node.kind() == "literal_value" && node.parent_is(&["composite_literal"]),
    fate,
    functions: &["func_literal"],
};

fn fate(value: Node<'_>) -> Fate<'_> {
    let Some(parent) = value.parent() else { return Fate::Other };
    let named = |name| {
        let block = parent.enclosing(&["block", "source_file"]);
        Some(Fate::Named(name?, block?))
    };
    let fate = match (parent.kind(), value.role()) {
        ("composite_literal", "body") => Some(Fate::Within(parent)),
        ("expression_list", _) if parent.only_child().is_some() => Some(Fate::Within(parent)),
        ("range_clause", "right") => {
            let body = parent.parent().and_then(|each| each.field("body"));
            let seeds_a_fuzzer = |body: Node| {
                body.find(&["call_expression"]).any(|call| call.text_of("function") == "f.Add")
            };
            body.map(|body| if seeds_a_fuzzer(body) { Fate::Cases } else { Fate::Looped(body) })
        }
        ("short_var_declaration", "right") => named(parent.field("left").and_then(Node::first)),
        ("var_spec", "value") => named(parent.field("name")),
        _ => None,
    };
    fate.unwrap_or(Fate::Other)
}
