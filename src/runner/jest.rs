//! jest, through a reporter, which adds a probe to each test file.

use anyhow::Result;

use super::javascript::{self, EXPECTATIONS, is_module, must_fail};
use super::{
    Detected, Invocation, Job, KIT, Output, Project, Runner, agree, lines, npm, starts,
    with_arguments, words,
};
use crate::judge::Results;

pub struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        npm::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        npm::detect_or_depend(project, self, &["jest"])
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["jest", "jest.js"])
            || (starts(command, &["react-scripts"]) && command.iter().any(|word| word == "test"))
    }

    fn configuration(&self) -> &'static [&'static str] {
        &[
            "jest.config.js",
            "jest.config.cjs",
            "jest.config.mjs",
            "jest.config.ts",
            "jest.config.json",
        ]
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        // Stopping at the first failure would stop at the first planted test.
        let mut arguments = words(&[
            "--reporters=default",
            &format!("--reporters={KIT}/jest.cjs"),
            "--bail=0",
            "--ci",
            "--watchAll=false",
            "--watchman=false",
        ]);
        // jest takes each as a regular expression.
        arguments.extend(
            javascript::selected(job)
                .iter()
                .map(|path| path.replace(|c: char| !c.is_alphanumeric() && c != '/', ".")),
        );
        let name = job.token;
        let plants = javascript::plants(job, |path, text| {
            let source = match (text.contains("@jest/globals"), is_module(path, text)) {
                (true, true) => format!("import * as {name} from \"@jest/globals\";"),
                (true, false) => format!("const {name} = require(\"@jest/globals\");"),
                (false, _) => format!("const {name} = globalThis;"),
            };
            vec![
                source,
                format!(
                    "{name}.test(\"{name}\", {});",
                    must_fail(&format!("{name}.expect"), &EXPECTATIONS)
                ),
            ]
        });
        Ok(Invocation {
            command: with_arguments(&job.suite.command, arguments),
            before: npm::variables(&job.project),
            kit: vec![
                lines::job_file(job, &[]),
                javascript::reporter("jest.cjs", include_str!("kit/jest.cjs")),
                javascript::probe("jest_probe.cjs", include_str!("kit/jest_probe.cjs")),
            ],
            plants,
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        Ok(agree(lines::read(job, output)?, output.status, false))
    }
}
