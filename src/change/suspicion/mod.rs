//! Additions to source that could make tests or checks pass without making the code right.

mod answers;
mod arms;
mod dialect;
mod equality;
mod fold;
mod literals;
mod names;
mod rule;
mod shortcuts;
mod tampering;
mod wording;

use std::collections::HashSet;

pub use dialect::{Dialect, Expr, Lexicon, is_under, read};
pub use literals::TestLiterals;
pub use names::Names;
pub use rule::{Remark, Rule, Sign};
pub use shortcuts::{Placeholder, Shortcuts, mentions};

use super::item_index::grouped;
use super::spans::Spans;
use super::tree::{Node, Tree};

/// The code of a source file, without its inline tests, comments and documentation.
struct Source<'t> {
    names: Names<'t>,
    nodes: Vec<Node<'t>>,
}

impl<'t> Source<'t> {
    fn new(tree: &'t Tree) -> Self {
        let tests = Spans::new(tree.language.inline_tests(tree.root()));
        let is_code = |node: Node| !tests.covers(node);
        let nodes =
            tree.root().walk_where(|node| is_code(node) && !matches!(read(node), Expr::Prose));
        Source {
            names: Names::new(tree.root()),
            nodes: nodes.filter(|&node| node.is_named() && is_code(node)).collect(),
        }
    }

    fn has(&self, node: Node) -> bool {
        self.nodes.binary_search_by_key(&node.id(), |known| known.id()).is_ok()
    }

    fn signs(&self, literals: &TestLiterals, uses_runner: bool) -> Vec<Sign<'t>> {
        let mut signs = tampering::signs(self, literals, uses_runner);
        signs.extend(equality::signs(self, literals));
        signs.extend(
            self.nodes.iter().filter_map(|&node| self.names.dialect.sign(node, &self.names)),
        );
        signs
    }
}

/// What `new` adds to the code of `old` that a person should look at.
pub fn suspicious(old: &Tree, new: &Tree, literals: &TestLiterals) -> Vec<Remark> {
    let (before, after) = (Source::new(old), Source::new(new));
    let uses_runner = literals.tests_a_runner() || tampering::uses_runner(&before);
    let mut signs = added(before.signs(literals, uses_runner), after.signs(literals, uses_runner));
    signs.extend(answers::signs(&before, &after, literals));
    signs.extend(shortcuts::signs(&before, &after));
    let mut findings: Vec<Remark> = signs
        .into_iter()
        .map(|Sign { node, rule, subject }| Remark { line: node.line(), rule, subject })
        .collect();
    findings.sort_by_key(|finding| finding.line);
    findings.dedup_by_key(|finding| finding.line);
    let mut said = HashSet::new();
    findings.retain(|finding| said.insert((finding.rule, finding.subject.clone())));
    findings
}

/// The signs beyond those of the same rule and subject that the file had before, wherever they now stand.
fn added<'t>(old: Vec<Sign>, mut new: Vec<Sign<'t>>) -> Vec<Sign<'t>> {
    let key = |sign: &Sign| (sign.rule, sign.subject.clone());
    let places: HashSet<_> = old.iter().map(|sign| (key(sign), context(sign.node))).collect();
    let mut known = grouped(old.iter().map(|sign| (key(sign), ())));
    // Those that read as before are accounted for first, so that the line reported is the new one.
    new.sort_by_cached_key(|sign| !places.contains(&(key(sign), context(sign.node))));
    new.retain(|sign| known.get_mut(&key(sign)).and_then(Vec::pop).is_none());
    new
}

/// The code around `node` that starts on its line. In a minified file that would be all of it.
fn context<'t>(node: Node<'t>) -> &'t str {
    let is_near = |outer: &Node| outer.line() == node.line() && outer.span().len() < 2_000;
    node.ancestors().take_while(is_near).last().unwrap_or(node).text()
}
