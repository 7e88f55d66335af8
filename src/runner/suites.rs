//! Completes a policy's suites by detection, and finds the files behind their commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::{
    Detected, Project, RUNNERS, Runner, exit_status, is_manifest, junit, named, npm, pytest,
    shell_line, unittest,
};
use crate::policy::{Class, Paths, Pattern, PolicyFile, Span, Suite, SuiteEntry, nearest};
use crate::workspace::View;

const DEFAULT_TIMEOUT: Span = Span(Duration::from_secs(30 * 60));

/// Empty if the policy lists none and none is detected.
pub fn suites(file: &PolicyFile, view: &View<'_>, paths: &Paths) -> Result<Vec<Suite>> {
    let mut suites = Vec::new();
    match &file.suite {
        None => suites = complete(&SuiteEntry::default(), view, paths).unwrap_or_default(),
        Some(entries) => {
            for entry in entries {
                let located =
                    |error: anyhow::Error| file.document.error(entry.span(), &error.to_string());
                let name = &entry.get_ref().name;
                if entries
                    .iter()
                    .filter(|other| name.is_some() && other.get_ref().name == *name)
                    .count()
                    > 1
                {
                    return Err(located(anyhow!("two suites have this name; give each its own")));
                }
                suites.extend(complete(entry.get_ref(), view, paths).map_err(located)?);
            }
        }
    }
    for index in 0..suites.len() {
        if suites[..index].iter().any(|earlier| earlier.name == suites[index].name) {
            suites[index].name += &format!("-{}", index + 1);
        }
    }
    Ok(suites)
}

fn complete(entry: &SuiteEntry, view: &View<'_>, paths: &Paths) -> Result<Vec<Suite>> {
    let dir = entry.dir.as_ref().map_or(Path::new(""), |folder| &folder.0);
    anyhow::ensure!(
        view.snapshot.has_folder(dir),
        "this suite's `dir` is not a folder in the base commit; correct it"
    );
    let project = Project { view, paths, dir };
    let asked = entry.runner.as_deref().or(entry.junit.as_ref().map(|_| "junit")).map(|name| {
        let names = RUNNERS.map(Runner::name);
        named(name).map_err(|_| {
            anyhow!(
                "unknown runner `{name}`, expected one of {}; did you mean `{}`?",
                names.join(", "),
                nearest(name, names).unwrap_or_default()
            )
        })
    });
    let asked = asked.transpose()?;
    if asked.is_some_and(|runner| runner.name() == junit::Junit.name()) {
        anyhow::ensure!(
            entry.junit.is_some() && entry.command.is_some(),
            "a JUnit suite needs both `command` and `junit`, the file that it writes"
        );
    }
    anyhow::ensure!(
        entry.env.keys().all(|name| !name.is_empty() && !name.contains('=')),
        "a name in this suite's `env` is empty or has `=` in it; correct it"
    );
    let found = match &entry.command {
        Some(command) => {
            let command = command.words();
            anyhow::ensure!(
                !command.is_empty(),
                "this suite's `command` is empty; fill it in, or leave it out to have it detected"
            );
            let expanded =
                npm::expand(&project, &command).filter(|expanded| recognised(expanded).is_some());
            vec![(dir.to_owned(), Detected { command: expanded.unwrap_or(command), setup: None })]
        }
        None => detect(&project, asked),
    };
    anyhow::ensure!(
        !found.is_empty(),
        "no tests were detected for this suite; give it a `command`"
    );
    let suites = found.into_iter().map(|(dir, Detected { command, setup })| {
        let runner =
            asked.or_else(|| recognised(&command)).unwrap_or(&exit_status::ExitStatus).name();
        let default_name =
            || dir.file_name().map_or(runner.into(), |name| name.to_string_lossy().into_owned());
        Suite {
            name: entry.name.clone().unwrap_or_else(default_name),
            setup: entry.setup.as_ref().map(|setup| setup.line()).or(setup),
            env: entry.env.clone(),
            junit: entry.junit.clone(),
            timeout: entry.timeout.unwrap_or(DEFAULT_TIMEOUT),
            known_failing: entry.known_failing.clone(),
            dir,
            command,
            runner,
        }
    });
    Ok(suites.collect())
}

