//! Rewrites changed source so that it says which of its changes run, and can be made wrong on demand.
//!
//! A *probe* writes its number to a pipe when a process first reaches it. A *mutant* is a probe that
//! also makes the code wrong while its number is the one in a file. Both live in the source itself,
//! so they work under any runner and in any subprocess.

pub mod dialect;
mod hits;
mod outline;
mod placing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use hits::{Hits, PIPE, Switch};
pub use outline::Outline;

use crate::change::diff::{Change, Side};
use crate::change::{self, Content};
use crate::judge::Blob;
use crate::judge::mutants::Mutant;
use crate::sandbox::interrupt::Interrupted;
use crate::workspace::View;
use placing::{Place, ProbedFile, Unplaced};

/// A probe has the number of its change. The numbers of mutants and landmarks come after those.
#[derive(Default, Serialize, Deserialize)]
pub struct Probes {
    /// The first number that is not in use.
    count: usize,
    pub mutants: Vec<Mutant>,
    /// Probes on code near a change, which may itself be unchanged, each with what it belongs to.
    pub landmarks: BTreeMap<usize, usize>,
    /// The names that the changed files' inline tests use.
    pub named_by_tests: BTreeSet<String>,
    /// Some of the probed source is built before it runs.
    pub is_compiled: bool,
    files: Vec<ProbedFile>,
}

/// Which mutants to write into the source, beside the probes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mutants {
    None,
    All,
    Only(usize),
}

impl Probes {
    /// For the open changes of one side. A file that is past a limit gets none, so nothing in it is
    /// ever seen to run.
    pub fn place(view: &View<'_>, changes: &[Change], side: Side) -> Result<Self> {
        Self::with_landmarks(view, changes, side, &[])
    }

    /// Also gives each statement in these lines a landmark, which belongs to the number beside them.
    pub fn with_landmarks(
        view: &View<'_>,
        changes: &[Change],
        side: Side,
        spans: &[(usize, &Path, RangeInclusive<usize>)],
    ) -> Result<Self> {
        Self::in_files(|path| view.blob(path), changes, side, spans)
    }

    fn in_files(
        read: impl Fn(&Path) -> Result<Option<Blob>>,
        changes: &[Change],
        side: Side,
        spans: &[(usize, &Path, RangeInclusive<usize>)],
    ) -> Result<Self> {
        let mut wanted = BTreeMap::<&Path, (Vec<_>, Vec<_>)>::new();
        for (number, change) in changes.iter().enumerate() {
            if let Some(anchor) =
                change.anchor.clone().filter(|_| change.side == side && change.takes_a_probe())
            {
                wanted.entry(&change.path).or_default().0.push((number, anchor));
            }
        }
        for (owner, path, lines) in spans {
            wanted.entry(path).or_default().1.push((*owner, lines.clone()));
        }
        let mut files = Vec::new();
        for (path, (anchors, spans)) in wanted {
            let blob = read(path)?;
            if let Some((source, path)) =
                blob.as_ref().and_then(|it| it.content()).zip(path.to_str())
            {
                files.push(Unplaced {
                    path: path.into(),
                    source: Content::new(source),
                    anchors,
                    spans,
                });
            }
        }
        let none = Self { count: changes.len(), ..Self::default() };
        if files.is_empty() {
            return Ok(none);
        }
        let has_mutants = side == Side::New && spans.is_empty();
        match change::ask(Place { files, changes: changes.len(), has_mutants }) {
            Err(error) if !error.is::<Interrupted>() => Ok(none),
            placed => placed,
        }
    }

    /// `view`, which has this side's source, with the probes in it. Every line keeps its number.
    pub fn apply<'v>(&self, mut view: View<'v>, mutants: Mutants) -> View<'v> {
        for file in &self.files {
            view.write(file.path.as_ref(), file.written(mutants));
        }
        view
    }

    fn count(&self) -> usize {
        self.count
    }
}

/// Whatever in a text could be a name.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(Into::into)
}
