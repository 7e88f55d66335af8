//! Runs the tests on the base. No agent starts on a base that cannot be judged.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::cost::Cost;
use super::forwarded::{self, Reservation};
use super::pin::Base;
use super::recall::{self, Tested};
use super::task::Task;
use super::{dirty, hints, services};
use crate::confine::{Built, Extent, Logbook, Only, Request, Suites};
use crate::judge::baseline::{Baseline, assess, is_green, troubled};
use crate::judge::{Case, Code, TestRun, Verdict, held_out};
use crate::policy::Class;
use crate::record::{Events, Findings};
use crate::runner;
use crate::sandbox::interrupt;
use crate::text::explained;
use crate::threads::joined;
use crate::workspace::{View, now};

pub struct Established {
    pub results: Baseline,
    /// What the base's own code built. Later sandboxes start from it, and add nothing to it.
    pub built: Built,
    /// What the tests took, whenever they ran.
    pub cost: Cost,
    /// The tests use nothing, such as a service of the host's, that another run could disturb.
    pub is_self_contained: bool,
    /// The cache's folder for it, if it is remembered.
    pub kept_in: Option<PathBuf>,
    /// Why each detected service or migration could not be used, where that has not been said.
    pub remarks: Vec<String>,
    /// The forwarded ports that the tests use, which other runs wait for until this one ends.
    _reservations: Vec<Reservation>,
}

/// Below this, an attempt to save a run of the tests costs about as much as it saves.
const SLOW: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Established {
    pub fn is_slow(&self) -> bool {
        self.cost.elapsed >= SLOW
    }

    /// Whether two runs of the tests end much sooner side by side than in turn.
    pub fn leaves_room_for_another(&self) -> bool {
        self.is_self_contained && 2.0 * self.busy().round().max(1.0) <= cores()
    }

    /// How many cores the tests use, on average.
    fn busy(&self) -> f64 {
        self.cost.processor.div_duration_f64(self.cost.elapsed)
    }
}

fn cores() -> f64 {
    thread::available_parallelism().map_or(1, usize::from) as f64
}

pub fn establish(
    base: &Base<'_>,
    task: &Task,
    logbook: &Logbook,
    events: &Events<'_>,
) -> Result<Established> {
    let mut reservations = forwarded::reserve(&base.forwarded, events)?;
    let step = events.step("baseline");
    let (view, mut remarks) = (base.view(), services::prepare(base, logbook)?);
    let (Tested { run, mut built, cost, mut kept_in }, key) = thread::scope(|scope| {
        // Later steps need these, and now a core is idle.
        scope.spawn(|| (base.form(), base.test_files()));
        obtain(base, task, &view, logbook, &mut remarks)
    })?;
    // Tests that all pass have missed nothing.
    if run.cases().next().is_none()
        || !run.cases().all(Case::passed)
        || !is_green(&base.policy, &run)
    {
        remarks.iter().for_each(|remark| events.notice(remark));
        remarks.clear();
    }
    if let Some(meter) = &logbook.meter {
        let suites = base.policy.suites.iter().zip(&run.suites);
        suites.for_each(|(suite, own)| meter.expect(base.policy.prefix(suite), own.cases.len()));
    }
    let is_recalled = matches!(key, Key::Recalled);
    let summary = run.summary() + if is_recalled { " (remembered)" } else { "" };
    let copies = installed_copies(base, &view, &run);
    let mut results = match assess(&base.policy, run.clone(), &task.must_pass, &copies) {
        Ok(results) => results,
        Err(reason) => {
            step.end(Findings::new(reason.verdict, summary));
            let may_lack_something =
                [Code::BaselineRed, Code::BaselineUnusable, Code::NoTests].contains(&reason.code);
            // A failure to find hints must not take the place of the reason.
            let hints = may_lack_something.then(|| hints::find(base, &run, &built).ok());
            interrupt::check()?;
            bail!(reason.with_advice(hints.flatten().unwrap_or_default()));
        }
    };
    if let Key::New(Some(key)) = &key {
        kept_in = recall::remember(base, key, &results.run, cost, &mut built, logbook)?;
    }
    if !base.held_out.is_empty() {
        let (view, only) = (base.view_with_held_out(), Only::Files(&base.held_out));
        let request = Request { only, ..Request::connected("held-out baseline", &view) };
        let run = base.suites(logbook, &built.suites).run(&request)?;
        if let Some(reason) = held_out::refusal_on_base(&base.policy, &results.run, &run) {
            step.end(Findings::new(reason.verdict, summary));
            bail!(reason);
        }
        results.held_out = Some(run);
    }
    step.end(Findings::new(Verdict::Accepted, summary));
    let is_self_contained = !matches!(key, Key::New(None));
    // A port that only the agent needs, such as a local model's, can serve many runs at once.
    let used = logbook.ports_used().by_tests;
    reservations.retain(|held| used.contains(&held.port));
    Ok(Established {
        results,
        built,
        cost,
        is_self_contained,
        kept_in,
        remarks,
        _reservations: reservations,
    })
}

