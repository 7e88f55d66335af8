//! Lists the changes to code, and settles those that need not be run.

mod unpaired;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::hunks::{Hunk, hunks};
use super::limits::Limits;
use super::model::{Definition, Part, Role};
use super::pairs::{File, Pairs, Place, is_same_target};
use super::references::{References, Repository, stem};
use super::safeguards::Safeguards;
use super::structure::{PartKind, Usage};
use super::subtle::Words;
use super::tokens::{Operand, TokenKind, is_logging};
use super::{Anchor, Basis, Change, Edit, Kind, Side};
use crate::change::nature::is_version_bump;

const SIDES: [Side; 2] = [Side::Old, Side::New];

struct List<'a> {
    files: &'a [File],
    pairs: &'a Pairs<'a>,
    references: &'a References<'a>,
    changes: Vec<Change>,
    /// The file of each change.
    file_of: Vec<usize>,
    hunks: usize,
    /// For each side and name, the changes that use it.
    users: HashMap<(usize, &'a str), Vec<usize>>,
    /// For each side, file and definition, the change that its others follow.
    heads: HashMap<(usize, usize, &'a str), usize>,
    /// For each side, the digests of the changed statements, each with its change.
    statements: [Vec<(u64, usize)>; 2],
    words: Words<'a>,
    safeguards: Safeguards,
    limits: Limits<'a>,
    /// Every name in the new versions of the changed definitions.
    new_names: HashSet<&'a str>,
}

/// The changes of each file are in no particular order.
pub fn changes(files: &[File], repository: &Repository<'_>) -> Vec<Change> {
    let mut wanted = BTreeSet::new();
    for file in files {
        wanted.extend(file.delta.changed[0].iter().map(|old| old.word().to_owned()));
        wanted.insert(stem(&file.path).into());
    }
    let references = &References::new(repository, wanted);
    let pairs = &Pairs::of(files, &|Place { file, definition }, is_renamed| {
        let path = &files[file].path;
        let is_used_here = || {
            let others = files.iter().flat_map(|file| &file.delta.changed[0]);
            let parts =
                others.filter(|other| other.name != definition.name).flat_map(|it| &it.parts);
            parts.flat_map(Part::names).any(|name| name == definition.word())
        };
        match is_renamed {
            true if definition.usage == Usage::Public && !is_used_here() => true,
            true => {
                files[file].relies_on(1, definition)
                    || references.to_name(path, definition).is_some()
            }
            false => references.to_place(path, definition).is_some(),
        }
    });
    let (changes, file_of, hunks, users, heads, statements) = Default::default();
    let new_parts = files.iter().flat_map(|file| &file.delta.changed[1]).flat_map(|it| &it.parts);
    let mut list = List {
        files,
        pairs,
        references,
        changes,
        file_of,
        hunks,
        users,
        heads,
        statements,
        words: Words::new(pairs),
        safeguards: Safeguards::default(),
        limits: Limits::default(),
        new_names: new_parts.flat_map(Part::names).collect(),
    };
    pairs.pairs.iter().for_each(|&pair| list.pair(pair));
    let paired = list.changes.len();
    let alone = [&pairs.removed, &pairs.added].into_iter().enumerate();
    let alone = alone.flat_map(|(side, places)| places.iter().map(move |&place| (side, place)));
    let listed = Vec::from_iter(alone.map(|(side, place)| (side, place, list.whole(side, place))));
    for (side, place, changes) in listed {
        match side {
            0 => list.settle_removed(place, changes),
            _ => list.settle_added(place, changes),
        }
    }
    list.add_restated_limits(paired);
    list.whole_files();
    list.mark_transplants_and_lost_refusals();
    list.words.mark_subtle_edits(&mut list.changes);
    list.safeguards.mark(&mut list.changes);
    list.changes
}

fn kind_of(part: &Part) -> Kind {
    match part.kind {
        PartKind::Step => Kind::Statement,
        _ if part.is_broken && part.kind == PartKind::Declaration => Kind::Unreadable,
        _ if part.is_metadata => Kind::Metadata,
        _ => Kind::Declaration,
    }
}

/// Where the probe for the part at `index` goes.
fn anchor(definition: &Definition, index: usize) -> Option<Anchor> {
    let is_step = |part: &&Part| part.kind == PartKind::Step;
    let (before, rest) = definition.parts.split_at(index);
    match rest[0].kind {
        PartKind::Step => Some(Anchor::Statement(rest[0].node)),
        _ if rest[0].is_metadata => None,
        PartKind::Signature | PartKind::Heading | PartKind::Decorator
            if let Some(step) = rest.iter().find(is_step).or(before.iter().rfind(is_step)) =>
        {
            Some(Anchor::Next(step.node))
        }
        _ if definition.role == Role::Rest => None,
        _ => Some(Anchor::Users(definition.word().into())),
    }
}

impl<'a> List<'a> {
    fn new_hunk(&mut self) -> usize {
        self.hunks += 1;
        self.hunks
    }

    /// Adds an open change for one part, to the latest hunk.
    fn add(&mut self, side: usize, place: Place<'a>, index: usize, edit: Edit) -> usize {
        let (number, part) = (self.changes.len(), &place.definition.parts[index]);
        let path = &self.files[place.file].path;
        let kind = kind_of(part);
        self.changes.push(Change {
            lines: part.lines.clone(),
            definition: place.definition.name.clone(),
            hunk: self.hunks,
            edit,
            anchor: anchor(place.definition, index),
            is_refusal: part.is_refusal,
            is_logging: kind == Kind::Statement
                && part.text.split_once('(').is_some_and(|(callee, _)| is_logging(callee)),
            remark: (kind == Kind::Unreadable).then(|| "the grammar cannot read it".into()),
            ..Change::of_file(path, SIDES[side], kind, &part.text)
        });
        self.file_of.push(place.file);
        self.note_uses(side, place, part, number);
        self.words.note(&self.changes[number], place.definition, part);
        self.safeguards.note(&self.changes[number], part);
        self.limits.note(side, number, part);
        self.statements[side].extend((kind == Kind::Statement).then(|| (part.digest(), number)));
        number
    }

    /// A constant that declares a name does not use it, or two namesakes would vouch for each other.
    fn note_uses(&mut self, side: usize, place: Place<'a>, part: &'a Part, change: usize) {
        let Definition { role, usage, .. } = place.definition;
        let is_constant = (role, usage) == (&Role::Declaration, &Usage::Public);
        let declared = is_constant.then(|| place.definition.word());
        for name in part.names().filter(|name| Some(*name) != declared) {
            let users = self.users.entry((side, name)).or_default();
            users.extend((users.last() != Some(&change)).then_some(change));
        }
    }

    /// Adds one change that stands for all of a definition.
    fn add_settled(&mut self, side: usize, place: Place<'a>, basis: Basis) {
        let Definition { name, parts, .. } = place.definition;
        let first = parts.iter().position(|part| part.kind != PartKind::Decorator);
        let number = self.add(side, place, first.unwrap_or_default(), Edit::Tweak);
        let change = &mut self.changes[number];
        (change.basis, change.anchor, change.remark) = (basis, None, None);
        parts.iter().for_each(|part| self.note_uses(side, place, part, number));
        self.heads.insert((side, place.file, name), number);
    }

    fn first_statement(&self, changes: &[usize]) -> Option<usize> {
        changes.iter().copied().find(|&at| self.changes[at].kind == Kind::Statement)
    }

    fn follow(&mut self, follower: usize, leader: Option<usize>) {
        if let Some(leader) = leader.filter(|&leader| leader != follower) {
            self.changes[follower].basis = Basis::Follows(leader);
        }
    }

    /// What reading shows of two versions of a definition, taken whole.
    fn settled(&self, pair @ [old, new]: [Place<'a>; 2]) -> Option<Basis> {
        let path = &self.files[new.file].path;
        match (
            &old.definition.role,
            &new.definition.role,
            &old.definition.parts[..],
            &new.definition.parts[..],
        ) {
            (
                Role::Import { target: one, .. },
                Role::Import { target: other, .. },
                [before],
                [after],
            ) => {
                let word = other.rsplit(['.', '/']).next().unwrap_or_default();
                let is_followed = self.pairs.relocated.contains(word)
                    || self.pairs.renames.values().any(|new| *new == word);
                let is_same = is_followed || is_same_target(one, other);
                (is_same && before.syntax == after.syntax).then_some(Basis::Moved)
            }
            (_, Role::Declaration, [before], [after])
                if after.lines.start() == after.lines.end()
                    && before.syntax == after.syntax
                    && is_version_bump(path, &before.text, &after.text) =>
            {
                Some(Basis::Cosmetic)
            }
            _ => self.pairs.is_equivalent(pair).then_some(Basis::Moved),
        }
    }

    fn pair(&mut self, pair: [Place<'a>; 2]) {
        self.new_hunk();
        if let Some(basis) = self.settled(pair) {
            return (0..2).for_each(|side| self.add_settled(side, pair[side], basis));
        }
        if pair[0].file != pair[1].file {
            (0..2).for_each(|side| self.add_settled(side, pair[side], Basis::Moved));
        }
        let versions = pair.map(|place| place.definition);
        let listed = Vec::from_iter(hunks(versions).into_iter().map(|hunk| {
            let changes = self.hunk(pair, &hunk);
            (hunk, changes)
        }));
        let new = Vec::from_iter(listed.iter().flat_map(|(_, changes)| changes[1].clone()));
        let statement = self.first_statement(&new);
        let head = statement.or(new.first().copied());
        self.heads.extend(head.map(|head| ((1, pair[1].file, versions[1].name.as_str()), head)));
        // A new parameter, or an `else` that is gone, shows in the function's changed statements.
        for (hunk, changes) in listed {
            let side = usize::from(!changes[1].is_empty());
            let ([index], [change]) = (&hunk.parts[side][..], &changes[side][..]) else { continue };
            let [old, new] =
                [0, 1].map(|side| hunk.parts[side].first().map(|&at| &versions[side].parts[at]));
            let is_shown = match (old, new) {
                (Some(old), Some(new)) => {
                    new.kind == PartKind::Signature && keeps_defaults(old, new)
                }
                _ => versions[side].parts[*index].text.trim_matches(['{', ':', ' ']) == "else",
            };
            if is_shown
                && self.changes[*change].kind == Kind::Declaration
                && self.changes[*change].is_open()
            {
                self.follow(*change, statement);
            }
        }
    }

    /// Returns the changes for the hunk's parts on each side.
    fn hunk(&mut self, pair: [Place<'a>; 2], hunk: &Hunk) -> [Vec<usize>; 2] {
        self.new_hunk();
        let versions = pair.map(|place| place.definition);
        let changes = [0, 1].map(|side| {
            let each = hunk.parts[side].iter().map(|&at| self.add(side, pair[side], at, hunk.edit));
            Vec::from_iter(each)
        });
        let [old, new] =
            [0, 1].map(|side| hunk.parts[side].iter().map(move |&at| &versions[side].parts[at]));
        if hunk.drops_an_input {
            self.words.forget_the_old_side(self.hunks);
        }
        // Two equal parts are in a hunk because they changed places.
        let is_reworded = old.clone().map(Part::digest).ne(new.clone().map(Part::digest));
        if is_reworded && self.pairs.are_alike(old, new, &|_, _| false) {
            changes.iter().flatten().for_each(|&at| self.changes[at].basis = Basis::Moved);
            return changes;
        }
        let [old_statement, new_statement] =
            [0, 1].map(|side| self.first_statement(&changes[side]));
        let is_metadata = |list: &Self, at: usize| list.changes[at].kind == Kind::Metadata;
        let new_metadata = changes[1].iter().copied().find(|&at| is_metadata(self, at));
        for &at in &changes[1] {
            // The statements in a clause run only if its head lets them, and a new head may hold old ones.
            if self.changes[at].kind == Kind::Declaration {
                self.follow(at, new_statement.filter(|_| self.changes[at].edit != Edit::Tweak));
            }
        }
        for &at in &changes[0] {
            let leader = match self.changes[at].kind {
                Kind::Metadata => new_metadata,
                Kind::Statement if changes[1].is_empty() => None,
                _ => new_statement.or(changes[1].first().copied()).or(old_statement),
            };
            self.follow(at, leader);
            if leader.is_none() {
                self.changes[at].edit = Edit::Removal;
            }
        }
        for side in [0, 1] {
            let edit = [Edit::Removal, Edit::Tweak][side];
            let own = hunk.own_operands(versions, side).into_iter().map(|it| (it, edit));
            let lost = hunk.lost_operands(versions[0], &self.new_names).into_iter();
            let lost = lost.filter(|_| side == 0).map(|it| (it, Edit::Rewrite));
            for (operand, edit) in own.chain(lost) {
                self.add_condition(changes[side][0], operand, Anchor::Operand, edit);
            }
        }
        let added = Vec::from_iter(hunk.own_operands(versions, 1).iter().map(|it| it.node));
        for operand in hunk.edited_operands(versions).iter().filter(|it| !added.contains(&it.node))
        {
            self.add_condition(changes[1][0], operand, Anchor::Skippable, hunk.edit);
        }
        changes
    }

    /// Adds an open change for an expression, to the hunk of the change `beside`.
    fn add_condition(
        &mut self,
        beside: usize,
        it: &Operand,
        anchor: fn(usize) -> Anchor,
        edit: Edit,
    ) {
        self.changes.push(Change {
            lines: it.line..=it.line,
            text: it.text.clone(),
            kind: Kind::Condition,
            edit,
            basis: Basis::Open,
            anchor: Some(anchor(it.node)),
            is_refusal: false,
            ..self.changes[beside].clone()
        });
        self.file_of.push(self.file_of[beside]);
    }

    /// The first `paired` changes are those of the definitions that both versions have.
    fn add_restated_limits(&mut self, paired: usize) {
        for (at, limit) in self.limits.restated(&self.changes) {
            if at < paired && self.changes[at].takes_a_probe() {
                self.add_condition(at, &limit, Anchor::Limit, self.changes[at].edit);
            }
        }
    }

    /// Adds what belongs to no definition.
    fn whole_files(&mut self) {
        for file in self.files {
            let named = (!file.exists[1]).then(|| self.references.to_module(&file.path)).flatten();
            let removal = named.map(|why| Change {
                edit: Edit::Removal,
                remark: Some(why),
                ..Change::of_file(&file.path, Side::Old, Kind::Metadata, "the whole file")
            });
            let reordered = file.delta.reordered.iter().map(|part| Change {
                lines: part.lines.clone(),
                remark: Some("it is in another place in the order".into()),
                ..Change::of_file(&file.path, Side::New, Kind::Metadata, &part.text)
            });
            for change in removal.into_iter().chain(reordered) {
                let hunk = self.new_hunk();
                self.changes.push(Change { hunk, ..change });
            }
        }
    }

    /// A refusal that the patch drops needs evidence of its own, unless the patch adds one too.
    fn mark_transplants_and_lost_refusals(&mut self) {
        let mut removed = HashMap::<u64, HashSet<String>>::new();
        for &(digest, at) in &self.statements[0] {
            removed.entry(digest).or_default().insert(self.changes[at].definition.clone());
        }
        for (digest, at) in &self.statements[1] {
            let change = &mut self.changes[*at];
            let homes = removed.get(digest);
            change.is_transplanted = homes.is_some_and(|homes| !homes.contains(&change.definition));
        }
        let is_replaced = self.changes.iter().any(|it| it.side == Side::New && it.is_refusal);
        for change in self.changes.iter_mut().filter(|it| it.side == Side::Old && it.is_refusal) {
            if is_replaced {
                change.is_refusal = false;
            } else if matches!(change.basis, Basis::Follows(_)) && change.remark.is_none() {
                change.basis = Basis::Open;
            }
        }
    }
}

/// Whether a new signature keeps every default value of the old one, and has other parameters.
fn keeps_defaults(old: &Part, new: &Part) -> bool {
    let literals = |part: &Part| {
        Vec::from_iter(part.tokens.iter().filter(|it| it.kind == TokenKind::Literal).cloned())
    };
    let mut kept = literals(new).into_iter();
    old.names().count() != new.names().count()
        && literals(old).iter().all(|wanted| kept.any(|literal| literal == *wanted))
}
