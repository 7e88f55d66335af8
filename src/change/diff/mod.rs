//! Turns a patch's source files into one list of changes, which every check writes against.
//!
//! In the worker, [`model`] divides each version of a file into definitions, and [`delta`] keeps
//! those that differ. Outside it, [`pairs`] finds which old definition became which new one,
//! [`hunks`] what differs within a pair, and [`list`] what reading alone can settle.

mod delta;
mod files;
#[cfg(test)]
pub mod fixtures;
mod hunks;
mod limits;
mod list;
mod locals;
mod model;
mod pairs;
mod references;
mod safeguards;
mod structure;
mod subtle;
#[cfg(test)]
mod tests;
mod tokens;
mod translations;
mod undo;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Function;
pub use files::{SourceFile, read};
pub use limits::compared_by;
pub use model::{Divider, hashed, ignored_spans};
pub use references::Repository;
pub use structure::{Binding, PartKind, Structure, Usage, is_denial};
pub use tokens::{deciding_value, is_logging};
pub use undo::undo;

/// The version of the files that a change is seen in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    New,
}

/// Something that the patch takes out of the old version, or puts into the new. Its index in the
/// list is its number everywhere else, and the number of its probe.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub side: Side,
    pub lines: RangeInclusive<usize>,
    /// Its first line, or what it is.
    pub text: String,
    pub kind: Kind,
    /// The function or declaration that it is in. Empty for the rest of the file.
    pub definition: String,
    /// Changes that were made together have the same number here.
    pub hunk: usize,
    pub edit: Edit,
    pub basis: Basis,
    pub anchor: Option<Anchor>,
    /// It raises an error on purpose, and only on some paths.
    pub is_refusal: bool,
    /// Its hunk is no rewrite, and drops a word that the patch puts nowhere else or adds a number.
    /// That may matter only for one rare row or at one limit, so answers that agree say little.
    pub is_subtle: bool,
    /// Its hunk is a tweak that only puts one of these in the place of another.
    pub swap: Option<Swap>,
    /// Its hunk drops a lock or its like, which the patch puts nowhere else. This says which.
    pub lost_safeguard: Option<String>,
    /// It only tells a person something.
    pub is_logging: bool,
    /// The patch removes the very same statement from another function.
    pub is_transplanted: bool,
    /// Why reading could not settle it, where that is not plain.
    pub remark: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A statement or a branch.
    Statement,
    /// An operand or a comparison within a statement. Its [`Anchor`] says when its probe fires.
    Condition,
    /// A signature, the head of a clause, an import, a constant or a type.
    Declaration,
    /// What a framework may read, so that calls do not show its effect: a decorator, a field.
    Metadata,
    /// Lines of a file that is not code.
    Data,
    /// The file's executable bit.
    Mode,
    /// A file in a language that takes no probes.
    Foreign,
    /// Code that could not be read. The remark says why.
    Unreadable,
}

/// What a hunk does to the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// It is a whole definition that the old version lacks.
    NewDefinition,
    /// It adds to old code, and takes nothing away.
    Addition,
    /// It takes something away, and puts nothing in its place.
    Removal,
    /// It only adds, drops or swaps some words, or no longer reads one of its inputs. The old code
    /// is then a close mutant of the new, so tests that pass on both say nothing about it.
    Tweak,
    /// It says something in another way.
    Rewrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swap {
    /// A literal or a field. Prose is no value.
    Value,
    /// One with another meaning, the number that a comparison tests against, or a call such as
    /// `trim` that comes or goes.
    Operator,
}

/// What reading alone shows of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Nothing: its evidence has to come from running it.
    Open,
    Cosmetic,
    Moved,
    Unused,
    /// It matters only through the change with this number, which follows no other.
    Follows(usize),
}

/// Where a change's probe goes. A number is a [`super::Node::id`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Anchor {
    /// On this statement, which can also be made wrong.
    Statement(usize),
    /// On this statement, which is the first to run after the change.
    Next(usize),
    /// On this operand, for when it decides its condition.
    Operand(usize),
    /// On this operand, for when it is not skipped.
    Skippable(usize),
    /// On the comparison with this operator, for when its two sides are equal.
    Limit(usize),
    /// On the file's statements that use this name.
    Users(String),
}

/// The functions of one file whose statements these changes add, alter or remove.
pub fn functions(changes: &[&Change]) -> Vec<Function> {
    let mut names = BTreeSet::new();
    let is_in_one = |change: &&&Change| {
        let is_kept = change.side == Side::New || change.remark.is_none();
        let is_code = matches!(change.anchor, Some(Anchor::Statement(_) | Anchor::Next(_)));
        change.is_open() && is_code && is_kept && !change.definition.is_empty()
    };
    let firsts = changes.iter().filter(is_in_one).filter(|change| names.insert(&change.definition));
    firsts.map(|change| Function { name: change.definition.clone(), line: change.line() }).collect()
}

impl Change {
    /// Whether it only asks that some call came to a spot in a statement, which is a change too.
    pub fn is_a_spot(&self) -> bool {
        matches!(self.anchor, Some(Anchor::Limit(_) | Anchor::Skippable(_)))
    }

    /// An open change to a file as a whole.
    pub fn of_file(path: impl AsRef<Path>, side: Side, kind: Kind, text: &str) -> Self {
        Self {
            path: path.as_ref().into(),
            side,
            lines: 1..=1,
            text: text.into(),
            kind,
            definition: String::new(),
            hunk: 0,
            edit: Edit::Tweak,
            basis: Basis::Open,
            anchor: None,
            is_refusal: false,
            is_subtle: false,
            swap: None,
            lost_safeguard: None,
            is_logging: false,
            is_transplanted: false,
            remark: None,
        }
    }

    pub fn line(&self) -> usize {
        *self.lines.start()
    }

    /// It is a stylesheet, an image or a font.
    pub fn is_asset(&self) -> bool {
        self.kind == Kind::Data && crate::policy::detect::is_asset(&self.path)
    }

    pub fn is_open(&self) -> bool {
        self.basis == Basis::Open
    }

    /// The old form of an edited statement needs no evidence of its own. Its probe leads the search
    /// to a call that runs both forms, which shows the effect of that edit alone.
    pub fn takes_a_probe(&self) -> bool {
        let is_old_form = matches!((self.side, self.basis), (Side::Old, Basis::Follows(_)));
        self.is_open() || is_old_form && self.kind == Kind::Statement
    }
}
