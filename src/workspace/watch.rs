//! Sees from outside the sandbox which files a test run opens, and which folders it moves.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

use crate::sandbox::interrupt;

const REMEDY: &str = "cannot watch the workspace; raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl";

pub struct Seen {
    /// `None` if the kernel dropped events, and any file may have been opened.
    pub opened: Option<BTreeSet<PathBuf>>,
    /// Swapping a folder for another leaves no mark on the files in it.
    pub moved: BTreeSet<PathBuf>,
}

pub struct Watch {
    stop: PipeWriter,
    thread: JoinHandle<Seen>,
}

/// Moves have a queue of their own, so that a flood of opens cannot push one out.
struct Queue {
    inotify: Inotify,
    folders: HashMap<WatchDescriptor, PathBuf>,
}

impl Queue {
    fn new(root: &Path, folders: &BTreeSet<PathBuf>, events: AddWatchFlags) -> nix::Result<Self> {
        let init = || Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK);
        // All of a user's runs share 128 queues by default, and each frees its own before long.
        let mut tries = (0..600).map(|_| init()).inspect(|made| {
            if matches!(made, Err(Errno::EMFILE)) && interrupt::check().is_ok() {
                thread::sleep(Duration::from_millis(100));
            }
        });
        let inotify =
            tries.find(|made| !matches!(made, Err(Errno::EMFILE))).unwrap_or(Err(Errno::EMFILE))?;
        let watch =
            |folder: &PathBuf| Ok((inotify.add_watch(&root.join(folder), events)?, folder.clone()));
        Ok(Self { folders: folders.iter().map(watch).collect::<nix::Result<_>>()?, inotify })
    }

    /// Adds the path of each `wanted` event so far. False if some were lost.
    fn drain(&self, wanted: AddWatchFlags, paths: &mut BTreeSet<PathBuf>) -> bool {
        let mut complete = true;
        while let Ok(events) = self.inotify.read_events() {
            for event in events {
                complete &= !event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW);
                if let Some(folder) =
                    self.folders.get(&event.wd).filter(|_| event.mask.intersects(wanted))
                {
                    paths.insert(
                        event.name.map_or_else(|| folder.clone(), |name| folder.join(name)),
                    );
                }
            }
        }
        complete
    }
}

impl Watch {
    pub fn start(
        root: &Path,
        read: &BTreeSet<PathBuf>,
        movable: &BTreeSet<PathBuf>,
    ) -> Result<Self> {
        let opens = Queue::new(root, read, AddWatchFlags::IN_OPEN).context(REMEDY)?;
        let moves = Queue::new(root, movable, AddWatchFlags::IN_MOVE_SELF).context(REMEDY)?;
        let (stopped, stop) = io::pipe()?;
        Ok(Self { stop, thread: thread::spawn(move || collect(opens, moves, &stopped)) })
    }

    pub fn finish(self) -> Result<Seen> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the watch on the workspace failed"))
    }
}

fn collect(opens: Queue, moves: Queue, stopped: &PipeReader) -> Seen {
    let (mut opened, mut moved, mut complete) = (BTreeSet::new(), BTreeSet::new(), true);
    loop {
        let mut watched =
            [stopped.as_fd(), opens.inotify.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let polled = poll(&mut watched, PollTimeout::NONE);
        complete &= opens.drain(AddWatchFlags::IN_OPEN, &mut opened);
        if polled != Err(Errno::EINTR) && (polled.is_err() || watched[0].any() != Some(false)) {
            break;
        }
    }
    moves.drain(AddWatchFlags::IN_MOVE_SELF, &mut moved);
    // Closing a queue waits for the kernel, some tens of milliseconds, and nothing depends on it.
    thread::spawn(move || drop((opens, moves)));
    Seen { opened: complete.then_some(opened), moved }
}
