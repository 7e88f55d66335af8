//! Test runners: how each is detected, started, given a planted test, and read.

mod ava;
mod bun;
mod cargo;
mod checks;
mod commands;
mod ctest;
mod exit_status;
#[allow(clippy::disallowed_methods, reason = "parses a test run's results, whose size is bounded")]
mod formats;
mod go;
mod gradle;
mod javascript;
mod jest;
mod junit;
mod jvm;
mod last_words;
mod lines;
mod maven;
mod meson;
mod minitest;
mod mocha;
mod native;
mod nextest;
mod node;
mod npm;
mod packages;
mod phpunit;
mod pytest;
mod python;
mod rspec;
mod suites;
mod test_modules;
mod tox;
mod unasserted;
mod unittest;
mod uv;
mod vitest;
mod workspaces;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use checks::{checks, complaints, drift, suggested};
pub use last_words::{last_words, without_planted};
pub use packages::package_names;
pub use python::module_path;
pub use suites::{DEFAULT_TIMEOUT, suites, verifier};
pub use test_modules::test_only_files;

use self::commands::{last_command, shell_line, starts, with_arguments, without_options};
use self::formats::PLANTED;
use self::last_words::first_error;
pub use self::npm::build_command;
use crate::judge::{Case, Outcome, Results};
use crate::policy::{Class, Paths, Suite};
use crate::workspace::View;

/// Where a test sandbox finds [`Invocation::kit`], read-only.
pub const KIT: &str = "/run/invigil/kit";
/// The pipe that it sends results through. Nothing can be read from it, or taken back.
pub const CHANNEL: &str = "/run/invigil/results";

/// Within a language, the first that is detected is used.
const RUNNERS: [&dyn Runner; 20] = [
    &pytest::Pytest,
    &unittest::Unittest,
    &nextest::Nextest,
    &cargo::Cargo,
    &go::Go,
    &vitest::Vitest,
    &jest::Jest,
    &mocha::Mocha,
    &ava::Ava,
    &bun::Bun,
    &node::Node,
    &maven::Maven,
    &gradle::Gradle,
    &rspec::Rspec,
    &minitest::Minitest,
    &phpunit::Phpunit,
    &ctest::Ctest,
    &meson::Meson,
    &junit::Junit,
    &exit_status::ExitStatus,
];

pub trait Runner: Sync {
    /// The policy's name for it.
    fn name(&self) -> &'static str;

    /// The files that mark a project of its language.
    fn manifests(&self) -> &'static [&'static str] {
        &[]
    }

    /// The suites to run, if the project uses this runner.
    fn detect(&self, _project: &Project<'_>) -> Vec<Detected> {
        Vec::new()
    }

    fn recognises(&self, _command: &[String]) -> bool {
        false
    }

    /// Whether a command that it recognises would start it in this project, and not another runner.
    fn is_used_by(&self, _project: &Project<'_>) -> bool {
        true
    }

    /// Whether a project below another is left out of that one's run, and needs a suite of its own.
    fn leaves_out_nested_projects(&self) -> bool {
        false
    }

    /// Its own configuration files, as patterns from the suite's folder.
    fn configuration(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it can tell the probes which test file is running, and can run only some files.
    fn names_test_files(&self) -> bool {
        false
    }

    /// What may mend a base that gave these results.
    fn advice(&self, _suite: &Suite, _results: &Results) -> Option<&'static str> {
        None
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation>;

    /// What the command printed, as a person would see it without the flags that `prepare` adds.
    fn as_text<'l>(&self, log: &'l str) -> Cow<'l, str> {
        log.into()
    }

    /// An error says why the output is no result at all.
    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results>;
}

pub fn named(name: &str) -> Result<&'static dyn Runner> {
    RUNNERS.into_iter().find(|runner| runner.name() == name).context("no such runner")
}

pub fn is_manifest(path: &Path) -> bool {
    let name = file_name(path);
    RUNNERS.iter().any(|runner| runner.manifests().contains(&name))
}

