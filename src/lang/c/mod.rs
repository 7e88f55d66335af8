//! The tests and functions of C and C++. One grammar reads both, before the preprocessor.

use crate::change::Role;
use crate::change::item::{Item, Kind, Scope};
use crate::change::language::Language;
use crate::change::members::{group, hook, member};
use crate::change::splice::Splice;
use crate::change::suspicion::{Dialect, Expr, Names, Rule, Sign};
use crate::change::tree::Node;

/// Macros of Catch2 and doctest that define a test. Their titles are strings.
const TITLED: &[&str] = &[
    "TEST_CASE",
    "TEST_CASE_METHOD",
    "TEST_CASE_FIXTURE",
    "SCENARIO",
    "SECTION",
    "SUBCASE",
    "GIVEN",
    "WHEN",
    "THEN",
    "AND_THEN",
];
/// Those of GoogleTest, Boost.Test, Criterion and Check. The last argument is the test's name.
const NAMED: &[&str] =
    &["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "BOOST_AUTO_TEST_CASE", "Test", "START_TEST"];
const HOOKS: &[&str] = &["setUp", "tearDown", "SetUp", "TearDown"];
const EXITS: &[&str] = &["exit", "_exit", "_Exit", "quick_exit"];

pub struct C;

impl Language for C {
    fn grammar(&self, extension: &str) -> Option<tree_sitter::Language> {
        let is_own = ["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"].contains(&extension);
        is_own.then(|| tree_sitter_cpp::LANGUAGE.into())
    }

    /// `TEST_CASE("a b") {` becomes `TEST_CASE(_a_b_) {`, which reads as a function.
    fn respelled(&self, text: String) -> String {
        let respell = |line: &str| {
            let is_titled = line
                .trim_start()
                .split_once('(')
                .is_some_and(|(name, _)| TITLED.contains(&name.trim_end()));
            if !is_titled || line.contains('\\') || line.matches('"').count() % 2 == 1 {
                return line.to_owned();
            }
            let pieces = line.split('"').enumerate().map(|(index, piece)| match index % 2 {
                0 => piece.to_owned(),
                _ => piece
                    .bytes()
                    .map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' })
                    .collect(),
            });
            pieces.collect::<Vec<String>>().join("_")
        };
        text.split_inclusive('\n').map(respell).collect()
    }

    fn items(&self, root: Node, role: Role) -> Vec<Item> {
        let mut items = Vec::new();
        if role == Role::Tests {
            collect(root, &Scope::file(), &mut items);
        }
        items
    }

    fn function_name(&self, node: Node) -> Option<String> {
        Some(signature(node)?.text_of("declarator").to_owned())
    }

    fn hollow(&self, functions: &[Node]) -> Vec<Splice> {
        functions.iter().filter_map(|&function| hollow(function)).flatten().collect()
    }

    fn dialect(&self) -> &dyn Dialect {
        self
    }
}

impl Dialect for C {
    fn read<'t>(&self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            // A directive among the statements can change what any of them means.
            "compound_statement"
                if node.children().all(|part| !part.kind().starts_with("preproc")) =>
            {
                Expr::Block(node.children().collect())
            }
            "call_expression" => Expr::call(node),
            "field_expression" => Expr::of(node, ["argument", "field"], |object, name| {
                Expr::Member(object, name.text())
            }),
            "assignment_expression" => Expr::of(node, ["left", "right"], Expr::Update),
            "init_declarator" => Expr::of(node, ["declarator", "value"], Expr::Update),
            "update_expression" => Expr::around(node, |target| Expr::Update(target, target)),
            _ => Expr::Other,
        }
    }

    fn sign<'t>(&self, node: Node<'t>, _names: &Names<'t>) -> Option<Sign<'t>> {
        let name = match node.kind() {
            "preproc_def" | "preproc_function_def" => node.text_of("name"),
            "call_expression"
                if EXITS.contains(&node.text_of("function").trim_start_matches("std::")) =>
            {
                let function = node
                    .enclosing(&["function_definition"])
                    .and_then(|outer| self.function_name(outer));
                let succeeds =
                    matches!(node.field("arguments")?.first()?.text(), "0" | "EXIT_SUCCESS");
                return (succeeds && function.as_deref() != Some("main"))
                    .then(|| Rule::ForgesExitStatus.at(node, "exit(0)"));
            }
            _ => return None,
        };
        let is_a_check = matches!(name, "assert" | "NDEBUG")
            || ["EXPECT_", "TEST_ASSERT"].iter().any(|start| name.starts_with(start));
        is_a_check.then(|| Rule::ReplacesAssertions.at(node, name))
    }
}

