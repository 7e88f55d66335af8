//! Where tests and functions are in a file, and what a patch did to them.
//!
//! Everything here works on bytes and does no I/O. A `path` is relative to the repository and
//! only chooses the language. Each language describes its files in the terms of [`language`];
//! the comparisons and judgements are shared.

#![forbid(unsafe_code)]

mod compare;
mod functions;
mod go;
mod item;
mod javascript;
mod language;
mod python;
mod rust;
mod shape;
mod splice;
mod suspicion;
mod tables;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use compare::{Edit, EditKind, NewTest, compare_tests};
pub use functions::{Function, changed_functions, hollow};
pub use suspicion::{Exam, suspicious};

use language::Language;
use tree::Tree;

const LANGUAGES: &[&dyn Language] =
    &[&python::Python, &rust::Rust, &go::Go, &javascript::JavaScript];

/// How much of a file is test code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Only its inline tests: `#[cfg(test)]` items, doctests, `import.meta.vitest` blocks.
    Source,
    /// All of it.
    Tests,
}

/// Whether the file is in a language that this module reads.
pub fn is_code(path: &str) -> bool {
    language::of(path).is_some()
}

/// The source file `code` with the inline tests of `tests`, another version of it, in place of
/// its own. A test whose module or documented item is absent from `code` is dropped.
pub fn with_tests_of(path: &str, code: &[u8], tests: Option<&[u8]>) -> Vec<u8> {
    let donor = Tree::parse(path, tests.unwrap_or_default());
    match (Tree::parse(path, code), donor) {
        (Some(tree), Some(donor)) => {
            splice::apply(code, tree.language.swap_tests(tree.root(), donor.root()))
        }
        _ => code.to_vec(),
    }
}

/// The files and folders that `source` declares to be compiled for tests alone.
pub fn test_only_modules(path: &str, source: &[u8]) -> Vec<String> {
    Tree::parse(path, source)
        .map(|tree| tree.language.test_only_modules(path, tree.root()))
        .unwrap_or_default()
}
