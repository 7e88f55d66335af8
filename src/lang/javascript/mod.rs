//! JavaScript and TypeScript, with node:test, Jest and Vitest.

mod gaps;
mod harness;
mod hollow;
mod imports;
mod items;
mod messages;
mod modules;
mod outline;
mod probes;
mod runner;
mod shortcuts;
mod signs;
mod structure;
mod tables;
mod toolchain;
mod usage;

use std::ops::Range;

use crate::change::Role;
use crate::change::building::Toolchain;
use crate::change::diff::Structure;
use crate::change::item::Item;
use crate::change::language::{Form, Language};
use crate::change::modules::Modules;
use crate::change::shape::{common_form, is_trailing};
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Shortcuts};
use crate::change::tables::Tables;
use crate::change::tree::Node;
use crate::change::value::{Value, unquoted};

pub const FUNCTIONS: &[&str] = &[
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "generator_function",
    "arrow_function",
    "method_definition",
];

pub struct JavaScript;

impl Language for JavaScript {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        match extension {
            "js" | "jsx" | "mjs" | "cjs" => Some(tree_sitter_javascript::LANGUAGE.into()),
            "ts" | "mts" | "cts" => Some(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
            "tsx" => Some(tree_sitter_typescript::LANGUAGE_TSX.into()),
            _ => None,
        }
    }

    fn literal(&self, node: Node) -> Option<Value> {
        match node.kind() {
            // The type keywords `number` and `string` have the same kinds as the literals.
            _ if !node.is_named() => None,
            "number" => Value::number(node.text()),
            "true" | "false" => Some(Value::Bool(node.kind() == "true")),
            "null" | "undefined" => Some(Value::Nothing),
            "string" | "template_string" if !node.has_token("template_substitution") => {
                Some(Value::escaped(unquoted(node.text())))
            }
            "property_identifier" if node.role() == "key" => Some(Value::raw(node.text())),
            _ => None,
        }
    }

    fn form<'t>(&self, node: Node<'t>) -> Form<'t> {
        match node.kind() {
            "null" | "undefined" => Form::Token(node.text().to_owned()),
            "number" if node.text().ends_with('n') => Form::Token(node.text().to_owned()),
            "number" => self
                .literal(node)
                .map_or_else(|| common_form(node), |value| Form::Token(value.plain().to_string())),
            // Two commas in a row leave a hole in an array.
            "," if node.parent_is(&["array", "array_pattern"]) && !is_trailing(node) => {
                Form::Token(",".to_owned())
            }
            "formal_parameters" | "required_parameter" | "parenthesized_type" => Form::Transparent,
            "arguments" if node.first().is_none() && node.parent_is(&["new_expression"]) => {
                Form::Ignored
            }
            "statement_block" if is_optional_block(node) => Form::Transparent,
            "{" | "}" if node.parent().is_some_and(is_optional_block) => Form::Ignored,
            "var" | "let" | "const" if !node.is_named() => Form::Ignored,
            "variable_declaration" => Form::Kind("lexical_declaration"),
            "jsx_text" if node.text().trim().is_empty() => Form::Ignored,
            "jsx_text" => Form::Token(node.text().split_whitespace().collect::<Vec<_>>().join(" ")),
            _ => common_form(node),
        }
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        match role {
            Role::Tests => items::collect(root, root.children().collect()),
            Role::Source => items::collect(root, inline_blocks(root).collect()),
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

    fn inline_tests(&self, root: Node) -> Vec<Range<usize>> {
        inline_blocks(root).map(Node::span).collect()
    }

    fn swap_tests(&self, code: Node, donor: Node) -> Vec<Splice> {
        if inline_blocks(code).map(Node::text).eq(inline_blocks(donor).map(Node::text)) {
            return Vec::new();
        }
        let added = inline_blocks(donor).map(|block| {
            Splice::insert(code.span().end, [b"\n", block.bytes(block.span()), b"\n"].concat())
        });
        inline_blocks(code).map(|block| Splice::replace(block.span(), ";")).chain(added).collect()
    }

    fn function_name(&self, node: Node) -> Option<String> {
        if !node.is(FUNCTIONS) {
            return None;
        }
        let name = match node.kind() {
            "method_definition" | "function_declaration" | "generator_function_declaration" => {
                node.text_of("name")
            }
            _ => bound_name(node)?,
        };
        let class = node.enclosing(&["class_declaration", "abstract_class_declaration"]);
        Some(class.map_or(name.to_owned(), |class| format!("{}.{name}", class.text_of("name"))))
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        hollow::hollow(functions)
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

    fn without_annotation(&self, node: Node) -> Option<Splice> {
        const TYPES: &[&str] =
            &["interface_declaration", "type_alias_declaration", "function_signature"];
        let span = match node.kind() {
            // The compiler can hand a decorator the types of what it decorates.
            _ if node.root().occurrences("@").next().is_some() => return None,
            "type_annotation"
            | "type_predicate_annotation"
            | "type_parameters"
            | "type_arguments" => node.span(),
            "as_expression" | "satisfies_expression" | "non_null_expression" => {
                node.first()?.span().end..node.span().end
            }
            "?" if node.parent_is(&["optional_parameter"]) => node.span(),
            "import_statement" | "export_statement" if node.has_token("type") => node.span(),
            _ if node.field("declaration").unwrap_or(node).is(TYPES) => node.span(),
            _ => return None,
        };
        Some(Splice::remove(span))
    }

    fn toolchain(&self) -> Option<&dyn Toolchain> {
        Some(self)
    }

    fn shortcuts(&self) -> &dyn Shortcuts {
        self
    }

    fn ends_lines_at_carriage_returns(&self) -> bool {
        true
    }

    fn ambiguities<'t>(&self, root: Node<'t>) -> Vec<(Node<'t>, &'static str)> {
        root.walk().filter_map(|node| Some((node, ambiguity(node)?))).collect()
    }
}

