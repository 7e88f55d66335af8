//! Which values a Go type takes, as far as its spelling tells.

use crate::change::Node;
use crate::change::splice::{self, Splice};
use crate::compare::survey::Shape;
use crate::compare::value::{Call, Value, Width};

const DEEPEST: usize = 12;
const LONGEST_ARRAY: usize = 256;
const A_MOMENT: i128 = 1_700_000_000;
const NINETY_SECONDS: i128 = 90_000_000_000;

/// What stands for each type parameter of one declaration.
#[derive(Default)]
pub struct Instance<'t>(Vec<(&'t str, String)>);

impl<'t> Instance<'t> {
    /// Guesses at how a function, method or type could be instantiated, the likeliest first. One
    /// that is not generic has a single, empty instance.
    pub fn guesses(declaration: Node<'t>) -> Vec<Self> {
        let parameters = type_parameters(declaration);
        let instance = |free: &str| {
            let mut instance = Self::default();
            // A constraint such as `~[]E` mentions another parameter, so those come second.
            for _ in 0..2 {
                let guess = |constraint: &Option<Node>| match constraint {
                    Some(constraint) => instance.satisfying(*constraint, free, 0),
                    None => free.to_owned(),
                };
                instance = Self(parameters.iter().map(|(name, of)| (*name, guess(of))).collect());
            }
            instance
        };
        let mut all = vec![instance("int"), instance("string")];
        all.dedup_by(|one, other| one.0 == other.0);
        all
    }

    /// As it follows the declaration's name: `[int, string]`, or nothing.
    pub fn arguments(&self) -> String {
        let all: Vec<&str> = self.0.iter().map(|(_, guess)| guess.as_str()).collect();
        if all.is_empty() { String::new() } else { format!("[{}]", all.join(", ")) }
    }

    /// `free` is the type to take where any would do.
    fn satisfying(&self, constraint: Node, free: &str, depth: usize) -> String {
        let inner = |node| self.satisfying(node, free, depth + 1);
        let name = constraint.text().rsplit('.').next().unwrap_or_default();
        match constraint.kind() {
            _ if depth > DEEPEST => free.into(),
            "type_constraint" | "type_elem" | "negated_type" | "interface_type" => {
                constraint.first().map_or(free.into(), inner)
            }
            "type_identifier" if builtin(name).is_some_and(|shape| shape != Shape::Unknown) => {
                name.into()
            }
            "type_identifier" | "qualified_type" => match declared(constraint.root(), name) {
                Some(found) => found.field("type").map_or(free.into(), inner),
                None if ["any", "comparable", "Ordered"].contains(&name) => free.into(),
                None if name.contains("Float") => "float64".into(),
                None if name.contains("Unsigned") => "uint".into(),
                None => "int".into(),
            },
            "method_elem" => free.into(),
            _ => self.spell(constraint),
        }
    }

    fn guess(&self, node: Node) -> Option<&str> {
        let is_it = |name: &str| node.kind() == "type_identifier" && name == node.text();
        self.0.iter().find(|(name, _)| is_it(name)).map(|(_, guess)| guess.as_str())
    }

    /// The type as source, on one line.
    pub fn spell(&self, kind: Node) -> String {
        let start = kind.span().start;
        let edits = kind.walk().filter_map(|node| {
            let text = if node.is_comment() { "" } else { self.guess(node)? };
            Some(Splice::replace(node.span().start - start..node.span().end - start, text))
        });
        let text = splice::apply(kind.text().as_bytes(), edits.collect());
        let text = String::from_utf8_lossy(&text);
        let lines: Vec<&str> =
            text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.join("; ").replace("{;", "{").replace("(;", "(").replace(",;", ",")
    }

    pub fn shape(&self, kind: Node) -> Shape {
        self.shape_at(kind, 0).unwrap_or(Shape::Impossible)
    }

    /// What a function with these results gives, apart from a last one that is an error.
    pub fn returned(&self, results: &[Node]) -> Shape {
        match results {
            [rest @ .., last] if last.text() == "error" => self.returned(rest),
            [] => Shape::Exactly(Value::null()),
            [only] => self.shape(*only),
            all => Shape::Fixed {
                kind: "results".into(),
                of: all.iter().map(|kind| self.shape(*kind)).collect(),
            },
        }
    }

