//! The runs of the tests from which calls are caught.

use std::time::Instant;

use anyhow::Result;

use super::Versions;
use super::capture::{self, Calls};
use super::plan::Plan;
use super::probes::Hits;
use crate::change::diff::Side;
use crate::confine::{Only, Request};
use crate::judge::TestRun;
use crate::judge::coverage::Reached;
use crate::sandbox::interrupt;
use crate::workspace::View;

#[derive(Default)]
pub struct Watched {
    pub run: TestRun,
    pub calls: Calls,
    pub reached: Reached,
    /// The run passed its time limit, so the calls of the last tests are missing.
    pub is_cut_short: bool,
}

/// `view` is the new version with its probes.
pub fn new_calls(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    view: &View<'_>,
    only: Only<'_>,
) -> Result<Watched> {
    let (began, hits) =
        (Instant::now(), Hits::new(versions.suites.workbench.scratch(), versions.probes)?);
    let request = Request { only, mounts: vec![hits.mount()], ..Request::connected("calls", view) };
    let (run, calls) = run(versions, plans, Side::New, request)?;
    let is_cut_short = began.elapsed() >= versions.patience;
    Ok(Watched { run, calls, reached: hits.take(), is_cut_short })
}

/// The calls that all the tests make of the old version.
pub fn old_calls(versions: &Versions<'_>, plans: &[Plan<'_>]) -> Result<Calls> {
    Ok(run(versions, plans, Side::Old, Request::connected("old calls", &versions.old))?.1)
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
