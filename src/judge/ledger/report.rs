//! The ledger in words: its entries, and for what lacks evidence, the test that would settle it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Grounds, Lack, Ledger};
use crate::change::diff::{Anchor, Change, Edit, Kind, Side};
use crate::judge::behaviour::Gap;
use crate::judge::{Assessment, Code, Detail, Evidence, Finding, Reason};
use crate::policy::{Check, Mode, Policy};
use crate::text::{Untrusted, counted, shown};

/// One entry of a report's `changes`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: Untrusted,
    pub line: usize,
    /// Only for a change of several lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_line: Option<usize>,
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
    Untaken,
    Restated,
    Doubtful,
    Asset,
    Trouble,
    Limit,
}

const GROUPS: [(Group, Code, &str, &str); 11] = [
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
        Group::Untaken,
        Code::NotCompared,
        "a rewrite replaces a branch that no test or trial ever took",
        "Add a test that takes it. That test must pass on the old code too.",
    ),
    (
        Group::Restated,
        Code::NotCompared,
        "a limit is stated in another way, and no call was exactly at it",
        "Keep the comparison as it was. If the limit is meant to move, add a test that fails without that.",
    ),
    (
        Group::Doubtful,
        Code::CheckInconclusive,
        "the comparison could not show that it does the same",
        "If it is meant to change something, add a test that fails without it. If not, have a person read it.",
    ),
    (
        Group::Asset,
        Code::CheckInconclusive,
        "only a person can judge a stylesheet, an image or a font",
        "Look at the page. To let such files through, list them in the policy's `paths.docs`.",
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
            Self::NotCompared if matches!(change.anchor, Some(Anchor::Limit(_))) => Group::Restated,
            Self::NotCompared if change.side == Side::Old => Group::Removed,
            Self::NotCompared => Group::NotCompared,
            Self::LostRefusal => Group::LostRefusal,
            Self::Survives | Self::NoMutant => Group::Unchecked,
            Self::Untaken(_) => Group::Untaken,
            Self::Doubtful(_) => Group::Doubtful,
            Self::Asset => Group::Asset,
            Self::Trouble(_) => Group::Trouble,
            Self::Limit(_) => Group::Limit,
        })
    }
}

/// The change, and then what is known of it.
pub(in crate::judge) fn detail(change: &Change, why: &str) -> Detail {
    let verb = match (&change.anchor, change.side) {
        (Some(Anchor::Limit(_)), _) => "was: ",
        (_, Side::Old) => "removed: ",
        (_, Side::New) => "",
    };
    let why = Untrusted::headline(why);
    Detail::line(
        &change.path,
        change.line(),
        format!("{verb}{}   {}", change.text, why.raw()).trim_end(),
    )
}

impl Ledger<'_> {
    pub fn entries(&self) -> Vec<Entry> {
        let entry = |(_, change, grounds): (usize, &Change, &Grounds)| Entry {
            path: shown(&change.path),
            line: change.line(),
            // A whole file has no end, and not every reader of JSON takes the largest number.
            last_line: Some(*change.lines.end().min(&(i32::MAX as usize)))
                .filter(|last| *last > change.line()),
            side: change.side,
            text: Untrusted::new(&change.text),
            evidence: grounds.name().into(),
        };
        self.listed().map(entry).collect()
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
                Lack::Untaken(old) => detail(&self.changes[*old], ""),
                lack => {
                    details.push(detail(change, &why(evidence, at, change, lack)));
                    continue;
                }
            };
            // What is said of a whole function, or of the tests, is said once.
            if said.insert((found.path.clone(), found.text.clone())) {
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
    match change.anchor {
        Some(Anchor::Operand(_)) => "it never decided the condition",
        Some(Anchor::Skippable(_)) => "it was always skipped",
        _ => "",
    }
}

