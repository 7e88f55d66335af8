//! The pieces of JavaScript test code.

use std::collections::{HashMap, HashSet};

use super::runner::{Call, Purpose, chain};
use super::usage::{asserts, local_names, uses};
use super::{FUNCTIONS, imports};
use crate::change::item::{Item, Kind, Scope};
use crate::change::shape::{shape, shape_without};
use crate::change::tree::Node;

/// Importing `expect` or `process` from one of these gives the name the meaning it had as a global.
const GLOBAL_SOURCES: &[&str] =
    &["vitest", "@jest/globals", "test", "process", "buffer", "url", "timers", "console"];
/// Methods that replace something for the rest of the file.
const PATCHERS: &[&str] = &[
    "mock",
    "doMock",
    "unstable_mockModule",
    "spyOn",
    "stub",
    "stubGlobal",
    "stubEnv",
    "method",
    "module",
    "hoisted",
    "useFakeTimers",
    "replaceProperty",
    "defineProperty",
    "defineProperties",
    "setPrototypeOf",
    "eval",
];
const DECLARATIONS: &[&str] = &["lexical_declaration", "variable_declaration"];

pub fn collect<'t>(root: Node<'t>, statements: Vec<Node<'t>>) -> Vec<Item> {
    let functions =
        root.find(FUNCTIONS).filter_map(|node| Some((root.language().function_name(node)?, node)));
    let mut file = File {
        functions: functions.collect(),
        items: Vec::new(),
        pending: vec![(statements, Scope::file())],
    };
    while let Some((statements, scope)) = file.pending.pop() {
        for statement in statements {
            if statement.parent() == Some(root) && file.items.is_empty() {
                file.items.extend(
                    statement.before().take_while(|node| node.is_comment()).filter_map(pragma),
                );
            }
            file.statement(statement, &scope);
        }
    }
    file.items.sort_by_key(|item| item.span.start);
    file.items
}

/// A comment that chooses the environment in which the file runs.
fn pragma(comment: Node) -> Option<Item> {
    let lines = comment
        .text()
        .lines()
        .filter(|line| line.contains("@jest-environment") || line.contains("@vitest-environment"));
    let setting: String = lines.map(|line| line.trim_matches([' ', '*', '/'])).collect();
    (comment.is_comment() && !setting.is_empty())
        .then(|| Item { shape: setting, ..Item::statement(comment, &Scope::file()) })
}

struct File<'t> {
    functions: HashMap<String, Node<'t>>,
    items: Vec<Item>,
    pending: Vec<(Vec<Node<'t>>, Scope)>,
}

impl<'t> File<'t> {
    fn statement(&mut self, statement: Node<'t>, scope: &Scope) {
        let mut node = statement.field("declaration").unwrap_or(statement);
        while let Some(inner) =
            node.first().filter(|_| node.is(&["expression_statement", "await_expression"]))
        {
            node = inner.bare();
        }
        match node.kind() {
            "empty_statement" | "hash_bang_line" | "string" | "ambient_declaration" => {}
            "export_statement" if node.field("value").is_none() => {}
            "import_statement" if node.first().is_some_and(|first| first.role() != "source") => {
                self.import(node, node, scope)
            }
            kind if DECLARATIONS.contains(&kind) => {
                node.children().for_each(|declarator| self.declare(declarator, statement, scope))
            }
            kind if kind.ends_with("_declaration") => {
                self.items.push(described(Kind::Definition, node.text_of("name"), node, scope))
            }
            _ => match Call::parse(node) {
                Some(call) => self.call(&call, node, scope),
                None => self.other(node, scope),
            },
        }
    }

    fn import(&mut self, node: Node, statement: Node, scope: &Scope) {
        for (name, target) in imports::bindings(node) {
            let is_global = GLOBAL_SOURCES.iter().any(|source| {
                target == format!("{source}.{name}") || target == name && name == *source
            });
            if !is_global {
                self.items.push(Item::import(&name, &target, statement, scope));
            }
        }
    }

    fn declare(&mut self, declarator: Node<'t>, statement: Node, scope: &Scope) {
        if !imports::bindings(declarator).is_empty() {
            return self.import(declarator, statement, scope);
        }
        let names = declarator
            .field("name")
            .map_or(Vec::new(), |pattern| imports::destructured(pattern, ""));
        for (name, _) in names {
            let mut item = Item {
                text: statement.text().to_owned(),
                ..described(Kind::Definition, &name, declarator, scope)
            };
            if self.patches(declarator) {
                item.scope.reach = Scope::file().reach;
                item = item.intruding("replaces something that the existing tests see");
            }
            self.items.push(item);
        }
    }

    fn call(&mut self, call: &Call<'t>, node: Node<'t>, scope: &Scope) {
        let title =
            call.title().map_or(String::new(), |title| match node.language().literal(title) {
                Some(value) => value.text().unwrap_or(title.text()).to_owned(),
                None => shape(title),
            });
        if node.walk().filter_map(Call::parse).any(|inner| inner.is_focused())
            && scope.path.is_empty()
        {
            let item = Item::blank(Kind::Effect, "only", node, &Scope::file());
            let item = Item {
                text: node.text().to_owned(),
                shape: title.clone(),
                replaceable: false,
                ..item
            };
            self.items.push(item.intruding("makes the runner leave out the other tests"));
        }
        let block = call.body().filter(|body| body.kind() == "statement_block");
        match (call.purpose, block) {
            (Purpose::Hook, _) => {
                let hook = described(Kind::Effect, &chain(node).join("."), node, scope);
                self.items.push(Item {
                    replaceable: false,
                    ..hook.intruding("runs around the existing tests")
                });
            }
            (Purpose::Group, Some(block)) => self.enter(node, block, scope.inside(&title, block)),
            _ => {
                self.test(&title, call.label(), node, scope).is_reported_by_name =
                    call.has_plain_title() && is_always_defined(node);
            }
        }
    }

