//! How a Rust file divides into definitions and statements.

use super::{Rust, attributes, imports, own_name};
use crate::change::diff::{Binding, PartKind, Structure, Usage};
use crate::change::tree::Node;

pub const FUNCTIONS: &[&str] = &["function_item", "closure_expression"];
/// What the compiler evaluates, where no function of a kit can be called.
const CONSTANTS: &[&str] = &[
    "const_item",
    "static_item",
    "const_block",
    "array_type",
    "type_arguments",
    "enum_variant",
    "attribute_item",
];
const DECLARATIONS: &[&str] = &[
    "struct_item",
    "enum_item",
    "union_item",
    "type_item",
    "trait_item",
    "impl_item",
    "mod_item",
    "foreign_mod_item",
    "const_item",
    "static_item",
    "field_declaration",
    "enum_variant",
    "function_signature_item",
    "associated_type",
    "macro_definition",
    "use_declaration",
    "extern_crate_declaration",
    "inner_attribute_item",
];
/// The traits whose derived code shows in what functions do.
const PLAIN_DERIVES: &[&str] = &[
    "derive",
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "PartialEq",
    "Eq",
    "PartialOrd",
    "Ord",
    "Hash",
];

impl Structure for Rust {
    fn part(&self, node: Node) -> Option<PartKind> {
        let is_outside = || node.enclosing(FUNCTIONS).is_none();
        Some(match node.kind() {
            _ if !node.is_named() || node.is_comment() => return None,
            _ if node.is(FUNCTIONS) => PartKind::Signature,
            _ if node.is(DECLARATIONS) => PartKind::Declaration,
            "attribute_item" => PartKind::Decorator,
            "macro_invocation" if is_outside() && node.enclosing(CONSTANTS).is_none() => {
                PartKind::Declaration
            }
            "match_arm" | "else_clause" => PartKind::Heading,
            _ if is_statement(node) || is_branch(node) || is_empty_body(node) => {
                let function =
                    node.ancestors().find(|outer| outer.is(FUNCTIONS) || is_constant(*outer));
                let mut modifiers = function.filter(|outer| outer.is(FUNCTIONS))?.children();
                match modifiers.any(|it| it.kind() == "function_modifiers" && it.has_token("const"))
                {
                    true => PartKind::Constant,
                    false => PartKind::Step,
                }
            }
            _ => return None,
        })
    }

    fn declared_name(&self, node: Node) -> Option<String> {
        match (node.kind(), own_name(node)) {
            ("impl_item", name) => Some(format!("impl {} {name}", node.text_of("trait"))),
            (_, "") => None,
            (_, name) => Some(name.into()),
        }
    }

    fn bindings(&self, node: Node) -> Option<Vec<Binding>> {
        let bindings = match node.kind() {
            "use_declaration" => imports::bindings(node),
            "mod_item" if node.field("body").is_none() => {
                vec![(own_name(node).into(), format!("mod.{}", own_name(node)))]
            }
            _ => return None,
        };
        // The compiler objects to a name that two globs give, so each can stand alone.
        let named = |(name, target): (String, String)| match name.as_str() {
            "*" | "_" => (format!("{target}.{name}"), target),
            _ => (name, target),
        };
        Some(bindings.into_iter().map(named).map(Binding::import).collect())
    }

    fn usage(&self, definition: Node) -> Usage {
        let holder = Some(definition).filter(|it| it.kind() == "impl_item");
        let holder = holder.or_else(|| definition.enclosing(&["impl_item"]));
        if holder.is_some_and(|it| it.field("trait").is_some()) || own_name(definition) == "main" {
            Usage::Implicit
        } else if definition.first().is_some_and(|first| first.text() == "pub") {
            Usage::Public
        } else {
            Usage::Named
        }
    }

    fn is_metadata(&self, part: Node) -> bool {
        let is_active = |attribute: Node| {
            let is_plain = |name: Node| PLAIN_DERIVES.contains(&name.text());
            !attributes::is_inert(attribute) && !attribute.find(&["identifier"]).all(is_plain)
        };
        match part.kind() {
            "attribute_item" | "inner_attribute_item" => is_active(part),
            // A derive macro reads the fields of its type.
            "field_declaration" | "enum_variant" => {
                let item = part.enclosing(&["struct_item", "enum_item"]);
                item.is_some_and(|item| attributes_of(item).any(is_active))
            }
            _ => false,
        }
    }

    fn is_refusal(&self, step: Node) -> bool {
        ["return Err(", "Err(", "bail!", "panic!"]
            .iter()
            .any(|start| step.text().starts_with(start))
    }

    fn local_binders(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("let_declaration", "pattern"),
            ("let_condition", "pattern"),
            ("for_expression", "pattern"),
            ("match_arm", "pattern"),
            ("parameter", "pattern"),
            ("closure_parameters", ""),
        ]
    }

    fn is_inert(&self, node: Node) -> bool {
        node.kind() == "visibility_modifier"
            || node.is(&["attribute_item", "inner_attribute_item"]) && attributes::is_inert(node)
    }
}

pub fn is_constant(node: Node) -> bool {
    node.is(CONSTANTS) || node.role() == "length"
}

/// The attributes that stand before a node, nearest first.
pub fn attributes_of(node: Node) -> impl Iterator<Item = Node> {
    let before = node.before().filter(|node| !node.is_comment());
    before.take_while(|node| node.kind() == "attribute_item")
}

fn is_statement(node: Node) -> bool {
    node.parent_is(&["block"])
        && !node.kind().ends_with("_item")
        && !node.is(&["empty_statement", "label"])
}

/// An expression that stands where a block could.
pub fn is_branch(node: Node) -> bool {
    node.kind() != "block"
        && (node.parent_is(&["else_clause"])
            || node.parent_is(&["match_arm"]) && node.role() == "value"
            || node.parent_is(&["closure_expression"]) && node.role() == "body")
}

pub fn is_empty_body(node: Node) -> bool {
    node.kind() == "block" && node.parent_is(&["function_item"]) && node.first().is_none()
}
