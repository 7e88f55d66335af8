//! Changes to a file that cannot alter what the program does, or alter only its version number.
//!
//! An annotation is inert only where no running code can see it. Those of a Python class's fields
//! or of a function with a framework's decorator, and any in a TypeScript file with decorators, are
//! code. So is a comment that a compiler obeys, such as `//go:build`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::catalogue::{is_catalogue, translations};
use super::shape::shape;
use super::splice;
use super::tree::{Node, Tree};
use super::{Confined, Content, Question};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nature {
    #[default]
    Substantial,
    /// Comments, formatting and type annotations.
    Cosmetic,
    /// The project's own version number.
    Version,
    /// A file of shared fixtures gains some that no existing test asks for.
    NewFixtures,
}

/// Starts of the comments that a compiler or a loader obeys.
const DIRECTIVES: &[&str] = &["//go:", "// +build", "//export ", "//line ", "#!", "/// <reference"];
const PRAGMAS: &[&str] =
    &["@jsx", "__PURE__", "webpack", "@vite", "-environment", "cython:", "coding:", "coding="];

/// Both versions without their annotations, if that leaves them the same program.
pub fn if_cosmetic(old: &Tree, new: &Tree) -> Option<[Tree; 2]> {
    let bare = |tree: &Tree| {
        let root = tree.root();
        root.walk().all(|node| !node.is_broken()).then_some(())?;
        let annotations =
            root.walk().filter_map(|node| tree.language.without_annotation(node)).collect();
        Tree::parse(root.confined(), root.path(), &splice::apply(tree.bytes(), annotations))
    };
    // Most changes are not cosmetic, and it is cheaper to see that before parsing again.
    let is_operative = |node: &Node| node.is(&["return", "if", "for", "raise", "throw", "while"]);
    if old.root().walk().filter(is_operative).count()
        != new.root().walk().filter(is_operative).count()
    {
        return None;
    }
    let [old, new] = [bare(old)?, bare(new)?];
    let fine_points = |tree| Tree::root(tree).walk().filter_map(fine_point);
    let is_same = shape(old.root()) == shape(new.root()) && fine_points(&old).eq(fine_points(&new));
    is_same.then_some([old, new])
}

/// What a shape leaves out although it can matter to a program.
pub(super) fn fine_point<'t>(node: Node<'t>) -> Option<&'t str> {
    let text = node.text();
    let is_escaped =
        |text: &str| text.split('\\').skip(1).any(|rest| !rest.starts_with(['\'', '"', 'n', 't']));
    match node.kind() {
        _ if node.is_comment() => {
            let is_obeyed = DIRECTIVES.iter().any(|start| text.starts_with(start))
                || PRAGMAS.iter().any(|pragma| text.contains(pragma))
                    && !text.to_lowercase().contains("utf-8");
            is_obeyed.then(|| text.trim_end())
        }
        "," if node.parent_is(&["subscript"]) => Some(","),
        "var" | "char_literal" | "rune_literal" | "jsx_text" if !text.trim().is_empty() => {
            Some(text)
        }
        "parenthesized_expression"
            if node.first().is_some_and(|inner| inner.field("optional_chain").is_some()) =>
        {
            Some("?.")
        }
        "string_content" | "escape_sequence" if is_escaped(text) || text.contains("{{") => {
            let mut around = node.ancestors().take(3);
            (!around.any(|outer| {
                matches!(super::suspicion::read(outer), super::suspicion::Expr::Prose)
            }))
            .then_some(text)
        }
        "empty_statement" | ";" => None,
        _ => ["initializer", "condition", "increment", "update", "length"]
            .into_iter()
            .find(|role| *role == node.role()),
    }
}

