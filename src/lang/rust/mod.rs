//! Rust, with libtest and rustdoc.

mod attributes;
mod doctests;
mod gaps;
mod harness;
mod hollow;
mod imports;
mod inline;
mod items;
mod messages;
mod modules;
mod probes;
mod shortcuts;
mod signs;
mod structure;
mod tables;
mod toolchain;

use std::ops::Range;

use crate::change::Role;
use crate::change::building::Toolchain;
use crate::change::diff::Structure;
use crate::change::item::Item;
use crate::change::language::{Form, Language};
use crate::change::modules::Modules;
use crate::change::shape::{common_form, is_trailing};
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Shortcuts};
use crate::change::tables::Tables;
use crate::change::tree::Node;
use crate::change::value::{Value, unquoted};

const ASSERTIONS: &[&str] = &[
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "panic",
];

pub struct Rust;

impl Language for Rust {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "rs").then(|| tree_sitter_rust::LANGUAGE.into())
    }

    fn literal(&self, node: Node) -> Option<Value> {
        let quoted = || unquoted(node.text().trim_start_matches(['b', 'c']));
        match node.kind() {
            "integer_literal" | "float_literal" => Value::number(node.text()),
            "boolean_literal" => Some(Value::Bool(node.text() == "true")),
            "string_literal" | "char_literal" => Some(Value::escaped(quoted())),
            "raw_string_literal" => Some(Value::raw(node.first().map_or("", Node::text))),
            _ => None,
        }
    }

    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        let in_macro = node.parent().is_some_and(|parent| parent.kind().starts_with("token_"));
        match node.kind() {
            "attribute_item" | "inner_attribute_item" if attributes::is_inert(node) => {
                Form::Ignored
            }
            // A macro's arguments have no structure but their punctuation.
            "," if in_macro && is_trailing(node) => Form::Ignored,
            "," | ";" if in_macro => Form::Token(node.text().to_owned()),
            "integer_literal" | "float_literal" => {
                Form::Token(node.text().replace('_', "").to_ascii_lowercase())
            }
            "block" if is_optional_block(node) => Form::Transparent,
            "{" | "}" if node.parent().is_some_and(is_optional_block) => Form::Ignored,
            // A test's last assertion means the same with or without its semicolon.
            "expression_statement"
                if node.first().is_some_and(|first| first.kind() == "macro_invocation") =>
            {
                Form::Transparent
            }
            _ => common_form(node),
        }
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        let mut items = items::collect(root, role);
        items.extend(doctests::items(root));
        items
    }

    fn failure_message<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        messages::failure_message(node).unwrap_or_default()
    }

    fn respelled(&self, text: String) -> String {
        gaps::respelled(text)
    }

    fn tables(&self) -> Tables {
        tables::TABLES
    }

    fn inline_tests(&self, root: Node) -> Vec<Range<usize>> {
        inline::spans(root)
    }

    fn doctests(&self, root: Node) -> Vec<String> {
        doctests::code(root)
    }

    fn swap_tests(&self, code: Node, donor: Node) -> Vec<Splice> {
        let mut splices = doctests::swap(code, donor);
        splices.extend(inline::swap(code, donor));
        splices
    }

    fn function_name(&self, node: Node) -> Option<String> {
        (node.kind() == "function_item")
            .then(|| qualified(node, |owner| own_name(owner).to_owned()))
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        functions.iter().flat_map(|&function| hollow::hollow(function)).collect()
    }

    fn test_only_modules(&self, path: &str, root: Node) -> Vec<String> {
        inline::test_only_modules(path, root)
    }

    fn structure(&self) -> Option<&dyn Structure> {
        Some(self)
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }

    fn modules(&self) -> Option<&dyn Modules> {
        Some(self)
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        Some(self)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }
}

/// Braces that rustfmt adds and removes around the one expression of a closure or a match arm.
fn is_optional_block(node: Node) -> bool {
    node.kind() == "block"
        && node.parent_is(&["closure_expression", "match_arm"])
        && node.only_child().is_some()
}

/// An item's name. An `impl` goes by its type's.
fn own_name<'t>(item: Node<'t>) -> &'t str {
    match item.field("type").filter(|_| item.kind() == "impl_item") {
        Some(target) => target.find(&["type_identifier"]).next().unwrap_or(target).text(),
        None => item.text_of("name"),
    }
}

/// The path from the file's root to `item`, with each step named by `name`.
fn qualified(item: Node, name: impl Fn(Node) -> String) -> String {
    let owners = item
        .ancestors()
        .filter(|owner| owner.kind().ends_with("_item") || owner.kind() == "enum_variant");
    let mut names: Vec<String> = std::iter::once(item).chain(owners).map(name).collect();
    names.reverse();
    names.join("::")
}

/// A name by which the same item can be found in another version of the file.
fn address(item: Node) -> String {
    qualified(item, |step| {
        let implemented = step.text_of("trait").split_whitespace().collect::<String>();
        format!("{} {implemented} {}", step.kind(), own_name(step))
    })
}
