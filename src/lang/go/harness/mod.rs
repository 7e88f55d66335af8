//! The harness for Go.
//!
//! The kit is added to the module as a package of its own, and each source file is given an `init`
//! that hands it that file's functions and types. The server is an ordinary program and not a test
//! binary, so `testing.Testing` is false in it and no `TestMain` runs.
//!
//! A second kit stops the tests at their requests. See [`inside`].
//!
//! The server is built with the test command's build tags. A struct is seen through its exported
//! fields, its `String` method and its plain getters, and by what it marshals to if its `json` tags
//! change. A returned error is a refusal, told apart by the sentinels and exported types that it
//! wraps. A nil slice differs from an empty one. A private constant of a named type may take
//! another number from `iota`, unless its users show that. A generic function is tried with `int`
//! and `string`, or the first type that its constraint lists.

mod expectation;
mod fakes;
mod hooks;
mod inside;
mod literals;
mod rewrite;
mod shapes;
mod source;
mod survey;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Go;
use crate::change::{self, Content, Node};
use crate::compare::harness::{Harness, Instrumentation, Job, Server};
use crate::compare::inside::Inside;
use crate::compare::protocol::{
    ANSWERS, CALL_MILLISECONDS, CALLS, CAPTURED, LONGEST_LINE, MOST_CAPTURED, Observation,
};
use crate::compare::survey::Survey;
use crate::compare::value::{Call, Value};
use crate::policy::Suite;
use crate::workspace::View;
use rewrite::{Aim, MARK, Rewrite, SourceFile};
use source::Writer;

/// `./...` passes over a folder whose name starts like this, but it can be imported.
const FOLDER: &str = "_invigil";
const PROGRAM: &str = "/tmp/invigil-go-server";
const KIT: [(&str, &str); 6] = [
    ("build.go", include_str!("../kit/build.go")),
    ("capture.go", include_str!("../kit/capture.go")),
    ("describe.go", include_str!("../kit/describe.go")),
    ("registry.go", include_str!("../kit/registry.go")),
    ("serve.go", include_str!("../kit/serve.go")),
    ("wire.go", include_str!("../kit/wire.go")),
];

/// The flags of `go test` that choose what is compiled, or that the build cache is keyed by.
const BUILD_SWITCHES: [&str; 2] = ["race", "trimpath"];
const BUILD_OPTIONS: [&str; 4] = ["tags", "mod", "gcflags", "ldflags"];

impl Harness for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn reads(&self, path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending == "go")
    }

    fn suits(&self, suite: &Suite) -> bool {
        suite.runner == "go"
    }

    fn unit(&self, path: &Path, _view: &View<'_>) -> PathBuf {
        folder_of(path).into()
    }

    fn survey(&self, root: Node<'_>) -> Survey {
        survey::survey(root)
    }

    fn capture(&self, job: &Job<'_>) -> Result<Instrumentation> {
        Package::of(job)?.instrumentation(job, Aim::Capture)
    }

    fn serve(&self, job: &Job<'_>) -> Result<Server> {
        let package = Package::of(job)?;
        let (mut instrumentation, kit) = (package.instrumentation(job, Aim::Serve)?, package.kit());
        // A command cannot be imported, so it becomes the server itself.
        let (folder, import) = match package.name.as_str() {
            "main" => (package.folder.clone(), String::new()),
            _ => (package.folder.join(FOLDER).join("server"), package.blank_import()),
        };
        let main = format!(
            "package main\n\nimport invigilKit {kit:?}\n{import}\nfunc main() {{ invigilKit.Serve() }}\n"
        );
        instrumentation.files.push((folder.join("invigil_server.go"), main.into()));
        // Without this, `rand.Seed` does nothing since Go 1.24.
        let run = format!("env GODEBUG=\"${{GODEBUG:+$GODEBUG,}}randseednop=0\" {PROGRAM}");
        let mut words = vec!["go".into(), "build".into(), "-ldflags=-s -w".into()];
        words.extend(build_flags(&job.suite.command));
        // Optimising the kit would take longer than it saves.
        words.extend([format!("-gcflags={kit}=-N -l"), "-buildvcs=false".into()]);
        words.extend(["-o".into(), PROGRAM.into(), job.root.join(folder).display().to_string()]);
        let build = shlex::try_join(words.iter().map(String::as_str))?;
        // Tests run in their package's folder too.
        let start = job.root.join(&package.folder).display().to_string();
        Ok(Server {
            instrumentation,
            build: format!("cd {} && {build}", shlex::try_quote(&start)?),
            run,
        })
    }

    fn blame(&self, _job: &Job<'_>, instrumentation: &Instrumentation, log: &str) -> Vec<String> {
        blamed(instrumentation, log)
    }

    fn write_value(&self, value: &Value) -> String {
        Writer::default().value(value, "")
    }

    fn write_call(&self, call: &Call, job: &Job<'_>) -> String {
        Writer::new(job, call).call(call)
    }

    fn write_test(&self, calls: &[Call], seen: &Observation, job: &Job<'_>) -> String {
        expectation::test(calls, seen, job)
    }

    fn inside(&self) -> Option<&dyn Inside> {
        Some(self)
    }
}

struct Module {
    name: String,
    folder: PathBuf,
}

