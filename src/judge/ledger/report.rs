//! The ledger in words: its entries, and for what lacks evidence, the test that would settle it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Grounds, Lack, Ledger};
use crate::change::diff::{Change, Edit, Kind, Side};
use crate::judge::behaviour::Gap;
use crate::judge::{Assessment, Code, Detail, Evidence, Finding, Reason};
use crate::policy::{Check, Mode, Policy};
use crate::text::{Untrusted, counted, shown};

/// One entry of a report's `changes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: Untrusted,
    pub line: usize,
    pub side: Side,
    pub text: Untrusted,
    pub evidence: String,
}

/// What the entries of one reason have in common.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    NeverRan,
    Removed,
    LostRefusal,
    NotCompared,
    Unchecked,
    Trouble,
    Limit,
}

const GROUPS: [(Group, Code, &str, &str); 7] = [
    (
        Group::NeverRan,
        Code::UntestedChange,
        "no test ran this code, and it was not compared",
        "Add a test that runs it and checks what it does, or take it out.",
    ),
    (
        Group::LostRefusal,
        Code::BehaviourChanged,
        "a refusal is removed altogether",
        "Keep the refusal, and narrow its condition to let through only what the test needs.",
    ),
    (
        Group::Removed,
        Code::NotCompared,
        "nothing shows that this can go",
        "Keep it. If removing it is meant to change something, add a test that fails while it is there.",
    ),
    (
        Group::NotCompared,
        Code::NotCompared,
        "the tests pass with and without it, and no comparison shows that it changes nothing",
        "If it is meant to change something, add a test that fails without it. If not, undo it.",
    ),
    (
        Group::Unchecked,
        Code::MutantsSurvive,
        "the tests run this code, but do not check it",
        "Add a test that checks the exact values that it gives or stores.",
    ),
    (
        Group::Trouble,
        Code::CheckInconclusive,
        "the tests could not be used to check this code",
        "The patch is not at fault. If this recurs, put \"mutants\" in `skip`.",
    ),
    (
        Group::Limit,
        Code::CheckInconclusive,
        "a limit was reached before this could be checked",
        "Split the patch into smaller ones, or have a person read this part.",
    ),
];

impl Grounds {
    fn name(&self) -> &'static str {
        match self {
            Self::Cosmetic => "cosmetic",
            Self::Moved => "moved",
            Self::Unused => "unused",
            Self::Same => "same",
            Self::Pinned => "pinned",
            Self::Proven => "proven",
            Self::Unsupported => "unsupported",
            Self::Waived => "waived",
            Self::None(_) | Self::Needs(_) => "none",
        }
    }
}

impl Lack {
    /// `None` where another check's reason says it all.
    fn group(&self, change: &Change) -> Option<Group> {
        Some(match self {
            Self::Differs => return None,
            Self::NeverRan => Group::NeverRan,
            Self::NotCompared if change.side == Side::Old => Group::Removed,
            Self::NotCompared => Group::NotCompared,
            Self::LostRefusal => Group::LostRefusal,
            Self::Survives | Self::NoMutant => Group::Unchecked,
            Self::Trouble(_) => Group::Trouble,
            Self::Limit(_) => Group::Limit,
        })
    }
}

/// The change, and then what is known of it.
pub(in crate::judge) fn detail(change: &Change, why: &str) -> Detail {
    let verb = if change.side == Side::Old { "removed: " } else { "" };
    let why = Untrusted::headline(why);
    Detail::line(
        &change.path,
        change.line(),
        format!("{verb}{}   {}", change.text, why.raw()).trim_end(),
    )
}

