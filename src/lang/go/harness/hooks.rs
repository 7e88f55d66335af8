//! Makes a file tell the kit inside the tests of its tests, handlers, tokens, effects and fakes.
//!
//! Nothing here knows a type, so each hook goes by spelling, and keeps the type of what it wraps.

use serde::{Deserialize, Serialize};

use super::shapes::types_in;
use super::{fakes, is_test};
use crate::change::splice::{self, Splice};
use crate::change::{Confined, Content, Node, Question, Tree};
use crate::lang::go::FUNCTIONS;

/// The types of a handler's parameters. The kit has an adapter for each list.
const HANDLERS: [&[&str]; 4] = [
    &["http.ResponseWriter", "*http.Request"],
    &["*gin.Context"],
    &["echo.Context"],
    &["*echo.Context"],
];

/// Calls whose argument, at this place, goes through this function of the kit's.
const WATCHED: [(&str, usize, &str); 15] = [
    ("os.Getenv", 0, "Variable"),
    ("os.LookupEnv", 0, "Variable"),
    ("os.Create", 0, "File"),
    ("os.OpenFile", 0, "File"),
    ("os.WriteFile", 0, "File"),
    ("ioutil.WriteFile", 0, "File"),
    ("os.Remove", 0, "File"),
    ("os.Rename", 0, "File"),
    ("os.Rename", 1, "File"),
    (".SaveUploadedFile", 1, "File"),
    ("os.RemoveAll", 0, "Refuse"),
    ("exec.Command", 0, "Refuse"),
    ("exec.CommandContext", 1, "Refuse"),
    ("smtp.SendMail", 0, "Refuse"),
    ("smtp.Dial", 0, "Refuse"),
];

const SERVERS: [&str; 3] =
    ["httptest.NewServer", "httptest.NewTLSServer", "httptest.NewUnstartedServer"];
const SIGNING: &str = "SignedString";
const NANOSECONDS: &str = "time.Now().UnixNano";
/// How the name starts and ends of the function that tells a file's probes of the test.
const RENAME: [&str; 2] = ["invigilProbe", "_rename"];

/// Whether a source file is worth parsing.
pub fn may_need_hooks(text: &str) -> bool {
    let calls = WATCHED.iter().map(|(function, ..)| *function);
    let others = [SIGNING, NANOSECONDS, RENAME[0], "httptest."];
    HANDLERS.iter().map(|types| types[0]).chain(calls).chain(others).any(|it| text.contains(it))
}

#[derive(Serialize, Deserialize)]
pub struct Hook {
    /// The kit's import path.
    pub kit: String,
    pub path: String,
    pub content: Content,
}

impl Question for Hook {
    /// `None` if the file needs no hook.
    type Answer = Option<Content>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let tree = Tree::parse(confined, &self.path, &self.content)?;
        let (root, is_test) = (tree.root(), is_test(&self.path));
        let sends_requests = is_test || root.text().contains("\"net/http/httptest\"");
        let mut edits = Vec::new();
        let has_fakes = is_test || fakes::holds_fakes(&self.path);
        for node in root.walk() {
            edits.extend(has_fakes.then(|| fakes::tell(node)).flatten().into_iter().flatten());
            match node.kind() {
                // A handler in a test stands in for another service.
                _ if node.is(FUNCTIONS) && is_test => edits.extend(test(node)),
                _ if node.is(FUNCTIONS) => edits.extend(handler(node).into_iter().flatten()),
                "call_expression" => edits.extend(call(node, sends_requests)),
                _ => {}
            }
        }
        let names = root.children().map(|node| node.text_of("name"));
        let renames = names.filter(|it| it.starts_with(RENAME[0]) && it.ends_with(RENAME[1]));
        let mut added =
            String::from_iter(renames.map(|it| format!("\nvar _ = invigilInside.Probes({it})\n")));
        if is_test {
            added.push_str("\nvar _ = invigilInside.Begin()\n");
        }
        if edits.is_empty() && added.is_empty() {
            return None;
        }
        let clause = root.children().find(|node| node.kind() == "package_clause")?;
        let import = format!("; import invigilInside {:?}", self.kit);
        edits.push(Splice::insert(clause.span().end, import));
        edits.push(Splice::insert(self.content.len(), added));
        Some(Content::new(splice::apply(&self.content, edits)))
    }
}

