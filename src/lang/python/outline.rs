//! What a Python module defines, exports and imports.

use std::collections::{HashMap, HashSet};

use super::{imports, library};
use crate::change::modules::{Definition, Export, Glob, Import, Outline, Signature};
use crate::change::spans::Spans;
use crate::change::suspicion::mentions;
use crate::change::tree::Node;

const SCOPES: &[&str] = &["function_definition", "class_definition", "lambda"];
/// Bases that bring no members of note.
const PLAIN_BASES: &[&str] =
    &["object", "Generic", "Protocol", "ABC", "NamedTuple", "Enum", "Exception"];
const PATTERNS: &[&str] = &[
    "pattern_list",
    "tuple_pattern",
    "list_pattern",
    "list_splat_pattern",
    "dictionary_splat_pattern",
    "tuple",
    "list",
];

pub fn of(root: Node) -> Outline {
    let mut outline = Outline::default();
    let is_package = root.path().ends_with("__init__.py");
    for node in in_scope(root) {
        for (name, definition) in definitions(node) {
            let is_own =
                definition.origin.as_ref().is_none_or(|origin| is_local(&origin.module, root));
            let is_code = node.is(SCOPES);
            if !name.starts_with('_') && (is_code || is_package && is_own && !is_for_checkers(node))
            {
                let how = if is_package && !node.is(&["identifier"]) {
                    Export::Declared
                } else {
                    Export::ByDefault
                };
                outline.exports.insert(name.to_owned(), how);
            }
            outline.bound.insert(name.to_owned());
            outline.define(name, definition);
        }
        if node.kind() == "class_definition" {
            add_members(&mut outline, node);
        } else if node.kind() == "wildcard_import" {
            let module = node.parent().map_or("", |statement| statement.text_of("module_name"));
            outline.globs.push(Glob { module: module.to_owned(), is_exported: is_package });
        }
    }
    for name in root.find(&["global_statement"]).flat_map(Node::children) {
        outline.define(name.text(), Definition::at(name));
    }
    if let Some(listed) = listed_names(root) {
        outline.exports = listed.into_iter().map(|name| (name, Export::Declared)).collect();
        outline.globs.iter_mut().for_each(|glob| glob.is_exported = false);
    }
    outline.is_dynamic = outline.names.contains_key("__getattr__")
        || root.occurrences("globals").any(|word| word.role() == "function")
        || in_scope(root)
            .any(|node| matches!(node.text_of("function"), "exec" | "vars" | "locals"))
        || root.text().contains("sys.modules[");
    add_uses(&mut outline, root);
    if outline.is_dynamic || !outline.globs.is_empty() {
        outline.unbound.clear();
    }
    outline
}

/// The nodes that belong to a scope, including the definitions in it but not their insides.
fn in_scope(body: Node) -> impl Iterator<Item = Node> {
    body.walk_where(|node| !node.is(SCOPES))
}

fn is_local(module: &str, root: Node) -> bool {
    let package = module.split('.').next().unwrap_or_default();
    package.is_empty() || root.path().split('/').any(|part| part == package)
}

fn is_for_checkers(node: Node) -> bool {
    node.ancestors().any(|outer| outer.text_of("condition").ends_with("TYPE_CHECKING"))
}

fn definitions<'t>(node: Node<'t>) -> Vec<(&'t str, Definition)> {
    let here = Definition::at(node);
    match node.kind() {
        "function_definition" => {
            vec![(node.text_of("name"), Definition { signature: signature(node), ..here })]
        }
        "class_definition" => {
            let bases = node.field("superclasses").into_iter().flat_map(Node::children);
            let bases = bases
                .filter(|base| base.kind() != "keyword_argument")
                .map(|base| base.field("value").unwrap_or(base).text());
            let bases = bases
                .filter(|base| !PLAIN_BASES.contains(&base.rsplit('.').next().unwrap_or(base)));
            // A decorator can add members, as `dataclass` adds `__init__`.
            let decorated = (node.role() == "definition").then_some("");
            vec![(
                node.text_of("name"),
                Definition { bases: bases.chain(decorated).map(str::to_owned).collect(), ..here },
            )]
        }
        "type_alias_statement" => {
            Vec::from_iter(node.find(&["identifier"]).next().map(|name| (name.text(), here)))
        }
        "identifier" if binds(node) => vec![(node.text(), here)],
        kind if imports::STATEMENTS.contains(&kind) => {
            imported(node).map(|(name, _, origin)| (name, Definition::of(origin))).collect()
        }
        _ => Vec::new(),
    }
}

