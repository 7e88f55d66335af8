//! Compares what calls leave in a module's variables, which their results need not show.
//!
//! A variable is read by a call of its own, as a constant is. It counts only if other code relies on
//! it as it was, so a cache that is private to the changed functions may be filled in another way.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::definitions::{Cause, Changed, users};
use super::harness::{Entry, Job};
use super::index::SourceIndex;
use super::pair::{Pair, Shown, Tried};
use super::plan::Unit;
use super::survey::Role;
use super::targets::{self, Target};
use super::value::Call;
use crate::workspace::View;

const MOST_VARIABLES: usize = 12;
/// A kit shows only the start of a large value, so fresh processes take over after so many calls.
const CALLS_OF_A_PROCESS: usize = 48;
const MOST_PROCESSES: usize = 4;

/// The variables that the unit's changed functions may write, and that its servers can read.
pub fn readable(
    sources: &SourceIndex<'_>,
    changes: &[Changed],
    unit: &Unit,
    view: &View<'_>,
) -> Vec<Target> {
    let reached = BTreeSet::from_iter(unit.targets.iter().flat_map(|target| &target.reaches));
    let edited = edited(reached.into_iter().map(|&at| &changes[at]));
    let is_relied_on = |variable: &Entry| {
        let is_kept = |user: &Entry| {
            user.definition.role != Role::Link && edited.iter().all(|it| it.id() != user.id())
        };
        variable.definition.is_public || users(sources, variable).iter().any(is_kept)
    };
    let home = |entry: &Entry| sources.harness.unit(&entry.path, view);
    let is_wanted = |it: &Entry| {
        sources.harness.reads_variables()
            && unit.new.0.iter().all(|entry| entry.id() != it.id())
            && home(it) == home(&unit.new.0[0])
            && is_relied_on(it)
    };
    let wanted = named_by(sources, &edited).into_iter().filter(is_wanted);
    wanted.filter_map(|entry| targets::paired(sources, &entry)).take(MOST_VARIABLES).collect()
}

/// The variables that no server can read, each by its own name and by those of the functions that use it.
pub fn hidden<'s>(sources: &'s SourceIndex<'_>) -> BTreeMap<&'s str, &'s str> {
    let all = || sources.definitions().map(|(_, definition)| definition);
    let variables = BTreeSet::from_iter(all().filter(|it| it.hides_state).map(|it| it.last_name()));
    let users = all().filter_map(|user| {
        Some((
            user.last_name(),
            *user.code.uses.iter().find_map(|name| variables.get(name.as_str()))?,
        ))
    });
    users.chain(variables.iter().map(|name| (*name, *name))).collect()
}

/// Both versions of each edited definition.
pub fn edited<'c>(changes: impl IntoIterator<Item = &'c Changed>) -> Vec<&'c Entry> {
    let edited = changes.into_iter().filter(|change| change.cause == Cause::Edited);
    edited.flat_map(|change| change.old.iter().chain(&change.new)).collect()
}

/// The variables of their folder that these functions name, themselves or through one that they call.
fn named_by(sources: &SourceIndex<'_>, functions: &[&Entry]) -> Vec<Entry> {
    let used_by = |users: &[&Entry]| {
        let names = users.iter().flat_map(|user| {
            user.definition.code.uses.iter().map(|name| (user.path.parent(), name.as_str()))
        });
        let names = BTreeSet::from_iter(names);
        let used = sources
            .definitions()
            .filter(|(path, it)| names.contains(&(path.parent(), it.last_name())));
        Vec::from_iter(used.map(|(path, it)| Entry { path: path.clone(), definition: it.clone() }))
    };
    let is_a_variable = |entry: &Entry| entry.definition.role == Role::Constant;
    let (near, callees): (Vec<_>, Vec<_>) = used_by(functions).into_iter().partition(is_a_variable);
    let farther = used_by(&Vec::from_iter(&callees)).into_iter().filter(is_a_variable);
    let mut known = BTreeSet::new();
    near.into_iter().chain(farther).filter(|it| known.insert(it.id())).collect()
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
