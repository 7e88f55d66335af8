//! Looks for a regression without waiting for the whole of a slow suite.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;

use super::trial::Trial;
use crate::confine::{Only, Request};
use crate::judge::alone::{self, Alone, first_to_fail, witnesses};
use crate::judge::new_tests::Tests;
use crate::judge::part::Part;
use crate::judge::{Evidence, TestRun};
use crate::threads::joined;
use crate::workspace::View;

/// Runs these tests on `view`, and on the base too if any fails.
pub fn alone(trial: &Trial<'_>, view: &View<'_>, tests: Tests) -> Result<Option<Alone>> {
    if tests.is_empty() {
        return Ok(None);
    }
    let only = Only::Cases(&tests.0);
    let on_patch = some(trial, "some tests", view, only)?;
    with_the_base(trial, Alone { on_patch, on_base: None, tests: tests.clone() }, only).map(Some)
}

/// Runs these test files on `view`.
pub fn part<'f>(trial: &Trial<'_>, view: &View<'_>, files: &'f [PathBuf]) -> Result<Part<'f>> {
    Ok(Part { files, run: some(trial, "some tests", view, Only::Files(files))? })
}

/// Runs the part on the base too, if one of the base's tests failed in it.
pub fn of_part(trial: &Trial<'_>, evidence: &Evidence<'_>, part: &Part<'_>) -> Result<Alone> {
    let tests = alone::witnesses_in(trial.policy, evidence, part);
    let alone = Alone { tests, on_patch: part.run.clone(), on_base: None };
    with_the_base(trial, alone, Only::Files(part.files))
}

/// The tests that reach the change, if those are known and few. Or else those named after it.
pub fn nearest(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    view: &View<'_>,
) -> Result<Option<Alone>> {
    match trial.impact.at_hand(trial).filter(|it| it.is_within(alone::SHARE)) {
        Some(reaching) => of_part(trial, evidence, &part(trial, view, &reaching.files)?).map(Some),
        None => alone(trial, view, alone::named_after(trial.policy, evidence)),
    }
}

fn with_the_base(trial: &Trial<'_>, mut alone: Alone, only: Only<'_>) -> Result<Alone> {
    if !alone.failing().is_empty() {
        alone.on_base = Some(some(trial, "some tests on base", &trial.base, only)?);
    }
    Ok(alone)
}

fn some(trial: &Trial<'_>, label: &str, view: &View<'_>, only: Only<'_>) -> Result<TestRun> {
    let limit = Some(trial.patience());
    trial.suites.run(&Request { only, limit, ..Request::connected(label, view) })
}

/// What stopped a whole run.
pub enum Shown {
    ByTheNearest(Alone),
    ByTheFirstToFail(Alone),
}

/// Runs all the tests, and beside them `nearest` and then the first that fail, [`alone`]. The whole
/// run goes on unless those show a regression, so a patch never gets a second try.
pub fn until_a_regression(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    label: &str,
    view: &View<'_>,
    nearest: impl FnOnce() -> Result<Option<Alone>>,
) -> Result<ControlFlow<Shown, TestRun>> {
    let (witnesses, baseline) = (&witnesses(trial.policy, evidence), &evidence.baseline.run);
    let ((tell, told), is_needless) = (mpsc::sync_channel(1), &AtomicBool::new(false));
    thread::scope(|scope| {
        let whole = scope.spawn(move || {
            let onlooker = |so_far: &TestRun| {
                let failed = first_to_fail(witnesses, baseline, so_far);
                if !failed.is_empty() {
                    let _ = tell.try_send(failed);
                }
            };
            trial.suites.run(&Request {
                onlooker: Some(&onlooker),
                is_cancelled: &|| is_needless.load(Ordering::Relaxed),
                ..Request::connected(label, view)
            })
        });
        let shown = nearest().and_then(|tried| match tried.filter(Alone::shows_a_regression) {
            Some(tried) => Ok(Some(Shown::ByTheNearest(tried))),
            None => {
                let tried = alone(trial, view, told.recv().unwrap_or_default())?;
                Ok(tried.filter(Alone::shows_a_regression).map(Shown::ByTheFirstToFail))
            }
        });
        is_needless.store(!matches!(shown, Ok(None)), Ordering::Relaxed);
        let whole = joined(whole);
        Ok(match shown? {
            Some(shown) => ControlFlow::Break(shown),
            None => ControlFlow::Continue(whole?),
        })
    })
}
