//! Ends a search: confirms the differences that it met, and finds what ran in calls that agree.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Candidate, Progress, Search, hides_something};
use crate::compare::difference::difference;
use crate::compare::pair::{Doubt, Pair};
use crate::compare::protocol::Outcome;
use crate::compare::value::Call;
use crate::compare::variables::{self, Writes};

const MOST_SHOWN: usize = 3;
/// A call that the old code answers as quickly as this should not keep the new busy.
const QUICK: Duration = Duration::from_millis(100);

impl Search<'_> {
    pub(super) fn conclude(&mut self, pair: &mut Pair<'_>) -> Result<()> {
        let written = self.variables.written(pair)?;
        self.drop_unsteady(pair)?;
        let Progress { candidates, history, result, .. } = &mut self.progress;
        let distance = |call: &Call| self.domain.distance(call);
        candidates.sort_by_cached_key(|Candidate { tried, .. }| {
            (distance(&tried.call), !tried.new.seen.is_deliberate(), tried.call.size())
        });
        // In a fresh process, each of them reports the probes that no simpler one reaches.
        let calls = Vec::from_iter(candidates.iter().map(|found| found.tried.call.clone()));
        let replayed = if calls.is_empty() { Vec::new() } else { pair.ask_afresh(&calls)? };
        let hits = Vec::from_iter(replayed.iter().map(|tried| BTreeSet::from_iter(tried.hits())));
        let (mut attempts, mut failures) = (BTreeMap::<_, usize>::new(), 0);
        let mut has_met_chance = false;
        // Shrinking may take the first away from some of its probes, so it gets a second turn.
        let turns = candidates.iter().zip(&hits);
        for (Candidate { tried, position }, hits) in turns.clone().chain(turns.take(1)) {
            let returns = matches!(tried.new.seen.outcome, Outcome::Returned { .. });
            let attempts = attempts.entry((hits, returns)).or_default();
            let is_covered = result.shown.iter().any(|shown| hits.is_subset(&shown.hits));
            if is_covered || *attempts == 2 {
                continue;
            }
            *attempts += 1;
            let farthest = distance(&tried.call);
            // Shrinking might lead a second difference back to the first.
            let is_proper = |call: &Call| result.shown.is_empty() && distance(call) <= farthest;
            match pair.show(&tried.call, &history[..*position], &is_proper)? {
                Ok(new) if result.shown.iter().any(|shown| new.hits.is_subset(&shown.hits)) => {
                    failures += 1
                }
                Ok(new) => result.shown.push(new),
                Err(Doubt::Chance) => has_met_chance = true,
                Err(Doubt::Unsteady) => failures += 1,
            }
            if result.shown.len() + failures >= MOST_SHOWN {
                break;
            }
        }
        if let Some(first) = candidates.first().filter(|_| result.shown.is_empty()) {
            match pair.show_erratic(&first.tried)? {
                Ok(shown) => result.shown.push(shown),
                Err(doubt) => {
                    result.is_unsteady = true;
                    has_met_chance |= doubt == Doubt::Chance;
                }
            }
        }
        result.is_left_to_chance = result.shown.is_empty() && has_met_chance;
        if !result.shown.is_empty() || result.is_left_to_chance {
            result.disputed = hits.into_iter().flatten().collect();
        } else if !written.is_empty() {
            self.compare_writes(pair, &written)?;
        }
        let result = &mut self.progress.result;
        if let Some((call, _)) = &result.unfinished
            && !is_only_new_that_gives_up(pair, call)?
        {
            result.unfinished = None;
        }
        self.find_agreed(pair)
    }

    /// The calls that reached new ground come first, since not all can be made again.
    fn compare_writes(&mut self, pair: &mut Pair<'_>, reads: &[Call]) -> Result<()> {
        let Progress { corpus, favourites, agreeing: (agreeing, _), result, .. } =
            &mut self.progress;
        let favourites = HashSet::<_>::from_iter(favourites.iter().map(|&at| &corpus[at].0));
        let mut calls = agreeing.clone();
        calls.sort_by_key(|call| !favourites.contains(call));
        match variables::compare(pair, &calls, reads)? {
            Writes::Alike => {}
            Writes::Unsteady => result.is_unsteady = true,
            Writes::Differ(shown) => {
                result.disputed = shown.hits.clone();
                result.shown.push(*shown);
            }
        }
        Ok(())
    }

    /// A probe that a call was the first to reach is not reported again. If that call counts for
    /// nothing, or was another target's, only a replay shows whether the agreeing calls reach it too.
    fn find_agreed(&mut self, pair: &mut Pair<'_>) -> Result<()> {
        let Progress {
            agreeing: (calls, hits),
            hiding,
            has_returned,
            has_shown_something,
            result,
            ..
        } = &mut self.progress;
        result.is_blind = !(*has_returned && *has_shown_something);
        if result.is_blind || result.is_unsteady {
            return Ok(());
        }
        let is_known = |probe: &usize| {
            hits.contains(probe) || pair.agreed.contains(probe) || result.disputed.contains(probe)
        };
        if !pair.old.hits.iter().chain(&pair.new.hits).all(is_known) {
            *hits = pair.hits_of(calls)?;
        }
        pair.agreed.extend(hits.iter());
        // What ran in a hiding call may have changed what that call hides. An effect that does not
        // repeat was that of loading a module.
        let again =
            pair.ask(hiding)?.into_iter().filter(|it| hides_something(it, self.makes_closures));
        let again = Vec::from_iter(again.map(|tried| tried.call));
        if !again.is_empty() {
            *hits = &*hits - &pair.hits_of(&again)?;
            result.is_blind = hits.is_empty();
        }
        result.agreed = std::mem::take(hits);
        Ok(())
    }

    /// Drops the candidates on which the old code, in another process, disagrees with itself.
    fn drop_unsteady(&mut self, pair: &mut Pair<'_>) -> Result<()> {
        let Progress { candidates, result, .. } = &mut self.progress;
        if candidates.is_empty() {
            return Ok(());
        }
        pair.old.refresh()?;
        let calls: Vec<Call> = candidates.iter().map(|found| found.tried.call.clone()).collect();
        let mut again = pair.ask_old(&calls)?.into_iter();
        candidates.retain(|Candidate { tried, .. }| {
            again.next().is_some_and(|reply| {
                difference(&tried.call, &tried.old.seen, &reply.seen).is_none()
            })
        });
        // Where values vary by themselves, the few that agreed may have done so by chance.
        if candidates.len() * 5 < calls.len() * 4 {
            candidates
                .retain(|found| !matches!(found.tried.new.seen.outcome, Outcome::Returned { .. }));
            result.is_unsteady = true;
        }
        Ok(())
    }
}

fn is_only_new_that_gives_up(pair: &mut Pair<'_>, call: &Call) -> Result<bool> {
    let (call, mut quickest) = (std::slice::from_ref(call), Duration::MAX);
    pair.old.await_ready()?;
    for _ in 0..3 {
        let began = Instant::now();
        pair.ask_old(call)?;
        quickest = quickest.min(began.elapsed());
    }
    pair.new.refresh()?;
    Ok(quickest < QUICK && pair.new.ask(call)?.iter().all(|reply| !reply.seen.is_complete()))
}
