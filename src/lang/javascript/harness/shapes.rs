//! Which values a parameter takes, from its TypeScript type, its JSDoc, its default or its use.

use super::forms::{key_of, unwrapped};
use super::literals::{self, made, number, undefined};
use crate::change::{Confined, Node, Tree};
use crate::compare::survey::{Parameter, Passing, Shape};
use crate::compare::value::{Value, Width};

const DEEPEST: usize = 12;

type Fields = Vec<(String, Shape, bool)>;

pub fn parameters(function: Node<'_>, documentation: &str) -> Vec<Parameter> {
    let listed = function.field("parameters").into_iter().flat_map(Node::children);
    let all = listed.chain(function.field("parameter"));
    let tags = tags(function.confined(), documentation);
    let read = |node: Node| {
        let pattern = node.field("pattern").or(node.field("left")).unwrap_or(node);
        let default = node.field("value").or(node.field("right"));
        let is_rest = pattern.kind() == "rest_pattern";
        let name = pattern.first().filter(|_| is_rest).unwrap_or(pattern).text();
        let tag = tags.iter().find(|(tagged, ..)| tagged == name);
        let declared = node.field("type").map(of_type).or_else(|| documented(name, &tags));
        let shape = match declared.filter(|shape| *shape != Shape::Unknown) {
            Some(Shape::Seq { of, .. }) if is_rest => *of,
            Some(shape) => shape,
            None if is_rest => Shape::Unknown,
            None => guessed(pattern, default, function),
        };
        Parameter {
            name: if pattern.is_leaf() || is_rest { name } else { "options" }.into(),
            shape,
            passing: if is_rest { Passing::Rest } else { Passing::Position },
            is_optional: is_rest
                || default.is_some()
                || node.kind() == "optional_parameter"
                || tag.is_some_and(|(_, _, is_optional)| *is_optional),
        }
    };
    all.filter(|node| node.text_of("pattern") != "this").map(read).collect()
}

pub fn of_type(node: Node<'_>) -> Shape {
    within(node, DEEPEST)
}

fn within(node: Node<'_>, depth: usize) -> Shape {
    let Some(depth) = depth.checked_sub(1) else { return Shape::Unknown };
    let inner = |node: Option<Node>| node.map_or(Shape::Unknown, |node| within(node, depth));
    let all = || node.children().map(|part| within(part, depth));
    match node.kind() {
        "type_annotation" | "parenthesized_type" | "readonly_type" | "optional_type" => {
            inner(node.first())
        }
        "predefined_type" | "type_identifier" => named(node.text(), &[]),
        "generic_type" => {
            let arguments = node.field("type_arguments").into_iter().flat_map(Node::children);
            let arguments: Vec<Shape> = arguments.map(|part| within(part, depth)).collect();
            named(node.text_of("name"), &arguments)
        }
        "array_type" => named("Array", &[inner(node.first())]),
        "tuple_type" => Shape::Fixed { kind: "Array".into(), of: all().collect() },
        "literal_type" => {
            node.first().and_then(literals::value).map_or(Shape::Unknown, Shape::Exactly)
        }
        "template_literal_type" => Shape::Text,
        "function_type" => Shape::Callback { returns: Box::new(inner(node.field("return_type"))) },
        "union_type" => {
            // The grammar nests a long union to the left.
            let leaves = node.walk_where(|part| part.kind() == "union_type");
            let leaves = leaves.filter(|part| part.is_named() && !part.is_comment());
            let leaves = leaves.filter(|part| part.kind() != "union_type");
            Shape::Either(leaves.map(|part| within(part, depth)).collect())
        }
        "object_type" | "interface_body" => {
            if let Some(index) = node.only_child().filter(|only| only.kind() == "index_signature") {
                return named("Record", &[Shape::Text, inner(index.field("type"))]);
            }
            let field = |member: Node| {
                let shape = match member.kind() {
                    "method_signature" => callback(inner(member.field("return_type"))),
                    _ => inner(member.field("type")),
                };
                Some((key_of(member)?, shape, member.has_token("?")))
            };
            keyed(node.children().filter_map(field).collect())
        }
        _ => Shape::Unknown,
    }
}

fn keyed(fields: Fields) -> Shape {
    Shape::Keyed { kind: "Object".into(), fields }
}

fn callback(returns: Shape) -> Shape {
    Shape::Callback { returns: Box::new(returns) }
}

