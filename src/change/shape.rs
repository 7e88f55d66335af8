//! Code reduced to what it means: two pieces have the same shape if they differ only in formatting.

use std::fmt::Write;

use super::language::Form;
use super::tree::Node;

pub fn shape(node: Node) -> String {
    shape_without(node, |_| false)
}

/// The shape of `node` with some of its parts left out.
pub fn shape_without<'t>(top: Node<'t>, omit: impl Fn(Node<'t>) -> bool) -> String {
    let mut out = String::new();
    for piece in pieces(top, omit) {
        let _ = match piece {
            Piece::Open(kind) => write!(out, "({kind} "),
            Piece::Token(_, text) => write!(out, "{}:{text}", text.len()),
            Piece::Close => write!(out, ")"),
        };
    }
    out
}

/// What a shape is made of.
pub enum Piece<'t> {
    /// The start of a node of this kind.
    Open(&'t str),
    Token(Node<'t>, String),
    Close,
}

/// The pieces of `top` in document order, without comments and the nodes that `omit` names.
pub fn pieces<'t>(
    top: Node<'t>,
    omit: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Piece<'t>> {
    // `None` closes the node that was opened before its children were pushed.
    let mut pending = vec![Some(top)];
    std::iter::from_fn(move || {
        loop {
            let Some(node) = pending.pop()? else { return Some(Piece::Close) };
            if node.is_comment() || omit(node) {
                continue;
            }
            let opened = match form(node) {
                Form::Ignored => continue,
                Form::Token(text) => return Some(Piece::Token(node, text)),
                Form::Transparent => None,
                Form::Kind(kind) => Some(Piece::Open(kind)),
            };
            pending.extend(opened.as_ref().map(|_| None));
            let first = pending.len();
            pending.extend(node.tokens().map(Some));
            pending[first..].reverse();
            if opened.is_some() {
                return opened;
            }
        }
    })
}

fn form(node: Node) -> Form {
    if node.is_broken() {
        // Its spaces may be in a string.
        return Form::Token(node.text().trim().to_owned());
    }
    node.language().form(node)
}

/// The treatment of a node for which a language has no rule of its own.
pub fn common_form(node: Node) -> Form {
    if let Some(value) = node.language().literal(node) {
        // Bytes that are not UTF-8 all read alike, so only the originals tell such strings apart.
        let bytes = node.bytes(node.span());
        return Form::Token(match str::from_utf8(bytes) {
            Ok(_) => format!("{value:?}"),
            Err(_) => bytes.escape_ascii().to_string(),
        });
    }
    match node.kind() {
        // The tree's structure already says what these group and separate.
        "(" | ")" | ";" | "," | "\n" | "empty_statement" => Form::Ignored,
        "parenthesized_expression" => Form::Transparent,
        _ if node.is_leaf() => Form::Token(node.text().to_owned()),
        kind => Form::Kind(kind),
    }
}

/// A comma before a closing bracket.
pub fn is_trailing(comma: Node) -> bool {
    let next = comma.after().find(|node| !node.is_comment());
    next.is_none_or(|next| next.is(&[")", "]", "}"]))
}
