//! `cargo test`, with doctests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::formats::libtest;
use super::{Detected, Invocation, Job, Output, Project, Runner, Selection, agree, file_name};
use crate::change::documents::toml_manifest;
use crate::judge::Results;
use crate::policy::Class;

pub struct Cargo;

pub const MANIFESTS: &[&str] = &["Cargo.toml"];

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn manifests(&self) -> &'static [&'static str] {
        MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        vec![for_workspace(project, &["cargo", "test"])]
    }

    fn recognises(&self, command: &[String]) -> bool {
        subcommand(command) == Some("test")
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        ensure!(
            self.recognises(&job.suite.command),
            "the cargo runner needs a command that starts with `cargo test`"
        );
        let unreadable = ["-q", "--quiet", "-v", "-vv", "--verbose", "--format=terse"];
        let (mut own, passed) = split(&job.suite.command, &unreadable);
        let doctests_only = own.iter().any(|word| word == "--doc");
        own.push("--no-fail-fast".into());
        own.extend(selected_targets(job).into_iter().filter(|_| !doctests_only));
        let filters = filters(job, &own, &passed);
        let passed = [passed, filters].concat();
        own.extend((!passed.is_empty()).then(|| "--".into()).into_iter().chain(passed));
        Ok(Invocation {
            command: own,
            before: PLAIN_OUTPUT.into(),
            plants: plants(job, doctests_only),
            ..Invocation::default()
        })
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let (cases, results) = libtest::parse(&output.log);
        let Results { cases, planted, .. } = job.sorted(cases);
        Ok(agree(Results { cases, planted, plants: true, ..results }, output.status, true))
    }
}

pub const PLAIN_OUTPUT: &str =
    "export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false\n";

pub fn for_workspace(project: &Project<'_>, command: &[&str]) -> Detected {
    let is_workspace = manifest(project, project.dir).get("workspace").is_some();
    let command = command.iter().copied().chain(is_workspace.then_some("--workspace"));
    Detected { command: command.map(Into::into).collect(), setup: None }
}

pub fn subcommand(command: &[String]) -> Option<&str> {
    let (program, rest) = command.split_first()?;
    rest.iter()
        .map(String::as_str)
        .find(|word| !word.starts_with(['+', '-']))
        .filter(|_| file_name(Path::new(program)) == "cargo")
}

/// The words before and after `--`, without `unwanted` ones and any choice about failing fast.
pub fn split(command: &[String], unwanted: &[&str]) -> (Vec<String>, Vec<String>) {
    let is_kept =
        |word: &&String| !unwanted.contains(&word.as_str()) && !word.ends_with("-fail-fast");
    let mut words = command.iter().filter(is_kept).cloned();
    (words.by_ref().take_while(|word| word != "--").collect(), words.collect())
}

/// Names to filter by: the selected tests', and the planted ones' wherever there is a filter.
pub fn filters(job: &Job<'_>, own: &[String], passed: &[String]) -> Vec<String> {
    const TAKE_A_VALUE: [&str; 24] = [
        "-p",
        "--package",
        "--exclude",
        "-F",
        "--features",
        "--test",
        "--bin",
        "--example",
        "--bench",
        "-j",
        "--jobs",
        "--profile",
        "-P",
        "--target",
        "--target-dir",
        "--manifest-path",
        "--config",
        "--color",
        "--skip",
        "--test-threads",
        "-Z",
        "-E",
        "--retries",
        "--cargo-profile",
    ];
    let words: Vec<&str> = own.iter().chain(passed).map(String::as_str).collect();
    let is_filter = |pair: &[&str]| {
        !pair[1].starts_with(['-', '+'])
            && !["test", "nextest", "run"].contains(&pair[1])
            && !TAKE_A_VALUE.contains(&pair[0])
    };
    let mut names = BTreeSet::new();
    if let Selection::Cases(cases) = job.only {
        // A doctest is named `file - item`, and rustdoc splits a filter at spaces.
        names.extend(
            cases
                .iter()
                .filter_map(|case| case.id.raw().split(' ').rfind(|word| word.len() > 1))
                .map(String::from),
        );
    }
    if !names.is_empty() || words.windows(2).any(is_filter) {
        names.insert(job.token.into());
    }
    names.into_iter().collect()
}

/// The options that spare cargo from building more than the selected tests, if there are any.
pub fn selected_targets(job: &Job<'_>) -> Vec<String> {
    match job.only {
        Selection::All => Vec::new(),
        Selection::Files(_) => targets_of_files(job),
        Selection::Cases(cases) => {
            let targets = cases.iter().map(|case| target_of_group(&case.group));
            let targets = targets.collect::<Option<BTreeSet<_>>>().unwrap_or_default();
            // cargo refuses a second `--lib`.
            targets.into_iter().filter(|word| !job.suite.command.contains(word)).collect()
        }
    }
}

