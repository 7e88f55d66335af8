//! Code blocks in documentation.

use std::collections::HashMap;

use super::attributes::{self, is_attribute, is_inner};
use super::{address, inline, items, own_name};
use crate::change::item::{Item, Kind, Scope};
use crate::change::shape::shape;
use crate::change::spans::Spans;
use crate::change::splice::Splice;
use crate::change::tree::{Node, Tree};

const DOCUMENTED: &[&str] = &[
    "macro_definition",
    "macro_invocation",
    "enum_variant",
    "field_declaration",
    "associated_type",
    "use_declaration",
];
/// Words after a fence that leave the block a test.
const TEST_TAGS: &[&str] =
    &["", "rust", "should_panic", "no_run", "compile_fail", "test_harness", "standalone_crate"];

/// The documentation of one item: either its `///` comments or the `//!` ones inside it.
struct Docs<'t> {
    /// The item's address, whether this is inner documentation, and the number of earlier namesakes.
    key: (String, bool, usize),
    name: &'t str,
    pieces: Vec<Node<'t>>,
    /// Where documentation would go if there is none.
    place: usize,
    blocks: Vec<Block>,
}

#[derive(Default, PartialEq)]
struct Block {
    tags: String,
    code: String,
}

fn is_doc(node: &Node) -> bool {
    let is_text = is_attribute(*node)
        && attributes::name(*node) == "doc"
        && attributes::value(*node).is_some();
    is_text || node.is_comment() && node.field("outer").or(node.field("inner")).is_some()
}

fn all_docs<'t>(root: Node<'t>) -> Vec<Docs<'t>> {
    let tests = Spans::new(inline::spans(root));
    let mut seen: HashMap<(String, bool), usize> = HashMap::new();
    let mut found = Vec::new();
    let mut add =
        |name: &'t str, address: String, inner: bool, pieces: Vec<Node<'t>>, place: usize| {
            let occurrence =
                *seen.entry((address.clone(), inner)).and_modify(|count| *count += 1).or_default();
            let pieces: Vec<Node> = pieces.into_iter().filter(is_doc).collect();
            found.push(Docs {
                key: (address, inner, occurrence),
                name,
                blocks: blocks(&pieces),
                pieces,
                place,
            });
        };
    for node in root.walk_where(|node| !node.is(&["block", "token_tree"])) {
        if node != root && tests.has(node.span().start) {
            continue;
        }
        if (node.kind().ends_with("_item") && !is_attribute(node)) || node.is(DOCUMENTED) {
            add(
                own_name(node),
                address(node),
                false,
                attributes::preamble(node),
                node.span().start,
            );
        }
        if node.is(&["macro_invocation", "macro_definition"]) {
            for first in node.walk().filter(|token| {
                is_doc(token) && token.before().next().is_none_or(|earlier| !earlier.is_comment())
            }) {
                let pieces = std::iter::once(first)
                    .chain(first.after().take_while(|token| token.is_comment()));
                let name = documented_in_macro(first);
                add(
                    name,
                    format!("{} {name}", address(node)),
                    false,
                    pieces.collect(),
                    first.span().start,
                );
            }
        }
        let body = if node == root {
            Some(root)
        } else {
            node.field("body").filter(|_| node.kind() == "mod_item")
        };
        if let Some(body) = body {
            add(
                own_name(node),
                address(node),
                true,
                body.tokens().filter(|&token| is_inner(token)).collect(),
                attributes::top(body),
            );
        }
    }
    found
}

/// The name of the item after a comment, among a macro's loose tokens.
fn documented_in_macro<'t>(comment: Node<'t>) -> &'t str {
    comment.after().find(|token| token.kind() == "identifier").map_or("", Node::text)
}

fn markdown(piece: Node) -> String {
    match piece.kind() {
        "line_comment" => piece.text_of("doc").trim_end().to_owned(),
        "block_comment" => {
            let lines = piece.text_of("doc").lines();
            lines
                .map(|line| line.trim_start().strip_prefix('*').unwrap_or(line))
                .collect::<Vec<_>>()
                .join("\n")
        }
        _ => {
            let text = attributes::value(piece).and_then(|value| piece.language().literal(value));
            text.and_then(|text| text.text().map(str::to_owned)).unwrap_or_default()
        }
    }
}

