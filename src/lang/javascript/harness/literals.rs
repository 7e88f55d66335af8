//! The values that source spells out.

use super::forms::{key_of, unwrapped};
use crate::change::Node;
use crate::compare::value::{Call, Value, Width};

const DEEPEST: usize = 8;

pub fn undefined() -> Value {
    Value::Null { kind: "undefined".into() }
}

pub fn number(value: f64) -> Value {
    let is_whole = value.fract() == 0.0 && Width::Double.range().contains(&(value as i128));
    if is_whole { Value::int(value as i128, Width::Double) } else { Value::float(value) }
}

/// A value that the kit builds with one of the language's own constructors.
pub fn made(by: &str, argument: Value) -> Value {
    let by = Call { function: by.into(), args: vec![argument], ..Call::default() };
    Value::Made { by: Box::new(by), then: Vec::new() }
}

/// A number or a text that inputs may be steered toward.
pub fn hint(node: Node<'_>) -> Option<Value> {
    match node.kind() {
        "regex_pattern" => Some(Value::text(node.text())),
        "string_fragment" if node.parent_is(&["template_string"]) => Some(Value::text(node.text())),
        "string" if node.role() == "source" => None,
        "number" | "string" | "property_identifier" => scalar(node),
        "unary_expression" => value(node),
        _ => None,
    }
}

fn scalar(node: Node<'_>) -> Option<Value> {
    let literal = node.language().literal(node)?;
    match literal.as_float() {
        Some(big) if node.text().ends_with('n') => Some(Value::int(big as i128, Width::I64)),
        Some(value) => Some(number(value)),
        None => literal.text().map(Value::text),
    }
}

/// The value of an expression that is made of literals alone.
pub fn value(node: Node<'_>) -> Option<Value> {
    within(node, DEEPEST)
}

fn within(node: Node<'_>, depth: usize) -> Option<Value> {
    let node = unwrapped(node);
    let depth = depth.checked_sub(1)?;
    let inner = |node| within(node, depth);
    Some(match (node.kind(), node.text()) {
        ("true" | "false", text) => Value::Bool { v: text == "true" },
        ("null", _) => Value::null(),
        ("undefined", _) => undefined(),
        ("identifier", "NaN") => Value::float(f64::NAN),
        ("identifier", "Infinity") => Value::float(f64::INFINITY),
        ("number" | "string" | "template_string", _) => scalar(node)?,
        ("regex", text) => Value::Named { name: text.into() },
        ("unary_expression", _) if node.has_token("-") => match inner(node.first()?)? {
            Value::Int { v, width } => Value::int(-v, width),
            Value::Float { v } => Value::float(-v.0),
            _ => return None,
        },
        ("array", _) => Value::seq("Array", node.children().map(inner).collect::<Option<_>>()?),
        ("object", _) => {
            let entry = |pair| {
                let key = key_of(pair).map(Value::text).or_else(|| scalar(pair.field("key")?));
                key.zip(inner(pair.field("value")?))
            };
            let entries = node.children().map(entry).collect::<Option<_>>()?;
            Value::Map { kind: "Object".into(), entries }
        }
        ("new_expression", _) if matches!(node.text_of("constructor"), "Date" | "URL") => {
            made(node.text_of("constructor"), inner(node.field("arguments")?.only_child()?)?)
        }
        _ => return None,
    })
}

/// A call whose arguments are all literals.
pub fn example(call: Node<'_>) -> Option<Call> {
    let callee = call.field("function").or(call.field("constructor"))?;
    let name = callee.field("property").unwrap_or(callee);
    let arguments = call.field("arguments").filter(|list| list.kind() == "arguments")?;
    let args = arguments.children().map(value).collect::<Option<_>>()?;
    name.is_leaf().then(|| Call { function: name.text().into(), args, ..Call::default() })
}
