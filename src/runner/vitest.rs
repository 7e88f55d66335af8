//! vitest, through a reporter, which adds a probe to each test file.

use anyhow::Result;

use super::javascript::{self, EXPECTATIONS, must_fail};
use super::{
    Detected, Invocation, Job, KIT, Output, Project, Runner, agree, first_error, last_command,
    lines, npm, starts, with_arguments, without_options, words,
};
use crate::judge::Results;
use crate::text::Untrusted;

pub struct Vitest;

/// The planted tests make vitest exit 1, so its other reasons for that are read from what it prints.
const OBJECTIONS: [(&str, &str); 5] = [
    ("ERROR: Coverage for", "it missed a coverage threshold"),
    ("ERROR: Uncovered", "it missed a coverage threshold"),
    ("Vitest caught ", "vitest caught an unhandled error"),
    ("Unhandled Source Error", "it found a type error"),
    (" Failed Suites ", "a hook of a suite failed"),
];

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        npm::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        npm::detect_or_depend(project, self, &["vitest", "run"])
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["vitest", "vitest.mjs"])
    }

    fn configuration(&self) -> &'static [&'static str] {
        &[
            "vitest.config.js",
            "vitest.config.mjs",
            "vitest.config.ts",
            "vitest.config.mts",
            "vitest.workspace.ts",
            "vitest.workspace.json",
        ]
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        // vitest refuses an option that is given twice, and a flag beside a dotted form of it.
        let own = ["--bail", "--watch", "--no-watch", "-w", "--coverage.reportOnFailure"];
        let mut command = without_options(&job.suite.command, &own, &[]);
        for word in &mut command {
            *word = word
                .split(' ')
                .map(|part| if part == "--coverage" { "--coverage.enabled" } else { part })
                .collect::<Vec<_>>()
                .join(" ");
        }
        let mut arguments = words(&[
            "--reporter=default",
            &format!("--reporter={KIT}/vitest.mjs"),
            "--coverage.reportOnFailure=true",
            "--bail=0",
        ]);
        arguments.extend(
            (!last_command(&command).iter().any(|word| word == "run" || word == "--run"))
                .then(|| "--watch=false".into()),
        );
        arguments.extend(javascript::selected(job));
        let name = job.token;
        let test = format!(
            "{name}.test(\"{name}\", {});",
            must_fail(&format!("{name}.expect"), &EXPECTATIONS)
        );
        let mut plants = javascript::plants(job, |_, _| {
            vec![format!("import * as {name} from \"vitest\";"), test.clone()]
        });
        let in_source = job.project.files().filter(|path| {
            javascript::is_script(path)
                && job.project.view.text(path).contains("if (import.meta.vitest)")
        });
        plants.extend(in_source.map(|path| {
            (
                path.to_owned(),
                format!(
                    "\nif (import.meta.vitest) {{ const {name} = import.meta.vitest; {test} }}\n"
                ),
            )
        }));
        Ok(Invocation {
            command: with_arguments(&command, arguments),
            before: npm::variables(&job.project),
            kit: vec![
                lines::job_file(job, &[]),
                javascript::reporter("vitest.mjs", include_str!("kit/vitest.mjs")),
                javascript::probe("vitest_probe.mjs", include_str!("kit/vitest_probe.mjs")),
            ],
            plants,
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let mut results = lines::read(job, output)?;
        // Its workers could not start, which is not the same as there being no tests.
        if results.cases.is_empty()
            && results.unloaded.is_empty()
            && output.log.contains("Vitest caught ")
        {
            let error = Untrusted::headline(first_error(&output.log).unwrap_or_default());
            results.broken = Some(format!("it crashed before any test ran: {error}"));
        }
        let objection = OBJECTIONS
            .iter()
            .find(|(sign, _)| output.log.contains(sign) && results.unloaded.is_empty())
            .map(|(_, why)| (*why).into());
        Ok(agree(Results { objection, ..results }, output.status, true))
    }
}
