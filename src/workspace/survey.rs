//! Finds how a folder differs from the view that it should hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::ignores::ignores_itself;
use super::layer::{is_opaque, is_whiteout};
use super::walk::{kind_of, walk};
use super::{Ignores, View};
use crate::policy::is_tool_cache;

const MOST_NEW_FILES: usize = 20_000;
const LONGEST_PATH: usize = 1024;

/// The untracked paths that are no part of a patch.
pub struct Dropped<'a> {
    pub ignores: &'a Ignores,
    /// Borrowed paths, invigil's own files, and what the tests leave behind on the base too.
    pub paths: BTreeSet<PathBuf>,
}

impl Dropped<'_> {
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        self.is_litter(path) || self.ignores.covers(path, is_folder)
    }

    /// Whether it is dropped whatever the ignore rules say.
    pub fn is_litter(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.paths.contains(above)) || is_tool_cache(path)
    }
}

/// What kind of folder is surveyed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ground<'a> {
    /// The user's own, in which nothing may be made readable.
    Checkout,
    Copy,
    /// An overlay's upper folder, with the paths that it began with.
    Upper(&'a [&'a Path]),
}

#[derive(Default)]
pub struct Survey {
    /// Tracked files that are there.
    pub kept: BTreeMap<PathBuf, Metadata>,
    pub missing: BTreeSet<PathBuf>,
    pub new: BTreeMap<PathBuf, Metadata>,
    pub oddities: Vec<(PathBuf, String)>,
    /// The outermost untracked paths that only the ignore rules keep out.
    pub ignored: Vec<PathBuf>,
}

pub fn survey(
    root: &Path,
    view: &View<'_>,
    dropped: &Dropped<'_>,
    ground: Ground<'_>,
) -> Result<Survey> {
    let unlock = |path: &Path, found: &Metadata| {
        let (mode, needed) =
            (found.permissions().mode(), if found.is_dir() { 0o500 } else { 0o400 });
        if ground != Ground::Checkout && !found.is_symlink() && mode & needed != needed {
            fs::set_permissions(root.join(path), Permissions::from_mode(mode | needed))?;
        }
        std::io::Result::Ok(())
    };
    unlock(Path::new(""), &fs::metadata(root)?)?;
    // Where only this folder counts, and no lower layer shows through.
    let (mut shadows, is_upper): (Vec<PathBuf>, _) = match ground {
        Ground::Upper(written) => (written.iter().map(Into::into).collect(), true),
        _ => (vec![PathBuf::new()], false),
    };
    let (mut survey, mut untracked) = (Survey::default(), 0);
    walk(root, |path, found| {
        let is_tracked = if found.is_dir() { view.has_folder(path) } else { view.has_file(path) };
        if is_upper && (view.has(path) || view.snapshot.has_folder(path)) {
            let merges = found.is_dir() && is_tracked && {
                unlock(path, found)?;
                !is_opaque(&root.join(path))?
            };
            shadows.extend((!merges).then(|| path.to_owned()));
        }
        if (is_upper && is_whiteout(found))
            || (!is_tracked && (path == Path::new(".git") || dropped.is_litter(path)))
        {
            return Ok(false);
        }
        let is_a_tools =
            || ground == Ground::Checkout && found.is_dir() && ignores_itself(&root.join(path));
        if !is_tracked && (dropped.ignores.covers(path, found.is_dir()) || is_a_tools()) {
            survey.ignored.push(path.into());
            return Ok(false);
        }
        untracked += usize::from(!is_tracked);
        if !is_tracked && untracked > MOST_NEW_FILES + 1 {
            return Ok(false);
        }
        let oddity = if !is_tracked && untracked > MOST_NEW_FILES {
            Some("one of more than 20,000 new files and folders")
        } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git")) {
            Some("a nested repository")
        } else if !is_tracked && path.as_os_str().len() > LONGEST_PATH {
            Some("a path longer than 1,024 bytes")
        } else if !found.is_dir() && kind_of(found).is_none() {
            Some("a pipe, socket or device")
        } else {
            None
        };
        if let Some(what) = oddity {
            survey.oddities.push((path.into(), what.into()));
            return Ok(false);
        }
        unlock(path, found)?;
        if is_tracked && !found.is_dir() {
            survey.kept.insert(path.into(), found.clone());
        } else if !found.is_dir() {
            survey.new.insert(path.into(), found.clone());
        }
        Ok(true)
    })?;
    let due = shadows.iter().flat_map(|shadow| view.below(shadow)).map(|(path, _)| path);
    survey.missing = due.filter(|path| !survey.kept.contains_key(*path)).map(Into::into).collect();
    Ok(survey)
}
