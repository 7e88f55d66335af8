//! Decides what is compared inside the tests, and with which of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Versions;
use super::account::{self, Findings};
use super::capture::Calls;
use super::harness::Entry;
use super::inside::{Comparison, Focus, Nearness};
use super::plan::Plan;
use super::probes::{Probes, words};
use super::value::Value;
use super::watching::Watched;
use crate::change::diff::{Edit, Side};
use crate::confine::Only;
use crate::judge::Case;
use crate::judge::behaviour::Compared;
use crate::judge::new_tests::Tests;

/// So many of the tests that reach a statement are run for it.
const MOST_TESTS_OF_A_STATEMENT: usize = 25;
/// Where a changed function has one of these, the same arguments need not give the same result.
const SIGNS_OF_STATE: [&str; 8] =
    ["env", "environ", "getenv", "lookupenv", "cache", "lru_cache", "memoize", "execute"];

/// For each language that can be compared inside its tests, by its harness's name.
pub struct Applications(BTreeMap<&'static str, Application>);

struct Application {
    focus: Focus,
    /// The test files that seem to send requests.
    clients: BTreeSet<PathBuf>,
}

impl Applications {
    pub fn of(plans: &[Plan<'_>]) -> Self {
        let application = |plan: &Plan<'_>| {
            let inside = plan.sources.harness.inside()?;
            let (signs, focus) = (inside.signs_of_requests(), Focus::of(plan));
            if focus.areas.is_empty() && focus.elsewhere.is_empty() {
                return None;
            }
            let tests = plan.sources.tests().iter();
            let clients = tests.filter(|(_, text)| signs.iter().any(|sign| text.contains(sign)));
            let clients = BTreeSet::from_iter(clients.map(|(path, _)| path.clone()));
            (!clients.is_empty() || inside.stops_at_calls())
                .then_some((plan.sources.harness.name(), Application { focus, clients }))
        };
        Self(plans.iter().filter_map(application).collect())
    }

    /// The new version's probes, with landmarks that show which tests come near a change.
    /// `None` if there is no place for one.
    pub fn probes(&self, versions: &Versions<'_>) -> Result<Option<Probes>> {
        let spans = Vec::from_iter(self.0.values().flat_map(|it| it.focus.spans(Side::New)));
        let place = || Probes::with_landmarks(&versions.new, versions.changes, Side::New, &spans);
        (!spans.is_empty()).then(place).transpose()
    }

    /// Whether it seems to need its framework, so that making up calls from outside would be in vain.
    pub fn is_left_inside(&self, plan: &Plan<'_>, entry: &Entry, captured: &Calls) -> bool {
        let id = entry.id();
        let mut own = captured.0.iter().filter(|(call, _)| call.function == id).peekable();
        self.0.get(plan.sources.harness.name()).is_some_and(|it| !it.clients.is_empty())
            && (own.peek().is_some() || entry.definition.needs_a_framework())
            && own.all(|(call, _)| call.holds(&Value::is_opaque))
    }

    /// Compares what the calls from outside left open. Returns the changes that need no more of those.
    pub fn compare(
        &self,
        plans: &[Plan<'_>],
        examined: &[Findings],
        watched: Option<&Watched>,
        compared: &mut Compared,
    ) -> Result<BTreeSet<usize>> {
        let mut served = BTreeSet::new();
        for (plan, examined) in plans.iter().zip(examined) {
            let harness = plan.sources.harness;
            let Some((application, inside)) = self.0.get(harness.name()).zip(harness.inside())
            else {
                continue;
            };
            let mut outside = Compared::default();
            account::add(&mut outside, plan, examined);
            let tests = watched.map(|it| it.reached.some_tests(&it.run, MOST_TESTS_OF_A_STATEMENT));
            let tests = tests.filter(|tests| !tests.is_empty());
            let has_requests = application.has_requests(tests.as_ref());
            let open = application.left_open(plan, &outside, has_requests);
            // No probe shows which tests use a template or a middleware.
            let is_marked = |at: &usize| {
                let mut areas = application.focus.areas.iter();
                areas.any(|area| area.changes.contains(at) && area.entries[1].is_some())
            };
            let only = match &tests {
                _ if open.is_empty() => continue,
                Some(tests) if open.iter().any(is_marked) => Only::Cases(&tests.0),
                _ if has_requests && (watched.is_none() || !open.iter().all(is_marked)) => {
                    plan.versions.all_reaching()
                }
                // The runner may not say which test is running.
                None if has_requests && watched.is_some_and(|it| !it.reached.0.is_empty()) => {
                    plan.versions.all_reaching()
                }
                _ => continue,
            };
            served.extend(
                Comparison::new(
                    plan,
                    &application.focus,
                    inside,
                    only,
                    watched.map(|it| &it.reached),
                )?
                .add_to(compared, has_requests)?,
            );
        }
        Ok(served)
    }
}

impl Application {
    /// Whether the tests that reach the change, or if those are not known any, seem to send requests.
    fn has_requests(&self, tests: Option<&Tests>) -> bool {
        // Not every runner names a test's file.
        let sends = |case: &Case| {
            let file = Path::new(&case.group);
            self.clients.contains(file) || super::harness_for(file).is_none()
        };
        !self.clients.is_empty() && tests.is_none_or(|tests| tests.0.iter().flatten().any(sends))
    }

    /// The changes to old code on which more trials could tell something.
    fn left_open(
        &self,
        plan: &Plan<'_>,
        outside: &Compared,
        has_requests: bool,
    ) -> BTreeSet<usize> {
        let changes = plan.versions.changes;
        let is_named = |sign: &&str| self.focus.nearness(sign) != Nearness::Elsewhere;
        // Calls from outside meet an empty database, and know nothing of users.
        let has_state = has_requests
            || SIGNS_OF_STATE.iter().any(is_named)
            || reads_a_field_set_by_others(plan);
        let is_open = |at: &usize| {
            // What a difference does to a request may be worse than what it does to a call.
            let is_settled = match outside.disputed.contains(at) {
                true => !has_requests,
                false => outside.agreed.contains(at) && !has_state,
            };
            changes[*at].is_open() && changes[*at].edit != Edit::NewDefinition && !is_settled
        };
        let own = self.focus.areas.iter().flat_map(|area| &area.changes);
        own.chain(&self.focus.elsewhere).copied().filter(is_open).collect()
    }
}

/// Calls from outside build an object by its own methods, and so never set such a field.
fn reads_a_field_set_by_others(plan: &Plan<'_>) -> bool {
    const OWN: [&str; 2] = ["self.", "this."];
    let lines = plan.versions.changes.iter().filter(|it| it.is_open()).map(|it| &it.text);
    let read = lines.flat_map(|line| OWN.into_iter().flat_map(|own| line.split(own).skip(1)));
    let read = BTreeSet::from_iter(read.filter_map(|rest| words(rest).next()));
    let is_set_in = |text: &str| {
        let targets = [" = ", " += ", " -= "].into_iter().flat_map(|mark| text.match_indices(mark));
        let mut fields = targets.filter_map(|(at, _)| {
            let target = text[..at].rsplit(char::is_whitespace).next()?;
            Some(target.rsplit_once('.')?.1)
                .filter(|_| !OWN.iter().any(|it| target.starts_with(it)))
        });
        fields.any(|field| read.contains(field))
    };
    !read.is_empty() && plan.sources.source().iter().any(|(_, text)| is_set_in(text))
}
