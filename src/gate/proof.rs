//! Checks the tests against the code: the patch's own tests, and with `--probe` all of them.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::suite::Request;
use super::verify::Trial;
use crate::judge::proof::{self, NewTests, Probed};
use crate::judge::{Case, Change, Reason, TestRun};
use crate::policy::Class;
use crate::record::Journal;
use crate::runner::Selection;
use crate::syntax::{self, Function};
use crate::text::{Untrusted, counted};
use crate::workspace::View;

/// Some new test must fail on the old source, and again on the new with its functions hollowed out.
pub fn new_tests(
    trial: &Trial<'_>,
    old_tests: &TestRun,
    all_tests: &TestRun,
    journal: &mut Journal<'_>,
) -> Result<Option<Reason>> {
    journal.begin("new tests");
    let new = NewTests::find(&trial.baseline.results.run, old_tests, all_tests, trial.tests);
    let (found, summary) = prove(trial, &new, journal)?;
    journal.end(found.as_slice(), summary);
    Ok(found)
}

fn prove(
    trial: &Trial<'_>,
    new: &NewTests,
    journal: &mut Journal<'_>,
) -> Result<(Option<Reason>, String)> {
    let count = new.count();
    let added = if trial.tests.extended.is_empty() { "added" } else { "added or extended" };
    let fails = |why: &str| {
        Ok((Some(new.prove_nothing(why)), format!("{count} {added}, none proves the change")))
    };
    if count == 0 {
        return Ok((Some(proof::no_new_tests(trial.base.policy.mode)), "none".into()));
    }
    let mut telling = new.that_assert(trial.tests);
    if telling.count() == 0 {
        return fails("the new tests check nothing");
    }
    telling = telling.that_do_not_pass_in(&run_alone(
        trial,
        "old source",
        &on_old_source(trial),
        &telling,
        journal,
    )?);
    if telling.count() == 0 {
        return fails("the new tests pass on the old source too");
    }
    let functions = changed_functions(trial);
    if !functions.is_empty() {
        let mut view = trial.base.view().with(&trial.patch.changes);
        functions.iter().for_each(|(change, functions)| hollow(&mut view, change, functions));
        telling = telling.that_notice(&run_alone(trial, "hollowed", &view, &telling, journal)?);
    }
    match telling.count() {
        0 => fails(
            "no new test both fails on the old source and fails when the changed functions are hollowed out",
        ),
        proving => Ok((
            None,
            format!(
                "{count} {added}, {proving} {} the change",
                if proving == 1 { "proves" } else { "prove" }
            ),
        )),
    }
}

/// The base's source, with the patch's tests and everything else.
fn on_old_source<'a>(trial: &Trial<'a>) -> View<'a> {
    let mut view = trial
        .base
        .view()
        .with(trial.patch.changes.iter().filter(|change| trial.class(change) != Class::Source));
    for change in trial.patch.changes.iter().filter(|change| trial.class(change) == Class::Source) {
        if let Some(old) = change.old_content() {
            view.write(
                &change.path,
                syntax::with_tests_of(&change.path.to_string_lossy(), old, change.new_content()),
            );
        }
    }
    view
}

fn changed_functions<'a>(trial: &Trial<'a>) -> Vec<(&'a Change, Vec<Function>)> {
    let source = trial.patch.changes.iter().filter(|change| trial.class(change) == Class::Source);
    let found = source.filter_map(|change| {
        Some((
            change,
            syntax::changed_functions(
                &change.path.to_string_lossy(),
                change.old_content(),
                change.new_content()?,
            ),
        ))
    });
    found.filter(|(_, functions)| !functions.is_empty()).collect()
}

fn hollow(view: &mut View<'_>, change: &Change, functions: &[Function]) {
    let path: &Path = &change.path;
    view.write(
        path,
        syntax::hollow(
            &path.to_string_lossy(),
            change.new_content().unwrap_or_default(),
            functions,
        ),
    );
}

/// Hollowed code may loop for ever, and that should not cost the suite's whole time-out.
fn patience(trial: &Trial<'_>) -> Option<Duration> {
    Some(Duration::from_secs_f64(trial.baseline.seconds * 3.0 + 30.0))
}

fn run_alone(
    trial: &Trial<'_>,
    label: &str,
    view: &View<'_>,
    tests: &NewTests,
    journal: &mut Journal<'_>,
) -> Result<TestRun> {
    let policy = &trial.base.policy;
    let as_the_runner_names = |(suite, cases): (_, &Vec<Case>)| -> Vec<Case> {
        let prefix = policy.prefix(suite);
        cases
            .iter()
            .map(|case| Case { id: Untrusted::new(&case.id.raw()[prefix.len()..]), ..case.clone() })
            .collect()
    };
    let cases: Vec<Vec<Case>> =
        policy.suites.iter().zip(&tests.0).map(as_the_runner_names).collect();
    let only = |index: usize| (!cases[index].is_empty()).then(|| Selection::Cases(&cases[index]));
    Request {
        only: &only,
        limit: patience(trial),
        ..Request::all(label, view, &trial.baseline.built.suites)
    }
    .run(trial.base, journal)
}

/// Hollows out each changed function in turn, until the budget is spent.
pub fn probe(
    trial: &Trial<'_>,
    all_tests: &TestRun,
    journal: &mut Journal<'_>,
) -> Result<Option<Reason>> {
    journal.begin("probe");
    let began = Instant::now();
    let mut probed = Vec::new();
    for (change, functions) in changed_functions(trial) {
        for function in functions {
            let mut outcome = Probed::OutOfTime;
            if began.elapsed() < trial.base.policy.probe.budget.0 {
                let mut view = trial.base.view().with(&trial.patch.changes);
                hollow(&mut view, change, std::slice::from_ref(&function));
                let request = Request {
                    limit: patience(trial),
                    ..Request::all("probe", &view, &trial.baseline.built.suites)
                };
                outcome = proof::probed(all_tests, &request.run(trial.base, journal)?);
            }
            probed.push((change.path.clone(), function, outcome));
        }
    }
    let noticed = probed.iter().filter(|(_, _, outcome)| *outcome == Probed::Noticed).count();
    let found = proof::untested(&trial.base.policy, &probed);
    journal.end(
        found.as_slice(),
        format!("tests notice {noticed} of {}", counted(probed.len(), "changed function")),
    );
    Ok(found)
}