    fn test(&mut self, name: &str, label: String, node: Node, scope: &Scope) -> &mut Item {
        // A title that is all computed is still printed after that of its group.
        let group =
            scope.path.iter().rev().find(|title| !title.is_empty() && !title.contains([':', '(']));
        let label = if label.is_empty() { group.cloned().unwrap_or_default() } else { label };
        self.items.push_mut(Item {
            label,
            replaceable: false,
            ..described(Kind::Test, name, node, scope)
        })
    }

    /// Goes on with the statements of `block`, which run as the rest of `holder` decides.
    fn enter(&mut self, holder: Node<'t>, block: Node<'t>, scope: Scope) {
        let condition = shape_without(holder, |node| node == block || node.is(&["=>", "function"]));
        let condition = condition.replace("(function_expression ", "(arrow_function ");
        let heading = holder.source(holder.span().start..block.span().start);
        let outside =
            holder.walk_where(|node| node != block).filter(|node| node.kind() == "identifier");
        let uses = outside.map(|name| name.text().to_owned()).collect();
        let group = Item::blank(Kind::Group, "", holder, &scope);
        self.items.push(Item { shape: condition.clone(), uses, replaceable: false, ..group });
        self.pending.push((block.children().collect(), scope.under(&condition, heading)));
    }

    /// A loop or branch around tests, a call of a helper that defines tests, or a plain effect.
    fn other(&mut self, node: Node<'t>, scope: &Scope) {
        let helper = self.functions.get(node.text_of("function"));
        if let Some(call) = tests_in(node).next() {
            let holds_all = |block: &Node| {
                block.kind() == "statement_block" && tests_in(node).all(|test| block.contains(test))
            };
            match node.walk_where(|inner| inner != call).find(holds_all) {
                Some(block) if block != node => self.enter(node, block, scope.clone()),
                Some(block) => self.pending.push((
                    block.children().collect(),
                    Scope { reach: block.span(), ..scope.clone() },
                )),
                None => {
                    let label = Call::parse(call).map(|call| call.label()).unwrap_or_default();
                    self.test(&label.clone(), label, node, scope);
                }
            }
        } else if node.text_of("function") == "bench" && helper.is_none() {
            let title = node.field("arguments").and_then(Node::first).map_or("", Node::text);
            let item = described(Kind::Definition, title, node, scope);
            self.items.push(Item { is_benchmark: true, replaceable: false, ..item });
        } else if helper.is_some_and(|&helper| tests_in(helper).next().is_some()) {
            self.test(node.text_of("function"), String::new(), node, scope);
        } else {
            let target = chain(node.field("left").unwrap_or(node));
            let patches = self.patches(node);
            let acts_on_itself = node.field("left").is_some() || target.len() > 1 && !patches;
            // Every group's body runs before any test does.
            let reach = if patches { Scope::file().reach } else { scope.reach.clone() };
            let scope = &Scope { reach, ..scope.clone() };
            let owners = target.first().filter(|_| acts_on_itself).map(|&root| root.to_owned());
            self.items.push(Item {
                uses: uses(node),
                owners: owners.into_iter().collect(),
                replaceable: false,
                ..Item::statement(node, scope)
            });
        }
    }

    /// Whether running `code` replaces something outside it, itself or through this file's functions.
    fn patches(&self, code: Node<'t>) -> bool {
        let mut entered = HashSet::new();
        let mut pending = vec![code];
        while let Some(code) = pending.pop() {
            let local = local_names(code);
            let runs = |node: Node| {
                node == code
                    || !node.is(FUNCTIONS) && node.kind() != "class_body"
                    || is_called_at_once(node)
            };
            for node in code.walk_where(runs) {
                let words = match node.kind() {
                    "assignment_expression" | "call_expression" => {
                        chain(node.field("left").unwrap_or(node))
                    }
                    _ => continue,
                };
                let first = node
                    .field("arguments")
                    .and_then(Node::first)
                    .filter(|first| first.kind() != "object");
                match words[..] {
                    [root, ..] if node.field("left").is_some() && !local.contains(root) => {
                        return true;
                    }
                    ["Object", "assign"] | ["Reflect", "set"]
                        if first.is_some_and(|first| !local.contains(first.text())) =>
                    {
                        return true;
                    }
                    [.., last]
                        if PATCHERS.contains(&last) && (words.len() > 1 || last == "eval") =>
                    {
                        return true;
                    }
                    [name] if entered.insert(name) => pending.extend(self.functions.get(name)),
                    _ => {}
                }
            }
        }
        false
    }
}

/// Whether nothing but plain groups stands around a test: no branch, loop or option that skips.
fn is_always_defined(test: Node) -> bool {
    test.ancestors().all(|outer| match outer.kind() {
        "call_expression" => outer.text_of("function") == "describe",
        "arguments" => outer.width() == 2,
        _ => {
            outer.is(FUNCTIONS) || outer.is(&["program", "statement_block", "expression_statement"])
        }
    })
}

fn is_called_at_once(function: Node) -> bool {
    function.parent().is_some_and(|parent| parent.role() == "function")
}

fn tests_in(node: Node) -> impl Iterator<Item = Node> {
    node.outermost(|inner| Call::parse(inner).is_some_and(|call| call.purpose != Purpose::Hook))
}

fn described(kind: Kind, name: &str, node: Node, scope: &Scope) -> Item {
    Item { uses: uses(node), asserts: asserts(node), ..Item::new(kind, name, node, scope) }
}
