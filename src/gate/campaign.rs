//! Runs some tests on source with mutants in it: first with none on, and then with one at a time.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::trial::Trial;
use crate::behaviour::probes::{Hits, Probes, Switch};
use crate::confine::{Only, Request};
use crate::judge::coverage::Site;
use crate::judge::mutants::{self, Attempt, Campaign};
use crate::judge::new_tests::Tests;
use crate::judge::{Detail, TestRun};
use crate::text::Untrusted;

/// A mutant that takes this much more than three controls is taken to hang.
const GRACE: Duration = Duration::from_secs(5);

/// A campaign that is under way.
struct Progress<'a> {
    trial: &'a Trial<'a>,
    probes: &'a Probes,
    wanted: &'a Tests,
    is_open: &'a dyn Fn(&Site) -> bool,
    hits: Hits,
    switch: Switch,
    campaign: Campaign,
    /// What the next run is, or `None` at the end.
    round: Option<Round>,
    began: Instant,
    limit: Duration,
    /// A run may find what earlier ones left in its sandbox.
    shares_a_sandbox: bool,
}

#[derive(Clone, Copy)]
enum Round {
    Control,
    Mutant(usize),
    /// No mutant is on, to show that the tests did not fail merely from being run again.
    Recheck,
}

/// `wanted` are the tests among `only` that should pass. `is_open` chooses the sites to make wrong.
pub fn run(
    trial: &Trial<'_>,
    probes: &Probes,
    wanted: &Tests,
    only: Only<'_>,
    is_open: &dyn Fn(&Site) -> bool,
) -> Result<Campaign> {
    let (workbench, suites) = (&trial.suites.workbench, &trial.policy.suites);
    let view = probes.apply_with_mutants(trial.patched());
    let mut progress = Progress {
        trial,
        probes,
        wanted,
        is_open,
        hits: Hits::new(workbench.scratch(), probes)?,
        switch: Switch::new(workbench, probes)?,
        campaign: Campaign::default(),
        round: Some(Round::Control),
        began: Instant::now(),
        limit: trial.patience(),
        // A new sandbox is cheap, unless it has to build everything again.
        shares_a_sandbox: probes.is_compiled || suites.iter().any(|suite| suite.setup.is_some()),
    };
    while progress.round.is_some() {
        let mounts = vec![progress.hits.mount(), progress.switch.mount()];
        let (limit, label) = (Some(progress.limit), "mutants");
        let request = Request { only, limit, mounts, ..Request::isolated(label, &view) };
        match progress.shares_a_sandbox {
            true => trial.suites.repeat(&request, &mut |run| progress.advance(run))?,
            false => drop(progress.advance(trial.suites.run(&request)?)?),
        }
    }
    Ok(progress.campaign)
}

impl Progress<'_> {
    /// Takes in the run that has ended and sets the switch for the next. Gives the time limit for
    /// that, if the same sandbox may make it.
    fn advance(&mut self, run: TestRun) -> Result<ControlFlow<(), Duration>> {
        let (reached, mut needs_recheck) = (self.hits.take(), false);
        let passes = Tests::passing_in(&self.campaign.control).all_pass_in(&run);
        match self.round {
            Some(Round::Mutant(number)) => {
                self.campaign.record(number, &run, reached.contains(&number));
                needs_recheck = self.shares_a_sandbox && !passes;
            }
            Some(Round::Recheck) if passes => {}
            Some(Round::Recheck) => {
                self.shares_a_sandbox = false;
                self.campaign.attempts.iter_mut().for_each(|attempt| attempt.fate = None);
            }
            _ => {
                self.limit = self.began.elapsed() * 3 + GRACE;
                let trouble = self.wanted.trouble_in(&run).map(|detail| {
                    match self.trial.suites.workbench.may_have_services() {
                        true => Detail { text: Untrusted::new(mutants::NEEDS_SERVICES), ..detail },
                        false => detail,
                    }
                });
                self.campaign = Campaign { control: run, reached, attempts: Vec::new(), trouble };
                self.list_attempts();
                self.began = Instant::now();
            }
        }
        let policy = self.trial.policy;
        let mut next = self.campaign.next(mutants::effort(policy));
        if next.is_some() && self.began.elapsed() > policy.probe.budget.0 {
            self.campaign.trouble = Some(Detail::text("the time in `probe.budget` ran out"));
            next = None;
        }
        self.switch.set(next)?;
        self.round = next.map(Round::Mutant).or(needs_recheck.then_some(Round::Recheck));
        Ok(match self.round.is_some() && self.shares_a_sandbox {
            true => ControlFlow::Continue(self.limit),
            false => ControlFlow::Break(()),
        })
    }

    fn list_attempts(&mut self) {
        let can_notice = Tests::passing_in(&self.campaign.control).overlaps(self.wanted);
        for (number, mutant) in self.probes.mutants().filter(|_| can_notice) {
            let site = &self.probes.sites[mutant.site];
            if self.campaign.reached.contains(&number) && (self.is_open)(site) {
                self.campaign.attempts.push(Attempt {
                    number,
                    mutant,
                    site: site.clone(),
                    fate: None,
                });
            }
        }
        let seed = u64::from_str_radix(&self.trial.patch.hash()[..16], 16).unwrap_or_default();
        self.campaign.arrange(seed);
    }
}
