//! Folders that are kept between runs. Each is finished before it is shelved, and never changed.

use std::cmp::Reverse;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err::{self as fs, File};

use super::{Folder, Scratch};
use crate::host::{Host, create_private};
use crate::text::path_hash;

pub struct Shelf<'a> {
    root: PathBuf,
    scratch: &'a Scratch,
}

/// A folder that stays where it is for as long as this lives.
#[derive(Default)]
pub struct Held {
    pub path: PathBuf,
    _lock: Option<File>,
    _own: Option<Folder>,
}

impl From<Folder> for Held {
    fn from(folder: Folder) -> Self {
        Self { path: folder.to_path_buf(), _lock: None, _own: Some(folder) }
    }
}

impl<'a> Shelf<'a> {
    pub fn snapshots(host: &Host, scratch: &'a Scratch) -> Self {
        Self::at(host.cache.join("snapshots"), scratch)
    }

    pub fn baselines(host: &Host, scratch: &'a Scratch) -> Self {
        Self::at(host.cache.join("baselines"), scratch)
    }

    pub fn services(host: &Host, scratch: &'a Scratch) -> Self {
        Self::at(host.cache.join("services"), scratch)
    }

    pub fn examiners_tests(host: &Host, scratch: &'a Scratch) -> Self {
        Self::at(host.cache.join("examiner"), scratch)
    }

    pub fn packages(host: &Host, scratch: &'a Scratch) -> Self {
        Self::at(host.cache.join("packages"), scratch)
    }

    pub(super) fn at(root: PathBuf, scratch: &'a Scratch) -> Self {
        Self { root, scratch }
    }

    /// How the names of all that is kept for a repository begin, by its `.git` or its checkout.
    pub fn prefix(folder: &Path) -> String {
        path_hash(folder) + "-"
    }

    /// The names that begin with `start`, the last used first.
    pub fn names(&self, start: &str) -> Vec<String> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| name.starts_with(start));
        names.sort_by_cached_key(|name| Reverse(self.last_used(name)));
        names
    }

    /// The files of one folder whose names begin with `start`. It does not count as used.
    pub fn files_in(&self, name: &str, start: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root.join(name)).into_iter().flatten().flatten();
        let found = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        found.map(|entry| entry.path()).collect()
    }

    fn last_used(&self, name: &str) -> Option<SystemTime> {
        fs::metadata(self.root.join(name)).ok()?.modified().ok()
    }

    pub fn find(&self, name: &str) -> Option<Held> {
        let path = self.root.join(name);
        let lock = File::open(&path).ok()?;
        lock.lock_shared().ok()?;
        let _ = lock.set_modified(SystemTime::now());
        is_at(&lock, &path).then_some(Held { path, _lock: Some(lock), _own: None })
    }

    /// If the name is taken, or the shelf cannot be written, the folder serves this run alone.
    pub fn put(&self, name: &str, own: Held) -> Held {
        let path = self.root.join(name);
        let shelve = || -> anyhow::Result<File> {
            let lock = File::open(&own.path)?;
            lock.lock_shared()?;
            create_private(&self.root)?;
            fs::rename(&own.path, &path)?;
            Ok(lock)
        };
        match shelve() {
            Ok(lock) => Held { path, _lock: Some(lock), _own: None },
            Err(_) => own,
        }
    }

    /// False if a run is using it. It leaves the shelf at once, so that no half is ever found.
    pub fn discard(&self, name: &str) -> bool {
        let (path, bin) = (self.root.join(name), self.scratch.place("discarded"));
        File::open(&path).is_ok_and(|lock| {
            lock.try_lock().is_ok() && is_at(&lock, &path) && fs::rename(&path, &*bin).is_ok()
        })
    }

    /// Of the names that begin with `start`, keeps the `most` that were last used, and none that has
    /// been `idle` for longer. Says how many went.
    pub fn trim(&self, start: &str, most: usize, idle: Duration) -> usize {
        let is_idle = |name: &str| {
            self.last_used(name).is_none_or(|time| time.elapsed().is_ok_and(|age| age > idle))
        };
        let names = self.names(start).into_iter().enumerate();
        names.filter(|(rank, name)| (*rank >= most || is_idle(name)) && self.discard(name)).count()
    }
}

/// Whether the folder was not discarded between its opening and its locking.
fn is_at(opened: &File, path: &Path) -> bool {
    let both = opened.metadata().ok().zip(fs::metadata(path).ok());
    both.is_some_and(|(opened, there)| opened.ino() == there.ino())
}
