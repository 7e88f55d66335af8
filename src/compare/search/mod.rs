//! Looks for a call of one target on which the old and the new code differ.
//!
//! Seeds are varied toward the code's own literals, the options that any test passes, and inputs
//! that reach changed lines. Four variations that are dropped count as one call against the budget.
//! Calls keep their order, so that state which leaks from one to the next shows.
//!
//! A call counts toward `same` only if its result can be seen, and it writes no file and uses no
//! process, socket or timer. Nor do the calls of a function that refuses them all, or that
//! shows nothing but `None`.

mod conclude;
mod piles;

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;

use super::domain::{Distance, Domain};
use super::pair::{Pair, Shown, Tried};
use super::parts::hashed;
use super::protocol::{Observation, Outcome};
use super::seeds::Vocabulary;
use super::value::{Call, Value};
use super::variables::Variables;
use super::vary::Varier;

const BATCH: usize = 64;
/// Where few inputs are near, most variations are dropped. So many count as one call of the budget.
const VARIATIONS_OF_A_CALL: usize = 4;
/// A variation that does this much work counts as one more call, and a lighter parent is preferred.
const WORK_OF_A_CALL: usize = 1_000;
/// A variation with effects is slow, and can clear nothing, so it counts as this many more calls.
const COST_OF_EFFECTS: usize = 15;
const MOST_GIVEN_UP: usize = 6;
const MOST_HIDING: usize = 256;
const MOST_PILED_STEPS: usize = 12;
const ENOUGH_CANDIDATES: usize = 12;

pub struct Search<'a> {
    /// The probes of the changed statements, of both versions, that the target may run.
    pub statements: BTreeSet<usize>,
    /// The probes that fire when an old comparison in them is exactly at its limit.
    pub limits: BTreeSet<usize>,
    /// The changed code makes a function, whose captured values cannot be seen.
    pub makes_closures: bool,
    pub varier: Varier<'a>,
    pub vocabulary: &'a Vocabulary,
    pub variables: &'a Variables,
    pub domain: Domain,
    /// How far from what was seen a difference still counts.
    pub reach: Distance,
    pub is_unfair: &'a dyn Fn(&Call) -> bool,
    pub budget: usize,
    pub deadline: Instant,
    pub rng: Rng,
    pub progress: Progress,
}

#[derive(Default)]
pub struct Progress {
    tried: HashSet<u64>,
    history: Vec<Call>,
    variations: usize,
    /// What the variations' work adds to their number.
    surcharge: usize,
    /// Calls to vary, and the work of each.
    corpus: Vec<(Call, usize)>,
    favourites: Vec<usize>,
    kinds_of_outcome: HashSet<u64>,
    candidates: Vec<Candidate>,
    /// The calls on which the versions were seen to agree, with the probes that those reported.
    agreeing: (Vec<Call>, BTreeSet<usize>),
    /// Some of the calls that seemed to agree, but whose results or effects cannot be seen.
    hiding: Vec<Call>,
    /// One of the agreeing calls returned, and one showed more than a bare null.
    has_returned: bool,
    has_shown_something: bool,
    given_up: usize,
    /// A number as large as this kept the code busy.
    too_large: Option<f64>,
    pub result: Searched,
}

impl Progress {
    /// How much of the budget is gone.
    fn spent(&self) -> usize {
        (self.history.len() + self.surcharge).max(self.variations / VARIATIONS_OF_A_CALL)
    }

    fn agree(&mut self, tried: &Tried) {
        let Observation { outcome, after, output, .. } = &tried.old.seen;
        let is_null = |value: &Value| matches!(value, Value::Null { .. });
        self.has_returned |= matches!(outcome, Outcome::Returned { .. });
        self.has_shown_something |= !matches!(outcome, Outcome::Returned { value } if is_null(value))
            || !output.is_empty()
            || !after.iter().all(is_null);
        self.result.is_partial |= tried.new.seen.shows(&Value::may_hold_more);
        self.agreeing.0.push(tried.call.clone());
        self.agreeing.1.extend(tried.hits());
    }
}

struct Candidate {
    tried: Tried,
    /// How many calls came before it.
    position: usize,
}

