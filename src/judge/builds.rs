//! The `builds` check: each changed file parses, compiled code was compiled, and imports resolve.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Code, Detail, Finding, Reason};
use crate::change::building::Objection;
use crate::change::is_code;
use crate::change::modules::BrokenImport;
use crate::policy::{Class, Policy};
use crate::text::counted;

/// Words in the path of a file that may be broken on purpose, or not be filled in yet.
const SPECIMENS: &[&str] = &[
    "fixture",
    "fixtures",
    "testdata",
    "template",
    "templates",
    "cookiecutter",
    "invalid",
    "malformed",
    "corpus",
];
/// Among the tests, so do these.
const TEST_SPECIMENS: &[&str] =
    &["data", "cases", "samples", "resources", "bad", "broken", "fail", "ui"];

#[derive(Default)]
pub struct Seen {
    /// A file that needs several builds has an entry for each.
    pub files: Vec<(PathBuf, Outcome)>,
    pub broken_imports: Vec<BrokenImport>,
}

pub enum Outcome {
    Builds,
    Refused(Refusal),
    /// Why an attempt showed nothing.
    NotBuilt(String),
    /// Why no attempt can be made.
    Unsupported(String),
}

pub struct Refusal {
    pub objection: Objection,
    pub by: Witness,
    pub is_new: bool,
    /// Its version on the base is refused too.
    pub was_broken: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    /// The language's own tools.
    Toolchain,
    /// The gate's parser for JSON, TOML or YAML. A new file may be in a dialect that it lacks.
    DataParser,
    /// The gate's grammar, which may lag behind the language, or a build with no base to compare.
    Grammar,
}

pub fn assess(policy: &Policy, seen: &Seen) -> Finding {
    let (mut shown, mut likely, mut unbuilt, mut unsupported) = (vec![], vec![], vec![], vec![]);
    let mut built = HashSet::new();
    for (path, outcome) in &seen.files {
        let is_specimen = is_specimen(path, policy.paths.class(path));
        match outcome {
            Outcome::Builds => drop(built.insert(path)),
            Outcome::Refused(refusal) if refusal.is_new && is_specimen => {}
            Outcome::Refused(Refusal { was_broken: true, .. }) => {
                unsupported.extend(
                    (!is_specimen)
                        .then(|| Detail::path(path, "it does not parse on the base either")),
                );
            }
            Outcome::Refused(Refusal {
                objection: Objection { line, message },
                by,
                is_new,
                ..
            }) => {
                let is_sure = *by == Witness::Toolchain || *by == Witness::DataParser && !is_new;
                let list = if is_sure && !is_specimen { &mut shown } else { &mut likely };
                list.push(Detail { line: *line, ..Detail::path(path, message) });
            }
            Outcome::NotBuilt(_) | Outcome::Unsupported(_) if is_specimen => {}
            Outcome::NotBuilt(why) => unbuilt.push(Detail::path(path, why)),
            Outcome::Unsupported(why) => unsupported.push(Detail::path(path, why)),
        }
    }
    let imports = seen
        .broken_imports
        .iter()
        .filter(|import| !is_specimen(Path::new(&import.path), Class::Source));
    let faults = [
        Reason::rejection(
            Code::DoesNotBuild,
            "the patch leaves code that does not parse or compile",
        )
        .about(shown),
        Reason::rejection(Code::DoesNotBuild, "the patch leaves names that cannot be found")
            .about(imports.map(broken_import)),
        Reason::review(
            Code::DoesNotBuild,
            "the patch leaves files that seem not to parse or compile",
        )
        .about(likely),
    ];
    let faults: Vec<Reason> = faults.into_iter().filter_map(Reason::if_any).collect();
    let summary = match faults.iter().map(|fault| fault.details.len()).sum() {
        0 if !unbuilt.is_empty() => format!("{} not built", counted(unbuilt.len(), "file")),
        0 if !unsupported.is_empty() => {
            format!("{} not checked", counted(unsupported.len(), "file"))
        }
        0 if built.is_empty() => return Finding::needless("nothing to build"),
        0 => counted(built.len(), "file"),
        errors => counted(errors, "error"),
    };
    let unbuilt = Reason::note(Code::NotChecked, "changed code was not built").about(unbuilt);
    Finding {
        faults,
        inconclusive: Vec::from_iter(unbuilt.if_any()),
        unsupported,
        ..Finding::passed(summary)
    }
}

