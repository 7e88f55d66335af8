//! A commit's files, written out once. No sandbox ever sees this copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Scratch;
use super::walk::{files_in, read_blob};
use crate::judge::{Blob, Kind};
use crate::repo::{Entry, Exported, Repo};
use crate::text::shown;

pub struct Snapshot {
    pub commit: String,
    pub folder: PathBuf,
    /// A git index of the commit.
    pub index: PathBuf,
    pub(super) entries: Exported,
    /// Every folder that holds a tracked path, the root too.
    pub(super) folders: BTreeSet<PathBuf>,
}

impl Snapshot {
    pub fn take(repo: &Repo, commit: &str, scratch: &Scratch) -> Result<Self> {
        let (folder, index) = (scratch.path("base"), scratch.path("index"));
        let entries = repo.export(commit, &folder, &index)?;
        let parents: BTreeSet<&Path> =
            entries.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        let mut folders: BTreeSet<PathBuf> = parents.into_iter().map(Into::into).collect();
        folders.insert(PathBuf::new());
        folders.extend(
            entries
                .iter()
                .filter(|(_, entry)| entry.kind == Kind::Submodule)
                .map(|(path, _)| path.clone()),
        );
        Ok(Self { commit: commit.into(), folder, index, entries, folders })
    }

    /// Lays the files of `folder` over the commit's, and returns their paths. The index lacks them.
    pub fn lay(&mut self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = files_in(folder)?;
        for (path, blob) in &files {
            let parents = || path.ancestors().skip(1);
            ensure!(
                !self.has_folder(path) && !parents().any(|above| self.has_file(above)),
                "{} cannot be laid over the base, where a file, link or folder is in its way\nMove it.",
                shown(folder.join(path))
            );
            let full = self.folder.join(path);
            if self.has_file(path) {
                fs::remove_file(&full)?;
            }
            fs::create_dir_all(full.parent().unwrap_or(&full))?;
            fs::write(&full, &blob.bytes)?;
            fs::set_permissions(&full, Permissions::from_mode(blob.kind.git_mode() & 0o777))?;
            self.folders.extend(parents().map(PathBuf::from));
            self.entries.insert(path.clone(), Entry { kind: blob.kind, object: String::new() });
        }
        Ok(files.into_keys().collect())
    }

    pub fn of_kind(&self, wanted: impl Fn(Kind) -> bool) -> impl Iterator<Item = &Path> {
        self.entries
            .iter()
            .filter(move |(_, entry)| wanted(entry.kind))
            .map(|(path, _)| path.as_path())
    }

    /// Files and links, sorted.
    pub fn files(&self) -> Vec<&Path> {
        self.of_kind(|kind| kind != Kind::Submodule).collect()
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path)
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.folders.contains(path)
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.kind != Kind::Submodule)
    }

    pub fn blob(&self, path: &Path) -> Result<Option<Blob>> {
        self.entries.get(path).map(|entry| exported_blob(&self.folder, path, entry)).transpose()
    }
}

pub(super) fn exported_blob(folder: &Path, path: &Path, entry: &Entry) -> Result<Blob> {
    match entry.kind {
        Kind::Submodule => Ok(Blob::new(Kind::Submodule, entry.object.as_bytes())),
        kind => read_blob(&folder.join(path), kind)
            .with_context(|| format!("git did not write out {}", shown(path))),
    }
}

/// The contents of what [`Repo::export_head`] wrote into `folder`.
pub fn exported_files(
    entries: BTreeMap<PathBuf, Option<Entry>>,
    folder: &Path,
) -> Result<BTreeMap<PathBuf, Option<Blob>>> {
    let read = |(path, entry): (PathBuf, Option<Entry>)| {
        let blob = entry.map(|entry| exported_blob(folder, &path, &entry)).transpose()?;
        Ok((path, blob))
    };
    entries.into_iter().map(read).collect()
}
