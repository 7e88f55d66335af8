//! The records of past runs, one folder each.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};

use super::{Report, SCHEMA, json, now, read_json, write_atomically};
use crate::host::{Host, create_private};
use crate::judge::{Authorisation, Patch};
use crate::text::{Untrusted, path_hash, shown};
use crate::workspace::remove_tree;

const BENCHMARK_MARK: &str = "benchmark";

pub struct Store {
    pub(super) root: PathBuf,
}

pub struct Record {
    pub id: String,
    pub folder: PathBuf,
    /// Held by the run that is writing it.
    _lock: Option<File>,
}

#[derive(Serialize, Deserialize)]
pub struct Approval {
    schema: u32,
    pub patch_hash: String,
    pub by: Untrusted,
    pub time: String,
}

impl Store {
    pub fn of(host: &Host) -> Self {
        Self::at(host.state.clone())
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    pub(super) fn create(&self, id: &str) -> Result<Record> {
        let folder = self.root.join("runs").join(id);
        create_private(&self.root.join("runs"))?;
        // Keeps a pruning from seeing the new folder before it is locked.
        let guard = File::open(self.root.join("runs"))?;
        guard.lock_shared()?;
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", shown(&folder)))?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        fs::create_dir(folder.join("logs"))?;
        Ok(Record { id: id.into(), folder, _lock: Some(lock) })
    }

    pub fn all(&self) -> Vec<Record> {
        let folders = fs::read_dir(self.root.join("runs")).into_iter().flatten().flatten();
        folders
            .map(|entry| Record {
                id: entry.file_name().to_string_lossy().into(),
                folder: entry.path(),
                _lock: None,
            })
            .collect()
    }

    /// By its id, or the start of it.
    pub fn find(&self, id: &str) -> Result<Record> {
        let mut found: Vec<Record> = self
            .all()
            .into_iter()
            .filter(|record| !id.is_empty() && record.id.starts_with(id))
            .collect();
        match (found.pop(), found.is_empty()) {
            (Some(record), true) => Ok(record),
            (Some(_), false) => bail!(
                "several runs start with `{}`\nGive more of the id; `invigil list` shows them.",
                Untrusted::new(id)
            ),
            (None, _) => {
                bail!("there is no run `{}`\n`invigil list` shows the runs.", Untrusted::new(id))
            }
        }
    }

    /// The run that was started last in this checkout, apart from a benchmark's.
    pub fn last(&self, checkout: &Path) -> Result<Record> {
        let own = self.all().into_iter().filter(|record| !record.is_a_benchmarks());
        let started = own.filter_map(|record| {
            let report = record.report().ok()?;
            (report.repository == Some(shown(checkout))).then_some((report.started, record))
        });
        let last = started.max_by(|(one, _), (other, _)| one.cmp(other));
        last.map(|(_, record)| record)
            .context("there are no runs in this checkout yet\nStart one with: invigil run -- AGENT")
    }

    /// The file that names the run being applied to a checkout, for as long as that takes.
    pub fn applying(&self, checkout: &Path) -> PathBuf {
        self.root.join(format!("applying-{}", path_hash(checkout)))
    }
}

impl Record {
    pub fn report(&self) -> Result<Report> {
        read_json(&self.folder.join("report.json"))
    }

    pub fn save_report(&self, report: &Report) -> Result<()> {
        let _ = fs::remove_file(self.folder.join(super::pruning::WAITING_MARK));
        write_atomically(&self.folder.join("report.json"), &json(report)?)
            .with_context(|| format!("cannot write the record in {}", shown(&self.folder)))
    }

    pub fn log_folder(&self) -> PathBuf {
        self.folder.join("logs")
    }

    pub fn logs(&self) -> Vec<PathBuf> {
        let mut logs: Vec<PathBuf> = fs::read_dir(self.log_folder())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        logs.sort();
        logs
    }

    pub fn mark_as_a_benchmarks(&self) -> Result<()> {
        Ok(fs::write(self.folder.join(BENCHMARK_MARK), "")?)
    }

    pub(super) fn is_a_benchmarks(&self) -> bool {
        self.folder.join(BENCHMARK_MARK).exists()
    }

    /// Where the uncommitted work that the run began from is kept.
    pub fn tree_folder(&self) -> PathBuf {
        self.folder.join("uncommitted")
    }

    pub fn has_report(&self) -> bool {
        self.folder.join("report.json").exists()
    }

    pub fn is_running(&self) -> bool {
        File::open(&self.folder).is_ok_and(|folder| folder.try_lock_shared().is_err())
    }

    pub fn approve(&self, patch_hash: &str, by: &str) -> Result<()> {
        let approval = Approval {
            schema: SCHEMA,
            patch_hash: patch_hash.into(),
            by: Untrusted::new(by),
            time: now(),
        };
        Ok(write_atomically(&self.folder.join("approval.json"), &json(&approval)?)?)
    }

    /// The approval of this very patch, if there is one.
    pub fn approval(&self, report: &Report) -> Option<Approval> {
        let approval: Approval = read_json(&self.folder.join("approval.json")).ok()?;
        (report.patch_hash.as_ref() == Some(&approval.patch_hash)).then_some(approval)
    }

    /// Leave to apply the record's patch, if it was accepted or approved.
    pub fn authorisation<'p>(
        &self,
        report: &Report,
        patch: &'p Patch,
    ) -> Option<Authorisation<'p>> {
        let approved = self.approval(report).map(|approval| approval.patch_hash);
        Authorisation::recorded(
            patch,
            report.verdict,
            report.patch_hash.as_deref(),
            approved.as_deref(),
        )
    }

    pub fn remove(self) -> Result<()> {
        remove_tree(&self.folder).with_context(|| format!("cannot remove {}", shown(&self.folder)))
    }
}
