//! A conversation with an agent that works in checkouts itself, and calls invigil from its hooks.
//!
//! An edit stays owed a verdict until it has had one, in every checkout that the conversation has
//! touched. So a checkout's base moves on only when the agent has been allowed to stop, or at a
//! prompt when nothing of the agent's can have run since then. `turn` keeps each checkout's base.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};

use super::task::{Setting, Task};
use super::touched;
use super::turn::{Outcome, Stop, Turn};
use crate::agent::hooks::transcript::Mentions;
use crate::agent::hooks::{Answer, Call, Moment, words};
use crate::host::{Host, create_private};
use crate::policy::Mode;
use crate::record::{Report, SCHEMA, json, read_json, write_atomically};
use crate::sandbox::interrupt;
use crate::text::{explained, path_hash, shown};
use crate::workspace::remove_tree;

/// A background task that is still running after this many stops is taken for one that never ends.
const MOST_WAITS: usize = 3;
const LONGEST_IDLE: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long another conversation's open turn is taken to be still at work.
const LONGEST_CLAIM: Duration = Duration::from_secs(3600);
const STATE: &str = "conversation.json";
const STILL_RUNNING: &str = "A background command is still running. If it is making these changes, change nothing and wait for it.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    schema: u32,
    /// Whether the agent has been at work since it was last allowed to stop.
    is_open: bool,
    /// When that work began. `None` if the hook missed the prompt.
    since: Option<SystemTime>,
    /// How long the agent's transcript was then.
    transcript_length: u64,
    checkouts: Vec<OsString>,
    /// The background tasks at the last stop, each with the number of stops that it has outlasted.
    tasks: BTreeMap<String, usize>,
    /// The subagents that have had a prompt and not stopped, where the agent reports them that way.
    subagents: BTreeSet<String>,
    last_event: Option<String>,
}

/// What is kept of one conversation. It is locked for as long as this lives.
pub struct Conversation<'a> {
    host: &'a Host,
    setting: Setting,
    call: &'a Call,
    /// The checkouts that the call names.
    named: Vec<PathBuf>,
    folder: PathBuf,
    state: State,
    /// Why a checkout could not be looked at.
    failures: Vec<String>,
    _lock: File,
}

impl<'a> Conversation<'a> {
    pub fn open(host: &'a Host, setting: Setting, call: &'a Call) -> Result<Self> {
        let all = host.state.join("turns");
        forget_idle(&all);
        let folder = all.join(path_hash(Path::new(call.session())));
        create_private(&folder)?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        let file = folder.join(STATE);
        let state = match file.exists() {
            true => read_json(&file).inspect_err(|_| drop(fs::remove_file(&file)))?,
            false => State { schema: SCHEMA, ..State::default() },
        };
        let setting = Setting { mode: setting.mode.or(Some(Mode::Auto)), ..setting };
        let named = touched::around(&call.folders());
        Ok(Self { host, setting, call, named, folder, state, failures: Vec::new(), _lock: lock })
    }

    /// `judge` runs the gate. After an error the agent must be let go, and what was owed still is.
    pub fn answer(mut self, moment: Moment, judge: &dyn Fn(&Task) -> Report) -> Result<Answer> {
        let event = self.call.event_id();
        if event.is_some() && event == self.state.last_event {
            return Ok(Answer::Nothing);
        }
        self.named.clone().into_iter().for_each(|checkout| self.add(checkout));
        let (mut for_the_agent, mut for_the_person) = (Vec::new(), Vec::new());
        match (moment, self.call.subagent()) {
            (Moment::TurnBegins, Some(id)) => drop(self.state.subagents.insert(id.into())),
            (_, Some(id)) => drop(self.state.subagents.remove(id)),
            (Moment::SessionBegins, None) => self.begin_session()?,
            (Moment::TurnBegins, None) => self.prompt()?,
            (Moment::TurnEnds, None) => (for_the_agent, for_the_person) = self.stop(judge)?,
        }
        self.state.last_event = event;
        self.save()?;
        for_the_person.append(&mut self.failures);
        Ok(match (&for_the_agent[..], &for_the_person[..]) {
            ([], []) => Answer::Nothing,
            ([], told) => Answer::Tell(words::joined(told)),
            (faults, _) => Answer::SendBack(words::joined(faults)),
        })
    }

    fn begin_session(&mut self) -> Result<()> {
        if self.state.since.is_some() {
            return Ok(());
        }
        self.mark_time()?;
        self.for_each_turn(|turn| if turn.has_start() { Ok(()) } else { turn.begin() })
    }

