//! The `behaviour` check: old and new code agree, or differ only where a test accounts for it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::ledger::{Grounds, Ledger, Run, detail};
use super::{Code, Detail, Evidence, Finding, Reason, new_tests};
use crate::change::diff::{Basis, Change, Edit, Kind};
use crate::policy::{Check, Mode, Policy};
use crate::text::{Untrusted, counted};

/// All that the comparison saw. Changes are known by their numbers.
#[derive(Default)]
pub struct Compared {
    /// How many calls both versions answered, of functions through which a change ran.
    pub calls: usize,
    pub differences: Vec<Shown>,
    /// The changes that ran in calls on which both versions gave one result.
    pub agreed: BTreeSet<usize>,
    /// The changes that ran in calls on which they did not.
    pub disputed: BTreeSet<usize>,
    pub inside: Agreement,
    /// Why a change was not compared, or not in full.
    pub gaps: BTreeMap<usize, Gap>,
    /// Calls of the new code, with its answer under test as `old` and outside the runner as `new`.
    pub under_test: Vec<Difference>,
    /// Functions that were cut to fit a test, each with that test's call.
    pub fitted: Vec<(Fit, Difference)>,
    /// What the tests reached while their calls were caught, and that run.
    pub watched: Option<(Coverage, super::TestRun)>,
}

/// For each change, in how many trials inside the tests it ran and both versions did the same.
#[derive(Default)]
pub struct Agreement {
    /// A component's render counts as a request.
    pub requests: BTreeMap<usize, usize>,
    /// A call that wrote no row gives its change an entry, but is not counted.
    pub calls: BTreeMap<usize, usize>,
    /// The old statements that the tests ran at all. Setting up a route or a middleware is no trial.
    pub taken: BTreeSet<usize>,
}

impl Agreement {
    pub fn has(&self, at: usize) -> bool {
        self.requests.contains_key(&at) || self.calls.contains_key(&at)
    }
}

impl Compared {
    /// Whether the change ran in any call or request that was compared.
    pub fn has_run(&self, at: usize) -> bool {
        self.agreed.contains(&at) || self.disputed.contains(&at) || self.inside.has(at)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The comparison could not get at it.
    Unreached(String),
    /// The comparison left a doubt that the tests' mutants cannot lift. A test may still prove it.
    Doubtful(String),
    /// The new code did not finish where the old did.
    Unfinished(String),
    /// A limit on time or size ended the search, or kept it from starting.
    Limit(String),
}

pub struct Shown {
    pub difference: Difference,
    /// The changes that may have caused it.
    pub changes: BTreeSet<usize>,
    pub concern: Option<Concern>,
}

/// A difference that needs review even in a proven patch, unless a proving test asks for it.
#[derive(PartialEq)]
pub struct Concern {
    pub alarm: Alarm,
    /// The tests whose own requests differ in this way, as their runner names them.
    pub tests: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alarm {
    /// A request that was turned away for who sent it now succeeds.
    LostDenial,
    /// So does one that was turned away for what it holds.
    LostRefusal,
    Crash,
    LostWrite,
    /// A write reaches rows that it left alone.
    WiderWrite,
    /// An answer has a new field, which the changed code does not name.
    UnnamedField,
}

/// One entry of a report's `differences`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    pub path: Untrusted,
    pub line: Option<usize>,
    /// Empty for a value in a file of data.
    pub function: Untrusted,
    pub call: Untrusted,
    pub old: Untrusted,
    pub new: Untrusted,
    /// A test that passes on the old code and fails on the new.
    pub test: Untrusted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// Nothing changed but for the test's own inputs.
    OwnInputs,
    /// Wherever anything changed, the result is what the test expects.
    ExpectedValue,
}

/// The differences, without those that only the project's new version number causes.
pub fn differences<'e>(
    evidence: &'e Evidence<'_>,
) -> impl Iterator<Item = (usize, &'e Difference)> {
    let is_cosmetic = |&at: &usize| evidence.changes[at].basis == Basis::Cosmetic;
    let all = evidence.behaviour.iter().flat_map(|compared| &compared.differences).enumerate();
    all.filter(move |(_, shown)| shown.changes.is_empty() || !shown.changes.iter().all(is_cosmetic))
        .map(|(index, shown)| (index, &shown.difference))
}

