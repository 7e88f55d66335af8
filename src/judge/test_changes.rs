//! What a patch does to the tests, and to what decides how they run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Case, Change, Patch, mentions};
use crate::change::{self, Content, Edit, NewTest, Reading, Role};
use crate::policy::{Class, Mode, Policy, is_runner_hook, is_runner_setting};

#[derive(Debug, Default)]
pub struct TestChanges {
    pub added: Vec<(PathBuf, NewTest)>,
    /// Existing tests that gain cases or examples.
    pub extended: Vec<(PathBuf, String)>,
    pub edits: Vec<(PathBuf, Edit)>,
    /// Files that gain test helpers or data, or are test files that change in any way.
    pub touched: BTreeSet<PathBuf>,
    /// The base's version of each file in which the patch follows a rename, with that rename applied.
    pub renamed: BTreeMap<PathBuf, Content>,
    pub data_gains_cases: bool,
}

impl TestChanges {
    pub fn of(policy: &Policy, patch: &Patch, reading: &Reading) -> Self {
        let mut all = Self::default();
        for (Change { path, .. }, file) in patch.changes.iter().zip(&reading.files) {
            let renamed = file.renamed.as_ref().filter(|_| policy.mode == Mode::Auto);
            let found = renamed.map_or(&file.tests, |renamed| &renamed.tests);
            all.renamed.extend(renamed.map(|renamed| (path.clone(), renamed.base.clone())));
            all.data_gains_cases |= found.gains_cases;
            let is_touched = role(policy, path) == Some(Role::Tests)
                || found.added_support
                || !found.added.is_empty()
                || !found.extended.is_empty()
                || !found.edits.is_empty();
            all.touched.extend(is_touched.then(|| path.clone()));
            all.added.extend(found.added.iter().map(|test| (path.clone(), test.clone())));
            all.extended.extend(found.extended.iter().map(|test| (path.clone(), test.clone())));
            all.edits.extend(found.edits.iter().map(|edit| (path.clone(), edit.clone())));
        }
        all
    }

    /// The edits that a person must approve. Any edit may still explain why an old test now fails.
    pub fn edits_to_review(&self) -> impl Iterator<Item = &(PathBuf, Edit)> {
        self.edits.iter().filter(|(_, edit)| !edit.is_to_a_benchmark)
    }

    pub fn extends(&self, case: &Case) -> bool {
        // Where a group is a file, a test of the same name in another file is another test.
        let may_be_in =
            |path: &Path| !change::is_code(&case.group) || path == Path::new(&case.group);
        self.extended.iter().any(|(path, name)| may_be_in(path) && mentions(case.id.raw(), name))
    }
}

/// How the file at `path` holds tests, if it can.
pub fn role(policy: &Policy, path: &Path) -> Option<Role> {
    match policy.paths.class(path) {
        Class::Source => Some(Role::Source),
        Class::Tests => Some(Role::Tests),
        Class::Configuration if is_runner_hook(path) || policy.paths.tests.matches(path) => {
            Some(Role::Tests)
        }
        _ => None,
    }
}

/// Whether the file is a test, or decides which tests run and how.
pub fn steers_tests(policy: &Policy, path: &Path) -> bool {
    match policy.paths.class(path) {
        Class::Verifier => true,
        Class::Configuration if is_runner_setting(path) => true,
        _ => role(policy, path) == Some(Role::Tests),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::fixtures::{Scene, policy};

    #[test]
    fn source_may_hold_tests_and_prose_may_not() {
        let roles = ["src/a.rs", "tests/a.rs", "docs/a.md"];
        let roles = roles.map(|path| role(&policy(Mode::Auto), path.as_ref()));
        assert!(roles == [Some(Role::Source), Some(Role::Tests), None]);
    }

    #[test]
    fn one_file_of_data_that_gains_cases_is_enough() {
        let scene = Scene::new(Mode::Auto, "a", "tests/a.json tests/b.json");
        let evidence = scene.reading(|path, file| file.tests.gains_cases = path == "tests/a.json");
        assert!(evidence.test_changes.data_gains_cases);
    }
}
