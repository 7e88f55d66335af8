//! `go test -json`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{
    Detected, Invocation, Job, Output, Project, Runner, Selection, agree, file_name, words,
};
use crate::judge::{Case, Outcome, Results, Unloaded};

pub struct Go;

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["go.mod"]
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        if project.files().any(is_test_file) {
            Detected::only(&["go", "test", "./..."])
        } else {
            Vec::new()
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        matches!(command, [go, test, ..] if file_name(Path::new(go)) == "go" && test == "test")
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

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        let (mut cases, mut unloaded) = parse(&output.log);
        cases.retain(|case| case.id.raw() != carrier(job));
        // A missing package stops Go before it has reported on any.
        let refusal = output.log.lines().find(|line| line.contains(".go:"));
        if let Some(line) =
            refusal.filter(|_| cases.is_empty() && unloaded.is_empty() && output.status != 0)
        {
            unloaded.push(Unloaded::new("go build", "", line, true));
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
    let body = format!(
        "import \"testing\"\n\nfunc {name}(*testing.T) {{\n\
         \ttesting.RunTests(func(string, string) (bool, error) {{ return true, nil }}, []testing.InternalTest{{\n\
         \t\t{{Name: \"{name}Fails\", F: func(t *testing.T) {{ t.Error(\"planted by invigil\") }}}},\n\t}})\n}}\n"
    );
    openings
        .into_iter()
        .map(|(folder, opening)| {
            (folder.join(format!("z{}_test.go", job.token)), format!("{opening}\n\n{body}"))
        })
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

fn parse(log: &str) -> (Vec<Case>, Vec<Unloaded>) {
    let (mut cases, mut unloaded) = (Vec::<Case>::new(), Vec::<Unloaded>::new());
    // The first thing that each test, or package, has said; and the tests that have not ended.
    let mut said: HashMap<(String, String), String> = HashMap::new();
    let mut running: BTreeSet<(String, String)> = BTreeSet::new();
    let (mut red, mut compiler) = (BTreeSet::new(), String::new());
    for line in log.lines() {
        let event = serde_json::from_str(line)
            .unwrap_or_else(|_| Event { output: line.into(), ..Event::default() });
        let (key, text) = ((event.package.clone(), event.test.clone()), event.output.trim());
        if event.package.is_empty() && compiler.is_empty() && text.contains(".go:") {
            compiler = text.into();
        }
        let not_built = text.strip_prefix("FAIL\t").and_then(|rest| {
            rest.strip_suffix(" [build failed]").or(rest.strip_suffix(" [setup failed]"))
        });
        if let Some(package) = not_built.filter(|_| event.test.is_empty()) {
            unloaded.push(Unloaded::new(package, package, &compiler, true));
            red.insert(package.to_owned());
        }
        let outcome = match event.action.as_str() {
            "pass" => Outcome::Passed,
            "fail" => Outcome::Failed,
            // Only a test's own code holds the `t` that can skip it.
            "skip" => Outcome::Disabled,
            action => {
                if action == "run" {
                    running.insert(key);
                } else if !["=== ", "--- ", "FAIL", "PASS"]
                    .iter()
                    .any(|mark| text.starts_with(mark))
                    && !text.is_empty()
                {
                    said.entry(key).or_insert_with(|| text.into());
                }
                continue;
            }
        };
        running.remove(&key);
        let message = said.remove(&key).unwrap_or_default();
        if !event.test.is_empty() {
            red.extend(
                (outcome == Outcome::Failed && !message.contains("planted by invigil"))
                    .then(|| event.package.clone()),
            );
            cases.push(Case::new(&event.test, &event.package, outcome, &message));
        } else if outcome == Outcome::Failed
            && !red.contains(&event.package)
            && !running.iter().any(|(package, _)| *package == event.package)
        {
            unloaded.push(Unloaded::new(&event.package, &event.package, &message, false));
        }
    }
    for key in running.iter().filter(|(_, test)| !test.starts_with("Benchmark")) {
        cases.push(Case::new(
            &key.1,
            &key.0,
            Outcome::Failed,
            said.get(key).map_or("it did not finish", String::as_str),
        ));
    }
    (cases, unloaded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const LOG: &str = r#"{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":"--- PASS: TestA\n"}
{"Action":"pass","Package":"p","Test":"TestA"}"#;

    #[test]
    fn a_package_that_does_not_build_is_unloaded_with_the_compilers_words() {
        let (_, unloaded) = parse("# p\n./a_test.go:3:1: undefined: Tax\nFAIL\tp [build failed]\n");
        assert_eq!(
            (unloaded[0].id.raw(), unloaded[0].message.raw()),
            ("p", "./a_test.go:3:1: undefined: Tax")
        );
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn a_test_passes_only_in_the_whole_stream(length in 0..=LOG.len()) {
            let (cases, _) = parse(&LOG[..length]);
            prop_assert_eq!(cases.iter().any(Case::passed), length == LOG.len());
        }
    }
}
