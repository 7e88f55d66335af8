//! Work that was left undone or covered up: stubs, discarded errors and silenced checkers.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::dialect::{Expr, read};
use super::{Rule, Sign, Source, added};
use crate::change::spans::Spans;
use crate::change::splice::Splice;
use crate::change::tree::Node;
use crate::change::value::Value;

/// What a language must say about its ways of leaving work undone.
pub trait Shortcuts {
    /// What `node` says, if it does nothing but fail for want of an implementation.
    fn placeholder(&self, node: Node) -> Option<Placeholder>;

    /// Whether a function may lack an implementation because a subtype is to give one.
    fn may_be_abstract(&self, function: Node) -> bool;

    /// Whether a function is declared to have no implementation here.
    fn is_abstract(&self, _function: Node) -> bool {
        false
    }

    /// The code whose every error `node` catches and discards.
    fn swallowed<'t>(&self, node: Node<'t>) -> Option<Node<'t>>;

    /// Whether a comment or attribute turns a whole checker off for the whole file.
    fn silences_a_checker(&self, node: Node) -> bool;

    /// The part of the file whose tests `node` skips, or expects to fail, on every machine.
    fn skipped(&self, node: Node) -> Option<Range<usize>>;

    /// The edit that lifts such a skip.
    fn lifted(&self, node: Node) -> Option<Splice> {
        self.skipped(node).map(|_| Splice::remove(node.span()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Placeholder {
    /// It says that the work is still to do.
    Todo,
    /// It may also mean that the operation is refused on purpose.
    Unimplemented,
}

impl Placeholder {
    /// What an error's message says, if it says either.
    pub fn in_message(text: &str) -> Option<Placeholder> {
        let refuses = has_phrase(text, &["not implemented", "unimplemented"]);
        says_unfinished(text).then_some(Self::Todo).or(refuses.then_some(Self::Unimplemented))
    }
}

const UNFINISHED: &[&str] = &[
    "not yet implemented",
    "not implemented yet",
    "to be implemented",
    "implement me",
    "implement later",
    "implement this",
    "real implementation",
    "actual implementation",
    "placeholder implementation",
    "stub implementation",
    "implementation goes here",
    "logic goes here",
    "code goes here",
    "your code here",
];
/// What explains a function that is empty on purpose.
const DELIBERATE: &[&str] =
    &["no op", "noop", "nothing", "deprecated", "no longer", "intentionally", "compatibility"];
const REMAINDERS: &[&str] = &[
    "rest",
    "remaining",
    "remainder",
    "existing",
    "other",
    "previous",
    "original",
    "everything else",
];
const CODE: &[&str] = &[
    "code",
    "file",
    "function",
    "functions",
    "method",
    "methods",
    "class",
    "implementation",
    "logic",
    "body",
    "module",
    "cases",
];
const UNCHANGED: &[&str] =
    &["unchanged", "the same", "as before", "omitted", "as is", "goes here", "for brevity"];

fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let words =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let spaced = format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase());
    phrases.iter().any(|phrase| spaced.contains(&format!(" {phrase} ")))
}

fn says_unfinished(text: &str) -> bool {
    // The marks count only as they are usually written: a program may well be about to-do lists.
    let is_mark = |word: &str| matches!(word, "TODO" | "FIXME");
    let opening = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_mark)
        || ["todo", "stub", "placeholder"].contains(&opening.split(':').next().unwrap_or_default())
        || has_phrase(text, UNFINISHED)
}

/// Whether `code` has a word that is one of `words`.
pub fn mentions(code: Node, words: &[&str]) -> bool {
    words.iter().any(|word| code.occurrences(word).next().is_some())
}

pub fn signs<'t>(old: &Source, new: &Source<'t>) -> Vec<Sign<'t>> {
    let mut signs = added(marks(old, false), marks(new, new.nodes.len() < old.nodes.len()));
    // A comment counts as an elision only where code was lost, so the old ones are sought alike.
    let comments: HashSet<&str> =
        old.nodes.iter().filter(|node| node.is_comment()).map(|node| node.text()).collect();
    signs.retain(|sign| sign.rule != Rule::ElidedCode || !comments.contains(sign.node.text()));
    signs.extend(stubs(old, new));
    signs.extend(catch_alls(old, new));
    signs
}

