//! Shows a path of the host with its sockets and named pipes cut off.
//!
//! A read-only mount does not stop a command from connecting to a socket or opening a pipe, and
//! Landlock does so only on new kernels, and never below a writable folder such as `/tmp`.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::Result;
use rustix::fs::FileType;

use super::mounts::{READ_ONLY, Stage, attach, create, detach};

/// Returns a read-only mount with the same files as `tree`, through which no process of the host
/// can be reached.
pub fn without_sockets_and_pipes(tree: OwnedFd, stage: &mut Stage) -> Result<OwnedFd> {
    match FileType::from_raw_mode(rustix::fs::fstat(&tree)?.st_mode) {
        FileType::RegularFile => return Ok(tree),
        FileType::Directory => {}
        _ => return stage.file(""),
    }
    let folder = stage.place(&tree)?;
    // An overlay would not show the file systems that are mounted inside the folder.
    if !has_mounts_inside(&folder)?
        && let Ok(overlay) = overlay(&folder, stage)
    {
        return Ok(overlay);
    }
    cover_each(&folder, stage)?;
    detach(&folder, READ_ONLY)
}

/// The kernel finds a socket or a pipe by its inode, and an overlay has inodes of its own. That also
/// holds for a socket that the host makes later.
fn overlay(folder: &Path, stage: &mut Stage) -> io::Result<OwnedFd> {
    // Without an upper layer, an overlay needs two lower ones.
    let empty = stage.place(&create("tmpfs", &[], READ_ONLY)?)?;
    let layers = format!("{}:{}", folder.display(), empty.display());
    create("overlay", &[("lowerdir", &layers), ("userxattr", "")], READ_ONLY)
}

/// `folder` is on the stage, so its path has no character that the kernel's list would escape.
fn has_mounts_inside(folder: &Path) -> io::Result<bool> {
    let start = format!(" {}/", folder.display());
    Ok(memchr::memmem::find(&fs::read("/proc/self/mountinfo")?, start.as_bytes()).is_some())
}

/// Mounts an empty file over each socket and pipe that is below `top` now.
fn cover_each(top: &Path, stage: &mut Stage) -> Result<()> {
    let cover = |path: &Path, cover: OwnedFd| {
        let flags = libc::O_PATH | libc::O_NOFOLLOW;
        let target = File::options().read(true).custom_flags(flags).open(path);
        match target.and_then(|target| attach(&cover, target)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            covered => covered,
        }
    };
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        // A folder that cannot be listed may hold anything, and one that cannot be entered is of no use.
        let Ok(entries) = fs::read_dir(folder.join(".")) else {
            cover(&folder, create("tmpfs", &[], READ_ONLY)?)?;
            continue;
        };
        for entry in entries {
            let entry = entry?;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => pending.push(folder.join(entry.file_name())),
                Ok(kind) if kind.is_file() || kind.is_symlink() => {}
                _ => cover(&entry.path(), stage.file("")?)?,
            }
        }
    }
    Ok(())
}
