//! Compares what calls leave in a module's variables, which their results need not show.
//!
//! A variable is read by a call of its own, as a constant is. It counts only if other code relies on
//! it as it was, so a cache that is private to the changed functions may be filled in another way.

use std::collections::BTreeSet;

use anyhow::Result;

use super::definitions::{Cause, Changed, users};
use super::harness::{Entry, Job};
use super::index::SourceIndex;
use super::pair::{Pair, Shown, Tried};
use super::survey::Role;
use super::targets::{self, Target};
use super::value::Call;

const MOST_VARIABLES: usize = 12;
/// A kit shows only the start of a large value, so fresh processes take over after so many calls.
const CALLS_OF_A_PROCESS: usize = 48;
const MOST_PROCESSES: usize = 4;

/// The variables that the changed functions name, themselves or through a function that they call.
pub fn find(sources: &SourceIndex<'_>, changes: &[&Changed]) -> Vec<Target> {
    let edited = changes.iter().filter(|change| change.cause == Cause::Edited);
    let edited = Vec::from_iter(edited.flat_map(|change| change.old.iter().chain(&change.new)));
    let is_edited = |entry: &Entry| edited.iter().any(|it| it.id() == entry.id());
    let named_by = |user: &Entry| {
        let all = sources.definitions().filter(|(path, found)| {
            path.parent() == user.path.parent()
                && user.definition.code.uses.contains(found.last_name())
        });
        Vec::from_iter(all.map(|(path, it)| Entry { path: path.clone(), definition: it.clone() }))
    };
    let near = Vec::from_iter(edited.iter().flat_map(|entry| named_by(entry)));
    let farther = near.iter().filter(|it| it.definition.role != Role::Constant).flat_map(named_by);
    let is_relied_on = |variable: &Entry| {
        let is_kept = |user: &Entry| !is_edited(user) && user.definition.role != Role::Link;
        variable.definition.is_public || users(sources, variable).iter().any(is_kept)
    };
    let mut known = BTreeSet::new();
    let variables = near.iter().cloned().chain(farther).filter(|it| {
        it.definition.role == Role::Constant && known.insert(it.id()) && is_relied_on(it)
    });
    variables.filter_map(|entry| targets::paired(sources, &entry)).take(MOST_VARIABLES).collect()
}

/// The job's variables that both versions start with alike, as each read at first.
pub struct Variables(Vec<Tried>);

/// What some calls did to the variables.
pub enum Writes {
    Alike,
    Differ(Box<Shown>),
    /// They differ, but not in a way that repeats.
    Unsteady,
}

impl Variables {
    /// The pair must not have answered any call yet.
    pub fn read(pair: &mut Pair<'_>, job: &Job<'_>) -> Result<Self> {
        let helpers = job.helpers.iter().filter(|it| it.definition.role == Role::Constant);
        pair.old.variables = helpers.map(Entry::id).collect();
        pair.new.variables = pair.old.variables.clone();
        let variables =
            job.entries.iter().chain(job.helpers).filter(|it| it.definition.role == Role::Constant);
        let reads = variables.map(|entry| Call { function: entry.id(), ..Call::default() });
        let mut first = pair.ask(&Vec::from_iter(reads))?;
        first.retain(|read| read.old.seen.is_deliberate() && read.change().is_none());
        Ok(Self(first))
    }

    /// A read of each variable that either of the pair's present processes has written.
    pub fn written(&self, pair: &mut Pair<'_>) -> Result<Vec<Call>> {
        let now = pair.ask(&Vec::from_iter(self.0.iter().map(|read| read.call.clone())))?;
        let written = self.0.iter().zip(now).filter(|(first, now)| {
            first.old.seen.outcome != now.old.seen.outcome
                || first.new.seen.outcome != now.new.seen.outcome
        });
        Ok(written.map(|(_, now)| now.call).collect())
    }
}

/// Makes the first of the `calls` again, with the `reads` after each.
pub fn compare(pair: &mut Pair<'_>, calls: &[Call], reads: &[Call]) -> Result<Writes> {
    for some in calls.chunks(CALLS_OF_A_PROCESS).take(MOST_PROCESSES) {
        let with_reads = some.iter().flat_map(|call| std::iter::once(call).chain(reads)).cloned();
        let tried = pair.ask_afresh(&Vec::from_iter(with_reads))?;
        let differing = tried.chunks(reads.len() + 1).enumerate().find_map(|(at, turn)| {
            turn[1..].iter().find(|read| read.difference().is_some()).map(|read| (at, read))
        });
        if let Some((at, read)) = differing {
            let shown = pair.show(&read.call, &some[..=at], &|_| false)?;
            return Ok(shown.map_or(Writes::Unsteady, |shown| Writes::Differ(Box::new(shown))));
        }
    }
    Ok(Writes::Alike)
}
