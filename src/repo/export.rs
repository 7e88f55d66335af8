//! Writes commits out as working-tree files, through the user's filters, leaving the repository as it is.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::{Git, Repo, fields, path_of};
use crate::judge::Kind;
use crate::text::shown;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    /// The git object's id.
    pub object: String,
}

/// Files, links and submodules, by path.
pub type Exported = BTreeMap<PathBuf, Entry>;

impl Repo {
    /// git with an index and a working tree of our own. The user's settings for the index would
    /// write into `.git`, or leave files out.
    pub(super) fn git_aside(&self, index: &Path, work_tree: &Path) -> Git {
        let settings = [
            "core.splitIndex=false",
            "core.sparseCheckout=false",
            "index.sparse=false",
            "core.symlinks=true",
            "core.untrackedCache=false",
            "core.ignoreCase=false",
        ];
        Git::new(&self.home, work_tree)
            .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_INDEX_FILE", index)
    }

    /// Writes all of `commit` into `folder`, with the submodules that the checkout has.
    pub fn export(&self, commit: &str, folder: &Path, index: &Path) -> Result<Exported> {
        fs::create_dir_all(folder)?;
        let git = || self.git_aside(index, folder);
        git().args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]).output()?;
        let mut entries = staged(git())?;
        let submodules: Vec<_> = entries
            .iter()
            .filter(|(_, entry)| entry.kind == Kind::Submodule)
            .map(|(path, entry)| (path.clone(), entry.object.clone()))
            .collect();
        for (number, (path, commit)) in submodules.into_iter().enumerate() {
            let checkout = self.root.join(&path);
            if !checkout.join(".git").exists() {
                continue;
            }
            let inner = Repo::at(&self.home, &checkout)
                .and_then(|repo| repo.export(&commit, &folder.join(&path), &index.with_added_extension(number.to_string())))
                .with_context(|| format!("cannot read the submodule {}; run `git submodule update --init --recursive`", shown(&path)))?;
            entries.extend(inner.into_iter().map(|(below, entry)| (path.join(below), entry)));
        }
        Ok(entries)
    }

    /// What `head` has where it differs from `base`, written into `scratch/files`.
    pub fn export_head(
        &self,
        base: &str,
        head: &str,
        scratch: &Path,
    ) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
        let (index, files) = (scratch.join("index"), scratch.join("files"));
        fs::create_dir_all(&files)?;
        let git = || self.git_aside(&index, &files);
        git().args(["read-tree", head]).output()?;
        export_difference(&git, base)
    }

    /// The same for `base` with a patch applied. The new objects stay in `scratch`.
    pub fn export_patched(
        &self,
        base: &str,
        patch: Vec<u8>,
        scratch: &Path,
    ) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
        let (index, files, objects) =
            (scratch.join("index"), scratch.join("files"), scratch.join("objects"));
        fs::create_dir_all(&files)?;
        fs::create_dir_all(objects.join("info"))?;
        fs::write(
            objects.join("info/alternates"),
            self.common_dir.join("objects").as_os_str().as_bytes(),
        )?;
        let git = || self.git_aside(&index, &files).env("GIT_OBJECT_DIRECTORY", &objects);
        git().args(["read-tree", base]).output()?;
        if !patch.trim_ascii().is_empty() {
            let applied =
                git().args(["apply", "--cached", "--whitespace=nowarn"]).input(patch).output();
            applied.map_err(|error| anyhow!("the patch does not apply to the base: {error}\nGive --base the commit that it was made against."))?;
        }
        export_difference(&git, base)
    }
}

fn export_difference(
    git: &dyn Fn() -> Git,
    base: &str,
) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
    let mut entries = staged(git())?;
    let names = git()
        .args([
            "diff-index",
            "--cached",
            "--name-only",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
            base,
        ])
        .output()?;
    let changed: BTreeMap<_, _> = fields(&names)
        .map(path_of)
        .map(|path| (entries.remove(&path), path))
        .map(|(entry, path)| (path, entry))
        .collect();
    let present = changed.iter().filter(|(_, entry)| entry.is_some());
    let list: Vec<&[u8]> = present.map(|(path, _)| path.as_os_str().as_bytes()).collect();
    git().args(["checkout-index", "-z", "--stdin"]).input(list.join(&0)).output()?;
    Ok(changed)
}

fn staged(git: Git) -> Result<Exported> {
    let listing = git.args(["ls-files", "--stage", "-z"]).output()?;
    let entry = |line: &[u8]| {
        let tab = line.iter().position(|byte| *byte == b'\t')?;
        let mut words = str::from_utf8(&line[..tab]).ok()?.split(' ');
        let mode = u32::from_str_radix(words.next()?, 8).ok()?;
        let kind = [Kind::File, Kind::Executable, Kind::Link, Kind::Submodule]
            .into_iter()
            .find(|kind| kind.git_mode() == mode)?;
        Some((path_of(&line[tab + 1..]), Entry { kind, object: words.next()?.into() }))
    };
    fields(&listing)
        .map(|line| entry(line).context("git listed a file in a form that invigil does not know"))
        .collect()
}
