//! Runs old and new code side by side, and watches which of its lines run.
//!
//! [`plan`] finds what to call, [`capture`] the calls that the tests make, and [`search`] varies
//! those until the two versions differ. All of that works on plain data ([`value`]), outside the
//! sandboxes. Each language supplies a [`Harness`], whose kit speaks the [`protocol`].
//! What cannot be called from outside, such as a request's handler, is compared [`inside`] the tests.

mod account;
mod application;
mod capture;
mod data;
mod definitions;
mod describe;
pub mod difference;
mod domain;
mod entry_points;
mod fitting;
pub mod harness;
pub mod index;
pub mod inside;
mod invent;
mod pair;
mod parts;
mod pattern;
mod plan;
pub mod probes;
pub mod protocol;
mod replay;
mod scalars;
mod search;
mod seeds;
mod session;
mod shrink;
pub mod survey;
mod targets;
#[cfg(test)]
mod tests;
mod unit;
pub mod value;
mod variables;
mod vary;
mod watching;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::change::diff::{self as ledger, Side};
use crate::confine::{Only, Suites};
use crate::judge::behaviour::{Compared, Difference, Gap};
use crate::judge::coverage::Coverage;
use crate::judge::{Change, Detail, Patch};
use crate::policy::detect::{is_asset, is_code};
use crate::workspace::View;
use application::Applications;
use capture::Calls;
use harness::Harness;
use plan::Plan;
use probes::{Mutants, Probes};
use replay::Suspect;

fn harnesses() -> impl Iterator<Item = &'static dyn Harness> {
    crate::lang::ALL.iter().filter_map(|support| support.harness)
}

fn harness_for(path: &Path) -> Option<&'static dyn Harness> {
    harnesses().find(|harness| harness.reads(path))
}

pub struct Versions<'a> {
    pub suites: &'a Suites<'a>,
    pub old: View<'a>,
    pub new: View<'a>,
    pub patch: &'a Patch,
    /// The patch's source files.
    pub files: Vec<&'a Change>,
    /// What it changes in them.
    pub changes: &'a [ledger::Change],
    /// Those of the new version.
    pub probes: &'a Probes,
    /// The test files that can reach the change, if those are known. Asking may take a run.
    pub reaching: &'a (dyn Deref<Target = Option<Vec<PathBuf>>> + Sync),
    /// A time limit for a run of the tests.
    pub patience: Duration,
    /// Some test may turn green, so that a difference need not settle the verdict.
    pub may_be_proven: bool,
    /// The new version's test files are among these, so a large repository need not be searched.
    pub may_be_tests: BTreeSet<&'a Path>,
}

impl Versions<'_> {
    /// Every test that can reach the change.
    fn all_reaching(&self) -> Only<'_> {
        self.reaching.as_deref().map_or(Only::All, Only::Files)
    }
}

