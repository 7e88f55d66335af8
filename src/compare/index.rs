//! The surveys of one language's files in both versions, made as they are needed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::harness::{Entry, Harness};
use super::survey::{Definition, Survey};
use super::{Versions, harness_for};
use crate::change::{self, Confined, Question, Tree};
use crate::policy::Class;
use crate::sandbox::interrupt;
use crate::workspace::View;

/// The files nearest to the patch are searched for callers, and no others.
const MOST_SEARCHED: usize = 2_000;
const MOST_SURVEYED_AT_ONCE: usize = 24;
const LARGEST_FILE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct SurveyFile {
    path: String,
    text: String,
}

impl Question for SurveyFile {
    type Answer = Option<Survey>;

    fn answer(self, confined: Confined) -> Option<Survey> {
        let tree = Tree::parse(confined, &self.path, self.text.as_bytes())?;
        Some(harness_for(Path::new(&self.path))?.survey(tree.root()))
    }
}

pub struct SourceIndex<'a> {
    pub harness: &'static dyn Harness,
    versions: &'a Versions<'a>,
    pub old: BTreeMap<PathBuf, Survey>,
    pub new: BTreeMap<PathBuf, Survey>,
    /// Changed files that passed a limit of the parser.
    pub unread: Vec<PathBuf>,
    tried: BTreeSet<PathBuf>,
    source: OnceLock<Vec<(PathBuf, String)>>,
    tests: OnceLock<Vec<(PathBuf, String)>>,
}

/// Whether `name` stands in `text` as a whole word.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    !name.is_empty()
        && text.match_indices(name).any(|(at, _)| {
            !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
        })
}

impl<'a> SourceIndex<'a> {
    pub fn new(harness: &'static dyn Harness, versions: &'a Versions<'a>) -> Result<Self> {
        let mut sources = Self {
            harness,
            versions,
            old: BTreeMap::new(),
            new: BTreeMap::new(),
            unread: Vec::new(),
            tried: BTreeSet::new(),
            source: OnceLock::new(),
            tests: OnceLock::new(),
        };
        sources.load(sources.changed_files())?;
        Ok(sources)
    }

    pub fn changed_files(&self) -> Vec<PathBuf> {
        let paths = self.versions.files.iter().map(|change| change.path.clone());
        paths.filter(|path| self.harness.reads(path)).collect()
    }

    fn survey(&self, view: &View<'_>, path: &Path) -> Result<Option<Survey>> {
        let question = SurveyFile { path: path.to_string_lossy().into(), text: view.text(path) };
        let mut survey = change::ask(question).ok().flatten();
        interrupt::check()?;
        survey.iter_mut().for_each(|survey| self.harness.narrow(view, path, survey));
        Ok(survey)
    }

    fn load(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        let Versions { old, new, files: changes, .. } = self.versions;
        for path in paths {
            if !self.tried.insert(path.clone()) {
                continue;
            }
            let is_changed = changes.iter().any(|change| change.path == path);
            let after = if new.has(&path) { self.survey(new, &path)? } else { None };
            let before = match is_changed {
                true if old.has(&path) => self.survey(old, &path)?,
                true => None,
                false => after.clone(),
            };
            if after.is_some() != new.has(&path) || before.is_some() != old.has(&path) {
                self.unread.extend(is_changed.then_some(path));
                continue;
            }
            self.old.extend(before.map(|survey| (path.clone(), survey)));
            self.new.extend(after.map(|survey| (path, survey)));
        }
        Ok(())
    }

    /// Those of the `paths` that are of this class, the nearest first.
    fn texts<'p>(
        &self,
        paths: impl Iterator<Item = &'p Path>,
        class: Class,
    ) -> Vec<(PathBuf, String)> {
        let Versions { new, files: changes, suites, .. } = self.versions;
        let nearness = |path: &Path| {
            let shared = |other: &Path| path.iter().zip(other).take_while(|(a, b)| a == b).count();
            changes.iter().take(20).map(|change| shared(&change.path)).max()
        };
        let mut paths = Vec::from_iter(paths.filter(|path| self.harness.reads(path)));
        paths.sort_by_cached_key(|path| std::cmp::Reverse(nearness(path)));
        let paths = paths.into_iter().filter(|path| suites.policy.paths.class(path) == class);
        let texts = paths.take(MOST_SEARCHED).map(|path| (path.to_owned(), new.text(path)));
        texts.filter(|(_, text)| text.len() <= LARGEST_FILE).collect()
    }

    pub fn source(&self) -> &[(PathBuf, String)] {
        self.source.get_or_init(|| self.texts(self.versions.new.files(), Class::Source))
    }

    pub fn tests(&self) -> &[(PathBuf, String)] {
        let Versions { new, may_be_tests, .. } = self.versions;
        let paths = may_be_tests.iter().copied().filter(|path| new.has(path));
        self.tests.get_or_init(|| self.texts(paths, Class::Tests))
    }

    /// Surveys the nearest source files that are wanted, going by their paths and texts.
    pub fn load_where(&mut self, is_wanted: impl Fn(&Path, &str) -> bool) -> Result<()> {
        let untried = self.source().iter().filter(|(path, _)| !self.tried.contains(path));
        let wanted = untried.filter(|(path, text)| is_wanted(path, text));
        self.load(wanted.take(MOST_SURVEYED_AT_ONCE).map(|(path, _)| path.clone()).collect())
    }

    /// The surveys of the test files that mention these names most.
    pub fn survey_tests(&self, names: &BTreeSet<&str>) -> Result<Vec<Survey>> {
        let count = |text: &str| names.iter().filter(|name| mentions(text, name)).count();
        let mut files: Vec<_> =
            self.tests().iter().map(|(path, text)| (count(text), path)).collect();
        files.retain(|(count, _)| *count > 0);
        files.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        let surveys = files.iter().take(4).map(|(_, path)| self.survey(&self.versions.new, path));
        surveys.filter_map(Result::transpose).collect()
    }

    /// Every definition that has been surveyed in the new version.
    pub fn definitions(&self) -> impl Iterator<Item = (&PathBuf, &Definition)> {
        let each = self.new.iter();
        each.flat_map(|(path, survey)| survey.definitions.iter().map(move |found| (path, found)))
    }

    /// The old version of a definition: in the same file, or else in one that no longer has it.
    pub fn before(&self, path: &Path, definition: &Definition) -> Option<Entry> {
        let find = |survey: &'_ Survey| -> Option<Definition> {
            let is_it =
                |old: &&Definition| old.name == definition.name && old.role == definition.role;
            survey.definitions.iter().find(is_it).cloned()
        };
        if let Some(definition) = self.old.get(path).and_then(find) {
            return Some(Entry { path: path.into(), definition });
        }
        self.changed_files().into_iter().find_map(|path| {
            let definition = find(self.old.get(&path)?)?;
            self.new.get(&path).and_then(find).is_none().then_some(Entry { path, definition })
        })
    }
}
