//! Test code inside a source file: where it is, and how to exchange it for another version's.
//!
//! Only whole items are tests. A `#[cfg(test)]` field or statement is part of the code around it,
//! and leaves only with the test code that it may depend on.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::address;
use super::attributes::{self, extent, is_attribute, is_test_only, needs_test};
use crate::change::modules::joined;
use crate::change::spans::Spans;
use crate::change::splice::Splice;
use crate::change::tree::Node;
use crate::change::value::unquoted;

pub const CONTAINERS: &[&str] = &["mod_item", "impl_item", "trait_item"];

/// The file, or the body of a module, `impl` or trait outside tests.
struct Container<'t> {
    /// Its address, and how many others had that address before it.
    key: (String, usize),
    body: Node<'t>,
    tests: Vec<Node<'t>>,
}

pub fn members(body: Node) -> impl Iterator<Item = Node> {
    body.children().filter(|&node| !is_attribute(node) && !node.is(&["empty_statement", "shebang"]))
}

fn is_test_file(root: Node) -> bool {
    attributes::inner(root).any(needs_test)
}

fn containers(root: Node) -> Vec<Container> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut found = Vec::new();
    let mut pending = vec![(String::new(), root)];
    while let Some((name, body)) = pending.pop() {
        let (tests, code): (Vec<Node>, Vec<Node>) =
            members(body).partition(|&item| is_test_only(item));
        let nested = code.into_iter().rev().filter(|item| item.is(CONTAINERS));
        pending.extend(nested.filter_map(|item| Some((address(item), item.field("body")?))));
        let occurrence = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        found.push(Container { key: (name, occurrence), body, tests });
    }
    found
}

pub fn spans(root: Node) -> Vec<Range<usize>> {
    if is_test_file(root) {
        return vec![root.span()];
    }
    containers(root).into_iter().flat_map(|container| container.tests).map(extent).collect()
}

pub fn swap(code: Node, donor: Node) -> Vec<Splice> {
    if is_test_file(code) && is_test_file(donor) {
        return vec![Splice::replace(code.span(), donor.bytes(donor.span()))];
    }
    let donors = containers(donor);
    let donors: HashMap<_, _> =
        donors.iter().map(|container| (&container.key, &container.tests[..])).collect();
    let mut splices = Vec::new();
    for Container { key, body, tests } in containers(code) {
        let incoming = donors.get(&key).copied().unwrap_or_default();
        if tests.iter().map(written).eq(incoming.iter().map(written)) {
            continue;
        }
        splices.extend(tests.into_iter().map(|test| Splice::remove(extent(test))));
        let bottom = body.span().end.saturating_sub(usize::from(body != code));
        for test in incoming {
            // A macro is visible only below its definition.
            let defines_macros = test.kind() == "macro_definition"
                || attributes::outer(*test).any(|node| attributes::name(node) == "macro_use");
            let at = if defines_macros { attributes::top(body) } else { bottom };
            splices.push(Splice::insert(at, [b"\n", written(test), b"\n"].concat()));
        }
    }
    if !splices.is_empty() {
        let wanted: HashSet<_> = fragments(donor).map(fragment_name).collect();
        for fragment in
            fragments(code).filter(|&fragment| !wanted.contains(&fragment_name(fragment)))
        {
            let comma = fragment.after().next().filter(|next| next.kind() == ",");
            splices
                .push(Splice::remove(extent(fragment).start..comma.unwrap_or(fragment).span().end));
        }
    }
    splices
}

/// Fields, variants, their initialisers and statements that exist only in a test build.
fn fragments(root: Node) -> impl Iterator<Item = Node> {
    let tests = Spans::new(spans(root));
    let marks = root
        .find(&["attribute_item"])
        .filter(move |&mark| needs_test(mark) && !tests.has(mark.span().start));
    marks.filter_map(|mark| match mark.parent()? {
        // These hold their attributes, where other nodes follow them.
        holder if holder.is(&["field_initializer", "shorthand_field_initializer", "match_arm"]) => {
            Some(holder)
        }
        list if list.is(&["field_declaration_list", "enum_variant_list", "block"]) => {
            mark.after().find(|&next| next.is_named() && !next.is_comment() && !is_attribute(next))
        }
        _ => None,
    })
}

fn fragment_name<'t>(fragment: Node<'t>) -> &'t str {
    let shorthand =
        fragment.children().last().filter(|_| fragment.kind() == "shorthand_field_initializer");
    fragment.field("name").or(fragment.field("field")).or(shorthand).unwrap_or(fragment).text()
}

fn written<'t>(item: &Node<'t>) -> &'t [u8] {
    item.bytes(extent(*item))
}

pub fn test_only_modules(path: &str, root: Node) -> Vec<String> {
    let whole_file = is_test_file(root);
    let mut found: Vec<String> = whole_file.then(|| path.to_owned()).into_iter().collect();
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.trim_end_matches(".rs");
    let is_crate_root =
        matches!(folder.rsplit('/').next(), Some("bin" | "tests" | "examples" | "benches"));
    let home = if matches!(stem, "lib" | "main" | "mod") || is_crate_root {
        folder.to_owned()
    } else {
        format!("{folder}/{stem}")
    };
    for module in root.find(&["mod_item"]).filter(|module| module.field("body").is_none()) {
        let around: Vec<Node> =
            module.ancestors().filter(|node| node.kind() == "mod_item").collect();
        if !(whole_file || is_test_only(module) || around.iter().any(|&outer| is_test_only(outer)))
        {
            continue;
        }
        let steps = around
            .iter()
            .rev()
            .map(|&outer| path_attribute(outer).unwrap_or(outer.text_of("name")));
        let parent = steps.fold(home.clone(), |parent, step| format!("{parent}/{step}"));
        let name = module.text_of("name").trim_start_matches("r#");
        let candidates = match path_attribute(module) {
            Some(file) if around.is_empty() => vec![format!("{folder}/{file}")],
            Some(file) => vec![format!("{parent}/{file}")],
            None => vec![format!("{parent}/{name}.rs"), format!("{parent}/{name}")],
        };
        found.extend(
            candidates.iter().filter_map(|path| joined("", path)).filter(|path| !path.is_empty()),
        );
    }
    found
}

fn path_attribute<'t>(module: Node<'t>) -> Option<&'t str> {
    let attribute = attributes::outer(module).find(|&node| attributes::name(node) == "path")?;
    Some(unquoted(attributes::value(attribute)?.text()))
}