/// One folder of a tree.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub view: &'a View<'a>,
    pub paths: &'a Paths,
    pub dir: &'a Path,
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.view.has(self.dir.join(name))
    }

    fn text(&self, name: &str) -> String {
        self.view.text(self.dir.join(name))
    }

    /// Regular files below the folder, by their paths from the root.
    fn files(&self) -> impl Iterator<Item = &Path> {
        self.view.below(self.dir).filter(|(_, kind)| kind.is_regular()).map(|(path, _)| path)
    }

    /// The name is looked at first, since finding a class takes far longer.
    fn test_files(&self, is_named: fn(&Path) -> bool) -> impl Iterator<Item = &Path> {
        let is_test = |path: &&Path| {
            (self.paths.tests.matches(path) || self.paths.held_out.matches(path))
                && matches!(self.paths.class(path), Class::Tests | Class::HeldOut)
        };
        self.files().filter(move |path| is_named(path)).filter(is_test)
    }
}

pub struct Detected {
    pub command: Vec<String>,
    pub setup: Option<String>,
}

impl Detected {
    fn only(command: &[&str]) -> Vec<Self> {
        vec![Self { command: words(command), setup: None }]
    }
}

/// One run of one suite.
pub struct Job<'a> {
    pub suite: &'a Suite,
    pub project: Project<'a>,
    /// The tree's path in the sandbox.
    pub root: &'a Path,
    /// Unpredictable lower-case letters, which mark the planted tests' names.
    pub token: &'a str,
    /// Every result is needed, whatever the project says about stopping at the first failure.
    pub keep_going: bool,
    pub only: Selection<'a>,
}

/// A runner narrows the run to these as far as it can. The judge ignores any others.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    Files(&'a [PathBuf]),
    Cases(&'a [Case]),
}

#[derive(Default)]
pub struct Invocation {
    pub command: Vec<String>,
    /// Shell lines to run before and after the command.
    pub before: String,
    pub after: String,
    /// Files for [`KIT`].
    pub kit: Vec<(String, String)>,
    /// Text to add at the end of files in the tree, which need not exist.
    pub plants: Vec<(PathBuf, String)>,
}

pub struct Output {
    pub status: i32,
    /// Standard output and error.
    pub log: String,
    /// All that the command sent through [`CHANNEL`].
    pub sent: Vec<u8>,
}

impl Job<'_> {
    /// The files to run, for runners whose groups are files. Empty for all.
    fn selected_files(&self, runs: impl Fn(&Path) -> bool) -> Vec<&Path> {
        let mut files: Vec<&Path> = match self.only {
            Selection::All => Vec::new(),
            Selection::Files(files) => {
                files.iter().map(PathBuf::as_path).filter(|path| runs(path)).collect()
            }
            Selection::Cases(cases) => cases.iter().map(|case| Path::new(&case.group)).collect(),
        };
        files.retain(|path| self.project.view.has(path) && path.starts_with(self.project.dir));
        files.sort();
        files.dedup();
        files
    }

    /// Results with the planted tests set apart.
    fn sorted(&self, cases: Vec<Case>) -> Results {
        let (planted, cases) =
            cases.into_iter().partition(|case| case.id.raw().to_lowercase().contains(self.token));
        Results { cases, planted, plants: true, ..Results::default() }
    }
}

/// Notes where the exit status and the results disagree.
fn agree(mut results: Results, status: i32, planted_fails_the_run: bool) -> Results {
    let planted_failed =
        planted_fails_the_run && results.planted.iter().any(|case| case.outcome == Outcome::Failed);
    let red = results.has_failures() || planted_failed;
    if red && status == 0 {
        results.broken.get_or_insert("it exited 0 though a test failed".into());
    } else if !red && status != 0 {
        results.objection.get_or_insert(format!("it exited {status} though no test failed"));
    }
    results
}

fn words(list: &[&str]) -> Vec<String> {
    list.iter().map(|word| (*word).into()).collect()
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
