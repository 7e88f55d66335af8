//! The launcher's side: starts a sandbox and waits for it.

use std::io;
use std::net::{Shutdown, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::geteuid;

use super::cgroup::Cgroup;
use super::channel::{Channel, Notice, Order, Request};
use super::disk::Disk;
use super::relay::{Relay, Streams};
use super::{
    Breach, Ending, Enforced, Identity, KEEPER_ARGUMENT, Limits, NotStarted, Observer, Plan,
    interrupt,
};
use crate::text::shown;

/// How long a command has to end by itself after it is signalled.
const GRACE: Duration = Duration::from_secs(2);
const TICK_MILLISECONDS: u16 = 50;

/// Ends a running sandbox from another thread.
#[derive(Clone, Default)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Dropping it ends the sandbox and everything in it.
pub struct Running {
    pub enforced: Enforced,
    /// One for each port in the plan, in order.
    pub listeners: Vec<TcpListener>,
    pub stopper: Stopper,
    /// If the plan asked for one.
    pub observer: Option<Observer>,
    keeper: Keeper,
    relay: Relay,
    disk: Disk,
}

/// A keeper that waits for its plan. It takes as long to start as a plan takes to make.
pub struct Keeper {
    channel: Channel,
    process: Child,
    cgroup: Option<Cgroup>,
}

pub fn start(plan: &Plan, streams: Streams) -> Result<Running> {
    Keeper::spawn(plan.identity, plan.limits)?.start(plan, streams)
}

impl Keeper {
    pub fn spawn(identity: Identity, limits: Limits) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("invigil")
            .arg(KEEPER_ARGUMENT)
            .env_clear()
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Setting a uid rules out the quick way to spawn.
        if identity.privileged && !geteuid().is_root() {
            command.uid(0);
        }
        let cgroup = Cgroup::create(limits);
        let process = command.spawn().context("cannot start the sandbox")?;
        // The keeper does nothing until it has its order.
        let cgroup = cgroup.and_then(|cgroup| cgroup.admit(process.id()));
        Ok(Self { channel: Channel(ours), process, cgroup })
    }

    pub fn start(self, plan: &Plan, streams: Streams) -> Result<Running> {
        self.start_after(plan, streams, |_| Ok(())).map(|(running, ())| running)
    }

    /// Once all is mounted, and before the command starts, `prepare` gets a path to the sandbox's root.
    pub fn start_after<T>(
        self,
        plan: &Plan,
        streams: Streams,
        prepare: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(Running, T)> {
        interrupt::check()?;
        tracing::debug!(directory = ?plan.directory, command = ?plan.command, mounts = ?plan.mounts, "starting a sandbox");
        let (relay, passed) = Relay::start(streams, plan.limits.log.0)?;
        let order = Order { plan: plan.clone(), streams: relay.kinds };
        let sent = self.channel.send(&order, &passed.iter().map(AsFd::as_fd).collect::<Vec<_>>());
        drop(passed);
        let mut running = Running {
            enforced: Enforced::default(),
            listeners: Vec::new(),
            stopper: Stopper::default(),
            observer: None,
            keeper: self,
            relay,
            disk: Disk::watch(plan),
        };
        sent.context("cannot reach the sandbox")?;
        let root = running.await_ready(plan)?;
        let prepared = prepare(Path::new(&format!("/proc/self/fd/{}", root.as_raw_fd())))?;
        running.begin(plan, root)?;
        Ok((running, prepared))
    }

    fn end(&mut self) {
        let _ = self.channel.0.shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.end();
    }
}

impl Running {
    fn await_ready(&mut self, plan: &Plan) -> Result<OwnedFd> {
        let mut handed = match self.keeper.channel.receive()? {
            Some((Notice::Ready, handed)) => handed.into_iter(),
            other => return Err(lost(other.map(|(notice, _)| notice))),
        };
        let root = handed.next().context("too many files are open")?;
        self.listeners = handed.by_ref().take(plan.ports().len()).map(TcpListener::from).collect();
        handed.try_for_each(|master| self.relay.attach_terminal(master))?;
        Ok(root)
    }

    fn begin(&mut self, plan: &Plan, root: OwnedFd) -> Result<()> {
        self.keeper.channel.send(&Request::Start, &[])?;
        if let Some(watch) = &plan.watch {
            self.observer = Some(match self.keeper.channel.receive()? {
                Some((Notice::Observed, mut handed)) => {
                    let listener = handed.pop().context("too many files are open")?;
                    Observer::start(listener, root, plan, watch)?
                }
                Some((Notice::Unobserved(errno), _)) => Observer::unavailable(errno, watch),
                other => return Err(lost(other.map(|(notice, _)| notice))),
            });
        }
        match self.keeper.channel.receive()?.map(|(notice, _)| notice) {
            Some(Notice::Started(enforced)) => {
                self.enforced = Enforced { cgroup: self.keeper.cgroup.is_some(), ..enforced };
                Ok(())
            }
            Some(Notice::CannotExecute(errno)) => {
                let program = plan.command.first().map(shown).unwrap_or_default().to_string();
                bail!(NotStarted { program, cause: io::Error::from_raw_os_error(errno) })
            }
            other => Err(lost(other)),
        }
    }

    /// Returns once every process in the sandbox has ended and all its output is delivered.
    pub fn wait(self, timeout: Option<Duration>) -> Result<Ending> {
        self.wait_while(timeout, || {})
    }

    /// The same, calling `meanwhile` many times a second.
    pub fn wait_while(
        mut self,
        timeout: Option<Duration>,
        meanwhile: impl FnMut(),
    ) -> Result<Ending> {
        let ending = self.await_end(timeout, meanwhile);
        self.end();
        if let Ok(ending @ Ending::Interrupted(_)) = ending {
            return Ok(ending);
        }
        // A command may die of a limit, or take init with it, before the breach is seen.
        if let Some(breach) = self.breach() {
            return Ok(Ending::Breached(breach));
        }
        if !matches!(ending, Ok(Ending::Breached(_))) {
            self.disk.ensure_room()?;
        }
        match self.relay.log_failure() {
            Some(error) => {
                bail!("cannot write the log: {error}\nFree some space, or run `invigil clean`.")
            }
            None => ending,
        }
    }

    fn breach(&mut self) -> Option<Breach> {
        let log = self.relay.is_log_full().then_some(Breach::Log(self.enforced.limits.log));
        log.or_else(|| self.keeper.cgroup.as_ref()?.breach()).or_else(|| self.disk.breach())
    }

    fn end(&mut self) {
        self.keeper.end();
        self.relay.finish();
    }

    fn await_end(
        &mut self,
        timeout: Option<Duration>,
        mut meanwhile: impl FnMut(),
    ) -> Result<Ending> {
        let started = Instant::now();
        let mut ending: Option<(Ending, Instant)> = None;
        loop {
            meanwhile();
            if self.stopper.0.load(Ordering::Relaxed) {
                return Ok(Ending::Stopped);
            }
            if let Some(breach) = self.breach() {
                return Ok(Ending::Breached(breach));
            }
            match ending {
                Some((ending, since)) if since.elapsed() > GRACE => return Ok(ending),
                Some(_) => {}
                None => {
                    let late = timeout.is_some_and(|timeout| started.elapsed() > timeout);
                    let cause = match interrupt::check() {
                        Err(signal) => Some((Ending::Interrupted(signal.0), signal.0)),
                        Ok(()) => late.then_some((Ending::TimedOut, libc::SIGTERM)),
                    };
                    if let Some((cause, signal)) = cause {
                        self.signal(signal);
                        ending = Some((cause, Instant::now()));
                    }
                }
            }
            if let Some(ended) = self.next_notice()? {
                return Ok(ending.map_or(ended, |(ending, _)| ending));
            }
        }
    }

    fn next_notice(&mut self) -> Result<Option<Ending>> {
        if let Some(terminal) = self.relay.terminal() {
            terminal.follow_size();
        }
        let mut watched = [PollFd::new(self.keeper.channel.as_fd(), PollFlags::POLLIN)];
        if poll(&mut watched, TICK_MILLISECONDS) != Ok(1) {
            return Ok(None);
        }
        Ok(match self.keeper.channel.receive()?.map(|(notice, _)| notice) {
            Some(Notice::Exited(status)) => Some(Ending::Exited(status)),
            Some(Notice::Killed(libc::SIGINT)) if self.relay.terminal().is_some() => {
                Some(Ending::Interrupted(libc::SIGINT))
            }
            Some(Notice::Killed(signal)) => Some(Ending::Killed(signal)),
            Some(Notice::Breached(breach)) => Some(Ending::Breached(breach)),
            Some(Notice::Suspended) => {
                if let Some(terminal) = self.relay.terminal() {
                    terminal.suspend()?;
                }
                self.signal(libc::SIGCONT);
                None
            }
            other => return Err(lost(other)),
        })
    }

    /// A failure means that init is gone, which the next notice will show.
    fn signal(&self, number: i32) {
        let _ = self.keeper.channel.send(&Request::Signal(number), &[]);
    }
}

fn lost(last: Option<Notice>) -> anyhow::Error {
    match last {
        Some(Notice::Failed(cause)) => anyhow!(cause),
        _ => anyhow!("the sandbox was ended from outside"),
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end();
    }
}
