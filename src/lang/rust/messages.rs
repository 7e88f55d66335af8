//! Where the standard macros take a failure's message.

use crate::change::messages::position;
use crate::change::tree::Node;

const MACROS: &[(usize, &[&str])] = &[
    (0, &["panic", "unreachable"]),
    (1, &["assert", "debug_assert"]),
    (2, &["assert_eq", "assert_ne", "debug_assert_eq", "debug_assert_ne"]),
];

pub fn failure_message(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    let position = position(MACROS, node.field("macro")?.text())?;
    let list = node.children().last()?;
    let tokens: Vec<Node> = list.tokens().filter(|token| !token.is_comment()).collect();
    let tokens = tokens.get(1..tokens.len().checked_sub(1)?)?;
    let arguments = tokens.split_inclusive(|token| token.kind() == ",");
    let (checked, message) = tokens.split_at(arguments.take(position).map(<[Node]>::len).sum());
    // A comma between type arguments or a closure's parameters separates no arguments, so the
    // string after the second comma could be the expected value.
    let may_miscount = position > 1
        && checked.iter().any(|token| !token.is_named() && token.text().contains(['<', '|']));
    let is_text = message.first()?.is(&["string_literal", "raw_string_literal"]);
    (is_text && !may_miscount).then(|| message.to_vec())
}
