//! What a language supplies. The search itself is the same for all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::inside::Inside;
use super::protocol::Observation;
use super::survey::{Definition, Survey};
use super::value::{Call, Value};
use crate::change::Node;
use crate::policy::Suite;
use crate::workspace::View;

pub trait Harness: Sync {
    /// One lower-case word.
    fn name(&self) -> &'static str;

    /// Whether the file is in this language.
    fn reads(&self, path: &Path) -> bool;

    /// Whether this suite's folder, variables and builds are the ones to run this language's code
    /// with. If none is, the engine takes the nearest suite.
    fn suits(&self, suite: &Suite) -> bool;

    /// Entries with the same unit share a job and a server. It may be a crate or a package.
    fn unit(&self, _path: &Path, _view: &View<'_>) -> PathBuf {
        PathBuf::new()
    }

    /// How many of its calls cost about as much as one of Python's, and so fit in the same budget.
    fn pace(&self) -> usize {
        3
    }

    /// Whether a job needs the surveys of the files beside its entries.
    fn needs_neighbours(&self) -> bool {
        true
    }

    /// Called inside [`crate::change::ask`], for source and test files alike.
    fn survey(&self, root: Node<'_>) -> Survey;

    /// Corrects a survey by what other files say, such as that its module is private.
    fn narrow(&self, _view: &View<'_>, _path: &Path, _survey: &mut Survey) {}

    /// What makes an ordinary run of the tests write the calls of the job's entries.
    fn capture(&self, job: &Job<'_>) -> Result<Instrumentation>;

    /// What answers calls of the job's entries and helpers.
    fn serve(&self, job: &Job<'_>) -> Result<Server>;

    /// After the instrumentation for this job failed to build: the generated parts that `log` blames, in the
    /// harness's own terms. The engine adds them to [`Job::dropped`] and tries again, twice at most.
    fn blame(&self, _job: &Job<'_>, _rig: &Instrumentation, _log: &str) -> Vec<String> {
        Vec::new()
    }

    /// The value as source, on one line.
    fn write_value(&self, value: &Value) -> String;

    /// The call as source that a person can paste, on one line: `fee(1069)`.
    fn write_call(&self, call: &Call, job: &Job<'_>) -> String;

    /// A test that makes these calls in turn, and expects `seen` of the last.
    fn write_test(&self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String;

    /// Whether its kit can read what a call wrote to a module's variable.
    fn reads_variables(&self) -> bool {
        true
    }

    /// Where its maps keep their order: the names by which code chooses that order.
    fn sorting_names(&self) -> &'static [&'static str] {
        &[]
    }

    /// `None` if its code is compared only outside the tests.
    fn inside(&self) -> Option<&dyn Inside> {
        None
    }

    /// Where its sandboxes find [`Instrumentation::kit`], read-only.
    fn kit_folder(&self) -> String {
        format!("/run/invigil/behaviour-{}", self.name())
    }
}

/// One version of the code, and what will be called in it.
pub struct Job<'a> {
    /// It may hold coverage probes, so its lines are those of the surveys, but its offsets are not.
    pub view: &'a View<'a>,
    pub suite: &'a Suite,
    /// The tree's path in the sandbox.
    pub root: &'a Path,
    /// The definitions to compare. None is a link.
    pub entries: &'a [Entry],
    /// What recipes may call besides: whatever returns a type that the entries take, and the public
    /// methods of those types. Also the variables that the entries may write.
    pub helpers: &'a [Entry],
    /// The files of the entries and helpers, the files beside them, and those that define types
    /// which they take.
    pub surveys: &'a BTreeMap<PathBuf, Survey>,
    /// What [`Harness::blame`] has named so far. A call that needs one of them is unfit.
    pub dropped: &'a BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub definition: Definition,
}

impl Entry {
    /// As [`Call::function`] names it.
    pub fn id(&self) -> String {
        format!("{}:{}", self.path.display(), self.definition.name)
    }
}

impl Job<'_> {
    /// The entry or helper that a call names.
    pub fn find(&self, function: &str) -> Option<&Entry> {
        self.entries.iter().chain(self.helpers).find(|entry| entry.id() == function)
    }
}

/// What a sandbox needs beyond the job's view.
#[derive(Default)]
pub struct Instrumentation {
    /// Files to add to the tree or replace in it, whole, by their paths from its root.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// Files for [`Harness::kit_folder`], by name. One that starts with `#!` is executable.
    pub kit: Vec<(String, String)>,
    pub variables: Vec<(OsString, OsString)>,
}

pub struct Server {
    pub instrumentation: Instrumentation,
    /// Shell lines that run once, in the suite's folder and after its setup. They may change folder,
    /// set variables and write to `/tmp`. If the last fails, what they printed goes to `blame`.
    pub build: String,
    /// A command for the same shell to `exec`, each time that a fresh process is needed. The engine
    /// kills that one process, so it should be the server itself and not a launcher. `$round`
    /// counts the processes from 1.
    pub run: String,
}
