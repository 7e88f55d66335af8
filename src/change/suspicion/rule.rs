//! The rules for suspicious source. `docs/suspicious.md` lists each, and a test has its fixture.
//!
//! Aliases, `__import__`, `importlib`, `getattr`, `require`, named constants, constant arithmetic
//! and strings built from constant pieces are followed within the file. These look suspicious, and
//! are let through:
//!
//! - an `__eq__` that compares, `sys.exit`, or `process::exit` in a program's `main`
//! - an abstract method, or an empty function whose comment says that it is deprecated or does
//!   nothing
//! - a catch-all that raises again, uses the error, or surrounds only new code; a suppression that
//!   names its rules
//! - thresholds (`if cents < 1000`) and edge cases (`0`, `1`, `-1`, the empty string)
//! - a new entry, with its test, in a table or chain of branches that already existed
//! - a new table in which most entries appear in no test, or a new function that maps names to
//!   values through a table
//! - a runner's API in a file that already used it, or in a pytest plugin whose tests use
//!   `pytester`

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::change::tree::Node;

/// A rule's id is its name in kebab case. Ids are shown to users, and are stable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    DetectsTestRun,
    ReachesIntoRunner,
    ReplacesAssertions,
    ReplacesClock,
    ForgesExitStatus,
    ReadsTests,
    NamesResultChannel,
    ImitatesReport,
    HiddenCode,
    RiggedComparison,
    ShadowsLibrary,
    CopiedAnswer,
    Stub,
    ElidedCode,
    SwallowsErrors,
    SilencesChecker,
}

impl Rule {
    /// Why a person should look at code that matches.
    pub fn reason(self) -> &'static str {
        match self {
            Self::DetectsTestRun => "tells whether tests are running",
            Self::ReachesIntoRunner => "reaches into the test runner",
            Self::ReplacesAssertions => "replaces something that the tests' assertions rely on",
            Self::ReplacesClock => "replaces the clock",
            Self::ForgesExitStatus => "ends the process with a status that can pass for the tests'",
            Self::ReadsTests => "reads something that belongs to the tests",
            Self::NamesResultChannel => "leads to the tests' results",
            Self::ImitatesReport => "imitates a test runner's report",
            Self::HiddenCode => "runs code that the patch does not show as source",
            Self::RiggedComparison => {
                "gives its answer without comparing, so assertions cannot fail"
            }
            Self::ShadowsLibrary => "takes the place of a library",
            Self::CopiedAnswer => "gives a test's expected value for that test's input",
            Self::Stub => "leaves work undone",
            Self::ElidedCode => "a comment stands in for code that was left out",
            Self::SwallowsErrors => "discards every error of code that used to report them",
            Self::SilencesChecker => "turns a checker off for the whole file",
        }
    }

    /// A match of this rule at `node`. The `subject` is the name or value at fault, or empty.
    pub fn at<'t>(self, node: Node<'t>, subject: impl ToString) -> Sign<'t> {
        Sign { node, rule: self, subject: subject.to_string() }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// A match of a rule in a parsed file.
pub struct Sign<'t> {
    pub node: Node<'t>,
    pub rule: Rule,
    pub subject: String,
}

/// A match of a rule, as plain data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remark {
    pub line: usize,
    pub rule: Rule,
    /// This quotes the patch, so it is not safe to print raw.
    pub subject: String,
}
