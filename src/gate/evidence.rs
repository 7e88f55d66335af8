//! Makes each check that the judge needs, in order, until one settles the verdict.

use std::thread::{self, Scope};

use anyhow::Result;

use super::trial::Trial;
use super::{
    behaviour, builds, checks, dependencies, examiner_tests, held_out, new_tests, probe, runs,
    scope, tests,
};
use crate::judge::ledger::Ledger;
use crate::judge::{self, Evidence, Verdict, conduct};
use crate::policy::Check;
use crate::record::{Events, Findings, patch_summary};
use crate::threads::joined;

pub fn gather<'p>(
    trial: &Trial<'_>,
    evidence: Evidence<'p>,
    events: &Events<'_>,
) -> Result<Evidence<'p>> {
    thread::scope(|scope| {
        let gathered = in_order(scope, trial, evidence, events);
        // A run may have been started ahead, and never asked for.
        trial.suites.workbench.close();
        let ports = trial.suites.workbench.logbook.ports_used();
        Ok(Evidence { ports, ..gathered? })
    })
}

fn in_order<'p, 's>(
    scope: &'s Scope<'s, '_>,
    trial: &'s Trial<'_>,
    mut evidence: Evidence<'p>,
    events: &Events<'_>,
) -> Result<Evidence<'p>> {
    let (policy, patch) = (trial.policy, trial.patch);
    if patch.is_empty() || Verdict::of(&conduct::faults(evidence.conduct, patch)).is_final() {
        return Ok(evidence);
    }
    let may_start = |check: Check, evidence: &Evidence<'_>| {
        trial.baseline.leaves_room_for_another() && judge::is_needed(check, policy, evidence)
    };
    let (mut is_settled, mut ahead, mut checks_ahead) = (false, None, None);
    for check in Check::ALL {
        // The source was read along with the scope, so what it shows is said either way.
        if is_settled && check != Check::Source || !judge::is_needed(check, policy, &evidence) {
            continue;
        }
        if check == Check::Tests {
            dependencies::install(trial, &mut evidence.dependencies, events)?;
            if evidence.dependencies.not_installed().is_some() {
                return Ok(evidence);
            }
        }
        let mut step = events.step(step_name(check, trial, &evidence));
        match check {
            Check::Scope => {
                (evidence.reading, evidence.test_changes) = scope::read(trial, evidence.baseline)?;
                evidence.changes = trial.changes().to_vec();
                evidence.dependencies = dependencies::read(trial, &evidence.reading);
                evidence.links = Some(scope::links(trial));
            }
            Check::Source => {}
            Check::Tests => {
                let mut go_ahead = || {
                    ahead = may_start(Check::Behaviour, &evidence)
                        .then(|| scope.spawn(|| behaviour::compare(trial)));
                    checks_ahead = (trial.baseline.is_slow()
                        && may_start(Check::Checks, &evidence))
                    .then(|| scope.spawn(|| checks::gather(trial)));
                };
                let runs;
                (runs, step) = tests::gather(scope, trial, &evidence, step, &mut go_ahead)?;
                evidence.tests = Some(runs);
            }
            Check::Builds => evidence.builds = Some(builds::gather(trial, &evidence)?),
            Check::Checks => {
                let seen = checks_ahead.take().map_or_else(|| checks::gather(trial), joined);
                evidence.checks = Some(seen?);
            }
            Check::HeldOut => evidence.held_out = Some(held_out::gather(trial)?),
            Check::Examiner => examiner_tests::gather(trial, &mut evidence)?,
            Check::NewTests => evidence.new_tests = Some(new_tests::gather(trial, &evidence)?),
            Check::Behaviour => {
                evidence.behaviour = Some(match ahead.take() {
                    Some(ahead) => joined(ahead)?,
                    None => behaviour::compare(trial)?,
                });
            }
            Check::Coverage | Check::Mutants => {}
        }
        runs::satisfy(trial, &mut evidence, |evidence| judge::need(check, policy, evidence))?;
        let Some(mut assessment) = judge::assess(check, policy, &evidence) else { break };
        is_settled |= assessment.settles;
        if check == Check::Scope {
            assessment.summary = patch_summary(patch)?;
        }
        step.end(Findings::from(&assessment));
    }
    if !is_settled && !evidence.changes.is_empty() {
        let step = events.step("ledger");
        let need = |evidence: &Evidence<'_>| {
            Ledger::of(policy, evidence).needs().first().cloned().cloned()
        };
        runs::satisfy(trial, &mut evidence, need)?;
        if let Some(assessment) = Ledger::of(policy, &evidence).assess(policy, &evidence) {
            step.end(Findings::from(&assessment));
        }
    }
    if !is_settled && judge::probe::is_needed(policy, &evidence) {
        let step = events.step("probe");
        let seen = probe::gather(trial, &evidence)?;
        step.end(Findings::from(&judge::probe::assess(policy, &seen)));
        evidence.probe = Some(seen);
    }
    Ok(evidence)
}

/// Programs that read the events know some steps by other names than their checks have.
fn step_name(check: Check, trial: &Trial<'_>, evidence: &Evidence<'_>) -> String {
    match check {
        Check::Tests if judge::tests::brings_its_own(trial.policy, evidence) => "old tests".into(),
        Check::NewTests => "new tests".into(),
        check => check.to_string(),
    }
}
