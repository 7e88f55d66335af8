//! The names and parameters that a patch takes away from the repository's users.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::version::{Meaning, modules_of};
use super::{Definition, Export, Version};

/// Folders whose code nobody imports from outside.
const UNPUBLISHED: &[&str] = &[
    "examples",
    "example",
    "_examples",
    "scripts",
    "bench",
    "benches",
    "benchmarks",
    "docs",
    "testdata",
    "fixtures",
    "vendor",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LostExport {
    /// Where it was defined on the base.
    pub path: String,
    pub line: usize,
    pub name: String,
    /// The parameter that it lost, if the name itself is still there.
    pub parameter: Option<String>,
}

/// `source` and `tests` are the paths of the changed files of each kind.
pub fn lost_exports(
    old: &Version,
    new: &Version,
    source: &[&str],
    tests: &[&str],
) -> Vec<LostExport> {
    let is_published = |path: &&&str| !path.split('/').any(|part| UNPUBLISHED.contains(&part));
    let fronts: BTreeSet<String> = (source.iter().filter(is_published))
        .filter(|path| has_lost_something(old, new, path))
        .flat_map(|path| modules_of(path).map(|language| language.fronts(path, old)))
        .flatten()
        .collect();
    if fronts.is_empty() {
        return Vec::new();
    }
    let patch = Patch::new(old, new, source, tests);
    let mut lost: Vec<_> = fronts.iter().flat_map(|front| patch.lost_from(front)).collect();
    let mut said = HashSet::new();
    lost.retain(|lost| {
        said.insert((lost.path.clone(), lost.line, lost.name.clone(), lost.parameter.clone()))
    });
    lost
}

pub fn has_lost_something(old: &Version, new: &Version, path: &str) -> bool {
    match (old.outline(path), new.outline(path)) {
        (Some(old), Some(new)) => !new.keeps_all_of(&old),
        (old, None) => old.is_some() && !new.files.has(path),
        (None, _) => false,
    }
}

struct Patch<'a> {
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    /// Names that the changed source used on the base.
    used_by_source: HashSet<String>,
    /// Names that the changed tests used on the base, and no longer do.
    dropped_by_tests: HashSet<String>,
    /// Members, as `Type.member`, that a changed file defines for a type from another file.
    detached_members: HashSet<String>,
}

impl<'a> Patch<'a> {
    fn new(old: &'a Version, new: &'a Version, source: &[&str], tests: &[&str]) -> Self {
        let references = |version: &Version, paths: &[&str]| -> HashSet<String> {
            let outlines = paths.iter().filter_map(|path| version.outline(path));
            outlines.flat_map(|outline| outline.references.clone()).collect()
        };
        let mut detached_members = HashSet::new();
        for outline in source.iter().filter_map(|path| new.outline(path)) {
            let is_detached = |name: &&String| {
                name.split_once('.').is_some_and(|(owner, _)| !outline.names.contains_key(owner))
            };
            detached_members.extend(outline.names.keys().filter(is_detached).cloned());
        }
        // A function's old name is still mentioned if its module has that name too.
        let imported = |version: &Version| -> HashSet<String> {
            let outlines = tests.iter().filter_map(|path| version.outline(path));
            let imports = outlines.flat_map(|outline| outline.imports.clone());
            imports.flat_map(|import| import.names).collect()
        };
        let mut dropped_by_tests = &references(old, tests) - &references(new, tests);
        dropped_by_tests.extend(&imported(old) - &imported(new));
        Patch {
            old,
            new,
            used_by_source: references(old, source),
            dropped_by_tests,
            detached_members,
        }
    }

