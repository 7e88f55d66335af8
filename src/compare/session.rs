//! One version's server in a sandbox of its own, which answers calls until it is dropped.

use std::collections::{BTreeSet, VecDeque};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::harness::{Harness, Instrumentation, Server};
use super::protocol::{ANSWERS, Answer, CALLS, LONGEST_LINE, Observation, Outcome, Request};
use super::value::Call;
use crate::confine::{Command, Finished, Inlet, Outlet, Suites, Workbench};
use crate::sandbox::{EffectCount, Ending, Mount, REQUEST, REQUESTS, Watch, interrupt};
use crate::threads::joined;
use crate::workspace::{Folder, View};

const CONTROL: &str = "/run/invigil/control";

const LONGEST_BUILD: Duration = Duration::from_secs(300);
const LONGEST_START: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(3);
/// What is sent at once fits in a pipe, so that sending never waits for an answer to be read.
const WINDOW: usize = 48 << 10;
const MOST_GIVEN_UP: usize = 2;

#[derive(Clone, Debug)]
pub struct Reply {
    pub seen: Observation,
    /// The probes that this process first reached in this call.
    pub hits: BTreeSet<usize>,
    pub is_novel: bool,
    pub has_effects: bool,
    /// As in [`Answer::work`].
    pub work: usize,
}

/// Why a server cannot answer.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: String,
    pub log: String,
}

pub struct Session<'scope> {
    calls: Inlet,
    control: Inlet,
    answers: Outlet,
    _kit: Folder,
    is_over: Arc<AtomicBool>,
    sandbox: Option<ScopedJoinHandle<'scope, Result<Finished>>>,
    unread: Vec<u8>,
    state: State,
    pub round: u64,
    next_id: u64,
    varies_seed: bool,
    effects: EffectCount,
    /// Their count when the latest calls were sent.
    effects_before: Option<u64>,
    /// Reads of these show private fields too.
    pub variables: BTreeSet<String>,
    /// As in [`Observation::is_ordered`].
    pub sees_order: bool,
    /// Every probe that a call reached.
    pub hits: BTreeSet<usize>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Starting,
    Unused,
    Used,
    Ended,
}

enum Line {
    Ready,
    Ended(String),
    Hit(usize),
    /// Something was sent to one of the sandbox's services.
    ServiceUsed,
    Answer(Box<Answer>),
}

/// The view with the instrumentation's files, and its kit.
pub fn install<'v>(
    workbench: &Workbench<'_>,
    harness: &dyn Harness,
    mut view: View<'v>,
    instrumentation: &Instrumentation,
) -> Result<(View<'v>, Folder, Mount)> {
    instrumentation.files.iter().for_each(|(path, content)| view.write(path, content.clone()));
    let kit = workbench.kit(&instrumentation.kit)?;
    for (name, _) in instrumentation.kit.iter().filter(|(_, text)| text.starts_with("#!")) {
        fs_err::set_permissions(kit.join(name), PermissionsExt::from_mode(0o755))?;
    }
    let mount = Mount::private(harness.kit_folder(), &*kit, false);
    Ok((view, kit, mount))
}

/// Each number on the control pipe starts a process, and the line after it kills that process. The
/// start of what they write as errors goes to the log.
fn script(Server { build, run, .. }: &Server) -> String {
    format!(
        r#"{{ :
{build}
}} || exit
errors=/tmp/.invigil-errors && mkfifo "$errors" || exit
{{ head -c 8192; cat >/dev/null; }} <"$errors" &
logger=$!
exec 7>"$errors" 8>{ANSWERS} 9<{CONTROL}
while read -r round <&9 && [ "$round" ]; do
  exec {run} </dev/null >&7 2>&7 7>&- 8>&- 9<&- &
  server=$!
  {{ read -r _ <&9; kill -9 "$server"; }} 2>/dev/null &
  killer=$!
  wait "$server" 2>/dev/null
  printf '\nended %s\n' "$?" >&8
  wait "$killer"
done
exec 7>&-
wait "$logger"
"#
    )
}

