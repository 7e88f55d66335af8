//! Valid syntax that a grammar lacks. A known gap is respelled so that the grammar reads it, and
//! the effect of any other is kept to the statement that holds it.

use super::suspicion::{Expr, read};
use super::tree::Node;

/// How far a respelling may look ahead or behind, in bytes. This keeps its cost linear.
const WINDOW: usize = 400;

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Overwrites `text` wherever `start` occurs other than in the middle of a word. `respell` is given
/// the text before the occurrence and the text from it on, and returns what to write over the latter.
pub fn overwrite(
    text: String,
    start: &str,
    respell: impl Fn(&str, &str) -> Option<String>,
) -> String {
    let mut respelled = text.clone();
    for (at, _) in text.match_indices(start) {
        let before = &text[text.floor_char_boundary(at.saturating_sub(WINDOW))..at];
        let rest = &text[at..text.floor_char_boundary(at + WINDOW)];
        let is_inside_a_word =
            before.ends_with(is_word_character) && start.starts_with(is_word_character);
        if !is_inside_a_word
            && let Some(spelling) = respell(before, rest)
            && rest.is_char_boundary(spelling.len())
        {
            respelled.replace_range(at..at + spelling.len(), &spelling);
        }
    }
    respelled
}

/// The same, for a fixed spelling.
pub fn replace(text: String, start: &str, spelling: &str) -> String {
    overwrite(text, start, |_, _| Some(spelling.to_owned()))
}

/// The statements and members that hold a syntax error, apart from those nested in another such.
pub fn broken_statements(root: Node<'_>) -> Vec<Node<'_>> {
    let is_statement = |node: &Node| {
        node.parent().is_none_or(|outer| {
            outer == root || outer.role() == "body" || matches!(read(outer), Expr::Block(_))
        })
    };
    let holders = root
        .outermost(Node::is_broken)
        .filter_map(|error| std::iter::once(error).chain(error.ancestors()).find(is_statement));
    let mut holders: Vec<Node> = holders.collect();
    holders.sort_by_key(|holder| holder.id());
    holders.dedup_by(|next, kept| kept.contains(*next));
    holders
}

/// Whether the parser may have lost the bounds of statements at this error, so that it could have
/// swallowed a whole one.
pub fn may_hide_a_statement(error: Node) -> bool {
    const BRACKETS: [char; 4] = ['(', ')', '{', '}'];
    error.kind().contains(BRACKETS)
        || error.text().contains(BRACKETS)
        || error.text().contains([';', '\n'])
}
