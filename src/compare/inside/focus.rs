//! The code that a trial should reach, and the names and literals in it, which say what to vary.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::change::diff::{Change, Kind, Side};
use crate::compare::definitions::{Cause, Changed, handle};
use crate::compare::harness::Entry;
use crate::compare::plan::Plan;
use crate::compare::probes::words;
use crate::compare::survey::{Definition, Role};
use crate::compare::value::Value;

const MOST_AREAS: usize = 60;
const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
const MOST_LINES: usize = 3_000;
/// The rest of a longer line is not read. It is data, or was written by a program.
const LONGEST_LINE: usize = 400;
const SHORTEST_SNIPPET: usize = 12;

/// A changed function, the nearest user of another changed thing, or a changed file of data.
#[derive(Default)]
pub struct Area {
    /// Its old and its new version. Each of their statements gets a landmark.
    pub entries: [Option<Entry>; 2],
    /// Fixed text from a template or a file of SQL. Where that shows, the file was used.
    pub snippets: Vec<String>,
    /// The ledger's changes that take effect there.
    pub changes: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Focus {
    pub areas: Vec<Area>,
    /// The changes to code that no function is known to use, such as a route or a middleware.
    pub elsewhere: BTreeSet<usize>,
    /// The names that the changed files define or use in only one version.
    pub unshared_words: BTreeSet<String>,
    lines: Vec<Line>,
}

struct Line {
    side: Side,
    is_changed: bool,
    /// In the form that [`folded`] gives.
    words: BTreeSet<String>,
    literals: Vec<Json>,
}

/// How close a name stands to the change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    OnAChangedLine,
    InTheFunction,
    Elsewhere,
}

/// `ownerId`, `owner_id` and `owner` are one name.
fn folded(name: &str) -> String {
    let name = name.to_lowercase().replace(['_', '-'], "");
    name.strip_suffix("id").filter(|rest| rest.len() > 2).unwrap_or(&name).into()
}

/// The id and both versions of the handler without a name that holds the change.
fn handler_of(plan: &Plan<'_>, change: &Change) -> Option<(String, [Option<Entry>; 2])> {
    let sides = [&plan.sources.old, &plan.sources.new]
        .map(|surveys| surveys.get(&change.path).map_or(&[][..], |it| &it.handlers));
    let own = sides[change.side as usize].iter().find(|it| it.lines.contains(&change.line()))?;
    let entry = |found: &Definition| Entry { path: change.path.clone(), definition: found.clone() };
    Some((entry(own).id(), sides.map(|all| all.iter().find(|it| it.name == own.name).map(entry))))
}

impl Focus {
    pub fn of(plan: &Plan<'_>) -> Self {
        let (versions, mut areas) = (plan.versions, BTreeMap::<String, Area>::new());
        let own = |changed: &Changed| {
            let entry = changed.entry();
            // A class's lines are only those of its head.
            let class = match entry.definition.role {
                Role::Constructor => entry.definition.owner.as_ref(),
                _ => Some(&entry.definition.name),
            };
            let is_member = |change: &Change| {
                change.path == entry.path
                    && change.kind != Kind::Statement
                    && change.definition.split('.').next() == class.map(String::as_str)
            };
            let members =
                (0..versions.changes.len()).filter(|&at| is_member(&versions.changes[at]));
            Vec::from_iter(plan.changes_in(changed).into_iter().chain(members))
        };
        let mut add = |entries: [Option<Entry>; 2], changed: &Changed| {
            let id = entries.iter().flatten().next_back().map(Entry::id).unwrap_or_default();
            areas
                .entry(id)
                .or_insert(Area { entries, ..Area::default() })
                .changes
                .extend(own(changed));
        };
        // A class that only declares its fields has no statement at which to see it used.
        let has_code = |entry: &Entry, changed: &Changed| match entry.definition.role {
            Role::Constant | Role::Link => false,
            Role::Constructor => {
                own(changed).iter().any(|&at| versions.changes[at].kind == Kind::Statement)
            }
            Role::Function | Role::Method => true,
        };
        for changed in &plan.changes {
            if changed.cause != Cause::Surroundings && has_code(changed.entry(), changed) {
                add([changed.old.clone(), changed.new.clone()], changed);
            }
        }
        for target in plan.units.iter().flat_map(|unit| &unit.targets) {
            let reached = target.reaches.iter().map(|&at| &plan.changes[at]);
            for changed in reached.filter(|it| it.cause != Cause::Surroundings) {
                let is_a_record = changed.entry().definition.role == Role::Constructor
                    && !has_code(changed.entry(), changed);
                let is_nearest = target.is_primary || is_a_record;
                if is_nearest && has_code(&target.new, changed) {
                    add([Some(target.old.clone()), Some(target.new.clone())], changed);
                }
            }
        }
        for (at, change) in versions.changes.iter().enumerate().filter(|(_, it)| it.is_open()) {
            if let Some((id, entries)) = handler_of(plan, change) {
                areas.entry(id).or_insert(Area { entries, ..Area::default() }).changes.insert(at);
            }
        }
        let areas = areas.into_values().filter(|area| !area.changes.is_empty());
        let mut focus = Self { areas: areas.take(MOST_AREAS).collect(), ..Self::default() };
        let placed = BTreeSet::from_iter(focus.areas.iter().flat_map(|it| it.changes.clone()));
        let mut data = BTreeMap::<&Path, BTreeSet<usize>>::new();
        for (at, change) in versions.changes.iter().enumerate() {
            if !change.is_open() || placed.contains(&at) {
            } else if change.kind == Kind::Data && !change.is_asset() {
                data.entry(&change.path).or_default().insert(at);
            } else if plan.sources.harness.reads(&change.path) {
                focus.elsewhere.insert(at);
            }
        }
        for (path, changes) in data.into_iter().take(MOST_AREAS) {
            let snippets = snippets(&versions.old.text(path));
            focus.areas.push(Area { snippets, changes, ..Area::default() });
        }
        let [old, new] = [&plan.sources.old, &plan.sources.new].map(|surveys| {
            let changed = versions.files.iter().filter_map(|file| surveys.get(&file.path));
            let definitions = changed.flat_map(|survey| &survey.definitions);
            let names = definitions
                .flat_map(|it| it.name.split('.').chain(it.code.uses.iter().map(String::as_str)));
            BTreeSet::from_iter(names.map(String::from))
        });
        focus.unshared_words = &old ^ &new;
        focus.read_lines(plan);
        focus
    }

