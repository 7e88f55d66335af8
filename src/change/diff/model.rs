//! A file as a list of definitions, each made of parts. Every token that can matter to the program
//! belongs to exactly one part, so a change that shows in no part is cosmetic.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::limits::{Limit, limits};
use super::structure::{Binding, PartKind, Structure, Usage};
use super::tokens::{
    Operand, Token, TokenKind, first_line, is_local, operands, skippable_operands,
};
use crate::change::language::Form;
use crate::change::modules::Import;
use crate::change::nature::fine_point;
use crate::change::shape::{Piece, pieces};
use crate::change::spans::Spans;
use crate::change::tree::Node;

/// Of a larger part, such as a table, only the names are kept.
const MOST_TOKENS: usize = 2_000;

/// A function, a type, a constant, an imported name, or the rest of the file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// With its owner's, as in `Cart.total`. The rest of the file has the empty name.
    pub name: String,
    /// The name of the type or module that it is declared in.
    pub owner: Option<String>,
    pub role: Role,
    pub usage: Usage,
    /// Loading the file calls something for it.
    pub acts_on_loading: bool,
    pub locals: BTreeSet<String>,
    /// In the order of the file.
    pub parts: Vec<Part>,
    /// The parts' starts, and the ends of those that hold others.
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Function,
    Declaration,
    Import { target: String, loads: Option<Import> },
    Export,
    Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edge {
    /// An index into the definition's parts.
    pub part: usize,
    pub is_end: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub kind: PartKind,
    /// Its [`Node::id`].
    pub node: usize,
    /// From its start to where the first statement inside it begins.
    pub lines: RangeInclusive<usize>,
    /// Its first line.
    pub text: String,
    /// A hash of its syntax, without the tokens.
    pub syntax: u64,
    pub tokens: Vec<Token>,
    pub operands: Vec<Operand>,
    pub skippable_operands: Vec<Operand>,
    pub limits: Vec<Limit>,
    pub is_metadata: bool,
    /// It raises an error on purpose, and only on some paths.
    pub is_refusal: bool,
    /// The grammar could not read it.
    pub is_broken: bool,
}

pub fn hashed(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Part {
    /// Equal for two parts that differ only in layout, comments and annotations.
    pub fn digest(&self) -> u64 {
        hashed((self.syntax, &self.tokens))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(|token| token.is_name()).map(|token| token.text.as_str())
    }
}

impl Definition {
    /// Tells it from the other definitions of its file. A name may be both defined and imported.
    pub fn key(&self) -> (&str, u8) {
        let namespace = match self.role {
            Role::Import { .. } => 1,
            Role::Export => 2,
            _ => 0,
        };
        (&self.name, namespace)
    }

    pub fn is_binding(&self) -> bool {
        self.key().1 != 0
    }

    /// The name by which other code mentions it.
    pub fn word(&self) -> &str {
        self.name.rsplit(['.', ':', ' ']).next().unwrap_or_default()
    }

    pub fn digest(&self) -> u64 {
        hashed((Vec::from_iter(self.parts.iter().map(Part::digest)), &self.edges))
    }

    /// Like [`Self::digest`], but the same whatever its names are.
    pub fn skeleton(&self) -> u64 {
        let each = self.parts.iter().map(|part| {
            hashed((part.syntax, Vec::from_iter(part.tokens.iter().filter(|word| !word.is_name()))))
        });
        hashed((Vec::from_iter(each), &self.edges))
    }

    pub fn has_metadata(&self) -> bool {
        self.parts.iter().any(|part| part.is_metadata)
    }

    /// The names that it takes from the file around it.
    pub fn free_names(&self) -> impl Iterator<Item = &str> {
        let tokens = self.parts.iter().flat_map(|part| &part.tokens);
        let variables = tokens.filter(|token| token.is_name() && token.kind != TokenKind::Member);
        let is_own = |name: &str| {
            self.locals.contains(name) || name == self.name && self.role != Role::Export
        };
        variables.map(|token| token.text.as_str()).filter(move |name| !is_own(name))
    }
}

/// Divides one file into parts.
#[derive(Clone, Copy)]
pub struct Divider<'a> {
    pub structure: &'a dyn Structure,
    /// Inline tests, and annotations and functions that no running code can see.
    ignored: &'a Spans,
}

