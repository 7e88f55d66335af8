//! Starts one unit's two servers, and puts each of its targets through the search.

use std::collections::BTreeSet;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

use super::capture::Calls;
use super::definitions::Changed;
use super::describe::{Describer, obstacle};
use super::domain::Distance;
use super::fitting::{self, Spelling};
use super::harness::{Entry, Instrumentation, Job};
use super::invent::Inventor;
use super::pair::{Pair, Witness};
use super::parts::hashed;
use super::plan::{Plan, Unit};
use super::protocol::Outcome;
use super::replay::{self, Suspect};
use super::scalars::Literals;
use super::search::{Search, Searched};
use super::seeds::{self, Experience, Vocabulary};
use super::session::Session;
use super::survey::{Role, Shape};
use super::targets::Target;
use super::value::{Call, Value};
use super::variables::Variables;
use super::vary::Varier;
use crate::change::diff::{Anchor, Change, Kind, Side};
use crate::judge::behaviour::{Difference, Fit, Gap};
use crate::workspace::View;

const CALLS_OF_A_TARGET: usize = 2_000;
const CALLS_OF_A_UNIT: usize = 10_000;
/// Each of these runs much of the program.
const CALLS_OF_ENTRANCES: usize = 3_000;
pub const FEWEST_CALLS: usize = 150;
/// Only code that is slow, or never ends, meets this limit.
const LONGEST_SEARCH: Duration = Duration::from_secs(90);
const MOST_BUILDS: usize = 3;
const NOT_COPIED: &str = "its arguments cannot be copied";
const STRAY: &str = "invigil-stray.txt";

#[derive(Default)]
pub struct Results {
    /// One for each of the unit's targets.
    pub targets: Vec<Examined>,
    pub suspects: Vec<(Suspect, Difference)>,
}

#[derive(Default)]
pub struct Examined {
    pub calls: usize,
    /// Each with the probes that it reaches.
    pub differences: Vec<(Difference, BTreeSet<usize>)>,
    pub fit: Option<(Fit, Difference)>,
    pub gap: Option<Gap>,
    /// The probes that ran in calls on which the versions agreed, and in those on which they differ.
    pub agreed: BTreeSet<usize>,
    pub disputed: BTreeSet<usize>,
    /// As in [`Searched::is_partial`].
    pub is_partial: bool,
}

impl Examined {
    fn unreached(cause: &str) -> Self {
        Self { gap: Some(Gap::Unreached(cause.into())), ..Self::default() }
    }
}

