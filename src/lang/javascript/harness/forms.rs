//! Recognises pieces of JavaScript and TypeScript syntax.

use crate::change::Node;
pub use crate::lang::javascript::FUNCTIONS;

pub const CLASSES: &[&str] = &["class", "class_declaration", "abstract_class_declaration"];

/// The value inside parentheses, type assertions and `Object.freeze`.
pub fn unwrapped(node: Node<'_>) -> Node<'_> {
    let mut node = node;
    loop {
        let inner = match node.kind() {
            "parenthesized_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression" => node.first(),
            "call_expression" if node.text_of("function") == "Object.freeze" => {
                node.field("arguments").and_then(Node::first)
            }
            _ => None,
        };
        match inner {
            Some(inner) => node = inner,
            None => return node,
        }
    }
}

/// The function that a value is, also through a wrapper such as `memoize(…)`.
pub fn function_in(value: Node<'_>) -> Option<Node<'_>> {
    let is_wrapper = value.kind() == "call_expression"
        && value.field("function").is_some_and(|callee| callee.kind() == "identifier");
    let inner = if is_wrapper { value.field("arguments")?.first()? } else { value };
    inner.is(FUNCTIONS).then_some(inner)
}

/// The targets of `a = b = value`, and the value.
pub fn chain(mut value: Node<'_>) -> (Vec<Node<'_>>, Node<'_>) {
    let mut targets = Vec::new();
    while let ("assignment_expression", Some(left), Some(right)) =
        (value.bare().kind(), value.bare().field("left"), value.bare().field("right"))
    {
        targets.push(left);
        value = right;
    }
    (targets, value)
}

pub fn is_exports(node: Node<'_>) -> bool {
    matches!(node.text(), "exports" | "module.exports") && node.role() != "property"
}

/// `require("m")`, or a member of it.
pub fn is_required(value: Node<'_>) -> bool {
    let whole = std::iter::successors(Some(value), |node| node.field("object")).last();
    whole.is_some_and(|call| call.text_of("function") == "require")
}

/// The names that a pattern binds.
pub fn bound_names(pattern: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let binds = |node: Node| !matches!(node.role(), "right" | "key");
    pattern.walk_where(binds).filter(move |node| {
        binds(*node) && node.is(&["identifier", "shorthand_property_identifier_pattern"])
    })
}

/// Whether a declaration beside the statement, which may come later, makes `name` a function.
pub fn is_declared_function(name: &str, statement: Node<'_>) -> bool {
    let declares =
        |other: Node| other.kind() == "function_declaration" && other.text_of("name") == name;
    statement.after().take(200).any(declares)
}

/// The statements of a whole module that is wrapped in a function: called on the spot, or UMD.
pub fn wrapped_statements(statement: Node<'_>) -> Vec<Node<'_>> {
    let expression = statement.first().filter(|_| statement.kind() == "expression_statement");
    let call = expression.map(|node| node.field("argument").unwrap_or(node).bare());
    let Some((callee, arguments)) =
        call.and_then(|call| call.field("function").zip(call.field("arguments")))
    else {
        return Vec::new();
    };
    let callee =
        callee.field("object").filter(|_| callee.text_of("property") == "call").unwrap_or(callee);
    if !callee.bare().is(FUNCTIONS) || callee.bare().has_token("async") {
        return Vec::new();
    }
    let functions = [callee].into_iter().chain(arguments.children()).map(Node::bare);
    let bodies = functions.filter(|node| node.is(FUNCTIONS)).filter_map(|node| node.field("body"));
    bodies.filter(|body| body.kind() == "statement_block").flat_map(Node::children).collect()
}

/// The key of an object's or a class's member. That of `[Symbol.iterator]` is `@@iterator`.
pub fn key_of(member: Node<'_>) -> Option<String> {
    let key = match member.kind() {
        "shorthand_property_identifier" => member,
        _ => ["name", "key", "property"].iter().find_map(|field| member.field(field))?,
    };
    let text = match key.kind() {
        "computed_property_name" => {
            format!("@@{}", key.first()?.text().strip_prefix("Symbol.")?)
        }
        _ => key.text().trim_matches(['"', '\'']).into(),
    };
    is_name(text.trim_start_matches(['@', '#'])).then_some(text)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
}

/// Nothing of it is left when the code runs.
pub fn is_only_types(node: Node<'_>) -> bool {
    node.is(&[
        "abstract_method_signature",
        "accessibility_modifier",
        "ambient_declaration",
        "asserts_annotation",
        "function_signature",
        "implements_clause",
        "index_signature",
        "interface_declaration",
        "method_signature",
        "override_modifier",
        "type_alias_declaration",
        "type_annotation",
        "type_arguments",
        "type_parameters",
        "type_predicate_annotation",
    ])
}

pub fn is_inline_test(statement: Node<'_>) -> bool {
    statement.field("condition").is_some_and(|test| test.bare().text() == "import.meta.vitest")
}

/// A member that the language or TypeScript keeps from callers.
pub fn is_private(member: Node<'_>) -> bool {
    member.children().any(|part| match part.kind() {
        "accessibility_modifier" => part.text() != "public",
        kind => kind == "private_property_identifier",
    })
}

/// The name of a file's default export, from the file's path or from an import of it.
pub fn default_name(path: &str) -> String {
    let stems = path.rsplit('/').map(|name| name.split('.').next().unwrap_or_default());
    let stem = stems.take(2).find(|stem| *stem != "index").unwrap_or_default();
    let mut words = stem.split('-');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
    }
    if is_name(&name) && !["src", "lib"].contains(&&*name) { name } else { "default".into() }
}
