//! Gathers the evidence for `new-tests`: runs the patch's own tests alone, on each version of the source.

use anyhow::Result;

use super::trial::Trial;
use super::{rewrites, runs};
use crate::change;
use crate::confine::{Only, Request};
use crate::judge::Evidence;
use crate::judge::new_tests::{self, Proof, Seen, Version};
use crate::policy::Mode;
use crate::workspace::View;

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let mut seen = Seen { is_feature: trial.policy.mode == Mode::Feature, ..Seen::default() };
    while let Proof::Needs(version, tests) = new_tests::proof(evidence, &seen) {
        let (only, limit) = (Only::Cases(&tests.0), Some(trial.patience()));
        let run = |label, view: View<'_>| {
            trial.suites.run(&Request { only, limit, ..Request::connected(label, &view) }).map(Some)
        };
        match version {
            Version::Old => seen.on_old_source = run("old source", old_source(trial)?)?,
            Version::Patched => seen.on_patch = run("new source", trial.patched())?,
            Version::Mutated => seen.mutated = Some(runs::proving(trial, evidence, &tests)?),
            Version::Hollowed => {
                let mut view = trial.patched();
                let control = rewrites::run(trial, "hollowed control", &view, only)?;
                for (file, reading) in evidence.files().filter(|(_, it)| !it.functions.is_empty()) {
                    rewrites::hollow(&mut view, file, &reading.functions);
                }
                seen.hollowed = Some((control, rewrites::run(trial, "hollowed", &view, only)?));
            }
        }
    }
    Ok(seen)
}

/// The base's source, with the patch's tests and everything else.
fn old_source<'a>(trial: &Trial<'a>) -> Result<View<'a>> {
    let others = trial.patch.changes.iter().filter(|change| !trial.is_source(change));
    let mut view = trial.base.clone().with(others);
    for change in trial.source() {
        if let Some(old) = change.old_content() {
            let name = change.path.to_string_lossy();
            view.write(&change.path, change::with_tests_of(&name, old, change.new_content()));
        }
    }
    Ok(view)
}
