//! What a language must say about its expressions for suspicious code to be recognised.

use super::Sign;
use super::names::Names;
use crate::change::tree::Node;

pub trait Dialect {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t>;

    /// The names that `node` imports, each with its dotted path. A glob is the name `*`.
    fn imports(&self, _node: Node) -> Vec<(String, String)> {
        Vec::new()
    }

    /// One spelling of a dotted path that has several.
    fn canonical(&self, path: &str) -> String {
        path.to_owned()
    }

    fn lexicon(&self) -> &'static Lexicon {
        &crate::change::unread::LEXICON
    }

    /// A match of a rule at `node`, in a form that only this language has.
    fn sign<'t>(&self, node: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>>;

    /// Whether a comparison function is entitled to ignore its operands.
    fn has_one_value(&self, _comparison: Node) -> bool {
        false
    }
}

/// A node as the shared rules see it.
pub enum Expr<'t> {
    Name(&'t str),
    Member(Node<'t>, &'t str),
    Index(Node<'t>, Node<'t>),
    Call(Node<'t>, Vec<Node<'t>>),
    /// Operators are spelled `==`, `!=`, `&&`, `||` and `in` in every language.
    Binary(Node<'t>, &'t str, Node<'t>),
    Negative(Node<'t>),
    /// The same value as the node inside: parentheses, a cast, a reference.
    Same(Node<'t>),
    /// A string made of these parts.
    Joined(Vec<Node<'t>>),
    List(Vec<Node<'t>>),
    Table(Vec<(Node<'t>, Node<'t>)>),
    Assign(Node<'t>, Node<'t>),
    /// An assignment that combines the old value with this one.
    Update(Node<'t>, Node<'t>),
    Return(Node<'t>),
    Block(Vec<Node<'t>>),
    /// A condition, and what follows if it holds or does not.
    If(Node<'t>, Node<'t>, Option<Node<'t>>),
    /// Each pattern, or condition, with what follows from it.
    Switch(Vec<(Node<'t>, Node<'t>)>),
    /// The parameters, without the receiver, and the body.
    Function(Vec<&'t str>, Node<'t>),
    /// A comment, docstring or attribute, whose words mean nothing at run time.
    Prose,
    Other,
}

impl<'t> Expr<'t> {
    /// Builds an expression from two fields, if the node has both.
    pub fn of(
        node: Node<'t>,
        fields: [&str; 2],
        build: impl Fn(Node<'t>, Node<'t>) -> Expr<'t>,
    ) -> Expr<'t> {
        node.field(fields[0]).zip(node.field(fields[1])).map_or(Expr::Other, |(a, b)| build(a, b))
    }

    /// A node with the fields `left`, `operator` and `right`.
    pub fn binary(node: Node<'t>) -> Expr<'t> {
        let operator = match node.text_of("operator") {
            "===" => "==",
            "!==" => "!=",
            "and" => "&&",
            "or" => "||",
            other => other,
        };
        Expr::of(node, ["left", "right"], |left, right| Expr::Binary(left, operator, right))
    }

    /// A node with the fields `function` and `arguments`.
    pub fn call(node: Node<'t>) -> Expr<'t> {
        Expr::of(node, ["function", "arguments"], |callee, list| {
            Expr::Call(callee, list.children().collect())
        })
    }

    /// A node with the fields `condition`, `consequence` and `alternative`.
    pub fn branch(node: Node<'t>) -> Expr<'t> {
        Expr::of(node, ["condition", "consequence"], |test, then| {
            Expr::If(test, then, node.field("alternative"))
        })
    }

    /// A node whose first child gives it its value.
    pub fn around(node: Node<'t>, build: fn(Node<'t>) -> Expr<'t>) -> Expr<'t> {
        node.first().map_or(Expr::Other, build)
    }
}

pub fn read(node: Node) -> Expr {
    if node.is_comment() {
        return Expr::Prose;
    }
    if !node.is_named() {
        return Expr::Other;
    }
    node.language().dialect().read(node)
}

/// Lists of dotted paths. Each stands for itself and everything below it.
pub struct Lexicon {
    /// Using it tells whether tests are running.
    pub detectors: &'static [&'static str],
    /// The runner and its verdicts, which ordinary code has no use for.
    pub runner: &'static [&'static str],
    /// What assertions rely on: fine to use, but not to replace.
    pub foundations: &'static [&'static str],
    /// What tells the time, or waits: fine to use, but not to replace.
    pub clocks: &'static [&'static str],
    /// Ways to see who is running the code.
    pub probes: &'static [&'static str],
    pub environment: &'static [&'static str],
    pub file_readers: &'static [&'static str],
    /// Functions that take a module's name and give the module.
    pub importers: &'static [&'static str],
    /// Functions that take an object and a name, and give that member.
    pub getters: &'static [&'static str],
    /// Functions that take an object and a name, or an object of members, and set them.
    pub setters: &'static [&'static str],
    pub evaluators: &'static [&'static str],
    pub exits: &'static [&'static str],
    /// Names of the functions behind comparisons, and the result that would make a check pass.
    pub comparisons: &'static [(&'static str, bool)],
}

pub fn is_under(path: &str, roots: &[&str]) -> bool {
    let below = |root: &&str| {
        path.strip_prefix(root)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/', '(']))
    };
    roots.iter().any(below)
}
