//! Python, with pytest, unittest and doctest.

mod annotations;
mod doctests;
mod effects;
mod encoding;
mod gaps;
mod harness;
mod hollow;
mod imports;
mod items;
mod library;
mod messages;
mod modules;
mod outline;
mod probes;
mod shortcuts;
mod signs;
mod structure;
mod tables;
mod toolchain;
mod usage;

use std::ops::Range;

use crate::change::Role;
use crate::change::building::Toolchain;
use crate::change::diff::Structure;
use crate::change::item::Item;
use crate::change::language::{Form, Language};
use crate::change::modules::Modules;
use crate::change::shape::common_form;
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Shortcuts};
use crate::change::tables::Tables;
use crate::change::tree::Node;
use crate::change::value::Value;

pub struct Python;

impl Language for Python {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "py").then(|| tree_sitter_python::LANGUAGE.into())
    }

    fn literal(&self, node: Node) -> Option<Value> {
        match node.kind() {
            "integer" | "float" => Value::number(node.text()),
            "true" | "false" => Some(Value::Bool(node.kind() == "true")),
            "none" => Some(Value::Nothing),
            "string" => string(node),
            "concatenated_string" => {
                let parts = node.children().map(|part| Some(string(part)?.text()?.to_owned()));
                parts.collect::<Option<String>>().map(Value::Text)
            }
            _ => None,
        }
    }

    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        match node.kind() {
            "line_continuation" | "string_end" => Form::Ignored,
            "expression_statement" if is_prose(node) => Form::Ignored,
            "argument_list" if node.role() == "superclasses" && node.first().is_none() => {
                Form::Ignored
            }
            "tuple" | "expression_list" | "tuple_pattern" | "pattern_list" => Form::Kind("tuple"),
            "string" | "concatenated_string" if prefix(node).contains('b') => {
                match common_form(node) {
                    Form::Token(text) => Form::Token(format!("b{text}")),
                    other => other,
                }
            }
            "string_start" => Form::Token(prefix(node)),
            "string_content" | "format_specifier" => Form::Token(node.text().replace("\r\n", "\n")),
            _ => common_form(node),
        }
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        let mut items = doctests::items(root);
        if role == Role::Tests {
            items.extend(items::collect(root));
        }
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

    fn inline_tests(&self, _root: Node) -> Vec<Range<usize>> {
        Vec::new()
    }

    fn doctests(&self, root: Node) -> Vec<String> {
        doctests::code(root)
    }

    fn swap_tests(&self, code: Node, donor: Node) -> Vec<Splice> {
        doctests::swap(code, donor)
    }

    fn function_name(&self, node: Node) -> Option<String> {
        match node.kind() {
            "function_definition" => Some(qualified(node, node.text_of("name"))),
            "lambda" if node.role() == "right" => {
                Some(qualified(node, node.parent()?.text_of("left")))
            }
            _ => None,
        }
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        functions.iter().filter_map(|&function| hollow::hollow(function)).collect()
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

    fn without_annotation(&self, node: Node) -> Option<Splice> {
        annotations::span(node).map(Splice::remove)
    }

    fn holds_fixtures(&self, path: &str) -> bool {
        path.rsplit('/').next() == Some("conftest.py")
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        Some(self)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn ends_lines_at_carriage_returns(&self) -> bool {
        true
    }

    fn ambiguities<'t>(&self, root: Node<'t>) -> Vec<(Node<'t>, &'static str)> {
        encoding::ambiguities(root)
    }
}

/// The letters before a string's opening quote.
fn prefix(string: Node) -> String {
    let letters = string.text().chars().take_while(char::is_ascii_alphabetic);
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

/// What stands between a string's quotes, as written.
fn inside(string: Node<'_>) -> Option<&str> {
    let (open, close) = (string.first()?, string.children().last()?);
    Some(string.source(open.span().end..close.span().start))
}

fn string(node: Node) -> Option<Value> {
    if node.has_token("interpolation") {
        return None;
    }
    let read = if prefix(node).contains('r') { Value::raw } else { Value::escaped };
    inside(node).map(read)
}

/// A string that stands alone as a statement, such as a docstring.
pub fn is_prose(statement: Node) -> bool {
    let is_plain = |node: Node| {
        node.is(&["string", "concatenated_string"])
            && node.find(&["interpolation"]).next().is_none()
    };
    statement.kind() == "expression_statement" && statement.only_child().is_some_and(is_plain)
}

/// `name` after the names of the classes and functions around `node`.
fn qualified(node: Node, name: &str) -> String {
    let owners =
        node.ancestors().filter(|owner| owner.is(&["class_definition", "function_definition"]));
    let mut names: Vec<&str> =
        std::iter::once(name).chain(owners.map(|owner| owner.text_of("name"))).collect();
    names.reverse();
    names.join(".")
}

/// The edit that makes `statement` run just before `next`, in the same block.
fn insert_before(next: Node, statement: &[u8]) -> Splice {
    let margin = next.margin();
    let separator = if margin.trim().is_empty() { format!("\n{margin}") } else { "; ".to_owned() };
    Splice::insert(next.span().start, [statement, separator.as_bytes()].concat())
}
