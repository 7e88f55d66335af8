//! Sorts pairs of trials into those that agree, and groups that differ alike. One of each group is
//! then made again, to tell noise from a difference.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{Aspect, Name, Verdict, is_random, tokens, verdict};
use super::focus::Focus;
use super::memory::Memory;
use super::protocol::SiteId;
use super::recipe::Recipe;
use super::search::Lead;
use super::variation::{Choice, Input, Step, Variation};
use super::visit::{Record, Standing};
use crate::change::diff::{Change, Kind, Side};
use crate::compare::parts::hashed;
use crate::judge::behaviour::{Alarm, Gap};

/// The trials of any further group count as differing, unseen.
const MOST_GROUPS: usize = 100;

pub struct Tally<'a> {
    pub focus: &'a Focus,
    pub changes: &'a [Change],
    pub trials: usize,
    /// For each change, how many requests or renders ran it and got one answer from both versions.
    pub requests: BTreeMap<usize, usize>,
    /// The same for calls, of which only those that write rows are counted.
    pub calls: BTreeMap<usize, usize>,
    pub has_requests: bool,
    /// The changes that ran in any trial.
    pub tried: BTreeSet<usize>,
    /// As in [`crate::judge::behaviour::Agreement::taken`].
    pub taken: BTreeSet<usize>,
    pub disputed: BTreeSet<usize>,
    /// The changes behind a difference that a second round did not, or could not, show again.
    pub unconfirmed: BTreeSet<usize>,
    /// Of those, the ones whose difference might need review even in a proven patch.
    pub alarming: BTreeSet<usize>,
    /// The changes that ran in a trial whose outcome could not be seen in full.
    pub blind: BTreeSet<usize>,
    pub gaps: BTreeMap<usize, Gap>,
    /// The changes that trials cannot clear, however many agree.
    pub barred: BTreeSet<usize>,
    /// The changes of the areas that a trial ran.
    pub visited: BTreeSet<usize>,
    /// The areas at which the new code still turns some logged-in user away.
    pub guarded: BTreeSet<usize>,
    /// The new code denies the test's own request at the latest site.
    is_own_denied: bool,
    pub groups: BTreeMap<u64, Group>,
}

/// Trials that differ in the same way.
pub struct Group {
    /// The one with the fewest steps, and the old and the new record of it.
    pub site: SiteId,
    pub steps: Variation,
    pub records: [Record; 2],
    pub areas: BTreeSet<usize>,
    pub suspects: BTreeSet<usize>,
    pub count: usize,
    /// The tests whose own request differs in this way.
    pub tests: BTreeSet<String>,
}

impl<'a> Tally<'a> {
    pub fn new(focus: &'a Focus, changes: &'a [Change]) -> Self {
        let (trials, requests, calls, disputed, visited, guarded, groups) = Default::default();
        Self {
            focus,
            changes,
            trials,
            requests,
            calls,
            disputed,
            has_requests: false,
            tried: BTreeSet::new(),
            taken: BTreeSet::new(),
            unconfirmed: BTreeSet::new(),
            alarming: BTreeSet::new(),
            blind: BTreeSet::new(),
            gaps: BTreeMap::new(),
            barred: BTreeSet::new(),
            visited,
            guarded,
            is_own_denied: false,
            groups,
        }
    }

    /// A change keeps its first gap, unless this one leaves it less other evidence.
    pub fn note(&mut self, changes: BTreeSet<usize>, gap: &Gap) {
        for at in changes {
            if self.gaps.get(&at).is_none_or(|known| gap.weight() > known.weight()) {
                self.gaps.insert(at, gap.clone());
            }
        }
    }

    fn bar(&mut self, changes: BTreeSet<usize>, gap: &Gap) {
        self.barred.extend(&changes);
        self.note(changes, gap);
    }

    fn ran(&self, records: &[Record; 2]) -> BTreeSet<usize> {
        let hits = records.iter().flat_map(|record| &record.hits);
        hits.copied().filter(|&at| at < self.changes.len()).collect()
    }

    /// The changes that take effect in these areas, or else those that belong to none.
    pub fn changes_of(&self, areas: &BTreeSet<usize>) -> BTreeSet<usize> {
        let own = areas.iter().flat_map(|&at| &self.focus.areas[at].changes);
        own.chain(&self.focus.elsewhere).copied().collect()
    }

