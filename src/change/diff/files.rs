//! Gives every changed source file its changes, whatever it holds and however large it is.

use std::path::Path;

use anyhow::Result;
use similar::{DiffTag, TextDiff};

use super::delta::{DeltaOf, MOST_TOKENS};
use super::pairs::File;
use super::references::{Repository, stem};
use super::tokens::first_line;
use super::translations::Translations;
use super::{Basis, Change, Edit, Kind, Side, list};
use crate::change::catalogue::is_catalogue;
use crate::change::confined::{Limit, try_to_ask};
use crate::change::modules::{folder_of, inside, modules_of};
use crate::change::{Content, FileReading, Nature, language};

/// Past this, the rest of the files of code that a patch adds or edits are not read.
const MOST_FILES: usize = 2_000;
/// A file of data with more hunks or bytes than this is one change.
const MOST_DATA_HUNKS: usize = 100;
const LARGEST_DATA: usize = 256 << 10;
/// Folders of programs that show or measure the product, and are no part of it.
const SAMPLES: &[&str] =
    &["examples", "example", "_examples", "benches", "bench", "benchmarks", "fuzz"];

pub struct SourceFile<'a> {
    pub path: &'a Path,
    /// `None` where there is no file.
    pub versions: [Option<Content>; 2],
    pub is_executable: [bool; 2],
    pub reading: &'a FileReading,
    /// The base's tests may have opened it.
    pub was_opened: bool,
}

fn has_structure(path: &str) -> bool {
    language::of(path).is_some_and(|(language, _)| language.structure().is_some())
}

