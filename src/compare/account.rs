//! Turns what was found for each target into evidence about each change in the ledger.

use std::collections::BTreeSet;

use super::data::DataChange;
use super::definitions::{Cause, Changed, names_file};
use super::plan::Plan;
use super::survey::Role;
use super::targets::{MOST_TARGETS, Target};
use super::unit::{Examined, FEWEST_CALLS};
use super::variables;
use crate::change::catalogue::is_catalogue;
use crate::change::diff::{Anchor, Change, Kind, Side, Swap};
use crate::judge::behaviour::{Compared, Difference, Gap, Shown};
use crate::judge::coverage::Reached;
use crate::text::{Untrusted, shown};

/// What was found for each of one plan's targets.
pub type Findings = Vec<(Target, Examined)>;

/// The edited definitions that the tests run, and that the search could not get at, or only by a
/// few calls. Each is given by its place in the plan.
pub fn left_open(tested: &Reached, plan: &Plan<'_>, examined: &Findings) -> BTreeSet<usize> {
    let compared = BTreeSet::from_iter(examined.iter().flat_map(|(_, found)| &found.agreed));
    let is_open = |(index, definition): &(usize, &Changed)| {
        let through = || examined.iter().filter(|(target, _)| target.reaches.contains(index));
        let mut own = plan.changes_in(definition);
        own.retain(|&at| tested.has(at));
        definition.cause == Cause::Edited
            && definition.old.is_some()
            && !own.is_empty()
            && through().all(|(_, found)| found.differences.is_empty())
            && (own.iter().any(|at| !compared.contains(at))
                || through().map(|(_, found)| found.calls).sum::<usize>() < FEWEST_CALLS)
    };
    plan.changes.iter().enumerate().filter(is_open).map(|(index, _)| index).collect()
}

pub fn add(compared: &mut Compared, plan: &Plan<'_>, examined: &Findings) {
    let changes = plan.versions.changes;
    let own = Vec::from_iter(plan.changes.iter().map(|definition| plan.changes_in(definition)));
    for (target, found) in examined {
        let mut agreed = found.agreed.clone();
        // A constant, or a function that takes no probes, was compared if it was itself the target.
        let is_itself = |at: &&usize| plan.changes[**at].entry().id() == target.new.id();
        let has_no_probe = |at: &&usize| {
            changes[**at].kind == Kind::Declaration
                && matches!(changes[**at].anchor, Some(Anchor::Users(_)))
        };
        let unprobed =
            target.reaches.iter().filter(is_itself).flat_map(|at| &own[*at]).filter(has_no_probe);
        match found.differences.is_empty() {
            true => agreed.extend(unprobed.filter(|_| found.gap.is_none())),
            false => compared.disputed.extend(unprobed),
        }
        if !agreed.is_empty() || !found.differences.is_empty() {
            compared.calls += found.calls;
        }
        compared.agreed.extend(agreed);
        compared.disputed.extend(&found.disputed);
        compared.fitted.extend(found.fit.clone().filter(|_| target.is_primary));
        for (difference, hits) in &found.differences {
            let suspects = suspects(plan, &own, target, hits);
            compared.disputed.extend(&suspects);
            // A caller's difference adds nothing to that of the function that it calls.
            let is_known =
                |known: &Shown| !suspects.is_empty() && suspects.is_subset(&known.changes);
            if !compared.differences.iter().any(is_known) {
                let is_here =
                    |change: &&Change| change.path == target.new.path && change.side == Side::New;
                let mut statements = hits.iter().filter_map(|&at| changes.get(at)).filter(is_here);
                let line = statements.rfind(|it| it.kind == Kind::Statement).map(Change::line);
                let difference =
                    Difference { line: line.or(difference.line), ..difference.clone() };
                compared.differences.push(Shown { difference, changes: suspects, concern: None });
            }
        }
    }
    for (index, definition) in plan.changes.iter().enumerate() {
        if let Some(gap) = gap(plan, examined, index).filter(|_| definition.cause == Cause::Edited)
        {
            compared.gaps.extend(own[index].iter().map(|&at| (at, gap.clone())));
        }
    }
    withdraw_agreement(compared, plan, examined, &own);
    let unread =
        changes.iter().enumerate().filter(|(_, it)| plan.sources.unread.contains(&it.path));
    compared.gaps.extend(unread.map(|(at, _)| (at, Gap::Limit("it could not be read".into()))));
}

