//! Where tests and functions are in a file, and what a patch did to them.
//!
//! Everything here works on bytes, and parses only in a confined child: see [`confined`].
//! A `path` is relative to the repository and
//! only chooses the language. Each language describes its files in the terms of [`language`];
//! the comparisons and judgements are shared.

#![forbid(unsafe_code)]

mod additions;
mod ambiguity;
pub mod building;
mod c;
pub mod changes;
mod compare;
mod confined;
mod data;
pub mod documents;
mod functions;
mod gaps;
pub mod go;
mod item;
mod item_index;
pub mod java;
pub mod javascript;
mod language;
mod members;
mod messages;
pub mod modules;
mod nature;
mod php;
pub mod python;
mod queries;
mod reading;
mod renames;
mod ruby;
pub mod rust;
mod shape;
mod spans;
pub mod splice;
mod suspicion;
mod tables;
#[cfg(test)]
mod tests;
mod tree;
mod unread;
pub mod value;

pub use compare::{Edit, EditKind, NewTest, SignOfRunning};
pub use confined::{Confined, Content, Limit, Question, ask};
pub use data::is_prose;
pub use functions::Function;
#[cfg(test)]
pub use functions::functions_in;
pub use nature::Nature;
pub use queries::{compare_tests, hollow, test_only_modules, with_tests_of};
pub use reading::{FileReading, PatchFile, Reading, read_files};
pub use renames::find_renames;
pub use suspicion::Rule;
pub use tree::{Node, Tree};
#[cfg(test)]
pub use {renames::Renamed, suspicion::Remark};

use language::Language;

const LANGUAGES: &[&dyn Language] = &[
    &python::Python,
    &rust::Rust,
    &go::Go,
    &javascript::JavaScript,
    &java::Java,
    &ruby::Ruby,
    &php::Php,
    &c::C,
];

/// How much of a file is test code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Role {
    /// Only its inline tests: `#[cfg(test)]` items, doctests, `import.meta.vitest` blocks.
    Source,
    /// All of it.
    Tests,
}

/// Whether the file is in a language that this module reads in full.
pub fn is_code(path: &str) -> bool {
    language::of(path).is_some_and(|(language, _)| language.modules().is_some())
}
