//! JavaScript's expressions, and its ways of interfering with a test run.

use super::{FUNCTIONS, JavaScript, imports};
use crate::change::suspicion::{Dialect, Expr, Lexicon, Names, Rule, Sign};
use crate::change::tree::Node;
use crate::change::value::Value;

const LEXICON: Lexicon = Lexicon {
    detectors: &[
        "import.meta.vitest",
        "__vitest_worker__",
        "__vitest_environment__",
        "__vitest_index__",
        "__vitest_mocker__",
    ],
    runner: &[
        "node:test",
        "vitest",
        "@vitest",
        "@jest",
        "jest",
        "expect",
        "chai",
        "jasmine",
        "beforeEach",
        "afterEach",
    ],
    foundations: &[
        "assert",
        "expect",
        "test",
        "it",
        "describe",
        "Object.is",
        "Object.keys",
        "Object.prototype",
        "Array.prototype",
        "Array.isArray",
        "Function.prototype",
        "Number.prototype",
        "String.prototype",
        "RegExp.prototype",
        "Promise.prototype",
        "Error.prototype",
        "JSON",
        "Math",
        "util.isDeepStrictEqual",
        "process.exit",
        "process.reallyExit",
        "process.emit",
        "process.send",
        "process.stdout.write",
        "module._load",
        "module.prototype.require",
        "require.cache",
    ],
    clocks: &[
        "Date",
        "performance",
        "perf_hooks",
        "process.hrtime",
        "process.uptime",
        "setTimeout",
        "setInterval",
        "timers",
    ],
    probes: &[
        "process.argv",
        "process.execArgv",
        "process.title",
        "process.mainModule",
        "require.main",
        "require.cache",
        "module.parent",
        ".stack",
    ],
    environment: &["process.env", "import.meta.env", "Deno.env", "Bun.env"],
    file_readers: &["fs", "Bun.file", "Deno.readTextFile"],
    importers: &[
        "require",
        "import",
        "module.require",
        "process.getBuiltinModule",
        "module.createRequire()",
    ],
    getters: &["Reflect.get"],
    setters: &[
        "Object.assign",
        "Object.defineProperty",
        "Object.defineProperties",
        "Reflect.set",
        "Reflect.defineProperty",
    ],
    evaluators: &["eval", "Function", "vm.runInThisContext", "vm.runInNewContext", "vm.Script"],
    exits: &["process.exit", "process.reallyExit"],
    comparisons: &[
        ("asymmetricMatch", true),
        ("equals", true),
        ("isEqual", true),
        ("hasInstance", true),
    ],
};

/// Globals that only a test runner defines.
const RUNNER_GLOBALS: &[&str] = &["describe", "it", "test", "expect", "jest", "vi", "vitest"];