/// What is particular to this change's lack of evidence.
fn why(evidence: &Evidence<'_>, at: usize, change: &Change, lack: &Lack) -> String {
    let compared = evidence.behaviour.as_ref();
    let gap = compared.and_then(|compared| compared.gaps.get(&at)).map(Gap::why);
    let gap = gap.filter(|_| !matches!(change.anchor, Some(Anchor::Limit(_))));
    match lack {
        Lack::Limit(why) | Lack::Doubtful(why) => why.clone(),
        Lack::NoMutant => "it could not be made wrong".into(),
        Lack::NeverRan => gap.unwrap_or(never_decided(change)).into(),
        Lack::NotCompared => match (&change.remark, gap) {
            (Some(remark), _) => remark.clone(),
            _ if change.kind == Kind::Metadata => "its effect does not show in a call".into(),
            _ if compared.is_some_and(|it| it.disputed.contains(&at)) => {
                "calls through it give other results".into()
            }
            (None, Some(gap)) => gap.into(),
            _ if compared.is_some_and(|it| it.has_run(at)) => "no trial made it matter".into(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::diff::fixtures::in_file;
    use crate::judge::behaviour::Compared;
    use crate::judge::fixtures::Scene;

    #[test]
    fn each_change_without_evidence_is_listed_but_a_function_that_never_ran_only_once() {
        use Grounds::{None, Proven};
        let (unrun, gone) = (None(Lack::NeverRan), None(Lack::NotCompared));
        let (empty, twice) = ("def f():\n a()\n", "def f():\n a()\n b()\n b()\n");
        for (old, new, first, rest, expected) in [
            ("", twice, &unrun, &unrun, "2   f: never ran"),
            ("", twice, &Proven, &unrun, "3   b(), 4   b()"),
            (empty, twice, &unrun, &unrun, "3   b(), 4   b()"),
            ("", "a()\n", &unrun, &unrun, "1   a()"),
            (twice, empty, &gone, &gone, "3   removed: b(), 4   removed: b()"),
        ] {
            let scene = Scene::new(Mode::Auto, "t", "src/a.py");
            let evidence = Evidence { changes: in_file("a.py", old, new), ..scene.evidence() };
            let mut ledger = Ledger::of(&scene.policy, &evidence);
            let leader = ledger.leaders().next().unwrap().0;
            ledger.grounds.fill(rest.clone());
            ledger.grounds[leader] = first.clone();
            let reasons = ledger.assess(&scene.policy, &evidence).unwrap().reasons;
            let listed = Vec::from_iter(reasons[0].details.iter().map(Detail::to_string));
            assert_eq!(listed.join(", ").replace("a.py:", ""), expected, "{old:?} -> {new:?}");
        }
    }

    #[test]
    fn a_change_says_why_it_has_no_evidence_but_speaks_of_calls_only_if_some_were_compared() {
        use Kind::{Condition, Data, Metadata, Statement};
        use Lack::{NeverRan, NoMutant, NotCompared};
        let agreed = || Some(Compared::default());
        let disputed = || Some(Compared { disputed: [0].into(), ..Compared::default() });
        let ran = || Some(Compared { agreed: [0].into(), ..Compared::default() });
        let unreached = || {
            let gaps = [(0, Gap::Unreached("it has no caller".into()))].into();
            Some(Compared { gaps, ..Compared::default() })
        };
        for (lack, kind, behaviour, expected) in [
            (NoMutant, Statement, None, "it could not be made wrong"),
            (NeverRan, Statement, agreed(), ""),
            (NeverRan, Statement, unreached(), "it has no caller"),
            (NeverRan, Condition, None, "it never decided the condition"),
            (NotCompared, Metadata, agreed(), "its effect does not show in a call"),
            (NotCompared, Statement, disputed(), "calls through it give other results"),
            (NotCompared, Statement, unreached(), "it has no caller"),
            (NotCompared, Condition, agreed(), "it never decided the condition"),
            (NotCompared, Statement, agreed(), "no call took this way"),
            (NotCompared, Statement, ran(), "no trial made it matter"),
            (NotCompared, Data, agreed(), ""),
            (NotCompared, Condition, None, ""),
            (NotCompared, Statement, None, ""),
        ] {
            let scene = Scene::new(Mode::Auto, "t", "src/a.py");
            let anchor = if kind == Condition { Anchor::Operand(0) } else { Anchor::Statement(0) };
            let anchor = (kind != Data).then_some(anchor);
            let change = Change { anchor, ..Change::of_file("src/a.py", Side::New, kind, "") };
            let evidence = Evidence { behaviour, ..scene.evidence() };
            assert_eq!(why(&evidence, 0, &change, &lack), expected, "{lack:?} {kind:?}");
        }
    }
}
