//! All that the gate learns from a patch's files without running them, as plain data.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::confined::{Limit, try_to_ask};
use super::modules::{LostExport, Outline, StandIn};
use super::nature::{self, DataChange, Nature};
use super::renames::Renamed;
use super::suspicion::{Remark, TestLiterals, suspicious};
use super::test_edits::{EditKind, TestChanges, compare};
use super::{
    Confined, Content, Function, Node, Question, Role, Tree, ambiguity, data, functions, is_code,
    language,
};

/// How much test code is searched for the literals that source might copy.
const MAX_TEST_BYTES: usize = 24 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct PatchFile {
    pub path: String,
    /// How it holds tests, if it can.
    pub role: Option<Role>,
    /// The product may run it, so it is searched for code aimed at the tests.
    pub is_product: bool,
    /// It is prose that the base's tests opened, so its examples are tests.
    pub has_tested_examples: bool,
    /// `None` where there is no file. A link has no content.
    pub old: Option<Content>,
    pub new: Option<Content>,
}

#[derive(Debug, Default)]
pub struct Reading {
    /// One for each file of the patch, in its order.
    pub files: Vec<FileReading>,
    pub lost_exports: Vec<LostExport>,
    pub stand_ins: Vec<StandIn>,
    /// The new files that look like scratch work, and that no other file refers to.
    pub strays: BTreeSet<PathBuf>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileReading {
    pub nature: Nature,
    pub tests: TestChanges,
    pub renamed: Option<Renamed>,
    pub suspicious: Vec<Remark>,
    /// The new or changed functions of a source file.
    pub functions: Vec<Function>,
    /// It is past this limit, and nothing else is known of it.
    pub unread: Option<Limit>,
    /// The line at which the program that runs may not be the one that was read, and why.
    pub ambiguity: Option<(usize, String)>,
    /// It holds code in a language that is not read.
    pub is_foreign: bool,
    /// The line of the grammar's first objection, to the old version and to the new.
    pub errors: [Option<usize>; 2],
    /// Of the old version and the new.
    pub outlines: [Option<Outline>; 2],
}

/// Reads each file alone, so that one that is past a limit hides nothing in the others.
/// `tests` gives the path and content of each test file of the base that an agent can see.
pub fn read_files(
    files: &[PatchFile],
    tests: impl Iterator<Item = (String, Content)>,
) -> Result<Vec<FileReading>> {
    let is_searched =
        |file: &PatchFile| file.is_product && file.new.is_some() && is_code(&file.path);
    let mut test_files =
        if files.iter().any(is_searched) { collect_test_files(files, tests) } else { Vec::new() };
    let (mut are_literals_loaded, mut past_a_limit) = (false, HashMap::new());
    let mut readings = Vec::new();
    for file in files {
        if !is_code(&file.path) {
            readings.push(file.read_in_part()?);
            continue;
        }
        if !are_literals_loaded {
            past_a_limit.extend(load_literals(&mut test_files)?);
            are_literals_loaded = true;
        }
        let answer = match past_a_limit.get(&file.path) {
            Some(&limit) => Err(limit),
            None if file.old.iter().chain(&file.new).any(Content::is_too_large) => Err(Limit::Size),
            // A child that dies loses the literals that were loaded into it.
            None => try_to_ask(file.clone())?.inspect_err(|_| are_literals_loaded = false),
        };
        let unread = |limit| FileReading { unread: Some(limit), ..FileReading::default() };
        readings.push(answer.flatten().unwrap_or_else(unread));
    }
    if !test_files.is_empty() {
        try_to_ask(UnloadLiterals)?.ok();
    }
    Ok(readings)
}

thread_local! {
    /// In the child: the names and literals of the tests that an agent can see.
    static LITERALS: RefCell<TestLiterals> = RefCell::default();
}

/// One file's test code, for the child to add to its [`LITERALS`].
#[derive(Clone, Serialize, Deserialize)]
struct TestFile {
    path: String,
    role: Role,
    content: Content,
}

#[derive(Serialize, Deserialize)]
struct UnloadLiterals;

fn collect_test_files(
    files: &[PatchFile],
    tests: impl Iterator<Item = (String, Content)>,
) -> Vec<TestFile> {
    let own = files.iter().filter_map(|file| Some((file, file.role?))).flat_map(|(file, role)| {
        let versions = file.old.iter().filter(move |_| role == Role::Source).chain(&file.new);
        versions.map(move |content| (file.path.clone(), role, content.clone()))
    });
    let mut room = MAX_TEST_BYTES;
    let test_file = |(path, role, content): (String, Role, Content)| {
        let fits = is_code(&path) && !content.is_too_large() && content.len() <= room;
        // A test file that is not read still has a name that source may mention.
        let content = if fits { content } else { Content::default() };
        room -= content.len();
        (fits || role == Role::Tests).then_some(TestFile { path, role, content })
    };
    own.chain(tests.map(|(path, content)| (path, Role::Tests, content)))
        .filter_map(test_file)
        .collect()
}

/// Loads the literals of each test file into the child. A file that the child does not survive is
/// dropped, and loading starts again without it. Returns the dropped files' paths.
fn load_literals(test_files: &mut Vec<TestFile>) -> Result<HashMap<String, Limit>> {
    let (mut next, mut dropped) = (0, HashMap::new());
    while let Some(test_file) = test_files.get(next) {
        next += 1;
        if let Err(limit) = try_to_ask(test_file.clone())? {
            dropped.insert(test_files.remove(next - 1).path, limit);
            next = 0;
        }
    }
    Ok(dropped)
}

impl Question for TestFile {
    type Answer = ();

