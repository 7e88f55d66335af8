//! What a patch did to the test code of one file.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::Role;
use super::additions::{without_new_statements, without_skips};
use super::building::Condition;
use super::gaps::may_hide_a_statement;
use super::item::{Item, Kind, is_test_support};
use super::item_index::{Imports, Place, Unchanged, grouped, place, users, within};
use super::messages::messages;
use super::results::unread_names;
use super::shape::shape;
use super::spans::Spans;
use super::tables::without_new_rows;
use super::tree::{Node, Tree};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewTest {
    /// The test's own innermost name. For a computed title, its longest fixed part.
    pub name: String,
    pub line: usize,
    /// False only if the test clearly checks nothing.
    pub asserts: bool,
    /// Whether it is skipped, or expected to fail, on every machine.
    pub skipped: bool,
    pub sign_of_running: SignOfRunning,
}

/// What a run of the whole suite must show, if a new test is part of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SignOfRunning {
    /// Nothing: the test is an example in documentation, or is compiled only under a condition.
    None,
    /// That its file was opened. A runner may call the test by another name.
    FileOpened,
    /// A result that has its name.
    NameReported,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EditKind {
    /// An existing test was changed, removed, renamed, disabled or shadowed.
    Test,
    /// Something that existing tests rely on was changed or removed.
    Support,
    /// Something was added that can alter how existing tests run, or what they see.
    Intrusion,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    pub kind: EditKind,
    pub name: String,
    /// In the new file, or in the old one for a removal.
    pub line: usize,
    pub why: String,
    pub old: String,
    pub new: String,
    /// Whether only a benchmark or a fuzz target is affected, which needs no review by itself.
    pub is_to_a_benchmark: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestChanges {
    pub added: Vec<NewTest>,
    /// Existing tests that gain cases or examples, and keep all their old ones.
    pub extended: Vec<String>,
    /// Whether test code other than tests was added.
    pub added_support: bool,
    /// Whether something was added that acts without a test asking for it, such as a hook.
    pub added_hooks: bool,
    /// The helpers and fixtures that were added, or imported from other test code.
    pub added_names: Vec<String>,
    /// It is data that gains entries, and keeps all its old ones.
    pub gains_cases: bool,
    pub edits: Vec<Edit>,
}

/// Compares two versions of a file. One that does not exist is empty.
pub fn compare(role: Role, before: &Tree, after: &Tree) -> TestChanges {
    let mut changes = compare_as_written(role, before, after);
    if changes.edits.is_empty() {
        return changes;
    }
    let [old, new] = [before, after].map(|tree| {
        tree.spliced([messages, unread_names].iter().flat_map(|find| find(tree.root())).collect())
    });
    if old.is_none() && new.is_none() {
        return changes;
    }
    let bare =
        compare_as_written(role, old.as_ref().unwrap_or(before), new.as_ref().unwrap_or(after));
    // The edits that remain are shown as they were written, with their messages and lines.
    let names = |edits: &[Edit]| HashSet::from_iter(edits.iter().map(|edit| edit.name.clone()));
    let [written, remaining]: [HashSet<String>; 2] = [names(&changes.edits), names(&bare.edits)];
    changes.edits.retain(|edit| remaining.contains(&edit.name));
    changes.edits.extend(bare.edits.into_iter().filter(|edit| !written.contains(&edit.name)));
    changes.added_support |= written != remaining;
    TestChanges { extended: bare.extended, ..changes }
}

fn compare_as_written(role: Role, before: &Tree, after: &Tree) -> TestChanges {
    let mut old_items = before.language.items(before.root(), role);
    if role == Role::Tests {
        mark_benchmark_support(before.root().path(), &mut old_items);
    }
    let new_items = after.language.items(after.root(), role);
    let items = |tree: &Tree| tree.language.items(tree.root(), role);
    let fewer_rows = without_new_rows(before.root(), after.root());
    let mut pruned = fewer_rows.as_ref().map(items).unwrap_or_default();
    let latest =
        fewer_rows.as_ref().map_or((after.root(), &new_items[..]), |tree| (tree.root(), &pruned));
    pruned.extend(without_new_statements((before.root(), &old_items), latest));
    let lifted = without_skips(before).as_ref().map(items).unwrap_or_default();
    let skipped = after.root().walk().filter_map(|node| after.language.shortcuts().skipped(node));
    let mut comparison = Comparison::new(
        [&old_items, &lifted],
        [&new_items, &pruned],
        [Spans::new(skipped.collect()), conditional_code(after)],
    );
    comparison.judge_losses();
    comparison.judge_additions();
    if role == Role::Tests
        && let Some(error) = new_error(before.root(), after.root(), &comparison.fresh())
    {
        // Where there were no tests, what the error hides can only be an addition.
        if old_items.is_empty() {
            comparison.changes.added_hooks = true;
        } else {
            comparison.changes.edits.push(unparsed(error));
        }
    }
    comparison.changes.edits.sort_by_key(|edit| edit.line);
    comparison.changes
}

/// In a file of benchmarks that holds no other test, the helpers and the set-up serve those alone.
/// A helper that asserts is left protected, since the tests of other files may rely on it.
fn mark_benchmark_support(path: &str, items: &mut [Item]) {
    const WORDS: &[&str] = &["bench", "benches", "benchmark", "benchmarks", "fuzz", "fuzzer"];
    let file_and_folder = path.rsplit('/').take(2);
    let mut words = file_and_folder.flat_map(|name| name.split(['.', '_', '-']));
    let is_named_so = words.any(|word| WORDS.contains(&word));
    let has_tests = items.iter().any(|item| item.is_test() && !item.is_benchmark);
    if !has_tests && (is_named_so || items.iter().any(|item| item.is_benchmark)) {
        for item in items.iter_mut().filter(|item| item.kind != Kind::Definition || !item.asserts) {
            item.is_benchmark = true;
        }
    }
}

/// The parts of a file that a test build compiles only on some platforms, or with some switch on.
fn conditional_code(tree: &Tree) -> Spans {
    let parts = tree.language.toolchain().map(|tools| tools.conditional_code(tree.root()));
    let is_optional = |condition: &Condition| condition.flags().iter().any(|flag| *flag != "test");
    let optional = parts.into_iter().flatten().filter(|(condition, _)| is_optional(condition));
    Spans::new(optional.map(|(_, code)| code.span()).collect())
}

fn unparsed(error: Node) -> Edit {
    Edit {
        kind: EditKind::Test,
        name: error.path().to_owned(),
        line: error.line(),
        why: "the gate cannot parse this, so it may hide an edit".to_owned(),
        old: String::new(),
        new: error.text().to_owned(),
        is_to_a_benchmark: false,
    }
}

/// A new syntax error that could hide an edit. One that stays within its statement cannot, nor can
/// one inside the body of a new item. Those are as likely to be syntax that the grammar lacks.
fn new_error<'t>(old: Node, new: Node<'t>, fresh: &[&Item]) -> Option<Node<'t>> {
    let mut known = grouped(old.outermost(Node::is_broken).map(|error| (shape(error), ())));
    let fresh = Spans::new(fresh.iter().map(|item| item.span.clone()).collect());
    new.outermost(Node::is_broken).find(|&error| {
        if !may_hide_a_statement(error) || known.get_mut(&shape(error)).and_then(Vec::pop).is_some()
        {
            return false;
        }
        let closed = |body: &Node| body.tokens().last().is_some_and(|last| !last.is_broken());
        let bodies = error.ancestors().filter(|node| node.role() == "body");
        !bodies.filter(closed).any(|body| fresh.has(body.span().start))
    })
}