/// The run that would tell whether a test proves a difference.
pub fn need(policy: &Policy, evidence: &Evidence<'_>) -> Option<Run> {
    differences(evidence).next()?;
    let is_for_proof = |run: &&Run| match run {
        Run::Proving | Run::Rewritten(_) => true,
        Run::Coverage => evidence.mutants.proving.is_some(),
        Run::Pinning => false,
    };
    Ledger::of(policy, evidence).needs().into_iter().find(is_for_proof).cloned()
}

/// `None` if a run is lacking.
pub fn assess(policy: &Policy, evidence: &Evidence<'_>, compared: &Compared) -> Option<Finding> {
    if need(policy, evidence).is_some() {
        return None;
    }
    let ledger = Ledger::of(policy, evidence);
    let details = |is_meant: bool| {
        let own = differences(evidence).filter(|(index, _)| ledger.is_meant[*index] == is_meant);
        Vec::from_iter(own.map(|(_, difference)| difference.was_and_now()))
    };
    let listing =
        Reason::note(Code::BehaviourChanged, "what this patch changes").about(details(true));
    let unproven = details(false);
    // Where no test turned green there is none to fit, and the differences already need review.
    let may_fit = !new_tests::proving(evidence).is_empty() || unproven.is_empty();
    let may_change = (policy.mode != Mode::Refactor && may_fit).then(|| fitted(compared));
    let faults = [changed(policy.mode).about(unproven), noticed(compared)];

    // A new function has no old form to be compared with.
    let has_old_form = |change: &Change| {
        change.is_open() && change.edit != Edit::NewDefinition && change.kind != Kind::Foreign
    };
    let old = Vec::from_iter(ledger.leaders().filter(|(_, change, _)| has_old_form(change)));
    let was_compared = |at: &usize| {
        (compared.agreed.contains(at)
            || compared.disputed.contains(at)
            || ledger.grounds[*at] == Grounds::Same)
            && !matches!(compared.gaps.get(at), Some(Gap::Limit(_)))
    };
    let missed = Vec::from_iter(old.iter().filter(|(at, ..)| !was_compared(at)));
    let why = |at: &usize| compared.gaps.get(at).map_or("", Gap::why);
    let not_compared = Reason::review(
        Code::NotCompared,
        "the policy requires that this is compared with the old code",
    )
    .about(missed.iter().map(|(at, change, _)| detail(change, why(at))));
    let mut said = BTreeSet::new();
    let unfinished = compared
        .gaps
        .iter()
        .filter(|(_, gap)| matches!(gap, Gap::Unfinished(why) if said.insert(why)));
    let unfinished = unfinished.map(|(at, gap)| {
        let Change { path, definition, lines, .. } = &evidence.changes[*at];
        Detail::line(
            path,
            *lines.start(),
            format!("{definition}   {}", brief(&Untrusted::new(gap.why()))).trim_start(),
        )
    });
    let unfinished =
        Reason::review(Code::NotCompared, "the new code did not finish where the old code did")
            .about(unfinished);

    let found = differences(evidence).count();
    // Calls that agree say nothing about a change that a test proves.
    let is_outdone = found == 0
        && !new_tests::proving(evidence).is_empty()
        && old.iter().any(|(.., grounds)| **grounds != Grounds::Same);
    let weakly = missed.iter().filter(|(at, ..)| compared.inside.has(*at)).count();
    let finding = Finding {
        faults: faults.into_iter().chain(may_change).filter_map(Reason::if_any).collect(),
        inconclusive: Vec::from_iter(unfinished.if_any()),
        notes: Vec::from_iter(listing.if_any()),
        is_needless: compared.calls == 0 && found == 0,
        is_open: is_outdone,
        ..Finding::passed(summary(found, compared.calls, [weakly, missed.len(), old.len()]))
    };
    Some(finding.short_of(not_compared.if_any(), Check::Behaviour, policy).apart_from(evidence))
}

