//! All that is particular to one language's code, in a folder for each.
//!
//! A folder's `mod.rs` and the files beside it read the language, `probes.rs` rewrites it, `harness/`
//! calls its functions, and `kit/` holds the code in that language which runs in sandboxes.

#![forbid(unsafe_code)]

mod c;
mod go;
mod java;
mod javascript;
mod php;
mod python;
mod ruby;
mod rust;

use crate::change::language::Language;
use crate::compare::harness::Harness;
use crate::compare::probes::dialect::Dialect;

/// What the gate can do in one language.
pub struct Support {
    pub language: &'static dyn Language,
    pub probes: Option<&'static dyn Dialect>,
    pub harness: Option<&'static dyn Harness>,
}

pub const ALL: &[Support] = &[
    Support::compared(&python::Python),
    Support::compared(&javascript::JavaScript),
    Support::compared(&go::Go),
    Support::compared(&rust::Rust),
    Support::probed(&java::Java),
    Support::read(&ruby::Ruby),
    Support::read(&php::Php),
    Support::read(&c::C),
];

impl Support {
    const fn read(language: &'static dyn Language) -> Self {
        Self { language, probes: None, harness: None }
    }

    const fn probed(language: &'static (impl Language + Dialect)) -> Self {
        Self { probes: Some(language), ..Self::read(language) }
    }

    const fn compared(language: &'static (impl Language + Dialect + Harness)) -> Self {
        Self { harness: Some(language), ..Self::probed(language) }
    }
}

/// The language of a file, by its name, with the grammar for it.
pub fn of(path: &str) -> Option<(&'static Support, tree_sitter::Language)> {
    let (_, extension) = path.rsplit_once('.')?;
    ALL.iter().find_map(|support| Some((support, support.language.grammar(extension)?)))
}