impl Module {
    fn above(view: &View<'_>, folder: &Path) -> Result<Self> {
        let folder = module_folder(view, folder)
            .with_context(|| format!("no go.mod is in or above {}", folder.display()))?;
        let manifest = view.text(folder.join("go.mod"));
        let code = manifest.lines().flat_map(|line| line.split("//").next());
        let mut words = code.flat_map(str::split_whitespace).skip_while(|word| *word != "module");
        let name = words.by_ref().skip(1).find(|word| *word != "(").unwrap_or_default();
        ensure!(!name.is_empty(), "go.mod names no module");
        Ok(Self { name: name.trim_matches(['"', '`']).into(), folder: folder.into() })
    }

    /// Whether this is one of its Go files. Those of another module could not import a kit.
    fn has(&self, path: &Path, view: &View<'_>) -> bool {
        Go.reads(path) && module_folder(view, folder_of(path)) == Some(&self.folder)
    }
}

/// The package that a job's entries are in.
struct Package {
    name: String,
    folder: PathBuf,
    module: Module,
}

impl Package {
    fn of(job: &Job<'_>) -> Result<Self> {
        let entry = job.entries.first().context("there is nothing to call")?;
        let folder = folder_of(&entry.path);
        Ok(Self {
            name: survey::Notes::of(&entry.definition).package,
            folder: folder.into(),
            module: Module::above(job.view, folder)?,
        })
    }

    fn kit(&self) -> String {
        format!("{}/{FOLDER}/kit", self.module.name)
    }

    fn blank_import(&self) -> String {
        let below = self.folder.strip_prefix(&self.module.folder).unwrap_or(&self.folder);
        let path = format!("{}/{}", self.module.name, below.display());
        format!("import _ {:?}\n", path.trim_end_matches('/'))
    }

    fn instrumentation(&self, job: &Job<'_>, aim: Aim) -> Result<Instrumentation> {
        let mut files = Vec::new();
        let source = job.surveys.keys().filter(|path| !is_test(&path.to_string_lossy()));
        for path in source.filter(|path| self.module.has(path, job.view)) {
            let called = job.entries.iter().chain(job.helpers.iter().filter(|_| aim == Aim::Serve));
            let called = called.filter(|entry| entry.path == *path);
            let blob = job.view.blob(path)?;
            files.extend(blob.as_ref().and_then(|blob| blob.content()).map(|content| SourceFile {
                path: path.to_string_lossy().into(),
                content: Content::new(content),
                called: called.map(|entry| entry.definition.name.clone()).collect(),
            }));
        }
        let rewritten =
            change::ask(Rewrite { aim, kit: self.kit(), dropped: job.dropped.clone(), files })?;
        let mut files = Vec::from_iter(rewritten.into_iter().map(|(path, it)| (path, it.to_vec())));
        let folder = self.module.folder.join(FOLDER).join("kit");
        files.extend(KIT.map(|(name, text)| (folder.join(name), text.into())));
        files.push((folder.join("settings.go"), self.settings().into()));
        Ok(Instrumentation { files, ..Instrumentation::default() })
    }

    fn settings(&self) -> String {
        format!(
            "package kit\n\nimport \"time\"\n\nconst (\n\
             module = {:?}\ncallsPipe = {CALLS:?}\nanswersPipe = {ANSWERS:?}\n\
             capturedPipe = {CAPTURED:?}\ncallTime = {CALL_MILLISECONDS} * time.Millisecond\n\
             longestLine = {LONGEST_LINE}\nmostCaptured = {MOST_CAPTURED}\n)\n",
            self.module.name
        )
    }
}

/// The marks on the lines that the compiler's errors point to.
fn blamed(instrumentation: &Instrumentation, log: &str) -> Vec<String> {
    let places = log.lines().filter_map(|line| {
        let (before, after) = line.split_once(".go:")?;
        let name = format!("{}.go", before.rsplit(['/', ' ', '"']).next()?);
        Some((name, after.split(':').next()?.parse::<usize>().ok()?.checked_sub(1)?))
    });
    let marks = places.flat_map(|(name, line)| {
        let files = instrumentation.files.iter().filter(move |(path, _)| path.ends_with(&name));
        files.filter_map(move |(_, content)| {
            let text = String::from_utf8_lossy(content);
            Some(text.lines().nth(line)?.split_once(MARK)?.1.split_once("*/")?.0.to_owned())
        })
    });
    marks.collect()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn module_folder<'p>(view: &View<'_>, folder: &'p Path) -> Option<&'p Path> {
    folder.ancestors().find(|above| view.has(above.join("go.mod")))
}

fn is_test(path: &str) -> bool {
    path.ends_with("_test.go")
}

fn build_flags(command: &[String]) -> Vec<String> {
    let mut words = command.iter().take_while(|word| *word != "-args");
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let flag = word.strip_prefix('-').unwrap_or_default().trim_start_matches('-');
        let name = flag.split('=').next().unwrap_or_default();
        if BUILD_SWITCHES.contains(&name) || BUILD_OPTIONS.contains(&name) {
            flags.push(word.clone());
        }
        if BUILD_OPTIONS.contains(&flag) {
            flags.extend(words.next().cloned());
        }
    }
    flags
}
