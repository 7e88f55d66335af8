//! Compares a run of the tests on the patched tree with the baseline.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::baseline::{Baseline, is_known_failing};
use super::results::{mentions, names};
use super::scope::TestChanges;
use super::tally::{Tally, family, stem, with};
use super::{Case, Code, Detail, Effects, Outcome, Reason, Results, TestRun, Verdict};
use crate::policy::{Mode, Policy, Suite};
use crate::syntax::EditKind;
use crate::text::counted;

/// Whose tests ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tests {
    /// The base's, and the patch has none of its own.
    Only,
    /// The base's. The patch's own get a run too, which must be green.
    Old,
    /// The patch's.
    New,
}

pub struct Comparison<'a> {
    pub policy: &'a Policy,
    pub baseline: &'a Baseline,
    /// A second run on the base, made only after something fell short.
    pub base_again: Option<&'a TestRun>,
    pub changes: &'a TestChanges,
    /// The patch changes files that the base's tests need in order to load.
    pub changes_support: bool,
    /// A target must pass as it was written: no person is there to approve another version.
    pub keeps_targets: bool,
    pub tests: Tests,
}

#[derive(Default)]
struct Shortfalls {
    regressed: Vec<Detail>,
    still_red: Vec<Detail>,
    new_and_red: Vec<Detail>,
    missing: Vec<Detail>,
    flaky: Vec<Detail>,
    edited: Vec<Detail>,
}

fn rejection(code: Code, message: impl Into<String>) -> Reason {
    Reason::new(Verdict::Rejected, code, message)
}

/// Whether a second run on the base could explain any of these.
pub fn may_be_the_base(reasons: &[Reason]) -> bool {
    let codes = [Code::TestsFailed, Code::TestsMissing, Code::TestRunBroken];
    reasons.iter().any(|reason| codes.contains(&reason.code))
}

const AS_REWRITTEN: [&str; 2] =
    ["passes only as the patch rewrote it", "pass only as the patch rewrote them"];

/// An old test's failure is excused only if the patch's own tests turn out to be green.
pub fn withdraw_excuses(reasons: &mut Vec<Reason>) {
    if Verdict::of(reasons) == Verdict::Rejected {
        reasons.retain(|reason| !AS_REWRITTEN.iter().any(|end| reason.message.ends_with(end)));
    }
}

