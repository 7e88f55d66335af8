//! Numbers the probes and the mutants, and writes them into the source.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changed::{Changed, changed, own_nodes};
use super::dialect::{self, Call, Contents, Dialect, Part, Wrap, swapped};
use super::{Probes, words};
use crate::judge::coverage::{Obstacle, Site, Unprobed};
use crate::judge::mutants::{Fault, Mutant};
use crate::syntax::splice::{self, Splice};
use crate::syntax::{Confined, Content, Node, Question, Tree};

/// Few are ever tried, and each costs time in the compiler.
const MOST_MUTANTS_IN_A_STEP: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Place(pub Vec<Versions>);

#[derive(Serialize, Deserialize)]
pub struct Versions {
    pub path: String,
    /// The one that gets the probes.
    pub own: Content,
    pub other: Content,
}

/// A file that has probes.
struct Probed<'t> {
    versions: &'t Versions,
    dialect: &'static dyn Dialect,
    root: Node<'t>,
    /// Each with the number of its probe.
    steps: Vec<(Changed<'t>, usize)>,
    probes: Vec<Wrap>,
}

impl Question for Place {
    type Answer = Probes;

    fn answer(self, confined: Confined) -> Probes {
        let mut placed = Probes::default();
        let trees: Vec<_> =
            self.0.iter().map(|file| Tree::parse(confined, &file.path, &file.own)).collect();
        let mut files = Vec::new();
        for (versions, tree) in self.0.iter().zip(&trees) {
            match placed.probe(versions, tree.as_ref(), files.len()) {
                Some(file) if file.probes.is_empty() => {}
                Some(file) => files.push(file),
                None => placed
                    .unprobed
                    .push(Unprobed { path: (&versions.path).into(), why: Obstacle::Limit }),
            }
        }
        for (index, file) in files.iter_mut().enumerate() {
            placed.probe_entries(file, index);
            placed.is_compiled |= file.dialect.is_compiled();
            placed.named_by_tests.extend(named_by_inline_tests(file.root));
        }
        for (index, file) in files.iter().enumerate() {
            let mutants = placed.mutate(file, index);
            let all = Call { file: index, number: placed.count() };
            placed.with_probes.push(file.written(&[], all, Contents::Probes));
            placed.with_mutants.push(file.written(&mutants, all, Contents::Mutants));
        }
        placed
    }
}

impl Probes {
    /// `None` if the file cannot be read.
    fn probe<'t>(
        &mut self,
        versions: &'t Versions,
        tree: Option<&'t Tree>,
        file: usize,
    ) -> Option<Probed<'t>> {
        let (path, root) = (&versions.path, tree?.root());
        let (dialect, other) =
            (dialect::of(path)?, Tree::parse(root.confined(), path, &versions.other)?);
        let mut probed = Probed { versions, dialect, root, steps: Vec::new(), probes: Vec::new() };
        for step in changed(dialect, root, other.root()) {
            let (number, line) = (self.sites.len(), step.node.line());
            let probe = || dialect.probe(step.node, Call { file, number });
            match (step.part == Part::Step).then(probe).flatten() {
                Some(probe) => {
                    probed.probes.push(probe);
                    let function = step.function.clone();
                    self.sites.push(Site { path: path.into(), line, function, entry: None });
                    probed.steps.push((step, number));
                }
                None => {
                    let why = Obstacle::Compiler { line: step.owner.map_or(line, Node::line) };
                    self.unprobed.push(Unprobed { path: path.into(), why });
                }
            }
        }
        self.unprobed.dedup();
        Some(probed)
    }

    /// A function's first step has a probe even if it is as it was.
    fn probe_entries(&mut self, probed: &mut Probed<'_>, file: usize) {
        let dialect = probed.dialect;
        let mut numbers: HashMap<usize, usize> =
            probed.steps.iter().map(|(step, site)| (step.node.id(), *site)).collect();
        for (step, site) in &probed.steps {
            let Some(first) = step.owner.and_then(|owner| first_step(dialect, owner)) else {
                continue;
            };
            let number = *numbers.entry(first.id()).or_insert_with(|| {
                let number = self.count();
                self.entries += 1;
                probed.probes.extend(dialect.probe(first, Call { file, number }));
                number
            });
            self.sites[*site].entry = Some(number);
        }
    }

    fn mutate(&mut self, probed: &Probed<'_>, file: usize) -> Vec<Wrap> {
        let (dialect, mut all) = (probed.dialect, Vec::new());
        for (step, site) in probed.steps.iter().filter(|(step, _)| !step.is_stand_in) {
            let faults = own_nodes(dialect, step.node).flat_map(|node| {
                let faults = dialect.fault(node).into_iter();
                faults.chain(swapped(node).map(|swap| swap.fault)).map(move |fault| (node, fault))
            });
            for (node, fault) in faults.take(MOST_MUTANTS_IN_A_STEP) {
                let number = self.count();
                let wraps = dialect.mutate(node, fault, Call { file, number });
                let is_function = |outer: &Node| dialect.part(*outer) == Some(Part::Function);
                let fault = match fault {
                    // What a callback gives is only a step on the way to its function's result.
                    Fault::Result if node.ancestors().find(is_function) != step.owner => {
                        Fault::Local
                    }
                    fault => fault,
                };
                let mutant = Mutant { site: *site, line: node.line(), fault };
                self.mutants.extend((!wraps.is_empty()).then_some(mutant));
                all.extend(wraps);
            }
        }
        // Several mutants may need the same thing of their function.
        let mut seen = HashSet::new();
        all.retain(|wrap| seen.insert(wrap.clone()));
        all
    }
}

impl Probed<'_> {
    fn written(&self, mutants: &[Wrap], all: Call, contents: Contents) -> (PathBuf, Content) {
        let kit = self.dialect.kit(self.root, all, contents);
        let wraps = [&kit, &self.probes, mutants].concat();
        ((&self.versions.path).into(), Content::new(wrapped(&self.versions.own, wraps)))
    }
}

fn first_step<'t>(dialect: &dyn Dialect, function: Node<'t>) -> Option<Node<'t>> {
    let is_own = |node: Node| {
        node == function
            || !dialect.is_annotation(node) && dialect.part(node) != Some(Part::Function)
    };
    let mut nodes = function.field("body")?.walk_where(is_own);
    nodes.find(|&node| is_own(node) && dialect.part(node) == Some(Part::Step))
}

fn named_by_inline_tests(root: Node) -> impl Iterator<Item = String> {
    let tests = root.language().inline_tests(root).into_iter();
    tests.flat_map(move |span| words(root.source(span)))
}

fn wrapped(source: &[u8], mut wraps: Vec<Wrap>) -> Vec<u8> {
    wraps.sort_by_key(|wrap| (wrap.span.start, Reverse(wrap.span.end)));
    let insert = |at: usize, text: &str| Splice::insert(at.min(source.len()), text);
    // At one offset the inner spans close first, and then the outer spans open first.
    let closes = wraps.iter().rev().map(|wrap| insert(wrap.span.end, &wrap.close));
    let opens = wraps.iter().map(|wrap| insert(wrap.span.start, &wrap.open));
    splice::apply(source, closes.chain(opens).collect())
}
