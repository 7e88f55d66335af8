//! Reads a patch that was made elsewhere.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::pin::Base;
use super::task::Origin;
use crate::judge::{Change, Patch, refusals};
use crate::repo::{Merge, PatchFile};
use crate::workspace::{checkout_changes, exported_changes};

pub fn read(base: &Base<'_>, origin: &Origin, head: Option<&str>) -> Result<Patch> {
    let (repo, snapshot) = (&base.repo, &base.snapshot);
    let scratch = base.scratch.path("head");
    let exported = match (origin, head) {
        (Origin::PatchFile(file), _) => {
            Some(repo.export_patched(&snapshot.commit, &PatchFile::read(file, repo)?, &scratch)?)
        }
        (Origin::Merge(_), Some(head)) => {
            match repo.export_merged(&snapshot.commit, head, &scratch)? {
                Merge::Clean(changed) => Some(changed),
                Merge::Conflict(paths) => bail!(refusals::merge_conflict(&paths)),
            }
        }
        (Origin::Tree(tree), _) => {
            Some(repo.with(tree).export_head(&snapshot.commit, &tree.commit, &scratch)?)
        }
        (_, Some(head)) => Some(repo.export_head(&snapshot.commit, head, &scratch)?),
        _ => None,
    };
    let most = base.confinement.limits().patch;
    let mut patch = match exported {
        Some(changed) => exported_changes(snapshot, changed, &scratch.join("files"), most)?,
        None => checkout_changes(repo, snapshot, &base.dropped(), most)?,
    };
    let may_hold_keys = |path: &PathBuf| base.policy.paths.may_hold_keys(path);
    match origin {
        Origin::Checkout => {
            // A file that git has been told to track will be published, so it has to be judged.
            let is_private = |change: &mut Change| {
                change.old.is_none() && may_hold_keys(&change.path) && !repo.tracks(&change.path)
            };
            patch.withheld =
                patch.changes.extract_if(.., is_private).map(|change| change.path).collect();
        }
        Origin::Tree(tree) => {
            let left_out = tree.left_out.iter().map(PathBuf::from).filter(may_hold_keys);
            patch.withheld = left_out.filter(|path| !base.dropped().is_litter(path)).collect();
        }
        _ => {}
    }
    Ok(patch)
}
