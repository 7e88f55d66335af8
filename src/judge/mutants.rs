//! The `mutants` check: the tests notice when the new code is made wrong.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::coverage::{self, ChangedFunction, Site, Unprobed};
use super::new_tests::{self, Tests};
use super::{Code, Detail, Evidence, Finding, Reason, TestRun};
use crate::policy::{Check, Mode, Policy};
use crate::text::counted;

/// Limits on the mutants that one selection of tests is run against.
const MOST: usize = 24;
const MOST_IN_A_FUNCTION: usize = 8;
const MOST_OF_A_KIND: usize = 3;
/// Each of these may have cost a whole time limit.
const MOST_UNKNOWN: usize = 3;
/// How many kinds [`Effort::Varied`] tries, even if the first was noticed.
const VARIETY: usize = 3;

/// Why tests that pass on the patch may fail in the control run for mutants or hollowed functions.
pub const NEEDS_SERVICES: &str =
    "the tests fail without the host's ports and sockets, which code that is made wrong never gets";

/// One way to make one changed statement wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutant {
    /// The index of the statement's site.
    pub site: usize,
    pub line: usize,
    pub fault: Fault,
}

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    /// The function gives a wrong value of the right type.
    Result,
    /// Such a value goes into a field or an element.
    Stored,
    /// A call whose value is not used is left out.
    Call,
    /// A condition is negated.
    Condition,
    /// `<` for `<=`, and the like.
    Boundary,
    /// "And" for "or", or the reverse.
    Logic,
    /// Minus for plus, or the reverse.
    Arithmetic,
    /// A wrong value goes into a variable, or comes from a callback.
    Local,
}

#[derive(Clone, Default)]
pub struct Seen {
    /// The tests that prove the change, and then, if those fall short, all of them.
    pub campaigns: Vec<Campaign>,
    /// The words of the tests that the patch brings or changes.
    pub named: BTreeSet<String>,
    pub unprobed: Vec<Unprobed>,
}

/// One selection of tests, run against one mutant after another.
#[derive(Clone, Default)]
pub struct Campaign {
    /// The run with the mutants in the source, and none of them on.
    pub control: TestRun,
    /// The probes that the control reached.
    pub reached: BTreeSet<usize>,
    /// The mutants that the control reached, and that would have changed a value there.
    pub attempts: Vec<Attempt>,
    /// Why it shows less than it might: the control did not pass, or the time ran out.
    pub trouble: Option<Detail>,
}

#[derive(Clone)]
pub struct Attempt {
    /// By which the code knows the mutant.
    pub number: usize,
    pub mutant: Mutant,
    pub site: Site,
    /// `None` until it is tried.
    pub fate: Option<Fate>,
}

#[derive(Clone)]
pub enum Fate {
    NoticedBy(Tests),
    Survived,
    /// The tests hung or crashed, or did not reach it this time.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// The control alone.
    None,
    /// Each function's mutants, until the tests are seen to check it.
    Enough,
    /// Also a few kinds in any case, to show what else the tests let through.
    Varied,
}

/// What one function's mutants show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    Checked,
    Unchecked,
    Undecided,
}

/// The attempts on one function.
struct Target<'c>(Vec<&'c Attempt>);