    fn shape_at(&self, node: Node, depth: usize) -> Option<Shape> {
        let inner = |node| self.shape_at(node, depth + 1);
        let part = |name| node.field(name).and_then(inner).map(Box::new);
        let kind = || self.spell(node);
        Some(match node.kind() {
            _ if depth > DEEPEST => return None,
            "type_identifier" => match self.guess(node) {
                Some(guess) => guessed(guess),
                None => builtin(node.text()).unwrap_or_else(|| Shape::Named(node.text().into())),
            },
            "qualified_type" => {
                standard(node.text()).unwrap_or_else(|| Shape::Named(node.text_of("name").into()))
            }
            "pointer_type" | "parenthesized_type" | "generic_type" => inner(node.first()?)?,
            "slice_type" if ["byte", "uint8"].contains(&node.text_of("element")) => bytes(),
            "slice_type" => Shape::Seq { kind: kind(), of: part("element")? },
            "array_type" => {
                let (length, of) = (array_length(node)?, part("element")?);
                let nested = node.find(&["array_type"]).filter_map(array_length).map(|n| n.max(1));
                let is_small = nested.fold(1, usize::saturating_mul) <= LONGEST_ARRAY;
                is_small.then(|| Shape::Fixed { kind: kind(), of: vec![*of; length] })?
            }
            "map_type" => Shape::Map { kind: kind(), keys: part("key")?, values: part("value")? },
            "channel_type" if node.text().starts_with("<-") => {
                Shape::Seq { kind: kind(), of: part("value")? }
            }
            "function_type" => {
                let results = types_in(node.field("result"));
                let first = results.first().filter(|first| first.text() != "error");
                let returns = first.and_then(|first| inner(*first));
                Shape::Callback { returns: Box::new(returns.unwrap_or(Shape::Impossible)) }
            }
            "interface_type" if node.first().is_none() => Shape::Unknown,
            "struct_type" if node.first()?.first().is_none() => Shape::Exactly(Value::Record {
                kind: "struct{}".into(),
                fields: vec![],
                private: vec![],
            }),
            _ => return None,
        })
    }
}

/// The names that the declaration uses for its type parameters, with their constraints. A method's
/// are on its receiver's type, which may be in another file.
fn type_parameters(declaration: Node<'_>) -> Vec<(&str, Option<Node<'_>>)> {
    let Some(receiver) = declaration.field("receiver") else {
        let groups = declaration.field("type_parameters").into_iter().flat_map(Node::children);
        return groups
            .flat_map(|group| {
                group.fields("name").map(move |name| (name.text(), group.field("type")))
            })
            .collect();
    };
    let mut names = receiver.find(&["type_identifier"]).map(Node::text);
    let (owner, names) = (names.next().unwrap_or_default(), Vec::from_iter(names));
    let owner = if names.is_empty() { None } else { declared(declaration.root(), owner) };
    let constraints = owner.map(type_parameters).unwrap_or_default();
    let constraint = |index: usize| constraints.get(index).and_then(|(_, constraint)| *constraint);
    names.into_iter().enumerate().map(|(index, name)| (name, constraint(index))).collect()
}

/// The declarations of this kind at the top of a file, also those in brackets.
pub fn specs<'t>(root: Node<'t>, kinds: &'static [&'static str]) -> impl Iterator<Item = Node<'t>> {
    let groups = ["source_file", "type_declaration", "const_declaration", "var_declaration"];
    let lists = ["var_spec_list", "import_declaration", "import_spec_list"];
    root.walk_where(move |node| node.is(&groups) || node.is(&lists)).filter(|node| node.is(kinds))
}

fn declared<'t>(root: Node<'t>, name: &str) -> Option<Node<'t>> {
    specs(root, &["type_spec", "type_alias"]).find(|spec| spec.text_of("name") == name)
}

fn array_length(array: Node) -> Option<usize> {
    let length = array.text_of("length");
    let constant =
        || specs(array.root(), &["const_spec"]).find(|spec| spec.text_of("name") == length);
    length.parse().ok().or_else(|| constant()?.text_of("value").parse().ok())
}