/// The views have probes in them. A target for which `is_left_inside` holds is not searched.
pub fn compare(
    plan: &Plan<'_>,
    unit: &Unit,
    views: [&View<'_>; 2],
    captured: &Calls,
    is_left_inside: &dyn Fn(&Entry) -> bool,
) -> Result<Results> {
    let unreached = |cause: &str| Results {
        targets: unit.targets.iter().map(|_| Examined::unreached(cause)).collect(),
        ..Results::default()
    };
    if unit.new.0.iter().all(is_left_inside) {
        return Ok(unreached(NOT_COPIED));
    }
    thread::scope(|scope| {
        let none = BTreeSet::new();
        let job = plan.job(unit, Side::New, views[1], &none);
        let mut pair = match start(scope, plan, unit, views)? {
            Ok(pair) => pair,
            Err(cause) => return Ok(unreached(&cause)),
        };
        let variables = Variables::read(&mut pair, &job)?;
        let stale = plan.changed_types();
        let own = captured
            .0
            .iter()
            .filter(|(call, _)| job.find(&call.function).is_some() && !plan.is_unfair(call));
        let own: Vec<_> = own
            .map(|(call, seen)| (seeds::without_stale_copies(call.clone(), &stale), seen.clone()))
            .collect();
        for (call, outcomes) in &own {
            pair.expected.extend(outcomes.iter().filter_map(|outcome| match outcome {
                Outcome::Crashed { kind } => Some((call.function.clone(), kind.clone())),
                _ => None,
            }));
        }
        let mut examiner =
            Examiner::new(plan, unit, &job, own.iter().map(|(call, _)| call.clone()).collect());
        let mut targets = Vec::new();
        for target in &unit.targets {
            let earlier = unit.targets.iter().zip(&targets);
            let is_needless = target.is_fallback && is_settled(plan, target, earlier);
            targets.push(match is_needless || is_left_inside(&target.new) {
                true => Examined::unreached(NOT_COPIED),
                false => examiner.examine(&mut pair, target, &variables)?,
            });
        }
        let describer = Describer { harness: plan.sources.harness, job: &job };
        let suspects =
            replay::suspects(&mut pair, &Vec::from_iter(&own))?.into_iter().filter_map(|suspect| {
                let described = describer.suspect(job.find(&suspect.call.function)?, &suspect);
                Some((suspect, described))
            });
        Ok(Results { targets, suspects: suspects.collect() })
    })
}

/// The probes of the changed statements, of both versions, that the target may run.
fn statements(plan: &Plan<'_>, target: &Target) -> BTreeSet<usize> {
    reachable(plan, target, |change| change.takes_a_probe() && change.kind == Kind::Statement)
}

fn reachable(plan: &Plan<'_>, target: &Target, is_one: fn(&Change) -> bool) -> BTreeSet<usize> {
    let all = target.reaches.iter().flat_map(|&at| plan.changes_in(&plan.changes[at]));
    all.filter(|&at| is_one(&plan.versions.changes[at])).collect()
}

/// Whether the target's callers showed a difference, or agreed through all that it may run.
fn is_settled<'a>(
    plan: &Plan<'_>,
    target: &Target,
    earlier: impl Iterator<Item = (&'a Target, &'a Examined)>,
) -> bool {
    let (mut open, mut differs) = (statements(plan, target), false);
    for (_, found) in earlier.filter(|(caller, _)| !caller.reaches.is_disjoint(&target.reaches)) {
        open.retain(|at| !found.agreed.contains(at));
        differs |= !found.differences.is_empty();
    }
    differs || open.is_empty()
}

/// The inner error says why there is no pair.
fn start<'scope, 'env>(
    scope: &'scope Scope<'scope, 'env>,
    plan: &'env Plan<'env>,
    unit: &'env Unit,
    views: [&'env View<'env>; 2],
) -> Result<Result<Pair<'scope>, String>> {
    let harness = plan.sources.harness;
    let sides = [(Side::Old, views[0], "old code"), (Side::New, views[1], "new code")];
    let launch = move |(side, view, label): (Side, &View<'env>, &str),
                       dropped: &BTreeSet<String>|
          -> Result<(Session<'scope>, Instrumentation)> {
        let server = harness.serve(&plan.job(unit, side, view, dropped))?;
        let session = Session::start(
            scope,
            plan.versions.suites,
            (harness, unit.suite, label),
            view.clone(),
            &server,
        )?;
        Ok((session, server.instrumentation))
    };
    let mut ready = Vec::new();
    for (place, launched) in
        sides.into_iter().zip(sides.map(|place| launch(place, &BTreeSet::new())))
    {
        let (mut launched, mut dropped) = (launched, BTreeSet::new());
        for builds in 1.. {
            crate::sandbox::interrupt::check()?;
            let (mut session, instrumentation) = match launched {
                Ok(launched) => launched,
                Err(error) => return Ok(Err(crate::text::explained(&error))),
            };
            session.await_ready()?;
            let Some(failure) = session.failure.clone() else {
                ready.push((session, dropped));
                break;
            };
            let known = dropped.len();
            dropped.extend(harness.blame(
                &plan.job(unit, place.0, place.1, &dropped),
                &instrumentation,
                &failure.log,
            ));
            if dropped.len() == known || builds == MOST_BUILDS {
                return Ok(Err(format!("the {} {}", place.2, failure.cause)));
            }
            launched = launch(place, &dropped);
        }
    }
    let ((new, _), (old, dropped)) = (ready.remove(1), ready.remove(0));
    let start_witness = move || {
        let mut view = views[0].clone();
        let kept = plan.versions.files.iter().filter(|change| change.old.is_some());
        kept.for_each(|change| view.write(&change.path.with_file_name(STRAY), b"\n".into()));
        Ok(launch((Side::Old, &view, "old code again"), &dropped)?.0)
    };
    let witness = Some(Witness::Unstarted(Box::new(start_witness)));
    Ok(Ok(Pair {
        old,
        new,
        witness,
        agreed: BTreeSet::new(),
        moved: plan.moved(),
        expected: BTreeSet::new(),
    }))
}