enum Key {
    Recalled,
    /// What to remember the results by, if they can be.
    New(Option<String>),
}

fn obtain(
    base: &Base<'_>,
    task: &Task,
    view: &View<'_>,
    logbook: &Logbook,
    remarks: &mut Vec<String>,
) -> Result<(Tested, Key)> {
    let since = now()?;
    thread::scope(|scope| {
        let key = scope.spawn(move || recall::key(base, &task.setting, since));
        let key = LazyCell::new(|| joined(key));
        // A commit that was never tested need not wait for its key.
        let is_known = recall::knows_commit(base);
        dirty::refuse_during(base, task, !is_known, |is_cancelled| {
            if is_known
                && let Some(tested) =
                    key.as_ref().and_then(|key| recall::recall(base, key, logbook))
            {
                return Ok((tested, Key::Recalled));
            }
            let request = Request { is_cancelled, ..Request::connected("baseline", view) };
            Ok((with_best_extent(base, request, logbook, remarks)?, Key::New(key.clone())))
        })
    })
}

/// Runs the tests with all that was detected. Detection can be wrong, as where the tests start a
/// server or make their tables themselves, so what fails is tried with less, and the best is kept.
fn with_best_extent(
    base: &Base<'_>,
    request: Request<'_>,
    logbook: &Logbook,
    remarks: &mut Vec<String>,
) -> Result<Tested> {
    let (services, suites) = (&base.confinement.services, base.suites(logbook, &[]));
    let test = |request: &Request<'_>| {
        let ((run, built), cost) = Cost::of(|| suites.run_and_keep(request))?;
        anyhow::Ok(Tested { run, built, cost, kept_in: None })
    };
    let in_use = |extent| {
        services.change(|provided| provided.extent = extent);
        let provided = services.get();
        (provided.instances_in_use().count(), provided.migrations_in_use().count())
    };
    let passing = |run: &TestRun| run.cases().filter(|case| case.passed()).count();
    let (mut chosen, mut tried) = (Extent::All, in_use(Extent::All));
    let mut best = test(&request);
    for extent in [Extent::NoMigrations, Extent::Nothing] {
        interrupt::check()?;
        let run = best.as_ref().ok().map(|tested| &tested.run);
        let is_good = run.is_some_and(|run| !troubled(&base.policy, run).contains(&true));
        if is_good || std::mem::replace(&mut tried, in_use(extent)) == tried {
            continue;
        }
        // Tests may wait a long time for a server that is not there.
        let limit = best.as_ref().ok().map(|tested| tested.cost.elapsed * 2 + LONGEST_WAIT);
        let request = Request { limit, ..request.clone() };
        if run.is_some_and(|run| !passes_more(base, logbook, &request, run)) {
            continue;
        }
        let (most, other) = (run.map_or(0, passing), test(&request));
        if other.as_ref().is_ok_and(|other| passing(&other.run) > most) {
            chosen = extent;
            remarks.extend(std::mem::replace(&mut best, other).err().as_ref().map(explained));
        }
    }
    in_use(chosen);
    best
}

/// Whether a test passes that did not in `earlier`. Only what went wrong there is run.
fn passes_more(
    base: &Base<'_>,
    logbook: &Logbook,
    request: &Request<'_>,
    earlier: &TestRun,
) -> bool {
    let kept = troubled(&base.policy, earlier);
    let (policy, earlier) = (base.policy.with_only(&kept), earlier.with_only(&kept));
    let failed = earlier.only_failures();
    let only = failed.as_deref().map_or(Only::All, Only::Cases);
    let suites = Suites { policy: &policy, ..base.suites(logbook, &[]) };
    let passed = BTreeSet::from_iter(earlier.cases().filter(|it| it.passed()).map(Case::key));
    let again = suites.run(&Request { only, ..request.clone() });
    again.is_ok_and(|run| run.cases().any(|case| case.passed() && !passed.contains(&case.key())))
}

/// The source files that the tests imported from an installation of the project.
fn installed_copies(base: &Base<'_>, view: &View<'_>, run: &TestRun) -> Vec<PathBuf> {
    let tops = base
        .policy
        .suites
        .iter()
        .flat_map(|suite| ["", "src", "lib"].map(|top| suite.dir.join(top)));
    let modules = || run.suites.iter().flat_map(|suite| &suite.installed);
    let is_source = |module: &PathBuf, path: &PathBuf| {
        view.has(path)
            && base.policy.paths.class(path) == Class::Source
            && runner::module_path(view, path).as_ref() == Some(module)
    };
    let files = tops.flat_map(|top| modules().map(move |module| (module, top.join(module))));
    let copies: BTreeSet<PathBuf> =
        files.filter(|(module, path)| is_source(module, path)).map(|(_, path)| path).collect();
    copies.into_iter().collect()
}
