//! PHP's tests, for PHPUnit, and its functions.

use crate::change::Role;
use crate::change::item::{Item, Kind, Scope};
use crate::change::language::Language;
use crate::change::members::{group, hook, member};
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Expr, Names, Rule, Sign};
use crate::change::tree::Node;

const FUNCTIONS: &[&str] = &["function_definition", "method_declaration"];
const CLASSES: &[&str] =
    &["class_declaration", "trait_declaration", "enum_declaration", "interface_declaration"];
/// How the names start, in lower case, of the methods that PHPUnit calls by itself.
const HOOKS: &[&str] =
    &["setup", "teardown", "run", "__", "assertpre", "assertpost", "assertthat", "onnotsuccessful"];

pub struct Php;

impl Language for Php {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        (extension == "php").then(|| tree_sitter_php::LANGUAGE_PHP.into())
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        let mut items = Vec::new();
        if role == Role::Tests {
            collect(root, Scope::file(), &mut items);
        }
        // Two names that differ only in case are the same to PHP.
        for item in items.iter_mut() {
            item.name.make_ascii_lowercase();
            item.uses = item.uses.iter().map(|name| name.to_ascii_lowercase()).collect();
        }
        items
    }

    fn function_name(&self, node: Node) -> Option<String> {
        let owner = node.is(FUNCTIONS).then(|| node.enclosing(CLASSES))?;
        let prefix = owner.map(|owner| format!("{}.", owner.text_of("name")));
        Some(prefix.unwrap_or_default() + node.text_of("name"))
    }

    /// Where `null` does not fit the declared type, the call fails whatever a test asserts.
    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        let hollow = |function: &Node| {
            let value = match function.text_of("return_type") {
                "never" => return None,
                "void" => "",
                "bool" => "false",
                "int" | "float" => "0",
                "string" => "''",
                "array" | "iterable" => "[]",
                _ => "null",
            };
            Some(Splice::insert(
                function.field("body")?.span().start + 1,
                format!(" return {value}; "),
            ))
        };
        functions.iter().filter_map(hollow).collect()
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }
}

impl Dialect for Php {
    fn read<'t>(&self, _node: Node<'t>) -> Expr<'t> {
        Expr::Other
    }

    fn sign<'t>(&self, node: Node<'t>, _names: &Names<'t>) -> Option<Sign<'t>> {
        let names_it = node.is(&["name", "string_content"])
            && node.text().trim_start_matches('\\').to_ascii_lowercase().split(['\\', '_']).next()
                == Some("phpunit");
        names_it.then(|| Rule::ReachesIntoRunner.at(node, "PHPUnit"))
    }
}

fn collect(body: Node, mut scope: Scope, items: &mut Vec<Item>) {
    for node in body.children() {
        let (name, tags) = (node.text_of("name"), tags(node));
        match (node.kind(), node.field("body")) {
            ("php_tag" | "text_interpolation", _) => {}
            ("namespace_definition", None) => scope = scope.under(name, node.text()),
            ("namespace_use_declaration", _) => {
                let prefix = node.first().filter(|first| first.kind() == "namespace_name");
                items.extend(node.find(&["namespace_use_clause"]).filter_map(|clause| {
                    let target =
                        format!("{}{}", prefix.map_or("", Node::text), clause.first()?.text());
                    Some(Item::import(clause.find(&["name"]).last()?.text(), &target, node, &scope))
                }));
            }
            (_, Some(body)) if node.is(CLASSES) || node.kind() == "namespace_definition" => {
                let (item, inside) = group(name, node, body, &scope);
                items.push(item);
                collect(body, inside.under(&tags, &tags), items);
            }
            _ if node.is(FUNCTIONS) => {
                let mut item = function(node, &tags, &scope);
                item.shape += &tags;
                items.push(item);
            }
            ("property_declaration" | "const_declaration", _) => {
                let element = node.children().find(|part| part.kind().ends_with("_element"));
                let name = element.and_then(Node::first).map_or("", Node::text);
                items.push(member(Kind::Definition, name, node, &scope));
            }
            _ if let Some(file) =
                node.first().filter(|first| first.kind().starts_with("require")) =>
            {
                items.push(Item::import(file.text(), file.text(), node, &scope));
            }
            _ => items.push(Item::statement(node, &scope)),
        }
    }
}

fn function(node: Node, tags: &str, scope: &Scope) -> Item {
    let name = node.text_of("name");
    let attributes = node.field("attributes").into_iter().flat_map(|list| list.find(&["name"]));
    let marks = attributes
        .map(Node::text)
        .chain(tags.split_whitespace().filter_map(|word| word.strip_prefix('@')));
    let marks: Vec<String> = marks.map(str::to_ascii_lowercase).collect();
    let is_hook = HOOKS.iter().any(|start| name.to_ascii_lowercase().starts_with(start))
        || marks.iter().any(|mark| {
            mark.starts_with("before") || mark.starts_with("after") || mark.ends_with("condition")
        });
    if node.kind() == "function_definition" {
        member(Kind::Definition, name, node, scope)
    } else if is_hook {
        hook(name, node, scope)
    } else if name.starts_with("test") || marks.iter().any(|mark| mark == "test") {
        member(Kind::Test, name, node, scope)
    } else {
        member(Kind::Definition, name, node, scope)
    }
}

/// The annotations in the comment above, which PHPUnit obeys.
fn tags(node: Node) -> String {
    let comments = node.before().take_while(|earlier| earlier.is_comment()).take(8);
    let lines = comments.flat_map(|comment| comment.text().lines());
    let tags =
        lines.filter_map(|line| Some(line[line.find('@')?..].trim_end_matches(['*', '/', ' '])));
    let is_obeyed = |tag: &&str| {
        !["@param", "@return", "@var", "@throws", "@author"]
            .iter()
            .any(|prose| tag.starts_with(prose))
    };
    tags.filter(is_obeyed).flat_map(|tag| [tag, "\n"]).collect()
}