    pub fn add(&mut self, site: &SiteId, Lead { steps, record, areas }: Lead, new: Record) {
        let records = [record, new];
        self.trials += 1;
        self.tried.extend(self.ran(&records));
        self.has_requests |= records[0].recipe.request.is_some();
        self.visited.extend(self.changes_of(&areas));
        if let Recipe { request: None, client, .. } = &records[0].recipe
            && !client.is_empty()
        {
            let gap = Gap::Doubtful(format!(
                "its requests come through {client}, where they cannot be varied"
            ));
            self.note(self.changes_of(&areas), &gap);
        }
        let is_denied = records[1].standing == Standing::Denied;
        // A row that is missing is denied to its owner too, which says nothing of the guard.
        let is_for_the_user = match steps.last() {
            None => records[1].fields.status() == Some("403"),
            Some(Step::Set(Input::User, Choice::Stored(_))) => {
                !self.is_own_denied
                    && steps.iter().rev().skip(1).all(|it| matches!(it, Step::CopyRows(_)))
            }
            Some(_) => false,
        };
        if steps.is_empty() {
            self.is_own_denied = is_denied;
        }
        if is_denied && is_for_the_user {
            self.guarded.extend(&areas);
        }
        if records[0].deferred != records[1].deferred {
            let gap = Gap::Doubtful("its handlers, effects or state are not as they were".into());
            self.bar(self.ran(&records), &gap);
        } else if records[0].locks && !records[1].locks {
            let gap = Gap::Doubtful(
                "it no longer locks its rows, and no run here can show a race".into(),
            );
            self.bar(self.ran(&records), &gap);
        } else if records.iter().any(|record| record.memory == Memory::Spent) {
            let gap = Gap::Unreached("what it keeps in memory could not be put back".into());
            self.bar(self.ran(&records), &gap);
        }
        let differing = records[0].fields.differing(&records[1].fields);
        if records[0].standing == Standing::Crashed && !steps.is_empty() {
            return;
        } else if differing.is_empty() {
            return self.agree(&records, 1);
        }
        let (mut suspects, near) = (self.ran(&records), self.changes_of(&areas));
        let takes_no_probe =
            |at: &&usize| matches!(self.changes[**at].kind, Kind::Data | Kind::Metadata);
        suspects.extend(near.iter().filter(takes_no_probe));
        if suspects.is_empty() {
            suspects = near;
        }
        let key = hashed((
            &suspects,
            alarm(&records, &differing, self.focus),
            shape(&records, &differing),
        ));
        if self.groups.len() == MOST_GROUPS && !self.groups.contains_key(&key) {
            return self.leave_unconfirmed(&suspects, &records);
        }
        let own = steps.is_empty().then(|| site.0.clone());
        let mut group = Group {
            site: site.clone(),
            steps,
            records,
            areas,
            suspects,
            count: 1,
            tests: own.into_iter().collect(),
        };
        if let Some(mut known) = self.groups.remove(&key) {
            if known.steps.len() <= group.steps.len() {
                std::mem::swap(&mut known, &mut group);
            }
            group.count += known.count;
            group.tests.extend(known.tests);
        }
        self.groups.insert(key, group);
    }

    pub fn leave_unconfirmed(&mut self, suspects: &BTreeSet<usize>, records: &[Record; 2]) {
        self.unconfirmed.extend(suspects);
        if alarm(records, &records[0].fields.differing(&records[1].fields), self.focus).is_some() {
            self.alarming.extend(suspects);
        }
    }

    /// Whether each change is behind a difference that can hardly be noise: another outcome, other
    /// rows written, other words, or a field that only one version has.
    pub fn is_conclusive(&self) -> bool {
        let is_plain = |group: &&Group| {
            let [old, new] = group.records.each_ref().map(|record| &record.fields);
            let has_other_words = |name: &Name| {
                let unshared = unshared_tokens([old.get(name), new.get(name)]);
                unshared.iter().any(|it| it.len() > 3 && it.chars().all(char::is_lowercase))
            };
            let is_lone = |name: &Name| old.get(name).is_none() != new.get(name).is_none();
            let is_telling =
                |name: &Name| !is_random(&name.1) && (is_lone(name) || has_other_words(name));
            old.differing(new).iter().any(|name| name.0 <= Aspect::Rows || is_telling(name))
        };
        let behind =
            BTreeSet::from_iter(self.groups.values().filter(is_plain).flat_map(|it| &it.suspects));
        let hunks = BTreeSet::from_iter(behind.into_iter().map(|&at| self.changes[at].hunk));
        let mut open = self.changes.iter().filter(|change| change.is_open());
        open.all(|change| hunks.contains(&change.hunk))
    }

