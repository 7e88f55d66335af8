//! A proof by tests of which the gate knows only that they fail without the patch.

use super::{Seen, Tests};
use crate::judge::{Case, Code, Detail, Evidence, Reason, mentions};

/// A test that merely calls new code fails on the old source too. Reading the test shows that, and
/// so does making the code wrong. This is for when neither was possible.
pub fn note(evidence: &Evidence<'_>, seen: &Seen, proving: &Tests) -> Option<Reason> {
    let changes = &evidence.test_changes;
    let was_read = |case: &Case| {
        changes.extends(case)
            || changes.added.iter().any(|(_, test)| mentions(case.id.raw(), &test.name))
    };
    let cases = || proving.0.iter().flatten();
    let is_unread = evidence.reading.files.iter().any(|file| file.is_foreign)
        && seen.mutated.is_none()
        && seen.hollowed.is_none()
        && !cases().any(was_read);
    let message =
        "these new tests fail without the patch, but nothing shows that they check what it does";
    let tests = cases().filter(|_| is_unread).map(|case| Detail::test(&case.id, ""));
    Reason::note(Code::NewTestsProveNothing, message)
        .about(tests)
        .remedy("Read their assertions.")
        .if_any()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::fixtures::{Scene, new_test, results, run_of};
    use crate::judge::mutants::Campaign;
    use crate::judge::new_tests::assess;
    use crate::policy::Mode;

    #[test]
    fn only_a_proof_that_was_neither_read_nor_tried_on_wrong_code_gets_the_note() {
        let scene = Scene::new(Mode::Feature, "o", "src/a.kt +tests/t.kt");
        let proving = Tests::passing_in(&run_of(results("n")));
        let table = [
            ("foreign", true),
            ("foreign other", true),
            ("", false),
            ("foreign added", false),
            ("foreign extended", false),
            ("foreign mutated", false),
            ("foreign hollowed", false),
        ];
        for (story, is_noted) in table {
            let mut evidence = scene.reading(|_, file| {
                file.is_foreign = story.contains("foreign");
                file.tests.added.extend(story.contains("added").then(|| new_test("n")));
                file.tests.added.extend(story.contains("other").then(|| new_test("m")));
                file.tests.extended.extend(story.contains("extended").then(|| "n".into()));
            });
            evidence.test_changes.extended.iter_mut().for_each(|(path, _)| *path = "t.py".into());
            let seen = Seen {
                mutated: story.contains("mutated").then(Campaign::default),
                hollowed: story.contains("hollowed").then(Default::default),
                ..Seen::default()
            };
            assert_eq!(note(&evidence, &seen, &proving).is_some(), is_noted, "{story}");
        }
    }

    #[test]
    fn the_note_reaches_the_finding() {
        let scene = Scene::new(Mode::Feature, "o", "src/a.kt +tests/t.kt");
        let mut evidence = scene.reading(|_, file| file.is_foreign = true);
        evidence.tests = Some(crate::judge::fixtures::runs("o", Some("o n")));
        let [on_old_source, on_patch] = ["n=failed", "n"].map(|words| Some(run_of(results(words))));
        let seen = Seen { on_old_source, on_patch, ..Seen::default() };
        assert_eq!(assess(&scene.policy, &evidence, &seen).unwrap().notes.len(), 1);
    }
}
