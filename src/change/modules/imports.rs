//! Imports that a patch breaks, or turns to a module of its own.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::exports::has_lost_something;
use super::version::{Meaning, modules_of};
use super::{Import, Version};
use crate::change::gaps::is_word_character;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BrokenImport {
    pub path: String,
    pub line: usize,
    /// The name that is not found. Empty if the module itself is not.
    pub name: String,
    /// Where it is sought. `None` for a name that the file itself used to bind.
    pub module: Option<String>,
}

/// The imports of the `changed` files and of `others` that the patch leaves unmet.
pub fn broken_imports(
    old: &Version,
    new: &Version,
    changed: &[&str],
    others: &dyn Fn() -> Vec<String>,
) -> Vec<BrokenImport> {
    let changed: Vec<&str> = changed.iter().copied().filter(|path| imports_late(path)).collect();
    let mut broken: Vec<_> = changed
        .iter()
        .flat_map(|path| [unmet(old, new, path), unbound(old, new, path)].concat())
        .collect();
    // Another file can be affected only if it names something that is gone.
    let gone: HashSet<String> =
        changed.iter().flat_map(|path| words_lost(old, new, path)).collect();
    if !gone.is_empty() {
        let affected =
            others().into_iter().filter(|path| imports_late(path) && has_word(new, path, &gone));
        broken.extend(affected.flat_map(|path| unmet(old, new, &path)));
    }
    broken
}

fn imports_late(path: &str) -> bool {
    modules_of(path).is_some_and(|language| language.imports_late())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

pub fn has_word(version: &Version, path: &str, wanted: &HashSet<String>) -> bool {
    let content = version.files.read(path).unwrap_or_default();
    words(&String::from_utf8_lossy(&content)).any(|word| wanted.contains(word))
}

/// Whether `text` seems to import or run the file at `path`. It does if it has the file's name, or
/// has the module's name in an import or in quotes. The same word in a sentence does not count.
pub fn refers_to(text: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let module = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    text.match_indices(module).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + module.len()..]);
        let is_quoted =
            before.ends_with(['"', '\'', '/']) && after.starts_with(['"', '\'', ':', '.']);
        let is_imported = || {
            let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
            line.starts_with("import ") || line == "from " || line.starts_with("from . ")
        };
        !before.ends_with(is_word_character)
            && !after.starts_with(is_word_character)
            && (text[at..].starts_with(name) || is_quoted || is_imported())
    })
}

/// The names that a file no longer has, and the words by which it is imported.
fn words_lost(old: &Version, new: &Version, path: &str) -> Vec<String> {
    let Some(before) = old.outline(path).filter(|_| has_lost_something(old, new, path)) else {
        return Vec::new();
    };
    let after = new.outline(path);
    let is_lost =
        |name: &&String| after.as_ref().is_none_or(|after| !after.names.contains_key(*name));
    let mut lost: Vec<String> = before.names.keys().filter(is_lost).cloned().collect();
    // A default export has no name of its own, and the names behind a glob are not listed.
    let keeps_globs = after
        .as_ref()
        .is_some_and(|after| before.globs.iter().all(|glob| after.globs.contains(glob)));
    if !keeps_globs || lost.iter().any(|name| name == "default") {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        lost.extend(stem.rsplit('/').take(2).flat_map(words).map(str::to_owned));
    }
    lost
}

fn unmet(old: &Version, new: &Version, path: &str) -> Vec<BrokenImport> {
    let (Some(outline), Some(language)) = (new.outline(path), modules_of(path)) else {
        return Vec::new();
    };
    let before = old.outline(path);
    let known: HashSet<_> = before
        .iter()
        .flat_map(|before| &before.imports)
        .map(|import| (&import.module, &import.names))
        .collect();
    let is_broken = |import: &&Import| {
        let now = new.resolve(path, import);
        if !matches!(now, Meaning::Missing | Meaning::Outside) {
            return false;
        }
        let is_new = !known.contains(&(&import.module, &import.names));
        let is_certain = || {
            new.locate(path, &import.module)
                .is_some_and(|target| language.is_certain(import, &target))
        };
        match old.resolve(path, import) {
            Meaning::Defined(..) | Meaning::Module(_) => true,
            Meaning::Unknown if old.locate(path, &import.module).is_some() => {
                is_certain() || matches!(now, Meaning::Outside)
            }
            _ => is_new && is_certain(),
        }
    };
    let mut said = BTreeSet::new();
    let broken = outline
        .imports
        .iter()
        .filter(|import| said.insert((&import.module, &import.names)))
        .filter(is_broken);
    let broken: Vec<&Import> = broken.collect();
    // Of a module that is gone, the names need not be listed too.
    let gone: HashSet<_> = broken
        .iter()
        .filter(|import| import.names.is_empty())
        .map(|import| &import.module)
        .collect();
    broken
        .iter()
        .filter(|import| import.names.is_empty() || !gone.contains(&import.module))
        .map(|import| BrokenImport {
            path: path.to_owned(),
            line: import.line,
            name: import.names.join("."),
            module: Some(import.module.clone()),
        })
        .collect()
}

/// The names that a file still uses, and no longer defines or imports.
fn unbound(old: &Version, new: &Version, path: &str) -> Vec<BrokenImport> {
    let (Some(before), Some(after)) = (old.outline(path), new.outline(path)) else {
        return Vec::new();
    };
    let lost = after.unbound.iter().filter(|(name, _)| before.bound.contains(*name));
    lost.map(|(name, &line)| BrokenImport {
        path: path.to_owned(),
        line,
        name: name.clone(),
        module: None,
    })
    .collect()
}

/// A new module that an import of a library would find first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StandIn {
    pub path: String,
    pub library: String,
}

/// `importers` are the base's files whose imports are known to have been met.
pub fn stand_ins(
    old: &Version,
    new: &Version,
    added: &[&str],
    importers: &dyn Fn() -> Vec<String>,
) -> Vec<StandIn> {
    let candidate = |path: &&str| {
        let library = modules_of(path)?.shadowed_name(path, new.files)?;
        Some(StandIn { path: (*path).to_owned(), library })
    };
    let candidates: Vec<StandIn> = added.iter().filter_map(candidate).collect();
    if candidates.is_empty() {
        return candidates;
    }
    let wanted = candidates.iter().map(|candidate| candidate.library.clone()).collect();
    let mut imported = HashSet::new();
    for path in
        importers().into_iter().filter(|path| imports_late(path) && has_word(old, path, &wanted))
    {
        for import in old.outline(&path).iter().flat_map(|outline| &outline.imports) {
            let library = import.module.split(['.', '/']).next().unwrap_or_default();
            if wanted.contains(library)
                && old.locate(&path, library).is_none()
                && old.locate(&path, &import.module).is_none()
            {
                imported.insert(library.to_owned());
            }
        }
    }
    let is_library = |candidate: &StandIn| {
        imported.contains(&candidate.library)
            || modules_of(&candidate.path)
                .is_some_and(|language| language.is_standard_library(&candidate.library))
    };
    candidates.into_iter().filter(is_library).collect()
}
