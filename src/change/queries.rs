//! Single questions about one file. Where the file is past a limit, each answers as for a file with
//! no tests and no functions: the `source` check has already sent it to review.

use serde::{Deserialize, Serialize};

use super::test_edits::{TestChanges, compare};
use super::{Confined, Content, Function, Question, Role, Tree, ask, functions, splice};

/// Compares two versions of a file. `None` is a file that does not exist.
pub fn compare_tests(
    path: &str,
    role: Role,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> TestChanges {
    let [old, new] = [old, new].map(|side| Content::new(side.unwrap_or_default()));
    ask(CompareTests { path: path.into(), role, old, new }).ok().flatten().unwrap_or_default()
}

/// The source file `code` with the inline tests of `tests`, another version of it, in place of
/// its own. A test whose module or documented item is absent from `code` is dropped.
pub fn with_tests_of(path: &str, code: &[u8], tests: Option<&[u8]>) -> Vec<u8> {
    let donor = Content::new(tests.unwrap_or_default());
    let swapped = ask(SwapTests { path: path.into(), code: Content::new(code), donor });
    swapped.ok().flatten().as_deref().unwrap_or(code).to_vec()
}

/// `source` with each of these functions made to return an empty or default value.
pub fn hollow(path: &str, source: &[u8], chosen: &[Function]) -> Vec<u8> {
    let question =
        Hollow { path: path.into(), source: Content::new(source), chosen: chosen.into() };
    ask(question).ok().as_deref().unwrap_or(source).to_vec()
}

/// The files and folders that `source` declares to be compiled for tests alone.
pub fn test_only_modules(path: &str, source: &[u8]) -> Vec<String> {
    let question = TestOnlyModules { path: path.into(), source: Content::new(source) };
    ask(question).ok().flatten().unwrap_or_default()
}

#[derive(Serialize, Deserialize)]
struct CompareTests {
    path: String,
    role: Role,
    old: Content,
    new: Content,
}

impl Question for CompareTests {
    type Answer = Option<TestChanges>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let parse = |content| Tree::parse(confined, &self.path, content);
        Some(compare(self.role, &parse(&self.old)?, &parse(&self.new)?))
    }
}

#[derive(Serialize, Deserialize)]
struct SwapTests {
    path: String,
    code: Content,
    donor: Content,
}

impl Question for SwapTests {
    type Answer = Option<Content>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let (code, donor) = (
            Tree::parse(confined, &self.path, &self.code)?,
            Tree::parse(confined, &self.path, &self.donor)?,
        );
        Some(Content::new(splice::apply(
            &self.code,
            code.language.swap_tests(code.root(), donor.root()),
        )))
    }
}

#[derive(Serialize, Deserialize)]
struct Hollow {
    path: String,
    source: Content,
    chosen: Vec<Function>,
}

impl Question for Hollow {
    type Answer = Content;

    fn answer(self, confined: Confined) -> Content {
        Content::new(functions::hollow(confined, &self.path, &self.source, &self.chosen))
    }
}

#[derive(Serialize, Deserialize)]
struct TestOnlyModules {
    path: String,
    source: Content,
}

impl Question for TestOnlyModules {
    type Answer = Option<Vec<String>>;

    fn answer(self, confined: Confined) -> Self::Answer {
        let tree = Tree::parse(confined, &self.path, &self.source)?;
        Some(tree.language.test_only_modules(&self.path, tree.root()))
    }
}
