//! Joins the hunks that only pass the same values through other local variables.
//!
//! Extracting a variable adds a statement and tweaks another, and inlining one does the reverse.
//! No such hunk can be taken back alone, so together they are one rewrite.

use std::collections::BTreeSet;

use super::Edit;
use super::hunks::Hunk;
use super::model::Definition;
use super::tokens::{Token, TokenKind};

/// The words that declare, fill and index a variable.
const PLUMBING: [&str; 10] = ["=", ":=", "[", "]", ":", "var", "let", "const", "mut", "nonlocal"];

pub fn join(versions: [&Definition; 2], hunks: Vec<Hunk>) -> Vec<Hunk> {
    let unshared = &versions[0].locals ^ &versions[1].locals;
    let tokens = |hunk: &Hunk, side: usize| {
        Vec::from_iter(hunk.parts[side].iter().flat_map(|&at| &versions[side].parts[at].tokens))
    };
    let both = |hunk: &Hunk| [0, 1].map(|side| tokens(hunk, side)).concat();
    let is_a_variable = |token: &Token| token.is_name() && token.kind != TokenKind::Member;
    let is_unshared = |token: &Token| is_a_variable(token) && unshared.contains(&token.text);
    let is_plumbing =
        |token: &Token| token.kind == TokenKind::Mark && PLUMBING.contains(&&*token.text);

    let (mut joined, others): (Vec<_>, Vec<_>) =
        hunks.iter().partition(|hunk| both(hunk).into_iter().any(is_unshared));
    // A variable that takes over another's work may need a first value, or a declaration.
    let words = BTreeSet::from_iter(joined.iter().flat_map(|hunk| both(hunk)).map(|it| &it.text));
    let only_serves = |token: &Token| {
        is_plumbing(token)
            || words.contains(&token.text)
                && (token.kind == TokenKind::Literal || versions[1].locals.contains(&token.text))
    };
    let (serving, others): (Vec<_>, Vec<_>) = (others.into_iter())
        .partition(|hunk| hunk.edit == Edit::Addition && both(hunk).into_iter().all(only_serves));
    joined.extend(serving);

    let [old, new] = [0, 1].map(|side| {
        let all = joined.iter().flat_map(|hunk| tokens(hunk, side));
        BTreeSet::from_iter(
            all.filter(|it| !is_unshared(it) && !is_plumbing(it)).map(|it| &it.text),
        )
    });
    let parts = [0, 1].map(|side| {
        let all = BTreeSet::from_iter(joined.iter().flat_map(|hunk| &hunk.parts[side]));
        Vec::from_iter(all.into_iter().copied())
    });
    if joined.len() < 2 || old != new || parts.iter().any(Vec::is_empty) {
        return hunks;
    }
    others.into_iter().cloned().chain([Hunk::new(parts, Edit::Rewrite)]).collect()
}
