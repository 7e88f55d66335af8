//! What a parameter takes, going by its annotation, its default, or else what is done with it.

use super::literals;
use crate::change::Node;
use crate::compare::survey::Shape;
use crate::compare::value::{Call, Value, Width};

const DEEPEST: usize = 6;
const TEXT_METHODS: [&str; 16] = [
    "split",
    "rsplit",
    "splitlines",
    "strip",
    "lstrip",
    "rstrip",
    "lower",
    "upper",
    "title",
    "startswith",
    "endswith",
    "encode",
    "partition",
    "rpartition",
    "isdigit",
    "casefold",
];

fn list(kind: &str, of: Shape) -> Shape {
    Shape::Seq { kind: kind.into(), of: of.into() }
}

fn made(function: &str, args: Vec<Value>) -> Shape {
    let by = Box::new(Call { function: function.into(), args, ..Call::default() });
    Shape::Like(Value::Made { by, then: Vec::new() })
}

fn functions() -> Shape {
    let sources = ["lambda *a: a[0]", "lambda *a: bool(a[0])", "lambda *a: a[-1] == 2"];
    Shape::Either(sources.map(|name| Shape::Exactly(Value::Named { name: name.into() })).into())
}

/// The kit finds its own way with a value of the wrong type, so this need only be likely.
pub fn of_annotation(node: Node<'_>, depth: usize) -> Shape {
    let inner = |node| of_annotation(node, depth + 1);
    match node.kind() {
        _ if depth > 2 * DEEPEST => Shape::Unknown,
        "type" | "parenthesized_expression" => node.first().map_or(Shape::Unknown, inner),
        "none" => Shape::Exactly(Value::null()),
        "binary_operator" | "union_type" => Shape::Either(node.children().map(inner).collect()),
        "string" => named(literals::text(node).rsplit('.').next().unwrap_or_default(), &[], depth),
        "subscript" | "generic_type" => {
            let head = node.first().map_or("", Node::text).rsplit('.').next().unwrap_or_default();
            let arguments: Vec<Node<'_>> =
                match node.children().find(|child| child.kind() == "type_parameter") {
                    Some(list) => list.children().collect(),
                    None => node.children().skip(1).collect(),
                };
            named(head, &arguments, depth)
        }
        "identifier" | "attribute" | "member_type" => {
            named(node.text().rsplit('.').next().unwrap_or_default(), &[], depth)
        }
        _ => Shape::Unknown,
    }
}

fn named(name: &str, arguments: &[Node<'_>], depth: usize) -> Shape {
    let all = || arguments.iter().map(|node| of_annotation(*node, depth + 1));
    let nth = |index| all().nth(index).unwrap_or_default();
    let numbers = |all: &[i128]| all.iter().map(|v| Value::int(*v, Width::Any)).collect();
    match name {
        "int" | "SupportsIndex" => Shape::Int(Width::Any),
        "float" => Shape::Either(vec![Shape::Float, Shape::Float, Shape::Int(Width::Any)]),
        "bool" => Shape::Bool,
        "str" | "AnyStr" => Shape::Text,
        "bytes" => Shape::Bytes { kind: String::new() },
        "list" | "List" | "Sequence" | "MutableSequence" | "Collection" | "Iterable" => {
            list("", nth(0))
        }
        "Iterator" | "Generator" => list("iterator", nth(0)),
        "tuple" | "Tuple" if arguments.last().is_none_or(|last| last.text() == "...") => {
            list("tuple", nth(0))
        }
        "tuple" | "Tuple" => Shape::Fixed { kind: "tuple".into(), of: all().collect() },
        "set" | "Set" | "AbstractSet" => Shape::Set { kind: String::new(), of: nth(0).into() },
        "frozenset" | "FrozenSet" => Shape::Set { kind: "frozenset".into(), of: nth(0).into() },
        "dict" | "Dict" | "Mapping" | "MutableMapping" => {
            Shape::Map { kind: String::new(), keys: nth(0).into(), values: nth(1).into() }
        }
        "Optional" => Shape::Either(vec![nth(0), nth(0), Shape::Exactly(Value::null())]),
        "Union" => Shape::Either(all().collect()),
        "Annotated" | "Final" | "ClassVar" => nth(0),
        "Literal" => {
            let values = arguments.iter().filter_map(|node| {
                literals::constant(if node.kind() == "type" { node.first()? } else { *node }, 0)
            });
            Shape::Either(values.map(Shape::Exactly).collect())
        }
        "Callable" => functions(),
        "date" => made("datetime:date", numbers(&[2020, 2, 28])),
        "datetime" => made("datetime:datetime", numbers(&[2020, 2, 28, 12, 30, 15])),
        "timedelta" => made("datetime:timedelta", numbers(&[1, 90])),
        "Decimal" => made("decimal:Decimal", vec![Value::text("12.50")]),
        "Fraction" => made("fractions:Fraction", numbers(&[3, 4])),
        "Path" => made("pathlib:Path", vec![Value::text("a/b.txt")]),
        _ if name.len() <= 2 || ["Any", "object"].contains(&name) => Shape::Unknown,
        _ => Shape::Named(name.into()),
    }
}

pub fn of_default(default: &Value) -> Option<Shape> {
    Some(match default {
        Value::Null { .. } => return None,
        Value::Bool { .. } => Shape::Bool,
        _ => Shape::Like(default.clone()),
    })
}

pub fn of_use(name: &str, body: Node<'_>) -> Shape {
    let uses = body.find(&["identifier"]).filter(|node| node.text() == name);
    let hint = |node: Node<'_>| {
        let parent = node.parent()?;
        let is_number = |other: Node<'_>| other.is(&["integer", "float"]);
        let callee = parent.parent().map_or("", |call| call.text_of("function"));
        Some(match (parent.kind(), node.role()) {
            ("attribute", "object") => match parent.text_of("attribute") {
                method if TEXT_METHODS.contains(&method) => Shape::Text,
                "items" | "keys" | "values" => Shape::Map {
                    kind: String::new(),
                    keys: Shape::Text.into(),
                    values: Shape::Unknown.into(),
                },
                "append" | "extend" | "sort" => list("", Shape::Unknown),
                _ => return None,
            },
            ("call", "function") => functions(),
            ("binary_operator" | "comparison_operator", _) if parent.children().any(is_number) => {
                Shape::Int(Width::Any)
            }
            ("for_statement" | "for_in_clause", "right") => list("", Shape::Unknown),
            ("argument_list", _) if callee == "range" => Shape::Int(Width::Any),
            ("argument_list", _)
                if ["iter", "sorted", "enumerate", "sum", "list", "zip"].contains(&callee) =>
            {
                list("", Shape::Unknown)
            }
            _ => return None,
        })
    };
    uses.into_iter().find_map(hint).unwrap_or_default()
}
