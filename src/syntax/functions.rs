//! The functions that a patch changed, and a version of the file in which they do nothing.

use std::collections::{HashMap, HashSet};

use super::Confined;
use super::shape::shape;
use super::spans::Spans;
use super::splice;
use super::tree::{Node, Tree};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Function {
    /// With its class, type or module, such as `Ledger.total`.
    pub name: String,
    pub line: usize,
    /// Tells apart functions of one name, also in a copy of the file with other inline tests.
    occurrence: usize,
}

/// The outermost functions outside tests that are new in `new`, or whose syntax changed.
#[cfg(test)]
pub fn changed_functions(path: &str, old: Option<&[u8]>, new: &[u8]) -> Vec<Function> {
    let confined = Confined::IN_TESTS;
    let trees =
        Tree::parse(confined, path, old.unwrap_or_default()).zip(Tree::parse(confined, path, new));
    trees.map(|(old, new)| changed(&old, &new)).unwrap_or_default()
}

pub(super) fn changed(before: &Tree, after: &Tree) -> Vec<Function> {
    let known: HashSet<_> = functions(before)
        .into_iter()
        .map(|(function, node)| (function.name, shape(node)))
        .collect();
    functions(after)
        .into_iter()
        .filter(|(function, node)| !known.contains(&(function.name.clone(), shape(*node))))
        .map(|(function, _)| function)
        .collect()
}

/// Those whose names `before` lacks.
pub(super) fn added(before: &Tree, after: &Tree) -> Vec<Function> {
    let known: HashSet<_> =
        functions(before).into_iter().map(|(function, _)| function.name).collect();
    let all = functions(after).into_iter().map(|(function, _)| function);
    all.filter(|function| !known.contains(&function.name)).collect()
}

/// `source` with each of these functions made to return an empty or default value.
pub(super) fn hollow(
    confined: Confined,
    path: &str,
    source: &[u8],
    chosen: &[Function],
) -> Vec<u8> {
    let Some(tree) = Tree::parse(confined, path, source) else {
        return source.to_vec();
    };
    let chosen: HashSet<_> =
        chosen.iter().map(|function| (&function.name, function.occurrence)).collect();
    let nodes: Vec<Node> = functions(&tree)
        .into_iter()
        .filter(|(function, _)| chosen.contains(&(&function.name, function.occurrence)))
        .map(|(_, node)| node)
        .collect();
    splice::apply(source, tree.language.hollow(&nodes))
}

fn functions(tree: &Tree) -> Vec<(Function, Node<'_>)> {
    let tests = Spans::new(tree.language.inline_tests(tree.root()));
    let mut seen: HashMap<String, usize> = HashMap::new();
    tree.root()
        .outermost(|node| tree.language.function_name(node).is_some())
        .filter(|node| !tests.has(node.span().start))
        .filter_map(|node| {
            let name = tree.language.function_name(node)?;
            let occurrence = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
            Some((Function { name, line: node.line(), occurrence }, node))
        })
        .collect()
}
