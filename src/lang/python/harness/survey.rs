//! What a Python file defines.

use std::collections::BTreeSet;

use super::{literals, shapes};
use crate::change::{Node, Tree};
use crate::compare::survey::{
    Code, Definition, Form, Parameter, Passing, Role, Shape, Survey, Type,
};

/// Statements whose blocks hold definitions of the file's own.
const GUARDS: [&str; 8] = [
    "if_statement",
    "elif_clause",
    "else_clause",
    "try_statement",
    "except_clause",
    "finally_clause",
    "with_statement",
    "block",
];

fn is_prose(node: Node<'_>) -> bool {
    node.kind() == "expression_statement"
        && node.only_child().is_some_and(|only| {
            only.is(&["string", "concatenated_string"]) && !only.has_token("interpolation")
        })
}

fn is_inert(node: Node<'_>) -> bool {
    // Which quotes, brackets and trailing commas are used is a matter of layout.
    is_prose(node)
        || node.is(&["type", "->", "string_end", "line_continuation"])
        || node.kind() == "string_start" && !node.text().starts_with(char::is_alphabetic)
        || node.kind() == ":"
            && node.parent_is(&["typed_parameter", "typed_default_parameter", "assignment"])
        || node.kind() == ","
            && node.after().all(|next| next.is_comment() || next.is(&[")", "]", "}"]))
            && !node.parent_is(&["subscript"])
}

fn code<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> Code {
    Code::read(nodes, is_inert, literals::scalar)
}

fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

fn is_public(name: &str) -> bool {
    !name.starts_with('_') || is_special(name)
}

pub fn survey(root: Node<'_>) -> Survey {
    let (mut survey, mut rest) = (Survey::default(), Vec::new());
    block(root, None, &mut survey, &mut rest);
    survey.rest = code(rest);
    survey.definitions = merged(survey.definitions);

    let prose = root.walk().filter(|node| is_prose(*node)).flat_map(|node| node.text().lines());
    let examples: String = prose
        .filter_map(|line| line.trim_start().strip_prefix(">>> "))
        .map(|line| format!("{line}\n"))
        .collect();
    if let Some(tree) = Tree::parse(root.confined(), root.path(), examples.as_bytes()) {
        survey.examples = literals::examples(tree.root());
        survey.test_literals = code([tree.root()]).literals;
    }
    if root.path().rsplit('/').next().is_some_and(|name| name.contains("test")) {
        survey.examples.extend(literals::examples(root));
    }
    survey
}

/// A name that is defined twice, as by a property's setter or in two branches, is one definition.
fn merged(all: Vec<Definition>) -> Vec<Definition> {
    let (mut kept, mut places) = (Vec::<Definition>::new(), std::collections::HashMap::new());
    for definition in all {
        let place = *places.entry(definition.name.clone()).or_insert(kept.len());
        let Some(first) = kept.get_mut(place) else {
            kept.push(definition);
            continue;
        };
        let (code, more) = (&mut first.code, definition.code);
        code.digest = code.digest.rotate_left(1) ^ more.digest;
        code.has_inner_function |= more.has_inner_function;
        code.skeleton = code.skeleton.rotate_left(1) ^ more.skeleton;
        code.phrases.extend(more.phrases);
        code.uses.extend(more.uses);
        code.literals.extend(more.literals);
        first.lines = *first.lines.start()..=*definition.lines.end().max(first.lines.end());
    }
    kept
}

/// Whatever is not a definition goes to `rest`.
fn block<'t>(body: Node<'t>, owner: Option<&str>, survey: &mut Survey, rest: &mut Vec<Node<'t>>) {
    for whole in body.children().filter(|node| !is_prose(*node)) {
        let node = whole.field("definition").unwrap_or(whole);
        let assignment = node.only_child().filter(|only| only.kind() == "assignment");
        match node.kind() {
            "function_definition" => survey.definitions.extend(function(whole, node, owner)),
            "class_definition" if owner.is_none() => class(whole, node, survey),
            "class_definition" => {
                let methods = node.find(&["function_definition"]).filter(|it| {
                    it.enclosing(&["function_definition", "class_definition"])
                        .is_some_and(|it| it.kind() == "class_definition")
                });
                let owner = format!("{}.{}", owner.unwrap_or_default(), node.text_of("name"));
                survey.handlers.extend(methods.filter_map(|it| function(it, it, Some(&owner))));
                rest.push(whole);
            }
            "import_statement" | "import_from_statement" if !node.has_token("wildcard_import") => {
                survey.definitions.extend(imports(node));
            }
            "future_import_statement" => {}
            "if_statement"
                if ["TYPE_CHECKING", "__name__"]
                    .iter()
                    .any(|word| node.text_of("condition").contains(word)) => {}
            _ if node.is(&GUARDS) => block(node, owner, survey, rest),
            _ => match assignment
                .filter(|found| found.field("left").is_some_and(|left| left.kind() == "identifier"))
            {
                Some(assignment) => constant(assignment, owner, survey),
                None => rest.push(whole),
            },
        }
    }
}