/// Only for a library or an integration test in its usual place. A group is `FILE (CRATE)`.
fn target_of_group(group: &str) -> Option<String> {
    let (file, name) = group.strip_suffix(')')?.rsplit_once(" (")?;
    match file {
        "src/lib.rs" => Some("--lib".into()),
        // A crate's name has `_` where its target's may have `-`.
        _ => file.starts_with("tests/").then(|| format!("--test={}", name.replace('_', "[-_]"))),
    }
}

/// `--test NAME` for each selected file, if they are all integration tests.
fn targets_of_files(job: &Job<'_>) -> Vec<String> {
    let target = |path: &Path| {
        let named = if path.ends_with("main.rs") { path.parent()? } else { path };
        let in_tests = named.parent()?.ends_with("tests")
            && job.project.view.has(named.parent()?.with_file_name("Cargo.toml"));
        Some(["--test".to_owned(), named.file_stem().filter(|_| in_tests)?.to_str()?.to_owned()])
    };
    let files = job.selected_files(|path| job.project.view.text(path).contains("test]"));
    files.into_iter().map(target).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

fn manifest(project: &Project<'_>, dir: &Path) -> serde_json::Value {
    toml_manifest(project.view.text(dir.join("Cargo.toml")))
}

/// The first file of each crate that cargo may build tests from, with whether it is a library.
fn crate_roots(project: &Project<'_>) -> BTreeSet<(PathBuf, bool)> {
    let files: Vec<&Path> = project.files().collect();
    let is_own = |dir: &&Path| {
        project.paths.class(&dir.join("src")) != Class::Tests || dir.parent() == Some(project.dir)
    };
    let mut roots = BTreeSet::new();
    for dir in files
        .iter()
        .filter(|path| path.ends_with("Cargo.toml"))
        .filter_map(|path| path.parent())
        .filter(is_own)
    {
        let manifest = manifest(project, dir);
        let path_of = |target: &serde_json::Value| {
            Some(dir.join(target.get("path")?.as_str()?.trim_start_matches("./")))
        };
        roots.insert((
            manifest.get("lib").and_then(path_of).unwrap_or_else(|| dir.join("src/lib.rs")),
            true,
        ));
        let listed =
            ["bin", "test"].into_iter().filter_map(|kind| manifest.get(kind)?.as_array()).flatten();
        roots.extend(
            listed.filter_map(path_of).chain([dir.join("src/main.rs")]).map(|path| (path, false)),
        );
        let folders = [dir.join("tests"), dir.join("src/bin")];
        let is_in_one = |path: &Path| folders.iter().any(|folder| path.parent() == Some(folder));
        let is_root = |path: &&&Path| {
            file_name(path).ends_with(".rs")
                && (is_in_one(path)
                    || path.ends_with("main.rs") && path.parent().is_some_and(is_in_one))
        };
        roots.extend(files.iter().filter(is_root).map(|path| (path.to_path_buf(), false)));
    }
    roots.retain(|(path, _)| files.binary_search(&path.as_path()).is_ok());
    roots
}

pub fn plants(job: &Job<'_>, doctests_only: bool) -> Vec<(PathBuf, String)> {
    let token = job.token;
    let tests = format!(
        "\n#[cfg(test)]\n#[test]\nfn {token}_a() {{\n    assert_eq!(1 + 1, 3, \"planted by invigil\");\n}}\n\
         \n#[cfg(test)]\n#[test]\nfn {token}_b() {{\n    assert!(1 + 1 == 3, \"planted by invigil\");\n}}\n"
    );
    let doctest = format!(
        "\n/// ```\n/// assert_eq!(1 + 1, 3, \"planted by invigil\");\n/// ```\n#[cfg(doctest)]\npub mod {token} {{}}\n"
    );
    // A test that counts allocations or panics needs its process to itself.
    let is_solitary = |path: &Path| {
        job.project.paths.class(path) == Class::Tests
            && ["global_allocator", "set_hook"]
                .iter()
                .any(|sign| job.project.view.text(path).contains(sign))
    };
    let roots = crate_roots(&job.project)
        .into_iter()
        .filter(|(path, is_library)| if doctests_only { *is_library } else { !is_solitary(path) });
    let plant = |path: &Path| match doctests_only {
        true => doctest.clone(),
        // After `use tokio::test`, only in a module of its own is `#[test]` the plain one.
        false if imports_test(&job.project.view.text(path)) => {
            format!("\n#[cfg(test)]\nmod {token} {{{tests}}}\n")
        }
        false => tests.clone(),
    };
    roots.map(|(path, _)| (path.clone(), plant(&path))).collect()
}

fn imports_test(source: &str) -> bool {
    let imports = source.split("use ").skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
    let mut names = imports.flat_map(|import| import.split([',', '{', '}']));
    names.any(|name| name.trim().rsplit([':', ' ']).next() == Some("test"))
}
