//! The items of one file, outside its tests, each under a name that is unique there.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::Node;
use crate::lang::rust::{attributes, imports};

pub const DATA: &[&str] = &["struct_item", "enum_item"];
pub const TYPES: &[&str] = &["struct_item", "enum_item", "union_item", "type_item", "trait_item"];

pub struct File<'t> {
    pub items: Vec<Item<'t>>,
    /// The types that it declares, or imports from its own crate. Another `Range` or `Path` is taken
    /// for the standard library's.
    pub own_types: BTreeSet<String>,
}

pub struct Item<'t> {
    pub node: Node<'t>,
    /// `fee`, `Basket.total` or `Basket.Display.fmt`, after the inline modules around it. It is
    /// empty for an item that has no name.
    pub name: String,
    /// The `impl` or trait that it is a member of.
    pub around: Option<Node<'t>>,
    /// The file, or the body of an inline module.
    pub module: Node<'t>,
}

pub struct Field<'t> {
    pub name: String,
    pub declared: Node<'t>,
    /// `pub`, `pub(crate)` or "".
    pub visibility: &'t str,
    pub conditions: String,
}

impl<'t> File<'t> {
    pub fn read(root: Node<'t>) -> Self {
        let mut file = Self { items: Vec::new(), own_types: BTreeSet::new() };
        if !attributes::inner(root).any(attributes::needs_test) {
            file.collect(root, None, root, "");
        }
        let mut counts = BTreeMap::<String, usize>::new();
        for item in file.items.iter_mut().filter(|item| !item.name.is_empty()) {
            let count =
                counts.entry(item.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                item.name = format!("{count}.{}", item.name);
            }
        }
        file
    }

    fn collect(
        &mut self,
        body: Node<'t>,
        around: Option<Node<'t>>,
        module: Node<'t>,
        prefix: &str,
    ) {
        let is_code =
            |node: &Node| !attributes::is_attribute(*node) && !attributes::is_test_only(*node);
        let modules = body.children().filter(|node| node.kind() == "mod_item");
        let modules: BTreeSet<&str> = modules.map(|node| node.text_of("name")).collect();
        for node in body.children().filter(is_code) {
            let own = node.text_of("name");
            match (node.kind(), node.field("body")) {
                ("mod_item", Some(body)) if !own.starts_with("invigil_") => {
                    self.collect(body, None, body, &format!("{prefix}{own}."));
                }
                ("mod_item", _) => {}
                ("impl_item", Some(body)) => {
                    let parts = [node.field("type"), node.field("trait")].into_iter().flatten();
                    let label: String = parts.map(|part| label(part) + ".").collect();
                    self.collect(body, Some(node), module, &format!("{prefix}{label}"));
                }
                (kind, body) => {
                    let name =
                        if own.is_empty() { String::new() } else { format!("{prefix}{own}") };
                    self.items.push(Item { node, name: name.clone(), around, module });
                    if let Some(body) = body.filter(|_| kind == "trait_item") {
                        self.collect(body, Some(node), module, &format!("{name}."));
                    }
                    if node.is(TYPES) && around.is_none() {
                        self.own_types.insert(own.into());
                    } else if kind == "use_declaration" {
                        let is_own = |from: &str| {
                            let start = from.split('.').next().unwrap_or_default();
                            ["crate", "super"].contains(&start) || modules.contains(start)
                        };
                        let own =
                            imports::bindings(node).into_iter().filter(|(_, from)| is_own(from));
                        self.own_types.extend(own.map(|(name, _)| name));
                    }
                }
            }
        }
    }

    pub fn declaration(&self, name: &str) -> Option<Node<'t>> {
        let declares = |item: &&Item| {
            item.around.is_none() && item.node.is(TYPES) && item.node.text_of("name") == name
        };
        self.items.iter().find(declares).map(|item| item.node)
    }

    /// The fields of a struct, each with whether its users may set it as they like.
    pub fn fields_of(&self, data: Node<'t>) -> Vec<(Field<'t>, bool)> {
        let name = data.text_of("name");
        let constructs = |item: &Item| {
            item.owner() == Some(name) && !item.has_receiver() && item.returns_owner()
        };
        // A crate's inner struct that has no constructor can have no invariant either.
        let is_plain = visibility(data) != "pub" && !self.items.iter().any(constructs);
        let with_openness = |field: Field<'t>| {
            let is_open = is_plain || field.visibility == "pub";
            (field, is_open)
        };
        fields(data).into_iter().map(with_openness).collect()
    }
}

