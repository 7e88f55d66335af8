//! Changes to an existing test that only make it check more: added statements, and a lifted skip.
//!
//! - A statement at the end of a test is an addition, unless it reaches back, as `yield` or a
//!   hoisted function would, or the test expects a panic.
//! - A statement before an old one is, unless it leaves, skips, mocks, or binds a name that the
//!   test uses. It may hand the test's variables only to assertions and to functions that the old
//!   assertions call.
//! - A lifted `skip`, `xfail` or `#[ignore]` is, if it was unconditional.

use std::collections::{HashMap, HashSet};

use super::item::{Item, Kind, sounds_like_a_check};
use super::item_index::{grouped, place};
use super::shape::{shape, shape_without};
use super::suspicion::{Expr, read};
use super::tree::{Node, Tree};

/// Parts of the names of functions that change how the rest of a test runs.
const INTERFERING: &[&str] = &[
    "skip",
    "xfail",
    "assum",
    "abort",
    "todo",
    "exit",
    "exec",
    "eval",
    "mock",
    "patch",
    "stub",
    "spy",
    "fake",
    "setattr",
    "delattr",
    "setenv",
    "globals",
    "locals",
    "assign",
    "defineproperty",
    "recover",
    "filterwarnings",
    "simplefilter",
    "reload",
    "chdir",
    "cleanup",
    "done",
    "resolve",
];
/// Functions that only look at their arguments, or report.
const HARMLESS: &[&str] = &[
    "len",
    "str",
    "repr",
    "int",
    "float",
    "bool",
    "type",
    "isinstance",
    "hasattr",
    "abs",
    "round",
    "approx",
    "String",
    "Error",
    "Errorf",
    "Fatal",
    "Fatalf",
    "Log",
    "Logf",
    "Sprintf",
    "ok",
    "is",
    "not",
    "match",
    "stringify",
    "keys",
    "is_empty",
    "is_some",
    "is_none",
    "is_ok",
    "is_err",
    "contains",
    "includes",
    "to_string",
    "as_str",
    "clone",
    "startswith",
    "endswith",
    "Some",
    "Ok",
    "Err",
    "vec",
];
/// Tokens that leave the test early, or reach names outside their own statement.
const JUMPS: &[&str] =
    &["return", "break", "continue", "goto", "defer", "go", "del", "delete", "mut", "unsafe"];
/// Statements whose effect also reaches the code before them.
const HOISTED: &[&str] = &[
    "yield",
    "global",
    "nonlocal",
    "function_declaration",
    "variable_declaration",
    "use_declaration",
    "function_item",
    "const_item",
    "static_item",
    "struct_item",
    "impl_item",
    "trait_item",
    "mod_item",
];

/// For each new test that is an old one with statements added: the old one, in the new one's place.
pub fn without_new_statements(old: (Node, &[Item]), new: (Node, &[Item])) -> Vec<Item> {
    let tests = |items| <[Item]>::iter(items).filter(|item| item.kind == Kind::Test);
    let earlier: HashMap<_, _> = grouped(tests(old.1).map(|item| (place(item), item)));
    let reverted = |test: &Item| {
        let [before] = earlier.get(&place(test))?[..] else { return None };
        // Any added statement could be the one that panics.
        if before.shape == test.shape
            || test.shape.contains("should_panic")
            || test.text.contains("@Test(expected")
        {
            return None;
        }
        let nodes = [old.0.spanning(&before.span)?, new.0.spanning(&test.span)?];
        let bodies = [body_of(nodes[0])?, body_of(nodes[1])?];
        let head = |item: &Item, body| item.shape.replacen(&shape(body), "", 1);
        let has_grown = head(before, bodies[0]) == head(test, bodies[1])
            && OldTest::of(nodes[0]).grew(bodies, true);
        has_grown.then(|| Item {
            span: test.span.clone(),
            scope: test.scope.clone(),
            ..before.clone()
        })
    };
    tests(new.1).filter_map(reverted).collect()
}

/// The block of a function, a loop, or the function that a call is given last.
fn body_of(node: Node) -> Option<Node> {
    // The body of a class that has one method spans the same text as that method.
    let wraps = |outer: Node, inner: Node| {
        outer.kind() == "expression_statement" || outer.span() == inner.span()
    };
    let node = std::iter::successors(Some(node), |&outer| {
        outer.field("definition").or(outer.only_child().filter(|&inner| wraps(outer, inner)))
    })
    .last()?;
    let holder = node.field("arguments").and_then(|list| list.children().last()).unwrap_or(node);
    holder.field("body").filter(|body| matches!(read(*body), Expr::Block(_)))
}

struct OldTest<'t> {
    words: HashSet<&'t str>,
    /// Its parameters and the names that it binds.
    variables: HashSet<&'t str>,
    /// The functions whose results it checks already.
    checked: HashSet<&'t str>,
}

