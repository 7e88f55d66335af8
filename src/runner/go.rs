//! `go test -json`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::formats::go::{as_text, parse};
use super::{
    Detected, Invocation, Job, Output, Project, Runner, Selection, agree, file_name, words,
};
use crate::judge::{Results, Unloaded};

pub struct Go;

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["go.mod"]
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        // A module may hold nothing but benchmarks.
        let has_tests = |path: &Path| {
            let text = project.view.text(path);
            let is_test = |line: &str| {
                ["func Test", "func Fuzz"].iter().any(|start| line.starts_with(start))
                    && !line.starts_with("func TestMain(")
            };
            text.lines().any(is_test)
                || text.contains("func Example") && text.to_lowercase().contains("output:")
        };
        if own_test_files(project).any(has_tests) {
            let setup = is_left_out_of_workspace(project).then(|| "export GOWORK=off".into());
            vec![Detected { command: words(&["go", "test", "./..."]), setup }]
        } else {
            Vec::new()
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        matches!(command, [go, test, ..] if file_name(Path::new(go)) == "go" && test == "test")
    }

    fn leaves_out_nested_projects(&self) -> bool {
        true
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        ensure!(
            self.recognises(&job.suite.command),
            "the go runner needs a command that starts with `go test`"
        );
        let mut command = job.suite.command.clone();
        let passed = command
            .split_off(command.iter().position(|word| word == "-args").unwrap_or(command.len()));
        let own_filter = command.iter().enumerate().rev().find_map(|(index, word)| {
            match word.trim_start_matches('-') {
                "run" if word != "run" => command.get(index + 1).cloned(),
                flag => flag.strip_prefix("run=").map(Into::into),
            }
        });
        // Linking a package's tests often takes longer than running them.
        if let Some(at) = command.iter().rposition(|word| word == "./...")
            && !command[at - 1].ends_with("-coverpkg")
            && let Some(packages) = packages(job).filter(|packages| !packages.is_empty())
        {
            command.splice(at..=at, packages);
        }
        // The last of a flag wins. Without `-count`, Go replays cached results.
        command.extend(words(&["-json", "-count=1", "-failfast=false"]));
        if let Some(filter) = selected(job).or(own_filter) {
            command.push(format!("-run={filter}|^{}", carrier(job)));
        }
        Ok(Invocation {
            command: [command, passed].concat(),
            plants: plants(job),
            ..Invocation::default()
        })
    }

    fn as_text<'l>(&self, log: &'l str) -> Cow<'l, str> {
        as_text(log).into()
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let (mut cases, mut unloaded) = parse(&output.log);
        cases.retain(|case| case.id.raw() != carrier(job));
        // A missing package stops Go before it has reported on any.
        if cases.is_empty() && unloaded.is_empty() && output.status != 0 {
            let text = as_text(&output.log);
            let refusal = text.lines().find(|line| line.contains(".go:"));
            unloaded.extend(refusal.map(|line| Unloaded::new("go build", "", line, true)));
        }
        Ok(agree(Results { unloaded, ..job.sorted(cases) }, output.status, false))
    }
}

fn is_test_file(path: &Path) -> bool {
    let is_passed_over = |name: &std::ffi::OsStr| {
        name == "testdata" || name == "vendor" || name.to_string_lossy().starts_with(['.', '_'])
    };
    file_name(path).ends_with("_test.go") && !path.iter().any(is_passed_over)
}

/// Those that belong to this module, and not to one below it.
fn own_test_files<'a>(project: &'a Project<'_>) -> impl Iterator<Item = &'a Path> {
    project.files().filter(|path| is_test_file(path)).filter(|path| {
        let mut between = path.ancestors().skip(1).take_while(|folder| *folder != project.dir);
        !between.any(|folder| project.view.has(folder.join("go.mod")))
    })
}

