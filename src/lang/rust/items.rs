//! The pieces of Rust test code.

use std::collections::{BTreeSet, HashSet};

use super::attributes::{self, extent, is_inert, is_test_only, marks_a_test, needs_test};
use super::inline::{CONTAINERS, members};
use super::{ASSERTIONS, imports, own_name};
use crate::change::Role;
use crate::change::item::{Item, Kind, Scope, sounds_like_a_check};
use crate::change::shape::{shape, shape_without};
use crate::change::tree::Node;

/// Macros that only compute or print. Any other may assert.
const HARMLESS_MACROS: &[&str] = &[
    "vec", "format", "print", "println", "eprint", "eprintln", "dbg", "matches", "write", "writeln",
];

pub fn collect(root: Node, role: Role) -> Vec<Item> {
    let mut items = Vec::new();
    let all_tests = role == Role::Tests || attributes::inner(root).any(needs_test);
    let mut bodies = vec![(root, conditioned(Scope::file(), attributes::inner(root)), all_tests)];
    while let Some((body, scope, all_tests)) = bodies.pop() {
        for member in members(body) {
            let is_test_code = all_tests || is_test_only(member);
            let whole =
                is_test_code && (member.kind() == "trait_item" || member.field("trait").is_some());
            match member.field("body").filter(|_| member.is(CONTAINERS) && !whole) {
                Some(inner) => {
                    let mut inside = scope.inside(own_name(member), inner);
                    if member.kind() != "mod_item" {
                        inside.reach = scope.reach.clone();
                    } else if is_test_code {
                        // A module can take the name of a crate.
                        let name = format!("{}::", own_name(member));
                        items.push(Item {
                            text: member.text().to_owned(),
                            ..Item::blank(Kind::Group, &name, member, &scope)
                        });
                    }
                    let all = attributes::outer(member).chain(attributes::inner(inner));
                    bodies.push((inner, conditioned(inside, all), is_test_code));
                }
                None if is_test_code => items.extend(describe(member, &scope)),
                // Tests that a syntax error swallowed are still there to be protected.
                None if member.is_broken() => bodies.push((member, scope.clone(), false)),
                None => {}
            }
        }
    }
    items.sort_by_key(|item| item.span.start);
    items
}

/// Adds the attributes that decide whether the code below them is compiled or run.
fn conditioned<'t>(scope: Scope, all: impl Iterator<Item = Node<'t>>) -> Scope {
    let decides = |node: &Node| match attributes::name(*node) {
        "cfg" => node.text().replace([' ', '!'], "") != "#[cfg(test)]",
        "cfg_attr" => node
            .find(&["identifier"])
            .skip(1)
            .any(|word| matches!(word.text(), "cfg" | "path" | "ignore" | "no_main")),
        "no_main" | "test_runner" | "no_implicit_prelude" => true,
        _ => {
            !attributes::is_inner(*node)
                && !is_inert(*node)
                && attributes::name(*node) != "macro_use"
        }
    };
    all.filter(decides).fold(scope, |scope, node| scope.under(&shape(node), node.text()))
}

