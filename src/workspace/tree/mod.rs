//! A disposable form of a view, for one sandbox: a copy of it, or an overlay's upper folder.

mod bytecode;
mod fill;

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::capture::patch_of;
use super::moment::{Moment, changed, now};
use super::survey::{Ground, Survey, survey};
use super::watch::Subjects;
use super::{Borrowed, Dropped, Folder, Scratch, View, Watch, walk};
use crate::change::is_prose;
use crate::judge::{Effects, Kind, Patch};
use crate::repo::PrivateGit;
use crate::sandbox::{Mount, Size, Source, UPPER};

/// In an overlay, of the folders that no verdict needs to have watched.
const MOST_WATCHED: usize = 256;
/// Of the changed files, those that get a watch of their own. A user may have as few as 8,192.
const MOST_VITAL: usize = 256;

/// A file whose stamp is the same has not been written.
type Stamp = (u64, Moment);

fn stamp(found: &Metadata) -> Stamp {
    (found.ino(), changed(found))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Copy,
    /// Only what differs from the snapshot is written.
    Overlay,
}

pub struct Materials<'a> {
    pub form: Form,
    /// Files are as old as the checkout's, so that what it has built stays fresh. Otherwise each that
    /// is written is newer than any build of it.
    pub keeps_times: bool,
    pub git: &'a PrivateGit,
    pub checkout: &'a Path,
    pub borrowed: &'a [Borrowed],
    pub scratch: &'a Scratch,
}

pub struct Tree<'a> {
    /// All the files of a copy. Of an overlay, those that are not the snapshot's own.
    pub files: PathBuf,
    pub view: View<'a>,
    checkout: PathBuf,
    folder: Folder,
    form: Form,
    stamps: HashMap<PathBuf, Stamp>,
    /// The files that come with their bytecode, so that loading one does not open it.
    compiled: Vec<PathBuf>,
}

impl<'a> Tree<'a> {
    pub fn create(view: View<'a>, materials: &Materials<'_>) -> Result<Self> {
        Self::with_bytecode(view, materials, None)
    }

    /// `kept` is a folder that [`Self::keep_bytecode`] has filled.
    pub fn with_bytecode(
        view: View<'a>,
        materials: &Materials<'_>,
        kept: Option<&PathBuf>,
    ) -> Result<Self> {
        let (form, folder) = (materials.form, materials.scratch.folder("tree")?);
        let files = if form == Form::Overlay { folder.join(UPPER) } else { folder.to_path_buf() };
        fs::create_dir_all(&files)?;
        let mut tree = Self {
            files,
            view,
            checkout: materials.checkout.into(),
            folder,
            form,
            stamps: HashMap::new(),
            compiled: Vec::new(),
        };
        tree.fill(materials)?;
        if let Some(kept) = kept {
            tree.compiled = tree.add_kept_bytecode(kept)?;
        }
        tree.seal(materials)?;
        Ok(tree)
    }

