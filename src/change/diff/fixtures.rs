//! A patch's changes, read from files that a test spells out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Repository, SourceFile, read};
use crate::change::modules::{Files, Version, lost_exports};
use crate::change::{Content, PatchFile, Role, read_files};

/// Each file's path and text.
pub type Listing<'a> = &'a [(&'a str, &'a str)];

struct Tree(BTreeMap<String, Content>);

impl Files for Tree {
    fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    fn read(&self, path: &str) -> Option<Content> {
        self.0.get(path).cloned()
    }

    fn below(&self, folder: &str) -> Vec<String> {
        self.0.keys().filter(|path| path.starts_with(folder)).cloned().collect()
    }
}

/// The changes between two whole trees, all of whose files are source.
pub fn between(old: Listing, new: Listing) -> Vec<Change> {
    let content = |&(path, text): &(&str, &str)| (path.to_owned(), Content::new(text.as_bytes()));
    let trees = [old, new].map(|files| Tree(files.iter().map(content).collect()));
    let paths = BTreeSet::from_iter(trees.iter().flat_map(|tree| tree.0.keys()));
    let file = |path: &String| PatchFile {
        path: path.clone(),
        role: Some(Role::Source),
        is_product: false,
        has_tested_examples: false,
        old: trees[0].read(path),
        new: trees[1].read(path),
    };
    let changed = Vec::from_iter(paths.into_iter().map(file).filter(|file| file.old != file.new));
    let readings = read_files(&changed, std::iter::empty()).unwrap();
    let files = changed.iter().zip(&readings).map(|(file, reading)| SourceFile {
        path: file.path.as_ref(),
        versions: [file.old.clone(), file.new.clone()],
        is_executable: [false; 2],
        reading,
        was_opened: false,
    });
    let [old, new] = trees.each_ref().map(|tree| Version::new(tree, std::iter::empty()));
    let source = Vec::from_iter(changed.iter().map(|file| file.path.as_str()));
    let (product, lost_exports) = (&|| trees[1].below(""), &lost_exports(&old, &new, &source, &[]));
    read(&Vec::from_iter(files), &Repository { old: &old, new: &new, product, lost_exports })
        .unwrap()
}

/// The changes to one file. A version with no text does not exist.
pub fn in_file(path: &str, old: &str, new: &str) -> Vec<Change> {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter((!text.is_empty()).then_some((path, text))));
    between(&old, &new)
}
