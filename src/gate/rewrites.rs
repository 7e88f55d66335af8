//! Mutants that need a tree of their own: a hunk undone or left alone, or functions hollowed out.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::trial::Trial;
use crate::change::diff::{Kind, undo};
use crate::change::{self, Function};
use crate::confine::{Only, Request};
use crate::judge::mutants::{Fate, OUT_OF_TIME, Rewrite};
use crate::judge::new_tests::Tests;
use crate::judge::{Change, TestRun};
use crate::workspace::View;

/// Whether the `passing` tests, which are among `only`, notice the rewrite.
pub fn fate(trial: &Trial<'_>, rewrite: &Rewrite, passing: &Tests, only: Only<'_>) -> Result<Fate> {
    if trial.first_rewrite.get_or_init(Instant::now).elapsed() > trial.policy.probe.budget.0 {
        return Ok(Fate::NotTried(OUT_OF_TIME.into()));
    }
    let (label, view) = match rewrite {
        Rewrite::Undone(hunk) => ("undone", undone(trial, *hunk)?),
        Rewrite::Alone(hunk) => ("one hunk", alone(trial, *hunk)?),
        Rewrite::Emptied(path, name) => {
            let (mut view, function) =
                (trial.with_proving_tests(), Function { name: name.clone(), line: 0 });
            hollow(&mut view, file(trial, path)?, &[function]);
            ("hollowed", view)
        }
    };
    Ok(Fate::of(passing, &run(trial, label, &view, only)?))
}

/// A run of code that may have been made wrong, and so reaches nothing outside its sandbox.
pub fn run(trial: &Trial<'_>, label: &str, view: &View<'_>, only: Only<'_>) -> Result<TestRun> {
    trial.suites.run(&Request {
        only,
        limit: Some(trial.patience()),
        ..Request::isolated(label, view)
    })
}

pub fn hollow(view: &mut View<'_>, file: &Change, functions: &[Function]) {
    let (name, new) = (file.path.to_string_lossy(), file.new_content().unwrap_or_default());
    view.write(&file.path, change::hollow(&name, new, functions));
}

fn file<'t>(trial: &Trial<'t>, path: &Path) -> Result<&'t Change> {
    trial.patch.changes.iter().find(|file| file.path == path).context("no such file in the patch")
}

fn undone<'t>(trial: &Trial<'t>, hunk: usize) -> Result<View<'t>> {
    let (file, text) = without(trial, hunk, |it| it == hunk)?;
    Ok(match text {
        Some(text) => {
            let mut view = trial.with_proving_tests();
            view.write(&file.path, text);
            view
        }
        None => {
            let others = trial.patch.changes.iter().filter(|it| it.path != file.path);
            trial.base.clone().with(others.chain(trial.examiners_files()))
        }
    })
}

fn alone<'t>(trial: &Trial<'t>, hunk: usize) -> Result<View<'t>> {
    let (file, text) = without(trial, hunk, |it| it != hunk)?;
    let kept = trial.patch.changes.iter().filter(|it| it.path == file.path || !trial.is_source(it));
    let mut view = trial.base.clone().with(kept.chain(trial.examiners_files()));
    text.into_iter().for_each(|text| view.write(&file.path, text));
    Ok(view)
}

/// The file that `hunk` is in, and its text without the chosen hunks, unless it changes only as a whole.
fn without<'t>(
    trial: &Trial<'t>,
    hunk: usize,
    is_chosen: impl Fn(usize) -> bool,
) -> Result<(&'t Change, Option<Vec<u8>>)> {
    let first = trial.changes().iter().find(|it| it.hunk == hunk).context("no such hunk")?;
    let file = file(trial, &first.path)?;
    let is_whole_file = *first.lines.end() == usize::MAX || first.kind == Kind::Mode;
    let own = Vec::from_iter(trial.changes().iter().filter(|it| it.path == file.path));
    let versions = file.old_content().zip(file.new_content()).filter(|_| !is_whole_file);
    Ok((file, versions.map(|(old, new)| undo(old, new, &own, is_chosen))))
}