struct Examiner<'a> {
    plan: &'a Plan<'a>,
    job: &'a Job<'a>,
    captured: Vec<Call>,
    examples: Vec<Call>,
    experience: Experience,
    /// The calls that a primary target may take.
    share: usize,
    deadline: Instant,
}

impl<'a> Examiner<'a> {
    fn new(plan: &'a Plan<'a>, unit: &Unit, job: &'a Job<'a>, captured: Vec<Call>) -> Self {
        let mut experience = Experience::default();
        captured.iter().for_each(|call| experience.learn(call, job));
        let inventor =
            Inventor { job, literals: &Literals::default(), by_name: &experience.by_name };
        let examples = seeds::from_examples(&inventor, &plan.examples, &mut Rng::with_seed(0));
        examples.iter().for_each(|call| experience.learn(call, job));
        captured.iter().chain(&plan.examples).for_each(|call| experience.learn_options(call));
        let searched = unit.targets.iter().filter(|target| !target.is_fallback);
        let quarters: usize = searched.map(|target| if target.is_primary { 4 } else { 1 }).sum();
        let has_entrances = unit.targets.iter().any(|target| target.is_entry_point);
        let whole = if has_entrances { CALLS_OF_ENTRANCES } else { CALLS_OF_A_UNIT };
        let own = (CALLS_OF_A_TARGET * plan.sources.harness.pace()).min(whole);
        let share = (4 * whole / quarters.max(1)).min(own);
        Self {
            plan,
            job,
            captured,
            examples,
            experience,
            share,
            deadline: Instant::now() + LONGEST_SEARCH,
        }
    }

    fn examine(
        &mut self,
        pair: &mut Pair<'_>,
        target: &Target,
        variables: &Variables,
    ) -> Result<Examined> {
        let (id, plan, job) = (target.new.id(), self.plan, self.job);
        let mut rng = Rng::with_seed(hashed(&target.new.definition.name));
        let vocabulary = Vocabulary::of(target, &plan.changes, job, &plan.test_literals, &mut rng);
        let Experience { by_name, by_slot, options, domain } = &self.experience;
        let inventor = Inventor { job, literals: &vocabulary.literals, by_name };
        let its = |calls: &[Call]| -> Vec<Call> {
            calls.iter().filter(|call| call.function == id).cloned().collect()
        };
        let (of_tests, examples) = (its(&self.captured), its(&self.examples));
        // Nothing but the tests' own calls says what such a function is given.
        if target.is_a_last_resort() && of_tests.iter().all(|call| call.holds(&Value::is_opaque)) {
            return Ok(Examined::unreached(NOT_COPIED));
        }
        let invented = seeds::invented(&inventor, target, &of_tests, &mut rng);

        let is_guessed =
            target.old.definition.parameters.iter().any(|found| found.shape == Shape::Unknown);
        let has_real = of_tests.iter().chain(&examples).any(|call| !call.holds(&Value::is_opaque));
        let mut domain = domain.clone();
        vocabulary.of_the_code.iter().for_each(|literal| domain.expect_literal(literal));
        let guesses = |call: &Call| {
            job.find(&call.function).map(|entry| entry.definition.guesses(call)).unwrap_or_default()
        };
        invented.iter().for_each(|call| domain.learn_types(call, &guesses));
        // A small edit that alters only what happens at an edge was about that edge.
        let reached = || target.reaches.iter().map(|index| &plan.changes[*index]);
        let is_edit =
            reached().filter_map(|change| change.codes()).all(|(old, new)| old.resembles(new));
        let reach =
            if is_edit && (has_real || !is_guessed) { Distance::Edge } else { Distance::Near };
        let budget = (self.share / if target.is_primary { 1 } else { 4 }).max(FEWEST_CALLS);
        let varier = Varier { inventor, entry: &target.new, by_slot, options };
        let mut search = Search {
            statements: statements(plan, target),
            limits: reachable(plan, target, |it| matches!(it.anchor, Some(Anchor::Limit(_)))),
            makes_closures: reached()
                .flat_map(|it| &it.new)
                .any(|it| it.definition.code.has_inner_function),
            varier,
            vocabulary: &vocabulary,
            variables,
            domain,
            reach,
            is_unfair: &|call| plan.is_unfair(call),
            budget,
            deadline: self.deadline,
            rng,
            progress: Default::default(),
        };
        // The order of a map is an accident, unless the old code takes care over it.
        let mut used = reached().flat_map(|it| &it.old).flat_map(|it| &it.definition.code.uses);
        let sorts = used.any(|name| plan.sources.harness.sorting_names().contains(&name.as_str()));
        (pair.old.sees_order, pair.new.sees_order) = (sorts, sorts);
        search.run(pair, &of_tests, &[examples, invented].concat())?;
        let Search { varier, mut rng, progress, .. } = search;
        let searched = progress.result;

        let describer = Describer { harness: plan.sources.harness, job };
        let mut fit = None;
        let is_of_values = Changed::only_fill_tables(reached());
        if let Some(first) = searched
            .changed_for_tests
            .first()
            .filter(|_| !target.is_a_last_resort() && !is_of_values && !searched.is_unsteady)
        {
            let (old, new): (Vec<_>, Vec<_>) =
                reached().map(|change| change.literals().into()).unzip();
            let old: BTreeSet<_> = old.into_iter().flatten().collect();
            let added =
                new.into_iter().flatten().filter(|literal| !old.contains(literal)).collect();
            let (spelling, means) = (Spelling { old, added }, (&varier, &vocabulary));
            let found =
                fitting::examine(pair, &searched.changed_for_tests, &spelling, means, &mut rng)?;
            let (old, new) = (&first.old.seen.outcome, &first.new.seen.outcome);
            fit = found.map(|fit| (fit, describer.outcomes(&target.new, &first.call, old, new)));
        }
        let is_reshaped = |shown: &&super::pair::Shown| {
            target.new.definition.role == Role::Constant && is_reshaped(shown)
        };
        if searched.shown.iter().any(|shown| is_reshaped(&shown)) {
            return Ok(Examined::unreached("it is another kind of container now"));
        }
        Ok(Examined {
            calls: searched.calls,
            differences: (searched.shown.iter())
                .map(|shown| (describer.difference(&target.new, shown), shown.hits.clone()))
                .collect(),
            fit,
            gap: gap(&searched, pair, &describer, &of_tests),
            agreed: searched.agreed.clone(),
            disputed: searched.disputed.clone(),
            is_partial: searched.is_partial,
        })
    }
}

