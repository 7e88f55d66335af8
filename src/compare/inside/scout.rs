//! Finds the call that runs a rare change, where a test makes more calls than can be tried.
//!
//! The new code's tests run once more with no trials. Whatever probe fires between two sites was
//! reached by the first of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};

use anyhow::Result;

use super::Comparison;
use super::protocol::SiteId;
use super::tally::Tally;
use crate::change::diff::{Edit, Kind, Side};
use crate::judge::coverage::Reached;

/// So many of the tests that run a change are followed for it, each through so many calls.
const MOST_TESTS: usize = 5;
const MOST_VISITS: usize = 3_000;
const MOST_SITES: usize = 20;

/// The statements of old code's new version that a test runs and no trial did, each with those tests.
/// A hunk in which trials differ has shown enough.
pub fn missed(tally: &Tally<'_>, tested: &Reached) -> Reached {
    let differing = tally.groups.values().flat_map(|group| &group.suspects);
    let hunks = BTreeSet::from_iter(differing.map(|&at| tally.changes[at].hunk));
    let is_missed = |at: usize| {
        let change = &tally.changes[at];
        (change.side, change.kind) == (Side::New, Kind::Statement)
            && change.is_open()
            && change.edit != Edit::NewDefinition
            && !hunks.contains(&change.hunk)
            && !tally.tried.contains(&at)
    };
    let missed = tested.0.range(..tally.changes.len()).filter(|(at, _)| is_missed(**at));
    let named = |tests: &BTreeSet<String>| {
        BTreeSet::from_iter(tests.iter().filter(|it| !it.is_empty()).take(MOST_TESTS).cloned())
    };
    Reached(missed.map(|(at, tests)| (*at, named(tests))).filter(|it| !it.1.is_empty()).collect())
}

/// How many visits each test needs to get to these sites.
pub fn visits_for<'s>(sites: impl IntoIterator<Item = &'s SiteId>) -> BTreeMap<String, usize> {
    let mut visits = BTreeMap::<String, usize>::new();
    for (test, _, number) in sites {
        let most = visits.entry(test.clone()).or_default();
        *most = (number + 1).max(*most);
    }
    visits
}

impl Comparison<'_> {
    /// The first site that runs each of the `missed` changes, in each of its tests.
    pub(super) fn scout(&self, missed: &Reached) -> Result<BTreeSet<SiteId>> {
        let visits = missed.0.values().flatten().map(|test| (test.clone(), MOST_VISITS));
        let run = self.run(Side::New, 0, visits.collect())?;
        let wanted =
            missed.0.iter().flat_map(|(at, tests)| tests.iter().map(|it| (*at, it.clone())));
        let (mut wanted, mut sites) = (BTreeSet::from_iter(wanted), BTreeSet::new());
        let mut credit = |site: Option<SiteId>, hits: &mut dyn FnMut(&str) -> BTreeSet<usize>| {
            let Some(site) = site else { return Continue(()) };
            if hits(&site.0).into_iter().filter(|at| wanted.remove(&(*at, site.0.clone()))).count()
                > 0
            {
                sites.insert(site);
            }
            if wanted.is_empty() || sites.len() == MOST_SITES { Break(()) } else { Continue(()) }
        };
        let mut latest = None;
        let rest = run.each_site(|link, site| {
            Ok(credit(latest.replace(site.id()), &mut |test| link.hits(test)))
        })?;
        let _ = credit(latest, &mut |test| rest.by(test));
        Ok(sites)
    }
}
