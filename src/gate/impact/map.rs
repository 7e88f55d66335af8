//! Which test files enter which functions of one tree, and so which can notice a change to it.
//!
//! A test that enters no changed function does on another tree just what it did on this one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::change::diff::hashed;
use crate::compare::probes::dialect::Call;
use crate::compare::probes::{Hits, Outline};
use crate::confine::Request;
use crate::gate::trial::Trial;
use crate::judge::new_tests::Tests;
use crate::judge::{Blob, Change, Patch, TestRun};
use crate::policy::detect::is_code;
use crate::policy::{Class, Policy};
use crate::workspace::View;

/// Tells the kits to name the running test's file to the probes, in place of the test.
const NAMES_FILES: &str = "INVIGIL_NAME_FILES";

/// It has no version, because its file's name covers the program that wrote it.
#[derive(Default, Serialize, Deserialize)]
pub struct Map {
    /// The hash of each suite that was run.
    suites: Vec<u64>,
    /// The hash of each of the tree's paths.
    paths: BTreeSet<u64>,
    /// The files that the tests open.
    read: BTreeMap<PathBuf, File>,
    /// The test files, or their folders where a runner runs a folder's tests as one.
    groups: Vec<PathBuf>,
    /// The groups whose tests did not all pass with the probes in, and so may reach anything.
    unsure: BTreeSet<usize>,
}

#[derive(Serialize, Deserialize)]
struct File {
    digest: u64,
    outline: Option<Outline>,
    /// For each function, the groups that enter it. `None` if it is also entered outside any test.
    entered_by: Vec<Option<Vec<usize>>>,
}

impl Map {
    /// Runs the base's tests, with a probe in each function of the source that they open.
    pub fn make(trial: &Trial<'_>, baseline: &TestRun) -> Result<Self> {
        let Trial { policy, base, suites, .. } = trial;
        let (mut map, mut probed, mut count) = (Self::default(), base.clone(), 0);
        let read = BTreeSet::from_iter(baseline.suites.iter().flat_map(|it| &it.effects.read));
        for (file, path) in read.into_iter().enumerate() {
            let Some(blob) = base.blob(path)? else { continue };
            let source = blob.content().filter(|_| policy.paths.class(path) == Class::Source);
            let outlined = path.to_str().zip(source).and_then(|(name, source)| {
                Outline::with_probes(name, source, Call { file, number: count })
            });
            let outline = outlined.map(|(outline, source)| {
                if outline.count() > 0 {
                    probed.write(path, source.to_vec());
                }
                count += outline.count();
                outline
            });
            let file = File { digest: digest(&blob), outline, entered_by: Vec::new() };
            map.read.insert(path.clone(), file);
        }
        let hits = Hits::below(suites.workbench.scratch(), count)?;
        let run = suites.run(&Request {
            limit: Some(trial.patience()),
            variables: vec![(NAMES_FILES.into(), "1".into())],
            mounts: vec![hits.mount()],
            ..Request::connected("test map", &probed)
        })?;

        let mut places = BTreeMap::<PathBuf, usize>::new();
        let mut place = |name: &str| {
            let path = Path::new(name);
            let path = path.strip_prefix(suites.workbench.root()).unwrap_or(path);
            let (next, is_file) = (places.len(), base.has_file(path));
            let is_group =
                || !files_of(path, policy, base).is_empty() && (!is_file || is_code(path));
            let is_known = !name.is_empty() && (places.contains_key(path) || is_group());
            is_known.then(|| *places.entry(path.into()).or_insert(next))
        };
        let (mut reached, mut probes) = (hits.take().0, 0..);
        for file in map.read.values_mut() {
            let own = probes.by_ref().take(file.outline.as_ref().map_or(0, Outline::count));
            let names = own.map(|probe| reached.remove(&probe).unwrap_or_default());
            file.entered_by = names.map(|all| all.iter().map(|it| place(it)).collect()).collect();
        }
        let due = Tests::passing_in(baseline);
        let passing = due.that_pass_in(&run);
        let passing = BTreeSet::from_iter(passing.keys());
        for key @ (group, _) in due.keys() {
            match (place(group), passing.contains(&key)) {
                (_, true) => {}
                (Some(at), false) => drop(map.unsure.insert(at)),
                // This map selects nothing, and saves the next run from making it again.
                (None, false) => return Ok(Self::default()),
            }
        }
        let by_place = BTreeMap::from_iter(places.into_iter().map(|(path, at)| (at, path)));
        map.groups = by_place.into_values().collect();
        map.suites = suite_hashes(policy);
        map.paths = base.files().map(hashed).collect();
        Ok(map)
    }

    /// How many test files it knows.
    pub fn count(&self, policy: &Policy, view: &View<'_>) -> usize {
        self.groups.iter().map(|group| files_of(group, policy, view).len()).sum()
    }

