//! Chooses the trials, by what they do to the old code. The new code then gets the same ones.
//!
//! The test's own request comes first. A trial that does something new is varied in turn, so two or
//! three steps can add up: another user, and then that user's role.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashSet};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::focus::Focus;
use super::link::Link;
use super::memory::Memory;
use super::propose::{self, FAR};
use super::protocol::{Site, SiteId};
use super::variation::{Input, Step, Variation};
use super::visit::{Attempt, Failure, Record, Standing, Trial, Visit};
use crate::compare::harness::Harness;
use crate::compare::parts::hashed;

const TRIALS: usize = 500;
const TRIALS_FOR_EACH_AREA: usize = 100;
const MOST_TRIALS: usize = 1_500;
const MOST_TRIALS_AT_A_SITE: usize = 260;
/// A site that does something new gets so many even when the others are spent.
const FEWEST_TRIALS_AT_A_SITE: usize = 15;
const MOST_SITES: usize = 400;
/// A call counts as so many sites, since one test may make any number of slow ones.
const SITES_FOR_A_CALL: usize = 5;
const MOST_CALLS_OF_A_TEST: usize = 12;
/// A route that has only missed the change, or hung, in so many tests is not tried in any other.
const MOST_MISSES: usize = 2;
/// While a changed statement has not been reached, all the routes together may miss so often.
const MOST_MISSES_IN_ALL: usize = 150;
const MOST_UNANSWERED: usize = 3;
/// A variation with so many steps gets no more.
const MOST_STEPS: usize = 3;
/// What each step before the last adds to a variation's rank.
const LATER_STEP: u32 = 8;
pub const LONGEST_SEARCH: Duration = Duration::from_secs(300);

/// A trial of the old code that reached the change.
pub struct Lead {
    pub steps: Variation,
    pub record: Record,
    /// The areas that it ran.
    pub areas: BTreeSet<usize>,
}

pub struct Search<'a> {
    focus: &'a Focus,
    harness: &'a dyn Harness,
    /// The area of each landmark.
    landmarks: BTreeMap<usize, usize>,
    /// The changes that have a probe in the old code.
    probed: BTreeSet<usize>,
    trials_left: usize,
    sites_left: usize,
    unanswered: usize,
    deadline: Option<Instant>,
    /// The tests in which each route missed the change.
    misses: BTreeMap<String, BTreeSet<String>>,
    /// The routes that have reached it. One route may serve many ends, as with GraphQL.
    routes: BTreeSet<String>,
    reached: BTreeSet<usize>,
    behaviours: HashSet<u64>,
    tried: HashSet<u64>,
    /// If there are any, only these sites are wanted, however late they come.
    chosen: BTreeSet<SiteId>,
    /// Some site was left out, to keep to the budget.
    pub has_passed_over: bool,
    /// The probes that the old code's tests reached, in a trial or not.
    pub taken: BTreeSet<usize>,
}