struct Comparison<'a> {
    new: &'a [Item],
    /// New items that are old ones, changed or not.
    kept: HashMap<Place<'a>, Vec<&'a Item>>,
    unchanged: Unchanged<'a>,
    /// Old items with no identical new one.
    lost: Vec<&'a Item>,
    /// New items with no old counterpart.
    fresh: HashMap<Place<'a>, VecDeque<&'a Item>>,
    /// Where the new file's tests never run.
    skipped: Spans,
    /// Where they are compiled only under a condition.
    conditional: Spans,
    old_imports: Imports<'a>,
    new_imports: Imports<'a>,
    changes: TestChanges,
}

impl<'a> Comparison<'a> {
    /// `lifted` are the old items without their skips. `pruned` are new items without the rows and
    /// statements that they have gained.
    fn new(
        [old, lifted]: [&'a [Item]; 2],
        [new, pruned]: [&'a [Item]; 2],
        [skipped, conditional]: [Spans; 2],
    ) -> Self {
        let by_identity = |items: &'a [Item]| {
            grouped(items.iter().enumerate().rev().map(|(index, item)| (identity(item), index)))
        };
        let is_parallel = old.iter().map(place).eq(lifted.iter().map(place));
        let mut waiting = [by_identity(old), by_identity(if is_parallel { lifted } else { &[] })];
        let position = |item: &'a Item| (item.span.start, item.kind, &item.name);
        let pruned: HashMap<_, _> = pruned.iter().map(|item| (position(item), item)).collect();
        let (mut found, mut grown, mut as_before) = (HashSet::new(), Vec::new(), Vec::new());
        let (kept, fresh): (Vec<_>, Vec<_>) = new.iter().partition(|&item| {
            let mut take = |list: usize, form: &'a Item| {
                let twins = waiting[list].get_mut(&identity(form))?;
                std::iter::from_fn(|| twins.pop()).find(|&index| found.insert(index)).map(|_| form)
            };
            let twin = take(0, item).or_else(|| {
                let pruned = pruned.get(&position(item)).filter(|_| item.intrusion.is_none());
                let twin = pruned.and_then(|pruned| take(0, pruned)).or_else(|| take(1, item));
                twin.inspect(|_| grown.extend((item.kind != Kind::Group).then_some(item)))
            });
            as_before.extend(twin);
            twin.is_some()
        });
        let lost = old.iter().enumerate().filter(|(index, _)| !found.contains(index));
        let lost = lost.map(|(_, item)| item).collect();
        let tables: HashSet<&String> = grown.iter().map(|table| &table.name).collect();
        let users = kept
            .iter()
            .copied()
            .filter(|test| test.is_test() && test.uses.iter().any(|name| tables.contains(name)));
        let extended = grown.iter().copied().chain(users).map(|item| item.label.clone()).collect();
        let by_place =
            |items: Vec<&'a Item>| grouped(items.into_iter().map(|item| (place(item), item)));
        Comparison {
            new,
            unchanged: Unchanged::new(&as_before),
            kept: by_place(kept),
            lost,
            fresh: by_place(fresh)
                .into_iter()
                .map(|(place, items)| (place, items.into()))
                .collect(),
            skipped,
            conditional,
            old_imports: Imports::new(old),
            new_imports: Imports::new(new),
            changes: TestChanges { extended, ..TestChanges::default() },
        }
    }

