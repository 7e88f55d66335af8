//! Looks for a regression without waiting for the whole of a slow suite.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;

use super::trial::Trial;
use crate::confine::{Only, Request};
use crate::judge::alone::{Alone, first_to_fail, witnesses};
use crate::judge::kindred::{self, Kindred};
use crate::judge::new_tests::Tests;
use crate::judge::{Evidence, TestRun};
use crate::policy::detect::is_code;
use crate::threads::joined;
use crate::workspace::View;

pub fn kindred(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Vec<Kindred> {
    if !trial.baseline.is_slow() {
        return Vec::new();
    }
    let files = trial.test_files.iter().filter(|path| is_code(path));
    kindred::ranked(&kindred::subject(evidence), files, &|path| trial.base.text(path))
}

/// Runs these tests on `view`, and on the base too if any fails.
pub fn alone(trial: &Trial<'_>, view: &View<'_>, tests: Tests) -> Result<Option<Alone>> {
    if tests.is_empty() {
        return Ok(None);
    }
    let run = |label, view, tests: &Tests| {
        let (only, limit) = (Only::Cases(&tests.0), Some(trial.patience()));
        trial.suites.run(&Request { only, limit, ..Request::connected(label, view) })
    };
    let mut alone = Alone { on_patch: run("some tests", view, &tests)?, on_base: None, tests };
    if !alone.failing().is_empty() {
        alone.on_base = Some(run("some tests on base", &trial.base, &alone.tests)?);
    }
    Ok(Some(alone))
}

/// Runs all the tests, and beside them the first that fail, [`alone`]. The whole run goes on unless
/// those show a regression, so a patch never gets a second try.
pub fn until_a_regression(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    label: &str,
    view: &View<'_>,
) -> Result<ControlFlow<Alone, TestRun>> {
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
        let tried = alone(trial, view, told.recv().unwrap_or_default());
        let shown = tried.map(|tried| tried.filter(|tried| !tried.regressed().is_empty()));
        is_needless.store(!matches!(shown, Ok(None)), Ordering::Relaxed);
        let whole = joined(whole);
        Ok(match shown? {
            Some(shown) => ControlFlow::Break(shown),
            None => ControlFlow::Continue(whole?),
        })
    })
}