fn describe(member: Node, scope: &Scope) -> Vec<Item> {
    let node = member.first().filter(|_| member.kind() == "expression_statement").unwrap_or(member);
    let has = |name: &str| {
        attributes::outer(member).any(|attribute| attributes::name(attribute).ends_with(name))
    };
    let (kind, name) = match node.kind() {
        "use_declaration" => return import(node, scope),
        "macro_invocation" => return generated(member, node, scope),
        "function_item" if attributes::outer(node).any(marks_a_test) => {
            (Kind::Test, own_name(node).to_owned())
        }
        "function_item" if owner(node).is_some() => {
            (Kind::Definition, format!(".{}", own_name(node)))
        }
        "macro_definition" => (Kind::Definition, format!("{}!", own_name(node))),
        "impl_item" => {
            (Kind::Definition, format!("{} for {}", node.text_of("trait"), node.text_of("type")))
        }
        "mod_item" => (Kind::Definition, format!("{}::", own_name(node))),
        "extern_crate_declaration" => return extern_crate(member, scope),
        _ => (Kind::Definition, own_name(node).to_owned()),
    };
    let mut item = whole(kind, &name, member, scope);
    item.owners.extend(owner(node).map(|target| own_name(target).to_owned()));
    item.replaceable = !matches!(name.as_str(), "" | "_");
    item.asserts |= has("should_panic");
    item.is_benchmark = has("bench");
    item.is_reported_by_name =
        attributes::outer(member).any(|mark| attributes::name(mark) == "test");
    if has("ctor")
        || has("dtor")
        || attributes::outer(member).any(|attribute| attribute.text().contains("link_section"))
    {
        item = Item { reaches_far: true, ..item.intruding("runs before every test of the crate") };
    }
    // Through `#[macro_use]` it reaches beyond its own module and file.
    if node.kind() == "macro_definition" && ASSERTIONS.contains(&own_name(node)) {
        item = Item { reaches_far: true, ..item.intruding("replaces a standard assertion") };
    }
    let mut items = vec![item];
    // A trait's methods can take over calls that went to a type's own.
    let methods =
        node.field("body").filter(|_| node.kind() == "trait_item").into_iter().flat_map(members);
    items.extend(methods.map(|method| {
        Item::new(Kind::Definition, &format!(".{}", own_name(method)), method, scope)
    }));
    items
}

fn extern_crate(declaration: Node, scope: &Scope) -> Vec<Item> {
    let name = declaration.text_of("name");
    let alias = declaration.field("alias").map_or(name, Node::text);
    // Naming a crate that is in scope anyway changes nothing.
    (alias != name)
        .then(|| Item::import(&format!("{alias}::"), name, declaration, scope))
        .into_iter()
        .collect()
}

fn owner(function: Node) -> Option<Node> {
    function.parent()?.parent().filter(|parent| parent.kind() == "impl_item")
}

/// An item together with its attributes.
fn whole(kind: Kind, name: &str, member: Node, scope: &Scope) -> Item {
    let marks: BTreeSet<String> = attributes::outer(member).map(shape).collect();
    let code = shape_without(member, |node| node.kind() == "visibility_modifier");
    Item {
        shape: marks.into_iter().chain([code]).collect(),
        text: member.source(extent(member)).to_owned(),
        uses: uses(member),
        asserts: asserts(member),
        ..Item::blank(kind, name, member, scope)
    }
}

fn import(declaration: Node, scope: &Scope) -> Vec<Item> {
    let mut items = Vec::new();
    for (name, target) in imports::bindings(declaration) {
        // From a test module, `crate::` and `super::` are two spellings of the code under test.
        let target =
            target.strip_prefix("crate").map_or(target.clone(), |rest| format!("super{rest}"));

        if name.contains("assert") || name == "panic" {
            items.push(Item::import(&format!("{name}!"), &target, declaration, scope));
        }
        let root = target.split('.').next().filter(|root| *root != name);
        items.push(Item {
            replaceable: name != "_",
            uses: root.map(|root| format!("{root}::")).into_iter().collect(),
            ..Item::import(&name, &target, declaration, scope)
        });
    }
    items
}

