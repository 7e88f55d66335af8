//! Works out what a red baseline may have missed in the sandbox, and the flag that would give it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::pin::Base;
use crate::policy::is_tool_cache;
use crate::text::shown;
use crate::workspace::untracked;

const MOST: usize = 5;
/// Failures are summed up at the end of a run's output.
const TAIL_BYTES: usize = 64 << 10;

/// `logs` are the baseline's, which is the user's own code.
pub fn flags(base: &Base<'_>, logs: &[PathBuf]) -> Vec<String> {
    let tail = |bytes: Vec<u8>| {
        String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]).into_owned()
    };
    let output: String = logs.iter().filter_map(|log| fs::read(log).ok()).map(tail).collect();
    let words: BTreeSet<&str> =
        output.split(|c: char| c.is_whitespace() || "'\"`()[],:;=<>".contains(c)).collect();
    let (checkout, confinement) = (&base.repo.root, &base.confinement);

    let is_private_to_the_sandbox =
        |path: &Path| ["/proc", "/dev", "/run/invigil"].iter().any(|own| path.starts_with(own));
    let named = words.iter().map(PathBuf::from).chain(editable_installs(base));
    let outside = named.filter(|path| {
        path.is_absolute() && path.iter().count() > 2 && !is_private_to_the_sandbox(path)
    });
    let read = outside.filter(|path| {
        path.exists()
            && !confinement.shows(path)
            && !checkout.starts_with(path)
            && !base.host.holds_home(path)
    });

    let is_named = |path: &Path| {
        let (name, stem) = (
            path.file_name().unwrap_or_default(),
            path.file_stem().unwrap_or_default().to_string_lossy(),
        );
        let is_module = path.extension().is_some_and(|ending| ending == "py");
        words.iter().any(|word| {
            (word.contains(['/', '.']) && Path::new(word).iter().any(|part| part == name))
                || (is_module && word.rsplit('.').next() == Some(&stem))
        })
    };
    let is_lent = |path: &Path| {
        path == Path::new(".git")
            || is_tool_cache(path)
            || confinement.borrowed.iter().any(|item| item.path == path)
    };
    let borrow = untracked(checkout, &base.snapshot, |_, _, _| true)
        .into_iter()
        .filter(|path| !is_lent(path) && is_named(path));

    let flags = borrow
        .map(|path| format!("--borrow {}", shown(checkout.join(path))))
        .chain(read.map(|path| format!("--read {}", shown(path))));
    flags.collect::<BTreeSet<_>>().into_iter().take(MOST).collect()
}

/// The folders that the virtual environments' `.pth` files add to Python's path.
fn editable_installs(base: &Base<'_>) -> Vec<PathBuf> {
    let files = base
        .confinement
        .toolchains
        .site_packages
        .iter()
        .filter_map(|folder| fs::read_dir(folder).ok())
        .flatten()
        .flatten();
    let paths = files
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "pth") && path.is_file());
    paths
        .filter_map(|path| fs::read_to_string(path).ok())
        .flat_map(|text| text.lines().map(PathBuf::from).collect::<Vec<_>>())
        .collect()
}
