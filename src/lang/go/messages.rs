//! Where `testing` and testify take a failure's message.

use super::FUNCTIONS;
use crate::change::messages::{arguments, position};
use crate::change::tree::Node;

const REPORTS: &[&str] = &["Error", "Errorf", "Fatal", "Fatalf", "Log", "Logf"];
/// `Error` is not among them: in gotest.tools, its third argument is the expected text.
const TESTIFY: &[(usize, &[&str])] = &[
    (2, &["True", "False", "Nil", "NotNil", "NoError", "Empty", "NotEmpty"]),
    (3, &["Equal", "NotEqual", "Contains", "NotContains", "Len", "ErrorIs"]),
];

pub fn failure_message(call: Node<'_>) -> Option<Vec<Node<'_>>> {
    let function = call.field("function")?;
    let (object, method) = (function.text_of("operand"), function.text_of("field"));
    let position = match object {
        "assert" | "require" => position(TESTIFY, method.trim_end_matches('f'))?,
        _ => (REPORTS.contains(&method) && is_test_handle(object, call)).then_some(0)?,
    };
    Some(arguments(call)?.get(position..)?.to_vec())
}

/// Whether `name` is a parameter, of a type from `testing`, of a function around `place`.
fn is_test_handle(name: &str, place: Node) -> bool {
    let functions = place.ancestors().filter(|outer| outer.is(FUNCTIONS));
    let mut parameters =
        functions.filter_map(|function| function.field("parameters")).flat_map(Node::children);
    parameters.any(|parameter| {
        parameter.text_of("name") == name && parameter.text_of("type").contains("testing.")
    })
}
