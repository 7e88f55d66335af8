//! What the names and expressions of a file stand for, as far as its text shows.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use super::dialect::{Dialect, Expr, is_under, read};
use super::fold;
use crate::change::tree::Node;
use crate::change::value::Value;

/// The steps that one question may take. Definitions can be circular, or double at each step.
const FUEL: u32 = 200;

struct Binding<'t> {
    /// The id of the node that makes it.
    place: usize,
    /// `None` is a value that the text does not show, as of a parameter.
    node: Option<Node<'t>>,
}

pub struct Names<'t> {
    pub dialect: &'static dyn Dialect,
    imports: HashMap<String, String>,
    globs: Vec<String>,
    /// The file's own functions, which are not the globals of the same name.
    declared: HashSet<&'t str>,
    /// By the function that binds a name (the root for none), each value it is given.
    bindings: HashMap<(usize, &'t str), Vec<Binding<'t>>>,
    /// For each node, the innermost function that it is in.
    functions: Vec<Option<Node<'t>>>,
    fuel: Cell<u32>,
}

impl<'t> Names<'t> {
    pub fn new(root: Node<'t>) -> Self {
        let dialect = root.language().dialect();
        let mut names = Names {
            dialect,
            imports: HashMap::new(),
            globs: Vec::new(),
            declared: HashSet::new(),
            bindings: HashMap::new(),
            functions: Vec::new(),
            fuel: Cell::new(0),
        };
        let mut open: Vec<Node> = Vec::new();
        for node in root.walk() {
            while open.pop_if(|function| !function.contains(node)).is_some() {}
            names.functions.push(open.last().copied());
            let scope = open.last().unwrap_or(&root).id();
            for (name, path) in dialect.imports(node) {
                match name.as_str() {
                    "*" => names.globs.push(path),
                    _ => drop(names.imports.insert(name, path)),
                }
            }
            match read(node) {
                Expr::Function(parameters, _) => {
                    open.push(node);
                    let name = node.text_of("name");
                    if node.kind() != "method_definition"
                        && root.language().function_name(node).is_some_and(|full| full == name)
                    {
                        names.declared.insert(name);
                    }
                    parameters.into_iter().for_each(|name| names.bind(node.id(), name, None));
                }
                Expr::Assign(target, value) => names.assign(scope, target, Some(value)),
                Expr::Update(target, _) => names.assign(scope, target, None),
                _ => {}
            }
        }
        names
    }

    fn assign(&mut self, scope: usize, target: Node<'t>, value: Option<Node<'t>>) {
        match read(
            target.only_child().filter(|only| only.span() == target.span()).unwrap_or(target),
        ) {
            Expr::Name(name) => self.bind(scope, name, value),
            Expr::List(targets) => {
                let mut values = match value.map(read) {
                    Some(Expr::List(values)) => values.into_iter(),
                    _ => Vec::new().into_iter(),
                };
                targets
                    .into_iter()
                    .for_each(|target| self.bind(scope, target.text(), values.next()));
            }
            _ => {}
        }
    }

    fn bind(&mut self, scope: usize, name: &'t str, value: Option<Node<'t>>) {
        let place = self.functions.len() - 1;
        self.bindings.entry((scope, name)).or_default().push(Binding { place, node: value });
    }

    /// The functions around `node`, from the innermost.
    pub fn functions_around(&self, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        let around = |node: &Node| self.functions.get(node.id()).copied().flatten();
        std::iter::successors(around(&node), around)
    }

    fn lookup(&self, name: Node<'t>) -> Option<&[Binding<'t>]> {
        let mut scopes = self.functions_around(name).chain([name.root()]);
        scopes.find_map(|scope| self.bindings.get(&(scope.id(), name.text()))).map(Vec::as_slice)
    }

    /// Whether the file gives this name a value, other than by importing it.
    pub fn is_variable(&self, name: Node<'t>) -> bool {
        self.lookup(name).is_some()
    }

