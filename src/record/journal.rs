//! Keeps the report of a run while it goes on, and writes it however the run ends.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, AtFlags, CWD, accessat};

use super::events::seconds;
use super::{
    Attempt, Event, Events, Examination, Findings, Record, Report, Store, diff, json, now,
    test_edits, write_atomically,
};
use crate::gateway::Traffic;
use crate::judge::account::Account;
use crate::judge::{
    CheckOutcome, Decision, Evidence, Patch, Reason, behaviour, examiner, refusals,
};
use crate::policy::Check;
use crate::sandbox::with_starters_access;
use crate::text::shown;

/// The files that the user asked for.
#[derive(Clone, Default)]
pub struct Outputs {
    pub report: Option<PathBuf>,
    pub events: Option<PathBuf>,
}

/// The gate writes to it, and never reads it back.
pub struct Journal<'a> {
    pub report: Report,
    pub events: &'a Events<'a>,
    record: Option<Record>,
    report_file: Option<PathBuf>,
    began: Instant,
    attempt: Option<OpenAttempt>,
}

struct OpenAttempt {
    began: Instant,
    agent_seconds: f64,
    traffic: Traffic,
    account: Option<Account>,
}

/// A device, a pipe or `/dev/stdout` is written to as it is, and never replaced.
fn is_stream(path: &Path) -> bool {
    ["/dev/std", "/dev/fd/", "/proc/"].iter().any(|start| path.to_string_lossy().starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file())
}