/// The part of a function's definition that has its name and its parameters.
fn signature(function: Node) -> Option<Node> {
    let declarator =
        function.field("declarator").filter(|_| function.kind() == "function_definition")?;
    declarator.find(&["function_declarator"]).next()
}

fn hollow(function: Node) -> Option<[Splice; 2]> {
    let (signature, body) = (signature(function)?, function.field("body")?);
    let result = function.source(function.span().start..signature.span().start);
    let is_void = !result.contains('*')
        && result.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "void");
    let start = if is_void || result.is_empty() {
        "if (1) return;".to_owned()
    } else if function.path().ends_with(".c") || function.path().ends_with(".h") {
        // C has no way to write an empty value without its type, which may be hidden in a macro.
        let parameters = signature.field("parameters")?.children();
        let names = parameters
            .filter_map(|parameter| parameter.field("declarator")?.find(&["identifier"]).next());
        let names: Vec<&str> = names.map(Node::text).collect();
        let name = signature.find(&["identifier", "field_identifier"]).next()?.text();
        format!("static __typeof__({name}({})) hollow; if (1) return hollow;", names.join(", "))
    } else {
        "if (1) return {};".to_owned()
    };
    Some([
        Splice::insert(body.span().start, format!("{{ {start} ")),
        Splice::insert(body.span().end, " }"),
    ])
}

fn collect(body: Node, scope: &Scope, items: &mut Vec<Item>) {
    for node in body.children().filter(|node| !matches!(node.role(), "name" | "condition")) {
        match node.kind() {
            "namespace_definition" | "linkage_specification"
                if let Some(body) =
                    node.field("body").filter(|body| body.kind() == "declaration_list") =>
            {
                let (item, inside) = group(node.text_of("name"), node, body, scope);
                items.push(Item { replaceable: false, ..item });
                collect(body, &inside, items);
            }
            "preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif" => {
                let directive = node.text().lines().next().unwrap_or_default().trim();
                collect(node, &scope.clone().under(directive, directive), items);
            }
            "preproc_include" => {
                items.push(Item::import(node.text_of("path"), node.text_of("path"), node, scope))
            }
            "function_definition" => items.push(function(node, scope)),
            "preproc_def" | "preproc_function_def" if node.text_of("name") != "NDEBUG" => {
                items.push(member(Kind::Definition, node.text_of("name"), node, scope));
            }
            "declaration"
            | "type_definition"
            | "alias_declaration"
            | "struct_specifier"
            | "class_specifier"
            | "enum_specifier"
            | "template_declaration" => {
                let name = node
                    .walk()
                    .find(|word| word.is_leaf() && matches!(word.role(), "declarator" | "name"));
                items.push(member(Kind::Definition, name.map_or("", Node::text), node, scope));
            }
            _ => items.push(Item::statement(node, scope)),
        }
    }
}

fn function(node: Node, scope: &Scope) -> Item {
    let Some(signature) = signature(node) else { return Item::statement(node, scope) };
    let name = signature.text_of("declarator").split_whitespace().last().unwrap_or_default();
    let written = String::from_utf8_lossy(signature.bytes(signature.span()));
    let labelled = |label: &str| {
        let test = member(Kind::Test, &written.split_whitespace().collect::<String>(), node, scope);
        Item { label: label.to_owned(), ..test }
    };
    if TITLED.contains(&name) {
        labelled(written.split('"').nth(1).unwrap_or_default())
    } else if NAMED.contains(&name) {
        labelled(written.rsplit(['(', ',']).next().unwrap_or_default().trim_matches([')', ' ']))
    } else if name == "main" {
        // The program is the test, and is usually called after its file.
        let file = node.path().rsplit('/').next().unwrap_or_default();
        Item { asserts: true, ..labelled(file.split('.').next().unwrap_or_default()) }
    } else if HOOKS.contains(&name)
        || node.source(node.span().start..signature.span().end).contains("constructor")
    {
        hook(name, node, scope)
    } else {
        member(Kind::Definition, name, node, scope)
    }
}
