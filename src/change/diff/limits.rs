//! Finds the comparisons of order that a patch states in another way.
//!
//! `count > 9` and `10 - count < 0` agree everywhere but at one value, so calls that agree say
//! nothing unless one of them had the two sides of the old comparison equal.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::model::Part;
use super::tokens::{Operand, Token, TokenKind, first_line, tokens_of};
use super::{Change, Edit};
use crate::change::tree::Node;

const MOST_IN_A_PART: usize = 16;
/// An old comparison is sought among so many new ones that have no exact twin.
const MOST_RESTATED: usize = 200;
/// A probe evaluates the sides again, so it may call only these.
const PURE_FUNCTIONS: [&str; 12] = [
    "abs", "count", "float", "int", "len", "length", "max", "min", "size", "split", "strip", "trim",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    /// The [`Node::id`] of its operator.
    node: usize,
    line: usize,
    text: String,
    /// `a` and `b` of `a < b`, or of `a >= b`, which draws the same line.
    sides: [Vec<Token>; 2],
    is_strict: bool,
    is_pure: bool,
}

/// What stands on each side of the node, if it is an operator of order.
pub fn compared_by(operator: Node<'_>) -> Option<[Node<'_>; 2]> {
    let is_one = ["<", "<=", ">", ">="].contains(&operator.kind())
        && operator.parent_is(&["binary_expression", "comparison_operator"]);
    let is_code = |node: &Node| !node.is_comment();
    is_one.then(|| Some([operator.before().find(is_code)?, operator.after().find(is_code)?]))?
}

pub fn limits<'t>(nodes: impl Iterator<Item = Node<'t>>) -> Vec<Limit> {
    let limit = |operator: Node<'t>| {
        let [left, right] = compared_by(operator)?;
        let text = operator.source(left.span().start..right.span().end);
        let sides =
            if ["<", ">="].contains(&operator.kind()) { [left, right] } else { [right, left] };
        Some(Limit {
            node: operator.id(),
            line: operator.line(),
            text: first_line(text),
            sides: sides.map(tokens_of),
            is_strict: !operator.kind().ends_with('='),
            is_pure: sides.into_iter().all(is_pure),
        })
    };
    nodes.filter_map(limit).take(MOST_IN_A_PART).collect()
}

fn is_pure(side: Node) -> bool {
    const ACTS: [&str; 8] =
        ["await", "yield", "update", "assignment", "named_expression", "macro", "new_", "try_"];
    let acts = |node: Node| match node.kind() {
        "call" | "call_expression" | "method_invocation" => {
            let callee = node.field("function").or(node.field("name")).map(Node::text);
            !callee
                .and_then(|it| it.rsplit('.').next())
                .is_some_and(|it| PURE_FUNCTIONS.contains(&it))
        }
        "<-" | "&&" | "||" | "and" | "or" => true,
        kind => ACTS.iter().any(|it| kind.contains(it)),
    };
    !side.text().contains(['\n', '\r']) && !side.walk().any(acts)
}