impl Ledger<'_> {
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |(change, grounds): (&Change, &Grounds)| Entry {
            path: shown(&change.path),
            line: change.line(),
            side: change.side,
            text: Untrusted::new(&change.text),
            evidence: grounds.name().into(),
        };
        self.changes.iter().zip(&self.grounds).map(entry).collect()
    }

    /// `None` if a run is lacking. The ledger is no check of its own, and cannot be skipped.
    pub fn assess(&self, policy: &Policy, evidence: &Evidence<'_>) -> Option<Assessment> {
        if !self.needs().is_empty() {
            return None;
        }
        let all = self.leaders().count();
        let lacking = |count: usize| {
            let verb = if count == 1 { "has" } else { "have" };
            format!("{count} of {} {verb} no evidence", counted(all, "change"))
        };
        let reason = |(group, code, why, remedy): (Group, Code, &str, &str)| {
            let own = self.leaders().filter_map(|(at, change, grounds)| match grounds {
                Grounds::None(lack) if lack.group(change) == Some(group) => Some((at, lack)),
                _ => None,
            });
            let own = Vec::from_iter(own);
            let needs_a_test =
                remedy.to_lowercase().contains("add a test") && policy.mode == Mode::Refactor;
            Reason::review(code, format!("{}: {why}", lacking(own.len())))
                .about(self.details(evidence, &own))
                .remedy(remedy)
                .with_advice(needs_a_test.then_some("A patch can add tests with --mode auto."))
                .if_any()
        };
        let mut finding = Finding {
            inconclusive: GROUPS.into_iter().filter_map(reason).collect(),
            notes: Vec::from_iter(self.unrun_lines()),
            ..Finding::passed(self.tally())
        };
        let none =
            self.leaders().filter(|(.., grounds)| matches!(grounds, Grounds::None(_))).count();
        let is_unjudged =
            |grounds: &Grounds| matches!(grounds, Grounds::Unsupported | Grounds::Waived);
        finding.is_needless = self.grounds.iter().any(is_unjudged);
        if none > 0 {
            (finding.summary, finding.is_open) = (lacking(none), true);
        }
        Some(finding.weigh(Check::Scope, policy))
    }

    /// "2 same, 1 moved".
    fn tally(&self) -> String {
        use Grounds::{Cosmetic, Moved, Pinned, Proven, Same, Unsupported, Unused, Waived};
        let each = [Proven, Same, Pinned, Moved, Unused, Cosmetic, Unsupported, Waived].into_iter();
        let counts =
            each.map(|kind| (self.leaders().filter(|(.., it)| **it == kind).count(), kind));
        let counts = counts.filter(|(count, _)| *count > 0);
        Vec::from_iter(counts.map(|(count, kind)| format!("{count} {}", kind.name()))).join(", ")
    }

    fn details(&self, evidence: &Evidence<'_>, lacking: &[(usize, &Lack)]) -> Vec<Detail> {
        let (mut details, mut said) = (Vec::new(), BTreeSet::new());
        let has_run = |(_, change, grounds): (usize, &Change, &Grounds)| {
            (*grounds != Grounds::None(Lack::NeverRan)).then_some(change.hunk)
        };
        let hunks_that_ran = BTreeSet::from_iter(self.leaders().filter_map(has_run));
        for &(at, lack) in lacking {
            let change = &self.changes[at];
            let is_a_function = change.edit == Edit::NewDefinition && !change.definition.is_empty();
            let survivor = evidence.mutants.survivor(at, self.changes);
            let found = match lack {
                Lack::NeverRan if is_a_function && !hunks_that_ran.contains(&change.hunk) => {
                    let text = format!("{}: never ran", change.definition);
                    Detail::line(&change.path, change.line(), text)
                }
                Lack::Survives if let Some(survivor) = survivor => survivor,
                Lack::Trouble(trouble) => trouble.clone(),
                lack => detail(change, &why(evidence, at, change, lack)),
            };
            // What is said of a whole function, or of the tests, is said once.
            let place = (found.line == Some(change.line())
                && found.text.raw().starts_with(&change.text))
            .then_some(at);
            if said.insert((found.path.clone(), found.text.clone(), place)) {
                details.push(found);
            }
        }
        details
    }

    fn unrun_lines(&self) -> Option<Reason> {
        let each = self.unrun.iter().map(|&at| &self.changes[at]);
        Reason::note(Code::UntestedChange, "these new lines never ran")
            .about(each.map(|change| detail(change, never_decided(change))))
            .if_any()
    }
}

fn never_decided(change: &Change) -> &'static str {
    if change.kind == Kind::Condition { "it never decided the condition" } else { "" }
}

/// What is particular to this change's lack of evidence.
fn why(evidence: &Evidence<'_>, at: usize, change: &Change, lack: &Lack) -> String {
    let compared = evidence.behaviour.as_ref();
    let gap = compared.and_then(|compared| compared.gaps.get(&at)).map(Gap::why);
    match lack {
        Lack::Limit(why) => why.clone(),
        Lack::NoMutant => "it could not be made wrong".into(),
        Lack::NeverRan => gap.unwrap_or(never_decided(change)).into(),
        Lack::NotCompared => match (&change.remark, gap) {
            (Some(remark), _) => remark.clone(),
            _ if change.kind == Kind::Metadata => "its effect does not show in a call".into(),
            _ if compared.is_some_and(|it| it.disputed.contains(&at)) => {
                "calls through it give other results".into()
            }
            (None, Some(gap)) => gap.into(),
            (None, None) if compared.is_some() && change.kind == Kind::Condition => {
                never_decided(change).into()
            }
            (None, None) if compared.is_some() && change.anchor.is_some() => {
                "no call took this way".into()
            }
            (None, None) => String::new(),
        },
        _ => String::new(),
    }
}
