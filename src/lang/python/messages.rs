//! Where `assert`, unittest and pytest take a failure's message.

use crate::change::messages::{arguments, position};
use crate::change::tree::Node;

const METHODS: &[(usize, &[&str])] = &[
    (0, &["fail"]),
    (1, &["assertTrue", "assertFalse", "assertIsNone", "assertIsNotNone"]),
    (2, &["assertEqual", "assertNotEqual", "assertIs", "assertIsNot", "assertIn", "assertNotIn"]),
    (2, &["assertIsInstance", "assertNotIsInstance", "assertRegex", "assertNotRegex"]),
    (2, &["assertGreater", "assertGreaterEqual", "assertLess", "assertLessEqual"]),
    (2, &["assertCountEqual", "assertSequenceEqual", "assertMultiLineEqual"]),
    (2, &["assertListEqual", "assertTupleEqual", "assertSetEqual", "assertDictEqual"]),
    (3, &["assertAlmostEqual", "assertNotAlmostEqual"]),
];

pub fn failure_message(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    if node.kind() == "assert_statement" {
        return Some(vec![node.children().nth(1)?]);
    }
    let function = node.field("function")?;
    matches!(function.text_of("object"), "self" | "pytest").then_some(())?;
    let position = position(METHODS, function.text_of("attribute"))?;
    let is_message = |(index, argument): &(usize, Node)| match argument.kind() {
        "keyword_argument" => matches!(argument.text_of("name"), "msg" | "reason"),
        kind => *index == position && kind != "dictionary_splat",
    };
    let (_, message) = arguments(node)?.into_iter().enumerate().find(is_message)?;
    Some(vec![message])
}
