//! Brings a recorded checkout up to date with other people's commits, so that a patch from it holds
//! none of their changes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::authorship::Foreign;
use super::export::stage;
use super::{Difference, Entry, Git, RecordedTree, Repo};

/// Whose version is kept where both sides changed the same lines.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Theirs,
}

/// Makes trees whose new objects are kept in a recorded tree's folder.
struct Composer {
    repo: Repo,
    tree: RecordedTree,
    folder: PathBuf,
}

impl Repo {
    /// `start` with the `foreign` commits in the history of `end`, recorded in the new `folder`.
    ///
    /// The history does not say whether the work in `start` was kept, as by a merge or a rebase, or
    /// left behind, as by a change of branch. The reading that is nearest to `end` is taken.
    /// `may_be_clean` adds the reading that the uncommitted work was left behind as well.
    pub fn catch_up(
        &self,
        start: &RecordedTree,
        foreign: &Foreign,
        end: &RecordedTree,
        may_be_clean: bool,
        folder: &Path,
    ) -> Result<RecordedTree> {
        let Foreign { bases, on_top } = foreign;
        if !may_be_clean && on_top.is_empty() && bases.iter().all(|base| *base == start.head) {
            return Ok(start.clone());
        }
        let composer = Composer::on_copy(self, start, folder)?;
        let head = bases.iter().find(|base| **base == start.head).unwrap_or(&bases[0]);
        let switched = composer.merge(&start.head, &start.commit, head, Side::Theirs)?;
        let readings = [(&start.head, &start.commit), (head, &switched), (head, head)];
        let mut candidates = Vec::new();
        for (from, files) in readings.into_iter().take(if may_be_clean { 3 } else { 2 }) {
            let mut files = files.clone();
            for base in bases.iter().filter(|base| *base != from) {
                let parted = self.merge_base(from, base).unwrap_or_else(|_| from.clone());
                files = composer.merge(&parted, &files, base, Side::Theirs)?;
            }
            for (parent, commit) in on_top {
                files = composer.merge(parent, &files, commit, Side::Ours)?;
            }
            candidates.push((composer.repo.with(end).lines_between(&files, &end.commit)?, files));
        }
        candidates.sort_by_key(|(distance, _)| *distance);
        composer.finish(head, &candidates[0].1)
    }

    /// The commit `head` with those of the changes in `end` whose paths are `wanted`, recorded in
    /// the new `folder`.
    pub fn part_of(
        &self,
        end: &RecordedTree,
        head: &str,
        wanted: impl Fn(&Path) -> bool,
        folder: &Path,
    ) -> Result<RecordedTree> {
        let composer = Composer::on_copy(self, end, folder)?;
        let mut changes = composer.repo.difference(head, &end.commit)?;
        changes.retain(|path, _| wanted(path));
        composer.finish(head, &composer.changed(head, &changes)?)
    }

    /// How many lines differ, and one more for each file, which may be empty or binary.
    fn lines_between(&self, from: &str, to: &str) -> Result<u64> {
        let counts = self.git(["diff-tree", "-r", "--numstat", "--no-renames", from, to]).text()?;
        let changed =
            |line: &str| line.split('\t').take(2).flat_map(str::parse::<u64>).sum::<u64>();
        Ok(counts.lines().map(|line| 1 + changed(line)).sum())
    }
}

impl Composer {
    fn on_copy(repo: &Repo, tree: &RecordedTree, folder: &Path) -> Result<Self> {
        let tree = tree.copy_to(folder)?;
        Ok(Self { repo: repo.with(&tree), tree, folder: folder.into() })
    }

    fn git(&self, arguments: &[&str]) -> Git {
        let git = self.repo.git_aside(&self.folder.join("index"), &self.repo.root);
        self.repo.writing_to(&RecordedTree::objects_in(&self.folder), git).args(arguments)
    }

    fn changed(&self, files: &str, changes: &Difference) -> Result<String> {
        self.git(&["read-tree", files]).output()?;
        stage(self.git(&[]), changes, files.len())?;
        let tree = self.git(&["write-tree"]).text();
        fs::remove_file(self.folder.join("index"))?;
        tree
    }

    /// The tree `ours` with the changes from `ancestor` to `theirs`. `git merge-tree` would need
    /// git 2.40 for this, and leaves conflict markers.
    fn merge(&self, ancestor: &str, ours: &str, theirs: &str, winner: Side) -> Result<String> {
        let our_changes = self.repo.difference(ancestor, ours)?;
        let originals = self.repo.difference(theirs, ancestor)?;
        let mut changes = self.repo.difference(ancestor, theirs)?;
        for (path, their_entry) in &mut changes {
            let Some(our_entry) = our_changes.get(path) else { continue };
            let merged = match (our_entry, originals.get(path), &*their_entry) {
                (Some(ours), Some(Some(original)), Some(theirs)) => {
                    self.merge_file([ours, original, theirs], winner).ok()
                }
                _ => None,
            };
            if merged.is_some() {
                *their_entry = merged;
            } else if winner == Side::Ours {
                their_entry.clone_from(our_entry);
            }
        }
        self.changed(ours, &changes)
    }

    /// `versions` are ours, the original and theirs. Fails for a file that is not text.
    fn merge_file(&self, versions: [&Entry; 3], winner: Side) -> Result<Entry> {
        let files = ["ours", "original", "theirs"].map(|name| self.folder.join(name));
        let merged = || {
            for (file, entry) in files.iter().zip(versions) {
                fs::write(file, self.git(&["cat-file", "blob", &entry.object]).output()?)?;
            }
            let side = if winner == Side::Ours { "--ours" } else { "--theirs" };
            self.git(&["merge-file", "--stdout", side]).args(&files).output()
        };
        let merged = merged();
        files.iter().for_each(|file| drop(fs::remove_file(file)));
        let store = self.git(&["hash-object", "-w", "--no-filters", "--stdin"]);
        Ok(Entry { kind: versions[2].kind, object: store.input(merged?).text()? })
    }

    fn finish(&self, head: &str, files: &str) -> Result<RecordedTree> {
        let tree = self.repo.tree_of(files)?;
        let commit = match tree == self.repo.tree_of(head)? {
            true => head.into(),
            false => RecordedTree::commit_on(head, &tree, self.git(&[]))?,
        };
        self.tree.restated(head, &commit, &self.folder)
    }
}
