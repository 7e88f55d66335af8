//! Uncommitted work: it is made part of the base, or refused because the agent would not see it.
//!
//! In a large checkout `git status` takes longer than all else that the gate does, so there it runs
//! beside the baseline.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;

use super::pin::{Base, Commits};
use super::task::{Origin, Setting, Task, Uncommitted};
use crate::host::Host;
use crate::judge::refusals;
use crate::repo::{RecordedTree, Repo};
use crate::threads::joined;

/// Records the checkout as it stands in the new `folder`, without what `base` borrows from it.
pub fn record(base: &Base<'_>, folder: &Path) -> Result<RecordedTree> {
    let (dropped, most) = (base.dropped(), base.confinement.limits().patch);
    let is_unwanted =
        |path: &Path| dropped.is_litter(path) || base.policy.paths.may_hold_keys(path);
    base.repo.record_tree(folder, most, &is_unwanted)
}

/// Pins the base with the uncommitted work that the setting asks for, which is kept in `folder`.
pub fn pin<'a>(
    host: &'a Host,
    repo: Repo,
    commits: &Commits,
    setting: &Setting,
    folder: &Path,
) -> Result<Base<'a>> {
    let tree = match &setting.uncommitted {
        None => return Base::pin(host, repo, commits, setting),
        Some(Uncommitted::Recorded(tree)) => tree.copy_to(folder)?,
        Some(Uncommitted::Current) => {
            // Only the pinned commit can say which untracked folders are borrowed. This also leaves
            // a large repository's cached snapshot at a commit that later runs can still read.
            let head = Base::pin(host, repo.clone(), commits, setting)?;
            let tree = record(&head, folder)?;
            if tree.commit == tree.head {
                return Ok(head);
            }
            tree
        }
    };
    let uncommitted = Some(Uncommitted::Recorded(tree));
    Base::pin(host, repo, commits, &Setting { uncommitted, ..setting.clone() })
}

fn matters(task: &Task) -> bool {
    matches!(task.origin, Origin::Agent(_))
        && task.setting.base.is_none()
        && task.setting.uncommitted.is_none()
}

fn is_put_off(base: &Base<'_>, task: &Task) -> bool {
    matters(task) && base.snapshot.is_cached()
}

pub fn refuse_early(base: &Base<'_>, task: &Task) -> Result<()> {
    if matters(task) && !is_put_off(base, task) { refuse(base, false) } else { Ok(()) }
}

/// `work` is told when the checkout has turned out to be dirty, and should then give up.
pub fn refuse_during<T>(
    base: &Base<'_>,
    task: &Task,
    work_is_long: bool,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T>,
) -> Result<T> {
    if !is_put_off(base, task) {
        return work(&|| false);
    }
    let is_refused = AtomicBool::new(false);
    thread::scope(|scope| {
        let check = scope.spawn(|| {
            refuse(base, work_is_long).inspect_err(|_| is_refused.store(true, Ordering::Relaxed))
        });
        let done = work(&|| is_refused.load(Ordering::Relaxed));
        joined(check).and(done)
    })
}

fn refuse(base: &Base<'_>, in_background: bool) -> Result<()> {
    let dropped = base.dropped();
    let uncommitted = base.repo.uncommitted(in_background)?;
    let changes =
        uncommitted.iter().filter(|(path, untracked)| !(*untracked && dropped.is_litter(path)));
    refusals::dirty_checkout(changes).map_or(Ok(()), |reason| Err(reason.into()))
}
