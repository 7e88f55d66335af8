//! The `mutants` check: the tests notice when the changed code is made wrong.
//!
//! Most mutants are built together and switched on one at a time, in a [`Campaign`]. A [`Rewrite`]
//! needs a tree of its own.

mod campaign;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use campaign::{Attempt, Bar, Campaign, Fate, Fault, Mutant, OUT_OF_TIME, Standing};

use super::ledger::{Grounds, Lack, Ledger, Run};
use super::{Code, Detail, Evidence, Finding, Reason, coverage};
use crate::change::diff::{Change, Edit};
use crate::policy::{Check, Policy};
use crate::text::counted;

/// Why tests that pass on the patch may fail in the control run for mutants or hollowed functions.
pub const NEEDS_SERVICES: &str =
    "the tests fail without the host's ports and sockets, which code that is made wrong never gets";
/// Each rewrite may cost a build.
pub const MOST_REWRITES: usize = 40;

/// A mutant that is made by rewriting a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rewrite {
    /// The hunk with this number is as it was in the old version.
    Undone(usize),
    /// All the source but this hunk is as it was. Tests that still pass were turned green by the hunk.
    Alone(usize),
    /// The function with this name returns an empty value at once.
    Emptied(PathBuf, String),
}

/// The mutants that have been tried so far.
#[derive(Default)]
pub struct Mutants {
    /// Against the tests that prove the patch.
    pub proving: Option<Campaign>,
    /// Also against those.
    pub rewritten: BTreeMap<Rewrite, Fate>,
    /// Against the tests that reach what is neither the same nor proven.
    pub pinning: Option<Campaign>,
    /// The words of the tests that the patch brings or changes.
    pub named_by_tests: BTreeSet<String>,
}

/// The changed statements of each function that `is_wanted`, with the bar for that function.
fn by_function(
    evidence: &Evidence<'_>,
    is_wanted: impl Fn(usize) -> bool,
) -> Vec<(Vec<usize>, Bar)> {
    let mut functions = BTreeMap::<_, (Vec<usize>, Bar)>::new();
    for (at, change) in coverage::statements(evidence).filter(|(at, _)| is_wanted(*at)) {
        let bar =
            if change.edit == Edit::NewDefinition { Bar::NewFunction } else { Bar::OldFunction };
        functions.entry((&change.path, &change.definition)).or_insert((Vec::new(), bar)).0.push(at);
    }
    functions.into_values().collect()
}

/// What the tests that prove the patch must check.
pub fn to_prove(policy: &Policy, evidence: &Evidence<'_>) -> Vec<(Vec<usize>, Bar)> {
    by_function(evidence, |_| !policy.skip.contains(&Check::Mutants))
}

/// Each statement that waits to be pinned. Where the policy requires mutants, also each function
/// that has not faced any.
pub fn to_pin(policy: &Policy, evidence: &Evidence<'_>) -> Vec<(Vec<usize>, Bar)> {
    let ledger = Ledger::of(policy, evidence);
    let waits = |at: usize| ledger.grounds[at] == Grounds::Needs(Run::Pinning);
    let waiting = coverage::statements(evidence).filter(|(at, _)| waits(*at));
    let is_required = policy.require.contains(&Check::Mutants);
    let others = by_function(evidence, |at| {
        is_required && !waits(at) && ledger.grounds[at] != Grounds::Proven
    });
    let others = others.into_iter().map(|(changes, _)| (changes, Bar::NewFunction));
    waiting.map(|(at, _)| (vec![at], Bar::Every)).chain(others).collect()
}

/// The run that the ledger or the check needs next.
pub fn need(policy: &Policy, evidence: &Evidence<'_>) -> Option<Run> {
    let is_required = || evidence.mutants.pinning.is_none() && !to_pin(policy, evidence).is_empty();
    match Ledger::of(policy, evidence).needs().first() {
        Some(&run) => Some(run.clone()),
        None => is_required().then_some(Run::Pinning),
    }
}

