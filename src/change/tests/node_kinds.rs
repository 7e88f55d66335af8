//! A grammar that renames a kind of node would turn off every rule that names it, in silence.

use std::fs;
use std::path::{Path, PathBuf};

use crate::change::language;

/// The name of each language's folder or file, and the endings that have a grammar each.
const LANGUAGES: &[(&str, &[&str])] = &[
    ("python", &["py"]),
    ("javascript", &["js", "ts", "tsx"]),
    ("go", &["go"]),
    ("rust", &["rs"]),
    ("java", &["java"]),
    ("ruby", &["rb"]),
    ("php", &["php"]),
    ("c", &["c"]),
];
/// A string in snake case that ends in one of these words is taken for a kind of node.
const LAST_WORDS: &str = "annotation argument assignment attribute block body case clause content \
    declaration declarator definition element expression fragment identifier import invocation item \
    list literal modifier operator parameter parameters pattern signature spec specifier splat \
    statement substitution tree type";
/// The end of several kinds, and the name of a Rust attribute.
const NOT_KINDS: &[&str] = &["integer_literal", "test_case"];

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        paths.filter(|path| !matches!(path.file_stem().unwrap().to_str(), Some("tests" | "kit")));
    paths.flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] }).collect()
}

fn looks_like_a_kind(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_lowercase() || c == '_')
        && text.rsplit_once('_').is_some_and(|(start, last)| {
            !start.is_empty() && LAST_WORDS.split_whitespace().any(|word| word == last)
        })
}

#[test]
fn every_kind_of_node_that_the_source_names_is_in_its_grammar() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files =
        ["change", "compare", "lang"].iter().flat_map(|module| source_files(&source.join(module)));
    let (mut checked, mut unknown) = (0, Vec::new());
    for file in files.filter(|file| file.extension().is_some_and(|ending| ending == "rs")) {
        let module = file.strip_prefix(&source).unwrap().with_extension("");
        let own = LANGUAGES.iter().find(|(name, _)| module.iter().any(|part| part == *name));
        // A file that is shared may name a kind of any language.
        let endings = own.map_or(LANGUAGES, std::slice::from_ref).iter().flat_map(|(_, all)| *all);
        let grammars =
            Vec::from_iter(endings.map(|ending| language::of(&format!(".{ending}")).unwrap().1));
        let text = fs::read_to_string(&file).unwrap();
        for kind in text.split('"').filter(|piece| looks_like_a_kind(piece)) {
            let is_known = grammars.iter().any(|grammar| {
                grammar.id_for_node_kind(kind, true) != 0
                    || grammar.field_id_for_name(kind).is_some()
            });
            checked += 1;
            unknown.extend(
                (!is_known && !NOT_KINDS.contains(&kind))
                    .then(|| (module.clone(), kind.to_owned())),
            );
        }
    }
    assert!(checked > 500, "only {checked} names were found");
    assert!(unknown.is_empty(), "{unknown:#?}");
}