/// What a macro at item level defines: each `fn` in it, or else one test named by its first word.
fn generated(member: Node, call: Node, scope: &Scope) -> Vec<Item> {
    let name = call.text_of("macro");
    let Some(body) = call.children().find(|node| node.kind() == "token_tree") else {
        return Vec::new();
    };
    let words =
        || body.children().filter(|node| node.kind() == "identifier" && node.text() != "ref");
    if name.ends_with("include") {
        return vec![Item::statement(member, scope)];
    }
    if name.ends_with("lazy_static") || name.ends_with("thread_local") {
        return vec![whole(
            Kind::Definition,
            words().next().map_or(name, Node::text),
            member,
            scope,
        )];
    }
    let mut scope = conditioned(scope.clone(), attributes::outer(member)).under(name, "");
    let mut items = Vec::new();
    let mut tokens: Vec<Node> = Vec::new();
    let mut title = None;
    for token in body.tokens().skip(1).filter(|token| !token.is_comment()) {
        if title.is_none() && tokens.last().is_some_and(|last| last.text() == "fn") {
            title = Some(token);
        }
        tokens.push(token);
        if token.text().starts_with('{')
            && let Some(title) = title.take()
        {
            items.push(Item {
                shape: tokens.iter().map(|&token| shape(token)).collect(),
                text: token.source(tokens[0].span().start..token.span().end).to_owned(),
                uses: uses(token),
                ..Item::blank(Kind::Test, title.text(), title, &scope)
            });
            tokens.clear();
        } else if let [hash, bang, settings] = tokens[..]
            && hash.text() == "#"
            && bang.text() == "!"
        {
            scope = scope.under(&shape(settings), settings.text());
            tokens.clear();
        }
    }
    if items.is_empty() || tokens.len() > 1 {
        let item = whole(Kind::Test, words().next().map_or(name, Node::text), member, &scope);
        return vec![Item { asserts: true, replaceable: false, ..item }];
    }
    items
}

fn uses(node: Node) -> BTreeSet<String> {
    let is_pattern = |node: Node| node.role() == "pattern" || node.kind() == "closure_parameters";
    let bound = node.outermost(is_pattern).flat_map(|pattern| pattern.find(&["identifier"]));
    let mut local: HashSet<&str> =
        bound.map(Node::text).filter(|name| !name.starts_with(char::is_uppercase)).collect();
    let items = node.walk().filter(|inner| inner.kind().ends_with("_item"));
    local.extend(items.map(|item| item.text_of("name")));
    let imported: Vec<_> = node.find(&["use_declaration"]).flat_map(imports::bindings).collect();
    local.extend(imported.iter().map(|(name, _)| name.as_str()));
    let mut uses = BTreeSet::new();
    for word in node.find(&["identifier", "type_identifier", "field_identifier"]) {
        let name = word.text();
        let next = word.after().next().map_or("", Node::text);
        let used = match word.before().next().map_or("", Node::text) {
            "." => format!(".{name}"),
            "::" => continue,
            _ if word.kind() == "field_identifier" => continue,
            _ if next == "!" => format!("{name}!"),
            // A call cannot mean the variable that its result is given to.
            _ if local.contains(name)
                && !(next.starts_with('(')
                    && word
                        .enclosing(&["let_declaration"])
                        .is_some_and(|binding| binding.text_of("pattern") == name)) =>
            {
                continue;
            }
            _ => name.to_owned(),
        };
        uses.extend((next == "::").then(|| format!("{name}::")));
        uses.insert(used);
    }
    uses
}

pub fn asserts(node: Node) -> bool {
    node.walk().any(|word| {
        let next = || word.after().next().map_or("", Node::text);
        match word.kind() {
            "try_expression" | "?" => true,
            "function_item" => word.field("return_type").is_some(),
            "identifier" if next() == "!" => {
                !HARMLESS_MACROS.contains(&word.text()) && !is_foregone(word)
            }
            "scoped_identifier" if next() == "!" => true,
            "identifier" | "field_identifier" if !word.parent_is(&["function_item"]) => {
                word.text().starts_with("unwrap") && !word.text().starts_with("unwrap_or")
                    || sounds_like_a_check(word.text())
            }
            _ => false,
        }
    })
}

/// An assertion about literals alone, which holds whatever the code under test does.
fn is_foregone(macro_name: Node) -> bool {
    let is_closed = |arguments: Node| {
        arguments.find(&["identifier", "self"]).next().is_none()
            && !arguments.text().starts_with("(false")
    };
    macro_name.text().starts_with("assert") && macro_name.after().nth(1).is_some_and(is_closed)
}
