//! A patch: whole files before and after, as they are in a working tree.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::text::hex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Executable,
    /// The bytes are its target.
    Link,
    /// The bytes are the commit's id.
    Submodule,
}

impl Kind {
    pub fn git_mode(self) -> u32 {
        match self {
            Self::File => 0o100644,
            Self::Executable => 0o100755,
            Self::Link => 0o120000,
            Self::Submodule => 0o160000,
        }
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub kind: Kind,
    pub bytes: Arc<[u8]>,
}

impl Blob {
    pub fn new(kind: Kind, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { kind, bytes: bytes.into() }
    }

    pub fn digest(&self) -> String {
        hex(&Sha256::digest(&self.bytes))
    }

    /// The bytes, if it is a regular file.
    pub fn content(&self) -> Option<&[u8]> {
        self.kind.is_regular().then_some(&self.bytes)
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Change {
    pub fn old_content(&self) -> Option<&[u8]> {
        self.old.as_ref()?.content()
    }

    pub fn new_content(&self) -> Option<&[u8]> {
        self.new.as_ref()?.content()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// What was left that no patch can hold, and what it is.
    pub oddities: Vec<(PathBuf, String)>,
    /// What the ignore rules kept out of it, and was probably meant to be in it.
    pub ignored: Vec<PathBuf>,
    /// Untracked dotenv files of the checkout, which were left out for the keys that they may hold.
    pub withheld: Vec<PathBuf>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.oddities.is_empty()
    }

    /// This patch, and then one that was made on top of it.
    pub fn followed_by(&self, later: Self) -> Self {
        let mut files =
            BTreeMap::from_iter(self.changes.iter().map(|it| (it.path.clone(), it.clone())));
        for change in later.changes {
            let old = files.remove(&change.path).map_or(change.old.clone(), |earlier| earlier.old);
            files.extend(
                (old != change.new).then(|| (change.path.clone(), Change { old, ..change })),
            );
        }
        Self { changes: files.into_values().collect(), ..later }
    }

    /// Of the paths, modes and contents, so that it does not depend on how a diff is drawn.
    pub fn hash(&self) -> String {
        let mut hasher = Sha256::new();
        for change in &self.changes {
            hasher.update(change.path.as_os_str().as_bytes());
            for side in [&change.old, &change.new] {
                hasher.update([0]);
                if let Some(blob) = side {
                    hasher.update(format!("{:o} {}", blob.kind.git_mode(), blob.digest()));
                }
            }
            hasher.update([0]);
        }
        hex(&hasher.finalize())
    }
}