fn open_stream(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// Writes a file that the user named, whole or not at all.
pub fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match is_stream(path) {
        true => open_stream(path)?.write_all(bytes),
        false => with_starters_access(|| write_atomically(path, bytes)),
    }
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

impl<'a> Journal<'a> {
    pub fn new(events: &'a Events<'a>) -> Self {
        let report = Report { run: events.run.clone(), started: now(), ..Report::default() };
        Self {
            report,
            events,
            record: None,
            report_file: None,
            began: Instant::now(),
            attempt: None,
        }
    }

    /// Removes any old report first, so that it can never be taken for this run's.
    pub fn open(&mut self, outputs: &Outputs) -> Result<()> {
        with_starters_access(|| self.open_files(outputs))?;
        self.events.emit(&Event::Started);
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
            self.events
                .copy_to(file.with_context(|| format!("cannot write --events {}", shown(path)))?);
        }
        Ok(())
    }

    /// Starts the run's record, which says that it was killed until [`Self::finish`] says otherwise.
    pub fn keep_in(&mut self, store: &Store) -> Result<()> {
        let record = store.create(&self.report.run)?;
        let mut provisional = self.report.clone();
        provisional.conclude(vec![refusals::unfinished()]);
        record.save_report(&provisional)?;
        self.record = Some(record);
        Ok(())
    }

    pub fn record(&self) -> Result<&Record> {
        self.record.as_ref().context("the run has no record")
    }

    pub fn begin_attempt(&mut self) {
        let (began, traffic) = (Instant::now(), Traffic::default());
        self.attempt = Some(OpenAttempt { began, agent_seconds: 0.0, traffic, account: None });
    }

    pub fn keep_traffic(&mut self, traffic: &Traffic, agent_seconds: f64) {
        self.report.add_traffic(traffic);
        if let Some(attempt) = &mut self.attempt {
            (attempt.traffic, attempt.agent_seconds) = (traffic.clone(), agent_seconds);
        }
    }

    pub fn keep_account(&mut self, account: Option<Account>) {
        if let Some(attempt) = &mut self.attempt {
            attempt.account = account;
        }
    }

    /// Clears all that the report says of the last attempt's patch.
    pub fn forget_patch(&mut self) {
        let report = &mut self.report;
        (report.patch_hash, report.files, report.test_edits, report.evidence) = Default::default();
        (report.differences, report.changes) = Default::default();
    }

    pub fn keep_patch(&mut self, patch: &Patch) -> Result<()> {
        self.record()?.save_patch(self.report.attempts.len() + 1, patch)?;
        self.report.files = diff::files(patch)?;
        self.report.patch_hash = (!patch.changes.is_empty()).then(|| patch.hash());
        Ok(())
    }

    /// Keeps what the last decision made of the examiner's tests.
    pub fn keep_examination(&mut self, new: Examination, written: Option<&Patch>) -> Result<()> {
        let written = written.filter(|written| !written.changes.is_empty());
        written.map(|written| self.record()?.save_examiners_work(written)).transpose()?;
        let Examination { tests, passing_files, .. } =
            self.report.examiner.take().unwrap_or_default();
        let patch_hash = written.map(Patch::hash);
        self.report.examiner = Some(Examination { patch_hash, tests, passing_files, ..new });
        Ok(())
    }

    pub fn keep_decision(&mut self, evidence: &Evidence<'_>, decision: &Decision) {
        self.report.test_edits = test_edits::of(evidence);
        let differences = behaviour::differences(evidence);
        self.report.differences = differences.map(|(_, difference)| difference.clone()).collect();
        self.report.changes = decision.changes().to_vec();
        self.report.evidence = decision.evidence().to_vec();
        // An earlier release can then still verify the attestation, and `--require examiner` is not
        // met by a run that had none.
        self.report.evidence.retain(|entry| {
            entry.check != Check::Examiner
                || evidence.has_examiner
                || entry.outcome != CheckOutcome::NotNeeded
        });
        if let Some(examination) = &mut self.report.examiner {
            let files = examiner::passing_files(evidence).into_iter();
            examination.passing_files = files.map(|file| shown(&file.path)).collect();
            examination.tests = examiner::graded(evidence);
        }
        self.report.summary = decision.summary().map(Into::into);
        self.conclude(decision.reasons().to_vec());
    }

    /// Gives this run the verdict of an earlier one on the same base and patch, with the steps and
    /// logs that this one lacks.
    pub fn repeat(&mut self, earlier: &Record) -> Result<()> {
        let (old, own) = (earlier.report()?, self.record()?.log_folder());
        for log in earlier.logs() {
            fs_err::copy(&log, own.join(log.file_name().unwrap_or_default()))?;
        }
        for step in old.steps.iter().skip(self.events.finished_steps().len()) {
            self.events.step(&step.step).end(Findings::remembered(step));
        }
        let report = &mut self.report;
        (report.test_edits, report.differences) = (old.test_edits, old.differences);
        (report.evidence, report.summary) = (old.evidence, old.summary);
        (report.protections, report.changes) = (old.protections, old.changes);
        self.conclude([old.reasons, old.notes].concat());
        Ok(())
    }

    /// Ends the run, and any attempt under way, with these reasons and notes.
    pub fn conclude(&mut self, found: Vec<Reason>) {
        let report = &mut self.report;
        report.conclude(found);
        let Some(OpenAttempt { began, agent_seconds, traffic, account }) = self.attempt.take()
        else {
            return;
        };
        report.attempts.push(Attempt {
            verdict: report.verdict,
            reasons: report.reasons.clone(),
            patch_hash: report.patch_hash.clone(),
            agent_seconds,
            elapsed_seconds: seconds(began),
            usage: traffic.usage(),
            requests: traffic.exchanges,
            account,
        });
    }

    pub fn save(&mut self) -> Result<()> {
        self.report.elapsed_seconds = seconds(self.began);
        self.report.steps = self.events.finished_steps();
        self.record.iter().try_for_each(|record| record.save_report(&self.report))
    }

    /// An error means that the report could not be written. The events end either way.
    pub fn finish(&mut self) -> Result<()> {
        let stored = self.save();
        let written = self.report_file.as_ref().map_or(Ok(()), |path| {
            write_output(path, &json(&self.report)?)
                .with_context(|| format!("cannot write --report {}", shown(path)))
        });
        let Report { verdict, applied, reasons, .. } = self.report.clone();
        self.events.emit(&Event::Finished { verdict, applied, reasons: &reasons });
        stored.and(written)
    }
}
