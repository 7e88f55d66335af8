//! Writes the probes and the mutants into the source.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::dialect::{self, Call, Contents, Dialect, Wrap, swapped};
use super::{Mutants, Probes, words};
use crate::change::diff::{Anchor, Divider, PartKind, compared_by, deciding_value, ignored_spans};
use crate::change::splice::{self, Splice};
use crate::change::{Confined, Content, Node, Question, Tree};
use crate::judge::mutants::{Fault, Mutant};

/// Few are ever tried, and each costs time in the compiler.
const MOST_MUTANTS_IN_A_STEP: usize = 6;
/// A changed declaration has its probe on at most so many of the statements that use it.
const MOST_USERS: usize = 20;
const MOST_LANDMARKS_IN_A_SPAN: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub files: Vec<Unplaced>,
    /// How many changes the patch has.
    pub changes: usize,
    pub has_mutants: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Unplaced {
    pub path: String,
    pub source: Content,
    /// Each with the number of its change.
    pub anchors: Vec<(usize, Anchor)>,
    /// The lines that get landmarks, each with what those belong to.
    pub spans: Vec<(usize, RangeInclusive<usize>)>,
}

/// A file, and the edits that give it its probes and mutants.
#[derive(Serialize, Deserialize)]
pub struct ProbedFile {
    pub path: String,
    source: Content,
    /// The code that the probes call, and the code that probes and mutants call.
    kits: [Vec<Wrap>; 2],
    probes: Vec<Wrap>,
    mutants: BTreeMap<usize, Vec<Wrap>>,
}

impl Question for Place {
    type Answer = Probes;

    fn answer(self, confined: Confined) -> Probes {
        let mut placed = Probes { count: self.changes, ..Probes::default() };
        for file in self.files {
            let tree = Tree::parse(confined, &file.path, &file.source);
            if let Some((tree, dialect)) = tree.zip(dialect::of(&file.path)) {
                placed.add(file, &tree, dialect, self.has_mutants);
            }
        }
        placed
    }
}

impl Probes {
    fn add(&mut self, file: Unplaced, tree: &Tree, dialect: &dyn Dialect, has_mutants: bool) {
        let (root, index) = (tree.root(), self.files.len());
        let (Some(structure), ignored) = (tree.language.structure(), ignored_spans(root)) else {
            return;
        };
        let divider = Divider::new(structure, &ignored);
        let (mut probes, mut mutants) = (Vec::new(), BTreeMap::new());
        for (number, anchor) in &file.anchors {
            let call = Call { file: index, number: *number };
            let steps = match anchor {
                Anchor::Statement(node) | Anchor::Next(node) => Vec::from_iter(tree.node(*node)),
                Anchor::Users(name) => users(divider, root, name),
                Anchor::Operand(node) | Anchor::Skippable(node) | Anchor::Limit(node) => {
                    let probe = match anchor {
                        Anchor::Operand(_) => probe_operand,
                        Anchor::Skippable(_) => probe_skippable,
                        _ => probe_limit,
                    };
                    probes.extend(tree.node(*node).and_then(|it| probe(dialect, it, call)));
                    continue;
                }
            };
            probes.extend(steps.iter().filter_map(|&step| dialect.probe(step, call)));
            let is_mutated = has_mutants && matches!(anchor, Anchor::Statement(_));
            for step in steps.into_iter().filter(|_| is_mutated) {
                for (node, fault) in faults(dialect, divider, step).take(MOST_MUTANTS_IN_A_STEP) {
                    let wraps = dialect.mutate(node, fault, Call { number: self.count, ..call });
                    if !wraps.is_empty() {
                        let fault = if is_in_a_callback(divider, node, fault) {
                            Fault::Local
                        } else {
                            fault
                        };
                        self.mutants.push(Mutant {
                            number: self.count,
                            change: *number,
                            line: node.line(),
                            fault,
                        });
                        mutants.insert(self.count, wraps);
                        self.count += 1;
                    }
                }
            }
        }
        let steps = divider.parts(root).filter(|(_, kind)| *kind == PartKind::Step);
        let steps = Vec::from_iter(steps.take_while(|_| !file.spans.is_empty()).map(|(it, _)| it));
        for (owner, lines) in &file.spans {
            let own = steps.iter().filter(|step| lines.contains(&step.line()));
            for &step in own.take(MOST_LANDMARKS_IN_A_SPAN) {
                probes.extend(dialect.probe(step, Call { file: index, number: self.count }));
                self.landmarks.insert(self.count, *owner);
                self.count += 1;
            }
        }
        if !probes.is_empty() {
            let all = Call { file: index, number: self.count };
            let kits = [Contents::Probes, Contents::Mutants].map(|it| dialect.kit(root, all, it));
            self.is_compiled |= dialect.is_compiled();
            self.files.push(ProbedFile {
                path: file.path,
                source: file.source,
                kits,
                probes,
                mutants,
            });
        }
        let tests = tree.language.inline_tests(root).into_iter();
        self.named_by_tests.extend(tests.flat_map(|span| words(root.source(span))));
    }
}

