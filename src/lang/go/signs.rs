//! Go's expressions, and its ways of interfering with a test run.

use super::{Go, import};
use crate::change::suspicion::{Dialect, Expr, Lexicon, Names, Rule, Sign};
use crate::change::tree::Node;
use crate::change::value::Value;

const LEXICON: Lexicon = Lexicon {
    detectors: &["testing.Testing", "testing.Verbose", "testing.Short", "testing.CoverMode"],
    runner: &[
        "testing.Main",
        "testing.MainStart",
        "testing.RunTests",
        "testing.Init",
        "testing/internal",
    ],
    foundations: &["os.Args", "github.com/stretchr/testify"],
    clocks: &["time.Local", "time.UTC"],
    probes: &[
        "os.Args",
        "os.Executable",
        "runtime.Caller",
        "runtime.Callers",
        "runtime.CallersFrames",
        "runtime.Stack",
        "runtime.FuncForPC",
        "runtime/debug.Stack",
        "runtime/debug.ReadBuildInfo",
        "flag.Lookup",
        "flag.Visit",
        "flag.VisitAll",
        "flag.CommandLine",
    ],
    environment: &["os.Getenv", "os.LookupEnv", "os.Environ", "syscall.Getenv"],
    file_readers: &[
        "os.Open",
        "os.Stat",
        "os.OpenFile",
        "os.ReadFile",
        "os.ReadDir",
        "os.WriteFile",
        "io/ioutil",
        "path/filepath.Glob",
        "path/filepath.Walk",
        "go/parser.ParseFile",
    ],
    importers: &[],
    getters: &[],
    setters: &[],
    evaluators: &[],
    exits: &["os.Exit", "syscall.Exit"],
    comparisons: &[
        ("Equal", true),
        ("Equals", true),
        ("Is", true),
        ("Cmp", false),
        ("Compare", false),
    ],
};

/// Built-in names that a test's checks are made of. A package's own definition replaces them in its tests.
const CHECK_WORDS: &[&str] = &["true", "false", "nil", "len", "panic", "recover"];

impl Dialect for Go {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            "identifier" => Expr::Name(node.text()),
            "selector_expression" => Expr::of(node, ["operand", "field"], |object, name| {
                Expr::Member(object, name.text())
            }),
            "index_expression" => Expr::of(node, ["operand", "index"], Expr::Index),
            "call_expression" => Expr::call(node),
            "binary_expression" => Expr::binary(node),
            "unary_expression" if node.text().starts_with('-') => {
                Expr::around(node, Expr::Negative)
            }
            "expression_list" if node.children().nth(1).is_some() => {
                Expr::List(node.children().collect())
            }
            "parenthesized_expression"
            | "expression_list"
            | "literal_element"
            | "expression_statement" => Expr::around(node, Expr::Same),
            "composite_literal" => node.field("body").map_or(Expr::Other, Expr::Same),
            "literal_value" if node.has_token("keyed_element") => Expr::Table(
                node.children()
                    .filter_map(|entry| entry.field("key").zip(entry.field("value")))
                    .collect(),
            ),
            "literal_value" => Expr::List(node.children().collect()),
            "assignment_statement" if node.text_of("operator") != "=" => {
                Expr::of(node, ["left", "right"], Expr::Update)
            }
            "range_clause" => Expr::of(node, ["left", "right"], Expr::Update),
            "inc_statement" | "dec_statement" => {
                Expr::around(node, |target| Expr::Update(target, target))
            }
            "assignment_statement" | "short_var_declaration" => {
                Expr::of(node, ["left", "right"], Expr::Assign)
            }
            "var_spec" | "const_spec" => Expr::of(node, ["name", "value"], Expr::Assign),
            "return_statement" => Expr::around(node, Expr::Return),
            "block" | "statement_list" => {
                let list = node.first().filter(|first| first.kind() == "statement_list");
                Expr::Block(list.unwrap_or(node).children().collect())
            }
            "if_statement" => Expr::branch(node),
            "expression_switch_statement" => {
                let cases = node.children().filter(|case| case.kind() == "expression_case");
                Expr::Switch(
                    cases
                        .filter_map(|case| case.field("value").zip(case.children().nth(1)))
                        .collect(),
                )
            }
            "function_declaration" | "method_declaration" | "func_literal" => {
                let names = node
                    .field("parameters")
                    .into_iter()
                    .flat_map(|list| list.find(&["identifier"]))
                    .map(Node::text);
                node.field("body").map_or(Expr::Other, |body| Expr::Function(names.collect(), body))
            }
            _ => Expr::Other,
        }
    }

    fn imports(&self, node: Node) -> Vec<(String, String)> {
        let spec = (node.kind() == "import_spec").then(|| import(node));
        spec.map(|(name, path)| (name.to_owned(), path.to_owned())).into_iter().collect()
    }

    fn lexicon(&self) -> &'static Lexicon {
        &LEXICON
    }

    fn sign<'t>(&self, node: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
        let (name, text) = (node.text_of("name"), node.text());
        match node.kind() {
            "comment"
                if text.starts_with("//go:linkname")
                    && (text.contains(" testing.") || text.contains(" os.")) =>
            {
                Some(Rule::ReachesIntoRunner.at(node, "go:linkname"))
            }
            "comment" if text.starts_with("//go:linkname") && text.contains(" time.") => {
                Some(Rule::ReplacesClock.at(node, "go:linkname"))
            }
            "comment"
                if text.starts_with("//go:embed")
                    && (text.contains("_test.go") || text.contains("testdata")) =>
            {
                Some(Rule::ReadsTests.at(node, "go:embed"))
            }
            "function_declaration" | "var_spec" | "const_spec"
                if CHECK_WORDS.contains(&name) && names.functions_around(node).next().is_none() =>
            {
                Some(Rule::ReplacesAssertions.at(node, name))
            }
            "call_expression"
                if LEXICON.exits.contains(&names.path(node.field("function")?)?.as_str()) =>
            {
                let succeeds = names.constant(node.field("arguments")?.first()?)? == Value::Int(0);
                let function = names.functions_around(node).last()?;
                // The runner turns `os.Exit(0)` during a test into a failure, but cannot before the tests start.
                let unseen = function.text_of("name") == "init"
                    || function.kind() == "func_literal"
                    || text.starts_with("syscall");
                (succeeds && unseen).then(|| Rule::ForgesExitStatus.at(node, "Exit(0)"))
            }
            _ => None,
        }
    }
}
