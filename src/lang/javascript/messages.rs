//! Where `node:assert`, AVA, Chai and Vitest take a failure's message.

use super::FUNCTIONS;
use crate::change::messages::{arguments, position};
use crate::change::tree::Node;

const METHODS: &[(usize, &[&str])] = &[
    (1, &["ok", "true", "false", "truthy", "falsy", "isTrue", "isFalse"]),
    (2, &["equal", "strictEqual", "deepEqual", "deepStrictEqual", "is", "match"]),
    (
        2,
        &[
            "notEqual",
            "notStrictEqual",
            "notDeepEqual",
            "notDeepStrictEqual",
            "not",
            "doesNotMatch",
        ],
    ),
];

pub fn failure_message(call: Node<'_>) -> Option<Vec<Node<'_>>> {
    let function = call.field("function")?;
    // A test file's own `assert(actual, expected)` takes no message.
    let is_imported = || {
        !call
            .root()
            .named(function.text())
            .any(|definition| definition.field("value").unwrap_or(definition).is(FUNCTIONS))
    };
    let position = match (function.text(), function.text_of("object")) {
        ("assert", _) if is_imported() => 1,
        ("expect", _) if call.role() == "object" && is_imported() => 1,
        ("assert.fail" | "t.fail", _) if arguments(call)?.len() == 1 => 0,
        (_, "assert" | "assert.strict" | "t" | "t.assert") => {
            position(METHODS, function.text_of("property"))?
        }
        _ => return None,
    };
    Some(vec![*arguments(call)?.get(position)?])
}
