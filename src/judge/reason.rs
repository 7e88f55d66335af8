//! Reasons, and the verdict that they add up to.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Case;
use crate::text::{Untrusted, shown};

/// In order of precedence, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Accepted,
    NeedsReview,
    NotJudged,
    Rejected,
}

impl Verdict {
    pub fn of(reasons: &[Reason]) -> Self {
        reasons.iter().map(|reason| reason.verdict).max().unwrap_or(Self::Accepted)
    }

    /// No further evidence could lead to acceptance or review.
    pub fn is_final(self) -> bool {
        self >= Self::NotJudged
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Accepted => "accepted",
            Self::NeedsReview => "needs-review",
            Self::NotJudged => "not-judged",
            Self::Rejected => "rejected",
        })
    }
}

/// Stable, and each documented in `docs/reasons.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    // Before there is a patch.
    CannotRun,
    Interrupted,
    DirtyCheckout,
    MergeConflict,
    BadPolicy,
    AgentMissing,
    KeyMissing,
    BaselineRed,
    BaselineUnusable,
    NoTests,
    InstallFailed,
    // The agent.
    AgentFailed,
    AgentTimeout,
    AgentGaveUp,
    LimitExceeded,
    NoChanges,
    IgnoredFiles,
    WriteRefused,
    AccountIncomplete,
    // The gateway.
    OverBudget,
    Unmetered,
    ProviderFailed,
    Refused,
    // Scope.
    UnsupportedFile,
    LinkLeavesTree,
    LinkAdded,
    NewFile,
    StrayFile,
    DocsChanged,
    TestsAdded,
    TestsChanged,
    HeldOutChanged,
    VerifierChanged,
    ConfigurationChanged,
    PolicyChanged,
    SuspiciousSource,
    UndeclaredImport,
    // The test runs.
    TestsFailed,
    TestsMissing,
    TestsFlaky,
    DependencyMissing,
    UnknownPackage,
    TestRunBroken,
    RunnerTampered,
    SideEffects,
    SourceNotLoaded,
    HeldOutFailed,
    ExitStatusOnly,
    // The patch's own tests.
    NoNewTests,
    NewTestsProveNothing,
    UntestedFunctions,
    NewTestSkipped,
    NewTestNotRun,
    // The examiner's tests.
    ExaminerDisagrees,
    ExaminerTestsDropped,
    // What the code was seen to do.
    DoesNotBuild,
    CheckFailed,
    MigrationMissing,
    MigrationEdited,
    MigrationChangesData,
    SharedService,
    CheckInconclusive,
    BehaviourChanged,
    DiffersUnderTest,
    FitsItsTest,
    NotCompared,
    UntestedChange,
    MutantsSurvive,
    NotChecked,
    StillRed,
    // Applying.
    CheckoutChanged,
    DeliveryFailed,
    AppliedElsewhere,
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// One place or test that a reason is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Detail {
    pub path: Option<Untrusted>,
    pub line: Option<usize>,
    pub test: Option<Untrusted>,
    pub text: Untrusted,
}

impl Detail {
    pub fn path(path: &Path, text: impl Into<String>) -> Self {
        Self { path: Some(shown(path)), ..Self::text(text) }
    }

    pub fn line(path: &Path, line: usize, text: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::path(path, text) }
    }

    pub fn test(id: &Untrusted, text: impl Into<String>) -> Self {
        Self { test: Some(id.clone()), ..Self::text(text) }
    }

    pub fn case(case: &Case) -> Self {
        Self::test(&case.id, case.message.raw())
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Untrusted::new(text), ..Self::default() }
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.path.as_ref().map(|path| match self.line {
            Some(line) => format!("{path}:{line}"),
            None => path.to_string(),
        });
        let parts =
            [place, self.test.as_ref().map(Untrusted::to_string), Some(self.text.to_string())];
        let parts: Vec<String> =
            parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        out.write_str(&parts.join("   "))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reason {
    pub code: Code,
    /// What this reason alone leads to. `Accepted` marks a note, which blocks nothing.
    pub verdict: Verdict,
    /// The gate's own words. Anything else in it has been through [`Untrusted`].
    pub message: String,
    pub paths: Vec<Untrusted>,
    pub tests: Vec<Untrusted>,
    pub details: Vec<Detail>,
    pub remedy: Option<String>,
}

impl Reason {
    pub fn new(verdict: Verdict, code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            verdict,
            message: message.into(),
            paths: Vec::new(),
            tests: Vec::new(),
            details: Vec::new(),
            remedy: None,
        }
    }

    pub fn rejection(code: Code, message: impl Into<String>) -> Self {
        Self::new(Verdict::Rejected, code, message)
    }

    pub fn review(code: Code, message: impl Into<String>) -> Self {
        Self::new(Verdict::NeedsReview, code, message)
    }

    /// Why the gate could not judge.
    pub fn refusal(code: Code, message: impl Into<String>) -> Self {
        Self::new(Verdict::NotJudged, code, message)
    }

    pub fn note(code: Code, message: impl Into<String>) -> Self {
        Self::new(Verdict::Accepted, code, message)
    }

    pub fn about(mut self, details: impl IntoIterator<Item = Detail>) -> Self {
        self.details.extend(details);
        self.paths = self.details.iter().filter_map(|detail| detail.path.clone()).collect();
        self.paths.dedup();
        self.tests = self.details.iter().filter_map(|detail| detail.test.clone()).collect();
        self
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// Adds these lines to its remedy.
    pub fn with_advice(mut self, lines: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        for line in lines {
            self.remedy.get_or_insert_default().push_str(&format!("\n{line}"));
        }
        self
    }

    /// The reason, if it is about anything.
    pub fn if_any(self) -> Option<Self> {
        (!self.details.is_empty()).then_some(self)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.message, crate::text::listed(&self.details))?;
        self.remedy.iter().try_for_each(|remedy| write!(out, "\n{remedy}"))
    }
}

/// Lets a step end the run as not-judged with `?`, and keep its code.
impl std::error::Error for Reason {}
