//! What a Rust file defines, in the engine's terms.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::items::{self, File, Item, TYPES, bare_name, visibility};
use super::literals::{examples, literal};
use super::scope::Scope;
use super::signature::{self, Signature};
use super::ty::Ty;
use crate::change::{Node, Tree};
use crate::compare::survey::{
    Code, Definition, Field, Form, Parameter, Passing, Role, Shape, Survey, Type,
};
use crate::compare::value::Value;
use crate::lang::rust::{attributes, imports};

const MOST_TEST_LITERALS: usize = 2_000;
/// Code that mentions one of these cares how it is asked to format.
const FORMAT_OPTIONS: &[&str] =
    &["width", "precision", "alternate", "pad", "pad_integral", "sign_plus"];
const FORMATS: &[&str] = &["{}", "{:#}", "{:24}", "{:>24}", "{:*^25}", "{:+08}", "{:.2}"];

pub fn survey(root: Node<'_>) -> Survey {
    let file = File::read(root);
    let mut survey = Survey::default();
    let mut rest = Vec::new();
    for item in &file.items {
        match item.node.kind() {
            "use_declaration" if item.node.find(&["use_wildcard"]).next().is_some() => {
                rest.push(item.node)
            }
            "macro_invocation" | "expression_statement" | "foreign_mod_item" => {
                survey.definitions.extend(statics_in_a_macro(item.node));
                rest.push(item.node)
            }
            _ if item.name.is_empty() => {}
            _ => survey.definitions.push(definition(&file, item)),
        }
        survey.definitions.extend(derived(&file, item));
        survey.types.extend(declared_type(&file, item));
    }
    for import in file.items.iter().filter(|item| item.node.kind() == "use_declaration") {
        for link in links(import.node) {
            if survey.definitions.iter().all(|other| other.name != link.name) {
                survey.definitions.push(link);
            }
        }
    }
    survey.rest = code(rest);
    read_tests(root, &mut survey);
    survey
}

fn code<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> Code {
    let is_inert = |node: Node| {
        node.kind() == "visibility_modifier"
            || attributes::is_attribute(node) && attributes::is_inert(node)
    };
    let mut code = Code::read(nodes, is_inert, literal);
    // A format string may name a constant: "{LIMIT}".
    for text in &code.literals {
        let Value::Text { v: text } = text else { continue };
        let named = text.split('{').skip(1).filter_map(|after| after.split(['}', ':']).next());
        code.uses.extend(named.filter(|name| name.starts_with(char::is_uppercase)).map(Into::into));
    }
    code
}

/// Whether this declares a `static` that can change, itself or in a macro such as `thread_local!`.
fn is_state(node: Node<'_>) -> bool {
    let can_change = |word: Node<'_>| {
        word.is_leaf()
            && (["Mutex", "RwLock", "Cell", "RefCell"].contains(&word.text())
                || word.text().starts_with("Atomic"))
    };
    let is_static = node.is(&["static_item", "token_tree"]) && node.has_token("static");
    is_static && (node.has_token("mutable_specifier") || node.walk().any(can_change))
}

fn statics_in_a_macro<'t>(call: Node<'t>) -> impl Iterator<Item = Definition> {
    let words = call.walk().filter(|it| is_state(*it)).flat_map(Node::tokens);
    let names = words.filter(|word| word.kind() == "static");
    names.filter_map(|word| word.after().find(|it| it.text() != "ref")).map(move |name| {
        Definition {
            hides_state: true,
            is_public: false,
            ..Definition::new(name.text(), Role::Link, call, code([call]))
        }
    })
}

fn definition<'t>(file: &File<'t>, item: &Item<'t>) -> Definition {
    let node = item.node;
    // A trait's members are definitions of their own.
    let parts =
        if node.kind() == "trait_item" { Vec::from_iter(node.field("bounds")) } else { vec![node] };
    let code = code(attributes::outer(node).chain(parts));
    let mut definition = Definition::new(&item.name, Role::Link, node, code);
    definition.owner = item.owner().map(Into::into);
    definition.is_public = is_public(file, item);
    definition.hides_state =
        node.is(&["static_item", "function_item"]) && node.walk().any(is_state);
    definition.is_implicit =
        item.implemented().is_some_and(|name| !file.own_types.contains(bare_name(name)));
    match item.is_callable() {
        true => callable(file, definition, &Signature::read(file, item)),
        false => definition,
    }
}

/// A derived method changes when its type's declaration does.
fn derived<'t>(file: &File<'t>, item: &Item<'t>) -> Vec<Definition> {
    let method = |(name, signature): (String, Signature)| {
        let owner = Some(item.node.text_of("name").into());
        let link = Definition { name, owner, is_implicit: true, ..definition(file, item) };
        callable(file, link, &signature)
    };
    Signature::derived(file, item).into_iter().map(method).collect()
}

