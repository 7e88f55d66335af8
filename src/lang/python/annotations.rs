//! The annotations that only a type checker reads.

use std::ops::Range;

use crate::change::tree::Node;

/// Any other decorator may act on a function's annotations, as web frameworks do.
const PLAIN_DECORATORS: &[&str] = &[
    "@staticmethod",
    "@classmethod",
    "@property",
    "@abstractmethod",
    "@pytest.",
    "@contextmanager",
];
const TYPE_MODULES: &[&str] = &["typing", "typing_extensions", "collections.abc"];

/// What to take out of the file, if `node` is such an annotation or an import that serves them.
pub fn span(node: Node) -> Option<Range<usize>> {
    let is_top_level = node.parent() == Some(node.root());
    match node.kind() {
        "type" if matches!(node.role(), "type" | "return_type") => {
            let scope = node.enclosing(&["function_definition", "class_definition"]);
            let is_inert = match node.parent()? {
                // A class's annotations are its fields.
                holder if holder.kind() == "assignment" => {
                    holder.field("right").is_some()
                        && scope.is_none_or(|scope| scope.kind() != "class_definition")
                }
                _ => scope?
                    .before()
                    .take_while(|_| scope.is_some_and(|scope| scope.role() == "definition"))
                    .all(is_plain),
            };
            let runs_code = node.find(&["call", "named_expression", "await"]).next().is_some();
            (is_inert && !runs_code).then_some(node.before().next()?.span().start..node.span().end)
        }
        "import_from_statement"
            if is_top_level && TYPE_MODULES.contains(&node.text_of("module_name")) =>
        {
            let is_a_type = |name: Node| {
                name.kind() == "dotted_name" && name.text().starts_with(char::is_uppercase)
            };
            (!node.has_token("wildcard_import") && node.fields("name").all(is_a_type))
                .then(|| node.span())
        }
        "import_statement"
            if is_top_level && matches!(node.text(), "import typing" | "import typing as t") =>
        {
            Some(node.span())
        }
        // A module may give the flag its value itself, to spare the import of `typing`.
        "expression_statement" if is_top_level && node.text() == "TYPE_CHECKING = False" => {
            Some(node.span())
        }
        "if_statement" if is_top_level && node.field("alternative").is_none() => matches!(
            node.text_of("condition"),
            "TYPE_CHECKING" | "typing.TYPE_CHECKING" | "t.TYPE_CHECKING"
        )
        .then(|| node.span()),
        _ => None,
    }
}

fn is_plain(decorator: Node) -> bool {
    decorator.is_comment()
        || PLAIN_DECORATORS.iter().any(|start| decorator.text().starts_with(start))
}