/// Takes back the agreement on changes whose work the calls may not have shown.
fn withdraw_agreement(
    compared: &mut Compared,
    plan: &Plan<'_>,
    examined: &Findings,
    own: &[BTreeSet<usize>],
) {
    let changes = plan.versions.changes;
    let hidden = variables::hidden(&plan.sources);
    for (definition, own) in plan.changes.iter().zip(own) {
        let mut used =
            variables::edited([definition]).into_iter().flat_map(|it| &it.definition.code.uses);
        let Some(variable) = used.find_map(|name| hidden.get(name.as_str())) else { continue };
        let gap = Gap::Unreached(format!("it may write {variable}, which cannot be read"));
        for at in own.iter().filter(|at| compared.agreed.remove(at)) {
            compared.gaps.entry(*at).or_insert(gap.clone());
        }
    }
    // Nobody swaps a word so that nothing changes. If calls agree, they likely miss where it goes.
    for (_, found) in examined {
        for &at in found.agreed.range(..changes.len()) {
            let why = match changes[at].swap {
                Some(Swap::Operator) => "no call made it matter",
                Some(Swap::Value) if found.is_partial || changes[at].is_refusal => {
                    "the new value may go where no call shows it"
                }
                _ => continue,
            };
            compared.agreed.remove(&at);
            compared.gaps.entry(at).or_insert(Gap::Unreached(why.into()));
        }
    }
}

/// The changes that a differing call ran, and those in its way that take no probe.
fn suspects(
    plan: &Plan<'_>,
    own: &[BTreeSet<usize>],
    target: &Target,
    hits: &BTreeSet<usize>,
) -> BTreeSet<usize> {
    let changes = plan.versions.changes;
    let in_reach = || target.reaches.iter().flat_map(|&index| &own[index]).copied();
    let mut suspects = BTreeSet::from_iter(hits.iter().copied().filter(|&at| at < changes.len()));
    suspects.extend(in_reach().filter(|&at| changes[at].kind == Kind::Data));
    if suspects.is_empty() {
        suspects.extend(in_reach());
    }
    // One more constant in a list can give the others new numbers.
    if suspects.is_empty() {
        let is_beside = |it: &Change| it.path == target.new.path && it.kind != Kind::Statement;
        suspects.extend((0..changes.len()).filter(|&at| is_beside(&changes[at])));
    }
    suspects
}

/// Why the definition with this place in the plan may not have been compared in full.
fn gap(plan: &Plan<'_>, examined: &Findings, index: usize) -> Option<Gap> {
    let through = || examined.iter().filter(|(target, _)| target.reaches.contains(&index));
    let gaps = || {
        through()
            .filter(|(it, _)| !it.is_a_last_resort())
            .filter_map(|(_, found)| found.gap.clone())
    };
    let definition = &plan.changes[index];
    Some(match gaps().filter(Gap::rules_out_pinning).max_by_key(Gap::weight) {
        Some(gap) => gap,
        None if plan.over_the_limit.contains(&index) => Gap::Limit(format!(
            "at most {MOST_TARGETS} functions of a language are compared, in at most {} packages",
            super::plan::MOST_UNITS
        )),
        None if definition.old.is_none() || definition.entry().definition.role == Role::Link => {
            return None;
        }
        None if through().next().is_none() => {
            Gap::Unreached("no caller that both versions have was found".into())
        }
        None => gaps().next().filter(|_| through().all(|(_, found)| found.gap.is_some()))?,
    })
}

/// Adds what was found inside the tests to what was found outside.
pub fn add_inside(compared: &mut Compared, inside: Compared) {
    compared.gaps.retain(|at, gap| gap.rules_out_pinning() || !inside.has_run(*at));
    for (at, gap) in inside.gaps {
        let is_settled = compared.agreed.contains(&at) && !gap.is_final();
        let outweighs = |known: &Gap| known.is_final() || known.weight() > gap.weight();
        if !is_settled && !compared.gaps.get(&at).is_some_and(outweighs) {
            compared.gaps.insert(at, gap);
        }
    }
    let known = BTreeSet::from_iter(compared.differences.iter().flat_map(|it| it.changes.clone()));
    let is_news = |shown: &Shown| shown.concern.is_some() || !shown.changes.is_subset(&known);
    compared.differences.extend(inside.differences.into_iter().filter(is_news));
    compared.disputed.extend(inside.disputed);
    compared.calls += inside.calls;
    compared.inside = inside.inside;
}

/// A changed value that the code reads is a difference, even where no call showed one.
pub fn add_data(
    compared: &mut Compared,
    plans: &[Plan<'_>],
    changes: &[Change],
    data: &DataChange,
) {
    let own = BTreeSet::from_iter((0..changes.len()).filter(|&at| changes[at].path == data.path));
    let mut source = plans.iter().flat_map(|plan| plan.sources.source());
    // gettext finds a catalogue by its folder and its language.
    let is_read = match is_catalogue(&data.path.to_string_lossy()) {
        true => own.iter().any(|&at| changes[at].is_open()),
        false => source.any(|(_, text)| names_file(text, &data.path)),
    };
    if data.is_new || !own.is_disjoint(&compared.disputed) || !is_read {
        return;
    }
    let difference = Difference {
        path: shown(&data.path),
        call: Untrusted::headline(&data.place),
        old: Untrusted::headline(&data.old),
        new: Untrusted::headline(&data.new),
        ..Difference::default()
    };
    compared.disputed.extend(&own);
    compared.differences.push(Shown { difference, changes: own, concern: None });
}