impl<'scope> Session<'scope> {
    /// Returns at once, so that two can build side by side.
    pub fn start<'env>(
        scope: &'scope Scope<'scope, 'env>,
        suites: &'env Suites<'env>,
        (harness, suite, label): (&dyn Harness, usize, &str),
        view: View<'env>,
        server: &Server,
    ) -> Result<Self> {
        let (workbench, scratch) = (&suites.workbench, suites.workbench.scratch());
        let (view, kit, kit_mount) = install(workbench, harness, view, &server.instrumentation)?;
        let (calls, control) = (Inlet::new(scratch)?, Inlet::new(scratch)?);
        let (answers, is_over) = (Outlet::new(scratch)?, Arc::new(AtomicBool::new(false)));
        let words = vec!["/bin/sh".into(), "-c".into(), script(server)];
        let mut command = suites.in_place_of(suite, label, view, words);
        command.variables.extend(server.instrumentation.variables.iter().cloned());
        command.timeout = 3 * LONGEST_BUILD;
        command.mounts.extend([calls.mount(CALLS), control.mount(CONTROL), kit_mount]);
        // Probes write to the same pipe, so that each hit comes before its call's answer.
        command.mounts.extend([answers.mount(ANSWERS), answers.mount(super::probes::PIPE)]);
        command.mounts.push(answers.mount(REQUESTS));
        let effects = EffectCount::default();
        command.watch = Some(Watch::counting(&effects));
        let watched = is_over.clone();
        let sandbox = scope.spawn(move || {
            workbench.run(Command { is_cancelled: &|| watched.load(Ordering::Relaxed), ..command })
        });
        let mut session = Self {
            calls,
            control,
            answers,
            _kit: kit,
            is_over,
            sandbox: Some(sandbox),
            unread: Vec::new(),
            state: State::Ended,
            round: 0,
            next_id: 0,
            varies_seed: false,
            effects,
            effects_before: None,
            variables: BTreeSet::new(),
            sees_order: false,
            hits: BTreeSet::new(),
            failure: None,
        };
        session.launch("")?;
        Ok(session)
    }

    fn launch(&mut self, before: &str) -> Result<()> {
        (self.round, self.state) = (self.round + 1, State::Starting);
        self.calls.discard();
        let deadline = Instant::now() + LONGEST_SILENCE;
        Ok(self.control.send(format!("{before}{}\n", self.round).as_bytes(), deadline)?)
    }

    /// The next call will be the first of a new process.
    pub fn refresh(&mut self) -> Result<()> {
        match self.state {
            _ if self.failure.is_some() => Ok(()),
            State::Starting | State::Unused => Ok(()),
            State::Ended => self.launch("\n"),
            State::Used => {
                let deadline = Instant::now() + LONGEST_START;
                self.control.send(b"\n", deadline)?;
                loop {
                    match self.line(deadline)? {
                        Some(Line::Ended(_)) => return self.launch(""),
                        Some(_) => {}
                        None => return self.fail("could not be stopped"),
                    }
                }
            }
        }
    }

    pub fn is_fresh(&self) -> bool {
        matches!(self.state, State::Starting | State::Unused)
    }

    /// The next call will be the first of a new process, which has this number.
    pub fn restart_as(&mut self, round: u64) -> Result<()> {
        if self.is_fresh() {
            self.await_ready()?;
            self.state = State::Used;
        }
        self.round = round - 1;
        self.refresh()
    }

    /// Waits until it can answer, or has failed.
    pub fn await_ready(&mut self) -> Result<()> {
        if self.state == State::Ended {
            self.refresh()?;
        }
        let deadline = Instant::now() + if self.round == 1 { LONGEST_BUILD } else { LONGEST_START };
        while self.state == State::Starting && self.failure.is_none() {
            match self.line(deadline)? {
                Some(Line::Ready) => self.state = State::Unused,
                Some(Line::Ended(how)) => self.fail(&format!("{how} while loading"))?,
                Some(_) => {}
                None => self.fail("did not finish loading")?,
            }
        }
        Ok(())
    }

    /// Ends the sandbox. Its own ending, if it came first, is the better cause.
    fn fail(&mut self, cause: &str) -> Result<()> {
        let Some(sandbox) = self.sandbox.take() else { return Ok(()) };
        let (was_over, deadline) = (sandbox.is_finished(), Instant::now() + Duration::from_secs(1));
        self.control.send(b"\n\n", deadline)?;
        while !sandbox.is_finished() && Instant::now() < deadline {
            self.answers.read(Duration::from_millis(10))?;
        }
        self.is_over.store(true, Ordering::Relaxed);
        let finished = joined(sandbox);
        interrupt::check()?;
        let cause = match finished.as_ref().map(|finished| finished.ending) {
            Ok(Ending::Breached(breach)) => breach.to_string(),
            Ok(_) if was_over => "could not be built outside the test runner".into(),
            Ok(_) => cause.into(),
            Err(error) => format!("could not be started: {}", crate::text::explained(error)),
        };
        self.failure =
            Some(Failure { cause, log: finished.map(|ran| ran.log).unwrap_or_default() });
        Ok(())
    }

    /// `None` once the time is up or the sandbox has ended.
    fn line(&mut self, deadline: Instant) -> Result<Option<Line>> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let line = parse(&self.unread[..end]);
                self.unread.drain(..=end);
                match line {
                    Some(Line::Hit(_))
                        if self.hits.len() > 1 << 16 || self.state == State::Starting => {}
                    Some(line) if Instant::now() < deadline + LONGEST_SILENCE => {
                        return Ok(Some(line));
                    }
                    _ => {}
                }
            }
            if self.unread.len() > 2 * LONGEST_LINE {
                self.unread.clear();
            }
            let is_gone = self.sandbox.as_ref().is_none_or(ScopedJoinHandle::is_finished);
            let bytes = self.answers.read(Duration::from_millis(20))?;
            interrupt::check()?;
            let last_moment = if bytes.is_empty() { deadline } else { deadline + LONGEST_SILENCE };
            if bytes.is_empty() && is_gone || Instant::now() > last_moment {
                return Ok(None);
            }
            self.unread.extend(bytes);
        }
    }

    /// One reply for each call. After a few that had to be stopped, the rest are not made.
    pub fn ask(&mut self, calls: &[Call]) -> Result<Vec<Reply>> {
        let (mut replies, mut given_up) = (Vec::new(), 0);
        let mut waiting: VecDeque<u64> = VecDeque::new();
        while replies.len() < calls.len() && given_up < MOST_GIVEN_UP {
            self.await_ready()?;
            if self.failure.is_some() {
                break;
            }
            if waiting.is_empty() {
                waiting = self.send(&calls[replies.len()..])?;
            }
            let reply = match waiting.pop_front() {
                Some(id) => self.receive(id)?,
                None => Reply::of(Outcome::Unfit { why: "too large".into() }),
            };
            given_up += usize::from(matches!(reply.seen.outcome, Outcome::GaveUp { .. }));
            replies.push(reply);
            if self.state != State::Used {
                waiting.clear();
            }
        }
        if !waiting.is_empty() {
            self.refresh()?;
        }
        replies.resize(calls.len(), Reply::of(Outcome::Unfit { why: "not made".into() }));
        Ok(replies)
    }

    /// Like [`Session::ask`], but each call draws other random numbers.
    pub fn ask_with_varied_seeds(&mut self, calls: &[Call]) -> Result<Vec<Reply>> {
        self.varies_seed = true;
        let replies = self.ask(calls);
        self.varies_seed = false;
        replies
    }

    /// Sends as many as fit, and returns their ids.
    fn send(&mut self, calls: &[Call]) -> Result<VecDeque<u64>> {
        let (mut bytes, mut ids) = (Vec::new(), VecDeque::new());
        for call in calls {
            let seed = if self.varies_seed { self.next_id } else { 0 };
            let line = serde_json::to_vec(&Request {
                id: self.next_id,
                call,
                seed,
                private: self.variables.contains(&call.function),
            })?;
            if bytes.len() + line.len() > WINDOW {
                break;
            }
            bytes.extend(line);
            bytes.push(b'\n');
            ids.push_back(self.next_id);
            self.next_id += 1;
        }
        self.state = State::Used;
        self.effects_before = self.effects.get();
        // Code that answers without reading can fill the pipe, and then nothing is lost by this.
        self.calls.discard();
        self.calls.send(&bytes, Instant::now() + LONGEST_SILENCE)?;
        Ok(ids)
    }

    fn receive(&mut self, id: u64) -> Result<Reply> {
        let (deadline, mut hits) = (Instant::now() + LONGEST_SILENCE, BTreeSet::new());
        let mut used_a_service = false;
        let why = loop {
            match self.line(deadline)? {
                Some(Line::ServiceUsed) => used_a_service = true,
                Some(Line::Hit(site)) => drop(hits.insert(site)),
                Some(Line::Answer(answer)) if answer.id == id => {
                    self.hits.extend(&hits);
                    // The server runs ahead, so the effect may be that of a later call.
                    let has_effects = answer.effects
                        || used_a_service
                        || self.effects_before.is_none()
                        || self.effects.get() != self.effects_before;
                    let Answer { seen, work, novel: is_novel, .. } = *answer;
                    let seen = Observation { is_ordered: self.sees_order, ..seen };
                    return Ok(Reply { seen, hits, is_novel, has_effects, work });
                }
                Some(Line::Ended(how)) => {
                    self.state = State::Ended;
                    break how;
                }
                Some(_) => {}
                None if self.sandbox.as_ref().is_none_or(ScopedJoinHandle::is_finished) => {
                    self.fail("ended")?;
                    break self.failure.iter().map(|failure| failure.cause.as_str()).collect();
                }
                None => {
                    self.refresh()?;
                    break "did not return".into();
                }
            }
        };
        Ok(Reply::of(Outcome::GaveUp { why }))
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        // The kit and the pipes must outlast the sandbox.
        drop(self.sandbox.take().map(ScopedJoinHandle::join));
    }
}

impl Reply {
    fn of(outcome: Outcome) -> Self {
        let seen = Observation::of(outcome);
        Self { seen, hits: BTreeSet::new(), is_novel: false, has_effects: false, work: 0 }
    }
}

#[allow(clippy::disallowed_methods, reason = "one bounded line of the protocol")]
fn parse(line: &[u8]) -> Option<Line> {
    let text = str::from_utf8(line).ok()?;
    Some(match text.strip_prefix("ended ").map(str::parse::<u8>) {
        Some(Ok(status @ 129..)) => Line::Ended(format!("was killed by signal {}", status - 128)),
        Some(Ok(status)) => Line::Ended(format!("ended its process with status {status}")),
        _ if text == REQUEST => Line::ServiceUsed,
        _ if text == "ready" => Line::Ready,
        _ if text.starts_with('{') => Line::Answer(serde_json::from_str(text).ok()?),
        _ => Line::Hit(text.split('\t').next()?.parse().ok()?),
    })
}
