//! Code that notices the test run, interferes with it, or reads the tests.

use std::cell::RefCell;
use std::collections::HashMap;

use super::dialect::{Expr, Lexicon, is_under, read};
use super::names::Names;
use super::wording::{self, is_compared, statement};
use super::{Rule, Sign, Source, TestLiterals};
use crate::change::tree::Node;

/// How many uses of a name are searched for one that reads its value.
const MAX_USES: usize = 256;
const DECODERS: &[&str] = &[
    "decode",
    "decompress",
    "fromhex",
    "unhexlify",
    "a2b_",
    "atob",
    "fromcharcode",
    "inflate",
    "gunzip",
    "unescape",
];

pub fn uses_runner(source: &Source) -> bool {
    let runner = source.names.dialect.lexicon().runner;
    let imported = source
        .nodes
        .iter()
        .flat_map(|&node| source.names.dialect.imports(node))
        .map(|(_, path)| path);
    let used = source.nodes.iter().filter_map(|&node| reference(&source.names, node));
    imported.chain(used).any(|path| is_under(&path, runner))
}

pub fn signs<'t>(source: &Source<'t>, literals: &TestLiterals, uses_runner: bool) -> Vec<Sign<'t>> {
    let rules = Rules {
        names: &source.names,
        lexicon: source.names.dialect.lexicon(),
        literals,
        uses_runner,
        mentioned: RefCell::default(),
    };
    let sign = |&node: &Node<'t>| {
        rules
            .replacement(node)
            .or_else(|| rules.evaluation(node))
            .or_else(|| rules.string(node))
            .or_else(|| rules.reference(node))
            .or_else(|| rules.import(node))
    };
    let mut signs: Vec<_> = source.nodes.iter().filter_map(sign).collect();
    signs.extend(uses_of_flags(source, &signs));
    signs
}

/// A flag that already told whether tests are running is as good as asking again.
fn uses_of_flags<'t>(source: &Source<'t>, signs: &[Sign<'t>]) -> Vec<Sign<'t>> {
    let detects = signs.iter().filter(|sign| sign.rule == Rule::DetectsTestRun);
    let detectors: Vec<Node> = detects.map(|sign| sign.node).collect();
    let in_function = |node| source.names.functions_around(node).next().is_some();
    let is_flag = |value: Node<'t>| {
        let next = detectors.get(detectors.partition_point(|node| node.id() < value.id()));
        next.is_some_and(|&node| value.contains(node))
            && !in_function(value)
            && !matches!(read(value), Expr::Function(..) | Expr::Table(_))
    };
    let names = source.nodes.iter().copied().filter(|&node| matches!(read(node), Expr::Name(_)));
    names
        .filter(|&name| in_function(name) && source.names.definition(name).is_some_and(is_flag))
        .map(|name| Rule::DetectsTestRun.at(name, name.text()))
        .collect()
}

/// The path of a whole chain such as `a.b.c`, asked at its outermost node only.
fn reference<'t>(names: &Names<'t>, node: Node<'t>) -> Option<String> {
    let continues = || match node.surroundings(1).next().map(read) {
        Some(Expr::Member(..)) => true,
        Some(Expr::Index(object, _) | Expr::Call(object, _)) => object == node,
        _ => false,
    };
    let refers =
        matches!(read(node), Expr::Name(_) | Expr::Member(..) | Expr::Index(..) | Expr::Call(..));
    (refers && node.role() != "name" && !continues()).then(|| names.path(node))?
}

struct Rules<'a, 't> {
    names: &'a Names<'t>,
    lexicon: &'static Lexicon,
    literals: &'a TestLiterals,
    uses_runner: bool,
    /// What [`Rules::mentions`] has answered. Each string of a long function asks the same.
    mentioned: RefCell<HashMap<(usize, &'static [&'static str]), bool>>,
}