    fn lost_from(&self, front: &str) -> Vec<LostExport> {
        let successor = modules_of(front)
            .filter(|_| !self.new.files.has(front))
            .and_then(|language| language.successor(front, self.new.files));
        let new_front = successor.as_deref().unwrap_or(front);
        let declared_now = surface(self.new, new_front);
        let has_a_list = declared_now.values().any(|how| *how == Export::Declared);
        let is_curated = self.is_curated(front);
        let mut lost = Vec::new();
        for (name, how) in surface(self.old, front) {
            // Where a package lists its exports, a name outside the list that its own code used is
            // a helper. So is one that a patch renames together with the tests.
            let is_helper = |name: &str| {
                let word = name.rsplit('.').next().unwrap_or(name);
                how == Export::ByDefault
                    && (is_curated && self.used_by_source.contains(word)
                        || self.dropped_by_tests.contains(word))
            };
            if is_helper(&name) {
                continue;
            }
            let Some((file, own_name, definition)) = self.definition(front, &name) else {
                continue;
            };
            let is_unlisted = how == Export::Declared
                && has_a_list
                && !declared_now.contains_key(&name)
                && self.new.outline(new_front).is_some_and(|outline| {
                    !outline.may_hide(&name) && outline.names.contains_key(&name)
                });
            let own = self.compare(new_front, &name, &file, &definition, is_unlisted);
            let is_gone = own.iter().any(|lost| lost.parameter.is_none());
            lost.extend(own);
            let Some(outline) = self.old.outline(&file).filter(|_| !is_gone) else { continue };
            for (member, definition) in outline.members(&own_name) {
                let has_moved = self.detached_members.contains(&format!("{own_name}.{member}"));
                if !definition.is_incidental && !is_helper(member) && !has_moved {
                    lost.extend(self.compare(
                        new_front,
                        &format!("{name}.{member}"),
                        &file,
                        definition,
                        false,
                    ));
                }
            }
        }
        lost
    }

    /// Where the base defines an export, or else where it names it.
    fn definition(&self, front: &str, name: &str) -> Option<(String, String, Definition)> {
        match self.old.look_up(front, name) {
            Meaning::Defined(file, name, definition) => Some((file, name, definition)),
            Meaning::Missing => None,
            _ => Some((
                front.to_owned(),
                name.to_owned(),
                self.old.outline(front)?.names.get(name)?.clone(),
            )),
        }
    }

    fn compare(
        &self,
        front: &str,
        name: &str,
        file: &str,
        old: &Definition,
        is_unlisted: bool,
    ) -> Vec<LostExport> {
        let lost = |parameter: Option<&str>| LostExport {
            path: file.to_owned(),
            line: old.line,
            name: name.to_owned(),
            parameter: parameter.map(str::to_owned),
        };
        match self.new.look_up(front, name) {
            Meaning::Missing => vec![lost(None)],
            _ if is_unlisted => vec![lost(None)],
            Meaning::Defined(_, _, new) => {
                let Some((old, new)) = old.signature.as_ref().zip(new.signature.as_ref()) else {
                    return Vec::new();
                };
                let is_missed = |parameter: &&str| {
                    !old.renames(parameter, new)
                        || modules_of(file).is_none_or(|language| {
                            language.may_be_named(file, parameter, self.new.files)
                        })
                };
                old.lost_in(new).into_iter().filter(is_missed).map(Some).map(lost).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a module around `front` declares exports.
    fn is_curated(&self, front: &str) -> bool {
        let around = modules_of(front).map(|language| language.fronts(front, self.old));
        let mut outlines = around.iter().flatten().filter_map(|path| self.old.outline(path));
        outlines.any(|outline| {
            outline.exports.values().any(|how| *how == Export::Declared)
                || outline.globs.iter().any(|glob| glob.is_exported)
        })
    }
}

/// The names that a module exports, its own and those that it passes on wholesale.
fn surface(version: &Version, front: &str) -> BTreeMap<String, Export> {
    let mut names = BTreeMap::new();
    let (mut pending, mut seen) = (vec![front.to_owned()], HashSet::new());
    while let Some(file) = pending.pop() {
        let Some(outline) = version.outline(&file).filter(|_| seen.insert(file.clone())) else {
            continue;
        };
        for (name, &how) in &outline.exports {
            if file == front {
                names.insert(name.clone(), how);
            } else if name != "default" {
                names.insert(name.clone(), Export::Declared);
            }
        }
        let globs = outline.globs.iter().filter(|glob| glob.is_exported);
        pending.extend(globs.filter_map(|glob| version.locate(&file, &glob.module)));
    }
    names
}
