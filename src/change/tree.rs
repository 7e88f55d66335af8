//! A parsed file, flattened in document order so that no walk needs recursion.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::confined::{Confined, Limit};
use super::language::{self, Language};
use super::splice::{self, Splice};
use crate::sandbox::Size;

/// A tree takes up to a hundred times the memory of its file.
pub const MAX_SIZE: Size = Size(4 << 20);
/// Several analyses look at every ancestor of a node, so depth bounds their cost.
pub const MAX_DEPTH: usize = 2_000;
const MAX_WIDTH: usize = 64;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Tree {
    pub language: &'static dyn Language,
    confined: Confined,
    path: String,
    bytes: Vec<u8>,
    /// `bytes` as UTF-8 with the same offsets.
    text: String,
    /// Node kinds and field names. The first is empty and stands for "no field".
    words: Vec<String>,
    slots: Vec<Slot>,
    /// The leaves, ordered by their text and then by their place. Made when first needed.
    concordance: OnceLock<Vec<usize>>,
}

struct Slot {
    kind: usize,
    field: usize,
    named: bool,
    broken: bool,
    /// Whether any child fills a field. Those of a long list do not, and need not be searched.
    has_fields: bool,
    /// How many named children it has.
    width: u32,
    span: Range<usize>,
    line: usize,
    parent: Option<usize>,
    previous: Option<usize>,
    /// The first slot after this node's descendants.
    after: usize,
}

impl Tree {
    /// `None` if the language is unknown or the file is past a limit.
    pub fn parse(confined: Confined, path: &str, bytes: &[u8]) -> Option<Tree> {
        Tree::within_limits(confined, path, bytes)?.ok()
    }

    /// `None` if the language is unknown.
    pub(super) fn within_limits(
        confined: Confined,
        path: &str,
        bytes: &[u8],
    ) -> Option<Result<Tree, Limit>> {
        let (language, grammar) = language::of(path)?;
        if bytes.len() as u64 > MAX_SIZE.0 {
            return Some(Err(Limit::Size));
        }
        let text = readable(bytes, language);
        #[allow(clippy::disallowed_methods, reason = "`confined` shows that this is the worker")]
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&grammar).ok()?;
        let mut parsed = parser.parse(&text, None)?;
        let respelled = parsed.root_node().has_error().then(|| language.respelled(text.clone()));
        if let Some(respelled) = respelled.filter(|respelled| *respelled != text) {
            drop(parsed);
            parsed = parser.parse(&respelled, None)?;
        }
        let Some((words, slots)) = flatten(&parsed) else {
            return Some(Err(Limit::Depth));
        };
        let (path, bytes, concordance) = (path.to_owned(), bytes.to_vec(), OnceLock::new());
        Some(Ok(Tree { language, confined, path, bytes, text, words, slots, concordance }))
    }

    /// `None` if there is nothing to change.
    pub fn spliced(&self, splices: Vec<Splice>) -> Option<Tree> {
        let root = (!splices.is_empty()).then(|| self.root())?;
        Tree::parse(root.confined(), root.path(), &splice::apply(self.bytes(), splices))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn root(&self) -> Node<'_> {
        Node { tree: self, id: 0 }
    }

    /// The node with this [`Node::id`], which is the same each time that a file is parsed.
    pub fn node(&self, id: usize) -> Option<Node<'_>> {
        (id < self.slots.len()).then_some(Node { tree: self, id })
    }
}

/// Text of the same length that the grammar divides as the language's own tools divide `bytes`.
fn readable(bytes: &[u8], language: &dyn Language) -> String {
    let (mut text, rest) = match bytes.strip_prefix(BYTE_ORDER_MARK) {
        Some(rest) => ("\x0c\x0c\x0c".to_owned(), rest),
        None => (String::new(), bytes),
    };
    for chunk in rest.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '_'));
    }
    if language.ends_lines_at_carriage_returns() && text.contains('\r') {
        let lines = text.split("\r\n").map(|line| line.replace('\r', "\n"));
        text = lines.collect::<Vec<_>>().join("\r\n");
    }
    // A grammar takes NUL for the end of a token, even in a string or a comment.
    text.replace('\0', "\x01")
}

