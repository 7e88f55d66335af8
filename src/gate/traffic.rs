//! What an agent's use of the gateway means for the verdict.

use crate::gateway::{Halt, Refusal};
use crate::judge::{Code, Detail, Reason, Verdict};
use crate::text::Untrusted;

/// What an agent that lost its model halfway can be rejected for, through no fault of its own.
const UNFINISHED: [Code; 7] = [
    Code::AgentFailed,
    Code::AgentTimeout,
    Code::NoChanges,
    Code::TestsFailed,
    Code::TestsMissing,
    Code::TestRunBroken,
    Code::HeldOutFailed,
];

pub fn halted(halt: Halt) -> Reason {
    match halt {
        Halt::OverBudget { budget } => {
            let message = format!("the agent passed its budget of {budget} tokens");
            Reason::new(Verdict::Rejected, Code::OverBudget, message)
                .remedy("Allow more with --token-budget.")
        }
        Halt::Unmetered => {
            let message = "a reply gave no final token counts, so the budget cannot be kept";
            Reason::new(Verdict::Rejected, Code::Unmetered, message)
                .remedy("Use a server that reports usage, or drop --token-budget.")
        }
    }
}

/// The budget is the whole run's, so another attempt would have none.
pub fn ends_the_run(reasons: &[Reason]) -> bool {
    reasons.iter().any(|reason| [Code::OverBudget, Code::Unmetered].contains(&reason.code))
}

pub fn provider_failed(outage: &Untrusted) -> Reason {
    Reason::new(Verdict::NotJudged, Code::ProviderFailed, format!("the provider failed: {outage}"))
        .remedy("Check the key, the model's name and the base URL, or try again later.")
}

/// Puts an outage in place of the rejections that it explains. It excuses no other.
pub fn excuse(found: &mut Vec<Reason>, outage: &Untrusted) {
    let is_rejection = |reason: &Reason| reason.verdict == Verdict::Rejected;
    let mut rejections = found.iter().filter(|reason| is_rejection(reason)).peekable();
    if rejections.peek().is_some() && rejections.all(|reason| UNFINISHED.contains(&reason.code)) {
        found.retain(|reason| !is_rejection(reason));
        found.push(provider_failed(outage));
    }
}

pub fn refused(refusals: &[Refusal]) -> Option<Reason> {
    let detail = |refusal: &Refusal| {
        let remedy =
            refusal.allow_with.iter().map(|flag| format!("   to allow it: {}", flag.raw()));
        Detail::text(format!("{}{}", refusal.target.raw(), remedy.collect::<String>()))
    };
    Reason::new(Verdict::Accepted, Code::Refused, "the gateway refused")
        .about(refusals.iter().map(detail))
        .if_any()
}
