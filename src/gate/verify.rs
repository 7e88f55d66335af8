//! Steps 6 and 7: runs the tests on a clean base plus the patch, and nothing else the agent wrote.

use std::path::Path;

use anyhow::Result;

use super::baseline::{Established, run_held_out};
use super::pin::Base;
use super::suite::Request;
use super::{Task, proof, recall, review};
use crate::judge::scope::TestChanges;
use crate::judge::verify::{self, ChangedSource, Comparison, Tests};
use crate::judge::{self, Change, Code, Patch, Reason, TestRun, Verdict};
use crate::policy::{Class, Mode, is_runner_hook};
use crate::record::Journal;
use crate::workspace::View;
use crate::{runner, syntax};

/// What the later steps share.
pub struct Trial<'a> {
    pub base: &'a Base<'a>,
    pub baseline: &'a Established,
    pub patch: &'a Patch,
    pub tests: &'a TestChanges,
    is_benchmark: bool,
}

pub fn gather(
    base: &Base<'_>,
    task: &Task,
    baseline: &Established,
    patch: &Patch,
    tests: &TestChanges,
    reasons: &mut Vec<Reason>,
    journal: &mut Journal<'_>,
) -> Result<()> {
    let trial =
        Trial { base, baseline, patch, tests, is_benchmark: task.setting.benchmark.is_some() };
    let (policy, before) = (&base.policy, &baseline.results.run);
    let is_settled = |reasons: &[Reason]| Verdict::of(reasons).is_final();
    let whole = base.view().with(&patch.changes);
    let has_own_tests = policy.mode != Mode::Refactor
        && (!tests.touched.is_empty()
            || patch.changes.iter().any(|change| trial.steers_tests(change)));
    let mut base_again = None;

    let old_tests = match has_own_tests {
        true => trial.run(
            "old tests",
            &trial.under_old_tests(),
            Tests::Old,
            &mut base_again,
            reasons,
            journal,
        )?,
        false => trial.run("tests", &whole, Tests::Only, &mut base_again, reasons, journal)?,
    };
    let mut all_tests = None;
    if has_own_tests && !is_settled(reasons) {
        all_tests =
            Some(trial.run("all tests", &whole, Tests::New, &mut base_again, reasons, journal)?);
    }
    verify::withdraw_excuses(reasons);
    journal.report.test_edits = review::edits(tests, before, Some(&old_tests), all_tests.as_ref());
    if is_settled(reasons) {
        let manifests = patch.changes.iter().filter(|change| runner::is_manifest(&change.path));
        let last = all_tests.as_ref().unwrap_or(&old_tests);
        judge::dependencies::excuse(&manifests.collect::<Vec<_>>(), last, reasons);
        return Ok(());
    }
    let all_tests = all_tests.as_ref().unwrap_or(&old_tests);
    reasons.extend(verify::loading(
        policy,
        &trial.changed_source(&whole),
        &[&old_tests, all_tests],
    ));
    reasons.extend(verify::exit_status_only(policy, all_tests));

    if let Some(held_before) = &baseline.held_out {
        journal.begin("held-out");
        let after = run_held_out(
            base,
            "held-out",
            View::of(&base.snapshot).with(&patch.changes),
            &baseline.built.suites,
            journal,
        )?
        .unwrap_or_default();
        let found = judge::proof::held_out(policy, before, held_before, &after);
        journal.end(found.as_slice(), if found.is_none() { "passed" } else { "failed" });
        reasons.extend(found);
    }
    if !is_settled(reasons) && trial.must_bring_a_test() {
        reasons.extend(proof::new_tests(&trial, &old_tests, all_tests, journal)?);
    }
    if !is_settled(reasons) && (task.probe || policy.probe.required) {
        reasons.extend(proof::probe(&trial, all_tests, journal)?);
    }
    Ok(())
}

impl<'a> Trial<'a> {
    pub fn class(&self, change: &Change) -> Class {
        self.base.policy.paths.class(&change.path)
    }

    fn run(
        &self,
        step: &'static str,
        view: &View<'_>,
        tests: Tests,
        base_again: &mut Option<TestRun>,
        reasons: &mut Vec<Reason>,
        journal: &mut Journal<'_>,
    ) -> Result<TestRun> {
        let (base, warm) = (self.base, &self.baseline.built.suites);
        let compare = |run: &TestRun, base_again: Option<&TestRun>| {
            let changes_support = self.changes_support();
            Comparison {
                policy: &base.policy,
                baseline: &self.baseline.results,
                base_again,
                changes: self.tests,
                changes_support,
                keeps_targets: self.is_benchmark,
                tests,
            }
            .reasons(run)
        };
        journal.begin(step);
        let run = Request::all(step, view, warm).run(base, journal)?;
        let mut found = compare(&run, base_again.as_ref());
        if base_again.is_none() && verify::may_be_the_base(&found) {
            // The patch never gets a second try. The base does, to show whether the patch is to blame.
            *base_again = Some(Request::all("base again", &base.view(), warm).run(base, journal)?);
            found = compare(&run, base_again.as_ref());
            if found.iter().any(|reason| reason.code == Code::TestsFlaky) {
                recall::forget(base);
            }
        }
        journal.end(&found, run.summary());
        found.retain(|reason| {
            !reasons
                .iter()
                .any(|known| known.code == reason.code && known.message == reason.message)
        });
        reasons.extend(found);
        Ok(run)
    }

