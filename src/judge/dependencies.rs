//! Tells a patch that could not be tested, for want of a package that it asks for, from a broken one.

use std::collections::BTreeSet;

use super::{Change, Code, Detail, Outcome, Reason, TestRun, Verdict};

/// What Python, cargo, Go, Node and vitest print just before the name of a package that they lack.
const ABSENT: [&str; 12] = [
    "No module named",
    "no matching package named",
    "failed to get",
    "failed to download",
    "unable to update",
    "failed to load source for dependency",
    "no required module provides package",
    "missing go.sum entry for module providing package",
    "go: downloading",
    "Cannot find module",
    "Cannot find package",
    "Failed to resolve import",
];
const NOT_STARTED: [Code; 3] = [Code::TestsFailed, Code::TestsMissing, Code::TestRunBroken];

/// Spelt alike, since a package and its module often differ in case, `-` and `_`.
fn names(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c));
    words.filter(|word| word.len() > 1).map(|word| word.to_lowercase().replace('-', "_"))
}

fn added_names(manifest: &Change) -> BTreeSet<String> {
    let [old, new] = [manifest.old_content(), manifest.new_content()]
        .map(|text| String::from_utf8_lossy(text.unwrap_or_default()));
    let old: BTreeSet<&str> = old.lines().collect();
    new.lines().filter(|line| !old.contains(line)).flat_map(names).collect()
}

/// Puts a request for review in place of the rejections, if no test failed and all of them come
/// from lacking a package that the patch adds to one of `manifests`.
pub fn excuse(manifests: &[&Change], run: &TestRun, reasons: &mut Vec<Reason>) {
    let added: BTreeSet<String> =
        manifests.iter().flat_map(|manifest| added_names(manifest)).collect();
    let is_added = |name: String| {
        added.iter().any(|package| {
            name.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    };
    let names_one = |line: &&str| {
        ABSENT
            .iter()
            .filter_map(|sign| names(line.split_once(sign)?.1).find(|name| name != "https"))
            .any(is_added)
    };
    let said = run
        .suites
        .iter()
        .flat_map(|suite| suite.unloaded.iter().map(|file| &file.message).chain(&suite.last_words));
    let Some(line) = said.map(|line| line.raw()).find(names_one) else { return };

    let is_explained =
        |reason: &Reason| !reason.verdict.is_final() || NOT_STARTED.contains(&reason.code);
    if reasons.iter().all(is_explained) && run.cases().all(|case| case.outcome != Outcome::Failed) {
        reasons.retain(|reason| !reason.verdict.is_final());
        let message = "the patch was not tested: it needs a package that is not installed";
        let remedy = "invigil installs nothing. If you want the dependency, install it and check the patch again.";
        reasons.insert(
            0,
            Reason::new(Verdict::NeedsReview, Code::DependencyMissing, message)
                .about([Detail::text(line)])
                .remedy(remedy),
        );
    }
}
