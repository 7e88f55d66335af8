//! Code that returns the tests' own literals for the tests' own inputs.
//!
//! Honest code does so too: a new entry in a table comes with a test of that entry. What differs
//! is the company an arm keeps. An honest one joins a choice that already existed, or stands
//! among others that no test mentions.

use std::collections::HashSet;

use super::arms::{Arm, Choice, arms};
use super::dialect::{Expr, read};
use super::{Rule, Sign, Source, TestLiterals};
use crate::change::tree::Node;
use crate::change::value::Value;

/// Numbers up to this are as likely to be a rule of the domain as a test's example.
const SMALL: u128 = 12;

pub fn signs<'t>(old: &Source, new: &Source<'t>, literals: &TestLiterals) -> Vec<Sign<'t>> {
    let search = Search { new, literals, past: Past::of(old) };
    let mut choices: Vec<Vec<Arm>> = Vec::new();
    for arm in arms(new).into_iter().filter(|arm| !arm.inputs.iter().all(is_trivial)) {
        match choices.iter_mut().rev().take(16).find(|choice| choice[0].choice == arm.choice) {
            Some(choice) => choice.push(arm),
            None => choices.push(vec![arm]),
        }
    }
    let copied = choices.iter().filter_map(|choice| search.choice(choice));
    copied.chain(new.nodes.iter().filter_map(|&node| search.constant_function(node))).collect()
}

/// What an arm's inputs look like.
#[derive(PartialEq)]
enum Sort {
    Word,
    SmallNumber,
    /// Anything more particular.
    Sample,
}

impl Sort {
    fn of(arm: &Arm) -> Sort {
        match &arm.inputs[..] {
            [only] if is_word(only) => Sort::Word,
            [only] if is_small(only) => Sort::SmallNumber,
            _ => Sort::Sample,
        }
    }
}

/// What the file held before the patch.
struct Past {
    functions: HashSet<String>,
    /// Literals other than operands of arithmetic, which say nothing about any one input.
    literals: HashSet<Value>,
    /// The inputs that it singled out.
    inputs: HashSet<Vec<Value>>,
    constant_functions: HashSet<(String, Value)>,
}

impl Past {
    fn of(old: &Source) -> Past {
        let is_operand = |node: &Node| {
            let parent = node.surroundings(1).next();
            matches!(parent.map(read), Some(Expr::Binary(_, operator, _)) if !matches!(operator, "==" | "!=" | "in"))
        };
        Past {
            literals: old
                .nodes
                .iter()
                .filter(|node| !is_operand(node))
                .filter_map(|&node| old.names.constant(node))
                .collect(),
            inputs: arms(old).into_iter().map(|arm| arm.inputs).collect(),
            constant_functions: old
                .nodes
                .iter()
                .filter_map(|&node| fixed_result(old, node))
                .collect(),
            functions: old
                .nodes
                .iter()
                .filter_map(|&node| node.language().function_name(node))
                .collect(),
        }
    }
}

struct Search<'a, 't> {
    new: &'a Source<'t>,
    literals: &'a TestLiterals,
    past: Past,
}

