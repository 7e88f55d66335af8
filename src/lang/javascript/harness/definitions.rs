//! Finds what a file defines and exports, in the many ways that JavaScript can say so.

use std::collections::{HashMap, HashSet};

use crate::change::Node;
use crate::compare::survey::Role;

use super::forms::{
    self, CLASSES, FUNCTIONS, default_name, function_in, is_exports, key_of, unwrapped,
};
use super::found::{Export, Found};

/// What a rewritten file calls a default export that has no name.
pub const DEFAULT: &str = "$invigilDefault";

#[derive(Default)]
pub struct Definitions<'t> {
    pub found: Vec<Found<'t>>,
    /// The statements that define nothing.
    pub rest: Vec<Node<'t>>,
    /// The `export default` statements that need [`DEFAULT`], each with its value.
    pub unnamed: Vec<(Node<'t>, Node<'t>)>,
    /// Definitions that only give another name to a local one.
    aliases: Vec<(Found<'t>, Node<'t>)>,
    exported: HashMap<String, Export>,
    positions: HashMap<String, usize>,
}

impl<'t> Definitions<'t> {
    pub fn of(root: Node<'t>) -> Self {
        let mut all = Self::default();
        let mut statements: Vec<Node> = root.children().collect();
        statements.reverse();
        while let Some(statement) = statements.pop() {
            let wrapped = forms::wrapped_statements(statement);
            if wrapped.is_empty() {
                all.statement(statement, statement);
            }
            statements.extend(wrapped.into_iter().rev());
        }
        all.resolve_aliases();
        all.publish(root.path());
        all
    }

    /// Two of one name, such as a getter and its setter, count as one.
    fn add(&mut self, found: Found<'t>) {
        match self.positions.get(&found.name).map(|at| &mut self.found[*at]) {
            Some(known) => {
                let nodes = [std::mem::take(&mut known.nodes), found.nodes.clone()].concat();
                let is_public = known.is_public || found.is_public;
                if found.is_public && !known.is_public || known.role == Role::Constant {
                    *known = found;
                }
                (known.nodes, known.is_public) = (nodes, is_public);
            }
            None => {
                self.positions.insert(found.name.clone(), self.found.len());
                self.found.push(found);
            }
        }
    }

    fn export(&mut self, name: &str, how: Export) {
        self.exported.entry(name.into()).or_insert(how);
    }

    fn statement(&mut self, node: Node<'t>, statement: Node<'t>) {
        let named = || Found::new(node.text_of("name"), node, statement);
        match node.kind() {
            "function_declaration" | "generator_function_declaration" => {
                self.add(Found { role: Role::Function, function: Some(node), ..named() });
            }
            "class_declaration" | "abstract_class_declaration" => self.class(named(), node),
            "enum_declaration" => self.add(named()),
            "lexical_declaration" | "variable_declaration" => {
                node.children().for_each(|declarator| self.declarator(declarator, statement));
            }
            "import_statement" if node.has_token("type") => {}
            "import_statement" if node.children().count() > 1 || node.field("source").is_none() => {
                self.import(node);
            }
            "export_statement" => self.export_statement(node),
            "return_statement" if node.first().is_some() => {
                self.export_mentioned(node);
                self.rest.push(node);
            }
            _ if forms::is_only_types(node) || forms::is_inline_test(node) => {}
            _ if node.first().is_some_and(|first| self.assignment(first, statement)) => {}
            _ => {
                if node.walk().any(is_exports) {
                    self.export_mentioned(node);
                }
                self.rest.push(node);
            }
        }
    }

    /// For exports in a form that is not understood. It leaves out what functions there use.
    fn export_mentioned(&mut self, node: Node<'t>) {
        for name in node.walk_where(|inner| !inner.is(FUNCTIONS)) {
            if name.is(&["identifier", "shorthand_property_identifier"]) {
                self.export(name.text(), Export::Named);
            }
        }
    }

    fn link(&mut self, name: &str, nodes: Vec<Node<'t>>, statement: Node<'t>, is_public: bool) {
        let found = Found::new(name, statement, statement);
        self.add(Found { role: Role::Link, nodes, is_public, ..found });
    }

    fn import(&mut self, statement: Node<'t>) {
        let source = statement.find(&["string"]).next();
        for part in statement.walk_where(|node| !node.is(&["import_specifier", "import_attribute"]))
        {
            let name = match part.kind() {
                "identifier" => Some(part),
                "import_specifier" if !part.has_token("type") => {
                    part.field("alias").or(part.field("name"))
                }
                _ => None,
            };
            if let Some(name) = name {
                self.link(
                    name.text(),
                    [part].into_iter().chain(source).collect(),
                    statement,
                    false,
                );
            }
        }
    }