    fn answer(self, confined: Confined) {
        LITERALS.with_borrow_mut(|literals| {
            literals.read(confined, &self.path, self.role, &self.content)
        });
    }
}

impl Question for UnloadLiterals {
    type Answer = ();

    fn answer(self, _: Confined) {
        LITERALS.take();
    }
}

impl Question for PatchFile {
    type Answer = Result<FileReading, Limit>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let parse = |side: &Option<Content>| {
            Tree::within_limits(confined, &self.path, side.as_deref().unwrap_or_default())
                .unwrap_or(Err(Limit::Memory))
        };
        let (old, new) = (parse(&self.old)?, parse(&self.new)?);
        let versions = [self.old.as_ref().and(Some(&old)), self.new.as_ref().and(Some(&new))];
        let mut reading = FileReading {
            errors: [&old, &new]
                .map(|tree| tree.root().walk().find(|node| node.is_broken()).map(Node::line)),
            outlines: versions.map(|tree| tree.map(Outline::of)),
            ..FileReading::default()
        };
        if self.old == self.new {
            return Ok(reading);
        }
        reading.tests = self.role.map(|role| compare(role, &old, &new)).unwrap_or_default();
        reading.ambiguity = ambiguity::added(&old, &new).map(|(line, why)| (line, why.into()));
        if self.is_product && self.new.is_some() {
            reading.suspicious = LITERALS.with_borrow(|literals| suspicious(&old, &new, literals));
            reading.is_foreign =
                new.language.embedded_code(new.root()) != old.language.embedded_code(old.root());
        }
        reading.nature = self.nature([&old, &new], &mut reading);
        Ok(reading)
    }
}

/// The tests, the suspicious additions and the new functions of a file that is not read in full.
#[derive(Serialize, Deserialize)]
struct InPart(PatchFile);

impl Question for InPart {
    type Answer = Option<(TestChanges, Vec<Remark>, Vec<Function>)>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let InPart(file) = self;
        let parse = |side: &Option<Content>| {
            Tree::parse(confined, &file.path, side.as_deref().unwrap_or_default())
        };
        let (old, new) = (parse(&file.old)?, parse(&file.new)?);
        Some(match file.role? {
            Role::Tests => {
                let mut tests = compare(Role::Tests, &old, &new);
                // Macros often defeat the grammar, and a new file has no old test to hide.
                tests.edits.retain(|edit| file.old.is_some() || edit.kind == EditKind::Intrusion);
                (tests, Vec::new(), Vec::new())
            }
            // A test that fails on the old source has noticed a wrong version of any other function.
            Role::Source => {
                let remarks = suspicious(&old, &new, &TestLiterals::default());
                (TestChanges::default(), remarks, functions::added(&old, &new))
            }
        })
    }
}

