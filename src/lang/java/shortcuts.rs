//! Java's stubs, catch-alls, suppressions and skips.

use std::ops::Range;

use super::{Java, TYPES, annotation, modifiers};
use crate::change::suspicion::{Placeholder, Shortcuts};
use crate::change::tree::Node;

const CATCH_ALLS: &[&str] = &["Exception", "Throwable", "RuntimeException"];

impl Shortcuts for Java {
    fn placeholder(&self, node: Node) -> Option<Placeholder> {
        let error = node.first().filter(|_| node.kind() == "throw_statement")?;
        let message =
            error.field("arguments")?.first().filter(|first| first.kind() == "string_literal");
        let is_refusal = matches!(
            error.text_of("type"),
            "UnsupportedOperationException" | "NotImplementedException"
        );
        let said = message.and_then(|message| Placeholder::in_message(message.text()));
        said.or(is_refusal.then_some(Placeholder::Unimplemented))
    }

    /// An optional operation, or a constructor that must not be called, refuses on purpose.
    fn may_be_abstract(&self, function: Node) -> bool {
        let is_open =
            |node: Node| matches!(node.text(), "default" | "protected" | "abstract" | "@Override");
        function.kind() != "method_declaration"
            || modifiers(function)
                .chain(function.enclosing(TYPES).into_iter().flat_map(modifiers))
                .any(is_open)
    }

    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let caught = node.first().filter(|_| node.kind() == "catch_clause")?;
        let handler = node.field("body")?;
        let catches_all =
            caught.find(&["type_identifier"]).any(|name| CATCH_ALLS.contains(&name.text()));
        let reports = handler.occurrences(caught.text_of("name")).next().is_some()
            || handler.find(&["throw_statement", "method_invocation"]).next().is_some();
        node.parent()?.field("body").filter(|_| catches_all && !reports)
    }

    fn silences_a_checker(&self, node: Node) -> bool {
        let is_on_the_class = || node.ancestors().nth(2) == Some(node.root());
        annotation(node) == Some("SuppressWarnings")
            && node.text().contains("\"all\"")
            && is_on_the_class()
    }

    fn skipped(&self, node: Node) -> Option<Range<usize>> {
        matches!(annotation(node)?, "Disabled" | "Ignore")
            .then(|| node.ancestors().nth(1))?
            .map(Node::span)
    }
}
