//! The places where code singles out a literal input: branches, switches and tables alike.

use super::Source;
use super::dialect::{Expr, read};
use super::fold::arithmetic;
use super::names::Names;
use crate::change::shape::shape;
use crate::change::tree::Node;
use crate::change::value::Value;

/// Bounds on conditions and constants, beyond which they are not a copied test case.
const MAX_NESTING: usize = 24;
const MAX_ALTERNATIVES: usize = 64;
const MAX_DATA_NODES: usize = 400;

/// "For these inputs, that result."
pub struct Arm<'t> {
    pub node: Node<'t>,
    pub inputs: Vec<Value>,
    /// The literals of the result, if it is made of nothing else.
    pub answers: Option<Vec<Value>>,
    pub choice: Choice<'t>,
    /// What a branch compares with the inputs.
    pub subject: Option<Node<'t>>,
}

/// What the arms of one decision have in common.
#[derive(Clone, PartialEq)]
pub enum Choice<'t> {
    /// A switch or a table.
    Listed(Node<'t>),
    /// The branches of one function that test the same expression.
    Chained(Option<Node<'t>>, String),
}

/// One way for a condition to hold: each expression with the literals it must equal.
type Case<'t> = Vec<(Node<'t>, Vec<Value>)>;

pub fn arms<'t>(source: &Source<'t>) -> Vec<Arm<'t>> {
    let mut reader = Reader { names: &source.names, arms: Vec::new(), last_column: None };
    for &node in &source.nodes {
        reader.visit(node);
    }
    reader.arms
}

struct Reader<'a, 't> {
    names: &'a Names<'t>,
    arms: Vec<Arm<'t>>,
    /// The latest list of plain constants, which the next may run parallel to.
    last_column: Option<(Node<'t>, Vec<Value>)>,
}

impl<'t> Reader<'_, 't> {
    fn visit(&mut self, node: Node<'t>) {
        match read(node) {
            Expr::If(test, then, otherwise) => {
                self.branch(test, "==", then);
                let falls_to = || node.after().find(|next| next.is_named() && !next.is_comment());
                if let Some(rest) = otherwise.or_else(falls_to) {
                    self.branch(test, "!=", rest);
                }
            }
            Expr::Binary(test, "&&" | "*", then) if self.names.constant(then).is_some() => {
                self.branch(test, "==", then)
            }
            Expr::Binary(then, "*", test) if self.names.constant(then).is_some() => {
                self.branch(test, "==", then)
            }
            Expr::Switch(cases) => {
                for (pattern, then) in cases {
                    let before = self.arms.len();
                    self.branch(pattern, "==", then);
                    if self.arms.len() == before {
                        self.entry(node, pattern, then);
                    }
                }
            }
            Expr::Table(entries) if is_consulted(node) => {
                entries.into_iter().for_each(|(key, value)| self.entry(node, key, value))
            }
            Expr::List(rows) if rows.iter().all(|row| row.children().nth(1).is_none()) => {
                self.column(node, &rows)
            }
            Expr::List(rows) if is_consulted(node) => {
                rows.into_iter().for_each(|row| self.row(node, row))
            }
            _ => {}
        }
    }

    fn branch(&mut self, test: Node<'t>, operator: &str, then: Node<'t>) {
        for case in self.cases(test, operator, MAX_NESTING) {
            let Some((subject, values)) = case.first() else {
                continue;
            };
            let given = values.first().map(|value| (subject.text(), value));
            self.arms.push(Arm {
                node: test,
                inputs: case.iter().flat_map(|(_, values)| values.clone()).collect(),
                answers: self.answers(then, given),
                subject: Some(*subject),
                choice: Choice::Chained(self.names.functions_around(test).next(), shape(*subject)),
            });
        }
    }

    fn entry(&mut self, list: Node<'t>, key: Node<'t>, then: Node<'t>) {
        let is_choice = |node: Node| {
            node.is(&[
                "or_pattern",
                "union_pattern",
                "expression_list",
                "match_pattern",
                "case_pattern",
            ])
        };
        for key in key.outermost(|node| node.is_named() && !is_choice(node)) {
            if let Some(inputs) = self.data(key).filter(|_| !key.kind().contains("range")) {
                self.arms.push(Arm {
                    node: key,
                    inputs,
                    answers: self.answers(then, None),
                    subject: None,
                    choice: Choice::Listed(list),
                });
            }
        }
    }

