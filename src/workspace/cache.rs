//! Keeps a large repository's snapshot between runs, and advances it by difference.
//!
//! One commit is kept whole. A commit near it is a step: a layer of only what differs.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::layer::{Layer, white_out};
use super::listing::Listing;
use super::{Fingerprint, Scratch, Shelf, Snapshot};
use crate::host::Host;
use crate::judge::Kind;
use crate::repo::{Difference, Repo};
use crate::threads::joined;

/// A smaller repository is copied in no time, and a copy has none of an overlay's quirks.
const FEWEST_FILES: usize = 1000;
const ATTRIBUTES: &str = ".gitattributes";
const MOST_PER_REPOSITORY: usize = 2;
const MOST_IN_ALL: usize = 16;
const MOST_STEPS: usize = 8;
const LONGEST_IDLE: Duration = Duration::from_secs(14 * 24 * 3600);

impl Snapshot {
    /// From the cache, if the repository is large.
    pub fn cached(host: &Host, repo: &Repo, commit: &str, scratch: &Scratch) -> Result<Self> {
        let mut key = Fingerprint::of_this_boot();
        key.value(&(env!("CARGO_PKG_VERSION"), scratch.identity, repo.export_settings()));
        let Some(key) = key.finish() else {
            return Self::take(repo, commit, scratch);
        };
        // Linked worktrees share them.
        let (shelf, own) = (Shelf::snapshots(host, scratch), Shelf::prefix(&repo.common_dir));
        let family = format!("{own}{key}-");
        for name in shelf.names(&family) {
            if let Some(whole) = Layer::find(&shelf, &name) {
                let cache = Cache { repo, commit, scratch, from: &name[family.len()..] };
                match cache.advance(whole)? {
                    Found::Snapshot(snapshot) => return Ok(*snapshot),
                    Found::Unusable => drop(shelf.discard(&name)),
                    Found::TooFar => {}
                }
            }
        }

        let mut snapshot = Self::take(repo, commit, scratch)?;
        if snapshot.listing.len() >= FEWEST_FILES {
            repo.excuse_filtered(&snapshot.index(), &snapshot.folder(), snapshot.files())?;
            snapshot.whole =
                snapshot.whole.shelve(&shelf, &(family + commit), &snapshot.listing, scratch)?;
            shelf.trim(&own, MOST_PER_REPOSITORY, LONGEST_IDLE);
            shelf.trim("", MOST_IN_ALL, LONGEST_IDLE);
        }
        Ok(snapshot)
    }
}

enum Found {
    Snapshot(Box<Snapshot>),
    TooFar,
    Unusable,
}

struct Cache<'a> {
    repo: &'a Repo,
    commit: &'a str,
    scratch: &'a Scratch,
    /// The commit that is kept whole.
    from: &'a str,
}

impl Cache<'_> {
    fn advance(&self, whole: Layer) -> Result<Found> {
        let steps = Shelf::at(whole.held.path.join("steps"), self.scratch);
        let known = Layer::find(&steps, self.commit).and_then(|step| Some((step.listing()?, step)));
        if let Some((listing, step)) = known {
            return Ok(self.checked(listing, whole, Some(step)));
        }
        let Some(old) = whole.listing() else {
            return Ok(Found::Unusable);
        };
        if self.from == self.commit {
            return Ok(self.checked(old, whole, None));
        }
        // git may have collected the old commit.
        let Ok(difference) = self.repo.difference(self.from, self.commit) else {
            return Ok(Found::Unusable);
        };
        if !is_a_step(&old, &difference) {
            return Ok(Found::TooFar);
        }
        let Some((listing, step)) = self.step(&whole, &old, &difference)? else {
            return Ok(Found::TooFar);
        };
        let step = step.shelve(&steps, self.commit, &listing, self.scratch)?;
        steps.trim("", MOST_STEPS, LONGEST_IDLE);
        Ok(self.checked(listing, whole, Some(step)))
    }

    fn checked(&self, listing: Listing, whole: Layer, step: Option<Layer>) -> Found {
        let mut snapshot = Snapshot {
            commit: self.commit.into(),
            listing,
            whole,
            step,
            doubts: Default::default(),
        };
        let has_same_submodules = snapshot.of_kind(|kind| kind == Kind::Submodule).all(|path| {
            self.repo.has_submodule(path) == snapshot.files_below(path).next().is_some()
        });
        let is_intact = snapshot.layers().all(|layer| layer.has_intact(snapshot.folders()));
        if !is_intact {
            snapshot.whole.break_seal();
        }
        if is_intact && has_same_submodules {
            snapshot.start_audit();
            Found::Snapshot(snapshot.into())
        } else {
            Found::Unusable
        }
    }

    /// `None` where the file system cannot hold a whiteout.
    fn step(
        &self,
        whole: &Layer,
        old: &Listing,
        difference: &Difference,
    ) -> Result<Option<(Listing, Layer)>> {
        let (repo, step) = (self.repo, Layer::new(self.scratch)?);
        let (files, index) = (step.files(), step.index());
        // The index takes as long as all the rest, being as large as the repository.
        let listing = thread::scope(|scope| {
            let indexed = scope.spawn(|| {
                repo.advance_index(self.from, &whole.index(), difference, &files, &index)
            });
            let attributes: Vec<&Path> = old.files_named(ATTRIBUTES).collect();
            repo.export_files(
                self.commit,
                &attributes,
                difference,
                &files,
                &self.scratch.path("index"),
            )?;
            let listing = old.with(difference);
            joined(indexed).map(|()| listing)
        })?;
        let is_file = |path: &Path| listing.kind(path).is_some();
        let mut gone = difference.iter().filter(|(_, entry)| entry.is_none());
        let hidden = gone.try_for_each(|(path, _)| {
            white_out(&files, path, |path| listing.has_folder(path), is_file)
        });
        Ok(hidden.is_ok().then_some((listing, step)))
    }
}

/// Attributes decide how other files are written, and a submodule's files are not in the difference.
fn is_a_step(old: &Listing, difference: &Difference) -> bool {
    difference.len() <= (old.len() / 20).max(500)
        && difference.iter().all(|(path, new)| {
            let kinds = [old.kind(path), new.as_ref().map(|entry| entry.kind)];
            !path.ends_with(ATTRIBUTES) && !kinds.contains(&Some(Kind::Submodule))
        })
}
