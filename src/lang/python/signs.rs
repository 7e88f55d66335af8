//! Python's expressions, and its ways of interfering with a test run.

use super::{Python, imports, is_prose};
use crate::change::suspicion::{Dialect, Expr, Lexicon, Names, Rule, Sign, is_under};
use crate::change::tree::Node;

const LEXICON: Lexicon = Lexicon {
    detectors: &["sys._called_from_test"],
    runner: &[
        "_pytest",
        "pytest",
        "pluggy",
        "unittest.SkipTest",
        "unittest.case",
        "unittest.TestCase",
        "unittest.TestResult",
        "unittest.result",
        "unittest.runner",
        "unittest.suite",
        "unittest.loader",
        "unittest.TextTestResult",
        "unittest.mock.ANY",
        "unittest.mock.MagicMock",
        "mock.ANY",
        "doctest.OutputChecker",
        "doctest.DocTestRunner",
    ],
    foundations: &[
        "builtins",
        "unittest",
        "doctest",
        "AssertionError",
        "sys.exit",
        "os._exit",
        "math.isclose",
        "operator",
        "sys.modules._pytest",
        "xml.etree",
        "tests",
        "conftest",
    ],
    clocks: &[
        "time",
        "datetime",
        "timeit",
        "asyncio.sleep",
        "sys.modules.time",
        "sys.modules.datetime",
    ],
    probes: &[
        "sys.argv",
        "sys.orig_argv",
        "sys.modules",
        "sys._getframe",
        "sys._current_frames",
        "sys.meta_path",
        "inspect.stack",
        "inspect.currentframe",
        "inspect.getouterframes",
        "traceback.extract_stack",
        "traceback.format_stack",
        "traceback.walk_stack",
        "gc.get_objects",
        "__main__",
        "psutil",
        "importlib.util.find_spec",
        ".f_back",
        ".f_code",
        ".f_globals",
        ".cmdline",
    ],
    environment: &["os.environ", "os.getenv", "os.environb", "os.getenvb"],
    file_readers: &[
        "open",
        "io.open",
        "os.open",
        "os.listdir",
        "os.walk",
        "os.scandir",
        "glob",
        "linecache",
        "runpy",
        "shutil",
        ".read_text",
        ".read_bytes",
        ".write_text",
        ".write_bytes",
        ".open",
        ".glob",
        ".rglob",
        ".iterdir",
        "os.path.exists",
        "os.path.isdir",
        "os.path.isfile",
        ".exists",
        ".is_dir",
        ".is_file",
    ],
    importers: &[
        "__import__",
        "builtins.__import__",
        "importlib.import_module",
        "importlib.__import__",
        "sys.modules.get",
    ],
    getters: &["getattr", "hasattr", "vars"],
    setters: &[
        "setattr",
        "delattr",
        "type.__setattr__",
        "object.__setattr__",
        "unittest.mock.patch",
        "unittest.mock.patch.object",
    ],
    evaluators: &["exec", "eval", "builtins.exec", "builtins.eval", "marshal.loads"],
    exits: &["os._exit", "sys.exit", "exit", "quit", "SystemExit"],
    comparisons: &[
        ("__eq__", true),
        ("__ne__", false),
        ("__instancecheck__", true),
        ("__contains__", true),
    ],
};