/// For each entry of an import statement: the name it binds, what it loads, and what the name is.
fn imported<'t>(statement: Node<'t>) -> impl Iterator<Item = (&'t str, Import, Import)> {
    statement.fields("name").map(move |entry| {
        let (path, alias) = (entry.field("name").unwrap_or(entry).text(), entry.field("alias"));
        let package = path.split('.').next().unwrap_or(path);
        let loaded = match statement.field("module_name") {
            Some(module) => Import::new(entry, module.text(), Some(path)),
            None => Import::new(entry, path, None),
        };
        match alias {
            None if loaded.names.is_empty() => (package, loaded, Import::new(entry, package, None)),
            _ => (alias.map_or(path, Node::text), loaded.clone(), loaded),
        }
    })
}

/// Whether an identifier is given a value by an assignment, a loop, `with`, `except` or `case`.
fn binds(name: Node) -> bool {
    let target = name.ancestors().take_while(|outer| outer.is(PATTERNS)).last().unwrap_or(name);
    target.role() == "left" && target.parent_is(&["assignment", "for_statement", "for_in_clause"])
        || target.role() == "name" && target.parent_is(&["named_expression"])
        || target.parent_is(&["as_pattern_target"])
}

fn signature(function: Node) -> Option<Signature> {
    let mut decorators = function.before().take_while(|_| function.role() == "definition");
    if decorators.any(|decorator| {
        ["overload", "property", ".setter", "fixture"]
            .iter()
            .any(|word| decorator.text().contains(word))
    }) {
        return None;
    }
    let mut signature = Signature::default();
    let mut by_name_only = false;
    for parameter in function.field("parameters")?.children() {
        let name = parameter.find(&["identifier"]).next().map_or("", Node::text).to_owned();
        match parameter.text().as_bytes() {
            [b'*', b'*', ..] => signature.takes_any_name = true,
            [b'*', ..] => (by_name_only, signature.takes_more_positions) = (true, !name.is_empty()),
            [b'/'] => signature.by_name.clear(),
            _ if matches!(name.as_str(), "self" | "cls") => {}
            _ => {
                signature.by_name.extend((!name.starts_with('_')).then(|| name.clone()));
                signature.by_position.extend((!by_name_only).then_some(name));
            }
        }
    }
    // Python itself calls an operator's method, and by position.
    let name = function.text_of("name");
    if name.starts_with("__") && !matches!(name, "__init__" | "__new__" | "__call__") {
        signature.by_name.clear();
    }
    Some(signature)
}

fn add_members(outline: &mut Outline, class: Node) {
    let owner = class.text_of("name");
    for node in class.field("body").into_iter().flat_map(in_scope) {
        for (name, definition) in definitions(node) {
            let is_public = !name.starts_with('_')
                || matches!(
                    name,
                    "__init__" | "__call__" | "__iter__" | "__len__" | "__getitem__" | "__enter__"
                );
            // A constructor that takes nothing is as good as none.
            let is_needless =
                name == "__init__" && definition.signature == Some(Signature::default());
            let is_incidental = !is_public || is_needless || node.kind() != "function_definition";
            outline.define(&format!("{owner}.{name}"), Definition { is_incidental, ..definition });
        }
    }
    let attributes = class
        .occurrences("self")
        .filter_map(Node::parent)
        .filter(|target| target.kind() == "attribute" && binds(*target));
    for attribute in attributes {
        let name = format!("{owner}.{}", attribute.text_of("attribute"));
        outline
            .names
            .entry(name)
            .or_insert(Definition { is_incidental: true, ..Definition::at(attribute) });
    }
}

