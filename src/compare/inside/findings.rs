//! Turns the tally, and the second round of its groups, into evidence about each change.

use std::collections::{BTreeMap, BTreeSet};

use super::describe;
use super::fields::{Name, Verdict};
use super::tally::{Group, Tally, alarm};
use super::visit::Record;
use crate::change::diff::{Change, Kind, Side};
use crate::compare::harness::Harness;
use crate::judge::behaviour::{Alarm, Compared, Concern, Difference, Gap, Shown};
use crate::text::{Untrusted, shown};

/// The records of the second round on each side, by the places of their groups.
pub type Repeats = [BTreeMap<usize, Record>; 2];

/// A group whose difference has repeated.
struct Confirmed<'g> {
    group: &'g Group,
    /// The old code's record from the second round.
    again: &'g Record,
    /// The field to show.
    field: Name,
    alarm: Option<Alarm>,
}

/// Moves the groups out of the tally, and gives those that really differ, the worst first.
pub fn differences(tally: &mut Tally<'_>, repeats: &Repeats, harness: &dyn Harness) -> Vec<Shown> {
    let groups = std::mem::take(&mut tally.groups);
    let settle = |(at, group)| settle(tally, group, repeats[0].get(&at).zip(repeats[1].get(&at)));
    let confirmed = Vec::from_iter(groups.values().enumerate().filter_map(settle));
    let mut all = Vec::from_iter(confirmed.iter().map(|it| {
        let told = describe::difference(&it.group.records, it.again, &it.field, harness);
        let suspects = it.group.suspects.iter().map(|&at| &tally.changes[at]);
        Shown {
            difference: placed(told, suspects),
            changes: it.group.suspects.clone(),
            concern: it.alarm.map(|alarm| Concern { alarm, tests: askers(it, &confirmed, tally) }),
        }
    }));
    let is_asked_for = |it: &Shown| it.concern.as_ref().map(|concern| !concern.tests.is_empty());
    all.sort_by_key(|it| (it.concern.is_none(), is_asked_for(it), it.difference.call.raw().len()));
    let mut kept: Vec<Shown> = Vec::new();
    for shown in all {
        // Another difference through the same changes tells a person little more.
        let covers = |known: &Shown| match shown.concern {
            Some(_) => known.concern == shown.concern && known.changes == shown.changes,
            None => shown.changes.is_subset(&known.changes),
        };
        if !kept.iter().any(covers) {
            kept.push(shown);
        }
    }
    kept
}

/// Notes in the tally what a group comes to. Gives it back if it really differs.
fn settle<'g>(
    tally: &mut Tally<'_>,
    group: &'g Group,
    again: Option<(&'g Record, &Record)>,
) -> Option<Confirmed<'g>> {
    let verdicts = again.map(|(old, new)| group.verdicts([old, new])).unwrap_or_default();
    let has = |wanted: Verdict| verdicts.iter().any(|it| it.1 == wanted);
    let differing = verdicts.iter().filter(|it| it.1 == Verdict::Differs);
    let differing = Vec::from_iter(differing.map(|it| it.0.clone()));
    if let Some((first, (again, _))) = differing.first().zip(again) {
        tally.disputed.extend(&group.suspects);
        let (alarm, field) = alarm(&group.records, &differing, tally.focus).unzip();
        return Some(Confirmed { group, again, field: field.unwrap_or(first.clone()), alarm });
    }
    let agrees_now = again.is_some_and(|(old, new)| old.fields.differing(&new.fields).is_empty());
    if agrees_now && group.may_be_the_order_of_rows() {
        tally.agree(&group.records, group.count);
    } else if again.is_none() || has(Verdict::Unrepeated) {
        tracing::debug!(?group.steps, ?verdicts, "a trial's difference did not repeat");
        tally.leave_unconfirmed(&group.suspects, &group.records);
    } else if has(Verdict::Unsteady) {
        let gap = Gap::Unreached("the old code does not agree with itself".into());
        tally.note(group.suspects.clone(), &gap);
    } else {
        tally.agree(&group.records, group.count);
    }
    None
}

/// The tests whose own requests to the same code differ in the same way.
fn askers(own: &Confirmed<'_>, all: &[Confirmed<'_>], tally: &Tally<'_>) -> BTreeSet<String> {
    // A test may ask that some user is let in, but not that every user is.
    let is_open_to_all = own.alarm == Some(Alarm::LostDenial)
        && own.group.records[0].fields.status() != Some("401")
        && own.group.areas.is_disjoint(&tally.guarded);
    let is_alike = |it: &&Confirmed<'_>| {
        (it.alarm, &it.field) == (own.alarm, &own.field)
            && it.group.records[0].fields.status() == own.group.records[0].fields.status()
            && it.group.areas == own.group.areas
    };
    let alike = all.iter().filter(is_alike).filter(|_| !is_open_to_all);
    alike.flat_map(|it| it.group.tests.clone()).collect()
}

/// At the likeliest of the changes: a statement, and of those a new one.
fn placed<'c>(told: Difference, suspects: impl Iterator<Item = &'c Change>) -> Difference {
    let is_a_step = |it: &Change| matches!(it.kind, Kind::Statement | Kind::Condition);
    let Some(place) = suspects.min_by_key(|it| (!is_a_step(it), it.side == Side::Old)) else {
        return told;
    };
    let function = Untrusted::new(&place.definition);
    Difference { path: shown(&place.path), line: Some(place.line()), function, ..told }
}

/// Adds all else that the trials showed.
pub fn add(compared: &mut Compared, mut tally: Tally<'_>) {
    // Only a proof stands in for a difference that was seen beside steady old code, and nothing
    // for one that might need review even then.
    let why = "a difference was seen, and could not be repeated";
    tally.note(&tally.alarming - &tally.disputed, &Gap::Limit(why.into()));
    tally.note(&tally.unconfirmed - &tally.disputed, &Gap::Doubtful(why.into()));
    for agreed in [&mut tally.requests, &mut tally.calls] {
        agreed.retain(|at, _| !tally.barred.contains(at));
    }
    let is_unseen = |at: &usize| !tally.requests.contains_key(at) && !tally.calls.contains_key(at);
    let untaken = BTreeSet::from_iter(tally.visited.iter().copied().filter(is_unseen));
    let gap = Gap::Unreached("no trial showed a result or an effect that can be compared".into());
    tally.note(&untaken & &tally.blind, &gap);
    tally.note(untaken, &Gap::Unreached("no trial took this way".into()));
    compared.gaps.extend(tally.gaps);
    compared.calls += tally.trials;
    compared.disputed.extend(tally.disputed.iter().chain(&tally.unconfirmed));
    compared.inside.requests.extend(tally.requests);
    compared.inside.calls.extend(tally.calls);
    compared.inside.taken.extend(tally.taken);
}
