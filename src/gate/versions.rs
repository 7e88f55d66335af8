//! The tree before and after a patch, in the form in which `change` follows imports through it.

use std::path::Path;

use crate::change::modules::{Files, Version};
use crate::change::{Content, FileReading};
use crate::judge::{Blob, Patch};
use crate::workspace::View;

pub struct Tracked<'a>(pub View<'a>);

impl Files for Tracked<'_> {
    fn has(&self, path: &str) -> bool {
        self.0.has_file(Path::new(path))
    }

    fn read(&self, path: &str) -> Option<Content> {
        self.0
            .blob(Path::new(path))
            .ok()?
            .filter(|blob| blob.kind.is_regular())
            .as_ref()
            .map(content)
    }

    fn below(&self, folder: &str) -> Vec<String> {
        self.0
            .below(Path::new(folder))
            .map(|(path, _)| path.to_string_lossy().into_owned())
            .collect()
    }
}

/// A link has none.
pub fn content(blob: &Blob) -> Content {
    if blob.kind.is_regular() { Content::new(blob.bytes.clone()) } else { Content::default() }
}

/// The old version and the new, which need not read the patch's own files again.
pub fn of<'a>(
    trees: &'a [Tracked<'_>; 2],
    patch: &Patch,
    files: &[FileReading],
) -> [Version<'a>; 2] {
    [0, 1].map(|side| {
        let known = patch.changes.iter().zip(files).map(|(change, file)| {
            let is_regular = [change.old_content(), change.new_content()][side].is_some();
            (
                change.path.to_string_lossy().into_owned(),
                file.outlines[side].clone().filter(|_| is_regular),
            )
        });
        Version::new(&trees[side], known)
    })
}
