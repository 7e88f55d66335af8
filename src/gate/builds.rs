//! Gathers the evidence for `builds`. A sandbox is started only for what the tests did not show.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::trial::Trial;
use super::versions::{self, Tracked};
use crate::change::building::{self, Compilation, Need, Objection, ParseData, Parser, Subject};
use crate::change::modules::{self, Files};
use crate::change::{self, Content, FileReading};
use crate::confine::{Command, HostAccess, Purpose};
use crate::judge::Evidence;
use crate::judge::builds::{Outcome, Refusal, Seen, Witness};
use crate::policy::Class;
use crate::runner::KIT;
use crate::sandbox::{Ending, Mount, NotStarted, interrupt};
use crate::workspace::View;

const PARSER_TIME: Duration = Duration::from_secs(60);
/// Each feature or platform is a build of its own.
const MAX_COMPILATIONS: usize = 6;

/// A file that the patch changed, or that names something which the patch removed.
struct File<'a> {
    path: PathBuf,
    name: String,
    old: Option<Content>,
    new: Content,
    /// `None` if the patch did not change it.
    reading: Option<&'a FileReading>,
}

pub fn gather(trial: &Trial<'_>, evidence: &Evidence<'_>) -> Result<Seen> {
    let trees = [Tracked(trial.base.clone()), Tracked(trial.patched())];
    let [old, new] = versions::of(&trees, trial.patch, &evidence.reading.files);
    let name = |path: &Path| path.to_string_lossy().into_owned();
    let changed: HashSet<&Path> = trial.patch.changes.iter().map(|change| &*change.path).collect();
    let untouched = || {
        let is_source = |path: &&Path| trial.policy.paths.class(path) == Class::Source;
        trial
            .base
            .files()
            .filter(|path| !changed.contains(path))
            .filter(is_source)
            .map(name)
            .collect()
    };
    let source = trial.patch.changes.iter().filter(|change| trial.is_source(change));
    let source: Vec<String> = source.map(|change| name(&change.path)).collect();
    let source: Vec<&str> = source.iter().map(String::as_str).collect();
    let broken_imports = modules::broken_imports(&old, &new, &source, &untouched);

    let file = |path: &Path, reading| {
        let name = name(path);
        Some(File {
            path: path.into(),
            old: trees[0].read(&name),
            new: trees[1].read(&name)?,
            name,
            reading,
        })
    };
    let mut files: Vec<File> = evidence
        .files()
        .filter_map(|(change, reading)| file(&change.path, Some(reading)))
        .collect();
    let removed = removed_from_compiled_code(evidence);
    if !removed.is_empty() {
        let callers = untouched().into_iter().filter(|path: &String| {
            building::has_conditions(path) && modules::has_word(&new, path, &removed)
        });
        files.extend(callers.filter_map(|path| file(Path::new(&path), None)));
    }
    let mut work = Work::default();
    for file in &files {
        interrupt::check()?;
        work.plan(trial, evidence, file, &trees[1], &removed);
    }
    Ok(Seen { files: work.carry_out(trial)?, broken_imports })
}

/// The names that changed files of a compiled language no longer define.
fn removed_from_compiled_code(evidence: &Evidence<'_>) -> HashSet<String> {
    let compiled = evidence
        .files()
        .filter(|(change, _)| building::has_conditions(&change.path.to_string_lossy()));
    let bound = |side: usize| -> HashSet<&String> {
        let outlines =
            evidence.reading.files.iter().filter_map(|file| file.outlines[side].as_ref());
        outlines.flat_map(|outline| &outline.bound).collect()
    };
    let kept = bound(1);
    let before = compiled
        .filter_map(|(_, file)| file.outlines[0].as_ref())
        .flat_map(|outline| &outline.bound);
    before.filter(|name| !kept.contains(name)).cloned().collect()
}

/// A file, the ending to parse it under, and whether the tests loaded it.
type ToParse<'a> = (&'a File<'a>, String, bool);

/// What is known so far, and which command is to judge which files. Each is keyed by its suite too.
#[derive(Default)]
struct Work<'a> {
    known: Vec<(PathBuf, Outcome)>,
    parsers: BTreeMap<(usize, Parser), Vec<ToParse<'a>>>,
    compilations: BTreeMap<(usize, Compilation), Vec<&'a File<'a>>>,
}