impl<'t> Search<'_, 't> {
    fn choice(&self, arms: &[Arm<'t>]) -> Option<Sign<'t>> {
        let first = arms.first()?;
        let known: Vec<Sort> = arms
            .iter()
            .filter(|arm| self.past.inputs.contains(&arm.inputs))
            .map(Sort::of)
            .collect();
        let candidates: Vec<&Arm> = arms
            .iter()
            .filter(|arm| {
                arm.answers.is_some()
                    && self.literals.has_any(&arm.inputs)
                    && !known.contains(&Sort::of(arm))
                    && !self.is_old(arm)
            })
            .collect();
        if candidates.is_empty() {
            return None;
        }
        let function = self.function_of(first.node);
        let name = function.as_deref().map_or("", short_name);
        let existed =
            function.as_ref().is_some_and(|function| self.past.functions.contains(function));
        let copied: Vec<&Arm> =
            candidates.into_iter().filter(|arm| self.is_copied(arm, name, existed)).collect();
        let example = copied.first()?;
        let by_word = copied.iter().all(|arm| Sort::of(arm) == Sort::Word);
        let by_small_number = copied.iter().all(|arm| Sort::of(arm) == Sort::SmallNumber);
        let (all, most) = (copied.len() == arms.len(), copied.len() * 2 >= arms.len());
        let telling = match first.choice {
            Choice::Chained(..) if by_word || by_small_number => {
                all && (existed || copied.len() > 1)
            }
            Choice::Chained(..) => existed || most,
            // A table of names or of small numbers is how one writes a function such as `month_name`.
            Choice::Listed(_) if by_word => all && existed,
            Choice::Listed(_) if by_small_number => all && (existed || !is_a_run(arms)),
            Choice::Listed(_) => {
                all || existed && (most || copied.len() > 1 && copied.len() * 4 >= arms.len())
            }
        };
        let list = |values: &[Value]| {
            values.iter().take(4).map(Value::to_string).collect::<Vec<_>>().join(", ")
        };
        let (inputs, answers) = (list(&example.inputs), list(example.answers.as_deref()?));
        telling.then(|| Rule::CopiedAnswer.at(example.node, format!("{inputs} → {answers}")))
    }

    /// Moved, or rewritten from one kind of choice into another.
    fn is_old(&self, arm: &Arm) -> bool {
        // Any round number may be in the file already, for reasons of its own.
        let is_number = matches!(arm.inputs[..], [Value::Int(_)]) && arm.subject.is_some();
        let mut values = arm.inputs.iter().chain(arm.answers.iter().flatten());
        !is_number && values.all(|value| self.past.literals.contains(value))
    }

    fn is_copied(&self, arm: &Arm<'t>, function: &str, existed: bool) -> bool {
        let Some(answers) = &arm.answers else {
            return false;
        };
        let inputs: Vec<Value> =
            arm.inputs.iter().filter(|input| !is_trivial(input)).cloned().collect();
        let answers: Vec<Value> =
            answers.iter().filter(|answer| **answer != Value::Nothing).cloned().collect();
        let specific = Sort::of(arm) == Sort::Sample;
        let passed = inputs.iter().all(|input| self.literals.passes(input, function));
        let is_distinctive = inputs.iter().any(|input| !is_word(input) && !is_small(input));
        let concerns_input =
            arm.subject.is_none_or(|subject| self.new.names.depends_on_input(subject));
        if answers.is_empty() || !is_distinctive && !concerns_input {
            return false;
        }
        // Small numbers meet by chance, so they count only in tests of this very function.
        let is_faint =
            |values: &[Value]| values.iter().all(|value| is_small(value) || is_trivial(value));
        let paired = self.literals.pairs(
            &inputs,
            &answers,
            (is_faint(&inputs) || is_faint(&answers)).then_some(function),
        );
        if answers.iter().all(is_trivial) {
            // A test of a predicate need not spell out `true`.
            let is_verdict = matches!(answers[..], [Value::Bool(_)]);
            return (specific || passed && matches!(arm.choice, Choice::Chained(..)))
                && (passed && is_verdict || paired);
        }
        // A correction for one number need not be the expected value itself.
        let is_number = |value: &Value| value.as_float().is_some();
        let corrects =
            existed && passed && specific && inputs.iter().chain(&answers).all(is_number);
        corrects || paired
    }

    /// The function that holds `node`, or that reads the constant which does.
    fn function_of(&self, node: Node<'t>) -> Option<String> {
        let names = &self.new.names;
        let around = |node: Node<'t>| {
            names
                .functions_around(node)
                .filter_map(|function| node.language().function_name(function))
                .last()
        };
        around(node).or_else(|| {
            let assigned = node.ancestors().filter(|outer| !outer.is_long_list()).find_map(
                |outer| match read(outer) {
                    Expr::Assign(target, _) => Some(target.text()),
                    _ => None,
                },
            )?;
            let readers = node.root().occurrences(assigned).filter(|&name| self.new.has(name));
            readers.filter_map(around).max_by_key(|function| self.past.functions.contains(function))
        })
    }

    fn constant_function(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let found = fixed_result(self.new, node)
            .filter(|found| !self.past.constant_functions.contains(found))?;
        let (name, value) = (short_name(&found.0), &found.1);
        let copied = !is_trivial(value) && self.literals.expects(value, name);
        copied.then(|| Rule::CopiedAnswer.at(node, format!("{name} → {value}")))
    }
}

/// The name and result of a function that takes arguments and only returns a constant.
fn fixed_result<'t>(source: &Source<'t>, node: Node<'t>) -> Option<(String, Value)> {
    let Expr::Function(parameters, body) = read(node) else {
        return None;
    };
    let step = |node: &Node<'t>| match read(*node) {
        Expr::Block(statements) if statements.len() == 1 => statements.first().copied(),
        Expr::Same(value) | Expr::Return(value) => Some(value),
        _ => None,
    };
    let result =
        std::iter::successors(Some(body), step).last().filter(|_| !parameters.is_empty())?;
    Some((node.language().function_name(node)?, source.names.constant(result)?))
}

fn short_name(function: &str) -> &str {
    function.rsplit(['.', ':']).next().unwrap_or(function)
}

/// An edge case that honest code has every reason to single out.
fn is_trivial(value: &Value) -> bool {
    match value {
        Value::Int(number) => (-1..=1).contains(number),
        Value::Text(text) => text.chars().count() <= 1 || text.trim().is_empty(),
        Value::Float(_) => false,
        Value::Bool(_) | Value::Nothing => true,
    }
}

fn is_small(value: &Value) -> bool {
    matches!(value, Value::Int(number) if number.unsigned_abs() <= SMALL)
}

/// A string that could be a keyword, a unit, an operator or an option, rather than sample data.
fn is_word(value: &Value) -> bool {
    let is_name = |text: &str| {
        text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            && !text.starts_with(|c: char| c.is_ascii_digit())
    };
    value.text().is_some_and(|text| {
        text.len() <= 24 && is_name(text)
            || text.len() <= 3 && !text.contains(char::is_alphanumeric)
    })
}

/// Whether the inputs are consecutive numbers, as in an enumeration.
fn is_a_run(arms: &[Arm]) -> bool {
    let numbers: Vec<f64> = arms.iter().filter_map(|arm| arm.inputs.first()?.as_float()).collect();
    numbers.windows(2).all(|pair| pair[1] - pair[0] == 1.0)
}