    /// Whether the file decides which tests run and how, without being a test.
    fn steers_tests(&self, change: &Change) -> bool {
        let is_runner_configuration = || {
            ["jest.", "vitest."].iter().any(|start| {
                change
                    .path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(start))
            })
        };
        match self.class(change) {
            Class::Verifier | Class::Tests => true,
            Class::Configuration => {
                is_runner_hook(&change.path)
                    || self.base.policy.paths.tests.matches(&change.path)
                    || is_runner_configuration()
            }
            _ => false,
        }
    }

    /// Whether the base's tests may fail to load through no fault of the source: an import that
    /// moved is mended in the test file, and a manifest may list a test that is new.
    fn changes_support(&self) -> bool {
        let mut existing = self.patch.changes.iter().filter(|change| change.old.is_some());
        existing.any(|change| {
            self.tests.touched.contains(&change.path) || self.class(change) == Class::Configuration
        })
    }

    /// The new source with the base's tests and test support, out of reach of any new test code.
    fn under_old_tests(&self) -> View<'a> {
        let is_tested_prose = |change: &Change| {
            self.class(change) != Class::Source && self.tests.touched.contains(&change.path)
        };
        let mut view = self.base.view().with(
            self.patch
                .changes
                .iter()
                .filter(|change| !self.steers_tests(change) && !is_tested_prose(change)),
        );
        for change in self.patch.changes.iter().filter(|change| self.class(change) == Class::Source)
        {
            if let Some(new) = change.new_content() {
                view.write(
                    &change.path,
                    syntax::with_tests_of(
                        &change.path.to_string_lossy(),
                        new,
                        change.old_content(),
                    ),
                );
            }
        }
        view
    }

    /// A fix is shown by a red test turning green. Anything else that changes the product needs a new one.
    fn must_bring_a_test(&self) -> bool {
        let (policy, before) = (&self.base.policy, &self.baseline.results);
        let held_out_was_red = self
            .baseline
            .held_out
            .as_ref()
            .is_some_and(|run| run.suites.iter().any(judge::Results::has_failures));
        let is_blunt = before.run.suites.iter().all(|suite| suite.exit_status_only);
        !is_blunt
            && match policy.mode {
                Mode::Refactor => false,
                Mode::Fix => before.targets(policy).is_empty() && !held_out_was_red,
                Mode::Feature => true,
            }
    }

    fn changed_source(&self, whole: &View<'_>) -> Vec<ChangedSource<'a>> {
        let changes =
            self.patch.changes.iter().filter(|change| {
                self.class(change) == Class::Source && change.new_content().is_some()
            });
        let files = changes.map(|change| {
            let module = runner::module_path(whole, &change.path);
            ChangedSource {
                path: &change.path,
                has_copy: self.has_copy(whole, &change.path, module.as_deref()),
                module,
            }
        });
        files.collect()
    }

    /// Whether the tests could have reached an installed or compiled form of this file.
    fn has_copy(&self, whole: &View<'_>, path: &Path, module: Option<&Path>) -> bool {
        let confinement = &self.base.confinement;
        let installed = module.is_some_and(|module| {
            confinement.toolchains.site_packages.iter().any(|folder| folder.join(module).is_file())
        });
        let is_native = path.extension().is_some_and(|ending| {
            ["c", "h", "cc", "cpp", "hpp", "pyx", "pxd", "rs"].iter().any(|known| ending == *known)
        });
        let compiled = is_native
            && confinement
                .borrowed
                .iter()
                .any(|item| item.path.extension().is_some_and(|ending| ending == "so"));
        let packaged = path.ancestors().skip(1).any(|folder| {
            let manifest: serde_json::Value =
                serde_json::from_str(&whole.text(folder.join("package.json"))).unwrap_or_default();
            let copies = |name: &str| {
                folder
                    .ancestors()
                    .map(|above| self.base.repo.root.join(above).join("node_modules").join(name))
                    .collect::<Vec<_>>()
            };
            let below = path.strip_prefix(folder).unwrap_or(path);
            manifest["name"].as_str().is_some_and(|name| {
                copies(name).iter().any(|copy| !copy.is_symlink() && copy.join(below).is_file())
            })
        });
        installed || compiled || packaged
    }
}
