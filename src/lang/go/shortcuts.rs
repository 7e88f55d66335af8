//! Go's stubs, catch-alls, suppressions and skips.

use std::ops::Range;

use super::{FUNCTIONS, Go};
use crate::change::suspicion::{Placeholder, Shortcuts, mentions};
use crate::change::tree::Node;

impl Shortcuts for Go {
    fn placeholder(&self, node: Node) -> Option<Placeholder> {
        let call = if node.kind() == "expression_list" { node.children().last()? } else { node };
        matches!(call.text_of("function"), "panic" | "errors.New" | "fmt.Errorf").then_some(())?;
        let said = Placeholder::in_message(call.field("arguments")?.first()?.text())?;
        // An error that is returned is an answer, and counts only as a function's whole body.
        Some(if call.text_of("function") == "panic" { said } else { Placeholder::Unimplemented })
    }

    fn may_be_abstract(&self, function: Node) -> bool {
        let mut heading = function.root().tokens().take_while(|node| node.is_comment());
        function.kind() == "method_declaration"
            || heading.any(|line| line.text().starts_with("//go:build"))
    }

    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        (node.kind() == "defer_statement").then_some(())?;
        let recovery = node.occurrences("recover").next()?.parent()?;
        let assignment =
            recovery.parent()?.parent().filter(|_| recovery.parent_is(&["expression_list"]));
        // A name that is bound, and then only compared with nil, says nothing of the panic.
        let name = assignment.map_or("_", |assignment| assignment.text_of("left"));
        let is_used = name != "_"
            && node.occurrences(name).skip(1).any(|word| !word.parent_is(&["binary_expression"]));
        node.enclosing(FUNCTIONS)?.field("body").filter(|_| !is_used && !mentions(node, &["panic"]))
    }

    fn silences_a_checker(&self, node: Node) -> bool {
        if !node.is_comment() {
            return false;
        }
        let directive = node.text().split("//").nth(1).unwrap_or_default().trim();
        let is_heading =
            || node.parent() == Some(node.root()) && node.before().all(Node::is_comment);
        matches!(directive, "nolint" | "nolint:all" | "revive:disable") && is_heading()
    }

    fn skipped(&self, node: Node) -> Option<Range<usize>> {
        let method = node.field("function")?.text_of("field");
        matches!(method, "Skip" | "Skipf" | "SkipNow").then_some(())?;
        let statement = node.parent().filter(|outer| outer.kind() == "expression_statement")?;
        let function =
            statement.ancestors().find(|outer| !outer.is(&["block", "statement_list"]))?;
        // After a branch that returns, a skip is as conditional as inside one.
        let is_reached = !statement.before().any(|earlier| mentions(earlier, &["return"]));
        let test = std::iter::once(function)
            .chain(function.ancestors())
            .find(|outer| outer.is(&FUNCTIONS[..2]));
        test.filter(|_| function.is(FUNCTIONS) && is_reached).map(Node::span)
    }
}
