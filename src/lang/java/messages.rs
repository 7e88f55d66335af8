//! Where JUnit and TestNG take a failure's message.

use crate::change::messages::{arguments, position};
use crate::change::tree::Node;

const METHODS: &[(usize, &[&str])] = &[
    (0, &["fail"]),
    (1, &["assertTrue", "assertFalse", "assertNull", "assertNotNull"]),
    (2, &["assertEquals", "assertNotEquals", "assertSame", "assertNotSame", "assertArrayEquals"]),
];

pub fn failure_message(call: Node<'_>) -> Option<Vec<Node<'_>>> {
    (call.kind() == "method_invocation").then_some(())?;
    let checked = position(METHODS, call.text_of("name"))?;
    let arguments = arguments(call).filter(|arguments| arguments.len() == checked + 1)?;
    // JUnit 4 takes the message first, and the others last. A file that names both tells nothing.
    let imports = |word: &str| {
        let mut places = call.root().occurrences(word).take(16);
        places.any(|place| place.enclosing(&["import_declaration"]).is_some())
    };
    let is_first = imports("Assert") && !imports("testng");
    let is_last = imports("Assertions") || imports("testng");
    let message = match (is_first, is_last) {
        (true, false) => arguments[0],
        (false, true) => arguments[checked],
        _ => return None,
    };
    // The third of three numbers is a tolerance.
    let mut leftmost = std::iter::successors(Some(message), |sum| sum.field("left"));
    leftmost.any(|part| part.kind() == "string_literal").then(|| vec![message])
}