impl<'t> Item<'t> {
    /// The bare name of the type whose `impl` it is in.
    pub fn owner(&self) -> Option<&'t str> {
        Some(bare_name(self.around?.field("type")?))
    }

    /// The trait whose `impl` it is in.
    pub fn implemented(&self) -> Option<Node<'t>> {
        self.around?.field("trait")
    }

    pub fn parameters(&self) -> Vec<Node<'t>> {
        let all = self.node.field("parameters").into_iter().flat_map(Node::children);
        all.filter(|node| !attributes::is_attribute(*node)).collect()
    }

    pub fn has_receiver(&self) -> bool {
        self.parameters().first().is_some_and(|first| binding(*first) == Some("self"))
    }

    pub fn has_modifier(&self, word: &str) -> bool {
        self.node.children().any(|node| node.kind() == "function_modifiers" && node.has_token(word))
    }

    pub fn returns_owner(&self) -> bool {
        let mut names = self.node.field("return_type").into_iter().flat_map(type_names);
        names.any(|name| name == "Self" || Some(name) == self.owner())
    }

    /// Safe code can call it or read it. `main` would run the whole program.
    pub fn is_callable(&self) -> bool {
        match self.node.kind() {
            "function_item" => {
                let is_drop = self.implemented().is_some_and(|name| bare_name(name) == "Drop");
                !self.has_modifier("unsafe") && self.name != "main" && !is_drop
            }
            "const_item" | "static_item" => {
                self.node.field("value").is_some()
                    && self.node.text_of("name") != "_"
                    && !self.node.has_token("mutable_specifier")
            }
            _ => false,
        }
    }

    /// Its `cfg` attributes, and those of its `impl`.
    pub fn conditions(&self) -> String {
        self.around.into_iter().chain([self.node]).map(conditions).collect()
    }
}

/// The variable that a parameter binds, if it binds just one.
pub fn binding<'t>(parameter: Node<'t>) -> Option<&'t str> {
    if parameter.kind() == "self_parameter" {
        return Some("self");
    }
    parameter.field("pattern").filter(|name| name.is(&["identifier", "self"])).map(Node::text)
}

/// The fields of a struct or of an enum's case.
pub fn fields<'t>(data: Node<'t>) -> Vec<Field<'t>> {
    let Some(body) = data.field("body") else { return Vec::new() };
    let named =
        body.children().filter(|node| node.kind() == "field_declaration").filter_map(|node| {
            let (name, declared) = (node.text_of("name").into(), node.field("type")?);
            Some(Field {
                name,
                declared,
                visibility: visibility(node),
                conditions: conditions(node),
            })
        });
    let numbered = body.fields("type").enumerate().map(|(index, declared)| {
        let before = declared.before().next().filter(|node| node.kind() == "visibility_modifier");
        let visibility = before.map_or("", Node::text);
        Field { name: index.to_string(), declared, visibility, conditions: String::new() }
    });
    named.chain(numbered).collect()
}

pub fn variants<'t>(data: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let all = data.field("body").into_iter().flat_map(Node::children);
    all.filter(|node| node.kind() == "enum_variant")
}

pub fn derives(data: Node<'_>, name: &str) -> bool {
    let lists = attributes::outer(data).filter(|node| attributes::name(*node) == "derive");
    lists.flat_map(Node::walk).any(|word| word.text() == name)
}

pub fn visibility<'t>(node: Node<'t>) -> &'t str {
    node.first().filter(|first| first.kind() == "visibility_modifier").map_or("", Node::text)
}

pub fn conditions(node: Node<'_>) -> String {
    let all = attributes::outer(node).filter(|attribute| attributes::name(*attribute) == "cfg");
    all.map(|attribute| one_line(attribute) + " ").collect()
}

pub fn type_names<'t>(node: Node<'t>) -> impl Iterator<Item = &'t str> {
    node.find(&["type_identifier"]).map(Node::text)
}

/// `Display` for `fmt::Display`, and `Vec` for `&Vec<u8>`.
pub fn bare_name<'t>(node: Node<'t>) -> &'t str {
    match node.kind() {
        "generic_type" | "reference_type" => node.field("type").map_or("", bare_name),
        "scoped_type_identifier" | "scoped_identifier" => node.text_of("name"),
        _ => node.text(),
    }
}

/// A type or trait as part of a name, which stays as it is when paths and lifetimes are respelled.
fn label(node: Node<'_>) -> String {
    let is_generic = |word: &str| {
        let declared =
            node.enclosing(&["impl_item"]).and_then(|outer| outer.field("type_parameters"));
        declared.is_some_and(|list| list.children().any(|one| one.text_of("name") == word))
    };
    let words = node.walk().filter(|word| {
        word.is(&["type_identifier", "primitive_type", "&", "["]) && !is_generic(word.text())
    });
    let words: Vec<&str> = words.map(Node::text).collect();
    if words.is_empty() { "_".into() } else { words.join("-") }
}

/// Its source, without comments or line breaks.
pub fn one_line(node: Node<'_>) -> String {
    let (mut text, mut done) = (String::new(), node.span().start);
    for comment in node.outermost(Node::is_comment) {
        text += node.source(done..comment.span().start);
        text.push(' ');
        done = comment.span().end;
    }
    (text + node.source(done..node.span().end)).replace(['\r', '\n'], " ")
}
