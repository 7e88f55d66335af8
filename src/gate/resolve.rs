//! Reads the policy from the base, and fills in what it leaves out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Setting;
use crate::judge::Kind;
use crate::policy::{self, FILE_NAME, Paths, Pattern, Patterns, Policy, PolicyFile, detect};
use crate::repo::Repo;
use crate::text::{Untrusted, shown};
use crate::workspace::{Snapshot, View};
use crate::{runner, syntax};

pub fn read_policy(repo: &Repo, commit: &str, setting: &Setting) -> Result<PolicyFile> {
    match &setting.policy {
        Some(path) => PolicyFile::parse(
            &shown(path).to_string(),
            &fs::read(path).with_context(|| format!("cannot read --policy {}", shown(path)))?,
        ),
        None => PolicyFile::parse(FILE_NAME, &repo.file_in(commit, FILE_NAME)?.unwrap_or_default()),
    }
}

/// Each class is detected among the files that the earlier ones left.
pub fn resolve(
    file: &PolicyFile,
    snapshot: &Snapshot,
    own_path: Option<PathBuf>,
) -> Result<Policy> {
    let (view, given) = (View::of(snapshot), &file.paths);
    let submodules: Vec<PathBuf> =
        snapshot.of_kind(|kind| kind == Kind::Submodule).map(Into::into).collect();
    let mut files: Vec<&Path> = snapshot.files().collect();
    for folder in &submodules {
        let start = files.partition_point(|path| path < folder);
        files.drain(start..start + files[start..].partition_point(|path| path.starts_with(folder)));
    }
    let choose = |given: &Option<Vec<Pattern>>, detect: &dyn Fn() -> Vec<Pattern>| {
        Patterns::new(given.clone().unwrap_or_else(detect))
    };

    let held_out = choose(&given.held_out, &Vec::new)?;
    for pattern in held_out.list() {
        let alone = Patterns::new(vec![pattern.clone()])?;
        ensure!(
            files.iter().any(|path| alone.matches(path)),
            "held_out = {:?} matches no file in the base commit\nCorrect it, or commit the tests.",
            Untrusted::new(pattern.as_str()).to_string()
        );
    }
    let tests = choose(&given.tests, &|| {
        [detect::tests(&files), rust_test_modules(&view, &files)].concat()
    })?;
    let is_test = |path: &Path| tests.matches(path) || held_out.matches(path);
    let mut paths = Paths {
        source: choose(&given.source, &|| detect::source(&files, is_test))?,
        docs: choose(&given.docs, &detect::docs)?,
        verifier: choose(&given.verifier, &Vec::new)?,
        borrow: choose(&given.borrow, &Vec::new)?,
        tests,
        held_out,
        policy: own_path,
        submodules,
    };
    let suites = runner::suites(file, &view, &paths)?;
    paths.verifier = choose(&given.verifier, &|| runner::verifier(&suites, &view, &paths))?;
    Ok(Policy { mode: file.mode.unwrap_or_default(), paths, suites, probe: file.probe.clone() })
}

/// Rust files that are compiled only for tests, whatever their names.
fn rust_test_modules(view: &View<'_>, files: &[&Path]) -> Vec<Pattern> {
    let rust = files
        .iter()
        .filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b".rs"))
        .map(|path| (path, view.text(path)));
    let has_candidate = |text: &String| {
        text.contains("#![cfg(")
            || text.split("cfg(").skip(1).any(|rest| {
                rest.split(['{', ';']).next().is_some_and(|item| {
                    item.contains("test")
                        && item.contains("mod ")
                        && rest[item.len()..].starts_with(';')
                })
            })
    };
    let modules = rust.filter(|(_, text)| has_candidate(text)).flat_map(|(path, text)| {
        syntax::test_only_modules(&path.to_string_lossy(), text.as_bytes())
    });
    let present: BTreeSet<PathBuf> = modules
        .filter_map(|path| policy::relative(&path).ok())
        .map(PathBuf::from)
        .filter(|path| view.has(path) || view.snapshot.has_folder(path))
        .collect();
    present
        .iter()
        .filter(|path| !path.as_os_str().is_empty())
        .map(|path| Pattern::literal(path))
        .collect()
}
