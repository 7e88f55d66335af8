//! What differs between two versions of one definition.

use std::collections::{BTreeSet, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::model::{Definition, Edge, Part};
use super::structure::PartKind;
use super::tokens::{Operand, Token, TokenKind};
use super::{Edit, locals};

/// In a larger hunk, no statement is paired with its old form.
const MOST_PAIRED: usize = 100;

/// Parts that were changed together, by their indexes in each version.
#[derive(Clone, Debug)]
pub struct Hunk {
    pub parts: [Vec<usize>; 2],
    pub edit: Edit,
    /// It is written anew, and counts as a tweak only because it no longer reads one of its inputs.
    pub drops_an_input: bool,
}

pub fn hunks(versions: [&Definition; 2]) -> Vec<Hunk> {
    let [before, after] = versions.map(|definition| {
        let digests = Vec::from_iter(definition.parts.iter().map(Part::digest));
        Vec::from_iter(definition.edges.iter().map(|edge| (digests[edge.part], edge.is_end)))
    });
    let (mut all, mut changed, mut renested) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        if operation.tag() == DiffTag::Equal {
            continue;
        }
        let ranges = [operation.old_range(), operation.new_range()];
        let edges = [0, 1].map(|side| &versions[side].edges[ranges[side].clone()]);
        let parts = |edges: &[Edge], is_end| {
            Vec::from_iter(edges.iter().filter(|edge| edge.is_end == is_end).map(|edge| edge.part))
        };
        let starts = edges.map(|edges| parts(edges, false));
        changed.extend(starts[1].iter().copied());
        renested.extend(parts(edges[1], true));
        all.extend(split(versions, starts));
    }
    // A block that ends elsewhere now holds other statements.
    let renested = renested.difference(&changed);
    all.extend(renested.map(|&part| Hunk::new([vec![], vec![part]], Edit::Rewrite)));
    let still_read =
        BTreeSet::from_iter(changed.iter().flat_map(|&at| versions[1].parts[at].names()));
    let inputs = inputs(versions);
    for hunk in all.iter_mut().filter(|hunk| hunk.edit == Edit::Rewrite) {
        let mut read = hunk.parts[0].iter().flat_map(|&at| variables(&versions[0].parts[at]));
        if read.any(|name| inputs.contains(name) && !still_read.contains(name)) {
            (hunk.edit, hunk.drops_an_input) = (Edit::Tweak, true);
        }
    }
    locals::join(versions, all)
}

fn variables(part: &Part) -> impl Iterator<Item = &str> {
    let tokens = part.tokens.iter().filter(|token| token.kind == TokenKind::Variable);
    tokens.map(|token| token.text.as_str())
}

/// The parameters and local variables that both versions have.
fn inputs(versions: [&Definition; 2]) -> BTreeSet<&str> {
    let [old, new] = versions.map(|definition| {
        let signatures = definition.parts.iter().filter(|part| part.kind == PartKind::Signature);
        let locals = definition.locals.iter().map(String::as_str);
        BTreeSet::from_iter(signatures.flat_map(variables).chain(locals))
    });
    &old & &new
}

/// Takes each statement that is only tweaked out of the hunk, so that it needs its own evidence.
fn split(versions: [&Definition; 2], [old, mut new]: [Vec<usize>; 2]) -> Vec<Hunk> {
    let (mut all, mut unpaired, mut next) = (Vec::new(), Vec::new(), 0);
    let (is_small, is_even) = (old.len().max(new.len()) <= MOST_PAIRED, old.len() == new.len());
    for one in old {
        let is_its_tweak = |&other: &usize| {
            let (before, after) = (&versions[0].parts[one], &versions[1].parts[other]);
            let kept = before.tokens.iter().zip(&after.tokens).filter(|(a, b)| a == b).count();
            before.kind == after.kind
                && (before.syntax == after.syntax && kept * 2 >= before.tokens.len()
                    || is_even && edit(versions, &[vec![one], vec![other]]) == Edit::Tweak)
        };
        match new[next..].iter().position(|other| is_small && is_its_tweak(other)) {
            Some(offset) => {
                next += offset;
                all.push(Hunk::new([vec![one], vec![new.remove(next)]], Edit::Tweak));
            }
            None => unpaired.push(one),
        }
    }
    let parts = [unpaired, new];
    if parts.iter().any(|side| !side.is_empty()) {
        let edit = edit(versions, &parts);
        all.push(Hunk::new(parts, edit));
    }
    all
}