fn flatten(parsed: &tree_sitter::Tree) -> Option<(Vec<String>, Vec<Slot>)> {
    let mut words = vec![String::new()];
    let mut known = HashMap::new();
    let mut intern = |word| {
        *known.entry(word).or_insert_with(|| {
            words.push(String::from(word));
            words.len() - 1
        })
    };
    let mut slots: Vec<Slot> = Vec::with_capacity(parsed.root_node().descendant_count());
    let mut open: Vec<usize> = Vec::new();
    let mut previous = None;
    let mut cursor = parsed.walk();
    loop {
        let node = cursor.node();
        let field = cursor.field_name().map_or(0, &mut intern);
        if let Some(&parent) = open.last() {
            slots[parent].has_fields |= field != 0;
            slots[parent].width += u32::from(node.is_named() && !node.is_extra());
        }
        open.push(slots.len());
        slots.push(Slot {
            kind: intern(node.kind()),
            field,
            has_fields: false,
            width: 0,
            named: node.is_named(),
            broken: node.is_error() || node.is_missing(),
            span: node.byte_range(),
            line: node.start_position().row + 1,
            parent: open.iter().rev().nth(1).copied(),
            previous: previous.take(),
            after: 0,
        });
        if open.len() > MAX_DEPTH {
            return None;
        }
        if cursor.goto_first_child() {
            continue;
        }
        loop {
            let closed = open.pop()?;
            slots[closed].after = slots.len();
            if cursor.goto_next_sibling() {
                previous = Some(closed);
                break;
            }
            if !cursor.goto_parent() {
                return Some((words, slots));
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    id: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.tree, other.tree)
    }
}

impl<'t> Node<'t> {
    /// A node exists only in the worker, so code that has one may parse more.
    pub fn confined(self) -> Confined {
        self.tree.confined
    }

    fn slot(self) -> &'t Slot {
        #[cfg(test)]
        super::tests::scaling::count_step();
        &self.tree.slots[self.id]
    }

    fn at(self, id: usize) -> Node<'t> {
        Node { tree: self.tree, id }
    }

    /// Unique within the file, and increasing in document order.
    pub fn id(self) -> usize {
        self.id
    }

    pub fn language(self) -> &'static dyn Language {
        self.tree.language
    }

    pub fn path(self) -> &'t str {
        &self.tree.path
    }

    pub fn root(self) -> Node<'t> {
        self.at(0)
    }

    pub fn kind(self) -> &'t str {
        &self.tree.words[self.slot().kind]
    }

    pub fn is(self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind())
    }

    /// The field of its parent that this node fills, or "".
    pub fn role(self) -> &'t str {
        &self.tree.words[self.slot().field]
    }

    pub fn is_named(self) -> bool {
        self.slot().named
    }

    pub fn is_leaf(self) -> bool {
        self.slot().after == self.id + 1
    }

    /// A syntax error, or a token that the parser had to invent.
    pub fn is_broken(self) -> bool {
        self.slot().broken
    }

    pub fn is_comment(self) -> bool {
        self.kind().ends_with("comment")
    }

    pub fn span(self) -> Range<usize> {
        self.slot().span.clone()
    }

    pub fn line(self) -> usize {
        self.slot().line
    }

    pub fn text(self) -> &'t str {
        self.source(self.span())
    }

    /// Any part of this node's file.
    pub fn source(self, span: Range<usize>) -> &'t str {
        self.tree.text.get(span).unwrap_or_default()
    }

    /// Any part of this node's file, in its own encoding.
    pub fn bytes(self, span: Range<usize>) -> &'t [u8] {
        self.tree.bytes.get(span).unwrap_or_default()
    }

    /// What stands before this node on its line.
    pub fn margin(self) -> &'t str {
        let before = self.source(0..self.span().start);
        before.rsplit(['\n', '\x0c']).next().unwrap_or_default()
    }

    /// The outermost node below the root that has exactly this span.
    pub fn spanning(self, span: &Range<usize>) -> Option<Node<'t>> {
        let first = self.tree.slots.partition_point(|slot| slot.span.start < span.start).max(1);
        let nodes = (first..self.tree.slots.len()).map(|id| self.at(id));
        nodes.take_while(|node| node.span().start == span.start).find(|node| node.span() == *span)
    }

    pub fn parent(self) -> Option<Node<'t>> {
        self.slot().parent.map(|id| self.at(id))
    }

    pub fn parent_is(self, kinds: &[&str]) -> bool {
        self.parent().is_some_and(|parent| parent.is(kinds))
    }

    /// From the parent outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// Up to `count` ancestors, stopping below a long list: to examine that list once for each
    /// of its members would take quadratic time.
    pub fn surroundings(self, count: usize) -> impl Iterator<Item = Node<'t>> {
        self.ancestors().take(count).take_while(|outer| !outer.is_long_list())
    }

    pub fn is_long_list(self) -> bool {
        self.width() > MAX_WIDTH
    }

    /// How many named children it has, without counting them.
    pub fn width(self) -> usize {
        self.slot().width as usize
    }

    /// The leaves at or below this node that read `word`, in document order, without a walk.
    pub fn occurrences(self, word: &str) -> impl Iterator<Item = Node<'t>> + use<'t> {
        let leaves = self.tree.concordance.get_or_init(|| {
            let leaves = self.root().walk().filter(|node| node.is_leaf());
            let mut leaves: Vec<_> = leaves.map(|leaf| (leaf.text(), leaf.id)).collect();
            leaves.sort_unstable();
            leaves.into_iter().map(|(_, id)| id).collect()
        });
        let place = |id| leaves.partition_point(|&leaf| (self.at(leaf).text(), leaf) < (word, id));
        leaves[place(self.id)..place(self.slot().after)].iter().map(move |&id| self.at(id))
    }

    /// The nodes at or below this one whose `name` field reads `name`.
    pub fn named(self, name: &str) -> impl Iterator<Item = Node<'t>> + use<'t> {
        self.occurrences(name).filter(|word| word.role() == "name").filter_map(Node::parent)
    }

    pub fn enclosing(self, kinds: &[&str]) -> Option<Node<'t>> {
        self.ancestors().find(|node| node.is(kinds))
    }

    pub fn contains(self, other: Node) -> bool {
        (self.id..self.slot().after).contains(&other.id)
    }

    /// Earlier siblings, nearest first, with punctuation and comments.
    pub fn before(self) -> impl Iterator<Item = Node<'t>> {
        let step = |node: &Node<'t>| node.slot().previous.map(|id| node.at(id));
        std::iter::successors(step(&self), step)
    }

    /// Later siblings, nearest first, with punctuation and comments.
    pub fn after(self) -> impl Iterator<Item = Node<'t>> {
        let end = self.parent().map_or(0, |parent| parent.slot().after);
        self.hop(self.slot().after, end)
    }

    /// Every child, with punctuation and comments.
    pub fn tokens(self) -> impl Iterator<Item = Node<'t>> {
        self.hop(self.id + 1, self.slot().after)
    }

    fn hop(self, first: usize, end: usize) -> impl Iterator<Item = Node<'t>> {
        let node = move |id| (id < end).then(|| self.at(id));
        std::iter::successors(node(first), move |last| node(last.slot().after))
    }

    /// Children other than punctuation, keywords and comments.
    pub fn children(self) -> impl Iterator<Item = Node<'t>> {
        self.tokens().filter(|node| node.is_named() && !node.is_comment())
    }

    pub fn first(self) -> Option<Node<'t>> {
        self.children().next()
    }

    pub fn only_child(self) -> Option<Node<'t>> {
        self.first().filter(|_| self.children().nth(1).is_none())
    }

    pub fn has_token(self, kind: &str) -> bool {
        self.tokens().any(|token| token.kind() == kind)
    }

    pub fn field(self, name: &str) -> Option<Node<'t>> {
        self.slot().has_fields.then(|| self.tokens().find(|node| node.role() == name))?
    }

    pub fn fields(self, name: &str) -> impl Iterator<Item = Node<'t>> {
        self.children().filter(move |node| node.role() == name)
    }

    /// The text of a field, or "".
    pub fn text_of(self, name: &str) -> &'t str {
        self.field(name).map_or("", Node::text)
    }

    /// The expression inside any number of parentheses.
    pub fn bare(self) -> Node<'t> {
        let inner =
            |node: &Node<'t>| node.is(&["parenthesized_expression"]).then(|| node.first())?;
        std::iter::successors(Some(self), inner).last().unwrap_or(self)
    }

    /// This node and all below it, in document order.
    pub fn walk(self) -> impl Iterator<Item = Node<'t>> {
        (self.id..self.slot().after).map(move |id| self.at(id))
    }

    /// Like [`Node::walk`], but goes below a node only if `enter` says so.
    pub fn walk_where(
        self,
        mut enter: impl FnMut(Node<'t>) -> bool,
    ) -> impl Iterator<Item = Node<'t>> {
        let end = self.slot().after;
        std::iter::successors(Some(self), move |&node| {
            let next = if enter(node) { node.id + 1 } else { node.slot().after };
            (next < end).then(|| node.at(next))
        })
    }

    pub fn find(self, kinds: &[&str]) -> impl Iterator<Item = Node<'t>> {
        self.walk().filter(move |node| node.is(kinds))
    }

    /// The nodes at or below this one that match, and that no other match contains.
    pub fn outermost(
        self,
        matches: impl Fn(Node<'t>) -> bool + Copy,
    ) -> impl Iterator<Item = Node<'t>> {
        self.walk_where(move |node| !matches(node)).filter(move |&node| matches(node))
    }
}