/// The comparisons in the changed parts of a patch.
#[derive(Default)]
pub struct Limits<'a> {
    /// For each side, each with the number of its change.
    all: [Vec<(usize, &'a Limit)>; 2],
    words: [HashSet<&'a str>; 2],
}

impl<'a> Limits<'a> {
    pub fn note(&mut self, side: usize, change: usize, part: &'a Part) {
        self.all[side].extend(part.limits.iter().map(|limit| (change, limit)));
        self.words[side].extend(part.tokens.iter().map(|token| token.text.as_str()));
    }

    /// The old ones that give way to one which may draw its line elsewhere, each with its change.
    pub fn restated(&self, changes: &[Change]) -> Vec<(usize, Operand)> {
        let [old, new] = [0, 1].map(|side| self.without_a_twin(side));
        let is_restated = |(at, limit): &(usize, &Limit)| {
            let is_near = |change: &Change| {
                change.definition == changes[*at].definition || change.edit == Edit::NewDefinition
            };
            let new = new.iter().take(MOST_RESTATED).filter(|it| is_near(&changes[it.0]));
            limit.is_pure
                && new.clone().next().is_some()
                && !new.clone().any(|(_, other)| self.draw_one_line([limit, other]))
        };
        let operand = |(at, limit): (usize, &Limit)| {
            let Limit { node, line, text, .. } = limit.clone();
            (at, Operand { node, line, text, tokens: Vec::new() })
        };
        old.into_iter().filter(is_restated).map(operand).collect()
    }

    fn without_a_twin(&self, side: usize) -> Vec<(usize, &'a Limit)> {
        let mut others = HashMap::<_, usize>::new();
        self.all[1 - side].iter().for_each(|(_, it)| *others.entry(&it.sides).or_default() += 1);
        let mut own = self.all[side].clone();
        own.retain(|(_, it)| {
            let left = others.get_mut(&it.sides).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        });
        own
    }

    /// Whether one only gives a name to a side of the other, or moves a term across.
    fn draw_one_line(&self, pair @ [old, new]: [&Limit; 2]) -> bool {
        let is_named = |at: usize, side: usize| {
            let (name, full) = (&pair[side].sides[at], &pair[1 - side].sides[at]);
            name.iter().all(|it| it.is_name() || [".", "::"].contains(&&*it.text))
                && words(full).iter().all(|word| self.words[side].contains(word))
        };
        let is_alike = |at| old.sides[at] == new.sides[at] || is_named(at, 0) || is_named(at, 1);
        let [before, after] = pair.map(|it| it.sides.each_ref().map(|side| words(side)));
        let is_rearranged = old.is_strict == new.is_strict
            && !before.contains(&after[0])
            && &before[0] | &before[1] == &after[0] | &after[1];
        let is_turned = (0..2).any(|at| old.sides[at] == new.sides[1 - at]);
        !is_turned && (0..2).all(is_alike) || is_rearranged
    }
}

fn words(tokens: &[Token]) -> BTreeSet<&str> {
    tokens.iter().filter(|it| it.kind != TokenKind::Mark).map(|it| it.text.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use crate::change::diff::Anchor;
    use crate::change::diff::fixtures::in_file;

    fn restated(path: &str, old: &str, new: &str) -> Vec<String> {
        let changes = in_file(path, old, new).into_iter();
        changes.filter(|it| matches!(it.anchor, Some(Anchor::Limit(_)))).map(|it| it.text).collect()
    }

    #[test]
    fn only_a_comparison_that_may_draw_its_line_elsewhere_is_restated() {
        let old = "return a.n > 9";
        for (old, new, is_restated) in [
            (old, "return a.n >= 9", true),
            (old, "return a.n < 9", true),
            (old, "return a.n >= 10", true),
            (old, "return a.m > 9", true),
            (old, "return a.n + 1 > 9", true),
            (old, "left = 9 - a.n\n return left <= 0", true),
            (old, "n = a.n\n return n >= 9", true),
            (old, "return over(a.n)\ndef over(n):\n return n >= 9", true),
            (old, "return 9 < a.n", false),
            (old, "return not a.n <= 9", false),
            (old, "n = a.n\n return n > 9", false),
            (old, "return a.n > MOST\nMOST = 9", false),
            (old, "return over(a.n)\ndef over(n):\n return n > 9", false),
            (old, "return a.n not in range(10)", false),
            ("return a.now - a.made > 9", "return a.now > a.made + 9", false),
            ("return 0 <= a.n < 9", "return a.n >= 0 and a.n < 9", false),
            ("return next(a) > 9", "return next(a) >= 10", false),
        ] {
            let [old, new] = [old, new].map(|body| format!("def f(a):\n {body}\n"));
            assert_eq!(!restated("a.py", &old, &new).is_empty(), is_restated, "{new}");
        }
    }

    #[test]
    fn a_restated_limit_is_known_in_each_language() {
        for (path, source) in [
            ("a.ts", "function f(a: Set<number>) {\n return a.size @;\n}\n"),
            ("a.go", "package p\nfunc f(a T) bool {\n return a.size @\n}\n"),
            ("a.rs", "fn f(a: T) -> bool {\n a.size @\n}\n"),
        ] {
            let [old, new] = ["> 9", ">= 10"].map(|it| source.replace('@', it));
            assert_eq!(restated(path, &old, &new), ["a.size > 9"], "{path}");
        }
    }
}