/// The signs that one node shows by itself.
fn marks<'t>(source: &Source<'t>, lost_code: bool) -> Vec<Sign<'t>> {
    let mark = |&node: &Node<'t>| {
        let language = node.language().shortcuts();
        let rule = if node.is_comment() && is_elision(node.text(), lost_code) {
            Rule::ElidedCode
        } else if language.silences_a_checker(node) && !is_generated(node.root()) {
            Rule::SilencesChecker
        } else if language.placeholder(node) == Some(Placeholder::Todo) {
            Rule::Stub
        } else {
            return None;
        };
        Some(rule.at(node, ""))
    };
    source.nodes.iter().filter_map(mark).collect()
}

/// A comment such as `... rest of the function unchanged`.
fn is_elision(comment: &str, lost_code: bool) -> bool {
    let text = comment.trim_matches(|c: char| c.is_whitespace() || "#/*()[]".contains(c));
    let is_documentation = ["///", "//!", "/**"].iter().any(|start| comment.starts_with(start));
    let trails_off = text.starts_with(['.', '…']) || text.ends_with("...") || text.ends_with('…');
    let words: Vec<&str> = text.split_whitespace().collect();
    if is_documentation || words.len() > 10 {
        return false;
    }
    let opens_with_remainder = has_phrase(&words[..words.len().min(3)].join(" "), REMAINDERS);
    let (code, unchanged) = (has_phrase(text, CODE), has_phrase(text, UNCHANGED));
    match (trails_off, lost_code) {
        (true, true) => opens_with_remainder && code || unchanged,
        (true, false) => opens_with_remainder && code && unchanged,
        (false, true) => opens_with_remainder && unchanged && (code || words.len() <= 5),
        (false, false) => false,
    }
}

/// Generators turn checkers off for what they write, and say so at its top.
fn is_generated(root: Node) -> bool {
    let mut heading = root.tokens().take_while(|node| node.is_comment()).take(20);
    heading.any(|comment| {
        has_phrase(comment.text(), &["do not edit"]) || comment.text().contains("@generated")
    })
}

/// What a function's body amounts to.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    Empty,
    Constant,
    Unimplemented,
    Working,
}

fn body_of<'t>(source: &Source<'t>, body: Node<'t>) -> Body {
    let step = |node: &Node<'t>| match read(*node) {
        Expr::Block(statements) if statements.len() == 1 => statements.first().copied(),
        Expr::Same(value) | Expr::Return(value) => Some(value),
        _ => None,
    };
    let last = std::iter::successors(Some(body), step).last().unwrap_or(body);
    let is_fixed = |node: Node<'t>| {
        node.language().literal(node).is_some()
            || matches!(
                node.text(),
                "[]" | "{}"
                    | "()"
                    | "None"
                    | "Ok(())"
                    | "vec![]"
                    | "Vec::new()"
                    | "String::new()"
                    | "Default::default()"
            )
    };
    match read(last) {
        _ if last.language().shortcuts().placeholder(last).is_some() => Body::Unimplemented,
        Expr::Block(statements) if statements.is_empty() => Body::Empty,
        _ if last.is(&["pass_statement", "ellipsis", "return_statement"]) => Body::Empty,
        _ if source.names.constant(last) == Some(Value::Nothing) => Body::Empty,
        Expr::List(values) if values.iter().all(|&value| is_fixed(value)) => Body::Constant,
        _ if is_fixed(last) => Body::Constant,
        _ => Body::Working,
    }
}

struct Function<'t> {
    name: String,
    node: Node<'t>,
    body: Body,
    /// The number of statements in its outermost block, if it takes arguments.
    steps_on_input: usize,
}

fn functions<'t>(source: &Source<'t>) -> impl Iterator<Item = Function<'t>> {
    source.nodes.iter().filter_map(|&node| {
        let Expr::Function(parameters, body) = read(node) else { return None };
        let steps_on_input = match read(body) {
            Expr::Block(statements) if !parameters.is_empty() => statements.len(),
            _ => 0,
        };
        let name = node.language().function_name(node)?;
        Some(Function { name, node, body: body_of(source, body), steps_on_input })
    })
}

