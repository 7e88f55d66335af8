//! A disposable form of a view, for one sandbox: a copy of it, or an overlay's upper folder.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::time::{ClockId, clock_gettime};

use super::capture::patch_of;
use super::layer::{Moment, changed, white_out};
use super::survey::{Ground, Survey, survey};
use super::{Borrowed, Dropped, Folder, Lent, Scratch, View, Watch, walk};
use crate::judge::scope::is_prose;
use crate::judge::{Effects, Kind, Patch};
use crate::repo::PrivateGit;
use crate::sandbox::{Mount, Size, Source, UPPER, interrupt};
use crate::text::shown;

/// Cargo knows that these have changed only by their being newer than its last build.
const COMPILED: [&str; 6] = ["rs", "c", "h", "cc", "cpp", "hpp"];
/// In an overlay, of the folders that no verdict needs to have watched.
const MOST_WATCHED: usize = 1000;

/// A file whose stamp is the same has not been written.
type Stamp = (u64, Moment);

fn stamp(found: &Metadata) -> Stamp {
    (found.ino(), changed(found))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Every file is new, and so newer than any build of it.
    Copy,
    /// A copy whose files are as old as the checkout's, so that the checkout's builds stay fresh.
    Twin,
    /// Only what differs from the snapshot is written.
    Overlay,
}

/// What all the trees of one run are made with.
pub struct Materials<'a> {
    pub git: &'a PrivateGit,
    pub checkout: &'a Path,
    pub borrowed: &'a [Borrowed],
    pub scratch: &'a Scratch,
}

pub struct Tree<'a> {
    /// All the files of a copy. Of an overlay, those that are not the snapshot's own.
    pub files: PathBuf,
    pub view: View<'a>,
    folder: Folder,
    form: Form,
    stamps: HashMap<PathBuf, Stamp>,
}

impl<'a> Tree<'a> {
    pub fn create(view: View<'a>, form: Form, materials: &Materials<'_>) -> Result<Self> {
        let folder = materials.scratch.folder("tree")?;
        let files = if form == Form::Overlay { folder.join(UPPER) } else { folder.to_path_buf() };
        fs::create_dir_all(&files)?;
        let mut tree = Self { files, view, folder, form, stamps: HashMap::new() };
        let is_free = |path: &Path| !tree.view.is_taken(path) && !tree.view.has_folder(path);
        let borrowed: Vec<&Borrowed> =
            materials.borrowed.iter().filter(|item| is_free(&item.path)).collect();
        match form {
            Form::Overlay => tree.write_difference(&borrowed)?,
            Form::Copy | Form::Twin => tree.write_all()?,
        }
        tree.add_borrowed(&borrowed, materials.checkout)?;
        tree.add_git(materials)?;
        tree.seal(materials)?;
        Ok(tree)
    }

    fn write_all(&self) -> Result<()> {
        self.view.files().try_for_each(|path| self.write(path))?;
        let submodules = self.view.snapshot.of_kind(|kind| kind == Kind::Submodule);
        for submodule in submodules.filter(|path| !self.view.is_taken(path)) {
            fs::create_dir_all(self.files.join(submodule))?;
        }
        Ok(())
    }

