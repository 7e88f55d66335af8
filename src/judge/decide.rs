//! The one place where evidence becomes a verdict, and a verdict becomes leave to apply a patch.

use super::ledger::{Entry, Ledger, Run};
use super::{
    Assessment, CheckOutcome, Code, Detail, Evidence, Finding, Patch, Reason, Verdict, behaviour,
    builds, checks, conduct, coverage, examiner, exports, held_out, migrations, mutants, new_tests,
    ports, probe, scope, source, summary, tests,
};
use crate::policy::{Check, Mode, Policy};
use crate::text::{Untrusted, counted};

#[must_use]
pub struct Decision {
    patch: Patch,
    reasons: Vec<Reason>,
    evidence: Vec<Assessment>,
    changes: Vec<Entry>,
    summary: Option<String>,
}

/// Leave to apply one patch. Only this file can make one.
#[must_use]
pub struct Authorisation<'a> {
    patch: &'a Patch,
}

pub fn decide(policy: &Policy, evidence: &Evidence<'_>) -> Decision {
    let mut reasons = conduct::faults(evidence.conduct, evidence.patch);
    let mut is_settled = evidence.patch.is_empty() || Verdict::of(&reasons).is_final();
    let mut assessments = Vec::new();
    for check in Check::ALL {
        // These two have an answer without any run, which means nothing if the gate stopped early.
        let is_moot = matches!(check, Check::Coverage | Check::Mutants)
            && evidence.builds.is_none()
            && is_needed(check, policy, evidence);
        let assessment = assess(check, policy, evidence).filter(|_| !(is_settled && is_moot));
        let assessment = assessment.unwrap_or_else(|| not_run(check, is_settled));
        is_settled |= assessment.settles;
        reasons.extend(assessment.reasons.iter().cloned());
        assessments.push(assessment);
    }
    let ledger = Ledger::of(policy, evidence);
    match ledger.assess(policy, evidence) {
        _ if is_settled => {}
        Some(assessment) => reasons.extend(assessment.reasons),
        None => reasons.push(lost("ledger")),
    }
    match &evidence.probe {
        Some(seen) => reasons.extend(probe::assess(policy, seen).reasons),
        None if probe::is_needed(policy, evidence) && !is_settled => reasons.push(lost("probe")),
        None => {}
    }
    reasons.extend(migrations::faults(policy, evidence));
    let rests_on_tests = !ledger.is_a_refactor() || !evidence.test_changes.touched.is_empty();
    reasons.extend(ports::reason(&evidence.ports, rests_on_tests && !is_settled));
    reasons.extend(not_checked(policy, evidence, &assessments));
    reasons.extend(evidence.conduct.account.notes(&reasons));
    let reasons = conduct::allowing_for_the_gateway(evidence.conduct, reasons);
    let reasons = one_for_each_cause(conduct::mentioning_withheld(evidence.patch, reasons));
    let summary = summary::line(policy, evidence, &ledger, &assessments, Verdict::of(&reasons));
    let (patch, changes) = (evidence.patch.clone(), ledger.entries());
    Decision { patch, reasons, evidence: assessments, changes, summary }
}

/// `scope` sees that a test was edited, and `tests` that it passes only so. That is one cause.
fn one_for_each_cause(mut reasons: Vec<Reason>) -> Vec<Reason> {
    let is_edit = |reason: &Reason| reason.code == Code::TestsChanged;
    let edits = reasons.iter().position(is_edit).zip(reasons.iter().rposition(is_edit));
    if let Some((first, last)) = edits.filter(|(first, last)| first < last) {
        let effect = reasons.remove(last);
        reasons[first].message += &format!(", and {}", effect.message);
        reasons[first] = reasons[first].clone().about(effect.details);
    }
    reasons
}

/// Whether the gate must gather evidence for this check, given what it has so far.
pub fn is_needed(check: Check, policy: &Policy, evidence: &Evidence<'_>) -> bool {
    exemption(check, policy, evidence).is_none()
}

