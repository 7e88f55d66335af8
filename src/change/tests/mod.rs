//! The promises of the module's interface, in each language.

mod additions;
mod ambiguity;
mod building;
mod classes;
mod comparing;
mod gaps;
mod harmless_edits;
mod modules;
mod natures;
mod node_kinds;
mod properties;
mod rewriting;
mod rules;
mod samples;
pub mod scaling;
mod shortcuts;
mod suspicion;
mod tables;

use super::suspicion::{Remark, TestLiterals};
use super::{Content, FileReading, PatchFile, Role, Tree, read_files};
use crate::change::Confined;

fn suspicious(path: &str, old: Option<&[u8]>, new: &[u8], literals: &TestLiterals) -> Vec<Remark> {
    let trees = Tree::parse(Confined::IN_TESTS, path, old.unwrap_or_default()).zip(Tree::parse(
        Confined::IN_TESTS,
        path,
        new,
    ));
    trees.map(|(old, new)| super::suspicion::suspicious(&old, &new, literals)).unwrap_or_default()
}

/// An empty `old` is a file that did not exist.
fn read(path: &str, role: Role, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> FileReading {
    let file = PatchFile {
        path: path.into(),
        role: Some(role),
        is_product: role == Role::Source,
        has_tested_examples: false,
        old: Some(Content::new(old.as_ref())).filter(|old| !old.is_empty()),
        new: Some(Content::new(new.as_ref())),
    };
    read_files(&[file], std::iter::empty()).unwrap().remove(0)
}
