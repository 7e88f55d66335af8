//! A declared type, with concrete types in place of its generic ones.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::compare::survey::Shape;
use crate::compare::value::{Call, Value, Width};

/// Stands for a generic type whose bounds say little. It is also what a pasted number will be.
pub const ANY: &str = "i32";
const LONGEST_ARRAY: usize = 64;
/// What wraps one value, and is built and shown as that value.
pub const WRAPPERS: &[&str] =
    &["Box", "Rc", "Arc", "Cow", "Cell", "RefCell", "Mutex", "RwLock", "Cursor"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ty {
    /// `path` is as it was written, without the arguments. Lifetimes are left out.
    Path {
        path: String,
        arguments: Vec<Ty>,
    },
    Reference {
        is_mutable: bool,
        to: Box<Ty>,
    },
    Slice(Box<Ty>),
    Array {
        of: Box<Ty>,
        length: String,
    },
    Tuple(Vec<Ty>),
    Callback {
        arity: usize,
        returns: Box<Ty>,
    },
    /// The compiler can work it out.
    Inferred,
    Impossible,
}

impl Ty {
    pub fn named(path: &str) -> Self {
        Self::Path { path: path.into(), arguments: Vec::new() }
    }

    /// One of the standard library's, by a path that works in any crate.
    pub fn standard(path: &str, arguments: impl IntoIterator<Item = Ty>) -> Self {
        Self::Path {
            path: format!("invigil_kit::std::{path}"),
            arguments: Vec::from_iter(arguments),
        }
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        match self {
            Self::Path { path, .. } => path.rsplit(':').next().unwrap_or_default().trim(),
            _ => "",
        }
    }

    pub fn arguments(&self) -> &[Ty] {
        match self {
            Self::Path { arguments, .. } | Self::Tuple(arguments) => arguments,
            Self::Slice(of) | Self::Array { of, .. } => std::slice::from_ref(of),
            _ => &[],
        }
    }

    pub fn referent(&self) -> &Ty {
        if let Self::Reference { to, .. } = self { to.referent() } else { self }
    }

    pub fn is_mutable(&self) -> bool {
        matches!(self, Self::Reference { is_mutable: true, .. })
    }

    pub fn is_formatter(&self) -> bool {
        self.is_mutable() && self.referent().name() == "Formatter"
    }

    pub fn is_possible(&self) -> bool {
        match self.referent() {
            Self::Impossible => false,
            Self::Callback { returns, .. } => returns.is_possible(),
            other => other.arguments().iter().all(Self::is_possible),
        }
    }

    /// It holds the type that stands in where the bounds allow almost any.
    pub fn is_guessed(&self) -> bool {
        let own = self.referent();
        own.name() == ANY || own.arguments().iter().any(Self::is_guessed)
    }

    /// What it holds if it is an `Option` or some kind of `Result`.
    pub fn unwrapped(&self) -> Option<&Ty> {
        let is_wrapper = self.name() == "Option" || self.name().ends_with("Result");
        self.arguments().first().filter(|_| is_wrapper)
    }

    /// `own` are the names of the project's types, which may hide the standard library's.
    pub fn shape(&self, own: &BTreeSet<String>) -> Shape {
        let all = |types: &[Ty]| types.iter().map(|ty| ty.shape(own)).collect();
        match self {
            Self::Path { path, .. } if own.contains(path) => Shape::Named(path.clone()),
            Self::Path { arguments, .. } => by_name(self.name(), all(arguments)),
            Self::Reference { to, .. } => to.shape(own),
            Self::Slice(of) => by_name("Vec", vec![of.shape(own)]),
            Self::Array { of, length } => match length.parse() {
                Ok(length @ ..=LONGEST_ARRAY) => fixed("array", vec![of.shape(own); length]),
                _ => Shape::Impossible,
            },
            Self::Tuple(types) if types.is_empty() => {
                Shape::Exactly(Value::Null { kind: "()".into() })
            }
            Self::Tuple(types) => fixed("tuple", all(types)),
            Self::Callback { returns, .. } => {
                Shape::Callback { returns: returns.shape(own).into() }
            }
            Self::Inferred => Shape::Unknown,
            Self::Impossible => Shape::Impossible,
        }
    }
}

fn fixed(kind: &str, of: Vec<Shape>) -> Shape {
    Shape::Fixed { kind: kind.into(), of }
}

fn by_name(name: &str, arguments: Vec<Shape>) -> Shape {
    let kind = String::new();
    let width = match name.strip_prefix("NonZero").map_or(name.into(), str::to_lowercase).as_str() {
        "i8" => Some(Width::I8),
        "i16" => Some(Width::I16),
        "i32" => Some(Width::I32),
        "i64" | "isize" => Some(Width::I64),
        "u8" => Some(Width::U8),
        "u16" => Some(Width::U16),
        "u32" => Some(Width::U32),
        "u64" | "usize" => Some(Width::U64),
        "i128" | "u128" => Some(Width::Any),
        _ => None,
    };
    match (name, arguments.as_slice(), width) {
        (.., Some(width)) => Shape::Int(width),
        ("bool", ..) => Shape::Bool,
        ("char", ..) => Shape::Char,
        ("f32" | "f64", ..) => Shape::Float,
        ("str" | "String" | "Path" | "PathBuf" | "OsStr" | "OsString", [], _) => Shape::Text,
        ("Vec", [Shape::Int(Width::U8)], _) => Shape::Bytes { kind },
        ("Vec" | "VecDeque" | "LinkedList" | "IntoIter", [of], _) => {
            Shape::Seq { kind, of: of.clone().into() }
        }
        ("HashSet" | "BTreeSet" | "BinaryHeap", [of, ..], _) => {
            Shape::Set { kind, of: of.clone().into() }
        }
        ("HashMap" | "BTreeMap", [keys, values, ..], _) => {
            Shape::Map { kind, keys: keys.clone().into(), values: values.clone().into() }
        }
        ("Option", [_], _) => {
            Shape::Either(vec![fixed("Some", arguments), Shape::Exactly(Value::null())])
        }
        ("Result", [of, ..], _) => fixed("Ok", vec![of.clone()]),
        ("Range", [of], _) => fixed("..", vec![of.clone(); 2]),
        ("RangeInclusive", [of], _) => fixed("..=", vec![of.clone(); 2]),
        ("PhantomData", ..) => Shape::Exactly(Value::Named { name: name.into() }),
        ("Duration", [], _) => {
            let args = vec![Value::int(1_500_000_000, Width::U64)];
            let by = Call { function: "Duration.from_nanos".into(), args, ..Call::default() };
            Shape::Like(Value::Made { by: by.into(), then: Vec::new() })
        }
        ("Ordering", [], _) => {
            let case = |case: &str| Value::Variant {
                kind: name.into(),
                name: case.into(),
                fields: Vec::new(),
            };
            Shape::Either(["Less", "Equal", "Greater"].map(case).map(Shape::Exactly).into())
        }
        (_, [of], _) if WRAPPERS.contains(&name) => of.clone(),
        _ => Shape::Named(name.into()),
    }
}

/// As source for generated code.
impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[Ty]| types.iter().map(|ty| format!("{ty},")).collect::<String>();
        match self {
            Self::Path { path, arguments } if arguments.is_empty() => out.write_str(path),
            Self::Path { path, arguments } => write!(out, "{path}<{}>", list(arguments)),
            Self::Reference { is_mutable: true, to } => write!(out, "&mut {to}"),
            Self::Reference { to, .. } => write!(out, "&{to}"),
            Self::Slice(of) => write!(out, "[{of}]"),
            Self::Array { of, length } => write!(out, "[{of}; {length}]"),
            Self::Tuple(types) => write!(out, "({})", list(types)),
            Self::Callback { returns, .. } => write!(out, "invigil_kit::Stub<{returns}>"),
            Self::Inferred | Self::Impossible => out.write_str("_"),
        }
    }
}
