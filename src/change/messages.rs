//! The messages of assertions. One words a failure, and has no say in whether there is one.

use super::splice::Splice;
use super::suspicion::{Expr, read};
use super::tree::Node;

/// The nodes that hold the fixed text of a string.
const WORDING: &[&str] =
    &["string_content", "string_fragment", "interpreted_string_literal_content", "escape_sequence"];
/// Tokens that do something other than give a value.
const EFFECTS: &[&str] =
    &["=", "await", "yield", "return", "break", "continue", "delete", "new", "<-", "?"];

/// What takes the messages out of a file's assertions. A message that runs code loses only its
/// wording, since that code could skip the test or change what it checks.
pub fn messages(root: Node) -> Vec<Splice> {
    root.walk().flat_map(|node| removals(&root.language().failure_message(node))).collect()
}

fn removals(message: &[Node]) -> Vec<Splice> {
    let Some((first, last)) = message.first().zip(message.last()) else { return Vec::new() };
    if message.iter().flat_map(|part| part.walk()).any(runs_code) {
        let is_own = |node: Node| {
            node.role() != "arguments"
                && !node.is(&["token_tree", "interpolation", "template_substitution"])
        };
        let pieces = message.iter().flat_map(|part| part.walk_where(is_own));
        return pieces
            .filter(|piece| piece.is(WORDING))
            .map(|piece| Splice::remove(piece.span()))
            .collect();
    }
    let is_comma = |token: &Node| token.kind() == ",";
    let comma_before = first.before().find(|token| !token.is_comment()).filter(is_comma);
    let comma_after = last.after().next().filter(|token| is_comma(token) && comma_before.is_none());
    let span = comma_before.unwrap_or(*first).span().start..comma_after.unwrap_or(*last).span().end;
    vec![Splice::remove(span)]
}

fn runs_code(node: Node) -> bool {
    matches!(read(node), Expr::Call(..) | Expr::Assign(..) | Expr::Update(..))
        || node.kind() == "token_tree"
        || node.is(EFFECTS) && !node.parent_is(&["keyword_argument", "interpolation"])
}

/// How many arguments come before the message, by a table of counts and the functions with each.
pub fn position(table: &[(usize, &[&str])], function: &str) -> Option<usize> {
    table.iter().find(|(_, functions)| functions.contains(&function)).map(|(count, _)| *count)
}

/// The arguments of `call`, unless a spread among them makes their positions unknown.
pub fn arguments(call: Node<'_>) -> Option<Vec<Node<'_>>> {
    let arguments: Vec<Node> = call.field("arguments")?.children().collect();
    let is_spread =
        |argument: &Node| argument.is(&["list_splat", "spread_element", "variadic_argument"]);
    (!arguments.iter().any(is_spread)).then_some(arguments)
}
