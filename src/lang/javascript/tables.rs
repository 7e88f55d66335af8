//! JavaScript's tables of cases: what `each` is given, or a loop goes through.

use super::FUNCTIONS;
use super::runner::{Call, chain};
use crate::change::tables::{Fate, Tables};
use crate::change::tree::Node;

pub const TABLES: Tables =
    Tables { is_list: |node| node.is(&["array", "object"]), fate, functions: FUNCTIONS };

fn fate(value: Node<'_>) -> Fate<'_> {
    let Some(parent) = value.parent() else { return Fate::Other };
    let call = parent.parent().filter(|outer| outer.kind() == "call_expression");
    let fate = match (parent.kind(), value.role()) {
        ("as_expression" | "satisfies_expression" | "parenthesized_expression", _) => {
            Some(Fate::Within(parent))
        }
        ("spread_element", _) => {
            parent.parent().filter(|list| list.kind() == "array").map(Fate::Within)
        }
        ("for_in_statement", "right") => parent.field("body").map(Fate::Looped),
        ("variable_declarator", "value") => {
            let block = parent.enclosing(&["statement_block", "program"]);
            parent.field("name").zip(block).map(|(name, block)| Fate::Named(name, block))
        }
        ("member_expression", "object") if parent.text_of("property") == "forEach" => {
            call.and_then(|call| call.field("arguments")).map(Fate::Looped)
        }
        // `table[key]`, in a loop over the table's keys.
        ("subscript_expression", "object") => parent
            .ancestors()
            .find(|each| {
                each.text_of("right") == value.text()
                    && each.text_of("left") == parent.text_of("index")
            })
            .and_then(|each| each.field("body"))
            .map(Fate::Looped),
        ("arguments", _) => call.and_then(|call| match chain(call)[..] {
            ["Object", "entries"] => Some(Fate::Within(call)),
            [_, .., "each" | "for"] => call.parent().and_then(Call::parse).map(|_| Fate::Cases),
            [helper] => {
                let position = parent.children().position(|argument| argument == value)?;
                loop_in(call.root(), helper, position).map(Fate::Looped)
            }
            _ => None,
        }),
        _ => None,
    };
    fate.unwrap_or(Fate::Other)
}

/// The body of the loop in which a helper of this file makes a test of each element of a parameter.
fn loop_in<'t>(root: Node<'t>, helper: &str, position: usize) -> Option<Node<'t>> {
    let function = root.named(helper).find(|node| node.kind() == "function_declaration")?;
    let parameter = function.field("parameters")?.children().nth(position)?;
    let name = parameter.field("pattern").unwrap_or(parameter).text();
    let mut loops = function.find(&["for_in_statement"]);
    let body = loops.find(|each| each.text_of("right") == name)?.field("body");
    body.filter(|body| body.walk().any(|node| Call::parse(node).is_some()))
}