    fn declarator(&mut self, declarator: Node<'t>, statement: Node<'t>) {
        let (Some(pattern), value) = (declarator.field("name"), declarator.field("value")) else {
            return;
        };
        for name in forms::bound_names(pattern) {
            let found = Found::new(name.text(), declarator, statement);
            let assigns_exports = |value| forms::chain(value).0.into_iter().any(is_exports);
            if statement.kind() == "export_statement" {
                self.export(name.text(), Export::Named);
            } else if value.is_some_and(|value| assigns_exports(value) || is_exports(value)) {
                self.export(name.text(), Export::Default);
            }
            match value {
                Some(value) if forms::is_required(value) => {
                    let part = name.parent().filter(|pair| pair.kind() == "pair_pattern");
                    self.link(name.text(), vec![part.unwrap_or(name), value], statement, false);
                }
                Some(value) if name == pattern => {
                    let value = forms::chain(value).1;
                    self.value(Found { value: Some(value), ..found }, value);
                }
                _ => self.add(found),
            }
        }
    }

    fn export_statement(&mut self, statement: Node<'t>) {
        let is_default = statement.has_token("default") || statement.has_token("=");
        let source = statement.field("source");
        if let Some(declaration) = statement.field("declaration") {
            self.statement(declaration, statement);
            match declaration.field("name") {
                Some(name) if is_default => self.default_export(name, DEFAULT, statement),
                Some(name) => self.export(name.text(), Export::Named),
                None => {}
            }
        } else if let Some(value) = statement.children().last().filter(|_| is_default) {
            self.unnamed.push((statement, value));
            self.default_export(value, DEFAULT, statement);
        } else if statement.has_token("type") {
        } else if statement.has_token("export_clause") {
            let specifiers = statement.find(&["export_specifier"]);
            for specifier in specifiers.filter(|specifier| !specifier.has_token("type")) {
                let Some(local) = specifier.field("name") else { continue };
                let name = specifier.field("alias").unwrap_or(local).text();
                let found = Found { is_public: true, ..Found::new(name, specifier, statement) };
                match (source, name) {
                    (Some(source), _) => self.link(name, vec![specifier, source], statement, true),
                    (None, "default") => self.default_export(local, DEFAULT, statement),
                    (None, _) => self.aliases.push((found, local)),
                }
            }
        } else {
            self.rest.push(statement);
        }
    }

    /// A default export is named after its file, so that renaming it inside loses nothing.
    fn default_export(&mut self, value: Node<'t>, holder: &str, statement: Node<'t>) {
        let inner = unwrapped(value);
        let name = match inner.field("name").filter(|_| inner.is(CLASSES)) {
            Some(name) => name.text().to_owned(),
            None if inner.kind() == "object" && holder != DEFAULT => String::new(),
            None => default_name(value.path()),
        };
        let found = Found {
            is_public: true,
            holder: holder.into(),
            value: Some(value),
            export: Export::Default,
            ..Found::new(&name, value, statement)
        };
        self.export(&name, Export::Default);
        self.value(found, value);
    }

    /// `exports.fee = …`, `Basket.prototype.total = …` and the like. False if it is none of them.
    fn assignment(&mut self, expression: Node<'t>, statement: Node<'t>) -> bool {
        let (targets, value) = forms::chain(expression);
        if statement.kind() != "expression_statement" || targets.is_empty() {
            return false;
        }
        if let Some(whole) = targets.iter().find(|target| is_exports(**target)) {
            self.default_export(value, whole.text(), statement);
            return true;
        }
        let mut members: Vec<Found> = Vec::new();
        for target in &targets {
            let (Some(object), key) = (target.field("object"), target.text_of("property")) else {
                return false;
            };
            let is_method = object.text_of("property") == "prototype";
            let base = object.field("object").filter(|_| is_method).unwrap_or(object);
            let name = if is_exports(base) { "" } else { base.text() };
            let is_known = name.is_empty() && !is_method || self.positions.contains_key(name);
            if key.is_empty() || !is_known && !forms::is_declared_function(name, statement) {
                return false;
            }
            let owner = Found { holder: base.text().into(), ..Found::new(name, base, statement) };
            if key == "prototype" && value.kind() == "object" {
                self.members(&owner, value, Role::Method);
            } else if key == "prototype" || is_method && key == "constructor" {
                return false;
            } else {
                let role = if is_method { Role::Method } else { Role::Constant };
                members.push(Found { role, ..owner.member(key, statement) });
            }
        }
        members.into_iter().for_each(|member| self.value(member, value));
        true
    }

