//! The public functions that the tests call most.
//!
//! Some changed code takes what only the rest of the program can make, such as a parsed tree. It is
//! compared from where the tests come in, where the arguments are plain.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::harness::Entry;
use super::index::{SourceIndex, mentions};
use super::survey::Role;
use super::targets::{self, Target};

const MOST_NAMES: usize = 60;
const MOST_OF_EACH: [(Role, usize); 2] = [(Role::Function, 4), (Role::Method, 2)];

/// Each may run any of the `open` changes. Those that were `tried` already are left out.
pub fn find(
    sources: &mut SourceIndex<'_>,
    open: &BTreeSet<usize>,
    tried: &BTreeSet<String>,
) -> Result<Vec<Target>> {
    let names = most_called(sources.tests().iter().map(|(_, text)| text.as_str()));
    let heads = ["def", "function", "const", "func", "fn"];
    let heads: Vec<String> =
        names.iter().flat_map(|name| heads.map(|word| format!("{word} {name}"))).collect();
    sources.load_where(|_, text| heads.iter().any(|head| mentions(text, head)))?;

    let mut found = Vec::new();
    for (role, most) in MOST_OF_EACH {
        let named =
            |name| sources.definitions().filter(move |(_, found)| found.last_name() == name);
        let usable = names
            .iter()
            .flat_map(named)
            .filter(|(_, found)| found.role == role && !found.parameters.is_empty())
            .map(|(path, found)| Entry { path: path.clone(), definition: found.clone() })
            .filter(|entry| !tried.contains(&entry.id()));
        found.extend(usable.filter_map(|entry| targets::public(sources, &entry)).take(most));
    }
    let entrance =
        |target| Target { reaches: open.clone(), is_primary: true, is_entry_point: true, ..target };
    Ok(found.into_iter().map(entrance).collect())
}

/// The names that stand before an opening bracket, the commonest first.
fn most_called<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for before in texts.flat_map(|text| text.split_inclusive('(')) {
        let mut words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').skip(1);
        if let Some(name) = words.next().filter(|name| !name.is_empty() && before.ends_with('(')) {
            *counts.entry(name).or_default() += 1;
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter().take(MOST_NAMES).map(|(name, _)| name.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_ranked_by_their_calls() {
        let texts = ["lib.parse(a)\nsplit((é), parse(b)) tail", "parse(split_all(c), split(d))"];
        assert_eq!(most_called(texts.into_iter()), ["parse", "split", "split_all"]);
    }
}