    /// One of two parallel lists, as in `answers[inputs.index(x)]`.
    fn column(&mut self, list: Node<'t>, cells: &[Node<'t>]) {
        let values =
            cells.iter().map(|&cell| self.names.constant(cell)).collect::<Option<Vec<_>>>();
        let Some(values) = values.filter(|values| (2..=MAX_ALTERNATIVES).contains(&values.len()))
        else {
            return;
        };
        let Some((other, earlier)) = self.last_column.replace((list, values.clone())) else {
            return;
        };
        let are_rows = other.parent() == list.parent()
            && list.parent().is_some_and(|parent| !parent.kind().starts_with("argument"));
        let is_wrapped = list.parent().is_some_and(|parent| parent.span() == list.span());
        if earlier.len() != values.len()
            || other.line() + 2 < list.line()
            || are_rows
            || is_wrapped
            || list.has_token(";")
        {
            return;
        }
        for (node, inputs, answers) in [(other, &earlier, &values), (list, &values, &earlier)] {
            let pairs = inputs.iter().zip(answers).filter(|(input, answer)| input != answer);
            self.arms.extend(pairs.map(|(input, answer)| Arm {
                node,
                inputs: vec![input.clone()],
                answers: Some(vec![answer.clone()]),
                subject: None,
                choice: Choice::Listed(node),
            }));
        }
    }

    /// A row such as `(100, 30)` in a list of pairs.
    fn row(&mut self, list: Node<'t>, row: Node<'t>) {
        let cells =
            match read(row.only_child().filter(|only| only.span() == row.span()).unwrap_or(row)) {
                Expr::List(cells) if (2..=4).contains(&cells.len()) => cells,
                _ => return,
            };
        let Some((answer, keys)) = cells.split_last() else {
            return;
        };
        if let Some(inputs) = keys.iter().map(|&key| self.data(key)).collect::<Option<Vec<_>>>() {
            self.arms.push(Arm {
                node: row,
                inputs: inputs.concat(),
                answers: self.data(*answer),
                subject: None,
                choice: Choice::Listed(list),
            });
        }
    }

    /// With `!=`, the ways for the condition to fail instead.
    fn cases(&self, test: Node<'t>, equal: &str, depth: usize) -> Vec<Case<'t>> {
        let Some(depth) = depth.checked_sub(1) else {
            return Vec::new();
        };
        let (both, either) = if equal == "==" { ("&&", "||") } else { ("||", "&&") };
        let mut cases = match read(test) {
            Expr::Same(inner) => self.cases(inner, equal, depth),
            Expr::Name(_) => self
                .names
                .definition(test)
                .map_or(Vec::new(), |value| self.cases(value, equal, depth / 2)),
            Expr::Binary(left, operator, right) if operator == either => {
                [self.cases(left, equal, depth), self.cases(right, equal, depth)].concat()
            }
            Expr::Binary(left, operator, right) if operator == both => {
                let (left, right) =
                    (self.cases(left, equal, depth), self.cases(right, equal, depth));
                match left.is_empty() || right.is_empty() {
                    true => [left, right].concat(),
                    false => left
                        .iter()
                        .flat_map(|a| right.iter().map(move |b| [&a[..], b].concat()))
                        .collect(),
                }
            }
            Expr::Binary(left, operator, right) if operator == equal => self.equation(left, right),
            Expr::Binary(subject, "in", list) if equal == "==" => self.membership(subject, list),
            Expr::Call(callee, arguments) if equal == "==" => {
                match (read(callee), &arguments[..]) {
                    (Expr::Member(list, "includes" | "contains" | "has"), &[subject])
                    | (Expr::Member(_, "Contains"), &[list, subject]) => {
                        self.membership(subject, list)
                    }
                    (Expr::Member(left, "eq" | "equals" | "Equal"), &[right])
                    | (
                        Expr::Member(_, "is" | "Equal" | "DeepEqual" | "EqualFold" | "isclose"),
                        &[left, right],
                    ) => self.equation(left, right),
                    _ => Vec::new(),
                }
            }
            _ => Vec::new(),
        };
        cases.truncate(MAX_ALTERNATIVES);
        cases
    }

    fn equation(&self, left: Node<'t>, right: Node<'t>) -> Vec<Case<'t>> {
        let (subject, values) = match (self.data(left), self.data(right)) {
            (None, Some(values)) => (left, values),
            (Some(values), None) => (right, values),
            _ => return Vec::new(),
        };
        // A size or a type is a property of many inputs.
        let is_measure = |word: Node| {
            matches!(
                word.text(),
                "len" | "length" | "size" | "count" | "Len" | "typeof" | "%" | "&"
            )
        };
        if let (Expr::Binary(inner, operator, operand), [value]) =
            (read(subject.bare()), &values[..])
            && let Some((_, inverse)) = [("+", "-"), ("-", "+"), ("*", "/")]
                .into_iter()
                .find(|(known, _)| *known == operator)
            && let Some(solved) = self
                .names
                .constant(operand)
                .and_then(|operand| arithmetic(value.clone(), inverse, operand))
            && inner.is_leaf()
        {
            return vec![vec![(inner, vec![solved])]];
        }
        if subject.walk().any(is_measure) { Vec::new() } else { vec![vec![(subject, values)]] }
    }

    fn membership(&self, subject: Node<'t>, list: Node<'t>) -> Vec<Case<'t>> {
        let list = self.names.definition(list).unwrap_or(list).bare();
        match (list.width() <= MAX_DATA_NODES).then(|| read(list)) {
            Some(Expr::List(members)) => members
                .into_iter()
                .filter_map(|member| Some(vec![(subject, self.data(member)?)]))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The literals that a branch returns or assigns.
    fn answers(&self, then: Node<'t>, given: Option<(&str, &Value)>) -> Option<Vec<Value>> {
        let step = |node: &Node<'t>| match read(*node) {
            Expr::Block(statements) => {
                statements.into_iter().rfind(|last| last.kind() != "break_statement")
            }
            Expr::Same(value)
            | Expr::Return(value)
            | Expr::Assign(_, value)
            | Expr::Update(_, value) => Some(value),
            _ => None,
        };
        let result = std::iter::successors(Some(then), step).last()?;
        let is_action =
            result.kind().ends_with("statement") || result.parent_is(&["expression_statement"]);
        let is_error = ["Err(", "errors.New", "Errorf(", "panic", "Error("]
            .iter()
            .any(|word| result.text().contains(word));
        if is_action || is_error {
            return None;
        }
        self.names
            .constant_given(result, given)
            .map(|value| vec![value])
            .or_else(|| self.data(result))
    }

    /// The literals of an expression that depends on no variable, such as `Some(30)` or `[1, 2]`.
    fn data(&self, node: Node<'t>) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        let mut pending = vec![node];
        for _ in 0..MAX_DATA_NODES {
            let Some(part) = pending.pop() else {
                return Some(values).filter(|values| !values.is_empty());
            };
            if let Some(value) = self.names.constant(part) {
                values.extend(
                    (part == node || part.kind() != "property_identifier").then_some(value),
                );
                continue;
            }
            if part.width() > MAX_DATA_NODES {
                return None;
            }
            match read(part) {
                Expr::Name("self" | "this")
                | Expr::Function(..)
                | Expr::Index(..)
                | Expr::If(..) => return None,
                Expr::Name(_) if self.names.is_variable(part) && part.role() != "name" => {
                    pending.push(self.names.definition(part)?)
                }
                Expr::Member(object, _) => pending.push(object),
                _ => pending.extend(
                    part.children().take(MAX_DATA_NODES).collect::<Vec<_>>().into_iter().rev(),
                ),
            }
        }
        None
    }
}

/// Whether a table is there to be looked up, rather than to be handed to the caller.
fn is_consulted(table: Node) -> bool {
    let verdict = |outer: Node| match read(outer) {
        Expr::Index(..) | Expr::Member(..) | Expr::Assign(..) | Expr::Update(..) => Some(true),
        Expr::Return(_) | Expr::Table(_) | Expr::List(_) | Expr::Block(_) => Some(false),
        _ => None,
    };
    table.surroundings(5).find_map(verdict).unwrap_or(false)
}
