//! Works out a repository's path classes from its file names.

use std::collections::BTreeSet;
use std::path::Path;

use super::Pattern;
use super::classes::is_always_configuration;

/// Each language's file endings, and the names of its test files.
const LANGUAGES: [(&[&str], &[&str]); 5] = [
    (&["py", "pyi", "pyx"], &["test_*.py", "*_test.py", "tests.py"]),
    (&["rs"], &["tests.rs", "*_test.rs", "*_tests.rs"]),
    (&["go"], &["*_test.go"]),
    (
        &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"],
        &[
            "*.{test,spec,test-d}.*",
            "*[-_]test.{js,mjs,cjs,ts}",
            "test.{js,mjs,cjs,ts}",
            "test-*.{js,mjs,cjs,ts}",
            "{setupTests,jest.setup,vitest.setup}.*",
            "__tests__",
            "__mocks__",
            "__snapshots__",
            "__fixtures__",
        ],
    ),
    (
        &[
            "c", "h", "cc", "cpp", "hpp", "java", "kt", "rb", "php", "cs", "swift", "ex", "lua",
            "zig",
        ],
        &[],
    ),
];

/// Test folders wherever they are.
const TEST_FOLDERS: [&str; 2] = ["tests", "testdata"];
/// Test folders at the root, or where they hold test files. Elsewhere, these name library code.
const LIKELY_TEST_FOLDERS: [&str; 5] = ["test", "testing", "spec", "e2e", "fixtures"];
/// Top-level folders whose code is not the product's.
const NOT_SOURCE: [&str; 10] =
    ["docs", "doc", "scripts", "script", "ci", "hack", "dist", "build", "vendor", "third_party"];
const DOCS: [&str; 10] = [
    "docs",
    "doc",
    "*.md",
    "*.rst",
    "*.adoc",
    "{README,CHANGELOG,CHANGES,HISTORY,NEWS,AUTHORS,CONTRIBUTORS}*",
    "changelog.d",
    "{changelog,changes,news,newsfragments}",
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

fn is_code(path: &Path) -> bool {
    LANGUAGES.iter().any(|(endings, _)| endings.contains(&ending(path)))
        && !is_always_configuration(path)
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

fn looks_like_a_test(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("test_")
        || [".test.", ".spec.", "_spec.", "Test."].iter().any(|part| name.contains(part))
}

/// `files` are sorted.
pub fn tests(files: &[&Path]) -> Vec<Pattern> {
    let (mut folders, mut endings) = (BTreeSet::new(), BTreeSet::new());
    for siblings in files.chunk_by(|one, other| split(one).0 == split(other).0) {
        let above = siblings[0].ancestors().skip(1);
        for folder in above.filter(|folder| is_named(folder, &LIKELY_TEST_FOLDERS)) {
            let parent = folder.parent().unwrap_or(folder);
            let in_package = files.binary_search(&parent.join("package.json").as_path()).is_ok();
            if parent.as_os_str().is_empty()
                || in_package
                || siblings.iter().any(|file| looks_like_a_test(file))
            {
                folders.insert(folder);
            }
        }
        endings.extend(siblings.iter().map(|file| ending(file)));
    }
    folders.retain(|folder| !folder.ancestors().any(|above| is_named(above, &TEST_FOLDERS)));
    let present =
        LANGUAGES.iter().filter(|(known, _)| known.iter().any(|ending| endings.contains(ending)));
    let names = TEST_FOLDERS.iter().chain(present.flat_map(|(_, names)| *names));
    let named = names.map(|name| Pattern::built_in(&format!("**/{name}")));
    named.chain(folders.into_iter().map(Pattern::literal)).collect()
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
        let holds_source = top != *first && is_named(top, &["src", "lib"]);
        if below.iter().any(|file| (holds_source || is_code(file)) && !is_test(file)) {
            found.insert(match top == *first {
                true => Pattern::built_in(&format!("*.{}", ending(top))),
                false => Pattern::literal(top),
            });
        }
    }
    if files.binary_search(&Path::new("go.mod")).is_ok() {
        // A new Go package is a new folder anywhere.
        found.remove(&Pattern::built_in("*.go"));
        found.insert(Pattern::built_in("**/*.go"));
    }
    if found.is_empty() {
        found.insert(Pattern::built_in("src"));
    }
    found.into_iter().collect()
}

pub fn docs() -> Vec<Pattern> {
    DOCS.map(Pattern::built_in).into()
}
