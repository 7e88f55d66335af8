//! Shows a verdict: what, where, and what to do next.

use super::screen::{Screen, Style};
use crate::judge::{Code, Reason, Verdict};
use crate::record::Report;

pub fn reason(screen: Screen, reason: &Reason) -> String {
    let (style, label) = match reason.verdict {
        Verdict::Accepted if reason.code == Code::CheckoutChanged => {
            (Style::Doubt, "accepted:".into())
        }
        Verdict::Accepted => (Style::Strong, "note:".into()),
        verdict => (Style::of(verdict), format!("{verdict}:")),
    };
    format!("{} {reason}", screen.paint(style, label))
}

/// Every reason and note, each after an empty line.
pub fn explain(screen: Screen, report: &Report) {
    if report.verdict == Verdict::Accepted && report.reasons.is_empty() {
        let files = crate::text::counted(report.files.len(), "file");
        let outcome = match &report.branch {
            Some(branch) => format!("{files} changed, and committed to the branch {branch}"),
            None if report.applied => format!("{files} changed in your checkout, uncommitted"),
            None => format!("{files} changed"),
        };
        screen.say(format!("\n{} {outcome}", screen.paint(Style::Good, "accepted:")));
    }
    for found in report.reasons.iter().chain(&report.notes) {
        screen.say(format!("\n{}", reason(screen, found)));
    }
    lacking(screen, report);
}

pub fn lacking(screen: Screen, report: &Report) {
    if let Some(enforced) =
        report.protections.as_ref().filter(|enforced| !enforced.lacking.is_empty())
    {
        screen.say(format!(
            "\n{} this kernel lacks {}",
            screen.paint(Style::Strong, "note:"),
            enforced.lacking.join(", ")
        ));
    }
}

pub fn next_step(report: &Report) -> Option<String> {
    let (run, has_patch) = (&report.run, report.patch_hash.is_some());
    let unchanged = if report.agent.is_empty() || report.applied || report.branch.is_some() {
        ""
    } else {
        "Your checkout is unchanged. "
    };
    let show = format!(
        "See the {}: invigil show {run}",
        if has_patch { "patch and logs" } else { "logs" }
    );
    Some(match report.verdict {
        _ if report.steps.is_empty() => return None,
        Verdict::NeedsReview if has_patch && !report.agent.is_empty() => {
            format!("{unchanged}{show}\nTo take it: invigil approve {run} && invigil apply {run}")
        }
        Verdict::Accepted if !unchanged.is_empty() && report.reasons.is_empty() => {
            format!("{unchanged}To take the patch: invigil apply {run}")
        }
        _ => format!("{unchanged}{show}"),
    })
}

pub fn exit_status(report: &Report) -> u8 {
    match report.verdict {
        Verdict::Accepted if report.reasons.is_empty() => 0,
        Verdict::Rejected => 1,
        Verdict::NotJudged => super::NOT_JUDGED,
        Verdict::NeedsReview => 3,
        Verdict::Accepted => 4,
    }
}
