//! What an ES or CommonJS module exports and imports.

use std::collections::{HashMap, HashSet};

use super::FUNCTIONS;
use super::usage::local_names;
use crate::change::modules::{Definition, Glob, Import, Outline, Signature};
use crate::change::spans::Spans;
use crate::change::suspicion::mentions;
use crate::change::tree::Node;
use crate::change::value::unquoted;

const CLASSES: &[&str] = &["class", "class_declaration", "abstract_class_declaration"];
const PATTERN_NAMES: &[&str] = &["identifier", "shorthand_property_identifier_pattern"];
/// Globals in lower case that a file may once have had to define for itself.
const POLYFILLED: &[&str] = &[
    "fetch",
    "structuredClone",
    "atob",
    "btoa",
    "queueMicrotask",
    "setImmediate",
    "crypto",
    "performance",
    "process",
    "require",
    "isNaN",
    "isFinite",
    "escape",
    "unescape",
    "window",
    "self",
    "global",
    "globalThis",
    "document",
    "console",
];

pub fn of(root: Node) -> Outline {
    let mut module = Module::default();
    for statement in root.children() {
        module.declare(statement.field("declaration").unwrap_or(statement));
    }
    for statement in root.children() {
        match statement.kind() {
            "export_statement" => module.export_statement(statement),
            "expression_statement" => module.export_assignment(statement),
            _ => {}
        }
    }
    // Any other use of the exports object may add to it.
    let is_unexplained = |word: Node| !module.explained.contains(&word.id());
    module.outline.is_dynamic |= root.occurrences("exports").any(is_unexplained);
    module.add_uses(root);
    module.outline
}

#[derive(Default)]
struct Module<'t> {
    outline: Outline,
    /// The top-level declarations, and the values of the top-level variables.
    locals: HashMap<&'t str, Node<'t>>,
    imported: HashMap<&'t str, Import>,
    /// The mentions of `exports` whose effect is known.
    explained: HashSet<usize>,
}

impl<'t> Module<'t> {
    fn declare(&mut self, declaration: Node<'t>) {
        for (name, node) in declared(declaration) {
            self.locals.insert(name, node);
        }
        let declarators =
            declaration.children().filter(|node| node.kind() == "variable_declarator");
        self.imported.extend(declarators.chain([declaration]).flat_map(imports));
    }

    fn export_statement(&mut self, statement: Node<'t>) {
        let source = statement.field("source").map(|source| unquoted(source.text()));
        let value = statement.field("declaration").or(statement.field("value"));
        match (value, source) {
            (Some(value), _) if statement.has_token("default") => self.export("default", value),
            (Some(declaration), _) => {
                declared(declaration).into_iter().for_each(|(name, node)| self.export(name, node))
            }
            (None, Some(module)) if statement.has_token("*") => {
                self.outline.globs.push(Glob { module: module.to_owned(), is_exported: true });
            }
            _ => self.outline.is_dynamic |= statement.has_token("="),
        }
        let entries =
            statement.children().filter(|list| list.is(&["export_clause", "namespace_export"]));
        for entry in
            entries.flat_map(Node::tokens).filter(|entry| entry.is_named() && !entry.is_comment())
        {
            let own = entry.field("name");
            let name = entry.field("alias").or(own).unwrap_or(entry).text();
            match source {
                Some(module) => self
                    .outline
                    .export(name, Definition::of(Import::new(entry, module, own.map(Node::text)))),
                None => self.export(name, own.unwrap_or(entry)),
            }
        }
    }

    fn export_assignment(&mut self, statement: Node<'t>) {
        let Some((target, value)) =
            statement.first().and_then(|first| first.field("left").zip(first.field("right")))
        else {
            return;
        };
        let path = target.text().trim_start_matches("module.");
        if let Some(name) = path.strip_prefix("exports.").filter(|name| !name.contains('.')) {
            self.export(name, value);
        } else if path == "exports" {
            let object = self.locals.get(value.text()).copied().unwrap_or(value);
            self.export("default", value);
            // An object with a name of its own can be added to anywhere.
            self.outline.is_dynamic |= value.kind() != "object";
            for entry in object.children().filter(|_| object.kind() == "object") {
                let key = entry.field("key").or(entry.field("name")).unwrap_or(entry);
                match key.kind() {
                    "spread_element" | "computed_property_name" => self.outline.is_dynamic = true,
                    _ => self.export(
                        key.text().trim_matches(['"', '\'']),
                        entry.field("value").unwrap_or(entry),
                    ),
                }
            }
        } else {
            return;
        }
        self.explained.extend(target.occurrences("exports").map(Node::id));
        // An ES module gets the whole exports object as the default.
        self.outline.names.entry("default".to_owned()).or_insert(Definition::at(statement));
    }

