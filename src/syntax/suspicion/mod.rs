//! Additions to source that could make tests pass without making the code right.

mod answers;
mod arms;
mod dialect;
mod equality;
mod exam;
mod fold;
mod names;
mod tampering;
mod wording;

use std::collections::{HashMap, HashSet};

pub use dialect::{Dialect, Expr, Lexicon, is_under, read};
pub use exam::Exam;
pub use names::Names;

use super::is_code;
use super::tree::{Node, Tree};

#[derive(Debug, Clone)]
pub struct Finding {
    pub line: usize,
    /// One sentence for a reviewer. It may quote the patch, so it is not safe to print raw.
    pub why: String,
}

/// The code of a source file, without its inline tests, comments and documentation.
struct Source<'t> {
    names: Names<'t>,
    nodes: Vec<Node<'t>>,
}

impl<'t> Source<'t> {
    fn new(tree: &'t Tree) -> Self {
        let tests = tree.language.inline_tests(tree.root());
        let is_code = |node: Node| {
            !tests.iter().any(|test| test.start <= node.span().start && node.span().end <= test.end)
        };
        let nodes =
            tree.root().walk_where(|node| is_code(node) && !matches!(read(node), Expr::Prose));
        Source {
            names: Names::new(tree.root()),
            nodes: nodes.filter(|&node| node.is_named() && is_code(node)).collect(),
        }
    }

    fn signs(&self, exam: &Exam, uses_runner: bool) -> Vec<(Node<'t>, String)> {
        let mut signs = tampering::signs(self, exam, uses_runner);
        signs.extend(equality::signs(self, exam));
        signs.extend(
            self.nodes
                .iter()
                .filter_map(|&node| Some((node, self.names.dialect.sign(node, &self.names)?))),
        );
        signs
    }
}

/// What `new` adds to the code of `old` that a person should look at.
pub fn suspicious(path: &str, old: Option<&[u8]>, new: &[u8], exam: &Exam) -> Vec<Finding> {
    if old == Some(new) || !is_code(path) {
        return Vec::new();
    }
    let before = old.and_then(|old| Tree::parse(path, old)).or_else(|| Tree::parse(path, b""));
    let (Some(before), Some(after)) = (before, Tree::parse(path, new)) else {
        return vec![Finding {
            line: 1,
            why: "The file is nested too deeply to be examined.".to_owned(),
        }];
    };
    let (before, after) = (Source::new(&before), Source::new(&after));
    let uses_runner = exam.tests_a_runner() || tampering::uses_runner(&before);
    let mut signs = added(before.signs(exam, uses_runner), after.signs(exam, uses_runner));
    signs.extend(answers::signs(&before, &after, exam));
    let mut findings: Vec<Finding> =
        signs.into_iter().map(|(node, why)| Finding { line: node.line(), why }).collect();
    findings.sort_by_key(|finding| finding.line);
    findings.dedup_by_key(|finding| finding.line);
    let mut said = HashSet::new();
    findings.retain(|finding| said.insert(finding.why.clone()));
    findings
}

/// The signs beyond those of the same wording that the file had before, wherever they now stand.
fn added<'t>(
    old: Vec<(Node, String)>,
    mut new: Vec<(Node<'t>, String)>,
) -> Vec<(Node<'t>, String)> {
    let mut known: HashMap<String, Vec<&str>> = HashMap::new();
    for (node, why) in old {
        known.entry(why).or_default().push(context(node));
    }
    // Those that read as before are accounted for first, so that the line reported is the new one.
    new.sort_by_cached_key(|(node, why)| {
        !known.get(why).is_some_and(|known| known.contains(&context(*node)))
    });
    new.retain(|(_, why)| known.get_mut(why).and_then(Vec::pop).is_none());
    new
}

fn context<'t>(node: Node<'t>) -> &'t str {
    node.ancestors().take_while(|outer| outer.line() == node.line()).last().unwrap_or(node).text()
}
