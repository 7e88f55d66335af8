//! `--probe`: which changed functions can be hollowed out without any test noticing.

use std::path::PathBuf;

use super::{Assessment, CheckOutcome, Code, Detail, Evidence, Finding, Reason, TestRun, Verdict};
use crate::policy::{Check, Policy};
use crate::syntax::Function;
use crate::text::counted;

#[derive(Default)]
pub struct Seen {
    pub functions: Vec<(PathBuf, Function, Probed)>,
    /// Changed source in a language whose functions cannot be found.
    pub unread: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probed {
    Noticed,
    Unnoticed,
    DidNotCompile,
    /// The tests ran out of time or crashed, which shows nothing about them.
    NoResults,
    OutOfTime,
    /// The tests fail in isolation even with nothing hollowed out.
    ControlFailed,
}

pub fn is_needed(policy: &Policy, evidence: &Evidence<'_>) -> bool {
    evidence.wants_probe || policy.probe.required
}

impl Probed {
    /// `whole` is the run on the patch as it is.
    pub fn of(whole: &TestRun, hollowed: &TestRun) -> Self {
        let passed = |run: &TestRun| run.cases().filter(|case| case.passed()).count();
        let suites = || hollowed.suites.iter();
        if suites().flat_map(|suite| &suite.unloaded).any(|file| file.compile_error) {
            Self::DidNotCompile
        } else if passed(hollowed) >= passed(whole) {
            Self::Unnoticed
        } else if suites().any(|suite| suite.has_failures()) {
            Self::Noticed
        } else {
            Self::NoResults
        }
    }
}

impl Seen {
    fn summary(&self) -> String {
        let noticed = self.functions.iter().filter(|(.., probed)| *probed == Probed::Noticed);
        let all = counted(self.functions.len(), "changed function");
        match self.unread.len() {
            0 => format!("tests notice {} of {all}", noticed.count()),
            unread => format!("{} not probed", counted(unread, "file")),
        }
    }
}

/// The probe is no check of its own, but a closer look at what `mutants` looks at.
pub fn assess(policy: &Policy, seen: &Seen) -> Assessment {
    let reasons = Vec::from_iter(untested(policy, seen));
    let outcome = match (seen.functions.is_empty(), reasons.is_empty()) {
        (true, true) => CheckOutcome::NotNeeded,
        (true, false) => CheckOutcome::Unsupported,
        (false, true) => CheckOutcome::Passed,
        (false, false) => CheckOutcome::Inconclusive,
    };
    let blank = Finding::passed(seen.summary()).weigh(Check::Mutants, policy);
    Assessment { outcome, reasons, ..blank }
}

fn untested(policy: &Policy, seen: &Seen) -> Option<Reason> {
    let functions = seen.functions.iter().filter_map(|(path, function, probed)| {
        let why = match probed {
            Probed::Noticed => return None,
            Probed::Unnoticed => "no test fails when it is hollowed out",
            Probed::DidNotCompile => "not probed: it does not compile when hollowed out",
            Probed::NoResults => "not probed: the tests gave no results when it was hollowed out",
            Probed::OutOfTime => "not probed: the time budget ran out",
            Probed::ControlFailed => super::mutants::NEEDS_SERVICES,
        };
        Some(Detail::line(path, function.line, format!("{}: {why}", function.name)))
    });
    let unread =
        seen.unread.iter().map(|path| Detail::path(path, "not probed: its language is not read"));
    let verdict = if policy.probe.required { Verdict::NeedsReview } else { Verdict::Accepted };
    let message = "the green tests say nothing about these changed functions";
    Reason::new(verdict, Code::UntestedFunctions, message).about(functions.chain(unread)).if_any()
}
