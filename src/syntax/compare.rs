//! What a patch did to the test code of one file.

use std::collections::{HashMap, HashSet, VecDeque};

use super::item::{Item, Kind, is_test_support};
use super::shape::shape;
use super::tables::without_new_rows;
use super::tree::{Node, Tree};
use super::{Role, is_code};

#[derive(Debug, Clone)]
pub struct NewTest {
    /// The test's own innermost name. For a computed title, its longest fixed part.
    pub name: String,
    pub line: usize,
    /// False only if the test clearly checks nothing.
    pub asserts: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    /// An existing test was changed, removed, renamed, disabled or shadowed.
    Test,
    /// Something that existing tests rely on was changed or removed.
    Support,
    /// Something was added that can alter how existing tests run, or what they see.
    Intrusion,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: EditKind,
    pub name: String,
    /// In the new file, or in the old one for a removal.
    pub line: usize,
    pub why: String,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Default)]
pub struct TestChanges {
    pub added: Vec<NewTest>,
    /// Existing tests that gain cases or examples, and keep all their old ones.
    pub extended: Vec<String>,
    /// Whether test code other than tests was added.
    pub added_support: bool,
    pub edits: Vec<Edit>,
}

/// Compares two versions of a file. `None` is a file that does not exist.
pub fn compare_tests(
    path: &str,
    role: Role,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> TestChanges {
    if old == new || !is_code(path) {
        return TestChanges::default();
    }
    let parse = |bytes: Option<&[u8]>| Tree::parse(path, bytes.unwrap_or_default());
    let (Some(before), Some(after)) = (parse(old), parse(new)) else {
        let edits = vec![unreadable(path, 1, "nested too deeply to compare", "")];
        return TestChanges { edits, ..TestChanges::default() };
    };
    let old_items = before.language.items(before.root(), role);
    let new_items = after.language.items(after.root(), role);
    let pruned = without_new_rows(before.root(), after.root());
    let pruned = pruned.map(|tree| tree.language.items(tree.root(), role)).unwrap_or_default();
    let mut comparison = Comparison::new(&old_items, &new_items, &pruned);
    comparison.judge_losses();
    comparison.judge_additions();
    if role == Role::Tests
        && let Some(error) = new_error(before.root(), after.root(), &comparison.fresh)
    {
        let edit = unreadable(path, error.line(), "no longer parses", error.text());
        comparison.changes.edits.push(edit);
    }
    comparison.changes.edits.sort_by_key(|edit| edit.line);
    comparison.changes
}

fn unreadable(path: &str, line: usize, why: &str, new: &str) -> Edit {
    Edit {
        kind: EditKind::Test,
        name: path.to_owned(),
        line,
        why: why.to_owned(),
        old: String::new(),
        new: new.to_owned(),
    }
}

/// A syntax error that could hide an edit. One inside the body of a new item cannot, and is
/// as likely to be syntax that the grammar has yet to learn.
fn new_error<'t>(old: Node, new: Node<'t>, fresh: &[&Item]) -> Option<Node<'t>> {
    let mut known: Vec<String> = old.outermost(Node::is_broken).map(shape).collect();
    new.outermost(Node::is_broken).find(|&error| {
        let text = shape(error);
        if let Some(index) = known.iter().position(|known| *known == text) {
            known.swap_remove(index);
            return false;
        }
        let closed = |body: &Node| body.tokens().last().is_some_and(|last| !last.is_broken());
        let bodies = error.ancestors().filter(|node| node.role() == "body");
        !bodies
            .filter(closed)
            .any(|body| fresh.iter().any(|item| item.span.contains(&body.span().start)))
    })
}

struct Comparison<'a> {
    old: &'a [Item],
    new: &'a [Item],
    /// New items that are old ones, changed or not.
    kept: Vec<&'a Item>,
    /// How many of those, from the first, are unchanged.
    unchanged: usize,
    /// Old items with no identical new one.
    lost: Vec<&'a Item>,
    /// New items with no old counterpart.
    fresh: Vec<&'a Item>,
    changes: TestChanges,
}

