//! vitest, through its JSON reporter.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::javascript::{self, EXPECTATIONS, must_fail};
use super::{
    Detected, Invocation, Job, OUT, Output, Project, Runner, agree, last_command, npm, starts,
    with_arguments, words,
};
use crate::judge::{Case, Outcome, Results, Unloaded};

pub struct Vitest;

/// The planted tests make vitest exit 1, so its other reasons for that are read from what it prints.
const OBJECTIONS: [(&str, &str); 5] = [
    ("ERROR: Coverage for", "it missed a coverage threshold"),
    ("ERROR: Uncovered", "it missed a coverage threshold"),
    ("Vitest caught ", "vitest caught an unhandled error"),
    ("Unhandled Source Error", "it found a type error"),
    (" Failed Suites ", "a hook of a suite failed"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: PathBuf,
    status: String,
    message: Option<String>,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<Option<String>>>,
}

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

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        let mut command = job.suite.command.clone();
        // vitest refuses an option that is given twice, and a flag beside a dotted form of it.
        if let Some(index) = command.iter().position(|word| word.starts_with("--bail")) {
            let has_value = command[index] == "--bail"
                && command.get(index + 1).is_some_and(|next| next.parse::<u32>().is_ok());
            command.drain(index..=index + usize::from(has_value));
        }
        for word in &mut command {
            *word = word
                .split(' ')
                .map(|part| if part == "--coverage" { "--coverage.enabled" } else { part })
                .collect::<Vec<_>>()
                .join(" ");
        }
        let mut arguments = words(&[
            "--reporter=default",
            "--reporter=json",
            &format!("--outputFile.json={OUT}/result"),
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
            plants,
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let text = output
            .results
            .first()
            .with_context(|| format!("it reported no results (exit status {})", output.status))?;
        let report: Report =
            serde_json::from_str(text).ok().context("its results are malformed or cut short")?;
        let (mut cases, mut unloaded) = (Vec::new(), Vec::new());
        for file in report.test_results {
            let group = file
                .name
                .strip_prefix(job.root)
                .unwrap_or(Path::new(&file.name))
                .to_string_lossy()
                .into_owned();
            let message = file.message.unwrap_or_default();
            if file.status == "failed" && (file.assertion_results.is_empty() || !message.is_empty())
            {
                unloaded.push(Unloaded::new(&group, &group, &message, false));
            }
            for test in file.assertion_results {
                let parts = [&group]
                    .into_iter()
                    .chain(&test.ancestor_titles)
                    .chain([&test.title])
                    .filter(|part| !part.is_empty());
                let outcome = match test.status.as_str() {
                    "passed" => Outcome::Passed,
                    "failed" => Outcome::Failed,
                    _ => Outcome::Disabled,
                };
                let message = test
                    .failure_messages
                    .iter()
                    .flatten()
                    .flatten()
                    .next()
                    .map_or("", String::as_str);
                cases.push(Case::new(
                    &parts.map(String::as_str).collect::<Vec<_>>().join(" > "),
                    &group,
                    outcome,
                    message,
                ));
            }
        }
        let objection = OBJECTIONS
            .iter()
            .find(|(sign, _)| output.log.contains(sign) && unloaded.is_empty())
            .map(|(_, why)| (*why).into());
        Ok(agree(Results { unloaded, objection, ..job.sorted(cases) }, output.status, true))
    }
}
