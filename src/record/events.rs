//! What happens during a run, for `--events` and for the terminal.

use serde::{Deserialize, Serialize};

use crate::gateway::{Exchange, Refusal};
use crate::judge::{Reason, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub step: String,
    /// What this step's findings alone lead to.
    pub verdict: Verdict,
    pub summary: String,
    pub seconds: f64,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event<'a> {
    Started,
    StepStarted {
        step: &'a str,
    },
    StepFinished(&'a Step),
    /// Something done on the user's behalf that they should know of.
    Notice {
        message: &'a str,
    },
    /// A request to a model has ended.
    Request(&'a Exchange),
    /// The gateway refused something for the first time in this attempt.
    Refused(&'a Refusal),
    /// An attempt was rejected, and another follows.
    Retrying {
        attempt: usize,
        reasons: &'a [Reason],
    },
    Finished {
        verdict: Verdict,
        applied: bool,
        reasons: &'a [Reason],
    },
}

pub trait Observer {
    fn see(&mut self, event: &Event<'_>);
}