    /// The lines of each area's function in one version.
    pub fn spans(&self, side: Side) -> impl Iterator<Item = (usize, &Path, RangeInclusive<usize>)> {
        self.areas.iter().enumerate().filter_map(move |(at, area)| {
            let entry = area.entries[side as usize].as_ref()?;
            Some((at, entry.path.as_path(), entry.definition.lines.clone()))
        })
    }

    fn read_lines(&mut self, plan: &Plan<'_>) {
        let versions = plan.versions;
        let own = BTreeSet::from_iter(
            self.areas.iter().flat_map(|it| &it.changes).chain(&self.elsewhere).copied(),
        );
        // A function that a changed line calls may treat some value apart.
        let callees = plan.sources.old.values().flat_map(|survey| &survey.definitions);
        let callees =
            callees.filter(|it| it.role != Role::Link && plan.called.contains(handle(it)));
        let callees = BTreeMap::from_iter(callees.map(|it| (handle(it), &it.code.literals)));
        for (side, view) in [(Side::Old, &versions.old), (Side::New, &versions.new)] {
            let mut wanted = BTreeMap::<PathBuf, BTreeMap<usize, bool>>::new();
            let changed = own.iter().map(|&at| &versions.changes[at]).filter(|it| it.side == side);
            let changed = changed.map(|it| (true, it.path.as_path(), it.lines.clone()));
            let around = self.spans(side).map(|(_, path, lines)| (false, path, lines));
            for (is_changed, path, lines) in around.chain(changed) {
                let each = lines.take(MOST_LINES / 10).map(|line| (line, is_changed));
                wanted.entry(path.into()).or_default().extend(each);
            }
            for (path, numbers) in wanted {
                let defined =
                    plan.sources.new.get(&path).into_iter().flat_map(|it| &it.definitions);
                let constants =
                    defined.filter(|it| it.role == Role::Constant && it.owner.is_none());
                let constants =
                    BTreeMap::from_iter(constants.map(|it| (&it.name, &it.code.literals)));
                for (number, text) in (1..).zip(view.text(&path).lines()) {
                    let Some(&is_changed) = numbers.get(&number) else { continue };
                    let text = &text[..text.floor_char_boundary(LONGEST_LINE)];
                    let named = words(text).filter_map(|word| constants.get(&word).copied());
                    let called = words(text).filter_map(|word| callees.get(&*word).copied());
                    let named = named.chain(called.filter(|_| is_changed));
                    let named = named.flat_map(|all| all.iter().take(6)).filter_map(as_json);
                    let literals = literals(text).into_iter().chain(named).collect::<Vec<_>>();
                    let quoted = literals.iter().filter_map(Json::as_str).map(String::from);
                    let words = words(text).chain(quoted).map(|word| folded(&word)).collect();
                    self.lines.push(Line { side, is_changed, words, literals });
                }
            }
        }
        self.lines.truncate(MOST_LINES);
    }