    /// The test files that may behave in `view` otherwise than they did in the map's tree. `None` in
    /// doubt. `patch` is the last step of the way from that tree to `view`.
    pub fn select(&self, policy: &Policy, view: &View<'_>, patch: &Patch) -> Option<Vec<PathBuf>> {
        let hashes = suite_hashes(policy);
        let mapped = policy.suites.iter().zip(&hashes).filter(|(_, it)| self.suites.contains(it));
        let folders = Vec::from_iter(mapped.map(|(suite, _)| &suite.dir));
        if folders.is_empty() || folders.len() < self.suites.len() {
            return None;
        }
        let is_mapped = |path: &Path| {
            folders.len() == hashes.len() || folders.iter().any(|it| path.starts_with(it))
        };
        let mut chosen = self.unsure.clone();
        for (path, file) in &self.read {
            let blob = view.blob(path).ok()??;
            if digest(&blob) != file.digest {
                chosen
                    .extend(self.reaching(policy, path, file, &blob).filter(|_| is_mapped(path))?);
            }
        }
        let mut files = BTreeSet::new();
        let is_new = |path: &&Path| !self.paths.contains(&hashed(path));
        let changed = patch.changes.iter().map(|change| change.path.as_path());
        let unread = changed.filter(|path| !self.read.contains_key(*path));
        for path in view.files().filter(is_new).chain(unread) {
            if policy.paths.class(path) != Class::Docs {
                let is_due = is_new(&path) && is_mapped(path) && holds_tests(policy, path);
                chosen.insert(self.nearest_group(path).filter(|_| is_due)?);
                files.insert(path.to_owned());
            }
        }
        files.extend(chosen.into_iter().flat_map(|at| files_of(&self.groups[at], policy, view)));
        (!files.is_empty()).then(|| files.into_iter().collect())
    }

    /// The groups that can notice that `file` now holds `blob`.
    fn reaching(
        &self,
        policy: &Policy,
        path: &Path,
        file: &File,
        blob: &Blob,
    ) -> Option<Vec<usize>> {
        let own = self.groups.iter().position(|it| it == path || Some(&**it) == path.parent());
        let Some(outline) = &file.outline else {
            let is_one = |at: &usize| {
                holds_tests(policy, path)
                    || self.groups[*at] == path && policy.paths.class(path) == Class::Tests
            };
            return own.filter(is_one).map(|at| vec![at]);
        };
        let changed = outline.changed_in(&Outline::of(path.to_str()?, blob.content()?)?)?;
        let entering = changed.into_iter().map(|at| file.entered_by[at].clone());
        let mut groups = entering.collect::<Option<Vec<_>>>()?.concat();
        // A source file may have tests of its own in it.
        groups.extend(own.filter(|at| self.groups[*at] == path));
        if groups.is_empty() {
            // Some test must at least load the file.
            let all = file.entered_by.iter().flatten().flatten();
            groups.extend(all.min_by_key(|at| distance(&self.groups[**at], path)));
        }
        (!groups.is_empty()).then_some(groups)
    }

    /// A new test file runs beside an old one, since a runner that is given no file of the base's
    /// would run them all there.
    fn nearest_group(&self, path: &Path) -> Option<usize> {
        let groups = self.groups.iter().enumerate();
        let alike = groups.filter(|(_, group)| {
            Some(group.as_path()) == path.parent() || group.extension() == path.extension()
        });
        alike.min_by_key(|(_, group)| distance(group, path)).map(|(at, _)| at)
    }
}

/// Whether a map could confine this change to some tests, which is known without making one.
pub fn may_confine(policy: &Policy, change: &Change) -> bool {
    let outline = |source: Option<&[u8]>| Outline::of(change.path.to_str()?, source?);
    match policy.paths.class(&change.path) {
        Class::Docs => true,
        Class::Source => (outline(change.old_content()).zip(outline(change.new_content())))
            .is_some_and(|(old, new)| old.changed_in(&new).is_some()),
        _ => change.new.is_some() && holds_tests(policy, &change.path),
    }
}

pub fn suite_hashes(policy: &Policy) -> Vec<u64> {
    policy.suites.iter().map(|suite| hashed(serde_json::to_string(suite).ok())).collect()
}

fn digest(blob: &Blob) -> u64 {
    hashed((blob.kind.git_mode(), &*blob.bytes))
}

/// Whether it seems to hold tests, and not what other tests rest on.
fn holds_tests(policy: &Policy, path: &Path) -> bool {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    policy.paths.class(path) == Class::Tests
        && is_code(path)
        && name.split(['.', '_', '-']).any(|word| ["test", "tests", "spec"].contains(&word))
}

fn files_of(group: &Path, policy: &Policy, view: &View<'_>) -> Vec<PathBuf> {
    let below = view.below(group).map(|(path, _)| path);
    let is_own =
        |path: &&Path| *path == group || path.parent() == Some(group) && holds_tests(policy, path);
    below.filter(is_own).map(Into::into).collect()
}

/// How many steps lead from one path to the other.
fn distance(one: &Path, other: &Path) -> usize {
    let shared = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    one.iter().count() + other.iter().count() - 2 * shared
}
