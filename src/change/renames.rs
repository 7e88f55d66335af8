//! Names that a patch changes in the source, and the base's tests with only those names changed.
//!
//! A rename is a name that vanishes from a source file while a new one takes its place, or the one
//! module that a folder loses while it gains another. In the tests it covers names, documentation,
//! and the strings given to imports and mocks. If a file has any other edit, or a test's own name
//! changes, all its edits go to review. A file of tests may also rename its own variables.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::confined::try_to_ask;
use super::modules::folder_of;
use super::splice::{self, Splice};
use super::suspicion::{Expr, read};
use super::test_edits::{TestChanges, compare};
use super::{Confined, Content, FileReading, Node, PatchFile, Question, Role, Tree, is_code};

/// Calls whose string argument names a module or a member, and is no expected value.
const TAKE_A_NAME: &[&str] = &[
    "require",
    "import",
    "mock",
    "doMock",
    "patch",
    "object",
    "setattr",
    "spyOn",
    "import_module",
];

/// Each old name with its new one.
type Renames = BTreeMap<String, String>;

/// A file whose tests differ from the base's by renames and additions alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct Renamed {
    /// The base's version, with the renames applied.
    pub base: Content,
    /// What the patch does to the tests beyond that.
    pub tests: TestChanges,
}

/// Fills in [`FileReading::renamed`] where renames explain all that a patch does to a file's tests.
pub fn find_renames(files: &[PatchFile], readings: &mut [FileReading]) -> Result<()> {
    if readings.iter().all(|reading| reading.tests.edits.is_empty()) {
        return Ok(());
    }
    let source = || {
        files.iter().zip(&*readings).filter(|(file, reading)| {
            file.role == Some(Role::Source) && is_code(&file.path) && reading.unread.is_none()
        })
    };
    let mut renames = renamed_modules(source().map(|(file, _)| file));
    for (file, _) in source().filter(|(file, _)| file.old.is_some() && file.new.is_some()) {
        renames.extend(renames_in(file)?);
    }
    // A name that is still defined was not renamed, and a test's own checks are not the source's to rename.
    let defined: HashSet<&String> = source()
        .filter_map(|(_, reading)| reading.outlines[1].as_ref())
        .flat_map(|outline| &outline.bound)
        .collect();
    let is_assertion = |name: &str| {
        ["assert", "expect", "equal", "raises", "throws"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    renames.retain(|old, _| !defined.contains(old) && !is_assertion(old));
    for (file, reading) in
        files.iter().zip(readings).filter(|(_, reading)| !reading.tests.edits.is_empty())
    {
        let mut renames = renames.clone();
        if is_code(&file.path) && file.role == Some(Role::Tests) && reading.unread.is_none() {
            renames.extend(renames_in(file)?);
        }
        // With one name for two, a test might compare a thing with itself.
        let is_one_to_one = HashSet::<_>::from_iter(renames.values()).len() == renames.len();
        if !renames.is_empty() && is_one_to_one && is_code(&file.path) {
            reading.renamed = try_to_ask(Rename(file.clone(), renames))?.ok().flatten();
        }
    }
    Ok(())
}

fn renames_in(file: &PatchFile) -> Result<Renames> {
    Ok(try_to_ask(RenamesIn(file.clone()))?.ok().flatten().unwrap_or_default())
}

/// A folder that loses one module and gains one.
fn renamed_modules<'a>(source: impl Iterator<Item = &'a PatchFile>) -> Renames {
    let mut folders: BTreeMap<&str, [Vec<&str>; 2]> = BTreeMap::new();
    for file in source.filter(|file| file.old.is_none() || file.new.is_none()) {
        let stem = file.path.rsplit('/').next().and_then(|name| name.split('.').next());
        folders.entry(folder_of(&file.path)).or_default()[usize::from(file.new.is_some())]
            .extend(stem);
    }
    let pairs = folders.into_values().filter(|[gone, added]| gone.len() == 1 && added.len() == 1);
    pairs.map(|[gone, added]| (gone[0].to_owned(), added[0].to_owned())).collect()
}

fn trees(confined: Confined, file: &PatchFile) -> Option<[Tree; 2]> {
    Some([
        Tree::parse(confined, &file.path, file.old.as_ref()?)?,
        Tree::parse(confined, &file.path, file.new.as_ref()?)?,
    ])
}

fn is_name(node: &Node) -> bool {
    node.is_leaf() && node.kind().contains("identifier")
}

/// Whether this declares a variable that the file reads, and that has no other meaning there. A
/// runner may know a parameter, a field or an unread variable by its name.
fn is_own_variable(name: Node) -> bool {
    let holder = name.ancestors().find(|it| it.kind() != "expression_list");
    let declares = ["assignment", "variable_declarator", "var_spec", "short_var_declaration"];
    let is_declared = holder.filter(|it| it.is(&declares)).is_some_and(|it| {
        it.field("left").or(it.field("name")).is_some_and(|left| left.contains(name))
            && it.ancestors().nth(2).is_none_or(|owner| owner.kind() != "class_definition")
    });
    let means_more = |word: &Node| {
        word.kind() != "identifier"
            || word.role() == "attribute"
            || word.role() == "name" && !word.parent_is(&declares)
            || word.ancestors().take(2).any(|it| it.kind().ends_with("parameters"))
            || word.ancestors().take(3).any(|it| it.kind().starts_with("import"))
    };
    let all = || name.root().occurrences(name.text()).filter(is_name);
    is_declared && all().nth(1).is_some() && !all().any(|word| means_more(&word))
}

/// The names that vanish from a file, where new ones stand in their places.
#[derive(Serialize, Deserialize)]
struct RenamesIn(PatchFile);

impl Question for RenamesIn {
    type Answer = Option<Renames>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let trees = trees(confined, &self.0)?;
        let [old, new] =
            trees.each_ref().map(|tree| tree.root().walk().filter(is_name).collect::<Vec<_>>());
        let words =
            [&old, &new].map(|names| names.iter().map(|name| name.text()).collect::<Vec<_>>());
        let deadline = Some(Instant::now() + Duration::from_secs(5));
        let pairs =
            capture_diff_slices_deadline(Algorithm::Patience, &words[0], &words[1], deadline)
                .into_iter()
                .flat_map(|change| match change {
                    DiffOp::Replace { old_index, old_len, new_index, new_len }
                        if old_len == new_len =>
                    {
                        (old_index..old_index + old_len).zip(new_index..).collect()
                    }
                    _ => Vec::new(),
                });
        let lacks = |side: usize, name: Node| {
            !trees[side].root().occurrences(name.text()).any(|word| is_name(&word))
        };
        let defines = |name: Node| {
            let target = name
                .parent()
                .filter(|_| matches!(name.role(), "attribute" | "property"))
                .unwrap_or(name);
            name.role() == "name"
                && !name.parent_is(&["keyword_argument", "import_specifier", "scoped_identifier"])
                || target.role() == "left"
        };
        let is_renamed = |old: Node, new: Node| match self.0.role {
            Some(Role::Tests) => is_own_variable(old),
            _ => defines(old) && defines(new),
        };
        let renamed = pairs
            .map(|(before, after)| (old[before], new[after]))
            .filter(|&(old, new)| lacks(1, old) && lacks(0, new) && is_renamed(old, new));
        Some(renamed.map(|(old, new)| (old.text().to_owned(), new.text().to_owned())).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct Rename(PatchFile, Renames);

impl Question for Rename {
    type Answer = Option<Renamed>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let Rename(file, renames) = self;
        let [old, new] = trees(confined, &file)?;
        // A name that the tests already use for something else would be confused with it.
        let is_free = |name: &String| !old.root().occurrences(name).any(|word| is_name(&word));
        let edits_of = |node: Node<'_>| -> Vec<Splice> {
            let words = node.text().split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
            let (start, renames) = (node.span().start, &renames);
            let edits = words.filter_map(move |word| {
                let at = start + word.as_ptr().addr() - node.text().as_ptr().addr();
                Some(Splice::replace(
                    at..at + word.len(),
                    renames.get(word).filter(|name| is_free(name))?.as_str(),
                ))
            });
            edits.collect()
        };
        // A function may leave behind a module that has its old name.
        [true, false].into_iter().find_map(|modules_too| {
            let holders = old.root().outermost(|node| is_name(&node) || holds_names(node));
            let holders = holders.filter(|node| modules_too || !names_a_module(*node));
            let base = splice::apply(old.bytes(), holders.flat_map(edits_of).collect());
            let tests = compare(file.role?, &Tree::parse(confined, &file.path, &base)?, &new);
            tests.edits.is_empty().then(|| Renamed { base: Content::new(base), tests })
        })
    }
}

fn names_a_module(node: Node) -> bool {
    let mut around = std::iter::once(node).chain(node.ancestors().take(2));
    around.any(|node| matches!(node.role(), "module_name" | "source"))
}

/// Documentation, whose examples may be tests, or a string that names code.
fn holds_names(node: Node) -> bool {
    let takes_a_name = |call: Node| {
        TAKE_A_NAME.contains(&call.text_of("function").rsplit('.').next().unwrap_or_default())
    };
    let is_early_argument = || node.before().filter(|earlier| earlier.is_named()).nth(1).is_none();
    node.is_comment()
        || node.kind() == "expression_statement" && matches!(read(node), Expr::Prose)
        || node.kind() == "string"
            && (node.role() == "source"
                || node.ancestors().nth(1).is_some_and(takes_a_name) && is_early_argument())
}