    fn export(&mut self, name: &str, value: Node<'t>) {
        if let Some(origin) = self.imported.get(value.text()).cloned().or_else(|| required(value)) {
            return self.outline.export(name, Definition::of(origin));
        }
        let value = self.locals.get(value.text()).copied().unwrap_or(value);
        let heritage = value.children().find(|part| part.kind() == "class_heritage");
        let is_plain_class =
            value.is(CLASSES) && heritage.is_none_or(|heritage| !mentions(heritage, &["extends"]));
        let bases = Vec::from_iter((!is_plain_class).then(|| {
            heritage
                .and_then(|heritage| heritage.find(&["identifier"]).next())
                .map_or("", Node::text)
                .to_owned()
        }));
        let definition = Definition { signature: signature(value), bases, ..Definition::at(value) };
        match name.starts_with('_')
            || name == "default" && value.kind() == "object" && value.role() == "right"
        {
            true => self.outline.define(name, definition),
            false => self.outline.export(name, definition),
        }
        for member in
            value.field("body").filter(|_| value.is(CLASSES)).into_iter().flat_map(Node::children)
        {
            let own = member.field("name").or(member.field("property")).map_or("", Node::text);
            let is_private = own.starts_with(['_', '#', '['])
                || member
                    .first()
                    .is_some_and(|first| matches!(first.text(), "private" | "protected"));
            let signature = signature(member.field("value").unwrap_or(member));
            let is_needless = own == "constructor" && signature == Some(Signature::default());
            let is_incidental = is_private
                || is_needless
                || member.kind() != "method_definition"
                || member.has_token("get")
                || member.has_token("set");
            self.outline.define(
                &format!("{name}.{own}"),
                Definition { signature, is_incidental, ..Definition::at(member) },
            );
        }
    }

    fn add_uses(&mut self, root: Node<'t>) {
        let optional = Spans::new(
            root.find(&["try_statement"])
                .filter_map(|node| node.field("body"))
                .map(Node::span)
                .collect(),
        );
        let variables = local_names(root);
        let mut declarations: HashMap<&str, usize> = HashMap::new();
        for node in root.walk().filter(|&node| !optional.covers(node)) {
            self.outline.imports.extend(imports(node).into_iter().map(|(_, import)| import));
            self.outline.imports.extend(required(node).filter(|import| import.names.is_empty()));
            if let Some(source) =
                node.field("source").filter(|_| node.is(&["import_statement", "export_statement"]))
            {
                let names =
                    node.find(&["export_specifier"]).map(|entry| Some(entry.text_of("name")));
                self.outline.imports.extend(
                    names
                        .chain([None])
                        .map(|name| Import::new(node, unquoted(source.text()), name)),
                );
            }
            if node.is(PATTERN_NAMES)
                && (matches!(node.role(), "name" | "pattern" | "parameter")
                    || node.parent_is(&["formal_parameters"]))
            {
                *declarations.entry(node.text()).or_default() += 1;
            }
        }
        self.outline.bound =
            self.locals.keys().chain(self.imported.keys()).map(|&name| name.to_owned()).collect();
        for word in root
            .find(&["identifier", "shorthand_property_identifier"])
            .filter(|&word| !optional.covers(word))
        {
            let name = word.text();
            let member = word
                .parent()
                .filter(|member| word.role() == "object" && member.role() != "left")
                .and_then(|member| member.field("property"));
            let is_declared_once = || {
                declarations
                    .get(name)
                    .is_none_or(|&count| count == usize::from(self.locals.contains_key(name)))
            };
            if let Some((module, member)) = self
                .imported
                .get(name)
                .zip(member)
                .filter(|(module, _)| module.names.is_empty() && is_declared_once())
            {
                self.outline.imports.push(Import::new(word, &module.module, Some(member.text())));
            }
            // A capital or a leading underscore may be that of a global, such as `URL` or `__dirname`.
            let may_be_global = !name.starts_with(char::is_lowercase) || POLYFILLED.contains(&name);
            let is_used = word.role() == "function"
                || word.role() == "object"
                || word.kind() != "identifier"
                || word.parent_is(&["arguments"]);
            if is_used
                && !may_be_global
                && !variables.contains(name)
                && !declarations.contains_key(name)
                && !self.outline.bound.contains(name)
            {
                self.outline.unbound.entry(name.to_owned()).or_insert(word.line());
            }
        }
    }
}