#[derive(Default)]
pub struct Searched {
    /// Those that both versions finished, and the old without crashing.
    pub calls: usize,
    pub shown: Vec<Shown>,
    /// The probes that ran in calls on which the versions agreed, and in those on which they differ.
    pub agreed: BTreeSet<usize>,
    pub disputed: BTreeSet<usize>,
    /// No call showed anything by which two versions could be told apart.
    pub is_blind: bool,
    /// An agreeing call showed an object or an iterator, which may hold more than can be seen.
    pub is_partial: bool,
    /// The old code's first outcome that was of no use.
    pub obstacle: Option<Outcome>,
    /// A call that only the new code could not finish, and why.
    pub unfinished: Option<(Call, String)>,
    pub is_unsteady: bool,
    /// The versions differ, but only in results that the old code draws at random.
    pub is_left_to_chance: bool,
    pub is_out_of_time: bool,
    /// The tests' own calls on which the versions differ, even where the old one crashes.
    pub changed_for_tests: Vec<Tried>,
}

/// Such a call agrees with anything, and so shows nothing.
fn hides_something(tried: &Tried, makes_closures: bool) -> bool {
    matches!(&tried.old.seen.outcome, Outcome::Returned { value } if value.is_unseen())
        || makes_closures && tried.new.seen.shows(&Value::is_a_function)
        || tried.old.has_effects
        || tried.new.has_effects
}

fn largest(call: &Call) -> f64 {
    call.parts()
        .iter()
        .filter_map(|part| part.value.number())
        .fold(0.0, |most, x| x.abs().max(most))
}

/// Coarse enough that few calls have a new one.
fn kind_of(outcome: &Outcome) -> u64 {
    match outcome {
        Outcome::Returned { value: value @ Value::Bool { .. } } => hashed(value),
        Outcome::Returned { value } => {
            let sign = value.number().map(|x| x.partial_cmp(&0.0));
            hashed((value.sort(), value.length().map(|length| length.min(12)), sign))
        }
        Outcome::Refused { kind } => hashed(kind),
        _ => 0,
    }
}

