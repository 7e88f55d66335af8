//! Adds to a crate the code that captures or serves calls. Line numbers stay as they were.
//!
//! What might not compile goes into a *piece*: a file of its own, which the crate includes, and
//! which `kit/rustc.sh` empties if the compiler blames it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::items::{DATA, File, Item, TYPES, binding, type_names, visibility};
use super::signature::Signature;
use super::{Part, pieces, watch};
use crate::change::splice::{self, Splice};
use crate::change::{Confined, Node, Question, Tree};

const PIECES: &str = "/tmp/invigil-rust/pieces";
/// Types past this many are shown by their traits, and built only by recipes.
const MOST_TYPES: usize = 200;
const LONGEST_GETTER: usize = 20;
/// A method with one of these in its name may block, or give what no caller relies on.
const NOT_GETTERS: &[&str] =
    &["capacity", "ptr", "raw", "hash", "recv", "wait", "lock", "join", "elapsed", "now", "next"];

#[derive(Serialize, Deserialize)]
pub struct Generate {
    pub part: Part,
    /// The source of each file that may declare a type that the functions take or return.
    pub sources: BTreeMap<String, String>,
    /// By file and name, each with whether it is an entry and not only a helper.
    pub functions: BTreeMap<String, BTreeMap<String, bool>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Generated {
    pub files: Vec<(String, String)>,
    pub pieces: Vec<(String, String)>,
}

/// A file, which is parsed only if it mentions something wanted.
struct Source<'t> {
    confined: Confined,
    path: &'t str,
    text: &'t str,
    tree: &'t OnceCell<Option<Tree>>,
    file: OnceCell<Option<File<'t>>>,
}

impl<'t> Source<'t> {
    fn file(&self) -> Option<&File<'t>> {
        let tree =
            self.tree.get_or_init(|| Tree::parse(self.confined, self.path, self.text.as_bytes()));
        self.file.get_or_init(|| Some(File::read(tree.as_ref()?.root()))).as_ref()
    }
}

/// The types that calls may meet, and the getters through which they are seen.
#[derive(Default)]
struct Reached<'t> {
    types: BTreeSet<&'t str>,
    /// By file and name, each with the kind of its type.
    getters: BTreeMap<(&'t str, String), String>,
}

impl Question for Generate {
    type Answer = Generated;

    fn answer(self, confined: Confined) -> Generated {
        let trees: Vec<_> = self.sources.iter().map(|_| OnceCell::new()).collect();
        let sources = self.sources.iter().zip(&trees);
        let sources = sources.map(|((path, text), tree)| Source {
            confined,
            path,
            text,
            tree,
            file: OnceCell::new(),
        });
        let sources: Vec<Source> = sources.collect();
        let reached = self.reach(&sources);
        let mut generated = Generated::default();
        for source in &sources {
            let Some(Some(file)) = source.file.get() else { continue };
            let mut splices = Vec::new();
            for item in &file.items {
                let id = format!("{}:{}", source.path, item.name);
                if let Some(is_entry) =
                    self.wanted(source.path, &item.name).filter(|_| self.part == Part::Capturing)
                {
                    splices.extend(watch::watch(file, item, &id, is_entry));
                }
                for piece in self.pieces(file, item, &reached) {
                    let name = format!("piece-{}.rs", generated.pieces.len());
                    splices.push(inclusion(item, &name));
                    generated.pieces.push((name, piece));
                }
            }
            if !splices.is_empty() {
                let text = splice::apply(source.text.as_bytes(), splices);
                generated.files.push((source.path.into(), String::from_utf8_lossy(&text).into()));
            }
        }
        generated
    }
}

impl Generate {
    /// Whether it is an entry, if it is wanted at all.
    fn wanted(&self, path: &str, name: &str) -> Option<bool> {
        self.functions.get(path)?.get(name).copied()
    }