/// In the order of the files and their lines. No file is without a change.
pub fn read(files: &[SourceFile<'_>], repository: &Repository<'_>) -> Result<Vec<Change>> {
    let (mut code, mut others, mut room) = (Vec::new(), Vec::new(), MOST_TOKENS);
    let mut written = 0;
    let product = std::cell::LazyCell::new(|| (repository.product)());
    let translations = Translations::new(repository);
    for file in files {
        let name = file.path.to_string_lossy().into_owned();
        others.extend(file.mode());
        let unread = |why: String| Change {
            remark: Some(why),
            ..file.whole(Kind::Unreadable, "the whole file")
        };
        let settled = |basis, text| Change { basis, ..file.whole(Kind::Declaration, text) };
        match file.reading.nature {
            _ if file.versions[0] == file.versions[1] => {}
            Nature::Cosmetic => {
                others.push(settled(Basis::Cosmetic, "comments, layout or annotations"))
            }
            Nature::Version => others.push(settled(Basis::Cosmetic, "the project's version")),
            _ if file.is_sample(&name, repository, &|| &product) => {
                others.push(settled(
                    Basis::Unused,
                    "an example or a benchmark, which the product does not use",
                ));
            }
            _ if is_catalogue(&name) && translations.are_unused(&file.versions) => {
                others.push(settled(Basis::Unused, "translations of messages that are gone"));
            }
            _ if !has_structure(&name) => {
                others.extend(file.unstructured(&name, repository, &product))
            }
            _ if written == MOST_FILES && file.versions[1].is_some() => {
                others.push(unread(format!(
                    "the patch adds or edits more than {MOST_FILES} files of code"
                )));
            }
            _ => {
                others.extend(
                    file.reading
                        .is_foreign
                        .then(|| file.whole(Kind::Foreign, "embedded code"))
                        .filter(|_| modules_of(&name).is_some()),
                );
                let versions = file.versions.clone().map(Option::unwrap_or_default);
                let answer = match file.reading.unread {
                    Some(limit) => Err(limit),
                    None if versions.iter().any(Content::is_too_large) => Err(Limit::Size),
                    None if room == 0 => Ok(None),
                    None => {
                        try_to_ask(DeltaOf { path: name.clone(), versions })?.flatten().map(Some)
                    }
                };
                match answer {
                    Ok(Some(delta)) if delta.size() <= room => {
                        room -= delta.size();
                        let exists = file.versions.each_ref().map(Option::is_some);
                        written += usize::from(exists[1]);
                        code.push(File {
                            path: name,
                            exists,
                            delta,
                            unbound: file.newly_unbound(),
                        });
                    }
                    Ok(_) => {
                        room = 0;
                        others.push(unread(format!(
                            "the changed code has more than {MOST_TOKENS} tokens"
                        )));
                    }
                    Err(limit) => others.push(unread(limit.to_string())),
                }
            }
        }
    }
    let mut changes = list::changes(&code, repository);
    let listed = std::collections::BTreeSet::from_iter(changes.iter().map(|change| &change.path));
    for file in code.iter().filter(|file| !listed.contains(&std::path::PathBuf::from(&file.path))) {
        let side = if file.exists[1] { Side::New } else { Side::Old };
        let whole =
            Change::of_file(&file.path, side, Kind::Declaration, "tests, order or visibility");
        others.push(match file.unbound.first_key_value() {
            // An annotation that names something undefined fails as the module loads.
            Some((name, &line)) => Change {
                lines: line..=line,
                text: name.clone(),
                remark: Some("that name is not defined".into()),
                ..whole
            },
            None => Change { basis: Basis::Cosmetic, ..whole },
        });
    }
    let mut hunk = changes.iter().map(|change| change.hunk).max().unwrap_or_default();
    let first = changes.len();
    for (at, mut change) in others.into_iter().enumerate() {
        // The old lines of a hunk of data come straight after its new ones.
        match change.basis {
            Basis::Follows(_) => change.basis = Basis::Follows(first + at - 1),
            _ => hunk += 1,
        }
        changes.push(Change { hunk, ..change });
    }
    Ok(sorted(with_direct_leaders(changes)))
}

/// Makes each follower point at the end of its chain. Changes that only follow each other are open.
fn with_direct_leaders(mut changes: Vec<Change>) -> Vec<Change> {
    for start in 0..changes.len() {
        let (mut chain, mut last) = (std::collections::BTreeSet::new(), start);
        while let Basis::Follows(next) = changes[last].basis {
            if !chain.insert(last) {
                changes[last].basis = Basis::Open;
                chain.remove(&last);
                break;
            }
            last = next;
        }
        chain.into_iter().for_each(|at| changes[at].basis = Basis::Follows(last));
    }
    changes
}

fn sorted(changes: Vec<Change>) -> Vec<Change> {
    let mut numbered = Vec::from_iter(changes.into_iter().enumerate());
    numbered.sort_by(|(_, one), (_, other)| {
        (&one.path, one.line(), one.side).cmp(&(&other.path, other.line(), other.side))
    });
    let mut new_number = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(new, (old, _))| new_number[*old] = new);
    let renumbered = |(_, change): (usize, Change)| match change.basis {
        Basis::Follows(leader) => Change { basis: Basis::Follows(new_number[leader]), ..change },
        _ => change,
    };
    numbered.into_iter().map(renumbered).collect()
}

