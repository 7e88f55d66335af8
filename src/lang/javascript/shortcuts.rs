//! JavaScript's stubs, catch-alls, suppressions and skips.

use std::ops::Range;

use super::runner::Call;
use super::{FUNCTIONS, JavaScript};
use crate::change::splice::Splice;
use crate::change::suspicion::{Placeholder, Shortcuts, mentions};
use crate::change::tree::Node;

/// With a list of rules after it, each silences only those.
const SUPPRESSIONS: &[&str] = &[
    "eslint-disable",
    "oxlint-disable",
    "tslint:disable",
    "deno-lint-ignore-file",
    "@noflow",
    "biome-ignore-all lint",
];

impl Shortcuts for JavaScript {
    fn placeholder(&self, node: Node) -> Option<Placeholder> {
        (node.kind() == "throw_statement").then_some(())?;
        let message = node.find(&["string", "template_string"]).next();
        let by_type =
            mentions(node, &["NotImplementedError"]).then_some(Placeholder::Unimplemented);
        message.and_then(|message| Placeholder::in_message(message.text())).or(by_type)
    }

    fn may_be_abstract(&self, function: Node) -> bool {
        function.kind() == "method_definition"
            || function
                .parent()
                .is_some_and(|holder| holder.text_of("left").contains(".prototype."))
    }

    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        let (code, handler) = match node.kind() {
            "try_statement" => (node.field("body")?, node.field("handler")?),
            "call_expression" => {
                let method = node
                    .field("function")
                    .filter(|method| method.text_of("property") == "catch")?;
                (
                    method.field("object")?,
                    node.field("arguments")?.first().filter(|first| first.is(FUNCTIONS))?,
                )
            }
            _ => return None,
        };
        let body = handler.field("body")?;
        let bound = handler.field("parameter").or(handler.field("parameters"));
        let mut names = bound
            .into_iter()
            .flat_map(|bound| bound.find(&["identifier", "shorthand_property_identifier_pattern"]));
        let reports = mentions(body, &["throw", "reject", "exit"])
            || names.any(|name| mentions(body, &[name.text()]));
        (!reports).then_some(code)
    }

    fn silences_a_checker(&self, node: Node) -> bool {
        if !node.is_comment() || node.parent() != Some(node.root()) {
            return false;
        }
        let text = node.text().trim_matches(|c: char| c.is_whitespace() || "/*".contains(c));
        let directive = text.split(" --").next().unwrap_or_default();
        let directive = directive.split(": ").next().unwrap_or_default().trim();
        let resumes = |later: Node| later.is_comment() && later.text().contains("lint-enable");
        text.starts_with("@ts-nocheck")
            || SUPPRESSIONS.contains(&directive) && !node.after().any(resumes)
    }

    fn lifted(&self, node: Node) -> Option<Splice> {
        self.skipped(node)?;
        let callee = node.field("function")?;
        let plain = callee
            .field("object")
            .filter(|_| ["skip", "fails", "failing", "todo"].contains(&callee.text_of("property")));
        let plain = plain.map(Node::text).or(callee.text().strip_prefix('x'))?;
        Some(Splice::replace(callee.span(), plain))
    }

    fn skipped(&self, node: Node) -> Option<Range<usize>> {
        let call = Call::parse(node)?;
        let skips_itself = |statement: Node| {
            let function = statement.first().map_or("", |call| call.text_of("function"));
            let (context, method) = function.split_once('.').unwrap_or_default();
            matches!(context, "t" | "this" | "ctx" | "context")
                && matches!(method, "skip" | "todo")
                && statement
                    .first()
                    .and_then(|call| call.field("arguments")?.first())
                    .is_none_or(|first| first.kind() == "string")
        };
        let mut statements = call.body().into_iter().flat_map(Node::children);
        (call.is_always_skipped() || statements.any(skips_itself)).then(|| node.span())
    }
}
