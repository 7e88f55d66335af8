//! Which tests are run to catch calls from, and for how long.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;

use super::Versions;
use super::capture::{self, Calls};
use super::plan::Plan;
use super::probes::{Hits, Probes, Side};
use crate::confine::{Only, Request};
use crate::judge::TestRun;
use crate::judge::behaviour::Seen;
use crate::sandbox::interrupt;
use crate::workspace::View;

pub struct Watcher<'a> {
    versions: &'a Versions<'a>,
    /// The new version, with these probes in it.
    view: &'a View<'a>,
    probes: &'a Probes,
    /// The likeliest tests, unless they are known to miss a changed line.
    few: Option<Only<'a>>,
}

impl<'a> Watcher<'a> {
    pub fn new(versions: &'a Versions<'a>, view: &'a View<'a>, probes: &'a Probes) -> Self {
        let likeliest = &versions.savings.likeliest;
        let few = (!likeliest.is_empty()).then_some(Only::Cases(&likeliest.0));
        Self { versions, view, probes, few }
    }

    /// Notes in `seen` which changed lines the tests ran.
    pub fn targets(&mut self, plans: &[Plan<'_>], seen: &mut Seen) -> Result<(TestRun, Calls)> {
        let sites = BTreeSet::from_iter(0..self.probes.sites.len());
        let is_seeded = |calls: &Calls| plans.iter().all(|plan| plan.is_seeded_by(calls));
        let mut watched = Default::default();
        for only in self.few.into_iter().chain([Only::All]) {
            let (began, hits) = (Instant::now(), self.hits()?);
            let may_stop = !self.versions.savings.needs_every_test && matches!(only, Only::All);
            watched =
                self.until(plans, only, (&hits, &sites), &|calls| may_stop && is_seeded(calls))?;
            seen.tests_timed_out = began.elapsed() >= self.versions.patience;
            let tested = seen.tested.get_or_insert_default();
            tested.extend(hits.all());
            seen.is_all_tested = has_all(tested, &sites);
            self.few = self.few.filter(|_| seen.is_all_tested);
            if seen.is_all_tested && is_seeded(&watched.1) {
                break;
            }
        }
        Ok(watched)
    }

    /// `tested` are the probes that the tests are known to reach.
    pub fn entrances(&self, plans: &[Plan<'_>], tested: &BTreeSet<usize>) -> Result<Calls> {
        let has_any = |calls: &Calls| !calls.0.is_empty();
        for only in self.few.into_iter().chain([Only::All]) {
            let (_, calls) = self.until(plans, only, (&self.hits()?, tested), &has_any)?;
            if has_any(&calls) {
                return Ok(calls);
            }
        }
        Ok(Calls::default())
    }

    fn hits(&self) -> Result<Hits> {
        Ok(Hits::new(self.versions.suites.workbench.scratch(), self.probes)?)
    }

    /// The run is stopped a while after it has reached every `wanted` probe, if it `may_stop`.
    fn until(
        &self,
        plans: &[Plan<'_>],
        only: Only<'_>,
        (hits, wanted): (&Hits, &BTreeSet<usize>),
        may_stop: &(dyn Fn(&Calls) -> bool + Sync),
    ) -> Result<(TestRun, Calls)> {
        let reached = OnceLock::new();
        let is_enough = |so_far: &dyn Fn() -> Calls| {
            self.versions.savings.linger.is_some_and(|linger| {
                has_all(&hits.all(), wanted)
                    && reached.get_or_init(Instant::now).elapsed() >= linger
                    && may_stop(&so_far())
            })
        };
        let request =
            Request { only, mounts: vec![hits.mount()], ..Request::connected("calls", self.view) };
        run(self.versions, plans, Side::New, request, &is_enough)
    }
}

fn has_all(reached: &BTreeSet<usize>, wanted: &BTreeSet<usize>) -> bool {
    !wanted.is_empty() && wanted.is_subset(reached)
}

/// The calls that all the tests make of the old version.
pub fn old_calls(versions: &Versions<'_>, plans: &[Plan<'_>]) -> Result<Calls> {
    Ok(run(versions, plans, Side::Old, Request::connected("old calls", &versions.old), &|_| false)?
        .1)
}

fn run(
    versions: &Versions<'_>,
    plans: &[Plan<'_>],
    side: Side,
    request: Request<'_>,
    is_enough: &capture::IsEnough<'_>,
) -> Result<(TestRun, Calls)> {
    let none = BTreeSet::new();
    let rigs = plans.iter().filter(|plan| !plan.units.is_empty()).filter_map(|plan| {
        let harness = plan.atlas.harness;
        Some((harness, harness.capture(&plan.job(&plan.whole, side, request.view, &none)).ok()?))
    });
    let rigs: Vec<_> = rigs.collect();
    interrupt::check()?;
    let request = Request { limit: Some(versions.patience), ..request };
    capture::run(versions.suites, request, &rigs, is_enough)
}
