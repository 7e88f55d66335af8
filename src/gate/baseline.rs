//! Step 2: runs the tests on the base. No agent starts on a base that cannot be judged.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail};

use super::pin::Base;
use super::recall::{self, Tested};
use super::suite::{Built, Request};
use super::{Task, dirty, hints};
use crate::confine::Builds;
use crate::judge::baseline::{Baseline, assess};
use crate::judge::{TestRun, proof};
use crate::policy::Class;
use crate::record::Journal;
use crate::runner::{self, Selection};
use crate::workspace::{View, now};

pub struct Established {
    pub results: Baseline,
    pub held_out: Option<TestRun>,
    /// What the base's own code built. Later sandboxes start from it, and add nothing to it.
    pub built: Built,
    /// How long the tests took, whenever they ran.
    pub seconds: f64,
}

pub fn establish(base: &Base<'_>, task: &Task, journal: &mut Journal<'_>) -> Result<Established> {
    journal.begin("baseline");
    let view = base.view();
    let (Tested { run, mut built, seconds }, key) = thread::scope(|scope| {
        // Later steps need these, and now a core is idle.
        scope.spawn(|| (base.form(), base.test_files()));
        obtain(base, task, &view, journal)
    })?;
    let is_recalled = matches!(key, Key::Recalled);
    let summary = run.summary() + if is_recalled { " (remembered)" } else { "" };
    let copies = installed_copies(base, &view, &run);
    let results = match assess(&base.policy, run, &task.must_pass, &copies) {
        Ok(results) => results,
        Err(mut reason) => {
            let flags = hints::flags(base, &journal.record()?.logs());
            if !flags.is_empty() {
                let lacks =
                    format!("\nThe tests name what the sandbox lacks. Try: {}", flags.join(" "));
                reason.remedy.get_or_insert_default().push_str(&lacks);
            }
            journal.end(std::slice::from_ref(&reason), summary);
            bail!(*reason);
        }
    };
    let targets = results.targets(&base.policy).into_iter();
    journal.report.targets = targets.filter_map(|target| target.test).collect();
    if let Key::New(Some(key)) = key {
        recall::remember(base, &key, &results.run, seconds, &mut built, journal)?;
    }
    let held_out =
        run_held_out(base, "held-out baseline", View::of(&base.snapshot), &built.suites, journal)?;
    let refusal =
        held_out.as_ref().and_then(|run| proof::held_out_on_base(&base.policy, &results.run, run));
    journal.end(refusal.as_slice(), summary);
    refusal
        .map_or(Ok(Established { results, held_out, built, seconds }), |reason| Err(reason.into()))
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
    journal: &mut Journal<'_>,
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
                    key.as_ref().and_then(|key| recall::recall(base, key, journal))
            {
                return Ok((tested, Key::Recalled));
            }
            let began = Instant::now();
            let request = Request { is_cancelled, ..Request::all("baseline", view, &[]) };
            let (run, built) = request.run_and_keep(base, journal)?;
            Ok((
                Tested { run, built, seconds: began.elapsed().as_secs_f64() },
                Key::New(key.clone()),
            ))
        })
    })
}

/// Runs the held-out tests by themselves, if there are any. `view` must have their files.
pub fn run_held_out(
    base: &Base<'_>,
    label: &str,
    view: View<'_>,
    warm: &[Builds],
    journal: &mut Journal<'_>,
) -> Result<Option<TestRun>> {
    let files = &base.held_out;
    if files.is_empty() {
        return Ok(None);
    }
    let only = |index: usize| {
        files
            .iter()
            .any(|path| path.starts_with(&base.policy.suites[index].dir))
            .then_some(Selection::Files(files))
    };
    Request { only: &only, ..Request::all(label, &view, warm) }.run(base, journal).map(Some)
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
