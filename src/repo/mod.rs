//! The only code that touches the user's repository.
//!
//! It uses the git command, which alone handles every kind of checkout: reftable, SHA-256, split
//! and sparse indexes, partial clones and content filters.

mod apply;
mod authorship;
mod branch;
mod catch_up;
mod endings;
mod export;
mod git;
mod history;
mod patch_file;
mod position;
mod private;
mod recorded;
mod settings;
mod trees;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use fs_err as fs;
use fs_err::os::unix::fs::lchown;

pub use apply::{Applied, Locked};
pub use endings::same_but_for_line_endings;
pub use export::{Difference, Entry, Exported};
use git::Git;
pub use history::Commit;
pub use patch_file::PatchFile;
pub use position::Position;
pub use private::PrivateGit;
pub use recorded::{Merge, RecordedTree};
pub use trees::{Trees, tree_of};

use crate::host::Host;
use crate::text::{Untrusted, shown};

#[derive(Clone)]
pub struct Repo {
    /// The working tree's real path.
    pub root: PathBuf,
    git_dir: PathBuf,
    /// Shared by all linked worktrees.
    pub common_dir: PathBuf,
    /// Where `HEAD` was when the repository was opened. A patch is applied only while it is there.
    pub opened_at: Position,
    /// The objects of each [`RecordedTree`], which git reads beside the repository's own.
    recorded_objects: Vec<PathBuf>,
    home: PathBuf,
    /// All of git's configuration, in its order, read when it is first needed.
    settings: OnceLock<Vec<(String, String)>>,
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Paths as git takes them with `-z`.
fn list_of<'a>(paths: impl Iterator<Item = &'a Path>) -> Vec<u8> {
    Vec::from_iter(paths.map(|path| path.as_os_str().as_bytes())).join(&0)
}

impl Repo {
    pub fn open(host: &Host, folder: &Path) -> Result<Self> {
        let repo = Self::at(&host.home, folder).map_err(|error| match crate::host::checkout_around(folder) {
            Some(_) => error,
            None => anyhow!(
                "{} is not in a git repository\nRun invigil in your project's checkout, or make one with `git init` and a commit.",
                shown(folder)
            ),
        })?;
        Ok(Self { opened_at: repo.position(), ..repo })
    }

    fn at(home: &Path, folder: &Path) -> Result<Self> {
        const OPTIONS: [&str; 3] = ["--show-toplevel", "--git-dir", "--git-common-dir"];
        let ask = |options: &[&str]| -> Result<Vec<u8>> {
            let mut lines = Git::new(home, folder).args(["rev-parse"]).args(options).output()?;
            lines.pop();
            Ok(lines)
        };
        let mut answers: Vec<PathBuf> =
            ask(&OPTIONS)?.split(|byte| *byte == b'\n').map(path_of).collect();
        if answers.len() != OPTIONS.len() {
            // One of the paths has a line break in it.
            answers = OPTIONS
                .iter()
                .map(|option| Ok(path_of(&ask(&[option])?)))
                .collect::<Result<_>>()?;
        }
        let real = |index: usize| fs::canonicalize(folder.join(&answers[index]));
        Ok(Self {
            root: real(0)?,
            git_dir: real(1)?,
            common_dir: real(2)?,
            opened_at: Position::default(),
            recorded_objects: Vec::new(),
            home: home.into(),
            settings: OnceLock::new(),
        })
    }

    fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Git {
        Git::new(&self.home, &self.root).also_reading(&self.recorded_objects).args(arguments)
    }

    /// Root hands what it writes in another user's checkout to that user.
    fn give(&self, path: &Path) -> io::Result<()> {
        if nix::unistd::geteuid().is_root() {
            let owner = fs::metadata(&self.root)?;
            // A set-group-id folder has already chosen the group.
            let folder = fs::metadata(path.parent().unwrap_or(path))?;
            let group = (folder.mode() & libc::S_ISGID == 0).then(|| owner.gid());
            lchown(path, Some(owner.uid()), group)?;
        }
        Ok(())
    }

    fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The id of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let found = self
            .git([
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{revision}^{{commit}}"),
            ])
            .text();
        found.map_err(|_| {
            let name = Untrusted::new(revision);
            if revision == "HEAD" {
                return anyhow!("this repository has no commits\nCommit the project first: git add -A && git commit");
            }
            let fetch = match revision.strip_prefix("origin/").map(Untrusted::new) {
                _ if revision.contains(['~', '^']) && self.is_shallow() => "--unshallow".into(),
                Some(branch) => format!("origin {branch}:refs/remotes/{name}"),
                None if revision.len() >= 40 => format!("origin {name}"),
                None => format!("origin {name}:{name}"),
            };
            anyhow!("there is no commit `{name}` in this repository\nIf the remote has it, run: git fetch {fetch}")
        })
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        match self.git(["merge-base", one, other]).text() {
            Ok(commit) => Ok(commit),
            Err(_) if self.is_shallow() => bail!(
                "this shallow clone lacks the commit where the base and the head part\nRun: git fetch --unshallow"
            ),
            Err(_) => bail!(
                "the base and the head share no history\nGive --base the branch that the head was made from."
            ),
        }
    }

    /// A regular file's bytes in a commit, or `None` if there is nothing at that path.
    pub fn file_in(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let listing = self.git(["ls-tree", commit, "--", path]).output()?;
        match listing.as_slice() {
            [] => Ok(None),
            [b'1', b'0', b'0', ..] => {
                self.git(["cat-file", "blob", &format!("{commit}:{path}")]).output().map(Some)
            }
            _ => bail!(
                "{path} is not a regular file\nCommit the file itself, or pass it with --policy."
            ),
        }
    }

    /// What `git status` lists, each with whether it is untracked.
    pub fn uncommitted(&self, in_background: bool) -> Result<Vec<(PathBuf, bool)>> {
        // git would otherwise start twenty threads, and take the cores from what is being waited for.
        let one_thread = if in_background { &["-c", "core.preloadIndex=false"][..] } else { &[] };
        // Another run's patch is then either all there or not at all.
        let _lock = self.lock()?;
        Ok(self
            .status(one_thread)?
            .into_iter()
            .map(|(path, code)| (path, code == *b"??"))
            .collect())
    }

    /// Each path with its two letters, for the index and for the working tree.
    fn status(&self, settings: &[&str]) -> Result<BTreeMap<PathBuf, [u8; 2]>> {
        let status = self
            .git(settings)
            .args([
                "status",
                "--porcelain",
                "-z",
                "--no-renames",
                "--untracked-files=all",
                "--ignore-submodules=untracked",
            ])
            .output()?;
        Ok(fields(&status)
            .filter_map(|entry| Some((path_of(entry.get(3..)?), *entry.first_chunk()?)))
            .collect())
    }

    /// Whether the user's index has this file. If git cannot say, it counts as tracked.
    pub fn tracks(&self, path: &Path) -> bool {
        !self.git(["ls-files", "--"]).args([path]).output().is_ok_and(|listed| listed.is_empty())
    }

    /// Tracked files that a sparse checkout leaves out on purpose.
    pub fn left_out(&self) -> Result<Vec<PathBuf>> {
        let as_flag = |_| self.git(["config", "--bool", "core.sparseCheckout"]).text().ok();
        if self.setting("core.sparseCheckout").and_then(as_flag).as_deref() != Some("true") {
            return Ok(Vec::new());
        }
        let listing = self.git(["ls-files", "-t", "-z"]).output()?;
        Ok(fields(&listing).filter_map(|entry| entry.strip_prefix(b"S ")).map(path_of).collect())
    }

    /// The repository's object folder, and those it borrows from.
    fn object_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = vec![
            self.common_dir
                .join("objects")
                .canonicalize()
                .context("the repository has no objects")?,
        ];
        folders.extend(self.recorded_objects.clone());
        let mut next = 0;
        while let Some(folder) = folders.get(next).cloned() {
            let listed = fs::read(folder.join("info/alternates")).unwrap_or_default();
            for line in listed.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let other = folder.join(path_of(line)).canonicalize().ok();
                folders.extend(
                    other.filter(|other| other.join("pack").is_dir() && !folders.contains(other)),
                );
            }
            next += 1;
        }
        Ok(folders)
    }
}
