//! The values that Go source spells out.

use crate::change::Node;
use crate::compare::value::{Value, Width};

const DEEPEST: usize = 8;

/// A number, with the sign before it, a character or a text.
pub fn scalar(node: Node) -> Option<Value> {
    let text = node.text();
    let inside = || text.get(1..text.len().checked_sub(1)?);
    let is_negative = node.parent().is_some_and(is_negation);
    let digits = || text.replace('_', "").to_ascii_lowercase();
    Some(match node.kind() {
        "int_literal" => {
            Value::int(integer(&digits())? * if is_negative { -1 } else { 1 }, Width::Any)
        }
        "float_literal" => {
            Value::float(digits().parse::<f64>().ok()? * if is_negative { -1.0 } else { 1.0 })
        }
        "raw_string_literal" => Value::text(inside()?.replace('\r', "")),
        "interpreted_string_literal" => match String::from_utf8(unescaped(inside()?)?) {
            Ok(text) => Value::text(text),
            Err(error) => Value::Bytes { kind: "string".into(), v: error.into_bytes() },
        },
        "rune_literal" => match unescaped(inside()?)?.as_slice() {
            [byte] => Value::Char { v: char::from(*byte) },
            bytes => Value::Char { v: str::from_utf8(bytes).ok()?.chars().next()? },
        },
        _ => return None,
    })
}

fn is_negation(node: Node) -> bool {
    node.kind() == "unary_expression" && node.text_of("operator") == "-"
}

fn integer(digits: &str) -> Option<i128> {
    let radixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    radixes
        .into_iter()
        .find_map(|(prefix, radix)| i128::from_str_radix(digits.strip_prefix(prefix)?, radix).ok())
}

fn unescaped(mut text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let number = |from, to, radix| u32::from_str_radix(escape.get(from..to)?, radix).ok();
        let length = match escape.bytes().next()? {
            b'x' => 3,
            b'u' => 5,
            b'U' => 9,
            b'0'..=b'7' => 3,
            _ => 1,
        };
        match escape.bytes().next()? {
            b'x' => bytes.push(number(1, length, 16)? as u8),
            b'0'..=b'7' => bytes.push(number(0, length, 8)? as u8),
            b'u' | b'U' => {
                bytes.extend(char::from_u32(number(1, length, 16)?)?.to_string().bytes())
            }
            // These stand for the codes from 7 on.
            other => {
                let control = (7..).zip(b"abtnvfr").find(|(_, letter)| **letter == other);
                bytes.push(control.map_or(other, |(code, _)| code));
            }
        }
        text = escape.get(length..)?;
    }
    bytes.extend(text.bytes());
    Some(bytes)
}

/// An argument that is made of literals alone.
pub fn argument(node: Node) -> Option<Value> {
    expression(node, 0)
}

fn expression(node: Node, depth: usize) -> Option<Value> {
    let inner = |node| expression(node, depth + 1);
    match node.kind() {
        _ if depth > DEEPEST => None,
        "true" | "false" => Some(Value::Bool { v: node.kind() == "true" }),
        "nil" => Some(Value::null()),
        "parenthesized_expression" | "literal_element" => inner(node.first()?),
        "unary_expression" if is_negation(node) => scalar(node.field("operand")?),
        "type_conversion_expression" => inner(node.field("operand")?),
        "composite_literal" => {
            let (kind, body) = (node.text_of("type"), node.field("body")?);
            match node.field("type")?.kind() {
                "slice_type" => {
                    Some(Value::seq(kind, body.children().map(inner).collect::<Option<_>>()?))
                }
                "map_type" => {
                    let entry = |pair: Node| {
                        let value = |name| expression(pair.field(name)?, depth + 1);
                        value("key").zip(value("value"))
                    };
                    let entries = body.children().map(entry).collect::<Option<_>>()?;
                    Some(Value::Map { kind: kind.into(), entries })
                }
                _ => None,
            }
        }
        "literal_value" => Some(Value::seq("", node.children().map(inner).collect::<Option<_>>()?)),
        _ => scalar(node),
    }
}
