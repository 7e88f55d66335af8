//! Remembers a baseline and what it built, for the next run on the same base.
//!
//! Only the base's own code has run by then, so nothing that an agent or a patch wrote is ever kept.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::cost::Cost;
use super::pin::Base;
use super::task::Setting;
use crate::confine::{Builds, Built, Extent, Logbook};
use crate::judge::baseline::is_green;
use crate::judge::{Kind, TestRun};
use crate::sandbox::WORK;
use crate::text::secrets;
use crate::workspace::{Fingerprint, Moment, Shelf, remove_tree};

/// Tests also depend on the date, and on what no fingerprint sees.
const LONGEST: Duration = Duration::from_secs(24 * 3600);
const MOST_PER_CHECKOUT: usize = 4;
const MOST_IN_ALL: usize = 32;

const MEMORY: &str = "baseline.json";
const BUILDS: &str = "builds";
const LOGS: &str = "logs";

pub struct Tested {
    pub run: TestRun,
    pub built: Built,
    pub cost: Cost,
    pub kept_in: Option<PathBuf>,
}

/// It has no version, because the key covers the program that wrote it.
#[derive(Serialize, Deserialize)]
struct Memory {
    time: SystemTime,
    cost: Cost,
    run: TestRun,
    /// How much of the detected services the tests had.
    extent: Extent,
    /// By paths from the memory's folder.
    builds: Vec<Builds>,
    /// Of the build folders when the baseline ended, so that later damage to them shows.
    fingerprint: Option<String>,
}

/// Stands for everything that could change the baseline. `None` where that cannot be known, and in
/// a benchmark, whose runs must not differ by which came first. The baseline may have been
/// running `since` then.
pub fn key(base: &Base<'_>, setting: &Setting, since: Moment) -> Option<String> {
    if setting.benchmark.is_some() || !base.forwarded.is_empty() {
        return None;
    }
    let (repo, snapshot, mut print) = (&base.repo, &base.snapshot, Fingerprint::of_this_boot());
    let submodules = snapshot.of_kind(|kind| kind == Kind::Submodule);
    print.unchanged_since(since).outline(Path::new("/proc/self/exe"), 0).value(&base.host.identity);
    print.value(&(repo.export_settings(), repo.excludes()));
    print.value(&Vec::from_iter(submodules.map(|path| repo.has_submodule(path))));
    print.value(&serde_json::to_string(&base.policy).ok()?);
    print.value(&base.within.as_ref().map(|selection| &selection.files));
    base.confinement.fingerprint(&mut print);
    print.finish().map(|hash| family(base) + &hash)
}

fn family(base: &Base<'_>) -> String {
    format!("{}{}-", Shelf::prefix(&base.repo.root), base.snapshot.commit)
}

pub fn knows_commit(base: &Base<'_>) -> bool {
    !Shelf::baselines(base.host, &base.scratch).names(&family(base)).is_empty()
}

fn fingerprint(folder: &Path) -> Option<String> {
    Fingerprint::default().tree(&folder.join(BUILDS)).finish()
}

fn inside(folder: &Path, builds: &[Builds]) -> Vec<Builds> {
    let placed = |(path, layer): (&PathBuf, &PathBuf)| (path.clone(), folder.join(layer));
    builds.iter().map(|suite| suite.iter().map(placed).collect()).collect()
}

/// The run's record gets the baseline's logs too.
pub fn recall(base: &Base<'_>, key: &str, logbook: &Logbook) -> Option<Tested> {
    let shelf = Shelf::baselines(base.host, &base.scratch);
    let held = shelf.find(key)?;
    let stored = fs::read(held.path.join(MEMORY)).unwrap_or_default();
    #[allow(clippy::disallowed_methods, reason = "invigil's own cache")]
    let memory = serde_json::from_slice(&stored).ok().filter(|memory: &Memory| {
        memory.time.elapsed().is_ok_and(|age| age < LONGEST)
            && memory.run.suites.len() == base.policy.suites.len()
            && memory.fingerprint.is_some()
            && memory.fingerprint == fingerprint(&held.path)
    });
    let Some(Memory { run, builds, cost, extent, .. }) = memory else {
        drop(held);
        shelf.discard(key);
        return None;
    };
    for log in fs::read_dir(held.path.join(LOGS)).ok()?.flatten() {
        let _ = fs::copy(log.path(), logbook.folder.join(log.file_name()));
    }
    base.confinement.services.change(|provided| provided.extent = extent);
    let kept_in = Some(held.path.clone());
    let built = Built { suites: inside(&held.path, &builds), folders: vec![held] };
    Some(Tested { run, built, cost, kept_in })
}

/// Moves `built` into the cache, and returns its folder there. A red baseline is not kept: a test
/// that was red by accident would let any patch pass for its fix.
pub fn remember(
    base: &Base<'_>,
    key: &str,
    run: &TestRun,
    cost: Cost,
    built: &mut Built,
    logbook: &Logbook,
) -> Result<Option<PathBuf>> {
    // A test's name would be stored with the secret blanked, and no later run would have that test.
    let is_secret = |name: &str| secrets::blanked_text(name) != name;
    let cases = run.cases().map(|case| &case.id);
    let mut names =
        cases.chain(run.suites.iter().flat_map(|suite| &suite.unloaded).map(|file| &file.id));
    if !is_green(&base.policy, run) || names.any(|name| is_secret(name.raw())) {
        return Ok(None);
    }
    let folder = base.scratch.place("baseline");
    [BUILDS, LOGS].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
    let mut builds = built.suites.clone();
    for (number, layer) in builds.iter_mut().flat_map(Builds::values_mut).enumerate() {
        let place = Path::new(BUILDS).join(number.to_string());
        remove_tree(&layer.join(WORK))?;
        fs::rename(&layer, folder.join(&place))?;
        *layer = place;
    }
    for log in logbook.logs()? {
        fs::copy(&log, folder.join(LOGS).join(log.file_name().unwrap_or_default()))?;
    }
    let (time, fingerprint) = (SystemTime::now(), fingerprint(&folder));
    let extent = base.confinement.services.get().extent;
    let memory = Memory { time, cost, run: run.clone(), extent, builds, fingerprint };
    // A path that is not UTF-8 has no form in JSON, and then there is nothing to recall.
    fs::write(folder.join(MEMORY), serde_json::to_vec(&memory).unwrap_or_default())?;

    let shelf = Shelf::baselines(base.host, &base.scratch);
    let held = shelf.put(key, folder.into());
    let kept_in = held.path.clone();
    *built = Built { suites: inside(&held.path, &memory.builds), folders: vec![held] };
    shelf.trim(&Shelf::prefix(&base.repo.root), MOST_PER_CHECKOUT, LONGEST);
    shelf.trim("", MOST_IN_ALL, LONGEST);
    Ok(Some(kept_in))
}

/// Makes the checkout's next run test its base again. Runs under way keep the builds that they hold.
pub fn forget(base: &Base<'_>) {
    let shelf = Shelf::baselines(base.host, &base.scratch);
    for held in
        shelf.names(&Shelf::prefix(&base.repo.root)).iter().filter_map(|name| shelf.find(name))
    {
        let _ = fs::remove_file(held.path.join(MEMORY));
    }
}
