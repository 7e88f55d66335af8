//! Runs the tests on the base. No agent starts on a base that cannot be judged.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::cost::Cost;
use super::pin::Base;
use super::recall::{self, Tested};
use super::task::Task;
use super::{dirty, hints};
use crate::confine::{Built, Logbook, Only, Request};
use crate::judge::baseline::{Baseline, assess};
use crate::judge::{Code, TestRun, Verdict, held_out};
use crate::policy::Class;
use crate::record::{Events, Findings};
use crate::runner;
use crate::sandbox::interrupt;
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
}

/// Below this, an attempt to save a run of the tests costs about as much as it saves.
const SLOW: Duration = Duration::from_secs(5);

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
    let step = events.step("baseline");
    let view = base.view();
    let (Tested { run, mut built, cost, mut kept_in }, key) = thread::scope(|scope| {
        // Later steps need these, and now a core is idle.
        scope.spawn(|| (base.form(), base.test_files()));
        obtain(base, task, &view, logbook)
    })?;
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
    Ok(Established { results, built, cost, is_self_contained, kept_in })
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
) -> Result<(Tested, Key)> {
    let since = now()?;
    thread::scope(|scope| {
        let key = scope.spawn(move || recall::key(base, &task.setting, since));
        let key = LazyCell::new(|| key.join().unwrap_or_else(|panic| resume_unwind(panic)));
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
            let ((run, built), cost) =
                Cost::of(|| base.suites(logbook, &[]).run_and_keep(&request))?;
            Ok((Tested { run, built, cost, kept_in: None }, Key::New(key.clone())))
        })
    })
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
