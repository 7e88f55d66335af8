//! The protocol of the reporters in `kit/`: a job file in, and JSON Lines out.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::formats::lines::parse;
use super::{Job, Output, Selection};
use crate::judge::Results;

pub fn job_file(job: &Job<'_>, files: &[&Path]) -> (String, String) {
    let ids: Vec<&str> = match job.only {
        Selection::Cases(cases) => cases.iter().map(|case| case.id.raw()).collect(),
        _ => Vec::new(),
    };
    let files: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
    let settings = json!({"root": job.root.to_string_lossy(), "token": job.token, "keep_going": job.keep_going, "files": files, "ids": ids});
    ("job.json".into(), settings.to_string())
}

pub fn read(job: &Job<'_>, output: &Output) -> Result<Results> {
    let (cases, results) =
        parse(&output.results).map_err(|why| anyhow!("{why} (exit status {})", output.status))?;
    let Results { cases, planted, .. } = job.sorted(cases);
    Ok(Results { cases, planted, plants: true, ..results })
}
