//! Probes in Rust. Each file carries its own kit, as a private module that brings its own `std`.

use super::Rust;
use super::structure::{FUNCTIONS, attributes_of, is_branch, is_constant, is_empty_body};
use crate::change::Node;
use crate::compare::probes::dialect::{
    Call, Contents, Dialect, Swap, Wrap, is_logging, is_plain_place, swapped,
};
use crate::judge::mutants::Fault;

const PROBES: &str = include_str!("kit/probes.rs.in");
const MUTANTS: &str = include_str!("kit/mutants.rs.in");

/// Expressions whose value is that of one of their blocks or arms.
const FORKS: &[&str] = &[
    "block",
    "unsafe_block",
    "expression_statement",
    "if_expression",
    "else_clause",
    "match_expression",
    "match_block",
    "match_arm",
];
const VALUELESS: &[&str] = &[
    "return_expression",
    "break_expression",
    "continue_expression",
    "loop_expression",
    "while_expression",
    "for_expression",
    "let_declaration",
];

impl Dialect for Rust {
    fn is_compiled(&self) -> bool {
        true
    }

    fn probe(&self, step: Node, call: Call) -> Option<Wrap> {
        let hit = format!("{}::hit({});", module(step, call), call.number);
        Some(match step {
            _ if is_empty_body(step) => Wrap::at(step.span().start + 1, hit),
            _ if is_branch(step) => Wrap::around(step, format!("{{ {hit} "), " }"),
            _ => Wrap::at(attributes_of(step).last().unwrap_or(step).span().start, hit + " "),
        })
    }

    fn probe_giving(&self, value: bool, operand: Node, call: Call) -> Option<String> {
        Some(format!("{{ {}::hit({}); {value} }}", module(operand, call), call.number))
    }

    fn fault(&self, node: Node) -> Option<Fault> {
        if !node.is_named() || node.is_comment() {
            return None;
        }
        if node.role() == "condition" && node.parent_is(&["if_expression"]) {
            return (!node.is(&["let_condition", "let_chain"])).then_some(Fault::Condition);
        }
        if node.kind() != "expression_statement" {
            return is_result(node).then_some(Fault::Result);
        }
        let action = node.first().filter(|_| node.has_token(";"))?;
        if let Some(place) = assigned(node) {
            return (place.kind() == "field_expression").then_some(Fault::Stored);
        }
        // Only a method: a function is too often one that never returns.
        let is_method = action.kind() == "call_expression"
            && action.field("function")?.kind() == "field_expression";
        (is_method && !is_logging(action)).then_some(Fault::Call)
    }

    fn mutate(&self, node: Node, fault: Fault, call: Call) -> Vec<Wrap> {
        let is_evaluated_early = (std::iter::once(node).chain(node.ancestors()))
            .take_while(|outer| !outer.is(FUNCTIONS))
            .any(|outer| is_constant(outer) || attributes_of(outer).next().is_some());
        let (kit, number) = (module(node, call), call.number);
        let on = format!("{kit}::on({number})");
        let wrong = |place: &str| {
            let path = if kit.starts_with("super") { kit.clone() } else { format!("self::{kit}") };
            format!(
                "{{ use {path}::ways::*; (&mut &mut &mut &mut Place(&mut {place})).invigil_spoil({number}); }}"
            )
        };
        let wrap = match fault {
            _ if is_evaluated_early => None,
            Fault::Result => result_type(node).map(|returned| {
                let close = format!("; {} invigil_result }}", wrong("invigil_result"));
                Wrap::around(node, format!("{{ let mut invigil_result: {returned} = "), close)
            }),
            Fault::Stored | Fault::Local => assigned(node)
                .map(|place| Wrap::around(node, "", format!(" {}", wrong(place.text())))),
            Fault::Condition => Some(Wrap::around(node, format!("{on} == !("), ")")),
            Fault::Call => Some(Wrap::around(node, format!("if !{on} {{ "), " };")),
            Fault::Boundary | Fault::Logic | Fault::Arithmetic => {
                swapped(node).map(|swap| {
                    // The compiler warns of `count >= 0`, and a crate may deny warnings.
                    let hidden = |operand: &str| match operand {
                        "0" if fault == Fault::Boundary => format!("{kit}::same(0)"),
                        operand => operand.to_owned(),
                    };
                    let other =
                        Swap { left: &hidden(swap.left), right: &hidden(swap.right), ..swap };
                    Wrap::around(node, format!("{kit}::same(if {on} {{ {other} }} else {{ "), " })")
                })
            }
        };
        Vec::from_iter(wrap)
    }

    fn kit(&self, root: Node, all: Call, contents: Contents) -> Vec<Wrap> {
        let probes = PROBES.replace("COUNT", &all.number.to_string());
        let mutants = if contents == Contents::Mutants { MUTANTS } else { "" };
        let allowed = "dead_code, unused_imports, unused_extern_crates, unused_qualifications";
        let name = module(root, all);
        vec![Wrap::at_end(format!("\n#[allow({allowed})]\nmod {name} {{\n{probes}{mutants}}}\n"))]
    }
}

/// The path from `node` to its file's kit.
fn module(node: Node, call: Call) -> String {
    let depth = node.ancestors().filter(|outer| outer.kind() == "mod_item").count();
    format!("{}invigil_probe_{}", "super::".repeat(depth), call.file)
}

fn assigned(statement: Node) -> Option<Node> {
    let kinds = ["assignment_expression", "compound_assignment_expr"];
    let place = statement.first().filter(|action| action.is(&kinds))?.field("left")?;
    is_plain_place(place).then_some(place)
}

/// Whether the value of this expression, which is no fork, is what its function returns.
fn is_result(node: Node) -> bool {
    let never_returns = ["panic", "todo", "unimplemented", "unreachable", "bail"];
    if node.is(FORKS) || node.is(VALUELESS) || never_returns.contains(&node.text_of("macro")) {
        return false;
    }
    let mut inner = node;
    for outer in node.ancestors() {
        let gives_the_value = match outer.kind() {
            "return_expression" => return true,
            "function_item" => return inner.role() == "body",
            "block" => inner.after().all(|later| !later.is_named() || later.is_comment()),
            "expression_statement" => !outer.has_token(";"),
            "if_expression" => inner.role() != "condition",
            "match_expression" => inner.role() == "body",
            "match_arm" => inner.role() == "value",
            _ => outer.is(FORKS),
        };
        if !gives_the_value {
            return false;
        }
        inner = outer;
    }
    false
}

/// The declared result of the function that `node` returns from, if a variable can have that type.
fn result_type(node: Node) -> Option<String> {
    let function = node.enclosing(&["function_item", "closure_expression", "async_block"])?;
    let returned = function.field("return_type")?;
    let is_unnamed = |node: Node| node.is(&["abstract_type", "never_type"]) || node.is_comment();
    let is_nameable = !returned.walk().any(is_unnamed);
    is_nameable.then(|| returned.text().replace(['\n', '\r'], " "))
}
