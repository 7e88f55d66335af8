//! Makes a Python function return an empty value.

use super::{insert_before, is_prose};
use crate::change::splice::Splice;
use crate::change::tree::Node;

pub fn hollow(function: Node) -> Option<Splice> {
    let body = function.field("body")?;
    if function.kind() == "lambda" {
        return Some(Splice::replace(body.span(), "None"));
    }
    let first = body.children().find(|&statement| !is_prose(statement))?;
    Some(insert_before(first, exit(function, body).as_bytes()))
}

fn exit(function: Node, body: Node) -> String {
    let mut own_code = body.walk_where(|node| !node.is(&["function_definition", "lambda"]));
    if own_code.any(|node| node.kind() == "yield") {
        // The old body keeps it a generator. A context manager or a fixture must yield once.
        let mut decorators = function.before().filter(|node| node.kind() == "decorator");
        let once = decorators
            .any(|node| node.text().contains("contextmanager") || node.text().contains("fixture"));
        return if once { "yield; return" } else { "return" }.to_owned();
    }
    let value = match function.text_of("name") {
        // Returning from these would make a loop over the object endless.
        "__next__" => return "raise StopIteration".to_owned(),
        "__anext__" => return "raise StopAsyncIteration".to_owned(),
        "__getitem__" => return "raise IndexError".to_owned(),
        "__getattr__" => return "raise AttributeError".to_owned(),
        "__init__" => "None",
        "__len__" | "__hash__" | "__int__" | "__index__" | "__length_hint__" | "__sizeof__" => "0",
        "__bool__" | "__contains__" => "False",
        "__str__" | "__repr__" | "__format__" | "__fspath__" => "''",
        "__bytes__" => "b''",
        "__float__" => "0.0",
        "__iter__" | "__reversed__" | "__await__" | "__dir__" => "().__iter__()",
        _ => empty(function.text_of("return_type")),
    };
    format!("return {value}")
}

fn empty(annotation: &str) -> &'static str {
    let outer = annotation.trim_matches(['"', '\'']).split('[').next().unwrap_or_default();
    match outer.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "int" => "0",
        "float" => "0.0",
        "bool" => "False",
        "str" => "''",
        "bytes" => "b''",
        "list" | "sequence" | "iterable" => "[]",
        "dict" | "mapping" => "{}",
        "set" => "{*()}",
        "tuple" => "()",
        "iterator" | "generator" => "().__iter__()",
        _ => "None",
    }
}
