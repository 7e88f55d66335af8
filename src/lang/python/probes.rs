//! Probes in Python. A compound statement cannot follow a semicolon, so its probe goes in its head.

use super::Python;
use super::is_prose;
use super::structure::is_branch;
use crate::change::Node;
use crate::compare::probes::dialect::{Call, Contents, Dialect, Wrap, is_logging, quoted, swapped};
use crate::judge::mutants::Fault;

const KIT: &str = include_str!("kit/probe.py");
/// Underscores at both ends keep a class from mangling it, and `import *` from taking it.
const PROBE: &str = "__invigil_probe__";

const DEFINITIONS: &[&str] = &["function_definition", "class_definition", "decorated_definition"];
const HEADED: &[&str] = &[
    "if_statement",
    "elif_clause",
    "while_statement",
    "for_statement",
    "with_statement",
    "match_statement",
];

impl Dialect for Python {
    fn probe(&self, step: Node, Call { number, .. }: Call) -> Option<Wrap> {
        let hit = format!("{PROBE}({number})");
        let before = |expression| Wrap::around(expression, format!("({hit} or ("), "))");
        match step.kind() {
            _ if step.is(HEADED) => first_evaluated(step).map(before),
            _ if is_branch(step) => Some(before(step)),
            _ if is_prose(step) => Some(Wrap::around(step, "", format!("; {hit}"))),
            _ => Some(Wrap::before(step, format!("{hit}; "))),
        }
    }

    fn probe_giving(
        &self,
        value: bool,
        _operand: Node,
        Call { number, .. }: Call,
    ) -> Option<String> {
        Some(format!("{}{PROBE}({number})", if value { "not " } else { "" }))
    }

    fn or_and(&self) -> [&'static str; 2] {
        ["or", "and"]
    }

    /// Comparing arrays or columns gives something that has no truth value.
    fn are_level(&self, one: &str, other: &str) -> String {
        format!("(({one}) == ({other})) is True")
    }

    fn fault(&self, node: Node) -> Option<Fault> {
        let parent = node.parent().filter(|_| node.is_named() && !node.is_comment())?;
        match (parent.kind(), node.role()) {
            ("return_statement", _) | ("lambda", "body") => Some(Fault::Result),
            ("yield", _) if !parent.has_token("from") => Some(Fault::Result),
            ("if_statement" | "elif_clause", "condition") => Some(Fault::Condition),
            ("conditional_expression", _) if !is_branch(node) => Some(Fault::Condition),
            ("assignment" | "augmented_assignment", "right") if node.kind() != "assignment" => {
                let is_kept = parent.field("left")?.is(&["attribute", "subscript"]);
                Some(if is_kept { Fault::Stored } else { Fault::Local })
            }
            ("expression_statement", _) => {
                let call = if node.kind() == "await" { node.first()? } else { node };
                (call.kind() == "call" && !is_logging(call)).then_some(Fault::Call)
            }
            _ => None,
        }
    }

    fn mutate(&self, node: Node, fault: Fault, Call { number, .. }: Call) -> Vec<Wrap> {
        let on = format!("{PROBE}({number})");
        let (open, close) = match (fault, swapped(node)) {
            (Fault::Result | Fault::Stored | Fault::Local, _) => {
                (format!(" {PROBE}({number}, ("), "))")
            }
            (Fault::Condition, _) => (format!("({on} == (not ("), ")))"),
            (Fault::Call, _) => (format!("{on} or ("), ")"),
            (_, Some(other)) => (format!("(({other}) if {on} else ("), "))"),
            (_, None) => return Vec::new(),
        };
        vec![Wrap::around(node, open, close)]
    }

    /// It must run before any probe, follow the docstring and `__future__`, and add no line.
    fn kit(&self, root: Node, _all: Call, _contents: Contents) -> Vec<Wrap> {
        let kit = format!("exec({}, {{\"home\": globals()}})", quoted(KIT));
        let is_simple =
            |node: Node| !node.is(HEADED) && !node.is(DEFINITIONS) && !node.is(&["try_statement"]);
        let mut previous: Option<Node> = None;
        for statement in root.children() {
            let must_lead = statement.kind() == "future_import_statement"
                || previous.is_none() && is_prose(statement);
            let place = match previous {
                _ if must_lead => None,
                _ if is_simple(statement) => Some((statement.span().start, format!("{kit}; "))),
                Some(last) if is_simple(last) => Some((last.span().end, format!("; {kit}"))),
                _ => match free_line_above(statement, previous) {
                    Some(start) => Some((start, format!("{kit} "))),
                    // No probe runs while a function or a class is being defined.
                    None if statement.is(DEFINITIONS) => None,
                    None => Some((statement.span().start, format!("{kit}\n"))),
                },
            };
            if let Some((offset, text)) = place {
                return vec![Wrap::at(offset, text)];
            }
            previous = Some(statement);
        }
        vec![Wrap::at_end(format!("\n{kit}\n"))]
    }
}

/// The start of the line above a top-level statement, if that is blank or an ordinary comment.
fn free_line_above(statement: Node, previous: Option<Node>) -> Option<usize> {
    let before = statement.source(0..statement.span().start).strip_suffix('\n')?;
    let start = before.rfind('\n')? + 1;
    let line = &before[start..];
    // The second line may declare the file's encoding.
    let is_free = line.trim().is_empty() || line.starts_with('#') && statement.line() > 3;
    (is_free && previous.is_none_or(|last| last.span().end <= start)).then_some(start)
}

fn first_evaluated(statement: Node) -> Option<Node> {
    let mut head = match statement.kind() {
        "for_statement" => statement.field("right")?,
        "with_statement" => statement.find(&["with_item"]).next()?.field("value")?,
        _ => statement.first()?,
    };
    // Parentheses after `with` may group its items, and `as` binds no expression.
    while statement.kind() == "with_statement"
        && head.is(&["as_pattern", "parenthesized_expression", "tuple"])
    {
        head = head.first()?;
    }
    Some(head)
}
