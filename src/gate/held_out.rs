//! Gathers the evidence for `held-out`.

use anyhow::Result;

use super::trial::Trial;
use crate::confine::{Only, Request};
use crate::judge::held_out::Seen;

pub fn gather(trial: &Trial<'_>) -> Result<Seen> {
    let view = trial.base_with_held_out.clone().with(&trial.patch.changes);
    let request =
        Request { only: Only::Files(trial.held_out), ..Request::connected("held-out", &view) };
    trial.suites.run(&request).map(Seen)
}
