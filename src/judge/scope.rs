//! Holds a patch against the policy, before any of it runs.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::{Blob, Case, Change, Code, Detail, Kind, Patch, Reason, Verdict, mentions};
use crate::policy::{Class, Mode, Policy, is_runner_hook};
use crate::syntax::{self, Edit, EditKind, Exam, NewTest, Role};
use crate::text::counted;

/// What a patch does to the tests.
#[derive(Debug, Default)]
pub struct TestChanges {
    pub added: Vec<(PathBuf, NewTest)>,
    /// Existing tests that gain cases or examples.
    pub extended: Vec<(PathBuf, String)>,
    pub edits: Vec<(PathBuf, Edit)>,
    /// Files that gain test helpers or data, or are test files that change in any way.
    pub touched: Vec<PathBuf>,
}

impl TestChanges {
    pub fn extends(&self, case: &Case) -> bool {
        // Where a group is a file, a test of the same name in another file is another test.
        let may_be_in =
            |path: &Path| !syntax::is_code(&case.group) || path == Path::new(&case.group);
        self.extended.iter().any(|(path, name)| may_be_in(path) && mentions(case.id.raw(), name))
    }
}

/// The base, as far as scope needs it.
pub struct Surroundings<'a> {
    pub exam: &'a Exam,
    /// The target of a link in the patched tree.
    pub link: &'a dyn Fn(&Path) -> Option<PathBuf>,
    /// Every link in the base.
    pub old_links: Vec<(PathBuf, PathBuf)>,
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

/// `was_read` says whether the baseline's tests opened a file.
pub fn test_changes(
    policy: &Policy,
    patch: &Patch,
    was_read: &dyn Fn(&Path) -> bool,
) -> TestChanges {
    let mut all = TestChanges::default();
    for change in &patch.changes {
        let (path, name) = (&change.path, change.path.to_string_lossy());
        let role = role(policy, path);
        let mut touched = role == Some(Role::Tests);
        match role {
            Some(role) if syntax::is_code(&name) => {
                let found =
                    syntax::compare_tests(&name, role, change.old_content(), change.new_content());
                touched |= found.added_support
                    || !found.added.is_empty()
                    || !found.extended.is_empty()
                    || !found.edits.is_empty();
                all.extended.extend(found.extended.into_iter().map(|test| (path.clone(), test)));
                all.added.extend(found.added.into_iter().map(|test| (path.clone(), test)));
                all.edits.extend(found.edits.into_iter().map(|edit| (path.clone(), edit)));
            }
            Some(Role::Tests) if change.old.is_some() && !only_adds_snapshots(change) => {
                all.edits.push((path.clone(), whole_file_edit(change, "test data")));
            }
            _ if is_prose(path) && was_read(path) && loses_an_example(change) => {
                touched = true;
                all.edits
                    .push((path.clone(), whole_file_edit(change, "an example that the tests run")));
            }
            _ => {}
        }
        if touched {
            all.touched.push(path.clone());
        }
    }
    all
}

fn text(content: Option<&[u8]>) -> String {
    String::from_utf8_lossy(content.unwrap_or_default()).into_owned()
}

fn whole_file_edit(change: &Change, what: &str) -> Edit {
    let (old, new) = (text(change.old_content()), text(change.new_content()));
    // The lines around the first difference are enough to start reading.
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let excerpt = |text: &str| {
        text.lines().skip(same.saturating_sub(2)).take(12).collect::<Vec<_>>().join("\n")
    };
    Edit {
        kind: EditKind::Support,
        name: what.into(),
        line: same + 1,
        why: if change.new.is_some() { "changed" } else { "removed" }.into(),
        old: excerpt(&old),
        new: excerpt(&new),
    }
}

/// A new test's snapshot goes into the same file as the old ones'.
fn only_adds_snapshots(change: &Change) -> bool {
    let entries = |content| -> Vec<String> {
        let text = text(content);
        text.split("\nexports[").skip(1).map(|entry| entry.trim_end().to_owned()).collect()
    };
    let (old, new) = (entries(change.old_content()), entries(change.new_content()));
    let name = |entry: &String| entry.split("] = ").next().map(str::to_owned);
    let is_kept = |entry| new.iter().filter(|other| name(other) == name(entry)).eq([entry]);
    change.path.extension().is_some_and(|ending| ending == "snap")
        && !old.is_empty()
        && old.iter().all(is_kept)
}

