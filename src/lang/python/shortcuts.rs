//! Python's stubs, catch-alls, suppressions and skips.

use std::ops::Range;

use super::Python;
use super::usage::callee;
use crate::change::suspicion::{Placeholder, Shortcuts, mentions};
use crate::change::tree::Node;

const EVERY_ERROR: &[&str] = &["Exception", "BaseException"];
/// A handler with one of these passes the error on, or at least shows it.
const REPORTS: &[&str] = &[
    "raise",
    "exception",
    "exc_info",
    "print_exc",
    "format_exc",
    "exit",
    "_exit",
    "reraise",
    "handle_exception",
    "capture_exception",
];
/// Without spaces. With a list of codes after it, each silences only those.
const SUPPRESSIONS: &[&str] = &[
    "mypy:ignore-errors",
    "mypy:ignore-errors=true",
    "flake8:noqa",
    "ruff:noqa",
    "pylint:skip-file",
    "pylint:disable=all",
    "pytype:skip-file",
    "pyre-ignore-all-errors",
    "pyrefly:ignore-errors",
];

impl Shortcuts for Python {
    fn placeholder(&self, node: Node) -> Option<Placeholder> {
        let is_stub = node.kind() == "raise_statement" && mentions(node, &["NotImplementedError"]);
        is_stub.then(|| {
            match node.find(&["string"]).any(|message| message.text().contains("TODO")) {
                true => Placeholder::Todo,
                false => Placeholder::Unimplemented,
            }
        })
    }

    fn may_be_abstract(&self, function: Node) -> bool {
        // The fallback of a generic function is decorated, and refuses what nothing is registered for.
        function.enclosing(&["class_definition"]).is_some()
            || function.parent_is(&["decorated_definition"])
    }

    fn is_abstract(&self, function: Node) -> bool {
        let class = function.enclosing(&["class_definition"]);
        class.is_some_and(|class| class.text_of("superclasses").contains("Protocol"))
            || function.before().take_while(|_| function.role() == "definition").any(|decorator| {
                decorator.text().contains("abstract") || decorator.text().ends_with("overload")
            })
    }

    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let discards = match node.kind() {
            "try_statement" => node.children().any(discards_everything),
            "with_statement" => node
                .first()?
                .find(&["call"])
                .any(|call| callee(call) == "suppress" && mentions(call, EVERY_ERROR)),
            _ => false,
        };
        discards.then(|| node.field("body"))?
    }

    fn silences_a_checker(&self, node: Node) -> bool {
        if !node.is_comment() || !node.margin().trim().is_empty() {
            return false;
        }
        let directive = node.text().split('#').nth(1).unwrap_or_default();
        let directive = directive.split_whitespace().collect::<String>().to_lowercase();
        // Before any code, this comment covers the file and not a line.
        let covers_the_file =
            || node.parent() == Some(node.root()) && node.before().all(Node::is_comment);
        SUPPRESSIONS.contains(&directive.as_str())
            || directive == "type:ignore" && covers_the_file()
    }

    fn skipped(&self, node: Node) -> Option<Range<usize>> {
        let holder = node.parent()?;
        match node.kind() {
            "decorator" => always_skips(node.first()?).then(|| holder.span()),
            "assignment" if node.text_of("left") == "pytestmark" => {
                let marks = node.field("right")?;
                let skips = always_skips(marks)
                    || marks.is(&["list", "tuple"]) && marks.children().any(always_skips);
                holder.parent().filter(|_| skips).map(Node::span)
            }
            "expression_statement" | "raise_statement" => {
                let first = node.first()?;
                let name = first.field("function").unwrap_or(first).text();
                let skips = matches!(name, "pytest.skip" | "pytest.xfail" | "self.skipTest")
                    || name.ends_with("SkipTest");
                let function =
                    holder.parent().filter(|outer| outer.kind() == "function_definition");
                let decorated = function
                    .and_then(Node::parent)
                    .filter(|outer| outer.kind() == "decorated_definition");
                let whole = decorated.or(function).or(holder.parent().is_none().then_some(holder));
                // After a branch that returns, a skip is as conditional as inside one.
                whole
                    .filter(|_| {
                        skips && !node.before().any(|earlier| mentions(earlier, &["return"]))
                    })
                    .map(Node::span)
            }
            _ => None,
        }
    }
}

fn discards_everything(clause: Node) -> bool {
    let Some(handler) = clause.children().last().filter(|_| clause.kind() == "except_clause")
    else {
        return false;
    };
    let caught = clause.first().filter(|&first| first != handler);
    let name = caught.and_then(|caught| caught.field("alias")).or(clause.field("alias"));
    caught.is_none_or(|caught| mentions(caught, EVERY_ERROR))
        && !mentions(handler, REPORTS)
        && name.is_none_or(|name| !mentions(handler, &[name.text()]))
}

/// A mark such as `pytest.mark.skip`, or one whose condition is a constant.
fn always_skips(mark: Node) -> bool {
    let name = mark.field("function").unwrap_or(mark).text().rsplit('.').next().unwrap_or_default();
    let mut arguments = mark.field("arguments").into_iter().flat_map(Node::children);
    let condition = arguments.find_map(|argument| match argument.kind() {
        "keyword_argument" => {
            argument.field("value").filter(|_| argument.text_of("name") == "condition")
        }
        _ => Some(argument),
    });
    let truth = condition.and_then(|condition| match condition.text() {
        "True" | "1" | "not False" => Some(true),
        "False" | "0" | "None" | "not True" => Some(false),
        _ => None,
    });
    match name {
        "skip" | "expectedFailure" => true,
        "xfail" | "skipif" | "skipIf" => condition.is_none() || truth == Some(true),
        "skipUnless" => truth == Some(false),
        _ => false,
    }
}
