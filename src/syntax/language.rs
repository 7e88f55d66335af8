//! What a language must say about its files.

use std::ops::Range;

use super::item::Item;
use super::splice::Splice;
use super::suspicion::Dialect;
use super::tables::Tables;
use super::tree::Node;
use super::value::Value;
use super::{LANGUAGES, Role};

pub trait Language: Sync {
    /// The grammar for a file name's extension, if it is one of this language's.
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language>;

    /// The value of a literal. Arithmetic and named constants are folded elsewhere.
    fn literal(&self, node: Node) -> Option<Value>;

    /// How a node counts when two pieces of code are compared.
    fn form<'t>(&self, node: Node<'t>) -> Form<'t>;

    /// The file's test code, piece by piece.
    fn items(&self, root: Node, role: Role) -> Vec<Item>;

    fn tables(&self) -> Tables;

    /// The inline tests of a source file that are code rather than documentation.
    fn inline_tests(&self, root: Node) -> Vec<Range<usize>>;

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
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES.iter().find_map(|language| Some((*language, language.grammar(extension)?)))
}