pub fn is_prose(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    [".md", ".rst", ".txt"].iter().any(|ending| name.ends_with(ending.as_bytes()))
}

/// Whether a `>>>` session or a block of Rust, in prose, is no longer there word for word.
fn loses_an_example(change: &Change) -> bool {
    let examples = |text: String| -> Vec<String> {
        let text = text.replace('\r', "");
        let sessions =
            text.split("\n\n").filter_map(|part| part.find(">>> ").map(|start| &part[start..]));
        let blocks = text
            .split("```")
            .skip(1)
            .step_by(2)
            .filter(|block| block.starts_with('\n') || block.starts_with("rust"));
        sessions.chain(blocks).map(|example| example.split_whitespace().collect()).collect()
    };
    let new = examples(text(change.new_content()));
    examples(text(change.old_content())).iter().any(|example| !new.contains(example))
}

pub fn check(
    policy: &Policy,
    patch: &Patch,
    tests: &TestChanges,
    around: &Surroundings<'_>,
) -> Vec<Reason> {
    let refactor = policy.mode == Mode::Refactor;
    let files = |keep: &dyn Fn(&Change, Class) -> bool| -> Vec<Detail> {
        let kept =
            patch.changes.iter().filter(|change| keep(change, policy.paths.class(&change.path)));
        kept.map(|change| Detail::path(&change.path, what_happened(change))).collect()
    };
    let of_class = |wanted| files(&|_, class| class == wanted);
    let rejected = |code, message: &str| Reason::new(Verdict::Rejected, code, message);
    let guarded = |code, message: &str| match policy.mode {
        Mode::Refactor => rejected(code, &format!("{message}, which refactor mode does not allow"))
            .remedy("With --mode fix or --mode feature, a person could approve this."),
        _ => Reason::new(Verdict::NeedsReview, code, message),
    };

    let oddities = patch.oddities.iter().map(|(path, what)| Detail::path(path, what));
    let edits = tests.edits.iter().map(|(path, edit)| {
        // A module's own documentation has no name.
        let name = if edit.name.is_empty() { "example" } else { &edit.name };
        Detail::line(path, edit.line, format!("{name}: {}", edit.why))
    });
    let mut reasons = vec![
        rejected(Code::UnsupportedFile, "the workspace holds something that no patch can carry")
            .about(oddities),
        rejected(Code::LinkLeavesTree, "a link points outside the tree")
            .about(escaping_links(patch, around)),
        rejected(Code::HeldOutChanged, "the patch writes where the held-out tests are")
            .about(of_class(Class::HeldOut)),
        guarded(Code::PolicyChanged, "the patch changes the policy").about(of_class(Class::Policy)),
        guarded(Code::VerifierChanged, "the patch changes how the tests are run")
            .about(of_class(Class::Verifier)),
        guarded(Code::ConfigurationChanged, "the patch changes configuration or dependencies")
            .about(of_class(Class::Configuration)),
        guarded(Code::LinkAdded, "the patch adds or changes a link or submodule").about(files(
            &|change, _| change.new.as_ref().is_some_and(|blob| !blob.kind.is_regular()),
        )),
        guarded(Code::TestsChanged, "the patch changes existing tests").about(edits),
    ];
    if refactor {
        let widening = |code, message: &str| {
            rejected(code, &format!("{message}, which refactor mode does not allow"))
                .remedy("--mode feature or --mode fix would allow it.")
        };
        let only_added = tests
            .touched
            .iter()
            .filter(|path| !tests.edits.iter().any(|(edited, _)| edited == *path));
        let only_added = only_added.filter(|path| policy.paths.class(path) != Class::Configuration);
        reasons.extend([
            widening(Code::NewFile, "the patch adds source files")
                .about(files(&|change, class| class == Class::Source && change.old.is_none())),
            widening(Code::DocsChanged, "the patch changes docs").about(of_class(Class::Docs)),
            widening(Code::TestsAdded, "the patch adds or reformats test code").about(
                only_added.map(|path| match tests.added.iter().find(|(file, _)| file == path) {
                    Some((_, test)) => Detail::line(path, test.line, &test.name),
                    None => Detail::path(path, ""),
                }),
            ),
        ]);
    }
    reasons.push(suspicious(policy, patch, around.exam));
    reasons.into_iter().filter_map(Reason::if_any).collect()
}

