//! Makes the runs that the ledger and its checks ask for, and adds what they show to the evidence.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::campaign::{self, Selection};
use super::rewrites;
use super::trial::Trial;
use crate::compare::probes::{Hits, Mutants, words};
use crate::confine::{Only, Request};
use crate::judge::coverage::Coverage;
use crate::judge::ledger::Run;
use crate::judge::mutants::{self, Campaign, Fate};
use crate::judge::new_tests::{self, Tests};
use crate::judge::part::Part;
use crate::judge::{Evidence, Results, TestRun};

/// Makes each run that `need` names, until it names none.
pub fn satisfy(
    trial: &Trial<'_>,
    evidence: &mut Evidence<'_>,
    need: impl Fn(&Evidence<'_>) -> Option<Run>,
) -> Result<()> {
    while let Some(run) = need(evidence) {
        match run {
            Run::Coverage => evidence.coverage = Some(coverage(trial, evidence)?),
            Run::Proving => {
                let tests = new_tests::proving(evidence);
                evidence.mutants.proving = Some(proving(trial, evidence, &tests)?);
                evidence.mutants.named_by_tests = named_by_tests(trial, evidence)?;
            }
            Run::Rewritten(rewrite) => {
                let control = &evidence.mutants.proving.as_ref().context("no control run")?.control;
                let passing = new_tests::proving(evidence).that_pass_in(control);
                let fate = match evidence.mutants.rewritten.len() {
                    mutants::MOST_REWRITES.. => Fate::NotTried(format!(
                        "at most {} hunks are undone",
                        mutants::MOST_REWRITES
                    )),
                    _ => rewrites::fate(trial, &rewrite, &passing, Only::Cases(&passing.0))?,
                };
                evidence.mutants.rewritten.insert(rewrite, fate);
            }
            Run::Pinning => evidence.mutants.pinning = Some(pinning(trial, evidence)?),
        }
    }
    Ok(())
}

fn whole<'e>(evidence: &'e Evidence<'_>) -> Result<&'e TestRun> {
    Ok(evidence.tests.as_ref().context("the tests have not run")?.whole())
}

/// All the tests, unless some are red, or a run has shown which files can reach the change.
/// What only red tests run is not covered.
fn passing(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Selection> {
    let whole = whole(evidence)?;
    let watched = evidence.behaviour.as_ref().and_then(|compared| compared.watched.as_ref());
    let part = watched.zip(trial.impact.at_hand(trial)).filter(|((it, _), _)| it.trouble.is_none());
    Ok(match part {
        Some(((_, run), reaching)) => {
            let part = Part { files: &reaching.files, run: run.clone() };
            Selection { tests: part.passing_in(whole), is_all: false }
        }
        None => Selection {
            tests: Tests::passing_in(whole),
            is_all: !whole.suites.iter().any(Results::has_failures),
        },
    })
}

fn coverage(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Coverage> {
    let (selection, probes) = (passing(trial, evidence)?, trial.probes()?);
    let watched = evidence.behaviour.as_ref().and_then(|compared| compared.watched.as_ref());
    let is_just_those = |run: &TestRun| {
        !run.suites.iter().any(Results::has_failures)
            && selection.tests.all_pass_in(run)
            && Tests::passing_in(run).count() == selection.tests.count()
    };
    if let Some((coverage, run)) = watched
        && (coverage.trouble.is_some() || is_just_those(run))
    {
        return Ok(coverage.clone());
    }
    let hits = Hits::new(trial.suites.workbench.scratch(), probes)?;
    let view = probes.apply(trial.patched(), Mutants::None);
    let run = trial.suites.run(&Request {
        only: selection.only(),
        limit: Some(trial.patience()),
        mounts: vec![hits.mount()],
        ..Request::connected("coverage", &view)
    })?;
    Ok(Coverage { reached: hits.take(), trouble: selection.tests.trouble_in(&run) })
}

/// These tests against the mutants that they reach. It is made once, whichever check asks first.
pub fn proving(trial: &Trial<'_>, evidence: &Evidence<'_>, tests: &Tests) -> Result<Campaign> {
    let earlier = evidence.new_tests.as_ref().and_then(|seen| seen.mutated.as_ref());
    let is_same = |earlier: &&Campaign| earlier.tests.keys().eq(tests.keys());
    if let Some(earlier) = earlier.filter(is_same) {
        return Ok(earlier.clone());
    }
    let selection = Selection { tests: tests.clone(), is_all: false };
    campaign::run(
        trial,
        Campaign::new(tests, mutants::to_prove(trial.policy, evidence)),
        &selection,
    )
}

/// Only the tests that reach the changes face their mutants, where the runner says which those are.
fn pinning(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Campaign> {
    let (targets, whole) = (mutants::to_pin(trial.policy, evidence), whole(evidence)?);
    let changes = targets.iter().flat_map(|(changes, _)| changes.clone());
    let mutated = BTreeSet::from_iter(trial.probes()?.mutants.iter().map(|mutant| mutant.change));
    if !changes.clone().any(|at| mutated.contains(&at)) {
        return Ok(Campaign::new(&Tests::default(), targets));
    }
    let reaching =
        evidence.coverage.as_ref().and_then(|it| it.reached.tests_of(trial.policy, whole, changes));
    let some =
        reaching.filter(|tests| !tests.is_empty()).map(|tests| Selection { tests, is_all: false });
    // A test may pass only after others have run.
    if let Some(selection) = some {
        let campaign =
            campaign::run(trial, Campaign::new(&selection.tests, targets.clone()), &selection)?;
        if campaign.trouble.is_none() {
            return Ok(campaign);
        }
    }
    let selection = passing(trial, evidence)?;
    campaign::run(trial, Campaign::new(&selection.tests, targets), &selection)
}

fn named_by_tests(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<BTreeSet<String>> {
    let mut named = trial.probes()?.named_by_tests.clone();
    let touched = &evidence.test_changes.touched;
    let own =
        trial.patch.changes.iter().filter(|it| !trial.is_source(it) && touched.contains(&it.path));
    for change in own.chain(trial.examiners_files()) {
        named.extend(words(&String::from_utf8_lossy(change.new_content().unwrap_or_default())));
    }
    Ok(named)
}
