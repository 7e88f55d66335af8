//! What a Rust module makes public, and where its modules are. The compiler checks its imports.

use super::attributes::{self, is_test_only};
use super::inline::members;
use super::{Rust, imports, own_name};
use crate::change::modules::{
    Definition, Files, Glob, Import, Modules, Outline, Signature, Version, folder_of,
    folders_around, inside,
};
use crate::change::tree::Node;

impl Modules for Rust {
    fn outline(&self, root: Node) -> Outline {
        let mut outline = Outline::default();
        let mut bodies = vec![(root, String::new())];
        while let Some((body, prefix)) = bodies.pop() {
            for item in members(body).filter(|&item| !is_test_only(item)) {
                bodies.extend(add_item(&mut outline, item, &prefix));
            }
        }
        let names = root.walk().filter(|node| node.role() == "name");
        let is_item = |name: &Node| {
            name.parent().is_some_and(|item| {
                item.kind().ends_with("_item") || item.is(&["field_declaration", "enum_variant"])
            })
        };
        outline.bound = names.filter(is_item).map(|name| name.text().to_owned()).collect();
        outline
    }

    fn locate(&self, importer: &str, module: &str, files: &dyn Files) -> Option<String> {
        let mut steps = module.split('.').filter(|step| !step.is_empty());
        steps.try_fold(importer.to_owned(), |file, step| match step {
            "crate" => folders_around(&file)
                .map(|folder| inside(folder, "lib.rs"))
                .find(|path| files.has(path)),
            "super" => parent(&file, files),
            _ => [".rs", "/mod.rs"]
                .iter()
                .map(|ending| inside(home(&file), step) + ending)
                .find(|path| files.has(path)),
        })
    }

    fn successor(&self, path: &str, files: &dyn Files) -> Option<String> {
        self.locate(&parent(path, files)?, home(path).rsplit('/').next()?, files)
    }

    fn imports_late(&self) -> bool {
        false
    }

    /// The crate's root, and each module from there towards `path` for as long as they are `pub`.
    fn fronts(&self, path: &str, version: &Version) -> Vec<String> {
        let mut chain: Vec<String> =
            std::iter::successors(Some(path.to_owned()), |file| parent(file, version.files))
                .collect();
        let mut fronts =
            Vec::from_iter(chain.pop().filter(|root| root.rsplit('/').next() == Some("lib.rs")));
        while let Some((outer, inner)) = fronts.last().zip(chain.pop()) {
            let name = home(&inner).rsplit('/').next().unwrap_or_default();
            if !version.outline(outer).is_some_and(|outline| outline.exports.contains_key(name)) {
                break;
            }
            fronts.push(inner);
        }
        fronts
    }
}

/// The folder that holds the files of a module's own modules.
fn home(file: &str) -> &str {
    match file.rsplit('/').next() {
        Some("lib.rs" | "mod.rs") => folder_of(file),
        _ => file.trim_end_matches(".rs"),
    }
}

fn parent(file: &str, files: &dyn Files) -> Option<String> {
    if file.rsplit('/').next() == Some("lib.rs") || home(file).is_empty() {
        return None;
    }
    let folder = folder_of(home(file));
    [inside(folder, "lib.rs"), inside(folder, "mod.rs"), format!("{folder}.rs")]
        .into_iter()
        .find(|path| files.has(path))
}

fn is_public(item: Node) -> bool {
    item.children()
        .take(2)
        .any(|first| first.kind() == "visibility_modifier" && first.text() == "pub")
}

fn is_hidden(item: Node) -> bool {
    attributes::outer(item).any(|attribute| attribute.text() == "#[doc(hidden)]")
}

/// Adds one item, and returns the body in which its members are, with their prefix.
fn add_item<'t>(outline: &mut Outline, item: Node<'t>, prefix: &str) -> Option<(Node<'t>, String)> {
    let name = format!("{prefix}{}", own_name(item));
    let add = |outline: &mut Outline, name: &str, definition: Definition| match prefix {
        "" if !is_hidden(item) => outline.export(name, definition),
        _ => outline.define(name, Definition { is_incidental: is_hidden(item), ..definition }),
    };
    let owner = item.parent().and_then(Node::parent);
    let is_public_by_place =
        item.kind() == "enum_variant" || owner.is_some_and(|owner| owner.kind() == "trait_item");
    match item.kind() {
        "impl_item" => {
            return item
                .field("body")
                .filter(|_| item.field("trait").is_none())
                .map(|body| (body, name + "."));
        }
        // What a macro defines cannot be seen, so any word that it is given may be an item.
        "macro_invocation" | "expression_statement" => {
            for word in item.find(&["identifier"]) {
                let anything = Definition {
                    is_incidental: true,
                    bases: vec![String::new()],
                    ..Definition::at(word)
                };
                outline.names.entry(format!("{prefix}{}", word.text())).or_insert(anything);
            }
        }
        "macro_definition"
            if attributes::outer(item).any(|mark| attributes::name(mark) == "macro_export") =>
        {
            add(outline, &name, Definition::at(item));
        }
        _ if !is_public(item) && !is_public_by_place => {}
        "use_declaration" => {
            for (name, path) in imports::bindings(item) {
                let (module, own) = path.rsplit_once('.').unwrap_or(("", &path));
                match name.as_str() {
                    "*" if prefix.is_empty() => {
                        outline.globs.push(Glob { module: path, is_exported: true })
                    }
                    "*" => outline.is_dynamic = true,
                    "_" => {}
                    _ if !prefix.is_empty() || module.is_empty() => {
                        add(outline, &format!("{prefix}{name}"), unseen(item))
                    }
                    _ => add(outline, &name, Definition::of(Import::new(item, module, Some(own)))),
                }
            }
        }
        "mod_item" if item.field("body").is_none() => {
            add(outline, &name, Definition::of(Import::new(item, &name, None)));
        }
        "type_item" => add(outline, &name, unseen(item)),
        _ => {
            add(outline, &name, Definition { signature: signature(item), ..Definition::at(item) });
            let has_members = item.is(&["mod_item", "struct_item", "enum_item", "trait_item"]);
            return item
                .field("body")
                .filter(|body| has_members && body.kind() != "ordered_field_declaration_list")
                .map(|body| (body, name + "."));
        }
    }
    None
}

/// A name for something whose members are not known here.
fn unseen(item: Node) -> Definition {
    Definition { bases: vec![String::new()], ..Definition::at(item) }
}

fn signature(function: Node) -> Option<Signature> {
    let parameters =
        function.field("parameters")?.children().filter(|node| !attributes::is_attribute(*node));
    let by_position = parameters
        .map(|parameter| parameter.field("pattern").unwrap_or(parameter).text().to_owned())
        .collect();
    Some(Signature { by_position, ..Signature::default() })
}
