//! The old and the new server together: finds out whether a difference is real, and makes it small.
//!
//! A difference is confirmed in fresh processes, where the old code must agree with itself every
//! time. It must also do so in a second sandbox, which has a stray file beside each changed one, so
//! that a file's inode or a list of the project's own folder is no difference.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::{Discriminant, discriminant, swap};

use anyhow::Result;

use super::difference::{Aspect, difference, differs_where_steady, same};
use super::protocol::{Observation, Outcome};
use super::session::{Reply, Session};
use super::shrink::simpler;
use super::value::{Call, Value};
use crate::threads::both;

/// A map's order can be the same seven times in eight.
const REPEATS: usize = 40;
/// Before a difference that does not repeat is blamed on the new code, the old must be this steady.
const REPEATS_BESIDE_ERRATIC_CODE: usize = 400;
/// A set orders objects by their addresses, which only another process changes.
const PROCESSES_FOR_A_SET: usize = 12;
const SHRINKING_ROUNDS: usize = 30;
const TRIED_IN_A_ROUND: usize = 48;
const LONGEST_HISTORY: usize = 256;

pub struct Pair<'scope> {
    pub old: Session<'scope>,
    pub new: Session<'scope>,
    /// The old code again, in a sandbox of its own, with a stray file beside each changed one.
    pub witness: Option<Witness<'scope>>,
    /// The probes that some call has reached on which the versions agreed.
    pub agreed: BTreeSet<usize>,
    /// Calls name things as the new version does. These had other names in the old.
    pub moved: BTreeMap<String, String>,
    /// Each function and kind of error that the tests provoke. Those errors are no accidents.
    pub expected: BTreeSet<(String, String)>,
}

/// Few patches need one, so it starts when it is first asked for.
pub enum Witness<'scope> {
    Unstarted(Box<dyn FnOnce() -> Result<Session<'scope>> + 'scope>),
    Started(Box<Session<'scope>>),
}

#[derive(Clone, Debug)]
pub struct Tried {
    pub call: Call,
    pub old: Reply,
    pub new: Reply,
}

/// A difference that fresh processes showed.
#[derive(Clone, Debug)]
pub struct Shown {
    /// The last differs. Any before it leave the state that makes it do so.
    pub calls: Vec<Call>,
    pub aspect: Aspect,
    pub old: Observation,
    pub new: Observation,
    /// The probes that these calls reach, in either version.
    pub hits: BTreeSet<usize>,
    /// The new code gives this answer only sometimes.
    pub is_erratic: bool,
}

/// Why a difference that was seen is not shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// It does not repeat, or the old code does not agree with itself.
    Unsteady,
    /// It lies only in results that the old code draws at random.
    Chance,
}

type Showing = Result<Result<Shown, Doubt>>;

impl Tried {
    /// How they differ, whatever the old code did.
    pub fn change(&self) -> Option<Aspect> {
        difference(&self.call, &self.old.seen, &self.new.seen)
    }

    /// The probes that it was the first in its process to reach, in either version.
    pub fn hits(&self) -> impl Iterator<Item = usize> {
        self.old.hits.iter().chain(&self.new.hits).copied()
    }

    /// Whether each version returned, refused or crashed.
    fn manner(&self) -> [Discriminant<Outcome>; 2] {
        [&self.old, &self.new].map(|reply| discriminant(&reply.seen.outcome))
    }

    /// How they differ, if the old code did not crash.
    pub fn difference(&self) -> Option<Aspect> {
        self.change().filter(|_| self.old.seen.is_deliberate())
    }
}

