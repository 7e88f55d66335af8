//! Spares an interpreter from compiling the same modules in every tree.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::{self as fs, File};

use super::Tree;
use super::fill::put;
use crate::ecosystem::{self, Bytecode};
use crate::judge::Kind;
use crate::workspace::walk;

fn kinds() -> impl Iterator<Item = &'static Bytecode> {
    ecosystem::all(|known| &known.bytecode)
}

impl Tree<'_> {
    /// Adds what an interpreter compiled in the checkout, of the files that this tree has.
    pub(super) fn add_the_checkouts_bytecode(&self, checkout: &Path) -> Result<()> {
        let folders = self.view.snapshot.folders().filter(|folder| self.view.has_folder(folder));
        for cache in folders.flat_map(|folder| kinds().map(|kind| folder.join(kind.folder))) {
            let from = checkout.join(&cache);
            if !from.is_dir() || from.canonicalize()? != from || self.view.has(&cache) {
                continue;
            }
            for entry in fs::read_dir(from).into_iter().flatten().flatten() {
                let path = cache.join(entry.file_name());
                if let Some(module) = kinds().find_map(|kind| kind.source_of(&path))
                    && entry.file_type()?.is_file()
                    && self.view.has_file(&module)
                    && !self.view.snapshot.has_file(&path)
                    && let Ok(mut file) = File::open(entry.path())
                {
                    put(&self.files.join(path), Kind::File, &mut file)?;
                    // In an overlay it would have the snapshot's time, and so not match.
                    if fs::symlink_metadata(self.files.join(&module)).is_err() {
                        self.write(&module)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Moves into `kept` what the interpreter compiled here from the snapshot's own files, unless
    /// they are among the `written`. Every process that could write to the tree must have ended.
    pub fn keep_bytecode(&self, written: &BTreeSet<PathBuf>, kept: &Path) -> Result<()> {
        walk(&self.files, |path, found| {
            let source = self.unedited_source(path).filter(|_| found.is_file());
            if source.is_some_and(|(_, module)| !written.contains(&module)) {
                fs::create_dir_all(kept.join(path.parent().unwrap_or(path)))?;
                fs::rename(self.files.join(path), kept.join(path))?;
            }
            Ok(!path.ends_with(".git"))
        })
    }

    /// Adds what was kept from a tree of the same snapshot, for the files that this one has
    /// unedited. Returns those files.
    pub(super) fn add_kept_bytecode(&self, kept: &Path) -> Result<Vec<PathBuf>> {
        let mut modules = Vec::new();
        walk(kept, |path, _| {
            if let Some((kind, module)) = self.unedited_source(path) {
                let source = fs::symlink_metadata(self.files.join(&module));
                let time = match source {
                    Ok(found) => found.mtime(),
                    Err(_) => fs::symlink_metadata(self.view.snapshot.source(&module)?)?.mtime(),
                };
                if let Some(bytes) = (kind.dated)(fs::read(kept.join(path))?, time) {
                    put(&self.files.join(path), Kind::File, &mut bytes.as_slice())?;
                    modules.push(module);
                }
            }
            Ok(true)
        })?;
        Ok(modules)
    }

    /// The file of the snapshot's that the interpreter itself would compile to `path`.
    fn unedited_source(&self, path: &Path) -> Option<(&'static Bytecode, PathBuf)> {
        let (kind, module) = kinds().find_map(|kind| Some((kind, kind.source_of(path)?)))?;
        let is_unedited = !self.view.edits.contains_key(&module)
            && self.view.kind(&module).is_some_and(Kind::is_regular);
        let is_free = !self.view.is_taken(path) && !self.view.snapshot.has_file(path);
        (is_unedited && is_free && (kind.is_plain)(path)).then_some((kind, module))
    }
}
