//! Sees which programs a command starts and what the sandbox refuses it, or counts its effects.
//!
//! One more seccomp filter holds each call that names a file or an address until a thread of the
//! launcher's has looked at it. The only answer ever given is "carry on", after which the mounts,
//! Landlock and the other filters decide as they always do. The kernel does not show a call's
//! result, so the observer works it out from what is at that path, inside and on the host.

mod calls;
mod inside;
mod outside;

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use caps::{CapSet, Capability};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

use super::{Plan, sys};
use crate::text::exact_path;

/// The longest that the observer can hold one call before it is given up.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_QUEUED: usize = 4096;

/// The part of a plan that asks for an observer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    pub depth: Depth,
    /// What the command misses below the sandbox's home folder is sought below the user's.
    #[serde(with = "exact_path")]
    pub home_inside: PathBuf,
    #[serde(with = "exact_path")]
    pub home_outside: PathBuf,
    /// Only [`Depth::Effects`] counts any.
    #[serde(skip)]
    pub effects: EffectCount,
}

/// How often a command has written or removed a file, started a program or made a connection.
#[derive(Clone, Debug, Default)]
pub struct EffectCount(Arc<AtomicU64>);

impl EffectCount {
    /// An effect is counted before it goes ahead. `None` if the kernel would not take the filter.
    pub fn get(&self) -> Option<u64> {
        Some(self.0.load(Ordering::SeqCst)).filter(|count| *count != u64::MAX)
    }
}