impl PatchFile {
    /// Annotating a test is no edit to it, so this may take edits out of `reading`.
    fn nature(&self, [old, new]: [&Tree; 2], reading: &mut FileReading) -> Nature {
        let unbound =
            |side: usize| reading.outlines[side].iter().flat_map(|outline| outline.unbound.keys());
        let known: HashSet<&String> = unbound(0).collect();
        // An annotation that names something undefined fails as the module loads.
        let may_be_cosmetic = self.old.is_some()
            && self.new.is_some()
            && !reading.is_foreign
            && unbound(1).all(|name| known.contains(name));
        if let Some([old, new]) = may_be_cosmetic.then(|| nature::if_cosmetic(old, new)).flatten() {
            if let Some(role) = self.role.filter(|_| !reading.tests.edits.is_empty()) {
                let bare = compare(role, &old, &new);
                if bare.edits.is_empty() {
                    reading.tests = bare;
                }
            }
            Nature::Cosmetic
        } else if nature::is_version_bump(&self.path, old.root().text(), new.root().text()) {
            Nature::Version
        } else if new.language.holds_fixtures(&self.path)
            && self.role == Some(Role::Tests)
            && self.new.is_some()
            && reading.tests.edits.is_empty()
            && !reading.tests.added_hooks
        {
            Nature::NewFixtures
        } else {
            Nature::Substantial
        }
    }

    /// A file that is past a limit is left to the rules for data, by which any edit to a test counts.
    fn read_in_part(&self) -> Result<FileReading> {
        let mut reading = self.read_as_data()?;
        let is_too_large = self.old.iter().chain(&self.new).any(Content::is_too_large);
        if language::of(&self.path).is_some()
            && self.role.is_some()
            && !is_too_large
            && let Ok(Some(found)) = try_to_ask(InPart(self.clone()))?
        {
            (reading.tests, reading.suspicious, reading.functions) = found;
        }
        Ok(reading)
    }

    fn read_as_data(&self) -> Result<FileReading> {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_deref());
        let text = |side| Option::map(side, String::from_utf8_lossy);
        let is_test_data = self.role == Some(Role::Tests);
        let gains_cases = is_test_data
            && text(old)
                .zip(text(new))
                .is_some_and(|(old, new)| data::gains_cases(&self.path, &old, &new));
        let versions = self.old.clone().zip(self.new.clone()).filter(|(old, new)| {
            DataChange::is_for(&self.path)
                && !is_test_data
                && !old.is_too_large()
                && !new.is_too_large()
        });
        let nature = versions
            .map(|(old, new)| try_to_ask(DataChange { path: self.path.clone(), old, new }))
            .transpose()?;
        let edit = match old {
            _ if gains_cases => None,
            Some(_) if self.role == Some(Role::Tests) => {
                text(old).and_then(|old| data::edit_of_data(&self.path, &old, text(new).as_deref()))
            }
            Some(_) if self.has_tested_examples => {
                text(old).and_then(|old| data::edit_of_examples(&old, text(new).as_deref()))
            }
            _ => None,
        };
        Ok(FileReading {
            nature: nature.and_then(Result::ok).unwrap_or_default(),
            tests: TestChanges {
                edits: Vec::from_iter(edit),
                gains_cases,
                ..TestChanges::default()
            },
            is_foreign: self.role == Some(Role::Source)
                && new.is_some_and(|new| is_program(&self.path, new)),
            ..FileReading::default()
        })
    }
}

/// Whether a file that no grammar here reads is code all the same: source, a script, or compiled.
fn is_program(path: &str, content: &[u8]) -> bool {
    const ENDINGS: &[&str] =
        &["sh", "bash", "sql", "pyc", "pyw", "pyx", "wasm", "jar", "class", "vue", "svelte"];
    crate::policy::detect::is_code(path.as_ref())
        || path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
        || [&b"#!"[..], b"\x7fELF"].iter().any(|start| content.starts_with(start))
}
