//! Step 5: gathers what the judge needs to hold a patch against the policy.

use std::path::Path;

use super::baseline::Established;
use super::pin::Base;
use super::review;
use crate::judge::scope::{self, Surroundings, TestChanges};
use crate::judge::{Kind, Patch, Reason};
use crate::record::{FileChange, Journal};
use crate::syntax::{self, Exam, Role};
use crate::text::counted;

pub fn check(
    base: &Base<'_>,
    baseline: &Established,
    patch: &Patch,
    reasons: &mut Vec<Reason>,
    journal: &mut Journal<'_>,
) -> TestChanges {
    journal.begin("scope");
    let (before, after) = (base.view(), base.view().with(&patch.changes));
    let tests =
        scope::test_changes(&base.policy, patch, &|path| baseline.results.run.has_read(path));
    let old_links = base
        .snapshot
        .of_kind(|kind| kind == Kind::Link)
        .filter_map(|path| Some((path.into(), before.link(path)?)));
    let around = Surroundings {
        exam: &exam(base, patch),
        link: &|path| after.link(path),
        old_links: old_links.collect(),
    };
    let found = scope::check(&base.policy, patch, &tests, &around);
    journal.report.test_edits = review::edits(&tests, &baseline.results.run, None, None);
    journal.end(&found, summary(&journal.report.files));
    reasons.extend(found);
    tests
}

/// All that an agent could have learnt from the tests.
fn exam(base: &Base<'_>, patch: &Patch) -> Exam {
    let (mut exam, view) = (Exam::default(), base.view());
    let name = |path: &Path| path.to_string_lossy().into_owned();
    for path in base.test_files() {
        let text = if syntax::is_code(&name(path)) { view.text(path) } else { String::new() };
        exam.read(&name(path), Role::Tests, text.as_bytes());
    }
    for change in &patch.changes {
        match scope::role(&base.policy, &change.path) {
            Some(Role::Source) => [change.old_content(), change.new_content()]
                .into_iter()
                .flatten()
                .for_each(|text| exam.read(&name(&change.path), Role::Source, text)),
            Some(Role::Tests) => change
                .new_content()
                .into_iter()
                .for_each(|text| exam.read(&name(&change.path), Role::Tests, text)),
            None => {}
        }
    }
    exam
}

fn summary(files: &[FileChange]) -> String {
    let (added, removed) = files
        .iter()
        .fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    let what = match files {
        [file] => file.path.to_string(),
        _ => counted(files.len(), "file"),
    };
    format!("{what}  +{added} -{removed}")
}