/// Names the running test, by its `t` or by the suite that it is a method of.
fn test(function: Node) -> Option<Splice> {
    let is_declared_test = function.text_of("name").starts_with("Test");
    let subject = match function.field("parameters")?.only_child() {
        _ if !is_declared_test && function.kind() != "func_literal" => return None,
        Some(parameter) => Some(parameter).filter(|it| it.text_of("type") == "*testing.T"),
        None => function.field("receiver").and_then(Node::first),
    };
    let name = subject?.field("name").filter(|name| name.text() != "_")?.text();
    let start = function.field("body")?.span().start + 1;
    Some(Splice::insert(start, format!("defer invigilInside.Test({name})();")))
}

fn is_handler(function: Node) -> bool {
    let types = Vec::from_iter(types_in(function.field("parameters")).into_iter().map(Node::text));
    HANDLERS.contains(&&types[..]) && ["", "error"].contains(&result(function))
}

fn result<'t>(function: Node<'t>) -> &'t str {
    match types_in(function.field("result"))[..] {
        [only] => only.text(),
        _ => function.text_of("result"),
    }
}

/// Turns a handler's signature and body into a function value, which the kit can call again.
fn handler(function: Node) -> Option<[Splice; 2]> {
    let parameters = function.field("parameters").filter(|_| is_handler(function))?;
    let (mut names, mut declared) = (Vec::new(), Vec::new());
    for (at, kind) in types_in(Some(parameters)).into_iter().enumerate() {
        names.push(format!("invigil{at}"));
        declared.push(format!("invigil{at} {}", kind.text()));
    }
    let (names, declared, result) = (names.join(", "), declared.join(", "), result(function));
    let verb = if result.is_empty() { "" } else { "return" };
    let opening = format!("({declared}) {result} {{ {verb} invigilInside.Serve(func");
    Some([
        Splice::insert(parameters.span().start, opening),
        Splice::insert(function.field("body")?.span().end, format!(", {names}) }}")),
    ])
}

fn call(node: Node, sends_requests: bool) -> Vec<Splice> {
    let Some(function) = node.field("function") else { return Vec::new() };
    let arguments = Vec::from_iter(node.field("arguments").into_iter().flat_map(Node::children));
    let wrap = |inner: Node, hook: &str, rest: &str| {
        let span = inner.span();
        vec![
            Splice::insert(span.start, format!("invigilInside.{hook}((")),
            Splice::insert(span.end, format!("){rest})")),
        ]
    };
    let is_statement = node.parent_is(&["expression_statement"]);
    match (function.text_of("field"), function.field("operand"), &arguments[..]) {
        ("ServeHTTP", _, [_, _]) if sends_requests && is_statement => wrap(function, "Handler", ""),
        (_, _, [served]) if SERVERS.contains(&function.text()) && !is_a_fake(*served) => {
            wrap(*served, "Handler", ".ServeHTTP")
        }
        // Tests that ran side by side would change each other's rows.
        ("Parallel", Some(t), []) if is_test(node.path()) && is_statement => {
            vec![Splice::replace(node.span(), format!("_ = {}", t.text()))]
        }
        (SIGNING, Some(token), [_]) => wrap(token, "Token", ""),
        _ if function.text() == NANOSECONDS => wrap(node, "Unique", ""),
        (method, ..) => {
            let is_it =
                |name: &str| name == function.text() || name.strip_prefix('.') == Some(method);
            let watched = WATCHED.iter().filter(|(name, ..)| is_it(name));
            let each = watched.filter_map(|(_, at, hook)| Some((*arguments.get(*at)?, hook)));
            each.flat_map(|(argument, hook)| wrap(argument, hook, "")).collect()
        }
    }
}

/// Whether a test's server seems to stand in for another service, since the test makes its handlers.
/// The project's own handlers behind such a server are still sites.
fn is_a_fake(served: Node) -> bool {
    let test = served.enclosing(super::survey::FUNCTIONS).unwrap_or(served);
    let makes_one = |node: Node| match node.kind() {
        "func_literal" => is_handler(node),
        _ => node.kind() == "selector_expression" && node.text() == "http.NewServeMux",
    };
    served.kind() == "nil" || test.walk().any(makes_one)
}
