//! A snapshot with some files changed, as a description. A [`super::Tree`] puts one on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Snapshot;
use crate::judge::{Blob, Change, Kind};

#[derive(Clone)]
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub(super) edits: BTreeMap<PathBuf, Option<Blob>>,
}

impl<'a> View<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, edits: BTreeMap::new() }
    }

    pub fn with<'c>(mut self, changes: impl IntoIterator<Item = &'c Change>) -> Self {
        self.edits
            .extend(changes.into_iter().map(|change| (change.path.clone(), change.new.clone())));
        self
    }

    pub fn without(mut self, unwanted: impl Fn(&Path) -> bool) -> Self {
        let paths: Vec<PathBuf> =
            self.files().into_iter().filter(|path| unwanted(path)).map(Into::into).collect();
        self.edits.extend(paths.into_iter().map(|path| (path, None)));
        self
    }

    /// Gives a regular file new content, or adds one.
    pub fn write(&mut self, path: &Path, content: Vec<u8>) {
        let kind = self.kind(path).filter(|kind| kind.is_regular()).unwrap_or(Kind::File);
        self.edits.insert(path.into(), Some(Blob::new(kind, content)));
    }

    pub fn kind(&self, path: &Path) -> Option<Kind> {
        match self.edits.get(path) {
            Some(edit) => edit.as_ref().map(|blob| blob.kind),
            None => self.snapshot.entries.get(path).map(|entry| entry.kind),
        }
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.kind(path.as_ref()).is_some()
    }

    /// Files and links, sorted. None is below another, so no link can redirect a write.
    pub fn files(&self) -> Vec<&Path> {
        let all: BTreeSet<&Path> =
            self.snapshot.entries.keys().chain(self.edits.keys()).map(PathBuf::as_path).collect();
        let mut files: Vec<&Path> = Vec::with_capacity(all.len());
        for path in all
            .into_iter()
            .filter(|path| self.kind(path).is_some_and(|kind| kind != Kind::Submodule))
        {
            if files.last().is_none_or(|last| !path.starts_with(last)) {
                files.push(path);
            }
        }
        files
    }

    pub fn blob(&self, path: &Path) -> Result<Option<Blob>> {
        self.edits.get(path).map_or_else(|| self.snapshot.blob(path), |edit| Ok(edit.clone()))
    }

    /// A regular file's text; empty if there is none.
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        let blob = self.blob(path.as_ref()).ok().flatten();
        String::from_utf8_lossy(blob.as_ref().and_then(Blob::content).unwrap_or_default())
            .into_owned()
    }

    pub fn link(&self, path: &Path) -> Option<PathBuf> {
        self.kind(path).filter(|kind| *kind == Kind::Link)?;
        Some(OsStr::from_bytes(&self.blob(path).ok()??.bytes).into())
    }
}