    fn prompt(&mut self) -> Result<()> {
        // The flag is stored first, so that a hook which is killed loses no edit.
        let was_open = std::mem::replace(&mut self.state.is_open, true);
        let is_continued = self.state.since.is_some() && (was_open || self.call.is_notification());
        if is_continued {
            return Ok(());
        }
        let (named, is_quiet) = (self.named.clone(), self.state.tasks.is_empty());
        if is_quiet {
            self.mark_time()?;
        }
        self.save()?;
        let mut left = Vec::new();
        self.for_each_turn(|turn| match (turn.has_start(), turn.is_settled()) {
            (true, false) => Ok(()),
            (true, true) if !is_quiet => turn.note_prompt(),
            _ if named.contains(&turn.repo.root) => turn.begin(),
            _ => {
                left.push(turn.repo.root.clone());
                turn.forget();
                Ok(())
            }
        })?;
        // Whoever changes a checkout that the agent has left is no longer this agent.
        self.state.checkouts.retain(|checkout| !left.contains(&checkout.into()));
        Ok(())
    }

    /// Returns what the agent is sent back for, and what the person is to hear if there is none.
    fn stop(&mut self, judge: &dyn Fn(&Task) -> Report) -> Result<(Vec<String>, Vec<String>)> {
        self.state.is_open = true;
        if self.waits_for_an_agent() {
            return Ok(Default::default());
        }
        self.save()?;
        let stopped = self.now()?;
        let (mut turns, mentions) = self.touched_turns()?;
        let is_busy = self.state.tasks.values().any(|waits| *waits <= MOST_WAITS);
        let claimed = RefCell::new(BTreeSet::new());
        let mut outcomes = Vec::new();
        let departures =
            Vec::from_iter(turns.iter().map(|turn| self.left(turn, &turns, mentions.as_ref())));
        for (turn, left) in turns.iter_mut().zip(departures) {
            let (place, repository) = (self.place(&turn.repo.root), turn.repo.common_dir.clone());
            let claims_branch = |name: &str, was_here: bool| {
                let is_named = mentions.as_ref().is_some_and(|found| found.has_word(name));
                (is_named || was_here && left.is_none())
                    && claimed.borrow_mut().insert((repository.clone(), name.to_owned()))
            };
            let stop = Stop { judge, place: &place, claims_branch: &claims_branch, is_busy, left };
            let outcome = turn.stop(&stop);
            interrupt::check()?;
            outcomes
                .push(outcome.unwrap_or_else(|error| Outcome::of_failure(failure(&place, &error))));
        }

        let gathered = |part: fn(&Outcome) -> &Vec<String>| -> Vec<String> {
            outcomes.iter().flat_map(part).cloned().collect()
        };
        let mut for_the_agent = gathered(|outcome| &outcome.for_the_agent);
        let for_the_person = gathered(|outcome| &outcome.for_the_person);
        if for_the_agent.is_empty() {
            turns
                .iter_mut()
                .zip(outcomes)
                .try_for_each(|(turn, outcome)| turn.conclude(outcome))?;
            (self.state.since, self.state.transcript_length) = stopped;
            self.state.is_open = false;
        } else if is_busy {
            for_the_agent.push(STILL_RUNNING.into());
        }
        // An agent is sent back only once that has been counted.
        turns.iter().try_for_each(Turn::save)?;
        Ok((for_the_agent, for_the_person))
    }

    /// Notes the running tasks, and says whether the verdict should wait for one. A command never
    /// delays it: a server would do so for as long as it lives.
    fn waits_for_an_agent(&mut self) -> bool {
        let State { tasks, subagents, .. } = &mut self.state;
        let listed = self.call.running_tasks().map(|task| (task.id.clone(), task.is_an_agent()));
        let running =
            BTreeMap::from_iter(listed.chain(subagents.iter().map(|id| (id.clone(), true))));
        // Each of several subagents causes a stop as it ends, which says nothing of the others.
        let has_one_ended = tasks.keys().any(|id| !running.contains_key(id));
        let waits = |id: &String| match tasks.get(id) {
            Some(waits) => waits + usize::from(!has_one_ended),
            None => 1,
        };
        *tasks = running.keys().map(|id| (id.clone(), waits(id))).collect();
        subagents.retain(|id| tasks[id] <= MOST_WAITS);
        running.iter().any(|(id, is_an_agent)| *is_an_agent && tasks[id] <= MOST_WAITS)
    }

    /// A turn with a start for each checkout that the agent has touched, and what its tools named.
    fn touched_turns(&mut self) -> Result<(Vec<Turn<'a>>, Option<Mentions>)> {
        let (mut turns, mut mentions) = (self.turns(0), None);
        if let Some(since) = self.state.since {
            let (folders, offset) = (self.call.folders(), self.state.transcript_length);
            let transcript = self.call.transcript_path.as_ref().zip(folders.last());
            mentions = transcript.and_then(|(file, cwd)| Mentions::read(file, offset, since, cwd));
            let known = Vec::from_iter(turns.iter().map(|turn| &turn.repo));
            let mut others =
                touched::elsewhere(self.host, &folders, &known, mentions.as_ref(), since);
            others.retain(|checkout| !self.is_anothers(checkout, since));
            let first = self.state.checkouts.len();
            others.into_iter().for_each(|checkout| self.add(checkout));
            turns.extend(self.turns(first));
            self.save()?;
        }
        let (mut started, late): (Vec<_>, Vec<_>) = turns.into_iter().partition(Turn::has_start);
        for mut turn in late {
            let sibling =
                started.iter().find(|other| other.repo.common_dir == turn.repo.common_dir);
            let begun = turn.begin_late(self.state.since, sibling);
            interrupt::check()?;
            match begun.and_then(|()| turn.save()) {
                Ok(()) => started.push(turn),
                Err(error) => self.failures.push(failure(&self.place(&turn.repo.root), &error)),
            }
        }
        Ok((started, mentions))
    }

