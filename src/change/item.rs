//! One piece of test code, in terms that hold for every language.

use std::collections::BTreeSet;
use std::ops::Range;

use super::shape::shape;
use super::tree::Node;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Test,
    /// Examples in documentation. They may move, and grow at the end, without being changed.
    Doctest,
    /// A class of tests: only its name, since its members are items of their own.
    Group,
    /// A helper, fixture, type, table or constant.
    Definition,
    /// One imported name. Its shape is what the name stands for.
    Import,
    /// An import of all of a module's names. Its shape is the module.
    Glob,
    /// Code that runs without being asked for by a test: a hook, or a statement at load time.
    Effect,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub kind: Kind,
    /// What it is known by in its scope. A method's name starts with a dot.
    pub name: String,
    /// What a runner or a reviewer would call it.
    pub label: String,
    pub scope: Scope,
    pub line: usize,
    pub span: Range<usize>,
    pub text: String,
    pub shape: String,
    /// The names it takes from outside itself. A member's name starts with a dot.
    pub uses: BTreeSet<String>,
    pub asserts: bool,
    /// Whether a later definition of the same name in the same scope replaces it.
    pub replaceable: bool,
    /// The definitions it belongs to or acts on. If they are all new, it cannot touch old tests.
    pub owners: Vec<String>,
    /// How it intrudes on the old tests of its scope, if it is added.
    pub intrusion: Option<&'static str>,
    /// Whether that intrusion also reaches the tests of other files.
    pub reaches_far: bool,
    /// Whether it is a benchmark or a fuzz target.
    pub is_benchmark: bool,
    /// Whether it is a test that its runner reports under its label, whenever it loads the file.
    pub is_reported_by_name: bool,
}

/// Where an item stands.
#[derive(Debug, Clone)]
pub struct Scope {
    /// The names of the modules, classes or groups around it.
    pub path: Vec<String>,
    /// The shape of everything around it that decides whether and how it runs.
    pub conditions: String,
    /// The same, as written.
    pub heading: String,
    /// The part of the file in which its name is visible and its hooks apply.
    pub reach: Range<usize>,
}

impl Scope {
    pub fn file() -> Scope {
        Scope {
            path: Vec::new(),
            conditions: String::new(),
            heading: String::new(),
            reach: 0..usize::MAX,
        }
    }

    pub fn inside(&self, name: &str, body: Node) -> Scope {
        let mut scope = self.clone();
        scope.path.push(name.to_owned());
        scope.reach = body.span();
        scope
    }

    pub fn under(mut self, condition: &str, written: &str) -> Scope {
        self.conditions.push_str(condition);
        self.heading.push_str(written.trim());
        self.heading.push('\n');
        self
    }
}

impl Item {
    pub fn new(kind: Kind, name: &str, node: Node, scope: &Scope) -> Item {
        Item {
            shape: shape(node),
            text: node.text().to_owned(),
            ..Item::blank(kind, name, node, scope)
        }
    }

    /// An item at `node` whose shape and text are the caller's to fill in.
    pub fn blank(kind: Kind, name: &str, node: Node, scope: &Scope) -> Item {
        Item {
            kind,
            name: name.to_owned(),
            label: name.trim_start_matches('.').to_owned(),
            scope: scope.clone(),
            line: node.line(),
            span: node.span(),
            text: String::new(),
            shape: String::new(),
            uses: BTreeSet::new(),
            asserts: true,
            replaceable: true,
            owners: Vec::new(),
            intrusion: None,
            reaches_far: false,
            is_benchmark: false,
            is_reported_by_name: false,
        }
    }

    /// `name` bound to `target`, a dotted path. The name `*` makes it a glob.
    pub fn import(name: &str, target: &str, statement: Node, scope: &Scope) -> Item {
        let kind = if name == "*" { Kind::Glob } else { Kind::Import };
        Item {
            shape: target.to_owned(),
            text: statement.text().to_owned(),
            ..Item::blank(kind, name, statement, scope)
        }
    }

    /// A statement that runs when its scope is loaded.
    pub fn statement(node: Node, scope: &Scope) -> Item {
        let first_line = node.text().lines().next().unwrap_or_default();
        let name: String = first_line.chars().take(60).collect();
        Item::new(Kind::Effect, &name, node, scope).intruding("runs before the existing tests")
    }

    pub fn intruding(mut self, how: &'static str) -> Item {
        self.intrusion = Some(how);
        self
    }

    pub fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Test | Kind::Doctest)
    }
}

/// Whether a function of this name, defined elsewhere, is likely to check something.
pub fn sounds_like_a_check(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "assert",
        "expect",
        "check",
        "verify",
        "ensure",
        "require",
        "should",
        "must",
        "fail",
        "raises",
        "throws",
        "panic",
        "warns",
        "snapshot",
        "test",
        "equal",
        "compare",
        "approve",
        "roundtrip",
        "round_trip",
    ];
    let name = name.to_ascii_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

/// Whether an import path leads into test code, whose helpers may assert.
pub fn is_test_support(target: &str) -> bool {
    let target = target.to_ascii_lowercase();
    let mut parts = target.split(|c: char| !c.is_ascii_alphanumeric());
    parts.any(|part| {
        part.starts_with("helper")
            || part.starts_with("testutil")
            || matches!(part, "tests" | "testing" | "conftest" | "common" | "support")
    })
}
