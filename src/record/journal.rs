//! Keeps the account of a run while it goes on, and writes it however the run ends.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, AtFlags, CWD, accessat};
use serde::Serialize;

use super::{
    Event, FileChange, Observer, Record, Report, SCHEMA, Step, Store, json, line_counts, now,
    write_atomically,
};
use crate::gateway::Traffic;
use crate::judge::{Code, Patch, Reason, Verdict};
use crate::sandbox::with_starters_access;
use crate::text::{random_hex, shown};

/// The files that the user asked for.
#[derive(Clone, Default)]
pub struct Outputs {
    pub report: Option<PathBuf>,
    pub events: Option<PathBuf>,
}

pub struct Journal<'a> {
    pub report: Report,
    /// Of the attempt under way.
    pub traffic: Traffic,
    record: Option<Record>,
    report_file: Option<PathBuf>,
    events: Option<File>,
    sent: u64,
    observer: &'a mut dyn Observer,
    began: Instant,
    step: Option<(&'static str, Instant)>,
}

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    run: &'a str,
    seq: u64,
    time: String,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

/// A device, a pipe or `/dev/stdout` is written to as it is, and never replaced.
fn is_stream(path: &Path) -> bool {
    ["/dev/std", "/dev/fd/", "/proc/"].iter().any(|start| path.to_string_lossy().starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

fn open_stream(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// Keeps the file that a reader may already hold open, but writes through no link.
fn create_without_following(path: &Path) -> io::Result<File> {
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path)
}

fn seconds(since: Instant) -> f64 {
    since.elapsed().as_millis() as f64 / 1000.0
}

impl<'a> Journal<'a> {
    pub fn new(observer: &'a mut dyn Observer) -> Self {
        let report =
            Report { run: random_hex(4).unwrap_or_default(), started: now(), ..Report::default() };
        Self {
            report,
            traffic: Traffic::default(),
            record: None,
            report_file: None,
            events: None,
            sent: 0,
            observer,
            began: Instant::now(),
            step: None,
        }
    }

    /// Removes any old report first, so that it can never be taken for this run's.
    pub fn open(&mut self, outputs: &Outputs) -> Result<()> {
        with_starters_access(|| self.open_files(outputs))?;
        self.emit(&Event::Started);
        Ok(())
    }

    fn open_files(&mut self, outputs: &Outputs) -> Result<()> {
        if let Some(path) = &outputs.report {
            ensure!(!path.is_dir(), "--report {} is a folder\nName a file.", shown(path));
            if !is_stream(path) {
                let _ = fs::remove_file(path);
                let parent =
                    std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
                let writable = fs::create_dir_all(&parent)
                    .and_then(|()| Ok(accessat(CWD, &parent, Access::WRITE_OK, AtFlags::EACCESS)?));
                writable.with_context(|| format!("cannot write --report {}", shown(path)))?;
            }
            self.report_file = Some(path.clone());
        }
        if let Some(path) = &outputs.events {
            let file =
                if is_stream(path) { open_stream(path) } else { create_without_following(path) };
            self.events =
                Some(file.with_context(|| format!("cannot write --events {}", shown(path)))?);
        }
        Ok(())
    }

    /// Starts the run's record, which says that it was killed until [`Self::finish`] says otherwise.
    pub fn keep_in(&mut self, store: &Store) -> Result<()> {
        let record = store.create(&self.report.run)?;
        let mut provisional = self.report.clone();
        provisional.conclude(vec![Reason::new(
            Verdict::NotJudged,
            Code::Interrupted,
            "the run has not finished, or was killed",
        )]);
        record.save_report(&provisional)?;
        self.record = Some(record);
        Ok(())
    }

    pub fn record(&self) -> Result<&Record> {
        self.record.as_ref().context("the run has no record")
    }

    /// The number of the attempt under way.
    pub fn attempt(&self) -> usize {
        self.report.attempts.len() + 1
    }

    pub fn keep_patch(&mut self, patch: &Patch) -> Result<()> {
        self.record()?.save_patch(self.attempt(), patch)?;
        let file = |change: &crate::judge::Change| {
            line_counts(change).map(|(added, removed)| FileChange {
                path: shown(&change.path),
                added,
                removed,
            })
        };
        self.report.files = patch.changes.iter().map(file).collect::<Result<_>>()?;
        self.report.patch_hash = (!patch.changes.is_empty()).then(|| patch.hash());
        Ok(())
    }

    pub fn emit(&mut self, event: &Event<'_>) {
        self.sent += 1;
        let line =
            Line { schema: SCHEMA, run: &self.report.run, seq: self.sent, time: now(), event };
        if let (Some(file), Ok(text)) = (&mut self.events, serde_json::to_string(&line)) {
            // A reader that has gone away is no reason to lose the run.
            let _ = file.write_all((text + "\n").as_bytes());
        }
        self.observer.see(event);
    }

    pub fn begin(&mut self, step: &'static str) {
        self.step = Some((step, Instant::now()));
        self.emit(&Event::StepStarted { step });
    }

    /// Ends the step under way, and returns how many seconds it took.
    pub fn end(&mut self, found: &[Reason], summary: impl Into<String>) -> f64 {
        let Some((name, began)) = self.step.take() else {
            return 0.0;
        };
        let step = Step {
            step: name.into(),
            verdict: Verdict::of(found),
            summary: summary.into(),
            seconds: seconds(began),
        };
        self.emit(&Event::StepFinished(&step));
        let taken = step.seconds;
        self.report.steps.push(step);
        taken
    }

    pub fn elapsed(&self) -> f64 {
        seconds(self.began)
    }

    pub fn save(&mut self) -> Result<()> {
        self.report.elapsed_seconds = self.elapsed();
        self.record.iter().try_for_each(|record| record.save_report(&self.report))
    }

    /// An error means that the report could not be written. The events end either way.
    pub fn finish(&mut self) -> Result<()> {
        let stored = self.save();
        let written = self.report_file.as_ref().map_or(Ok(()), |path| {
            let bytes = json(&self.report)?;
            let result = if is_stream(path) {
                open_stream(path).and_then(|mut file| file.write_all(&bytes))
            } else {
                with_starters_access(|| write_atomically(path, &bytes))
            };
            result.with_context(|| format!("cannot write --report {}", shown(path)))
        });
        let Report { verdict, applied, reasons, .. } = self.report.clone();
        self.emit(&Event::Finished { verdict, applied, reasons: &reasons });
        stored.and(written)
    }
}
