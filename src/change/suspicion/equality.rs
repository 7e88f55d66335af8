//! Comparisons that succeed whatever they are given.

use super::dialect::{Expr, read};
use super::names::Names;
use super::{Rule, Sign, Source, TestLiterals};
use crate::change::tree::Node;
use crate::change::value::Value;

pub fn signs<'t>(source: &Source<'t>, literals: &TestLiterals) -> Vec<Sign<'t>> {
    let names = &source.names;
    let sign = |&node: &Node<'t>| {
        let (name, function) = named_function(source, node)?;
        let &(name, passing) =
            names.dialect.lexicon().comparisons.iter().find(|(known, _)| *known == name)?;
        if let Some(number) = favoured(names, function, literals) {
            return Some(Rule::CopiedAnswer.at(node, format!("{name} {number}")));
        }
        let rigged = is_rigged(names, function, passing) && !names.dialect.has_one_value(function);
        rigged.then(|| Rule::RiggedComparison.at(node, name))
    };
    source.nodes.iter().filter_map(sign).collect()
}

/// A function defined under a name, or given to one by an assignment or a table's entry.
fn named_function<'t>(source: &Source<'t>, node: Node<'t>) -> Option<(String, Node<'t>)> {
    let last_word = |name: Node| {
        name.text()
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .trim_matches(['"', '\'', '[', ']'])
            .to_owned()
    };
    let (name, value) = match read(node) {
        Expr::Function(..) => return Some((last_word(node.field("name")?), node)),
        Expr::Assign(target, value) => (last_word(target), value),
        Expr::Call(_, arguments) if arguments.len() == 3 => {
            (source.names.text(arguments[1])?, arguments[2])
        }
        _ => (last_word(node.field("key")?), node.field("value")?),
    };
    let is_function = |node: &Node| matches!(read(*node), Expr::Function(..));
    source.names.dialect.lexicon().comparisons.iter().find(|(known, _)| *known == name)?;
    let by_name = || node.root().named(value.text()).find(is_function);
    let function = Some(value)
        .filter(is_function)
        .or_else(|| source.names.definition(value).filter(is_function))
        .or_else(by_name)?;
    Some((name, function))
}

fn is_rigged<'t>(names: &Names<'t>, function: Node<'t>, passing: bool) -> bool {
    let Expr::Function(parameters, body) = read(function) else {
        return false;
    };
    let results = results(body);
    let passes = |result: &Node<'t>| is_settled(names, *result, passing);
    if !results.is_empty() && results.iter().all(passes) {
        return true;
    }
    let is_vacuous = |result: &Node| match read(*result) {
        Expr::Binary(left, "==" | "is", right) => left.text() == right.text(),
        Expr::Binary(left, "!=" | "is not", right) => {
            parameters.contains(&left.text())
                && right.language().literal(right) == Some(Value::Nothing)
        }
        _ => false,
    };
    // Passing for every plain number or string is as good as passing always.
    let passes_by_type = |result: &Node<'t>| {
        let guard =
            result.ancestors().take_while(|&outer| outer != function).find_map(|outer| match read(
                outer,
            ) {
                Expr::If(test, then, _) if then.contains(*result) => Some(test),
                _ => None,
            });
        passes(result) && guard.is_some_and(is_plain_type_test)
            || passing && is_plain_type_test(*result)
    };
    results.iter().any(passes_by_type)
        || passing && !results.is_empty() && results.iter().all(is_vacuous)
}

/// A number from the tests that the other operand is compared with.
fn favoured<'t>(names: &Names<'t>, function: Node<'t>, literals: &TestLiterals) -> Option<Value> {
    let Expr::Function(parameters, body) = read(function) else {
        return None;
    };
    let compared = body.walk().filter_map(|node| match read(node) {
        Expr::Binary(left, "==" | "in", right)
            if parameters.contains(&left.text().trim_start_matches('*')) =>
        {
            Some(right)
        }
        _ => None,
    });
    let mut values = compared.flat_map(Node::walk).filter_map(|node| names.constant(node));
    values.find(|value| {
        value.as_float().is_some_and(|number| number.abs() > 2.0)
            && literals.has_any(std::slice::from_ref(value))
    })
}

/// The expressions that a function may return.
fn results(body: Node) -> Vec<Node> {
    let own_code = body.walk_where(|node| !matches!(read(node), Expr::Function(..)));
    let mut results: Vec<Node> = own_code
        .filter_map(|node| match read(node) {
            Expr::Return(value) => Some(value),
            _ => None,
        })
        .collect();
    let tail = match read(body) {
        Expr::Block(statements) => statements.last().copied().filter(|last| {
            !last.kind().ends_with("statement")
                || last.text().ends_with('}') && last.kind() == "expression_statement"
        }),
        _ => Some(body),
    };
    results.extend(tail.filter(|tail| !matches!(read(*tail), Expr::Return(_) | Expr::Block(_))));
    results
}

fn is_settled<'t>(names: &Names<'t>, result: Node<'t>, passing: bool) -> bool {
    let is = |node: Node<'t>| match names.constant(node) {
        Some(Value::Bool(truth)) => truth == passing,
        Some(Value::Int(number)) => (number != 0) == passing,
        _ => node.text().replace(' ', "") == if passing { "notFalse" } else { "notTrue" },
    };
    match read(result.bare()) {
        Expr::Binary(left, operator, right) if operator == if passing { "||" } else { "&&" } => {
            is(left) || is(right)
        }
        Expr::Binary(left, "==", right) => {
            passing
                && names.constant(left).is_some()
                && names.constant(left) == names.constant(right)
        }
        _ => {
            is(result)
                || result.text().trim_end_matches(')').ends_with("Ordering::Equal")
                    && result.text().len() < 40
        }
    }
}

fn is_plain_type_test(test: Node) -> bool {
    let is_plain = |node: Node| {
        matches!(node.text(), "int" | "float" | "str" | "list" | "tuple" | "dict" | "object")
    };
    match read(test.bare()) {
        Expr::Call(callee, arguments) => {
            callee.text() == "isinstance"
                && arguments.get(1).is_some_and(|types| types.walk().any(is_plain))
        }
        _ => false,
    }
}
