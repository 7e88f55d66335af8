//! Gathers the evidence for `tests`, on a clean base plus the patch and nothing else that the agent wrote.

use std::ops::ControlFlow::{Break, Continue};
use std::path::Path;
use std::thread::Scope;

use anyhow::Result;

use super::early::{self, alone};
use super::trial::Trial;
use crate::change::documents::json_manifest;
use crate::confine::Request;
use crate::judge::loading::ChangedSource;
use crate::judge::test_changes::steers_tests;
use crate::judge::tests::{self, Faults, Runs};
use crate::judge::{Change, Evidence, TestRun, alone};
use crate::record::{Findings, OpenStep};
use crate::threads::joined;
use crate::workspace::View;
use crate::{change, ecosystem, runner};

/// Where the patch brings tests of its own there are two steps, and the second is returned open.
pub fn gather<'e, 's>(
    scope: &'s Scope<'s, '_>,
    trial: &'s Trial<'_>,
    evidence: &Evidence<'_>,
    step: OpenStep<'e>,
) -> Result<(Runs, OpenStep<'e>)> {
    let patched = trial.patched();
    let run = |label, view: &View<'_>| trial.suites.run(&Request::connected(label, view));
    let mut runs = Runs { changed_source: changed_source(trial, &patched), ..Runs::default() };
    let brings_its_own = tests::brings_its_own(trial.policy, evidence);
    let first = if brings_its_own { under_old_tests(trial, evidence)? } else { patched.clone() };
    let all_tests = move || run("all tests", &trial.patched());
    let ahead =
        brings_its_own && trial.baseline.is_slow() && trial.baseline.leaves_room_for_another();
    let ahead = ahead.then(|| scope.spawn(all_tests));
    // A test may also fail for want of a package that the patch asks for, which is not its fault.
    let may_end_early = trial.baseline.is_slow() && evidence.dependencies.files.is_empty();
    if may_end_early {
        runs.nearest = alone(trial, &first, alone::nearest(trial.policy, evidence))?;
        if runs.nearest.as_ref().is_some_and(|nearest| !nearest.regressed().is_empty()) {
            return Ok((runs, step));
        }
    }
    let label = if brings_its_own { "old tests" } else { "tests" };
    runs.old_tests = match may_end_early && trial.baseline.is_self_contained {
        false => run(label, &first)?,
        true => match early::until_a_regression(trial, evidence, label, &first)? {
            Break(shown) => return Ok((Runs { first_to_fail: Some(shown), ..runs }, step)),
            Continue(whole) => whole,
        },
    };
    runs.base_again = base_again(trial, evidence, &runs, &first)?;
    let verdict = Faults::of(trial.policy, evidence, &runs).verdict();
    if !brings_its_own || verdict.is_final() {
        return Ok((runs, step));
    }
    let step = step.then(Findings::new(verdict, runs.old_tests.summary()), "all tests");
    runs.all_tests = Some(match ahead {
        Some(ahead) => joined(ahead)?,
        None => all_tests()?,
    });
    if runs.base_again.is_none() {
        runs.base_again = base_again(trial, evidence, &runs, &patched)?;
    }
    Ok((runs, step))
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
