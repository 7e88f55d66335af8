//! Runs the same tests again and again in one sandbox, so that they are set up and built once.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{
    MOST_RESULT_BYTES, Only, Request, Suites, planted, read, script, set_up, shell, token,
    without_prefix,
};
use crate::confine::workbench::plain_text;
use crate::confine::{Command, Inlet, Outlet, Purpose};
use crate::judge::{Case, TestRun};
use crate::policy::Suite;
use crate::runner::{self, CHANNEL, KIT, Selection};
use crate::sandbox::{Ending, Mount};
use crate::threads::joined;
use crate::workspace::Scratch;

const START: &str = "/run/invigil/start";
const LOG: &str = "/run/invigil/log";
const STATUS: &str = "/run/invigil/status";
/// Each round has a limit of its own.
const NO_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Takes a round's results, and gives the time limit for another round if it wants one.
pub type Again<'f> = dyn FnMut(TestRun) -> Result<ControlFlow<(), Duration>> + 'f;

struct Pipes {
    start: Inlet,
    channel: Outlet,
    log: Outlet,
    status: Outlet,
}

struct Round {
    /// `None` if the round did not end: its time ran out, or the sandbox is gone.
    status: Option<i32>,
    log: String,
    sent: Option<Vec<u8>>,
}

impl Suites<'_> {
    /// Makes at least one round. It makes no more after one that does not end, nor if the tests are
    /// in several suites, so a caller that wants more calls it again.
    pub fn repeat(&self, request: &Request<'_>, again: &mut Again<'_>) -> Result<()> {
        let has_tests = |&index: &usize| match request.only {
            Only::Cases(all) => !all[index].is_empty(),
            Only::All | Only::Files(_) => true,
        };
        let [index] = Vec::from_iter((0..self.policy.suites.len()).filter(has_tests))[..] else {
            return again(self.run(request)?).map(drop);
        };
        let (suite, workbench) = (&self.policy.suites[index], &self.workbench);
        let (prefix, token) = (self.policy.prefix(suite), token()?);
        let cases: Vec<Case>;
        let only = match self.meant_by(request.only) {
            Only::All => Selection::All,
            Only::Files(files) => Selection::Files(files),
            Only::Cases(all) => {
                cases = all[index].iter().map(|case| without_prefix(case, &prefix)).collect();
                Selection::Cases(&cases)
            }
        };
        let (job, runner) = (self.job(suite, only, request, &token), runner::named(suite.runner)?);
        let invocation = runner.prepare(&job)?;
        let (kit, pipes) = (workbench.kit(&invocation.kit)?, Pipes::new(workbench.scratch())?);
        let script = format!(
            "{}while read -r _ < {START}; do\n(\n{}) > {LOG} 2>&1\necho $? > {STATUS}\ndone\n",
            set_up(suite.setup.as_deref()),
            script(&Suite { setup: None, ..suite.clone() }, &invocation),
        );
        let view = planted(request.view, &invocation)?;
        let mut command =
            self.command(index, request.label, view, shell(script, invocation.command));
        command.mounts = [&pipes.mounts()[..], &request.mounts].concat();
        command.mounts.push(Mount::private(KIT, &*kit, false));
        command.variables.extend(request.variables.iter().cloned());
        command.host_access = request.host_access;

        let (longest, is_over) = (command.timeout, AtomicBool::new(false));
        let mut limit = request.limit.map_or(longest, |limit| limit.min(longest));
        let as_run = |ending, limit, Round { log, sent, .. }| {
            workbench.logbook.create(request.label)?.writer()?.write_all(log.as_bytes())?;
            io::Result::Ok(self.alone_in_a_run(index, read(runner, &job, ending, limit, log, sent)))
        };
        let is_cancelled = &|| is_over.load(Ordering::Relaxed) || (request.is_cancelled)();
        let command =
            Command { timeout: NO_LIMIT, purpose: Purpose::Tests, is_cancelled, ..command };
        thread::scope(|scope| {
            let sandbox = scope.spawn(|| workbench.run(command));
            let mut rounds = || loop {
                let round = pipes.round(limit, || sandbox.is_finished())?;
                let Some(status) = round.status else { return anyhow::Ok(Some(round)) };
                match again(as_run(Ending::Exited(status), limit, round)?)? {
                    ControlFlow::Continue(next) => limit = next.min(longest),
                    ControlFlow::Break(()) => return Ok(None),
                }
            };
            let unfinished = rounds();
            is_over.store(true, Ordering::Relaxed);
            let finished = joined(sandbox)?;
            match unfinished? {
                Some(round) => again(as_run(finished.ending, limit, round)?).map(drop),
                None => Ok(()),
            }
        })
    }
}

impl Pipes {
    fn new(scratch: &Scratch) -> io::Result<Self> {
        let outlet = || Outlet::new(scratch);
        Ok(Self {
            start: Inlet::new(scratch)?,
            channel: outlet()?,
            log: outlet()?,
            status: outlet()?,
        })
    }

    fn mounts(&self) -> [Mount; 4] {
        let Self { start, channel, log, status } = self;
        [start.mount(START), channel.mount(CHANNEL), log.mount(LOG), status.mount(STATUS)]
    }

    fn round(&self, limit: Duration, is_gone: impl Fn() -> bool) -> io::Result<Round> {
        let deadline = Instant::now() + limit;
        let run = |_: &_| {
            self.start.send(b"\n", deadline)?;
            while Instant::now() < deadline && !is_gone() {
                let line = self.status.read(Duration::from_millis(20))?;
                if !line.is_empty() {
                    return Ok(String::from_utf8_lossy(&line).trim().parse().ok());
                }
            }
            io::Result::Ok(None)
        };
        let logged = |_: &_| self.log.collect_during(MOST_RESULT_BYTES, run);
        let (logged, sent) = self.channel.collect_during(MOST_RESULT_BYTES, logged)?;
        let (status, log) = logged?;
        Ok(Round { status: status?, log: plain_text(&log.unwrap_or_default()), sent })
    }
}