    /// When the agent moved from this turn's checkout to the worktree that it is in now. The person or
    /// another agent may well have gone on working in the one that it left.
    fn left(
        &self,
        turn: &Turn<'_>,
        all: &[Turn<'_>],
        mentions: Option<&Mentions>,
    ) -> Option<SystemTime> {
        let here = touched::checkout_of(self.call.folders().last()?)?;
        let here = &all.iter().find(|other| other.repo.root == here)?.repo;
        let has_moved = here.root != turn.repo.root && here.common_dir == turn.repo.common_dir;
        let is_inside =
            |path: &Path| touched::checkout_of(path).is_some_and(|root| root == turn.repo.root);
        mentions.filter(|_| has_moved)?.left(is_inside, self.state.since?)
    }

    /// Whether another conversation has been at work in the checkout, and so has its changes judged.
    fn is_anothers(&self, checkout: &Path, since: SystemTime) -> bool {
        let (own, prefix) = (self.turn_folder(checkout), format!("{}-", path_hash(checkout)));
        let all = fs::read_dir(self.folder.with_file_name("")).into_iter().flatten().flatten();
        all.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .filter(|entry| entry.path() != own)
            .filter_map(|entry| Turn::activity(&entry.path()))
            .any(|(written, is_open)| {
                written >= since || is_open && written + LONGEST_CLAIM >= since
            })
    }

    /// The turns of the checkouts from the `first` on. A checkout that is gone is passed over.
    fn turns(&mut self, first: usize) -> Vec<Turn<'a>> {
        let mut turns = Vec::new();
        for checkout in self.state.checkouts[first..].iter().map(Path::new) {
            let setting = Setting { folder: checkout.into(), ..self.setting.clone() };
            let folder = self.turn_folder(checkout);
            match checkout
                .join(".git")
                .exists()
                .then(|| Turn::open(self.host, setting, folder.clone()))
            {
                Some(Ok(turn)) => turns.push(turn),
                Some(Err(error)) => {
                    self.failures.push(failure(&self.place(checkout), &error));
                    let _ = remove_tree(&folder);
                }
                None => drop(remove_tree(&folder)),
            }
        }
        turns
    }

    /// Runs `step` on each turn, and stores the result. One checkout's failure stops no other.
    fn for_each_turn(&mut self, mut step: impl FnMut(&mut Turn<'a>) -> Result<()>) -> Result<()> {
        for mut turn in self.turns(0) {
            let done = step(&mut turn);
            interrupt::check()?;
            if let Err(error) = done {
                self.failures.push(failure(&self.place(&turn.repo.root), &error));
                turn.forget();
            }
            turn.save()?;
        }
        Ok(())
    }

    fn add(&mut self, checkout: PathBuf) {
        if !self.state.checkouts.iter().any(|known| *known == checkout) {
            self.state.checkouts.push(checkout.into());
        }
    }

    /// Says where a checkout is, unless the agent can mean no other.
    fn place(&self, checkout: &Path) -> String {
        if self.named == [checkout] { String::new() } else { format!(" in {}", shown(checkout)) }
    }

    fn turn_folder(&self, checkout: &Path) -> PathBuf {
        let session = path_hash(Path::new(self.call.session()));
        self.folder.with_file_name(format!("{}-{session}", path_hash(checkout)))
    }

    /// The time, by the clock that files' times come from, and the length of the transcript.
    fn now(&self) -> Result<(Option<SystemTime>, u64)> {
        let (seconds, nanoseconds) = crate::workspace::now()?;
        let time = SystemTime::UNIX_EPOCH + Duration::new(seconds as u64, nanoseconds as u32);
        let transcript =
            self.call.transcript_path.as_ref().and_then(|file| fs::metadata(file).ok());
        Ok((Some(time), transcript.map_or(0, |found| found.len())))
    }

    fn mark_time(&mut self) -> Result<()> {
        (self.state.since, self.state.transcript_length) = self.now()?;
        Ok(())
    }

    fn save(&self) -> Result<()> {
        Ok(write_atomically(&self.folder.join(STATE), &json(&self.state)?)?)
    }
}

fn failure(place: &str, error: &anyhow::Error) -> String {
    format!("invigil could not judge{place}: {}", explained(error))
}

/// No agent says for certain that a conversation has ended.
fn forget_idle(all: &Path) {
    for entry in fs::read_dir(all).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|found| found.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LONGEST_IDLE)) {
            let _ = remove_tree(&entry.path());
        }
    }
}
