//! Probes in JavaScript and TypeScript. The kit is a hoisted function, so it needs no import.

use super::JavaScript;
use super::structure::{is_branch, is_empty_body};
use crate::change::Node;
use crate::compare::probes::dialect::{Call, Contents, Dialect, Wrap, is_logging, quoted, swapped};
use crate::judge::mutants::Fault;

const KIT: &str = include_str!("kit/probe.cjs");
const PROBE: &str = "__invigilProbe";

const LISTS: &[&str] = &["program", "statement_block", "switch_case", "switch_default"];

impl Dialect for JavaScript {
    fn probe(&self, step: Node, Call { number, .. }: Call) -> Option<Wrap> {
        let hit = format!("{PROBE}({number})");
        Some(match step {
            _ if is_empty_body(step) => Wrap::at(step.span().start + 1, format!("{hit};")),
            _ if is_branch(step) => Wrap::around(step, format!("({hit}, "), ")"),
            _ if step.parent_is(LISTS) => Wrap::before(step, format!("{hit}; ")),
            _ => Wrap::around(step, format!("{{ {hit}; "), " }"),
        })
    }

    fn probe_giving(
        &self,
        value: bool,
        _operand: Node,
        Call { number, .. }: Call,
    ) -> Option<String> {
        Some(format!("({PROBE}({number}) {} {value})", if value { "||" } else { "&&" }))
    }

    fn fault(&self, node: Node) -> Option<Fault> {
        let parent = node.parent().filter(|_| node.is_named() && !node.is_comment())?;
        match (parent.kind(), node.role()) {
            // A class without a name takes one from where it stands.
            _ if node.is(&["class", "statement_block"]) => None,
            ("return_statement", _) | ("arrow_function", "body") => Some(Fault::Result),
            ("yield_expression", _) if !parent.has_token("*") => Some(Fault::Result),
            ("if_statement" | "ternary_expression", "condition") => Some(Fault::Condition),
            ("variable_declarator", "value") => Some(Fault::Local),
            ("assignment_expression" | "augmented_assignment_expression", "right") => {
                let is_kept =
                    parent.field("left")?.is(&["member_expression", "subscript_expression"]);
                Some(if is_kept { Fault::Stored } else { Fault::Local })
            }
            ("expression_statement", _) => {
                let call = if node.kind() == "await_expression" { node.first()? } else { node };
                let is_call =
                    call.kind() == "call_expression" && call.text_of("function") != "super";
                (is_call && !is_logging(call)).then_some(Fault::Call)
            }
            _ => None,
        }
    }

    fn mutate(&self, node: Node, fault: Fault, Call { number, .. }: Call) -> Vec<Wrap> {
        let on = format!("{PROBE}({number})");
        let (open, close) = match (fault, swapped(node)) {
            (Fault::Result | Fault::Stored | Fault::Local, _) => {
                (format!(" {PROBE}({number}, ("), "))")
            }
            (Fault::Condition, _) => (format!("({on} === !("), "))"),
            (Fault::Call, _) => (format!("{on} || ("), ")"),
            (_, Some(other)) => (format!("({on} ? {other} : "), ")"),
            (_, None) => return Vec::new(),
        };
        vec![Wrap::around(node, open, close)]
    }

    fn kit(&self, root: Node, _all: Call, contents: Contents) -> Vec<Wrap> {
        let is_typed = root.path().trim_end_matches('x').ends_with("ts");
        let signature =
            if is_typed { "<T = boolean>(_number: number, _value?: T): T" } else { "()" };
        // As a string, the kit is out of reach of transforms, and of the file's own names.
        let made = format!(
            "(function () {{}}).constructor(\"load\", {})(typeof require === \"function\" ? require : null)",
            quoted(KIT)
        );
        let mut wraps = vec![Wrap::at_end(format!(
            "\n// @ts-ignore\nfunction {PROBE}{signature} {{ return ({PROBE}.kit || ({PROBE}.kit = {made})).apply(null, arguments); }}\n"
        ))];
        // A mutant in a condition hides from the type checker what that condition proves.
        if is_typed && contents == Contents::Mutants {
            let first = root.tokens().find(|node| node.kind() != "hash_bang_line");
            wraps.extend(first.map(|first| Wrap::at(first.span().start, "// @ts-nocheck\n")));
        }
        wraps
    }
}
