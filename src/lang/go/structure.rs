//! How a Go file divides into definitions and statements.

use super::{FUNCTIONS, Go, import};
use crate::change::diff::{Binding, PartKind, Structure, Usage, is_denial};
use crate::change::tree::Node;

const HEADINGS: &[&str] = &["expression_case", "type_case", "communication_case", "default_case"];
const DECLARATIONS: &[&str] =
    &["const_spec", "var_spec", "type_spec", "type_alias", "field_declaration", "method_elem"];

impl Structure for Go {
    fn part(&self, node: Node) -> Option<PartKind> {
        Some(match node.kind() {
            _ if !node.is_named() || node.is_comment() => return None,
            _ if node.is(FUNCTIONS) => PartKind::Signature,
            _ if node.is(HEADINGS) => PartKind::Heading,
            _ if node.is(DECLARATIONS) && node.enclosing(FUNCTIONS).is_none() => {
                PartKind::Declaration
            }
            "import_spec" => PartKind::Declaration,
            "const_declaration" | "type_declaration" if is_listed(node) => PartKind::Heading,
            "empty_statement" => return None,
            _ if is_listed(node) || is_else_if(node) || is_empty_body(node) => PartKind::Step,
            _ => return None,
        })
    }

    fn declared_name(&self, node: Node) -> Option<String> {
        // An embedded field goes by its type.
        Some(node.field("name").or(node.field("type"))?.text().into())
    }

    fn bindings(&self, node: Node) -> Option<Vec<Binding>> {
        Some(vec![match import(Some(node).filter(|node| node.kind() == "import_spec")?) {
            ("_", path) => Binding::for_effect(path),
            (name, path) => Binding::import((name.into(), path.into())),
        }])
    }

    fn usage(&self, definition: Node) -> Usage {
        match definition.text_of("name") {
            "" | "init" | "main" => Usage::Implicit,
            name if !name.starts_with(char::is_uppercase) => Usage::Named,
            // An interface that another package checks for may ask for the method.
            _ if definition.kind() == "method_declaration" => Usage::Implicit,
            _ => Usage::Public,
        }
    }

    fn is_metadata(&self, part: Node) -> bool {
        part.field("tag").is_some()
    }

    fn is_refusal(&self, step: Node) -> bool {
        let last = step.first().and_then(|values| values.children().last()).map_or("", Node::text);
        match step.kind() {
            // A bare `err` only passes on what something else refused.
            "return_statement" => {
                ["Err", "errors.New", "fmt.Errorf"].iter().any(|start| last.starts_with(start))
                    && !last.contains("%w")
            }
            "expression_statement" => step.text().starts_with("panic(") || is_denial(step.text()),
            _ => false,
        }
    }

    fn local_binders(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("short_var_declaration", "left"),
            ("range_clause", "left"),
            ("var_spec", "name"),
            ("parameter_declaration", "name"),
        ]
    }

    fn is_inert(&self, node: Node) -> bool {
        // How declarations are grouped does not matter, and each one's own kind says what it is.
        let groups =
            ["import_declaration", "const_declaration", "var_declaration", "type_declaration"];
        node.is(&["import", "const", "var", "type"])
            && node.parent().is_some_and(|group| group.is(&groups) && !is_listed(group))
    }
}

pub fn is_listed(statement: Node) -> bool {
    statement.parent_is(&["statement_list"])
}

pub fn is_else_if(node: Node) -> bool {
    node.kind() == "if_statement" && node.role() == "alternative"
}

pub fn is_empty_body(node: Node) -> bool {
    node.kind() == "block" && node.parent_is(FUNCTIONS) && node.first().is_none()
}
