//! `--probe`: hollows out each changed function in turn, and runs all the tests.

use anyhow::{Context, Result};

use super::rewrites;
use super::trial::Trial;
use crate::confine::Only;
use crate::judge::Evidence;
use crate::judge::mutants::{Fate, NEEDS_SERVICES, Rewrite};
use crate::judge::new_tests::Tests;
use crate::judge::probe::Seen;
use crate::{change, policy};

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let whole = evidence.tests.as_ref().context("the probe needs the tests' results")?.whole();
    let source =
        || evidence.files().filter(|(file, _)| trial.is_source(file) && file.new.is_some());
    let (passing, mut seen) = (Tests::passing_in(whole), Seen::default());
    let has_control = source().any(|(_, reading)| !reading.functions.is_empty())
        && passing.all_pass_in(&rewrites::run(
            trial,
            "probe control",
            &trial.patched(),
            Only::All,
        )?);
    for (file, reading) in source() {
        if policy::detect::is_code(&file.path) && !change::is_code(&file.path.to_string_lossy()) {
            seen.unread.push(file.path.clone());
        }
        for function in &reading.functions {
            let rewrite = Rewrite::Emptied(file.path.clone(), function.name.clone());
            let fate = match has_control {
                true => rewrites::fate(trial, &rewrite, &passing, Only::All)?,
                false => Fate::NotTried(NEEDS_SERVICES.into()),
            };
            seen.functions.push((file.path.clone(), function.clone(), fate));
        }
    }
    Ok(seen)
}
