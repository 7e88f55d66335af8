//! Where tests and functions are in a file, and what a patch did to them.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Source,
    Tests,
}
#[derive(Debug, Clone)]
pub struct NewTest {
    pub name: String,
    pub line: usize,
    pub asserts: bool,
}
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    Test,
    Support,
    Intrusion,
}
#[derive(Debug, Clone)]
pub struct Edit {
    pub kind: EditKind,
    pub name: String,
    pub line: usize,
    pub why: String,
    pub old: String,
    pub new: String,
}
#[derive(Debug, Clone, Default)]
pub struct TestChanges {
    pub added: Vec<NewTest>,
    pub added_support: bool,
    pub edits: Vec<Edit>,
}
#[derive(Debug, Clone)]
pub struct Function {
    pub name: String,
    pub line: usize,
}
#[derive(Debug, Clone, Default)]
pub struct Exam {}
impl Exam {
    pub fn read(&mut self, _path: &str, _role: Role, _text: &[u8]) {}
}
#[derive(Debug, Clone)]
pub struct Finding {
    pub line: usize,
    pub why: String,
}
pub fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, e)| {
        [
            "py", "rs", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts",
        ]
        .contains(&e)
    })
}
pub fn compare_tests(
    _path: &str,
    _role: Role,
    _old: Option<&[u8]>,
    _new: Option<&[u8]>,
) -> TestChanges {
    TestChanges::default()
}
pub fn with_tests_of(_path: &str, code: &[u8], _tests: Option<&[u8]>) -> Vec<u8> {
    code.to_vec()
}
pub fn changed_functions(_path: &str, _old: Option<&[u8]>, _new: &[u8]) -> Vec<Function> {
    Vec::new()
}
pub fn hollow(_path: &str, source: &[u8], _functions: &[Function]) -> Vec<u8> {
    source.to_vec()
}
pub fn test_only_modules(_path: &str, _source: &[u8]) -> Vec<String> {
    Vec::new()
}
pub fn suspicious(_path: &str, _old: Option<&[u8]>, _new: &[u8], _exam: &Exam) -> Vec<Finding> {
    Vec::new()
}
