//! The `coverage` check: the changed statements ran. That alone is evidence of nothing, so the
//! check blocks only where the policy requires it.

use std::collections::{BTreeMap, BTreeSet};

use super::ledger::{Ledger, Run, detail};
use super::new_tests::Tests;
use super::{Case, Code, Detail, Evidence, Finding, Reason, TestRun};
use crate::change::diff::{Change, Kind, Side};
use crate::policy::{Check, Policy};
use crate::text::counted;

/// The probes that a run reached, each with the ids of the tests that did. The empty id stands for
/// a test that is not known, as under a runner that does not say or while a module loads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reached(pub BTreeMap<usize, BTreeSet<String>>);

/// What the tests that pass on the patch reach.
#[derive(Clone, Default)]
pub struct Coverage {
    pub reached: Reached,
    /// Why the tests on the probed source may have stopped short.
    pub trouble: Option<Detail>,
}

impl Reached {
    pub fn has(&self, probe: usize) -> bool {
        self.0.contains_key(&probe)
    }

    /// The probes that this test reached.
    pub fn by(&self, test: &str) -> BTreeSet<usize> {
        self.0.iter().filter(|(_, tests)| tests.contains(test)).map(|(probe, _)| *probe).collect()
    }

    /// Whether each hit has a name, be it only that of a process which a test started.
    pub fn all_named(&self) -> bool {
        self.0.values().all(|ids| !ids.contains(""))
    }

    /// The passing tests of `run` that are known to reach a probe. Each probe has at most `most`.
    pub fn some_tests(&self, run: &TestRun, most: usize) -> Tests {
        let known =
            self.0.values().flat_map(|ids| ids.iter().filter(|id| !id.is_empty()).take(most));
        let ids = BTreeSet::from_iter(known);
        Tests::passing_in(run).filter(|case| ids.iter().any(|id| case.id.raw().ends_with(*id)))
    }

    /// The passing tests of `run` that reach these probes. `None` if that is not known of them all.
    pub fn tests_of(
        &self,
        policy: &Policy,
        run: &TestRun,
        probes: impl IntoIterator<Item = usize>,
    ) -> Option<Tests> {
        let ids = probes.into_iter().filter_map(|probe| self.0.get(&probe)).flatten();
        let ids = BTreeSet::from_iter(ids.map(String::as_str));
        let prefixes = Vec::from_iter(policy.suites.iter().map(|suite| policy.prefix(suite)));
        let own_id = |case: &'_ Case| -> Option<&str> {
            let mut bare = prefixes.iter().filter_map(|it| case.id.raw().strip_prefix(it.as_str()));
            bare.find_map(|id| ids.get(id).copied())
        };
        let tests = Tests::passing_in(run).filter(|case| own_id(case).is_some());
        let found = BTreeSet::from_iter(tests.0.iter().flatten().filter_map(own_id));
        (found == ids).then_some(tests)
    }
}

/// The changed statements of the new version that need evidence of their own, with their numbers.
pub(super) fn statements<'e>(
    evidence: &'e Evidence<'_>,
) -> impl Iterator<Item = (usize, &'e Change)> {
    let is_one = |change: &Change| {
        change.is_open() && change.side == Side::New && change.kind == Kind::Statement
    };
    evidence.changes.iter().enumerate().filter(move |(_, change)| is_one(change))
}

fn has_run(evidence: &Evidence<'_>, at: usize) -> bool {
    let proving = evidence.mutants.proving.iter().map(|campaign| &campaign.reached);
    let mut tested = proving.chain(evidence.coverage.iter().map(|coverage| &coverage.reached));
    evidence.behaviour.iter().any(|compared| compared.has_run(at))
        || tested.any(|reached| reached.has(at))
}

/// The run that the check needs next. The tests run again only for statements that nothing ran yet.
pub fn need(policy: &Policy, evidence: &Evidence<'_>) -> Option<Run> {
    let is_lacking = statements(evidence).any(|(at, _)| !has_run(evidence, at));
    match Ledger::of(policy, evidence).needs().first() {
        Some(Run::Proving) => Some(Run::Proving),
        _ => (is_lacking && evidence.coverage.is_none()).then_some(Run::Coverage),
    }
}

/// `None` if a run is lacking.
pub fn assess(policy: &Policy, evidence: &Evidence<'_>) -> Option<Finding> {
    if need(policy, evidence).is_some() {
        return None;
    }
    let unrun = Vec::from_iter(statements(evidence).filter(|(at, _)| !has_run(evidence, *at)));
    let lines = |all: &mut dyn Iterator<Item = (usize, &Change)>| {
        BTreeSet::from_iter(all.map(|(_, change)| (change.path.clone(), change.line()))).len()
    };
    let (all, missed) = (lines(&mut statements(evidence)), lines(&mut unrun.iter().copied()));
    let finding = match all {
        0 => Finding::needless("no statement needs it"),
        _ => Finding::passed(format!("{} of {} ran", all - missed, counted(all, "changed line"))),
    };
    let reason = Reason::review(Code::UntestedChange, "the policy requires that these lines run")
        .about(unrun.iter().map(|(_, change)| detail(change, "")))
        .remedy("Add a test that runs them.");
    Some(finding.short_of(reason.if_any(), Check::Coverage, policy).apart_from(evidence))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::fixtures::{policy, run};
    use crate::policy::Mode;

    #[test]
    fn the_tests_that_reach_a_probe_are_known_only_if_every_hit_names_a_passing_one() {
        let hits: [&[&str]; 4] = [&["a"], &["a", "b"], &["a", ""], &["red"]];
        let ids = hits.map(|ids| ids.iter().map(|id| id.to_string()).collect());
        let reached = Reached(ids.into_iter().enumerate().collect());
        let (policy, run) = (policy(Mode::Auto), run("a b c red=failed"));
        let counts =
            [0, 1, 2, 3].map(|probe| reached.tests_of(&policy, &run, [probe]).map(|it| it.count()));
        assert_eq!(counts, [Some(1), Some(2), None, None]);
    }

    #[test]
    fn a_few_passing_tests_stand_for_each_probe_and_an_unknown_test_for_none() {
        let hits: [&[&str]; 2] = [&["", "a", "b", "c"], &["d", "red"]];
        let ids = hits.map(|ids| ids.iter().map(|id| id.to_string()).collect());
        let reached = Reached(ids.into_iter().enumerate().collect());
        let tests = reached.some_tests(&run("a b c d e red=failed"), 2);
        assert_eq!(Vec::from_iter(tests.keys().map(|(_, id)| id)), ["a", "b", "d"]);
    }
}
