//! Finds the files that only a test build compiles.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::change;
use crate::policy::{self, Pattern};
use crate::workspace::View;

/// Rust files that are compiled only for tests, whatever their names.
pub fn test_only_files(view: &View<'_>, files: &[&Path]) -> Vec<Pattern> {
    let rust = files
        .iter()
        .filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b".rs"))
        .map(|path| (path, view.text(path)));
    let has_candidate = |text: &String| {
        text.contains("#![cfg(")
            || text.split("cfg(").skip(1).any(|rest| {
                rest.split(['{', ';']).next().is_some_and(|item| {
                    item.contains("test")
                        && item.contains("mod ")
                        && rest[item.len()..].starts_with(';')
                })
            })
    };
    let modules = rust.filter(|(_, text)| has_candidate(text)).flat_map(|(path, text)| {
        change::test_only_modules(&path.to_string_lossy(), text.as_bytes())
    });
    let present: BTreeSet<PathBuf> = modules
        .filter_map(|path| policy::relative(&path).ok())
        .map(PathBuf::from)
        .filter(|path| view.has(path) || view.snapshot.has_folder(path))
        .collect();
    present
        .iter()
        .filter(|path| !path.as_os_str().is_empty())
        .map(|path| Pattern::literal(path))
        .collect()
}
