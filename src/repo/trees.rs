//! The ids of git trees, by which an attestation names a patch's result.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::endings::keeps_crlf;
use super::export::stage;
use super::{Difference, Entry, Git, Repo};
use crate::judge::{Blob, Kind, Patch};
use crate::text::Untrusted;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trees {
    pub base: String,
    pub patched: String,
}

impl Repo {
    /// Writes nothing to the repository. `files` holds the base, whose attributes decide the filters.
    pub fn trees(&self, base: &str, patch: &Patch, files: &Path, scratch: &Path) -> Result<Trees> {
        let (objects, index) = (scratch.join("objects"), scratch.join("index"));
        fs_err::create_dir_all(&objects)?;
        let git = || self.writing_to(&objects, self.git_aside(&index, files));
        let patched = write_tree(&git, base, patch)?;
        Ok(Trees { base: git().args(["rev-parse", &format!("{base}^{{tree}}")]).text()?, patched })
    }
}

/// Stores the commit `base` with the patch as a tree, through the index and object folder of `git`.
pub(super) fn write_tree(git: &dyn Fn() -> Git, base: &str, patch: &Patch) -> Result<String> {
    git().args(["read-tree", base]).output()?;
    let mut difference = Difference::new();
    for change in &patch.changes {
        let store = |blob: &Blob| -> Result<Entry> {
            let hash = || git().args(["hash-object", "-w", "--stdin"]).input(blob.bytes.to_vec());
            let object = match blob.kind {
                Kind::Submodule => String::from_utf8(blob.bytes.to_vec())?,
                Kind::Link => hash().text()?,
                _ if keeps_crlf(git, &change.path, &blob.bytes)? => hash().text()?,
                _ => hash().args([Path::new("--path"), &change.path]).text()?,
            };
            Ok(Entry { kind: blob.kind, object })
        };
        difference.insert(change.path.clone(), change.new.as_ref().map(store).transpose()?);
    }
    stage(git(), &difference, base.len())?;
    git().args(["write-tree"]).text()
}

/// The tree of a revision, in whatever repository git finds from here. In a server's hook that is
/// a bare one, with the pushed objects in a folder that only the environment names.
pub fn tree_of(revision: &str) -> Result<String> {
    let output = Command::new("git")
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .args([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ])
        .output()
        .context("cannot run git; install it, or put it on PATH")?;
    ensure!(
        output.status.success(),
        "there is no revision `{}` here\nRun this in the repository, and fetch the revision.",
        Untrusted::new(revision)
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}