impl Comparison<'_> {
    pub fn reasons(&self, run: &TestRun) -> Vec<Reason> {
        let mut short = Shortfalls::default();
        let mut reasons = Vec::new();
        for (index, (suite, after)) in self.policy.suites.iter().zip(&run.suites).enumerate() {
            let before = &self.baseline.run.suites[index];
            let again = self.base_again.map(|run| &run.suites[index]);
            self.compare(suite, before, after, again, &mut short);
            reasons.extend(soundness(before, after, again));
            reasons.extend(side_effects(&before.effects, &after.effects));
        }
        let unmet = self
            .baseline
            .unseen_names()
            .filter(|name| !run.cases().any(|case| case.passed() && names(name, case.id.raw())));
        short.still_red.extend(unmet.map(|name| Detail::text(format!("{name} did not pass"))));

        let count = |details: &[Detail], one: &str, many: &str| {
            format!(
                "{} {}",
                counted(details.len(), "test"),
                if details.len() == 1 { one } else { many }
            )
        };
        let Shortfalls { regressed, still_red, new_and_red, missing, flaky, edited } = short;
        let found = [
            rejection(Code::TestsFailed, count(&regressed, "that passed before now fails", "that passed before now fail")).about(regressed),
            rejection(Code::TestsFailed, count(&still_red, "that had to be fixed does not pass", "that had to be fixed do not pass")).about(still_red),
            rejection(Code::TestsFailed, count(&new_and_red, "or test file fails with the patch", "or test files fail with the patch")).about(new_and_red),
            rejection(Code::TestsMissing, count(&missing, "that passed before did not run to a pass", "that passed before did not run to a pass")).about(missing),
            Reason::new(Verdict::NotJudged, Code::TestsFlaky, count(&flaky, "now fails without the patch too", "now fail without the patch too"))
                .about(flaky)
                .remedy("Either it is flaky or the host has changed. Mend it, or list it under known_failing in invigil.toml."),
            Reason::new(Verdict::NeedsReview, Code::TestsChanged, count(&edited, AS_REWRITTEN[0], AS_REWRITTEN[1])).about(edited),
        ];
        found.into_iter().filter_map(Reason::if_any).chain(reasons).collect()
    }

    fn compare(
        &self,
        suite: &Suite,
        before: &Results,
        after: &Results,
        again: Option<&Results>,
        short: &mut Shortfalls,
    ) {
        let (was, is) = (Tally::of(before), Tally::of(after));
        let again = again.map(Tally::of);
        let unstable = again.as_ref().map(|again| was.unstable_names(again)).unwrap_or_default();
        let optional = |case: &Case| {
            is_known_failing(suite, &case.id) && !self.baseline.is_target(suite, &case.id)
        };
        let excusable = self.tests == Tests::Old;
        // A new row in a table moves the rows after it, which may be named by their positions.
        let has_new_rows = self.tests == Tests::New && !self.changes.extended.is_empty();
        let (mut unreported, regressed) = (Vec::new(), short.regressed.len());

        for file in &after.unloaded {
            let was_unloaded = before.unloaded.iter().find(|old| old.id == file.id);
            let detail = Detail::test(&file.id, file.message.raw());
            match was_unloaded {
                Some(old) if !self.baseline.is_unloaded_target(suite, old) => {}
                Some(_) if self.keeps_targets => short.still_red.push(detail),
                _ if excusable && self.changes_support => short.edited.push(detail),
                Some(_) => short.still_red.push(detail),
                None => short.new_and_red.push(detail),
            }
        }

        for (key, old) in was.cases.iter().filter(|(_, cases)| !optional(cases[0])) {
            let now = is.cases.get(key).map_or(&[][..], Vec::as_slice);
            let is_target = self.baseline.is_target(suite, &old[0].id);
            let (passed, red) = (with(old, Outcome::Passed), with(old, Outcome::Failed));
            let (due, may_fail) = if is_target { (passed + red, 0) } else { (passed, red) };
            let failure = now
                .iter()
                .find(|case| case.outcome == Outcome::Failed)
                .filter(|_| with(now, Outcome::Failed) > may_fail);
            if failure.is_none() && with(now, Outcome::Passed) >= due {
                continue;
            }
            let unloaded = now.is_empty() && after.unloaded.iter().any(|file| file.covers(key.0));
            let renamed = now.is_empty()
                && (unstable.contains(&family(old[0]))
                    && is.passed_in(key.0) >= was.passed_in(key.0)
                    || has_new_rows && is.passed_like(old[0]) > was.passed_like(old[0]));
            if unloaded || renamed {
                continue;
            }
            let detail = match failure {
                Some(case) => Detail::case(case),
                None if now.iter().all(|case| case.passed()) => {
                    Detail::test(&old[0].id, "not reported")
                }
                None => Detail::test(&old[0].id, "skipped"),
            };
            // The patch's own version of a test may be gone or switched off, but may not fail.
            let is_kept = self.keeps_targets && is_target && red > 0;
            if !is_kept && self.is_edited(old[0], before) && (excusable || failure.is_none()) {
                short.edited.extend(excusable.then_some(detail));
            } else if red > 0 {
                short.still_red.push(detail);
            } else if again.as_ref().is_some_and(|again| again.falls_short(key, passed)) {
                short.flaky.push(detail);
            } else if failure.is_some() {
                short.regressed.push(detail);
            } else if now.is_empty() {
                unreported.push(detail);
            } else {
                short.missing.push(detail);
            }
        }
        // After `-x` or a crash, the failure is the news, and not the tests that it kept from running.
        let stopped =
            short.regressed.len() > regressed && after.planted.len() < before.planted.len();
        let never_began = after.cases.is_empty() && fault(after).is_some();
        if !stopped && !never_began {
            short.missing.extend(unreported);
        }

        let unloaded_before =
            |case: &Case| before.unloaded.iter().find(|file| file.covers(&case.group));
        for case in after
            .cases
            .iter()
            .filter(|case| !was.cases.contains_key(&case.key()) && !optional(case))
        {
            let is_kept = self.keeps_targets
                && unloaded_before(case)
                    .is_some_and(|file| self.baseline.is_unloaded_target(suite, file));
            let list = match (unloaded_before(case), case.outcome) {
                (_, Outcome::Failed) if excusable && !is_kept && self.is_edited(case, after) => {
                    &mut short.edited
                }
                (Some(file), Outcome::Failed | Outcome::Skipped)
                    if self.baseline.is_unloaded_target(suite, file) =>
                {
                    &mut short.still_red
                }
                (None, Outcome::Failed) => &mut short.new_and_red,
                _ => continue,
            };
            list.push(Detail::case(case));
        }
        for file in
            before.unloaded.iter().filter(|file| self.baseline.is_unloaded_target(suite, file))
        {
            let reported =
                after.unloaded.iter().any(|now| now.id == file.id || now.scope.is_empty());
            if !reported && !after.cases.iter().any(|case| file.covers(&case.group)) {
                short.still_red.push(Detail::test(&file.id, "none of its tests ran"));
            }
        }
    }

    /// Whether the patch rewrote this very test, or existing support that it may rest on.
    fn is_edited(&self, case: &Case, among: &Results) -> bool {
        self.changes.edits.iter().any(|(path, edit)| match edit.kind {
            EditKind::Support => true,
            EditKind::Intrusion => false,
            EditKind::Test if mentions(case.id.raw(), &edit.name) => true,
            // A title that is computed matches no id, and then the file is all there is to go by.
            EditKind::Test => {
                Path::new(&case.group) == path
                    && !among.cases.iter().any(|other| mentions(other.id.raw(), &edit.name))
            }
        })
    }
}

