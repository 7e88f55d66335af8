//! A disposable copy of a view, for one sandbox.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::time::{ClockId, clock_gettime};

use super::capture::{patch_of, survey};
use super::{Borrowed, Dropped, Folder, Lent, Scratch, View, Watch, walk};
use crate::judge::{Effects, Kind, Patch};
use crate::repo::PrivateGit;
use crate::sandbox::{Size, interrupt};
use crate::text::shown;

/// Only the kernel sets a change time, so a file whose stamp is the same has not been written.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        Self { inode: found.ino(), changed: (found.ctime(), found.ctime_nsec()) }
    }
}

pub struct Tree<'a> {
    pub folder: Folder,
    pub view: View<'a>,
    stamps: HashMap<PathBuf, Stamp>,
}

impl<'a> Tree<'a> {
    /// Every file is new, and so newer than any build of it.
    pub fn create(
        view: View<'a>,
        git: &PrivateGit,
        checkout: &Path,
        borrowed: &[Borrowed],
        scratch: &Scratch,
    ) -> Result<Self> {
        let mut tree = Self { folder: scratch.folder("tree")?, view, stamps: HashMap::new() };
        let root = &*tree.folder;
        let files = tree.view.files();
        for path in &files {
            interrupt::check()?;
            tree.write(path)
                .with_context(|| format!("cannot write {} in {}", shown(path), shown(root)))?;
        }
        let is_free =
            |path: &Path| !path.ancestors().any(|above| files.binary_search(&above).is_ok());
        for submodule in
            tree.view.snapshot.of_kind(|kind| kind == Kind::Submodule).filter(|path| is_free(path))
        {
            fs::create_dir_all(root.join(submodule))?;
        }
        for item in
            borrowed.iter().filter(|item| is_free(&item.path) && !root.join(&item.path).exists())
        {
            let path = root.join(&item.path);
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            match &item.lent {
                Lent::File => drop(fs::copy(checkout.join(&item.path), path)?),
                Lent::Link(target) => symlink(target, path)?,
                _ => fs::create_dir(path)?,
            }
        }
        copy_folder(&git.template, &root.join(".git"))?;
        let exclude: String =
            borrowed.iter().map(|item| format!("/{}\n", item.path.display())).collect();
        fs::write(root.join(".git/info/exclude"), exclude + "__pycache__/\n")?;
        drop(files);
        tree.seal(scratch)?;
        Ok(tree)
    }

    fn write(&self, path: &Path) -> Result<()> {
        let to = self.folder.join(path);
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        let kind = self.view.kind(path).context("no such file")?;
        if kind == Kind::Link {
            let blob = self.view.blob(path)?.context("no such link")?;
            return Ok(symlink(OsStr::from_bytes(&blob.bytes), to)?);
        }
        let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(to)?;
        match self.view.edits.get(path) {
            Some(Some(blob)) => file.write_all(&blob.bytes)?,
            _ => drop(io::copy(&mut File::open(self.view.snapshot.folder.join(path))?, &mut file)?),
        }
        Ok(())
    }

    /// Hands the tree to the sandbox's user, and notes how every file stands.
    fn seal(&mut self, scratch: &Scratch) -> Result<()> {
        let root = &*self.folder;
        walk(root, |path, found| {
            scratch.give(&root.join(path))?;
            if !found.is_dir() {
                self.stamps.insert(path.into(), Stamp::of(&fs::symlink_metadata(root.join(path))?));
            }
            Ok(true)
        })?;
        // Change times come from a coarse clock. A write within the same tick would not show.
        let latest = self.stamps.values().map(|stamp| stamp.changed).max().unwrap_or_default();
        for _ in 0..20 {
            let now = clock_gettime(ClockId::CLOCK_REALTIME_COARSE)?;
            if (now.tv_sec(), now.tv_nsec()) > latest {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Prepares git's index for someone who will use it. Must come before any sandbox runs here.
    pub fn refresh_index(&self, scratch: &Scratch) -> Result<()> {
        PrivateGit::refresh(&self.folder, |path| self.view.edits.contains_key(path))?;
        Ok(scratch.give(&self.folder.join(".git/index"))?)
    }

    fn is_untouched(&self, path: &Path, found: &Metadata) -> bool {
        self.stamps.get(path) == Some(&Stamp::of(found))
    }

    /// What was done to the tree, as a patch. Every process that could write to it must have ended.
    pub fn capture(&self, dropped: &Dropped<'_>, most: Size) -> Result<Patch> {
        let mut survey = survey(&self.folder, &self.view.files(), dropped, true)?;
        survey.kept.retain(|path, found| !self.is_untouched(path, found));
        // Against the whole snapshot, so that writing over a file left out of this tree is a change.
        patch_of(&self.folder, &View::of(self.view.snapshot), survey, most, |old, new| old == new)
    }

    /// The paths that were written, removed or added.
    pub fn touched(&self, dropped: &Dropped<'_>) -> Result<Vec<PathBuf>> {
        let Effects { written, created, .. } = self.writes(dropped)?;
        Ok(written.into_iter().chain(created).collect())
    }

    pub fn watch(&self) -> Result<Watch> {
        let folders: BTreeSet<&Path> =
            self.view.files().into_iter().flat_map(|file| file.ancestors().skip(1)).collect();
        Watch::start(&self.folder, folders)
    }

    /// What a test run did to the tree, even if it left every file as it found it.
    pub fn effects(&self, watch: Watch, dropped: &Dropped<'_>) -> Result<Effects> {
        let seen = watch.finish()?;
        let mut effects = self.writes(dropped)?;
        effects.written.extend(seen.moved);
        effects.read =
            seen.opened.unwrap_or_else(|| self.view.files().into_iter().map(Into::into).collect());
        Ok(effects)
    }

    fn writes(&self, dropped: &Dropped<'_>) -> Result<Effects> {
        let survey = survey(&self.folder, &self.view.files(), dropped, true)?;
        let touched = survey
            .kept
            .into_iter()
            .filter(|(path, found)| !self.is_untouched(path, found))
            .map(|(path, _)| path);
        Ok(Effects {
            written: touched.chain(survey.missing).collect(),
            created: survey
                .new
                .into_keys()
                .chain(survey.oddities.into_iter().map(|(path, _)| path))
                .collect(),
            read: BTreeSet::new(),
        })
    }
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    walk(from, |path, found| {
        if found.is_dir() {
            fs::create_dir(to.join(path))?;
        } else {
            fs::copy(from.join(path), to.join(path))?;
        }
        Ok(true)
    })
}
