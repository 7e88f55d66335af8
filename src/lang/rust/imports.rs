//! The names that a `use` declaration binds.

use crate::change::tree::Node;

/// Each name with the dotted path it stands for. A glob is the name `*` with its module.
pub fn bindings(declaration: Node) -> Vec<(String, String)> {
    let join = |prefix: &str, path: &str| {
        let parts = prefix.split('.').chain(path.split("::")).map(str::trim);
        parts.filter(|part| !matches!(*part, "" | "self" | "*")).collect::<Vec<_>>().join(".")
    };
    let mut bindings = Vec::new();
    let mut pending: Vec<(String, Node)> =
        declaration.field("argument").map(|tree| (String::new(), tree)).into_iter().collect();
    while let Some((prefix, node)) = pending.pop() {
        match node.kind() {
            "use_list" => pending.extend(node.children().map(|child| (prefix.clone(), child))),
            "scoped_use_list" => pending
                .extend(node.field("list").map(|list| (join(&prefix, node.text_of("path")), list))),
            "use_as_clause" => bindings
                .push((node.text_of("alias").to_owned(), join(&prefix, node.text_of("path")))),
            "use_wildcard" => bindings.push(("*".to_owned(), join(&prefix, node.text()))),
            _ => {
                let target = join(&prefix, node.text());
                bindings.push((target.rsplit('.').next().unwrap_or_default().to_owned(), target));
            }
        }
    }
    bindings
}