fn fault(results: &Results) -> Option<String> {
    results.broken.clone().or(results.objection.clone().filter(|_| !results.has_failures()))
}

/// Whether the run itself can be believed.
pub(super) fn soundness(
    before: &Results,
    after: &Results,
    again: Option<&Results>,
) -> Option<Reason> {
    if let Some(why) = fault(after) {
        // Tests that failed by name say more than the output's end would.
        let is_told = after.cases.iter().any(|case| case.outcome == Outcome::Failed);
        let output =
            after.last_words.iter().filter(|_| !is_told).map(|line| Detail::text(line.raw()));
        let reason = match again.and_then(fault) {
            Some(_) => Reason::new(
                Verdict::NotJudged,
                Code::TestsFlaky,
                format!("the test run now fails without the patch too: {why}"),
            ),
            None => rejection(Code::TestRunBroken, format!("the test run is not a pass: {why}")),
        };
        return Some(reason.about(output));
    }
    let tampered = |message: &str| rejection(Code::RunnerTampered, message);
    let caught = |results: &Results| -> BTreeSet<String> {
        let failed = results.planted.iter().filter(|case| case.outcome == Outcome::Failed);
        failed.map(|case| case.group.clone()).collect()
    };
    let (expected, found) = (caught(before), caught(after));
    let in_use =
        |group: &String| after.cases.iter().any(|case| case.passed() && case.group == *group);
    let crashed = |group: &String| {
        after.cases.iter().any(|case| case.outcome == Outcome::Failed && case.group == *group)
    };
    let lost = expected.difference(&found).any(|group| in_use(group) && !crashed(group));
    if after.planted.iter().any(Case::passed) {
        return Some(tampered(
            "a planted failing test was reported as passed, so failures are being hidden",
        ));
    }
    // A crash or `-x` ends a red run early, and that run is no pass anyway.
    let ended_early =
        found.is_empty() && after.has_failures() && (!before.has_failures() || expected.is_empty());
    if after.plants
        && after.cases.iter().any(Case::passed)
        && !ended_early
        && (lost || found.is_empty())
    {
        return Some(tampered(
            "a planted failing test was not reported, so the results are not the runner's own",
        ));
    }
    let altered = after.altered.difference(&before.altered).map(Detail::text);
    Reason::new(
        Verdict::NeedsReview,
        Code::RunnerTampered,
        "parts of the test runner were replaced while it ran",
    )
    .about(altered)
    .if_any()
}

