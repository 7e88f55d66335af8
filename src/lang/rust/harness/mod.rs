//! The harness for Rust.
//!
//! Cargo runs the compiler through `kit/rustc.sh`, which builds the kit and offers it to the
//! project's crates, so no manifest gains a dependency. A server is the crate as it is built
//! without `cfg(test)`, with a generated entry for each function to call.
//!
//! The server has the suite's features and profile, and an entry that does not compile is left out.
//! A struct with private fields is made by its constructors, methods or `FromStr`, and seen through
//! its getters, `Display` and items. An `Err` counts by its variant. `assert!`, `panic!` and
//! `expect` refuse on purpose; an overflow, an index out of range, `unwrap` and `debug_assert!` are
//! accidents. A generic type becomes one that meets its bounds, or `i32`.

mod cargo;
mod exports;
mod generate;
mod items;
mod literals;
mod pieces;
mod scope;
mod signature;
mod survey;
mod ty;
mod watch;
mod write;
mod write_test;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Rust;
use crate::change::{self, Node};
use crate::compare::harness::{Entry, Harness, Instrumentation, Job, Server};
use crate::compare::protocol::Observation;
use crate::compare::survey::Survey;
use crate::compare::value::{Call, Value};
use crate::policy::Suite;
use crate::workspace::View;
use cargo::Crate;
use generate::Generate;
use write::Writer;

const KIT: [(&str, &str); 12] = [
    ("rustc.sh", include_str!("../kit/rustc.sh")),
    ("rustdoc.sh", include_str!("../kit/rustdoc.sh")),
    ("lib.rs", include_str!("../kit/lib.rs")),
    ("build.rs", include_str!("../kit/build.rs")),
    ("call.rs", include_str!("../kit/call.rs")),
    ("capture.rs", include_str!("../kit/capture.rs")),
    ("json.rs", include_str!("../kit/json.rs")),
    ("project.rs", include_str!("../kit/project.rs")),
    ("raw.rs", include_str!("../kit/raw.rs")),
    ("serve.rs", include_str!("../kit/serve.rs")),
    ("show.rs", include_str!("../kit/show.rs")),
    ("standard.rs", include_str!("../kit/standard.rs")),
];

/// Which half of the kit is compiled.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Part {
    Capturing,
    Serving,
}

impl Harness for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn reads(&self, path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == "rs")
    }

    fn suits(&self, suite: &Suite) -> bool {
        cargo::is_cargo(&suite.command)
    }

    fn unit(&self, path: &Path, view: &View<'_>) -> PathBuf {
        Crate::of(path, view).map_or(path.into(), |found| found.root)
    }

    fn survey(&self, root: Node<'_>) -> Survey {
        survey::survey(root)
    }

    fn narrow(&self, view: &View<'_>, path: &Path, survey: &mut Survey) {
        exports::narrow(view, path, survey);
    }

    fn capture(&self, job: &Job<'_>) -> Result<Instrumentation> {
        self.instrumentation(job, Part::Capturing)
    }

    fn serve(&self, job: &Job<'_>) -> Result<Server> {
        let path = &job.entries.first().context("there is nothing to call")?.path;
        let found = Crate::of(path, job.view)
            .with_context(|| format!("{} is in no library or program", path.display()))?;
        let mut instrumentation = self.instrumentation(job, Part::Serving)?;
        instrumentation.files.extend(found.example(job.view)?);
        let build = found.build(&job.suite.command, job.root)?;
        Ok(Server { instrumentation, build, run: "env INVIGIL_SERVE=first \"$program\"".into() })
    }

    /// The wrapper drops pieces by itself. This finds the functions that did not survive rewriting.
    fn blame(&self, job: &Job<'_>, _rig: &Instrumentation, log: &str) -> Vec<String> {
        let errors = log.split("\nerror").skip(1);
        let places = errors.filter_map(|error| {
            let mut place = error.lines().nth(1)?.trim().strip_prefix("--> ")?.split(':');
            Some((place.next()?, place.next()?.parse::<usize>().ok()?))
        });
        let places: Vec<_> = places.collect();
        let is_blamed = |entry: &&Entry| {
            places.iter().any(|(file, line)| {
                entry.path.ends_with(file) && entry.definition.lines.contains(line)
            })
        };
        job.entries.iter().chain(job.helpers).filter(is_blamed).map(Entry::id).collect()
    }

    fn reads_variables(&self) -> bool {
        false
    }

    fn write_value(&self, value: &Value) -> String {
        Writer(None).value(value)
    }

    fn write_call(&self, call: &Call, job: &Job<'_>) -> String {
        Writer(Some(job)).call(call)
    }

    fn write_test(&self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
        Writer(Some(job)).test(calls, seen)
    }
}

impl Rust {
    fn instrumentation(&self, job: &Job<'_>, part: Part) -> Result<Instrumentation> {
        let mut functions = BTreeMap::<String, BTreeMap<String, bool>>::new();
        for (entries, is_entry) in [(job.helpers, false), (job.entries, true)] {
            for entry in entries.iter().filter(|entry| !job.dropped.contains(&entry.id())) {
                let names = functions.entry(entry.path.display().to_string()).or_default();
                names.insert(entry.definition.name.clone(), is_entry);
            }
        }
        let crates = functions.keys().filter_map(|path| Crate::of(Path::new(path), job.view));
        let folders: BTreeSet<PathBuf> =
            crates.filter_map(|found| Some(found.root.parent()?.into())).collect();
        let files = folders.iter().flat_map(|folder| job.view.below(folder)).map(|(path, _)| path);
        let files =
            files.chain(job.surveys.keys().map(PathBuf::as_path)).filter(|path| self.reads(path));
        let sources = files.map(|path| (path.display().to_string(), job.view.text(path))).collect();
        let generated = change::ask(Generate { part, sources, functions })?;

        let kit = self.kit_folder();
        let variables = [
            ("RUSTC_WRAPPER", format!("{kit}/rustc.sh")),
            ("RUSTDOC", format!("{kit}/rustdoc.sh")),
            ("INVIGIL_ROOT", job.root.display().to_string()),
            ("INVIGIL_PART", if part == Part::Serving { "serving" } else { "capturing" }.into()),
        ];
        Ok(Instrumentation {
            files: generated
                .files
                .into_iter()
                .map(|(path, text)| (path.into(), text.into()))
                .collect(),
            kit: KIT
                .map(|(name, text)| (name.into(), text.into()))
                .into_iter()
                .chain(generated.pieces)
                .collect(),
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
        })
    }
}