impl<'t> OldTest<'t> {
    fn of(test: Node<'t>) -> Self {
        let mut old = OldTest {
            words: names(test).collect(),
            variables: HashSet::new(),
            checked: HashSet::new(),
        };
        for node in test.walk() {
            match read(node) {
                Expr::Function(parameters, _) => {
                    old.variables.extend(parameters.into_iter().filter(|name| *name != "t"))
                }
                Expr::Assign(target, _) | Expr::Update(target, _) => {
                    old.variables.extend(names(target))
                }
                _ if node.role() == "alias" => old.variables.extend(names(node)),
                _ => {}
            }
        }
        let is_check = |node: Node| {
            node.kind() == "assert_statement"
                || node.kind() == "expression_statement"
                    && names(node).take(2).any(sounds_like_a_check)
        };
        old.checked = test.outermost(is_check).flat_map(Node::walk).filter_map(callee).collect();
        old
    }

    /// Whether the new block has the old one's statements in order, and nothing that could change
    /// what they do. `ends_the_test` says that nothing old runs after the block.
    fn grew(&self, blocks: [Node; 2], ends_the_test: bool) -> bool {
        let [Expr::Block(old), Expr::Block(new)] = blocks.map(read) else { return false };
        let mut due = old.iter().map(|&statement| (statement, shape(statement))).peekable();
        for statement in new.into_iter().filter(|statement| statement.kind() != "empty_statement") {
            while due.next_if(|(old, _)| old.kind() == "empty_statement").is_some() {}
            let written = shape(statement);
            let is_old = due
                .next_if(|(old, old_shape)| {
                    *old_shape == written || self.grew_inside([*old, statement])
                })
                .is_some();
            let is_last = ends_the_test && due.peek().is_none();
            if !is_old
                && (self.reaches_back(statement) || !is_last && self.may_interfere(statement))
            {
                return false;
            }
        }
        due.all(|(old, _)| old.kind() == "empty_statement")
    }

    /// A loop or a subtest may grow too. A block that is expected to fail may not.
    fn grew_inside(&self, statements: [Node; 2]) -> bool {
        let [Some(old), Some(new)] = statements.map(body_of) else { return false };
        let head = statements[0].source(statements[0].span().start..old.span().start);
        let is_group = head.starts_with("for")
            || ["t.Run(", "t.test(", "subTest("].iter().any(|call| head.contains(call));
        is_group
            && shape_without(statements[0], |node| node == old)
                == shape_without(statements[1], |node| node == new)
            && self.grew([old, new], false)
    }

    fn reaches_back(&self, statement: Node) -> bool {
        let own = statement
            .walk_where(|node| node == statement || !matches!(read(node), Expr::Function(..)));
        own.filter(|node| node.is(HOISTED)).any(|node| {
            let declared =
                node.field("name").or(node.first().and_then(|first| first.field("name")));
            declared.is_none_or(|declared| self.is_known(declared))
                && (node.kind() != "use_declaration" || self.is_known(node))
        })
    }

    fn may_interfere(&self, statement: Node) -> bool {
        statement.walk().any(|node| match read(node) {
            // A declaration in a block of the statement's own hides nothing from the old code.
            Expr::Assign(..)
                if node.is(&["short_var_declaration", "let_declaration"]) && node != statement =>
            {
                false
            }
            Expr::Assign(target, _) | Expr::Update(target, _) => {
                self.is_known(target)
                    || target
                        .walk()
                        .any(|part| matches!(read(part), Expr::Member(..) | Expr::Index(..)))
            }
            _ if !node.is_named() => JUMPS.contains(&node.text()),
            _ if node.kind() == "mutable_specifier" => self.has_variable(statement),
            _ if node.kind().starts_with("import_") || node.role() == "alias" => {
                self.is_known(node)
            }
            _ if node.kind().ends_with("definition") || node.kind() == "class_declaration" => {
                node.field("name").is_none_or(|name| self.is_known(name))
            }
            _ => callee(node).is_some_and(|name| !self.may_call(name, node)),
        })
    }

    /// A function that is handed one of the test's variables could change it.
    fn may_call(&self, name: &str, call: Node) -> bool {
        let lower = name.to_ascii_lowercase();
        let is_matcher =
            name.strip_prefix("to").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let subject = call
            .field("function")
            .unwrap_or(call)
            .text()
            .split('(')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        self.checked.contains(name)
            || !INTERFERING
                .iter()
                .any(|part| lower.contains(part) || subject.split('.').any(|word| word == *part))
                && (sounds_like_a_check(name)
                    || is_matcher
                    || HARMLESS.contains(&name)
                    || !self.has_variable(
                        call.parent().filter(|_| call.kind() == "token_tree").unwrap_or(call),
                    ))
    }

    fn is_known(&self, code: Node) -> bool {
        names(code).any(|name| name != "_" && self.words.contains(name))
    }

    fn has_variable(&self, code: Node) -> bool {
        names(code).any(|name| self.variables.contains(name) || matches!(name, "self" | "this"))
    }
}

fn names<'t>(code: Node<'t>) -> impl Iterator<Item = &'t str> {
    code.walk()
        .filter(|node| {
            node.is_leaf() && (node.kind().contains("identifier") || node.kind() == "this")
        })
        .map(Node::text)
}

fn callee<'t>(call: Node<'t>) -> Option<&'t str> {
    let Expr::Call(callee, _) = read(call) else { return None };
    callee.text().rsplit(['.', ':']).next()
}

/// `old` without the marks that skip its tests on every machine, if it has any.
pub fn without_skips(old: &Tree) -> Option<Tree> {
    old.spliced(
        old.root().walk().filter_map(|node| old.language.shortcuts().lifted(node)).collect(),
    )
}
