//! Java, with JUnit and TestNG.

mod gaps;
mod items;
mod messages;
mod modules;
mod probes;
mod shortcuts;
mod signs;
mod structure;
mod tables;

use crate::change::Role;
use crate::change::building::{Need, Subject, Toolchain};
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

const TYPES: &[&str] = &[
    "class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "annotation_type_declaration",
];
pub const FUNCTIONS: &[&str] =
    &["method_declaration", "constructor_declaration", "compact_constructor_declaration"];
/// A line's end, and the characters that open or close a comment or a literal.
const DELIMITERS: &[&str] = &["000a", "000d", "0022", "0027", "002a", "002f", "005c"];

pub struct Java;

impl Language for Java {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "java").then(|| tree_sitter_java::LANGUAGE.into())
    }

    fn literal(&self, node: Node) -> Option<Value> {
        let text = node.text();
        match node.kind() {
            "true" | "false" => Some(Value::Bool(text == "true")),
            "null_literal" => Some(Value::Nothing),
            "string_literal" if let Some(block) = text.strip_prefix("\"\"\"") => {
                Some(Value::raw(block.trim_end_matches('"').trim()))
            }
            "string_literal" | "character_literal" => Some(Value::escaped(unquoted(text))),
            "decimal_floating_point_literal" => Value::number(text.trim_end_matches(['d', 'D'])),
            kind if kind.ends_with("integer_literal") => {
                Value::number(text.trim_end_matches(['l', 'L']))
            }
            _ => None,
        }
    }

    /// A literal's spelling gives it its type, which chooses among overloads and kinds of arithmetic.
    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        match node.kind() {
            "string_literal" | "character_literal" => Form::Token(
                node.bytes(node.span()).escape_ascii().to_string().replace("\\r\\n", "\\n"),
            ),
            kind if kind.ends_with("_literal") && node.is_leaf() => {
                Form::Token(node.text().replace('_', ""))
            }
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
        let owner =
            (node.is(FUNCTIONS) && node.field("body").is_some()).then(|| node.enclosing(TYPES))?;
        Some(format!(
            "{}.{}",
            owner.map_or("", |owner| owner.text_of("name")),
            node.text_of("name")
        ))
    }

    /// A constructor is left as it is, since it has to set every final field.
    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        let hollow = |function: &Node| {
            let value = match function.field("type")?.kind() {
                "void_type" => "",
                "boolean_type" => "false",
                "integral_type" | "floating_point_type" => "0",
                _ => "null",
            };
            Some(Splice::insert(
                function.field("body")?.span().start + 1,
                format!(" if (true) return {value}; "),
            ))
        };
        functions.iter().filter_map(hollow).collect()
    }

    fn structure(&self) -> Option<&dyn Structure> {
        Some(self)
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn modules(&self) -> Option<&dyn Modules> {
        Some(self)
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        Some(self)
    }

    fn ends_lines_at_carriage_returns(&self) -> bool {
        true
    }

    /// The compiler replaces Unicode escapes before it finds where a comment or a string ends.
    fn ambiguities<'t>(&self, root: Node<'t>) -> Vec<(Node<'t>, &'static str)> {
        let hides_code = |node: &Node| {
            let text = node.text().replace("\\\\", "").to_ascii_lowercase();
            let mut escapes = text.split("\\u").skip(1).map(|rest| rest.trim_start_matches('u'));
            escapes.any(|digits| DELIMITERS.iter().any(|code| digits.starts_with(code)))
        };
        let texts = root.outermost(|node| node.is_comment() || node.kind() == "string_literal");
        let why = "a Unicode escape in it may end a comment or a string early";
        texts.filter(hides_code).map(|node| (node, why)).collect()
    }
}

impl Toolchain for Java {
    /// Only the project's own build knows the class path.
    fn needs(&self, file: &Subject) -> Vec<Need> {
        let why = "the tests' build does not compile it";
        Vec::from_iter((!file.was_loaded).then(|| Need::Impossible(why.to_owned())))
    }
}

fn modifiers(declaration: Node) -> impl Iterator<Item = Node> {
    declaration
        .first()
        .filter(|first| first.kind() == "modifiers")
        .into_iter()
        .flat_map(Node::tokens)
}

/// An annotation's name, without its package.
fn annotation<'t>(node: Node<'t>) -> Option<&'t str> {
    node.is(&["annotation", "marker_annotation"])
        .then(|| node.text_of("name").rsplit('.').next())?
}

/// The name that an import binds, and what it stands for. One on demand binds the name `*`.
fn import<'t>(declaration: Node<'t>) -> (&'t str, &'t str) {
    let path = declaration.first().map_or("", Node::text);
    match declaration.has_token("asterisk") {
        true => ("*", path),
        false => (path.rsplit('.').next().unwrap_or(path), path),
    }
}

/// The members of a type. An enum keeps those that are not constants one level down.
fn members(body: Node) -> impl Iterator<Item = Node> {
    body.children().flat_map(|member| match member.kind() {
        "enum_body_declarations" => member.children().collect(),
        _ => vec![member],
    })
}