/// `None` if a run is lacking.
pub fn assess(policy: &Policy, evidence: &Evidence<'_>) -> Option<Finding> {
    if need(policy, evidence).is_some() {
        return None;
    }
    let (mutants, ledger) = (&evidence.mutants, Ledger::of(policy, evidence));
    let noticed = BTreeSet::from_iter(
        mutants.attempts().filter(|it| it.is_noticed()).map(|it| it.mutant.number),
    );
    let survivors =
        mutants.attempts().filter(|it| it.survived() && !noticed.contains(&it.mutant.number));
    let survivors = BTreeMap::from_iter(survivors.map(|it| (it.mutant.number, it.mutant)));
    let spoilt = mutants.rewritten.iter().filter(|(it, _)| !matches!(it, Rewrite::Alone(_)));
    let rewrites = |is_one: fn(&Fate) -> bool| spoilt.clone().filter(|(_, it)| is_one(it)).count();
    let noticed = noticed.len() + rewrites(|fate| matches!(fate, Fate::NoticedBy(_)));
    let all = noticed + survivors.len() + rewrites(|fate| matches!(fate, Fate::Survived));
    let is_lacking = |grounds: &Grounds| {
        matches!(grounds, Grounds::None(Lack::Survives | Lack::NoMutant | Lack::Trouble(_)))
    };
    let is_open = ledger.grounds.iter().any(is_lacking) || all > 0 && noticed == 0;
    let mut finding = match all {
        0 if is_open => Finding::passed("none could be tried"),
        0 => Finding::needless("no change needs any"),
        _ => Finding::passed(format!("tests notice {noticed} of {}", counted(all, "mutant"))),
    };
    finding.is_open = is_open;
    let harmless = survivors.values().filter(|mutant| !is_lacking(&ledger.grounds[mutant.change]));
    let details = harmless.map(|mutant| mutant.detail(&evidence.changes));
    let is_checked = |at: usize| mutants.campaigns().any(|it| it.standing(at) == Standing::Checked);
    let unchecked = coverage::statements(evidence).filter(|(at, _)| {
        !is_checked(*at)
            && !matches!(ledger.grounds[*at], Grounds::Proven | Grounds::Pinned | Grounds::None(_))
    });
    let unchecked = unchecked.map(|(at, change)| {
        mutants
            .survivor(at, &evidence.changes)
            .unwrap_or(super::ledger::detail(change, "no mutant of it was noticed"))
    });
    match policy.require.contains(&Check::Mutants) {
        true => finding.inconclusive.extend(
            Reason::review(
                Code::MutantsSurvive,
                "the policy requires that the tests check this code",
            )
            .about(unchecked)
            .remedy("Check the exact values that it gives.")
            .if_any(),
        ),
        false => finding.notes.extend(
            Reason::note(Code::MutantsSurvive, "no test notices these faults")
                .about(details)
                .if_any(),
        ),
    }
    Some(finding.apart_from(evidence))
}

impl Mutants {
    fn campaigns(&self) -> impl Iterator<Item = &Campaign> {
        self.pinning.iter().chain(&self.proving)
    }

    fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.campaigns().flat_map(Campaign::attempts)
    }

    /// A mutant that survived in this change, or in one that is checked together with it.
    pub(super) fn survivor(&self, change: usize, changes: &[Change]) -> Option<Detail> {
        let mut attempts = self.campaigns().flat_map(|campaign| campaign.attempts_beside(change));
        attempts.find(|attempt| attempt.survived()).map(|attempt| attempt.mutant.detail(changes))
    }
}

impl Mutant {
    fn detail(&self, changes: &[Change]) -> Detail {
        let what = match self.fault {
            Fault::Result => "a wrong result",
            Fault::Stored => "a wrong value stored",
            Fault::Call => "this call left out",
            Fault::Condition => "this condition negated",
            Fault::Boundary => "this boundary moved by one",
            Fault::Logic => "\"and\" and \"or\" exchanged",
            Fault::Arithmetic => "plus and minus exchanged",
            Fault::Local => "a wrong value here",
        };
        let Change { path, definition, .. } = &changes[self.change];
        let title = if definition.is_empty() { "the top level" } else { definition };
        Detail::line(path, self.line, format!("{title}: {what}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::diff::fixtures::in_file;
    use crate::judge::fixtures::{Scene, run};
    use crate::judge::new_tests::Tests;
    use crate::policy::Mode;

    #[test]
    fn a_new_function_has_a_higher_bar_than_one_whose_old_version_the_tests_noticed() {
        let scene = Scene::new(Mode::Fix, "t=failed", "src/a.py");
        for (old, expected) in [("", Bar::NewFunction), ("def f(): g(1)\n", Bar::OldFunction)] {
            let changes = in_file("src/a.py", old, "def f(): g(2)\n");
            let targets = to_prove(&scene.policy, &Evidence { changes, ..scene.evidence() });
            assert_eq!(Vec::from_iter(targets.iter().map(|(_, bar)| *bar)), [expected]);
        }
    }

    #[test]
    fn only_mutants_that_were_tried_count_and_the_check_is_open_if_none_was_noticed() {
        let scene = Scene::new(Mode::Refactor, "t", "src/a.py");
        for (first_run, expected) in [
            ("t=failed", ("tests notice 1 of 1 mutant", false)),
            ("t", ("tests notice 0 of 1 mutant", true)),
        ] {
            let mut evidence = scene.evidence();
            evidence.changes = in_file("src/a.py", "def f(): g(1)\n", "def f(): g(2)\n");
            evidence.behaviour.get_or_insert_default().agreed.extend(0..2);
            let mut campaign = Campaign::new(&Tests::default(), vec![(vec![0], Bar::Every)]);
            campaign.control = run("t");
            campaign.aim_at([0, 1].map(|number| Mutant {
                number,
                change: 0,
                line: 1,
                fault: Fault::Call,
            }));
            campaign.record(0, &run(first_run), true);
            evidence.mutants.proving = Some(campaign);
            let finding = assess(&scene.policy, &evidence).unwrap();
            assert_eq!((finding.summary.as_str(), finding.is_open), expected);
        }
    }
}
