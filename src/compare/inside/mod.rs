//! Compares old and new code inside the project's own tests, where the framework, the database and
//! the logins already exist.
//!
//! The tests stop at each request, and at each call of a changed function ([`protocol`]). There
//! [`search`] makes trials of the old code: as the test has it, and then with the variations that
//! [`propose`] finds. A run of the new code makes the same ones ([`script`]). Those that differ
//! ([`tally`]) are made again in two fresh runs with other random numbers, which shows the noise.

mod copies;
mod database;
mod describe;
mod expected;
mod fakes;
mod fields;
mod findings;
mod focus;
mod link;
mod memory;
mod propose;
pub mod protocol;
mod recipe;
mod references;
mod request;
mod scout;
mod script;
mod search;
mod tally;
mod values;
mod variation;
mod visit;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use anyhow::Result;

pub use expected::{Expected, Fact};
pub use fakes::is_told;
pub use focus::{Focus, Nearness};
pub use recipe::{Action, Recipe};
pub use request::as_text;

use super::harness::{Instrumentation, Job};
use super::plan::{Plan, Unit};
use super::probes::{Mutants, Probes};
use crate::change::diff::{Kind, Side};
use crate::confine::Only;
use crate::judge::behaviour::{Compared, Gap};
use crate::judge::coverage::Reached;
use crate::sandbox::interrupt;
use crate::text::explained;
use crate::threads::both;
use crate::workspace::View;
use findings::Repeats;
use link::Run;
use memory::Memory;
use protocol::{Request, Setting, SiteId};
use script::Script;
use search::{LONGEST_SEARCH, Search};
use tally::{Group, Tally};
use visit::{Failure, Record, Visit};

/// For the old code and the new. The new has longer, so that only a real hang counts against it.
const SECONDS_FOR_A_SEND: [u64; 2] = [5, 15];
/// A test that tells a long story may make its telling request last.
const MOST_VISITS: usize = 50;
/// So many differences get fresh runs of their own. Any more stay unconfirmed.
const MOST_REPEATED_ALONE: usize = 3;
const LARGEST_BODY: usize = 1 << 20;

/// What a language supplies so that its code can be compared inside the tests.
pub trait Inside: Sync {
    /// Words of which a test file has one if it sends requests to an application.
    fn signs_of_requests(&self) -> &'static [&'static str];

    /// If its kit stops only at requests, tests that send none need not be run.
    fn stops_at_calls(&self) -> bool {
        true
    }

    /// What makes the tests stop at their requests, and at their calls of the job's entries.
    /// `tests` has the path and text of each file of them.
    fn instrument(
        &self,
        job: &Job<'_>,
        tests: &[(PathBuf, String)],
        setting: &Setting,
    ) -> Result<Instrumentation>;

    fn comment_mark(&self) -> &'static str {
        "//"
    }

    /// Source that takes one of the recipe's steps, where the test's framework is known to have a way.
    fn write_action(&self, recipe: &Recipe, action: &Action) -> Option<String>;

    /// Source that says, or sets up, how the lines that follow reach the tests' database.
    fn write_connection(&self, recipe: &Recipe) -> String;

    /// Source that gives this name to the number that the query selects as `count`.
    fn write_count(&self, recipe: &Recipe, name: &str, query: &str) -> String;

    /// Source that sends the request, or else makes the recipe's call, and names the answer.
    fn write_send(&self, recipe: &Recipe, request: Option<&Request>) -> String;

    /// An assertion about that answer.
    fn write_check(&self, recipe: &Recipe, expected: &Expected) -> Option<String>;
}

