//! What there is to compare in one language, and how it divides among servers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Versions;
use super::data::DataChange;
use super::definitions::{self, Cause, Changed, names_file};
use super::entry_points;
use super::harness::{Entry, Harness, Job};
use super::index::SourceIndex;
use super::survey::{Form, Role, Type};
use super::targets::{self, Target};
use super::value::{Call, Value};
use super::variables;
use crate::change::diff::{Change, Side};
use crate::workspace::View;

pub const MOST_UNITS: usize = 6;
const MOST_ADDED: usize = 20;

pub struct Plan<'a> {
    pub versions: &'a Versions<'a>,
    /// The names that the changed lines call.
    pub called: &'a BTreeSet<String>,
    pub sources: SourceIndex<'a>,
    pub changes: Vec<Changed>,
    /// The changes, by their places in that list, whose targets there was no room for.
    pub over_the_limit: BTreeSet<usize>,
    pub units: Vec<Unit>,
    /// All the units together, as the tests meet them.
    pub whole: Unit,
    pub examples: Vec<Call>,
    pub test_literals: Vec<Value>,
}

/// What one pair of servers answers for.
#[derive(Default)]
pub struct Unit {
    pub suite: usize,
    pub targets: Vec<Target>,
    /// The entries and the helpers of each version. The new entries include the functions that the
    /// patch adds, which are only replayed.
    pub old: (Vec<Entry>, Vec<Entry>),
    pub new: (Vec<Entry>, Vec<Entry>),
}

impl<'a> Plan<'a> {
    /// The numbers of the ledger's changes that lie in this definition, or in the data that it reads.
    pub fn changes_in(&self, definition: &Changed) -> BTreeSet<usize> {
        let is_in_it = |change: &Change| match (&definition.cause, change.side) {
            (Cause::Data(data), _) => change.path == data.path,
            (Cause::Surroundings, _) => {
                change.path == definition.entry().path && change.definition.is_empty()
            }
            (Cause::Edited, side) => {
                [&definition.old, &definition.new][side as usize].as_ref().is_some_and(|it| {
                    it.path == change.path && it.definition.lines.contains(&change.line())
                })
            }
        };
        let all = self.versions.changes.iter().enumerate();
        all.filter(|(_, change)| is_in_it(change)).map(|(number, _)| number).collect()
    }

    pub fn of(
        harness: &'static dyn Harness,
        versions: &'a Versions<'a>,
        data: &[DataChange],
        called: &'a BTreeSet<String>,
    ) -> Result<Self> {
        let mut sources = SourceIndex::new(harness, versions)?;
        if !data.is_empty() {
            sources.load_where(|_, text| data.iter().any(|data| names_file(text, &data.path)))?;
        }
        let changes = definitions::find(&sources, data);
        let (targets, over_the_limit) = targets::find(&mut sources, &changes)?;
        let added =
            changes.iter().filter(|change| change.old.is_none() && change.cause == Cause::Edited);
        let added = added
            .map(Changed::entry)
            .filter(|entry| entry.definition.is_public && entry.definition.role == Role::Function);
        let added = added.take(MOST_ADDED).cloned().collect();
        let (units, whole, examples, test_literals) = Default::default();
        let mut plan = Self {
            versions,
            called,
            sources,
            changes,
            over_the_limit,
            units,
            whole,
            examples,
            test_literals,
        };
        plan.divide(targets, added)?;
        if harness.inside().is_some() && !plan.changes.is_empty() {
            plan.sources.load_where(|_, text| definitions::defines_one_of(text, called))?;
        }
        Ok(plan)
    }

    /// Puts [`entry_points`] in place of the targets, for the changes that those left `open`.
    pub fn turn_to_entry_points(&mut self, open: &BTreeSet<usize>) -> Result<()> {
        let tried = self.whole.new.0.iter().map(Entry::id).collect();
        let targets = match open.is_empty() {
            true => Vec::new(),
            false => entry_points::find(&mut self.sources, open, &tried)?,
        };
        self.divide(targets, Vec::new())
    }

    fn divide(&mut self, targets: Vec<Target>, added: Vec<Entry>) -> Result<()> {
        let (harness, versions) = (self.sources.harness, self.versions);
        let mut units: BTreeMap<(usize, PathBuf), Unit> = BTreeMap::new();
        let entries = targets.into_iter().map(|target| (target.new.clone(), Some(target)));
        for (entry, target) in entries.chain(added.into_iter().map(|entry| (entry, None))) {
            let suite = suite_for(harness, versions, &entry.path);
            let key = (suite, harness.unit(&entry.path, &versions.new));
            if units.len() < MOST_UNITS || units.contains_key(&key) {
                let unit = units.entry(key).or_insert_with(|| Unit { suite, ..Unit::default() });
                unit.new.0.push(entry);
                unit.old.0.extend(target.iter().map(|target| target.old.clone()));
                unit.targets.extend(target);
            } else if let Some(target) = target.filter(|it| it.is_primary && !it.is_a_last_resort())
            {
                self.over_the_limit.extend(target.reaches);
            }
        }
        let (mut units, mut whole) = (Vec::from_iter(units.into_values()), Unit::default());
        for unit in &mut units {
            let mut helpers = targets::helpers(&mut self.sources, &Vec::from_iter(&unit.new.0))?;
            let mut variables =
                variables::readable(&self.sources, &self.changes, unit, &versions.new);
            variables.retain(|it| helpers.iter().all(|helper| helper.new.id() != it.new.id()));
            helpers.extend(variables);
            (unit.old.1, unit.new.1) =
                helpers.into_iter().map(|helper| (helper.old, helper.new)).unzip();
            whole.suite = unit.suite;
            whole.old.0.extend(unit.old.0.clone());
            whole.new.0.extend(unit.new.0.clone());
        }
        for unit in &units {
            for (all, own) in [(&mut whole.old, &unit.old.1), (&mut whole.new, &unit.new.1)] {
                let known: BTreeSet<String> = all.0.iter().chain(&all.1).map(Entry::id).collect();
                all.1.extend(own.iter().filter(|helper| !known.contains(&helper.id())).cloned());
            }
        }
        (self.units, self.whole) = (units, whole);
        self.read_tests()
    }

