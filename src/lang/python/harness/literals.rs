//! The values of Python's literals, and the calls that tests and doctests make with them.

use crate::change::Node;
use crate::compare::value::{Call, Value, Width};

const DEEPEST: usize = 8;

/// A number, or a text or a fixed part of one.
pub fn scalar(node: Node<'_>) -> Option<Value> {
    let digits = || node.text().replace('_', "").to_ascii_lowercase();
    match node.kind() {
        "integer" => {
            let digits = digits();
            let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
                .into_iter()
                .find(|(mark, _)| digits.starts_with(mark));
            let (digits, radix) = radix.map_or((&*digits, 10), |(_, radix)| (&digits[2..], radix));
            Some(Value::int(i128::from_str_radix(digits, radix).ok()?, Width::Any))
        }
        "float" => digits().parse().ok().map(Value::float),
        "string" if !node.has_token("interpolation") => Some(Value::text(text(node))),
        "string_content" if node.parent()?.has_token("interpolation") => {
            Some(Value::text(unescaped(node.text(), node.parent()?)))
        }
        _ => None,
    }
}

fn prefix(string: Node<'_>) -> String {
    string.text().chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
}

pub fn text(string: Node<'_>) -> String {
    unescaped(&string.find(&["string_content"]).map(Node::text).collect::<String>(), string)
}

/// What `written`, a fixed part of `string`, stands for. `\N{name}` stays as it is.
fn unescaped(written: &str, string: Node<'_>) -> String {
    let prefix = prefix(string);
    if prefix.contains('r') {
        return written.to_owned();
    }
    let (mut out, mut rest) = (String::new(), written);
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.push_str(plain);
        if let Some(next_line) = escape.strip_prefix('\n').or(escape.strip_prefix("\r\n")) {
            rest = next_line;
            continue;
        }
        let code = |start: usize, end: usize, radix| {
            Some((char::from_u32(u32::from_str_radix(escape.get(start..end)?, radix).ok()?)?, end))
        };
        let read = escape.chars().next().and_then(|mark| match mark {
            '\\' | '\'' | '"' => Some((mark, 1)),
            '0'..='7' => code(0, escape.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8),
            'x' => code(1, 3, 16),
            'u' if !prefix.contains('b') => code(1, 5, 16),
            'U' if !prefix.contains('b') => code(1, 9, 16),
            // These letters stand for the control characters from 7 on.
            _ => "abtnvfr".find(mark).map(|index| (char::from(7 + index as u8), 1)),
        });
        let (meaning, length) = read.unwrap_or(('\\', 0));
        out.push(meaning);
        rest = &escape[length..];
    }
    out + rest
}

/// An expression made of literals alone.
pub fn constant(node: Node<'_>, depth: usize) -> Option<Value> {
    let node = node.bare();
    let inner = |node| constant(node, depth + 1);
    let items = || node.children().map(inner).collect::<Option<Vec<_>>>();
    Some(match node.kind() {
        _ if depth > DEEPEST => return None,
        "none" => Value::null(),
        "true" | "false" => Value::Bool { v: node.kind() == "true" },
        "string" if prefix(node).contains('b') => {
            Value::Bytes { kind: String::new(), v: text(node).chars().map(|c| c as u8).collect() }
        }
        "unary_operator" if node.text().starts_with('-') => match inner(node.field("argument")?)? {
            Value::Int { v, width } => Value::int(-v, width),
            other => Value::float(-other.number()?),
        },
        "list" => Value::seq("", items()?),
        "tuple" => Value::Seq { kind: "tuple".into(), items: items()?, fixed: true },
        "set" => Value::Set { kind: String::new(), items: items()? },
        "dictionary" => {
            let entries = node
                .children()
                .map(|pair| Some((inner(pair.field("key")?)?, inner(pair.field("value")?)?)));
            Value::Map { kind: String::new(), entries: entries.collect::<Option<_>>()? }
        }
        "lambda" if node.text().len() < 80 && !node.text().contains('\n') => {
            Value::Named { name: node.text().into() }
        }
        _ => scalar(node)?,
    })
}

/// The calls in this code whose arguments are all literals.
pub fn examples(root: Node<'_>) -> Vec<Call> {
    let example = |node: Node<'_>| {
        let function = node.field("function")?;
        let name = function.field("attribute").unwrap_or(function).text();
        let mut call = Call { function: name.into(), ..Call::default() };
        for argument in node.field("arguments")?.children() {
            match argument.kind() {
                "keyword_argument" => call.named.push((
                    argument.text_of("name").into(),
                    constant(argument.field("value")?, 0)?,
                )),
                _ => call.args.push(constant(argument, 0)?),
            }
        }
        (!call.inputs().is_empty()).then_some(call)
    };
    root.find(&["call"]).filter_map(example).take(5_000).collect()
}