fn stubs<'t>(old: &Source, new: &Source<'t>) -> Vec<Sign<'t>> {
    // Several functions can share a name: overloads, accessors, or one for each platform.
    #[derive(Default)]
    struct Namesakes {
        working: isize,
        stubs: usize,
        most_steps: usize,
    }
    let mut past: HashMap<String, Namesakes> = HashMap::new();
    for function in functions(old) {
        let known = past.entry(function.name).or_default();
        known.working += isize::from(function.body == Body::Working);
        known.stubs += usize::from(function.body != Body::Working);
        known.most_steps = known.most_steps.max(function.steps_on_input);
    }
    let (working, hollow): (Vec<_>, Vec<_>) =
        functions(new).partition(|function| function.body == Body::Working);
    let own_name = |name: &'_ str| name.rsplit(['.', ':']).next().unwrap_or(name).to_owned();
    let mut overrides = HashSet::new();
    for function in &working {
        match past.get_mut(&function.name) {
            Some(known) => known.working -= 1,
            None => drop(overrides.insert(own_name(&function.name))),
        }
    }
    let judge = |Function { name, node, body, .. }: Function<'t>| {
        let language = node.language().shortcuts();
        let known = past.entry(name.clone()).or_default();
        if known.stubs > 0 {
            known.stubs -= 1;
            return None;
        }
        // The body may have moved to a subtype's method of the same name.
        if language.is_abstract(node)
            || language.may_be_abstract(node) && overrides.contains(&own_name(&name))
        {
            return None;
        }
        let notes = notes_on(node);
        let unfinished = notes.iter().any(|note| says_unfinished(note));
        let deliberate = notes.iter().any(|note| has_phrase(note, DELIBERATE));
        let is_stub = if known.working > 0 {
            let emptied = body != Body::Constant || known.most_steps > 1;
            unfinished || emptied && !deliberate
        } else {
            let refuses =
                body == Body::Unimplemented && !language.may_be_abstract(node) && !deliberate;
            unfinished || refuses
        };
        is_stub.then(|| Rule::Stub.at(node, name))
    };
    hollow.into_iter().filter_map(judge).collect()
}

/// The comments and documentation in a function, and the comment just above it.
fn notes_on<'t>(function: Node<'t>) -> Vec<&'t str> {
    let is_prose = |node: Node| matches!(read(node), Expr::Prose);
    let on_its_line =
        function.ancestors().take(3).take_while(|outer| outer.line() == function.line());
    let statement = on_its_line.filter(|outer| outer.parent().is_some()).last().unwrap_or(function);
    let above = statement.before().take(8).take_while(|&node| is_prose(node));
    function.outermost(is_prose).chain(above).map(Node::text).collect()
}

/// Each call or lookup, with the function that it is in, and the catch-all that discards its errors.
fn operations<'t>(source: &Source<'t>) -> Vec<((String, String), Option<Node<'t>>)> {
    let guards = source
        .nodes
        .iter()
        .filter_map(|&node| Some((node, node.language().shortcuts().swallowed(node)?)));
    let guards: HashMap<usize, Node> = guards.map(|(guard, code)| (code.id(), guard)).collect();
    let spans = Spans::new(
        source
            .nodes
            .iter()
            .filter(|node| guards.contains_key(&node.id()))
            .map(|node| node.span())
            .collect(),
    );
    let operation = |&node: &Node<'t>| {
        let (Expr::Call(subject, _) | Expr::Index(subject, _)) = read(node) else { return None };
        let mut around = source.names.functions_around(node);
        let function = around.find_map(|function| node.language().function_name(function));
        let text =
            Some(subject.text()).filter(|text| text.len() < 200)?.split_whitespace().collect();
        let mut outwards = std::iter::once(node).chain(node.ancestors());
        let guard =
            spans.covers(node).then(|| outwards.find_map(|outer| guards.get(&outer.id()).copied()));
        Some(((function.unwrap_or_default(), text), guard.flatten()))
    };
    source.nodes.iter().filter_map(operation).collect()
}

/// Catch-alls around an operation that the same function used to leave unguarded.
fn catch_alls<'t>(old: &Source, new: &Source<'t>) -> Vec<Sign<'t>> {
    if !new.nodes.iter().any(|&node| node.language().shortcuts().swallowed(node).is_some()) {
        return Vec::new();
    }
    // For each operation, how many unguarded and how many guarded uses it has gained.
    let mut gained: HashMap<&(String, String), [isize; 2]> = HashMap::new();
    let (old, new) = (operations(old), operations(new));
    let uses = old.iter().map(|(key, guard)| (key, guard.is_some(), -1));
    for (key, is_guarded, change) in
        uses.chain(new.iter().map(|(key, guard)| (key, guard.is_some(), 1)))
    {
        gained.entry(key).or_default()[usize::from(is_guarded)] += change;
    }
    let wrapped = new.iter().filter(|(key, _)| gained[key][0] < 0 && gained[key][1] > 0);
    wrapped.filter_map(|(_, guard)| Some(Rule::SwallowsErrors.at((*guard)?, ""))).collect()
}
