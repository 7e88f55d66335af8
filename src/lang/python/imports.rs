//! The names that an import statement binds.

use crate::change::tree::Node;

pub const STATEMENTS: &[&str] = &["import_statement", "import_from_statement"];

/// Each name with the dotted path it stands for. A glob is the name `*` with its module.
pub fn bindings(statement: Node) -> Vec<(String, String)> {
    let module = statement.field("module_name").map(Node::text);
    if statement.has_token("wildcard_import") {
        return vec![("*".to_owned(), module.unwrap_or_default().to_owned())];
    }
    let bind = |entry: Node| {
        let alias = entry.field("alias").map(Node::text);
        let path = entry.field("name").unwrap_or(entry).text();
        match (module, alias) {
            (Some(module), _) => (alias.unwrap_or(path).to_owned(), format!("{module}.{path}")),
            (None, Some(alias)) => (alias.to_owned(), path.to_owned()),
            (None, None) => {
                let package = path.split('.').next().unwrap_or(path);
                (package.to_owned(), package.to_owned())
            }
        }
    };
    statement.fields("name").map(bind).collect()
}