impl SourceFile<'_> {
    fn whole(&self, kind: Kind, text: &str) -> Change {
        let (side, edit) = match &self.versions {
            [_, None] => (Side::Old, Edit::Removal),
            [None, _] => (Side::New, Edit::Addition),
            _ => (Side::New, Edit::Tweak),
        };
        Change { edit, lines: 1..=usize::MAX, ..Change::of_file(self.path, side, kind, text) }
    }

    fn mode(&self) -> Option<Change> {
        let (text, basis) = match self.is_executable {
            _ if self.versions.iter().any(Option::is_none) => return None,
            [true, false] => ("the file is no longer executable", Basis::Open),
            [false, true] => ("the file is now executable", Basis::Cosmetic),
            _ => return None,
        };
        Some(Change { basis, ..self.whole(Kind::Mode, text) })
    }

    fn newly_unbound(&self) -> std::collections::BTreeMap<String, usize> {
        let [old, new] =
            self.reading.outlines.each_ref().map(|it| it.as_ref().map(|it| &it.unbound));
        let mut names = new.cloned().unwrap_or_default();
        names.retain(|name, _| old.is_none_or(|old| !old.contains_key(name)));
        names
    }

    /// Whether the file lies in a package's folder of examples or benchmarks, which neither the
    /// tests nor the product load.
    fn is_sample<'p>(
        &self,
        name: &str,
        repository: &Repository<'_>,
        product: &dyn Fn() -> &'p Vec<String>,
    ) -> bool {
        let is_package = |folder: &str| {
            let mut manifests = crate::ecosystem::names(|known| known.projects);
            folder.is_empty() || manifests.any(|it| repository.old.files.has(&inside(folder, it)))
        };
        let mut folders = crate::change::modules::folders_around(name);
        let Some(folder) =
            folders.find(|it| SAMPLES.contains(&stem(it)) && is_package(folder_of(it)))
        else {
            return false;
        };
        // A compiler opens the examples only to build them.
        let is_run = self.was_opened && modules_of(name).is_none_or(|it| it.imports_late());
        let uses_it = |path: &&String| {
            let text = repository.new.files.read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(&text);
            let mut lines = text.lines().filter(|line| line.contains(stem(folder)));
            lines.any(|line| {
                ["import", "require", "include", "from ", "#[path", "\t\""]
                    .iter()
                    .any(|it| line.contains(it))
            })
        };
        let is_outside =
            |path: &&String| has_structure(path) && !path.starts_with(&format!("{folder}/"));
        let mut outside = product().iter().filter(is_outside).peekable();
        !is_run && outside.peek().is_some() && !outside.any(|path| uses_it(&path))
    }

    /// The changes to a file of data, or of code in a language that takes no probes.
    fn unstructured(
        &self,
        name: &str,
        repository: &Repository<'_>,
        product: &[String],
    ) -> Vec<Change> {
        let is_program = self.reading.is_foreign && !name.ends_with(".sql")
            || crate::policy::detect::is_code(self.path);
        if is_program || !product.iter().any(|path| has_structure(path)) {
            return vec![self.whole(Kind::Foreign, "the whole file")];
        }
        let [old, new] = self.versions.each_ref().map(|side| side.as_deref().unwrap_or_default());
        if old.contains(&0) || new.contains(&0) {
            let file_name = name.rsplit('/').next().unwrap_or_default();
            let ending = file_name.rsplit_once('.').map(|(_, ending)| format!(".{ending}"));
            let names_it = |path: &String| {
                let text = repository.new.files.read(path).unwrap_or_default();
                let sign = ending.as_deref().unwrap_or(file_name);
                path != name && memchr::memmem::find(&text, sign.as_bytes()).is_some()
            };
            let is_unused = !self.was_opened && !product.iter().any(names_it);
            let basis = if is_unused { Basis::Unused } else { Basis::Open };
            return vec![Change { basis, ..self.whole(Kind::Data, "a binary file") }];
        }
        let is_edited =
            self.versions.iter().all(Option::is_some) && old.len().max(new.len()) <= LARGEST_DATA;
        let hunks = is_edited.then(|| {
            self.lines_of_data(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new))
        });
        let hunks = hunks.filter(|all| (1..=2 * MOST_DATA_HUNKS).contains(&all.len()));
        hunks.unwrap_or_else(|| vec![self.whole(Kind::Data, "the whole file")])
    }

    fn lines_of_data(&self, old: &str, new: &str) -> Vec<Change> {
        let mut all = Vec::new();
        let lines = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        for operation in TextDiff::from_lines(old, new).ops() {
            let edit = match operation.tag() {
                DiffTag::Equal => continue,
                DiffTag::Insert => Edit::Addition,
                DiffTag::Delete => Edit::Removal,
                DiffTag::Replace => Edit::Tweak,
            };
            let sides = [(Side::New, operation.new_range()), (Side::Old, operation.old_range())];
            for (side, range) in sides.into_iter().filter(|(_, range)| !range.is_empty()) {
                let text = lines[side as usize].get(range.clone()).unwrap_or_default().concat();
                let is_replaced = side == Side::Old && edit == Edit::Tweak;
                all.push(Change {
                    lines: range.start + 1..=range.end,
                    edit,
                    basis: if is_replaced { Basis::Follows(0) } else { Basis::Open },
                    ..Change::of_file(self.path, side, Kind::Data, &first_line(&text))
                });
            }
        }
        all
    }
}
