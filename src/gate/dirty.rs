//! Refuses a checkout whose changes the agent would not see.
//!
//! In a large one `git status` takes longer than all else that the gate does, so there it runs
//! beside the baseline.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::Result;

use super::pin::Base;
use super::{Origin, Task};
use crate::judge::{Code, Detail, Reason, Verdict};
use crate::policy::is_tool_cache;

fn matters(task: &Task) -> bool {
    matches!(task.origin, Origin::Agent(_)) && task.setting.base.is_none()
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
    work: impl FnOnce(&dyn Fn() -> bool) -> Result<T>,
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
        check.join().unwrap_or_else(|panic| resume_unwind(panic)).and(done)
    })
}

fn refuse(base: &Base<'_>, in_background: bool) -> Result<()> {
    let own = base.dropped().paths;
    let is_litter =
        |path: &Path| is_tool_cache(path) || path.ancestors().any(|above| own.contains(above));
    let uncommitted = base.repo.uncommitted(in_background)?;
    let changes = uncommitted.iter().filter(|(path, untracked)| !(*untracked && is_litter(path)));
    let reason = Reason::new(
        Verdict::NotJudged,
        Code::DirtyCheckout,
        "the checkout has uncommitted changes, which the agent would not see",
    )
    .about(
        changes
            .map(|(path, untracked)| Detail::path(path, if *untracked { "untracked" } else { "" })),
    )
    .remedy("Commit or stash them, or pass --base HEAD to start from the last commit.");
    reason.if_any().map_or(Ok(()), |reason| Err(reason.into()))
}
