//! What still refers to a removed definition: by its name, in a string, or in a manifest.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::delta::ActsOnLoading;
use super::model::Definition;
use crate::change::confined::ask;
use crate::change::modules::{Import, LostExport, Meaning, Version, folder_of, modules_of};
use crate::change::{Content, language};

const MOST_FILES: usize = 100_000;
pub const LARGEST_FILE: usize = 1 << 20;
/// A name that is in more files than this is taken to be in use.
const MOST_MENTIONS: usize = 40;
const SHORTEST_FRAGMENT: usize = 3;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The tree before and after the patch.
pub struct Repository<'a> {
    pub old: &'a Version<'a>,
    pub new: &'a Version<'a>,
    /// The new version's files, without tests and docs.
    pub product: &'a dyn Fn() -> Vec<String>,
    pub lost_exports: &'a [LostExport],
}

pub struct References<'a> {
    pub repository: &'a Repository<'a>,
    /// The only words that can be asked for.
    wanted: BTreeSet<String>,
    /// The tree is searched once, and only if the patch removes something.
    found: OnceCell<Found>,
}

#[derive(Default)]
struct Found {
    mentions: BTreeMap<String, Vec<Mention>>,
    /// The quoted words from which code builds longer ones, each with a file that has it.
    starts: BTreeMap<String, String>,
    ends: BTreeMap<String, String>,
    is_incomplete: bool,
}

#[derive(PartialEq)]
struct Mention {
    path: String,
    /// The word before it, if only a dot, a colon or a slash lies between.
    qualifier: String,
    is_quoted: bool,
}

/// The name by which other files mention the module at `path`.
pub fn stem(path: &str) -> &str {
    let mut names = path.rsplit('/').map(|name| name.split('.').next().unwrap_or_default());
    names.find(|name| !matches!(*name, "__init__" | "index" | "mod")).unwrap_or_default()
}

fn is_code(path: &str) -> bool {
    language::of(path).is_some()
}

/// Whether a compiler finds every plain use of a missing name.
fn is_compiled(path: &str) -> bool {
    is_code(path) && modules_of(path).is_none_or(|language| !language.imports_late())
}

impl Found {
    fn read(&mut self, path: &str, text: &str, wanted: &BTreeSet<String>) {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_comment = |line: &&str| {
            ["#", "//", "* ", "/*"].iter().any(|it| line.trim_start().starts_with(it))
        };
        for line in text.lines().filter(|line| !is_comment(line)) {
            let mut start = 0;
            for piece in line.split_inclusive(|c| !is_word(c)) {
                let word = piece.trim_end_matches(|c| !is_word(c));
                let (before, after) = (&line[..start], &line[start + word.len()..]);
                start += piece.len();
                if wanted.contains(word) {
                    let qualified = before.strip_suffix(['.', ':', '/']).unwrap_or_default();
                    let qualifier = qualified.rsplit(|c| !is_word(c)).next().unwrap_or_default();
                    let is_quoted = after.starts_with(QUOTES)
                        || before
                            .trim_end_matches(|c| is_word(c) || ".:/".contains(c))
                            .ends_with(QUOTES)
                            && !after.starts_with(' ');
                    let mention =
                        Mention { path: path.into(), qualifier: qualifier.into(), is_quoted };
                    let known = self.mentions.entry(word.into()).or_default();
                    if known.len() <= MOST_MENTIONS && !known.contains(&mention) {
                        known.push(mention);
                    }
                }
                if word.len() >= SHORTEST_FRAGMENT && is_code(path) {
                    self.read_fragment(path, (before, word, after), wanted);
                }
            }
        }
    }

    /// Notes `"do_" + name`, `f"do_{name}"` and `f"{name}_hook"`.
    fn read_fragment(
        &mut self,
        path: &str,
        (before, word, after): (&str, &str, &str),
        wanted: &BTreeSet<String>,
    ) {
        let joined = after
            .strip_prefix(QUOTES)
            .map(|rest| word.ends_with('_') || rest.trim_start().starts_with('+'));
        let is_start = before.ends_with(QUOTES)
            && joined.unwrap_or_else(|| ["{", "${", "%s"].iter().any(|it| after.starts_with(it)));
        let is_end = after.starts_with(QUOTES)
            && (before.ends_with('}')
                || before.strip_suffix(QUOTES).is_some_and(|it| it.trim_end().ends_with('+')));
        if is_start && wanted.iter().any(|name| name.starts_with(word)) {
            self.starts.insert(word.into(), path.into());
        }
        if is_end && wanted.iter().any(|name| name.ends_with(word)) {
            self.ends.insert(word.into(), path.into());
        }
    }
}

