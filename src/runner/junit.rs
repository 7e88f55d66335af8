//! Any command that writes JUnit XML. It gets no planted test, since its runner is unknown.

use anyhow::{Context, Result, ensure};

use super::formats::junit::{Test, parse};
use super::{Invocation, Job, OUT, Output, Runner, agree};
use crate::judge::{Case, Results};

pub struct Junit;

impl Runner for Junit {
    fn name(&self) -> &'static str {
        "junit"
    }

    fn prepare(&self, job: &Job<'_>) -> Result<Invocation> {
        let mut invocation =
            Invocation { command: job.suite.command.clone(), ..Invocation::default() };
        collect(
            &mut invocation,
            job.suite.junit.as_deref().context("the suite names no `junit` file")?,
        )?;
        Ok(invocation)
    }

    fn read(&self, _job: &Job<'_>, output: &Output) -> Result<Results> {
        let cases = read(output)?.into_iter().map(|test| {
            let id = if test.class.is_empty() {
                test.name.clone()
            } else {
                format!("{}::{}", test.class, test.name)
            };
            Case::new(&id, "", test.outcome, &test.message)
        });
        Ok(agree(Results { cases: cases.collect(), ..Results::default() }, output.status, false))
    }
}

/// Clears the files that match `pattern` before the command, and hands them over after it. That is
/// done inside the sandbox, where a link among them can lead nowhere else.
pub fn collect(invocation: &mut Invocation, pattern: &str) -> Result<()> {
    let parts = pattern
        .split('*')
        .map(|part| if part.is_empty() { Ok("".into()) } else { shlex::try_quote(part) });
    let pattern = parts.collect::<Result<Vec<_>, _>>()?.join("*");
    invocation.before += &format!("rm -f -- {pattern}\n");
    invocation.after += &format!(
        "n=0; for file in {pattern}; do n=$((n + 1)); [ ! -f \"$file\" ] || head -c 70000000 < \"$file\" > {OUT}/result-$n; done\n"
    );
    Ok(())
}

pub fn read(output: &Output) -> Result<Vec<Test>> {
    ensure!(!output.results.is_empty(), "it wrote no JUnit file (exit status {})", output.status);
    let files = output
        .results
        .iter()
        .map(|text| parse(text).ok().context("its JUnit file is malformed or cut short"));
    Ok(files.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
