//! Probes in Java. Each file ends with a class of its own that they call.

use super::Java;
use super::structure::{is_empty_body, is_unbraced};
use crate::change::Node;
use crate::compare::probes::dialect::{Call, Contents, Dialect, Wrap, swapped};
use crate::judge::mutants::Fault;

const KIT: &str = include_str!("kit/Probe.java.in");
const LOGGERS: &[&str] = &["log", "logger", "system.out", "system.err"];

impl Dialect for Java {
    fn is_compiled(&self) -> bool {
        true
    }

    fn probe(&self, step: Node, call: Call) -> Option<Wrap> {
        let hit = format!("{}.hit({});", class(call), call.number);
        Some(match step {
            _ if is_empty_body(step) => Wrap::at(step.span().start + 1, hit),
            _ if is_unbraced(step) => Wrap::around(step, format!("{{ {hit} "), " }"),
            // Nothing may come before `super(…)`.
            _ if step.kind() == "explicit_constructor_invocation" => Wrap::around(step, "", hit),
            _ => Wrap::before(step, hit),
        })
    }

    fn probe_giving(&self, value: bool, operand: Node, call: Call) -> Option<String> {
        let (class, operator) = (class(call), if value { "||" } else { "&&" });
        let probe = format!("({class}.on({}) {operator} {value})", call.number);
        Some(probe).filter(|_| !guides_the_compiler(operand))
    }

    fn fault(&self, node: Node) -> Option<Fault> {
        match node.kind() {
            _ if node.role() == "condition" && node.parent_is(&["if_statement"]) => {
                Some(Fault::Condition)
            }
            "return_statement" if node.first().is_some() => Some(Fault::Result),
            "expression_statement" if !node.parent_is(&["switch_rule"]) => {
                let inner = node.first()?;
                match inner.kind() {
                    "method_invocation" => (!LOGGERS
                        .contains(&&*inner.text_of("object").to_ascii_lowercase()))
                    .then_some(Fault::Call),
                    "assignment_expression" if inner.field("left")?.kind() == "field_access" => {
                        Some(Fault::Stored)
                    }
                    "assignment_expression" => Some(Fault::Local),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn mutate(&self, node: Node, fault: Fault, call: Call) -> Vec<Wrap> {
        let (class, number) = (class(call), call.number);
        let on = format!("{class}.on({number})");
        let wrap = match fault {
            Fault::Result => returned(node, call),
            // The type of any other expression may depend on where it stands.
            Fault::Stored | Fault::Local => (node
                .first()
                .and_then(|assignment| assignment.field("right")))
            .filter(|value| {
                value.kind() == "identifier" && !value.text().starts_with(char::is_uppercase)
            })
            .map(|value| Wrap::around(value, format!("{class}.wrong({number}, "), ")")),
            _ if guides_the_compiler(node) => None,
            Fault::Condition => Some(Wrap::around(node, format!("({on} != "), ")")),
            Fault::Call => Some(Wrap::around(node, format!("if (!{on}) {{ "), " }")),
            // `+` may join strings, and a constant may have to stay one.
            Fault::Boundary | Fault::Logic | Fault::Arithmetic => swapped(node)
                .filter(|swap| swap.operator != "-" && !swap.left.starts_with(char::is_uppercase))
                .map(|swap| Wrap::around(node, format!("({on} ? ({swap}) : ("), "))")),
        };
        Vec::from_iter(wrap)
    }

    fn kit(&self, _root: Node, all: Call, _contents: Contents) -> Vec<Wrap> {
        let kit =
            KIT.replace("COUNT", &all.number.to_string()).replace("InvigilProbe", &class(all));
        vec![Wrap::at_end(format!("\n{kit}"))]
    }
}

fn class(call: Call) -> String {
    format!("InvigilProbe{}", call.file)
}

/// Whether the compiler learns from it, or from the condition around it, that a variable is set.
fn guides_the_compiler(node: Node) -> bool {
    let is_condition = |outer: &Node| {
        outer.is(&["binary_expression", "parenthesized_expression", "unary_expression"])
    };
    let whole = node.surroundings(16).take_while(is_condition).last().unwrap_or(node);
    whole.walk().any(|part| match part.kind() {
        "instanceof_expression" => part.field("name").or(part.field("pattern")).is_some(),
        kind => kind == "assignment_expression",
    })
}

/// What a lambda returns has no type that is written down.
fn returned(statement: Node, call: Call) -> Option<Wrap> {
    let method = statement.enclosing(&["method_declaration", "lambda_expression"])?;
    let result = method.field("type").filter(|result| {
        !result.text().contains(['\n', '\r', '/']) && method.field("dimensions").is_none()
    })?;
    let (class, number, name) = (class(call), call.number, result.text());
    let open = match name {
        "byte" | "short" | "char" => format!("{class}.wrong({number}, ({name}) ("),
        "int" | "long" | "float" | "double" | "boolean" => format!("{class}.wrong({number}, ("),
        _ => format!("{class}.<{name}>wrong({number}, ("),
    };
    Some(Wrap::around(statement.first()?, open, "))"))
}
