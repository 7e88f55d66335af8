//! A version of a file in which some functions do nothing.

use std::collections::HashSet;

use super::Confined;
use super::spans::Spans;
use super::splice;
use super::tree::{Node, Tree};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Function {
    /// With its class, type or module, such as `Ledger.total`.
    pub name: String,
    pub line: usize,
}

/// The outermost functions outside tests.
#[cfg(test)]
pub fn functions_in(path: &str, source: &[u8]) -> Vec<Function> {
    let tree = Tree::parse(Confined::IN_TESTS, path, source);
    tree.iter().flat_map(functions).map(|(function, _)| function).collect()
}

/// The outermost functions outside tests whose names `before` lacks.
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
    let chosen: HashSet<_> = chosen.iter().map(|function| &function.name).collect();
    let nodes: Vec<Node> = functions(&tree)
        .into_iter()
        .filter(|(function, _)| chosen.contains(&function.name))
        .map(|(_, node)| node)
        .collect();
    splice::apply(source, tree.language.hollow(&nodes))
}

fn functions(tree: &Tree) -> Vec<(Function, Node<'_>)> {
    let tests = Spans::new(tree.language.inline_tests(tree.root()));
    tree.root()
        .outermost(|node| tree.language.function_name(node).is_some())
        .filter(|node| !tests.has(node.span().start))
        .filter_map(|node| {
            let name = tree.language.function_name(node)?;
            Some((Function { name, line: node.line() }, node))
        })
        .collect()
}