impl<'a> Comparison<'a> {
    /// `pruned` are the new items without the rows that their tables have gained.
    fn new(old: &'a [Item], new: &'a [Item], pruned: &'a [Item]) -> Self {
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, item) in old.iter().enumerate() {
            waiting.entry(identity(item)).or_default().push_back(index);
        }
        let place = |item: &'a Item| (item.span.start, item.kind, &item.name);
        let pruned: HashMap<_, _> = pruned.iter().map(|item| (place(item), item)).collect();
        let (mut found, mut grown) = (HashSet::new(), Vec::new());
        let (kept, fresh): (Vec<_>, _) = new.iter().partition(|&item| {
            let mut take = |item| waiting.get_mut(&identity(item)).and_then(VecDeque::pop_front);
            let twin = take(item).or_else(|| {
                let pruned = pruned.get(&place(item)).filter(|_| item.intrusion.is_none())?;
                take(pruned).inspect(|_| grown.push(item))
            });
            twin.is_some_and(|index| found.insert(index))
        });
        let lost = old.iter().enumerate().filter(|(index, _)| !found.contains(index));
        let lost = lost.map(|(_, item)| item).collect();
        let users = kept.iter().copied().filter(|test| {
            test.is_test() && grown.iter().any(|table| test.uses.contains(&table.name))
        });
        let extended = grown.iter().copied().chain(users).map(|item| item.label.clone()).collect();
        Comparison {
            old,
            new,
            unchanged: kept.len(),
            kept,
            lost,
            fresh,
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
                    self.claim(|new| same_place(old, new) && new.kind == Kind::Group);
                }
                // A class that only inherited tests has gained one of its own.
                _ if self
                    .claim(|new| {
                        new.kind == Kind::Group && same_place(old, new) && new.shape == old.shape
                    })
                    .is_some() => {}
                _ => self.judge_loss(old),
            }
        }
    }

    fn judge_loss(&mut self, old: &'a Item) {
        let kind = if old.is_test() { EditKind::Test } else { EditKind::Support };
        let Some(new) = self.claim(|new| new.kind == old.kind && same_place(old, new)) else {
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
        if let Some(new) = self.claim(|new| same_place(old, new))
            && new.shape != old.shape
        {
            self.edit(EditKind::Support, "now names something else", Some(old), Some(new));
        }
    }

    fn judge_lost_import(&mut self, old: &'a Item) {
        let rival = self.claim(|new| same_place(old, new) && !new.is_test());
        let used = self.kept[..self.unchanged].iter().any(|item| {
            item.scope.path.starts_with(&old.scope.path) && item.uses.contains(&old.name)
        });
        let still_given = self.new.iter().any(|new| gives(new, old));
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

    /// Takes a new item to be the changed form of an old one.
    fn claim(&mut self, matches: impl Fn(&Item) -> bool) -> Option<&'a Item> {
        let index = self.fresh.iter().position(|item| matches(item))?;
        let item = self.fresh.remove(index);
        self.kept.push(item);
        Some(item)
    }

    fn judge_additions(&mut self) {
        let defined = |items: &[&'a Item]| -> HashSet<&'a str> {
            let definitions = items
                .iter()
                .filter(|item| matches!(item.kind, Kind::Definition | Kind::Group | Kind::Test));
            definitions.map(|item| item.name.as_str()).collect()
        };
        let new_names = &defined(&self.fresh) - &defined(&self.kept);
        let checkers = self.checkers();
        for new in self.fresh.clone() {
            let contained = !new.owners.is_empty()
                && new.owners.iter().all(|owner| new_names.contains(owner.as_str()));
            if !contained && let Some((kind, why, old)) = self.harm(new) {
                self.edit(kind, why, old, Some(new));
                if kind == EditKind::Test {
                    continue;
                }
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
    fn harm(&self, new: &Item) -> Option<(EditKind, &'static str, Option<&'a Item>)> {
        let binds = new.replaceable && new.kind != Kind::Glob && new.kind != Kind::Doctest;
        let rival = self.kept.iter().find(|old| binds && old.replaceable && same_place(old, new));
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
        let mut within = self.kept[..self.unchanged]
            .iter()
            .filter(|old| old.kind != Kind::Doctest && new.scope.reach.contains(&old.span.start));
        if let Some(how) = new.intrusion
            && (new.reaches_far
                || within.clone().any(|old| {
                    old.is_test() || new.scope.path.is_empty() && old.kind == Kind::Definition
                }))
        {
            return Some((EditKind::Intrusion, how, None));
        }
        let shadows = binds
            && within.any(|old| old.uses.contains(&new.name))
            && !(new.kind == Kind::Import && self.old.iter().any(|old| gives(old, new)));
        let why = "shadows a name that existing tests use";
        shadows.then_some((EditKind::Intrusion, why, rival.copied()))
    }

    /// The names of the helpers that assert, themselves or through another.
    fn checkers(&self) -> HashSet<&'a str> {
        let mut names = HashSet::new();
        loop {
            let checks = |item: &&Item| match item.kind {
                Kind::Import => item.shape != "testing" && is_test_support(&item.shape),
                Kind::Definition | Kind::Test => {
                    item.asserts || item.uses.iter().any(|name| names.contains(name.as_str()))
                }
                _ => false,
            };
            let found: HashSet<&str> =
                self.new.iter().filter(checks).map(|item| item.name.as_str()).collect();
            if found.len() == names.len() {
                return names;
            }
            names = found;
        }
    }

    fn add_test(&mut self, item: &Item) -> &mut NewTest {
        let test = NewTest { name: item.label.clone(), line: item.line, asserts: item.asserts };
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

fn same_place(old: &Item, new: &Item) -> bool {
    old.name == new.name && old.scope.path == new.scope.path
}

/// Whether `source` gives the name that `import` binds the same meaning.
fn gives(source: &Item, import: &Item) -> bool {
    match source.kind {
        Kind::Glob => import.shape == format!("{}.{}", source.shape, import.name),
        Kind::Import => source.name == import.name && source.shape == import.shape,
        _ => false,
    }
}
