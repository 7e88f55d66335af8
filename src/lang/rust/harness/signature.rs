//! How to call a function or read a constant, from generated code and from a person's test.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::items::{DATA, File, Item, binding, derives, one_line};
use super::scope::Scope;
use super::ty::Ty;
use crate::change::Node;
use crate::compare::survey::Shape;

/// Derived traits whose meaning turns on the order of fields, or that code often writes out: the
/// trait, its method, and that method's inputs.
const DERIVED: [(&str, &str, &[&str]); 4] = [
    ("Default", "default", &[]),
    ("PartialEq", "eq", &["self", "other"]),
    ("PartialOrd", "partial_cmp", &["self", "other"]),
    ("Ord", "cmp", &["self", "other"]),
];

#[derive(Serialize, Deserialize)]
pub struct Signature {
    /// Its own name.
    pub name: String,
    /// The type that it is a member of.
    pub owner: Option<Ty>,
    /// The trait that it is a member of.
    pub implemented: Option<Ty>,
    pub generics: Vec<Ty>,
    /// `self` comes first.
    pub inputs: Vec<Input>,
    pub returns: Ty,
    pub form: Form,
}

#[derive(Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub ty: Ty,
    /// It is declared with `impl` or `dyn`, so the compiler cannot infer what to build.
    pub is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Function,
    Async,
    Constant,
    Static,
}

impl Signature {
    pub fn read<'t>(file: &File<'t>, item: &Item<'t>) -> Self {
        let (node, scope) = (item.node, Scope::new(file, item.around, item.node));
        let input = |(index, parameter): (usize, Node<'t>)| {
            let name = binding(parameter).map_or(format!("_{index}"), Into::into);
            let Some(declared) = parameter.field("type") else {
                let (is_mutable, own) =
                    (parameter.has_token("mutable_specifier"), scope.own_type());
                let is_borrowed = parameter.has_token("&");
                let ty =
                    if is_borrowed { Ty::Reference { is_mutable, to: own.into() } } else { own };
                return Input { name, ty, is_open: false };
            };
            let is_open = declared.find(&["abstract_type", "dynamic_type"]).next().is_some();
            let ty = if can_coerce(declared) { scope.read(declared) } else { Ty::Impossible };
            Input { name, ty, is_open }
        };
        let declared = node.field("return_type").or(node.field("type"));
        let implemented = item.around.and_then(|around| match around.kind() {
            "trait_item" => Some(Ty::Path {
                path: one_line(around.field("name")?),
                arguments: scope.arguments(around),
            }),
            _ => Some(scope.read(around.field("trait")?)),
        });
        Self {
            name: node.text_of("name").into(),
            owner: item.around.map(|_| scope.own_type()),
            implemented,
            generics: scope.arguments(node),
            inputs: item.parameters().into_iter().enumerate().map(input).collect(),
            returns: declared.map_or(Ty::Tuple(Vec::new()), |declared| scope.read(declared)),
            form: match node.kind() {
                "const_item" => Form::Constant,
                "static_item" => Form::Static,
                _ if item.has_modifier("async") => Form::Async,
                _ => Form::Function,
            },
        }
    }

    /// The methods that a struct or enum derives, by the names that they would have if written out.
    pub fn derived<'t>(file: &File<'t>, item: &Item<'t>) -> Vec<(String, Self)> {
        let all =
            DERIVED.iter().filter(|(name, ..)| item.node.is(DATA) && derives(item.node, name));
        let method = |&(implemented, name, inputs): &(&str, &str, &[&str])| {
            let arguments = Scope::new(file, None, item.node).arguments(item.node);
            let own = Ty::Path { path: item.node.text_of("name").into(), arguments };
            let ty = Ty::Reference { is_mutable: false, to: own.clone().into() };
            let input =
                |name: &&str| Input { name: (*name).into(), ty: ty.clone(), is_open: false };
            let signature = Self {
                name: name.into(),
                returns: if inputs.is_empty() { own.clone() } else { Ty::Inferred },
                owner: Some(own),
                implemented: Some(Ty::named(implemented)),
                generics: Vec::new(),
                inputs: inputs.iter().map(input).collect(),
                form: Form::Function,
            };
            (format!("{}.{implemented}.{name}", item.name), signature)
        };
        all.map(method).collect()
    }

    pub fn is_possible(&self) -> bool {
        let inputs = self.inputs.iter().map(|input| &input.ty);
        inputs.chain(&self.owner).chain(&self.generics).all(Ty::is_possible)
    }

    /// The engine can make a receiver only of the project's own type. Any other `self` is passed as
    /// the first argument.
    pub fn has_receiver(&self, own: &BTreeSet<String>) -> bool {
        let owner = self.owner.as_ref().map(|owner| owner.referent().name());
        self.takes_self()
            && matches!(self.inputs[0].ty.shape(own), Shape::Named(name) if Some(&*name) == owner)
    }

    pub fn takes_self(&self) -> bool {
        self.inputs.first().is_some_and(|first| first.name == "self")
    }
}

/// A concrete type becomes `dyn` only directly behind the pointer that is passed.
fn can_coerce(declared: Node<'_>) -> bool {
    declared.find(&["dynamic_type"]).all(|object| {
        let around = object.ancestors().take_while(|outer| declared.contains(*outer));
        around.filter(|outer| outer.is(&["reference_type", "generic_type", "array_type"])).count()
            <= 1
    })
}