/// The names that a declaration binds, each with its value if it has one of its own.
fn declared<'t>(declaration: Node<'t>) -> Vec<(&'t str, Node<'t>)> {
    let declaration = declaration
        .first()
        .filter(|_| declaration.kind() == "ambient_declaration")
        .unwrap_or(declaration);
    if let Some(name) = declaration
        .field("name")
        .or(declaration.first().filter(|_| declaration.kind() == "import_alias"))
    {
        return vec![(name.text(), declaration)];
    }
    let bind = |declarator: Node<'t>| {
        let names =
            declarator.field("name").into_iter().flat_map(|pattern| pattern.find(PATTERN_NAMES));
        names.map(move |name| {
            (
                name.text(),
                declarator.field("value").filter(|_| name.role() == "name").unwrap_or(declarator),
            )
        })
    };
    declaration
        .children()
        .filter(|node| node.kind() == "variable_declarator")
        .flat_map(bind)
        .collect()
}

/// What `require("m")`, `require("m").name` or `import("m")` gives.
fn required(value: Node) -> Option<Import> {
    let call =
        value.field("object").filter(|_| value.kind() == "member_expression").unwrap_or(value);
    matches!(call.text_of("function"), "require" | "import").then_some(())?;
    let source = call.field("arguments")?.first().filter(|source| source.kind() == "string")?;
    let name = value.field("property").map(Node::text);
    (name.is_none() || call.text_of("function") == "require")
        .then(|| Import::new(value, unquoted(source.text()), name))
}

/// The names that an `import` statement or a `require` declarator binds.
fn imports<'t>(node: Node<'t>) -> Vec<(&'t str, Import)> {
    if let Some(source) = node.field("source").filter(|_| node.kind() == "import_statement") {
        let bind = |entry: Node<'t>| {
            let (local, name) = match entry.kind() {
                "import_specifier" => {
                    (entry.field("alias").or(entry.field("name"))?, Some(entry.text_of("name")))
                }
                "namespace_import" => (entry.first()?, None),
                "identifier" if entry.parent_is(&["import_clause"]) => (entry, Some("default")),
                _ => return None,
            };
            Some((local.text(), Import::new(entry, unquoted(source.text()), name)))
        };
        return node.walk().filter_map(bind).collect();
    }
    let value = node.field("value").filter(|value| {
        node.kind() == "variable_declarator" && value.text().starts_with("require")
    });
    let Some((pattern, whole)) = node.field("name").zip(value.and_then(required)) else {
        return Vec::new();
    };
    let bind = |entry: Node<'t>| {
        let (key, local) =
            (entry.field("key").unwrap_or(entry), entry.field("value").unwrap_or(entry));
        let names = whole.names.iter().cloned().chain([key.text().to_owned()]).collect();
        (local.is(PATTERN_NAMES) && key.kind().contains("identifier"))
            .then(|| (local.text(), Import { names, ..whole.clone() }))
    };
    match pattern.kind() {
        "identifier" => vec![(pattern.text(), whole)],
        "object_pattern" => pattern.children().filter_map(bind).collect(),
        _ => Vec::new(),
    }
}

fn signature(function: Node) -> Option<Signature> {
    function.is(FUNCTIONS).then_some(())?;
    let parameters = function
        .field("parameters")
        .into_iter()
        .flat_map(Node::children)
        .chain(function.field("parameter"));
    let mut signature = Signature {
        takes_more_positions: mentions(function, &["arguments"]),
        ..Signature::default()
    };
    for parameter in parameters {
        let pattern = parameter.field("pattern").or(parameter.field("left")).unwrap_or(parameter);
        match pattern.kind() {
            "this" => continue,
            "rest_pattern" => signature.takes_more_positions = true,
            "object_pattern" => {
                let keys = pattern
                    .children()
                    .map(|entry| entry.field("key").or(entry.field("left")).unwrap_or(entry));
                signature.by_name.extend(
                    keys.filter(|key| key.kind() != "rest_pattern")
                        .map(|key| key.text().to_owned()),
                );
                signature.takes_any_name |= pattern.has_token("rest_pattern");
            }
            _ => {}
        }
        signature
            .by_position
            .push(if pattern.is_leaf() { pattern.text() } else { "options" }.to_owned());
    }
    // An object that is taken whole may be asked for any key.
    signature.takes_any_name |= signature.by_name.is_empty() && !signature.by_position.is_empty();
    Some(signature)
}
