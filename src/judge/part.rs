//! A run of only the test files that can notice a patch, and what it says of the others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::new_tests::Tests;
use super::{Case, Results, TestRun, soundness};

pub struct Part<'a> {
    pub files: &'a [PathBuf],
    pub run: TestRun,
}

impl Part<'_> {
    /// A test of whether a case is in one of its files, or in a package that it ran.
    pub(super) fn membership(&self) -> impl Fn(&Case) -> bool {
        let groups = self.run.cases().map(|case| Path::new(&case.group));
        let groups: HashSet<_> = groups.chain(self.files.iter().map(AsRef::as_ref)).collect();
        move |case| groups.contains(Path::new(&case.group))
    }

    /// Those of its tests that pass in another run.
    pub fn passing_in(&self, run: &TestRun) -> Tests {
        Tests::passing_in(run).filter(self.membership())
    }

    /// Whether it fared as on the base. If not, only a whole run can say whose fault that is.
    pub fn is_clean(&self, baseline: &TestRun) -> bool {
        let is_sound = |(before, after): (&Results, &Results)| {
            after.unloaded.is_empty() && soundness::of_run(before, after, None).is_none()
        };
        baseline.suites.iter().zip(&self.run.suites).all(is_sound)
            && self.passing_in(baseline).all_pass_in(&self.run)
    }

    /// The results of all the base's tests. Those that cannot notice the patch have nothing to be
    /// propped up against, so theirs are taken from `whole`, the run with the patch's own tests in it.
    pub fn completed(&self, baseline: &TestRun, whole: &TestRun) -> TestRun {
        let (is_own, old): (_, HashSet<_>) =
            (self.membership(), baseline.cases().map(|case| &case.group).collect());
        let suites = self.run.suites.iter().zip(&whole.suites).map(|(own, whole)| {
            let others = whole.cases.iter().filter(|it| !is_own(it) && old.contains(&it.group));
            Results { cases: own.cases.iter().chain(others).cloned().collect(), ..whole.clone() }
        });
        TestRun { suites: suites.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::fixtures::run;

    const BASE: &str = "a.py::one a.py::red=failed b.py::two c.py::three";

    #[test]
    fn a_part_is_clean_only_if_each_of_its_files_passes_as_on_the_base() {
        let files = ["a.py".into(), "b.py".into(), "new.py".into()];
        for (results, is_clean) in [
            ("a.py::one a.py::red=failed b.py::two", true),
            ("a.py::one=failed b.py::two", false),
            ("a.py::one=skipped b.py::two", false),
            ("a.py::one", false),
            ("a.py::one b.py::two plant", false),
        ] {
            let part = Part { files: &files, run: run(results) };
            assert_eq!(part.is_clean(&run(BASE)), is_clean, "{results}");
        }
    }

    #[test]
    fn the_whole_run_speaks_only_for_old_files_outside_the_part() {
        let part = Part { files: &["a.py".into(), "b.py".into()], run: run("a.py::one") };
        let whole = run("a.py::one=failed a.py::new b.py::two c.py::three=failed d.py::new");
        let completed = part.completed(&run(BASE), &whole);
        let found = Vec::from_iter(completed.cases().map(|it| (&*it.group, it.passed())));
        assert_eq!(found, [("a.py", true), ("c.py", false)]);
    }
}