/// The spans of a file that a [`Divider`] passes over.
pub fn ignored_spans(root: Node) -> Spans {
    let language = root.language();
    let annotations = root.walk().filter_map(|node| language.without_annotation(node));
    let replaced = language.structure().into_iter().flat_map(|it| it.replaced(root));
    let spans = annotations.map(|splice| splice.span()).chain(replaced.map(Node::span));
    Spans::new(spans.chain(language.inline_tests(root)).collect())
}

impl<'a> Divider<'a> {
    pub fn new(structure: &'a dyn Structure, ignored: &'a Spans) -> Self {
        Self { structure, ignored }
    }

    fn is_inert(self, node: Node) -> bool {
        node.parent().is_some() && (self.ignored.covers(node) || self.structure.is_inert(node))
    }

    fn kind(self, node: Node) -> Option<PartKind> {
        let is_directive = node.is_comment() && fine_point(node).is_some();
        let is_unread = node.is_broken() && node.parent() == Some(node.root());
        if is_directive || is_unread {
            return Some(PartKind::Declaration);
        }
        self.structure.part(node)
    }

    fn is_entered(self, node: Node) -> bool {
        !self.is_inert(node) && !self.structure.is_opaque(node) && !node.is_broken()
    }

    /// Whether `node` lies outside `part`'s own code.
    fn is_apart(self, part: Node, node: Node) -> bool {
        node != part && (self.is_inert(node) || self.kind(node).is_some())
    }

    /// The nodes of a part that lie in no other part.
    pub fn own_nodes<'t>(self, part: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let is_own = move |node: Node<'t>| !self.is_apart(part, node);
        part.walk_where(move |node| is_own(node) && self.is_entered(node))
            .filter(move |&node| is_own(node))
    }

    /// The innermost part around a node. `None` if the node has no effect on the program.
    pub fn holder<'t>(self, node: Node<'t>) -> Option<(Node<'t>, PartKind)> {
        let mut around = std::iter::once(node).chain(node.ancestors());
        let is_hidden = |outer: Node| self.is_inert(outer) || outer.is_broken();
        let in_text = |part: Node| part.surroundings(8).any(|up| self.structure.is_opaque(up));
        let holder =
            around.find_map(|outer| Some((outer, self.kind(outer).filter(|_| !in_text(outer))?)));
        holder.filter(|_| !node.ancestors().any(is_hidden) && !self.is_inert(node))
    }

    /// Every part below `root`, in document order.
    pub fn parts<'t>(self, root: Node<'t>) -> impl Iterator<Item = (Node<'t>, PartKind)> {
        let nodes = root.walk_where(move |node| node == root || self.is_entered(node));
        nodes
            .skip(1)
            .filter(move |&node| !self.is_inert(node))
            .filter_map(move |node| Some((node, self.kind(node)?)))
    }

    /// Whether a node in a declaration only holds other parts, as a class's body does.
    fn is_container(self, part: Node, node: Node) -> bool {
        node != part
            && node.is_named()
            && (node.first().is_some() || node.role() == "body")
            && node.children().all(|child| self.is_apart(part, child))
    }

    fn read(self, node: Node, kind: PartKind) -> Part {
        let (mut syntax, mut tokens) = (DefaultHasher::new(), Vec::new());
        let in_opaque = |inner: Node| inner.surroundings(8).any(|up| self.structure.is_opaque(up));
        let is_omitted = |inner: Node| {
            self.is_apart(node, inner) && !in_opaque(inner)
                || kind == PartKind::Declaration && self.is_container(node, inner)
        };
        let mut is_broken = false;
        for piece in pieces(node, is_omitted) {
            match piece {
                // An annotation changes the kind of a parameter's node.
                Piece::Open(_) | Piece::Close if kind == PartKind::Signature => {}
                // What lies in no part is spread over the file, and only its words are compared.
                Piece::Open(_) | Piece::Close if node == node.root() => {}
                Piece::Open(kind) => kind.hash(&mut syntax),
                Piece::Close => 0.hash(&mut syntax),
                Piece::Token(leaf, text) => {
                    is_broken |= leaf.is_broken();
                    1.hash(&mut syntax);
                    tokens.push(Token::new(leaf, text));
                }
            }
        }
        let fine_points = self.own_nodes(node).filter(|own| !own.is_comment() || *own == node);
        let text_of = |own| match node.language().form(own) {
            Form::Token(_) if !own.is_comment() => own.walk().filter_map(fine_point).collect(),
            _ => Vec::from_iter(fine_point(own)),
        };
        fine_points.flat_map(text_of).for_each(|text| text.hash(&mut syntax));
        if tokens.len() > MOST_TOKENS {
            tokens.hash(&mut syntax);
            let names = BTreeSet::from_iter(tokens.into_iter().filter(Token::is_name));
            tokens = names.into_iter().collect();
        }
        let end = node.line() + node.text().trim_end().matches('\n').count();
        let body = ["body", "consequence"].into_iter().find_map(|name| node.field(name));
        let is_metadata = node.is_comment() || node.parent().is_none();
        let run = Vec::from_iter(self.own_nodes(node).take_while(|_| kind == PartKind::Step));
        Part {
            kind,
            node: node.id(),
            lines: node.line()..=body.map_or(end, |body| line_before(body).min(end)),
            text: first_line(node.text()),
            syntax: syntax.finish(),
            tokens,
            operands: operands(run.iter().copied()),
            skippable_operands: skippable_operands(run.iter().copied()),
            limits: limits(run.into_iter()),
            is_metadata: is_metadata || self.structure.is_metadata(node),
            is_refusal: false,
            is_broken,
        }
    }
}