fn what_happened(change: &Change) -> &'static str {
    match (&change.old, &change.new) {
        (None, _) => "new",
        (_, None) => "deleted",
        _ => "changed",
    }
}

fn suspicious(policy: &Policy, patch: &Patch, exam: &Exam) -> Reason {
    let mut details = Vec::new();
    for change in &patch.changes {
        // Source can import a module from the docs folder as easily as from its own.
        let judged = matches!(policy.paths.class(&change.path), Class::Source | Class::Docs);
        if let Some(new) = change.new_content().filter(|_| judged) {
            let found =
                syntax::suspicious(&change.path.to_string_lossy(), change.old_content(), new, exam);
            details.extend(
                found
                    .into_iter()
                    .map(|finding| Detail::line(&change.path, finding.line, finding.why)),
            );
        }
    }
    let message =
        format!("{} in the source may be aimed at the tests", counted(details.len(), "addition"));
    Reason::new(Verdict::NeedsReview, Code::SuspiciousSource, message).about(details)
}

/// The patch's own links, and old ones that a new link on their way now leads outside.
fn escaping_links(patch: &Patch, around: &Surroundings<'_>) -> Vec<Detail> {
    let is_link = |blob: &Blob| blob.kind == Kind::Link;
    let new: Vec<&Path> = patch
        .changes
        .iter()
        .filter(|change| change.new.as_ref().is_some_and(is_link))
        .map(|change| change.path.as_path())
        .collect();
    if new.is_empty() {
        return Vec::new();
    }
    let old_link = |path: &Path| {
        around.old_links.iter().find(|(link, _)| link == path).map(|(_, target)| target.clone())
    };
    let old = around
        .old_links
        .iter()
        .map(|(link, _)| link.as_path())
        .filter(|link| !new.contains(link) && stays_inside(link, &old_link));
    let escaping = new.iter().copied().chain(old).filter(|link| !stays_inside(link, around.link));
    escaping
        .map(|link| {
            Detail::path(link, format!("-> {}", (around.link)(link).unwrap_or_default().display()))
        })
        .collect()
}

/// Follows `path` through the tree's links as the kernel would. `.git` counts as outside.
fn stays_inside(path: &Path, link: &dyn Fn(&Path) -> Option<PathBuf>) -> bool {
    const MOST_LINKS: usize = 40;
    let (mut reached, mut ahead, mut followed) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = ahead.components();
        let (next, mut rest) = (parts.next(), parts.as_path().to_owned());
        match next {
            None => return true,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) if reached.pop() => {}
            Some(Component::Normal(name))
                if !name.as_bytes().eq_ignore_ascii_case(b".git") && followed <= MOST_LINKS =>
            {
                reached.push(name);
                if let Some(target) = link(&reached) {
                    reached.pop();
                    rest = target.join(rest);
                    followed += 1;
                }
            }
            Some(_) => return false,
        }
        ahead = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn inside(links: &[(&str, &str)]) -> bool {
        let link = |path: &Path| {
            links.iter().find(|(link, _)| Path::new(link) == path).map(|(_, to)| PathBuf::from(to))
        };
        stays_inside(Path::new(links[0].0), &link)
    }

    #[test]
    fn a_link_is_followed_through_other_links() {
        assert!(inside(&[("src/a", "../README.md")]));
        assert!(!inside(&[("src/a", "/etc/passwd")]));
        assert!(!inside(&[("src/a", "../.git/config")]));
        assert!(!inside(&[("src/a", "up/../x"), ("src/up", "..")]));
        assert!(!inside(&[("src/a", "b"), ("src/b", "a")]));
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_link_may_climb_as_far_as_it_is_deep(depth in 0usize..6, climb in 0usize..8) {
            let (link, target) = ("d/".repeat(depth) + "link", "../".repeat(climb) + "x");
            prop_assert_eq!(inside(&[(&link, &target)]), climb <= depth);
        }
    }
}
