//! How a Java file divides into definitions and statements.

use super::{FUNCTIONS, Java, TYPES};
use crate::change::diff::{Binding, PartKind, Structure, Usage, is_denial};
use crate::change::tree::Node;

const LISTS: &[&str] = &["block", "constructor_body", "switch_block_statement_group"];
const BRANCHING: &[&str] =
    &["if_statement", "for_statement", "enhanced_for_statement", "while_statement", "do_statement"];
const FIELDS: &[&str] = &["field_declaration", "constant_declaration", "enum_constant"];
const ANNOTATIONS: &[&str] = &["annotation", "marker_annotation"];
/// Annotations that only the compiler reads.
const INERT: &[&str] = &["Override", "SuppressWarnings", "Deprecated", "FunctionalInterface"];

impl Structure for Java {
    fn part(&self, node: Node) -> Option<PartKind> {
        Some(match node.kind() {
            _ if !node.is_named() || node.is_comment() => return None,
            _ if node.is(FUNCTIONS) && node.field("body").is_some() => PartKind::Signature,
            _ if node.is(FUNCTIONS) || node.is(FIELDS) || node.is(TYPES) => PartKind::Declaration,
            _ if node.is(ANNOTATIONS) => PartKind::Decorator,
            "import_declaration" => PartKind::Declaration,
            "switch_label" => PartKind::Heading,
            _ if node.parent_is(LISTS) || is_unbraced(node) || is_empty_body(node) => {
                PartKind::Step
            }
            _ => return None,
        })
    }

    fn declared_name(&self, node: Node) -> Option<String> {
        Some(node.field("declarator").unwrap_or(node).field("name")?.text().into())
    }

    fn bindings(&self, node: Node) -> Option<Vec<Binding>> {
        let path = node.first().filter(|_| node.kind() == "import_declaration")?.text();
        let name = if node.has_token("asterisk") { path } else { path.rsplit('.').next()? };
        Some(vec![Binding::import((name.into(), path.into()))])
    }

    fn usage(&self, definition: Node) -> Usage {
        match modifiers(definition) {
            Some(all) if all.has_token("private") => Usage::Named,
            Some(all) if all.text().contains("@Override") => Usage::Implicit,
            _ => Usage::Public,
        }
    }

    fn is_metadata(&self, part: Node) -> bool {
        let is_annotated = |node: Node| {
            let mut all = modifiers(node).into_iter().flat_map(Node::children);
            all.any(|it| it.is(ANNOTATIONS) && !self.is_inert(it))
        };
        part.is(ANNOTATIONS)
            || is_annotated(part)
            || part.is(FIELDS) && part.enclosing(TYPES).is_some_and(is_annotated)
    }

    fn is_refusal(&self, step: Node) -> bool {
        step.kind() == "throw_statement"
            || step.kind() == "return_statement" && is_denial(step.text())
    }

    fn local_binders(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("variable_declarator", "name"),
            ("formal_parameter", "name"),
            ("catch_formal_parameter", "name"),
            ("enhanced_for_statement", "name"),
        ]
    }

    fn is_inert(&self, node: Node) -> bool {
        node.is(ANNOTATIONS) && INERT.contains(&node.text_of("name"))
    }
}

fn modifiers(definition: Node) -> Option<Node> {
    definition.first().filter(|first| first.kind() == "modifiers")
}

pub fn is_unbraced(node: Node) -> bool {
    matches!(node.role(), "consequence" | "alternative" | "body")
        && node.parent_is(BRANCHING)
        && node.kind() != "block"
}

pub fn is_empty_body(node: Node) -> bool {
    node.is(LISTS) && node.parent_is(FUNCTIONS) && node.first().is_none()
}
