//! Divides a file into its functions, so that two versions show which of those changed.
//!
//! Only a change inside a function is confined to the tests that enter it. Anything else may act
//! when the file is loaded, apart from a new import or a new plain function.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::dialect::{self, Call, Contents, Dialect};
use super::placing::wrapped;
use crate::change::diff::{Divider, PartKind, Usage, hashed, ignored_spans};
use crate::change::{self, Confined, Content, Node, Question, Tree};

#[derive(Serialize, Deserialize)]
pub struct Outline {
    /// What stands outside all else, in order. Each imported name is one of its own.
    statements: Vec<Statement>,
    /// In order, so each is followed by those inside it.
    functions: Vec<Function>,
}

#[derive(Serialize, Deserialize)]
struct Statement {
    /// Of its text, without that of its functions.
    digest: u64,
    functions: Range<usize>,
    /// The name that it gives, if it does nothing else.
    name: Option<String>,
    /// The places where that name is used.
    users: Vec<Place>,
}

#[derive(Serialize, Deserialize)]
struct Function {
    /// Of its text, without that of the functions inside it.
    digest: u64,
    /// The index after the last function inside it.
    end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Place {
    Statement(usize),
    Function(usize),
}

impl Outline {
    /// `None` if the file cannot be read whole.
    pub fn of(path: &str, source: &[u8]) -> Option<Self> {
        Self::read(path, source, None).map(|(outline, _)| outline)
    }

    /// Also gives the source with a probe at the start of each function, numbered from `first`.
    pub fn with_probes(path: &str, source: &[u8], first: Call) -> Option<(Self, Content)> {
        Self::read(path, source, Some((first.file, first.number)))
    }

    fn read(path: &str, source: &[u8], first: Option<(usize, usize)>) -> Option<(Self, Content)> {
        dialect::of(path)?;
        change::ask(Read { path: path.into(), source: Content::new(source), first }).ok()?
    }

    pub fn count(&self) -> usize {
        self.functions.len()
    }

    /// The functions that may behave differently in `new`. `None` if other code may too.
    pub fn changed_in(&self, new: &Self) -> Option<Vec<usize>> {
        let names = BTreeSet::from_iter(self.statements.iter().filter_map(|it| it.name.as_ref()));
        let (mut old, mut pairs) = (self.statements.iter().peekable(), Vec::new());
        // A new name may hide a built-in one, or one that another module gave.
        let mut rebound = BTreeSet::new();
        for (at, statement) in new.statements.iter().enumerate() {
            match old.next_if(|old| old.digest == statement.digest) {
                Some(old) => pairs.push((at, old, statement)),
                None if names.contains(statement.name.as_ref()?) => return None,
                None => rebound.extend(statement.users.iter().copied()),
            }
        }
        if old.next().is_some() || pairs.iter().any(|it| rebound.contains(&Place::Statement(it.0)))
        {
            return None;
        }
        let mut changed = Vec::new();
        for (_, old, statement) in pairs {
            let (mut was, mut now) = (old.functions.start, statement.functions.start);
            while was < old.functions.end {
                let (before, after) = (&self.functions[was], new.functions.get(now)?);
                if before.digest == after.digest && !rebound.contains(&Place::Function(now)) {
                    (was, now) = (was + 1, now + 1);
                } else {
                    changed.extend(was..before.end);
                    (was, now) = (before.end, after.end);
                }
            }
        }
        Some(changed)
    }
}

#[derive(Serialize, Deserialize)]
struct Read {
    path: String,
    source: Content,
    /// The file's number and that of its first probe, if it is to have any.
    first: Option<(usize, usize)>,
}

impl Question for Read {
    type Answer = Option<(Outline, Content)>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let (tree, dialect) =
            (Tree::parse(confined, &self.path, &self.source)?, dialect::of(&self.path)?);
        let root = Some(tree.root()).filter(|root| !root.walk().any(Node::is_broken))?;
        let ignored = ignored_spans(root);
        let divider = Divider::new(tree.language.structure()?, &ignored);
        let entries = Entries::of(root, divider, dialect);
        let mut outline = entries.outline(divider);
        let Some((file, first)) = self.first else {
            entries.find_users(&mut outline, divider);
            return Some((outline, Content::default()));
        };
        let call = |at: usize| Call { file, number: first + at };
        let kit = dialect.kit(root, call(entries.all.len()), Contents::Probes);
        let probes = entries.all.iter().enumerate();
        let probes = Vec::from_iter(probes.filter_map(|(at, it)| dialect.probe(it.1, call(at))));
        Some((outline, Content::new(wrapped(&self.source, kit.iter().chain(&probes)))))
    }
}

/// The functions of a file that can take a probe.
struct Entries<'t> {
    root: Node<'t>,
    /// For each, the text that matters only to its callers, and its first step.
    all: Vec<(Range<usize>, Node<'t>)>,
}