impl Pair<'_> {
    pub fn ask_old(&mut self, calls: &[Call]) -> Result<Vec<Reply>> {
        let replies = self.old.ask(&self.with_old_names(calls))?;
        Ok(self.with_expected_errors(calls, replies))
    }

    fn with_old_names<'c>(&self, calls: &'c [Call]) -> Cow<'c, [Call]> {
        let mut renamed = Cow::Borrowed(calls);
        if !self.moved.is_empty() {
            let rename = |name: &mut String| {
                self.moved.get(name).into_iter().for_each(|old| name.clone_from(old));
            };
            renamed.to_mut().iter_mut().for_each(|call| call.rename(&rename));
        }
        renamed
    }

    /// The old code's replies, in which a crash that the tests provoke is a refusal.
    fn with_expected_errors(&self, calls: &[Call], mut replies: Vec<Reply>) -> Vec<Reply> {
        for (call, reply) in calls.iter().zip(&mut replies) {
            if let Outcome::Crashed { kind } = &reply.seen.outcome
                && self.expected.contains(&(call.function.clone(), kind.clone()))
            {
                reply.seen.outcome = Outcome::Refused { kind: kind.clone() };
            }
        }
        replies
    }

    /// What came of the last call in a fresh process of the witness's, if there is one.
    fn ask_witness(&mut self, calls: &[Call]) -> Result<Option<Observation>> {
        let mut witness = match self.witness.take() {
            None => return Ok(None),
            Some(Witness::Unstarted(start)) => Box::new(start()?),
            Some(Witness::Started(witness)) => witness,
        };
        witness.refresh()?;
        witness.variables.clone_from(&self.old.variables);
        witness.sees_order = self.old.sees_order;
        swap(&mut self.old, &mut witness);
        let replies = self.ask_old(calls);
        swap(&mut self.old, &mut witness);
        self.witness = Some(Witness::Started(witness));
        Ok(replies?.pop().map(|reply| reply.seen))
    }

    /// Where the old code could not finish, the new code's answer does not count.
    pub fn ask(&mut self, calls: &[Call]) -> Result<Vec<Tried>> {
        let renamed = self.with_old_names(calls);
        let (olds, news) = both(|| self.old.ask(&renamed), || self.new.ask(calls));
        let (olds, news) = (self.with_expected_errors(calls, olds?), news?);
        let tried = calls.iter().zip(olds).zip(news).map(|((call, old), new)| {
            let new = if old.seen.is_complete() { new } else { old.clone() };
            Tried { call: call.clone(), new, old }
        });
        Ok(tried.collect())
    }

    /// How many each side has started.
    pub fn processes(&self) -> [u64; 2] {
        [self.old.round, self.new.round]
    }

    pub fn ask_afresh(&mut self, calls: &[Call]) -> Result<Vec<Tried>> {
        if self.old.round != self.new.round || !self.old.is_fresh() || !self.new.is_fresh() {
            self.restart()?;
        }
        self.ask(calls)
    }

    /// A process takes its hash seed from its number. With two seeds, the versions would order the
    /// same set differently.
    pub fn keep_in_step(&mut self) -> Result<()> {
        if self.old.round == self.new.round { Ok(()) } else { self.restart() }
    }

    fn restart(&mut self) -> Result<()> {
        let round = self.old.round.max(self.new.round) + 1;
        self.old.restart_as(round)?;
        self.new.restart_as(round)
    }

    /// Every probe that these calls reach. A process reports each only once, so it takes fresh ones.
    pub fn hits_of(&mut self, calls: &[Call]) -> Result<BTreeSet<usize>> {
        Ok(self.ask_afresh(calls)?.iter().flat_map(Tried::hits).collect())
    }

    fn last_differs(&mut self, calls: &[Call]) -> Result<bool> {
        Ok(self.ask_afresh(calls)?.last().is_some_and(|last| last.difference().is_some()))
    }

    /// `history` is what was called before it. Shrinking keeps to calls that are `proper`.
    pub fn show(
        &mut self,
        call: &Call,
        history: &[Call],
        is_proper: &dyn Fn(&Call) -> bool,
    ) -> Showing {
        let alone = std::slice::from_ref(call);
        let first = self.ask_afresh(alone)?.pop().filter(|tried| tried.difference().is_some());
        let Some(first) = first else {
            let calls = self.with_its_cause(call, history)?;
            return calls.map_or(Ok(Err(Doubt::Unsteady)), |calls| self.confirm(&calls));
        };
        let small = self.shrink(&first, is_proper)?;
        match self.confirm(std::slice::from_ref(&small))? {
            Err(_) if small != *call => self.confirm(alone),
            shown => Ok(shown),
        }
    }

    fn shrink(&mut self, first: &Tried, is_proper: &dyn Fn(&Call) -> bool) -> Result<Call> {
        let mut best = first.call.clone();
        let is_alike =
            |tried: &Tried| tried.difference().is_some() && tried.manner() == first.manner();
        for _ in 0..SHRINKING_ROUNDS {
            let calls: Vec<Call> = simpler(&best).into_iter().filter(is_proper).collect();
            let mut smaller = None;
            for some in calls.chunks(TRIED_IN_A_ROUND).take(3) {
                smaller = self.ask(some)?.into_iter().find(is_alike);
                if smaller.is_some() {
                    break;
                }
            }
            let Some(smaller) = smaller else { break };
            best = smaller.call;
        }
        Ok(best)
    }

    /// The fewest earlier calls that make it differ, followed by the call itself.
    fn with_its_cause(&mut self, call: &Call, history: &[Call]) -> Result<Option<Vec<Call>>> {
        let then = |before: &[Call]| [before, std::slice::from_ref(call)].concat();
        let mut before = &history[history.len().saturating_sub(LONGEST_HISTORY)..];
        if !self.last_differs(&then(before))? {
            return Ok(None);
        }
        while before.len() > 1 {
            let (first, second) = before.split_at(before.len() / 2);
            before = match () {
                () if self.last_differs(&then(first))? => first,
                () if self.last_differs(&then(second))? => second,
                () => break,
            };
        }
        Ok(Some(then(before)))
    }

    /// The old code must say one thing before and after the new says another, in three processes, so
    /// that neither a clock nor chance can be the cause.
    fn confirm(&mut self, calls: &[Call]) -> Showing {
        let first = self.ask_afresh(calls)?;
        let hits = first.iter().flat_map(Tried::hits).collect();
        let Some(last) = first.last().filter(|last| last.difference().is_some()) else {
            return Ok(Err(Doubt::Unsteady));
        };
        let again = self.ask_afresh(calls)?;
        let repeats = again.last().is_some_and(|again| {
            again.difference().is_some() && is_as_before(last, &again.old.seen)
        });
        let doubt = if repeats { self.doubt(calls, last, REPEATS)? } else { Some(Doubt::Unsteady) };
        Ok(doubt.map_or_else(|| shown(calls, last, hits, false), Err))
    }

    /// A difference that was seen once and does not repeat is the new code's, if the old is steady.
    pub fn show_erratic(&mut self, tried: &Tried) -> Showing {
        let alone = std::slice::from_ref(&tried.call);
        if let Some(doubt) = self.doubt(alone, tried, REPEATS_BESIDE_ERRATIC_CODE)? {
            return Ok(Err(doubt));
        }
        Ok(shown(alone, tried, self.hits_of(alone)?, true))
    }

    /// `None` if the old code always answers the last of `calls` as it did in `last`. The witness says
    /// otherwise where the answer comes from the sandbox: a file's inode, or a list of a folder.
    fn doubt(&mut self, calls: &[Call], last: &Tried, repeats: usize) -> Result<Option<Doubt>> {
        self.old.refresh()?;
        let repeated = self.ask_old(&[calls, &vec![last.call.clone(); repeats]].concat())?;
        if !repeated[calls.len() - 1..].iter().all(|reply| is_as_before(last, &reply.seen)) {
            return Ok(Some(Doubt::Unsteady));
        }
        let is_object = |it: &Value| {
            matches!(it, Value::Named { .. } | Value::Made { .. } | Value::Record { .. })
        };
        let has_objects =
            |it: &Value| matches!(it, Value::Set { items, .. } if items.iter().any(is_object));
        for _ in 0..if last.call.holds(&has_objects) { PROCESSES_FOR_A_SET } else { 0 } {
            self.old.refresh()?;
            if !self.ask_old(calls)?.last().is_some_and(|reply| is_as_before(last, &reply.seen)) {
                return Ok(Some(Doubt::Unsteady));
            }
        }
        if self.is_left_to_chance(last)? {
            return Ok(Some(Doubt::Chance));
        }
        let witnessed = self.ask_witness(calls)?;
        let is_contradicted =
            witnessed.is_some_and(|it| it.is_complete() && !is_as_before(last, &it));
        Ok(is_contradicted.then_some(Doubt::Unsteady))
    }

    /// Whether both versions return, and differ only in what the old one draws at random. That says
    /// only that they draw other numbers, and nobody could repeat it.
    fn is_left_to_chance(&mut self, tried: &Tried) -> Result<bool> {
        let (Some(old), Some(new)) = (tried.old.seen.whole(), tried.new.seen.whole()) else {
            return Ok(false);
        };
        let calls = vec![tried.call.clone(); REPEATS];
        let replies = self.old.ask_with_varied_seeds(&self.with_old_names(&calls))?;
        let draws = Vec::from_iter(replies.iter().filter_map(|reply| reply.seen.whole()));
        Ok(draws.iter().any(|draw| !same(draw, &old))
            && !differs_where_steady(&old, &Vec::from_iter(&draws), &new))
    }
}

/// Where the outcomes differ, noise in the state afterwards, such as a serial number, does not matter.
fn is_as_before(before: &Tried, old: &Observation) -> bool {
    let matters = |noise| noise == Aspect::Outcome || before.change() != Some(Aspect::Outcome);
    old.is_complete() && !difference(&before.call, &before.old.seen, old).is_some_and(matters)
}

fn shown(
    calls: &[Call],
    last: &Tried,
    hits: BTreeSet<usize>,
    is_erratic: bool,
) -> Result<Shown, Doubt> {
    let (old, new) = (last.old.seen.clone(), last.new.seen.clone());
    let aspect = last.difference().ok_or(Doubt::Unsteady)?;
    Ok(Shown { calls: calls.into(), aspect, old, new, hits, is_erratic })
}