    pub fn nearness(&self, name: &str) -> Nearness {
        let name = folded(name);
        let each = self.lines.iter().filter(|line| line.words.contains(&name));
        let each = each.map(|line| match line.is_changed {
            true => Nearness::OnAChangedLine,
            false => Nearness::InTheFunction,
        });
        each.min().unwrap_or(Nearness::Elsewhere)
    }

    pub fn is_named_in(&self, side: Side, name: &str) -> bool {
        let name = folded(name);
        self.lines.iter().any(|line| line.side == side && line.words.contains(&name))
    }

    /// The literals on the lines that have this name and on the next, those of changed lines first.
    /// A value may have another name by the time it is tested, so the other changed lines' follow.
    pub fn literals_near(&self, name: &str) -> Vec<Json> {
        let name = folded(name);
        let mut near = Vec::new();
        for (at, line) in self.lines.iter().enumerate() {
            let follows = at > 0 && self.lines[at - 1].words.contains(&name);
            match (line.words.contains(&name), line.is_changed) {
                (true, is_changed) => near.push((u8::from(!is_changed), line)),
                _ if follows => near.push((2, line)),
                (false, true) => near.push((3, line)),
                (false, false) => {}
            }
        }
        near.sort_by_key(|(distance, _)| *distance);
        let farthest = if self.nearness(&name) == Nearness::Elsewhere { 0 } else { 3 };
        let mut all = Vec::new();
        for literal in near.iter().filter(|it| it.0 <= farthest).flat_map(|it| &it.1.literals) {
            let is_the_name = literal.as_str().is_some_and(|text| folded(text) == name);
            all.extend((!is_the_name && !all.contains(literal)).then(|| literal.clone()));
        }
        all
    }

    pub fn changed_numbers(&self) -> impl Iterator<Item = usize> {
        let literals = self.lines.iter().filter(|it| it.is_changed).flat_map(|it| &it.literals);
        literals.filter_map(|it| it.as_u64()?.try_into().ok())
    }

    /// The quoted words, which may be the keys of a query or a body.
    pub fn quoted(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().flat_map(|line| &line.literals).filter_map(Json::as_str).filter(|text| {
            (1..30).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        })
    }
}

fn as_json(value: &Value) -> Option<Json> {
    match value {
        Value::Text { v } => Some(v.as_str().into()),
        Value::Int { v, .. } => i64::try_from(*v).ok().map(Into::into),
        _ => None,
    }
}

/// The quoted texts and the numbers on a line of any language, or of a template. Numbers that
/// something is compared with come first.
fn literals(line: &str) -> Vec<Json> {
    let (mut compared, mut all, mut rest) = (Vec::new(), Vec::new(), line);
    let is_word = |c: char| c.is_alphanumeric() || "_.".contains(c);
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        rest = match after.split_once(first).filter(|_| "\"'`".contains(first)) {
            Some((text, after)) => {
                all.push(text.replace("\\n", "\n").into());
                after
            }
            None if is_word(first) => {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                let before = line[..line.len() - rest.len()].trim_end();
                let is_compared = COMPARISONS.iter().any(|it| before.ends_with(it));
                let own = if is_compared { &mut compared } else { &mut all };
                own.extend(word.replace('_', "").parse().map(Json::Number));
                after
            }
            None => after,
        };
    }
    [compared, all].concat()
}

/// The longest stretches of a template that hold none of its own syntax.
fn snippets(text: &str) -> Vec<String> {
    let short = text.lines().take(MOST_LINES).filter(|line| line.len() <= LONGEST_LINE);
    let plain = short.filter(|line| !line.contains(['{', '}', '%', '$', '#', '?', ':']));
    let mut all =
        Vec::from_iter(plain.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    all.retain(|line| line.len() >= SHORTEST_SNIPPET);
    all.sort_by_key(|line| std::cmp::Reverse(line.len()));
    all.truncate(3);
    all
}

#[cfg(test)]
impl Focus {
    /// One area, whose lines are all changed.
    pub fn on(text: &str) -> Self {
        let line = |text: &str| Line {
            side: Side::Old,
            is_changed: true,
            words: words(text).map(|word| folded(&word)).collect(),
            literals: literals(text),
        };
        Self { lines: text.lines().map(line).collect(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_tried_with_the_literals_of_its_own_line_first() {
        let focus = Focus::on("limit = 1_000\nif query.get('order') in (\"new\", 'old'): x2 = 1.5");
        let expected = serde_json::json!(["new", "old", 1.5, 1000]);
        assert_eq!(Json::from(focus.literals_near("order")), expected);
        assert!(focus.literals_near("colour").is_empty());
        assert_eq!(literals("fees[0] + (9 if size >= 700 else 1)"), [700, 0, 9, 1]);
    }
}
