//! `invigil.toml`, and which class a path belongs to.

mod classes;
pub mod detect;
mod document;
mod file;
mod pattern;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use classes::{Class, Paths, is_dotenv, is_runner_hook, is_tool_cache};
pub use document::{Document, nearest, parse_toml};
pub use file::{CommandLine, PolicyFile, Span, SuiteEntry};
pub use pattern::{Pattern, Patterns, relative};

pub const FILE_NAME: &str = "invigil.toml";

/// What a patch may contain.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Change existing source only; the tests stay green.
    #[default]
    Refactor,
    /// Turn red tests green, or bring a test that shows the bug.
    Fix,
    /// Add source, docs and the tests that prove them.
    Feature,
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Refactor => "refactor",
            Self::Fix => "fix",
            Self::Feature => "feature",
        })
    }
}

/// The policy in force: the file, with detection filling what it leaves out.
#[derive(Clone, Debug, Serialize)]
pub struct Policy {
    pub mode: Mode,
    pub paths: Paths,
    #[serde(rename = "suite")]
    pub suites: Vec<Suite>,
    pub probe: file::Probe,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    pub name: String,
    #[serde(serialize_with = "folder_or_dot")]
    pub dir: PathBuf,
    pub command: Vec<String>,
    pub setup: Option<String>,
    pub env: BTreeMap<String, String>,
    pub runner: &'static str,
    pub junit: Option<String>,
    pub timeout: Span,
    pub known_failing: Vec<String>,
}

impl Policy {
    /// What goes before a test's id: its suite's name, where there are several.
    pub fn prefix(&self, suite: &Suite) -> String {
        if self.suites.len() > 1 { format!("{}:", suite.name) } else { String::new() }
    }
}

fn folder_or_dot<S: serde::Serializer>(dir: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    let text = dir.to_string_lossy();
    out.serialize_str(if text.is_empty() { "." } else { &text })
}