pub fn compare(versions: &Versions<'_>) -> Result<Compared> {
    let mut compared = Compared::default();
    let is_data = |file: &&&Change| {
        harness_for(&file.path).is_none() && !is_code(&file.path) && !is_asset(&file.path)
    };
    let data =
        Vec::from_iter(versions.files.iter().filter(is_data).filter_map(|it| data::change_of(it)));
    let called = definitions::called_names(versions);
    let plans = harnesses().map(|harness| Plan::of(harness, versions, &data, &called));
    let mut plans = plans.collect::<Result<Vec<_>>>()?;
    let mut examined = Vec::from_iter(plans.iter().map(|_| account::Findings::new()));
    let applications = Applications::of(&plans);
    let has_units = |plans: &[Plan<'_>]| plans.iter().any(|plan| !plan.units.is_empty());

    let (mut watched, mut inside, mut is_cut_short) = (None, Compared::default(), false);
    if has_units(&plans) {
        let old_probes = Probes::place(&versions.old, versions.changes, Side::Old)?;
        let old = old_probes.apply(versions.old.clone(), Mutants::None);
        let new = versions.probes.apply(versions.new.clone(), Mutants::None);
        let marked = applications.probes(versions)?;
        let first = watching::new_calls(
            versions,
            &plans,
            marked.as_ref().unwrap_or(versions.probes),
            versions.all_reaching(),
        )?;
        let suspects = examine(&plans, [&old, &new], &first.calls, &applications, &mut examined)?;
        compared.under_test = aware_of_the_runner(versions, &plans, suspects)?;
        let served = applications.compare(&plans, &examined, Some(&first), &mut inside)?;

        let mut reached = first.reached;
        reached.0.retain(|probe, _| *probe < versions.changes.len());
        for (plan, examined) in plans.iter_mut().zip(&examined) {
            let mut open = account::left_open(&reached, plan, examined);
            open.retain(|&at| plan.changes_in(&plan.changes[at]).is_disjoint(&served));
            plan.turn_to_entry_points(&open)?;
        }
        if has_units(&plans) {
            let reaching = reached.all_named().then(|| reached.some_tests(&first.run, usize::MAX));
            let reaching = reaching.filter(|tests| !tests.is_empty() || reached.0.is_empty());
            let only =
                reaching.as_ref().map_or(versions.all_reaching(), |tests| Only::Cases(&tests.0));
            let again = watching::new_calls(versions, &plans, versions.probes, only)?;
            examine(&plans, [&old, &new], &again.calls, &applications, &mut examined)?;
            is_cut_short = again.is_cut_short;
        }
        is_cut_short |= first.is_cut_short;
        let trouble = first.is_cut_short.then(|| Detail::text("the tests passed their time limit"));
        watched = Some((Coverage { reached, trouble }, first.run));
    } else {
        applications.compare(&plans, &examined, None, &mut inside)?;
    }

    for (plan, examined) in plans.iter().zip(&examined) {
        account::add(&mut compared, plan, examined);
    }
    account::add_inside(&mut compared, inside);
    for data in &data {
        account::add_data(&mut compared, &plans, versions.changes, data);
    }
    if is_cut_short {
        let gap =
            Gap::Limit("the tests passed their time limit while their calls were caught".into());
        compared.gaps.extend((0..versions.changes.len()).map(|at| (at, gap.clone())));
    }
    Ok(Compared { watched, ..compared })
}

type Suspects<'p> = Vec<(&'p Plan<'p>, Suspect, Difference)>;

/// Searches the targets of each plan in turn, and adds to what was `examined` for that plan.
fn examine<'p>(
    plans: &'p [Plan<'p>],
    views: [&View<'_>; 2],
    captured: &Calls,
    applications: &Applications,
    examined: &mut [account::Findings],
) -> Result<Suspects<'p>> {
    let mut suspects = Vec::new();
    for (plan, examined) in plans.iter().zip(examined) {
        for unit in &plan.units {
            let is_left_inside = |entry: &_| applications.is_left_inside(plan, entry, captured);
            let found = unit::compare(plan, unit, views, captured, &is_left_inside)?;
            suspects
                .extend(found.suspects.into_iter().map(|(suspect, said)| (plan, suspect, said)));
            examined.extend(unit.targets.iter().cloned().zip(found.targets));
        }
    }
    Ok(suspects)
}

/// Of the calls whose answers differ outside the runner, one for each function where no mock or
/// fixture explains that.
fn aware_of_the_runner(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    suspects: Suspects<'_>,
) -> Result<Vec<Difference>> {
    let mut control = Calls::default();
    let is_plain = |plan: &Plan<'_>, suspect: &Suspect| {
        let name = suspect.call.place().1.rsplit('.').next().unwrap_or_default();
        // A call's answer may depend on the rows that its test stored first.
        !versions.suites.workbench.logbook.tests_use_a_service()
            && replay::is_tested_plainly(
                plan.sources.tests().iter().map(|(_, text)| text.as_str()),
                name,
            )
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
