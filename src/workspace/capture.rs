//! Reads a patch from the files themselves. No index, ignore file or commit of the agent's has a say.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::ignored::probably_meant;
use super::snapshot::exported_blob;
use super::survey::{Ground, Survey, survey};
use super::walk::{kind_of, read_blob};
use super::{Dropped, Snapshot, View};
use crate::judge::{Blob, Change, Kind, Patch};
use crate::repo::{Difference, Repo, same_but_for_line_endings};
use crate::sandbox::{Breach, Size};

fn too_large(most: Size) -> String {
    format!("with this file, the patch {}", Breach::Patch(most))
}

/// `survey.kept` need hold only the files that may have changed.
pub(super) fn patch_of(
    root: &Path,
    checkout: &Path,
    view: &View<'_>,
    survey: Survey,
    most: Size,
    same: impl Fn(&Path, &Blob, &Blob) -> bool,
) -> Result<Patch> {
    let Survey { kept, missing, new, mut oddities, ignored } = survey;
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
        if old.as_ref().is_none_or(|old| !same(&path, old, &new)) {
            room = room.saturating_sub(found.len());
            changes.push(Change { path, old, new: Some(new) });
        }
    }
    for path in missing {
        changes.push(Change { old: view.blob(&path)?, new: None, path });
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    let ignored = probably_meant(ignored, &changes, view.snapshot, checkout);
    Ok(Patch { changes, oddities, ignored, ..Patch::default() })
}

/// How the checkout's own files differ from the snapshot, but for folders that ignore themselves.
pub fn checkout_changes(
    repo: &Repo,
    snapshot: &Snapshot,
    dropped: &Dropped<'_>,
    most: Size,
) -> Result<Patch> {
    let mut survey = survey(&repo.root, &View::of(snapshot), dropped, Ground::Checkout)?;
    let left_out: BTreeSet<PathBuf> = repo.left_out()?.into_iter().collect();
    survey.missing.retain(|path| !left_out.contains(path));
    let submodules: Vec<&Path> = snapshot.of_kind(|kind| kind == Kind::Submodule).collect();
    let in_submodule = |path: &Path| submodules.iter().any(|folder| path.starts_with(folder));
    survey.oddities.retain(|(path, _)| !in_submodule(path));

    // If git cannot say which files it converts, every line ending counts.
    let converted =
        LazyCell::new(|| repo.with_converted_endings(snapshot.files()).unwrap_or_default());
    let exact_modes = repo.setting("core.fileMode").as_deref() != Some("false");
    patch_of(&repo.root, &repo.root, &View::of(snapshot), survey, most, |path, old, new| {
        let same_kind = old.kind == new.kind
            || (!exact_modes && old.kind.is_regular() && new.kind.is_regular());
        same_kind
            && (old.bytes == new.bytes
                || (same_but_for_line_endings(&old.bytes, &new.bytes) && converted.contains(path)))
    })
}

/// A patch from git's own account of it. Nothing is dropped: a merge would bring all of it.
pub fn exported_changes(
    snapshot: &Snapshot,
    changed: Difference,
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
