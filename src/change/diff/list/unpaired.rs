//! Lists and settles the definitions that only one version has.

use super::List;
use crate::change::diff::model::{Definition, Role};
use crate::change::diff::pairs::Place;
use crate::change::diff::structure::{PartKind, Usage};
use crate::change::diff::{Anchor, Basis, Edit, Kind};

impl<'a> List<'a> {
    /// Lists a definition that only one version has. All but its statements follow its head.
    pub(super) fn whole(&mut self, side: usize, place: Place<'a>) -> Vec<usize> {
        let is_old_code = place.definition.role == Role::Rest && self.files[place.file].exists[0];
        let edit = match side {
            0 => Edit::Removal,
            _ if is_old_code => Edit::Addition,
            _ => Edit::NewDefinition,
        };
        self.new_hunk();
        let parts = 0..place.definition.parts.len();
        let changes = Vec::from_iter(parts.map(|index| self.add(side, place, index, edit)));
        let is_named =
            |&&at: &&usize| place.definition.parts[at - changes[0]].kind != PartKind::Decorator;
        let head = self.first_statement(&changes).or(changes.iter().find(is_named).copied());
        let head = head.unwrap_or(changes[0]);
        self.heads.insert((side, place.file, &place.definition.name), head);
        for &at in &changes {
            let stands_alone = match self.changes[at].kind {
                Kind::Statement | Kind::Unreadable => true,
                // A removed route is a loss, whatever became of its function.
                Kind::Metadata => side == 0 || is_old_code,
                _ => false,
            };
            self.follow(at, Some(head).filter(|_| !stands_alone));
        }
        changes
    }

    /// A change outside the definition that uses its name, a statement if there is one.
    fn user(&self, side: usize, place: Place<'a>, own: &[usize]) -> Option<usize> {
        let is_local = place.definition.is_binding();
        let all = self.users.get(&(side, place.definition.word()))?.iter().copied();
        let is_outside = |at: &usize| !(own[0]..=own[own.len() - 1]).contains(at);
        let mut users =
            all.filter(is_outside).filter(|&at| !is_local || self.file_of[at] == place.file);
        users.clone().find(|&at| self.changes[at].kind == Kind::Statement).or_else(|| users.next())
    }

    /// The head of the definition's type, if that too is in one version only.
    fn owner(&self, side: usize, place: Place<'a>) -> Option<usize> {
        let Definition { name, owner, .. } = place.definition;
        // Go declares a method outside its type.
        let owner = owner.as_deref().or(name.rsplit_once('.').map(|(owner, _)| owner))?;
        let head = *self.heads.get(&(side, place.file, owner))?;
        matches!(self.changes[head].edit, Edit::NewDefinition | Edit::Removal).then_some(head)
    }

    /// The head of a changed definition with this name: the one that an import or export stands for.
    fn namesake(&self, side: usize, word: &str, own: usize) -> Option<usize> {
        let all = (0..self.files.len()).filter_map(|file| self.heads.get(&(side, file, word)));
        all.copied().find(|&head| {
            head != own && !matches!(self.changes[head].anchor, Some(Anchor::Users(_)))
        })
    }

    fn effect(&self, side: usize, place: Place<'a>) -> Option<String> {
        let Role::Import { loads: Some(import), .. } = &place.definition.role else { return None };
        self.references.effect_of(&self.files[place.file].path, side, import)
    }

    pub(super) fn settle_added(&mut self, place: Place<'a>, changes: Vec<usize>) {
        let (definition, file) = (place.definition, &self.files[place.file]);
        let Some(&head) = changes.iter().find(|&&at| self.changes[at].is_open()) else { return };
        if self.first_statement(&changes).is_some() || self.changes[head].kind == Kind::Unreadable {
            return;
        }
        let is_member = |it: &&Place<'a>| {
            it.file == place.file && it.definition.owner.as_ref() == Some(&definition.name)
        };
        let members = self.pairs.added.iter().filter(is_member);
        let members =
            members.filter_map(|it| self.heads.get(&(1, it.file, it.definition.name.as_str())));
        let member = self.first_statement(&Vec::from_iter(members.copied()));
        let (owner, user) = (self.owner(1, place), self.user(1, place, &changes));
        let namesake =
            self.namesake(1, definition.word(), head).filter(|_| definition.is_binding());
        let leader = match () {
            () if owner.is_some() => owner,
            () if definition.role == Role::Rest => {
                let others = (0..self.changes.len()).filter(|&at| self.file_of[at] == place.file);
                let others = Vec::from_iter(others.filter(|at| !changes.contains(at)));
                self.first_statement(&others)
                    .or(others.first().copied())
                    .filter(|_| !file.exists[0])
            }
            () if definition.owner.is_some() && definition.has_metadata() => None,
            () if definition.is_binding() && self.pairs.relocated.contains(definition.word()) => {
                return self.changes[head].basis = Basis::Moved;
            }
            () if file.relies_on(0, definition) => None,
            () => member.or(user).or(namesake),
        };
        self.follow(head, leader);
        if leader.is_none() {
            self.changes[head].remark = self.effect(1, place);
            let is_idle = definition.usage == Usage::Named
                && !definition.acts_on_loading
                && !definition.has_metadata()
                && !file.relies_on(0, definition)
                && self.changes[head].remark.is_none();
            if is_idle && definition.role != Role::Function {
                self.changes[head].basis = Basis::Unused;
            }
        }
    }

    /// Why a removed definition may be missed.
    fn why_missed(&self, place: Place<'a>, has_users: bool) -> Option<String> {
        let (definition, file) = (place.definition, &self.files[place.file]);
        let said = |holds: bool, why: &str| holds.then(|| why.to_owned());
        let is_alone = !has_users && file.exists[1];
        let why = said(self.references.is_lost_export(&file.path, definition), "it was exported")
            .or(said(definition.usage == Usage::Implicit, "code can use it without naming it"))
            .or(said(file.relies_on(1, definition), "the file still uses that name"));
        if definition.is_binding() {
            return why
                .or(said(
                    is_alone && definition.usage == Usage::Public,
                    "it may be there for its effect",
                ))
                .or_else(|| self.effect(0, place).filter(|_| is_alone));
        }
        why.or(said(definition.has_metadata(), "a framework may use it without naming it"))
            .or(said(is_alone && definition.usage == Usage::Public, "other code may read it"))
            .or(said(is_alone && definition.acts_on_loading, "it runs code on loading"))
            .or_else(|| self.references.to_name(&file.path, definition))
    }

    pub(super) fn settle_removed(&mut self, place: Place<'a>, changes: Vec<usize>) {
        let (definition, file) = (place.definition, &self.files[place.file]);
        if definition.role == Role::Rest && file.exists[1] {
            return;
        }
        let user = self.user(0, place, &changes);
        let defined_here = self.heads.get(&(1, place.file, definition.name.as_str()));
        let leader =
            self.owner(0, place).or(defined_here.copied().filter(|_| definition.is_binding()));
        let missed = match definition.role {
            _ if leader.is_some() => None,
            Role::Rest => None,
            _ => self.why_missed(place, user.is_some()),
        };
        for at in changes {
            let change = &mut self.changes[at];
            match (&missed, leader) {
                (Some(why), _) => change.remark = Some(why.clone()),
                // The callers that went with the function may have lost its guard.
                (None, _) if change.is_refusal && user.is_some() => {
                    change.basis = Basis::Follows(user.unwrap_or(at));
                }
                (None, Some(leader)) => change.basis = Basis::Follows(leader),
                (None, None) => change.basis = Basis::Unused,
            }
        }
    }
}
