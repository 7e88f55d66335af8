//! What a Go file adds to its package. The compiler checks its imports.

use super::{Go, receiver};
use crate::change::modules::{Definition, Files, Modules, Outline, Signature, Version, folder_of};
use crate::change::tree::Node;

const SPECS: &[&str] = &["var_spec", "const_spec", "type_spec", "type_alias"];

impl Modules for Go {
    fn outline(&self, root: Node) -> Outline {
        let mut outline = Outline::default();
        let package = root.children().find(|node| node.kind() == "package_clause");
        let is_library = package.and_then(Node::first).is_some_and(|name| name.text() != "main");
        let declares =
            |node: Node| node.is(SPECS) || node.is(&["function_declaration", "method_declaration"]);
        for node in root.outermost(declares) {
            for name in node.fields("name").map(Node::text) {
                let mut definition =
                    Definition { signature: signature(node), ..Definition::at(node) };
                if node.kind().starts_with("type_") {
                    definition.bases = add_members(&mut outline, name, node);
                }
                outline.bound.insert(name.to_owned());
                let owner = receiver(node);
                let full =
                    if owner.is_empty() { name.to_owned() } else { format!("{owner}.{name}") };
                match is_library && full.split('.').all(is_exported) {
                    true => outline.export(&full, definition),
                    false => {
                        outline.define(&full, Definition { is_incidental: true, ..definition })
                    }
                }
            }
        }
        outline
    }

    fn locate(&self, _importer: &str, _module: &str, _files: &dyn Files) -> Option<String> {
        None
    }

    fn imports_late(&self) -> bool {
        false
    }

    fn companions(&self, path: &str, files: &dyn Files) -> Vec<String> {
        let mut others = files.below(folder_of(path));
        others.retain(|other| {
            folder_of(other) == folder_of(path)
                && other != path
                && other.ends_with(".go")
                && !other.ends_with("_test.go")
        });
        others
    }

    fn fronts(&self, path: &str, _version: &Version) -> Vec<String> {
        Vec::from_iter(path.split('/').all(|part| part != "internal").then(|| path.to_owned()))
    }
}

fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

fn signature(function: Node) -> Option<Signature> {
    let mut signature = Signature::default();
    for parameter in function.field("parameters")?.children() {
        let names: Vec<Node> = parameter.fields("name").collect();
        let names = if names.is_empty() { vec![parameter] } else { names };
        signature.takes_more_positions |= parameter.kind() == "variadic_parameter_declaration";
        signature.by_position.extend(names.into_iter().map(|name| name.text().to_owned()));
    }
    Some(signature)
}

/// Adds a type's fields or an interface's methods, and returns the types that it embeds or renames.
fn add_members(outline: &mut Outline, owner: &str, spec: Node) -> Vec<String> {
    let Some(body) = spec.field("type") else { return Vec::new() };
    let base = |node: Node| node.text().trim_start_matches('*').to_owned();
    let list = match body.kind() {
        _ if spec.kind() == "type_alias" => return vec![base(body)],
        "struct_type" => body.first().unwrap_or(body),
        "interface_type" => body,
        _ => return Vec::new(),
    };
    let (named, embedded): (Vec<Node>, Vec<Node>) =
        list.children().partition(|member| member.field("name").is_some());
    for member in named {
        for name in member.fields("name").map(Node::text).filter(|name| is_exported(name)) {
            outline.define(
                &format!("{owner}.{name}"),
                Definition { signature: signature(member), ..Definition::at(member) },
            );
        }
    }
    embedded.into_iter().map(|member| base(member.field("type").unwrap_or(member))).collect()
}
