//! Runs old and new code side by side, and watches which of its lines run.
//!
//! [`plan`] finds what to call, [`capture`] the calls that the tests make, and [`search`] varies
//! those until the two versions differ. All of that works on plain data ([`value`]), outside the
//! sandboxes. Each language supplies a [`Harness`], whose kit speaks the [`protocol`].

mod account;
mod atlas;
mod capture;
mod changes;
mod compare;
mod data;
mod describe;
mod domain;
mod entrances;
mod fitting;
mod go;
mod harness;
mod invent;
mod javascript;
mod pair;
mod parts;
mod pattern;
mod plan;
pub mod probes;
mod protocol;
mod python;
mod replay;
mod rust;
mod scalars;
mod search;
mod seeds;
mod session;
mod shrink;
mod survey;
mod targets;
#[cfg(test)]
mod tests;
mod unit;
mod value;
mod vary;
mod watching;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::confine::Suites;
use crate::judge::behaviour::{Difference, Seen};
use crate::judge::new_tests::Tests;
use crate::judge::{Change, TestRun};
use crate::policy::detect::is_code;
use crate::workspace::View;
use capture::Calls;
use harness::Harness;
use plan::Plan;
use probes::{Probes, Side};
use replay::Suspect;
use watching::Watcher;

const HARNESSES: [&dyn Harness; 4] =
    [&python::Python, &javascript::JavaScript, &go::Go, &rust::Rust];

fn harness_for(path: &Path) -> Option<&'static dyn Harness> {
    HARNESSES.into_iter().find(|harness| harness.reads(path))
}

pub struct Versions<'a> {
    pub suites: &'a Suites<'a>,
    pub old: View<'a>,
    pub new: View<'a>,
    /// The changes to source.
    pub changes: Vec<&'a Change>,
    /// A time limit for a run of the tests.
    pub patience: Duration,
    /// The new version's test files are among these, so a large repository need not be searched.
    pub may_be_tests: BTreeSet<&'a Path>,
    pub savings: Savings,
}

/// How a slow suite is spared one more whole run.
#[derive(Default)]
pub struct Savings {
    /// Tests that may be enough to catch calls from, so that the others need not run again.
    pub likeliest: Tests,
    /// How long the tests go on for more calls, once they have run every changed line. `None` is to their end.
    pub linger: Option<Duration>,
    /// Some test may prove the patch, and its calls show whether the patch only fits it.
    pub needs_every_test: bool,
}

/// Also returns the run of the new version's tests that `tested` rests on.
pub fn compare(versions: &Versions<'_>) -> Result<(Seen, TestRun)> {
    let mut seen = Seen::default();
    let others = versions.changes.iter().filter(|change| harness_for(&change.path).is_none());
    let (foreign, data): (Vec<&Change>, Vec<_>) = others.partition(|change| is_code(&change.path));
    seen.unsupported.extend(foreign.iter().map(|change| change.path.clone()));
    let data: Vec<_> = data.into_iter().filter_map(data::change_of).collect();
    let plans = HARNESSES.into_iter().map(|harness| Plan::of(harness, versions, &data));
    let mut plans = plans.collect::<Result<Vec<_>>>()?;

    let has_work = plans.iter().any(|plan| !plan.units.is_empty());
    let place = |side| {
        let placed = has_work.then(|| Probes::place(versions.changes.iter().copied(), side).ok());
        placed.flatten().unwrap_or_default()
    };
    let (old_probes, new_probes) = (place(Side::Old), place(Side::New));
    let (old, new) =
        (old_probes.apply(versions.old.clone()), new_probes.apply(versions.new.clone()));
    let mut watcher = Watcher::new(versions, &new, &new_probes);
    let (run, captured) =
        has_work.then(|| watcher.targets(&plans, &mut seen)).transpose()?.unwrap_or_default();

    let (mut examined, suspects) = examine(&plans, [&old, &new], &captured, &mut seen)?;
    seen.under_test = that_noticed(versions, &plans, suspects)?;

    for (plan, examined) in plans.iter_mut().zip(&examined) {
        plan.turn_to_entrances(&account::left_open(&seen, plan, examined, &new_probes.sites))?;
    }
    if plans.iter().any(|plan| !plan.units.is_empty()) {
        let captured = watcher.entrances(&plans, &seen.tested.clone().unwrap_or_default())?;
        let (more, _) = examine(&plans, [&old, &new], &captured, &mut seen)?;
        examined.iter_mut().zip(more).for_each(|(all, more)| all.extend(more));
    }

    for (plan, examined) in plans.iter().zip(&examined) {
        account::add(&mut seen, plan, examined, &new_probes.sites);
        seen.changes += plan
            .changes
            .iter()
            .filter(|change| change.cause != changes::Cause::Surroundings)
            .count();
    }
    for data in &data {
        account::add_data(&mut seen, &plans, data, versions.suites.policy.mode);
    }
    Ok((seen, run))
}

type Suspects<'p> = Vec<(&'p Plan<'p>, Suspect, Difference)>;

/// Searches the targets of each plan in turn.
fn examine<'p>(
    plans: &'p [Plan<'p>],
    views: [&View<'_>; 2],
    captured: &Calls,
    seen: &mut Seen,
) -> Result<(Vec<account::Findings>, Suspects<'p>)> {
    let (mut all, mut suspects) = (Vec::new(), Vec::new());
    for plan in plans {
        let mut examined = Vec::new();
        for unit in &plan.units {
            let compared = unit::compare(plan, unit, views, captured)?;
            seen.compared.extend(compared.hits);
            suspects
                .extend(compared.suspects.into_iter().map(|(suspect, said)| (plan, suspect, said)));
            examined.extend(unit.targets.iter().cloned().zip(compared.targets));
        }
        all.push(examined);
    }
    Ok((all, suspects))
}

/// Of the calls whose answers differ outside the runner, one for each function where no mock or
/// fixture explains that.
fn that_noticed(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    suspects: Suspects<'_>,
) -> Result<Vec<Difference>> {
    let mut control = Calls::default();
    let is_plain = |plan: &Plan<'_>, suspect: &Suspect| {
        let name = suspect.call.place().1.rsplit('.').next().unwrap_or_default();
        replay::is_tested_plainly(plan.atlas.tests().iter().map(|(_, text)| text.as_str()), name)
    };
    let mut suspects: Vec<_> = suspects
        .into_iter()
        .map(|(plan, suspect, said)| (is_plain(plan, &suspect), plan, suspect, said))
        .collect();
    suspects.retain(|(is_plain, _, suspect, _)| *is_plain || suspect.is_as_the_old_outside());
    if suspects.iter().any(|(_, _, suspect, _)| suspect.old_outside.is_some()) {
        control = watching::old_calls(versions, plans)?;
    }
    let mut functions = BTreeSet::new();
    suspects.retain(|(is_plain, plan, suspect, _)| {
        suspect.has_noticed(&control, *is_plain, &plan.test_literals)
            && functions.insert(suspect.call.function.clone())
    });
    Ok(suspects.into_iter().map(|(.., said)| said).collect())
}
