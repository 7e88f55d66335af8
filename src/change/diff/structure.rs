//! What a language must say for its files to be divided into definitions and their parts.

use serde::{Deserialize, Serialize};

use crate::change::modules::Import;
use crate::change::tree::Node;

/// Whatever a language leaves out here still counts, as a token of the part around it.
pub trait Structure {
    fn part(&self, node: Node) -> Option<PartKind>;

    /// The name that a [`PartKind::Declaration`] gives, without its owner's.
    fn declared_name(&self, node: Node) -> Option<String>;

    /// The names that a statement outside functions imports or exports. Each is a definition, so
    /// that their order and grouping do not matter.
    fn bindings(&self, node: Node) -> Option<Vec<Binding>>;

    /// How other code can come to use this function or declaration.
    fn usage(&self, definition: Node) -> Usage;

    /// Whether a framework or a macro may read this part, so that its effect does not show in
    /// what any function returns: a route, a field's type, a struct's tag.
    fn is_metadata(&self, part: Node) -> bool;

    /// Whether this step raises an error on purpose.
    fn is_refusal(&self, step: Node) -> bool;

    /// Each kind of node that binds a local variable, with the field that holds the variable.
    fn local_binders(&self) -> &'static [(&'static str, &'static str)];

    /// Whether the node, and all in it, has no effect on the program. Comments, and the annotations
    /// that the language takes out, need not be named here.
    fn is_inert(&self, _node: Node) -> bool {
        false
    }

    /// The functions that a later one of the same name replaces before anything can call them.
    fn replaced<'t>(&self, _root: Node<'t>) -> Vec<Node<'t>> {
        Vec::new()
    }

    /// Whether the node has no parts inside it.
    fn is_opaque(&self, _node: Node) -> bool {
        false
    }
}

/// A piece of code that is compared apart from the pieces within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PartKind {
    /// A statement or a branch, which can take a probe.
    Step,
    /// A statement that the compiler may evaluate, and that can therefore take no probe.
    Constant,
    /// A function's signature.
    Signature,
    /// The head of a clause, such as `except` or `case`.
    Heading,
    /// A decorator or an attribute.
    Decorator,
    /// A constant, a field, or the head of a type.
    Declaration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Usage {
    /// Only code that names it uses it.
    Named,
    /// Code outside the repository may read it, as a framework reads a setting. That is assumed
    /// where nothing in the repository names it.
    Public,
    /// It is used without being named, as an operator, an override or a hook is.
    Implicit,
}

/// One name that a file imports or exports.
pub struct Binding {
    pub name: String,
    /// The dotted path that the name stands for.
    pub target: String,
    pub is_export: bool,
    pub usage: Usage,
    /// What it loads, in a language where loading a module may be the import's whole purpose.
    pub loads: Option<Import>,
}

impl Binding {
    pub fn import((name, target): (String, String)) -> Self {
        Self { name, target, is_export: false, usage: Usage::Named, loads: None }
    }

    pub fn export(name: &str, target: &str) -> Self {
        Self { is_export: true, ..Self::import((name.into(), target.into())) }
    }

    /// An import that binds no name, and is there for what loading the module does.
    pub fn for_effect(module: &str) -> Self {
        Self { usage: Usage::Implicit, ..Self::import((module.into(), module.into())) }
    }
}

/// Whether the text names an HTTP status that turns a caller away.
pub fn is_denial(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| {
        matches!(word, "401" | "403")
            || word.ends_with("Forbidden")
            || word.ends_with("Unauthorized")
    })
}
