//! The cargo command that compiles code which the tests left out.

use std::collections::BTreeSet;

use super::Rust;
use super::attributes::{self, is_attribute};
use crate::change::building::{Compilation, Condition, Need, Subject, Toolchain};
use crate::change::documents::toml_manifest;
use crate::change::modules::{folders_around, inside};
use crate::change::tree::Node;
use crate::change::value::unquoted;

const MAX_NESTING: usize = 16;
const FEATURE: &str = "feature=";
/// What holds in a test build on any machine that the gate runs on, besides its architecture.
const HOST: &[&str] = &[
    "test",
    "debug_assertions",
    "unix",
    "true",
    "target_os=linux",
    "target_family=unix",
    "target_env=gnu",
    "target_endian=little",
    "target_pointer_width=64",
    "panic=unwind",
];

impl Toolchain for Rust {
    fn needs(&self, file: &Subject) -> Vec<Need> {
        let manifest =
            |folder| file.files.read(&inside(folder, "Cargo.toml")).map(|text| (folder, text));
        let Some((folder, manifest)) = folders_around(file.path).find_map(manifest) else {
            return Vec::from_iter(
                (!file.was_loaded).then(|| Need::Impossible("it is in no cargo package".into())),
            );
        };
        let targets = match file.path[folder.len()..].trim_start_matches('/').split('/').next() {
            Some("examples") => "--examples",
            Some("benches") => "--benches",
            _ => "--tests",
        };
        let build = |flags: &[&str]| {
            let words = ["cargo", "build", "--offline", "--quiet", "--message-format=short"];
            let words = words.iter().chain(flags).map(|&word| word.to_owned()).collect();
            Need::Compile(Compilation { folder: folder.to_owned(), words })
        };
        if !file.was_loaded {
            return vec![build(&[targets, "--all-features"])];
        }
        let manifest = toml_manifest(&*manifest);
        let has_all = file.suite.iter().any(|word| word == "--all-features");
        let need = |condition: &Condition| {
            let holds_with = |features: &[&str]| {
                let enabled = enabled(&manifest, features);
                condition.holds(&|flag| {
                    flag.strip_prefix(FEATURE).map_or(is_host(flag), |name| enabled.contains(name))
                })
            };
            let holds_with_all =
                condition.holds(&|flag| flag.starts_with(FEATURE) || is_host(flag));
            if if has_all { holds_with_all } else { holds_with(&["default"]) } {
                return None;
            }
            let choices = condition.choices(|flag| flag.starts_with(FEATURE));
            let choices: Vec<Vec<&str>> = choices
                .iter()
                .map(|flags| flags.iter().map(|flag| &flag[FEATURE.len()..]).collect())
                .collect();
            let added =
                choices.iter().find(|features| holds_with(&[&features[..], &["default"]].concat()));
            let flag = |features: &[&str]| format!("--features={}", features.join(","));
            Some(match (added, choices.iter().find(|features| holds_with(features))) {
                (Some(features), _) => build(&[targets, &flag(features)]),
                (None, Some(features)) => build(&["--no-default-features", &flag(features)]),
                (None, None) => Need::Impossible(condition.out_of_reach()),
            })
        };
        file.conditions.iter().filter_map(need).collect()
    }

    fn marks_a_condition(&self) -> Option<&'static str> {
        Some("cfg")
    }

    fn conditional_code<'t>(&self, root: Node<'t>) -> Vec<(Condition, Node<'t>)> {
        let mut parts: Vec<(Condition, Node)> = Vec::new();
        let mut open: Vec<(Condition, Node)> = Vec::new();
        for mark in
            root.walk().filter(|&node| is_attribute(node) && attributes::name(node) == "cfg")
        {
            let holder = mark.parent().filter(|holder| {
                attributes::is_inner(mark) || holder.is(&["match_arm", "field_initializer"])
            });
            let code = holder.or_else(|| {
                mark.after()
                    .find(|&next| next.is_named() && !next.is_comment() && !is_attribute(next))
            });
            let (Some(code), Some(list)) = (code, attributes::arguments(mark)) else { continue };
            while open.pop_if(|(_, outer)| !outer.contains(code)).is_some() {}
            open.push((Condition::All(conditions(list, MAX_NESTING)), code));
            parts.push((
                Condition::All(open.iter().map(|(condition, _)| condition.clone()).collect()),
                code,
            ));
        }
        parts
    }
}

fn is_host(flag: &str) -> bool {
    HOST.contains(&flag)
        || flag.starts_with("target_has_atomic")
        || flag.strip_prefix("target_arch=") == Some(std::env::consts::ARCH)
}

/// `features`, and those that they turn on.
fn enabled<'a>(manifest: &'a serde_json::Value, features: &[&'a str]) -> BTreeSet<&'a str> {
    let (mut pending, mut enabled) = (features.to_vec(), BTreeSet::new());
    while let Some(feature) = pending.pop() {
        let implied = manifest.get("features").and_then(|table| table.get(feature)?.as_array());
        if enabled.insert(feature) {
            pending.extend(
                implied.into_iter().flatten().filter_map(|name| name.as_str()?.split('/').next()),
            );
        }
    }
    enabled
}

/// The conditions in a parenthesised list.
fn conditions(list: Node, depth: usize) -> Vec<Condition> {
    let condition = |word: Node| match word.after().next() {
        Some(inner) if inner.kind() == "token_tree" && depth > 0 => {
            match (word.text(), conditions(inner, depth - 1)) {
                ("not", parts) => Condition::Not(Box::new(Condition::All(parts))),
                ("any", parts) => Condition::Any(parts),
                (_, parts) => Condition::All(parts),
            }
        }
        Some(sign) if sign.text() == "=" => Condition::Flag(format!(
            "{}={}",
            word.text(),
            sign.after().next().map_or("", |value| unquoted(value.text()))
        )),
        _ => Condition::Flag(word.text().to_owned()),
    };
    list.children()
        .filter(|node| node.is(&["identifier", "boolean_literal"]))
        .map(condition)
        .collect()
}
