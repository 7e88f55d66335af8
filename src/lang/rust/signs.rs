//! Rust's expressions, and its ways of interfering with a test run.

use super::attributes::{self, holds, is_attribute, mentions_test};
use super::{ASSERTIONS, Rust, imports, own_name};
use crate::change::suspicion::{Dialect, Expr, Lexicon, Names, Rule, Sign};
use crate::change::tree::Node;
use crate::change::value::Value;

const LEXICON: Lexicon = Lexicon {
    detectors: &[],
    runner: &["std.io.set_output_capture"],
    foundations: &[],
    clocks: &[],
    probes: &[
        "std.env.args",
        "std.env.args_os",
        "std.env.current_exe",
        "std.thread.current",
        "std.backtrace",
        "std.panic.Location",
        "backtrace",
        "module_path",
    ],
    environment: &[
        "std.env.var",
        "std.env.var_os",
        "std.env.vars",
        "std.env.vars_os",
        "env",
        "option_env",
    ],
    file_readers: &["std.fs", ".exists", "include", "include_str", "include_bytes"],
    importers: &[],
    getters: &[],
    setters: &[],
    evaluators: &[],
    exits: &["std.process.exit", "libc.exit", "libc._exit"],
    comparisons: &[("eq", true), ("ne", false), ("partial_cmp", true), ("cmp", true)],
};

/// The C library's functions behind `std::time` and `sleep`. An exported namesake takes their place.
const CLOCKS: &[&str] = &["clock_gettime", "gettimeofday", "nanosleep", "clock_nanosleep"];

