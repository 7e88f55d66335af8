//! What one file defines, in terms that every language shares.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::value::{Call, Value, Width};
use crate::change::Node;
use crate::change::diff::PartKind;

const MOST_LITERALS: usize = 2_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// Inline tests are not among them. A nested function is part of the one around it.
    pub definitions: Vec<Definition>,
    pub types: Vec<Type>,
    /// What runs on loading and belongs to no definition. If it changes, all in the file may have.
    pub rest: Code,
    /// The statements of `rest` that hand a function to a framework, as a route's does. Only their
    /// names and lines are read.
    pub handlers: Vec<Definition>,
    /// Calls in tests and doctests whose arguments are all literals. `function` is only the last
    /// name as it is written, such as `total`, and the engine fits the values to the parameters.
    pub examples: Vec<Call>,
    /// The literals in tests and doctests. For a test file, `rest` and the definitions count too.
    pub test_literals: Vec<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// `fee`, or `Basket.total` for a member of a type, in every language. It has no colon, and is
    /// unique in its file. Other code is taken to use it if it mentions the part after the last dot.
    pub name: String,
    pub role: Role,
    /// The name of the type that it is a member of.
    pub owner: Option<String>,
    /// Code outside the file or package can call it. Others are compared through their callers.
    pub is_public: bool,
    /// It runs without being named, as an operator or a trait's method does, so whatever mentions
    /// its owner is taken to use it.
    pub is_implicit: bool,
    /// It is, or declares, a variable that can change and that no server can read.
    pub hides_state: bool,
    pub lines: RangeInclusive<usize>,
    /// Without the receiver.
    pub parameters: Vec<Parameter>,
    /// Without a wrapper for errors or futures. One that returns a type is a way to make that type.
    pub returns: Shape,
    pub code: Code,
    /// Whatever else the harness wants to remember. The engine does not read it.
    pub notes: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Called with no receiver, as a static method is too.
    Function,
    /// Called on a receiver. A property is a method with no parameters.
    Method,
    /// Called with no receiver, and gives an instance of its owner.
    Constructor,
    /// A constant or global variable. Calling it with no arguments gives its value.
    Constant,
    /// Never called, but a change passes through it: an import, a macro, a type's declaration.
    Link,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub shape: Shape,
    pub passing: Passing,
    /// A call may leave it out.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    Position,
    PositionOrName,
    Name,
    /// Any number of further arguments, each of the parameter's shape.
    Rest,
    RestByName,
}

/// A declared type, as far as it says which values to try. Kinds are those of [`Value`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// Not declared, or generic. The engine guesses.
    #[default]
    Unknown,
    /// Not declared, but used as if it were this.
    Likely(Box<Shape>),
    Bool,
    Int(Width),
    Float,
    Char,
    Text,
    Bytes {
        kind: String,
    },
    Seq {
        kind: String,
        of: Box<Shape>,
    },
    /// A tuple, or an array with its length.
    Fixed {
        kind: String,
        of: Vec<Shape>,
    },
    Set {
        kind: String,
        of: Box<Shape>,
    },
    Map {
        kind: String,
        keys: Box<Shape>,
        values: Box<Shape>,
    },
    /// A map from these names, such as an options object. `true` marks one that may be absent.
    Keyed {
        kind: String,
        fields: Vec<(String, Shape, bool)>,
    },
    /// This value alone, such as null or a literal type.
    Exactly(Value),
    /// Something like this value, which the engine may vary: a default, or a recipe for a date.
    Like(Value),
    /// An optional value is either `Exactly` null or its own shape.
    Either(Vec<Shape>),
    /// A [`Type`] by its bare name. It is looked for in the same file, then folder, then anywhere.
    Named(String),
    Callback {
        returns: Box<Shape>,
    },
    /// No value can be made for it.
    Impossible,
}

/// A type of the project's own. Its values have the kind `path:name`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    pub form: Form,
    /// The bare names of the types whose methods it inherits.
    pub bases: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    /// Built as a record if all its fields are public, and otherwise by whatever returns it.
    Record(Vec<Field>),
    Enum(Vec<(String, Vec<Field>)>),
    Alias(Shape),
    /// Only ever built by whatever returns it. These are the names of its fields.
    Class(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub is_public: bool,
}

