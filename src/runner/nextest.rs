//! `cargo nextest`, which runs each test in a process of its own, and no doctests.

use anyhow::{Result, ensure};

use super::formats::libtest;
use super::{
    CHANNEL, Detected, Invocation, Job, KIT, Output, Project, Runner, agree, cargo, junit, words,
};
use crate::host::toolchains::{search_path, which};
use crate::judge::{Case, Outcome, Results};

pub struct Nextest;

const CONFIG: &str = ".config/nextest.toml";

impl Runner for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        cargo::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        if !project.has(CONFIG) || which("cargo-nextest", &search_path()).is_none() {
            return Vec::new();
        }
        let has_example = |text: String| {
            text.lines().any(|line| {
                ["/// ```", "//! ```", "/// ```rust", "//! ```rust"].contains(&line.trim())
            })
        };
        let has_library = project.files().any(|path| path.ends_with("lib.rs"));
        let has_doctests = has_library
            && project
                .files()
                .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
                .any(|path| has_example(project.view.text(path)));
        let commands =
            [Some(["cargo", "nextest", "run"]), has_doctests.then_some(["cargo", "test", "--doc"])];
        commands.iter().flatten().map(|command| cargo::for_workspace(project, command)).collect()
    }

    fn recognises(&self, command: &[String]) -> bool {
        cargo::subcommand(command) == Some("nextest")
    }

    fn configuration(&self) -> &'static [&'static str] {
        &[CONFIG]
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        ensure!(
            self.recognises(&job.suite.command),
            "the nextest runner needs a command that starts with `cargo nextest run`"
        );
        let (mut own, mut passed) = cargo::split(&job.suite.command, &[]);
        passed.extend(cargo::filters(job, &own, &passed));
        own.extend(cargo::selected_targets(job));
        let chosen = own.iter().enumerate().find_map(|(index, word)| match word.as_str() {
            "-P" | "--profile" => own.get(index + 1).cloned(),
            word => word.strip_prefix("--profile=").map(Into::into),
        });
        let profile = chosen.clone().unwrap_or("invigil".into());
        own.extend(chosen.is_none().then(|| format!("--profile={profile}")));
        own.extend(words(&[
            "--no-fail-fast",
            "--tool-config-file",
            &format!("invigil:{KIT}/nextest.toml"),
        ]));
        own.extend((!passed.is_empty()).then(|| "--".into()).into_iter().chain(passed));
        let config = format!(
            "[profile.{}.junit]\npath = \"{CHANNEL}\"\nstore-success-output = true\n",
            serde_json::Value::from(profile.as_str())
        );
        let mut invocation = Invocation {
            command: own,
            before: cargo::PLAIN_OUTPUT.into(),
            kit: vec![("nextest.toml".into(), config)],
            plants: cargo::plants(job, false),
            ..Invocation::default()
        };
        // The project's own choice of file, if it has one for this profile, overrides ours.
        junit::collect(&mut invocation, &format!("target/nextest/{profile}/*.xml"))?;
        Ok(invocation)
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        if let Some(failure) =
            libtest::build_failure(&output.log).filter(|_| output.sent.is_empty())
        {
            return Ok(Results { unloaded: vec![failure], plants: true, ..Results::default() });
        }
        let cases = junit::read(output)?.into_iter().map(|test| {
            // To nextest, a process that exits 0 in the middle of its test has passed.
            let cut_short = test.printed.is_some_and(|text| {
                text.contains("running 1 test") && !text.contains("test result: ok. 1 passed")
            });
            match test.outcome {
                Outcome::Passed if cut_short => Case::new(
                    &test.name,
                    &test.class,
                    Outcome::Failed,
                    "it exited before it had finished",
                ),
                outcome => Case::new(&test.name, &test.class, outcome, &test.message),
            }
        });
        Ok(agree(job.sorted(cases.collect()), output.status, true))
    }
}
