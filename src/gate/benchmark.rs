//! What is different about a run that is one of a benchmark's.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};

use crate::policy::{Pattern, PolicyFile};
use crate::sandbox::interrupt::{self, Interrupted};
use crate::workspace::Snapshot;

/// With this, the agent gets no history and none of the checkout's builds, either of which may
/// hold the answer, and it cannot rewrite a test that it was asked to make pass.
#[derive(Clone, Default)]
pub struct Benchmark {
    /// The process that runs the benchmark.
    pub parent: i32,
    /// Folders whose files are laid over the base.
    pub tests: Option<PathBuf>,
    pub held_out: Option<PathBuf>,
    /// Other runs' results and other tasks' tests.
    pub hidden: Vec<PathBuf>,
}

impl Benchmark {
    /// A scheduler signals every process of a job at once, and the agent may die first. Whatever
    /// came of such a run is no verdict.
    pub(super) fn attend(&self, run: impl FnOnce() -> Result<()>) -> Result<()> {
        self.follow_parent()?;
        let result = run();
        interrupt::check()?;
        result
    }

    /// Ends this run if the benchmark is killed. A change of user undoes it, so it comes after that.
    pub(super) fn follow_parent(&self) -> Result<()> {
        set_parent_process_death_signal(Some(Signal::TERM))?;
        ensure!(Pid::as_raw(getppid()) == self.parent, Interrupted(libc::SIGTERM));
        Ok(())
    }

    pub(super) fn add_tests(&self, snapshot: &mut Snapshot, policy: &mut PolicyFile) -> Result<()> {
        if let Some(folder) = &self.tests {
            snapshot.lay(folder)?;
        }
        if let Some(folder) = &self.held_out {
            let files = snapshot.lay(folder)?;
            let patterns = files.iter().map(|path| Pattern::literal(path));
            policy.paths.held_out.get_or_insert_default().extend(patterns);
        }
        Ok(())
    }
}