/// The names in `__all__`, if the module has one that is made of literals alone.
fn listed_names(root: Node) -> Option<Vec<String>> {
    let mut names = None;
    for statement in
        root.occurrences("__all__").filter(|word| word.role() == "left").filter_map(Node::parent)
    {
        for member in statement
            .field("right")
            .filter(|list| list.is(&["list", "tuple", "expression_list"]))?
            .children()
        {
            names
                .get_or_insert_with(Vec::new)
                .push(root.language().literal(member)?.text()?.to_owned());
        }
    }
    names
}

fn add_uses(outline: &mut Outline, root: Node) {
    let handles = |clause: Node| {
        let caught = clause.first().filter(|caught| caught.kind() != "block");
        clause.kind() == "except_clause" && caught.is_none_or(|caught| mentions(caught, OPTIONAL))
    };
    let is_guarded = |node: &Node| match node.kind() {
        "try_statement" => node.children().any(handles),
        _ => node.first().is_some_and(|items| mentions(items, OPTIONAL)),
    };
    let optional = Spans::new(
        root.find(&["try_statement", "with_statement"])
            .filter(is_guarded)
            .map(Node::span)
            .collect(),
    );
    let mut modules: HashMap<&str, Import> = HashMap::new();
    let mut imported_names = HashSet::new();
    for statement in root.find(imports::STATEMENTS) {
        for (name, loaded, meaning) in imported(statement) {
            imported_names.insert(name);
            if !optional.covers(statement) {
                outline.imports.push(loaded);
                modules.insert(name, meaning);
            }
        }
        if statement.has_token("wildcard_import") && !optional.covers(statement) {
            outline.imports.push(Import::new(statement, statement.text_of("module_name"), None));
        }
    }
    let is_declared = |name: &Node| {
        binds(*name)
            || name.role() == "name" && !name.parent_is(&["keyword_argument"])
            || name
                .ancestors()
                .take(3)
                .any(|outer| outer.is(&["case_pattern", "type_parameter", "type_alias_statement"]))
            || name
                .ancestors()
                .find(|outer| !outer.is(PATTERNS) && outer.kind() != "typed_parameter")
                .is_some_and(|outer| outer.is(&["parameters", "lambda_parameters"]))
    };
    let (declared, used): (Vec<Node>, Vec<Node>) =
        root.find(&["identifier"]).partition(is_declared);
    let declared: HashSet<&str> = declared.into_iter().map(Node::text).collect();
    for word in used {
        let name = word.text();
        outline.references.insert(name.to_owned());
        let is_variable = !matches!(word.role(), "attribute" | "name" | "alias")
            && !word.parent_is(&["dotted_name"]);
        if !is_variable || declared.contains(name) || optional.covers(word) {
            continue;
        }
        if let Some(module) = modules.get(name).filter(|_| word.role() == "object") {
            let chain = word
                .ancestors()
                .take(8)
                .take_while(|outer| outer.kind() == "attribute" && outer.role() != "left");
            let members = chain.map(|outer| outer.text_of("attribute").to_owned());
            let names = module
                .names
                .iter()
                .cloned()
                .chain(members.take_while(|name| !name.starts_with("__")))
                .collect();
            outline.imports.push(Import {
                line: word.line(),
                module: module.module.clone(),
                names,
            });
        } else if !imported_names.contains(name) && !library::may_be_builtin(name) {
            outline.unbound.entry(name.to_owned()).or_insert(word.line());
        }
    }
}

/// Code that catches one of these can do without what it asks for.
const OPTIONAL: &[&str] =
    &["ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "Exception"];