    fn pieces<'t>(&self, file: &File<'t>, item: &Item<'t>, reached: &Reached<'t>) -> Vec<String> {
        let (path, mut all) = (item.node.path(), Vec::new());
        if item.node.is(DATA) && reached.types.contains(item.node.text_of("name")) {
            all.push(pieces::parts(file, item.node, self.part));
        }
        if self.part == Part::Capturing {
            return all;
        }
        let getter_of = reached.getters.get(&(path, item.name.clone())).map(String::as_str);
        let is_called = getter_of.is_some() || self.wanted(path, &item.name).is_some();
        let own = is_called.then(|| (item.name.clone(), Signature::read(file, item)));
        let derived = Signature::derived(file, item).into_iter();
        for (name, signature) in
            derived.filter(|(name, _)| self.wanted(path, name).is_some()).chain(own)
        {
            all.push(pieces::entry(
                &format!("{path}:{name}"),
                getter_of.unwrap_or_default(),
                &signature,
            ));
        }
        all
    }

    fn reach<'t>(&self, sources: &[Source<'t>]) -> Reached<'t> {
        let mut pending = Vec::new();
        for source in sources {
            let Some(wanted) = self.functions.get(source.path) else { continue };
            let Some(file) = source.file() else { continue };
            for item in &file.items {
                let derived = Signature::derived(file, item).into_iter().map(|(name, _)| name);
                if derived.chain([item.name.clone()]).any(|name| wanted.contains_key(&name)) {
                    pending.extend(mentioned(item));
                }
            }
        }
        let (mut reached, mut seen) = (Reached::default(), BTreeSet::new());
        let mut next = 0;
        while let Some(&name) = pending.get(next).filter(|_| reached.types.len() < MOST_TYPES) {
            next += 1;
            if !seen.insert(name) {
                continue;
            }
            let files = |starts: &'static [&str]| {
                let mentions = move |source: &&Source| {
                    starts.iter().any(|start| source.text.contains(&format!("{start} {name}")))
                };
                sources
                    .iter()
                    .filter(mentions)
                    .filter_map(|source| Some((source.path, source.file()?)))
            };
            for (path, file) in files(&["struct", "enum", "type"]) {
                let Some(data) = file.declaration(name) else { continue };
                reached.types.insert(name);
                pending.extend(type_names(data));
                let is_sealed = file.fields_of(data).iter().any(|(_, is_open)| !is_open);
                for (at, file) in
                    files(&["impl", ">"]).filter(|_| is_sealed && self.part == Part::Serving)
                {
                    for getter in file.items.iter().filter(|item| is_getter(item, data)) {
                        reached.getters.insert((at, getter.name.clone()), format!("{path}:{name}"));
                        pending.extend(mentioned(getter));
                    }
                }
            }
        }
        reached
    }
}

/// The types that a function's signature and its `impl` name.
fn mentioned<'t>(item: &Item<'t>) -> Vec<&'t str> {
    let header = |node: Node<'t>| node.children().filter(|part| part.role() != "body");
    let members =
        item.around.and_then(|around| around.field("body")).into_iter().flat_map(Node::children);
    let parts = (item.around.into_iter().chain([item.node]).flat_map(header))
        .chain(members.filter(|member| member.is(TYPES)));
    parts.flat_map(type_names).collect()
}

fn is_getter(item: &Item<'_>, data: Node<'_>) -> bool {
    let node = item.node;
    let only_reads = matches!(item.parameters()[..], [only]
        if binding(only) == Some("self") && only.has_token("&") && !only.has_token("mutable_specifier"));
    item.owner() == Some(data.text_of("name"))
        && item.implemented().is_none()
        && (visibility(node) == "pub" || visibility(data) != "pub")
        && only_reads
        && item.is_callable()
        && !item.has_modifier("async")
        && !item.returns_owner()
        && super::scope::generics(node).next().is_none()
        && node.field("return_type").is_some_and(|declared| !declared.text().contains("Result"))
        && node.text().lines().count() <= LONGEST_GETTER
        && !node.text_of("name").split('_').any(|word| NOT_GETTERS.contains(&word))
}

/// At the end of the item's module, where a piece sees all that the item does.
fn inclusion(item: &Item<'_>, piece: &str) -> Splice {
    let conditions = item.conditions();
    let text =
        format!("{conditions}#[allow(warnings)] const _: () = include!(\"{PIECES}/{piece}\");");
    match item.module.parent() {
        Some(_) => Splice::insert(item.module.span().end.saturating_sub(1), text),
        None => Splice::insert(item.module.span().end, format!("\n{text}\n")),
    }
}