/// Of the `missed` changes, so many ran `weakly`: in trials that agree, but are too few to clear them.
fn summary(differences: usize, calls: usize, [weakly, missed, all]: [usize; 3]) -> String {
    let in_calls = match calls {
        0 => String::new(),
        1..1000 => format!(" in {}", counted(calls, "call")),
        _ => format!(" in {},{:03} calls", calls / 1000, calls % 1000),
    };
    let mut left = format!("{missed} of {} not compared", counted(all, "change"));
    left.extend((weakly > 0).then(|| format!(" in full, though {weakly} ran in trials")));
    match (differences, missed) {
        (0, 0) if calls == 0 => "nothing compared".into(),
        (0, 0) => format!("no difference{in_calls}"),
        (0, _) => left,
        (_, 0) => format!("{}{in_calls}", counted(differences, "difference")),
        _ => format!("{}{in_calls}; {left}", counted(differences, "difference")),
    }
}

fn changed(mode: Mode) -> Reason {
    match mode {
        Mode::Refactor => Reason::review(Code::BehaviourChanged, "this refactor changes what the code does")
            .remedy("Restore the old behaviour. If the change is meant, add a test for it and use --mode fix."),
        _ => Reason::review(Code::BehaviourChanged, "this patch changes behaviour that no test proves")
            .remedy("If the change is meant, add a test that fails without it. If not, restore the old behaviour."),
    }
}

fn noticed(compared: &Compared) -> Reason {
    let detail = |found: &Difference| {
        found.detail(format!("{} under test, {} outside", brief(&found.old), brief(&found.new)))
    };
    Reason::review(
        Code::DiffersUnderTest,
        "the new code answers differently outside the test runner",
    )
    .about(compared.under_test.iter().map(detail))
}

fn fitted(compared: &Compared) -> Reason {
    let detail = |(fit, found): &(Fit, Difference)| {
        found.detail(match fit {
            Fit::OwnInputs => "changed, but no input near it did".into(),
            Fit::ExpectedValue => {
                format!("is now {}, and so is every other result that changed", brief(&found.new))
            }
        })
    };
    Reason::review(Code::FitsItsTest, "this patch mends only what its test asks for")
        .about(compared.fitted.iter().map(detail))
        .remedy("Mend the cause, so that other inputs of the same kind are right too.")
}

fn brief(text: &Untrusted) -> String {
    Untrusted::headline(text.raw()).raw().into()
}

impl Difference {
    fn detail(&self, what: String) -> Detail {
        let text = Detail::text(format!("{}   {what}", brief(&self.call)));
        Detail { path: Some(self.path.clone()), line: self.line, ..text }
    }

    pub fn was_and_now(&self) -> Detail {
        // Of two long values, the part where they first differ is the one to show.
        let pairs = self.old.raw().chars().zip(self.new.raw().chars());
        let hidden = pairs.take_while(|(old, new)| old == new).count() / 40 * 40;
        let [old, new] = [&self.old, &self.new].map(|text| match hidden.checked_sub(80) {
            None => brief(text),
            Some(more) => format!(
                "…{}",
                brief(&Untrusted::new(String::from_iter(text.raw().chars().skip(more + 60))))
            ),
        });
        self.detail(format!("was {old}, now {new}"))
    }
}