fn edit(versions: [&Definition; 2], parts: &[Vec<usize>; 2]) -> Edit {
    let [old, new] = [0, 1].map(|side| tokens(versions[side], &parts[side]));
    let [before, after] = [0, 1]
        .map(|side| Vec::from_iter(parts[side].iter().map(|&at| versions[side].parts[at].syntax)));
    match parts {
        [old, _] if old.is_empty() => Edit::Addition,
        [_, new] if new.is_empty() => Edit::Removal,
        _ if before == after || is_within(&old, &new) || is_within(&new, &old) => Edit::Tweak,
        [one, other] if one.len() + other.len() == 2 && is_within_but_one(&old, &new) => {
            Edit::Tweak
        }
        _ => Edit::Rewrite,
    }
}

fn tokens<'d>(definition: &'d Definition, parts: &[usize]) -> Vec<&'d Token> {
    parts.iter().flat_map(|&at| &definition.parts[at].tokens).collect()
}

/// Whether `whole` has all of `some`, in their order.
fn is_within(some: &[&Token], whole: &[&Token]) -> bool {
    let mut rest = whole.iter();
    some.iter().all(|wanted| rest.any(|token| token.text == wanted.text))
}

/// Whether `whole` has all of `some` but one variable, as when another function is called in its place.
fn is_within_but_one(some: &[&Token], whole: &[&Token]) -> bool {
    let is_gone = |token: &&&Token| {
        token.kind == TokenKind::Variable && whole.iter().all(|it| it.text != token.text)
    };
    let kept = Vec::from_iter(some.iter().filter(|token| !is_gone(token)).copied());
    kept.len() + 1 == some.len() && kept.len() > 2 && is_within(&kept, whole)
}

impl Hunk {
    pub fn new(parts: [Vec<usize>; 2], edit: Edit) -> Self {
        Self { parts, edit, drops_an_input: false }
    }

    /// The operands that this side adds to a condition which the other side has without them.
    pub fn own_operands<'d>(&self, versions: [&'d Definition; 2], side: usize) -> Vec<&'d Operand> {
        let [own, other] = [side, 1 - side].map(|side| tokens(versions[side], &self.parts[side]));
        if other.is_empty() || !is_within(&other, &own) {
            return Vec::new();
        }
        let is_new = |operand: &&Operand| {
            let wanted = Vec::from_iter(&operand.tokens);
            !wanted.is_empty() && !other.windows(wanted.len()).any(|run| run == wanted)
        };
        let parts = self.parts[side].iter().map(|&at| &versions[side].parts[at]);
        parts.flat_map(|part| &part.operands).filter(is_new).collect()
    }

    /// The new operands that may be skipped, and have a field or a value that the old code lacks.
    pub fn edited_operands<'d>(&self, versions: [&'d Definition; 2]) -> Vec<&'d Operand> {
        let old = HashSet::<_>::from_iter(tokens(versions[0], &self.parts[0]));
        let is_new = |token: &Token| {
            matches!(token.kind, TokenKind::Member | TokenKind::Literal)
                && !token.is_only_spelling()
                && !old.contains(token)
        };
        let all = self.parts[1].iter().flat_map(|&at| &versions[1].parts[at].skippable_operands);
        all.filter(|it| !old.is_empty() && it.tokens.iter().any(is_new)).collect()
    }

    /// The old operands of a rewrite that read a field or a method which the new code never names.
    pub fn lost_operands<'d>(
        &self,
        old: &'d Definition,
        named: &HashSet<&str>,
    ) -> Vec<&'d Operand> {
        let is_lost =
            |token: &Token| token.kind == TokenKind::Member && !named.contains(&*token.text);
        let operands = self.parts[0].iter().flat_map(|&at| &old.parts[at].operands);
        operands.filter(|it| self.edit == Edit::Rewrite && it.tokens.iter().any(is_lost)).collect()
    }
}
