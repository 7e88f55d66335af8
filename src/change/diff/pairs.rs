//! Which definition of the old version became which of the new: under the same name, under another,
//! or in another file.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::delta::{Delta, Origin};
use super::model::{Definition, Part, Role};
use super::structure::Usage;
use super::tokens::TokenKind;

/// A file of code that the patch changes.
pub struct File {
    pub path: String,
    /// Whether the old version has it, and the new.
    pub exists: [bool; 2],
    pub delta: Delta,
    /// The names that only the new version uses without binding them.
    pub unbound: BTreeMap<String, usize>,
}

/// A changed definition, and the index of its file.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: usize,
    pub definition: &'a Definition,
}

/// The new name of each renamed definition, by its old one.
pub type Renames<'a> = HashMap<&'a str, &'a str>;

#[derive(Default)]
pub struct Pairs<'a> {
    pub pairs: Vec<[Place<'a>; 2]>,
    pub removed: Vec<Place<'a>>,
    pub added: Vec<Place<'a>>,
    pub renames: Renames<'a>,
    /// The names of the definitions that are now in another file.
    pub relocated: BTreeSet<&'a str>,
}

impl File {
    /// Whether the version that lacks this definition, `side`, takes its name from the file.
    pub fn relies_on(&self, side: usize, definition: &Definition) -> bool {
        let uses_it = |other: &Definition| other.free_names().any(|name| name == definition.name);
        definition.role != Role::Export
            && (self.delta.used_by_kept.contains(&definition.name)
                || self.delta.changed[side].iter().any(uses_it))
    }

    fn origin(&self, side: usize, name: &str) -> Option<Origin> {
        let changed = self.delta.changed[side].iter().filter(|found| found.name == name);
        self.delta.kept.get(name).cloned().or_else(|| changed.filter_map(Origin::of).next())
    }
}

/// Whether two dotted paths name the same thing, though one may be relative.
pub fn is_same_target(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|path| path.rsplit(['.', '/']).filter(|it| !it.is_empty()));
    let is_relative = |name: &&str| matches!(*name, "crate" | "super");
    let mut names =
        one.zip(other).take_while(|(one, other)| !is_relative(one) && !is_relative(other));
    names.all(|(one, other)| one == other)
}

