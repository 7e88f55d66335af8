//! Runs the policy's suites on a view, each with a planted test, and reads their results.

mod rounds;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::pipe::Collected;
use super::services::MIGRATION_FAILED;
use super::workbench::plain_text;
use super::{Builds, Command, Finished, HostAccess, Outlet, Pace, Purpose, Workbench};
use crate::judge::{Case, Results, TestRun};
use crate::policy::{Mode, Policy, Span, Suite};
use crate::runner::{self, CHANNEL, Invocation, Job, KIT, Output, Project, Runner, Selection};
use crate::sandbox::{Ending, Mount};
use crate::text::{Untrusted, random_hex};
use crate::workspace::{Folder, Held, View};

const MOST_RESULT_BYTES: usize = 64 << 20;
/// The first line through the channel, sent once the suite's setup has succeeded.
const SET_UP: &str = "set up\n";

pub struct Suites<'a> {
    pub workbench: Workbench<'a>,
    pub policy: &'a Policy,
    /// What the baseline built, by suite.
    pub warm: &'a [Builds],
    /// The test files that [`Only::All`] stands for, if not all.
    pub within: Option<&'a [PathBuf]>,
}

/// What each suite built, in folders that last as long as this does.
#[derive(Default)]
pub struct Built {
    pub suites: Vec<Builds>,
    pub folders: Vec<Held>,
}

#[derive(Clone)]
pub struct Request<'a> {
    /// Names the log.
    pub label: &'a str,
    pub view: &'a View<'a>,
    pub only: Only<'a>,
    pub host_access: HostAccess,
    /// A limit below the suites' own.
    pub limit: Option<Duration>,
    /// For code that was added to the view, beyond what the runner needs.
    pub variables: Vec<(OsString, OsString)>,
    pub mounts: Vec<Mount>,
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
    /// Now and then it is shown what the suite that is running has reported so far.
    pub onlooker: Option<&'a (dyn Fn(&TestRun) + Sync)>,
}

