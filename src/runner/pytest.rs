//! pytest, through a plugin that the environment loads, so that any wrapper may start it.

use anyhow::Result;

use super::{
    Detected, Invocation, Job, Output, Project, Runner, agree, lines, python, starts, tox,
};
use crate::judge::Results;

pub struct Pytest;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn manifests(&self) -> &'static [&'static str] {
        python::MANIFESTS
    }

    fn detect(&self, project: &Project<'_>) -> Vec<Detected> {
        let has_tests =
            python::has_pytest_settings(project) || !python::test_files(project).is_empty();
        if has_tests && !python::is_plain_unittest(project) {
            vec![tox::pytest(project)]
        } else {
            Vec::new()
        }
    }

    fn recognises(&self, command: &[String]) -> bool {
        starts(command, &["pytest", "py.test"])
    }

    fn configuration(&self) -> &'static [&'static str] {
        &["pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", ".coveragerc"]
    }

    fn names_test_files(&self) -> bool {
        true
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        let mut invocation =
            python::invocation(job, "invigil_pytest", include_str!("kit/invigil_pytest.py"));
        invocation.before +=
            "export PYTEST_PLUGINS=\"invigil_pytest${PYTEST_PLUGINS:+,$PYTEST_PLUGINS}\"\n";
        Ok(invocation)
    }

    fn read(&self, job: &Job<'_>, output: &Output) -> Result<Results> {
        Ok(agree(lines::read(job, output)?, output.status, false))
    }
}