pub fn exemption(policy: &Policy, evidence: &Evidence<'_>) -> Option<&'static str> {
    match policy.mode {
        _ if !evidence.changes_source(policy) => Some("no source changed"),
        _ if policy.require.contains(&Check::Mutants) => None,
        Mode::Refactor => Some("a refactor has no new behaviour"),
        _ => new_tests::proving(evidence).is_empty().then_some("no test proves a change"),
    }
}

pub fn effort(policy: &Policy) -> Effort {
    match policy.mode {
        _ if policy.skip.contains(&Check::Mutants) => Effort::None,
        _ if policy.require.contains(&Check::Mutants) => Effort::Varied,
        Mode::Auto => Effort::Varied,
        _ => Effort::Enough,
    }
}

pub fn assess(_policy: &Policy, _evidence: &Evidence<'_>, seen: &Seen) -> Finding {
    let (noticed, survivors) = (seen.numbers(Attempt::is_noticed), seen.survivors());
    let summary = match noticed.len() + survivors.len() {
        0 => "none could be tried".into(),
        all => format!("tests notice {} of {}", noticed.len(), counted(all, "mutant")),
    };
    let mut finding = coverage::apart_from(&seen.unprobed, Code::MutantsSurvive, summary);
    let details = survivors.iter().map(|attempt| attempt.detail());
    let note = |message| Reason::note(Code::MutantsSurvive, message);
    let trouble = seen.campaigns.last().and_then(|campaign| campaign.trouble.clone());
    if seen.is_weak() {
        let reason = note("the tests still pass when the new code is made wrong").about(details);
        finding.inconclusive.push(reason.remedy("Check the exact values that this code gives."));
    } else if let Some(trouble) = trouble.filter(|_| !seen.is_settled()) {
        let reason = note("the tests could not be run against the mutants").about([trouble]);
        let remedy = "The patch is not at fault. If this recurs, put \"mutants\" in `skip`.";
        finding.inconclusive.push(reason.remedy(remedy));
    } else if noticed.is_empty() && seen.attempts().any(Attempt::is_unknown) {
        finding
            .inconclusive
            .push(note("the tests gave no results when the new code was made wrong"));
    } else {
        finding.notes.extend(note("no test notices these faults").about(details).if_any());
        finding.is_needless = seen.attempts().next().is_none();
    }
    finding
}

impl Seen {
    fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.campaigns.iter().flat_map(|campaign| &campaign.attempts)
    }

    fn numbers(&self, test: fn(&Attempt) -> bool) -> BTreeSet<usize> {
        self.attempts().filter(|attempt| test(attempt)).map(|attempt| attempt.number).collect()
    }

    /// Those that no selection of tests noticed, once each, in the order of the source.
    fn survivors(&self) -> Vec<&Attempt> {
        let noticed = self.numbers(Attempt::is_noticed);
        let mut survivors = Vec::from_iter(self.attempts().filter(|attempt| attempt.survived()));
        survivors.retain(|attempt| !noticed.contains(&attempt.number));
        survivors.sort_by_key(|attempt| attempt.number);
        survivors.dedup_by_key(|attempt| attempt.number);
        survivors
    }

    /// The functions that have this standing in some campaign.
    fn functions(&self, standing: Standing) -> BTreeSet<(&Path, &ChangedFunction)> {
        let targets = self.campaigns.iter().flat_map(Campaign::targets);
        let targets = targets.filter(|target| target.standing() == standing);
        targets.map(|target| target.0[0].site.place()).collect()
    }

    pub fn checked(&self) -> BTreeSet<(&Path, &ChangedFunction)> {
        self.functions(Standing::Checked)
    }

    /// Whether the tests check nothing of a function that they name, or of most functions. A helper
    /// may have mutants that change nothing, as a sort key does.
    fn is_weak(&self) -> bool {
        let checked = self.checked();
        let unchecked = &self.functions(Standing::Unchecked) - &checked;
        let is_named = |function: &ChangedFunction| {
            function.name.rsplit(['.', ':']).next().is_some_and(|name| self.named.contains(name))
        };
        unchecked.len() > checked.len() || unchecked.iter().any(|(_, function)| is_named(function))
    }

    /// Whether some function is checked, and nothing is left to try.
    fn is_settled(&self) -> bool {
        !self.checked().is_empty()
            && self.campaigns.last().is_some_and(|last| last.next(Effort::Enough).is_none())
    }

    /// Whether other tests than those that prove the change could alter the verdict.
    pub fn needs_all_tests(&self, policy: &Policy) -> bool {
        let has_trouble = |campaign: &Campaign| campaign.trouble.is_some();
        effort(policy) == Effort::Varied
            && (self.campaigns.iter().all(has_trouble) && !self.is_settled() || self.is_weak())
    }
}