    /// Hands the tree to the sandbox's user, and notes how every file stands.
    fn seal(&mut self, materials: &Materials<'_>) -> Result<()> {
        let root = &self.files;
        let finish = |path: &Path| {
            if materials.keeps_times && !path.starts_with(".git") {
                copy_time(&materials.checkout.join(path), &root.join(path))?;
            }
            materials.scratch.give(&root.join(path))
        };
        finish(Path::new(""))?;
        walk(root, |path, found| {
            finish(path)?;
            if !found.is_dir() {
                self.stamps.insert(path.into(), stamp(&fs::symlink_metadata(root.join(path))?));
            }
            Ok(true)
        })?;
        // A write within the same tick of the clock would not show.
        let tracked = self.stamps.iter().filter(|(path, _)| !path.starts_with(".git"));
        let latest = tracked.map(|(_, stamp)| stamp.1).max().unwrap_or_default();
        for _ in 0..20 {
            if now()? > latest {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Puts the tree at `place` in a sandbox.
    pub fn mount(&self, place: &Path) -> Mount {
        if self.form != Form::Overlay {
            return Mount::private(place, &self.files, true);
        }
        let lowers = self.view.snapshot.layers().map(|layer| layer.files().into()).collect();
        Mount::new(place, Source::Overlay { lowers, layer: self.folder.to_path_buf() })
    }

    /// Prepares git's index for someone who will use it. Must come before any sandbox runs here.
    pub fn refresh_index(&self, scratch: &Scratch) -> Result<()> {
        if self.form != Form::Overlay {
            PrivateGit::refresh(&self.files, |path| self.view.edits.contains_key(path))?;
            scratch.give(&self.files.join(".git/index"))?;
        }
        Ok(())
    }

    /// With only the tracked files that were written.
    fn survey(&self, dropped: &Dropped<'_>) -> Result<Survey> {
        let written: Vec<&Path> = self.stamps.keys().map(PathBuf::as_path).collect();
        let ground =
            if self.form == Form::Overlay { Ground::Upper(&written) } else { Ground::Copy };
        let mut survey = survey(&self.files, &self.view, dropped, ground)?;
        survey.kept.retain(|path, found| self.stamps.get(path) != Some(&stamp(found)));
        Ok(survey)
    }

    /// What was done to the tree, as a patch. Every process that could write to it must have ended.
    pub fn capture(&self, dropped: &Dropped<'_>, most: Size) -> Result<Patch> {
        // Against the whole snapshot, so that writing over a file left out of this tree is a change.
        let base = View::of(self.view.snapshot);
        patch_of(&self.files, &self.checkout, &base, self.survey(dropped)?, most, |_, old, new| {
            old == new
        })
    }

    /// The paths that were written, removed or added.
    pub fn touched(&self, dropped: &Dropped<'_>) -> Result<Vec<PathBuf>> {
        let Effects { written, created, .. } = self.writes(dropped)?;
        Ok(written.into_iter().chain(created).collect())
    }

    /// `mounted` is the tree as a sandbox has it, before its command starts.
    pub fn watch(&self, mounted: &Path) -> Result<Watch> {
        let (view, is_overlay) = (&self.view, self.form == Form::Overlay);
        let present = |folders: Vec<&'_ Path>| -> BTreeSet<PathBuf> {
            BTreeSet::from_iter(folders)
                .into_iter()
                .filter(|folder| view.has_folder(folder))
                .map(Into::into)
                .collect()
        };
        let edited = Vec::from_iter(view.edits.keys().flat_map(|path| path.ancestors().skip(1)));
        let mut others: Vec<&Path> = view.snapshot.folders().collect();
        // Reads matter in the changed files and in prose. Elsewhere, any one shows that the tests
        // load this tree.
        if is_overlay && others.len() > MOST_WATCHED {
            others.sort_by_cached_key(|folder| folder.iter().count());
            others.truncate(MOST_WATCHED);
            others.extend(view.files().filter(|path| is_prose(path)).filter_map(Path::parent));
            others.dedup();
        }
        let read = present([&others[..], &edited].concat());
        // An overlay moves no folder of the snapshot's.
        let movable = if is_overlay { present(edited) } else { read.clone() };
        let is_plain =
            |path: &&PathBuf| view.has_file(path) && view.kind(path).is_some_and(Kind::is_regular);
        let vital = view.edits.keys().filter(is_plain).take(MOST_VITAL).cloned().collect();
        Watch::start(mounted, Subjects { read, vital, movable })
    }

    /// What a test run did to the tree, even if it left every file as it found it.
    pub fn effects(&self, watch: Watch, dropped: &Dropped<'_>) -> Result<Effects> {
        let seen = watch.finish()?;
        let mut effects = self.writes(dropped)?;
        effects.written.extend(seen.moved);
        (effects.read, effects.reads_lost) = (seen.opened, seen.opens_lost);
        effects.read.extend(self.compiled.iter().cloned());
        self.view.snapshot.ensure_intact(&effects.read)?;
        Ok(effects)
    }

    fn writes(&self, dropped: &Dropped<'_>) -> Result<Effects> {
        let Survey { kept, missing, new, oddities, .. } = self.survey(dropped)?;
        Ok(Effects {
            written: kept.into_keys().chain(missing).collect(),
            created: new.into_keys().chain(oddities.into_iter().map(|(path, _)| path)).collect(),
            ..Effects::default()
        })
    }
}

fn copy_time(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(found) = fs::symlink_metadata(from) else {
        return Ok(());
    };
    let time = Timespec { tv_sec: found.mtime(), tv_nsec: found.mtime_nsec() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