/// One language's comparison.
pub struct Comparison<'a> {
    plan: &'a Plan<'a>,
    focus: &'a Focus,
    inside: &'a dyn Inside,
    /// The functions whose calls are sites.
    unit: Unit,
    only: Only<'a>,
    /// What the tests reach in the new version, if they were watched.
    tested: Option<&'a Reached>,
    /// Each version with the patch's tests, and with its probes and landmarks.
    sides: [(View<'a>, Probes); 2],
    clock: f64,
}

impl<'a> Comparison<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        focus: &'a Focus,
        inside: &'a dyn Inside,
        only: Only<'a>,
        tested: Option<&'a Reached>,
    ) -> Result<Self> {
        let versions = plan.versions;
        let is_source = |path: &_| versions.files.iter().any(|file| file.path == *path);
        let tests = versions.patch.changes.iter().filter(|it| !is_source(&it.path));
        let side = |side: Side, view: View<'a>| -> Result<_> {
            let spans = Vec::from_iter(focus.spans(side));
            let probes = Probes::with_landmarks(&view, versions.changes, side, &spans)?;
            Ok((probes.apply(view, Mutants::None), probes))
        };
        let sides = [
            side(Side::Old, versions.old.clone().with(tests))?,
            side(Side::New, versions.new.clone())?,
        ];
        let targets = plan.units.iter().flat_map(|unit| &unit.targets).filter(|it| it.is_primary);
        let (old, new) = targets.map(|target| (target.old.clone(), target.new.clone())).unzip();
        let unit = Unit {
            suite: plan.whole.suite,
            old: (old, Vec::new()),
            new: (new, Vec::new()),
            ..Unit::default()
        };
        // Some code drops a fraction that is zero.
        let clock = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() as f64 + 0.125;
        Ok(Self { plan, focus, inside, unit, only, tested, sides, clock })
    }

    fn run(&self, side: Side, seed: u64, more_visits: BTreeMap<String, usize>) -> Result<Run<'_>> {
        let ((view, probes), none) = (&self.sides[side as usize], BTreeSet::new());
        let setting = Setting {
            clock: self.clock,
            seed,
            seconds: SECONDS_FOR_A_SEND[side as usize],
            most_visits: MOST_VISITS,
            more_visits,
            largest_body: LARGEST_BODY,
        };
        Ok(Run {
            suites: self.plan.versions.suites,
            harness: self.plan.sources.harness,
            label: ["old code in the tests", "new code in the tests"][side as usize],
            view,
            probes,
            instrumentation: self.inside.instrument(
                &self.plan.job(&self.unit, side, view, &none),
                self.plan.sources.tests(),
                &setting,
            )?,
            only: self.only,
            limit: self.plan.versions.patience + 2 * LONGEST_SEARCH,
        })
    }

    /// Adds what the trials show to `compared`. Returns the changes that a request came near, or a
    /// difference.
    pub fn add_to(
        &self,
        compared: &mut Compared,
        is_an_application: bool,
    ) -> Result<BTreeSet<usize>> {
        // A proven difference could hide a worse one.
        let mut stops_early = !self.plan.versions.may_be_proven;
        loop {
            let began = Instant::now();
            let mut tally = Tally::new(self.focus, self.plan.versions.changes);
            let searched = self.search(&mut tally, stops_early);
            let has_stopped = stops_early && tally.is_conclusive();
            let groups = Vec::from_iter(tally.groups.values());
            let (old, new) =
                both(|| self.repeat(Side::Old, &groups), || self.repeat(Side::New, &groups));
            interrupt::check()?;
            let repeats = old.and_then(|old| Ok([old, new?]));
            let (none, harness) = (Repeats::default(), self.plan.sources.harness);
            let found =
                findings::differences(&mut tally, repeats.as_ref().unwrap_or(&none), harness);
            // Whatever cut the search short, more trials might have shown a difference.
            if let Err(error) = searched.and(repeats) {
                // A library has other evidence to turn to, unless a busy host is the cause.
                let is_limit = is_an_application || began.elapsed() >= LONGEST_SEARCH;
                let gap = if is_limit { Gap::Limit } else { Gap::Unreached };
                let all = tally.changes_of(&(0..self.focus.areas.len()).collect());
                tally.note(
                    &all - &tally.disputed,
                    &gap(format!("in the tests, {}", explained(&error))),
                );
                tally.calls.clear();
            } else if has_stopped && found.is_empty() && tally.unconfirmed.is_empty() {
                // What stopped the search was noise after all.
                stops_early = false;
                continue;
            }
            let settled = if tally.has_requests { &tally.visited } else { &tally.disputed }.clone();
            compared.differences.extend(found);
            findings::add(compared, tally);
            return Ok(settled);
        }
    }

    /// Makes trials at the tests' first sites, and then at those that run a change which these missed.
    fn search(&self, tally: &mut Tally<'_>, stops_early: bool) -> Result<()> {
        let round = |tally: &mut Tally<'_>, chosen: &BTreeSet<SiteId>| {
            let script = Script::default();
            let (led, followed) = both(
                || self.lead(&script, chosen),
                || self.follow(&script, chosen, tally, stops_early),
            );
            let search = led?;
            tally.taken.extend(search.taken);
            followed.map(|()| search.has_passed_over)
        };
        let has_passed_over = round(tally, &BTreeSet::new())?;
        let missed = self.tested.map(|tested| scout::missed(tally, tested)).unwrap_or_default();
        if has_passed_over && !missed.0.is_empty() {
            let chosen = self.scout(&missed)?;
            tracing::debug!(?chosen, "the sites that run what the trials missed");
            (!chosen.is_empty()).then(|| round(tally, &chosen)).transpose()?;
        }
        Ok(())
    }

    fn lead(&self, script: &Script, chosen: &BTreeSet<SiteId>) -> Result<Search<'_>> {
        let changes = self.plan.versions.changes.iter().enumerate();
        let probed = changes.filter(|(_, it)| {
            it.side == Side::Old && it.takes_a_probe() && it.kind == Kind::Statement
        });
        let (landmarks, harness) = (self.sides[0].1.landmarks.clone(), self.plan.sources.harness);
        let probed = probed.map(|(at, _)| at).collect();
        let mut search = Search::new(self.focus, harness, landmarks, probed, chosen.clone());
        let led = self.run(Side::Old, 0, scout::visits_for(chosen)).and_then(|run| {
            run.each_site(|link, site| {
                let id = site.id();
                let flow = search.visit(link, site, &mut |lead| script.add(&id, Some(lead)));
                script.add(&id, None);
                flow
            })
        });
        script.end();
        led.map(|_| search)
    }

    fn follow(
        &self,
        script: &Script,
        chosen: &BTreeSet<SiteId>,
        tally: &mut Tally<'_>,
        stops_early: bool,
    ) -> Result<()> {
        let gauge = self.plan.versions.suites.workbench.logbook.gauge("trials");
        let followed =
            self.run(Side::New, 0, scout::visits_for(chosen))?.each_site(|link, site| {
                let id = site.id();
                let mut leads = std::iter::from_fn(|| script.next(&id)).peekable();
                if leads.peek().is_some() {
                    let (mut visit, mut first) =
                        (Visit::open(link, self.plan.sources.harness, self.focus, site)?, None);
                    for lead in leads {
                        first.take().map(|first| visit.warm_up(&first)).transpose()?;
                        match visit.trial(&lead.steps)? {
                            Ok(trial) => {
                                first = lead.steps.is_empty().then(|| trial.record.clone());
                                tally.add(&id, lead, trial.record);
                                gauge.iter().for_each(|gauge| gauge.show(tally.trials, None));
                                if stops_early && tally.is_conclusive() {
                                    return Ok(Break(()));
                                }
                            }
                            Err(Failure::Void) => {}
                            Err(Failure::Unanswered(why)) => {
                                let gap = Gap::Unfinished(format!(
                                    "on {} {why}",
                                    lead.record.recipe.subject
                                ));
                                tally.note(tally.changes_of(&lead.areas), &gap);
                                return Ok(Break(()));
                            }
                        }
                    }
                    visit.close()?;
                }
                Ok(if script.is_done() { Break(()) } else { Continue(()) })
            });
        script.end();
        followed.map(drop)
    }

    /// Makes each group's trial again in a fresh run. Gives the records by the groups' places.
    fn repeat(&self, side: Side, groups: &[&Group]) -> Result<BTreeMap<usize, Record>> {
        // Nothing that follows a trial which may have changed memory can be trusted.
        let (together, mut alone): (Vec<_>, Vec<_>) = (groups.iter().copied().enumerate())
            .partition(|(_, it)| it.records.iter().all(|it| it.memory == Memory::AsItWas));
        alone.sort_by_cached_key(|(_, Group { records, steps, .. })| {
            let differing = records[0].fields.differing(&records[1].fields);
            (tally::alarm(records, &differing, self.focus).is_none(), steps.len())
        });
        let mut records = self.repeat_in_one_run(side, &together)?;
        for group in alone.chunks(1).take(MOST_REPEATED_ALONE) {
            records.extend(self.repeat_in_one_run(side, group)?);
        }
        Ok(records)
    }

    fn repeat_in_one_run(
        &self,
        side: Side,
        groups: &[(usize, &Group)],
    ) -> Result<BTreeMap<usize, Record>> {
        let (mut records, mut left) = (BTreeMap::new(), groups.len());
        if groups.is_empty() {
            return Ok(records);
        }
        let visits = scout::visits_for(groups.iter().map(|(_, group)| &group.site));
        self.run(side, 1, visits)?.each_site(|link, site| {
            let id = site.id();
            let own = Vec::from_iter(groups.iter().filter(|(_, group)| group.site == id));
            if !own.is_empty() {
                let mut visit = Visit::open(link, self.plan.sources.harness, self.focus, site)?;
                for (at, group) in &own {
                    records
                        .extend(visit.trial(&group.steps)?.ok().map(|trial| (*at, trial.record)));
                }
                visit.close()?;
            }
            left = left.saturating_sub(own.len());
            Ok(if left == 0 { Break(()) } else { Continue(()) })
        })?;
        Ok(records)
    }
}