impl Watch {
    pub fn counting(effects: &EffectCount) -> Self {
        let (home_inside, home_outside) = Default::default();
        Self { depth: Depth::Effects, home_inside, home_outside, effects: effects.clone() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// Calls that run or open a file, or connect.
    Uses,
    /// Also those that list, make or ask about a path. A signal can make those fail where no program
    /// expects it, so this is only for a run whose results do not count.
    Lookups,
    /// Only calls that change something outside the process. They are counted, and give no sighting.
    Effects,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sighting {
    Program(PathBuf),
    /// A change to what is read-only. `on_host` is the longest part of the path that the host has.
    Write {
        path: PathBuf,
        on_host: PathBuf,
    },
    /// The host has this path, and the sandbox does not.
    Missing(PathBuf),
    /// A file was to be made in this folder, which is not there. Only seen with [`Depth::Lookups`].
    NoFolder(PathBuf),
    /// The host has this path, and the plan covers it.
    Hidden(PathBuf),
    /// An address beyond the loopback, or a port of it on which only the host listens.
    Address(SocketAddr),
    /// A named socket that only the host has.
    Socket(PathBuf),
}

/// Why some sightings are lacking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The kernel would not take the filter, with this error number.
    Unavailable(i32),
    /// The observer failed or stalled, and later calls went ahead unseen.
    GivenUp,
    /// This many calls could not be read, or came faster than they were collected.
    Missed(u64),
}

pub struct Observer {
    sightings: Receiver<Sighting>,
    /// Or the kernel's error number.
    desk: Result<Arc<Desk>, i32>,
}

/// What the observing thread shares with its stand-in.
struct Desk {
    listener: OwnedFd,
    /// The call that was taken from the kernel, and is not yet answered.
    held: Mutex<Option<u64>>,
    is_given_up: AtomicBool,
    missed: AtomicU64,
}

/// Called by the command, just before it is executed. The launcher must get the descriptor.
pub(super) fn install(watch: &Watch) -> io::Result<OwnedFd> {
    sys::hold_calls(&calls::filter(watch.depth))
}

impl Observer {
    /// `root` is the sandbox's.
    pub(super) fn start(
        listener: OwnedFd,
        root: OwnedFd,
        plan: &Plan,
        watch: &Watch,
    ) -> io::Result<Self> {
        if watch.depth == Depth::Effects {
            let EffectCount(count) = watch.effects.clone();
            return Self::with(listener, move |call| {
                let is_idle = matches!(calls::read(call), Ok(Some(calls::Request::Write(path, _))) if inside::is_own(&path));
                count.fetch_add(u64::from(!is_idle), Ordering::SeqCst);
                Ok(None)
            });
        }
        let mut view = inside::View::new(root, plan, watch);
        Self::with(listener, move |call| match calls::read(call)? {
            Some(request) => Ok(view.examine(call.pid, request)),
            None => Ok(None),
        })
    }

    pub(super) fn unavailable(errno: i32, watch: &Watch) -> Self {
        watch.effects.0.store(u64::MAX, Ordering::SeqCst);
        Self { sightings: mpsc::channel().1, desk: Err(errno) }
    }

    fn with(
        listener: OwnedFd,
        look: impl FnMut(&libc::seccomp_notif) -> io::Result<Option<Sighting>> + Send + 'static,
    ) -> io::Result<Self> {
        sys::answer_on_the_callers_core(listener.as_fd());
        let desk = Arc::new(Desk {
            listener,
            held: Mutex::new(None),
            is_given_up: AtomicBool::new(false),
            missed: AtomicU64::new(0),
        });
        let (found, sightings) = mpsc::sync_channel(MOST_QUEUED);
        let (tell_ended, ended) = mpsc::channel();
        let (own, spare) = (Arc::clone(&desk), Arc::clone(&desk));
        thread::Builder::new().spawn(move || spare.stand_by(&ended))?;
        thread::Builder::new().spawn(move || {
            own.observe(look, &found);
            let _ = tell_ended.send(());
        })?;
        Ok(Self { sightings, desk: Ok(desk) })
    }

    /// What was seen since the last time. A call is here before it goes ahead, so once the sandbox
    /// has ended, this gives all the rest.
    pub fn news(&self) -> impl Iterator<Item = Sighting> {
        self.sightings.try_iter().take(MOST_QUEUED)
    }

    pub fn gap(&self) -> Option<Gap> {
        let desk = match &self.desk {
            Ok(desk) => desk,
            Err(errno) => return Some(Gap::Unavailable(*errno)),
        };
        match (desk.is_given_up.load(Ordering::SeqCst), desk.missed.load(Ordering::SeqCst)) {
            (true, _) => Some(Gap::GivenUp),
            (false, 0) => None,
            (false, missed) => Some(Gap::Missed(missed)),
        }
    }
}

impl Desk {
    fn held(&self) -> MutexGuard<'_, Option<u64>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` once no process is left that has the filter.
    fn next_call(&self) -> Option<libc::seccomp_notif> {
        loop {
            let mut watched = [PollFd::new(self.listener.as_fd(), PollFlags::POLLIN)];
            match poll(&mut watched, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                polled => polled.ok()?,
            };
            if !watched[0].revents()?.contains(PollFlags::POLLIN) {
                return None;
            }
            // It fails if a signal has taken the call back.
            if let Ok(call) = sys::take_call(self.listener.as_fd()) {
                return Some(call);
            }
        }
    }

    fn observe(
        &self,
        mut look: impl FnMut(&libc::seccomp_notif) -> io::Result<Option<Sighting>>,
        found: &SyncSender<Sighting>,
    ) {
        // Root that has become the checkout's owner needs this to read a process that has made
        // itself undumpable. It is this thread's alone. Anyone else owns the sandbox's namespace.
        let _ = caps::raise(None, CapSet::Effective, Capability::CAP_SYS_PTRACE);
        let mut has_started = false;
        while !self.is_given_up.load(Ordering::SeqCst)
            && let Some(call) = self.next_call()
        {
            *self.held() = Some(call.id);
            has_started = has_started || !calls::is_the_launch(&call);
            let seen = if has_started { look(&call) } else { Ok(None) };
            let is_news = !seen.as_ref().is_ok_and(Option::is_none);
            // If the caller has died meanwhile, what was read may be another process's.
            if is_news && sys::is_still_held(self.listener.as_fd(), call.id) {
                let is_queued =
                    seen.ok().flatten().is_some_and(|seen| found.try_send(seen).is_ok());
                self.missed.fetch_add(u64::from(!is_queued), Ordering::SeqCst);
            }
            sys::release_call(self.listener.as_fd(), call.id);
            *self.held() = None;
        }
    }

    /// Lets every call go ahead unseen if the observing thread dies or stalls. This one touches
    /// neither the command's memory nor any file.
    fn stand_by(&self, ended: &Receiver<()>) {
        let mut earlier = None;
        loop {
            let waited = ended.recv_timeout(PATIENCE / 2);
            let held = *self.held();
            match waited {
                Ok(()) => return,
                Err(RecvTimeoutError::Timeout) if held.is_none() || held != earlier => {
                    earlier = held;
                }
                Err(_) => break,
            }
        }
        self.is_given_up.store(true, Ordering::SeqCst);
        let held = *self.held();
        let later = std::iter::from_fn(|| self.next_call()).map(|call| call.id);
        held.into_iter().chain(later).for_each(|id| sys::release_call(self.listener.as_fd(), id));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::sandbox::{Mount, restrict};

    /// Writes to two files on a thread that Landlock allows only the first.
    fn writes_under(look: fn() -> io::Result<Option<Sighting>>) -> ([bool; 2], Option<Gap>) {
        let folder = tempfile::tempdir().unwrap();
        let files = ["open", "closed"].map(|name| folder.path().join(name));
        files.iter().for_each(|file| fs::write(file, "").unwrap());
        let (hand_over, handed) = mpsc::channel();
        let command = thread::spawn(move || {
            let open = [Mount::owned(&files[0], &files[0], true)];
            restrict::landlock(&open, restrict::landlock_abi().unwrap()).unwrap();
            hand_over.send(sys::hold_calls(&calls::filter(Depth::Uses)).unwrap()).unwrap();
            files.map(|file| fs::write(file, "new").is_ok())
        });
        let observer = Observer::with(handed.recv().unwrap(), move |_| look()).unwrap();
        (command.join().unwrap(), observer.gap())
    }

    #[test]
    fn an_observer_that_dies_or_stalls_neither_traps_nor_frees_the_command() {
        let as_ever = [true, false];
        assert_eq!(writes_under(|| panic!("it dies")), (as_ever, Some(Gap::GivenUp)));
        let stalls = || loop {
            thread::park();
        };
        assert_eq!(writes_under(stalls), (as_ever, Some(Gap::GivenUp)));
        let (written, gap) = writes_under(|| Err(io::ErrorKind::PermissionDenied.into()));
        assert!(written == as_ever && gap.is_some());
    }
}
