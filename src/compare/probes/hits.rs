//! The two things that probed code shares with the launcher: the pipe for its hits, and the mutants' switch.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use fs_err as fs;

use super::Probes;
use crate::confine::{Outlet, Workbench};
use crate::judge::coverage::Reached;
use crate::sandbox::Mount;
use crate::workspace::{Folder, Scratch};

// The kits have these paths too, since a test may clear the environment.
pub const PIPE: &str = "/run/invigil/hits";
const SWITCH: &str = "/run/invigil/switch";
const MUTANT: &str = "mutant";

/// A pipe holds some ten thousand hits, and a writer waits while it is full.
const DRAIN_EVERY: Duration = Duration::from_millis(20);
/// More than a pipe can hold, so that one drain gets all that was written before it, and still ends
/// when a writer never does.
const MOST_READS: usize = 32;
const LONGEST_LINE: usize = 1_024;
/// A probe that more tests reach than this is not worth selecting tests for.
const MOST_TESTS: usize = 200;

/// The probes that have been reached in the sandboxes that have [`Hits::mount`].
pub struct Hits(Arc<Receiver>);

struct Receiver {
    outlet: Outlet,
    tally: Mutex<Tally>,
}

#[derive(Default)]
pub(super) struct Tally {
    /// Numbers from here on belong to no probe.
    limit: usize,
    /// What has come since the last line ended.
    partial: Vec<u8>,
    all: Reached,
}

impl Hits {
    pub fn new(scratch: &Scratch, probes: &Probes) -> io::Result<Self> {
        Self::below(scratch, probes.count())
    }

    /// For probes whose numbers are below `limit`.
    pub fn below(scratch: &Scratch, limit: usize) -> io::Result<Self> {
        let tally = Mutex::new(Tally::below(limit));
        let receiver = Arc::new(Receiver { outlet: Outlet::new(scratch)?, tally });
        let watched = Arc::downgrade(&receiver);
        thread::Builder::new().spawn(move || {
            while watched.upgrade().map(|receiver| drop(receiver.drained())).is_some() {
                thread::sleep(DRAIN_EVERY);
            }
        })?;
        Ok(Self(receiver))
    }

    pub fn mount(&self) -> Mount {
        self.0.outlet.mount(PIPE)
    }

    /// Returns them all, and starts again with none.
    pub fn take(&self) -> Reached {
        std::mem::take(&mut self.0.drained().all)
    }
}

impl Receiver {
    fn drained(&self) -> MutexGuard<'_, Tally> {
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        // A hit that cannot be read counts as code that did not run.
        let read = || self.outlet.read(Duration::ZERO).ok().filter(|bytes| !bytes.is_empty());
        std::iter::from_fn(read).take(MOST_READS).for_each(|bytes| tally.read(&bytes));
        tally
    }
}

impl Tally {
    pub(super) fn below(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn read(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend(piece);
            self.partial.truncate(LONGEST_LINE);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                let line = String::from_utf8_lossy(&line);
                if let Some((number, test)) = hit(&line).filter(|(it, _)| *it < self.limit) {
                    let tests = self.all.0.entry(number).or_default();
                    tests.insert(if tests.len() < MOST_TESTS { test } else { "" }.into());
                }
            }
        }
    }

    #[cfg(test)]
    pub(super) fn all(&self) -> &Reached {
        &self.all
    }
}

/// A hit is the probe's number. A tab and the id of the running test follow, if the kit knows that.
fn hit(line: &str) -> Option<(usize, &str)> {
    let (number, test) = line.split_once('\t').unwrap_or((line, ""));
    Some((number.trim_end().parse().ok()?, test.trim_end_matches('\n')))
}

/// Says which mutant is on. A process reads it once, when it first reaches a probe.
pub struct Switch {
    folder: Folder,
    /// A number that no mutant has, so that a run with none looks like any other.
    off: usize,
}

impl Switch {
    pub fn new(workbench: &Workbench<'_>, probes: &Probes) -> io::Result<Self> {
        let off = probes.count();
        Ok(Self { folder: workbench.kit(&[(MUTANT, off.to_string())])?, off })
    }

    pub fn mount(&self) -> Mount {
        Mount::private(SWITCH, &*self.folder, false)
    }

    pub fn set(&self, number: Option<usize>) -> io::Result<()> {
        fs::write(self.folder.join(MUTANT), number.unwrap_or(self.off).to_string())
    }
}
