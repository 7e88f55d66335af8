//! The ledger: every change in the patch's source, with the evidence for it.
//!
//! A patch is accepted only if no entry is [`Grounds::None`]. [`rules`] gives each change its
//! grounds, or names the run that could still give it some. [`report`] puts the result into words.

mod report;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use report::Entry;
pub(super) use report::detail;

use super::mutants::Rewrite;
use super::{Detail, Evidence};
use crate::change::diff::{Basis, Change};
use crate::policy::{Check, Policy};

/// Why a change may be accepted, or why not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grounds {
    Cosmetic,
    Moved,
    Unused,
    /// Old and new code both ran through it on the same inputs, with the same results.
    Same,
    /// The tests notice each way in which it was made wrong.
    Pinned,
    /// A test that fails on the base runs it, and fails without it.
    Proven,
    /// Its language takes no probes, so the tests alone decide.
    Unsupported,
    /// The policy skips the check that could have given it evidence.
    Waived,
    None(Lack),
    /// It cannot be told without this run.
    Needs(Run),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lack {
    /// No test, and no compared call, ran it.
    NeverRan,
    /// The tests pass with and without it, and no comparison shows that it changes nothing.
    NotCompared,
    /// A call through it gives another result. `behaviour` shows that call.
    Differs,
    /// The tests pass when it is made wrong.
    Survives,
    /// It could not be made wrong, so nothing shows that the tests check it.
    NoMutant,
    /// It is a refusal that the patch removes, and puts nothing in place of.
    LostRefusal,
    /// It replaces the statement with this number, which no request ever ran.
    Untaken(usize),
    /// The trials left this doubt.
    Doubtful(String),
    /// It is a stylesheet or an image.
    Asset,
    /// The tests fail on instrumented code, or cut off from the host's services.
    Trouble(Detail),
    /// This limit was reached before it could be checked.
    Limit(String),
}

/// A run that the ledger can ask the gate for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Run {
    /// The passing tests, on source with probes.
    Coverage,
    /// The tests that prove the patch, against the mutants that they reach.
    Proving,
    /// The tests that prove the patch, on source that is rewritten in this way.
    Rewritten(Rewrite),
    /// The tests that reach the changes which still lack evidence, against their mutants.
    Pinning,
}

pub struct Ledger<'a> {
    pub changes: &'a [Change],
    /// One for each change.
    pub grounds: Vec<Grounds>,
    /// For each difference that the comparison found, whether a test proves it.
    pub is_meant: Vec<bool>,
    /// The new lines that count as proven although no test ran them.
    unrun: BTreeSet<usize>,
}

impl<'a> Ledger<'a> {
    pub fn of(policy: &Policy, evidence: &'a Evidence<'_>) -> Self {
        rules::apply(policy, evidence)
    }

    /// The runs that could still give a change its evidence, the cheapest kind first.
    pub fn needs(&self) -> Vec<&Run> {
        let mut runs = Vec::from_iter(self.grounds.iter().filter_map(|grounds| match grounds {
            Grounds::Needs(run) => Some(run),
            _ => None,
        }));
        runs.sort_by_key(|run| match run {
            Run::Proving => 0,
            Run::Coverage => 1,
            Run::Rewritten(_) => 2,
            Run::Pinning => 3,
        });
        runs.dedup();
        runs
    }

    /// The changes with their numbers. A spot is among them only if it lacks evidence where the
    /// rest of its hunk does not, since it would otherwise say the same again.
    fn listed(&self) -> impl Iterator<Item = (usize, &'a Change, &Grounds)> {
        let all = self.changes.iter().zip(&self.grounds);
        let lacks = |grounds: &Grounds| matches!(grounds, Grounds::None(_));
        let open = all.clone().filter(|(change, grounds)| !change.is_a_spot() && lacks(grounds));
        let open = BTreeSet::from_iter(open.map(|(change, _)| change.hunk));
        let all = all.enumerate().map(|(number, (change, grounds))| (number, change, grounds));
        all.filter(move |(_, change, grounds)| {
            !change.is_a_spot() || lacks(grounds) && !open.contains(&change.hunk)
        })
    }

    /// Those of them that need evidence of their own, or were settled by reading.
    pub fn leaders(&self) -> impl Iterator<Item = (usize, &'a Change, &Grounds)> {
        self.listed().filter(|(_, change, _)| !matches!(change.basis, Basis::Follows(_)))
    }

    /// Whether the patch is known to do what the old code did.
    pub fn is_a_refactor(&self) -> bool {
        use Grounds::{Cosmetic, Moved, Same, Unused};
        self.grounds.iter().all(|grounds| matches!(grounds, Cosmetic | Moved | Unused | Same))
    }
}

impl Lack {
    /// The check that looks for what is lacking. A policy that skips the check waives it.
    fn check(&self) -> Option<Check> {
        match self {
            Self::NeverRan => Some(Check::Coverage),
            Self::NotCompared
            | Self::LostRefusal
            | Self::Untaken(_)
            | Self::Doubtful(_)
            | Self::Asset => Some(Check::Behaviour),
            Self::Survives | Self::NoMutant | Self::Trouble(_) => Some(Check::Mutants),
            Self::Differs | Self::Limit(_) => None,
        }
    }
}
