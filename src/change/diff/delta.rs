//! The definitions in which two versions of one file differ. This is all that leaves the worker.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::model::{Definition, Divider, Part, Role, definitions, hashed, ignored_spans};
use super::structure::{PartKind, Usage};
use crate::change::confined::{Confined, Content, Limit, Question};
use crate::change::tree::Tree;

/// The most tokens in the changed definitions of one patch, which bounds the launcher's memory.
pub const MOST_TOKENS: usize = 1_000_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Delta {
    /// Those of the old version and of the new that the other lacks, or has in another form.
    pub changed: [Vec<Definition>; 2],
    /// The names that the unchanged definitions outside any type give.
    pub kept: BTreeMap<String, Origin>,
    /// The names that the unchanged definitions take from the file.
    pub used_by_kept: BTreeSet<String>,
    /// The first part of each definition that now loads in another order, where that may matter.
    pub reordered: Vec<Part>,
}

/// What a name stands for in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The dotted path of what is imported.
    Imported(String),
    /// The digest of the definition.
    Defined(u64),
}

impl Origin {
    pub fn of(definition: &Definition) -> Option<Self> {
        match &definition.role {
            _ if definition.owner.is_some() => None,
            Role::Import { target, .. } => Some(Self::Imported(target.clone())),
            Role::Function | Role::Declaration => Some(Self::Defined(definition.digest())),
            Role::Export | Role::Rest => None,
        }
    }
}

impl Delta {
    pub fn size(&self) -> usize {
        let parts = self.changed.iter().flatten().flat_map(|definition| &definition.parts);
        parts.map(|part| part.tokens.len() + 1).sum()
    }

    fn between(sides: [Vec<Definition>; 2]) -> Self {
        let digests = |side: usize| -> HashMap<u64, u64> {
            sides[side].iter().map(|found| (hashed(found.key()), found.digest())).collect()
        };
        let digests = [digests(0), digests(1)];
        let mut delta = Self { reordered: reordered(&sides), ..Self::default() };
        for (side, definitions) in sides.into_iter().enumerate() {
            for definition in definitions {
                let key = hashed(definition.key());
                if digests[0].get(&key) != digests[1].get(&key) {
                    delta.changed[side].extend(Some(definition).filter(|it| !it.parts.is_empty()));
                } else if side == 1 {
                    let origin = Origin::of(&definition);
                    delta.kept.extend(origin.map(|origin| (definition.name.clone(), origin)));
                    delta.used_by_kept.extend(definition.free_names().map(str::to_owned));
                }
            }
        }
        delta
    }
}

/// Whether its place gives it its meaning: a field, a variant, or one of Go's `iota` constants.
fn is_numbered(definition: &Definition) -> bool {
    let has_no_value = |part: &Part| {
        part.tokens.len() == 1 || part.tokens.iter().any(|token| token.text == "iota")
    };
    let is_in_a_type = definition.owner.as_ref().is_some_and(|it| !it.starts_with("impl "));
    definition.role == Role::Declaration
        && (is_in_a_type || definition.parts.iter().any(has_no_value))
}

/// Order matters among the statements that run on loading, the definitions with metadata, such as
/// routes, and the numbered ones. An import or a constant must stay on its side of each statement.
fn reordered(sides: &[Vec<Definition>; 2]) -> Vec<Part> {
    #[derive(Clone, Copy, PartialEq)]
    enum Order {
        Statement,
        Fixed,
        Free,
    }
    let [old, new] = sides.each_ref().map(|definitions| {
        let mut all = Vec::new();
        for definition in definitions.iter().filter(|found| !found.parts.is_empty()) {
            let order = match definition.role {
                Role::Rest => {
                    let steps = definition.parts.iter().filter(|part| part.kind == PartKind::Step);
                    all.extend(steps.map(|part| (part.digest(), Order::Statement, part)));
                    continue;
                }
                _ if definition.has_metadata() || is_numbered(definition) => Order::Fixed,
                Role::Function | Role::Export => continue,
                _ => Order::Free,
            };
            all.push((hashed(definition.key()), order, &definition.parts[0]));
        }
        all.sort_by_key(|(.., part)| part.node);
        all
    });
    // Only what each version has exactly once can be said to have moved.
    let mut counts = HashMap::<u64, [usize; 2]>::new();
    for (side, all) in [&old, &new].into_iter().enumerate() {
        all.iter().for_each(|(key, ..)| counts.entry(*key).or_default()[side] += 1);
    }
    let [old, new] = [old, new].map(|all| {
        let mut statements = 0;
        let common = all.into_iter().filter(|(key, ..)| counts[key] == [1, 1]);
        Vec::from_iter(common.map(|(key, order, part)| {
            statements += usize::from(order == Order::Statement);
            (key, order, statements, part)
        }))
    });
    let phases: HashMap<u64, usize> = old.iter().map(|(key, _, phase, _)| (*key, *phase)).collect();
    let crossed = new
        .iter()
        .filter(|(key, order, phase, _)| *order != Order::Statement && phases[key] != *phase);
    let mut moved = BTreeMap::from_iter(crossed.map(|(.., part)| (part.node, *part)));
    let [old, new] = [&old, &new]
        .map(|all| Vec::from_iter(all.iter().filter(|(_, order, ..)| *order == Order::Fixed)));
    let [before, after] = [&old, &new].map(|all| Vec::from_iter(all.iter().map(|entry| entry.0)));
    for operation in capture_diff_slices(Algorithm::Myers, &before, &after) {
        if operation.tag() != DiffTag::Equal {
            moved.extend(new[operation.new_range()].iter().map(|(.., part)| (part.node, *part)));
        }
    }
    moved.into_values().cloned().collect()
}

fn model(confined: Confined, path: &str, content: &[u8]) -> Result<Vec<Definition>, Limit> {
    let tree = Tree::within_limits(confined, path, content).unwrap_or(Err(Limit::Memory))?;
    let structure = tree.language.structure().ok_or(Limit::Memory)?;
    Ok(definitions(Divider::new(structure, &ignored_spans(tree.root())), tree.root()))
}

/// A version that does not exist is empty.
#[derive(Serialize, Deserialize)]
pub struct DeltaOf {
    pub path: String,
    pub versions: [Content; 2],
}

impl Question for DeltaOf {
    type Answer = Result<Delta, Limit>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let [old, new] = self.versions.each_ref().map(|side| model(confined, &self.path, side));
        let delta = Delta::between([old?, new?]);
        if delta.size() > MOST_TOKENS { Err(Limit::Size) } else { Ok(delta) }
    }
}

/// Whether loading a module does more than give names: it runs a statement, or registers something.
#[derive(Serialize, Deserialize)]
pub struct ActsOnLoading {
    pub path: String,
    pub content: Content,
}

impl Question for ActsOnLoading {
    type Answer = bool;

    fn answer(self, confined: Confined) -> bool {
        let acts = |definition: &Definition| match definition.role {
            Role::Rest => !definition.parts.is_empty(),
            _ if definition.owner.is_some() => false,
            Role::Function => definition.has_metadata(),
            _ => definition.usage == Usage::Implicit,
        };
        !model(confined, &self.path, &self.content).is_ok_and(|all| !all.iter().any(acts))
    }
}
