//! Applies a patch to the checkout: all of it or none, and never over the user's own edits.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Repo, path_of};
use crate::judge::{Blob, Change, Kind, Patch};
use crate::text::{path_hash, shown};

pub enum Applied {
    Now,
    Already,
    /// These paths are neither as the base has them nor as the patch leaves them.
    Conflict(Vec<PathBuf>),
}

/// What is at a path in the checkout.
enum Found {
    Nothing,
    Blob(Blob),
    Other,
}

/// Excludes other invigils from the checkout, without putting a file in it.
pub struct Locked<'a> {
    repo: &'a Repo,
    _lock: File,
}

impl Repo {
    pub fn lock(&self) -> Result<Locked<'_>> {
        let lock = File::open(&self.root)?;
        lock.lock().context("cannot lock the checkout")?;
        Ok(Locked { repo: self, _lock: lock })
    }

    /// Whether a file is as git would have it, apart from line endings that git may have converted.
    pub fn same_but_for_line_endings(one: &[u8], other: &[u8]) -> bool {
        fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
            bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        }
        one == other || (!one.contains(&0) && lines(one).eq(lines(other)))
    }
}

impl Locked<'_> {
    /// An apply that is cut off leaves each path either old or new, so applying again finishes it.
    pub fn apply(&self, patch: &Patch) -> Result<Applied> {
        let (mut pending, mut conflicts) = (Vec::new(), Vec::new());
        for change in &patch.changes {
            if [&change.old, &change.new]
                .into_iter()
                .flatten()
                .any(|blob| blob.kind == Kind::Submodule)
            {
                bail!(
                    "the patch moves the submodule {}, which only git can do\nMerge its branch instead.",
                    shown(&change.path)
                );
            }
            self.staging(&change.path).map(Staged).for_each(drop);
            match (self.find(&change.path, patch)?, &change.old, &change.new) {
                (Found::Nothing, _, None) => {}
                (Found::Blob(found), _, Some(new)) if found == *new => {}
                (Found::Nothing, None, _) => pending.push((change, None)),
                (Found::Blob(found), Some(old), _) if self.is_unchanged(&found, old) => {
                    pending.push((change, Some(found)))
                }
                _ => conflicts.push(change.path.clone()),
            }
        }
        if !conflicts.is_empty() {
            return Ok(Applied::Conflict(conflicts));
        }
        if pending.is_empty() {
            return Ok(Applied::Already);
        }
        // Deletions first, since a file may be making way for a folder, or the reverse.
        pending.sort_by_key(|(change, _)| change.new.is_some());
        // All that takes space is written before anything is replaced, so a full disk changes nothing.
        let staged = pending.iter().map(|(change, _)| {
            let staged = change.new.as_ref().map(|blob| self.stage(&change.path, blob)).transpose();
            staged.with_context(|| {
                format!("cannot write {}, so nothing was applied", shown(&change.path))
            })
        });
        let staged = staged.collect::<Result<Vec<_>>>()?;
        for (done, ((change, _), staged)) in pending.iter().zip(staged).enumerate() {
            if let Err(error) = self.put(&change.path, staged) {
                let undone = pending[..done].iter().rev().try_for_each(|(change, found)| {
                    self.put(
                        &change.path,
                        found.as_ref().map(|blob| self.stage(&change.path, blob)).transpose()?,
                    )
                });
                let state = if undone.is_ok() {
                    "nothing was applied"
                } else {
                    "the patch is partly applied"
                };
                return Err(error)
                    .with_context(|| format!("cannot write {}, so {state}", shown(&change.path)));
            }
        }
        Ok(Applied::Now)
    }

    fn is_unchanged(&self, found: &Blob, old: &Blob) -> bool {
        let modes_count = || self.repo.setting("core.fileMode").as_deref() != Some("false");
        let same_kind = found.kind == old.kind
            || (found.kind.is_regular() && old.kind.is_regular() && !modes_count());
        same_kind && Repo::same_but_for_line_endings(&found.bytes, &old.bytes)
    }

    fn find(&self, path: &Path, patch: &Patch) -> Result<Found> {
        let root = &self.repo.root;
        let is_deleted = |path: &Path| {
            patch.changes.iter().any(|change: &Change| change.path == path && change.new.is_none())
        };
        let mut parent = PathBuf::new();
        for name in path.parent().unwrap_or(path) {
            parent.push(name);
            match fs::symlink_metadata(root.join(&parent)) {
                Ok(found) if found.is_dir() => {}
                // Writing through a link could reach anywhere.
                Ok(_) if !is_deleted(&parent) && !is_deleted(path) => return Ok(Found::Other),
                _ => return Ok(Found::Nothing),
            }
        }
        let full = root.join(path);
        Ok(match fs::symlink_metadata(&full) {
            Err(error) if error.kind() == ErrorKind::NotFound => Found::Nothing,
            Err(error) => {
                return Err(error).with_context(|| format!("cannot read {}", shown(path)));
            }
            Ok(found) if found.is_symlink() => {
                Found::Blob(Blob::new(Kind::Link, fs::read_link(full)?.as_os_str().as_bytes()))
            }
            Ok(found) if found.is_file() => {
                let kind = if found.permissions().mode() & 0o100 == 0 {
                    Kind::File
                } else {
                    Kind::Executable
                };
                Found::Blob(Blob::new(kind, fs::read(full)?))
            }
            Ok(found)
                if found.is_dir()
                    && (is_deleted(path) || self.will_be_empty(path, &is_deleted)?) =>
            {
                Found::Nothing
            }
            Ok(_) => Found::Other,
        })
    }

    fn will_be_empty(&self, folder: &Path, is_deleted: &dyn Fn(&Path) -> bool) -> io::Result<bool> {
        let mut any = false;
        for entry in fs::read_dir(self.repo.root.join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if !(is_deleted(&path)
                || entry.file_type()?.is_dir() && self.will_be_empty(&path, is_deleted)?)
            {
                return Ok(false);
            }
            any = true;
        }
        Ok(any)
    }

    /// Where a file may wait to be renamed into place: in each real folder above it, nearest first.
    /// The name follows from the path, so that a later run can find what a killed one left.
    fn staging(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let name = format!(".invigil-{}", path_hash(path));
        let folders = path.ancestors().skip(1).map(|folder| self.repo.root.join(folder));
        let is_real = |folder: &PathBuf| {
            folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == *folder)
        };
        folders.filter(is_real).map(move |folder| folder.join(&name))
    }

    fn stage(&self, path: &Path, blob: &Blob) -> io::Result<Staged> {
        let staged = Staged(self.staging(path).next().ok_or(ErrorKind::NotFound)?);
        write(&staged.0, blob, &self.repo.root.join(path))?;
        self.repo.give(&staged.0)?;
        Ok(staged)
    }

    /// Deletes the file if nothing is staged for it.
    fn put(&self, path: &Path, staged: Option<Staged>) -> io::Result<()> {
        let full = self.repo.root.join(path);
        let parents: Vec<&Path> =
            full.ancestors().skip(1).take_while(|parent| *parent != self.repo.root).collect();
        let Some(staged) = staged else {
            fs::remove_file(&full)?;
            parents.iter().take_while(|parent| fs::remove_dir(parent).is_ok()).for_each(drop);
            return Ok(());
        };
        for parent in parents.iter().rev().filter(|parent| !parent.exists()) {
            fs::create_dir(parent)?;
            self.repo.give(parent)?;
        }
        fs::rename(&staged.0, &full)
    }
}

/// A file's new content under a temporary name, which is removed unless it has been renamed.
struct Staged(PathBuf);

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Keeps the permissions of the file that it will replace, apart from the executable bits.
fn write(path: &Path, blob: &Blob, replaces: &Path) -> io::Result<()> {
    if blob.kind == Kind::Link {
        return symlink(path_of(&blob.bytes), path);
    }
    let executable = blob.kind == Kind::Executable;
    let mut file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(if executable { 0o777 } else { 0o666 })
        .open(path)?;
    if let Some(old) = fs::symlink_metadata(replaces).ok().filter(fs::Metadata::is_file) {
        let mode = old.permissions().mode() & 0o666;
        file.set_permissions(Permissions::from_mode(if executable {
            mode | (mode & 0o444) >> 2
        } else {
            mode
        }))?;
    }
    file.write_all(&blob.bytes)?;
    file.sync_all()
}
