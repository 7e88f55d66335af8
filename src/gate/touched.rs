//! Which checkouts a conversation has touched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::agent::hooks::transcript::Mentions;
use crate::host::{Host, checkout_around};
use crate::repo::Repo;

/// The real path of the checkout around `path`, which need not exist.
pub fn checkout_of(path: &Path) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|above| above.canonicalize().ok())?;
    checkout_around(&real).map(Into::into)
}

/// The checkouts that the agent stands in, each followed by those that it is a submodule of.
pub fn around(folders: &[PathBuf]) -> Vec<PathBuf> {
    let superproject = |checkout: &PathBuf| {
        let above = checkout_around(checkout.parent()?)?;
        // A submodule's `.git` is a file. A linked worktree's is too, but names a folder in `worktrees`.
        let link = fs_err::read_to_string(checkout.join(".git")).ok()?;
        let is_worktree = Path::new(link.trim_end()).parent()?.ends_with("worktrees");
        (!is_worktree).then(|| above.to_owned())
    };
    let chains =
        folders.iter().map(|folder| std::iter::successors(checkout_of(folder), superproject));
    let mut seen = BTreeSet::new();
    chains.flatten().filter(|checkout| seen.insert(checkout.clone())).collect()
}

/// Whether the checkout is a linked worktree that was made `since` then.
pub fn is_new_worktree(checkout: &Path, since: SystemTime) -> bool {
    let link = checkout.join(".git").metadata().ok().filter(|found| found.is_file());
    link.is_some_and(|found| found.modified().is_ok_and(|time| time >= since))
}

/// The other checkouts that the agent has worked in `since` then: those that its tool calls mention,
/// if they are below its `folders` or are worktrees of the `known` repositories. With no
/// transcript, every worktree that has been made meanwhile counts.
pub fn elsewhere(
    host: &Host,
    folders: &[PathBuf],
    known: &[&Repo],
    mentions: Option<&Mentions>,
    since: SystemTime,
) -> Vec<PathBuf> {
    let worktrees = known.iter().flat_map(|repo| repo.worktrees().unwrap_or_default());
    let worktrees = BTreeSet::from_iter(worktrees.map(|worktree| worktree.root));
    let mut found = match mentions {
        Some(mentions) => {
            let folders = Vec::from_iter(folders.iter().flat_map(|folder| folder.canonicalize()));
            let is_near = |checkout: &PathBuf| {
                worktrees.contains(checkout)
                    || folders.iter().any(|folder| checkout.starts_with(folder))
            };
            mentions.paths().filter_map(|path| checkout_of(&path)).filter(is_near).collect()
        }
        None => {
            BTreeSet::from_iter(worktrees.into_iter().filter(|root| is_new_worktree(root, since)))
        }
    };
    found.retain(|checkout| known.iter().all(|repo| repo.root != *checkout));
    let has_commits = |checkout: &PathBuf| {
        Repo::open(host, checkout).is_ok_and(|repo| !repo.opened_at.commit.is_empty())
    };
    found.into_iter().filter(has_commits).collect()
}
