//! Reports, events, and the store of runs.

pub mod attestation;
mod diff;
mod events;
mod examination;
mod journal;
mod patches;
mod pruning;
mod report;
mod store;
mod test_edits;
mod usage;

use std::io::{self, Write};
use std::path::Path;

use fs_err::{self as fs, File};

pub use diff::{DiffLine, hunks as diff_hunks, render as render_diff, summary as patch_summary};
pub use events::{Event, Events, Findings, Observer, OpenStep, Step};
pub use examination::Examination;
pub use journal::{Journal, Outputs, write_output};
pub use patches::PatchFolder;
pub use report::{Attempt, FileChange, Report, TestEdit};
pub use store::{Record, Store};
pub use usage::Destination;

/// The version of reports, events, stored patches and approvals. A new field does not change it.
pub const SCHEMA: u32 = 1;

pub fn now() -> String {
    humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string()
}

/// A reader sees the old file or the whole new one, even after a crash.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", crate::text::random_hex(4)?));
    let written = File::create_new(&partial)
        .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()))
        .and_then(|()| fs::rename(&partial, path));
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written
}

pub fn json(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Reads a stored file, refusing one that a later release wrote in a format this one lacks.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> anyhow::Result<T> {
    use anyhow::Context;
    let name = crate::text::shown(path);
    let value: serde_json::Value =
        serde_json::from_slice(&fs::read(path).with_context(|| format!("cannot read {name}"))?)
            .with_context(|| format!("{name} is damaged"))?;
    anyhow::ensure!(value["schema"] == SCHEMA, "{name} is in a newer format\nUpgrade invigil.");
    serde_json::from_value(value)
        .with_context(|| format!("{name} is damaged, or was written by a newer invigil"))
}