impl<'t> Entries<'t> {
    fn of(root: Node<'t>, divider: Divider<'_>, dialect: &dyn Dialect) -> Self {
        // Each function that is open, with its body until its first step is found.
        let (mut open, mut all) = (Vec::<(Node, Option<Node>)>::new(), Vec::new());
        for (node, kind) in divider.parts(root) {
            while open.pop_if(|(function, _)| !function.contains(node)).is_some() {}
            if kind == PartKind::Signature {
                open.push((node, node.field("body")));
            } else if let Some((function, body)) = open.last_mut()
                && let Some(body) = body.take_if(|it| kind == PartKind::Step && it.contains(node))
                && dialect.probe(node, Call { file: 0, number: 0 }).is_some()
            {
                // A framework may read the parameters of a function that it never calls.
                let is_plain = !divider.structure.is_metadata(*function);
                let first = function.field("parameters").filter(|_| is_plain).unwrap_or(body);
                all.push((first.span().start..function.span().end, node));
            }
        }
        all.sort_by_key(|(span, _)| span.start);
        Self { root, all }
    }

    fn before(&self, offset: usize) -> usize {
        self.all.partition_point(|(span, _)| span.start < offset)
    }

    /// Of the text in `span`, without that of the functions from index `next` on.
    fn digest(&self, span: Range<usize>, mut next: usize) -> u64 {
        let (mut pieces, mut start) = (Vec::new(), span.start);
        while let Some((inner, _)) = self.all.get(next).filter(|it| it.0.start < span.end) {
            pieces.push(self.root.bytes(start..inner.start));
            (start, next) = (inner.end, self.before(inner.end).max(next + 1));
        }
        hashed((pieces, self.root.bytes(start..span.end)))
    }

    fn outline(&self, divider: Divider<'_>) -> Outline {
        let function = |(at, (span, _)): (usize, &(Range<usize>, _))| Function {
            digest: self.digest(span.clone(), at + 1),
            end: self.before(span.end).max(at + 1),
        };
        let statements = self.statements(divider).into_iter().map(|(_, statement)| statement);
        Outline {
            statements: statements.collect(),
            functions: self.all.iter().enumerate().map(function).collect(),
        }
    }

    /// Each with its node, unless it is an import or an export.
    fn statements(&self, divider: Divider<'_>) -> Vec<(Option<Node<'t>>, Statement)> {
        let (structure, mut all) = (divider.structure, Vec::new());
        let counts = |node: &Node| {
            node.is_named() && (!node.is_comment() || divider.holder(*node).is_some())
        };
        for node in self.root.tokens().filter(counts) {
            let (span, users) = (node.span(), Vec::new);
            let functions = self.before(span.start)..self.before(span.end);
            let listed = node.walk_where(|_| node.kind() == "import_declaration");
            let bindings = Vec::from_iter(listed.filter_map(|it| structure.bindings(it)).flatten());
            if bindings.is_empty() || !functions.is_empty() {
                let (digest, name) =
                    (self.digest(span, functions.start), plain_name(node, divider));
                all.push((Some(node), Statement { digest, functions, name, users: users() }));
                continue;
            }
            for binding in bindings {
                let digest = hashed((&binding.name, &binding.target, binding.is_export));
                let is_plain = binding.usage == Usage::Named && !binding.name.contains('*');
                let name = Some(binding.name).filter(|_| is_plain);
                all.push((None, Statement { digest, functions: 0..0, name, users: users() }));
            }
        }
        all
    }

    fn find_users(&self, outline: &mut Outline, divider: Divider<'_>) {
        let statements = self.statements(divider).into_iter().enumerate();
        let spans = Vec::from_iter(statements.filter_map(|(at, it)| Some((at, it.0?.span()))));
        let place = |word: Node| {
            let offset = word.span().start;
            let (at, _) = spans[..spans.partition_point(|(_, span)| span.start <= offset)]
                .last()
                .filter(|(_, span)| span.contains(&offset))?;
            let mut own = outline.statements[*at].functions.start..self.before(offset + 1);
            let function = own.rfind(|&it| self.all[it].0.contains(&offset));
            Some(function.map_or(Place::Statement(*at), Place::Function))
        };
        let users = |statement: &Statement| {
            let words = statement.name.iter().flat_map(|name| self.root.occurrences(name));
            Vec::from_iter(words.filter_map(place))
        };
        let users = Vec::from_iter(outline.statements.iter().map(users));
        outline.statements.iter_mut().zip(users).for_each(|(it, users)| it.users = users);
    }
}

