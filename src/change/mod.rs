//! What is in a file, and what a patch did to it.
//!
//! Everything here works on bytes, and parses only in a confined child: see [`confined`].
//! A `path` is relative to the repository and
//! only chooses the language. Each language describes its files in the terms of [`language`];
//! the comparisons and judgements are shared.

#![forbid(unsafe_code)]

mod additions;
mod ambiguity;
pub mod building;
pub mod catalogue;
mod confined;
mod data;
pub mod diff;
pub mod documents;
mod functions;
pub mod gaps;
pub mod item;
pub mod item_index;
pub mod language;
pub mod members;
pub mod messages;
pub mod modules;
mod nature;
mod queries;
mod reading;
mod renames;
mod results;
pub mod shape;
pub mod spans;
pub mod splice;
pub mod suspicion;
pub mod tables;
mod test_edits;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod unread;
pub mod value;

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
pub use test_edits::{Edit, EditKind, NewTest, SignOfRunning};
pub use tree::{Node, Tree};
#[cfg(test)]
pub use {renames::Renamed, suspicion::Remark};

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