impl<'a> Pairs<'a> {
    /// `is_still_named` says whether anything refers to a definition by its old name or place.
    pub fn of(files: &'a [File], is_still_named: &dyn Fn(Place<'_>, bool) -> bool) -> Self {
        let mut all = Self::default();
        for (file, File { delta, .. }) in files.iter().enumerate() {
            let [old, new] = &delta.changed;
            let place = |definition| Place { file, definition };
            let mut unpaired: BTreeMap<_, _> = new.iter().map(|it| (it.key(), it)).collect();
            for definition in old {
                match unpaired.remove(&definition.key()) {
                    Some(new) => all.pairs.push([place(definition), place(new)]),
                    None => all.removed.push(place(definition)),
                }
            }
            all.added.extend(new.iter().filter(|it| unpaired.contains_key(&it.key())).map(place));
        }
        let mut moves = all.candidates(files);
        moves.retain(|&[old, new]| !is_still_named(old, is_renamed([old, new])));
        // A move that fails takes its new name with it, which can make others fail.
        loop {
            let words =
                |[old, new]: &[Place<'a>; 2]| (old.definition.word(), new.definition.word());
            all.renames = moves.iter().map(words).filter(|(old, new)| old != new).collect();
            let far = moves.iter().filter(|[old, new]| old.file != new.file);
            all.relocated = far.map(|pair| words(pair).1).collect();
            let count = moves.len();
            moves.retain(|&pair| {
                all.keeps_its_surroundings(files, pair)
                    && (!is_renamed(pair) || all.is_equivalent(pair))
            });
            if moves.len() == count {
                break;
            }
        }
        let address = |place: &Place<'_>| std::ptr::from_ref(place.definition);
        let taken = BTreeSet::from_iter(moves.iter().flatten().map(address));
        all.removed.retain(|place| !taken.contains(&address(place)));
        all.added.retain(|place| !taken.contains(&address(place)));
        all.pairs.extend(moves);
        all
    }

    /// For each removed definition, an added one of its name, or else one that reads like it.
    /// Several copies may become one.
    fn candidates(&self, files: &[File]) -> Vec<[Place<'a>; 2]> {
        // The rest of a file moves only with the file.
        let can_move = |place: &&Place<'a>, other_side: usize| match place.definition.role {
            Role::Rest => !files[place.file].exists[other_side],
            _ => !place.definition.is_binding(),
        };
        let (mut by_name, mut by_skeleton) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for new in self.added.iter().filter(|place| can_move(place, 0)) {
            by_name.entry(&new.definition.name).or_insert(*new);
            by_skeleton.entry(new.definition.skeleton()).or_default().push(*new);
        }
        let removed = Vec::from_iter(self.removed.iter().filter(|place| can_move(place, 1)));
        let old_names = BTreeSet::from_iter(removed.iter().map(|old| &old.definition.name));
        let mut taken = BTreeSet::new();
        let partner = |old: &Place<'a>| {
            let Definition { name, usage, .. } = old.definition;
            if let Some(new) = by_name.get(name) {
                return Some([*old, *new]);
            }
            let mut alike = by_skeleton.get(&old.definition.skeleton())?.iter().copied();
            // A member keeps its own name when its type is renamed.
            let namesake = alike.clone().find(|new| new.definition.word() == old.definition.word());
            let is_free = |new: &Place<'a>| {
                !old_names.contains(&new.definition.name)
                    && !files[new.file].delta.used_by_kept.contains(new.definition.word())
                    && new.definition.usage != Usage::Implicit
                    && !taken.contains(&new.definition.name)
            };
            let may_be_renamed = *usage != Usage::Implicit && !old.definition.has_metadata();
            let new = namesake.or_else(|| alike.clone().find(is_free).filter(|_| may_be_renamed));
            let new = new.or_else(|| {
                alike.next().filter(|it| may_be_renamed && taken.contains(&it.definition.name))
            })?;
            taken.insert(&new.definition.name);
            Some([*old, new])
        };
        removed.into_iter().filter_map(partner).collect()
    }

    /// Whether the names that a definition uses mean in its new file what they meant in its old one.
    fn keeps_its_surroundings(&self, files: &[File], [old, new]: [Place<'_>; 2]) -> bool {
        let (from, to) = (&files[old.file], &files[new.file]);
        let is_kept = |name: &str| match (from.origin(0, name), to.origin(1, name)) {
            _ if to.unbound.contains_key(name) => false,
            (Some(Origin::Imported(one)), Some(Origin::Imported(other))) => {
                is_same_target(&one, &other) || self.relocated.contains(name)
            }
            // A definition that the patch changes has evidence of its own.
            (Some(one), Some(other @ Origin::Defined(_))) if to.delta.kept.contains_key(name) => {
                one == other || matches!(one, Origin::Imported(_))
            }
            _ => true,
        };
        let owners = [old, new].map(|place| place.definition.owner.as_deref().unwrap_or_default());
        let is_same_type = owners[0] == owners[1]
            || owners[0].rsplit(' ').next().and_then(|it| self.renames.get(it)).copied()
                == owners[1].rsplit(' ').next();
        is_same_type && (old.file == new.file || new.definition.free_names().all(is_kept))
    }

    /// Whether two definitions are the same but for renamed definitions and local variables.
    pub fn is_equivalent(&self, [old, new]: [Place<'_>; 2]) -> bool {
        let (old, new) = (old.definition, new.definition);
        let is_local =
            |one: &str, other: &str| old.locals.contains(one) && new.locals.contains(other);
        old.edges == new.edges && self.are_alike(old.parts.iter(), new.parts.iter(), &is_local)
    }

    /// Whether the parts differ only by renamed definitions, and by variables that `may_be_renamed`.
    pub fn are_alike<'p>(
        &self,
        old: impl ExactSizeIterator<Item = &'p Part>,
        new: impl ExactSizeIterator<Item = &'p Part>,
        may_be_renamed: &dyn Fn(&str, &str) -> bool,
    ) -> bool {
        let (mut forward, mut backward) = (HashMap::new(), HashMap::new());
        let mut is_alike = |(old, new): (&'p Part, &'p Part)| {
            let mut tokens = old.tokens.iter().zip(&new.tokens);
            (old.syntax, old.tokens.len()) == (new.syntax, new.tokens.len())
                && tokens.all(|(old, new)| {
                    let (one, other) = (old.text.as_str(), new.text.as_str());
                    let is_same = one == other || self.renames.get(one) == Some(&other);
                    // Two variables must not become one, nor one two.
                    let mut is_one_to_one = || {
                        *forward.entry(one).or_insert(other) == other
                            && *backward.entry(other).or_insert(one) == one
                    };
                    old.kind == new.kind
                        && match old.kind {
                            TokenKind::Variable => {
                                (is_same || may_be_renamed(one, other)) && is_one_to_one()
                            }
                            TokenKind::Shorthand => one == other && is_one_to_one(),
                            TokenKind::Member => is_same,
                            TokenKind::Literal | TokenKind::Mark => one == other,
                        }
                })
        };
        old.len() == new.len() && old.zip(new).all(&mut is_alike)
    }
}

fn is_renamed([old, new]: [Place<'_>; 2]) -> bool {
    old.definition.word() != new.definition.word()
}
