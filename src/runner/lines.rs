//! The protocol of the reporters in `kit/`: a job file in, and records out.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::formats::lines::{Reported, parse};
use super::{Job, Output, Selection, unasserted};
use crate::judge::Results;

/// Watching slows a test down, so it is done only for the few that are run to prove a change.
pub fn watches_assertions(job: &Job<'_>) -> bool {
    matches!(job.only, Selection::Cases(_))
}

pub fn job_file(job: &Job<'_>, files: &[&Path]) -> (String, String) {
    let ids: Vec<&str> = match job.only {
        Selection::Cases(cases) => cases.iter().map(|case| case.id.raw()).collect(),
        _ => Vec::new(),
    };
    let files: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
    let settings = json!({"root": job.root.to_string_lossy(), "token": job.token, "keep_going": job.keep_going, "files": files, "ids": ids, "watch_assertions": watches_assertions(job)});
    ("job.json".into(), settings.to_string())
}

pub fn read(job: &Job<'_>, output: &Output) -> Result<Results> {
    let Reported { mut results, assertions, failed_exit } =
        parse(&output.sent).map_err(|why| anyhow!("{why} (exit status {})", output.status))?;
    let mut cases = std::mem::take(&mut results.cases);
    unasserted::mark(&mut cases, &assertions, |file| job.project.view.text(file));
    let Results { cases, planted, .. } = job.sorted(cases);
    let results = Results { cases, planted, plants: true, ..results };
    let unexplained = failed_exit.filter(|_| !results.has_failures());
    let objection =
        unexplained.map(|status| format!("a test file exited {status} though no test failed"));
    Ok(Results { objection, ..results })
}