/// The name of the function that a statement defines, if only code that names it will call it.
fn plain_name(statement: Node, divider: Divider<'_>) -> Option<String> {
    let inner = |node: &_| match Node::kind(*node) {
        "export_statement" => node.field("declaration"),
        "lexical_declaration" => node.only_child(),
        "variable_declarator" => node.field("value"),
        _ => None,
    };
    let function = std::iter::successors(Some(statement), inner).last()?;
    let name = function.language().function_name(function)?;
    let is_plain = divider.structure.usage(function) != Usage::Implicit && !name.contains('.');
    is_plain.then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PYTHON: &str = "import os\nLIMIT = 3\n\n\ndef one(x):\n    return len(x)\n\n\n\
        @route\ndef two(y):\n    def inner():\n        return 1\n    return inner\n\n\n\
        class Three:\n    size = abs(2)\n\n    def four(self):\n        return 4\n";
    const SCRIPT: &str = "import { a } from 'm';\nexport const one = (x) => x + 1;\n\
        app.get('/', (request) => { return a(request); });\n";
    const GO: &str =
        "package p\n\nimport (\n\t\"os\"\n)\n\nfunc One() string {\n\treturn os.Args[0]\n}\n";

    fn changed(path: &str, source: &str, old: &str, new: &str) -> Option<Vec<usize>> {
        assert!(source.contains(old), "{old}");
        let [before, after] = [source.into(), source.replacen(old, new, 1)]
            .map(|text: String| Outline::of(path, text.as_bytes()));
        before.unwrap().changed_in(&after?)
    }

    #[test]
    fn a_change_is_confined_to_the_functions_that_hold_it_or_use_a_new_name() {
        for (old, new, expected) in [
            ("len(x)", "len(x) + 1", &[0][..]),
            ("one(x)", "one(x, more=1)", &[0]),
            ("return 1", "return 2", &[2]),
            ("return inner", "return None", &[1, 2]),
            ("return 4", "return (lambda: 4)()", &[3]),
            ("import os", "# Why.\nimport os, sys", &[]),
            ("LIMIT = 3", "LIMIT = 3\ndef other(): return one([])", &[]),
            ("LIMIT = 3", "LIMIT = 3\ndef len(x): return 0", &[0]),
            ("import os", "import os\nfrom m import len", &[0]),
        ] {
            assert_eq!(changed("a.py", PYTHON, old, new).as_deref(), Some(expected), "{new}");
        }
        for (path, source, old, new, expected) in [
            ("a.ts", SCRIPT, "x + 1", "x + 2", &[0][..]),
            ("a.ts", SCRIPT, "a(request)", "a()", &[1]),
            ("a.ts", SCRIPT, "{ a } from 'm';", "{ a, b } from 'm';\nconst two = () => b;", &[]),
            (
                "a.go",
                GO,
                "os.Args[0]\n}",
                "two()\n}\n\n// Why.\nfunc two() string { return \"\" }",
                &[0],
            ),
            ("a.go", GO, "\"os\"", "\"fmt\"\n\t\"os\"", &[]),
        ] {
            assert_eq!(changed(path, source, old, new).as_deref(), Some(expected), "{new}");
        }
    }

    #[test]
    fn what_may_act_when_the_file_is_loaded_is_confined_to_nothing() {
        for (old, new) in [
            ("LIMIT = 3", "LIMIT = 4"),
            ("LIMIT = 3", "LIMIT = 3\nprint()"),
            ("LIMIT = 3", "LIMIT = 3\n@route\ndef other(): return 1"),
            ("LIMIT = 3", "LIMIT = 3\ndef abs(x): return 0"),
            ("LIMIT = 3", "LIMIT = 3\ndef __getattr__(name): return 0"),
            ("@route", "def one(x): return 0\n@route"),
            ("import os\n", ""),
            ("import os", "import os\nimport posix as os"),
            ("import os", "import os\nfrom m import *"),
            ("two(y)", "two(y: int)"),
            ("size = abs(2)", "size = abs(2)\n\n    def __len__(self):\n        return 0"),
            ("return 4", "return (4"),
        ] {
            assert_eq!(changed("a.py", PYTHON, old, new), None, "{new}");
        }
        for (path, source, old, new) in [
            ("a.ts", SCRIPT, "'/'", "'/all'"),
            ("a.ts", SCRIPT, "app.get", "import 'm';\napp.get"),
            ("a.ts", SCRIPT, "app.get", "const two = register(() => 1);\napp.get"),
            ("a.go", GO, "func One", "func init() { One() }\n\nfunc One"),
            ("a.go", GO, "package p", "//go:build linux\n\npackage p"),
        ] {
            assert_eq!(changed(path, source, old, new), None, "{new}");
        }
    }

    #[test]
    fn each_function_gets_one_probe_in_order() {
        let first = Call { file: 0, number: 7 };
        let (outline, probed) = Outline::with_probes("a.py", PYTHON.as_bytes(), first).unwrap();
        let probed = String::from_utf8_lossy(&probed);
        assert_eq!(outline.count(), 4);
        for probe in ["(7); return len", "(8); return inner", "(9); return 1", "(10); return 4"] {
            assert!(probed.contains(probe), "{probe}");
        }
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn no_edit_of_a_word_goes_unnoticed(at in 0..PYTHON.len(), letter in "[a-z0-9]") {
            prop_assume!(PYTHON.as_bytes()[at].is_ascii_alphanumeric());
            let edited = format!("{}{letter}{}", &PYTHON[..at], &PYTHON[at..]);
            prop_assert_ne!(changed("a.py", PYTHON, PYTHON, &edited), Some(Vec::new()));
        }
    }
}
