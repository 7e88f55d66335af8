//! The definitions that a patch changed, and what uses them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Versions;
use super::data::DataChange;
use super::harness::Entry;
use super::index::{SourceIndex, mentions};
use super::survey::{Code, Definition, Form, Role, Shape};
use super::value::Value;

pub struct Changed {
    /// `None` if it was added.
    pub old: Option<Entry>,
    /// `None` if it was removed.
    pub new: Option<Entry>,
    pub cause: Cause,
    /// The literals that the patch adds to, or drops from, what its file runs on loading.
    pub around: Vec<Value>,
}

#[derive(Clone, PartialEq)]
pub enum Cause {
    Edited,
    /// It names this file of data.
    Data(DataChange),
    /// What its file runs on loading has changed.
    Surroundings,
}

impl Changed {
    pub fn entry(&self) -> &Entry {
        self.new.as_ref().or(self.old.as_ref()).expect("one version exists")
    }

    pub fn codes(&self) -> Option<(&Code, &Code)> {
        Some((&self.old.as_ref()?.definition.code, &self.new.as_ref()?.definition.code))
    }

    /// The literals of the old version, and of the new.
    pub fn literals(&self) -> [BTreeSet<&Value>; 2] {
        match &self.cause {
            Cause::Data(data) => [&data.old_literals, &data.new_literals].map(BTreeSet::from_iter),
            _ => [&self.old, &self.new].map(|side| {
                side.iter().flat_map(|entry| &entry.definition.code.literals).collect()
            }),
        }
    }

    /// Whether these changes only alter or add rows of tables that were there. A new row may name a
    /// new definition, as in a registry of plug-ins.
    pub fn only_fill_tables<'c>(all: impl Iterator<Item = &'c Self> + Clone) -> bool {
        let mut tables = all.clone().filter(|it| it.is_of_values_alone()).filter_map(Self::codes);
        let has_new_name = tables.any(|(old, new)| !new.uses.is_subset(&old.uses));
        all.filter(|it| it.cause != Cause::Surroundings)
            .all(|it| it.is_of_values_alone() || has_new_name && it.old.is_none())
    }

    fn is_of_values_alone(&self) -> bool {
        match &self.cause {
            Cause::Data(data) => !data.is_new,
            _ => self.codes().is_some_and(|(old, new)| old.skeleton == new.skeleton),
        }
    }

    /// The type of a private constant that only has another place in its list, as with Go's `iota`.
    /// Its number matters only as far as its users show it.
    pub fn renumbered_type(&self) -> Option<&Shape> {
        let (old, new) = (&self.old.as_ref()?.definition, &self.new.as_ref()?.definition);
        let is_renumbered = self.cause == Cause::Edited
            && new.role == Role::Constant
            && !new.is_public
            && matches!(new.returns, Shape::Named(_))
            && old.code.phrases == new.code.phrases
            && (&old.code.uses, &old.code.literals) == (&new.code.uses, &new.code.literals);
        is_renumbered.then_some(&new.returns)
    }
}

/// The names that the lines of the changes call.
pub fn called_names(versions: &Versions<'_>) -> BTreeSet<String> {
    let mut changed = BTreeMap::<_, Vec<_>>::new();
    for change in versions.changes {
        changed.entry((change.side, &change.path)).or_default().push(&change.lines);
    }
    let mut names = BTreeSet::new();
    for ((side, path), ranges) in changed {
        let text = [&versions.old, &versions.new][side as usize].text(path);
        let all = Vec::from_iter(text.lines());
        // The range of a change to a whole file has no end.
        let within = |it: &RangeInclusive<usize>| {
            all.get(it.start().saturating_sub(1)..all.len().min(*it.end()))
        };
        let lines = ranges.into_iter().filter_map(within).flatten();
        let before_brackets = lines.flat_map(|line| line.rsplit('(').skip(1));
        names.extend(
            before_brackets.filter_map(|it| it.rsplit(is_no_letter).next()).map(Into::into),
        );
    }
    names
}

/// Whether this source seems to define a function with one of these names.
pub fn defines_one_of(text: &str, names: &BTreeSet<String>) -> bool {
    let heads = ["def ", "func ", "function ", "const "].into_iter();
    let mut rests = heads.flat_map(|head| text.split(head).skip(1));
    rests.any(|rest| {
        rest.split(is_no_letter).next().is_some_and(|it| !it.is_empty() && names.contains(it))
    })
}

