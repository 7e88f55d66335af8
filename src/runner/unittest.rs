//! unittest, through `sitecustomize`, so that `manage.py test` and other wrappers work too.

use std::path::Path;

use anyhow::Result;

use super::{
    Detected, Invocation, Job, Output, Project, Runner, agree, last_command, lines, python, starts,
};
use crate::judge::Results;

pub struct Unittest;

/// The settings module that a reusable Django app, which has no `manage.py`, is tested with.
fn django_settings(project: &Project<'_>) -> Option<String> {
    let tox = project.text("tox.ini");
    let named = ["--settings", "DJANGO_SETTINGS_MODULE"].into_iter().find_map(|key| {
        tox.split_once(key)?.1.trim_start_matches(['=', ' ']).split_whitespace().next()
    });
    let usual = ["tests.settings", "tests.test_settings"].into_iter().find(|module| {
        project.text(&format!("{}.py", module.replace('.', "/"))).contains("SECRET_KEY")
    });
    named.filter(|module| !module.contains('{')).or(usual).map(Into::into)
}

impl Runner for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        python::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let files = python::test_files(project);
        let Some(first) = files.first().and_then(|path| path.strip_prefix(project.dir).ok()) else {
            return Vec::new();
        };
        if project.has("manage.py") {
            return Detected::only(&["python3", "manage.py", "test"]);
        }
        if let Some(settings) = django_settings(project) {
            let option = format!("--settings={settings}");
            return Detected::only(&["python3", "-m", "django", "test", &option]);
        }
        // Discovery enters packages only, so it has to start in the folder above the first.
        let mut folders = first.ancestors().skip(1);
        let start = folders
            .find(|folder| !project.view.has(project.dir.join(folder).join("__init__.py")))
            .unwrap_or(Path::new(""));
        match start.to_str() {
            Some("") | None => Detected::only(&["python3", "-m", "unittest", "discover"]),
            Some(start) => Detected::only(&["python3", "-m", "unittest", "discover", "-s", start]),
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["unittest"])
            || (starts(command, &["manage.py", "django", "django-admin"])
                && last_command(command).iter().any(|word| word == "test"))
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        Ok(python::invocation(job, "sitecustomize", include_str!("kit/invigil_unittest.py")))
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        Ok(agree(lines::read(job, output)?, output.status, false))
    }
}
