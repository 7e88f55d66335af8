//! What a language must say for its source to be probed.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::change::Node;
use crate::judge::mutants::Fault;

/// A swapped operator needs a second copy of its operands, on the same line.
const LONGEST_COPY: usize = 200;

pub trait Dialect: Sync {
    fn is_compiled(&self) -> bool {
        false
    }

    fn probe(&self, step: Node, call: Call) -> Option<Wrap>;

    /// An expression to stand beside `operand`, which reports the probe and has this truth value.
    /// A type checker must still learn from the condition what it did before.
    fn probe_giving(&self, value: bool, operand: Node, call: Call) -> Option<String>;

    fn or_and(&self) -> [&'static str; 2] {
        ["||", "&&"]
    }

    /// A condition that neither of two ordered values is the greater. Two dates may not be equal.
    fn are_level(&self, one: &str, other: &str) -> String {
        format!("({one}) <= ({other}) && ({one}) >= ({other})")
    }

    /// How this node, which is a step or lies in one, can be made wrong, other than by [`swapped`].
    fn fault(&self, node: Node) -> Option<Fault>;

    /// The edits for a fault of this node's. None if it cannot be written here.
    fn mutate(&self, node: Node, fault: Fault, call: Call) -> Vec<Wrap>;

    /// The code that the probes call. `all.number` is above that of every probe and mutant.
    fn kit(&self, root: Node, all: Call, contents: Contents) -> Vec<Wrap>;
}

pub fn of(path: &str) -> Option<&'static dyn Dialect> {
    crate::lang::of(path)?.0.probes
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Probes,
    Mutants,
}

/// Which probe or mutant a piece of added code speaks for.
#[derive(Clone, Copy)]
pub struct Call {
    /// Keeps apart the kits of files that share a namespace.
    pub file: usize,
    pub number: usize,
}

/// Text to put before and after a span. Of two on one span, the earlier goes outside.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wrap {
    pub span: Range<usize>,
    pub open: String,
    pub close: String,
}

impl Wrap {
    pub fn around(node: Node, open: impl Into<String>, close: impl Into<String>) -> Self {
        Self { span: node.span(), open: open.into(), close: close.into() }
    }

    pub fn before(node: Node, open: impl Into<String>) -> Self {
        Self::around(node, open, "")
    }

    /// Ahead of anything else that opens there.
    pub fn at(offset: usize, text: impl Into<String>) -> Self {
        Self { span: offset..usize::MAX, open: text.into(), close: String::new() }
    }

    pub fn at_end(text: impl Into<String>) -> Self {
        Self::at(usize::MAX, text)
    }
}

/// An operation with another operator in place of its own.
pub struct Swap<'t> {
    pub fault: Fault,
    pub left: &'t str,
    pub operator: &'static str,
    pub right: &'t str,
}

impl fmt::Display for Swap<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "({}) {} ({})", self.left, self.operator, self.right)
    }
}

pub fn swapped(node: Node<'_>) -> Option<Swap<'_>> {
    let kinds = ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
    let text = node.text();
    if !node.is(&kinds)
        || text.len() > LONGEST_COPY
        || text.contains(['\n', '\r'])
        || node.bytes(node.span()) != text.as_bytes()
    {
        return None;
    }
    let [left, operator, right] = node.tokens().collect::<Vec<_>>()[..] else { return None };
    // Only beside a number is it sure that both operators exist.
    let is_number = |node: Node| node.text().bytes().all(|byte| byte.is_ascii_digit());
    let is_offset = is_number(right) && !is_number(left);
    let (fault, other) = match operator.text() {
        "<" => (Fault::Boundary, "<="),
        "<=" => (Fault::Boundary, "<"),
        ">" => (Fault::Boundary, ">="),
        ">=" => (Fault::Boundary, ">"),
        "&&" => (Fault::Logic, "||"),
        "||" => (Fault::Logic, "&&"),
        "and" => (Fault::Logic, "or"),
        "or" => (Fault::Logic, "and"),
        "+" if is_offset => (Fault::Arithmetic, "-"),
        "-" if is_offset => (Fault::Arithmetic, "+"),
        _ => return None,
    };
    Some(Swap { fault, left: left.text(), operator: other, right: right.text() })
}

/// Whether this call only tells a person something, which good tests seldom check.
pub fn is_logging(call: Node) -> bool {
    crate::change::diff::is_logging(call.text_of("function"))
}

/// Whether it is only names with dots between, and so can be evaluated twice.
pub fn is_plain_place(node: Node) -> bool {
    node.text() != "_" && node.text().chars().all(|c| c.is_alphanumeric() || "._".contains(c))
}

/// Text as a string literal of Python or JavaScript, on one line.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
