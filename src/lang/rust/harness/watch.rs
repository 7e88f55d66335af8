//! Rewrites a function so that it reports its calls.
//!
//! The body stays where it is, and not in a closure, so that it borrows and infers as it did. A
//! call that leaves by `?`, or by a macro's `return`, is reported without its result.

use super::items::{File, Item, binding, one_line};
use super::signature::Signature;
use crate::change::Node;
use crate::change::splice::Splice;
use crate::compare::survey::Shape;
use crate::lang::rust::attributes;

/// Where `return` means something else.
const INNER: &[&str] = &["function_item", "closure_expression", "async_block", "gen_block"];

pub fn watch<'t>(file: &File<'t>, item: &Item<'t>, id: &str, is_entry: bool) -> Vec<Splice> {
    let node = item.node;
    let inputs: Option<Vec<&str>> = item.parameters().into_iter().map(binding).collect();
    // A `const fn` can call nothing of the kit.
    let body = node.field("body").filter(|_| !item.has_modifier("const"));
    let (Some(body), Some(inputs)) = (body, inputs) else { return Vec::new() };

    let signature = Signature::read(file, item);
    let has_receiver = signature.has_receiver(&file.own_types);
    let changes = has_receiver && signature.inputs[0].ty.is_mutable();
    let returned = signature.returns.unwrapped().unwrap_or(&signature.returns);
    let makes = matches!(returned.shape(&file.own_types), Shape::Named(_));
    if !(is_entry || changes || makes) {
        return Vec::new();
    }

    let inputs: String = inputs.iter().map(|name| format!("&{name}, ")).collect();
    let mut opening = format!(
        " static INVIGIL_SITE: invigil_kit::Site = invigil_kit::Site::new({id:?}, {is_entry}, {has_receiver}); \
         let mut invigil_visit = INVIGIL_SITE.enter(&[{inputs}]); "
    );
    let open = signature.inputs.iter().filter(|input| input.is_open).map(|input| &input.ty);
    let mut generic = open.chain(&signature.generics).chain(&signature.owner);
    if generic.any(|ty| ty.is_guessed()) {
        opening += "invigil_visit.ignore_result(); ";
    }
    if changes {
        opening += "invigil_visit.changes(&*self); ";
    }
    let mut splices = vec![
        Splice::insert(node.span().start, "#[allow(warnings)] "),
        Splice::insert(attributes::top(body), opening),
    ];
    let Some(declared) =
        node.field("return_type").filter(|declared| declared.kind() != "never_type")
    else {
        return splices;
    };
    let is_nameable = declared.find(&["abstract_type"]).next().is_none();
    let before = format!(
        "let invigil_result: {} = ",
        if is_nameable { one_line(declared) } else { "_".into() }
    );
    let report = if makes { "makes" } else { "returns" };
    let after = format!("; invigil_visit.{report}(&invigil_result); invigil_result ");
    splices.push(Splice::insert(attributes::top(body), format!("{before}{{")));
    let exits =
        body.walk_where(|node| !node.is(INNER)).filter(|node| node.kind() == "return_expression");
    for value in exits.filter_map(Node::first) {
        splices.push(Splice::insert(value.span().start, format!(" {{ {before}")));
        splices.push(Splice::insert(value.span().end, format!("{after}}}")));
    }
    splices.push(Splice::insert(body.span().end.saturating_sub(1), format!("}}{after}")));
    splices
}