fn ambiguity(node: Node) -> Option<&'static str> {
    let text = node.text();
    match node.kind() {
        "html_comment" | "<" | "--" if opens_an_html_comment(node) => {
            Some("an HTML comment is code in a module, and a comment in a script")
        }
        "comment" | "hash_bang_line" if !text.starts_with("/*") => {
            let hides = text.trim_end().contains(['\u{2028}', '\u{2029}']);
            hides.then_some("a Unicode line separator ends a comment, and code follows it")
        }
        kind if kind.contains("identifier") && node.is_leaf() && text.contains('\\') => {
            Some("a name is spelled with an escape sequence")
        }
        _ => None,
    }
}

fn opens_an_html_comment(token: Node) -> bool {
    let is_at = |mark: &str| {
        token.bytes(token.span().start..token.span().start + mark.len()) == mark.as_bytes()
    };
    token.is_named() || is_at("<!--") || is_at("-->") && token.margin().trim().is_empty()
}

/// Braces around the one statement of a branch or a loop.
fn is_optional_block(node: Node) -> bool {
    let owners =
        ["if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement"];
    node.kind() == "statement_block" && node.parent_is(&owners) && node.only_child().is_some()
}

/// The `if (import.meta.vitest) { ... }` statements of a source file.
fn inline_blocks(root: Node) -> impl Iterator<Item = Node> {
    root.children().filter(|statement| {
        let condition =
            statement.field("condition").map_or("", |condition| condition.bare().text());
        statement.kind() == "if_statement"
            && condition == "import.meta.vitest"
            && statement.field("alternative").is_none()
    })
}

/// The name that a function value is given, also through a wrapper such as `memoize(...)`.
/// One that is called on the spot has none: it is a module's wrapper.
fn bound_name<'t>(function: Node<'t>) -> Option<&'t str> {
    let mut value = function;
    for holder in function.ancestors() {
        match holder.kind() {
            "variable_declarator" | "public_field_definition" => {
                return Some(holder.text_of("name"));
            }
            "field_definition" => return Some(holder.text_of("property")),
            "assignment_expression" => return Some(holder.text_of("left")),
            "pair" => return Some(holder.text_of("key")),
            "export_statement" => return Some("default"),
            "call_expression" if value.role() == "function" => return None,
            "call_expression"
            | "arguments"
            | "parenthesized_expression"
            | "as_expression"
            | "satisfies_expression"
            | "ternary_expression"
            | "binary_expression" => value = holder,
            _ => return None,
        }
    }
    None
}
