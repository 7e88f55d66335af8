//! One run of the tests, which stop at each site and wait for the gate.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::protocol::{BEYOND, COMMANDS, Command, REPLIES, Reply, Site};
use crate::compare::harness::{Harness, Instrumentation};
use crate::compare::probes::{Hits, Probes};
use crate::compare::session::install;
use crate::confine::{Inlet, Only, Outlet, Request, Suites};
use crate::judge::coverage::Reached;
use crate::sandbox::{Mount, interrupt};
use crate::threads::joined;
use crate::workspace::View;

/// Longer than a send may take.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_REPLY: usize = 16 << 20;

/// The gate's end of a conversation with a kit. After an error it is of no more use.
pub trait Link {
    fn ask(&mut self, command: &Command<'_>) -> Result<Reply>;

    /// How many trials are open.
    fn depth(&self) -> usize;

    /// The probes that the send with this name reached.
    fn hits(&mut self, name: &str) -> BTreeSet<usize>;

    /// Those that anything had reached when [`Self::hits`] was last asked, the tests' set-up too.
    fn all_hits(&self) -> &BTreeSet<usize>;
}

struct Pipes<'a> {
    commands: &'a Inlet,
    replies: &'a Outlet,
    hits: &'a Hits,
    has_ended: &'a dyn Fn() -> bool,
    all_hits: BTreeSet<usize>,
    unread: Vec<u8>,
    depth: usize,
}

/// One version of the code with its probes, and the tests to run on it.
pub struct Run<'a> {
    pub suites: &'a Suites<'a>,
    pub harness: &'a dyn Harness,
    pub label: &'a str,
    pub view: &'a View<'a>,
    pub probes: &'a Probes,
    pub instrumentation: Instrumentation,
    pub only: Only<'a>,
    pub limit: Duration,
}

impl Run<'_> {
    /// Runs the tests in isolation, and calls `visit` at each site until it breaks. Gives the hits
    /// that nobody has asked for.
    pub fn each_site(
        self,
        mut visit: impl FnMut(&mut dyn Link, Site) -> Result<ControlFlow<()>>,
    ) -> Result<Reached> {
        let (workbench, scratch) = (&self.suites.workbench, self.suites.workbench.scratch());
        let (view, _kit, kit) =
            install(workbench, self.harness, self.view.clone(), &self.instrumentation)?;
        let (commands, replies) = (Inlet::new(scratch)?, Outlet::new(scratch)?);
        let (hits, is_over) = (Hits::new(scratch, self.probes)?, AtomicBool::new(false));
        let (folder, name) = BEYOND.rsplit_once('/').unwrap_or_default();
        let beyond = workbench.kit(&[(name, "This lies outside the project.\n")])?;
        let request = Request {
            only: self.only,
            limit: Some(self.limit),
            variables: self.instrumentation.variables,
            mounts: vec![
                kit,
                commands.mount(COMMANDS),
                replies.mount(REPLIES),
                hits.mount(),
                Mount::private(folder, &*beyond, false),
            ],
            is_cancelled: &|| is_over.load(Ordering::Relaxed),
            ..Request::isolated(self.label, &view)
        };
        thread::scope(|scope| {
            let tests = scope.spawn(|| self.suites.run(&request));
            let mut pipes = Pipes {
                commands: &commands,
                replies: &replies,
                hits: &hits,
                has_ended: &|| tests.is_finished(),
                all_hits: BTreeSet::new(),
                unread: Vec::new(),
                depth: 0,
            };
            let visited = pipes.each_site(self.limit, &mut visit);
            is_over.store(true, Ordering::Relaxed);
            joined(tests).and(visited).map(|()| hits.take())
        })
    }
}

impl Pipes<'_> {
    fn each_site(
        &mut self,
        limit: Duration,
        visit: &mut impl FnMut(&mut dyn Link, Site) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let deadline = Instant::now() + limit;
        while let Some(reply) = self.receive(deadline)? {
            if visit(self, reply.site.context("the tests answered out of turn")?)?.is_break() {
                return Ok(());
            }
            self.send(&Command::Leave)?;
        }
        ensure!(Instant::now() < deadline, "the tests passed their time limit");
        Ok(())
    }

    fn send(&mut self, command: &Command<'_>) -> Result<()> {
        let line = serde_json::to_string(command)? + "\n";
        let sent = self.commands.send(line.as_bytes(), Instant::now() + LONGEST_SILENCE);
        sent.context("the tests stopped answering")
    }

    /// `None` once the time is up or the tests have ended.
    #[allow(clippy::disallowed_methods, reason = "one bounded line of the protocol")]
    fn receive(&mut self, deadline: Instant) -> Result<Option<Reply>> {
        // Only one reply is ever under way.
        while !self.unread.ends_with(b"\n") {
            let has_ended = (self.has_ended)();
            let bytes = self.replies.read(Duration::from_millis(20))?;
            interrupt::check()?;
            if bytes.is_empty() && has_ended || Instant::now() > deadline {
                return Ok(None);
            }
            self.unread.extend(bytes);
            ensure!(self.unread.len() <= LONGEST_REPLY, "an answer or a table is too large");
        }
        let line = std::mem::take(&mut self.unread);
        serde_json::from_slice(&line).context("an answer could not be read")
    }
}

impl Link for Pipes<'_> {
    fn ask(&mut self, command: &Command<'_>) -> Result<Reply> {
        self.send(command)?;
        self.depth += usize::from(matches!(command, Command::Begin));
        let reply = self.receive(Instant::now() + LONGEST_SILENCE)?;
        let reply = reply.context("the tests stopped answering")?;
        self.depth = self.depth.saturating_sub(usize::from(reply.ended));
        Ok(reply)
    }

    fn depth(&self) -> usize {
        self.depth
    }

    fn hits(&mut self, name: &str) -> BTreeSet<usize> {
        let reached = self.hits.take();
        self.all_hits.extend(reached.0.keys());
        reached.by(name)
    }

    fn all_hits(&self) -> &BTreeSet<usize> {
        &self.all_hits
    }
}