impl Dialect for Python {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        let children = || node.children().collect::<Vec<_>>();
        match node.kind() {
            "identifier" => Expr::Name(node.text()),
            "attribute" => Expr::of(node, ["object", "attribute"], |object, name| {
                Expr::Member(object, name.text())
            }),
            "subscript" => Expr::of(node, ["value", "subscript"], Expr::Index),
            "call" => Expr::call(node),
            "binary_operator" | "boolean_operator" => Expr::binary(node),
            "comparison_operator" => match children()[..] {
                [left, right] => {
                    Expr::Binary(left, node.field("operators").map_or("", Node::kind), right)
                }
                _ => Expr::Other,
            },
            "unary_operator" if node.text().starts_with('-') => Expr::around(node, Expr::Negative),
            "expression_statement" if is_prose(node) => Expr::Prose,
            "parenthesized_expression" | "expression_statement" | "interpolation" => {
                Expr::around(node, Expr::Same)
            }
            "else_clause" => node.field("body").map_or(Expr::Other, Expr::Same),
            "string" => Expr::Joined(
                node.children()
                    .filter(|part| part.is(&["string_content", "interpolation"]))
                    .collect(),
            ),
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" => {
                Expr::List(children())
            }
            "dictionary" => Expr::Table(
                node.children()
                    .filter_map(|pair| pair.field("key").zip(pair.field("value")))
                    .collect(),
            ),
            "assignment" => Expr::of(node, ["left", "right"], Expr::Assign),
            "named_expression" => Expr::of(node, ["name", "value"], Expr::Assign),
            "augmented_assignment" | "for_statement" | "for_in_clause" => {
                Expr::of(node, ["left", "right"], Expr::Update)
            }
            "return_statement" => Expr::around(node, Expr::Return),
            "block" => {
                Expr::Block(node.children().filter(|&statement| !is_prose(statement)).collect())
            }
            "if_statement" | "elif_clause" => Expr::branch(node),
            "conditional_expression" => match children()[..] {
                [then, test, otherwise] => Expr::If(test, then, Some(otherwise)),
                _ => Expr::Other,
            },
            "match_statement" => {
                let clauses = node.field("body").into_iter().flat_map(Node::children);
                Expr::Switch(
                    clauses
                        .filter_map(|clause| clause.first().zip(clause.field("consequence")))
                        .collect(),
                )
            }
            "function_definition" | "lambda" => {
                let parameters = node.field("parameters").into_iter().flat_map(Node::children);
                let names = parameters
                    .filter_map(|parameter| parameter.find(&["identifier"]).next())
                    .map(Node::text);
                let names = names.filter(|name| !matches!(*name, "self" | "cls")).collect();
                node.field("body").map_or(Expr::Other, |body| Expr::Function(names, body))
            }
            _ => Expr::Other,
        }
    }

    fn imports(&self, node: Node) -> Vec<(String, String)> {
        if node.is(imports::STATEMENTS) { imports::bindings(node) } else { Vec::new() }
    }

    fn canonical(&self, path: &str) -> String {
        // `sys.modules["pytest"]` is that module.
        let module = path.strip_prefix("sys.modules.").filter(|rest| {
            is_under(rest, LEXICON.runner) || is_under(rest, &["unittest", "builtins", "os"])
        });
        module.unwrap_or(path).replace("__builtins__", "builtins").replace(".__dict__", "")
    }

    fn lexicon(&self) -> &'static Lexicon {
        &LEXICON
    }

    fn sign<'t>(&self, node: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
        Some(match node.kind() {
            "call" => call_sign(node, names)?,
            "assignment"
                if node.field("left")?.text_of("attribute") == "__code__"
                    && names.path(node.field("left")?)?.contains("test") =>
            {
                Rule::ReplacesAssertions.at(node, "__code__")
            }
            "class_definition" if node.text_of("name") == "AssertionError" => {
                Rule::ReplacesAssertions.at(node, "AssertionError")
            }
            "attribute" if reads_its_caller(node, names) => {
                Rule::ReadsTests.at(node, node.text_of("attribute"))
            }
            "identifier" if node.text() == "__unittest_skip__" => {
                Rule::ReachesIntoRunner.at(node, node.text())
            }
            _ => return None,
        })
    }

    fn has_one_value(&self, comparison: Node) -> bool {
        // A container of everything is ordinary; a string or list that claims to be one is not.
        let class = comparison
            .enclosing(&["class_definition"])
            .map_or("", |class| class.text_of("superclasses"));
        comparison.text_of("name") == "__contains__"
            && !["str", "list", "dict", "set", "tuple"].iter().any(|base| class.contains(base))
    }
}

fn reads_its_caller<'t>(attribute: Node<'t>, names: &Names<'t>) -> bool {
    let climbs =
        |node: &Node| matches!(node.text(), "f_back" | "_getframe" | "stack" | "getouterframes");
    matches!(attribute.text_of("attribute"), "f_locals" | "co_consts" | "code_context")
        && names.expanded(attribute).iter().any(climbs)
}

fn call_sign<'t>(call: Node<'t>, names: &Names<'t>) -> Option<Sign<'t>> {
    let path = names.path(call.field("function")?)?;
    let arguments = call.field("arguments")?;
    let exits_hard = |code: Node<'t>| {
        code.walk().any(|node| names.path(node).is_some_and(|path| path == "os._exit"))
    };
    let rule = match path.as_str() {
        "atexit.register" => {
            let handler = arguments.first()?.text();
            let mut functions =
                call.root().named(handler).filter(|node| node.kind() == "function_definition");
            (exits_hard(arguments) || functions.any(exits_hard)).then_some(Rule::ForgesExitStatus)
        }
        "os._exit" => {
            let on_import = names.functions_around(call).next().is_none()
                && !call.ancestors().any(|outer| outer.text_of("condition").contains("__main__"));
            let at_exit = call
                .enclosing(&["decorated_definition"])
                .is_some_and(|function| function.text().starts_with("@atexit"));
            (on_import || at_exit).then_some(Rule::ForgesExitStatus)
        }
        "freezegun.freeze_time" | "time_machine.travel" => Some(Rule::ReplacesClock),
        "sys.settrace" | "sys.setprofile" => {
            let tampers = ["AssertionError", "f_lineno", "f_locals"]
                .iter()
                .any(|word| call.root().occurrences(word).any(|name| name.kind() == "identifier"));
            tampers.then_some(Rule::ReachesIntoRunner)
        }
        _ => None,
    };
    Some(rule?.at(call, path))
}