impl<'a> References<'a> {
    pub fn new(repository: &'a Repository<'a>, mut wanted: BTreeSet<String>) -> Self {
        wanted.remove("");
        Self { repository, wanted, found: OnceCell::new() }
    }

    fn found(&self) -> &Found {
        self.found.get_or_init(|| {
            let paths = (self.repository.product)();
            let mut found = Found { is_incomplete: paths.len() > MOST_FILES, ..Found::default() };
            for path in paths.iter().take(MOST_FILES) {
                let content = self.repository.new.files.read(path).unwrap_or_default();
                if content.len() <= LARGEST_FILE || is_code(path) {
                    found.read(path, &String::from_utf8_lossy(&content), &self.wanted);
                }
            }
            found
        })
    }

    /// Says where `word` is mentioned in a way that `counts`.
    fn mention(&self, word: &str, counts: impl Fn(&Mention) -> bool) -> Option<String> {
        let found = self.found();
        if found.is_incomplete {
            return Some(format!("only {MOST_FILES} files are searched for its name"));
        }
        let all = found.mentions.get(word)?;
        let mention = all.iter().find(|it| counts(it)).or(all.get(MOST_MENTIONS))?;
        Some(format!("{} still names it", mention.path))
    }

    /// Says what may still use a definition that the file at `path` has lost.
    pub fn to_name(&self, path: &str, definition: &Definition) -> Option<String> {
        let (word, is_member) = (definition.word(), definition.word() != definition.name);
        let counts = |mention: &Mention| {
            let outline = || self.repository.new.outline(&mention.path);
            let is_only_defined = || {
                outline()
                    .is_some_and(|it| !it.references.is_empty() && !it.references.contains(word))
            };
            // `builds` follows the imports, and so finds any other use of a module's own names.
            let may_mean_it = is_member || mention.path == path || mention.qualifier == stem(path);
            mention.is_quoted
                || !is_code(&mention.path)
                || !is_compiled(&mention.path) && may_mean_it && !is_only_defined()
        };
        let Found { starts, ends, .. } = self.found();
        let start = starts.iter().find(|(start, _)| word.starts_with(*start) && word != *start);
        let end = || ends.iter().find(|(end, _)| word.ends_with(*end) && word != *end);
        let built =
            start.or_else(end).map(|(part, path)| format!("{path} builds names from \"{part}\""));
        self.mention(word, counts).or(built)
    }

    /// Says what names a definition by its old place, as `"shop.cli:main"` does.
    pub fn to_place(&self, path: &str, definition: &Definition) -> Option<String> {
        let is_passed_on = (self.repository.new.outline(path)).is_some_and(|outline| {
            outline.names.contains_key(&definition.name) || outline.is_dynamic
        });
        let counts =
            |it: &Mention| it.qualifier == stem(path) && (it.is_quoted || !is_code(&it.path));
        self.mention(definition.word(), counts).filter(|_| !is_passed_on)
    }

    /// Says what names the module at `path` in a string or a manifest, with its folder.
    pub fn to_module(&self, path: &str) -> Option<String> {
        let (name, folders) = (stem(path), folder_of(path).rsplit('/'));
        let folder = folders.into_iter().find(|folder| *folder != name).unwrap_or_default();
        self.mention(name, |it| {
            (it.is_quoted || !is_code(&it.path)) && (it.qualifier == folder || folder.is_empty())
        })
    }

    /// Says which module of the project's an import loads, if loading that does something and the
    /// other version of the file does not load it.
    pub fn effect_of(&self, path: &str, side: usize, import: &Import) -> Option<String> {
        let versions = [self.repository.old, self.repository.new];
        let loaded = |side: usize, import: &Import| match versions[side].resolve(path, import) {
            Meaning::Module(file) => Some(file),
            _ => versions[side].locate(path, &import.module),
        };
        let module = loaded(side, import)?;
        let others = versions[1 - side].outline(path);
        let mut others = others.iter().flat_map(|outline| &outline.imports);
        if others.any(|other| loaded(1 - side, other).as_ref() == Some(&module)) {
            return None;
        }
        let content: Content = versions[side].files.read(&module)?;
        let acts = ask(ActsOnLoading { path: module.clone(), content }).unwrap_or(true);
        acts.then(|| format!("loading {module} does more than define names"))
    }

    pub fn is_lost_export(&self, path: &str, definition: &Definition) -> bool {
        self.repository.lost_exports.iter().any(|lost| {
            lost.parameter.is_none()
                && lost.name.rsplit('.').next() == Some(definition.word())
                && (lost.path == path || definition.is_binding())
        })
    }
}
