//! The literals in source, and the calls that tests make with nothing else.
//!
//! Most such calls are inside `assert_eq!`, where the grammar sees only tokens. So both kinds are
//! read from tokens.

use crate::change::Node;
use crate::change::value::Value as Literal;
use crate::compare::value::{Call, Value, Width};

const MOST_EXAMPLES: usize = 2_000;
const DEEPEST: usize = 8;
/// Methods that only change who owns a literal.
const CONVERSIONS: &[&str] = &["to_string", "to_owned", "into", "to_vec", "as_bytes", "clone"];

pub fn literal(node: Node<'_>) -> Option<Value> {
    let is_byte = node.text().starts_with('b');
    Some(match node.language().literal(node)? {
        Literal::Int(number) => Value::int(number, Width::Any),
        Literal::Float(number) => Value::float(number.parse().ok()?),
        Literal::Bool(v) => Value::Bool { v },
        Literal::Text(text) => match (node.kind() == "char_literal", is_byte) {
            (true, _) => Value::Char { v: text.chars().next()? },
            (false, true) if text.is_ascii() => {
                Value::Bytes { kind: String::new(), v: text.into() }
            }
            _ => Value::text(text),
        },
        Literal::Nothing => return None,
    })
}

pub fn examples(test: Node<'_>) -> Vec<Call> {
    let is_token = |node: Node| node.is_leaf() || node.is_comment() || literal(node).is_some();
    let tokens: Vec<Node> = test.outermost(is_token).filter(|node| !node.is_comment()).collect();
    let calls = (1..tokens.len()).filter_map(|at| {
        let name = Some(tokens[at - 1]).filter(|name| name.kind().ends_with("identifier"))?;
        let args = Tokens(&tokens[at..]).list("(", ")", 0).filter(|args| !args.is_empty())?;
        Some(Call { function: name.text().into(), args, ..Call::default() })
    });
    calls.take(MOST_EXAMPLES).collect()
}

struct Tokens<'a, 't>(&'a [Node<'t>]);

impl Tokens<'_, '_> {
    /// Passes these tokens, if they come next.
    fn skip(&mut self, words: &[&str]) -> bool {
        let Some((next, rest)) = self.0.split_at_checked(words.len()) else { return false };
        let is_there = next.iter().zip(words).all(|(token, word)| token.text() == *word);
        if is_there {
            self.0 = rest;
        }
        is_there
    }

    fn list(&mut self, open: &str, close: &str, depth: usize) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        if depth > DEEPEST || !self.skip(&[open]) {
            return None;
        }
        while !self.skip(&[close]) {
            items.push(self.value(depth + 1)?);
            if !self.skip(&[","]) && self.0.first()?.text() != close {
                return None;
            }
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        while self.skip(&["&"]) || self.skip(&["mut"]) || self.skip(&["vec", "!"]) {}
        let fixed = |kind: &str, items| Value::Seq { kind: kind.into(), items, fixed: true };
        let value = match self.0.first()?.text() {
            "[" => Value::seq("", self.list("[", "]", depth)?),
            "(" => fixed("tuple", self.list("(", ")", depth)?),
            _ if self.skip(&["None"]) => Value::null(),
            _ if self.skip(&["Some"]) => fixed("Some", self.list("(", ")", depth)?),
            _ if self.skip(&["String", "::", "from"]) => self.list("(", ")", depth)?.pop()?,
            _ => {
                let is_negative = self.skip(&["-"]);
                match literal(*self.0.split_off_first()?)? {
                    Value::Int { v, width } if is_negative => Value::int(-v, width),
                    Value::Float { v } if is_negative => Value::float(-v.0),
                    other => other,
                }
            }
        };
        while CONVERSIONS.iter().any(|method| self.skip(&[".", method, "(", ")"])) {}
        Some(value)
    }
}