fn callable(file: &File<'_>, mut definition: Definition, signature: &Signature) -> Definition {
    if !signature.is_possible() {
        return definition;
    }
    definition.notes = serde_json::to_value(signature).unwrap_or_default();
    let shape = |ty: &Ty| ty.shape(&file.own_types);
    let returned = signature.returns.unwrapped().unwrap_or(&signature.returns);
    definition.returns =
        if matches!(returned, Ty::Reference { .. }) { Shape::Unknown } else { shape(returned) };
    let constructs = definition
        .owner
        .as_ref()
        .is_some_and(|owner| definition.returns == Shape::Named(owner.clone()));
    let has_receiver = signature.has_receiver(&file.own_types);
    definition.role = match signature.form {
        signature::Form::Constant | signature::Form::Static => Role::Constant,
        _ if has_receiver => Role::Method,
        _ if constructs => Role::Constructor,
        _ => Role::Function,
    };
    let has_options = FORMAT_OPTIONS.iter().any(|word| definition.code.uses.contains(*word));
    let formats = FORMATS.iter().take(if has_options { FORMATS.len() } else { 1 });
    let formats = formats.map(|name| Shape::Exactly(Value::Named { name: (*name).into() }));
    let formats = Shape::Either(formats.collect());
    let inputs = signature.inputs.iter().skip(has_receiver.into());
    let parameters = inputs.map(|input| Parameter {
        name: input.name.clone(),
        shape: if input.ty.is_formatter() { formats.clone() } else { shape(&input.ty) },
        passing: Passing::Position,
        is_optional: false,
    });
    definition.parameters = parameters.collect();
    definition
}

/// As far as this file shows.
fn is_public(file: &File<'_>, item: &Item<'_>) -> bool {
    let is_open = |node: Node| visibility(node) == "pub";
    let names = item.owner().into_iter().chain(item.implemented().map(bare_name));
    let is_own_open = match item.around {
        Some(around) if around.kind() == "trait_item" => is_open(around),
        _ if item.node.kind() == "macro_definition" => attributes::outer(item.node)
            .any(|attribute| attributes::name(attribute) == "macro_export"),
        _ => item.implemented().is_some() || is_open(item.node),
    };
    is_own_open
        && names.filter_map(|name| file.declaration(name)).all(is_open)
        && item.node.ancestors().filter(|outer| outer.kind() == "mod_item").all(is_open)
}

fn links(import: Node<'_>) -> impl Iterator<Item = Definition> {
    let named =
        imports::bindings(import).into_iter().filter(|(name, _)| !["*", "_"].contains(&&**name));
    named.map(move |(name, from)| {
        // Only the last two parts count, so that `std` may become `core`, and `super` `crate`.
        let parts = from
            .rsplit('.')
            .filter(|part| !["std", "core", "alloc", "crate", "super"].contains(part));
        let parts: Vec<&str> = parts.take(2).collect();
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&parts);
        let uses = parts.first().map(|last| (*last).into()).into_iter().collect();
        let code = Code { digest, uses, ..Code::default() };
        let is_public = visibility(import) == "pub";
        Definition { is_public, ..Definition::new(name, Role::Link, import, code) }
    })
}

fn declared_type<'t>(file: &File<'t>, item: &Item<'t>) -> Option<Type> {
    let node = Some(item.node).filter(|node| node.is(TYPES) && item.around.is_none())?;
    let shape = |declared| Scope::new(file, None, node).read(declared).shape(&file.own_types);
    let field = |(field, is_public): (items::Field<'t>, bool)| Field {
        shape: shape(field.declared),
        name: field.name,
        is_public,
    };
    let case = |case: Node<'t>| {
        let fields = items::fields(case).into_iter().map(|one| field((one, true)));
        (case.text_of("name").into(), fields.collect())
    };
    let form = match node.kind() {
        "struct_item" => Form::Record(file.fields_of(node).into_iter().map(field).collect()),
        "enum_item" => Form::Enum(items::variants(node).map(case).collect()),
        "type_item" => Form::Alias(shape(node.field("type")?)),
        _ => return None,
    };
    Some(Type { name: node.text_of("name").into(), form, bases: Vec::new() })
}

fn read_tests(root: Node<'_>, survey: &mut Survey) {
    let doctests = root.language().doctests(root).join("\n");
    let doctests = Tree::parse(
        root.confined(),
        root.path(),
        format!("fn main() {{\n{doctests}\n}}").as_bytes(),
    );
    let is_test =
        |node: Node| node.is(&["mod_item", "function_item"]) && attributes::is_test_only(node);
    for test in root.outermost(is_test).chain(doctests.as_ref().map(Tree::root)) {
        survey.examples.extend(examples(test));
        let room = MOST_TEST_LITERALS.saturating_sub(survey.test_literals.len());
        survey.test_literals.extend(test.walk().filter_map(literal).take(room));
    }
}
