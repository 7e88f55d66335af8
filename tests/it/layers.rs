//! The shape of the source, as `docs/architecture.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each Rust file of the product, by its path below `src`, without its comments and tests.
fn sources() -> BTreeMap<PathBuf, String> {
    let (src, mut all) = (Path::new(ROOT).join("src"), BTreeMap::new());
    let mut pending = vec![src.clone()];
    while let Some(path) = pending.pop() {
        let is_aside = ["kit", "tests", "rule_tests"].iter().any(|name| path.ends_with(name));
        if path.is_dir() && !is_aside {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let code = product.lines().filter(|line| !line.trim_start().starts_with("//"));
            all.insert(
                path.strip_prefix(&src).unwrap().into(),
                code.collect::<Vec<_>>().join("\n"),
            );
        }
    }
    all
}

fn module(path: &Path) -> String {
    path.with_extension("").iter().next().unwrap().to_str().unwrap().into()
}

/// The names that follow `start`, such as `crate::`, whether alone or in braces.
fn named_after(start: &str, code: &str) -> BTreeSet<String> {
    let word = |text: &str| {
        text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
    };
    let names = code.split(start).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').map(word).collect(),
        None => vec![word(rest)],
    });
    names.collect()
}

#[test]
fn each_module_uses_only_those_below_it() {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap();
    let table = page.split("## Modules").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let layers: Vec<&str> = ["main"].into_iter().chain(rows).collect();
    let place = |name: &str| layers.iter().position(|layer| *layer == name);
    for (path, code) in sources() {
        let own = place(&module(&path)).unwrap_or_else(|| panic!("{path:?} is in no layer"));
        // The list of languages is the one thing that the modules below `lang` take from it.
        let code = code.replace("crate::lang::ALL", "").replace("crate::lang::of(", "");
        let above = named_after("crate::", &code)
            .into_iter()
            .find(|name| place(name).is_some_and(|used| used < own));
        assert_eq!(above, None, "{path:?} uses a module above it");
    }
}

#[test]
fn the_files_of_the_gate_import_each_other_in_no_circle() {
    let files = sources().into_iter().filter(|(path, _)| path.parent() == Some("gate".as_ref()));
    let name = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let uses = |code: &str| &named_after("super::", code) | &named_after("crate::gate::", code);
    let mut left: BTreeMap<_, _> = files.map(|(path, code)| (name(&path), uses(&code))).collect();
    assert!(left["run"].contains("evidence"));
    while let Some(leaf) =
        left.keys().find(|file| !left[*file].iter().any(|used| left.contains_key(used)))
    {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn only_the_judge_makes_reasons() {
    let makers = ["new", "rejection", "review", "refusal", "note"].map(String::from).into();
    for (path, code) in sources().iter().filter(|(path, _)| module(path) != "judge") {
        assert!(named_after("Reason::", code).is_disjoint(&makers), "{path:?} makes a reason");
    }
}
