//! What a Python test file does as it is imported.

use std::collections::{HashMap, HashSet};

use super::imports;
use super::items::{BRANCHES, hooked, member};
use super::usage::{asserts, bound_names, callee, uses};
use crate::change::item::{Item, Kind, Scope};
use crate::change::tree::Node;

/// Calls that rebind names, or change how the process goes on.
const MUTATORS: &[&str] = &[
    "setattr",
    "delattr",
    "exec",
    "eval",
    "globals",
    "start",
    "__enter__",
    "__setattr__",
    "setitem",
    "setenv",
    "putenv",
    "reload",
    "settrace",
    "setprofile",
    "exit",
    "_exit",
    "register",
];
/// Methods that change a container.
const METHODS: &[&str] =
    &["__setitem__", "update", "clear", "pop", "append", "extend", "insert", "remove", "add"];

pub struct File<'t> {
    imported: HashMap<String, String>,
    functions: HashMap<&'t str, Node<'t>>,
}

impl<'t> File<'t> {
    pub fn survey(root: Node<'t>) -> Self {
        File {
            imported: root.find(imports::STATEMENTS).flat_map(imports::bindings).collect(),
            functions: root
                .find(&["function_definition"])
                .map(|node| (node.text_of("name"), node))
                .collect(),
        }
    }

    /// Any statement but a definition, an import or a branch.
    pub fn statement(&self, statement: Node<'t>, scope: &Scope) -> Vec<Item> {
        let run = self.code_run_by(statement);
        let mutated: Vec<&str> = run.iter().filter_map(|&node| self.mutated(node)).collect();
        let assignment = statement.only_child().filter(|node| node.kind() == "assignment");
        let mut names = assignment.map_or(Vec::new(), |_| bound_names(statement, false));
        names.dedup();
        let skips = run
            .iter()
            .any(|node| node.kind() == "call" && callee(*node).to_lowercase().contains("skip"));
        let definition = |name: &&str| {
            let item = Item::new(Kind::Definition, &member(name, scope), statement, scope);
            hooked(Item { uses: uses(statement), asserts: asserts(statement), ..item }, name)
        };
        let mut items: Vec<Item> = names.iter().map(definition).collect();
        let marks = statement.text().contains("mark.");
        if items.is_empty() || !mutated.is_empty() || skips && !marks {
            // Extending the search path is how many test files find the code under test.
            let far = mutated.iter().any(|root| self.is_foreign(root))
                && !statement.text().starts_with("sys.path.");
            let owners = if skips {
                Vec::new()
            } else {
                mutated.iter().map(|&root| root.to_owned()).collect()
            };
            items.push(Item {
                uses: uses(statement),
                owners,
                reaches_far: far,
                ..Item::statement(statement, scope)
            });
        }
        items
    }

    /// A change to an imported module, made while a definition or a branch's heading is evaluated.
    pub fn side_effect(&self, statement: Node<'t>, scope: &Scope) -> Option<Item> {
        let patches =
            |&node: &Node<'t>| self.mutated(node).is_some_and(|root| self.is_foreign(root));
        let patch = self.code_run_by(statement).into_iter().find(patches)?;
        Some(Item { span: statement.span(), reaches_far: true, ..Item::statement(patch, scope) })
    }

    fn is_foreign(&self, root: &str) -> bool {
        root.is_empty() || self.imported.contains_key(root)
    }

    /// The nodes that run with a statement, also in the functions of this file that it calls.
    fn code_run_by(&self, statement: Node<'t>) -> Vec<Node<'t>> {
        // The blocks of a branch are statements of their own.
        let is_branch = statement.is(BRANCHES);
        let runs = |node: Node| {
            let waits = node.role() == "body" && node.parent_is(&["function_definition", "lambda"]);
            !(waits || is_branch && node.kind() == "block")
        };
        let mut run: Vec<Node> = statement.walk_where(runs).collect();
        let mut entered = HashSet::new();
        let mut next = 0;
        while let Some(&node) = run.get(next) {
            next += 1;
            let name = match node.kind() {
                "call" => node.text_of("function"),
                "decorator" => node.first().map_or("", Node::text),
                _ => continue,
            };
            if let Some(&function) = self.functions.get(name).filter(|_| entered.insert(name)) {
                let locals = bound_names(function, true);
                let code =
                    function.field("body").into_iter().flat_map(Node::children).flat_map(|inner| {
                        inner.walk_where(|node| !node.is(&["function_definition", "lambda"]))
                    });
                run.extend(
                    code.filter(|&node| {
                        self.mutated(node).is_none_or(|root| !locals.contains(&root))
                    }),
                );
            }
        }
        run
    }

    /// The name at the root of what `node` changes, or "" if that could be anything.
    fn mutated(&self, node: Node<'t>) -> Option<&'t str> {
        let target = match node.kind() {
            "assignment" => node
                .field("left")
                .filter(|left| left.find(&["attribute", "subscript"]).next().is_some())?,
            "augmented_assignment" => node.field("left")?,
            "delete_statement" => node.first()?,
            "call" if METHODS.contains(&callee(node)) => {
                // `numpy.append` is a function of a module, and changes nothing.
                let is_module = |object: &Node| {
                    self.imported.get(object.text()).is_some_and(|path| !path.contains('.'))
                };
                node.field("function")?.field("object").filter(|object| !is_module(object))?
            }
            "call" if MUTATORS.contains(&callee(node)) => {
                match node.field("function")?.field("object") {
                    Some(object) => object,
                    None if callee(node).ends_with("attr") => node.field("arguments")?.first()?,
                    None if matches!(callee(node), "exec" | "eval" | "globals" | "exit") => {
                        return Some("");
                    }
                    None => return None,
                }
            }
            _ => return None,
        };
        Some(target.find(&["identifier"]).next().map_or("", Node::text))
    }
}