    fn judge_losses(&mut self) {
        for old in std::mem::take(&mut self.lost) {
            match old.kind {
                Kind::Import => self.judge_lost_import(old),
                Kind::Glob => self.judge_lost_glob(old),
                // Its tests speak for it.
                Kind::Group => {
                    self.claim(old, |new| new.kind == Kind::Group);
                }
                // A class that only inherited tests has gained one of its own.
                _ if self
                    .claim(old, |new| new.kind == Kind::Group && new.shape == old.shape)
                    .is_some() => {}
                _ => self.judge_loss(old),
            }
        }
    }

    fn judge_loss(&mut self, old: &'a Item) {
        let kind = if old.is_test() { EditKind::Test } else { EditKind::Support };
        let Some(new) = self.claim(old, |new| new.kind == old.kind) else {
            return self.edit(kind, "removed", Some(old), None);
        };
        if old.kind == Kind::Doctest
            && new.shape.starts_with(&old.shape)
            && old.scope.conditions == new.scope.conditions
        {
            self.changes.extended.push(new.label.clone());
            self.add_test(new);
        } else if old.shape == new.shape {
            self.edit(kind, "runs under different conditions", Some(old), Some(new));
        } else {
            self.edit(kind, "changed", Some(old), Some(new));
        }
    }

