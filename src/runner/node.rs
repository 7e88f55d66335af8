//! `node --test`, through a reporter and a probe.

use std::collections::BTreeSet;

use anyhow::Result;

use super::javascript::{self, is_module, must_fail};
use super::{
    Detected, Invocation, Job, KIT, Output, Project, Runner, agree, last_command, lines, npm,
    shell_line, starts, with_arguments,
};
use crate::judge::{Case, Outcome, Results};

pub struct Node;

/// Node measures the coverage of every file that it loads, except those below `node_modules`.
const PROBE: &str = "node_modules/node_probe.cjs";
const REPORTER: &str = "node_modules/node.cjs";
/// A planted test has a branch that never runs, which must not count against a threshold.
const NOT_MEASURED: &str = "/* node:coverage disable */";

const ASSERTIONS: [&str; 8] = [
    ".ok(0)",
    ".equal(1, 2)",
    ".strictEqual(1, 2)",
    ".deepEqual([1], [2])",
    ".deepStrictEqual([1], [2])",
    ".throws(() => {})",
    ".strict.equal(1, 2)",
    ".strict.deepEqual([1], [2])",
];

const TAKE_A_VALUE: [&str; 6] = ["--conditions", "-C", "--import", "--require", "-r", "--loader"];

impl Runner for Node {
    fn name(&self) -> &'static str {
        "node"
    }

    fn manifests(&self) -> &'static [&'static str] {
        npm::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let uses_it = || {
            project
                .test_files(javascript::is_script)
                .any(|path| project.view.text(path).contains("node:test"))
        };
        match npm::detect(project, self) {
            found if found.is_empty() && uses_it() && !npm::has_test_script(project) => {
                Detected::only(&["node", "--test"])
            }
            found => found,
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["node", "tsx"])
            && last_command(command).iter().any(|word| word == "--test")
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        // Node takes options only before the files, and wants a destination for every reporter.
        let own = [
            format!("--require={KIT}/{PROBE}"),
            format!("--test-reporter={KIT}/{REPORTER}"),
            "--test-reporter-destination=stderr".into(),
            "--test-reporter=spec".into(),
            "--test-reporter-destination=stdout".into(),
        ];
        let mut command = job.suite.command.clone();
        command = match shell_line(&command) {
            Some(line) => vec![
                command[0].clone(),
                "-c".into(),
                with_reporters(line.split(' '), &own).join(" "),
            ],
            None => with_reporters(command.iter().map(String::as_str), &own),
        };
        if last_command(&job.suite.command).last().is_some_and(|word| word == "--test") {
            command = with_arguments(
                &command,
                javascript::selected(job).iter().map(|path| format!("./{path}")).collect(),
            );
        }
        let name = job.token;
        let plants = javascript::plants(job, |path, text| {
            let load = |alias: &str, module: &str| match is_module(path, text) {
                true => format!("import {name}{alias} from \"node:{module}\";"),
                false => format!("const {name}{alias} = require(\"node:{module}\");"),
            };
            let test = format!(
                "{name}T(\"{name}\", {{ todo: true }}, {});",
                must_fail(&format!("{name}A"), &ASSERTIONS)
            );
            vec![NOT_MEASURED.into(), load("T", "test"), load("A", "assert"), test]
        });
        let kit = vec![
            lines::job_file(job, &[]),
            javascript::reporter(REPORTER, include_str!("kit/node.cjs")),
            javascript::probe(PROBE, include_str!("kit/node_probe.cjs")),
        ];
        Ok(Invocation {
            command,
            before: npm::variables(&job.project),
            kit,
            plants,
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let mut results = lines::read(job, output)?;
        // A script of bare assertions is one test, which has passed if it got as far as the planted one.
        let is_script = |text: String| text.contains("assert") && !text.contains("node:test");
        let scripts: BTreeSet<&str> = results
            .planted
            .iter()
            .map(|case| case.group.as_str())
            .filter(|file| is_script(job.project.view.text(file)))
            .collect();
        let passed = scripts
            .into_iter()
            .filter(|file| !results.unloaded.iter().any(|unloaded| unloaded.covers(file)));
        let passed: Vec<Case> =
            passed.map(|file| Case::new(file, file, Outcome::Passed, "")).collect();
        results.cases.extend(passed);
        Ok(agree(results, output.status, false))
    }
}

/// `node test.js` with `--test`, if the tests use `node:test`, so that its results can be read.
pub fn under_its_runner(project: &Project<'_>, step: &str) -> Option<String> {
    let (start, file) = step.rsplit_once(' ')?;
    let words = shlex::split(start)?;
    let (_, options) = words.split_at(words.iter().position(|word| word == "node")? + 1);
    // Any other word that is no option, nor the value of one, is the script that Node runs.
    let is_option = |(index, word): (usize, &String)| {
        word.starts_with('-') || index > 0 && TAKE_A_VALUE.contains(&&*options[index - 1])
    };
    let is_plain = starts(&words, &["node"])
        && options.iter().enumerate().all(is_option)
        && !options.iter().any(|word| word == "--test");
    // The file may do no more than import the tests beside it.
    let path = project.dir.join(file.trim_start_matches("./"));
    let around = Project { dir: path.parent()?, ..*project };
    let tests = || around.test_files(javascript::is_script);
    let uses_it = || {
        tests().any(|test| test == path)
            && tests().any(|test| project.view.text(test).contains("node:test"))
    };
    (is_plain && uses_it()).then(|| format!("{start} --test {file}"))
}

/// Puts `own` after `--test`, in place of the project's reporters.
fn with_reporters<'a>(mut words: impl Iterator<Item = &'a str>, own: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if !word.starts_with("--test-reporter") {
            kept.push(word.to_owned());
        } else if !word.contains('=') {
            words.next();
        }
        if word == "--test" {
            kept.extend_from_slice(own);
        }
    }
    kept
}
