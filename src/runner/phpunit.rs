//! PHPUnit, through its JUnit report.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{
    CHANNEL, Detected, Invocation, Job, Output, PLANTED, Project, Runner, agree, file_name, junit,
    last_command, starts, with_arguments, without_options, words,
};
use crate::judge::{Case, Results};

pub struct Phpunit;

const SETTINGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

fn is_test_file(path: &Path) -> bool {
    file_name(path).ends_with("Test.php")
}

impl Runner for Phpunit {
    fn name(&self) -> &'static str {
        "phpunit"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let is_installed = project.text("composer.json").contains("phpunit/phpunit");
        let program = if is_installed { "vendor/bin/phpunit" } else { "phpunit" };
        if SETTINGS.iter().any(|name| project.has(name)) {
            Detected::only(&[program])
        } else if project
            .files()
            .any(|path| is_test_file(path) && path.starts_with(project.dir.join("tests")))
        {
            Detected::only(&[program, "tests"])
        } else {
            Vec::new()
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["phpunit", "phpunit.phar"])
    }

    fn configuration(&self) -> &'static [&'static str] {
        SETTINGS
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        let command = without_options(&job.suite.command, &[], &["--log-junit"]);
        // No one flag turns off the cache of results in every version. The tree that takes it is thrown away.
        let command = with_arguments(&command, words(&["--log-junit", CHANNEL]));
        Ok(Invocation { command, plants: plants(job), ..Invocation::default() })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let mut tests = junit::read(output)?;
        // PHPUnit 9 reports a class in which it finds no test as one that passes with a warning.
        tests.retain(|test| !(test.class.is_empty() && test.name == "Warning"));
        let cases = tests.into_iter().map(|test| {
            // The message starts with the test's name, on a line of its own.
            let said = test.message.split_once('\n').map_or(&*test.message, |(_, rest)| rest);
            Case::new(&format!("{}::{}", test.class, test.name), "", test.outcome, said)
        });
        let results = Results { plants: !plants(job).is_empty(), ..job.sorted(cases.collect()) };
        Ok(agree(results, output.status, true))
    }
}

/// A failing test in each folder of tests. None if the project chooses its tests in a way that
/// would leave them out, or stops at the first failure.
fn plants(job: &Job<'_>) -> Vec<(PathBuf, String)> {
    let (project, token) = (&job.project, job.token);
    let settings: String = SETTINGS.iter().map(|name| project.text(name)).collect();
    let is_choosy = |word: &String| {
        word.ends_with(".php")
            || ["--filter", "--group", "--stop", "-c", "--conf"]
                .iter()
                .any(|flag| word.starts_with(flag))
    };
    let stops = settings.split("stopOn").skip(1).any(|rest| rest.split('"').nth(1) == Some("true"));
    if stops
        || last_command(&job.suite.command).iter().any(is_choosy)
        || settings.contains("<groups")
        || (!settings.is_empty() && !settings.contains("<directory"))
    {
        return Vec::new();
    }
    let folders: BTreeSet<&Path> =
        project.test_files(is_test_file).filter_map(Path::parent).collect();
    let plant = |(index, folder): (usize, &Path)| {
        let class = format!("Z{token}{index}Test");
        let text = format!(
            "<?php\nfinal class {class} extends \\PHPUnit\\Framework\\TestCase {{\n\
             /** @coversNothing */\n\
             public function test{token}(): void {{ $this->assertSame(1, '{PLANTED}'); }}\n}}\n"
        );
        (folder.join(format!("{class}.php")), text)
    };
    folders.into_iter().enumerate().map(plant).collect()
}