/// Which tests to run. A suite with none of them is left out, and has empty results.
#[derive(Clone, Copy)]
pub enum Only<'a> {
    All,
    /// The tests in these files.
    Files(&'a [PathBuf]),
    /// These tests, suite by suite.
    Cases(&'a [Vec<Case>]),
}

impl<'a> Request<'a> {
    /// All the tests, with the user's services. See [`HostAccess::Connected`].
    pub fn connected(label: &'a str, view: &'a View<'a>) -> Self {
        Self { host_access: HostAccess::Connected, ..Self::isolated(label, view) }
    }

    /// All the tests, cut off from the host. See [`HostAccess::Isolated`].
    pub fn isolated(label: &'a str, view: &'a View<'a>) -> Self {
        Self {
            label,
            view,
            only: Only::All,
            host_access: HostAccess::Isolated,
            limit: None,
            variables: Vec::new(),
            mounts: Vec::new(),
            is_cancelled: &|| false,
            onlooker: None,
        }
    }
}

impl<'a> Suites<'a> {
    pub fn run(&self, request: &Request<'_>) -> Result<TestRun> {
        self.run_and_keep(request).map(|(run, _)| run)
    }

    /// Also returns what each suite built.
    pub fn run_and_keep(&self, request: &Request<'_>) -> Result<(TestRun, Built)> {
        let (mut run, mut built) = (TestRun::default(), Built::default());
        for (index, suite) in self.policy.suites.iter().enumerate() {
            let prefix = self.policy.prefix(suite);
            let cases: Vec<Case>;
            let selection = match self.meant_by(request.only) {
                Only::All => Some(Selection::All),
                Only::Files(files) => files
                    .iter()
                    .any(|path| path.starts_with(&suite.dir) && request.view.has(path))
                    .then_some(Selection::Files(files)),
                Only::Cases(all) => {
                    cases = all[index].iter().map(|case| without_prefix(case, &prefix)).collect();
                    (!cases.is_empty()).then_some(Selection::Cases(&cases))
                }
            };
            let ran = selection.map(|selection| self.run_one(index, selection, request));
            let (mut results, builds, layers) = ran.transpose()?.unwrap_or_default();
            add_prefix(&mut results, &prefix);
            run.suites.push(results);
            let is_build = |layer: &Folder| builds.values().any(|path| *path == **layer);
            built.folders.extend(layers.into_iter().filter(is_build).map(Held::from));
            built.suites.push(builds);
        }
        Ok((run, built))
    }

    fn meant_by<'o>(&self, only: Only<'o>) -> Only<'o>
    where
        'a: 'o,
    {
        match (only, self.within) {
            (Only::All, Some(files)) => Only::Files(files),
            _ => only,
        }
    }

    /// An isolated experiment in place of a suite's command: in its folder, after its setup, with its
    /// variables and time limit, and with what its baseline built.
    pub fn in_place_of<'v>(
        &self,
        index: usize,
        label: &str,
        view: View<'v>,
        words: Vec<String>,
    ) -> Command<'v>
    where
        'a: 'v,
    {
        self.command(
            index,
            label,
            view,
            shell_after(self.policy.suites[index].setup.as_deref(), words),
        )
    }

    fn command<'v>(
        &self,
        index: usize,
        label: &str,
        view: View<'v>,
        words: Vec<String>,
    ) -> Command<'v>
    where
        'a: 'v,
    {
        let suite = &self.policy.suites[index];
        let label = format!("{label} {}", self.policy.prefix(suite));
        Command {
            dir: &suite.dir,
            variables: suite.env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            warm: self.warm.get(index).map_or(&[], std::slice::from_ref),
            ..Command::new(label.trim_end_matches([' ', ':']), view, words, suite.timeout.0)
        }
    }

    fn run_one(
        &self,
        index: usize,
        only: Selection<'_>,
        request: &Request<'_>,
    ) -> Result<(Results, Builds, Vec<Folder>)> {
        let (suite, workbench) = (&self.policy.suites[index], &self.workbench);
        let token = token()?;
        let job = self.job(suite, only, request, &token);
        let runner = runner::named(suite.runner)?;
        let invocation = runner.prepare(&job)?;
        let (kit, channel) = (workbench.kit(&invocation.kit)?, Outlet::new(workbench.scratch())?);
        let (view, script) = (planted(request.view, &invocation)?, script(suite, &invocation));

        let mut command =
            self.command(index, request.label, view, shell(script, invocation.command));
        let timeout = request.limit.map_or(command.timeout, |limit| limit.min(command.timeout));
        command.mounts = vec![Mount::private(KIT, &*kit, false), channel.mount(CHANNEL)];
        command.mounts.extend(request.mounts.iter().cloned());
        command.variables.extend(request.variables.iter().cloned());
        command.host_access = request.host_access;
        let (purpose, is_cancelled) = (Purpose::Tests, request.is_cancelled);
        let (pace, gauge) = (Pace::default(), workbench.logbook.gauge(request.label));
        let total = match job.only {
            Selection::All => (workbench.logbook.meter.as_ref())
                .and_then(|meter| meter.expected(&self.policy.prefix(suite))),
            Selection::Cases(cases) => Some(cases.len()),
            Selection::Files(_) => None,
        };
        let run = |sent: &Collected| {
            let meanwhile = &|log: &Path| {
                if request.onlooker.is_none() && gauge.is_none() {
                    return;
                }
                pace.now_and_then(|| {
                    let log = plain_text(&fs::read(log).unwrap_or_default());
                    let so_far =
                        read(runner, &job, Ending::Exited(1), timeout, log, sent.whole_lines());
                    let done = so_far.cases.len();
                    gauge.iter().filter(|_| done > 0).for_each(|gauge| gauge.show(done, total));
                    let so_far = self.alone_in_a_run(index, so_far);
                    request.onlooker.iter().for_each(|onlooker| onlooker(&so_far));
                });
            };
            workbench.run(Command { timeout, purpose, is_cancelled, meanwhile, ..command })
        };
        let (finished, sent) = channel.collect_during(MOST_RESULT_BYTES, run)?;
        let Finished { ending, log, mut effects, builds, layers } = finished?;

        effects.created.retain(|path| !path.to_string_lossy().contains(&token));
        let results = read(runner, &job, ending, timeout, log, sent);
        Ok((Results { effects, ..results }, builds, layers))
    }

    /// A run in which only this suite has results.
    fn alone_in_a_run(&self, index: usize, mut results: Results) -> TestRun {
        add_prefix(&mut results, &self.policy.prefix(&self.policy.suites[index]));
        let mut suites = vec![Results::default(); self.policy.suites.len()];
        suites[index] = results;
        TestRun { suites }
    }

    fn job<'j>(
        &'j self,
        suite: &'j Suite,
        only: Selection<'j>,
        request: &Request<'j>,
        token: &'j str,
    ) -> Job<'j> {
        Job {
            suite,
            project: Project { view: request.view, paths: &self.policy.paths, dir: &suite.dir },
            root: self.workbench.root(),
            token,
            keep_going: self.policy.mode != Mode::Refactor
                || !suite.known_failing.is_empty()
                || !matches!(only, Selection::All),
            only,
        }
    }
}

