//! In place of steps 3 and 4: reads a patch that was made elsewhere.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::pin::Base;
use super::{Origin, Proposal};
use crate::judge::{Code, Reason, Verdict};
use crate::record::Journal;
use crate::text::shown;
use crate::workspace::{checkout_changes, exported_changes};

pub fn read(base: &Base<'_>, origin: &Origin, journal: &mut Journal<'_>) -> Result<Proposal> {
    let (repo, snapshot) = (&base.repo, &base.snapshot);
    let scratch = base.scratch.path("head");
    let exported = match (origin, &journal.report.head) {
        (Origin::PatchFile(file), _) => {
            Some(repo.export_patched(&snapshot.commit, patch_file(file)?, &scratch)?)
        }
        (_, Some(head)) => Some(repo.export_head(&snapshot.commit, head, &scratch)?),
        _ => None,
    };
    let most = base.confinement.limits().patch;
    let patch = match exported {
        Some(changed) => exported_changes(snapshot, changed, &scratch.join("files"), most)?,
        None => checkout_changes(repo, snapshot, &base.dropped(), most)?,
    };
    journal.keep_patch(&patch)?;
    let nothing =
        Reason::new(Verdict::Rejected, Code::NoChanges, "there is no difference from the base")
            .remedy("To judge commits, name the branch that they were made from with --base.");
    Ok(Proposal {
        reasons: Vec::from_iter(patch.is_empty().then_some(nothing)),
        patch,
        agent_seconds: 0.0,
    })
}

fn patch_file(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if file == Path::new("-") {
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(file)
    };
    read.with_context(|| format!("cannot read --patch {}", shown(file)))
}