/// What the engine needs to know of a piece of code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// Differs between two versions unless they differ only in layout and comments.
    pub digest: u64,
    /// The same, without literals, the names that a list holds, and the marks between those: it stays
    /// when a table grows.
    pub skeleton: u64,
    /// Each run of three tokens, by which two versions are told to be alike.
    pub phrases: BTreeSet<u16>,
    /// One of its functions lies inside another.
    pub has_inner_function: bool,
    /// Every name that it mentions.
    pub uses: BTreeSet<String>,
    /// Its numbers, characters and texts, with the source of a regular expression as text.
    pub literals: Vec<Value>,
}

/// The kinds of node that hold the rows of a table, in any of the grammars.
const ROWS: &[&str] =
    &["array", "list", "tuple", "set", "object", "pair", "literal_element", "array_expression"];

fn is_a_function(node: Node<'_>) -> bool {
    node.language().structure().is_some_and(|it| it.part(node) == Some(PartKind::Signature))
}

impl Code {
    /// Reads these nodes, apart from what `is_inert` says cannot change behaviour, such as a
    /// docstring. `literal` gives the value of a node that is one.
    pub fn read<'t>(
        nodes: impl IntoIterator<Item = Node<'t>>,
        is_inert: impl Fn(Node<'t>) -> bool,
        literal: impl Fn(Node<'t>) -> Option<Value>,
    ) -> Self {
        let (mut code, mut digest) = (Self::default(), DefaultHasher::new());
        let (mut skeleton, mut phrase, mut literal_end) = (DefaultHasher::new(), [""; 3], 0);
        let counts = |node: Node<'t>| !node.is_comment() && !is_inert(node);
        for node in nodes.into_iter().flat_map(|top| top.walk_where(counts)) {
            if !counts(node) {
                continue;
            }
            // The number of children fixes the nesting, which in some languages only layout shows.
            (node.kind(), node.children().filter(|child| counts(*child)).count()).hash(&mut digest);
            // A grammar may leave the text round an escape sequence out of every leaf.
            if node.is_leaf() || node.has_token("escape_sequence") {
                node.bytes(node.span()).hash(&mut digest);
            }
            if node.is_leaf() && node.kind().contains("identifier") {
                code.uses.insert(node.text().into());
            }
            code.has_inner_function |= is_a_function(node) && node.ancestors().any(is_a_function);
            if let Some(value) = literal(node) {
                literal_end = node.span().end;
                code.literals.extend((code.literals.len() < MOST_LITERALS).then_some(value));
            }
            if node.is_leaf() {
                phrase = [phrase[1], phrase[2], node.text()];
                let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(phrase);
                code.phrases.insert(hash as u16);
                let is_in_a_row =
                    node.span().end <= literal_end || node.is_named() && node.parent_is(ROWS);
                if !is_in_a_row && ![",", ":"].contains(&node.text()) {
                    node.text().hash(&mut skeleton);
                }
            }
        }
        Self { digest: digest.finish(), skeleton: skeleton.finish(), ..code }
    }

    /// Whether one is an edit of the other, and not written afresh.
    pub fn resembles(&self, other: &Self) -> bool {
        let shared = self.phrases.intersection(&other.phrases).count();
        shared * 10 >= self.phrases.len().min(other.phrases.len()) * 7
    }
}

impl Definition {
    /// Public, with no parameters and no owner.
    pub fn new(name: impl Into<String>, role: Role, node: Node<'_>, code: Code) -> Self {
        let last_line = node.line() + node.text().trim_end().matches('\n').count();
        Self {
            name: name.into(),
            role,
            owner: None,
            is_public: true,
            is_implicit: false,
            hides_state: false,
            lines: node.line()..=last_line,
            parameters: Vec::new(),
            returns: Shape::Unknown,
            code,
            notes: serde_json::Value::Null,
        }
    }

    /// Whether it takes what no value can be made for, or what only a framework hands out.
    pub fn needs_a_framework(&self) -> bool {
        const NAMES: [&str; 9] = [
            "request",
            "req",
            "response",
            "res",
            "session",
            "db",
            "ctx",
            "current_user",
            "environ",
        ];
        self.parameters.iter().any(|it| it.shape == Shape::Impossible || NAMES.contains(&&*it.name))
    }

    /// The name by which other code mentions it.
    pub fn last_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}