fn member(name: &str, owner: Option<&str>, role: Role, node: Node<'_>, code: Code) -> Definition {
    let full = owner.map_or(name.into(), |owner| format!("{owner}.{name}"));
    Definition {
        owner: owner.map(Into::into),
        is_public: is_public(name) && owner.is_none_or(is_public),
        ..Definition::new(full, role, node, code)
    }
}

fn constant(assignment: Node<'_>, owner: Option<&str>, survey: &mut Survey) {
    let (name, Some(value)) = (assignment.text_of("left"), assignment.field("right")) else {
        return;
    };
    if value.is(&["subscript", "binary_operator"])
        && name.contains(char::is_lowercase)
        && name.starts_with(char::is_uppercase)
    {
        let form = Form::Alias(shapes::of_annotation(value, 0));
        survey.types.push(Type { name: name.into(), form, bases: Vec::new() });
    }
    if name != "__all__" {
        survey.definitions.push(member(name, owner, Role::Constant, assignment, code([value])));
    }
}

fn imports(statement: Node<'_>) -> Vec<Definition> {
    let link = |name: Node<'_>| {
        let bound =
            name.field("alias").unwrap_or(name).text().split('.').next().unwrap_or_default();
        let code = code(statement.field("module_name").into_iter().chain([name]));
        Definition { is_public: false, ..Definition::new(bound, Role::Link, statement, code) }
    };
    statement.fields("name").map(link).collect()
}

fn function(whole: Node<'_>, node: Node<'_>, owner: Option<&str>) -> Option<Definition> {
    let decorators: Vec<&str> =
        whole.children().filter(|child| child.kind() == "decorator").map(Node::text).collect();
    let has = |word: &str| decorators.iter().any(|decorator| decorator.ends_with(word));
    let name = node.text_of("name");
    let role = match owner {
        _ if has("overload") => return None,
        None => Role::Function,
        Some(_) if name == "__init__" => Role::Constructor,
        Some(_) if has("staticmethod") || has("classmethod") || name == "__new__" => Role::Function,
        Some(_) => Role::Method,
    };
    let body = node.field("body")?;
    let mut parameters = parameters(node.field("parameters")?, body);
    let takes_itself = parameters.first().is_some_and(|first| first.passing != Passing::Rest);
    if owner.is_some() && !has("staticmethod") && takes_itself {
        parameters.remove(0);
    }
    let returns = match (node.field("return_type"), owner) {
        (Some(found), Some(owner)) if found.text().ends_with("Self") => Shape::Named(owner.into()),
        (found, _) => found.map_or(Shape::Unknown, |found| shapes::of_annotation(found, 0)),
    };
    let is_async = node.has_token("async");
    // A parameter's node has another kind once it is annotated, so only what is inside it is read.
    let signature =
        node.field("parameters")?.children().flat_map(|parameter| match parameter.kind() {
            "typed_parameter" | "typed_default_parameter" | "default_parameter" => {
                parameter.children().collect()
            }
            _ => vec![parameter],
        });
    let head = whole
        .children()
        .filter(|child| child.kind() == "decorator")
        .chain(node.tokens().filter(|token| token.kind() == "async"));
    let mut definition =
        member(name, owner, role, whole, code(head.chain(signature).chain([body])));
    definition.is_public &=
        !["__new__", "__del__", "__post_init__", "__init_subclass__", "__hash__"].contains(&name);
    Some(Definition {
        is_implicit: owner.is_some() && is_special(name),
        parameters,
        returns,
        notes: serde_json::json!({ "property": has("property"), "async": is_async }),
        ..definition
    })
}