/// One for each parameter or result in a list, or for the bare type of a single result.
pub struct Slot<'t> {
    pub name: Option<Node<'t>>,
    pub kind: Node<'t>,
    pub declaration: Node<'t>,
}

impl Slot<'_> {
    pub fn is_variadic(&self) -> bool {
        self.declaration.kind() == "variadic_parameter_declaration"
    }
}

pub fn slots(list: Option<Node<'_>>) -> Vec<Slot<'_>> {
    let Some(list) = list else { return Vec::new() };
    if list.kind() != "parameter_list" {
        return vec![Slot { name: None, kind: list, declaration: list }];
    }
    let mut all = Vec::new();
    for declaration in list.children() {
        let Some(kind) = declaration.field("type") else { continue };
        let mut names: Vec<_> = declaration.fields("name").map(Some).collect();
        names.resize(names.len().max(1), None);
        all.extend(names.into_iter().map(|name| Slot { name, kind, declaration }));
    }
    all
}

pub fn types_in(list: Option<Node<'_>>) -> Vec<Node<'_>> {
    slots(list).into_iter().map(|slot| slot.kind).collect()
}

fn bytes() -> Shape {
    Shape::Bytes { kind: "[]byte".into() }
}

fn guessed(guess: &str) -> Shape {
    let map = guess.strip_prefix("map[").and_then(|rest| rest.split_once(']'));
    let simple = |name| Box::new(builtin(name).unwrap_or_default());
    match (guess.strip_prefix("[]"), map) {
        (Some(element), _) => Shape::Seq { kind: guess.into(), of: simple(element) },
        (_, Some((key, value))) => {
            Shape::Map { kind: guess.into(), keys: simple(key), values: simple(value) }
        }
        _ => *simple(guess),
    }
}

fn builtin(name: &str) -> Option<Shape> {
    Some(match name {
        "bool" => Shape::Bool,
        "string" => Shape::Text,
        "rune" => Shape::Char,
        "float32" | "float64" => Shape::Float,
        "int8" => Shape::Int(Width::I8),
        "int16" => Shape::Int(Width::I16),
        "int32" => Shape::Int(Width::I32),
        "int" | "int64" => Shape::Int(Width::I64),
        "byte" | "uint8" => Shape::Int(Width::U8),
        "uint16" => Shape::Int(Width::U16),
        "uint32" => Shape::Int(Width::U32),
        "uint" | "uint64" => Shape::Int(Width::U64),
        "any" => Shape::Unknown,
        "error" => Shape::Either(vec![Shape::Exactly(Value::null()), Shape::Text]),
        "complex64" | "complex128" | "uintptr" => Shape::Impossible,
        _ => return None,
    })
}

/// The kit builds a reader, a buffer or anything with `UnmarshalText` from text or a number.
fn standard(name: &str) -> Option<Shape> {
    let int = |v| Value::int(v, Width::I64);
    Some(match name {
        "time.Duration" => Shape::Like(int(NINETY_SECONDS)),
        "time.Month" | "time.Weekday" => Shape::Like(int(3)),
        "time.Time" => {
            let args = vec![int(A_MOMENT), int(0)];
            let by = Call { function: "time.Unix".into(), args, ..Call::default() };
            Shape::Like(Value::Made { by: Box::new(by), then: Vec::new() })
        }
        "big.Int" => Shape::Int(Width::Any),
        "big.Float" | "big.Rat" => Shape::Float,
        "context.Context" => Shape::Exactly(Value::Named { name: "context.Background()".into() }),
        "io.Reader" | "io.ReadCloser" | "io.ReadSeeker" | "io.ReaderAt" | "io.ByteReader"
        | "io.RuneReader" | "io.ReadWriter" | "bytes.Buffer" | "bytes.Reader"
        | "strings.Reader" | "json.Number" => Shape::Text,
        "io.Writer" | "io.StringWriter" | "io.ByteWriter" | "strings.Builder" => {
            Shape::Exactly(Value::text(""))
        }
        "json.RawMessage" => bytes(),
        "url.URL" => Shape::Like(Value::text("https://example.com/a/b?c=d")),
        "url.Values" | "http.Header" => {
            let values = Box::new(guessed("[]string"));
            Shape::Map { kind: name.into(), keys: Box::new(Shape::Text), values }
        }
        _ => return None,
    })
}