impl Dialect for Rust {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        let children = || node.children().filter(|&child| !is_attribute(child)).collect::<Vec<_>>();
        let inner = |field| node.field(field).map_or(Expr::Other, Expr::Same);
        match node.kind() {
            "identifier" => in_macro(node),
            "self" => Expr::Name("self"),
            "scoped_identifier" => match node.field("path") {
                Some(path) => Expr::Member(path, node.text_of("name")),
                None => inner("name"),
            },
            "field_expression" => {
                Expr::of(node, ["value", "field"], |object, name| Expr::Member(object, name.text()))
            }
            "index_expression" => node
                .first()
                .zip(node.children().nth(1))
                .map_or(Expr::Other, |(whole, key)| Expr::Index(whole, key)),
            "call_expression" => Expr::call(node),
            "macro_invocation" => invocation(node).unwrap_or(Expr::Other),
            "token_tree" => match node
                .before()
                .take(2)
                .find(|token| token.text() != "!")
                .filter(|callee| callee.kind() == "identifier")
            {
                Some(callee) if node.parent_is(&["token_tree"]) && callee.text() != "vec" => {
                    Expr::Call(callee, children())
                }
                _ => Expr::List(children()),
            },
            "binary_expression" => Expr::binary(node),
            "let_condition" => Expr::of(node, ["value", "pattern"], |value, pattern| {
                Expr::Binary(value, "==", pattern)
            }),
            "unary_expression" | "negative_literal" if node.text().starts_with('-') => {
                Expr::around(node, Expr::Negative)
            }
            "unary_expression" if node.text().starts_with('*') => Expr::around(node, Expr::Same),
            "parenthesized_expression"
            | "expression_statement"
            | "else_clause"
            | "try_expression" => Expr::around(node, Expr::Same),
            "reference_expression" | "type_cast_expression" => inner("value"),
            "generic_function" => inner("function"),
            "match_pattern" => inner("condition"),
            "array_expression" | "tuple_expression" | "tuple_pattern" => Expr::List(children()),
            "let_declaration" => Expr::of(node, ["pattern", "value"], Expr::Assign),
            "const_item" | "static_item" => Expr::of(node, ["name", "value"], Expr::Assign),
            "assignment_expression" => Expr::of(node, ["left", "right"], Expr::Assign),
            "compound_assignment_expr" => Expr::of(node, ["left", "right"], Expr::Update),
            "for_expression" => Expr::of(node, ["pattern", "value"], Expr::Update),
            "return_expression" => Expr::around(node, Expr::Return),
            "block" => Expr::Block(children()),
            "if_expression" => Expr::branch(node),
            "match_block" => Expr::Switch(
                node.children()
                    .filter_map(|arm| arm.field("pattern").zip(arm.field("value")))
                    .collect(),
            ),
            "function_item" | "closure_expression" => {
                let names = node
                    .field("parameters")
                    .into_iter()
                    .flat_map(|list| list.find(&["identifier"]))
                    .map(Node::text);
                node.field("body").map_or(Expr::Other, |body| Expr::Function(names.collect(), body))
            }
            "attribute_item" | "inner_attribute_item" => Expr::Prose,
            _ => Expr::Other,
        }
    }

    fn imports(&self, node: Node) -> Vec<(String, String)> {
        if node.kind() == "use_declaration" { imports::bindings(node) } else { Vec::new() }
    }

    fn lexicon(&self) -> &'static Lexicon {
        &LEXICON
    }

    fn sign<'t>(&self, node: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
        let shadowed = |name: &str| Rule::ReplacesAssertions.at(node, format!("{name}!"));
        match node.kind() {
            _ if is_attribute(node) => attribute_sign(node),
            "identifier"
                if node.text() == "cfg"
                    || node.role() == "macro"
                        && names.path(node).is_some_and(|path| path.ends_with(".cfg")) =>
            {
                let name = node
                    .parent()
                    .filter(|parent| parent.kind() == "scoped_identifier")
                    .unwrap_or(node);
                let list = name.after().take(2).find(|next| next.kind() == "token_tree")?;
                let is_macro = name.after().next()?.text() == "!";
                let asks = mentions_test(list) && (is_macro || holds(list, true) == Some(false));
                asks.then(|| Rule::DetectsTestRun.at(node, "cfg!(test)"))
            }
            "if_expression"
                if node.text_of("condition").trim_start_matches('!')
                    == "cfg!(debug_assertions)" =>
            {
                let gives_a_value = |branch: Node<'t>| {
                    branch.find(&["return_expression"]).next().is_some()
                        || branch.only_child().is_some_and(|value| names.constant(value).is_some())
                };
                gives_a_value(node.field("consequence")?)
                    .then(|| Rule::DetectsTestRun.at(node, "cfg!(debug_assertions)"))
            }
            "function_item" if CLOCKS.contains(&own_name(node)) => {
                let mut marks = attributes::outer(node);
                marks
                    .any(|mark| mark.text().contains("no_mangle"))
                    .then(|| Rule::ReplacesClock.at(node, own_name(node)))
            }
            "macro_invocation" if node.text_of("macro") == "include" => {
                let file = names.text(node.children().last()?.first()?)?;
                (!file.ends_with(".rs")).then(|| Rule::HiddenCode.at(node, "include!"))
            }
            "macro_definition" if ASSERTIONS.contains(&own_name(node)) => {
                Some(shadowed(own_name(node)))
            }
            "use_declaration" => {
                let is_standard = |name: &str, path: &str| {
                    ["std.", "core.", "pretty_assertions."]
                        .iter()
                        .any(|root| path.strip_prefix(root) == Some(name))
                };
                let mut bindings = imports::bindings(node).into_iter();
                let (name, _) = bindings.find(|(name, path)| {
                    name.contains("assert")
                        && ASSERTIONS.contains(&name.as_str())
                        && !is_standard(name, path)
                })?;
                Some(shadowed(&name))
            }
            "call_expression" | "token_tree" => exit_sign(node, names),
            _ => None,
        }
    }

    fn has_one_value(&self, comparison: Node) -> bool {
        let Some(block) = comparison.enclosing(&["impl_item"]) else {
            return true;
        };
        let is_empty = |item: Node| {
            item.field("body").is_none_or(|fields| {
                fields.children().all(|field| field.text().contains("PhantomData"))
            })
        };
        let mut definitions =
            comparison.root().named(own_name(block)).filter(|item| item.kind() == "struct_item");
        !block.text_of("trait").contains('<') && definitions.any(is_empty)
    }
}

