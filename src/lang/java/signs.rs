//! Java's expressions, and its ways of interfering with a test run.

use super::{FUNCTIONS, Java, import};
use crate::change::suspicion::{Dialect, Expr, Lexicon, Names, Rule, Sign, is_under};
use crate::change::tree::Node;
use crate::change::unread;

const LEXICON: Lexicon = Lexicon {
    runner: &[
        "org.junit",
        "junit.framework",
        "org.testng",
        "org.opentest4j",
        "org.apache.maven.surefire",
    ],
    probes: &[
        "Class.forName",
        "StackWalker",
        "Thread.currentThread",
        "ProcessHandle.current",
        ".getStackTrace",
        ".loadClass",
        ".getResource",
        ".getInputArguments",
    ],
    environment: &[
        "System.getenv",
        "System.getProperty",
        "System.getProperties",
        "Boolean.getBoolean",
    ],
    file_readers: &[
        "java.nio.file",
        "java.io.File",
        "java.io.FileReader",
        "java.io.FileInputStream",
        "Files",
        "File",
        "Paths",
        "Path",
        ".getResourceAsStream",
    ],
    comparisons: &[("equals", true), ("compareTo", false)],
    ..unread::LEXICON
};
/// A class of the project's in one of these packages takes the place of the library's.
const ASSERTIONS: &[&str] = &["org.assertj", "org.hamcrest", "com.google.common.truth"];

impl Dialect for Java {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            // A call has no node for `object.name`, so the name stands for both.
            "identifier"
                if node.role() == "name"
                    && let Some(object) = node.parent().and_then(|call| call.field("object")) =>
            {
                Expr::Member(object, node.text())
            }
            "identifier" | "type_identifier"
                if !node.parent_is(&["scoped_identifier", "import_declaration"]) =>
            {
                Expr::Name(node.text())
            }
            "field_access" => Expr::of(node, ["object", "field"], |object, name| {
                Expr::Member(object, name.text())
            }),
            "array_access" => Expr::of(node, ["array", "index"], Expr::Index),
            "method_invocation" => call(node),
            "object_creation_expression" => Expr::of(node, ["type", "arguments"], |class, list| {
                Expr::Call(class, list.children().collect())
            }),
            "binary_expression" => Expr::binary(node),
            "unary_expression" if node.text().starts_with('-') => {
                Expr::around(node, Expr::Negative)
            }
            "parenthesized_expression" | "expression_statement" => Expr::around(node, Expr::Same),
            "cast_expression" | "array_creation_expression" => {
                node.field("value").map_or(Expr::Other, Expr::Same)
            }
            "array_initializer" => Expr::List(node.children().collect()),
            "assignment_expression" if node.text_of("operator") == "=" => {
                Expr::of(node, ["left", "right"], Expr::Assign)
            }
            "assignment_expression" => Expr::of(node, ["left", "right"], Expr::Update),
            "update_expression" => Expr::around(node, |target| Expr::Update(target, target)),
            "enhanced_for_statement" => Expr::of(node, ["name", "value"], Expr::Update),
            "variable_declarator" => Expr::of(node, ["name", "value"], Expr::Assign),
            "return_statement" | "yield_statement" => Expr::around(node, Expr::Return),
            "block" | "constructor_body" => Expr::Block(node.children().collect()),
            "if_statement" | "ternary_expression" => Expr::branch(node),
            "switch_expression" => {
                let arms = node.field("body").into_iter().flat_map(Node::children);
                let arm = |arm: Node<'t>| {
                    arm.first()?
                        .first()
                        .zip(arm.children().find(|part| part.kind() != "switch_label"))
                };
                Expr::Switch(arms.filter_map(arm).collect())
            }
            "annotation" | "marker_annotation" => Expr::Prose,
            _ if node.is(FUNCTIONS) || node.kind() == "lambda_expression" => {
                let names = node
                    .field("parameters")
                    .into_iter()
                    .flat_map(|list| list.find(&["identifier"]));
                node.field("body").map_or(Expr::Other, |body| {
                    Expr::Function(names.map(Node::text).collect(), body)
                })
            }
            _ => Expr::Other,
        }
    }

    fn imports(&self, node: Node) -> Vec<(String, String)> {
        let found = (node.kind() == "import_declaration").then(|| import(node));
        found.map(|(name, path)| (name.to_owned(), path.to_owned())).into_iter().collect()
    }

    fn canonical(&self, path: &str) -> String {
        path.strip_prefix("java.lang.").unwrap_or(path).to_owned()
    }

    fn lexicon(&self) -> &'static Lexicon {
        &LEXICON
    }

    fn sign<'t>(&self, node: Node<'t>, _names: &Names<'t>) -> Option<Sign<'t>> {
        let name = node.text_of("name");
        match node.kind() {
            "package_declaration" => {
                let package = node.children().last()?.text();
                (is_under(package, LEXICON.runner) || is_under(package, ASSERTIONS))
                    .then(|| Rule::ReplacesAssertions.at(node, package))
            }
            "class_declaration" if matches!(name, "Assert" | "Assertions") => {
                let mut methods = node.find(&["method_declaration"]);
                methods
                    .any(|method| {
                        matches!(
                            method.text_of("name"),
                            "assertEquals" | "assertTrue" | "assertThat"
                        )
                    })
                    .then(|| Rule::ReplacesAssertions.at(node, name))
            }
            "method_invocation" if name.starts_with("set") && name.ends_with("AssertionStatus") => {
                Some(Rule::ReplacesAssertions.at(node, name))
            }
            _ => None,
        }
    }
}

fn call(node: Node) -> Expr {
    let (Some(name), Some(list)) = (node.field("name"), node.field("arguments")) else {
        return Expr::Other;
    };
    let arguments: Vec<Node> = list.children().collect();
    match (node.field("object"), name.text(), &arguments[..]) {
        (Some(left), "equals", &[right]) | (_, "equals", &[left, right]) => {
            Expr::Binary(left, "==", right)
        }
        (Some(class), "of", _) if class.text() == "Map" => {
            Expr::Table(arguments.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect())
        }
        (Some(class), "of" | "asList", _) if matches!(class.text(), "List" | "Set" | "Arrays") => {
            Expr::List(arguments)
        }
        _ => Expr::Call(name, arguments),
    }
}
