//! Works out a repository's path classes from its file names and, where those leave doubt, its text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::classes::{FORGE_PROSE, is_always_configuration};
use super::pattern::AnyPart;
use super::{Pattern, Patterns};
use crate::ecosystem::{self, Doubtful, Ecosystem, names};

/// Test folders wherever they are.
const TEST_FOLDERS: [&str; 2] = ["tests", "testdata"];
/// Test folders at the root, or where they hold test files. Elsewhere, these name library code.
const LIKELY_TEST_FOLDERS: [&str; 5] = ["test", "testing", "spec", "e2e", "fixtures"];
/// Test folders if they hold only data. With code in them, these name parts of a product.
const DATA_FOLDERS: [&str; 5] = ["fixtures", "snapshots", "snapshot", "expected", "cassettes"];
/// Top-level folders whose code is not the product's.
const NOT_SOURCE: [&str; 10] =
    ["docs", "doc", "scripts", "script", "ci", "hack", "dist", "build", "vendor", "third_party"];
/// The endings of templates, SQL and translations, which a program reads as it runs.
const RESOURCES: [&str; 18] = [
    "html",
    "jinja",
    "jinja2",
    "tmpl",
    "gohtml",
    "ejs",
    "hbs",
    "handlebars",
    "mustache",
    "pug",
    "njk",
    "twig",
    "erb",
    "liquid",
    "sql",
    "po",
    "ftl",
    "xlf",
];
/// Top-level folders that hold those, or what a page loads, whatever their files are called.
const RESOURCE_FOLDERS: [&str; 8] =
    ["templates", "views", "locale", "locales", "translations", "i18n", "static", "public"];
const ASSETS: [&str; 16] = [
    "css", "scss", "sass", "less", "png", "jpg", "jpeg", "gif", "webp", "avif", "svg", "ico",
    "woff", "woff2", "ttf", "otf",
];
const DOCS: [&str; 13] = [
    "docs",
    "doc",
    "*.md",
    "*.rst",
    "*.adoc",
    "*.{markdown,mdown,mkd}",
    "{LICENSE,LICENCE,COPYING,NOTICE,license,licence}*",
    "{README,CHANGELOG,CHANGES,HISTORY,NEWS,AUTHORS,CONTRIBUTORS}*",
    "changelog.d",
    "{changelog,changes,news,newsfragments}",
    "*{release-notes,release_notes,releasenotes}",
    ".changeset",
    "man",
];

/// A path's folder and name. It runs on every file, where [`Path`]'s own parsing is too slow.
fn split(path: &Path) -> (&[u8], &[u8]) {
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.split_at(bytes.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1))
}

fn ending(path: &Path) -> &str {
    let name = split(path).1;
    let dot = name.iter().rposition(|byte| *byte == b'.').filter(|dot| *dot > 0);
    dot.and_then(|dot| str::from_utf8(&name[dot + 1..]).ok()).unwrap_or_default()
}

fn has_code_ending(path: &Path) -> bool {
    let ending = ending(path);
    names(|known| known.endings).any(|known| known == ending)
}

pub fn is_code(path: &Path) -> bool {
    has_code_ending(path) && !is_always_configuration(path)
}

/// Whether it is a stylesheet, an image or a font, which only a person can judge.
pub fn is_asset(path: &Path) -> bool {
    ASSETS.contains(&ending(path))
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

fn name_of(file: &Path) -> &Path {
    Path::new(file.file_name().unwrap_or_default())
}

fn at_any_depth(name: &str) -> Pattern {
    Pattern::built_in(&format!("**/{name}"))
}

fn compiled(list: Vec<Pattern>) -> Patterns {
    Patterns::new(list).expect("detected patterns are valid")
}

/// The files of a repository.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    /// Sorted.
    pub files: &'a [&'a Path],
    pub text: &'a dyn Fn(&Path) -> String,
}

impl<'a> Listing<'a> {
    fn has(&self, path: &Path) -> bool {
        self.files.binary_search(&path).is_ok()
    }

    fn below(&self, folder: &Path) -> &'a [&'a Path] {
        let rest = &self.files[self.files.partition_point(|file| *file < folder)..];
        &rest[..rest.partition_point(|file| file.starts_with(folder))]
    }

    fn named(&self, doubtful: &Doubtful) -> impl Iterator<Item = &'a Path> + use<'a> {
        let wanted = AnyPart::new(doubtful.names.iter().copied());
        let files = if doubtful.names.is_empty() { &[] } else { self.files };
        files.iter().copied().filter(move |file| wanted.matches(name_of(file)))
    }

    fn has_sign(&self, file: &Path, doubtful: &Doubtful) -> bool {
        let text = (self.text)(file);
        doubtful.signs.iter().any(|sign| text.contains(sign))
    }

    /// The ecosystems that have source here.
    fn ecosystems(&self) -> Vec<&'static Ecosystem> {
        let endings: BTreeSet<&str> = self.files.iter().map(|file| ending(file)).collect();
        let all = ecosystem::ALL.iter().copied();
        all.filter(|known| known.endings.iter().any(|ending| endings.contains(ending))).collect()
    }

    /// `list`, and each of the `candidates` that matches a file which the list does not.
    fn completed<'n>(
        &self,
        mut list: Vec<Pattern>,
        candidates: impl Iterator<Item = &'n str>,
    ) -> Vec<Pattern> {
        let listed = compiled(list.clone());
        let candidates = compiled(candidates.map(at_any_depth).collect());
        let missed =
            self.files.iter().filter(|file| candidates.matches(file) && !listed.matches(file));
        let needed = BTreeSet::from_iter(missed.filter_map(|file| candidates.first_match(file)));
        list.extend(needed.into_iter().cloned());
        list
    }
}