pub(super) fn is_specimen(path: &Path, class: Class) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    // A module may well be called `templates.py`, so for source only the folders count.
    let named = if class == Class::Tests || !is_code(&text) {
        &text
    } else {
        text.rsplit_once('/').map_or("", |(folder, _)| folder)
    };
    let has = |words: &[&str]| {
        named.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word))
    };
    has(SPECIMENS) || class == Class::Tests && (!is_code(&text) || has(TEST_SPECIMENS))
}

fn broken_import(BrokenImport { path, line, name, module }: &BrokenImport) -> Detail {
    let text = match module {
        None => format!("`{name}` is still used here, and no longer defined or imported"),
        Some(module) if name.is_empty() => format!("there is no module `{module}`"),
        Some(module) => format!("`{module}` has no `{name}`"),
    };
    Detail::line(Path::new(path), *line, text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Verdict::{self, Accepted, NeedsReview, Rejected};
    use crate::judge::fixtures::policy;
    use crate::policy::Mode;

    fn finding(files: Vec<(&str, Outcome)>, broken_imports: Vec<BrokenImport>) -> Finding {
        let files = files.into_iter().map(|(path, outcome)| (path.into(), outcome)).collect();
        assess(&policy(Mode::Refactor), &Seen { files, broken_imports })
    }

    fn refused(by: Witness, is_new: bool, was_broken: bool) -> Outcome {
        let objection = Objection { line: Some(3), message: "no".into() };
        Outcome::Refused(Refusal { objection, by, is_new, was_broken })
    }

    #[test]
    fn only_what_parsed_before_or_is_new_and_no_specimen_can_fail() {
        use Witness::*;
        let table = [
            ("src/a.py", refused(Toolchain, false, false), Rejected, "1 error"),
            ("src/a.py", refused(Toolchain, true, false), Rejected, "1 error"),
            ("src/templates.py", refused(Toolchain, true, false), Rejected, "1 error"),
            ("src/data/a.py", refused(Toolchain, true, false), Rejected, "1 error"),
            ("tests/test_a.py", refused(Toolchain, true, false), Rejected, "1 error"),
            ("src/a.json", refused(DataParser, false, false), Rejected, "1 error"),
            ("src/a.json", refused(DataParser, true, false), NeedsReview, "1 error"),
            ("src/a.ts", refused(Grammar, false, false), NeedsReview, "1 error"),
            ("src/templates/a.py", refused(Toolchain, false, false), NeedsReview, "1 error"),
            ("src/a.py", refused(Toolchain, false, true), Accepted, "1 file not checked"),
            ("src/templates/a.py", refused(Toolchain, false, true), Accepted, "nothing to build"),
            ("src/templates/a.py", refused(Toolchain, true, false), Accepted, "nothing to build"),
            ("src/a.template.json", refused(DataParser, true, false), Accepted, "nothing to build"),
            ("tests/a.json", refused(DataParser, true, false), Accepted, "nothing to build"),
            ("tests/bad.py", refused(Toolchain, true, false), Accepted, "nothing to build"),
            ("src/a.rs", Outcome::Builds, Accepted, "1 file"),
            ("src/a.rs", Outcome::NotBuilt("why".into()), Accepted, "1 file not built"),
            ("src/a.c", Outcome::Unsupported("why".into()), Accepted, "1 file not checked"),
            ("testdata/a.go", Outcome::NotBuilt("why".into()), Accepted, "nothing to build"),
        ];
        for (path, outcome, verdict, summary) in table {
            let found = finding(vec![(path, outcome)], Vec::new());
            assert_eq!((Verdict::of(&found.faults), &*found.summary), (verdict, summary), "{path}");
            assert_eq!(found.is_needless, summary == "nothing to build");
            assert_eq!(found.inconclusive.len(), usize::from(summary.ends_with("not built")));
            assert_eq!(found.unsupported.len(), usize::from(summary.ends_with("not checked")));
            assert!(found.faults.iter().all(|fault| fault.details[0].line == Some(3)));
        }
    }

    #[test]
    fn a_broken_import_rejects_and_says_what_is_missing() {
        let import = |path: &str, name: &str, module: Option<&str>| BrokenImport {
            path: path.into(),
            line: 1,
            name: name.into(),
            module: module.map(Into::into),
        };
        let imports = vec![
            import("a.py", "f", Some("m")),
            import("a.py", "", Some("m")),
            import("a.py", "f", None),
            import("templates/a.py", "f", None),
        ];
        let faults = finding(Vec::new(), imports).faults;
        assert_eq!(Verdict::of(&faults), Rejected);
        let said: Vec<&str> = faults[0].details.iter().map(|detail| detail.text.raw()).collect();
        assert_eq!(
            said,
            [
                "`m` has no `f`",
                "there is no module `m`",
                "`f` is still used here, and no longer defined or imported"
            ]
        );
    }
}
