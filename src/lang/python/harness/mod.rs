//! The harness for Python. Its kit needs Python 3.8, and nothing installed.
//!
//! The suite's interpreter imports the changed module without `conftest.py`. Generators and
//! coroutines are run, the first to 100 items. An object is seen through its public attributes,
//! properties, `str`, `repr` and `len`. A `raise` or `sys.exit` refuses on purpose, and an `assert`
//! does not; a `ValueError` from `int` or `float` does if the module mentions that error. Of a
//! module such as `_parser.py`, only what an `__init__.py` above it names is public.

mod inside;
mod literals;
mod shapes;
mod survey;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Python;
use crate::change::Node;
use crate::compare::harness::{Entry, Harness, Instrumentation, Job, Server};
use crate::compare::index::mentions;
use crate::compare::inside::Inside;
use crate::compare::protocol::Observation;
use crate::compare::survey::{Role, Survey};
use crate::compare::value::{Call, Value};
use crate::policy::Suite;
use crate::workspace::View;

const KIT: [(&str, &str); 5] = [
    ("invigil_build.py", include_str!("../kit/invigil_build.py")),
    ("invigil_capture.py", include_str!("../kit/invigil_capture.py")),
    ("invigil_observe.py", include_str!("../kit/invigil_observe.py")),
    ("invigil_wrap.py", include_str!("../kit/invigil_wrap.py")),
    ("serve.py", include_str!("../kit/serve.py")),
];

impl Harness for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn reads(&self, path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == "py")
    }

    fn suits(&self, suite: &Suite) -> bool {
        ["pytest", "unittest"].contains(&suite.runner)
    }

    fn sorting_names(&self) -> &'static [&'static str] {
        &["most_common", "reverse", "reversed", "sort", "sorted"]
    }

    fn pace(&self) -> usize {
        1
    }

    fn needs_neighbours(&self) -> bool {
        false
    }

    fn survey(&self, root: Node<'_>) -> Survey {
        survey::survey(root)
    }

    /// Of a module such as `_parser.py`, only what a package above it passes on is public.
    fn narrow(&self, view: &View<'_>, path: &Path, survey: &mut Survey) {
        let mut names = path.iter().map(|name| name.to_string_lossy());
        if !names.any(|name| name.starts_with('_') && !name.starts_with("__")) {
            return;
        }
        let fronts = path.ancestors().skip(1).map(|folder| view.text(folder.join("__init__.py")));
        let fronts: String = fronts.collect();
        if fronts.trim().is_empty() || fronts.contains("import *") {
            return;
        }
        for definition in &mut survey.definitions {
            let name = definition.owner.as_ref().unwrap_or(&definition.name);
            definition.is_public &= mentions(&fronts, name);
        }
    }

    fn capture(&self, job: &Job<'_>) -> Result<Instrumentation> {
        Ok(Instrumentation {
            files: handed_to("invigil_capture", job)?,
            ..instrumentation(job, json!({}))
        })
    }

    fn inside(&self) -> Option<&dyn Inside> {
        Some(self)
    }

    fn serve(&self, job: &Job<'_>) -> Result<Server> {
        let python = shlex::try_quote(&interpreter(job.suite))?.into_owned();
        // Sets have another order in each process, but the same ones in every run of the gate.
        let run = format!("env PYTHONHASHSEED=$round {python} {}/serve.py", self.kit_folder());
        Ok(Server { instrumentation: instrumentation(job, json!({})), build: String::new(), run })
    }

    fn write_value(&self, value: &Value) -> String {
        write::value(value)
    }

    fn write_call(&self, call: &Call, job: &Job<'_>) -> String {
        write::call(call, Some(job))
    }

    fn write_test(&self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
        write::test(calls, seen, job)
    }
}

/// The job's modules, each of which hands itself to this one of the kit's once it has loaded.
fn handed_to(module: &str, job: &Job<'_>) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let folder = Python.kit_folder();
    let line = format!(
        "\n\n__import__('sys').path.append('{folder}'); __import__('{module}').watch(__name__)\n"
    );
    let mut files = Vec::new();
    for path in BTreeSet::from_iter(job.entries.iter().chain(job.helpers).map(|entry| &entry.path))
    {
        let blob = job.view.blob(path)?;
        let source = blob.as_ref().and_then(|blob| blob.content());
        files.extend(source.map(|source| (path.clone(), [source, line.as_bytes()].concat())));
    }
    Ok(files)
}

/// The kit finds the job in a file, with whatever is in `task` already.
fn instrumentation(job: &Job<'_>, mut task: serde_json::Value) -> Instrumentation {
    let entries: Vec<String> = job.entries.iter().map(Entry::id).collect();
    let constants = job
        .entries
        .iter()
        .chain(job.helpers)
        .filter(|entry| entry.definition.role == Role::Constant);
    let (constants, root) = (Vec::from_iter(constants.map(Entry::id)), job.root.to_string_lossy());
    (task["root"], task["entries"], task["constants"]) =
        (json!(root), json!(entries), json!(constants));
    let kit = KIT.map(|(name, text)| (name.into(), text.into()));
    Instrumentation {
        kit: [&kit[..], &[("job.json".into(), task.to_string())]].concat(),
        ..Instrumentation::default()
    }
}

/// The Python that the suite's command names, or that stands beside the pytest that it names.
fn interpreter(suite: &Suite) -> String {
    let named = suite.command.iter().find_map(|word| {
        let (folder, name) = word.split_at(word.rfind('/').map_or(0, |at| at + 1));
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            _ if word.contains(' ') => None,
            "python" | "pypy" => Some(word.clone()),
            "pytest" if folder.ends_with("bin/") && !folder.starts_with('/') => {
                Some(format!("{folder}python"))
            }
            _ => None,
        }
    });
    named.unwrap_or_else(|| "python3".into())
}
