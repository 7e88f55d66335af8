//! Makes the `.git` that a sandbox gets. The host never reads one back.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::{Git, Repo, fields, list_of, path_of};

/// Where a sandbox sees the user's object folders, numbered from 0.
const OBJECTS_INSIDE: &str = "/run/invigil/objects";
/// How much history is copied where the user's object folders cannot be lent.
const MOST_COPIED_COMMITS: usize = 250;

/// A repository with no working tree, to be copied into each workspace.
pub struct PrivateGit {
    pub template: PathBuf,
    /// The object folders that it borrows: their place in the sandbox, and on the host.
    pub objects: Vec<(PathBuf, PathBuf)>,
}

/// git with none of the user's configuration, as it will be in the sandbox.
pub(super) fn plain_git(git_dir: &Path, work_tree: &Path) -> Git {
    Git::new(Path::new("/nonexistent"), work_tree)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_DIR", git_dir)
        .env("GIT_WORK_TREE", work_tree)
}

impl Repo {
    fn empty_git(&self, template: &Path, sha256: bool) -> Result<()> {
        for folder in ["objects/info", "refs/heads", "info"] {
            fs::create_dir_all(template.join(folder))?;
        }
        let format = if sha256 {
            "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
        } else {
            ""
        };
        let autocrlf =
            self.setting("core.autocrlf").filter(|value| value.chars().all(char::is_alphanumeric));
        let config = format!(
            "[core]\n\tautocrlf = {}\n{format}[user]\n\tname = agent\n\temail = agent@invigil.invalid\n[gc]\n\tauto = 0\n",
            autocrlf.as_deref().unwrap_or("false")
        );
        fs::write(template.join("config"), config)?;
        Ok(fs::write(template.join("HEAD"), "ref: refs/heads/main\n")?)
    }

    /// The base and its history, but no index. Every other object of the user's can be read too.
    pub fn private_with_history(&self, commit: &str, template: PathBuf) -> Result<PrivateGit> {
        let git = self.private_borrowing(commit, template, self.object_folders()?)?;
        if self.is_shallow() {
            fs::copy(self.common_dir.join("shallow"), git.template.join("shallow"))?;
        }
        Ok(git)
    }

    /// Whether `HEAD` is elsewhere than `commit`, or a ref or a reflog has a commit made on top of it.
    pub fn has_commits_after(&self, commit: &str) -> bool {
        let not_before = format!("^{commit}");
        let later = ["rev-list", "-n1", "--ancestry-path", "--all", "--reflog", &not_before, "--"];
        // If git cannot tell, as with a broken ref, there may be some.
        self.opened_at.commit != commit
            || !self.git(later).output().is_ok_and(|found| found.is_empty())
    }

    /// The base and its recent history, packed into the new folder `objects`, and no other object.
    pub fn private_up_to(
        &self,
        commit: &str,
        template: PathBuf,
        objects: &Path,
    ) -> Result<PrivateGit> {
        fs::create_dir_all(objects.join("pack"))?;
        let most = format!("--max-count={MOST_COPIED_COMMITS}");
        let list =
            |options: &[&str]| self.git(["rev-list", &most]).args(options).args([commit, "--"]);
        // A partial clone lacks the files of old commits, and they are not worth fetching.
        let wanted = list(&["--objects", "--no-object-names", "--missing=allow-any"]).output()?;
        let pack = self.git(["pack-objects", "-q", "--window=0", "--compression=1"]);
        self.writing_to(objects, pack).args([objects.join("pack/pack")]).input(wanted).output()?;

        let git = self.private_borrowing(commit, template, vec![objects.into()])?;
        let graph = list(&["--parents"]).text()?;
        let commits =
            Vec::from_iter(graph.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))));
        let copied = BTreeSet::from_iter(commits.iter().map(|(id, _)| *id));
        // In a shallow clone git lists the oldest commits with no parents.
        let is_cut_off = |parents: &str| match parents {
            "" => self.is_shallow(),
            parents => !parents.split(' ').all(|parent| copied.contains(parent)),
        };
        let oldest = commits.iter().filter(|(_, parents)| is_cut_off(parents));
        let shallow: String = oldest.map(|(id, _)| format!("{id}\n")).collect();
        if !shallow.is_empty() {
            fs::write(git.template.join("shallow"), shallow)?;
        }
        Ok(git)
    }

    fn private_borrowing(
        &self,
        commit: &str,
        template: PathBuf,
        folders: Vec<PathBuf>,
    ) -> Result<PrivateGit> {
        self.empty_git(&template, commit.len() == 64)?;
        fs::write(template.join("refs/heads/main"), format!("{commit}\n"))?;
        let objects: Vec<_> = folders
            .into_iter()
            .enumerate()
            .map(|(number, folder)| (Path::new(OBJECTS_INSIDE).join(number.to_string()), folder))
            .collect();
        let alternates: String =
            objects.iter().map(|(inside, _)| format!("{}\n", inside.display())).collect();
        fs::write(template.join("objects/info/alternates"), alternates)?;
        Ok(PrivateGit { template, objects })
    }

    /// One commit of `files` from `folder`, and no other object.
    pub fn private_alone<'a>(
        &self,
        folder: &Path,
        files: impl Iterator<Item = &'a Path>,
        template: PathBuf,
    ) -> Result<PrivateGit> {
        self.empty_git(&template, false)?;
        let git = || plain_git(&template, folder);
        git().args(["update-index", "--add", "-z", "--stdin"]).input(list_of(files)).output()?;
        let tree = git().args(["write-tree"]).text()?;
        let commit = git().args(["commit-tree", "-m", "Base", &tree]).text()?;
        fs::write(template.join("refs/heads/main"), commit + "\n")?;
        Ok(PrivateGit { template, objects: Vec::new() })
    }
}

impl PrivateGit {
    /// Through an overlay a file has the time and size that it was written with, but not the owner.
    pub fn trust_the_snapshots_index(git_dir: &Path) -> io::Result<()> {
        let mut config = fs::File::options().append(true).open(git_dir.join("config"))?;
        config.write_all(b"[core]\n\tcheckStat = minimal\n\ttrustctime = false\n")
    }

    /// Makes `git status` clean and quick in a tree that no sandbox has seen yet.
    pub fn refresh(tree: &Path, is_edited: impl Fn(&Path) -> bool) -> Result<()> {
        let git = || plain_git(&tree.join(".git"), tree);
        git().args(["update-index", "-q", "--ignore-submodules", "--refresh"]).output()?;
        // What still differs went through one of the user's filters, which the sandbox lacks.
        let filtered =
            git().args(["diff-files", "--name-only", "-z", "--ignore-submodules"]).output()?;
        let filtered: Vec<&[u8]> =
            fields(&filtered).filter(|path| !is_edited(&path_of(path))).collect();
        if !filtered.is_empty() {
            git()
                .args(["update-index", "--assume-unchanged", "-z", "--stdin"])
                .input(filtered.join(&0))
                .output()?;
        }
        Ok(())
    }
}
