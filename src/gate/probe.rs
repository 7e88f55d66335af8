//! Hollows out each changed function in turn, and runs the tests, until the budget is spent.

use std::time::Instant;

use anyhow::{Context, Result};

use super::trial::Trial;
use crate::confine::Request;
use crate::judge::Evidence;
use crate::judge::new_tests::Tests;
use crate::judge::probe::{Probed, Seen};
use crate::workspace::View;
use crate::{policy, syntax};

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let whole = evidence.tests.as_ref().context("the probe needs the tests' results")?.whole();
    let run = |label, view: View<'_>| {
        trial
            .suites
            .run(&Request { limit: Some(trial.patience()), ..Request::isolated(label, &view) })
    };
    let has_functions = evidence
        .files()
        .any(|(change, file)| trial.is_source(change) && !file.functions.is_empty());
    let has_control = has_functions
        && Tests::passing_in(whole).all_pass_in(&run("probe control", trial.patched())?);
    let (began, mut seen) = (Instant::now(), Seen::default());
    for (change, file) in evidence.files().filter(|(change, _)| trial.is_source(change)) {
        let (Some(new), name) = (change.new_content(), change.path.to_string_lossy()) else {
            continue;
        };
        if policy::detect::is_code(&change.path) && !syntax::is_code(&name) {
            seen.unread.push(change.path.clone());
        }
        for function in &file.functions {
            let mut outcome = if has_control { Probed::OutOfTime } else { Probed::ControlFailed };
            if has_control && began.elapsed() < trial.policy.probe.budget.0 {
                let mut view = trial.patched();
                view.write(
                    &change.path,
                    syntax::hollow(&name, new, std::slice::from_ref(function)),
                );
                outcome = Probed::of(whole, &run("probe", view)?);
            }
            seen.functions.push((change.path.clone(), function.clone(), outcome));
        }
    }
    Ok(seen)
}
