//! Keeps the store of runs within its allowance.
//!
//! Records that begin from uncommitted work mostly hold the same git objects. Each object is stored
//! once, in the store's `objects` folder, and a record has a hard link to it.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::{self as fs, File};

use super::{Record, Store};
use crate::host::config::Retention;
use crate::host::create_private;
use crate::judge::Verdict;
use crate::repo::RecordedTree;
use crate::workspace::walk;

/// Notes that a record's patch is waiting, so that its report need not be read on every run.
pub(super) const WAITING_MARK: &str = "waiting";

fn size_on_disk(found: &Metadata) -> u64 {
    found.blocks() * 512
}

/// The regular files below `folder`, by their paths from there. A missing folder has none.
fn files_in(folder: &Path) -> Vec<(PathBuf, Metadata)> {
    let mut files = Vec::new();
    let _ = walk(folder, |path, found| {
        files.extend(found.is_file().then(|| (path.into(), found.clone())));
        Ok(true)
    });
    files
}

impl Store {
    fn shared_objects(&self) -> PathBuf {
        self.root.join("objects")
    }

    /// Makes room for the run that is writing `newest`. Removes the oldest runs beyond what may be
    /// kept, and any that was killed before it had a report.
    ///
    /// A run whose patch is waiting is never removed, and takes no room from the others. Returns how
    /// many of those there are, if they alone are more than may be kept.
    pub fn prune(&self, newest: &Record, keep: Retention) -> Result<Option<usize>> {
        let guard = File::open(self.root.join("runs"))?;
        guard.lock()?;
        self.share_objects(newest)?;
        let written = |record: &Record| {
            fs::metadata(record.folder.join("report.json")).and_then(|found| found.modified()).ok()
        };
        let mut records = self.all();
        records.sort_by_cached_key(written);
        let mut waiting = Vec::from_iter(
            records.extract_if(.., |record| record.folder.join(WAITING_MARK).exists()),
        );
        // A benchmark's runs have an allowance of their own, so that they push out none of the user's.
        let (benchmarks, own): (Vec<_>, _) = records.into_iter().partition(Record::is_a_benchmarks);
        let is_over = |runs, size| runs > keep.max_runs || size > keep.max_size.0;
        let total_size = |records: &[Record]| records.iter().map(Record::own_size).sum::<u64>();
        // Objects that a waiting record holds cannot be freed, so they too take no room.
        let held: HashSet<u64> =
            waiting.iter().flat_map(Record::objects).map(|found| found.ino()).collect();
        let shared = files_in(&self.shared_objects()).into_iter().map(|(_, found)| found);
        let shared = shared.filter(|found| found.nlink() > 1 && !held.contains(&found.ino()));
        for (records, shared) in
            [(own, shared.map(|found| size_on_disk(&found)).sum()), (benchmarks, 0)]
        {
            let (mut runs, mut size) = (records.len(), total_size(&records) + shared);
            for record in records {
                let is_spare = is_over(runs, size) || !record.has_report();
                if !is_spare || record.is_running() || self.is_being_applied(&record) {
                    continue;
                }
                // With two links, an object is only the store's and this record's.
                let last_links = record.objects().filter(|found| found.nlink() == 2);
                let freed =
                    record.own_size() + last_links.map(|found| size_on_disk(&found)).sum::<u64>();
                (runs, size) = (runs - 1, size.saturating_sub(freed));
                if record.is_waiting() {
                    fs::write(record.folder.join(WAITING_MARK), "")?;
                    waiting.push(record);
                } else {
                    record.remove()?;
                }
            }
        }
        self.remove_unused_objects();
        Ok(is_over(waiting.len(), total_size(&waiting)).then_some(waiting.len()))
    }

    /// Replaces each of the record's objects with a link to the store's copy. Where the file system
    /// refuses a link, the record keeps its own.
    fn share_objects(&self, record: &Record) -> Result<()> {
        let folder = RecordedTree::objects_in(&record.tree_folder());
        let (objects, spare) = (files_in(&folder), record.folder.join("object"));
        if !objects.is_empty() {
            create_private(&self.shared_objects())?;
        }
        for (name, found) in objects {
            // git names an object by its content.
            let (own, shared) = (
                folder.join(&name),
                self.shared_objects().join(name.to_string_lossy().replace('/', "")),
            );
            let is_known = fs::hard_link(&own, &shared)
                .is_err_and(|error| error.kind() == ErrorKind::AlreadyExists);
            // A crash may have left the store's copy cut short.
            let is_whole = || fs::metadata(&shared).is_ok_and(|known| known.len() == found.len());
            if is_known && is_whole() && fs::hard_link(&shared, &spare).is_ok() {
                fs::rename(&spare, own)?;
            }
        }
        Ok(())
    }

    /// Removes the shared objects to which no record has a link.
    pub fn remove_unused_objects(&self) {
        let folder = self.shared_objects();
        for (name, _) in files_in(&folder).iter().filter(|(_, found)| found.nlink() == 1) {
            let _ = fs::remove_file(folder.join(name));
        }
    }

    fn is_being_applied(&self, record: &Record) -> bool {
        let files = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let mut markers =
            files.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"applying-"));
        markers.any(|marker| {
            fs::read(marker.path()).is_ok_and(|text| text.starts_with(record.id.as_bytes()))
        })
    }
}

impl Record {
    /// Whether the record has the only copy of an agent's patch, which is yet to be reviewed or applied.
    /// The patch of a `check` or a hook's turn came from somewhere that still has it.
    pub fn is_waiting(&self) -> bool {
        !self.is_a_benchmarks()
            && self.report().is_ok_and(|report| {
                matches!(report.verdict, Verdict::Accepted | Verdict::NeedsReview)
                    && report.patch_hash.is_some()
                    && (!report.agent.is_empty() || report.earlier_run.is_some())
                    && !report.applied
                    && report.branch.is_none()
            })
    }

    fn objects(&self) -> impl Iterator<Item = Metadata> + use<> {
        files_in(&RecordedTree::objects_in(&self.tree_folder())).into_iter().map(|(_, found)| found)
    }

    /// Without the shared objects. Counted once, when the run is over, so that pruning stays quick.
    fn own_size(&self) -> u64 {
        let note = self.folder.join("size");
        if let Some(size) = fs::read_to_string(&note).ok().and_then(|text| text.parse().ok()) {
            return size;
        }
        let (is_over, mut size) = (!self.is_running(), 0);
        let _ = walk(&self.folder, |_, found| {
            if found.is_dir() || found.nlink() == 1 {
                size += size_on_disk(found);
            }
            Ok(true)
        });
        if is_over {
            let _ = fs::write(note, size.to_string());
        }
        size
    }
}
