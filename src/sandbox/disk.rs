//! The launcher's watch on what a sandbox writes to disk.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Breach, Plan, Size, Source};
use crate::text::shown;

/// With less than this free, a write may have failed through no fault of the command.
const RESERVE: u64 = 4 << 20;

pub struct Disk {
    folders: Vec<PathBuf>,
    limit: Size,
    /// The most that was free at any look, from which growth is measured.
    most_free: u64,
    next_count: Instant,
}

fn free(folder: &Path) -> Option<u64> {
    rustix::fs::statvfs(folder)
        .ok()
        .filter(|found| found.f_blocks > 0)
        .map(|found| found.f_bavail * found.f_frsize)
}

impl Disk {
    pub fn watch(plan: &Plan) -> Self {
        let folders = plan.mounts.iter().filter_map(|mount| match &mount.source {
            Source::Bind { from, writable: true, owned: false } if from.is_dir() => {
                Some(from.clone())
            }
            Source::Throwaway { layer, .. } | Source::Overlay { layer, .. } => Some(layer.clone()),
            _ => None,
        });
        let folders: Vec<PathBuf> = folders.collect();
        let most_free = folders.first().and_then(|folder| free(folder)).unwrap_or_default();
        Self { folders, limit: plan.limits.scratch, most_free, next_count: Instant::now() }
    }

    /// Counts the files only once the disk has lost enough room for a breach to be possible.
    pub fn breach(&mut self) -> Option<Breach> {
        let now_free = free(self.folders.first()?)?;
        self.most_free = self.most_free.max(now_free);
        let began = Instant::now();
        if self.most_free - now_free < self.limit.0 / 2 || began < self.next_count {
            return None;
        }
        let is_over = self.used() > self.limit.0;
        self.next_count = Instant::now() + (began.elapsed() * 10).max(Duration::from_millis(100));
        is_over.then_some(Breach::Scratch(self.limit))
    }

    /// The tree is changing under this walk, which therefore only ever reads sizes.
    fn used(&self) -> u64 {
        let (mut pending, mut used) = (self.folders.clone(), 0);
        while let Some(folder) = pending.pop().filter(|_| used <= self.limit.0) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(found) = entry.metadata() else { continue };
                used +=
                    found.blocks() * 512 / if found.is_file() { found.nlink().max(1) } else { 1 };
                pending.extend(found.is_dir().then(|| entry.path()));
            }
        }
        used
    }

    /// A full disk is the host's fault, and must not be held against a patch.
    pub fn ensure_room(&self) -> Result<()> {
        let Some(folder) = self.folders.first() else { return Ok(()) };
        ensure!(
            free(folder).is_none_or(|free| free >= RESERVE),
            "the disk under {} is full\nFree some space, or point XDG_CACHE_HOME at a larger disk.",
            shown(folder.ancestors().nth(3).unwrap_or(folder))
        );
        Ok(())
    }
}
