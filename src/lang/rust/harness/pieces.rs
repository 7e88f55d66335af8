//! The generated code that calls a function, and that takes a type apart and puts it together.
//! Each piece is an expression that is valid in every edition.

use super::Part;
use super::items::{self, Field, File, conditions, derives, one_line};
use super::signature::{Form, Signature};
use crate::change::Node;

pub fn entry(id: &str, getter_of: &str, signature: &Signature) -> String {
    let Signature { name, owner, implemented, generics, inputs, form, .. } = signature;
    let mut callee = match (owner, implemented) {
        (Some(owner), Some(implemented)) => format!("<{owner} as {implemented}>::{name}"),
        (Some(owner), None) => format!("<{owner}>::{name}"),
        (None, _) => format!("self::{name}"),
    };
    if !generics.is_empty() {
        callee +=
            &format!("::<{}>", generics.iter().map(|ty| format!("{ty},")).collect::<String>());
    }
    let (mut building, mut passed, mut has_formatter) = (String::new(), String::new(), false);
    for (index, input) in inputs.iter().enumerate() {
        if input.ty.is_formatter() {
            building += "let format = call.format()?; ";
            passed += "formatter, ";
            has_formatter = true;
        } else {
            let ty = if input.is_open { input.ty.to_string() } else { "_".into() };
            building += &format!("let input{index} = call.input::<{ty}>()?; ");
            passed += &format!("input{index}, ");
        }
    }
    let ending = match form {
        Form::Constant => format!("end({callee})"),
        Form::Static => format!("end(&{callee})"),
        _ if has_formatter => format!("end_formatted(format, move |formatter| {callee}({passed}))"),
        Form::Function | Form::Async => format!("end({callee}({passed}))"),
    };
    format!(
        "invigil_kit::entry!({id:?}, {getter_of:?}, |call| {{ {building}call.start()?; call.{ending} }})"
    )
}

/// An `impl` of the kit's `Parts` for a struct or an enum.
pub fn parts<'t>(file: &File<'t>, data: Node<'t>, part: Part) -> String {
    let name = data.text_of("name");
    let cases: Vec<Case> = match data.kind() {
        "enum_item" => items::variants(data).map(|variant| Case::of_enum(name, variant)).collect(),
        _ => vec![Case { path: name.into(), fields: file.fields_of(data), ..Case::default() }],
    };
    let kind = format!("{}:{name}", data.path());
    let is_transparent = derives(data, "Debug") || derives(data, "PartialEq");
    let listing: String = cases.iter().map(Case::listing).collect();
    let mut methods = format!(
        "fn parts<'invigil>(&'invigil self, to: &mut invigil_kit::Fields<'invigil>) {{\n\
         to.kind = {kind:?}; to.is_transparent = {is_transparent};\nmatch *self {{\n{listing}}} }}\n"
    );
    if part == Part::Serving {
        let assembly: String = cases.iter().map(Case::assembly).collect();
        methods += &format!(
            "fn assemble(from: &invigil_kit::Json) -> invigil_kit::Option<Self> {{\n\
             match from.variant() {{\n{assembly}_ => invigil_kit::None }} }}\n"
        );
    }
    let parameters = || data.field("type_parameters").into_iter().flat_map(Node::children);
    let declared: String =
        parameters().map(|parameter| without_default(parameter) + ", ").collect();
    let used: String =
        parameters().map(|parameter| format!("{}, ", parameter.text_of("name"))).collect();
    let clause = data.children().find(|part| part.kind() == "where_clause").map(one_line);
    let clause = clause.unwrap_or_default();
    format!("{{ impl<{declared}> invigil_kit::Parts for {name}<{used}> {clause} {{\n{methods}}} }}")
}

/// A generic parameter as an `impl` of a sized type declares it.
fn without_default(parameter: Node<'_>) -> String {
    let tokens = parameter.tokens().filter(|token| !token.is_comment());
    let tokens = tokens.take_while(|token| token.kind() != "=");
    tokens.map(|token| one_line(token) + " ").collect()
}

/// A struct, or one case of an enum. Braces suit them all: `Point { 0: x, 1: y }`.
#[derive(Default)]
struct Case<'t> {
    path: String,
    variant: &'t str,
    conditions: String,
    fields: Vec<(Field<'t>, bool)>,
}

impl<'t> Case<'t> {
    fn of_enum(name: &str, node: Node<'t>) -> Self {
        let variant = node.text_of("name");
        let fields = items::fields(node).into_iter().map(|field| (field, true)).collect();
        Self { path: format!("{name}::{variant}"), variant, conditions: conditions(node), fields }
    }

    fn listing(&self) -> String {
        let (mut bound, mut listed) = (String::new(), String::new());
        for (index, (Field { name, conditions, .. }, is_open)) in self.fields.iter().enumerate() {
            let list = if *is_open { "public" } else { "private" };
            bound += &format!("{conditions}{name}: ref field{index}, ");
            listed += &format!("{conditions}to.{list}({name:?}, field{index}); ");
        }
        let Self { path, variant, conditions, .. } = self;
        format!("{conditions}{path} {{ {bound} }} => {{ to.variant = {variant:?}; {listed} }}\n")
    }

    fn assembly(&self) -> String {
        let set = self.fields.iter().map(|(Field { name, conditions, .. }, _)| {
            format!("{conditions}{name}: from.field({name:?})?, ")
        });
        let (set, Self { path, variant, conditions, .. }) = (set.collect::<String>(), self);
        format!("{conditions}{variant:?} => invigil_kit::Some({path} {{ {set} }}),\n")
    }
}
