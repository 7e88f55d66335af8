//! Works out constant expressions, so that spelling a value differently does not hide it.

use super::dialect::{Expr, read};
use super::names::Names;
use crate::change::tree::Node;
use crate::change::value::Value;

const MAX_TEXT: usize = 1 << 16;

pub fn fold<'t>(names: &Names<'t>, node: Node<'t>, given: Option<(&str, &Value)>) -> Option<Value> {
    names.spend()?;
    if let Some(value) = node.language().literal(node) {
        return Some(value.plain());
    }
    names.can_afford(node)?;
    let value = |node| fold(names, node, given);
    let joined = |parts: &[Node<'t>], separator: &str| {
        let piece = |part: &Node<'t>| match value(*part) {
            Some(Value::Text(text)) => Some(text),
            Some(other) => Some(other.to_string()),
            None => matches!(part.kind(), "string_content" | "string_fragment")
                .then(|| part.text().to_owned()),
        };
        Some(parts.iter().map(piece).collect::<Option<Vec<_>>>()?.join(separator))
    };
    let text = |node| Some(value(node)?.text()?.to_owned());
    let folded = match read(node) {
        Expr::Name(name) => match given {
            Some((known, value)) if known == name => value.clone(),
            _ => value(names.definition(node)?)?,
        },
        Expr::Same(inner) => value(inner)?,
        Expr::Negative(inner) => arithmetic(Value::Int(0), "-", value(inner)?)?,
        Expr::Binary(left, operator, right) => arithmetic(value(left)?, operator, value(right)?)?,
        Expr::Joined(parts) => Value::Text(joined(&parts, "")?),
        Expr::Index(whole, slice) if slice.text() == "::-1" => {
            Value::Text(text(whole)?.chars().rev().collect())
        }
        Expr::Call(callee, arguments) => {
            let (object, function) = match read(callee) {
                Expr::Member(object, method) => (Some(object), method),
                _ => (None, callee.text()),
            };
            let operands: Vec<Node> = object.into_iter().chain(arguments.iter().copied()).collect();
            Value::Text(
                match function.to_ascii_lowercase().replace('_', "").trim_start_matches("to") {
                    "join" | "concat" => {
                        let parts = operands.iter().find_map(|&operand| match read(operand) {
                            Expr::List(parts) => Some(parts),
                            _ => None,
                        });
                        match parts {
                            Some(parts) => joined(
                                &parts,
                                &operands
                                    .iter()
                                    .find_map(|&operand| text(operand))
                                    .unwrap_or_default(),
                            )?,
                            None => joined(&operands, "")?,
                        }
                    }
                    "upper" | "uppercase" => text(*operands.last()?)?.to_uppercase(),
                    "lower" | "lowercase" => text(*operands.last()?)?.to_lowercase(),
                    "replace" | "replaceall" => match operands[..] {
                        [.., whole, from, to] => {
                            let (whole, to) = (text(whole)?, text(to)?);
                            (whole.len().saturating_mul(to.len()) <= MAX_TEXT).then_some(())?;
                            whole.replace(&text(from)?, &to)
                        }
                        _ => return None,
                    },
                    "chr" | "fromcharcode" => {
                        let character =
                            |code: &Node<'t>| char::from_u32(value(*code)?.as_float()? as u32);
                        arguments.iter().map(character).collect::<Option<String>>()?
                    }
                    _ => return None,
                },
            )
        }
        _ => return None,
    };
    Some(folded).filter(|value| value.text().is_none_or(|text| text.len() <= MAX_TEXT))
}

pub fn arithmetic(left: Value, operator: &str, right: Value) -> Option<Value> {
    match (&left, &right) {
        (Value::Text(a), Value::Text(b)) if operator == "+" => Some(Value::Text(format!("{a}{b}"))),
        (Value::Text(a), Value::Text(b)) if operator == "%" => {
            Some(Value::Text(a.replacen("%s", b, 1)))
        }
        (&Value::Int(a), &Value::Int(b)) => match operator {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" | "//" => a.checked_div(b),
            "%" => a.checked_rem(b),
            "**" => a.checked_pow(b.try_into().ok()?),
            "<<" => a.checked_shl(b.try_into().ok()?),
            ">>" => a.checked_shr(b.try_into().ok()?),
            "^" => Some(a ^ b),
            _ => None,
        }
        .map(Value::Int),
        _ => {
            let (a, b) = left.as_float().zip(right.as_float())?;
            let result = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                _ => return None,
            };
            Some(Value::float(result).plain())
        }
    }
}
