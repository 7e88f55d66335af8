//! A host folder that takes writes and keeps none: an overlay, or else a stand-in for one.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::mounts::{Stage, create, detach};
use super::{Fallback, USER_ID};

/// A layer holds either `upper`, the difference from the host's folder, or `whole`, a full copy.
const UPPER: &str = "upper";
const WHOLE: &str = "whole";

pub fn mount(trees: &[OwnedFd], fallback: Fallback, stage: &mut Stage) -> Result<OwnedFd> {
    let paths = trees.iter().map(|tree| stage.place(tree)).collect::<io::Result<Vec<_>>>()?;
    let [lower, layer, warm @ ..] = paths.as_slice() else {
        bail!("no source");
    };
    let warm_part = |name| warm.first().map(|path| path.join(name)).filter(|path| path.exists());
    let warm_copy = warm_part(WHOLE);

    // An overlay keeps each file's owner, so it is of no use for writing to another user's folder.
    if warm_copy.is_none()
        && fs::metadata(lower)?.uid() == USER_ID
        && let Ok(tree) = overlay(lower, warm_part(UPPER).as_deref(), layer)
    {
        return Ok(tree);
    }
    let whole = layer.join(WHOLE);
    match (fallback, warm_copy) {
        (Fallback::ReadOnly, _) => return detach(lower, 0),
        (Fallback::Empty, None) => fs::create_dir(&whole)?,
        (_, warm_copy) => {
            copy(warm_copy.as_ref().unwrap_or(lower), &whole).context("cannot copy it")?
        }
    }
    detach(&whole, 0)
}

fn overlay(lower: &Path, warm: Option<&Path>, layer: &Path) -> io::Result<OwnedFd> {
    let (upper, work) = (layer.join(UPPER), layer.join("work"));
    fs::create_dir(&upper)?;
    fs::create_dir(&work)?;
    let lowers: Vec<_> = warm.into_iter().chain([lower]).map(Path::to_string_lossy).collect();
    let options = [
        ("lowerdir", &*lowers.join(":")),
        ("upperdir", &upper.to_string_lossy()),
        ("workdir", &work.to_string_lossy()),
        ("userxattr", ""),
        // Otherwise unmounting syncs the whole disk, for data that is about to be deleted.
        ("volatile", ""),
    ];
    create("overlay", &options, libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV)
}

/// Keeps modification times, by which build tools tell what is fresh.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        let found = fs::symlink_metadata(&from)?;
        if found.is_symlink() {
            symlink(fs::read_link(&from)?, &to)?;
        } else if found.is_dir() {
            fs::create_dir(&to)?;
            for entry in fs::read_dir(&from)? {
                let name = entry?.file_name();
                pending.push((from.join(&name), to.join(&name)));
            }
        } else if found.is_file() {
            match fs::copy(&from, &to) {
                // A lock file of another user's: the command could not have read it either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => continue,
                copied => copied?,
            };
            File::open(&to)?.set_modified(found.modified()?)?;
        }
    }
    Ok(())
}