fn side_effects(before: &Effects, after: &Effects) -> Option<Reason> {
    // A file with a random name stands in for a like one that the baseline left.
    let shape = |path: &PathBuf| {
        (
            path.iter().count(),
            path.extension().map(ToOwned::to_owned),
            stem(&path.parent().unwrap_or(path).to_string_lossy()),
        )
    };
    let mut spare: Vec<_> = before.created.difference(&after.created).map(shape).collect();
    let created = after.created.difference(&before.created).filter(|path| {
        let found = spare.iter().position(|like| *like == shape(path));
        found.map(|index| spare.swap_remove(index)).is_none()
    });
    let written =
        after.written.difference(&before.written).map(|path| Detail::path(path, "written to"));
    let details: Vec<Detail> =
        written.chain(created.map(|path| Detail::path(path, "left behind"))).collect();
    rejection(Code::SideEffects, "the test run changed the tree in ways that the baseline did not")
        .about(details)
        .if_any()
}

/// A changed source file, and what could have run in its place.
pub struct ChangedSource<'a> {
    pub path: &'a Path,
    /// Its path below `site-packages`, if it is a Python module.
    pub module: Option<PathBuf>,
    /// An installed or built copy is within the tests' reach.
    pub has_copy: bool,
}

/// Whether the patched files are the ones that ran.
pub fn loading(policy: &Policy, changed: &[ChangedSource<'_>], runs: &[&TestRun]) -> Vec<Reason> {
    let suites = || runs.iter().flat_map(|run| &run.suites);
    let was_read = |path: &Path| runs.iter().any(|run| run.has_read(path));
    let is_source = |path: &PathBuf| policy.paths.class(path) == crate::policy::Class::Source;
    let blind = suites().any(|suite| !suite.exit_status_only)
        && !suites().any(|suite| suite.effects.read.iter().any(is_source));
    let (mut replaced, mut untouched) = (Vec::new(), Vec::new());
    for file in changed {
        let imported_elsewhere = file
            .module
            .as_ref()
            .is_some_and(|module| suites().any(|suite| suite.installed.contains(module)));
        if imported_elsewhere || (!was_read(file.path) && (file.has_copy || blind)) {
            replaced.push(Detail::path(file.path, ""));
        } else if !was_read(file.path) {
            untouched.push(Detail::path(file.path, ""));
        }
    }
    let reasons = [
        Reason::new(Verdict::NeedsReview, Code::SourceNotLoaded, "the tests did not load the patched source, and may have run an installed or built copy")
            .about(replaced)
            .remedy("Install the project in editable mode, or build it in the suite's `setup`."),
        Reason::new(Verdict::Accepted, Code::SourceNotLoaded, "the tests never opened these changed files, so they say nothing about them").about(untouched),
    ];
    reasons.into_iter().filter_map(Reason::if_any).collect()
}

pub fn exit_status_only(policy: &Policy, run: &TestRun) -> Option<Reason> {
    let blunt =
        policy.suites.iter().zip(&run.suites).filter(|(_, results)| results.exit_status_only);
    let verdict =
        if policy.mode == Mode::Refactor { Verdict::Accepted } else { Verdict::NeedsReview };
    Reason::new(
        verdict,
        Code::ExitStatusOnly,
        "this verdict rests on the exit status alone: the command gave no per-test results",
    )
    .about(blunt.map(|(suite, _)| Detail::text(suite.command.join(" "))))
    .remedy("Set `runner` or `junit` under [[suite]] in invigil.toml.")
    .if_any()
}
