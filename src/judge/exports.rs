//! Exported names and parameters that a patch takes away, which is a change of behaviour.

use std::path::Path;

use super::{Code, Detail, Reason, Verdict};
use crate::change::Reading;
use crate::change::modules::LostExport;
use crate::policy::{Mode, Policy};

pub fn lost(policy: &Policy, reading: &Reading) -> Option<Reason> {
    weigh(policy.mode, &reading.lost_exports)
}

fn weigh(mode: Mode, lost: &[LostExport]) -> Option<Reason> {
    let verdict = match mode {
        Mode::Refactor | Mode::Auto => Verdict::NeedsReview,
        Mode::Fix | Mode::Feature => Verdict::Accepted,
    };
    let detail = |LostExport { path, line, name, parameter }: &LostExport| {
        let text = match parameter {
            Some(parameter) => format!("`{name}` no longer takes `{parameter}`"),
            None => format!("`{name}` is no longer exported"),
        };
        Detail::line(Path::new(path), *line, text)
    };
    Reason::new(
        verdict,
        Code::BehaviourChanged,
        "the patch takes away something that other code may use",
    )
    .about(lost.iter().map(detail))
    .remedy("Keep the old name as an alias or a re-export, and keep accepting the parameter.")
    .if_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_export_needs_review_unless_the_mode_expects_change() {
        let lost = [None, Some("rate".into())].map(|parameter| LostExport {
            path: "a.py".into(),
            line: 2,
            name: "fee".into(),
            parameter,
        });
        for (mode, verdict) in [
            (Mode::Refactor, Verdict::NeedsReview),
            (Mode::Auto, Verdict::NeedsReview),
            (Mode::Fix, Verdict::Accepted),
            (Mode::Feature, Verdict::Accepted),
        ] {
            let reason = weigh(mode, &lost).unwrap();
            assert_eq!((reason.verdict, reason.code), (verdict, Code::BehaviourChanged));
            let said: Vec<&str> = reason.details.iter().map(|detail| detail.text.raw()).collect();
            assert_eq!(said, ["`fee` is no longer exported", "`fee` no longer takes `rate`"]);
            assert!(weigh(mode, &[]).is_none());
        }
    }
}