    /// Whether `node` is computed from what its function was called with.
    pub fn depends_on_input(&self, node: Node<'t>) -> bool {
        let is_parameter = |function: Node<'t>, name: &str| {
            matches!(read(function), Expr::Function(names, _) if names.contains(&name))
                || function
                    .field("receiver")
                    .is_some_and(|receiver| receiver.walk().any(|word| word.text() == name))
        };
        self.expanded(node).into_iter().filter(|part| part.is_leaf()).any(|word| {
            matches!(word.text(), "self" | "this")
                || self.functions_around(word).any(|function| is_parameter(function, word.text()))
        })
    }

    /// The value of a name that is given only one.
    pub fn definition(&self, name: Node<'t>) -> Option<Node<'t>> {
        match self.lookup(name)? {
            [only] => only.node,
            _ => None,
        }
    }

    /// `node`, and the definitions of the names in it, and of those in them.
    pub fn expanded(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut parts = vec![node];
        let mut next = 0;
        while let Some(&part) = parts.get(next).filter(|_| next < 16) {
            next += 1;
            for name in part.walk().filter(|&name| matches!(read(name), Expr::Name(_))) {
                let value = self
                    .definition(name)
                    .filter(|&value| self.can_afford(value).is_some())
                    .filter(|value| !matches!(read(*value), Expr::Function(..)));
                parts.extend(value.filter(|value| parts.len() < 32 && !parts.contains(value)));
            }
        }
        parts.into_iter().flat_map(Node::walk).collect()
    }

    /// The dotted path of what `node` refers to, through aliases and computed lookups.
    /// For example, `thread::current().name` is `std.thread.current().name`.
    pub fn path(&self, node: Node<'t>) -> Option<String> {
        self.fuel.set(FUEL);
        self.follow(node)
    }

    /// The value of `node`, if it is the same on every run.
    pub fn constant(&self, node: Node<'t>) -> Option<Value> {
        self.constant_given(node, None)
    }

    /// The same, with one variable's value known.
    pub fn constant_given(&self, node: Node<'t>, given: Option<(&str, &Value)>) -> Option<Value> {
        self.fuel.set(FUEL);
        fold::fold(self, node, given)
    }

    pub fn text(&self, node: Node<'t>) -> Option<String> {
        Some(self.constant(node)?.text()?.to_owned())
    }

    pub(super) fn spend(&self) -> Option<()> {
        self.fuel.get().checked_sub(1).map(|left| self.fuel.set(left))
    }

    /// A list with more members than there are steps is not worth reading each time it is named.
    pub(super) fn can_afford(&self, node: Node) -> Option<()> {
        (node.width() <= FUEL as usize).then_some(())
    }

    fn follow(&self, node: Node<'t>) -> Option<String> {
        self.spend()?;
        self.can_afford(node)?;
        let text = |node: &Node<'t>| Some(fold::fold(self, *node, None)?.text()?.to_owned());
        let lexicon = self.dialect.lexicon();
        let path = match read(node) {
            Expr::Name(name) => self.name(node, name)?,
            Expr::Same(inner) => self.follow(inner)?,
            Expr::Binary(left, "||" | "??", _) => self.follow(left)?,
            Expr::Member(object, member) => format!("{}.{member}", self.follow(object)?),
            Expr::Index(object, key) => {
                format!("{}.{}", self.follow(object)?, text(&key).as_deref().unwrap_or("?"))
            }
            Expr::Call(callee, arguments) => match (self.follow(callee)?, &arguments[..]) {
                (path, [module, ..]) if lexicon.importers.contains(&path.as_str()) => {
                    text(module).unwrap_or(path + "()")
                }
                (path, [object, rest @ ..]) if lexicon.getters.contains(&path.as_str()) => {
                    match rest.first() {
                        Some(key) => format!(
                            "{}.{}",
                            self.follow(*object)?,
                            text(key).as_deref().unwrap_or("?")
                        ),
                        None => self.follow(*object)?,
                    }
                }
                (path, _) => path + "()",
            },
            _ => return None,
        };
        Some(self.dialect.canonical(&path))
    }

    fn name(&self, node: Node<'t>, name: &str) -> Option<String> {
        let values = self.lookup(node);
        if let Some(path) =
            self.imports.get(name).filter(|_| values.is_none_or(|values| values[0].node.is_some()))
        {
            return Some(path.clone());
        }
        if let Some(values) = values {
            let before = &values[..values.partition_point(|value| value.place <= node.id())];
            let mut latest = before.iter().rev().take(FUEL as usize).filter_map(|value| value.node);
            let earlier = latest.find(|value| value.span().end <= node.span().start);
            return self
                .follow(earlier.or(values.first()?.node.filter(|value| !value.contains(node)))?);
        }
        if self.declared.contains(name) {
            return None;
        }
        let lexicon = self.dialect.lexicon();
        let lists = [lexicon.detectors, lexicon.probes, lexicon.environment, lexicon.exits];
        let mut candidates = self.globs.iter().map(|module| format!("{module}.{name}"));
        candidates
            .find(|path| lists.iter().any(|list| is_under(path, list)))
            .or(Some(name.to_owned()))
    }
}
