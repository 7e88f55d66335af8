//! Tells the commits that were made in this repository since some moment from those that existed
//! already or were fetched.
//!
//! A new commit counts as made here unless the reflogs or `FETCH_HEAD` show that a fetch brought it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;

use super::{Repo, path_of};

/// The commits that the repository has gained since it had certain tips.
pub struct NewCommits {
    parents: HashMap<String, Vec<String>>,
    /// Parents before their children.
    order: Vec<String>,
    /// The commits that were made here, and not fetched.
    own: HashSet<String>,
    /// The commits that this checkout's `HEAD` has been at.
    visited: HashSet<String>,
}

/// What other people's commits contribute to a history.
pub struct Foreign {
    /// The newest commits that have no commit of our own in their history. Never empty.
    pub bases: Vec<String>,
    /// Each fetched commit that was made on top of one of our own, after its parent. Oldest first.
    pub on_top: Vec<(String, String)>,
}

/// A commit that was pushed or fetched.
struct Transfer {
    id: String,
    /// In seconds. `u64::MAX` if it is not known.
    time: u64,
}

pub struct Worktree {
    pub root: PathBuf,
    head: String,
}

/// A local branch that holds commits of our own which no worktree has checked out.
pub struct LeftBranch {
    pub name: String,
    pub tip: String,
    /// Whether this checkout's `HEAD` has been at the tip.
    pub was_here: bool,
}

impl Repo {
    /// The commits that any ref, or any worktree's `HEAD`, names. A broken ref is passed over.
    pub fn tips(&self) -> Result<Vec<String>> {
        self.lines(&["rev-list", "--ignore-missing", "--no-walk", "--all"])
    }

    /// An estimate of the tips at a past time, from the commits' dates.
    pub fn tips_before(&self, time: SystemTime) -> Result<Vec<String>> {
        let seconds = time.duration_since(SystemTime::UNIX_EPOCH)?.as_secs();
        let before = format!("--min-age={}", seconds.saturating_sub(1));
        let mut tips =
            self.lines(&["rev-list", "--ignore-missing", "--no-walk", &before, "--all"])?;
        tips.extend(self.lines(&["rev-list", "--first-parent", "-1", &before, "HEAD", "--"])?);
        Ok(tips)
    }

    /// The commit that an unfinished merge is bringing in.
    pub fn merging(&self) -> Option<String> {
        self.git_dir.join("MERGE_HEAD").exists().then(|| self.commit("MERGE_HEAD").ok())?
    }

