//! One definition of a file, and where the running code can find it.

use super::forms::is_private;
use crate::change::Node;
use crate::compare::survey::Role;

#[derive(Clone)]
pub struct Found<'t> {
    pub name: String,
    pub role: Role,
    /// The class or object that it is a member of.
    pub owner: Option<String>,
    pub is_public: bool,
    /// Its code. The first says where it is.
    pub nodes: Vec<Node<'t>>,
    /// What has its parameters.
    pub function: Option<Node<'t>>,
    pub class: Option<Node<'t>>,
    /// The statement that defines it.
    pub statement: Node<'t>,
    /// An expression, in that statement's scope, for it or for what has it under `key`.
    pub holder: String,
    pub key: Option<String>,
    /// The expression that gives its value, unless it is a declaration or a member.
    pub value: Option<Node<'t>>,
    pub export: Export,
}

/// How another file gets hold of a definition, or of its owner.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Export {
    #[default]
    Named,
    Default,
}

impl<'t> Found<'t> {
    pub fn new(name: &str, node: Node<'t>, statement: Node<'t>) -> Self {
        Self {
            name: name.into(),
            role: Role::Constant,
            owner: None,
            is_public: false,
            nodes: vec![node],
            function: None,
            class: None,
            statement,
            holder: name.into(),
            key: None,
            value: None,
            export: Export::Named,
        }
    }

    /// The members of `module.exports` go by their own names.
    pub fn member(&self, key: &str, node: Node<'t>) -> Self {
        let holder = match &self.key {
            Some(outer) => format!("{}[{outer:?}]", self.holder),
            None => self.holder.clone(),
        };
        let owner = Some(self.name.clone()).filter(|name| !name.is_empty());
        let name = owner.as_ref().map_or(key.into(), |owner| format!("{owner}.{key}"));
        Self {
            is_public: owner.is_none(),
            owner,
            holder,
            key: Some(key.into()),
            ..Self::new(&name, node, self.statement)
        }
    }

    /// The `/** … */` comment that documents a definition.
    pub fn documentation(&self) -> &'t str {
        let is_member = |node: &Node| node.parent_is(&["class_body", "object"]);
        let member = self.function.iter().chain(&self.nodes).take(2).copied().find(is_member);
        let before = member.unwrap_or(self.statement).before();
        let mut comments = before.take_while(|node| node.is_comment()).map(Node::text);
        comments.find(|text| text.starts_with("/**")).unwrap_or_default()
    }

    /// Exported only so that the project's other files can use it, by one of the usual conventions.
    pub fn is_internal(&self) -> bool {
        let is_marked =
            |name: &str| name.starts_with('_') && name.len() > 1 && !name.starts_with("__");
        let mut folders = self.statement.path().split('/');
        self.name.split('.').any(is_marked)
            || folders.any(|name| is_marked(name) || name == "internal")
            || self.owner.is_some() && self.nodes.first().copied().is_some_and(is_private)
            || ["@internal", "@private"].iter().any(|tag| self.documentation().contains(tag))
    }
}
