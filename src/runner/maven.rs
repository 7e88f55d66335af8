//! Maven, through the reports that Surefire writes in each module.

use std::path::Path;

use anyhow::Result;

use super::jvm::{self, Plant};
use super::{
    Detected, Invocation, Job, Output, Project, Runner, junit, last_command, starts,
    with_arguments, words,
};
use crate::judge::{Case, Results, Unloaded};
use crate::policy::Suite;

pub struct Maven;

/// Checks of style, which would refuse the source that the gate rewrites.
const LINTERS: [&str; 7] =
    ["checkstyle", "spotless.check", "spring-javaformat", "fmt", "formatter", "rat", "license"];

impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["pom.xml"]
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let has_tests =
            modules(project).any(|module| project.view.has_folder(&module.join("src/test")));
        let program =
            if jvm::has_only_a_wrapper(project, "mvnw", "mvn") { "./mvnw" } else { "mvn" };
        if has_tests { Detected::only(&[program, "test"]) } else { Vec::new() }
    }

    fn recognises(&self, command: &[String]) -> bool {
        let runs_tests =
            |word: &String| ["test", "verify", "package", "install"].contains(&word.as_str());
        starts(command, &["mvn", "mvnw"]) && last_command(command).iter().any(runs_tests)
    }

    fn advice(&self, suite: &Suite, results: &Results) -> Option<&'static str> {
        // Some modules' tests ran, and then another module could not be built.
        let is_halfway = !results.cases.is_empty()
            && (!results.unloaded.is_empty() || results.objection.is_some());
        (is_halfway && suite.command.last().is_some_and(|goal| goal == "test")).then_some(
            "If a module needs another one packaged, put this in invigil.toml:\n[[suite]]\ncommand = \"mvn verify\"",
        )
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        // A failing test, as the planted one is, would stop the modules that depend on its own.
        let mut arguments = words(&[
            "--batch-mode",
            "--offline",
            "--fail-at-end",
            "-Dmaven.test.failure.ignore=true",
        ]);
        arguments.extend(LINTERS.map(|linter| format!("-D{linter}.skip=true")));
        let (plants, (mut before, script)) = (plants(job), jvm::kit());
        let (selected, own) = (jvm::selected_classes(job), last_command(&job.suite.command));
        if !selected.is_empty()
            && own.iter().any(|word| word == "test")
            && !own.iter().any(|word| word.starts_with("-Dtest="))
        {
            let classes = selected.into_iter().chain(plants.iter().map(|(_, plant)| &*plant.class));
            let names: Vec<&str> = classes.filter_map(|class| class.rsplit('.').next()).collect();
            arguments.push(format!("-Dtest={}", names.join(",")));
            arguments.extend(words(&[
                "-DfailIfNoTests=false",
                "-Dsurefire.failIfNoSpecifiedTests=false",
            ]));
        }
        for (module, plant) in &plants {
            before += &plant.compile(&job.root.join(module).join("target/test-classes"));
        }
        let command = with_arguments(&job.suite.command, arguments);
        let mut invocation =
            Invocation { command, before, kit: vec![script], ..Invocation::default() };
        for module in modules(&job.project) {
            // Failsafe's folder is beside Surefire's. Other files in them, such as TestNG's, are not JUnit.
            let reports = job.root.join(module).join("target/*-reports/TEST-*.xml");
            junit::collect(&mut invocation, &reports.to_string_lossy())?;
        }
        Ok(invocation)
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let after_heading = output.log.split_once("COMPILATION ERROR").map(|(_, rest)| rest);
        let error =
            after_heading.and_then(|rest| rest.lines().find(|line| line.starts_with("[ERROR]")));
        let error = error.filter(|_| output.status != 0);
        let unloaded =
            Vec::from_iter(error.map(|line| Unloaded::new("mvn compile", "", line, true)));
        let tests = match output.sent.is_empty() && !unloaded.is_empty() {
            true => Vec::new(),
            false => junit::read(output)?,
        };
        let cases = tests.into_iter().map(|test| {
            Case::new(&format!("{}::{}", test.class, test.name), "", test.outcome, &test.message)
        });
        let mut results =
            Results { unloaded, plants: !plants(job).is_empty(), ..job.sorted(cases.collect()) };
        // Told to ignore failures, some versions of Surefire also ignore this.
        if output.log.contains("The forked VM terminated without properly saying goodbye") {
            results.broken = Some("the tests' process ended before they did".into());
        }
        Ok(jvm::agree(results, output.status))
    }
}

fn modules<'a>(project: &'a Project<'_>) -> impl Iterator<Item = &'a Path> {
    project.files().filter(|path| path.ends_with("pom.xml")).filter_map(Path::parent)
}

/// One for each module. None if the project chooses its tests in a way that would leave them out,
/// or stops at a failure.
fn plants<'j>(job: &'j Job<'_>) -> Vec<(&'j Path, Plant)> {
    let is_choosy = |word: &String| {
        word == "clean" || ["-Dtest=", "-Dgroups="].iter().any(|start| word.starts_with(start))
    };
    let chooses = |module: &Path| {
        let pom = job.project.view.text(module.join("pom.xml"));
        let mut settings = pom
            .split("maven-surefire-plugin<")
            .skip(1)
            .filter_map(|rest| rest.split("</plugin>").next());
        pom.contains("<testOutputDirectory>")
            || settings.any(|text| {
                let mut included = text
                    .split("<include>")
                    .skip(1)
                    .filter_map(|rest| rest.split('<').next()?.rsplit('/').next());
                included.any(|name| !name.contains('*'))
                    || [
                        "<groups>",
                        "<suiteXmlFile",
                        "<testFailureIgnore>",
                        "<skipAfterFailureCount>",
                        "<test>",
                    ]
                    .iter()
                    .any(|key| text.contains(key))
            })
    };
    if last_command(&job.suite.command).iter().any(is_choosy) || modules(&job.project).any(chooses)
    {
        return Vec::new();
    }
    modules(&job.project).filter_map(|module| Some((module, jvm::plant(job, module)?))).collect()
}
