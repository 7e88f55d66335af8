//! Go, with `go test`.

mod gaps;
mod harness;
mod items;
mod messages;
mod modules;
mod probes;
mod shortcuts;
mod signs;
mod structure;
mod tables;
mod toolchain;

use crate::change::Role;
use crate::change::building::Toolchain;
use crate::change::diff::Structure;
use crate::change::item::Item;
use crate::change::language::{Form, Language};
use crate::change::modules::Modules;
use crate::change::shape::common_form;
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Shortcuts};
use crate::change::tables::Tables;
use crate::change::tree::Node;
use crate::change::value::{Value, unquoted};

pub const FUNCTIONS: &[&str] = &["function_declaration", "method_declaration", "func_literal"];

pub struct Go;

impl Language for Go {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "go").then(|| tree_sitter_go::LANGUAGE.into())
    }

    fn literal(&self, node: Node) -> Option<Value> {
        match node.kind() {
            "int_literal" | "float_literal" => Value::number(node.text()),
            "true" | "false" => Some(Value::Bool(node.kind() == "true")),
            "nil" => Some(Value::Nothing),
            "interpreted_string_literal" | "rune_literal" => {
                Some(Value::escaped(unquoted(node.text())))
            }
            "raw_string_literal" => Some(Value::raw(unquoted(node.text()))),
            _ => None,
        }
    }

    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        match node.kind() {
            "interface_type" if node.first().is_none() => Form::Token("any".to_owned()),
            _ => common_form(node),
        }
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        match role {
            Role::Tests => items::collect(root),
            Role::Source => Vec::new(),
        }
    }

    fn failure_message<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        messages::failure_message(node).unwrap_or_default()
    }

    fn respelled(&self, text: String) -> String {
        gaps::respelled(text)
    }

    fn tables(&self) -> Tables {
        tables::TABLES
    }

    fn function_name(&self, node: Node) -> Option<String> {
        match node.kind() {
            "function_declaration" => Some(node.text_of("name").to_owned()),
            "method_declaration" => Some(format!("{}.{}", receiver(node), node.text_of("name"))),
            "func_literal" => Some(node.enclosing(&["var_spec"])?.text_of("name").to_owned()),
            _ => None,
        }
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        functions.iter().flat_map(|&function| hollow(function)).collect()
    }

    fn structure(&self) -> Option<&dyn Structure> {
        Some(self)
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }

    fn modules(&self) -> Option<&dyn Modules> {
        Some(self)
    }

    /// The comments before `import "C"` are C.
    fn embedded_code<'t>(&self, root: Node<'t>) -> Vec<&'t str> {
        let imports = root.children().filter(|node| node.kind() == "import_declaration");
        let specs = imports
            .flat_map(|node| node.find(&["import_spec"]))
            .filter(|&spec| import(spec).1 == "C");
        let holders =
            specs.flat_map(|spec| [Some(spec), spec.enclosing(&["import_declaration"])]).flatten();
        holders
            .flat_map(|holder| {
                holder.before().take_while(|node| !node.is_named() || node.is_comment())
            })
            .map(Node::text)
            .collect()
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        Some(self)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }
}

/// A bare `return` gives zero values once the results have names, and needs no type to be
/// spelled where a parameter may shadow it. The old body keeps the imports in use.
fn hollow(function: Node) -> Vec<Splice> {
    let Some(body) = function.field("body") else {
        return Vec::new();
    };
    let mut splices = vec![Splice::insert(body.span().start + 1, " if true { return }; ")];
    match function.field("result") {
        Some(list) if list.kind() == "parameter_list" => {
            let unnamed = list.children().filter(|result| result.field("name").is_none());
            splices.extend(unnamed.map(|result| Splice::insert(result.span().start, "_ ")));
        }
        Some(result) => {
            splices.push(Splice::insert(result.span().start, "(_ "));
            splices.push(Splice::insert(result.span().end, ")"));
        }
        None => {}
    }
    splices
}

/// The name of the type that a method belongs to.
fn receiver<'t>(method: Node<'t>) -> &'t str {
    let name = method.field("receiver").and_then(|list| list.find(&["type_identifier"]).next());
    name.map_or("", Node::text)
}

/// The name that an import binds, and the package's path. A dot import is the name `*`.
fn import<'t>(spec: Node<'t>) -> (&'t str, &'t str) {
    let path = unquoted(spec.text_of("path"));
    let is_version =
        |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    let package = path.rsplit(['/', '.']).find(|part| !is_version(part)).unwrap_or(path);
    match spec.text_of("name") {
        "" => (package, path),
        "." => ("*", path),
        alias => (alias, path),
    }
}