/// The last line of what comes before a body. A brace is on that line, and an indented block is not.
fn line_before(body: Node) -> usize {
    body.line() - usize::from(body.margin().trim().is_empty() && body.line() > 1)
}

/// A part whose end has not been reached.
struct Open<'t> {
    node: Node<'t>,
    definition: usize,
    part: usize,
}

struct Builder<'a, 't> {
    divider: Divider<'a>,
    definitions: Vec<Definition>,
    index: HashMap<(String, u8), usize>,
    open: Vec<Open<'t>>,
    /// Decorators that stand before the definition that they belong to.
    decorators: Vec<Node<'t>>,
}

/// The rest of the file comes first, and the others in the order in which they begin.
pub fn definitions(divider: Divider<'_>, root: Node) -> Vec<Definition> {
    let (definitions, index, open, decorators) = Default::default();
    let mut builder = Builder { divider, definitions, index, open, decorators };
    builder.define(String::new(), Role::Rest, Usage::Named);
    // What lies in no part: a package clause, or anything that the language's rules do not know.
    let mut leftover = divider.read(root, PartKind::Declaration);
    if !leftover.tokens.is_empty() && !root.is_leaf() {
        let first = divider.own_nodes(root).find(|node| node.is_leaf() && !node.is_comment());
        leftover.lines = first.map_or(1..=1, |first| first.line()..=first.line());
        let holder = first.and_then(|first| root.children().find(|child| child.contains(first)));
        leftover.text = first_line(holder.map_or("", Node::text));
        builder.push(0, leftover);
    }
    let mut skipped: Option<Node> = None;
    for (node, kind) in divider.parts(root) {
        if skipped.is_none_or(|statement| !statement.contains(node)) {
            builder.close(Some(node));
            skipped = builder.add(node, kind).then_some(node);
        }
    }
    builder.close(None);
    builder.definitions
}

