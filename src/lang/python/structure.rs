//! How a Python file divides into definitions and statements.

use std::collections::HashMap;

use super::{Python, imports, is_prose};
use crate::change::diff::{Binding, PartKind, Structure, Usage, is_denial};
use crate::change::modules::Import;
use crate::change::tree::Node;
use crate::change::value::unquoted;

const FUNCTIONS: &[&str] = &["function_definition", "lambda"];
const SCOPES: &[&str] = &["function_definition", "lambda", "class_definition"];
const HEADINGS: &[&str] = &[
    "try_statement",
    "else_clause",
    "except_clause",
    "finally_clause",
    "case_clause",
    "global_statement",
    "nonlocal_statement",
];
/// Decorators whose whole effect shows in calls of what they decorate.
const PLAIN_DECORATORS: &[&str] = &[
    "staticmethod",
    "classmethod",
    "property",
    "setter",
    "deleter",
    "abstractmethod",
    "cached_property",
    "cache",
    "lru_cache",
    "wraps",
    "contextmanager",
    "asynccontextmanager",
    "final",
    "override",
];
/// Base classes that neither register their heirs nor call methods of theirs by name.
const PLAIN_BASES: &[&str] = &["object", "ABC", "Generic", "Protocol", "Exception"];

impl Structure for Python {
    fn part(&self, node: Node) -> Option<PartKind> {
        if !node.is_named() {
            return None;
        }
        let scope = || node.enclosing(SCOPES);
        Some(match node.kind() {
            _ if node.is(FUNCTIONS) => PartKind::Signature,
            _ if is_branch(node) && scope().is_some_and(|scope| scope.is(FUNCTIONS)) => {
                PartKind::Step
            }
            _ if node.is(HEADINGS) => PartKind::Heading,
            "decorator" => PartKind::Decorator,
            "class_definition" => PartKind::Declaration,
            kind if kind.ends_with("_statement") || kind == "elif_clause" => match scope() {
                Some(scope) if scope.is(FUNCTIONS) && is_abstract(scope) => PartKind::Heading,
                Some(scope) if scope.is(FUNCTIONS) => PartKind::Step,
                None if !is_declaration(node) => PartKind::Step,
                _ => PartKind::Declaration,
            },
            _ => return None,
        })
    }

    fn declared_name(&self, node: Node) -> Option<String> {
        let name = node.field("name").filter(|_| node.kind() == "class_definition");
        Some(name.or_else(|| assigned_name(node))?.text().into())
    }

    fn bindings(&self, node: Node) -> Option<Vec<Binding>> {
        if node.kind() == "future_import_statement" {
            let feature = |name: Node| Binding::import((name.text().into(), "__future__".into()));
            return Some(node.fields("name").map(feature).collect());
        }
        if !node.is(imports::STATEMENTS) {
            let list = assigned_name(node).filter(|name| name.text() == "__all__")?;
            let list = list.parent()?.field("right").filter(|list| list.is(&["list", "tuple"]))?;
            let export = |item: Node| {
                let name = unquoted(item.text());
                (item.kind() == "string").then(|| Binding::export(name, name))
            };
            return list.children().map(export).collect();
        }
        // A linter is told to leave an import that is there for its effect.
        let rest_of_line = node.source(node.span().end..node.root().span().end).lines().next();
        let is_deliberate = node.has_token("wildcard_import")
            || node.text().contains("noqa")
            || rest_of_line.is_some_and(|rest| rest.contains("noqa"));
        let module = node.field("module_name").map(Node::text);
        let mut entries = node.fields("name").map(|name| name.field("name").unwrap_or(name).text());
        let binding = |(name, target): (String, String)| {
            let entry = entries.next();
            Binding {
                usage: if is_deliberate { Usage::Public } else { Usage::Named },
                loads: module.or(entry).map(|from| Import::new(node, from, module.and(entry))),
                ..Binding::import((
                    name,
                    module.map_or(entry.unwrap_or_default().into(), |_| target),
                ))
            }
        };
        Some(imports::bindings(node).into_iter().map(binding).collect())
    }

    fn usage(&self, definition: Node) -> Usage {
        let name = self.declared_name(definition);
        let name = name.as_deref().unwrap_or(definition.text_of("name"));
        let is_private = name.starts_with('_');
        match definition.enclosing(SCOPES).filter(|class| has_active_base(*class)) {
            _ if name.starts_with("__") && name.ends_with("__") => Usage::Implicit,
            _ if has_active_base(definition) => Usage::Implicit,
            Some(_) if is_private => Usage::Public,
            Some(_) => Usage::Implicit,
            None if !is_private && assigned_name(definition).is_some() => Usage::Public,
            None => Usage::Named,
        }
    }

    fn is_metadata(&self, part: Node) -> bool {
        let class = || part.enclosing(SCOPES).filter(|scope| scope.kind() == "class_definition");
        match part.kind() {
            "decorator" => !PLAIN_DECORATORS.contains(&decorator_name(part)),
            "function_definition" => decorators(part).any(|node| self.is_metadata(node)),
            "class_definition" => has_active_base(part),
            _ if self.part(part) != Some(PartKind::Declaration) => false,
            _ => class().is_some_and(|class| {
                // Python mangles such a name, which keeps it from a base class or a decorator.
                let is_private = assigned_name(part).is_some_and(|name| {
                    name.text().starts_with("__") && !name.text().ends_with("__")
                });
                (has_active_base(class) || decorators(class).next().is_some()) && !is_private
                    || part.first().is_some_and(|field| field.field("type").is_some())
            }),
        }
    }