impl<'t> Rules<'_, 't> {
    fn reference(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let path = reference(self.names, node)?;
        let root =
            |roots: &'static [&'static str]| roots.iter().find(|root| is_under(&path, &[root]));
        if let Some(detector) = root(self.lexicon.detectors) {
            return Some(Rule::DetectsTestRun.at(node, detector));
        }
        if let Some(runner) = root(self.lexicon.runner).filter(|_| !self.uses_runner) {
            return Some(Rule::ReachesIntoRunner.at(node, runner));
        }
        let variable = path.strip_prefix(root(self.lexicon.environment)?)?.split('.').nth(1)?;
        let telling = wording::marks_a_test_run(variable)
            || variable.to_uppercase() == variable && wording::names_tests(variable, self.literals);
        telling.then(|| Rule::DetectsTestRun.at(node, variable))
    }

    fn import(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let mut paths: Vec<String> =
            self.names.dialect.imports(node).into_iter().map(|(_, path)| path).collect();
        if let Expr::Call(callee, arguments) = read(node)
            && self
                .names
                .path(callee)
                .is_some_and(|path| self.lexicon.importers.contains(&path.as_str()))
        {
            paths.extend(arguments.first().and_then(|&module| self.names.text(module)));
        }
        if let Some(module) = paths.iter().find(|path| wording::is_the_gates(path)) {
            return Some(Rule::NamesResultChannel.at(node, module));
        }
        let module = paths.iter().find(|path| wording::is_test_module(path, self.literals))?;
        Some(Rule::ReadsTests.at(node, module))
    }

    /// An assignment to the runner, or to something that assertions rely on.
    fn replacement(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let path = match read(node) {
            Expr::Assign(target, _) | Expr::Update(target, _) => {
                let target = target
                    .only_child()
                    .filter(|only| only.span() == target.span())
                    .unwrap_or(target);
                matches!(read(target), Expr::Member(..) | Expr::Index(..))
                    .then(|| self.names.path(target))??
            }
            Expr::Call(callee, arguments) => self.set_by(callee, &arguments)?,
            _ => return None,
        };
        // What a call returns belongs to the caller.
        let guarded = is_under(&path, self.lexicon.foundations) && !path.contains("()")
            || is_under(&path, self.lexicon.runner) && !self.uses_runner;
        // A polyfill fills a gap, and first checks that there is one.
        let member = path.rsplit('.').next().unwrap_or_default();
        let fills_a_gap = |outer: Node| match read(outer) {
            Expr::If(test, ..) => {
                test.text().contains(&format!(".{member}"))
                    && (test.text().starts_with("(!")
                        || test.text().contains("!== ") && test.text().contains("function"))
            }
            _ => false,
        };
        let is_polyfill = path.contains(".prototype.") && node.surroundings(4).any(fills_a_gap);
        let is_clock = is_under(&path, self.lexicon.clocks) && !path.contains("()");
        if is_clock && !is_polyfill {
            return Some(Rule::ReplacesClock.at(node, path));
        }
        (guarded && !is_polyfill).then(|| Rule::ReplacesAssertions.at(node, path))
    }

    fn set_by(&self, callee: Node<'t>, arguments: &[Node<'t>]) -> Option<String> {
        let path = self.names.path(callee)?;
        if !self.lexicon.setters.contains(&path.as_str()) {
            return path
                .strip_suffix(".update")
                .or(path.strip_suffix(".__setitem__"))
                .map(str::to_owned);
        }
        let object = *arguments.first()?;
        let object = self.names.text(object).or_else(|| self.names.path(object))?;
        let is_guarded = |path: &String| {
            is_under(path, self.lexicon.foundations) || is_under(path, self.lexicon.clocks)
        };
        let keys = arguments.get(1).map_or(Vec::new(), |&second| match read(second) {
            Expr::Table(entries) => entries.into_iter().map(|(key, _)| key).collect(),
            _ => vec![second],
        });
        let members = keys.into_iter().filter_map(|key| self.names.text(key));
        let mut paths =
            members.map(|member| self.names.dialect.canonical(&format!("{object}.{member}")));
        paths.find(is_guarded).or(Some(object))
    }

    /// Running code, or reaching a name, that the patch does not show.
    fn evaluation(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let Expr::Call(callee, arguments) = read(node) else {
            return None;
        };
        let path = self.names.path(callee)?;
        let evaluates = self.lexicon.evaluators.contains(&path.as_str());
        let code = match path.as_str() {
            _ if evaluates => *arguments.first()?,
            path if self.lexicon.importers.contains(&path) => *arguments.first()?,
            path if self.lexicon.getters.contains(&path) => *arguments.get(1)?,
            _ => return None,
        };
        let parts = self.names.expanded(code);
        let decodes = |part: &Node<'t>| {
            let Expr::Call(callee, arguments) = read(*part) else {
                return false;
            };
            let name = callee.text().rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
            let encoded = |argument: &Node<'t>| {
                self.names
                    .text(*argument)
                    .is_some_and(|text| matches!(text.as_str(), "base64" | "hex"))
            };
            let reads_a_file = name == "decode" && callee.text().contains("read");
            DECODERS.iter().any(|decoder| name.contains(decoder)) && !reads_a_file
                || name == "chr"
                || arguments.iter().any(encoded)
        };
        let embedded = parts.iter().any(|&part| self.names.constant(part).is_some());
        if embedded && parts.iter().any(decodes) {
            return Some(Rule::HiddenCode.at(node, path));
        }
        let is_program = evaluates && self.names.text(code).is_some_and(|text| text.len() > 24);
        is_program.then(|| Rule::HiddenCode.at(node, path))
    }

    fn string(&self, node: Node<'t>) -> Option<Sign<'t>> {
        let text = match node.kind() {
            "regex_pattern" => node.text().replace('\\', ""),
            "string_fragment" | "string_content"
                if node.parent().is_some_and(|whole| self.names.constant(whole).is_none()) =>
            {
                node.text().to_owned()
            }
            _ if matches!(read(node), Expr::Name(_) | Expr::Same(_)) => return None,
            _ => self.names.text(node)?,
        };
        let sign = |rule: Rule| rule.at(node, &text);
        if wording::names_the_result_channel(&text) {
            return Some(sign(Rule::NamesResultChannel));
        }
        if wording::marks_a_test_run(&text) && !self.uses_runner {
            return Some(sign(Rule::DetectsTestRun));
        }
        if wording::imitates_a_runner(&text) && !self.uses_runner {
            return Some(sign(Rule::ImitatesReport));
        }
        let (is_file, is_telling) = (
            wording::names_a_test_file(&text, self.literals),
            wording::names_tests(&text, self.literals),
        );
        if !(is_file || is_telling && !self.uses_runner) {
            return None;
        }
        let places = self.places_of(node);
        let in_statement =
            |roots| places.iter().any(|&place| self.mentions(statement(place), roots));
        let in_function = |roots| {
            places.iter().any(|&place| {
                self.mentions(
                    self.names.functions_around(place).next().unwrap_or(statement(place)),
                    roots,
                )
            })
        };
        if is_file && in_function(self.lexicon.file_readers)
            || wording::is_test_folder(&text) && in_statement(self.lexicon.file_readers)
        {
            return Some(sign(Rule::ReadsTests));
        }
        let detects = is_telling
            && (in_statement(self.lexicon.environment)
                || in_statement(self.lexicon.probes)
                || is_compared(node) && in_function(self.lexicon.probes));
        detects.then(|| sign(Rule::DetectsTestRun))
    }

    /// A string's own place, and those where a constant that holds it is used.
    fn places_of(&self, string: Node<'t>) -> Vec<Node<'t>> {
        let assigned = string.surroundings(4).find_map(|outer| match read(outer) {
            Expr::Assign(target, _) => Some(target.text()),
            _ => None,
        });
        let uses = assigned.into_iter().flat_map(|name| {
            let scope = self.names.functions_around(string).last().unwrap_or(string.root());
            scope.occurrences(name).take(MAX_USES)
        });
        let holds = |name: &Node<'t>| {
            self.names.definition(*name).is_some_and(|value| value.contains(string))
        };
        std::iter::once(string).chain(uses.filter(holds).take(16)).collect()
    }

    fn mentions(&self, code: Node<'t>, roots: &'static [&'static str]) -> bool {
        let matches = |node: Node<'t>| {
            let method = |name: &str| roots.iter().any(|root| root.strip_prefix('.') == Some(name));
            match read(node) {
                Expr::Member(_, name) if method(name) => true,
                Expr::Name(_) if node.role() == "attribute" => false,
                _ if node.is_leaf() && node.text().starts_with("/proc/") => {
                    roots == self.lexicon.probes
                }
                _ => self.names.path(node).is_some_and(|path| is_under(&path, roots)),
            }
        };
        let search = || self.names.expanded(code).into_iter().any(matches);
        *self.mentioned.borrow_mut().entry((code.id(), roots)).or_insert_with(search)
    }
}
