//! What one file defines, exports and imports, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::change::confined::{Confined, Content, Question};
use crate::change::gaps::{broken_statements, is_word_character};
use crate::change::tree::{Node, Tree};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    /// What other files can take from this one. A type's member is under `Type.member`.
    pub names: BTreeMap<String, Definition>,
    /// Those that are meant for others to use.
    pub exports: BTreeMap<String, Export>,
    /// The modules all of whose names it takes.
    pub globs: Vec<Glob>,
    /// It may have names that its text does not show.
    pub is_dynamic: bool,
    /// The words of the statements that the grammar cannot parse, any of which they may define.
    pub unparsed: BTreeSet<String>,
    /// What it needs of other modules. An import whose failure it handles is not needed.
    pub imports: Vec<Import>,
    /// Every name that it mentions, other than by defining it.
    pub references: BTreeSet<String>,
    /// The names that it binds outside functions, exported or not.
    pub bound: BTreeSet<String>,
    /// The names that it uses and binds nowhere, each with its first line.
    pub unbound: BTreeMap<String, usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Export {
    /// By a keyword, a capital letter, a list of exports, or a package's front module.
    Declared,
    /// Only in that nothing marks it as private.
    ByDefault,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub line: usize,
    /// Where it comes from, if it is defined elsewhere.
    pub origin: Option<Import>,
    pub signature: Option<Signature>,
    /// The types whose members it inherits.
    pub bases: Vec<String>,
    /// Of a member: it is there, but nothing says that callers may rely on it.
    pub is_incidental: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Glob {
    pub module: String,
    pub is_exported: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub line: usize,
    /// As it is written.
    pub module: String,
    /// Empty for the module itself. After the first, each is a member of the one before.
    pub names: Vec<String>,
}

/// The ways in which a caller can pass arguments.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by_position: Vec<String>,
    pub by_name: Vec<String>,
    pub takes_more_positions: bool,
    pub takes_any_name: bool,
}

impl Signature {
    /// The parameters that a caller could pass to `self`, and cannot pass that way to `new`.
    pub fn lost_in<'a>(&'a self, new: &Signature) -> BTreeSet<&'a str> {
        let named =
            self.by_name.iter().filter(|name| !new.takes_any_name && !new.by_name.contains(name));
        let fewer = !new.takes_more_positions && new.by_position.len() < self.by_position.len();
        let gone = self.by_position.iter().filter(|name| !new.by_position.contains(name));
        let count = if fewer { self.by_position.len() - new.by_position.len() } else { 0 };
        named.chain(gone.rev().take(count)).map(String::as_str).collect()
    }

    /// Whether `new` has a parameter of a new name in the position of this one.
    pub fn renames(&self, parameter: &str, new: &Signature) -> bool {
        let mut pairs = self.by_position.iter().zip(&new.by_position);
        pairs.any(|(old, new)| old == parameter && !self.by_position.contains(new))
    }
}

impl Definition {
    pub fn at(node: Node) -> Definition {
        Definition { line: node.line(), ..Definition::default() }
    }

    pub fn of(origin: Import) -> Definition {
        Definition { line: origin.line, origin: Some(origin), ..Definition::default() }
    }
}

impl Import {
    pub fn new(node: Node, module: &str, name: Option<&str>) -> Import {
        Import {
            line: node.line(),
            module: module.to_owned(),
            names: Vec::from_iter(name.map(str::to_owned)),
        }
    }
}

impl Outline {
    pub fn of(tree: &Tree) -> Outline {
        let modules = tree.language.modules();
        let mut outline = modules.map(|modules| modules.outline(tree.root())).unwrap_or_default();
        for statement in broken_statements(tree.root()) {
            let words = statement.text().split(|c| !is_word_character(c));
            outline.unparsed.extend(words.map(str::to_owned));
            let is_lost_star =
                |token: Node| token.text() == "*" && token.parent().is_some_and(Node::is_broken);
            // Outside a function, a star that the parser could not place may import a whole module.
            outline.is_dynamic |= statement.parent().is_none_or(|outer| outer == tree.root())
                && statement.walk().any(is_lost_star);
        }
        outline.unbound.retain(|name, _| !outline.unparsed.contains(name));
        outline
    }

    /// Whether the file may have this name, which may be dotted, although `names` lacks it.
    pub fn may_hide(&self, name: &str) -> bool {
        self.is_dynamic || name.rsplit('.').next().is_some_and(|word| self.unparsed.contains(word))
    }

    /// A name that is defined twice, as for two platforms, could be either definition.
    pub fn define(&mut self, name: &str, definition: Definition) {
        let either = |known: &mut Definition| {
            known.origin = None;
            known.signature.take_if(|known| Some(&*known) != definition.signature.as_ref());
            known.bases.extend(definition.bases.iter().cloned());
            known.is_incidental &= definition.is_incidental;
        };
        self.names.entry(name.to_owned()).and_modify(either).or_insert(definition);
    }

    pub fn export(&mut self, name: &str, definition: Definition) {
        self.define(name, definition);
        self.exports.insert(name.to_owned(), Export::Declared);
    }

    /// The members of `owner`, and theirs, by their names below it.
    pub fn members(&self, owner: &str) -> impl Iterator<Item = (&str, &Definition)> {
        let prefix = format!("{owner}.");
        let following = self.names.range(prefix.clone()..);
        following.map_while(move |(name, member)| Some((name.strip_prefix(&prefix)?, member)))
    }

    /// Whether it offers all that `old` did, in the same way.
    pub fn keeps_all_of(&self, old: &Outline) -> bool {
        let source = |definition: &Definition| {
            definition.origin.as_ref().map(|origin| (origin.module.clone(), origin.names.clone()))
        };
        let is_kept = |(name, old): (&String, &Definition)| {
            self.names.get(name).is_some_and(|new| {
                source(new) == source(old)
                    && new.signature == old.signature
                    && new.bases == old.bases
            })
        };
        old.names.iter().all(is_kept)
            && old.exports.iter().all(|(name, how)| self.exports.get(name) == Some(how))
            && old.globs.iter().all(|glob| self.globs.contains(glob))
    }
}

#[derive(Serialize, Deserialize)]
pub struct OutlineOf {
    pub path: String,
    pub content: Content,
}

impl Question for OutlineOf {
    type Answer = Option<Outline>;

    fn answer(self, confined: Confined) -> Option<Outline> {
        Tree::parse(confined, &self.path, &self.content).as_ref().map(Outline::of)
    }
}
