//! Step 8: delivers an accepted patch, now or later.

use std::fs;

use anyhow::Result;

use super::Delivery;
use super::pin::Base;
use crate::host::Host;
use crate::judge::{Code, Detail, Patch, Reason, Verdict};
use crate::record::{Journal, Record, Store, write_atomically};
use crate::repo::{Applied, Locked, Repo};

pub(super) fn deliver(
    base: &Base<'_>,
    patch: &Patch,
    delivery: &Delivery,
    journal: &mut Journal<'_>,
) -> Result<()> {
    // The verdict is stored first, so that an apply which is cut off can be finished from the record.
    journal.save()?;
    match delivery {
        Delivery::RecordOnly => {}
        Delivery::Branch(name) => {
            let message = format!(
                "Apply the patch accepted by invigil run {}\n\nPatch-Hash: {}",
                journal.report.run,
                patch.hash()
            );
            base.repo.commit_to_branch(
                name,
                &base.snapshot.commit,
                patch,
                &message,
                &base.snapshot.folder(),
                &base.scratch.path("index"),
            )?;
            journal.report.branch = Some(crate::text::Untrusted::new(name));
        }
        Delivery::Apply => match to_checkout(base.host, &base.repo, journal.record()?, patch)? {
            Applied::Conflict(paths) => {
                journal.report.reasons.push(conflict(&paths, &journal.report.run))
            }
            Applied::Now | Applied::Already => journal.report.applied = true,
        },
    }
    Ok(())
}

pub fn conflict(paths: &[std::path::PathBuf], run: &str) -> Reason {
    Reason::new(
        Verdict::Accepted,
        Code::CheckoutChanged,
        "not applied, because these files are no longer as the base has them",
    )
    .about(paths.iter().map(|path| Detail::path(path, "")))
    .remedy(format!("Stash your changes to them, then run: invigil apply {run}"))
}

pub fn to_checkout(host: &Host, repo: &Repo, record: &Record, patch: &Patch) -> Result<Applied> {
    let store = Store::of(host);
    let locked = repo.lock()?;
    finish_interrupted(&store, repo, &locked)?;
    let marker = store.applying(&repo.root);
    write_atomically(&marker, record.id.as_bytes())?;
    let applied = locked.apply(patch);
    fs::remove_file(marker)?;
    applied
}

/// Finishes an apply that was killed halfway, and tells `say` of it.
pub fn resume(host: &Host, repo: &Repo, say: &mut dyn FnMut(&str)) -> Result<()> {
    let store = Store::of(host);
    if store.applying(&repo.root).exists()
        && let Some(message) = finish_interrupted(&store, repo, &repo.lock()?)?
    {
        say(&message);
    }
    Ok(())
}

fn finish_interrupted(store: &Store, repo: &Repo, locked: &Locked<'_>) -> Result<Option<String>> {
    let marker = store.applying(&repo.root);
    let Ok(id) = fs::read_to_string(&marker) else {
        return Ok(None);
    };
    let finish = || -> Result<bool> {
        let record = store.find(&id)?;
        let mut report = record.report()?;
        report.applied = !matches!(locked.apply(&record.patch(&report)?)?, Applied::Conflict(_));
        record.save_report(&report).map(|()| report.applied)
    };
    let message = match finish() {
        Ok(true) => format!("finished applying run {id}, which was interrupted"),
        _ => format!(
            "run {id} was interrupted while being applied, and cannot be finished now; see `git status`"
        ),
    };
    fs::remove_file(marker)?;
    Ok(Some(message))
}
