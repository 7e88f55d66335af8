//! The runs of the tests from which calls are caught.

use std::time::Instant;

use anyhow::Result;

use super::Versions;
use super::capture::{self, Calls};
use super::plan::Plan;
use super::probes::{Hits, Mutants, Probes};
use crate::change::diff::Side;
use crate::confine::{Only, Request};
use crate::judge::TestRun;
use crate::judge::coverage::Reached;
use crate::sandbox::interrupt;

#[derive(Default)]
pub struct Watched {
    pub run: TestRun,
    pub calls: Calls,
    pub reached: Reached,
    /// The run passed its time limit, so the calls of the last tests are missing.
    pub is_cut_short: bool,
}

/// `probes` are those of the new version.
pub fn new_calls(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    probes: &Probes,
    only: Only<'_>,
) -> Result<Watched> {
    let view = &probes.apply(versions.new.clone(), Mutants::None);
    let (began, hits) = (Instant::now(), Hits::new(versions.suites.workbench.scratch(), probes)?);
    let request = Request { only, mounts: vec![hits.mount()], ..Request::connected("calls", view) };
    let (run, calls) = run(versions, plans, Side::New, request)?;
    let is_cut_short = began.elapsed() >= versions.patience;
    Ok(Watched { run, calls, reached: hits.take(), is_cut_short })
}

/// The calls that all the tests make of the old version.
pub fn old_calls(versions: &Versions<'_>, plans: &[Plan<'_>]) -> Result<Calls> {
    let only = versions.all_reaching();
    let request = Request { only, ..Request::connected("old calls", &versions.old) };
    Ok(run(versions, plans, Side::Old, request)?.1)
}

fn run(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    side: Side,
    request: Request<'_>,
) -> Result<(TestRun, Calls)> {
    let none = Default::default();
    let instruments = plans.iter().filter(|plan| !plan.units.is_empty()).filter_map(|plan| {
        let harness = plan.sources.harness;
        Some((harness, harness.capture(&plan.job(&plan.whole, side, request.view, &none)).ok()?))
    });
    let instruments: Vec<_> = instruments.collect();
    interrupt::check()?;
    capture::run(
        versions.suites,
        Request { limit: Some(versions.patience), ..request },
        &instruments,
    )
}