impl Campaign {
    /// [`Self::arrange`] has put each function's attempts together.
    fn targets(&self) -> Vec<Target<'_>> {
        let same = |one: &Attempt, other: &Attempt| one.site.place() == other.site.place();
        self.attempts.chunk_by(same).map(|attempts| Target(attempts.iter().collect())).collect()
    }

    /// Gives the attempts an order that depends on the seed alone: by function, and then by kind.
    pub fn arrange(&mut self, seed: u64) {
        let shuffled = |key: usize| fastrand::Rng::with_seed(seed ^ key as u64).u64(..);
        self.attempts.sort_by_cached_key(|Attempt { number, mutant, site, .. }| {
            let function = (shuffled(site.function.line), site.path.clone(), site.function.clone());
            (function, mutant.fault, shuffled(*number))
        });
    }

    /// The number of the mutant to try next.
    pub fn next(&self, effort: Effort) -> Option<usize> {
        let tried = Vec::from_iter(self.attempts.iter().filter(|attempt| attempt.fate.is_some()));
        let unknown = tried.iter().filter(|attempt| attempt.is_unknown()).count();
        if effort == Effort::None || tried.len() >= MOST || unknown >= MOST_UNKNOWN {
            return None;
        }
        let kinds = BTreeSet::from_iter(tried.iter().map(|attempt| attempt.mutant.fault));
        let of_another_kind = || {
            let others = self.attempts.iter().filter(|other| !kinds.contains(&other.mutant.fault));
            let first = others.min_by_key(|other| other.mutant.fault);
            first.filter(|_| effort == Effort::Varied && kinds.len() < VARIETY)
        };
        let needed = self.targets().iter().find_map(Target::next);
        needed.or_else(of_another_kind).map(|attempt| attempt.number)
    }

    /// Records a run with this mutant on, and whether the run reached it.
    pub fn record(&mut self, number: usize, run: &TestRun, was_reached: bool) {
        let passing = Tests::passing_in(&self.control);
        let fate = match passing.that_notice(run) {
            _ if !was_reached => Fate::Unknown,
            noticing if !noticing.is_empty() => Fate::NoticedBy(noticing),
            _ if passing.all_pass_in(run) => Fate::Survived,
            _ => Fate::Unknown,
        };
        let attempt = self.attempts.iter_mut().find(|attempt| attempt.number == number);
        attempt.into_iter().for_each(|attempt| attempt.fate = Some(fate.clone()));
    }

    /// Whether one of these tests, by itself, checks some function.
    pub fn is_checked_by(&self, tests: &Tests) -> bool {
        let is_theirs = |attempt: &Attempt| match &attempt.fate {
            Some(Fate::NoticedBy(noticing)) => noticing.overlaps(tests),
            _ => false,
        };
        self.targets().iter().any(|target| target.convincing().any(is_theirs))
    }
}

impl<'c> Target<'c> {
    fn result_survived(&self) -> bool {
        self.0.iter().any(|attempt| attempt.mutant.fault == Fault::Result && attempt.survived())
    }

    /// Those that would show that the function is checked. A test that lets a wrong result pass
    /// still fails when a wrong condition makes the code crash, which says nothing for it.
    fn convincing(&self) -> impl Iterator<Item = &'c Attempt> {
        let last = if self.result_survived() { Fault::Call } else { Fault::Local };
        self.0.iter().copied().filter(move |attempt| attempt.mutant.fault <= last)
    }

    fn next(&self) -> Option<&'c Attempt> {
        let tried = || self.0.iter().filter(|attempt| attempt.fate.is_some());
        if self.convincing().any(Attempt::is_noticed) || tried().count() >= MOST_IN_A_FUNCTION {
            return None;
        }
        let has_room =
            |fault| tried().filter(|done| done.mutant.fault == fault).count() < MOST_OF_A_KIND;
        self.convincing().find(|attempt| attempt.fate.is_none() && has_room(attempt.mutant.fault))
    }

    fn standing(&self) -> Standing {
        // The old version of a function was wrong too, and a test noticed that.
        let is_damning = match self.0[0].site.function.is_new {
            true => self.0.iter().any(|attempt| attempt.survived()),
            false => self.result_survived(),
        };
        match self.next() {
            _ if self.convincing().any(Attempt::is_noticed) => Standing::Checked,
            None if is_damning => Standing::Unchecked,
            _ => Standing::Undecided,
        }
    }
}

impl Attempt {
    pub fn is_noticed(&self) -> bool {
        matches!(self.fate, Some(Fate::NoticedBy(_)))
    }

    pub fn survived(&self) -> bool {
        matches!(self.fate, Some(Fate::Survived))
    }

    fn is_unknown(&self) -> bool {
        matches!(self.fate, Some(Fate::Unknown))
    }

    fn detail(&self) -> Detail {
        let what = match self.mutant.fault {
            Fault::Result => "a wrong result",
            Fault::Stored => "a wrong value stored",
            Fault::Call => "this call left out",
            Fault::Condition => "this condition negated",
            Fault::Boundary => "this boundary moved by one",
            Fault::Logic => "\"and\" and \"or\" exchanged",
            Fault::Arithmetic => "plus and minus exchanged",
            Fault::Local => "a wrong value here",
        };
        let text = format!("{}: {what}", self.site.function.title());
        Detail::line(&self.site.path, self.mutant.line, text)
    }
}
