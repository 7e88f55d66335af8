//! Commits and merges that invigil makes for its own use. Their objects stay out of the repository.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::export::export_difference;
use super::{Difference, Git, Repo, fields, list_of, path_of};
use crate::sandbox::Size;
use crate::text::{listed, shown};

const OBJECTS: &str = "objects";
const DESCRIPTION: &str = "tree.json";
const SCHEMA: u32 = 1;

/// A checkout as it once stood, as a commit on top of its `HEAD`. It is kept in a folder of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedTree {
    schema: u32,
    /// The same files on the same `HEAD` always give the same id. With no change it is `head`.
    pub commit: String,
    pub head: String,
    /// The untracked paths that it was made without.
    pub left_out: Vec<OsString>,
    #[serde(skip)]
    folder: PathBuf,
}

pub enum Merge {
    /// What the merged tree has where it differs from the base.
    Clean(Difference),
    Conflict(Vec<PathBuf>),
}

impl RecordedTree {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(DESCRIPTION);
        #[allow(clippy::disallowed_methods, reason = "invigil's own record")]
        let tree: Self = serde_json::from_slice(&fs::read(&file)?)
            .with_context(|| format!("{} is damaged", shown(&file)))?;
        ensure!(tree.schema == SCHEMA, "{} is in a newer format\nUpgrade invigil.", shown(&file));
        Ok(Self { folder: fs::canonicalize(folder)?, ..tree })
    }

    /// Where a tree that is kept in `folder` has its git objects.
    pub fn objects_in(folder: &Path) -> PathBuf {
        folder.join(OBJECTS)
    }

    /// Describes another commit in `folder`, with the same paths left out. No object is copied.
    pub fn restated(&self, head: &str, commit: &str, folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder.join(OBJECTS))?;
        Self { head: head.into(), commit: commit.into(), ..self.clone() }.save(folder)
    }

    fn save(&self, folder: &Path) -> Result<Self> {
        fs::write(folder.join(DESCRIPTION), serde_json::to_vec(self)?)?;
        Self::open(folder)
    }

    /// Commits the git tree `files` on top of `head`.
    pub(super) fn commit_on(head: &str, files: &str, git: Git) -> Result<String> {
        let message = ["commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", "-p", head, files];
        git.anonymous().args(message).text()
    }

    pub fn copy_to(&self, folder: &Path) -> Result<Self> {
        let mut pending = vec![PathBuf::new()];
        while let Some(below) = pending.pop() {
            fs::create_dir_all(folder.join(&below))?;
            for entry in fs::read_dir(self.folder.join(&below))? {
                let entry = entry?;
                let path = below.join(entry.file_name());
                if entry.file_type()?.is_dir() {
                    pending.push(path);
                } else {
                    fs::copy(entry.path(), folder.join(path))?;
                }
            }
        }
        Self::open(folder)
    }
}

impl Repo {
    /// The same repository, in which the tree's commit can be read too.
    pub fn with(&self, tree: &RecordedTree) -> Self {
        let mut repo = self.clone();
        repo.recorded_objects.push(tree.folder.join(OBJECTS));
        repo
    }

    /// An id that depends on the commit's files alone.
    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.git(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")])
            .text()
    }

    /// `git`, writing its objects into `objects`, and reading the repository's as well.
    pub(super) fn writing_to(&self, objects: &Path, git: Git) -> Git {
        let own = self.common_dir.join(OBJECTS);
        let others = [&own].into_iter().chain(&self.recorded_objects);
        git.env("GIT_OBJECT_DIRECTORY", objects).also_reading(others)
    }

