//! Makes JavaScript and TypeScript functions return an empty value.

use super::FUNCTIONS;
use crate::change::splice::Splice;
use crate::change::tree::Node;

/// True, in a way that the type checker cannot see: the old body still gives the function its type.
const ALWAYS: &str = "[].length === 0";

pub fn hollow(functions: &[Node]) -> Vec<Splice> {
    let Some(root) = functions.first().map(|function| function.root()) else {
        return Vec::new();
    };
    // Lint-like checks, such as that a constructor sets every field, cannot all be satisfied.
    let shebang = root.tokens().next().filter(|first| first.kind() == "hash_bang_line");
    let mut splices = vec![match shebang {
        Some(line) => Splice::insert(line.span().end, "\n// @ts-nocheck"),
        None => Splice::insert(root.span().start, "// @ts-nocheck\n"),
    }];
    for &function in functions {
        let Some(body) = function.field("body") else {
            continue;
        };
        let value = empty(function, body);
        if body.kind() == "statement_block" {
            let calls_super = |statement: &Node| {
                statement.first().is_some_and(|call| call.text_of("function") == "super")
            };
            let at = body
                .children()
                .find(calls_super)
                .map_or(body.span().start + 1, |call| call.span().end);
            splices.push(Splice::insert(at, format!("; if ({ALWAYS}) return {value}; ")));
        } else {
            splices.push(Splice::insert(body.span().start, format!("({ALWAYS} ? {value} : (")));
            splices.push(Splice::insert(body.span().end, "))"));
        }
    }
    splices
}

fn empty(function: Node, body: Node) -> String {
    let declared = function.field("return_type").and_then(Node::first);
    let mut own_code = body.walk_where(|node| !node.is(FUNCTIONS));
    let returns_value = body.kind() != "statement_block"
        || own_code.any(|node| node.kind() == "return_statement" && node.first().is_some());
    match declared {
        Some(promise) if promise.text_of("name") == "Promise" => {
            let promised = promise.field("type_arguments").and_then(Node::first);
            format!("Promise.resolve({})", promised.map_or("undefined", empty_of))
        }
        Some(declared) => empty_of(declared).to_owned(),
        None if !returns_value => String::new(),
        // An inferred return type must not gain `undefined`, or the callers stop compiling.
        None if is_typescript(function) => "(undefined as never)".to_owned(),
        None => "undefined".to_owned(),
    }
}

fn is_typescript(function: Node) -> bool {
    function.path().rsplit('.').next().is_some_and(|extension| extension.contains("ts"))
}

fn empty_of(declared: Node) -> &'static str {
    match declared.text() {
        "number" => "0",
        "bigint" => "BigInt(0)",
        "string" => "\"\"",
        "boolean" => "false",
        _ if declared.kind() == "array_type" || declared.text_of("name") == "Array" => "[]",
        _ if declared.text_of("name") == "Record" => "({})",
        _ => "undefined",
    }
}
