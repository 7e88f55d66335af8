//! Java's tables of cases: the values of a parameterized test, or an array that a test loops over.

use super::annotation;
use crate::change::tables::{Fate, Tables};
use crate::change::tree::Node;

const SOURCES: &[&str] = &["ValueSource", "CsvSource"];
const LISTS: &[&str] = &["Stream.of", "List.of", "Arrays.asList"];

pub const TABLES: Tables =
    Tables { is_list, fate, functions: &["lambda_expression", "class_body"] };

fn is_list(node: Node) -> bool {
    let makes_a_list =
        |call: Node| LISTS.contains(&call.source(call.span().start..node.span().start));
    node.is(&["element_value_array_initializer", "array_initializer"])
        || node.kind() == "argument_list" && node.parent().is_some_and(makes_a_list)
}

fn fate(value: Node<'_>) -> Fate<'_> {
    let Some(parent) = value.parent() else { return Fate::Other };
    let fate = match (parent.kind(), value.role()) {
        _ if value.kind() == "element_value_array_initializer" => {
            let source = value.ancestors().take(3).find_map(annotation);
            source.filter(|name| SOURCES.contains(name)).map(|_| Fate::Cases)
        }
        ("method_invocation", "arguments") | ("array_creation_expression", "value") => {
            Some(Fate::Within(parent))
        }
        ("enhanced_for_statement", "value") => parent.field("body").map(Fate::Looped),
        ("variable_declarator", "value") => {
            let block = parent.enclosing(&["block", "class_body"]);
            parent.field("name").zip(block).map(|(name, block)| Fate::Named(name, block))
        }
        ("return_statement", _) => {
            let method = parent.enclosing(&["method_declaration", "lambda_expression"]);
            method
                .filter(|method| method.text_of("type").ends_with("<Arguments>"))
                .map(|_| Fate::Cases)
        }
        _ => None,
    };
    fate.unwrap_or(Fate::Other)
}