/// Whether the only lines that differ each give `name` another version number, for some name that
/// `is_own` accepts.
fn only_bumps(old: &str, new: &str, is_own: impl Fn(&str) -> bool) -> bool {
    let split = |line: &'_ str| {
        let start = line.find(|c: char| c.is_ascii_digit())?;
        let is_part = |c: char| c.is_ascii_alphanumeric() || ".-+".contains(c);
        let end = line[start..].find(|c| !is_part(c)).map_or(line.len(), |length| start + length);
        line[start..end].contains('.').then(|| (line[..start].to_owned(), line[end..].to_owned()))
    };
    let is_bump = |(old, new): (&str, &str)| {
        split(old).is_some_and(|parts| {
            let mut words = parts.0.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(&is_own) && Some(&parts) == split(new).as_ref()
        })
    };
    old != new
        && old.lines().count() == new.lines().count()
        && old.lines().zip(new.lines()).filter(|(old, new)| old != new).all(is_bump)
}

/// Whether code from the file at `path` only gets a new version number. A constant called `VERSION`
/// could be a protocol's, so it counts only in a file that is there to hold the project's own.
pub fn is_version_bump(path: &str, old: &str, new: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let stem = name.split('.').next().unwrap_or_default().trim_matches('_');
    let is_its_home = matches!(stem, "version" | "about" | "setup");
    let is_own =
        |word: &str| word == "__version__" || is_its_home && word.eq_ignore_ascii_case("version");
    only_bumps(old, new, is_own)
}

/// The nature of a change to a file of JSON or TOML, or to a catalogue of translations.
#[derive(Serialize, Deserialize)]
pub struct DataChange {
    pub path: String,
    pub old: Content,
    pub new: Content,
}

/// Manifests and lock files, and where each states the version of its own project.
const OWN_VERSIONS: &[(&str, &[&str])] = &[
    ("pyproject.toml", &["/project/version", "/tool/poetry/version"]),
    ("Cargo.toml", &["/package/version", "/workspace/package/version"]),
    ("package.json", &["/version"]),
    ("package-lock.json", &["/version", "/packages//version"]),
    ("jsr.json", &["/version"]),
    ("Cargo.lock", &[]),
    ("uv.lock", &[]),
];

impl DataChange {
    pub fn is_for(path: &str) -> bool {
        [".json", ".toml", "Cargo.lock", "uv.lock"].iter().any(|ending| path.ends_with(ending))
            || is_catalogue(path)
    }

    fn nature(&self, confined: Confined) -> Option<Nature> {
        let texts = [str::from_utf8(&self.old).ok()?, str::from_utf8(&self.new).ok()?];
        if is_catalogue(&self.path) {
            let [old, new] = texts.map(|text| translations(confined, text));
            return (old? == new?).then_some(Nature::Cosmetic);
        }
        let is_json = self.path.ends_with(".json");
        let [old, new] = texts.map(|text| {
            if is_json { confined.json(text.as_bytes()).ok() } else { confined.toml(text) }
        });
        let mut values: [Value; 2] = [old?, new?];
        if values[0] == values[1] {
            // The order of keys can matter to a reader, and parsing loses it.
            let [old, new] = texts.map(|text| {
                let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
                lines.flat_map(str::chars).filter(|c| c.is_alphanumeric())
            });
            return old.eq(new).then_some(Nature::Cosmetic);
        }
        let (_, places) =
            OWN_VERSIONS.iter().find(|(name, _)| self.path.rsplit('/').next() == Some(name))?;
        for value in &mut values {
            places.iter().for_each(|place| drop(value.pointer_mut(place).map(Value::take)));
            // In a lock file, the project's own packages are those that come from no registry.
            let packages =
                value.get_mut("package").and_then(Value::as_array_mut).into_iter().flatten();
            for package in packages.filter_map(Value::as_object_mut) {
                if package
                    .get("source")
                    .is_none_or(|source| source.get("editable").or(source.get("virtual")).is_some())
                {
                    package.remove("version");
                }
            }
        }
        (values[0] == values[1] && only_bumps(texts[0], texts[1], |word| word == "version"))
            .then_some(Nature::Version)
    }
}

impl Question for DataChange {
    type Answer = Nature;

    fn answer(self, confined: Confined) -> Nature {
        self.nature(confined).unwrap_or_default()
    }
}