fn parameters(list: Node<'_>, body: Node<'_>) -> Vec<Parameter> {
    let (mut all, mut passing) = (Vec::<Parameter>::new(), Passing::PositionOrName);
    for node in list.children() {
        let head =
            if node.kind().contains("parameter") { node.first().unwrap_or(node) } else { node };
        let own = match head.kind() {
            "positional_separator" => {
                all.iter_mut().for_each(|earlier| earlier.passing = Passing::Position);
                continue;
            }
            "keyword_separator" => {
                passing = Passing::Name;
                continue;
            }
            "list_splat_pattern" => {
                passing = Passing::Name;
                Passing::Rest
            }
            "dictionary_splat_pattern" => Passing::RestByName,
            _ => passing,
        };
        let name = head.text().trim_start_matches('*');
        let default = node.field("value");
        let declared = node
            .field("type")
            .map(|found| shapes::of_annotation(found, 0))
            .filter(|shape| *shape != Shape::Unknown);
        let shape = declared
            .or_else(|| shapes::of_default(&literals::constant(default?, 0)?))
            .unwrap_or_else(|| shapes::of_use(name, body).likely());
        all.push(Parameter {
            name: name.into(),
            shape,
            passing: own,
            is_optional: default.is_some(),
        });
    }
    all
}

fn class(whole: Node<'_>, node: Node<'_>, survey: &mut Survey) {
    let (name, Some(body)) = (node.text_of("name"), node.field("body")) else { return };
    let bases = node.field("superclasses").into_iter().flat_map(Node::children);
    let bases = bases.filter(|base| base.kind() != "keyword_argument");
    let bases: Vec<String> = bases
        .filter_map(|base| Some(base.text().split('[').next()?.rsplit('.').next()?.into()))
        .collect();
    let decorators: Vec<Node<'_>> =
        whole.children().filter(|child| child.kind() == "decorator").collect();
    let declared: Vec<Node<'_>> = body
        .children()
        .filter_map(Node::only_child)
        .filter(|only| only.kind() == "assignment")
        .collect();

    let (first, mut rest) = (survey.definitions.len(), decorators.clone());
    rest.extend(node.field("superclasses"));
    block(body, Some(name), survey, &mut rest);
    let has_constructor =
        survey.definitions[first..].iter().any(|found| found.role == Role::Constructor);
    let is_enum = bases.iter().any(|base| base.ends_with("Enum") || base.ends_with("Flag"));
    if !has_constructor && !is_enum {
        let is_record = !decorators.is_empty()
            || bases.iter().any(|base| base == "NamedTuple" || base == "BaseModel");
        let fields = declared.iter().filter(|field| is_record && field.field("type").is_some());
        let parameter = |field: &Node<'_>| Parameter {
            name: field.text_of("left").into(),
            shape: field
                .field("type")
                .map_or(Shape::Unknown, |found| shapes::of_annotation(found, 0)),
            passing: Passing::Name,
            is_optional: field.field("right").is_some(),
        };
        let line = node.line();
        let constructor =
            member("__init__", Some(name), Role::Constructor, node, code(fields.clone().copied()));
        survey.definitions.push(Definition {
            parameters: fields.map(parameter).collect(),
            lines: line..=line,
            ..constructor
        });
    }
    let line = node.line();
    survey.definitions.push(Definition {
        lines: line..=line,
        ..member(name, None, Role::Link, node, code(rest))
    });

    let assigned = body
        .find(&["attribute"])
        .filter(|found| found.role() == "left" && found.text_of("object") == "self");
    let fields = assigned
        .map(|found| found.text_of("attribute"))
        .chain(declared.iter().map(|field| field.text_of("left")));
    let fields = BTreeSet::from_iter(fields.map(String::from));
    let form = match is_enum {
        true => Form::Enum(
            declared.iter().map(|case| (case.text_of("left").into(), Vec::new())).collect(),
        ),
        false if bases.iter().any(|base| base == "TypedDict") => {
            let keyed = declared.iter().filter_map(|field| {
                Some((
                    field.text_of("left").into(),
                    shapes::of_annotation(field.field("type")?, 0),
                    false,
                ))
            });
            Form::Alias(Shape::Keyed { kind: String::new(), fields: keyed.collect() })
        }
        false => Form::Class(fields.into_iter().collect()),
    };
    survey.types.push(Type { name: name.into(), form, bases });
}
