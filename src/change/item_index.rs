//! Look-ups among the items of a file, so that comparing two versions takes linear time.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

use super::item::{Item, Kind};

/// An item's name, and the names of the scopes around it.
pub type Place<'a> = (&'a str, &'a [String]);

pub fn place(item: &Item) -> Place<'_> {
    (&item.name, &item.scope.path)
}

pub fn grouped<K: Hash + Eq, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Vec<V>> {
    let mut groups: HashMap<K, Vec<V>> = HashMap::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

/// For each name, the items that use it.
pub fn users<'a>(items: impl Iterator<Item = &'a Item>) -> HashMap<&'a str, Vec<&'a Item>> {
    grouped(items.flat_map(|item| item.uses.iter().map(move |name| (name.as_str(), item))))
}

/// Those of `items`, which are in the order of the file, that start within `reach`.
pub fn within<'l, 'a>(items: &'l [&'a Item], reach: &Range<usize>) -> &'l [&'a Item] {
    let at = |offset| items.partition_point(|item| item.span.start < offset);
    &items[at(reach.start)..at(reach.end)]
}

/// The items that a patch left alone, in the order of the file. Doctests are left out, since no
/// other test code can reach them.
pub struct Unchanged<'a> {
    pub tests: Vec<&'a Item>,
    pub definitions: Vec<&'a Item>,
    users: HashMap<&'a str, Vec<&'a Item>>,
}

impl<'a> Unchanged<'a> {
    pub fn new(items: &[&'a Item]) -> Self {
        let mut items = items.to_vec();
        items.sort_by_key(|item| item.span.start);
        let of_kind = |kind| items.iter().copied().filter(|item| item.kind == kind).collect();
        Unchanged {
            tests: of_kind(Kind::Test),
            definitions: of_kind(Kind::Definition),
            users: users(items.iter().copied().filter(|item| item.kind != Kind::Doctest)),
        }
    }

    pub fn users(&self, name: &str) -> &[&'a Item] {
        self.users.get(name).map_or(&[], Vec::as_slice)
    }
}

/// What one version of a file imports.
pub struct Imports<'a> {
    names: HashSet<(&'a str, &'a str)>,
    globs: HashSet<&'a str>,
}

impl<'a> Imports<'a> {
    pub fn new(items: &'a [Item]) -> Self {
        let of_kind = |kind| items.iter().filter(move |item| item.kind == kind);
        Imports {
            names: of_kind(Kind::Import).map(|item| (&*item.name, &*item.shape)).collect(),
            globs: of_kind(Kind::Glob).map(|item| &*item.shape).collect(),
        }
    }

    /// Whether they give the name that `import` binds the same meaning.
    pub fn give(&self, import: &Item) -> bool {
        let module =
            import.shape.strip_suffix(&import.name).and_then(|rest| rest.strip_suffix('.'));
        self.names.contains(&(&*import.name, &*import.shape))
            || module.is_some_and(|module| self.globs.contains(module))
    }
}
