//! Probes in Go. Each file carries its own kit, so that its build constraints hold for that too.

use super::FUNCTIONS;
use super::Go;
use super::structure::{is_else_if, is_empty_body, is_listed};
use crate::change::Node;
use crate::compare::probes::dialect::{
    Call, Contents, Dialect, Swap, Wrap, is_logging, is_plain_place, swapped,
};
use crate::judge::mutants::Fault;

const PROBES: &str = include_str!("kit/probes.go.in");
const MUTANTS: &str = include_str!("kit/mutants.go.in");
/// How every top-level name in the kit starts.
const PREFIX: &str = "invigilProbe_";

impl Dialect for Go {
    fn is_compiled(&self) -> bool {
        true
    }

    fn probe(&self, step: Node, call: Call) -> Option<Wrap> {
        let hit = format!("{}hit({})", prefix(call), call.number);
        Some(match step {
            _ if is_empty_body(step) => Wrap::at(step.span().start + 1, format!("{hit};")),
            _ if is_else_if(step) => Wrap::around(step, format!("{{ {hit}; "), " }"),
            _ => Wrap::before(step, format!("{hit}; ")),
        })
    }

    /// A comparison gives an untyped boolean, which suits an operand of any named boolean type.
    fn probe_giving(&self, value: bool, _operand: Node, call: Call) -> Option<String> {
        let (prefix, operator) = (prefix(call), if value { "==" } else { "!=" });
        Some(format!("func() int {{ {prefix}hit({}); return 0 }}() {operator} 0", call.number))
    }

    fn fault(&self, node: Node) -> Option<Fault> {
        match node.kind() {
            _ if node.role() == "condition" && node.parent_is(&["if_statement"]) => {
                Some(Fault::Condition)
            }
            _ if !is_listed(node) => None,
            "return_statement" => Some(Fault::Result),
            "assignment_statement" | "short_var_declaration" => {
                let is_kept = assigned(node)?.kind() == "selector_expression";
                Some(if is_kept { Fault::Stored } else { Fault::Local })
            }
            "expression_statement" => {
                let call = node.first().filter(|call| call.kind() == "call_expression")?;
                // A function may end in a panic in place of a return.
                (call.text_of("function") != "panic" && !is_logging(call)).then_some(Fault::Call)
            }
            _ => None,
        }
    }

    fn mutate(&self, node: Node, fault: Fault, call: Call) -> Vec<Wrap> {
        let (prefix, number) = (prefix(call), call.number);
        let on = format!("{prefix}on({number})");
        let wrap = match fault {
            Fault::Result => {
                let Some(mut wraps) = node.enclosing(FUNCTIONS).and_then(listed_results) else {
                    return Vec::new();
                };
                let wrong = format!("defer {prefix}wrong({number}, invigilResults...); ");
                wraps.push(Wrap::before(node, wrong));
                return wraps;
            }
            Fault::Stored | Fault::Local => assigned(node).map(|place| {
                Wrap::around(node, "", format!("; {prefix}wrong({number}, &{})", place.text()))
            }),
            Fault::Condition => Some(Wrap::around(node, format!("{on} != bool("), ")")),
            Fault::Call => Some(Wrap::around(node, format!("if !{on} {{ "), " }")),
            Fault::Boundary | Fault::Logic => swapped(node).map(|swap| {
                // The call keeps `go vet` from finding the swapped operation always true or always false.
                let right = format!("{on} && ({})", swap.right);
                let other =
                    if fault == Fault::Logic { Swap { right: &right, ..swap } } else { swap };
                Wrap::around(node, format!("({on} && ({other}) || !{on} && ("), "))")
            }),
            // Go has no expression that chooses between two numbers.
            Fault::Arithmetic => None,
        };
        Vec::from_iter(wrap)
    }

    fn kit(&self, root: Node, all: Call, contents: Contents) -> Vec<Wrap> {
        let mut packages = vec!["strconv", "sync/atomic", "syscall"];
        let mut kit = PROBES.replace("COUNT", &all.number.to_string());
        if contents == Contents::Mutants {
            packages.extend(["reflect", "unsafe"]);
            kit.push_str(MUTANTS);
        }
        let imports = packages.into_iter().map(|path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            format!("; import {}{name} \"{path}\"", prefix(all))
        });
        let package = root.children().find(|node| node.kind() == "package_clause");
        let imports = package.map(|clause| Wrap::around(clause, "", imports.collect::<String>()));
        let kit = Wrap::at_end(format!("\n{}", kit.replace(PREFIX, &prefix(all))));
        imports.into_iter().chain([kit]).collect()
    }
}

fn prefix(call: Call) -> String {
    format!("invigilProbe{}_", call.file)
}

fn assigned(statement: Node) -> Option<Node> {
    statement.field("left")?.first().filter(|&place| is_plain_place(place))
}

/// Names a function's results, and lists their addresses before any inner name can hide one.
fn listed_results(function: Node) -> Option<Vec<Wrap>> {
    let (results, body) = (function.field("result")?, function.field("body")?);
    let (mut wraps, mut names) = (Vec::new(), Vec::new());
    if results.kind() != "parameter_list" {
        wraps.push(Wrap::around(results, "(invigilResult ", ")"));
        names.push("&invigilResult".to_owned());
    }
    for result in results.children().filter(|_| results.kind() == "parameter_list") {
        let fresh = |node: Node| format!("invigilResult{}", node.id());
        if result.field("name").is_none() {
            wraps.push(Wrap::before(result, format!("{} ", fresh(result))));
            names.push(format!("&{}", fresh(result)));
        }
        for name in result.fields("name") {
            let start = if name.text() == "_" { fresh(name) } else { String::new() };
            names.push(format!("&{start}{}", name.text()));
            wraps.push(Wrap::before(name, start));
        }
    }
    let list = format!("invigilResults := []interface{{}}{{{}}};", names.join(", "));
    wraps.push(Wrap::at(body.span().start + 1, list));
    Some(wraps)
}
