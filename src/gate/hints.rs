//! Finds what a red baseline missed in the sandbox, and says how to give it.
//!
//! What failed runs once more, under an observer. No run whose results count is ever observed.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::denials::{self, Adviser};
use super::pin::Base;
use super::services;
use crate::confine::{Built, Logbook, Only, Request};
use crate::judge::account::{Denial, TargetKind};
use crate::judge::{Results, TestRun, dependencies};
use crate::policy::{is_dotenv, is_tool_cache};
use crate::runner::{self, Project};
use crate::sandbox::{Depth, Sighting};
use crate::text::{Untrusted, shown};
use crate::workspace::{Lent, untracked};
use crate::{ecosystem, install};

const MOST: usize = 5;
const LONGEST_RUN: Duration = Duration::from_secs(120);

/// Lines of advice.
pub fn find(base: &Base<'_>, run: &TestRun, built: &Built) -> Result<Vec<String>> {
    let adviser = Adviser { base, may_get_a_proxy: false };
    let words = words_of_failures(run);
    // Settings may hold keys, and tools look for them whether or not they need them.
    let may_be_the_cause = |denial: &Denial| match denial.kind {
        TargetKind::Other => true,
        TargetKind::Settings => {
            let name = Path::new(denial.target.raw()).file_name();
            words.iter().any(|word| word.contains('/') && Path::new(word).file_name() == name)
        }
        TargetKind::Protected => false,
    };
    let logbook = Logbook::observing(base.scratch.empty()?, denials::watch(base, Depth::Lookups));
    run_failures(base, run, built, &logbook)?;
    let sightings = logbook.sightings();
    let seen = sightings.iter().filter_map(|seen| adviser.denial(seen));
    let seen = seen.filter(may_be_the_cause).filter_map(|denial| denial.allow_with);
    let mut flags: BTreeSet<String> = seen.map(|flag| flag.raw().to_owned()).collect();
    flags.extend(modules_not_found(adviser, &words));

    let is_covered = |flag: &str| {
        Path::new(flag).ancestors().skip(1).any(|above| flags.contains(&*above.to_string_lossy()))
    };
    let needed = flags.iter().filter(|flag| !is_covered(flag)).take(MOST);
    let needed = Vec::from_iter(needed.map(|flag| Untrusted::new(flag).to_string())).join(" ");
    let flags = (!needed.is_empty())
        .then(|| format!("The tests looked for what the sandbox lacks. Try: {needed}"));
    let build = sightings.iter().find_map(|seen| build_to_make(base, adviser.unbuilt(seen)?));
    let suites = base.policy.suites.iter().zip(&run.suites);
    let by_runners = suites
        .filter_map(|(suite, results)| runner::named(suite.runner).ok()?.advice(suite, results));
    let debugger = denials::refused_debugger(sightings.iter().filter_map(|seen| match seen {
        Sighting::Program(path) => Some(path.as_path()),
        _ => None,
    }));
    let dotenv = sightings.iter().find_map(|seen| match seen {
        Sighting::Missing(path) if is_dotenv(path) && path.is_file() => Some(format!(
            "The tests looked for {}, which stays outside because it may hold keys. \
             Give them the variables that they need with --test-env NAME=VALUE.",
            shown(path)
        )),
        _ => None,
    });
    let service = services::advice(base, |port| {
        let is_to_it = |seen: &Sighting| matches!(seen, Sighting::Address(to) if to.port() == port);
        sightings.iter().any(is_to_it)
            || words.iter().any(|word| word.trim_matches('.') == port.to_string())
    });
    Ok(service
        .into_iter()
        .chain(packages_to_install(base, run))
        .chain(flags)
        .chain(dotenv)
        .chain(debugger)
        .chain(build)
        .chain(folders_to_make(base, &sightings, &words))
        .chain(by_runners.map(Into::into))
        .collect())
}

/// A suite that cannot even start in a bare clone most likely lacks its runner, which is a package too.
fn packages_to_install(base: &Base<'_>, run: &TestRun) -> Option<String> {
    let is_bare = base.confinement.borrowed.iter().all(|item| item.lent != Lent::Folder);
    let lacks =
        |suite: &Results| dependencies::are_lacking(suite) || is_bare && suite.broken.is_some();
    let would_help = base.packages.is_none()
        && run.suites.iter().any(lacks)
        && install::has_a_project(&base.policy, &base.view());
    would_help.then(|| "To have invigil install the project's packages, add --install.".into())
}