    /// Adds `found` as whatever its value makes it.
    fn value(&mut self, mut found: Found<'t>, value: Node<'t>) {
        let inner = unwrapped(value);
        let is_nested = found.owner.is_some();
        if inner.is(&["identifier", "shorthand_property_identifier"]) {
            return self.aliases.push((found, inner));
        } else if inner.is(CLASSES) && !is_nested {
            return self.class(found, inner);
        } else if inner.kind() == "object" && !is_nested {
            let data = self.members(&found, inner, Role::Constant);
            if found.name.is_empty() {
                return self.rest.extend(data);
            } else if data.len() < inner.children().count() {
                found.nodes = data;
            }
        } else if let Some(function) = function_in(inner) {
            found.function = Some(function);
            found.role = if found.role == Role::Method { Role::Method } else { Role::Function };
        } else if forms::is_required(inner) {
            found.role = Role::Link;
        } else if inner.kind() == "new_expression" && found.is_public {
            self.export(inner.text_of("constructor"), Export::Named);
        }
        self.add(found);
    }

    /// Adds the members of an object that are definitions of their own, and returns the others.
    fn members(&mut self, owner: &Found<'t>, object: Node<'t>, role: Role) -> Vec<Node<'t>> {
        let mut data = Vec::new();
        for member in object.children() {
            let value = member.field("value").unwrap_or(member);
            let is_code = function_in(unwrapped(value)).is_some();
            let is_name = value.is(&["identifier", "shorthand_property_identifier"]);
            match key_of(member).filter(|key| key != "constructor") {
                Some(key) if is_code || owner.name.is_empty() || role == Role::Method => {
                    self.value(Found { role, ..owner.member(&key, member) }, value);
                }
                Some(key) if is_name => {
                    self.value(owner.member(&key, member), value);
                    data.push(member);
                }
                _ => data.push(member),
            }
        }
        data
    }

    fn class(&mut self, found: Found<'t>, class: Node<'t>) {
        let mut own: Vec<Node> = class.children().filter(|part| part.role() != "body").collect();
        let (mut constructor, mut members) = (None, Vec::new());
        for member in class.field("body").into_iter().flat_map(Node::children) {
            let function = function_in(member.field("value").map_or(member, unwrapped));
            let is_static = member.has_token("static") || member.has_token("static get");
            match key_of(member) {
                _ if forms::is_only_types(member) => {}
                Some(key) if key != "constructor" && (function.is_some() || is_static) => {
                    let role = match (is_static, function) {
                        (false, _) => Role::Method,
                        (true, Some(_)) => Role::Function,
                        (true, None) => Role::Constant,
                    };
                    members.push(Found { role, function, ..found.member(&key, member) });
                }
                key => {
                    constructor = function.filter(|_| key.is_some()).or(constructor);
                    own.push(member);
                }
            }
        }
        let (role, class) = (Role::Constructor, Some(class));
        self.add(Found { role, nodes: own, function: constructor, class, value: None, ..found });
        members.into_iter().for_each(|member| self.add(member));
    }

    fn resolve_aliases(&mut self) {
        for (alias, local) in std::mem::take(&mut self.aliases) {
            let target = self.positions.get(local.text()).map(|at| self.found[*at].clone());
            let Some(target) = target else {
                self.add(alias);
                continue;
            };
            let is_type = target.class.is_some() || self.has_methods(&target.name);
            let is_default = alias.export == Export::Default;
            if alias.is_public && (alias.name == target.name || is_type || is_default) {
                self.export(&target.name, alias.export);
            }
            if alias.name == target.name {
                self.found[self.positions[&target.name]].is_public |= alias.is_public;
            } else if is_type || target.role == Role::Link {
                self.add(Found { role: Role::Link, ..alias });
            } else if alias.role == Role::Method {
                self.add(Found { function: target.function, ..alias });
            } else if alias.owner.is_none() || target.role == Role::Function {
                let Found { name, owner, is_public, export, .. } = alias;
                let nodes = [target.nodes.clone(), vec![local]].concat();
                self.add(Found { name, owner, is_public, export, nodes, ..target });
            } else if alias.nodes[0] == alias.statement {
                self.add(alias);
            }
        }
    }

    fn has_methods(&self, name: &str) -> bool {
        let is_method = |found: &&Found| found.role == Role::Method;
        self.found.iter().filter(is_method).any(|found| found.owner.as_deref() == Some(name))
    }

    /// Settles what is public, and which functions are classes.
    fn publish(&mut self, path: &str) {
        let methods = self.found.iter().filter(|found| found.role == Role::Method);
        let classes: HashSet<String> = methods.filter_map(|found| found.owner.clone()).collect();
        let has_default = self.positions.contains_key(&default_name(path));
        for found in &mut self.found {
            if found.role == Role::Function && classes.contains(&found.name) {
                found.role = Role::Constructor;
            }
            if let Some(how) = self.exported.get(found.owner.as_ref().unwrap_or(&found.name)) {
                // What is exported by default alone is public under its file's name.
                let is_renamed = *how == Export::Default && has_default && found.owner.is_none();
                found.is_public |= !is_renamed || found.role == Role::Constructor;
                found.export = *how;
            }
            found.is_public &= !found.is_internal();
        }
    }
}