    /// A name that the glob gave is judged when something else binds it, unless that is a glob too.
    fn judge_lost_glob(&mut self, old: &'a Item) {
        if let Some(new) = self.claim(old, |_| true)
            && new.shape != old.shape
        {
            self.edit(EditKind::Support, "now names something else", Some(old), Some(new));
        }
    }

    fn judge_lost_import(&mut self, old: &'a Item) {
        let rival = self.claim(old, |new| !new.is_test());
        let users = self.unchanged.users(&old.name);
        let used = users.iter().any(|item| item.scope.path.starts_with(&old.scope.path));
        let still_given = self.new_imports.give(old);
        match rival {
            Some(new) if used && new.shape != old.shape => {
                self.edit(EditKind::Support, "now names something else", Some(old), Some(new));
            }
            None if used && !still_given => {
                self.edit(EditKind::Support, "no longer imported", Some(old), None);
            }
            _ => {}
        }
    }

    /// Takes a new item in the place of `old` to be its changed form.
    fn claim(&mut self, old: &'a Item, matches: impl Fn(&Item) -> bool) -> Option<&'a Item> {
        let candidates = self.fresh.get_mut(&place(old))?;
        let item = candidates.remove(candidates.iter().position(|item| matches(item))?)?;
        self.kept.entry(place(item)).or_default().push(item);
        Some(item)
    }

    /// In the order of the file's items.
    fn fresh(&self) -> Vec<&'a Item> {
        let mut fresh: Vec<&Item> = self.fresh.values().flatten().copied().collect();
        fresh.sort_by_key(|&item| std::ptr::from_ref(item));
        fresh
    }

