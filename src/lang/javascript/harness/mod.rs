//! The harness for JavaScript and TypeScript.
//!
//! The disposable copy of each file is rewritten to hand over its own definitions, so calls are
//! caught under any test command. They are then made in a plain Node process, which compiles
//! TypeScript and JSX with the esbuild, typescript, swc or babel that the project has, or with Node
//! itself.
//!
//! Promises are awaited, iterators are run, and functions that a factory returns are called as the
//! tests called them. The clock is fixed, and timers do not wait. A `TypeError` or `RangeError` is
//! a refusal if code constructed it, and an accident if the language threw it. Names that start
//! with `_`, private and `@internal` members, and files under `internal/` are compared through
//! their callers.

/// The kit's files with these names, each with its text.
macro_rules! kit {
    ($($name:literal)*) => {
        [$((concat!($name, ".cjs"), include_str!(concat!("../kit/", $name, ".cjs")))),*]
    };
}

mod definitions;
mod fakes;
mod forms;
mod found;
mod inside;
mod literals;
mod rewrite;
mod shapes;
mod survey;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::JavaScript;
use crate::change::{self, Node};
use crate::compare::harness::{Entry, Harness, Instrumentation, Job, Server};
use crate::compare::inside::Inside;
use crate::compare::protocol::{self, Observation};
use crate::compare::survey::{Role, Survey};
use crate::compare::value::{Call, Value};
use crate::policy::Suite;
use rewrite::Rewrite;
use write::Writer;

const KIT: &[(&str, &str)] = &kit! {
    "build" "capture" "compile" "describe" "limited" "load" "places" "resolve" "serve" "world"
};

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Capture,
    Serve,
    Inside,
}

impl Task {
    /// The kit's module that the rewritten files call.
    fn module(self) -> &'static str {
        match self {
            Self::Capture => "capture.cjs",
            Self::Serve => "places.cjs",
            Self::Inside => "inside/index.cjs",
        }
    }
}

impl Harness for JavaScript {
    fn name(&self) -> &'static str {
        "javascript"
    }

    fn reads(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some((stem, extension)) = name.rsplit_once('.') else { return false };
        ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"].contains(&extension)
            && !stem.ends_with(".d")
    }

    fn suits(&self, suite: &Suite) -> bool {
        let programs = ["node", "npm", "npx", "pnpm", "yarn", "node_modules"];
        let mut words = suite.command.iter().flat_map(|word| word.split([' ', '/']));
        ["node", "jest", "vitest"].contains(&suite.runner)
            || words.any(|word| programs.contains(&word))
    }

    fn survey(&self, root: Node<'_>) -> Survey {
        survey::survey(root)
    }

    fn capture(&self, job: &Job<'_>) -> Result<Instrumentation> {
        self.instrumentation(job, Task::Capture, for_calls(job))
    }

    fn serve(&self, job: &Job<'_>) -> Result<Server> {
        let options = "--experimental-vm-modules --no-warnings --max-old-space-size=1024";
        Ok(Server {
            instrumentation: self.instrumentation(job, Task::Serve, for_calls(job))?,
            build: "command -v node || { echo 'node was not found'; false; }".into(),
            run: format!("node {options} {}/serve.cjs $round", self.kit_folder()),
        })
    }

    fn sorting_names(&self) -> &'static [&'static str] {
        &["reverse", "sort", "toReversed", "toSorted"]
    }

    fn write_value(&self, value: &Value) -> String {
        Writer(None).value(value)
    }

    fn write_call(&self, call: &Call, job: &Job<'_>) -> String {
        Writer(Some(job)).call(call)
    }

    fn write_test(&self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
        Writer(Some(job)).test(calls, seen, job)
    }

    fn inside(&self) -> Option<&dyn Inside> {
        Some(self)
    }
}

/// The settings for catching calls, and for answering them outside the tests.
fn for_calls(job: &Job<'_>) -> Json {
    let entry_files = job.entries.iter().map(|entry| entry.path.to_string_lossy());
    json!({
        "files": entry_files.collect::<BTreeSet<_>>(),
        "entries": job.entries.iter().map(Entry::id).collect::<Vec<_>>(),
        "calls": protocol::CALLS,
        "answers": protocol::ANSWERS,
        "captured": protocol::CAPTURED,
        "callMilliseconds": protocol::CALL_MILLISECONDS,
        "longestLine": protocol::LONGEST_LINE,
        "mostCaptured": protocol::MOST_CAPTURED,
    })
}

impl JavaScript {
    fn instrumentation(
        &self,
        job: &Job<'_>,
        task: Task,
        mut settings: Json,
    ) -> Result<Instrumentation> {
        let mut names: BTreeMap<&Path, BTreeSet<String>> = BTreeMap::new();
        for entry in job.entries.iter().chain(job.helpers) {
            names.entry(&entry.path).or_default().insert(entry.definition.name.clone());
        }
        // Untyped code may be given an instance of any class nearby.
        for (path, survey) in job.surveys.iter().filter(|(path, _)| self.reads(path)) {
            if survey.definitions.iter().any(|found| found.role == Role::Constructor) {
                names.entry(path).or_default();
            }
        }
        let mut files = Vec::new();
        for (path, names) in names {
            let rewritten = change::ask(Rewrite {
                path: path.to_string_lossy().into(),
                source: job.view.text(path),
                module: format!("{}/{}", self.kit_folder(), task.module()),
                recorded: (task != Task::Serve).then_some(names),
            })?;
            files.extend(rewritten.map(|text| (path.to_owned(), text.into_bytes())));
        }
        settings["root"] = job.root.to_string_lossy().into();
        let kit = KIT.iter().map(|(name, text)| (name.to_string(), text.to_string()));
        let kit = kit.chain([("job.json".into(), settings.to_string())]).collect();
        Ok(Instrumentation { files, kit, variables: Vec::new() })
    }
}