impl Gap {
    /// No other evidence may make up for it.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Unfinished(_) | Self::Limit(_))
    }

    pub fn rules_out_pinning(&self) -> bool {
        !matches!(self, Self::Unreached(_))
    }

    /// The greater this is, the less other evidence may make up for it.
    pub fn weight(&self) -> impl Ord + use<> {
        (self.is_final(), matches!(self, Self::Doubtful(_)))
    }

    pub fn why(&self) -> &str {
        let (Self::Unreached(why) | Self::Doubtful(why) | Self::Unfinished(why) | Self::Limit(why)) =
            self;
        why
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::diff::fixtures::in_file;
    use crate::judge::fixtures::{Scene, told};

    fn difference() -> Difference {
        Difference { call: Untrusted::new("fee(1069)"), ..Difference::default() }
    }

    #[test]
    fn code_that_notices_the_tests_fits_them_or_hangs_needs_review() {
        let gaps = [(0, Gap::Unfinished("it did not return".into()))].into();
        let fitted =
            || Compared { fitted: vec![(Fit::OwnInputs, difference())], ..Compared::default() };
        let bump = Shown { difference: difference(), changes: [0].into(), concern: None };
        for (mode, compared, expected) in [
            (
                Mode::Refactor,
                Compared { under_test: vec![difference()], ..Compared::default() },
                "needs-review differs-under-test",
            ),
            (Mode::Fix, fitted(), "needs-review fits-its-test"),
            (Mode::Refactor, fitted(), ""),
            (Mode::Fix, Compared { gaps, ..Compared::default() }, "needs-review not-compared"),
            (Mode::Refactor, Compared { differences: vec![bump], ..Compared::default() }, ""),
        ] {
            let scene = Scene::new(mode, "a", "src/a.py");
            let mut evidence = scene.evidence();
            evidence.changes =
                in_file("src/a.py", "__version__ = '1.0'\n", "__version__ = '1.1'\n");
            evidence.behaviour = Some(compared);
            let finding = assess(&scene.policy, &evidence, evidence.behaviour.as_ref().unwrap());
            assert_eq!(
                told(&finding.unwrap().weigh(Check::Behaviour, &scene.policy).reasons),
                expected
            );
        }
    }

    #[test]
    fn a_difference_is_shown_at_its_line_and_only_a_refactor_is_told_to_change_its_mode() {
        let [path, old, new] = ["a.py", "1", "2"].map(Untrusted::new);
        let found = Difference { path, line: Some(7), old, new, ..difference() };
        assert_eq!(found.was_and_now().to_string(), "a.py:7   fee(1069)   was 1, now 2");
        let names_fix = |mode| changed(mode).remedy.unwrap().contains("--mode fix");
        assert_eq!([Mode::Refactor, Mode::Auto].map(names_fix), [true, false]);
    }

    #[test]
    fn only_a_change_that_was_out_of_reach_is_left_to_other_evidence() {
        let gaps = [Gap::Unreached, Gap::Doubtful, Gap::Unfinished, Gap::Limit]
            .map(|gap| gap(String::new()));
        assert!(gaps[0].weight() < gaps[1].weight() && gaps[1].weight() < gaps[2].weight());
        assert_eq!(gaps.map(|gap| gap.is_final()), [false, false, true, true]);
    }

    #[test]
    fn the_summary_counts_calls_and_never_claims_more() {
        for (differences, calls, missed, expected) in [
            (0, 0, 0, "nothing compared"),
            (0, 999, 0, "no difference in 999 calls"),
            (0, 2040, 0, "no difference in 2,040 calls"),
            (0, 2040, 1, "1 of 2 changes not compared"),
            (1, 0, 0, "1 difference"),
            (2, 1, 1, "2 differences in 1 call; 1 of 2 changes not compared"),
        ] {
            assert_eq!(summary(differences, calls, [0, missed, 2]), expected);
        }
        assert_eq!(
            summary(0, 9, [1, 2, 2]),
            "2 of 2 changes not compared in full, though 1 ran in trials"
        );
    }

    #[test]
    fn long_values_are_shown_from_near_where_they_differ() {
        for (shared, shown) in [(79, "a".repeat(79)), (125, format!("…{}", "a".repeat(25)))] {
            let [old, new] = ["1", "2"].map(|end| Untrusted::new("a".repeat(shared) + end));
            let text = Difference { old, new, ..difference() }.was_and_now().text;
            assert!(text.raw().ends_with(&format!("was {shown}1, now {shown}2")), "{text}");
        }
    }
}
