//! Which definitions to call: the changed ones that are public, and the nearest callers of the rest.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::definitions::{Cause, Changed, fellows, handle, users};
use super::harness::Entry;
use super::index::{SourceIndex, mentions};
use super::invent::find_type;
use super::survey::{Definition, Form, Passing, Role, Shape};

pub const MOST_TARGETS: usize = 60;
const MOST_CALLERS: usize = 6;
const MOST_FELLOWS: usize = 3;
const FARTHEST: usize = 5;
const MOST_TYPES: usize = 16;
const MOST_HELPERS_OF_A_TYPE: usize = 24;

#[derive(Clone)]
pub struct Target {
    pub old: Entry,
    pub new: Entry,
    /// The changes that it may run, by their places in the list of them.
    pub reaches: BTreeSet<usize>,
    /// It was itself changed, or it is the only way to what was.
    pub is_primary: bool,
    /// It was chosen because the tests call it, and not for any known way to the changes.
    pub is_entry_point: bool,
    /// It is private, and is compared by itself only where its callers leave a change open.
    pub is_fallback: bool,
}

impl Target {
    /// That it could not be compared then says nothing of the change.
    pub fn is_a_last_resort(&self) -> bool {
        self.is_entry_point || self.is_fallback
    }
}

/// Whether every call of the old can be made of the new.
fn is_compatible(old: &Definition, new: &Definition) -> bool {
    let required = |of: &Definition| {
        let is_rest = |passing| matches!(passing, Passing::Rest | Passing::RestByName);
        of.parameters.iter().filter(|found| !found.is_optional && !is_rest(found.passing)).count()
    };
    old.role != Role::Link
        && required(new) <= old.parameters.len()
        && required(old) <= new.parameters.len()
}

pub fn paired(sources: &SourceIndex<'_>, new: &Entry) -> Option<Target> {
    let old = sources.before(&new.path, &new.definition)?;
    is_compatible(&old.definition, &new.definition).then(|| Target {
        old,
        new: new.clone(),
        reaches: BTreeSet::new(),
        is_primary: false,
        is_entry_point: false,
        is_fallback: false,
    })
}

pub fn public(sources: &SourceIndex<'_>, new: &Entry) -> Option<Target> {
    paired(sources, new)
        .filter(|target| target.old.definition.is_public && new.definition.is_public)
}

/// Also returns the changes that there was no room for, by their places in the list of them.
pub fn find(
    sources: &mut SourceIndex<'_>,
    changes: &[Changed],
) -> Result<(Vec<Target>, BTreeSet<usize>)> {
    let edited: BTreeSet<String> = changes
        .iter()
        .filter(|change| change.cause == Cause::Edited)
        .map(|change| change.entry().id())
        .collect();
    let mut all: Vec<Target> = Vec::new();
    for (index, change) in changes.iter().enumerate().take(8 * MOST_TARGETS) {
        for mut target in ways_to(sources, change, &edited)? {
            target.is_primary &= change.cause != Cause::Surroundings;
            let at = all.iter().position(|known| known.new.id() == target.new.id());
            let at = at.unwrap_or_else(|| {
                all.push(target.clone());
                all.len() - 1
            });
            all[at].reaches.insert(index);
            all[at].is_primary |= target.is_primary;
        }
    }
    all.sort_by_key(|it| (it.is_fallback, !it.is_primary, !edited.contains(&it.new.id())));
    let dropped = all.split_off(all.len().min(MOST_TARGETS)).into_iter().filter(|it| it.is_primary);
    let mut left_out = BTreeSet::from_iter(dropped.flat_map(|target| target.reaches));
    // One target of its own is enough for a change.
    left_out.retain(|at| !all.iter().any(|it| it.is_primary && it.reaches.contains(at)));
    left_out.extend(8 * MOST_TARGETS..changes.len());
    Ok((all, left_out))
}

fn ways_to(
    sources: &mut SourceIndex<'_>,
    change: &Changed,
    edited: &BTreeSet<String>,
) -> Result<Vec<Target>> {
    let (entry, primary) = (change.entry(), |target| Target { is_primary: true, ..target });
    let is_constant = entry.definition.role == Role::Constant;
    let itself = change.new.as_ref().and_then(|new| public(sources, new)).filter(|_| !is_constant);
    if change.cause == Cause::Surroundings {
        return Ok(Vec::from_iter(itself));
    }
    let mut found = Vec::from_iter(itself.map(primary));
    if found.is_empty() {
        found = callers(sources, entry)?.into_iter().map(primary).collect();
        // An unchanged user relies on it as it was. Edited ones may have changed along with it.
        let users = users(sources, entry);
        let is_relied_on = users
            .iter()
            .any(|user| !edited.contains(&user.id()) && user.definition.role != Role::Link);
        let is_left_alone = users.iter().all(|user| !edited.contains(&user.id()));
        // One that is public and has no user here is there for users elsewhere.
        let is_offered = entry.definition.is_public && users.is_empty();
        let is_compared = match is_constant {
            true => is_relied_on && change.renumbered_type().is_none() || is_offered,
            false => is_left_alone,
        };
        let is_fallback = !is_constant && !found.is_empty();
        let itself = change.new.as_ref().and_then(|new| paired(sources, new));
        found
            .extend(itself.filter(|_| is_compared).map(|it| Target { is_fallback, ..primary(it) }));
    } else if entry.definition.owner.is_some() {
        // Callers may be able to make a receiver that nothing else can.
        found.extend(users(sources, entry).iter().filter_map(|user| public(sources, user)).take(2));
    }
    if change.old.is_some() || entry.definition.is_implicit {
        let fellows = fellows(sources, entry);
        found
            .extend(fellows.iter().filter_map(|fellow| public(sources, fellow)).take(MOST_FELLOWS));
    }
    Ok(found)
}

