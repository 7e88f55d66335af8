//! The names that `import` and `require` bind.

use crate::change::tree::Node;
use crate::change::value::unquoted;

/// One spelling for each module: no `node:` and no extension.
pub fn module(specifier: &str) -> &str {
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    let extensions = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"];
    let name = extensions.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name);
    name.strip_suffix("/index").unwrap_or(name).trim_end_matches('/')
}

/// Each name that an `import` statement or a `require` declarator binds, with its dotted path.
pub fn bindings(node: Node) -> Vec<(String, String)> {
    match node.kind() {
        "import_statement" => imported(node),
        "variable_declarator" => {
            let parts = node.field("name").zip(node.field("value").and_then(required));
            parts.map_or(Vec::new(), |(pattern, path)| destructured(pattern, &path))
        }
        _ => Vec::new(),
    }
}

fn imported(statement: Node) -> Vec<(String, String)> {
    let source = statement.find(&["string"]).find(|string| string.role() == "source");
    let source = module(source.map_or("", |string| unquoted(string.text())));
    let bind = |node: Node| match node.kind() {
        "identifier" => Some((node.text().to_owned(), source.to_owned())),
        "import_specifier" => {
            let name = node.field("alias").or(node.field("name"))?.text();
            let target = format!("{source}.{}", node.text_of("name"));
            Some((name.to_owned(), target.trim_end_matches(".default").to_owned()))
        }
        _ => None,
    };
    statement
        .walk_where(|node| !node.is(&["import_specifier", "import_attribute"]))
        .filter_map(bind)
        .collect()
}

/// The path of `require("m")`, `require("m").member`, `await import("m")` or `import.meta.vitest`.
fn required(value: Node) -> Option<String> {
    let mut members = String::new();
    let mut node = value.bare();
    loop {
        node = match node.kind() {
            _ if node.text() == "import.meta.vitest" => return Some(format!("vitest{members}")),
            "await_expression" => node.first()?,
            "member_expression" => {
                members.insert_str(0, &format!(".{}", node.text_of("property")));
                node.field("object")?
            }
            "call_expression" if matches!(node.text_of("function"), "require" | "import") => {
                let source =
                    node.field("arguments")?.first().filter(|source| source.kind() == "string")?;
                return Some(format!("{}{members}", module(unquoted(source.text()))));
            }
            _ => return None,
        }
        .bare();
    }
}

/// The names in `pattern`, when it is matched against the value at `path`.
pub fn destructured(pattern: Node, path: &str) -> Vec<(String, String)> {
    if pattern.kind() == "identifier" {
        return vec![(pattern.text().to_owned(), path.to_owned())];
    }
    let names = pattern.find(&["identifier", "shorthand_property_identifier_pattern"]);
    names
        .map(|name| {
            let pairs = name
                .ancestors()
                .take_while(|&node| node != pattern)
                .filter(|node| node.kind() == "pair_pattern");
            let mut keys: Vec<&str> =
                pairs.map(|pair| pair.text_of("key").trim_matches(['"', '\''])).collect();
            keys.reverse();
            keys.extend((name.kind() != "identifier").then(|| name.text()));
            (name.text().to_owned(), format!("{path}.{}", keys.join(".")))
        })
        .collect()
}
