//! Reads a patch from the files themselves. No index, ignore file or commit of the agent's has a say.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::snapshot::exported_blob;
use super::walk::{kind_of, read_blob, walk};
use super::{Ignores, Snapshot, View};
use crate::judge::{Blob, Change, Kind, Patch};
use crate::policy::is_tool_cache;
use crate::repo::{Entry, Repo};
use crate::sandbox::{Breach, Size};

const MOST_NEW_FILES: usize = 20_000;
const LONGEST_PATH: usize = 1024;

fn too_large(most: Size) -> String {
    format!("with this file, the patch {}", Breach::Patch(most))
}

/// The untracked paths that are no part of a patch.
pub struct Dropped<'a> {
    pub ignores: &'a Ignores,
    /// Borrowed paths, invigil's own files, and what the tests leave behind on the base too.
    pub paths: BTreeSet<PathBuf>,
}

impl Dropped<'_> {
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        path.ancestors().any(|above| self.paths.contains(above))
            || is_tool_cache(path)
            || self.ignores.covers(path, is_folder)
    }
}

/// How a folder differs from the view that it should hold.
#[derive(Default)]
pub(super) struct Survey {
    /// Tracked files that are there.
    pub kept: BTreeMap<PathBuf, Metadata>,
    pub missing: Vec<PathBuf>,
    pub new: BTreeMap<PathBuf, Metadata>,
    pub oddities: Vec<(PathBuf, String)>,
}

/// `disposable` allows it to give itself permission to read.
pub(super) fn survey(
    root: &Path,
    files: &[&Path],
    dropped: &Dropped<'_>,
    disposable: bool,
) -> Result<Survey> {
    let folders: BTreeSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    let unlock = |path: &Path, found: &Metadata| {
        let (mode, needed) =
            (found.permissions().mode(), if found.is_dir() { 0o500 } else { 0o400 });
        if disposable && !found.is_symlink() && mode & needed != needed {
            fs::set_permissions(root.join(path), Permissions::from_mode(mode | needed))?;
        }
        std::io::Result::Ok(())
    };
    unlock(Path::new(""), &fs::metadata(root)?)?;
    let (mut survey, mut untracked) = (Survey::default(), 0);
    walk(root, |path, found| {
        let is_tracked = if found.is_dir() {
            folders.contains(path)
        } else {
            files.binary_search(&path).is_ok()
        };
        if !is_tracked && (path == Path::new(".git") || dropped.covers(path, found.is_dir())) {
            return Ok(false);
        }
        untracked += usize::from(!is_tracked);
        if !is_tracked && untracked > MOST_NEW_FILES + 1 {
            return Ok(false);
        }
        let oddity = if !is_tracked && untracked > MOST_NEW_FILES {
            Some("one of more than 20,000 new files and folders")
        } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) {
            Some("a nested repository")
        } else if !is_tracked && path.as_os_str().len() > LONGEST_PATH {
            Some("a path longer than 1,024 bytes")
        } else if !found.is_dir() && kind_of(found).is_none() {
            Some("a pipe, socket or device")
        } else {
            None
        };
        if let Some(what) = oddity {
            survey.oddities.push((path.into(), what.into()));
            return Ok(false);
        }
        unlock(path, found)?;
        if is_tracked && !found.is_dir() {
            survey.kept.insert(path.into(), found.clone());
        } else if !found.is_dir() {
            survey.new.insert(path.into(), found.clone());
        }
        Ok(true)
    })?;
    survey.missing = files
        .iter()
        .filter(|path| !survey.kept.contains_key(**path))
        .map(|path| path.to_path_buf())
        .collect();
    Ok(survey)
}

/// `survey.kept` need hold only the files that may have changed.
pub(super) fn patch_of(
    root: &Path,
    view: &View<'_>,
    survey: Survey,
    most: Size,
    same: impl Fn(&Blob, &Blob) -> bool,
) -> Result<Patch> {
    let Survey { kept, missing, new, mut oddities } = survey;
    let mut changes = Vec::new();
    let mut room = most.0;
    for (path, found) in kept.into_iter().chain(new) {
        let (Some(kind), old) = (kind_of(&found), view.blob(&path)?) else {
            continue;
        };
        if found.len() > room
            && old.as_ref().is_none_or(|old| old.bytes.len() as u64 != found.len())
        {
            oddities.push((path, too_large(most)));
            continue;
        }
        let new = read_blob(&root.join(&path), kind)?;
        if old.as_ref().is_none_or(|old| !same(old, &new)) {
            room = room.saturating_sub(found.len());
            changes.push(Change { path, old, new: Some(new) });
        }
    }
    for path in missing {
        changes.push(Change { old: view.blob(&path)?, new: None, path });
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(Patch { changes, oddities })
}

/// How the checkout's own files differ from the snapshot.
pub fn checkout_changes(
    repo: &Repo,
    snapshot: &Snapshot,
    dropped: &Dropped<'_>,
    most: Size,
) -> Result<Patch> {
    let mut survey = survey(&repo.root, &snapshot.files(), dropped, false)?;
    let left_out: BTreeSet<PathBuf> = repo.left_out()?.into_iter().collect();
    survey.missing.retain(|path| !left_out.contains(path));
    let submodules: Vec<&Path> = snapshot.of_kind(|kind| kind == Kind::Submodule).collect();
    let in_submodule = |path: &Path| submodules.iter().any(|folder| path.starts_with(folder));
    survey.oddities.retain(|(path, _)| !in_submodule(path));

    let is_off = |key| repo.setting(key).is_none_or(|value| value == "false");
    let has_attributes = snapshot.files().iter().any(|path| path.ends_with(".gitattributes"));
    let exact_endings = is_off("core.autocrlf") && !has_attributes;
    let exact_modes = repo.setting("core.fileMode").as_deref() != Some("false");
    patch_of(&repo.root, &View::of(snapshot), survey, most, |old, new| {
        let same_kind = old.kind == new.kind
            || (!exact_modes && old.kind.is_regular() && new.kind.is_regular());
        same_kind
            && (old.bytes == new.bytes
                || (!exact_endings && Repo::same_but_for_line_endings(&old.bytes, &new.bytes)))
    })
}

/// A patch from git's own account of it. Nothing is dropped: a merge would bring all of it.
pub fn exported_changes(
    snapshot: &Snapshot,
    changed: BTreeMap<PathBuf, Option<Entry>>,
    files: &Path,
    most: Size,
) -> Result<Patch> {
    let mut patch = Patch::default();
    let mut room = most.0;
    for (path, entry) in changed {
        let size = entry
            .as_ref()
            .and_then(|_| fs::symlink_metadata(files.join(&path)).ok())
            .map_or(0, |found| found.len());
        let Some(left) = room.checked_sub(size) else {
            patch.oddities.push((path, too_large(most)));
            continue;
        };
        room = left;
        let new = entry.map(|entry| exported_blob(files, &path, &entry)).transpose()?;
        patch.changes.push(Change { old: snapshot.blob(&path)?, new, path });
    }
    Ok(patch)
}