    /// The main checkout comes first, unless the repository is bare.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let listing = self.git(["worktree", "list", "--porcelain"]).output()?;
        let lines = Vec::from_iter(listing.split(|byte| *byte == b'\n'));
        let worktree = |pair: &[&[u8]]| {
            let root = path_of(pair[0].strip_prefix(b"worktree ")?).canonicalize().ok()?;
            let head = String::from_utf8_lossy(pair[1].strip_prefix(b"HEAD ")?).into();
            Some(Worktree { root, head })
        };
        Ok(lines.windows(2).filter_map(worktree).collect())
    }

    /// The repository's main checkout, if this is a linked worktree of it.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        let is_linked = self.git_dir != self.common_dir && self.common_dir.ends_with(".git");
        self.common_dir.parent().filter(|_| is_linked).map(Into::into)
    }

    /// `known` are the tips at the earlier moment.
    pub fn commits_since(&self, known: &[String]) -> Result<NewCommits> {
        let (mut made, mut pushed, mut fetched) = (Vec::new(), Vec::new(), self.fetch_heads());
        let mut visited = HashSet::new();
        let log = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix"];
        for line in
            self.git(log).args(["--format=%H %gD %gs", "--ignore-missing", "--all"]).text()?.lines()
        {
            let mut words = line.splitn(3, ' ');
            let (Some(id), Some(entry)) = (words.next(), words.next()) else { continue };
            let Some((name, time)) = entry.rsplit_once("@{") else { continue };
            let time = time.trim_end_matches('}').parse().unwrap_or(u64::MAX);
            // git never translates the action that begins a reflog's message.
            let action = words.next().unwrap_or_default();
            visited.extend((name == "HEAD").then(|| id.to_owned()));
            match name.starts_with("refs/remotes/") {
                true if action == "update by push" => pushed.push(Transfer { id: id.into(), time }),
                true => fetched.push(Transfer { id: id.into(), time }),
                false if action.starts_with("commit") => made.push(id.to_owned()),
                false => {}
            }
        }
        let wanted =
            pushed.iter().chain(&fetched).map(|moved| moved.id.clone()).chain(self.merging());
        let revisions = wanted.chain(known.iter().map(|tip| format!("^{tip}")));
        let listing = self
            .git(["rev-list", "--ignore-missing", "--topo-order", "--reverse", "--parents"])
            .args(["--branches", "HEAD", "--stdin"])
            .input(revisions.map(|revision| revision + "\n").collect::<String>().into())
            .text()?;
        let mut new =
            NewCommits { parents: HashMap::new(), order: Vec::new(), own: HashSet::new(), visited };
        for mut ids in listing.lines().map(|line| line.split(' ').map(str::to_owned)) {
            let Some(id) = ids.next() else { continue };
            new.order.push(id.clone());
            new.parents.insert(id, ids.collect());
        }
        new.own = new.made_here(&made, &pushed, &fetched);
        Ok(new)
    }

    /// What the last fetch brought, even if it moved no remote-tracking branch.
    fn fetch_heads(&self) -> Vec<Transfer> {
        let text = fs::read(self.git_dir.join("FETCH_HEAD")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let ids = text.lines().filter_map(|line| line.split('\t').next());
        ids.filter(|id| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .map(|id| Transfer { id: id.into(), time: u64::MAX })
            .collect()
    }

    /// Of two such branches, one that the other contains is left out.
    pub fn left_branches(&self, new: &NewCommits) -> Result<Vec<LeftBranch>> {
        if new.own.is_empty() {
            return Ok(Vec::new());
        }
        let heads = Vec::from_iter(self.worktrees()?.into_iter().map(|worktree| worktree.head));
        let mut covered = new.history(&heads);
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let branches = self.lines(&["for-each-ref", format, "refs/heads"])?;
        let branches = Vec::from_iter(branches.iter().filter_map(|line| line.split_once(' ')));
        let mut left = Vec::new();
        for tip in new.order.iter().rev().filter(|tip| new.own.contains(*tip)) {
            let branch = branches.iter().find(|(id, _)| id == tip);
            if let Some((_, name)) = branch.filter(|_| !covered.contains(tip)) {
                covered.extend(new.history([tip]));
                let was_here = new.visited.contains(tip);
                left.push(LeftBranch { name: (*name).into(), tip: tip.clone(), was_here });
            }
        }
        Ok(left)
    }

    /// What is not our own in the history of the commits `ends`.
    pub fn foreign(&self, new: &NewCommits, ends: &[String]) -> Result<Foreign> {
        let history = new.history(ends);
        let (mut has_own, mut bases, mut on_top) = (HashSet::new(), Vec::new(), Vec::new());
        for id in new.order.iter().filter(|id| history.contains(id)) {
            let parents = &new.parents[id];
            // A first commit has nothing to be compared with.
            let is_own = new.own.contains(id) && !parents.is_empty();
            if is_own || parents.iter().any(|parent| has_own.contains(parent)) {
                bases.extend(parents.iter().filter(|parent| !has_own.contains(parent)).cloned());
                has_own.insert(id);
                if let ([parent], false) = (&parents[..], is_own) {
                    on_top.push((parent.clone(), id.clone()));
                }
            }
        }
        bases.extend(ends.iter().filter(|end| !has_own.contains(end)).cloned());
        if bases.len() > 1 {
            let newest = self.git(["merge-base", "--independent"]).args(&bases).text()?;
            bases = newest.lines().map(Into::into).collect();
        }
        Ok(Foreign { bases, on_top })
    }

    fn lines(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.git(arguments).text()?.lines().map(Into::into).collect())
    }
}

impl NewCommits {
    /// The new commits among `tips` and their ancestors.
    fn history<'a>(&self, tips: impl IntoIterator<Item = &'a String>) -> HashSet<&String> {
        let find = |id: &String| self.parents.get_key_value(id);
        let mut pending = Vec::from_iter(tips.into_iter().filter_map(find));
        let mut found = HashSet::new();
        while let Some((id, parents)) = pending.pop() {
            if found.insert(id) {
                pending.extend(parents.iter().filter_map(find));
            }
        }
        found
    }

    /// The arguments are what reflogs show to have been committed, pushed and fetched.
    fn made_here(
        &self,
        made: &[String],
        pushed: &[Transfer],
        fetched: &[Transfer],
    ) -> HashSet<String> {
        let fetched = fetched.iter().map(|fetch| (fetch.time, self.history([&fetch.id])));
        let fetched = Vec::from_iter(fetched.filter(|(_, history)| !history.is_empty()));
        let came_in = |id: &String| fetched.iter().any(|(_, history)| history.contains(id));
        let mut own: HashSet<&String> = self.order.iter().filter(|id| !came_in(id)).collect();
        own.extend(made.iter().filter(|id| self.parents.contains_key(*id)));
        for push in pushed {
            let mut sent = self.history([&push.id]);
            for (time, history) in &fetched {
                // A later fetch that contains what was pushed has only brought it back.
                if *time <= push.time || !history.contains(&push.id) {
                    sent.retain(|id| !history.contains(id));
                }
            }
            own.extend(sent);
        }
        own.into_iter().cloned().collect()
    }
}
