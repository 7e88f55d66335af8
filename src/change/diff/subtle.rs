//! Finds the small edits that drop a word which the patch puts nowhere else, add a number or
//! swap a value.

use std::collections::{HashMap, HashSet};

use super::model::{Definition, Part};
use super::pairs::Pairs;
use super::tokens::{Token, TokenKind, without_keywords};
use super::{Change, Edit};

pub struct Words<'a> {
    /// For each side, the tokens of each hunk.
    tokens: [HashMap<usize, HashSet<&'a Token>>; 2],
    /// The local variables of the new version, each with its definition's name.
    kept_locals: HashSet<(&'a str, &'a str)>,
}

impl<'a> Words<'a> {
    pub fn new(pairs: &Pairs<'a>) -> Self {
        let kept = pairs.pairs.iter().map(|[_, new]| new.definition);
        let locals = kept.flat_map(|it| it.locals.iter().map(|local| (&*it.name, &**local)));
        Self { tokens: Default::default(), kept_locals: locals.collect() }
    }

    /// Notes the part of `definition` that `change` stands for.
    pub fn note(&mut self, change: &Change, definition: &Definition, part: &'a Part) {
        let side = change.side as usize;
        // A local variable that the new version lacks was renamed, or became needless.
        let is_gone = |name: &str| {
            side == 0
                && definition.locals.contains(name)
                && !self.kept_locals.contains(&(&definition.name, name))
        };
        // Removed code that lives on in a rewrite has other keywords there.
        let counts = |token: &&Token| {
            !is_gone(&token.text) && (change.edit != Edit::Removal || token.kind != TokenKind::Mark)
        };
        let tokens = Vec::from_iter(without_keywords(&part.tokens).filter(counts));
        self.tokens[side].entry(change.hunk).or_default().extend(tokens);
    }

    pub fn forget_the_old_side(&mut self, hunk: usize) {
        self.tokens[0].remove(&hunk);
    }

    pub fn mark_subtle_edits(&self, changes: &mut [Change]) {
        let [old, new] = self.tokens.each_ref().map(|hunks| {
            HashSet::<&str>::from_iter(hunks.values().flatten().map(|token| token.text.as_str()))
        });
        let is_lost = |token: &&Token| !new.contains(&*token.text) && !token.is_only_spelling();
        let is_a_new_limit = |token: &&Token| !old.contains(&*token.text) && token.is_a_limit();
        let with = |side: usize, is_it: &dyn Fn(&&Token) -> bool| {
            let hunks = self.tokens[side].iter().filter(|(_, tokens)| tokens.iter().any(is_it));
            HashSet::<usize>::from_iter(hunks.map(|(hunk, _)| *hunk))
        };
        let subtle = &with(0, &is_lost) | &with(1, &is_a_new_limit);
        let swapping = self.hunks_that_swap_a_value();
        for change in changes {
            change.swaps_a_value = change.edit == Edit::Tweak && swapping.contains(&change.hunk);
            change.is_subtle = subtle.contains(&change.hunk)
                && !matches!(change.edit, Edit::Rewrite | Edit::NewDefinition);
        }
    }

    /// Those whose versions differ only in one number, or in one other value. The same two texts in
    /// several hunks are a key that was renamed.
    fn hunks_that_swap_a_value(&self) -> HashSet<usize> {
        let mut swaps = HashMap::<[&Token; 2], Vec<usize>>::new();
        for (hunk, new) in &self.tokens[1] {
            let Some(old) = self.tokens[0].get(hunk) else { continue };
            let unshared = [old.difference(new), new.difference(old)].map(Vec::from_iter);
            if let ([old], [new]) = (&unshared[0][..], &unshared[1][..])
                && old.is_a_value()
                && new.is_a_value()
                && old.digits().is_some() == new.digits().is_some()
            {
                swaps.entry([old, new]).or_default().push(*hunk);
            }
        }
        swaps.retain(|[old, _], hunks| {
            hunks.len() == 1 || old.digits().is_some() || old.is_only_spelling()
        });
        swaps.into_values().flatten().collect()
    }
}