impl<'a> Work<'a> {
    fn plan(
        &mut self,
        trial: &Trial<'_>,
        evidence: &Evidence<'_>,
        file: &'a File<'a>,
        files: &dyn Files,
        removed: &HashSet<String>,
    ) {
        let mut know = |outcome| self.known.push((file.path.clone(), outcome));
        if let Some(limit) = file.reading.and_then(|reading| reading.unread) {
            return know(Outcome::NotBuilt(limit.to_string()));
        }
        if building::is_data(&file.name) {
            return know(parse_data(file));
        }
        let suites = trial.policy.suites.iter().enumerate();
        let around = suites.filter(|(_, suite)| file.path.starts_with(&suite.dir));
        let suite = around
            .min_by_key(|(_, suite)| std::cmp::Reverse(suite.dir.as_os_str().len()))
            .map_or(0, |(index, _)| index);
        let was_loaded =
            evidence.tests.as_ref().is_some_and(|runs| runs.whole().has_read(&file.path));
        let subject = Subject {
            path: &file.name,
            content: &file.new,
            was_loaded,
            is_doubtful: file.grammar_objection().is_some(),
            conditions: building::conditions(
                &file.name,
                file.old.clone().unwrap_or_default(),
                file.new.clone(),
                removed,
            ),
            suite: trial.policy.suites.get(suite).map_or(&[], |suite| &suite.command),
            files,
        };
        match building::needs(&subject) {
            None if file.reading.is_some_and(|reading| reading.is_foreign) => {
                know(Outcome::Unsupported("not for this language".into()));
            }
            None => {}
            Some(needs) if needs.is_empty() => know(Outcome::Builds),
            Some(needs) => {
                for need in needs {
                    match need {
                        Need::Parse(parser, ending) => self
                            .parsers
                            .entry((suite, parser))
                            .or_default()
                            .push((file, ending, was_loaded)),
                        Need::Compile(command) => {
                            self.compilations.entry((suite, command)).or_default().push(file)
                        }
                        Need::Impossible(why) => {
                            self.known.push((file.path.clone(), Outcome::Unsupported(why)))
                        }
                    }
                }
            }
        }
    }

    fn carry_out(mut self, trial: &Trial<'_>) -> Result<Vec<(PathBuf, Outcome)>> {
        for ((suite, parser), files) in self.parsers {
            self.known.extend(parse(trial, suite, parser, &files)?);
        }
        for (index, ((suite, command), files)) in self.compilations.into_iter().enumerate() {
            if index < MAX_COMPILATIONS {
                self.known.extend(compile(trial, suite, &command, &files)?);
            } else {
                let why = format!(
                    "only {MAX_COMPILATIONS} builds are made, and it needs `{}`",
                    shown(&command)
                );
                self.known.extend(
                    files.iter().map(|file| (file.path.clone(), Outcome::NotBuilt(why.clone()))),
                );
            }
        }
        Ok(self.known)
    }
}

impl File<'_> {
    fn refused(&self, objection: Objection, by: Witness, was_broken: bool) -> Outcome {
        Outcome::Refused(Refusal { objection, by, is_new: self.old.is_none(), was_broken })
    }

    fn grammar_objection(&self) -> Option<Outcome> {
        let [before, line] = self.reading?.errors;
        let objection = Objection {
            line: Some(line?),
            message: "a syntax error, as far as the gate can tell".into(),
        };
        Some(self.refused(objection, Witness::Grammar, before.is_some()))
    }
}

fn parse_data(file: &File<'_>) -> Outcome {
    let parse = |content: &Content| {
        change::ask(ParseData { path: file.name.clone(), content: content.clone() })
    };
    match (!file.new.is_too_large()).then(|| parse(&file.new)) {
        Some(Ok(None)) => Outcome::Builds,
        Some(Ok(Some(objection))) => {
            let was_broken = file.old.as_ref().is_some_and(|old| matches!(parse(old), Ok(Some(_))));
            file.refused(objection, Witness::DataParser, was_broken)
        }
        Some(Err(limit)) => Outcome::NotBuilt(limit.to_string()),
        None => Outcome::Unsupported("data of this size is not parsed".into()),
    }
}

