//! Finds the test files that can notice a patch, so that most runs of a slow suite need only those.
//!
//! The [`Map`] comes from a run of the base's own code, and is kept with that base's baseline.

mod map;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use fs_err as fs;

use super::baseline::{self, Established};
use super::pin::Base;
use super::task::Task;
use super::trial::Trial;
use crate::change::diff::hashed;
use crate::confine::Logbook;
use crate::judge::baseline::is_green;
use crate::judge::{Patch, TestRun};
use crate::policy::{Mode, Policy};
use crate::record::{Events, write_atomically};
use crate::runner;
use crate::workspace::{Fingerprint, Shelf, View};
use map::Map;

/// Some of the test files.
#[derive(Clone)]
pub struct Selection {
    pub files: Vec<PathBuf>,
    /// How many there are in all.
    pub total: usize,
}

impl Selection {
    fn of(map: &Map, policy: &Policy, view: &View<'_>, patch: &Patch) -> Option<Self> {
        let (files, total) = (map.select(policy, view, patch)?, map.count(policy, view));
        (files.len() < total).then_some(Self { files, total })
    }

    /// Whether they are at most one in so many.
    pub fn is_within(&self, share: usize) -> bool {
        self.files.len() * share <= self.total
    }
}

/// The tests that can notice one patch. They are looked for when they are first asked for.
pub struct Impact<'a> {
    baseline: &'a TestRun,
    /// Where the map belongs. `None` if there is to be none.
    file: Option<PathBuf>,
    found: OnceLock<Option<Selection>>,
}

impl<'a> Impact<'a> {
    pub fn new(
        base: &Base<'_>,
        policy: &Policy,
        established: &Established,
        baseline: &'a TestRun,
    ) -> Self {
        let is_wanted = established.is_slow()
            && base.within.is_none()
            && baseline.suites.iter().all(|suite| !suite.effects.reads_lost)
            && (policy.suites.iter())
                .all(|suite| runner::named(suite.runner).is_ok_and(|it| it.names_test_files()));
        let name = stem().map(|stem| format!("{stem}{:x}", hashed(map::suite_hashes(policy))));
        let place = established.kept_in.as_ref().zip(name).filter(|_| is_wanted);
        Self {
            baseline,
            file: place.map(|(folder, name)| folder.join(name)),
            found: OnceLock::new(),
        }
    }

    /// They are not known in doubt, or if the tests are quick. This may take a run of the tests.
    pub fn reaching(&self, trial: &Trial<'_>) -> Option<&Selection> {
        let find = || {
            let file = self.file.as_ref()?;
            let map = load(file).or_else(|| self.make(trial, file))?;
            Selection::of(&map, trial.policy, &trial.patched(), trial.patch)
        };
        self.found.get_or_init(find).as_ref()
    }

    /// The same, if that takes no run.
    pub fn at_hand(&self, trial: &Trial<'_>) -> Option<&Selection> {
        self.file.as_ref().filter(|file| file.exists()).and_then(|_| self.reaching(trial))
    }

    fn make(&self, trial: &Trial<'_>, file: &Path) -> Option<Map> {
        if !trial.patch.changes.iter().all(|change| map::may_confine(trial.policy, change)) {
            return None;
        }
        let was_stopped = || trial.suites.workbench.is_closed.load(Ordering::Relaxed);
        let map = Map::make(trial, self.baseline).ok().filter(|_| !was_stopped())?;
        // If it cannot be kept, it serves this run alone.
        let _ = serde_json::to_vec(&map).map(|json| write_atomically(file, &json));
        Some(map)
    }
}

/// How the name of each map begins that this program wrote since the host started.
fn stem() -> Option<String> {
    let print = Fingerprint::of_this_boot().outline(Path::new("/proc/self/exe"), 0).finish();
    print.map(|hash| format!("map-{hash}-"))
}

#[allow(clippy::disallowed_methods, reason = "invigil's own cache")]
fn load(file: &Path) -> Option<Map> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

/// Narrows every run of the tests on `base` to those that can notice the patch, and gives the
/// baseline of those. This is for hooks, whose base moves with each turn: the map of any earlier base
/// will do, at the price of the tests that reach what has changed since.
pub fn narrow(
    base: &mut Base<'_>,
    task: &Task,
    patch: &Patch,
    logbook: &Logbook,
    events: &Events<'_>,
) -> Option<Established> {
    let may_narrow = base.policy.mode != Mode::Fix
        && base.held_out.is_empty()
        && base.forwarded.is_empty()
        && task.setting.signing_key.is_none();
    let selection = may_narrow.then(|| from_any_map(base, patch))??;
    let has_files = |dir: &Path| selection.files.iter().any(|file| file.starts_with(dir));
    let kept = Vec::from_iter(base.policy.suites.iter().map(|suite| has_files(&suite.dir)));
    let narrowed = base.policy.with_only(&kept);
    let whole = std::mem::replace(&mut base.policy, narrowed);
    base.within = Some(selection);
    // A test may pass only after others have run.
    let baseline = baseline::establish(base, task, logbook, events).ok();
    let baseline = baseline.filter(|it| is_green(&base.policy, &it.results.run));
    if baseline.is_none() {
        (base.policy, base.within) = (whole, None);
    }
    baseline
}

/// Past half of the tests, a whole run and a new map are the better bargain.
fn from_any_map(base: &Base<'_>, patch: &Patch) -> Option<Selection> {
    let (shelf, stem) = (Shelf::baselines(base.host, &base.scratch), stem()?);
    let (old, new) = (base.view(), base.view().with(&patch.changes));
    for name in shelf.names(&Shelf::prefix(&base.repo.root)) {
        for file in shelf.files_in(&name, &stem) {
            let found = load(&file).and_then(|map| Selection::of(&map, &base.policy, &new, patch));
            if let Some(found) = found.filter(|it| it.is_within(2))
                && found.files.iter().any(|file| old.has(file))
            {
                // It counts as used, and so outlasts the baselines of single turns.
                shelf.find(&name);
                return Some(found);
            }
        }
    }
    None
}
