//! What the tests know: their files, their names, and their literals in order.

use std::collections::{HashMap, HashSet};

use super::dialect::{Expr, read};
use super::names::Names;
use crate::change::Confined;
use crate::change::Role;
use crate::change::spans::Spans;
use crate::change::tree::{Node, Tree};
use crate::change::value::Value;

/// How many unrelated literals may stand between an input and its expected value.
const SLACK: usize = 3;

#[derive(Debug, Clone, Default)]
pub struct TestLiterals {
    /// The last part of each test file's path.
    files: HashSet<String>,
    test_names: HashSet<String>,
    /// Whether the tests drive a test runner, as those of a plugin do.
    tests_a_runner: bool,
    literals: Vec<Literal>,
    positions: HashMap<Value, Vec<usize>>,
    /// For each file or doctest read, the names that it mentions.
    sources: Vec<HashSet<String>>,
}

#[derive(Debug, Clone)]
struct Literal {
    value: Value,
    source: usize,
    usage: Usage,
}

#[derive(Debug, Clone, PartialEq)]
enum Usage {
    /// An argument of the function with this name.
    Argument(String),
    /// Compared with a result, or used to pick a part of one.
    Expected,
    /// In a table or a variable, so it could be either.
    Unknown,
}

impl TestLiterals {
    /// Adds the test code of one file.
    pub fn read(&mut self, confined: Confined, path: &str, role: Role, text: &[u8]) {
        if role == Role::Tests {
            self.files.extend(path.rsplit('/').next().map(str::to_owned));
        }
        let Some(tree) = Some(text)
            .filter(|text| !text.is_empty())
            .and_then(|text| Tree::parse(confined, path, text))
        else {
            return;
        };
        let (language, root) = (tree.language, tree.root());
        for item in language.items(root, role).into_iter().filter(|item| item.is_test()) {
            self.tests_a_runner |= item.uses.contains("pytester") || item.uses.contains("testdir");
            self.test_names.insert(item.label);
        }
        let spans =
            if role == Role::Tests { vec![root.span()] } else { language.inline_tests(root) };
        let spans = Spans::new(spans);
        if !spans.is_empty() {
            self.note(root, |node| spans.has(node.span().start));
        }
        for example in language
            .doctests(root)
            .iter()
            .filter_map(|code| Tree::parse(confined, path, code.as_bytes()))
        {
            self.note(example.root(), |_| true);
        }
    }

    fn note(&mut self, root: Node, is_test: impl Fn(Node) -> bool) {
        let names = Names::new(root);
        let source = self.sources.len();
        let words =
            root.walk().filter(|&node| node.kind().ends_with("identifier") && is_test(node));
        self.sources.push(words.map(|word| word.text().to_owned()).collect());
        let is_constant =
            |node: Node| node.is_named() && is_test(node) && names.constant(node).is_some();
        for node in root.outermost(|node| is_constant(node) || node.is_comment()) {
            let is_label = matches!(read(node), Expr::Name(_))
                && matches!(node.role(), "left" | "name" | "pattern")
                || node.kind() == "property_identifier";
            if let Some(value) = names.constant(node).filter(|_| !is_label).map(comparable) {
                self.positions.entry(value.clone()).or_default().push(self.literals.len());
                self.literals.push(Literal { value, source, usage: usage(node) });
            }
        }
    }

    pub(super) fn has_file(&self, name: &str) -> bool {
        self.files.contains(name)
    }

    pub(super) fn has_test(&self, name: &str) -> bool {
        self.test_names.contains(name)
    }

    pub(super) fn tests_a_runner(&self) -> bool {
        self.tests_a_runner
    }

    fn places(&self, value: &Value) -> impl Iterator<Item = usize> {
        self.positions.get(&comparable(value.clone())).into_iter().flatten().copied()
    }

    fn near(&self, place: usize, distance: usize) -> impl Iterator<Item = &Literal> {
        let places = place.saturating_sub(distance)..self.literals.len().min(place + distance + 1);
        let others = places.filter(move |&other| other != place).map(|other| &self.literals[other]);
        others.filter(move |other| other.source == self.literals[place].source)
    }

    pub(super) fn has_any(&self, values: &[Value]) -> bool {
        values.iter().any(|value| self.places(value).next().is_some())
    }

    /// Whether a test has these inputs with these answers close by, in a file that mentions `function`.
    pub(super) fn pairs(
        &self,
        inputs: &[Value],
        answers: &[Value],
        function: Option<&str>,
    ) -> bool {
        let Some((first, rest)) = inputs.split_first() else {
            return false;
        };
        let wanted: Vec<Value> = rest.iter().chain(answers).cloned().map(comparable).collect();
        let mut places = self.places(first).filter(|&place| {
            let Literal { usage, source, .. } = &self.literals[place];
            *usage != Usage::Expected
                && function.is_none_or(|name| self.sources[*source].contains(name))
        });
        places.any(|place| {
            wanted.iter().all(|value| {
                self.near(place, wanted.len() + SLACK).any(|other| other.value == *value)
            })
        })
    }

    /// Whether a test passes `input` straight to `function`.
    pub(super) fn passes(&self, input: &Value, function: &str) -> bool {
        self.places(input).any(|place| matches!(&self.literals[place].usage, Usage::Argument(callee) if callee == function))
    }

    /// Whether a test expects `answer` right beside a call of `function`.
    pub(super) fn expects(&self, answer: &Value, function: &str) -> bool {
        let is_argument =
            |other: &Literal| matches!(&other.usage, Usage::Argument(callee) if callee == function);
        self.places(answer).any(|place| {
            !is_argument(&self.literals[place]) && self.near(place, 1).any(is_argument)
        })
    }
}

/// `100`, `-100` and `"100"` alike: a sign is a token of its own inside a macro, and a table's
/// keys are often strings.
fn comparable(value: Value) -> Value {
    match value {
        Value::Int(number) => Value::Int(number.saturating_abs()),
        Value::Float(number) => Value::Float(number.trim_start_matches('-').to_owned()),
        Value::Text(text) => text
            .parse::<i128>()
            .map_or(Value::Text(text), |number| Value::Int(number.saturating_abs())),
        other => other,
    }
}

fn usage(literal: Node) -> Usage {
    let is_key = literal.role() == "key";
    for outer in literal.surroundings(8) {
        match read(outer) {
            Expr::Call(callee, _) if !callee.contains(literal) => {
                let name = callee.text().rsplit(['.', ':']).next().unwrap_or_default();
                let lower = name.to_ascii_lowercase();
                let compares = ["assert", "equal", "tobe", "tomatch", "errorf", "fatal"]
                    .iter()
                    .any(|word| lower.contains(word));
                return if compares || is_key {
                    Usage::Expected
                } else {
                    Usage::Argument(name.to_owned())
                };
            }
            Expr::Binary(_, "==" | "!=" | "in", _) => return Usage::Expected,
            Expr::Index(_, key) if key == literal => return Usage::Expected,
            Expr::Block(_) | Expr::Function(..) => break,
            _ => {}
        }
    }
    Usage::Unknown
}
