//! Reads types, choosing for each generic one a concrete type that meets its bounds.

use super::items::{File, bare_name, one_line};
use super::ty::{ANY, Ty};
use crate::change::Node;

/// Bounds may mention each other.
const DEEPEST: usize = 12;
const CONSTANT_LENGTH: &str = "3";

/// The generic parameters that hold at some place in a file.
pub struct Scope<'s, 't> {
    file: &'s File<'t>,
    /// An item, after the `impl` or trait that it is in.
    owners: Vec<Node<'t>>,
}

impl<'s, 't> Scope<'s, 't> {
    pub fn new(file: &'s File<'t>, around: Option<Node<'t>>, item: Node<'t>) -> Self {
        Self { file, owners: around.into_iter().chain([item]).collect() }
    }

    pub fn read(&self, node: Node<'t>) -> Ty {
        self.ty(node, 0)
    }

    pub fn own_type(&self) -> Ty {
        self.by_name("Self", 0).unwrap_or(Ty::Impossible)
    }

    /// What to write for an item's own generic parameters.
    pub fn arguments(&self, item: Node<'t>) -> Vec<Ty> {
        let argument = |parameter: Node<'t>| {
            let name = parameter.text_of("name");
            // An iterator's item follows from the iterator, and may turn out to be a reference.
            let mut bindings = self.headers().flat_map(|header| header.find(&["type_binding"]));
            match bindings.any(|binding| binding.text_of("type") == name) {
                true => Ty::Inferred,
                false => self.by_name(name, 0).unwrap_or(Ty::Inferred),
            }
        };
        generics(item).map(argument).collect()
    }

    fn headers(&self) -> impl Iterator<Item = Node<'t>> {
        let parts = self.owners.iter().flat_map(|owner| owner.children());
        parts.filter(|part| part.is(&["type_parameters", "where_clause", "parameters"]))
    }

    fn ty(&self, node: Node<'t>, depth: usize) -> Ty {
        let inner =
            |node: Option<Node<'t>>| node.map_or(Ty::Inferred, |node| self.ty(node, depth + 1));
        match node.kind() {
            _ if depth > DEEPEST => Ty::Impossible,
            "primitive_type" | "integer_literal" | "boolean_literal" => Ty::named(node.text()),
            "type_identifier" if node.text() == "_" => Ty::Inferred,
            "type_identifier" => self.by_name(node.text(), depth).unwrap_or(Ty::named(node.text())),
            "scoped_type_identifier" => self.scoped(node, depth),
            "generic_type" => {
                let arguments = type_arguments(node).filter(|node| node.kind() != "type_binding");
                let arguments = arguments.map(|argument| inner(Some(argument))).collect();
                match node.field("type").map(|path| self.ty(path, depth + 1)) {
                    Some(Ty::Path { path, .. }) => Ty::Path { path, arguments },
                    _ => Ty::Inferred,
                }
            }
            "reference_type" => Ty::Reference {
                is_mutable: node.has_token("mutable_specifier"),
                to: inner(node.field("type")).into(),
            },
            "array_type" => match (inner(node.field("element")).into(), node.field("length")) {
                (of, None) => Ty::Slice(of),
                (of, Some(length)) => {
                    let generic = self.by_name(length.text(), depth);
                    Ty::Array { of, length: generic.map_or(one_line(length), |ty| ty.to_string()) }
                }
            },
            "unit_type" => Ty::Tuple(Vec::new()),
            "tuple_type" => match node.only_child().filter(|_| !node.has_token(",")) {
                None => Ty::Tuple(node.children().map(|part| inner(Some(part))).collect()),
                only => inner(only),
            },
            "abstract_type" | "dynamic_type" | "bounded_type" => self.meeting(&bounds(node), depth),
            _ => Ty::Impossible,
        }
    }

    /// `fmt::Result`, `Self::Err` or `I::Item`.
    fn scoped(&self, node: Node<'t>, depth: usize) -> Ty {
        let start = node.text_of("path");
        let members = self.owners[0].field("body").into_iter().flat_map(Node::children);
        let mut associated = members.filter(|member| {
            start == "Self"
                && member.kind() == "type_item"
                && member.text_of("name") == bare_name(node)
        });
        match associated.next().and_then(|member| member.field("type")) {
            Some(declared) => self.ty(declared, depth + 1),
            None if start.starts_with('<') || self.by_name(start, DEEPEST).is_some() => {
                Ty::Inferred
            }
            None => Ty::named(&one_line(node)),
        }
    }

    /// `None` if the name is not generic.
    fn by_name(&self, name: &str, depth: usize) -> Option<Ty> {
        let owner = self.owners[0];
        let mut all = match (name, owner.kind()) {
            ("Self", "impl_item") => return Some(self.ty(owner.field("type")?, depth + 1)),
            ("Self", "trait_item") => {
                let own = owner.field("name").into_iter();
                own.chain(owner.field("bounds").into_iter().flat_map(bounds)).collect()
            }
            ("Self", _) => return Some(Ty::named(owner.text_of("name"))),
            _ => {
                let mut declared = self.owners.iter().flat_map(|owner| generics(*owner));
                let parameter = declared.find(|parameter| parameter.text_of("name") == name)?;
                if parameter.kind() == "const_parameter" {
                    let is_flag = parameter.text_of("type") == "bool";
                    return Some(Ty::named(if is_flag { "true" } else { CONSTANT_LENGTH }));
                }
                parameter.field("bounds").map(bounds).unwrap_or_default()
            }
        };
        let predicates = self.headers().flat_map(|header| header.find(&["where_predicate"]));
        for predicate in predicates {
            let left = predicate.field("left");
            let left = left.map(|left| {
                if left.kind() == "higher_ranked_trait_bound" {
                    left.field("type").unwrap_or(left)
                } else {
                    left
                }
            });
            if left.is_some_and(|left| bare_name(left) == name) {
                all.extend(predicate.field("bounds").into_iter().flat_map(bounds));
            }
        }
        Some(if depth > DEEPEST { Ty::Impossible } else { self.meeting(&all, depth + 1) })
    }

    fn meeting(&self, bounds: &[Node<'t>], depth: usize) -> Ty {
        let standard = bounds.iter().find_map(|bound| self.standard_for(*bound, depth));
        let own = || bounds.iter().find_map(|bound| self.implementor(bare_name(*bound), depth));
        standard.or_else(own).unwrap_or(Ty::named(ANY))
    }

    fn standard_for(&self, bound: Node<'t>, depth: usize) -> Option<Ty> {
        let read = |node: Node<'t>| self.ty(node, depth + 1);
        if bound.kind() == "function_type" {
            let arity = bound.field("parameters").map_or(0, |list| list.children().count());
            let returns = bound.field("return_type").map_or(Ty::Tuple(Vec::new()), read);
            return Some(Ty::Callback { arity, returns: returns.into() });
        }
        let first = || {
            let argument = type_arguments(bound).next()?;
            let is_binding = argument.kind() == "type_binding";
            Some(read(if is_binding { argument.field("type")? } else { argument }))
        };
        let item = || first().unwrap_or(Ty::named(ANY));
        let list = |of: Ty| Ty::standard("vec::Vec", [of]);
        let bytes = || list(Ty::named("u8"));
        let text = || Ty::standard("string::String", []);
        Some(match bare_name(bound) {
            name if self.file.own_types.contains(name) => return None,
            "AsRef" | "Borrow" | "AsMut" => match first()? {
                Ty::Slice(of) => list(*of),
                other if other.name() == "Path" => Ty::standard("path::PathBuf", []),
                other if ["str", "OsStr"].contains(&other.name()) => text(),
                other => other,
            },
            "Into" | "TryInto" => first()?,
            "ToString" => text(),
            "IntoIterator" if is_on_reference(bound) => list(item().referent().clone()),
            "IntoIterator" => list(item()),
            "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => {
                Ty::standard("vec::IntoIter", [item()])
            }
            "RangeBounds" => Ty::standard("ops::Range", [item()]),
            "Write" => {
                let is_io = |node: Node| node.find(&["identifier"]).any(|word| word.text() == "io");
                let is_bare = bound.kind() == "type_identifier";
                let sink = if is_io(if is_bare { bound.root() } else { bound }) {
                    bytes()
                } else {
                    text()
                };
                Ty::Reference { is_mutable: true, to: sink.into() }
            }
            "Read" | "BufRead" | "Seek" => Ty::standard("io::Cursor", [bytes()]),
            "Float" | "FloatCore" | "Real" => Ty::named("f64"),
            "Unsigned" => Ty::named("u32"),
            "BuildHasher" => Ty::standard("collections::hash_map::RandomState", []),
            "Hasher" | "Serializer" | "Deserializer" | "Future" | "Error" | "Rng" => Ty::Impossible,
            _ => return None,
        })
    }

    /// The first type for which this file implements one of the project's traits.
    fn implementor(&self, name: &str, depth: usize) -> Option<Ty> {
        let blocks = self.owners[0].root().children().filter(|node| node.kind() == "impl_item");
        let mut blocks = blocks.filter(|block| {
            self.file.own_types.contains(name)
                && block.field("trait").is_some_and(|found| bare_name(found) == name)
        });
        let block = blocks.find(|block| *block != self.owners[0])?;
        Scope::new(self.file, None, block).by_name("Self", depth + 1)
    }
}

/// An item's generic types and constants.
pub fn generics<'t>(item: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let all = item.field("type_parameters").into_iter().flat_map(Node::children);
    all.filter(|parameter| parameter.is(&["type_parameter", "const_parameter"]))
}

fn type_arguments<'t>(generic: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let all = generic.field("type_arguments").into_iter().flat_map(Node::children);
    all.filter(|argument| argument.kind() != "lifetime")
}

/// The traits in `impl A + B`, `dyn A` or `: A + B`.
fn bounds(node: Node<'_>) -> Vec<Node<'_>> {
    let lists = [
        "trait_bounds",
        "abstract_type",
        "dynamic_type",
        "bounded_type",
        "higher_ranked_trait_bound",
    ];
    let traits = ["type_identifier", "scoped_type_identifier", "generic_type", "function_type"];
    node.walk_where(|node| node.is(&lists)).filter(|node| node.is(&traits)).collect()
}

/// As in `where &'a I: IntoIterator`.
fn is_on_reference(bound: Node<'_>) -> bool {
    let left = bound.enclosing(&["where_predicate"]).and_then(|predicate| predicate.field("left"));
    left.is_some_and(|left| left.find(&["reference_type"]).next().is_some())
}