/// No flag should give build output: the checkout's is of the old code.
fn build_to_make(base: &Base<'_>, folder: &Path) -> Option<String> {
    let view = base.view();
    let mut around = base.policy.suites.iter().filter(|suite| folder.starts_with(&suite.dir));
    let command = around.find_map(|suite| {
        runner::build_command(&Project { view: &view, paths: &base.policy.paths, dir: &suite.dir })
    })?;
    Some(format!(
        "The tests looked for {}, which must be built from the code under test. {}",
        shown(folder),
        as_a_setup(command)
    ))
}

/// Git keeps no empty folder, so a project's instructions often begin by making one.
fn folders_to_make(
    base: &Base<'_>,
    sightings: &BTreeSet<Sighting>,
    words: &BTreeSet<&str>,
) -> Option<String> {
    let (root, dropped) = (&base.repo.root, base.dropped());
    let written = sightings.iter().filter_map(|seen| match seen {
        Sighting::NoFolder(path) => path.strip_prefix(root).ok(),
        _ => None,
    });
    let is_lent =
        |path: &Path| base.confinement.borrowed.iter().any(|it| path.starts_with(&it.path));
    let named = words.iter().filter_map(|word| Path::new(word).strip_prefix(root).ok());
    let named = named.filter(|path| {
        path.extension().is_none()
            && dropped.covers(path, true)
            && !is_lent(path)
            && !root.join(path).exists()
    });
    let folder = written.chain(named).find(|folder| !folder.ancestors().any(is_tool_cache))?;
    let below = base.policy.suites.iter().find_map(|suite| folder.strip_prefix(&suite.dir).ok())?;
    let command = format!("mkdir -p {}", shlex::try_quote(below.to_str()?).ok()?);
    Some(format!(
        "The tests need the folder {}, which the base lacks. {}",
        shown(folder),
        as_a_setup(&command)
    ))
}

#[allow(clippy::disallowed_types, reason = "it only writes TOML")]
fn as_a_setup(command: &str) -> String {
    let quoted = Untrusted::new(toml::Value::from(command).to_string());
    format!("Give the suite this setup in invigil.toml:\n[[suite]]\nsetup = {quoted}")
}

/// Only the tests that failed, if that is all that went wrong.
fn run_failures(base: &Base<'_>, run: &TestRun, built: &Built, logbook: &Logbook) -> Result<()> {
    let failed = run.only_failures();
    let only = failed.as_deref().map_or(Only::All, Only::Cases);
    let view = base.view();
    let request = Request { only, limit: Some(LONGEST_RUN), ..Request::connected("hints", &view) };
    base.suites(logbook, &built.suites).run(&request).map(drop)
}

fn words_of_failures(run: &TestRun) -> BTreeSet<&str> {
    let messages = run.suites.iter().flat_map(|suite| {
        let failed = suite.cases.iter().filter(|case| case.failed()).map(|case| &case.message);
        let unloaded = suite.unloaded.iter().map(|file| &file.message);
        failed.chain(unloaded).chain(&suite.last_words)
    });
    let is_break = |c: char| c.is_whitespace() || "'\"`()[],:;=<>".contains(c);
    messages.flat_map(|message| message.raw().split(is_break)).collect()
}

/// An import may find its module in a list of the folder, and so never ask for one that is missing.
/// These are the checkout's untracked modules and packages that a failure names.
fn modules_not_found(adviser: Adviser<'_>, words: &BTreeSet<&str>) -> Vec<String> {
    let checkout = &adviser.base.repo.root;
    let is_module = |path: &Path| ecosystem::has_ending(path, |known| known.dotted_modules);
    let is_package = |path: &Path| {
        let mut entries = checkout.join(path).read_dir().into_iter().flatten().flatten();
        entries.any(|entry| is_module(&entry.path()))
    };
    let is_named = |path: &Path| {
        let name = path.file_prefix().unwrap_or_default().to_str();
        words.iter().any(|word| word.rsplit('.').next() == name)
    };
    let candidates = untracked(checkout, &adviser.base.snapshot, |_, _, _| true);
    let named =
        candidates.iter().filter(|path| is_named(path) && (is_module(path) || is_package(path)));
    named.filter_map(|path| adviser.borrow_flag(path)).collect()
}
