//! Gathers the evidence for `tests`, on a clean base plus the patch and nothing else that the agent wrote.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::thread::Scope;

use anyhow::Result;

use super::early::{self, Shown, alone};
use super::trial::Trial;
use crate::change::documents::json_manifest;
use crate::confine::Request;
use crate::judge::alone::Alone;
use crate::judge::loading::ChangedSource;
use crate::judge::test_changes::steers_tests;
use crate::judge::tests::{self, Faults, Runs};
use crate::judge::{Change, Evidence, TestRun, Verdict};
use crate::record::{Findings, OpenStep};
use crate::threads::joined;
use crate::workspace::View;
use crate::{change, ecosystem, runner};

/// Where the patch brings tests of its own there are two steps, and the second is returned open.
/// `after_the_nearest` is called once the tests nearest the change have not settled the verdict.
pub fn gather<'e, 's>(
    scope: &'s Scope<'s, '_>,
    trial: &'s Trial<'_>,
    evidence: &Evidence<'_>,
    step: OpenStep<'e>,
    after_the_nearest: &mut dyn FnMut(),
) -> Result<(Runs, OpenStep<'e>)> {
    let patched = trial.patched();
    let mut runs = Runs { changed_source: changed_source(trial, &patched), ..Runs::default() };
    if !tests::brings_its_own(trial.policy, evidence) {
        old_tests(trial, evidence, &mut runs, "tests", &patched, Some(after_the_nearest))?;
        return Ok((runs, step));
    }
    let (first, baseline) = (under_old_tests(trial, evidence)?, &evidence.baseline.run);
    let all_tests = move || trial.suites.run(&Request::connected("all tests", &trial.patched()));
    let ahead = trial.baseline.leaves_room_for_another().then(|| scope.spawn(all_tests));

    let is_shown = |runs: &Runs| runs.nearest.as_ref().is_some_and(Alone::shows_a_regression);
    if may_end_early(trial, evidence) && trial.impact.at_hand(trial).is_none() {
        runs.nearest = early::nearest(trial, evidence, &first)?;
    }
    // Only a test that reaches the change could be propped up by the patch's own.
    let reaching = (!is_shown(&runs)).then(|| trial.impact.reaching(trial)).flatten();
    let part = reaching.map(|it| early::part(trial, &first, &it.files)).transpose()?;
    if let Some(part) = &part {
        runs.nearest = Some(early::of_part(trial, evidence, part)?);
    }
    if is_shown(&runs) {
        return Ok((runs, step));
    }
    after_the_nearest();
    let part = part.filter(|part| part.is_clean(baseline));
    let findings = match &part {
        Some(part) => {
            let summary = format!("{}, in the files that reach the change", part.run.summary());
            Findings::new(Verdict::Accepted, summary)
        }
        None if old_tests(trial, evidence, &mut runs, "old tests", &first, None)? => {
            let verdict = Faults::of(trial.policy, evidence, &runs).verdict();
            if verdict.is_final() {
                return Ok((runs, step));
            }
            Findings::new(verdict, runs.old_tests.summary())
        }
        None => return Ok((runs, step)),
    };
    let step = step.then(findings, "all tests");
    let whole = ahead.map_or_else(all_tests, joined)?;
    if let Some(part) = part {
        runs.old_tests = part.completed(baseline, &whole);
    }
    runs.all_tests = Some(whole);
    if runs.base_again.is_none() {
        runs.base_again = base_again(trial, evidence, &runs, &patched)?;
    }
    Ok((runs, step))
}

/// A test may also fail for want of a package that the patch asks for, which is not its fault.
fn may_end_early(trial: &Trial<'_>, evidence: &Evidence<'_>) -> bool {
    trial.baseline.is_slow() && evidence.dependencies.files.is_empty()
}

/// Runs all the base's tests on `view`. False if a few of them settled the verdict first.
/// The nearest are tried too if there is something to do `after_the_nearest`.
fn old_tests(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    runs: &mut Runs,
    label: &str,
    view: &View<'_>,
    mut after_the_nearest: Option<&mut dyn FnMut()>,
) -> Result<bool> {
    let may_end_early = may_end_early(trial, evidence);
    let mut nearest = || {
        let Some(then) = after_the_nearest.take() else { return Ok(None) };
        let tried = if may_end_early { early::nearest(trial, evidence, view)? } else { None };
        let shown = tried.filter(Alone::shows_a_regression);
        shown.is_none().then(then);
        Ok(shown)
    };
    let is_watched = may_end_early && trial.baseline.is_self_contained;
    if !(is_watched && trial.baseline.leaves_room_for_another())
        && let Some(shown) = nearest()?
    {
        runs.nearest = Some(shown);
        return Ok(false);
    }
    let ended = match is_watched {
        true => early::until_a_regression(trial, evidence, label, view, nearest)?,
        false => Continue(trial.suites.run(&Request::connected(label, view))?),
    };
    match ended {
        Break(Shown::ByTheNearest(shown)) => runs.nearest = Some(shown),
        Break(Shown::ByTheFirstToFail(shown)) => runs.first_to_fail = Some(shown),
        Continue(whole) => {
            runs.old_tests = whole;
            runs.base_again = base_again(trial, evidence, runs, view)?;
            return Ok(true);
        }
    }
    Ok(false)
}

