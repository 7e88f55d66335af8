//! One folder of a snapshot, in the form that overlayfs stacks.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use fs_err as fs;
use rustix::fs::{CWD, FileType, Mode};

use super::listing::Listing;
use super::moment::{Moment, changed};
use super::walk::is_absent;
use super::{Held, Scratch, Shelf, walk};
use crate::text::shown;

const FILES: &str = "files";
const INDEX: &str = "index";
const LISTING: &str = "listing";
/// Holds the time after which nothing in the layer may change.
const SEAL: &str = "seal";

pub struct Layer {
    pub held: Held,
    pub sealed: Option<Moment>,
}

impl Layer {
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        let folder = scratch.place("base");
        fs::create_dir_all(folder.join(FILES))?;
        Ok(Self { held: folder.into(), sealed: None })
    }

    pub fn files(&self) -> PathBuf {
        self.held.path.join(FILES)
    }

    /// A sealed layer keeps it where a sandbox's git will look, so that no tree has to copy it.
    pub fn index(&self) -> PathBuf {
        let folder =
            if self.is_sealed() { self.files().join(".git") } else { self.held.path.clone() };
        folder.join(INDEX)
    }

    pub fn is_sealed(&self) -> bool {
        self.sealed.is_some()
    }

    /// What cannot be looked at counts, so that a lower layer's older file is not taken for it.
    pub fn has(&self, path: &Path) -> bool {
        !fs::symlink_metadata(self.files().join(path)).is_err_and(|error| is_absent(&error))
    }

    /// Hands the files to the sandbox's user, and puts the layer on the shelf for good.
    pub fn shelve(
        self,
        shelf: &Shelf<'_>,
        name: &str,
        listing: &Listing,
        scratch: &Scratch,
    ) -> Result<Self> {
        let (files, folder) = (self.files(), &self.held.path);
        fs::create_dir(files.join(".git"))?;
        fs::rename(self.index(), files.join(".git").join(INDEX))?;
        if scratch.identity.must_give() {
            scratch.give(&files)?;
            walk(&files, |path, _| Ok(scratch.give(&files.join(path)).map(|()| true)?))?;
        }
        fs::write(folder.join(LISTING), listing.as_bytes())?;
        let sealed = changed(&fs::metadata(folder.join(LISTING))?);
        fs::write(folder.join(SEAL), serde_json::to_vec(&sealed)?)?;
        Ok(Self { held: shelf.put(name, self.held), sealed: Some(sealed) })
    }

    /// `None` if there is no such layer, or it was damaged and is now discarded.
    pub fn find(shelf: &Shelf<'_>, name: &str) -> Option<Self> {
        let held = shelf.find(name)?;
        let seal = fs::read(held.path.join(SEAL)).unwrap_or_default();
        #[allow(clippy::disallowed_methods, reason = "invigil's own cache")]
        let layer = Self { held, sealed: serde_json::from_slice(&seal).ok() };
        if layer.is_sealed()
            && [layer.index(), layer.held.path.join(LISTING)]
                .iter()
                .all(|file| layer.is_intact(file))
        {
            return Some(layer);
        }
        drop(layer);
        shelf.discard(name);
        None
    }

    pub fn listing(&self) -> Option<Listing> {
        Listing::from_bytes(fs::read(self.held.path.join(LISTING)).ok()?)
    }

    fn is_intact(&self, file: &Path) -> bool {
        fs::symlink_metadata(file).is_ok_and(|found| Some(changed(&found)) <= self.sealed)
    }

    /// Whether nothing was added, removed or renamed in any of these folders that it has. A folder
    /// that has gone shows in its parent.
    pub fn has_intact<'a>(&self, mut folders: impl Iterator<Item = &'a Path>) -> bool {
        let files = self.files();
        folders.all(|folder| match fs::symlink_metadata(files.join(folder)) {
            Ok(found) => Some(changed(&found)) <= self.sealed,
            Err(error) => is_absent(&error) && !folder.as_os_str().is_empty(),
        })
    }

    /// Makes the next run discard it.
    pub fn break_seal(&self) {
        let _ = fs::remove_file(self.held.path.join(SEAL));
    }

    /// Work that tells whether every file is as it was sealed. It takes as long as `git status`.
    pub fn audit(&self) -> impl FnOnce() -> bool + Send + use<> {
        let (files, sealed) = (self.files(), self.sealed);
        move || {
            let mut is_intact = true;
            let walked = walk(&files, |_, found| {
                is_intact &= Some(changed(found)) <= sealed;
                Ok(is_intact)
            });
            walked.is_ok() && is_intact
        }
    }

    /// Breaks the seal, and gives the error that ends this run.
    pub fn damaged(&self) -> anyhow::Error {
        self.break_seal();
        anyhow!(
            "something has changed the cached files in {}\nRun this again, and they will be written afresh.",
            shown(&self.held.path)
        )
    }

    pub fn ensure_seal(&self) -> Result<()> {
        ensure!(!self.is_sealed() || self.held.path.join(SEAL).exists(), self.damaged());
        Ok(())
    }

    pub fn source(&self, path: &Path) -> Result<PathBuf> {
        let file = self.files().join(path);
        ensure!(!self.is_sealed() || self.is_intact(&file), self.damaged());
        Ok(file)
    }
}

/// Hides a file of the lower layers, and any folder that its going leaves empty. `is_folder` and
/// `is_file` tell what the finished stack is to have.
pub fn white_out(
    layer: &Path,
    file: &Path,
    is_folder: impl Fn(&Path) -> bool,
    is_file: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    let gone = file.ancestors().take_while(|path| !path.as_os_str().is_empty() && !is_folder(path));
    // What takes its place in this layer hides it already.
    let Some(path) = gone.last().filter(|path| !is_file(path)).map(|path| layer.join(path)) else {
        return Ok(());
    };
    fs::create_dir_all(path.parent().unwrap_or(layer))?;
    match rustix::fs::mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0) {
        Ok(()) | Err(rustix::io::Errno::EXIST) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

pub fn is_whiteout(found: &Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

/// Whether a folder was removed and made again, and so shows nothing of the lower layers.
pub fn is_opaque(folder: &Path) -> Result<bool> {
    let mut value = [0; 1];
    match rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]) {
        Ok(_) => Ok(value == *b"y"),
        Err(rustix::io::Errno::NODATA) => Ok(false),
        Err(error) => Err(anyhow!("cannot read the attributes of {}: {error}", shown(folder))),
    }
}