    fn is_refusal(&self, step: Node) -> bool {
        match step.kind() {
            "raise_statement" => !step.text().contains("NotImplemented"),
            "return_statement" | "expression_statement" => is_denial(step.text()),
            _ => false,
        }
    }

    fn local_binders(&self) -> &'static [(&'static str, &'static str)] {
        // A parameter is not among them, since a caller may pass it by its name.
        &[
            ("assignment", "left"),
            ("for_statement", "left"),
            ("for_in_clause", "left"),
            ("named_expression", "name"),
            ("as_pattern_target", ""),
        ]
    }

    fn is_inert(&self, node: Node) -> bool {
        let in_function = || node.enclosing(SCOPES).is_some_and(|scope| scope.is(FUNCTIONS));
        match node.kind() {
            "type_parameter" | "type_alias_statement" => !node.parent_is(&["generic_type"]),
            "pass_statement" => !in_function(),
            "decorated_definition" => node.children().any(|it| decorator_name(it) == "overload"),
            "expression_statement" if is_prose(node) => !is_whole_body(node),
            "expression_statement" => {
                let is_bare = |it: Node| it.kind() == "assignment" && it.field("right").is_none();
                node.first().is_some_and(is_bare) && in_function()
            }
            _ => false,
        }
    }

    fn replaced<'t>(&self, root: Node<'t>) -> Vec<Node<'t>> {
        let (mut latest, mut replaced) = (HashMap::new(), Vec::new());
        for statement in root.children().filter(|it| !it.is_comment()) {
            if only_gives_a_name(statement) {
                replaced.extend(latest.insert(statement.text_of("name"), statement));
            } else {
                latest.clear();
            }
        }
        replaced
    }

    fn is_opaque(&self, node: Node) -> bool {
        node.kind() == "string"
    }
}

/// A function with no decorator, whose signature can neither run code nor hold on to another function.
fn only_gives_a_name(statement: Node) -> bool {
    let signature = statement.children().filter(|it| it.role() != "body");
    let is_active = |it: Node| {
        it.kind() == "call" || it.role() == "value" && it.walk().any(|it| it.kind() == "identifier")
    };
    statement.kind() == "function_definition" && !signature.flat_map(Node::walk).any(is_active)
}

/// An expression that is evaluated on some paths only: a lambda's body, or an arm of `a if b else c`.
pub fn is_branch(node: Node) -> bool {
    let is_condition = || {
        node.before().find(|token| !token.is_comment()).is_some_and(|token| token.kind() == "if")
    };
    !node.is_comment()
        && (node.parent_is(&["lambda"]) && node.role() == "body"
            || node.parent_is(&["conditional_expression"]) && !is_condition())
}

fn is_whole_body(statement: Node) -> bool {
    let body = statement.parent().filter(|body| body.parent_is(FUNCTIONS));
    body.is_some_and(|body| body.only_child().is_some())
}

fn assigned_name(statement: Node) -> Option<Node> {
    let assignment = statement.only_child().filter(|only| only.kind() == "assignment")?;
    assignment.field("left").filter(|left| left.kind() == "identifier")
}

/// A statement outside functions that only gives something a name.
fn is_declaration(statement: Node) -> bool {
    statement.is(imports::STATEMENTS)
        || statement.kind() == "future_import_statement"
        || assigned_name(statement).is_some()
}

fn decorators(definition: Node) -> impl Iterator<Item = Node> {
    definition
        .before()
        .take_while(move |_| definition.role() == "definition")
        .filter(|node| node.kind() == "decorator")
}

/// `cache` for `@functools.cache`, and for `@cache(…)`.
fn decorator_name(decorator: Node<'_>) -> &str {
    let callee = decorator.text().strip_prefix('@').unwrap_or_default().split('(').next();
    callee.and_then(|callee| callee.rsplit('.').next()).unwrap_or_default().trim()
}

fn has_active_base(class: Node) -> bool {
    class.field("superclasses").into_iter().flat_map(Node::children).any(|base| {
        let name = base.text().split('[').next().and_then(|path| path.rsplit('.').next());
        !name.is_some_and(|name| PLAIN_BASES.contains(&name) || name.ends_with("Error"))
    })
}

/// Whether the function only declares a signature, so that its body is never meant to run.
fn is_abstract(function: Node) -> bool {
    let is_stub = |node: Node| {
        is_prose(node)
            || matches!(node.text(), "..." | "pass")
            || node.text().starts_with("raise NotImplementedError")
    };
    let class = function.enclosing(SCOPES);
    (decorators(function).any(|node| decorator_name(node) == "abstractmethod")
        || class.is_some_and(|class| class.text_of("superclasses").contains("Protocol")))
        && function.field("body").is_some_and(|body| body.children().all(is_stub))
}
