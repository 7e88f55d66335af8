//! Gathers the evidence for `new-tests`: runs the patch's own tests alone, on each version of the source.

use anyhow::Result;

use super::probed;
use super::trial::Trial;
use crate::confine::HostAccess::{Connected, Isolated};
use crate::confine::{Only, Request};
use crate::judge::Evidence;
use crate::judge::new_tests::{self, Proof, Seen, Version};
use crate::policy::Mode;
use crate::syntax;
use crate::workspace::View;

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let mut seen = Seen {
        is_feature: trial.policy.mode == Mode::Feature,
        sites: probed::probes(trial)?.sites.clone(),
        ..Seen::default()
    };
    while let Proof::Needs(version, tests) = new_tests::proof(evidence, &seen) {
        let run = |label, view: View<'_>, host_access| {
            let (only, limit) = (Only::Cases(&tests.0), Some(trial.patience()));
            trial
                .suites
                .run(&Request { only, limit, host_access, ..Request::isolated(label, &view) })
                .map(Some)
        };
        match version {
            Version::Old => seen.on_old_source = run("old source", old_source(trial)?, Connected)?,
            Version::Patched => seen.on_patch = run("new source", trial.patched(), Connected)?,
            Version::Mutated => seen.mutated = Some(probed::campaign(trial, &tests)?),
            Version::Hollowed => {
                let control = run("hollowed control", trial.patched(), Isolated)?;
                seen.hollowed = control.zip(run("hollowed", hollowed(trial, evidence)?, Isolated)?);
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
            view.write(&change.path, syntax::with_tests_of(&name, old, change.new_content()));
        }
    }
    Ok(view)
}

fn hollowed<'a>(trial: &Trial<'a>, evidence: &Evidence<'_>) -> Result<View<'a>> {
    let mut view = trial.patched();
    for (change, file) in evidence.files().filter(|(_, file)| !file.functions.is_empty()) {
        let (name, new) = (change.path.to_string_lossy(), change.new_content().unwrap_or_default());
        view.write(&change.path, syntax::hollow(&name, new, &file.functions));
    }
    Ok(view)
}