fn is_no_letter(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Whether this source may read that file of data: it has its name, or its folder's and its ending.
pub fn names_file(text: &str, data: &Path) -> bool {
    let quoted =
        |name: &str| ["\"", "'", "/"].iter().any(|mark| text.contains(&format!("{mark}{name}")));
    let folder = data.parent().map(file_name).unwrap_or_default();
    let ending = data.extension().map(|ending| format!(".{}", ending.to_string_lossy()));
    mentions(text, &file_name(data))
        || !folder.is_empty()
            && quoted(&folder)
            && ending.is_some_and(|ending| mentions_ending(text, &ending))
}

fn mentions_ending(text: &str, ending: &str) -> bool {
    ['"', '\'', '`'].iter().any(|mark| text.contains(&format!("{ending}{mark}")))
}

pub fn find(sources: &SourceIndex<'_>, data: &[DataChange]) -> Vec<Changed> {
    let (mut all, mut kept) = (Vec::new(), BTreeSet::new());
    let changed_files = sources.changed_files();
    for (path, definition) in sources.definitions() {
        let is_edited = changed_files.contains(path);
        let reads = |data: &&DataChange| {
            let texts = definition.code.literals.iter().filter_map(|literal| match literal {
                Value::Text { v } => Some(format!("\"{v}\"")),
                _ => None,
            });
            names_file(&texts.collect::<String>(), &data.path)
        };
        let read = data.iter().find(reads);
        if !is_edited && read.is_none() {
            continue;
        }
        let old = sources.before(path, definition);
        kept.extend(old.iter().map(Entry::id));
        let rest = |surveys: &'_ std::collections::BTreeMap<PathBuf, super::survey::Survey>| {
            surveys.get(path).map(|survey| survey.rest.digest)
        };
        let is_same =
            old.as_ref().is_some_and(|old| old.definition.code.digest == definition.code.digest);
        let causes = [
            (!is_same).then_some(Cause::Edited),
            read.map(|data| Cause::Data(data.clone())),
            // A definition that moved has other names round it.
            (is_same && rest(&sources.old) != rest(&sources.new)).then_some(Cause::Surroundings),
        ];
        let new = Entry { path: path.clone(), definition: definition.clone() };
        let causes = causes.into_iter().flatten();
        all.extend(causes.map(|cause| {
            let around =
                if cause == Cause::Surroundings { around(sources, path) } else { Vec::new() };
            Changed { old: old.clone(), new: Some(new.clone()), cause, around }
        }));
    }
    for (path, survey) in sources.old.iter().filter(|(path, _)| changed_files.contains(path)) {
        let old = survey
            .definitions
            .iter()
            .map(|found| Entry { path: path.clone(), definition: found.clone() });
        let removed = old.filter(|old| !kept.contains(&old.id()));
        all.extend(removed.map(|old| Changed {
            old: Some(old),
            new: None,
            cause: Cause::Edited,
            around: Vec::new(),
        }));
    }
    all.sort_by_key(|change| change.cause == Cause::Surroundings);
    all
}

fn around(sources: &SourceIndex<'_>, path: &Path) -> Vec<Value> {
    let [old, new] = [&sources.old, &sources.new].map(|surveys| -> BTreeSet<&Value> {
        surveys.get(path).iter().flat_map(|survey| &survey.rest.literals).collect()
    });
    old.symmetric_difference(&new).take(20).map(|value| (*value).clone()).collect()
}

/// The name that stands in code which uses this definition.
pub fn handle(definition: &Definition) -> &str {
    let is_unnamed = definition.is_implicit || definition.role == Role::Constructor;
    definition.owner.as_deref().filter(|_| is_unnamed).unwrap_or(definition.last_name())
}

/// The surveyed definitions that mention it, nearest first.
pub fn users(sources: &SourceIndex<'_>, used: &Entry) -> Vec<Entry> {
    let (name, own) = (handle(&used.definition), &used.definition);
    let uses = |path: &Path, user: &Definition| {
        let is_itself = path == used.path && user.name == own.name;
        // A file with its own definition of that name means that one.
        let is_shadowed = || {
            let is_namesake = |found: &Definition| {
                found.name == name && found.role != Role::Link && own.owner.is_none()
            };
            path != used.path && sources.new[path].definitions.iter().any(is_namesake)
        };
        let is_out_of_reach =
            own.role == Role::Link && !own.is_public && path.parent() != used.path.parent();
        let is_named = user.code.uses.contains(name) || user.code.uses.contains(own.last_name());
        is_named && !is_itself && !is_out_of_reach && !is_shadowed()
    };
    let mut found: Vec<Entry> = sources
        .definitions()
        .filter(|(path, user)| uses(path, user))
        .map(|(path, user)| Entry { path: path.clone(), definition: user.clone() })
        .collect();
    found.sort_by_key(|user| {
        let folder = user.path.parent() != used.path.parent();
        (folder, user.path != used.path, user.definition.owner != own.owner)
    });
    found
}

/// The other members of its type that may show what it did to their shared state.
pub fn fellows(sources: &SourceIndex<'_>, member: &Entry) -> Vec<Entry> {
    let own = &member.definition;
    let Some(survey) = sources.new.get(&member.path) else { return Vec::new() };
    let is_type = survey.types.iter().any(|found| found.name == own.name);
    let Some(owner) = own.owner.as_ref().or(is_type.then_some(&own.name)) else {
        return Vec::new();
    };
    let fields: Vec<&String> = match super::invent::find_type(&sources.new, owner, &member.path) {
        Some((_, found)) => match &found.form {
            Form::Class(names) => names.iter().collect(),
            Form::Record(fields) => fields.iter().map(|field| &field.name).collect(),
            _ => Vec::new(),
        },
        None => Vec::new(),
    };
    let shares = |other: &Definition| {
        is_type
            || fields
                .iter()
                .any(|field| own.code.uses.contains(*field) && other.code.uses.contains(*field))
    };
    let is_fellow = |other: &&Definition| {
        other.owner.as_ref() == Some(owner)
            && other.name != own.name
            && other.is_public
            && (other.role == Role::Method || is_type && other.role == Role::Constructor)
    };
    let mut found: Vec<&Definition> =
        survey.definitions.iter().filter(is_fellow).filter(|other| shares(other)).collect();
    found.sort_by_key(|other| other.parameters.len());
    found
        .into_iter()
        .map(|other| Entry { path: member.path.clone(), definition: other.clone() })
        .collect()
}
