//! The ignore rules, pinned: the base's `.gitignore` files and the user's own, never the agent's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Snapshot, View};

pub struct Ignores {
    by_folder: HashMap<PathBuf, Gitignore>,
    excludes: Gitignore,
}

fn rules(text: &str) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.trim_start_matches('\u{feff}').lines() {
        // git reads braces literally, and passes over a line that it cannot parse.
        let line = if line.contains('[') {
            line.into()
        } else {
            line.replace('{', "[{]").replace('}', "[}]")
        };
        let _ = builder.add_line(None, &line);
    }
    Ok(builder.build()?)
}

/// Whether an untracked folder keeps all of itself out of git, as those of husky, Meson and coverage
/// do. No commit would bring it. A Python package does not count: it could stand in for a module
/// without any tracked file naming it.
pub(super) fn ignores_itself(folder: &Path) -> bool {
    let file = folder.join(".gitignore");
    let is_short = file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 4096);
    let is_all = |text: String| {
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).eq(["*"])
    };
    let is_package = |entries: fs::ReadDir| {
        entries
            .flatten()
            .any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"__init__."))
    };
    is_short
        && fs::read_to_string(file).is_ok_and(is_all)
        && fs::read_dir(folder).is_ok_and(|entries| !is_package(entries))
}

impl Ignores {
    pub fn pin(snapshot: &Snapshot, excludes: &[u8]) -> Result<Self> {
        let view = View::of(snapshot);
        let files = snapshot.files_named(".gitignore");
        let by_folder = files
            .map(|path| Ok((path.parent().unwrap_or(path).to_owned(), rules(&view.text(path))?)));
        Ok(Self {
            by_folder: by_folder.collect::<Result<_>>()?,
            excludes: rules(&String::from_utf8_lossy(excludes))?,
        })
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let mut levels = path.ancestors().filter(|level| !level.as_os_str().is_empty());
        levels.any(|level| self.names(level, is_folder || level != path))
    }

    /// The nearest file that has a word on the path decides.
    fn names(&self, path: &Path, is_folder: bool) -> bool {
        let in_tree = path.ancestors().skip(1).filter_map(|folder| {
            Some((self.by_folder.get(folder)?, path.strip_prefix(folder).ok()?))
        });
        let mut answers = in_tree
            .chain([(&self.excludes, path)])
            .map(|(rules, path)| rules.matched(path, is_folder));
        answers.find(|answer| !answer.is_none()).is_some_and(|answer| answer.is_ignore())
    }
}