    fn read_tests(&mut self) -> Result<()> {
        let names: BTreeSet<&str> =
            self.whole.new.0.iter().map(|entry| definitions::handle(&entry.definition)).collect();
        let tests =
            if names.is_empty() { Vec::new() } else { self.sources.survey_tests(&names)? };
        let mut literals = BTreeSet::new();
        self.examples.clear();
        for survey in &tests {
            let all = survey.definitions.iter().map(|found| &found.code).chain([&survey.rest]);
            literals.extend(all.flat_map(|code| &code.literals));
        }
        for survey in tests.iter().chain(self.sources.new.values()) {
            self.examples.extend(survey.examples.iter().cloned());
            literals.extend(&survey.test_literals);
        }
        self.test_literals = literals.into_iter().cloned().collect();
        Ok(())
    }

    pub fn job<'j>(
        &'j self,
        unit: &'j Unit,
        side: Side,
        view: &'j View<'j>,
        dropped: &'j BTreeSet<String>,
    ) -> Job<'j> {
        let ((entries, helpers), surveys) = match side {
            Side::Old => (&unit.old, &self.sources.old),
            Side::New => (&unit.new, &self.sources.new),
        };
        let suites = self.versions.suites;
        let (suite, root) = (&suites.policy.suites[unit.suite], suites.workbench.root());
        Job { view, suite, root, entries, helpers, surveys, dropped }
    }

    /// Given its own source to read, as a linter may be, each version would read another file.
    pub fn is_unfair(&self, call: &Call) -> bool {
        call.holds(&|value| {
            let mut paths = self.versions.files.iter().map(|change| &change.path);
            matches!(value, Value::Text { v } if paths.any(|path| Path::new(v).ends_with(path)))
        })
    }

    /// The old names of the functions and types that moved to another file, by their new ones.
    pub fn moved(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::new();
        for path in self.sources.changed_files() {
            for definition in
                self.sources.new.get(&path).into_iter().flat_map(|survey| &survey.definitions)
            {
                let Some(old) =
                    self.sources.before(&path, definition).filter(|old| old.path != path)
                else {
                    continue;
                };
                for name in definition.owner.iter().chain([&definition.name]) {
                    all.insert(
                        format!("{}:{name}", path.display()),
                        format!("{}:{name}", old.path.display()),
                    );
                }
            }
        }
        all
    }

    /// The types whose fields may mean something else now.
    pub fn changed_types(&self) -> BTreeSet<String> {
        let constructors = self
            .changes
            .iter()
            .filter(|change| change.cause == Cause::Edited)
            .map(|change| &change.entry().definition);
        let constructors = constructors.filter(|found| found.role == Role::Constructor);
        let redefined = self.sources.new.iter().flat_map(|(path, survey)| {
            let is_kept =
                |found| self.sources.old.get(path).is_some_and(|old| old.types.contains(found));
            survey.types.iter().filter(move |found| !is_kept(found)).map(|found| found.name.clone())
        });
        let mut all: BTreeSet<String> =
            constructors.filter_map(|found| found.owner.clone()).chain(redefined).collect();
        let types = || self.sources.new.values().flat_map(|survey| &survey.types);
        let renumbered = Vec::from_iter(self.changes.iter().filter_map(Changed::renumbered_type));
        let holds_one = |found: &&Type| matches!(&found.form, Form::Record(fields) if fields.iter().any(|field| renumbered.contains(&&field.shape)));
        all.extend(types().filter(holds_one).map(|found| found.name.clone()));
        while let Some(heir) = types().find(|found| {
            !all.contains(&found.name) && found.bases.iter().any(|base| all.contains(base))
        }) {
            all.insert(heir.name.clone());
        }
        all
    }
}

/// The suite whose folder, set-up and builds are best for running this file's code.
fn suite_for(harness: &dyn Harness, versions: &Versions<'_>, path: &Path) -> usize {
    let suites = versions.suites.policy.suites.iter().enumerate().rev();
    let best = suites.max_by_key(|(_, suite)| {
        let holds_it = path.starts_with(&suite.dir);
        (harness.suits(suite), holds_it, suite.dir.iter().count() * usize::from(holds_it))
    });
    best.map_or(0, |(index, _)| index)
}
