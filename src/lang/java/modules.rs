//! The types that a Java file offers. The compiler checks its imports.

use super::{Java, TYPES, members, modifiers};
use crate::change::modules::{Definition, Files, Modules, Outline, Version, folder_of};
use crate::change::tree::Node;

impl Modules for Java {
    fn outline(&self, root: Node) -> Outline {
        let mut outline = Outline::default();
        for node in root.children().filter(|node| node.is(TYPES)) {
            let owner = node.text_of("name");
            let parents = node
                .children()
                .filter(|part| part.is(&["superclass", "super_interfaces", "extends_interfaces"]));
            let parents =
                parents.flat_map(|list| list.walk_where(|part| part.kind() != "type_arguments"));
            let bases = parents
                .filter(|part| part.kind() == "type_identifier")
                .map(|base| base.text().to_owned());
            let definition = Definition { bases: bases.collect(), ..Definition::at(node) };
            outline.bound.insert(owner.to_owned());
            match is_public(node) {
                true => outline.export(owner, definition),
                false => outline.define(owner, Definition { is_incidental: true, ..definition }),
            }
            for member in node.field("body").into_iter().flat_map(members) {
                // What it overrides is still there without it.
                let is_inherited = modifiers(member).any(|modifier| modifier.text() == "@Override");
                let is_open = is_public(member)
                    || member.kind() == "enum_constant"
                    || node.kind() == "interface_declaration"
                        && !modifiers(member).any(|word| word.text() == "private");
                let is_incidental =
                    !is_open || is_inherited || member.kind() == "constructor_declaration";
                for name in member
                    .fields("declarator")
                    .chain([member])
                    .filter_map(|named| named.field("name"))
                {
                    outline.bound.insert(name.text().to_owned());
                    outline.define(
                        &format!("{owner}.{}", name.text()),
                        Definition { is_incidental, ..Definition::at(member) },
                    );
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
            folder_of(other) == folder_of(path) && other != path && other.ends_with(".java")
        });
        others
    }

    fn fronts(&self, path: &str, _version: &Version) -> Vec<String> {
        let is_private = path.split('/').any(|part| matches!(part, "internal" | "impl"));
        Vec::from_iter((!is_private).then(|| path.to_owned()))
    }
}

fn is_public(declaration: Node) -> bool {
    modifiers(declaration).any(|modifier| matches!(modifier.text(), "public" | "protected"))
}
