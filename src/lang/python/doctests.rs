//! Examples in docstrings. All those of one docstring make one test.

use std::collections::HashMap;

use super::{insert_before, inside, is_prose, qualified};
use crate::change::Confined;
use crate::change::item::{Item, Kind, Scope};
use crate::change::shape::shape;
use crate::change::splice::Splice;
use crate::change::tree::{Node, Tree};

/// A module, class or function, which may have a docstring.
struct Owner<'t> {
    /// Its qualified name, and how many others had that name before it.
    key: (String, usize),
    first_statement: Option<Node<'t>>,
    docstring: Option<Node<'t>>,
    examples: Vec<Example>,
}

#[derive(Default, PartialEq)]
struct Example {
    code: String,
    output: String,
}

fn owners(root: Node) -> Vec<Owner> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let definitions = root.find(&["class_definition", "function_definition"]);
    let bodies = definitions
        .filter_map(|node| Some((qualified(node, node.text_of("name")), node.field("body")?)));
    std::iter::once((String::new(), root))
        .chain(bodies)
        .map(|(name, body)| {
            let occurrence = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
            let docstring = body.first().filter(|&first| is_prose(first));
            let strings = docstring.iter().flat_map(|node| node.find(&["string"]));
            let examples = examples(&strings.filter_map(inside).collect::<String>());
            Owner { key: (name, occurrence), first_statement: body.first(), docstring, examples }
        })
        .collect()
}

fn examples(docstring: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let mut margin = None;
    for line in docstring.lines() {
        let text = line.trim_start();
        if let Some(code) = text.strip_prefix(">>>") {
            margin = Some(line.len() - text.len());
            examples
                .push(Example { code: format!("{}\n", code.trim_start()), ..Example::default() });
        } else if text.is_empty() {
            margin = None;
        } else if let (Some(margin), Some(example)) = (margin, examples.last_mut()) {
            match text.strip_prefix("...").filter(|_| example.output.is_empty()) {
                Some(code) => {
                    example.code += &format!("{}\n", code.strip_prefix(' ').unwrap_or(code))
                }
                None => {
                    example.output +=
                        &format!("{}\n", line.get(margin..).unwrap_or(text).trim_end())
                }
            }
        }
    }
    examples
}

impl Example {
    fn shape(&self, confined: Confined) -> String {
        let code = Tree::parse(confined, ".py", self.code.as_bytes());
        // A string alone is an expression to print here, where elsewhere it would be prose.
        let code = code.filter(|tree| !tree.root().children().any(is_prose));
        let code = code.map_or_else(|| self.code.clone(), |tree| shape(tree.root()));
        let directives =
            self.code.lines().filter_map(|line| Some(line.split_once("doctest:")?.1.trim()));
        format!("{code}{}\0{}\0", directives.collect::<String>(), self.output)
    }
}

pub fn items(root: Node) -> Vec<Item> {
    let item = |owner: Owner| {
        let docstring = owner.docstring.filter(|_| !owner.examples.is_empty())?;
        let name = &owner.key.0;
        let checks =
            |example: &Example| !example.output.is_empty() || example.code.contains("assert");
        Some(Item {
            label: name.rsplit('.').next().unwrap_or_default().to_owned(),
            text: docstring.text().to_owned(),
            shape: owner.examples.iter().map(|example| example.shape(root.confined())).collect(),
            asserts: owner.examples.iter().any(checks),
            replaceable: false,
            ..Item::blank(Kind::Doctest, name, docstring, &Scope::file())
        })
    };
    owners(root).into_iter().filter_map(item).collect()
}

/// Each example followed by its output, which is often a literal too.
pub fn code(root: Node) -> Vec<String> {
    let examples = owners(root).into_iter().flat_map(|owner| owner.examples);
    examples.map(|example| example.code + &example.output).collect()
}

/// Swaps whole docstrings, and only those whose examples differ.
pub fn swap(code: Node, donor: Node) -> Vec<Splice> {
    let donors = owners(donor);
    let donors: HashMap<_, _> = donors.iter().map(|owner| (&owner.key, owner)).collect();
    let swap_one = |owner: Owner| {
        let donor = donors.get(&owner.key).filter(|donor| !donor.examples.is_empty());
        if donor.map_or(owner.examples.is_empty(), |donor| donor.examples == owner.examples) {
            return None;
        }
        let text = donor
            .and_then(|donor| donor.docstring)
            .map_or(&b"\"\"\" \"\"\""[..], |node| node.bytes(node.span()));
        match (owner.docstring, owner.first_statement) {
            (Some(docstring), _) => Some(Splice::replace(docstring.span(), text)),
            (None, Some(first)) => Some(insert_before(first, text)),
            (None, None) => Some(Splice::insert(code.span().end, [b"\n", text, b"\n"].concat())),
        }
    };
    owners(code).into_iter().filter_map(swap_one).collect()
}