fn named(name: &str, arguments: &[Shape]) -> Shape {
    let argument = |at: usize| Box::new(arguments.get(at).cloned().unwrap_or_default());
    let map = |kind: &str| Shape::Map { kind: kind.into(), keys: argument(0), values: argument(1) };
    match name {
        "string" | "String" => Shape::Text,
        "number" | "Number" => Shape::Either(vec![Shape::Int(Width::Double), Shape::Float]),
        "bigint" => Shape::Int(Width::I64),
        "boolean" | "Boolean" => Shape::Bool,
        "void" | "undefined" => Shape::Exactly(undefined()),
        "never" | "symbol" => Shape::Impossible,
        "Array" | "array" | "ReadonlyArray" | "Iterable" | "ArrayLike" => {
            Shape::Seq { kind: "Array".into(), of: argument(0) }
        }
        "Set" | "ReadonlySet" => Shape::Set { kind: "Set".into(), of: argument(0) },
        "Map" | "ReadonlyMap" => map("Map"),
        "Record" => map("Object"),
        "Uint8Array" | "Buffer" | "ArrayBuffer" => Shape::Bytes { kind: name.into() },
        "Date" => Shape::Like(made(name, number(1_709_210_096_000.0))),
        "URL" => Shape::Like(made(name, Value::text("https://example.com/a/b?c=1#d"))),
        "Error" => Shape::Like(made(name, Value::text("failed"))),
        "RegExp" => Shape::Exactly(Value::Named { name: "/a+/".into() }),
        "Function" | "function" => callback(Shape::Unknown),
        "Promise" | "PromiseLike" | "Readonly" | "Partial" | "Required" | "NonNullable" => {
            *argument(0)
        }
        "any" | "unknown" | "object" | "Object" => Shape::Unknown,
        // A type parameter, by convention.
        _ if name.len() == 1 => Shape::Unknown,
        _ => Shape::Named(name.into()),
    }
}

/// Each `@param {type} name` of a comment. Brackets round the name make it optional.
fn tags(confined: Confined, documentation: &str) -> Fields {
    let tag = |text: &str| {
        let line = text.trim_start().strip_prefix('{')?.lines().next()?;
        let mut depth = 1;
        let (written, rest) = line.split_once(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        })?;
        let word = rest.split_whitespace().next()?;
        let name = word.trim_start_matches('[').split([']', '=']).next()?;
        let is_optional = word.starts_with('[') || written.ends_with('=');
        let written = written.trim_matches(['=', '.', '?', '!']).replace(".<", "<");
        let tree = Tree::parse(confined, "type.ts", format!("type T = {written};").as_bytes())?;
        let shape = tree.root().first()?.field("value").map(of_type).unwrap_or_default();
        Some((name.to_owned(), shape, is_optional))
    };
    documentation.split("@param").skip(1).take(64).filter_map(tag).collect()
}

fn documented(name: &str, tags: &Fields) -> Option<Shape> {
    let field = |(tagged, shape, is_optional): &(String, Shape, bool)| {
        let key = tagged.strip_prefix(name)?.strip_prefix('.')?;
        Some((key.to_owned(), shape.clone(), *is_optional))
    };
    match tags.iter().filter_map(field).collect::<Fields>() {
        fields if fields.is_empty() => {
            tags.iter().find(|tag| tag.0 == name).map(|tag| tag.1.clone())
        }
        fields => Some(keyed(fields)),
    }
}

fn like(default: Option<Node<'_>>) -> Shape {
    let value = default.and_then(literals::value).filter(|value| match value {
        Value::Map { entries, .. } => !entries.is_empty(),
        other => !matches!(other, Value::Null { .. }),
    });
    value.map_or(Shape::Unknown, Shape::Like)
}

/// The fields that `{ a, b = 1 }` takes apart.
fn destructured(pattern: Node<'_>) -> Fields {
    let field = |part: Node| {
        let name = part.field("key").or(part.field("left")).unwrap_or(part);
        let default = part.field("value").unwrap_or(part).field("right");
        name.is_leaf().then(|| (name.text().to_owned(), like(default), default.is_some()))
    };
    pattern.children().filter_map(field).collect()
}

/// For a parameter with no type. One that is called is a callback, and one that is only read from
/// by name is an object with those fields.
fn guessed(pattern: Node<'_>, default: Option<Node<'_>>, function: Node<'_>) -> Shape {
    match (pattern.kind(), like(default)) {
        ("object_pattern", _) => return keyed(destructured(pattern)),
        (_, Shape::Unknown) => {}
        (_, like) => return like,
    }
    let mentions = function.field("body").into_iter().flat_map(|body| body.find(&["identifier"]));
    let mut fields = Fields::new();
    for mention in mentions.filter(|node| node.text() == pattern.text()).take(200) {
        let Some(outer) = mention.parent() else { continue };
        match (outer.kind(), mention.role(), outer.text_of("property")) {
            ("call_expression", "function", _) => return callback(Shape::Unknown),
            ("member_expression", "object", "length" | "size") => return Shape::Unknown,
            ("member_expression", "object", _) if outer.role() == "function" => {
                return Shape::Unknown;
            }
            ("member_expression", "object", key) => fields.push((key.into(), Shape::Unknown, true)),
            ("variable_declarator", "value", _) => {
                let patterns = outer.field("name").filter(|name| name.kind() == "object_pattern");
                fields.extend(patterns.into_iter().flat_map(destructured));
            }
            // `{ width: 80, ...options }` gives the defaults.
            ("spread_element", ..) if outer.parent_is(&["object"]) => {
                let pairs = outer.before().take(64).filter(|part| part.kind() == "pair");
                let field =
                    |pair| Some((key_of(pair)?, like(pair.field("value").map(unwrapped)), true));
                fields.extend(pairs.filter_map(field));
            }
            _ => {}
        }
    }
    fields.sort_by_key(|(key, shape, _)| (key.clone(), *shape == Shape::Unknown));
    fields.dedup_by(|later, first| later.0 == first.0);
    if fields.is_empty() { Shape::Unknown } else { keyed(fields) }
}
