//! The account of a run, as `--report` writes it and the store keeps it.

use serde::{Deserialize, Serialize};

use crate::gateway::{Exchange, Refusal, Usage};
use crate::judge::{Outcome, Reason, Verdict};
use crate::policy::Mode;
use crate::sandbox::Enforced;
use crate::text::Untrusted;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub schema: u32,
    /// The release that wrote this.
    pub invigil: String,
    pub run: String,
    pub verdict: Verdict,
    pub applied: bool,
    pub branch: Option<Untrusted>,
    /// Why the verdict is not a plain acceptance.
    pub reasons: Vec<Reason>,
    /// What a reader should know, though it blocks nothing.
    pub notes: Vec<Reason>,
    pub repository: Option<Untrusted>,
    pub base: Option<String>,
    pub head: Option<String>,
    /// The tests that were red on the base, and had to turn green.
    pub targets: Vec<Untrusted>,
    pub patch_hash: Option<String>,
    pub files: Vec<FileChange>,
    pub test_edits: Vec<TestEdit>,
    pub mode: Option<Mode>,
    pub policy: serde_json::Value,
    /// Empty for a patch made elsewhere.
    pub agent: Vec<Untrusted>,
    pub protections: Option<Enforced>,
    pub gateway: Option<super::Destination>,
    pub usage: Usage,
    pub refused: Vec<Refusal>,
    pub started: String,
    pub elapsed_seconds: f64,
    pub attempts: Vec<Attempt>,
    pub steps: Vec<super::Step>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: super::SCHEMA,
            invigil: env!("CARGO_PKG_VERSION").into(),
            run: String::new(),
            verdict: Verdict::NotJudged,
            applied: false,
            branch: None,
            reasons: Vec::new(),
            notes: Vec::new(),
            repository: None,
            base: None,
            head: None,
            targets: Vec::new(),
            patch_hash: None,
            files: Vec::new(),
            test_edits: Vec::new(),
            mode: None,
            policy: serde_json::Value::Null,
            agent: Vec::new(),
            protections: None,
            gateway: None,
            usage: Usage::default(),
            refused: Vec::new(),
            started: String::new(),
            elapsed_seconds: 0.0,
            attempts: Vec::new(),
            steps: Vec::new(),
        }
    }
}

impl Report {
    /// Replaces the reasons, the notes and the verdict with what `found` comes to.
    pub fn conclude(&mut self, mut found: Vec<Reason>) {
        found.sort_by_key(|reason| std::cmp::Reverse(reason.verdict));
        self.verdict = Verdict::of(&found);
        (self.notes, self.reasons) =
            found.into_iter().partition(|reason| reason.verdict == Verdict::Accepted);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
    pub patch_hash: Option<String>,
    pub agent_seconds: f64,
    pub elapsed_seconds: f64,
    pub usage: Usage,
    pub requests: Vec<Exchange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    pub path: Untrusted,
    pub added: usize,
    pub removed: usize,
}

/// An existing test, or its support, before and after the patch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestEdit {
    pub path: Untrusted,
    pub line: usize,
    pub name: Untrusted,
    pub why: Untrusted,
    pub old: Untrusted,
    pub new: Untrusted,
    pub old_on_base: Option<Outcome>,
    pub old_on_patch: Option<Outcome>,
    pub new_on_patch: Option<Outcome>,
}
