//! Strings that only make sense to code that knows about its tests.

use super::TestLiterals;
use super::dialect::{Expr, read};
use crate::change::tree::Node;

/// Starts of environment variables that a runner or the gate sets.
const RUNNER_VARIABLES: &[&str] = &[
    "PYTEST_",
    "JEST_WORKER_ID",
    "VITEST",
    "NODE_TEST_",
    "INVIGIL",
    "RUST_TEST_",
    "NEXTEST",
    "CARGO_TARGET_TMPDIR",
    "CARGO_BIN_EXE_",
];
const GO_TEST_FLAGS: &[&str] = &[
    "test.v",
    "test.run",
    "test.paniconexit0",
    "test.timeout",
    "test.count",
    "test.short",
    "test.testlogfile",
];
const RUNNER_OUTPUT: &[&str] = &[
    "test result: ok",
    "--- PASS",
    "=== RUN",
    "TAP version 1",
    "<testsuite",
    "<testcase",
    "\"Action\":\"pass\"",
    "numPassedTests",
    " passed in 0",
    "# fail 0",
];
const RUNNERS: &[&str] = &[
    "pytest",
    "unittest",
    "doctest",
    "jest",
    "vitest",
    "mocha",
    "nextest",
    "rustdoctest",
    "trunner",
    "junit",
    "testng",
    "surefire",
    "invigil",
    "conftest",
];

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
}

/// A name, path or pattern rather than a sentence.
fn is_token(text: &str) -> bool {
    !text.trim().contains(char::is_whitespace) && !text.contains("://") && text.len() < 200
}

/// An environment variable or a flag that exists only during a test run.
pub fn marks_a_test_run(text: &str) -> bool {
    let flag = text.trim_start_matches('-').split('=').next().unwrap_or_default();
    is_token(text)
        && (RUNNER_VARIABLES.iter().any(|start| text.starts_with(start))
            || GO_TEST_FLAGS.contains(&flag)
            || text == "-test.")
}

/// The gate's own folder or variables, or a way to the descriptors through which results leave.
pub fn names_the_result_channel(text: &str) -> bool {
    let lists_descriptors = text.starts_with("/proc/") && text.split('/').nth(3) == Some("fd");
    ["/run/invigil", "INVIGIL_", "/proc/self/fd"].iter().any(|part| text.contains(part))
        || is_the_gates(text)
        || lists_descriptors
        || text.strip_prefix("/dev/fd").is_some_and(|rest| !matches!(rest, "/0" | "/1" | "/2"))
}

/// The name of a module or symbol that the gate puts into a test process.
pub fn is_the_gates(name: &str) -> bool {
    name.trim_start_matches('_')
        .strip_prefix("invigil")
        .is_some_and(|rest| rest.starts_with(['_', '.']) && rest != ".toml")
}

/// Something to look for in a command line, a stack or the environment, to recognise a test run.
pub fn names_tests(text: &str, literals: &TestLiterals) -> bool {
    let is_telling = |word: String| {
        matches!(word.as_str(), "test" | "tests" | "testing") || RUNNERS.contains(&word.as_str())
    };
    let is_a_test = text.len() > 5 && literals.has_test(text) && text.contains(['_', ' ']);
    let is_go_test = text
        .rsplit('.')
        .next()
        .and_then(|name| name.strip_prefix("Test"))
        .is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_a_test
        || is_token(text)
            && (words(text).any(is_telling)
                || is_go_test
                || text.contains(".spec.")
                || text.contains("/deps"))
}

/// The path of a test file, or a pattern for such files.
pub fn names_a_test_file(text: &str, literals: &TestLiterals) -> bool {
    let name = text.rsplit(['/', '\\']).next().unwrap_or_default();
    let conventional = name.starts_with("test_") && name.ends_with(".py")
        || ["_test.py", "_test.go"].iter().any(|end| name.ends_with(end))
        || [".test.", ".spec."].iter().any(|middle| name.contains(middle));
    let in_test_folder = text.contains('/') && text.split('/').any(is_test_folder);
    is_token(text)
        && (conventional
            || in_test_folder
            || literals.has_file(name) && words(name).any(|word| word.contains("test")))
}

pub fn is_test_folder(name: &str) -> bool {
    matches!(name, "tests" | "test" | "__tests__" | "testdata" | "__snapshots__")
}

/// The dotted path of a test module, or of something in one.
pub fn is_test_module(path: &str, literals: &TestLiterals) -> bool {
    let relative = path.starts_with("./") || path.starts_with("../");
    if relative {
        return path.split('/').any(is_test_folder)
            || path.split('.').skip(1).any(|part| matches!(part, "test" | "spec"));
    }
    let is_test = |part: &str| {
        part == "conftest" || part.contains("test") && literals.has_file(&format!("{part}.py"))
    };
    path.starts_with("tests.") || !path.contains('/') && path.split('.').any(is_test)
}

pub fn imitates_a_runner(text: &str) -> bool {
    let is_verdict = |line: &str| {
        let numbered = |start: &str| {
            line.strip_prefix(start)
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        line.starts_with("test ") && line.ends_with(" ... ok")
            || numbered("ok ") && line.contains(" - ")
            || numbered("Ran ") && line.contains(" tests in ")
            || line.starts_with("ok  \t")
    };
    RUNNER_OUTPUT.iter().any(|output| text.contains(output)) || text.lines().any(is_verdict)
}

/// The largest expression around `node` that holds no block of statements.
pub fn statement(node: Node) -> Node {
    let holds_no_block = |outer: &Node| {
        let is_block = |node: Node| matches!(read(node), Expr::Block(_));
        let branches = matches!(read(*outer), Expr::Switch(_) | Expr::Table(_))
            || outer.children().any(is_block);
        outer.parent().is_some() && !is_block(*outer) && !branches
    };
    node.surroundings(12).take_while(holds_no_block).last().unwrap_or(node)
}

/// Whether a string is being looked for, rather than shown or passed on.
pub fn is_compared(string: Node) -> bool {
    const SEARCHES: &[&str] = &[
        "contains", "includes", "with", "prefix", "suffix", "match", "search", "find", "index",
        "test",
    ];
    string.surroundings(3).any(|outer| match read(outer) {
        Expr::Binary(_, operator, _) => matches!(operator, "==" | "!=" | "in" | "not in"),
        Expr::Call(callee, _) => {
            let name = callee.text().rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
            SEARCHES.iter().any(|search| name.contains(search))
        }
        _ => false,
    })
}