/// The variations that wait at one site, each with what makes it a repeat of another.
#[derive(Default)]
struct Queue {
    order: BinaryHeap<Reverse<(u32, usize)>>,
    variations: Vec<(Variation, u64)>,
    /// The test's own request is served although nobody is logged in.
    needs_no_user: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        focus: &'a Focus,
        harness: &'a dyn Harness,
        landmarks: BTreeMap<usize, usize>,
        probed: BTreeSet<usize>,
        chosen: BTreeSet<SiteId>,
    ) -> Self {
        Self {
            focus,
            harness,
            landmarks,
            probed,
            trials_left: MOST_TRIALS.min(TRIALS + TRIALS_FOR_EACH_AREA * focus.areas.len()),
            sites_left: MOST_SITES,
            unanswered: 0,
            deadline: None,
            misses: BTreeMap::new(),
            routes: BTreeSet::new(),
            reached: BTreeSet::new(),
            behaviours: HashSet::new(),
            tried: HashSet::new(),
            chosen,
            has_passed_over: false,
            taken: BTreeSet::new(),
        }
    }

    fn is_worth_a_visit(&self, site: &Site, route: &str) -> bool {
        if !self.chosen.is_empty() {
            return self.chosen.contains(&site.id());
        }
        let is_futile =
            |tests: &BTreeSet<_>| tests.len() >= MOST_MISSES && !tests.contains(&site.test);
        let is_still_looking = !self.probed.is_subset(&self.reached)
            && self.misses.values().map(BTreeSet::len).sum::<usize>() < MOST_MISSES_IN_ALL;
        let is_useful = is_still_looking && self.unanswered == 0 || self.routes.contains(route);
        let is_one_too_many = site.request.is_none() && site.number >= MOST_CALLS_OF_A_TEST;
        !is_one_too_many && (is_useful || !self.misses.get(route).is_some_and(is_futile))
    }

    /// Makes this site's trials, and hands on each that matters, for as long as `hand_on` wants more.
    /// Breaks when the budget is spent.
    pub fn visit(
        &mut self,
        link: &mut dyn Link,
        site: Site,
        hand_on: &mut dyn FnMut(Lead) -> bool,
    ) -> Result<ControlFlow<()>> {
        let route = site.route();
        if !self.is_worth_a_visit(&site, &route) {
            self.has_passed_over = true;
            return Ok(ControlFlow::Continue(()));
        }
        let is_the_last = self.chosen.remove(&site.id()) && self.chosen.is_empty();
        let mut visit = Visit::open(link, self.harness, self.focus, site)?;
        for steps in visit.before_its_own() {
            if let Some(trial) = self.trial(|| visit.trial(&steps), true)? {
                hand_on(Lead { steps, areas: self.areas(&trial), record: trial.record });
            }
        }
        let is_request = visit.site.request.is_some();
        let first = self.trial(|| visit.unchecked_trial(&[]), is_request)?;
        let areas = first.as_ref().map(|first| self.areas(first)).unwrap_or_default();
        let is_served = first.as_ref().is_some_and(|it| it.record.standing == Standing::Served);
        if !areas.is_empty() {
            self.routes.insert(route.clone());
        } else if is_served || first.is_none() {
            self.misses.entry(route.clone()).or_default().insert(visit.site.test.clone());
        }
        let may_matter = is_request && !self.focus.elsewhere.is_empty();
        if let Some(mut first) = first.filter(|_| !areas.is_empty() || may_matter) {
            visit.check_memory(&[], &mut first.record)?;
            let (steps, record) = (Vec::new(), first.record.clone());
            let wants_more = hand_on(Lead { steps, record, areas: areas.clone() });
            let cost = if visit.site.request.is_some() { 1 } else { SITES_FOR_A_CALL };
            self.sites_left = if wants_more { self.sites_left.saturating_sub(cost) } else { 0 };
            if wants_more {
                self.vary(&mut visit, &first, (&route, &areas), hand_on)?;
            }
        }
        visit.close()?;
        self.taken.extend(link.all_hits() & &self.probed);
        let is_spent = self.sites_left == 0 || self.unanswered >= MOST_UNANSWERED;
        self.has_passed_over |= is_spent;
        Ok(if is_spent || is_the_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn vary(
        &mut self,
        visit: &mut Visit<'_>,
        first: &Trial,
        (route, areas): (&str, &BTreeSet<usize>),
        hand_on: &mut dyn FnMut(Lead) -> bool,
    ) -> Result<()> {
        let is_anonymous = first.reply.user.as_ref().is_some_and(|user| user.id.is_none());
        let needs_no_user = is_anonymous && first.record.standing == Standing::Served;
        let mut queue = Queue { needs_no_user, ..Queue::default() };
        let reached = self.reached.len();
        self.expand(visit, &mut queue, route, &[], first);
        let is_new_ground = self.reached.len() > reached;
        let most = match first.record.standing {
            _ if visit.site.request.is_none() && visit.site.database.is_none() => {
                (MOST_TRIALS_AT_A_SITE / 8).min(self.trials_left / 8)
            }
            Standing::Served => MOST_TRIALS_AT_A_SITE.min(self.trials_left / 2),
            // Another row or user may get past the refusal, to a change that no test reaches.
            _ if !self.probed.is_subset(&self.reached) => {
                (MOST_TRIALS_AT_A_SITE / 3).min(self.trials_left / 4)
            }
            _ => (MOST_TRIALS_AT_A_SITE / 12).min(self.trials_left / 4),
        };
        let most = most.max(if is_new_ground { FEWEST_TRIALS_AT_A_SITE } else { 0 });
        let mut made = 0;
        while let Some(Reverse((_, at))) =
            queue.order.pop().filter(|_| made < most && self.unanswered < MOST_UNANSWERED)
        {
            let (steps, key) = std::mem::take(&mut queue.variations[at]);
            if visit.is_spent || !self.tried.insert(key) {
                continue;
            }
            if made == 0 {
                visit.warm_up(&first.record)?;
            }
            (made, self.trials_left) = (made + 1, self.trials_left.saturating_sub(1));
            let is_request = visit.site.request.is_some();
            let Some(trial) = self.trial(|| visit.trial(&steps), is_request)? else { continue };
            self.expand(visit, &mut queue, route, &steps, &trial);
            if trial.record.standing != Standing::Crashed || trial.record.memory != Memory::AsItWas
            {
                // A guard that turns the request away runs before any landmark.
                let areas = &self.areas(&trial) | areas;
                if !hand_on(Lead { steps, record: trial.record, areas }) {
                    self.sites_left = 0;
                    break;
                }
            }
        }
        Ok(())
    }

    fn trial(
        &mut self,
        make: impl FnOnce() -> Attempt<Trial>,
        is_request: bool,
    ) -> Result<Option<Trial>> {
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + LONGEST_SEARCH);
        let seconds = LONGEST_SEARCH.as_secs();
        ensure!(Instant::now() < deadline, "the trials took more than {seconds} seconds");
        let trial = make()?;
        if let Err(Failure::Unanswered(why)) = &trial {
            self.unanswered += 1;
            // A function may well take too long for a made-up argument.
            let may_go_on = self.unanswered < MOST_UNANSWERED || !is_request;
            ensure!(may_go_on, "a request could not be tried: {why}");
        }
        Ok(trial.ok())
    }

    fn areas(&self, trial: &Trial) -> BTreeSet<usize> {
        let marked = trial.record.hits.iter().filter_map(|hit| self.landmarks.get(hit)).copied();
        let texts = || trial.record.fields.0.values().chain(&trial.reply.queries);
        let shows = |snippet: &String| texts().any(|text| text.contains(snippet));
        let all = self.focus.areas.iter().enumerate();
        marked
            .chain(all.filter(|(_, it)| it.snippets.iter().any(shows)).map(|(at, _)| at))
            .collect()
    }

    /// Queues the variations of a trial, if it did something that none has done before.
    fn expand(
        &mut self,
        visit: &Visit<'_>,
        queue: &mut Queue,
        route: &str,
        steps: &[Step],
        trial: &Trial,
    ) {
        let Record { hits, standing, recipe, .. } = &trial.record;
        let read = visit.database.named_in(&trial.reply.queries).into_iter();
        let filled = Vec::from_iter(read.filter(|&at| !trial.image[at].is_empty()));
        let method = recipe.request.as_ref().map(|request| &request.method);
        let is_new = self.behaviours.insert(hashed((route, method, hits, standing, filled)));
        let is_another_user = matches!(steps, [Step::Set(Input::User, _)])
            && *standing == Standing::Served
            && !queue.needs_no_user;
        let is_new_ground = !hits.is_subset(&self.reached);
        self.reached.extend(hits);
        let (areas, changes) = (self.areas(trial), hits & &self.probed);
        let is_turned_away = *standing != Standing::Served && !steps.is_empty();
        let is_dead_end = *standing == Standing::Crashed
            || steps.len() >= MOST_STEPS
            || is_turned_away && (!is_new_ground || steps.contains(&Step::Send))
            || areas.is_empty() && !steps.is_empty();
        if is_dead_end || !is_new && !is_another_user {
            return;
        }
        let has_no_probe = |at: &usize| self.focus.areas[*at].changes.is_disjoint(&self.probed);
        let last_rank = match () {
            () if areas.is_empty() || is_turned_away => LATER_STEP,
            () if changes.is_empty() && !areas.iter().any(has_no_probe) => FAR,
            () => u32::MAX,
        };
        let delay = steps.len() as u32 * if is_new_ground { LATER_STEP / 4 } else { LATER_STEP };
        let is_set = |step: &Step| {
            steps
                .iter()
                .any(|done| matches!((done, step), (Step::Set(a, _), Step::Set(b, _)) if a == b))
                || *step == Step::Send && steps.contains(step)
        };
        for proposal in propose::after(trial, &visit.database, self.focus) {
            let is_for_this_user = is_another_user && proposal.is_of_access;
            if proposal.rank >= last_rank
                || proposal.steps.iter().any(is_set)
                || !is_new && !is_for_this_user
            {
                continue;
            }
            // The likeliest variations are tried on each way through the change, and the rest once.
            let context = match proposal.rank {
                _ if is_for_this_user => hashed(steps),
                ..LATER_STEP => hashed((hits, standing)),
                LATER_STEP..FAR => hashed((&changes, standing)),
                _ => hashed(standing),
            };
            let place = if areas.is_empty() { hashed(route) } else { hashed((&areas, method)) };
            queue.order.push(Reverse((proposal.rank + delay, queue.variations.len())));
            let key = hashed((place, context, &proposal.steps));
            queue.variations.push(([steps, &proposal.steps].concat(), key));
        }
    }
}
