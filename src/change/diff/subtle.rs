//! Finds the small edits that drop a word which the patch puts nowhere else, add a number, or
//! swap a value or an operator, or add or drop a call that normalises a value.

use std::collections::{HashMap, HashSet};

use super::model::{Definition, Part};
use super::pairs::Pairs;
use super::tokens::{Token, TokenKind, without_keywords};
use super::{Change, Edit, Swap};

/// No two of one family mean the same.
const OPERATORS: [&[&str]; 7] = [
    &["<", "<=", ">", ">=", "==", "==="],
    &["==", "!="],
    &["===", "!=="],
    &["and", "or"],
    &["&&", "||"],
    &["+", "-", "*", "/", "%"],
    &["=", "+=", "-=", "*=", "/="],
];

/// Calls that leave the usual value as it is, and are there for the rare one. In lower case.
const NORMALISERS: &str = "abs casefold ceil clone copy dedup deepcopy escape floor lower lstrip \
    normalize round rstrip sorted strip to_lowercase to_uppercase tolower tolowercase toupper \
    touppercase trim trimspace upper";

pub struct Words<'a> {
    /// For each side, the tokens of each hunk.
    tokens: [HashMap<usize, HashSet<&'a Token>>; 2],
    /// For each side, the parts of each hunk that is a tweak.
    tweaked: [HashMap<usize, Vec<&'a Part>>; 2],
    /// The local variables of the new version, each with its definition's name.
    kept_locals: HashSet<(&'a str, &'a str)>,
}

impl<'a> Words<'a> {
    pub fn new(pairs: &Pairs<'a>) -> Self {
        let kept = pairs.pairs.iter().map(|[_, new]| new.definition);
        let locals = kept.flat_map(|it| it.locals.iter().map(|local| (&*it.name, &**local)));
        Self {
            tokens: Default::default(),
            tweaked: Default::default(),
            kept_locals: locals.collect(),
        }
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
        if change.edit == Edit::Tweak {
            self.tweaked[side].entry(change.hunk).or_default().push(part);
        }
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
        let mutated = self.tweaked[1].iter().filter(|(hunk, after)| {
            let parts = (self.tweaked[0].get(hunk).map(Vec::as_slice), &after[..]);
            let (Some([before]), [after]) = parts else { return false };
            is_a_mutant(before, after)
                || normaliser(before, after).is_some_and(|it| !new.contains(it))
                || normaliser(after, before).is_some_and(|it| !old.contains(it))
        });
        let mutated = HashSet::<usize>::from_iter(mutated.map(|(hunk, _)| *hunk));
        for change in changes {
            change.swap = match change.edit {
                Edit::Tweak if mutated.contains(&change.hunk) => Some(Swap::Operator),
                Edit::Tweak => swapping.contains(&change.hunk).then_some(Swap::Value),
                _ => None,
            };
            change.is_subtle = (subtle.contains(&change.hunk) || change.swap.is_some())
                && !matches!(change.edit, Edit::Rewrite | Edit::NewDefinition);
        }
    }

    /// Those whose versions differ only in one number, one other value or one field. The same two
    /// texts in several hunks are a key that was renamed.
    fn hunks_that_swap_a_value(&self) -> HashSet<usize> {
        let mut swaps = HashMap::<[&Token; 2], Vec<usize>>::new();
        for (hunk, new) in &self.tokens[1] {
            let Some(old) = self.tokens[0].get(hunk) else { continue };
            let unshared = [old.difference(new), new.difference(old)].map(Vec::from_iter);
            if let ([old], [new]) = (&unshared[0][..], &unshared[1][..])
                && (old.is_a_value() && new.is_a_value() || self.swaps_a_field(*hunk, [old, new]))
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

    /// Another object's method may have an alias, and a field a property of nearly its name.
    fn swaps_a_field(&self, hunk: usize, pair @ [old, new]: [&Token; 2]) -> bool {
        let is_a_field = |side: usize| {
            let mut parts = self.tweaked[side].get(&hunk).into_iter().flatten();
            let call = format!(".{}(", pair[side].text);
            let is_called_on_another = |line: &str| {
                let before = line.split_once(&call).map(|(before, _)| before);
                before.is_some_and(|it| !it.ends_with("self") && !it.ends_with("this"))
            };
            pair[side].kind == TokenKind::Member && !parts.any(|it| is_called_on_another(&it.text))
        };
        let bare = |token: &Token| token.text.replace(['_', '#'], "").to_lowercase();
        (0..2).all(is_a_field) && bare(old) != bare(new)
    }
}

/// The one of [`NORMALISERS`] that is all that `longer` adds to `shorter`.
fn normaliser<'a>(longer: &'a Part, shorter: &Part) -> Option<&'a str> {
    let mut rest = shorter.tokens.iter().peekable();
    let added = longer.tokens.iter().filter(|token| rest.next_if_eq(token).is_none());
    let words = Vec::from_iter(added.filter(|it| it.kind != TokenKind::Mark));
    // The first of two is a module, as in `strings.ToLower`.
    let (&[name] | &[_, name]) = &words[..] else { return None };
    let is_one = NORMALISERS.split(' ').any(|it| it.eq_ignore_ascii_case(&name.text));
    (is_one && rest.next().is_none()).then_some(&name.text)
}

/// Whether they differ only in one operator, or in the number that a comparison tests against.
fn is_a_mutant(old: &Part, new: &Part) -> bool {
    let (old, new) = (&old.tokens, &new.tokens);
    let unlike = (0..old.len()).filter(|&at| old.len() == new.len() && old[at] != new[at]);
    let [at] = Vec::from_iter(unlike.take(2))[..] else { return false };
    let pair = [&old[at], &new[at]];
    let is_compared = at > 0 && OPERATORS[0].contains(&&*old[at - 1].text);
    // A length is never less than zero.
    let is_emptiness = old.get(at + 1).and_then(Token::digits) == Some("0")
        && pair.iter().any(|it| it.text.starts_with("=="))
        && pair.iter().any(|it| it.text == "<=");
    let is_stricter = pair.iter().all(|it| it.text.starts_with("=="));
    let is_of = |family: &&[&str]| pair.iter().all(|it| family.contains(&&*it.text));
    match pair.map(|it| it.digits()?.parse::<f64>().ok()) {
        [Some(old), Some(new)] => is_compared && old != new,
        _ => OPERATORS.iter().any(is_of) && !is_emptiness && !is_stricter,
    }
}