    fn judge_additions(&mut self) {
        let defined = |item: &&'a Item| {
            matches!(item.kind, Kind::Definition | Kind::Group | Kind::Test)
                .then_some(item.name.as_str())
        };
        let old_names: HashSet<&str> = self.kept.values().flatten().filter_map(defined).collect();
        let new_names =
            &self.fresh().iter().filter_map(defined).collect::<HashSet<_>>() - &old_names;
        let checkers = self.checkers();
        for new in self.fresh() {
            let contained = !new.owners.is_empty()
                && new.owners.iter().all(|owner| new_names.contains(owner.as_str()));
            if !contained && let Some((kind, why, old)) = self.harm(new) {
                self.edit(kind, why, old, Some(new));
                if kind == EditKind::Test {
                    continue;
                }
            }
            self.changes.added_hooks |= !contained && new.intrusion.is_some();
            let is_own = new.shape.starts_with('.') || is_test_support(&new.shape);
            if new.kind == Kind::Definition || new.kind == Kind::Import && is_own {
                self.changes.added_names.push(new.name.clone());
            }
            if new.is_test() {
                self.add_test(new).asserts |=
                    new.uses.iter().any(|name| checkers.contains(name.as_str()));
            } else if !matches!(new.kind, Kind::Import | Kind::Glob | Kind::Group) {
                self.changes.added_support = true;
            }
        }
    }

    /// What an added item does to the tests that were there before.
    fn harm(&self, new: &'a Item) -> Option<(EditKind, &'static str, Option<&'a Item>)> {
        let binds = new.replaceable && new.kind != Kind::Glob && new.kind != Kind::Doctest;
        let rival = self
            .kept
            .get(&place(new))
            .filter(|_| binds)
            .into_iter()
            .flatten()
            .find(|old| old.replaceable);
        match rival {
            Some(old) if old.kind == Kind::Import && old.shape == new.shape => return None,
            Some(old) if matches!(old.kind, Kind::Test | Kind::Group) => {
                return Some((EditKind::Test, "defined a second time", Some(old)));
            }
            Some(old) if old.kind == Kind::Definition => {
                return Some((EditKind::Support, "defined a second time", Some(old)));
            }
            _ => {}
        }
        // A changed item is reported already, whatever else happens to it.
        let reaches = |items| !within(items, &new.scope.reach).is_empty();
        if let Some(how) = new.intrusion
            && (new.reaches_far
                || reaches(&self.unchanged.tests)
                || new.scope.path.is_empty() && reaches(&self.unchanged.definitions))
        {
            return Some((EditKind::Intrusion, how, None));
        }
        let shadows = binds
            && reaches(self.unchanged.users(&new.name))
            && !(new.kind == Kind::Import && self.old_imports.give(new));
        let why = "shadows a name that existing tests use";
        shadows.then_some((EditKind::Intrusion, why, rival.copied()))
    }

    /// The names of the helpers that assert, themselves or through another.
    fn checkers(&self) -> HashSet<&'a str> {
        let is_helper = |item: &&Item| matches!(item.kind, Kind::Definition | Kind::Test);
        let callers = users(self.new.iter().filter(is_helper));
        let checks = |item: &&Item| match item.kind {
            Kind::Import => item.shape != "testing" && is_test_support(&item.shape),
            _ => is_helper(item) && item.asserts,
        };
        let mut pending: Vec<&Item> = self.new.iter().filter(checks).collect();
        let mut names = HashSet::new();
        while let Some(item) = pending.pop() {
            if names.insert(item.name.as_str()) {
                pending.extend(callers.get(item.name.as_str()).into_iter().flatten());
            }
        }
        names
    }

    fn add_test(&mut self, item: &Item) -> &mut NewTest {
        let is_optional = item.kind == Kind::Doctest
            || item.is_benchmark
            || self.conditional.has(item.span.start);
        let sign_of_running = match (is_optional, item.is_reported_by_name) {
            (true, _) => SignOfRunning::None,
            (false, false) => SignOfRunning::FileOpened,
            (false, true) => SignOfRunning::NameReported,
        };
        let test = NewTest {
            sign_of_running,
            name: item.label.clone(),
            line: item.line,
            asserts: item.asserts,
            skipped: self.skipped.has(item.span.start),
        };
        self.changes.added.push_mut(test)
    }

    fn edit(&mut self, kind: EditKind, why: &str, old: Option<&Item>, new: Option<&Item>) {
        let Some(named) = old.or(new) else { return };
        let headed =
            old.zip(new).is_some_and(|(old, new)| old.scope.conditions != new.scope.conditions);
        let show = |item: Option<&Item>| match item {
            Some(item) if headed => format!("{}{}", item.scope.heading, item.text),
            Some(item) => item.text.clone(),
            None => String::new(),
        };
        self.changes.edits.push(Edit {
            kind,
            name: named.label.clone(),
            line: new.unwrap_or(named).line,
            why: why.to_owned(),
            old: show(old),
            new: show(new),
            is_to_a_benchmark: kind != EditKind::Intrusion
                && old.is_some_and(|old| old.is_benchmark)
                && !old.iter().chain(&new).any(|item| item.reaches_far),
        });
    }
}

/// Equal for two items if and only if they are the same code in the same place.
fn identity(item: &Item) -> (Kind, &[String], &str, &str, &str) {
    let (path, name) = match item.kind {
        Kind::Doctest => (&[][..], ""),
        // A statement's name is its first line, which formatting changes.
        Kind::Effect => (&item.scope.path[..], ""),
        _ => (&item.scope.path[..], item.name.as_str()),
    };
    (item.kind, path, name, &item.scope.conditions, &item.shape)
}