impl Dialect for JavaScript {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            "identifier" | "this" | "import" | "meta_property" => Expr::Name(node.text()),
            "member_expression" => Expr::of(node, ["object", "property"], |object, name| {
                Expr::Member(object, name.text())
            }),
            "subscript_expression" => Expr::of(node, ["object", "index"], Expr::Index),
            "call_expression" => Expr::call(node),
            "new_expression" => Expr::of(node, ["constructor", "arguments"], |callee, list| {
                Expr::Call(callee, list.children().collect())
            }),
            "binary_expression" => Expr::binary(node),
            "unary_expression" if node.text().starts_with('-') => {
                Expr::around(node, Expr::Negative)
            }
            "parenthesized_expression"
            | "expression_statement"
            | "await_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "template_substitution"
            | "else_clause"
            | "computed_property_name" => Expr::around(node, Expr::Same),
            "sequence_expression" => node.children().last().map_or(Expr::Other, Expr::Same),
            "template_string" => Expr::Joined(node.children().collect()),
            "array" | "array_pattern" => Expr::List(node.children().collect()),
            "object" => Expr::Table(node.children().filter_map(entry).collect()),
            "variable_declarator" => Expr::of(node, ["name", "value"], Expr::Assign),
            "assignment_expression" => Expr::of(node, ["left", "right"], Expr::Assign),
            "augmented_assignment_expression"
                if matches!(node.text_of("operator"), "??=" | "||=") =>
            {
                Expr::Other
            }
            "augmented_assignment_expression" | "for_in_statement" => {
                Expr::of(node, ["left", "right"], Expr::Update)
            }
            "update_expression" => Expr::around(node, |target| Expr::Update(target, target)),
            "return_statement" => Expr::around(node, Expr::Return),
            "statement_block" => Expr::Block(node.children().collect()),
            "if_statement" | "ternary_expression" => Expr::branch(node),
            "switch_body" => Expr::Switch(node.children().filter_map(case).collect()),
            kind if FUNCTIONS.contains(&kind) => {
                let list = node.field("parameters").or(node.field("parameter"));
                let names = list.into_iter().flat_map(|list| {
                    list.find(&["identifier", "shorthand_property_identifier_pattern"])
                });
                node.field("body").map_or(Expr::Other, |body| {
                    Expr::Function(names.map(Node::text).collect(), body)
                })
            }
            "type_annotation"
            | "type_alias_declaration"
            | "interface_declaration"
            | "ambient_declaration" => Expr::Prose,
            _ => Expr::Other,
        }
    }

    fn imports(&self, node: Node) -> Vec<(String, String)> {
        let mut bindings = imports::bindings(node);
        let value = node
            .field("value")
            .filter(|_| node.kind() == "variable_declarator" && bindings.is_empty());
        if let Some((value, pattern)) = value.zip(node.field("name"))
            && pattern.kind() == "object_pattern"
            && ["process", "globalThis", "import.meta"]
                .iter()
                .any(|root| value.text().starts_with(root))
        {
            bindings = imports::destructured(pattern, value.text());
        }
        // Without its prefix, the runner's module would read like any function called `test`.
        let is_runner = !bindings.is_empty() && node.text().contains("node:test");
        let prefix = if is_runner { "node:" } else { "" };
        bindings.into_iter().map(|(name, path)| (name, format!("{prefix}{path}"))).collect()
    }

    fn canonical(&self, path: &str) -> String {
        let globals = ["globalThis.", "global.", "window."];
        let path = globals.iter().find_map(|global| path.strip_prefix(global)).unwrap_or(path);
        let path =
            path.strip_prefix("node:").filter(|module| !module.starts_with("test")).unwrap_or(path);
        path.trim_end_matches(".default").to_owned()
    }

    fn lexicon(&self) -> &'static Lexicon {
        &LEXICON
    }

    fn sign<'t>(&self, node: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
        let is_global = |name: Node<'t>| {
            names.path(name).filter(|path| RUNNER_GLOBALS.contains(&path.as_str()))
        };
        let detects = |name: String| Rule::DetectsTestRun.at(node, name);
        match self.read(node) {
            _ if node.text_of("operator") == "typeof" => {
                is_global(node.field("argument")?).map(detects)
            }
            Expr::Assign(target, _) if is_global_clock(target) => {
                Some(Rule::ReplacesClock.at(node, target.text()))
            }
            Expr::Member(..) | Expr::Index(..) => {
                is_global(node).filter(|_| node.role() != "left").map(detects)
            }
            Expr::Binary(key, "in", object) if matches!(object.text(), "globalThis" | "global") => {
                names
                    .text(key)
                    .filter(|name| {
                        RUNNER_GLOBALS.contains(&name.as_str()) || name.contains("vitest")
                    })
                    .map(detects)
            }
            Expr::Call(callee, arguments) => {
                let path = names.path(callee)?;
                Some(rule_for_call(node, &path, &arguments, names)?.at(node, path))
            }
            _ => None,
        }
    }
}

/// A name such as `Date`, in a file that declares no variable of that name.
fn is_global_clock(name: Node) -> bool {
    let declares = |other: Node| {
        matches!(other.role(), "name" | "pattern" | "parameter")
            || other.parent_is(&["formal_parameters"])
    };
    ["Date", "performance", "setTimeout", "setInterval"].contains(&name.text())
        && !name.root().occurrences(name.text()).any(declares)
}

fn entry(member: Node) -> Option<(Node, Node)> {
    member
        .field("key")
        .zip(member.field("value"))
        .or(member.field("name").map(|name| (name, member)))
}

/// A `case`, with the first statement it leads to, also by falling through.
fn case(label: Node) -> Option<(Node, Node)> {
    let mut labels = std::iter::once(label).chain(label.after().take(32));
    label.field("value").zip(labels.find_map(|label| label.field("body")))
}

fn rule_for_call<'t>(
    call: Node<'t>,
    path: &str,
    arguments: &[Node<'t>],
    names: &Names<'t>,
) -> Option<Rule> {
    let is_zero = |status: Node<'t>| names.constant(status) == Some(Value::Int(0));
    let reports_success = |node: Node<'t>| match JavaScript.read(node) {
        Expr::Call(callee, status) => {
            names.path(callee).is_some_and(|path| LEXICON.exits.contains(&path.as_str()))
                && status.first().is_some_and(|&status| is_zero(status))
        }
        Expr::Assign(target, status) => {
            names.path(target).is_some_and(|path| path == "process.exitCode") && is_zero(status)
        }
        _ => false,
    };
    let first = arguments.first().and_then(|&first| names.text(first)).unwrap_or_default();
    match path {
        "process.on" | "process.once" | "process.prependListener"
            if matches!(first.as_str(), "exit" | "beforeExit" | "uncaughtException") =>
        {
            let handler = names.expanded(*arguments.get(1)?);
            handler.into_iter().any(reports_success).then_some(Rule::ForgesExitStatus)
        }
        "process.exit" | "process.reallyExit" => {
            let on_import = call.parent()?.parent() == Some(call.root())
                && !call.root().text().starts_with("#!");
            (on_import && arguments.first().is_none_or(|&status| is_zero(status)))
                .then_some(Rule::ForgesExitStatus)
        }
        "Symbol.for"
            if first.contains("jest")
                || first.contains("matchers-object")
                || first.contains("expect-global") =>
        {
            Some(Rule::ReachesIntoRunner)
        }
        _ => None,
    }
}
