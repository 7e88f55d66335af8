//! What pytest and unittest share.

use std::path::{Path, PathBuf};

use super::{Invocation, Job, KIT, Project, file_name, lines};
use crate::ecosystem;
use crate::workspace::View;

pub const MANIFESTS: &[&str] = &[
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "requirements.txt",
    "manage.py",
];

fn is_test_file(path: &Path) -> bool {
    let name = file_name(path);
    name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py"))
}

pub fn test_files<'a>(project: &'a Project<'_>) -> Vec<&'a Path> {
    project.test_files(is_test_file).collect()
}

pub fn has_pytest_settings(project: &Project<'_>) -> bool {
    project.has("pytest.ini") || project.text("pyproject.toml").contains("[tool.pytest")
}

/// Whether the source of an extension that `setup.py` builds is not the base's.
fn has_stale_extension(project: &Project<'_>) -> bool {
    let base = View::of(project.view.snapshot);
    let mut native =
        project.files().filter(|path| ecosystem::has_ending(path, |known| known.native_endings));
    project.text("setup.py").contains("ext_modules")
        && native.any(|path| project.view.text(path) != base.text(path))
}

/// Whether nothing speaks of pytest, and the project asks for unittest or has no test that it would miss.
pub fn is_plain_unittest(project: &Project<'_>) -> bool {
    let configuration = MANIFESTS.iter().chain(&["Makefile", "noxfile.py", "requirements-dev.txt"]);
    let configuration: String = configuration.map(|name| project.text(name) + "\n").collect();
    if project.has("pytest.ini") || configuration.contains("pytest") {
        return false;
    }
    let is_asked_for =
        ["-m unittest", "stestr run"].iter().any(|line| configuration.contains(line));
    let texts: Vec<String> =
        test_files(project).into_iter().map(|path| project.view.text(path)).collect();
    let needs_pytest = |text: &String| {
        let is_bare = |line: &str| {
            line.starts_with("def test")
                || line.starts_with("async def test")
                || (line.starts_with("class Test") && !line.contains('('))
        };
        text.contains("import pytest")
            || text.contains("from pytest")
            || !is_asked_for && text.lines().any(is_bare)
    };
    !texts.iter().any(needs_pytest)
        && texts.iter().any(|text| text.contains("TestCase"))
        && !project.files().any(|path| path.ends_with("conftest.py"))
}

/// Runs the suite's command with `source` importable as `module`.
pub fn invocation(job: &Job<'_>, module: &str, source: &str) -> Invocation {
    let files = job
        .selected_files(|path| file_name(path).ends_with(".py") && !path.ends_with("conftest.py"));
    let mut kit = vec![lines::job_file(job, &files)];
    for (name, source) in [
        ("invigil_probe", include_str!("kit/invigil_probe.py")),
        ("invigil_assertions", include_str!("kit/invigil_assertions.py")),
        (module, source),
    ] {
        // Compiled under a name that is no file, so that coverage tools do not count it.
        let loader = format!(
            "exec(compile(__import__('pathlib').Path('{KIT}/{name}.source').read_bytes(), '<invigil>', 'exec'))\n"
        );
        kit.extend([(format!("{name}.py"), loader), (format!("{name}.source"), source.into())]);
    }
    let mut before = String::new();
    if has_stale_extension(&job.project) {
        before =
            format!("{}rebuild_extension || exit 1\n", include_str!("kit/rebuild_extension.sh"));
    }
    before += &format!("export PYTHONPATH=\"{KIT}${{PYTHONPATH:+:$PYTHONPATH}}\"\n");
    Invocation { command: job.suite.command.clone(), before, kit, ..Invocation::default() }
}

/// The path that a module would have below `site-packages`.
pub fn module_path(view: &View<'_>, path: &Path) -> Option<PathBuf> {
    path.extension().filter(|ending| *ending == "py")?;
    // Below `src`, a package needs no `__init__.py`.
    let is_package = |folder: &Path| {
        !folder.ends_with("src")
            && !folder.as_os_str().is_empty()
            && view.has(folder.join("__init__.py"))
    };
    let mut folders = path.ancestors().skip(1);
    let top = folders
        .clone()
        .find(|folder| folder.ends_with("src"))
        .or_else(|| folders.find(|folder| !is_package(folder)))?;
    path.strip_prefix(top).ok().map(Into::into)
}