pub(super) fn recognised(command: &[String]) -> Option<&'static dyn Runner> {
    RUNNERS.into_iter().find(|runner| runner.recognises(command))
}

/// The folder's own projects; or else the outermost ones below it; or else what can be guessed.
fn detect(project: &Project<'_>, asked: Option<&dyn Runner>) -> Vec<(PathBuf, Detected)> {
    let here = |found: Vec<Detected>| {
        found.into_iter().map(|suite| (project.dir.to_owned(), suite)).collect::<Vec<_>>()
    };
    if let Some(runner) = asked {
        return here(runner.detect(project));
    }
    let mut found: Vec<(PathBuf, Detected)> = Vec::new();
    let manifests = project.view.below(project.dir).filter(|(path, _)| is_manifest(path));
    for dir in BTreeSet::from_iter(manifests.filter_map(|(path, _)| path.parent())) {
        let is_aside = || {
            dir != project.dir
                && (matches!(project.paths.class(dir), Class::Tests | Class::Docs)
                    || dir.iter().any(|name| name == "examples"))
        };
        if found.iter().any(|(above, _)| dir.starts_with(above))
            || project.paths.submodules.iter().any(|folder| dir.starts_with(folder))
            || is_aside()
        {
            continue;
        }
        let (project, mut languages) = (Project { dir, ..*project }, Vec::new());
        for runner in
            RUNNERS.iter().filter(|runner| runner.manifests().iter().any(|name| project.has(name)))
        {
            let suites = if languages.contains(&runner.manifests()) {
                Vec::new()
            } else {
                runner.detect(&project)
            };
            languages.extend((!suites.is_empty()).then(|| runner.manifests()));
            found.extend(suites.into_iter().map(|suite| (dir.to_owned(), suite)));
        }
    }
    if !found.is_empty() {
        return found;
    }
    let guesses: [&dyn Runner; 3] =
        [&pytest::Pytest, &unittest::Unittest, &exit_status::ExitStatus];
    here(
        guesses
            .iter()
            .map(|runner| runner.detect(project))
            .find(|suites| !suites.is_empty())
            .unwrap_or_default(),
    )
}

/// The runners' configuration, and the scripts that the commands name.
pub fn verifier(suites: &[Suite], view: &View<'_>, paths: &Paths) -> Vec<Pattern> {
    let mut found = Vec::new();
    for suite in suites {
        let lines = shell_line(&suite.command).into_iter().chain(suite.setup.as_deref());
        let in_lines = lines
            .flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"';&|()".contains(c)));
        let words: Vec<&str> = suite.command.iter().map(String::as_str).chain(in_lines).collect();
        let mut names: Vec<&str> =
            words.iter().map(|word| word.rsplit('=').next().unwrap_or(word)).collect();
        names.extend(named(suite.runner).map_or(&[][..], Runner::configuration));
        for (tool, files) in [
            ("make", ["Makefile", "GNUmakefile", "makefile"]),
            ("just", ["justfile", "Justfile", ".justfile"]),
        ] {
            names.extend(files.iter().filter(|_| words.contains(&tool)));
        }
        for name in names {
            let path = suite.dir.join(name.trim_start_matches("./"));
            let is_script = words.first() == Some(&name)
                || path.extension().is_some_and(|ending| ending == "sh");
            // A command may also name the very source or tests that it checks.
            let is_checked = matches!(
                paths.class(&path),
                Class::Source | Class::Tests | Class::HeldOut | Class::Docs
            ) && !is_script;
            if view.has(&path) && !is_checked {
                found.push(Pattern::literal(&path));
            }
        }
    }
    found.sort();
    found.dedup();
    found
}