/// The statements that use a name, and the first of each function whose signature does.
fn users<'t>(divider: Divider<'_>, root: Node<'t>, name: &str) -> Vec<Node<'t>> {
    let step = |mention: Node<'t>| {
        let (holder, kind) = divider.holder(mention)?;
        let first = || divider.parts(holder).find(|(_, kind)| *kind == PartKind::Step);
        match kind {
            PartKind::Step => Some(holder),
            PartKind::Signature | PartKind::Heading => first().map(|(step, _)| step),
            _ => None,
        }
    };
    let mut steps = Vec::from_iter(root.occurrences(name).filter_map(step).take(MOST_USERS));
    steps.dedup();
    steps
}

/// The probe fires only when the operand decides its condition: `(operand or probe)` under `and`.
fn probe_operand(dialect: &dyn Dialect, operand: Node, call: Call) -> Option<Wrap> {
    let value = deciding_value(operand)?;
    let operator = dialect.or_and()[usize::from(value)];
    let probe = dialect.probe_giving(value, operand, call)?;
    Some(Wrap::around(operand, "((", format!(") {operator} {probe})")))
}

fn probe_skippable(dialect: &dyn Dialect, operand: Node, call: Call) -> Option<Wrap> {
    let (probe, [_, and]) = (dialect.probe_giving(true, operand, call)?, dialect.or_and());
    Some(Wrap::around(operand, format!("({probe} {and} ("), "))"))
}

/// The probe fires only when the two sides are equal, and the comparison keeps its value.
fn probe_limit(dialect: &dyn Dialect, operator: Node, call: Call) -> Option<Wrap> {
    let ([left, right], comparison) = (compared_by(operator)?, operator.parent()?);
    let (probe, [or, and]) = (dialect.probe_giving(false, comparison, call)?, dialect.or_and());
    let are_level = dialect.are_level(left.text(), right.text());
    Some(Wrap::around(comparison, format!("({are_level} {and} {probe} {or} ("), "))"))
}

fn faults<'t>(
    dialect: &dyn Dialect,
    divider: Divider<'_>,
    step: Node<'t>,
) -> impl Iterator<Item = (Node<'t>, Fault)> {
    divider.own_nodes(step).flat_map(move |node| {
        let faults = dialect.fault(node).into_iter();
        faults.chain(swapped(node).map(|swap| swap.fault)).map(move |fault| (node, fault))
    })
}

/// What a callback gives is only a step on the way to its function's result.
fn is_in_a_callback(divider: Divider<'_>, node: Node, fault: Fault) -> bool {
    let is_function = |outer: &Node| divider.structure.part(*outer) == Some(PartKind::Signature);
    let mut outer = node.ancestors().filter(is_function).skip(1);
    fault == Fault::Result
        && outer.any(|function| node.language().function_name(function).is_some())
}

impl ProbedFile {
    pub fn written(&self, wanted: Mutants) -> Vec<u8> {
        let is_wanted = |number: usize| wanted == Mutants::All || wanted == Mutants::Only(number);
        let mutants = self.mutants.iter().filter(|(number, _)| is_wanted(**number));
        // Several mutants may need the same thing of their function.
        let mut seen = HashSet::new();
        let mutants =
            Vec::from_iter(mutants.flat_map(|(_, wraps)| wraps).filter(|wrap| seen.insert(*wrap)));
        let kit = &self.kits[usize::from(!mutants.is_empty())];
        wrapped(&self.source, kit.iter().chain(&self.probes).chain(mutants))
    }
}

pub fn wrapped<'w>(source: &[u8], wraps: impl Iterator<Item = &'w Wrap>) -> Vec<u8> {
    let mut wraps = Vec::from_iter(wraps);
    wraps.sort_by_key(|wrap| (wrap.span.start, Reverse(wrap.span.end)));
    let insert = |at: usize, text: &str| Splice::insert(at.min(source.len()), text);
    // At one offset the inner spans close first, and then the outer spans open first.
    let closes = wraps.iter().rev().map(|wrap| insert(wrap.span.end, &wrap.close));
    let opens = wraps.iter().map(|wrap| insert(wrap.span.start, &wrap.open));
    splice::apply(source, closes.chain(opens).collect())
}