/// A policy's own list of tests, with the snapshots and unmistakable test files that it leaves out.
pub fn completed_tests(listing: Listing<'_>, given: &Patterns) -> Vec<Pattern> {
    let present = listing.ecosystems();
    let sure = general().chain(present).flat_map(|known| known.tests).copied();
    listing.completed(given.list().into(), sure)
}

/// The facts that hold whatever languages a repository has.
fn general() -> impl Iterator<Item = &'static Ecosystem> {
    ecosystem::ALL.iter().copied().filter(|known| known.endings.is_empty())
}

pub fn tests(listing: Listing<'_>) -> Vec<Pattern> {
    let present = listing.ecosystems();
    // A language's usual names are listed even if no file has one yet, since a patch may add the first.
    let usual = present.iter().flat_map(|known| known.usual_tests);
    let mut seen = BTreeSet::new();
    let named = TEST_FOLDERS.iter().chain(usual).filter(|name| seen.insert(**name));
    let folders = test_folders(listing, &present).into_iter().map(Pattern::literal);
    let list = named.map(|name| at_any_depth(name)).chain(folders).collect();

    let sure = general().chain(present.iter().copied()).flat_map(|known| known.tests);
    let others = sure.chain(general().flat_map(|known| known.usual_tests)).copied();
    let mut list = listing.completed(list, others);

    let listed = compiled(list.clone());
    for Ecosystem { possible_tests, .. } in present {
        let unlisted = listing.named(possible_tests).filter(|file| !listed.matches(file));
        list.extend(
            unlisted.filter(|file| listing.has_sign(file, possible_tests)).map(Pattern::literal),
        );
    }
    list
}

/// The folders whose name may mean tests, and whose place or contents bear that out.
fn test_folders<'a>(listing: Listing<'a>, present: &[&Ecosystem]) -> BTreeSet<&'a Path> {
    let apart = present.iter().filter(|known| !known.tests_beside_source);
    let test_names = AnyPart::new(
        apart.flat_map(|known| known.usual_tests.iter().chain(known.possible_tests.names)).copied(),
    );
    let holds_tests =
        |folder: &Path| listing.below(folder).iter().any(|file| test_names.matches(name_of(file)));
    let is_at_top = |folder: &Path| {
        let parent = folder.parent().unwrap_or(folder);
        parent.as_os_str().is_empty()
            || names(|known| known.projects).any(|name| listing.has(&parent.join(name)))
    };
    let holds_code = |folder| listing.below(folder).iter().any(|file| has_code_ending(file));

    let mut folders = BTreeSet::new();
    for siblings in listing.files.chunk_by(|one, other| split(one).0 == split(other).0) {
        folders.extend(siblings[0].ancestors().skip(1).filter(|folder| {
            is_named(folder, &LIKELY_TEST_FOLDERS) || is_named(folder, &DATA_FOLDERS)
        }));
    }
    folders.retain(|folder| {
        let is_covered = folder.ancestors().any(|above| is_named(above, &TEST_FOLDERS));
        let is_likely = is_named(folder, &LIKELY_TEST_FOLDERS);
        !is_covered
            && ((is_likely && (is_at_top(folder) || holds_tests(folder)))
                || (is_named(folder, &DATA_FOLDERS) && !holds_code(folder)))
    });
    folders
}

/// The manifests whose name an ordinary module may have.
pub fn manifests(listing: Listing<'_>) -> Vec<PathBuf> {
    let found = ecosystem::ALL.iter().flat_map(|known| {
        let doubtful = &known.possible_configuration;
        listing.named(doubtful).filter(move |file| listing.has_sign(file, doubtful))
    });
    found.map(Into::into).collect()
}

/// `files` are sorted.
pub fn source(files: &[&Path], is_test: impl Fn(&Path) -> bool) -> Vec<Pattern> {
    let (mut found, mut rest) = (BTreeSet::new(), files);
    while let Some(first) = rest.first() {
        let top = Path::new(first.iter().next().unwrap_or_default());
        let below;
        (below, rest) = rest.split_at(rest.partition_point(|file| file.starts_with(top)));
        if top.to_string_lossy().starts_with('.') || is_named(top, &NOT_SOURCE) {
            continue;
        }
        let holds_source =
            top != *first && (is_named(top, &["src", "lib"]) || is_named(top, &RESOURCE_FOLDERS));
        if below.iter().any(|file| (holds_source || is_code(file)) && !is_test(file)) {
            found.insert(match top == *first {
                true => Pattern::built_in(&format!("*.{}", ending(top))),
                false => Pattern::literal(top),
            });
            continue;
        }
        let folder = if top == *first {
            String::new()
        } else {
            format!("{}/**/", globset::escape(&top.to_string_lossy()))
        };
        let resources =
            below.iter().filter(|file| RESOURCES.contains(&ending(file)) && !is_test(file));
        let endings = BTreeSet::from_iter(resources.map(|file| ending(file)));
        found.extend(
            endings
                .iter()
                .filter_map(|ending| Pattern::try_from(format!("{folder}*.{ending}")).ok()),
        );
    }
    for (manifest, name) in ecosystem::all(|known| known.source_anywhere) {
        if files.binary_search(&Path::new(manifest)).is_ok() {
            found.remove(&Pattern::built_in(name));
            found.insert(at_any_depth(name));
        }
    }
    if found.is_empty() {
        found.insert(Pattern::built_in("src"));
    }
    found.into_iter().collect()
}

pub fn docs() -> Vec<Pattern> {
    DOCS.into_iter().chain(FORGE_PROSE).map(Pattern::built_in).collect()
}

#[cfg(test)]
mod tests;
