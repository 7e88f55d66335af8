//! The harness for Go.
//!
//! The kit is added to the module as a package of its own, and each source file is given an `init`
//! that hands it that file's functions and types. The server is an ordinary program and not a test
//! binary, so `testing.Testing` is false in it and no `TestMain` runs.

mod expectation;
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
}

/// The package that a job's entries are in.
struct Package {
    name: String,
    folder: PathBuf,
    module: String,
    module_folder: PathBuf,
}

impl Package {
    fn of(job: &Job<'_>) -> Result<Self> {
        let entry = job.entries.first().context("there is nothing to call")?;
        let folder = folder_of(&entry.path);
        let module_folder = module_folder(job.view, folder)
            .with_context(|| format!("no go.mod is above {}", entry.path.display()))?;
        let manifest = job.view.text(module_folder.join("go.mod"));
        let code = manifest.lines().flat_map(|line| line.split("//").next());
        let mut words = code.flat_map(str::split_whitespace).skip_while(|word| *word != "module");
        let module = words.by_ref().skip(1).find(|word| *word != "(").unwrap_or_default();
        ensure!(!module.is_empty(), "go.mod names no module");
        Ok(Self {
            name: survey::Notes::of(&entry.definition).package,
            folder: folder.into(),
            module: module.trim_matches(['"', '`']).into(),
            module_folder: module_folder.into(),
        })
    }

    fn kit(&self) -> String {
        format!("{}/{FOLDER}/kit", self.module)
    }

    fn blank_import(&self) -> String {
        let below = self.folder.strip_prefix(&self.module_folder).unwrap_or(&self.folder);
        let path = format!("{}/{}", self.module, below.display());
        format!("import _ {:?}\n", path.trim_end_matches('/'))
    }

    fn instrumentation(&self, job: &Job<'_>, aim: Aim) -> Result<Instrumentation> {
        let mut files = Vec::new();
        for path in job.surveys.keys().filter(|path| self.can_rewrite(path, job.view)) {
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
        let folder = self.module_folder.join(FOLDER).join("kit");
        files.extend(KIT.map(|(name, text)| (folder.join(name), text.into())));
        files.push((folder.join("settings.go"), self.settings().into()));
        Ok(Instrumentation { files, ..Instrumentation::default() })
    }

    /// Another module could not import the kit.
    fn can_rewrite(&self, path: &Path, view: &View<'_>) -> bool {
        Go.reads(path)
            && !is_test(&path.to_string_lossy())
            && module_folder(view, folder_of(path)) == Some(&self.module_folder)
    }

    fn settings(&self) -> String {
        format!(
            "package kit\n\nimport \"time\"\n\nconst (\n\
             module = {:?}\ncallsPipe = {CALLS:?}\nanswersPipe = {ANSWERS:?}\n\
             capturedPipe = {CAPTURED:?}\ncallTime = {CALL_MILLISECONDS} * time.Millisecond\n\
             longestLine = {LONGEST_LINE}\nmostCaptured = {MOST_CAPTURED}\n)\n",
            self.module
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
