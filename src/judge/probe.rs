//! `--probe`: which changed functions can be hollowed out without any test noticing.

use std::path::PathBuf;

use super::mutants::Fate;
use super::{Assessment, CheckOutcome, Code, Detail, Evidence, Finding, Reason, Verdict};
use crate::change::Function;
use crate::policy::{Check, Policy};
use crate::text::counted;

#[derive(Default)]
pub struct Seen {
    pub functions: Vec<(PathBuf, Function, Fate)>,
    /// Changed source in a language whose functions cannot be found.
    pub unread: Vec<PathBuf>,
}

pub fn is_needed(policy: &Policy, evidence: &Evidence<'_>) -> bool {
    evidence.wants_probe || policy.probe.required
}

impl Seen {
    fn summary(&self) -> String {
        let noticed = self.functions.iter().filter(|(.., fate)| matches!(fate, Fate::NoticedBy(_)));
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
    let functions = seen.functions.iter().filter_map(|(path, function, fate)| {
        let why = match fate {
            Fate::NoticedBy(_) => return None,
            Fate::Survived => "no test fails when it is hollowed out".into(),
            Fate::Unviable => "not probed: it does not compile when hollowed out".into(),
            Fate::Unknown => {
                "not probed: the tests gave no results when it was hollowed out".into()
            }
            Fate::NotTried(why) => format!("not probed: {why}"),
        };
        Some(Detail::line(path, function.line, format!("{}: {why}", function.name)))
    });
    let unread =
        seen.unread.iter().map(|path| Detail::path(path, "not probed: its language is not read"));
    let verdict = if policy.probe.required { Verdict::NeedsReview } else { Verdict::Accepted };
    let message = "the green tests say nothing about these changed functions";
    Reason::new(verdict, Code::UntestedFunctions, message).about(functions.chain(unread)).if_any()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::fixtures::{policy, told};
    use crate::policy::Mode;

    #[test]
    fn a_function_that_no_test_notices_is_a_note_unless_the_probe_is_required() {
        use CheckOutcome::{Inconclusive, NotNeeded, Passed, Unsupported};
        let noticed = Some(Fate::NoticedBy(Default::default()));
        for (fate, is_unread, is_required, outcome, summary, expected) in [
            (None, false, true, NotNeeded, "tests notice 0 of 0 changed functions", ""),
            (noticed, false, true, Passed, "tests notice 1 of 1 changed function", ""),
            (
                Some(Fate::Survived),
                false,
                false,
                Inconclusive,
                "tests notice 0 of 1 changed function",
                "accepted untested-functions",
            ),
            (
                Some(Fate::Unknown),
                false,
                true,
                Inconclusive,
                "tests notice 0 of 1 changed function",
                "needs-review untested-functions",
            ),
            (None, true, false, Unsupported, "1 file not probed", "accepted untested-functions"),
        ] {
            let mut policy = policy(Mode::Auto);
            policy.probe.required = is_required;
            let function = |fate| ("a.py".into(), Function { name: "f".into(), line: 1 }, fate);
            let unread = Vec::from_iter(is_unread.then(|| "a.kt".into()));
            let found =
                assess(&policy, &Seen { functions: Vec::from_iter(fate.map(function)), unread });
            assert_eq!(
                (found.outcome, &*found.summary, &*told(&found.reasons)),
                (outcome, summary, expected)
            );
        }
    }
}