impl Search<'_> {
    /// `of_tests` are calls that the tests made. `others` are examples, and invented ones.
    pub fn run(&mut self, pair: &mut Pair<'_>, of_tests: &[Call], others: &[Call]) -> Result<()> {
        pair.keep_in_step()?;
        let tried = self.try_all(pair, of_tests.to_vec(), Phase::Seeds)?;
        self.progress.result.changed_for_tests =
            tried.into_iter().filter(|tried| tried.change().is_some()).collect();
        let near = |call: &&Call| self.domain.distance(call) <= self.reach;
        let others: Vec<Call> = others.iter().filter(near).cloned().collect();
        self.try_all(pair, others.clone(), Phase::Seeds)?;

        let Progress { corpus, favourites, .. } = &self.progress;
        // A copy of an object with only private fields has no place for a literal.
        let seeds = favourites
            .iter()
            .filter_map(|index| corpus.get(*index))
            .chain(corpus)
            .map(|(call, _)| call);
        let each = seeds.clone().map(|call| self.vocabulary.substitutions(call));
        let first = each.filter(|calls| !calls.is_empty()).take(3).flatten();
        // An option may switch on the code that looks for a literal.
        let mut forms = HashSet::new();
        let unlike = seeds.filter(|call| {
            forms.insert(Vec::from_iter(call.inputs().into_iter().map(|(slot, _)| slot)))
        });
        let woven = unlike.take(6).flat_map(|call| self.vocabulary.weavings(call));
        let mut calls: Vec<Call> = woven.take(self.budget / 10).chain(first).collect();
        calls.truncate(self.budget / 4);
        // A nearer call should be the first to reach whatever it can.
        calls.sort_by_cached_key(|call| self.domain.distance(call));
        self.try_all(pair, calls, Phase::Near)?;

        // When nothing has been accepted yet, it may be that a variation will be.
        let fallback: Vec<Call> = of_tests.iter().cloned().chain(others).collect();
        while !self.is_done(pair) {
            let made = self.progress.spent();
            if self.progress.corpus.is_empty() && made > self.budget / 5 {
                break;
            }
            let phase = if made * 2 < self.budget { Phase::Near } else { Phase::Wide };
            let batch = self.batch(phase, &fallback);
            self.try_all(pair, batch, phase)?;
        }
        if self.progress.candidates.is_empty() {
            self.pile_up(pair)?;
        }
        self.conclude(pair)
    }

    /// Tries to bring a count to each limit that no call was at.
    fn pile_up(&mut self, pair: &mut Pair<'_>) -> Result<()> {
        if self.limits.iter().all(|probe| pair.old.hits.contains(probe)) {
            return Ok(());
        }
        let Progress { corpus, favourites, .. } = &self.progress;
        let seeds = favourites.iter().map(|&at| &corpus[at]).chain(corpus).map(|it| &it.0);
        // A copy of an object that a test made takes no steps.
        let (made, others): (Vec<_>, Vec<_>) =
            seeds.partition(|call| matches!(call.receiver, Some(Value::Made { .. })));
        let seeds = [made, others].map(|all| Vec::from_iter(all.into_iter().take(3).cloned()));
        let owner = self.varier.entry.definition.owner.as_deref().unwrap_or_default();
        let mut steps = BTreeSet::from_iter(
            (0..MOST_PILED_STEPS)
                .filter_map(|_| self.varier.inventor.step(owner, 0, &mut self.rng)),
        );
        steps.extend(seeds[0].iter().map(|call| Call { receiver: None, ..call.clone() }));
        let marks = self.vocabulary.foremost.iter().filter_map(|literal| match literal {
            Value::Text { v } if v.len() <= 2 => Some(v.as_str()),
            _ => None,
        });
        let (steps, marks) = (Vec::from_iter(steps), Vec::from_iter(marks.take(3).chain([" "])));
        for height in piles::heights(&self.vocabulary.foremost) {
            let calls =
                seeds.iter().flatten().flat_map(|it| piles::piled(it, height, &steps, &marks));
            self.try_all(pair, calls.take(BATCH).collect(), Phase::Wide)?;
        }
        Ok(())
    }

    fn is_done(&mut self, pair: &Pair<'_>) -> bool {
        let progress = &mut self.progress;
        let is_spent = progress.spent() >= self.budget;
        // The many differences of one change must not end the search for those of another.
        let has_run = |probe| pair.old.hits.contains(probe) || pair.new.hits.contains(probe);
        let has_enough = progress.candidates.len() >= ENOUGH_CANDIDATES
            && progress.spent() * 4 >= self.budget
            && self.statements.iter().all(has_run);
        progress.result.is_out_of_time = !is_spent && Instant::now() > self.deadline;
        is_spent
            || has_enough
            || progress.given_up >= MOST_GIVEN_UP
            || progress.result.is_out_of_time
    }

    fn batch(&mut self, phase: Phase, fallback: &[Call]) -> Vec<Call> {
        let (Progress { corpus, favourites, tried, too_large, variations, .. }, rng) =
            (&mut self.progress, &mut self.rng);
        let mut batch = Vec::new();
        let farthest = if phase == Phase::Wide { Distance::Foreign } else { Distance::Near };
        for _ in 0..VARIATIONS_OF_A_CALL * BATCH {
            *variations += 1;
            let mut picks = std::iter::from_fn(|| {
                let favourite = rng.choice(&*favourites).filter(|_| rng.bool()).copied();
                favourite.or_else(|| rng.choice(0..corpus.len()))
            });
            let parent = picks.next().and_then(|first| {
                let rivals = picks.take(if corpus[first].1 < WORK_OF_A_CALL { 0 } else { 3 });
                rivals.chain([first]).min_by_key(|&at| corpus[at].1).map(|at| &corpus[at].0)
            });
            let Some(parent) = parent.or_else(|| rng.choice(fallback)) else { continue };
            let call = self.varier.vary(parent, rng);
            if !tried.contains(&hashed(&call))
                && self.domain.distance(&call) <= farthest
                && too_large.is_none_or(|limit| largest(&call) < limit)
            {
                batch.push(call);
            }
            if batch.len() == BATCH {
                break;
            }
        }
        batch
    }

    fn try_all(
        &mut self,
        pair: &mut Pair<'_>,
        mut calls: Vec<Call>,
        phase: Phase,
    ) -> Result<Vec<Tried>> {
        calls.retain(|call| {
            !call.holds(&Value::is_opaque)
                && !(self.is_unfair)(call)
                && self.progress.tried.insert(hashed(call))
        });
        let mut all = Vec::new();
        for some in calls.chunks(BATCH) {
            if self.progress.given_up < MOST_GIVEN_UP && Instant::now() < self.deadline {
                let processes = pair.processes();
                let tried = pair.ask(some)?;
                // A restarted server has lost its coverage. Replay the corpus to restore it.
                let has_forgotten = phase != Phase::Seeds && pair.processes() != processes;
                tried.iter().for_each(|tried| self.note(tried, phase, has_forgotten));
                if has_forgotten {
                    pair.keep_in_step()?;
                    pair.ask(&Vec::from_iter(
                        self.progress.corpus.iter().map(|(call, _)| call.clone()),
                    ))?;
                }
                all.extend(tried);
            }
        }
        Ok(all)
    }

    fn note(&mut self, tried: &Tried, phase: Phase, has_forgotten: bool) {
        let (Tried { call, old, new }, progress) = (tried, &mut self.progress);
        progress.history.push(call.clone());
        if phase != Phase::Seeds {
            progress.surcharge +=
                old.work / WORK_OF_A_CALL + usize::from(old.has_effects) * COST_OF_EFFECTS;
        }
        if [old, new].iter().any(|reply| matches!(reply.seen.outcome, Outcome::GaveUp { .. })) {
            let limit = (largest(call) / 4.0).min(largest(call).powf(2.0 / 3.0));
            progress.too_large = Some(limit).filter(|limit| *limit > 5.0).or(progress.too_large);
        }
        if !old.seen.is_deliberate() {
            progress.given_up += usize::from(matches!(old.seen.outcome, Outcome::GaveUp { .. }));
            progress.result.obstacle.get_or_insert_with(|| old.seen.outcome.clone());
            return;
        }
        let reaches_a_change = !old.hits.is_empty() || !new.hits.is_empty();
        // Code that no nearer input has reached is there for inputs like this one.
        let is_new_ground = !has_forgotten
            && (reaches_a_change || old.is_novel || new.is_novel && new.seen.is_deliberate());
        let distance = self.domain.distance(call);
        let is_its_case = match old.seen.outcome {
            // Any nonsense reaches the code that refuses nonsense, and nothing like it need be tried.
            Outcome::Refused { .. } => false,
            _ => is_new_ground && (distance < Distance::Foreign || progress.result.calls > 0),
        };
        // Sooner or later every list is empty, so code that took one must not begin to crash on it.
        let has_crashed = matches!(new.seen.outcome, Outcome::Crashed { .. });
        if distance > self.reach && !is_new_ground && !(distance == Distance::Empty && has_crashed)
        {
            return;
        }
        if distance > Distance::Near && is_its_case {
            self.domain.learn(call);
        }
        match &new.seen.outcome {
            Outcome::GaveUp { why } => {
                progress.given_up += 1;
                progress.result.unfinished.get_or_insert_with(|| (call.clone(), why.clone()));
                return;
            }
            Outcome::Unfit { .. } => {
                progress.result.obstacle.get_or_insert_with(|| new.seen.outcome.clone());
                return;
            }
            _ => progress.result.calls += 1,
        }
        let is_unusual = progress.kinds_of_outcome.insert(kind_of(&old.seen.outcome));
        let is_returned = matches!(old.seen.outcome, Outcome::Returned { .. });
        // A few others are kept too, so that changes can add up.
        if phase == Phase::Seeds
            || is_new_ground
            || is_unusual
            || is_returned && self.rng.u8(..24) == 0
        {
            progress.favourites.extend(reaches_a_change.then_some(progress.corpus.len()));
            progress.corpus.push((call.clone(), old.work));
        }
        if tried.difference().is_some() {
            let position = progress.history.len() - 1;
            progress.candidates.push(Candidate { tried: tried.clone(), position });
        } else if hides_something(tried, self.makes_closures) {
            // A result that is only too large is like the smaller ones that were seen.
            let is_large = matches!(&old.seen.outcome, Outcome::Returned { value: Value::Opaque { kind, .. } } if kind.starts_with("large"));
            let is_kept = !is_large && progress.hiding.len() < MOST_HIDING;
            progress.hiding.extend(is_kept.then(|| call.clone()));
        } else {
            progress.agree(tried);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Seeds,
    Near,
    Wide,
}