    fn write_difference(&self, borrowed: &[&Borrowed]) -> Result<()> {
        let view = &self.view;
        let is_folder = |path: &Path| {
            view.has_folder(path) || borrowed.iter().any(|item| item.path.starts_with(path))
        };
        for path in view.edits.keys() {
            if view.has_file(path) {
                self.write(path)?;
            } else if view.snapshot.has_file(path) {
                white_out(&self.files, path, is_folder, |path| view.has_file(path))?;
            }
        }
        if borrowed.iter().any(|item| item.lent == Lent::BuildOutput) {
            let is_compiled = |path: &Path| {
                path.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known))
            };
            let mut stale =
                view.files().filter(|path| is_compiled(path) && !view.edits.contains_key(*path));
            stale.try_for_each(|path| self.write(path))?;
        }
        Ok(())
    }

    fn write(&self, path: &Path) -> Result<()> {
        interrupt::check()?;
        let kind = self.view.kind(path).context("no such file")?;
        let mut content: Box<dyn Read> = match self.view.edits.get(path) {
            None if kind != Kind::Link => Box::new(File::open(self.view.snapshot.source(path)?)?),
            _ => Box::new(Cursor::new(self.view.blob(path)?.context("no such file")?.bytes)),
        };
        put(&self.files.join(path), kind, &mut content)
            .with_context(|| format!("cannot write {} in {}", shown(path), shown(&self.files)))
    }

    fn add_borrowed(&self, borrowed: &[&Borrowed], checkout: &Path) -> Result<()> {
        for item in borrowed {
            let path = self.files.join(&item.path);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            match &item.lent {
                Lent::File => drop(fs::copy(checkout.join(&item.path), path)?),
                Lent::Link(target) => symlink(target, path)?,
                _ => fs::create_dir(path)?,
            }
        }
        Ok(())
    }

    fn add_git(&self, materials: &Materials<'_>) -> Result<()> {
        let git = self.files.join(".git");
        copy_folder(&materials.git.template, &git)?;
        let borrowed = materials.borrowed.iter();
        let exclude: String = borrowed.map(|item| format!("/{}\n", item.path.display())).collect();
        fs::write(git.join("info/exclude"), exclude + "__pycache__/\n")?;
        if self.form == Form::Overlay {
            PrivateGit::trust_the_snapshots_index(&git)?;
        } else if !git.join("index").exists() {
            fs::copy(self.view.snapshot.index(), git.join("index"))?;
        }
        Ok(())
    }

    /// Hands the tree to the sandbox's user, and notes how every file stands.
    fn seal(&mut self, materials: &Materials<'_>) -> Result<()> {
        let root = &self.files;
        let finish = |path: &Path| {
            if self.form == Form::Twin && !path.starts_with(".git") {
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
        // Change times come from a coarse clock. A write within the same tick would not show.
        let tracked = self.stamps.iter().filter(|(path, _)| !path.starts_with(".git"));
        let latest = tracked.map(|(_, stamp)| stamp.1).max().unwrap_or_default();
        for _ in 0..20 {
            let now = clock_gettime(ClockId::CLOCK_REALTIME_COARSE)?;
            if (now.tv_sec(), now.tv_nsec()) > latest {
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
        patch_of(&self.files, &base, self.survey(dropped)?, most, |old, new| old == new)
    }

    /// The paths that were written, removed or added.
    pub fn touched(&self, dropped: &Dropped<'_>) -> Result<Vec<PathBuf>> {
        let Effects { written, created, .. } = self.writes(dropped)?;
        Ok(written.into_iter().chain(created).collect())
    }

    /// `mounted` is the tree as a sandbox has it, before its command starts.
    pub fn watch(&self, mounted: &Path) -> Result<Watch> {
        let view = &self.view;
        let mut folders: Vec<&Path> = view.snapshot.folders().collect();
        // A folder of the snapshot's cannot be moved in an overlay. Reads matter in the changed
        // files and in prose; elsewhere, any one shows that the tests load this tree.
        if self.form == Form::Overlay && folders.len() > MOST_WATCHED {
            folders.sort_by_cached_key(|folder| folder.iter().count());
            folders.truncate(MOST_WATCHED);
            folders.extend(view.files().filter(|path| is_prose(path)).filter_map(Path::parent));
            folders.dedup();
        }
        folders.extend(view.edits.keys().flat_map(|path| path.ancestors().skip(1)));
        let mut folders = BTreeSet::from_iter(folders);
        folders.retain(|folder| view.has_folder(folder));
        Watch::start(mounted, folders)
    }

    /// What a test run did to the tree, even if it left every file as it found it.
    pub fn effects(&self, watch: Watch, dropped: &Dropped<'_>) -> Result<Effects> {
        let seen = watch.finish()?;
        let mut effects = self.writes(dropped)?;
        effects.written.extend(seen.moved);
        effects.read = seen.opened.unwrap_or_else(|| self.view.files().map(Into::into).collect());
        self.view.snapshot.ensure_intact(&effects.read)?;
        Ok(effects)
    }

    fn writes(&self, dropped: &Dropped<'_>) -> Result<Effects> {
        let Survey { kept, missing, new, oddities } = self.survey(dropped)?;
        Ok(Effects {
            written: kept.into_keys().chain(missing).collect(),
            created: new.into_keys().chain(oddities.into_iter().map(|(path, _)| path)).collect(),
            read: BTreeSet::new(),
        })
    }
}

fn put(to: &Path, kind: Kind, content: &mut dyn Read) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if kind == Kind::Link {
        let mut target = Vec::new();
        content.read_to_end(&mut target)?;
        return symlink(OsStr::from_bytes(&target), to);
    }
    let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
    io::copy(content, &mut OpenOptions::new().write(true).create_new(true).mode(mode).open(to)?)
        .map(drop)
}

fn copy_time(from: &Path, to: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
    let Ok(found) = fs::symlink_metadata(from) else {
        return Ok(());
    };
    let time = Timespec { tv_sec: found.mtime(), tv_nsec: found.mtime_nsec() };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, to, &times, AtFlags::SYMLINK_NOFOLLOW)?)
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