    /// Records what `git status` lists on top of `HEAD`, in the new `folder`. The user's
    /// index is only read. `is_unwanted` is asked about each untracked file.
    pub fn record_tree(
        &self,
        folder: &Path,
        most: Size,
        is_unwanted: &dyn Fn(&Path) -> bool,
    ) -> Result<RecordedTree> {
        // Another run's patch is then either all there or not at all.
        let _lock = self.lock()?;
        let head = &self.commit("HEAD")?;
        let (mut changed, mut removed, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (path, code) in self.status(&[])? {
            let is_repository = self.has_submodule(&path);
            match &code {
                b"??" if is_repository || is_unwanted(&path) => left_out.push(path.into()),
                // The file may still be there, and ignored from now on.
                b"D " => removed.push(path),
                _ if is_repository => {
                    let inner = Self::at(&self.home, &self.root.join(&path))?.status(&[])?;
                    ensure!(
                        inner.values().all(|code| code == b"??"),
                        "the submodule {} has uncommitted changes\nCommit or stash them there.",
                        shown(&path)
                    );
                    changed.push(path);
                }
                _ => changed.push(path),
            }
        }
        self.ensure_within(most, &changed)?;

        let (objects, index) = (folder.join(OBJECTS), folder.join("index"));
        fs::create_dir_all(&objects)?;
        let git = || self.writing_to(&objects, self.git_aside(&index, &self.root));
        let mut commit = head.to_owned();
        if !changed.is_empty() || !removed.is_empty() {
            git().args(["read-tree", head]).output()?;
            // A path that has become a folder is no file any more.
            let is_folder = |path: &PathBuf| {
                let full = self.root.join(path);
                full.is_dir() && !full.is_symlink() && !self.has_submodule(path)
            };
            let is_below_a_link = |path: &PathBuf| {
                path.ancestors().skip(1).any(|above| self.root.join(above).is_symlink())
            };
            removed.extend(changed.extract_if(.., |path| is_folder(path) || is_below_a_link(path)));
            for (options, paths) in
                [(&["--force-remove"][..], removed), (&["--add", "--remove", "--replace"], changed)]
            {
                let update = git().args(["update-index", "-z"]).args(options).args(["--stdin"]);
                update.input(list_of(paths.iter().map(PathBuf::as_path))).output()?;
            }
            let tree = git().args(["write-tree"]).text()?;
            commit = RecordedTree::commit_on(head, &tree, git())?;
            fs::remove_file(index)?;
        }
        let tree = RecordedTree {
            schema: SCHEMA,
            commit,
            head: head.into(),
            left_out,
            folder: PathBuf::new(),
        };
        tree.save(folder)
    }

    fn ensure_within(&self, most: Size, files: &[PathBuf]) -> Result<()> {
        let size = |path| fs::symlink_metadata(self.root.join(path)).map_or(0, |found| found.len());
        let mut sizes: Vec<(u64, &PathBuf)> = files.iter().map(|path| (size(path), path)).collect();
        sizes.sort();
        ensure!(
            sizes.iter().map(|(size, _)| size).sum::<u64>() <= most.0,
            "the uncommitted files take more than {most}. The largest are:{}\nHave git ignore them, or allow more with --max-patch.",
            listed(sizes.iter().rev().take(3).map(|(_, path)| shown(path)))
        );
        Ok(())
    }

    /// Merges `head` into `base`, and writes the files that differ from `base` into `scratch/files`.
    pub fn export_merged(&self, base: &str, head: &str, scratch: &Path) -> Result<Merge> {
        let [index, files, objects] = ["index", "files", OBJECTS].map(|name| scratch.join(name));
        [&files, &objects].into_iter().try_for_each(fs::create_dir_all)?;
        let ask = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head];
        let (is_clean, answer) = self
            .writing_to(&objects, self.git(ask))
            .answer()
            .context("cannot merge, which takes git 2.38 or later")?;
        let mut answer = fields(&answer);
        let tree = answer.next().context("git gave no merged tree")?;
        if !is_clean {
            return Ok(Merge::Conflict(answer.map(path_of).collect()));
        }
        let git = || self.writing_to(&objects, self.git_aside(&index, &files));
        git().args(["read-tree", str::from_utf8(tree)?]).output()?;
        export_difference(&git, base).map(Merge::Clean)
    }
}