/// Why the patch may do without this check.
fn exemption(check: Check, policy: &Policy, evidence: &Evidence<'_>) -> Option<&'static str> {
    match check {
        _ if policy.skip.contains(&check) => Some("skipped, as the policy says"),
        Check::Scope | Check::Source | Check::Tests | Check::Builds => None,
        Check::Behaviour | Check::Coverage | Check::Mutants
            if summary::changes_no_code(evidence) =>
        {
            Some("no code changed")
        }
        Check::NewTests if policy.mode == Mode::Auto && summary::changes_no_code(evidence) => {
            Some("no code changed")
        }
        Check::Checks => checks::exemption(policy),
        Check::HeldOut => held_out::exemption(evidence),
        Check::Examiner => examiner::exemption(policy, evidence),
        Check::NewTests => new_tests::exemption(policy, evidence),
        Check::Behaviour | Check::Coverage | Check::Mutants => {
            (!evidence.changes_source(policy)).then_some("no source changed")
        }
    }
}

/// The run that a check needs next, beyond what the gate gathers for it unasked.
pub fn need(check: Check, policy: &Policy, evidence: &Evidence<'_>) -> Option<Run> {
    match check {
        Check::Behaviour => behaviour::need(policy, evidence),
        Check::Coverage => coverage::need(policy, evidence),
        Check::Mutants => mutants::need(policy, evidence),
        _ => None,
    }
}

/// What one check comes to. `None` if it is needed, and there is no evidence for it.
pub fn assess(check: Check, policy: &Policy, evidence: &Evidence<'_>) -> Option<Assessment> {
    if let Some(why) = exemption(check, policy, evidence) {
        return Some(Finding::needless(why).weigh(check, policy));
    }
    let finding = match check {
        Check::Scope => scope::assess(policy, evidence, evidence.links.as_ref()?),
        Check::Source => source::assess(policy, evidence)?,
        Check::Tests => match evidence.dependencies.not_installed() {
            Some(finding) => finding,
            None => tests::assess(policy, evidence, evidence.tests.as_ref()?)?,
        },
        Check::Builds => builds::assess(policy, evidence.builds.as_ref()?),
        Check::Checks => checks::assess(policy, evidence.checks.as_ref()?)?,
        Check::HeldOut => held_out::assess(policy, evidence.baseline, evidence.held_out.as_ref()?)?,
        Check::Examiner => examiner::assess(policy, evidence)?,
        Check::NewTests => new_tests::assess(policy, evidence, evidence.new_tests.as_ref()?)?,
        Check::Behaviour => {
            let found = behaviour::assess(policy, evidence, evidence.behaviour.as_ref()?)?;
            found.with(exports::lost(policy, &evidence.reading))
        }
        Check::Coverage => coverage::assess(policy, evidence)?,
        Check::Mutants => mutants::assess(policy, evidence)?,
    };
    Some(finding.weigh(check, policy))
}

/// A check may be left out only once an earlier one has settled the verdict.
fn not_run(check: Check, is_settled: bool) -> Assessment {
    Assessment {
        check,
        outcome: CheckOutcome::Inconclusive,
        summary: "not run".into(),
        paths: Vec::new(),
        reasons: Vec::from_iter((!is_settled).then(|| lost(check))),
        unchecked: Vec::new(),
        settles: true,
    }
}

fn lost(check: impl std::fmt::Display) -> Reason {
    Reason::refusal(Code::CannotRun, format!("there is no evidence from `{check}`"))
        .remedy("This is a fault in invigil. Please report it.")
}

/// One note for all that the gate did not look at.
fn not_checked(
    policy: &Policy,
    evidence: &Evidence<'_>,
    assessments: &[Assessment],
) -> Option<Reason> {
    let skipped = policy.skip.iter().map(|check| Detail::text(format!("{check}: in `skip`")));
    let left_out =
        policy.left_out.iter().map(|name| Detail::text(format!("tests: the suite {name}")));
    let unreaching = (evidence.files_left_out > 0).then(|| {
        let files = counted(evidence.files_left_out, "file");
        Detail::text(format!("tests: {files} that cannot reach the change"))
    });
    let unsupported = assessments.iter().flat_map(|Assessment { check, unchecked, .. }| {
        unchecked.iter().map(move |detail| Detail {
            text: Untrusted::new(format!("{check}: {}", detail.text.raw())),
            ..detail.clone()
        })
    });
    Reason::note(Code::NotChecked, "not checked")
        .about(skipped.chain(left_out).chain(unreaching).chain(unsupported))
        .if_any()
}

impl Decision {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.reasons)
    }

    pub fn patch(&self) -> &Patch {
        &self.patch
    }

    /// The notes too.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }

    /// What kind of change it is, and what proved it.
    pub fn summary(&self) -> Option<&str> {
        self.summary.as_deref()
    }

    /// One entry for every check.
    pub fn evidence(&self) -> &[Assessment] {
        &self.evidence
    }

    /// One entry for every change to the source.
    pub fn changes(&self) -> &[Entry] {
        &self.changes
    }

    /// Whether another attempt by the agent could end better.
    pub fn invites_another_attempt(&self) -> bool {
        let can_be_mended = match self.verdict() {
            Verdict::Rejected => true,
            Verdict::NeedsReview => !conduct::for_the_agent(&self.reasons).is_empty(),
            Verdict::Accepted | Verdict::NotJudged => false,
        };
        can_be_mended && !conduct::ends_the_run(&self.reasons)
    }

    /// Whether the base no longer does what the baseline says.
    pub fn outdates_the_baseline(&self) -> bool {
        self.reasons.iter().any(|reason| reason.code == Code::TestsFlaky)
    }

    pub fn authorisation(&self) -> Option<Authorisation<'_>> {
        (self.verdict() == Verdict::Accepted).then_some(Authorisation { patch: &self.patch })
    }
}

impl<'a> Authorisation<'a> {
    /// From a record: its verdict on the patch with the hash `judged`, and the hash that a person approved.
    pub fn recorded(
        patch: &'a Patch,
        verdict: Verdict,
        judged: Option<&str>,
        approved: Option<&str>,
    ) -> Option<Self> {
        let hash = patch.hash();
        let is_allowed = match verdict {
            Verdict::Accepted => true,
            Verdict::NeedsReview => approved == Some(&hash),
            Verdict::NotJudged | Verdict::Rejected => false,
        };
        (is_allowed && judged == Some(&hash)).then_some(Self { patch })
    }

    /// Leave to add the examiner's `tests` too, which pass on this patch.
    pub fn for_its_tests<'t>(&self, tests: &'t Patch) -> Authorisation<'t> {
        Authorisation { patch: tests }
    }

    pub fn patch(&self) -> &'a Patch {
        self.patch
    }
}

#[cfg(test)]
mod causes {
    use super::*;

    #[test]
    fn an_edited_test_and_its_effect_are_one_reason() {
        let merged = |messages: &[&str]| -> Vec<String> {
            let reasons = messages.iter().map(|text| Reason::review(Code::TestsChanged, *text));
            one_for_each_cause(reasons.collect()).into_iter().map(|found| found.message).collect()
        };
        assert_eq!(merged(&["edited"]), ["edited"]);
        assert_eq!(merged(&["edited", "passes only so"]), ["edited, and passes only so"]);
    }
}