/// No second try can clear the patch. The base gets one, to show whether the patch is to blame,
/// unless the tests that failed on `view` show that by themselves.
fn base_again(
    trial: &Trial<'_>,
    evidence: &Evidence<'_>,
    runs: &Runs,
    view: &View<'_>,
) -> Result<Option<TestRun>> {
    let faults = Faults::of(trial.policy, evidence, runs);
    if !faults.may_be_the_base() {
        return Ok(None);
    }
    let few = faults.few_regressions(&evidence.baseline.run).filter(|_| trial.baseline.is_slow());
    let tried = alone(trial, view, few.unwrap_or_default())?;
    if tried.is_some_and(|tried| tried.regressed().count() == tried.tests.count()) {
        return Ok(None);
    }
    trial.suites.run(&Request::connected("base again", &trial.base)).map(Some)
}

/// The new source with the base's tests and test support, out of reach of any new test code.
pub fn under_old_tests<'a>(trial: &Trial<'a>, evidence: &Evidence<'_>) -> Result<View<'a>> {
    let is_test = |change: &Change| {
        steers_tests(trial.policy, &change.path)
            || !trial.is_source(change) && evidence.test_changes.touched.contains(&change.path)
    };
    let others = trial.patch.changes.iter().filter(|change| !is_test(change));
    let mut view = trial.base.clone().with(others);
    let renamed = &evidence.test_changes.renamed;
    for (path, base) in renamed.iter().filter(|(path, _)| steers_tests(trial.policy, path)) {
        view.write(path, base.to_vec());
    }
    for change in
        trial.source().filter(|change| evidence.test_changes.touched.contains(&change.path))
    {
        if let Some(new) = change.new_content() {
            let name = change.path.to_string_lossy();
            let old = renamed.get(&change.path).map(|base| &**base).or(change.old_content());
            view.write(&change.path, change::with_tests_of(&name, new, old));
        }
    }
    Ok(view)
}

fn changed_source(trial: &Trial<'_>, patched: &View<'_>) -> Vec<ChangedSource> {
    let files = trial.source().filter(|change| change.new_content().is_some()).map(|change| {
        let module = runner::module_path(patched, &change.path);
        let has_copy = has_copy(trial, patched, &change.path, module.as_deref());
        ChangedSource { path: change.path.clone(), module, has_copy }
    });
    files.collect()
}

/// Whether the tests could have reached an installed or compiled form of this file.
fn has_copy(trial: &Trial<'_>, whole: &View<'_>, path: &Path, module: Option<&Path>) -> bool {
    let confinement = trial.suites.workbench.confinement;
    let installed = module.is_some_and(|module| {
        confinement.toolchains.libraries.iter().any(|folder| folder.join(module).is_file())
    });
    let is_extension = |lent: &Path| {
        ecosystem::all(|known| known.local_inputs).any(|input| input.is_extension(lent))
    };
    let compiled = ecosystem::has_ending(path, |known| known.native_endings)
        && confinement.borrowed.iter().any(|item| is_extension(&item.path));
    let packaged = ecosystem::all(|known| &known.packages).any(|packages| {
        path.ancestors().skip(1).any(|folder| {
            let manifest = json_manifest(whole.text(folder.join(packages.manifest)));
            let name = manifest[packages.name_key].as_str();
            let below = path.strip_prefix(folder).unwrap_or(path);
            let installed = folder.ancestors().filter_map(|above| {
                Some(confinement.checkout.join(above).join(packages.folder).join(name?))
            });
            installed.filter(|copy| !copy.is_symlink()).any(|copy| copy.join(below).is_file())
        })
    });
    let built = confinement.borrowed.iter().any(|item| {
        ecosystem::names(|known| known.built_folders).any(|name| item.path.ends_with(name))
            && item.path.parent().is_some_and(|package| path.starts_with(package))
    });
    installed || compiled || packaged || built
}