/// A constant that became another kind of container is judged by what its users do.
fn is_reshaped(shown: &super::pair::Shown) -> bool {
    use Outcome::Returned;
    matches!((&shown.old.outcome, &shown.new.outcome), (Returned { value: old }, Returned { value: new })
        if old.sort() != new.sort() && !old.inner(0).is_empty())
}

fn gap(
    searched: &Searched,
    pair: &Pair<'_>,
    describer: &Describer<'_>,
    of_tests: &[Call],
) -> Option<Gap> {
    Some(match searched {
        Searched { unfinished: Some((call, why)), .. } => {
            Gap::Unfinished(format!("the new code {why} on {}", describer.call(call)))
        }
        _ if pair.new.failure.is_some() => {
            Gap::Unfinished(format!("the new code {}", pair.new.failure.as_ref()?.cause))
        }
        _ if pair.old.failure.is_some() => {
            Gap::Unreached(format!("the old code {}", pair.old.failure.as_ref()?.cause))
        }
        Searched { is_out_of_time: true, .. } => {
            Gap::Limit(format!("the search took more than {} seconds", LONGEST_SEARCH.as_secs()))
        }
        Searched { is_left_to_chance: true, .. } => {
            Gap::Doubtful("its result is random, and differs under one seed".into())
        }
        Searched { is_unsteady: true, .. } => {
            Gap::Unreached("the old code does not agree with itself".into())
        }
        Searched { calls: 1.., is_blind: true, shown, .. } if shown.is_empty() => {
            Gap::Unreached("no call showed a result or an effect that can be compared".into())
        }
        Searched { calls: 1.., .. } => return None,
        Searched { obstacle: Some(outcome), .. } => Gap::Unreached(obstacle(outcome)),
        _ if of_tests.is_empty() => Gap::Unreached("no input could be made for it".into()),
        _ => Gap::Unreached(NOT_COPIED.into()),
    })
}
