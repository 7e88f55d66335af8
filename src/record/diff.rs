//! Draws a patch as a diff that `git apply` takes. git2 does it in memory, apart from any repository.

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use git2::{Config, DiffFormat, DiffOptions, Index, IndexEntry, IndexTime, Odb, Repository};

use super::FileChange;
use crate::judge::{Blob, Change, Kind, Patch};
use crate::text::{Untrusted, counted, shown};

pub fn files(patch: &Patch) -> Result<Vec<FileChange>> {
    let file = |change: &Change| {
        let (added, removed) = line_counts(change)?;
        Ok(FileChange { path: shown(&change.path), added, removed })
    };
    patch.changes.iter().map(file).collect()
}

/// "2 files  +3 -1".
pub fn summary(patch: &Patch) -> Result<String> {
    let files = files(patch)?;
    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    let what = match &files[..] {
        [file] => file.path.to_string(),
        _ => counted(files.len(), "file"),
    };
    Ok(format!("{what}  +{added} -{removed}"))
}

fn compared(change: &Change) -> Result<git2::Patch<'_>> {
    let [old, new] =
        [&change.old, &change.new].map(|side| side.as_ref().map_or(&[][..], |blob| &blob.bytes));
    Ok(git2::Patch::from_buffers(old, None, new, None, None)?)
}

/// Lines added and removed. Both are 0 for a binary file.
fn line_counts(change: &Change) -> Result<(usize, usize)> {
    let (_, added, removed) = compared(change)?.line_stats()?;
    Ok((added, removed))
}

/// A line of a diff.
#[derive(Clone, Debug)]
pub struct DiffLine {
    /// Its number in the old version and in the new. An unchanged line has both.
    pub numbers: [Option<usize>; 2],
    pub text: Untrusted,
}

/// Each run of changed lines, with a few around it. A binary file has none.
pub fn hunks(change: &Change) -> Result<Vec<Vec<DiffLine>>> {
    let diff = compared(change)?;
    let line = |hunk: usize, at: usize| {
        let line = diff.line_in_hunk(hunk, at)?;
        let numbers = [line.old_lineno(), line.new_lineno()].map(|it| it.map(|it| it as usize));
        let text = line.content().strip_suffix(b"\n").unwrap_or(line.content());
        let text = Untrusted::from_bytes(text.strip_suffix(b"\r").unwrap_or(text));
        // The others only remark on the end of the file.
        anyhow::Ok(['+', '-', ' '].contains(&line.origin()).then_some(DiffLine { numbers, text }))
    };
    let hunk = |hunk: usize| {
        (0..diff.num_lines_in_hunk(hunk)?).filter_map(|at| line(hunk, at).transpose()).collect()
    };
    (0..diff.num_hunks()).map(hunk).collect()
}

pub fn render(patch: &Patch) -> Result<Vec<u8>> {
    let objects = Odb::new()?;
    objects.add_new_mempack_backend(1)?;
    let repository = Repository::from_odb(objects)?;
    // Otherwise git2 reads `$HOME/.gitconfig`, which under sudo is root's and out of reach.
    repository.set_config(&Config::new()?)?;
    let (mut old, mut new) = (Index::new()?, Index::new()?);
    let mut text = Vec::new();
    for change in &patch.changes {
        for (index, side) in [(&mut old, &change.old), (&mut new, &change.new)] {
            if let Some(blob) = side {
                // git2 refuses a few names that Linux allows, such as `git~1`. The stored patch has them.
                if index.add(&entry(&repository, change, blob)?).is_err() {
                    text.extend(format!("# not shown: {}\n", shown(&change.path)).bytes());
                }
            }
        }
    }
    let mut options = DiffOptions::new();
    options.show_binary(true).id_abbrev(40).old_prefix("a/").new_prefix("b/");
    repository.diff_index_to_index(&old, &new, Some(&mut options))?.print(
        DiffFormat::Patch,
        |_, _, line| {
            text.extend(['+', '-', ' '].contains(&line.origin()).then_some(line.origin() as u8));
            text.extend(line.content());
            true
        },
    )?;
    Ok(text)
}

fn entry(repository: &Repository, change: &Change, blob: &Blob) -> Result<IndexEntry> {
    let (id, mode) = match blob.kind {
        Kind::Submodule => (
            repository.blob(&[b"Subproject commit ", &*blob.bytes, b"\n"].concat())?,
            Kind::File.git_mode(),
        ),
        kind => (repository.blob(&blob.bytes)?, kind.git_mode()),
    };
    let never = IndexTime::new(0, 0);
    let path = change.path.as_os_str().as_bytes().to_vec();
    Ok(IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: blob.bytes.len() as u32,
        id,
        flags: 0,
        flags_extended: 0,
        path,
    })
}
