//! Gathers the evidence for `coverage`. It runs the tests only for lines that no other check saw run.

use anyhow::{Context, Result};

use super::probed;
use super::trial::Trial;
use crate::behaviour::probes::Hits;
use crate::confine::Request;
use crate::judge::coverage::{self, Seen};
use crate::judge::new_tests::Tests;
use crate::judge::{self, Detail, Evidence};
use crate::policy::{Check, Mode};

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let probes = probed::probes(trial)?;
    let (sites, unprobed) = (probes.sites.clone(), probes.unprobed.clone());
    let mut seen = Seen { sites, unprobed, ..Seen::default() };
    let compared = evidence.behaviour.as_ref();
    seen.compared = compared.map(|behaviour| behaviour.compared.clone()).unwrap_or_default();
    if let Some(tested) = compared.and_then(|behaviour| behaviour.tested.clone()) {
        return Ok(Seen { tested, ..seen });
    }
    if judge::is_needed(Check::Mutants, trial.policy, evidence) {
        seen.tested = probed::run_by_proving_tests(trial, evidence)?;
    }
    let is_up_to_the_tests = coverage::is_up_to_the_tests(trial.policy, evidence);
    if seen.is_complete(is_up_to_the_tests) {
        return Ok(seen);
    }
    // Waiting out the limit a second time is worth it only where the answer could block the patch.
    let may_block =
        trial.policy.mode == Mode::Auto || trial.policy.require.contains(&Check::Coverage);
    if !may_block && compared.is_some_and(|behaviour| behaviour.tests_timed_out) {
        return Ok(Seen {
            trouble: Some(Detail::text("the tests passed their time limit")),
            ..seen
        });
    }

    let whole = evidence.tests.as_ref().context("coverage needs the tests' results")?.whole();
    let hits = Hits::new(trial.suites.workbench.scratch(), probes)?;
    let so_far = || Seen { tested: &seen.tested | &hits.all(), ..seen.clone() };
    let view = probes.apply(trial.patched());
    let run = trial.suites.run(&Request {
        limit: Some(trial.patience()),
        mounts: vec![hits.mount()],
        is_cancelled: &|| !hits.fresh().is_empty() && so_far().is_complete(is_up_to_the_tests),
        ..Request::connected("coverage", &view)
    })?;
    let seen = so_far();
    let trouble = Tests::passing_in(whole).trouble_in(&run);
    Ok(Seen { trouble: trouble.filter(|_| !seen.is_complete(is_up_to_the_tests)), ..seen })
}
