//! mocha, through one file that is both its reporter and a probe.

use anyhow::Result;

use super::{
    Detected, Invocation, Job, KIT, Output, Project, Runner, agree, first_error, javascript, lines,
    npm, starts, with_arguments, without_options, words,
};
use crate::judge::{Results, Unloaded};

pub struct Mocha;

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn manifests(&self) -> &'static [&'static str] {
        npm::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        npm::detect(project, self)
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["mocha", "_mocha", "mocha.js"])
    }

    fn configuration(&self) -> &'static [&'static str] {
        &[".mocharc.js", ".mocharc.cjs", ".mocharc.json", ".mocharc.yml", ".mocharc.yaml"]
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        let (own, flags) = (format!("{KIT}/mocha.cjs"), ["--bail", "-b", "--parallel", "-p"]);
        let command = without_options(&job.suite.command, &flags, &["--reporter", "-R"]);
        let arguments = ["--require", &own, "--reporter", &own, "--no-bail", "--no-parallel"];
        Ok(Invocation {
            command: with_arguments(&command, words(&arguments)),
            before: npm::variables(&job.project),
            kit: vec![
                lines::job_file(job, &job.selected_files(javascript::is_script)),
                javascript::probe("mocha.cjs", include_str!("kit/mocha.cjs")),
            ],
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        // mocha loads every file before it starts a reporter, and stops at the first that throws.
        let refusal = first_error(&output.log).filter(|_| output.status != 0);
        match (lines::read(job, output), refusal) {
            (Err(_), Some(error)) if output.sent.is_empty() => {
                let unloaded = vec![Unloaded::new("mocha", "", error, error.contains("error TS"))];
                Ok(Results { unloaded, plants: true, ..Results::default() })
            }
            (results, _) => Ok(agree(results?, output.status, false)),
        }
    }
}
