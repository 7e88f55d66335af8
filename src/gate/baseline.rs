//! Step 2: runs the tests on the base. No agent starts on a base that cannot be judged.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::pin::Base;
use super::suite::Request;
use super::{Task, hints};
use crate::confine::Layers;
use crate::judge::baseline::{Baseline, assess};
use crate::judge::{TestRun, proof};
use crate::policy::Class;
use crate::record::Journal;
use crate::runner::{self, Selection};
use crate::workspace::View;

pub struct Established {
    pub results: Baseline,
    pub held_out: Option<TestRun>,
    /// What the base's own code built. Later sandboxes start from it, and add nothing to it.
    pub warm: Vec<Layers>,
    pub seconds: f64,
}

pub fn establish(base: &Base<'_>, task: &Task, journal: &mut Journal<'_>) -> Result<Established> {
    journal.begin("baseline");
    let view = base.view();
    let (run, warm) = Request::all("baseline", &view, &[]).run_and_keep(base, journal)?;
    let summary = run.summary();
    let results = match assess(&base.policy, run, &task.must_pass, &top_modules(base, &view)) {
        Ok(results) => results,
        Err(mut reason) => {
            let flags = hints::flags(base, &journal.record()?.logs());
            if !flags.is_empty() {
                let lacks =
                    format!("\nThe tests name what the sandbox lacks. Try: {}", flags.join(" "));
                reason.remedy.get_or_insert_default().push_str(&lacks);
            }
            journal.end(std::slice::from_ref(&reason), summary);
            bail!(*reason);
        }
    };
    let targets = results.targets(&base.policy).into_iter();
    journal.report.targets = targets.filter_map(|target| target.test).collect();
    let held_out =
        run_held_out(base, "held-out baseline", View::of(&base.snapshot), &warm, journal)?;
    let refusal =
        held_out.as_ref().and_then(|run| proof::held_out_on_base(&base.policy, &results.run, run));
    let seconds = journal.end(refusal.as_slice(), summary);
    refusal
        .map_or(Ok(Established { results, held_out, warm, seconds }), |reason| Err(reason.into()))
}

/// Runs the held-out tests by themselves, if there are any. `view` must have their files.
pub fn run_held_out(
    base: &Base<'_>,
    label: &str,
    view: View<'_>,
    warm: &[Layers],
    journal: &mut Journal<'_>,
) -> Result<Option<TestRun>> {
    let files = base.held_out();
    if files.is_empty() {
        return Ok(None);
    }
    let only = |index: usize| {
        files
            .iter()
            .any(|path| path.starts_with(&base.policy.suites[index].dir))
            .then_some(Selection::Files(&files))
    };
    Request { only: &only, ..Request::all(label, &view, warm) }.run(base, journal).map(Some)
}

/// The Python modules that installing the project would install.
fn top_modules<'a>(base: &Base<'_>, view: &'a View<'_>) -> Vec<(PathBuf, &'a Path)> {
    let source =
        view.files().into_iter().filter(|path| base.policy.paths.class(path) == Class::Source);
    let modules = source.filter_map(|path| Some((runner::module_path(view, path)?, path)));
    let is_top = |(module, path): &(PathBuf, &Path)| {
        base.policy.suites.iter().any(|suite| {
            ["", "src", "lib"].iter().any(|folder| suite.dir.join(folder).join(module) == *path)
        })
    };
    modules.filter(is_top).collect()
}