    pub fn agree(&mut self, records: &[Record; 2], count: usize) {
        let is_unseen = |record: &Record| record.is_blind || record.standing == Standing::Crashed;
        if records.iter().any(is_unseen) {
            return self.blind.extend(self.ran(records));
        }
        let (ran, old) = (self.ran(records), &records[0]);
        let is_whole = old.recipe.request.is_some() || old.deferred.is_some();
        let writes = old.fields.0.keys().any(|name| name.0 == Aspect::Rows);
        let count = if writes || is_whole { count } else { 0 };
        let counts = if is_whole { &mut self.requests } else { &mut self.calls };
        ran.into_iter().for_each(|at| *counts.entry(at).or_default() += count);
    }
}

impl Group {
    /// Whether the answers hold the same things in another order, and both versions ask the database
    /// for as much of one. It returns other rows as they happen to lie, which each trial changes.
    pub fn may_be_the_order_of_rows(&self) -> bool {
        let [old, new] = &self.records;
        old.sorts == new.sorts && old.fields.differs_only_in_order(&new.fields)
    }

    /// What each field that differed comes to, given the records of a second round.
    pub fn verdicts(&self, again: [&Record; 2]) -> Vec<(Name, Verdict)> {
        let [old, new] = &self.records;
        let judge = |name: Name| {
            let [old, new] =
                [[old, again[0]], [new, again[1]]].map(|two| two.map(|it| it.fields.get(&name)));
            let found = verdict(old, new);
            (name, found)
        };
        old.fields.differing(&new.fields).into_iter().map(judge).collect()
    }
}

/// The tokens that only one of a field's two values has.
fn unshared_tokens(texts: [Option<&str>; 2]) -> BTreeSet<&str> {
    let [old, new] = texts.map(|text| BTreeSet::from_iter(tokens(text.unwrap_or_default())));
    &old ^ &new
}

/// What two differences share if only their ids and numbers are others.
fn shape([old, new]: &[Record; 2], differing: &[Name]) -> BTreeSet<(Aspect, String, u64)> {
    let plain = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let of = |name: &Name| {
        let texts = [old, new].map(|record| record.fields.get(name));
        let (numbers, words): (Vec<&str>, Vec<_>) = unshared_tokens(texts)
            .into_iter()
            .partition(|it| it.contains(|c: char| c.is_ascii_digit()));
        let detail = match name.0 {
            Aspect::Outcome | Aspect::Rows => hashed(texts),
            _ => hashed((numbers.len(), words.is_empty(), texts.map(|text| text.is_some()))),
        };
        (name.0, plain(&name.1), detail)
    };
    // With another outcome, all else differs too.
    let count = if differing[0].0 == Aspect::Outcome { 1 } else { differing.len() };
    differing[..count].iter().map(of).collect()
}

/// What makes a difference worth a person's look even where a test proves the patch.
pub fn alarm([old, new]: &[Record; 2], differing: &[Name], focus: &Focus) -> Option<(Alarm, Name)> {
    let first = differing.first()?.clone();
    old.recipe.request.as_ref()?;
    // A route that the old code lacks refuses nobody.
    let is_unrouted = old.hits.is_empty() && old.fields.status() == Some("404");
    match (old.standing, new.standing) {
        (Standing::Denied, Standing::Served) if !is_unrouted => {
            return Some((Alarm::LostDenial, first));
        }
        (Standing::Refused, Standing::Served) => return Some((Alarm::LostRefusal, first)),
        (Standing::Served, Standing::Crashed) => return Some((Alarm::Crash, first)),
        (Standing::Served, Standing::Served) => {}
        _ => return None,
    }
    differing.iter().find_map(|name| {
        let found = match (name.0, old.fields.get(name), new.fields.get(name)) {
            (Aspect::Rows, Some(_), None) => Alarm::LostWrite,
            (Aspect::Store, Some(_), None) if new.fields.0.keys().all(|it| it.0 != name.0) => {
                Alarm::LostWrite
            }
            (Aspect::Rows, Some(_), Some(_)) => {
                let (was, is) = old.touched.get(&name.1).zip(new.touched.get(&name.1))?;
                (!is.is_subset(was)).then_some(Alarm::WiderWrite)?
            }
            (Aspect::Body, None, Some(_)) => {
                // The first part of its path that the old answer lacks. A longer list has no new field.
                let ends = name.1.match_indices(['.', '[']).map(|(at, _)| at).chain([name.1.len()]);
                let is_known = |path: &&str| {
                    old.fields.0.keys().any(|it| it.0 == Aspect::Body && it.1.starts_with(path))
                };
                let added = ends.map(|end| &name.1[..end]).find(|path| !is_known(path))?;
                let key = added
                    .rsplit('.')
                    .next()
                    .filter(|key| !key.contains(|c: char| c == '[' || c.is_ascii_digit()))?;
                (!focus.is_named_in(Side::New, key)).then_some(Alarm::UnnamedField)?
            }
            _ => return None,
        };
        Some((found, name.clone()))
    })
}