/// Go refuses to work in a module that the `go.work` above it does not list.
fn is_left_out_of_workspace(project: &Project<'_>) -> bool {
    let has_file = |folder: &&Path| project.view.has(folder.join("go.work"));
    project.dir.ancestors().find(has_file).is_some_and(|top| {
        let text = project.view.text(top.join("go.work"));
        let mut listed = text.split(|c: char| c.is_whitespace() || "()\"".contains(c));
        !listed.any(|word| {
            crate::policy::relative(word).is_ok_and(|path| top.join(path) == project.dir)
        })
    })
}

/// The packages that hold the selected tests.
fn packages(job: &Job<'_>) -> Option<BTreeSet<String>> {
    Some(match job.only {
        Selection::All => return None,
        Selection::Cases(cases) => cases.iter().map(|case| case.group.clone()).collect(),
        Selection::Files(files) => {
            let files = BTreeSet::from_iter(files.iter().map(PathBuf::as_path));
            let own = own_test_files(&job.project).filter(|path| files.contains(path));
            let folders = own.filter_map(|path| path.parent()?.strip_prefix(job.project.dir).ok());
            folders.map(|folder| format!("./{}", folder.to_string_lossy())).collect()
        }
    })
}

fn selected(job: &Job<'_>) -> Option<String> {
    let names: BTreeSet<String> = match job.only {
        Selection::All => return None,
        Selection::Cases(cases) => cases
            .iter()
            .filter_map(|case| case.id.raw().split('/').next())
            .map(Into::into)
            .collect(),
        Selection::Files(_) => {
            let text: String = job
                .selected_files(is_test_file)
                .into_iter()
                .map(|path| job.project.view.text(path))
                .collect();
            text.lines()
                .filter_map(|line| Some(line.strip_prefix("func ")?.split_once('(')?.0.to_owned()))
                .collect()
        }
    };
    let names = names
        .into_iter()
        .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    Some(format!("^({})$", names.collect::<Vec<_>>().join("|")))
}

/// The passing test that runs the planted one. Nested like that, its failure is reported as any
/// other, but leaves the exit status to the project's tests and its `TestMain`.
fn carrier(job: &Job<'_>) -> String {
    format!("TestZ{}", job.token)
}

fn plants(job: &Job<'_>) -> Vec<(PathBuf, String)> {
    // For each folder, the opening of a test file in it; one without a build constraint if there is one.
    let mut openings: BTreeMap<&Path, String> = BTreeMap::new();
    for path in job.project.files().filter(|path| is_test_file(path)) {
        let text = job.project.view.text(path);
        let Some(package) =
            text.lines().find_map(|line| line.strip_prefix("package ")?.split_whitespace().next())
        else {
            continue;
        };
        let header = text.lines().take_while(|line| !line.starts_with("package "));
        let constraint: String = header
            .filter(|line| line.starts_with("//go:build") || line.starts_with("// +build"))
            .flat_map(|line| [line, "\n\n"])
            .collect();
        let folder = path.parent().unwrap_or(path);
        if constraint.is_empty() || !openings.contains_key(folder) {
            openings.insert(folder, format!("{constraint}package {package}"));
        }
    }
    let name = carrier(job);
    // The function is asked about the patterns of both `-run` and `-skip`. Only the first ends in this name.
    let length = name.len();
    let body = format!(
        "import \"testing\"\n\nfunc {name}(*testing.T) {{\n\
         \ttesting.RunTests(func(p, _ string) (bool, error) {{ return len(p) >= {length} && p[len(p)-{length}:] == \"{name}\", nil }}, []testing.InternalTest{{\n\
         \t\t{{Name: \"{name}Fails\", F: func(t *testing.T) {{ t.Error(\"planted by invigil\") }}}},\n\t}})\n}}\n"
    );
    openings
        .into_iter()
        .map(|(folder, opening)| {
            (folder.join(format!("z{}_test.go", job.token)), format!("{opening}\n\n{body}"))
        })
        .collect()
}