/// The nearest public functions through which `used` can run.
fn callers(sources: &mut SourceIndex<'_>, used: &Entry) -> Result<Vec<Target>> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::from([used.id()]));
    let mut frontier = vec![used.clone()];
    for _ in 0..FARTHEST {
        let names: Vec<&str> = frontier.iter().map(|entry| handle(&entry.definition)).collect();
        // An import's own users are in its own file.
        if frontier
            .iter()
            .any(|entry| entry.definition.role != Role::Link || entry.definition.is_public)
        {
            sources.load_where(|_, text| names.iter().any(|name| mentions(text, name)))?;
        }
        let next: Vec<Entry> = frontier.iter().flat_map(|entry| users(sources, entry)).collect();
        frontier.clear();
        for user in next.into_iter().filter(|user| seen.insert(user.id())) {
            match public(sources, &user).filter(|_| user.definition.role != Role::Constant) {
                Some(target) => found.push(target),
                None => frontier.push(user),
            }
        }
        frontier.truncate(20);
        if found.len() >= MOST_CALLERS || frontier.is_empty() {
            break;
        }
    }
    found.truncate(MOST_CALLERS);
    Ok(found)
}

/// What makes and changes values of the types that these take. The surveys that it needs are loaded.
pub fn helpers(sources: &mut SourceIndex<'_>, entries: &[&Entry]) -> Result<Vec<Target>> {
    if sources.harness.needs_neighbours() {
        sources.load_where(|path, _| {
            entries.iter().any(|entry| entry.path.parent() == path.parent())
        })?;
    }
    let mut wanted = Vec::new();
    for entry in entries {
        wanted.extend(
            types_taken(&entry.definition).into_iter().map(|name| (name, entry.path.clone())),
        );
    }
    let (mut done, mut found) = (BTreeSet::new(), BTreeMap::new());
    while !wanted.is_empty() && done.len() < MOST_TYPES {
        let (name, from) = wanted.remove(0);
        if !done.insert(name.clone()) {
            continue;
        }
        if find_type(&sources.new, &name, &from).is_none() {
            let heads = ["class", "type", "struct", "enum", "interface"]
                .map(|word| format!("{word} {name}"));
            sources.load_where(|_, text| heads.iter().any(|head| mentions(text, head)))?;
        }
        let Some((path, defined)) = find_type(&sources.new, &name, &from) else { continue };
        let mut more = defined.bases.clone();
        match &defined.form {
            Form::Record(fields) => {
                fields.iter().for_each(|field| names_in(&field.shape, &mut more))
            }
            Form::Enum(cases) => {
                cases
                    .iter()
                    .flat_map(|case| &case.1)
                    .for_each(|field| names_in(&field.shape, &mut more));
            }
            Form::Alias(shape) => names_in(shape, &mut more),
            Form::Class(_) => {}
        }
        let mut its: Vec<_> = sources
            .definitions()
            .filter(|(file, found)| {
                let is_method = found.role == Role::Method && found.owner.as_ref() == Some(&name);
                file.parent() == path.parent()
                    && (found.makes(&name) || is_method && !found.is_implicit)
            })
            .collect();
        its.sort_by_key(|(_, found)| found.role == Role::Method);
        let its = its
            .into_iter()
            .map(|(file, found)| Entry { path: file.clone(), definition: found.clone() });
        let usable = |entry: Entry| match entry.definition.role {
            Role::Constructor => paired(sources, &entry),
            _ => public(sources, &entry),
        };
        for helper in its.filter_map(usable).take(MOST_HELPERS_OF_A_TYPE) {
            if helper.new.definition.role != Role::Method {
                more.extend(types_taken(&helper.new.definition));
            }
            found.insert(helper.new.id(), helper);
        }
        wanted.extend(more.into_iter().map(|name| (name, path.to_owned())));
    }
    found.retain(|id, _| entries.iter().all(|entry| entry.id() != *id));
    Ok(found.into_values().collect())
}

fn types_taken(definition: &Definition) -> Vec<String> {
    let mut names =
        Vec::from_iter(definition.owner.clone().filter(|_| definition.role == Role::Method));
    definition.parameters.iter().for_each(|parameter| names_in(&parameter.shape, &mut names));
    names
}

fn names_in(shape: &Shape, names: &mut Vec<String>) {
    match shape {
        Shape::Named(name) => names.push(name.clone()),
        Shape::Seq { of, .. } | Shape::Set { of, .. } | Shape::Callback { returns: of } => {
            names_in(of, names)
        }
        Shape::Map { keys, values, .. } => [keys, values].iter().for_each(|of| names_in(of, names)),
        Shape::Fixed { of, .. } | Shape::Either(of) => of.iter().for_each(|of| names_in(of, names)),
        Shape::Keyed { fields, .. } => fields.iter().for_each(|field| names_in(&field.1, names)),
        _ => {}
    }
}
