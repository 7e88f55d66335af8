//! minitest, through a file that Ruby loads first, so that rake, Rails or `ruby` may start it.

use std::path::Path;

use anyhow::Result;

use super::{
    Detected, Invocation, Job, KIT, Output, Project, Runner, agree, file_name, last_command, lines,
    starts,
};
use crate::judge::Results;

pub struct Minitest;

/// Loads every test file, as rake's own task does.
const LOAD_ALL: &str =
    r#"Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }"#;

fn is_ruby(path: &Path) -> bool {
    file_name(path).ends_with(".rb")
}

/// A file for the kit, with the code that sends records.
pub fn probe(name: &str, source: &str) -> (String, String) {
    (name.into(), [include_str!("kit/channel.rb"), source].join("\n"))
}

impl Runner for Minitest {
    fn name(&self) -> &'static str {
        "minitest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["Gemfile", "Rakefile"]
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let command: &[&str] = if !self.is_used_by(project) {
            return Vec::new();
        } else if project.has("bin/rails") {
            return Detected::only(&["bin/rails", "test"]);
        } else if project.text("Rakefile").contains("TestTask") {
            &["rake", "test"]
        } else {
            &["ruby", "-Ilib", "-Itest", "-e", LOAD_ALL]
        };
        let launcher: &[&str] = if project.has("Gemfile") { &["bundle", "exec"] } else { &[] };
        Detected::only(&[launcher, command].concat())
    }

    fn recognises(&self, command: &[String]) -> bool {
        let mut arguments = last_command(command).into_iter().skip(1);
        starts(command, &["ruby", "rake", "rails"]) && arguments.any(|word| word.contains("test"))
    }

    fn is_used_by(&self, project: &Project<'_>) -> bool {
        let mut texts = project.test_files(is_ruby).map(|path| project.view.text(path));
        // A plugin may have an `autorun` of its own.
        let starts_it = |line: &str| line.contains("minitest/") && line.contains("/autorun");
        texts.any(|text| text.lines().any(starts_it) || text.contains("rails/test_help"))
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        Ok(Invocation {
            command: job.suite.command.clone(),
            before: format!("export RUBYOPT=\"-r{KIT}/minitest_probe.rb $RUBYOPT\"\n"),
            kit: vec![
                lines::job_file(job, &[]),
                probe("minitest_probe.rb", include_str!("kit/minitest_probe.rb")),
            ],
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        Ok(agree(lines::read(job, output)?, output.status, false))
    }
}
