//! The results that a test gives a name, and never reads. A linter takes such a name out.

use std::collections::HashMap;

use super::splice::Splice;
use super::suspicion::{Expr, read};
use super::tree::Node;

/// What turns each `name = call()` into `call()`. In Rust the name decides when a guard is dropped,
/// so a `let` stays.
pub fn unread_names(root: Node) -> Vec<Splice> {
    let bindings = Vec::from_iter(root.walk().filter_map(binding));
    let mut reads = HashMap::<(usize, &str), isize>::new();
    for (function, name, _) in &bindings {
        let all = || function.walk().filter(|it| it.is_leaf() && it.text() == name.text()).count();
        *reads.entry((function.id(), name.text())).or_insert_with(|| all() as isize) -= 1;
    }
    let unread =
        bindings.iter().filter(|(function, name, _)| reads[&(function.id(), name.text())] == 0);
    unread.map(|(.., head)| Splice::remove(head.clone())).collect()
}

/// The function that the statement is in, the name that it binds, and all that precedes its call.
fn binding(statement: Node<'_>) -> Option<(Node<'_>, Node<'_>, std::ops::Range<usize>)> {
    let is_local = |it: &Node| it.is(&["assignment", "variable_declarator"]);
    let Expr::Assign(name, value) = read(statement.only_child().filter(is_local)?) else {
        return None;
    };
    let is_plain = name.kind() == "identifier"
        && matches!(read(value), Expr::Call(..))
        && statement.role() != "initializer";
    let mut around =
        statement.ancestors().take_while(|it| is_plain && it.kind() != "class_definition");
    let function = around.find(|it| matches!(read(*it), Expr::Function(..)))?;
    Some((function, name, statement.span().start..value.span().start))
}