impl<'t> Builder<'_, 't> {
    fn define(&mut self, name: String, role: Role, usage: Usage) -> usize {
        let mut owners = self.open.iter().rev().map(|open| &self.definitions[open.definition].name);
        let owner = owners.find(|owner| !owner.is_empty() && **owner != name).cloned();
        let (locals, parts, edges) = Default::default();
        let acts_on_loading = false;
        let new = Definition { name, owner, role, usage, acts_on_loading, locals, parts, edges };
        let key = (new.name.clone(), new.key().1);
        let index = *self.index.entry(key).or_insert(self.definitions.len());
        match self.definitions.get_mut(index) {
            // `const f = () => …` is a declaration and a function of the same name.
            Some(known) if new.role == Role::Function => {
                (known.role, known.usage) = (Role::Function, known.usage.max(usage));
            }
            Some(known) => known.usage = known.usage.max(usage),
            None => self.definitions.push(new),
        }
        index
    }

    fn push(&mut self, definition: usize, part: Part) -> usize {
        let Definition { parts, edges, .. } = &mut self.definitions[definition];
        edges.push(Edge { part: parts.len(), is_end: false });
        parts.push(part);
        parts.len() - 1
    }

    /// Ends the open parts that do not hold `next`.
    fn close(&mut self, next: Option<Node>) {
        let has_ended = |open: &mut Open| next.is_none_or(|next| !open.node.contains(next));
        while let Some(Open { definition, part, .. }) = self.open.pop_if(has_ended) {
            let Definition { parts, edges, .. } = &mut self.definitions[definition];
            if part + 1 < parts.len() {
                edges.push(Edge { part, is_end: true });
            }
        }
    }

    fn open_parts(&self) -> impl Iterator<Item = &Part> {
        self.open.iter().map(|open| &self.definitions[open.definition].parts[open.part])
    }

    /// A hash of the conditions under which a definition is made.
    fn guards(&self) -> u64 {
        let guards = self.open_parts().filter(|part| part.kind != PartKind::Declaration);
        hashed(Vec::from_iter(guards.map(Part::digest)))
    }

    /// Returns whether the parts inside `node` are accounted for.
    fn add(&mut self, node: Node<'t>, mut kind: PartKind) -> bool {
        let structure = self.divider.structure;
        let current = self.open.last().map_or(0, |open| open.definition);
        let in_function = self.open_parts().any(|part| part.kind == PartKind::Signature);
        let is_defined = |later: Node| {
            matches!(structure.part(later), Some(PartKind::Signature | PartKind::Declaration))
        };
        let mut definition = current;
        match kind {
            PartKind::Declaration if in_function => kind = PartKind::Heading,
            PartKind::Decorator if !in_function && node.after().any(is_defined) => {
                self.decorators.push(node);
                return true;
            }
            PartKind::Declaration if let Some(bindings) = structure.bindings(node) => {
                self.bind(node, bindings);
                return true;
            }
            PartKind::Declaration if let Some(name) = structure.declared_name(node) => {
                let owner = &self.definitions[current].name;
                let name = if owner.is_empty() { name } else { format!("{owner}.{name}") };
                definition = self.define(name, Role::Declaration, structure.usage(node));
            }
            // A function inside another that has a name belongs to that one.
            PartKind::Signature
                if !in_function || self.definitions[current].role != Role::Function =>
            {
                if let Some(name) = node.language().function_name(node) {
                    definition = self.define(name, Role::Function, structure.usage(node));
                }
            }
            _ => {}
        }
        for decorator in std::mem::take(&mut self.decorators) {
            self.push(definition, self.divider.read(decorator, PartKind::Decorator));
        }
        let mut part = self.divider.read(node, kind);
        if definition != current {
            part.syntax ^= self.guards();
        }
        let is_conditional = self.open_parts().any(|outer| outer.kind == PartKind::Step);
        part.is_refusal = kind == PartKind::Step && is_conditional && structure.is_refusal(node);
        let own = &mut self.definitions[definition];
        for inner in self.divider.own_nodes(node) {
            if in_function || kind == PartKind::Signature {
                own.locals.extend(is_local(structure, inner).then(|| inner.text().to_owned()));
            } else if kind != PartKind::Decorator {
                own.acts_on_loading |= CALLS.contains(&inner.kind());
            }
        }
        let part = self.push(definition, part);
        self.open.push(Open { node, definition, part });
        false
    }

    fn bind(&mut self, statement: Node<'t>, bindings: Vec<Binding>) {
        let decorators = std::mem::take(&mut self.decorators).into_iter();
        let conditions =
            decorators.map(|node| self.divider.read(node, PartKind::Decorator).digest());
        let syntax = hashed((Vec::from_iter(conditions), self.guards()));
        let whole = self.divider.read(statement, PartKind::Declaration);
        for Binding { name, target, is_export, usage, loads } in bindings {
            let kind = if is_export { TokenKind::Variable } else { TokenKind::Literal };
            let tokens = vec![Token { text: target.clone(), kind }];
            let role = if is_export { Role::Export } else { Role::Import { target, loads } };
            let text = match whole.text.contains(&name) {
                true => whole.text.clone(),
                false => format!("{} {name}", whole.text),
            };
            let definition = self.define(name, role, usage);
            let part = Part { syntax, tokens, text, is_metadata: false, ..whole.clone() };
            let mut known = self.definitions[definition].parts.iter();
            if !known.any(|other| other.digest() == part.digest()) {
                self.push(definition, part);
            }
        }
    }
}

/// The kinds of node that run other code, in any of the grammars.
const CALLS: &[&str] = &[
    "call",
    "call_expression",
    "new_expression",
    "method_invocation",
    "object_creation_expression",
];