/// Shows a parser both versions of each file. It runs on the base, out of the patch's reach.
fn parse(
    trial: &Trial<'_>,
    suite: usize,
    parser: Parser,
    files: &[ToParse<'_>],
) -> Result<Vec<(PathBuf, Outcome)>> {
    let mut copies: Vec<(String, &[u8])> = Vec::new();
    for (index, (file, ending, _)) in files.iter().enumerate() {
        copies.push((format!("new{index}.{ending}"), &file.new));
        copies.extend(file.old.as_deref().map(|old| (format!("old{index}.{ending}"), old)));
    }
    let workbench = &trial.suites.workbench;
    let folder = workbench.kit(&copies)?;
    let program = parser.0[0].clone();
    let command = Command {
        dir: trial.policy.suites.get(suite).map_or(Path::new(""), |suite| &suite.dir),
        mounts: vec![Mount::private(KIT, &*folder, false)],
        ..Command::new(
            "parse",
            trial.base.clone(),
            [parser.0, vec![KIT.into()]].concat(),
            PARSER_TIME,
        )
    };
    let (output, ending) = match workbench.run(command) {
        Err(error) if error.is::<NotStarted>() => (String::new(), Ending::Exited(127)),
        finished => finished.map(|finished| (finished.log, finished.ending))?,
    };
    let verdicts: HashMap<_, _> = Parser::verdicts(&output).collect();
    let judge = |(index, (file, dialect, was_loaded)): (usize, &ToParse<'_>)| {
        let verdict = |side: &str| verdicts.get(format!("{side}{index}.{dialect}").as_str());
        let outcome = match (verdict("new"), file.grammar_objection()) {
            (Some(None), _) => Outcome::Builds,
            (Some(Some(objection)), _) => file.refused(
                objection.clone(),
                Witness::Toolchain,
                matches!(verdict("old"), Some(Some(_))),
            ),
            (None, _) if !matches!(ending, Ending::Exited(0 | 127)) => {
                Outcome::NotBuilt(format!("`{program}` {ending}"))
            }
            (None, _) if !change::is_code(&file.name) => {
                Outcome::Unsupported("its interpreter is not at hand".into())
            }
            (None, Some(objection)) if !was_loaded => objection,
            (None, _) => Outcome::Builds,
        };
        (file.path.clone(), outcome)
    };
    Ok(files.iter().enumerate().map(judge).collect())
}

/// Builds the patched tree, and if that fails the base, to show whether the patch is to blame.
fn compile(
    trial: &Trial<'_>,
    suite: usize,
    compilation: &Compilation,
    files: &[&File<'_>],
) -> Result<Vec<(PathBuf, Outcome)>> {
    let run = |label, view: View<'_>| {
        let script = ["sh", "-c", r#"cd "$0" && exec "$@""#].map(String::from);
        let folder =
            trial.suites.workbench.root().join(&compilation.folder).to_string_lossy().into_owned();
        let words = [&script[..], &[folder], &compilation.words].concat();
        // Watching the tree shows which files the compiler opened.
        let command = Command {
            purpose: Purpose::Tests,
            host_access: HostAccess::Connected,
            ..trial.suites.in_place_of(suite, label, view, words)
        };
        trial.suites.workbench.run(command)
    };
    let patched = run("build", trial.patched())?;
    let (command, complaint) = (shown(compilation), Compilation::complaint(&patched.log));
    let is_refusal = matches!(patched.ending, Ending::Exited(1..126));
    let base_builds =
        is_refusal && run("build base", trial.base.clone())?.ending == Ending::Exited(0);
    let judge = |file: &&File<'_>| {
        let was_opened = patched.effects.read.contains(&file.path) || patched.effects.reads_lost;
        // With nothing on the base to compare with, an error must at least lie in the new file.
        let is_named = || {
            file.path.file_name().is_some_and(|name| {
                complaint
                    .split(':')
                    .next()
                    .is_some_and(|place| place.ends_with(&*name.to_string_lossy()))
            })
        };
        let refused = |by| {
            file.refused(
                Objection { line: None, message: format!("`{command}`: {complaint}") },
                by,
                false,
            )
        };
        let outcome = match patched.ending {
            Ending::Exited(0) if was_opened || file.reading.is_none() => Outcome::Builds,
            _ if base_builds => refused(Witness::Toolchain),
            _ if let Some(objection @ Outcome::Refused(Refusal { was_broken: false, .. })) =
                file.grammar_objection() =>
            {
                objection
            }
            _ if is_refusal && file.old.is_none() && is_named() => refused(Witness::Grammar),
            Ending::Exited(0) => Outcome::NotBuilt(format!("not even `{command}` includes it")),
            _ if is_refusal => {
                Outcome::NotBuilt(format!("`{command}` fails on the base too: {complaint}"))
            }
            ending => Outcome::NotBuilt(format!("`{command}` {ending}")),
        };
        (file.path.clone(), outcome)
    };
    Ok(files.iter().map(judge).collect())
}

/// The command as a person would type it.
fn shown(compilation: &Compilation) -> String {
    compilation.words.join(" ")
}