fn blocks(pieces: &[Node]) -> Vec<Block> {
    let text = pieces.iter().map(|&piece| markdown(piece)).collect::<Vec<_>>().join("\n");
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut blocks = Vec::new();
    let mut lines = text.lines().peekable();
    let (mut after_blank, mut in_list) = (true, false);
    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        let tags = trimmed.trim_start_matches(['`', '~']);
        let fence = &trimmed[..trimmed.len() - tags.len()];
        if fence.len() >= 3 && !tags.contains('`') {
            let code: Vec<&str> =
                lines.by_ref().take_while(|line| !line.trim().starts_with(fence)).collect();
            let tags: Vec<&str> =
                tags.split([',', ' ', '\t']).filter(|tag| !matches!(*tag, "" | "rust")).collect();
            let keeps = |tag: &&str| {
                TEST_TAGS.contains(tag)
                    || ["edition", "E0", "ignore-"].iter().any(|start| tag.starts_with(start))
            };
            if tags.iter().all(keeps) || trimmed.contains("rust") && !tags.contains(&"ignore") {
                blocks.push(Block { tags: tags.join(","), code: program(&code) });
            }
        } else if after_blank && !in_list && !trimmed.is_empty() && indent(line) >= margin + 4 {
            let rest = std::iter::from_fn(|| {
                lines.next_if(|line| line.trim().is_empty() || indent(line) >= margin + 4)
            });
            let code: Vec<&str> = std::iter::once(line).chain(rest).collect();
            blocks.push(Block { code: program(&code), ..Block::default() });
        } else if !trimmed.is_empty() {
            let marker = trimmed
                .split(' ')
                .next()
                .unwrap_or_default()
                .trim_start_matches(|c: char| c.is_ascii_digit());
            in_list = matches!(marker, "-" | "*" | "+" | "." | ")")
                || in_list && (!after_blank || indent(line) > margin);
        }
        after_blank = trimmed.is_empty();
    }
    blocks
}

/// A block's code with its hidden lines shown, inside a function.
fn program(lines: &[&str]) -> String {
    let shown = lines.iter().map(|line| match line.trim() {
        "#" => "",
        trimmed => trimmed.strip_prefix("# ").unwrap_or(line),
    });
    format!("fn doctest() {{\n{}\n}}", shown.collect::<Vec<_>>().join("\n"))
}

pub fn items(root: Node) -> Vec<Item> {
    let mut found = Vec::new();
    for docs in all_docs(root) {
        let Some(&first) = docs.pieces.first() else {
            continue;
        };
        for block in &docs.blocks {
            let tree = Tree::parse(root.confined(), ".rs", block.code.as_bytes());
            let code = tree.as_ref().map_or_else(|| block.code.clone(), |tree| shape(tree.root()));
            found.push(Item {
                label: docs.name.to_owned(),
                text: docs
                    .pieces
                    .iter()
                    .map(|piece| format!("{}\n", piece.text().trim_end()))
                    .collect(),
                shape: format!("{}\0{code}\0", block.tags),
                asserts: block.tags.contains("panic")
                    || block.tags.contains("fail")
                    || tree.is_none_or(|tree| items::asserts(tree.root())),
                replaceable: false,
                ..Item::blank(Kind::Doctest, &docs.key.0, first, &Scope::file())
            });
        }
    }
    found
}

pub fn code(root: Node) -> Vec<String> {
    all_docs(root).into_iter().flat_map(|docs| docs.blocks).map(|block| block.code).collect()
}

/// Swaps the whole documentation of each item whose examples differ.
pub fn swap(code: Node, donor: Node) -> Vec<Splice> {
    let donors = all_docs(donor);
    let donors: HashMap<_, _> = donors.iter().map(|docs| (&docs.key, docs)).collect();
    let mut splices = Vec::new();
    for docs in all_docs(code) {
        let donor = donors.get(&docs.key).filter(|donor| !donor.blocks.is_empty());
        if donor.map_or(docs.blocks.is_empty(), |donor| donor.blocks == docs.blocks) {
            continue;
        }
        let text = match donor {
            Some(donor) => {
                donor.pieces.iter().map(|piece| format!("{}\n", piece.text().trim_end())).collect()
            }
            // The crate may deny missing documentation.
            None if docs.key.1 => "//! Documented.\n".to_owned(),
            None => "/// Documented.\n".to_owned(),
        };
        let place = docs.pieces.first().map_or(docs.place, |piece| piece.span().start);
        splices.push(Splice::insert(place, text));
        splices.extend(docs.pieces.iter().map(|piece| Splice::remove(piece.span())));
    }
    splices
}
