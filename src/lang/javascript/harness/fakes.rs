//! Makes the tests' hand-written fakes tell the kit what they are called with.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::forms::key_of;
use crate::change::splice::{self, Splice};
use crate::change::{Confined, Node, Question, Tree};
use crate::compare::inside::is_told;
use crate::lang::javascript::FUNCTIONS;

/// A factory for `jest.mock` may name nothing but globals.
const TELL: &str = "globalThis[Symbol.for(\"invigil.told\")]?.";

#[derive(Serialize, Deserialize)]
pub struct HookFakes {
    pub path: String,
    pub source: String,
}

impl Question for HookFakes {
    /// `None` if the file has none.
    type Answer = Option<String>;

    fn answer(self, confined: Confined) -> Option<String> {
        let tree = Tree::parse(confined, &self.path, self.source.as_bytes())?;
        let mut edits = Vec::from_iter(tree.root().find(FUNCTIONS).filter_map(tell).flatten());
        // A runner reads its settings from the file's first comment, so this comes after that.
        let first = tree.root().children().find(|it| it.kind() != "hash_bang_line");
        let first = first.filter(|_| !edits.is_empty())?;
        edits.insert(0, Splice::insert(first.span().start, "// @ts-nocheck\n"));
        String::from_utf8(splice::apply(self.source.as_bytes(), edits)).ok()
    }
}

/// Its own name, that of the key or variable that it is given to, or the event that it listens for.
fn name_of(function: Node) -> Option<String> {
    let holder = function.parent()?;
    match holder.kind() {
        _ if function.is(&["method_definition", "function_declaration"]) => key_of(function),
        "assignment_expression" => key_of(holder.field("left")?),
        "arguments" => {
            let method = holder.parent()?.field("function")?.text_of("property");
            let event = holder.first().filter(|it| it.kind() == "string" && method == "on")?;
            Some(format!("on({})", event.text()))
        }
        _ => key_of(holder),
    }
}

fn tell(function: Node) -> Option<Vec<Splice>> {
    let name = name_of(function).filter(|name| is_told(name) && name != "constructor")?;
    let first = function.field("parameter").or_else(|| function.field("parameters")?.first());
    let first = first.map_or("", |it| it.field("pattern").unwrap_or(it).text());
    let is_a_handler =
        ["req", "request", "ctx", "context"].contains(&first.trim_start_matches('_'));
    let is_a_component = name.starts_with(char::is_uppercase);
    if is_a_handler || is_a_component || function.has_token("get") || !function.is_named() {
        return None;
    }
    let (name, span) = (json!(name), function.span());
    Some(match function.kind() {
        // It has no `arguments`, and may leave out the parameters that it has no use for.
        "arrow_function" => vec![
            Splice::insert(span.start, "new Proxy("),
            Splice::insert(
                span.end,
                format!(", {{ apply: (f, _, a) => ({TELL}({name}, a), f(...a)) }})"),
            ),
        ],
        _ => {
            let start = function.field("body")?.span().start + 1;
            vec![Splice::insert(start, format!("{TELL}({name}, arguments);"))]
        }
    })
}