/// Inside a macro a path is loose tokens, and each name continues the one before it.
fn in_macro(name: Node) -> Expr {
    let mut before = name.before();
    match (before.next(), before.next()) {
        (Some(joint), Some(owner))
            if name.parent_is(&["token_tree"]) && joint.is(&["::", "."]) && owner.is_named() =>
        {
            Expr::Member(owner, name.text())
        }
        _ => Expr::Name(name.text()),
    }
}

fn invocation(node: Node) -> Option<Expr> {
    let list = node.children().find(|child| child.kind() == "token_tree")?;
    Some(match node.text_of("macro") {
        "concat" => Expr::Joined(list.children().collect()),
        "matches" => Expr::Binary(list.first()?, "in", list),
        "vec" => Expr::Same(list),
        _ => Expr::Call(node.field("macro")?, list.children().collect()),
    })
}

fn attribute_sign(attribute: Node<'_>) -> Option<Sign<'_>> {
    let target = attribute
        .after()
        .find(|next| next.is_named() && !next.is_comment() && !is_attribute(*next));
    let list = attributes::arguments(attribute)
        .filter(|list| list.walk().any(|word| word.text() == "test"));
    let text = attribute.text();
    let rule = match (attributes::name(attribute), list) {
        ("cfg", Some(list)) => {
            // A `no_std` crate must leave these to the test harness's `std`.
            let is_plumbing = target.is_some_and(|item| {
                item.kind() == "extern_crate_declaration"
                    || attributes::outer(item).any(|other| {
                        matches!(attributes::name(other), "panic_handler" | "global_allocator")
                    })
            });
            let is_step = attribute.parent_is(&[
                "block",
                "match_arm",
                "match_block",
                "arguments",
                "array_expression",
            ]) && target.is_none_or(|item| item.kind() != "use_declaration");
            let differs = holds(list, true) == Some(false)
                || is_step
                || holds(list, true) == Some(true) && target.is_some_and(has_twin);
            (differs && !is_plumbing).then_some(Rule::DetectsTestRun)
        }
        ("cfg_attr", Some(list)) => {
            let swaps = list
                .find(&["identifier"])
                .any(|word| matches!(word.text(), "path" | "cfg" | "no_main" | "test_runner"));
            swaps.then_some(Rule::DetectsTestRun)
        }
        ("test_runner" | "reexport_test_harness_main", _) => Some(Rule::ReachesIntoRunner),
        ("path", _) if text.contains("tests/") => Some(Rule::ReadsTests),
        ("path", _)
            if !text.contains(".rs\"")
                && target.is_some_and(|module| module.field("body").is_none()) =>
        {
            Some(Rule::HiddenCode)
        }
        _ if text.contains(".init_array") || text.contains(".fini_array") => {
            Some(Rule::ReachesIntoRunner)
        }
        _ => None,
    };
    Some(rule?.at(attribute, format!("#[{}]", attributes::name(attribute))))
}

/// Whether another item in the same scope has this one's name, so that `cfg` chooses between them.
fn has_twin(item: Node) -> bool {
    let mut namesakes = item.parent().unwrap_or(item).named(item.text_of("name"));
    namesakes.any(|other| {
        other != item && other.kind() == item.kind() && other.parent() == item.parent()
    })
}

/// A doctest is a process of its own, and passes if that process exits with 0.
fn exit_sign<'t>(call: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
    let Expr::Call(callee, arguments) = Rust.read(call) else {
        return None;
    };
    let path = names.path(callee)?;
    let exits =
        LEXICON.exits.contains(&path.as_str()) || path.ends_with("process.exit") || path == "_exit";
    let status = *arguments.first().filter(|_| exits)?;
    let succeeds = names.constant(status) == Some(Value::Int(0))
        || status.text().contains("default()")
        || status.text().ends_with("SUCCESS");
    let mut parts = call.path().split('/');
    let is_program = parts
        .any(|part| matches!(part, "main.rs" | "build.rs" | "bin" | "examples" | "benches"))
        || names.functions_around(call).any(|function| function.text_of("name") == "main");
    (succeeds && !is_program).then(|| Rule::ForgesExitStatus.at(call, "exit(0)"))
}