fn read(
    runner: &dyn Runner,
    job: &Job<'_>,
    ending: Ending,
    timeout: Duration,
    log: String,
    sent: Option<Vec<u8>>,
) -> Results {
    let printed = runner::without_planted(&runner.as_text(&log), job.token);
    let read = output(ending, timeout, log, sent).and_then(|output| runner.read(job, &output));
    let results = read.unwrap_or_else(|why| Results {
        broken: Some(Untrusted::new(format!("{why:#}")).to_string()),
        ..Results::default()
    });
    // A coverage threshold, say, means nothing for part of a suite.
    let objection = results.objection.filter(|_| matches!(job.only, Selection::All));
    // A reporter that has sent the errors themselves says more than the end of the output.
    let last_words = match results.last_words.is_empty() {
        true => runner::last_words(&printed),
        false => results.last_words,
    };
    Results { last_words, objection, ..results }
}

fn add_prefix(results: &mut Results, prefix: &str) {
    let ids = results.cases.iter_mut().map(|case| &mut case.id);
    let ids = ids.chain(results.unloaded.iter_mut().map(|file| &mut file.id));
    ids.for_each(|id| *id = Untrusted::new(format!("{prefix}{}", id.raw())));
}

/// The test as its runner names it.
fn without_prefix(case: &Case, prefix: &str) -> Case {
    let id = case.id.raw();
    Case { id: Untrusted::new(id.strip_prefix(prefix).unwrap_or(id)), ..case.clone() }
}

/// Letters only, so that it is a name in any language.
fn token() -> Result<String> {
    Ok(random_hex(7)?
        .chars()
        .map(|c| c.to_digit(10).map_or(c, |digit| (b'm' + digit as u8) as char))
        .collect())
}

fn planted<'v>(view: &View<'v>, invocation: &Invocation) -> Result<View<'v>> {
    let mut planted = view.clone();
    for (path, text) in &invocation.plants {
        let old = planted.blob(path)?;
        planted.write(
            path,
            [old.as_ref().and_then(|blob| blob.content()).unwrap_or_default(), text.as_bytes()]
                .concat(),
        );
    }
    Ok(planted)
}

/// A command that runs `script` with `words` as its arguments.
pub(super) fn shell(script: String, words: Vec<String>) -> Vec<String> {
    ["/bin/sh".into(), "-c".into(), script, "invigil".into()].into_iter().chain(words).collect()
}

/// A command that runs `words` if the setup succeeds.
pub fn shell_after(setup: Option<&str>, words: Vec<String>) -> Vec<String> {
    shell(format!("{}exec \"$@\"\n", set_up(setup)), words)
}

/// The setup shares the command's shell, so that its variables and services are there for it.
fn set_up(setup: Option<&str>) -> String {
    // `set -e` spares a failure in the middle of `a && b`, which the explicit test does not.
    format!("set -e\n{}\n[ $? = 0 ]\nset +e\n", setup.unwrap_or(":"))
}

fn script(suite: &Suite, invocation: &Invocation) -> String {
    let Invocation { before, after, .. } = invocation;
    let command = if after.is_empty() && suite.setup.is_none() { "exec \"$@\"" } else { "\"$@\"" };
    format!(
        "{}printf '{SET_UP}' > {CHANNEL}\n{before}{command}\nstatus=$?\n{after}exit $status\n",
        set_up(suite.setup.as_deref())
    )
}

/// `sent` is `None` if it was too much to keep.
fn output(ending: Ending, timeout: Duration, log: String, sent: Option<Vec<u8>>) -> Result<Output> {
    let status = match ending {
        Ending::Exited(status) => status,
        Ending::Killed(signal) => 128 + signal,
        Ending::Breached(breach) => bail!("it {breach}"),
        _ => bail!(
            "it did not finish within {}",
            Span(Duration::from_secs(timeout.as_secs().max(1)))
        ),
    };

    let mut sent = sent
        .with_context(|| format!("its results are larger than {} MiB", MOST_RESULT_BYTES >> 20))?;
    ensure!(status != MIGRATION_FAILED || !sent.is_empty(), "the migrations could not be applied");
    ensure!(sent.starts_with(SET_UP.as_bytes()), "its setup failed");
    ensure!(status != 127, "a program that it needs was not found");
    sent.drain(..SET_UP.len());
    Ok(Output { status, log, sent })
}
