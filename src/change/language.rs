//! What a language must say about its files.

use std::ops::Range;

use super::building::Toolchain;
use super::diff::Structure;
use super::item::Item;
use super::modules::Modules;
use super::shape::common_form;
use super::splice::Splice;
use super::suspicion::{Dialect, Shortcuts};
use super::tables::Tables;
use super::tree::Node;
use super::value::Value;
use super::{Role, unread};

pub trait Language: Sync {
    /// The grammar for a file name's extension, if it is one of this language's.
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language>;

    /// The value of a literal. Arithmetic and named constants are folded elsewhere.
    fn literal(&self, _node: Node) -> Option<Value> {
        None
    }

    /// How a node counts when two pieces of code are compared.
    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        common_form(node)
    }

    /// The file's test code, piece by piece.
    fn items(&self, root: Node, role: Role) -> Vec<Item>;

    /// The arguments that only word a failure, if `node` is an assertion or reports a failure.
    fn failure_message<'t>(&self, _node: Node<'t>) -> Vec<Node<'t>> {
        Vec::new()
    }

    fn tables(&self) -> Tables {
        unread::TABLES
    }

    /// The inline tests of a source file that are code rather than documentation.
    fn inline_tests(&self, _root: Node) -> Vec<Range<usize>> {
        Vec::new()
    }

    /// The code of each doctest, as a file of this language.
    fn doctests(&self, _root: Node) -> Vec<String> {
        Vec::new()
    }

    /// The edits that give `code` the inline tests of `donor`.
    fn swap_tests(&self, _code: Node, _donor: Node) -> Vec<Splice> {
        Vec::new()
    }

    /// The qualified name of the function that `node` defines, if it defines one.
    fn function_name(&self, node: Node) -> Option<String>;

    /// The edits that make these functions of one file return an empty value.
    fn hollow(&self, functions: &[Node]) -> Vec<Splice>;

    fn test_only_modules(&self, _path: &str, _root: Node) -> Vec<String> {
        Vec::new()
    }

    fn dialect(&self) -> &dyn Dialect;

    fn shortcuts(&self) -> &dyn Shortcuts {
        &unread::Unread
    }

    /// `None` for a language of which only the tests and the functions are read.
    fn modules(&self) -> Option<&dyn Modules> {
        None
    }

    /// `None` for a language whose changes are not told apart, and so take no probes.
    fn structure(&self) -> Option<&dyn Structure> {
        None
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        None
    }

    /// The text, at the same offsets, with whatever the grammar cannot read spelled so that it can.
    /// It is used for a file that does not parse as it stands. Nodes keep their original text.
    fn respelled(&self, text: String) -> String {
        text
    }

    /// The edit that takes out a type annotation, if `node` is one that no running code can see.
    fn without_annotation(&self, _node: Node) -> Option<Splice> {
        None
    }

    /// Whether the runner loads this file for the fixtures that tests may ask for by name.
    fn holds_fixtures(&self, _path: &str) -> bool {
        false
    }

    /// Code in another language that the file holds.
    fn embedded_code<'t>(&self, _root: Node<'t>) -> Vec<&'t str> {
        Vec::new()
    }

    /// Whether a carriage return ends a line even when no line feed follows it.
    fn ends_lines_at_carriage_returns(&self) -> bool {
        false
    }

    /// The places where the language's own tools may read another program than the grammar does.
    fn ambiguities<'t>(&self, _root: Node<'t>) -> Vec<(Node<'t>, &'static str)> {
        Vec::new()
    }
}

/// How a node counts in a comparison that ignores formatting.
pub enum Form<'t> {
    /// Not at all.
    Ignored,
    /// Only through its children.
    Transparent,
    /// As this kind of node, with its children.
    Kind(&'t str),
    /// As this text alone.
    Token(String),
}

pub fn of(path: &str) -> Option<(&'static dyn Language, tree_sitter::Language)> {
    crate::lang::of(path).map(|(support, grammar)| (support.language, grammar))
}
