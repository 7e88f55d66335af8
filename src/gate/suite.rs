//! Runs the suites on a view of the tree, each in a new sandbox and a new tree.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::pin::Base;
use crate::confine::{Builds, Role};
use crate::gateway;
use crate::judge::{Results, TestRun};
use crate::policy::{Mode, Span, Suite};
use crate::record::Journal;
use crate::runner::{self, Invocation, Job, KIT, OUT, Output, Project, Selection};
use crate::sandbox::interrupt::Interrupted;
use crate::sandbox::{Ending, Keeper, Mount, Streams};
use crate::text::{Untrusted, random_hex};
use crate::workspace::{Folder, Held, View};

const MOST_RESULT_BYTES: u64 = 64 << 20;

/// What each suite built, in folders that last as long as this does.
#[derive(Default)]
pub struct Built {
    pub suites: Vec<Builds>,
    pub folders: Vec<Held>,
}

pub struct Request<'a> {
    /// Names the log.
    pub label: &'a str,
    pub view: &'a View<'a>,
    /// What to run of each suite, by its index. `None` leaves the suite out.
    pub only: &'a dyn Fn(usize) -> Option<Selection<'a>>,
    /// What the baseline built, by suite.
    pub warm: &'a [Builds],
    /// A limit below the suites' own.
    pub limit: Option<Duration>,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Request<'a> {
    pub fn all(label: &'a str, view: &'a View<'a>, warm: &'a [Builds]) -> Self {
        Self {
            label,
            view,
            only: &|_| Some(Selection::All),
            warm,
            limit: None,
            is_cancelled: &|| false,
        }
    }

    pub fn run(&self, base: &Base<'_>, journal: &mut Journal<'_>) -> Result<TestRun> {
        self.run_and_keep(base, journal).map(|(run, _)| run)
    }

    /// Also returns what each suite built.
    pub fn run_and_keep(
        &self,
        base: &Base<'_>,
        journal: &mut Journal<'_>,
    ) -> Result<(TestRun, Built)> {
        let (mut run, mut built) = (TestRun::default(), Built::default());
        for (index, suite) in base.policy.suites.iter().enumerate() {
            let (mut results, builds, layers) = match (self.only)(index) {
                Some(only) => self.one(base, suite, only, self.warm.get(index), journal)?,
                None => Default::default(),
            };
            let prefix = base.policy.prefix(suite);
            let ids = results
                .cases
                .iter_mut()
                .map(|case| &mut case.id)
                .chain(results.unloaded.iter_mut().map(|file| &mut file.id));
            ids.for_each(|id| *id = Untrusted::new(format!("{prefix}{}", id.raw())));
            run.suites.push(results);
            let is_build = |layer: &Folder| builds.values().any(|path| *path == **layer);
            built.folders.extend(layers.into_iter().filter(is_build).map(Held::from));
            built.suites.push(builds);
        }
        Ok((run, built))
    }

    fn one(
        &self,
        base: &Base<'_>,
        suite: &Suite,
        only: Selection<'_>,
        warm: Option<&Builds>,
        journal: &mut Journal<'_>,
    ) -> Result<(Results, Builds, Vec<Folder>)> {
        let is_whole = matches!(only, Selection::All);
        let keeper = Keeper::spawn(base.host.identity, base.confinement.limits())?;
        let token = token()?;
        let job = Job {
            suite,
            project: Project { view: self.view, paths: &base.policy.paths, dir: &suite.dir },
            root: &base.repo.root,
            token: &token,
            keep_going: base.policy.mode != Mode::Refactor
                || !suite.known_failing.is_empty()
                || !is_whole,
            only,
        };
        let runner = runner::named(suite.runner)?;
        let invocation = runner.prepare(&job)?;
        let tree = base.tree(planted(self.view, &invocation)?)?;
        let (kit, out) = (kit(base, &invocation)?, base.scratch.folder("out")?);

        let mut draft = base.confinement.draft(
            Role::Tests,
            &suite.dir,
            &base.scratch,
            warm.map_or(&[], std::slice::from_ref),
        )?;
        draft.mounts.extend([
            tree.mount(&base.repo.root),
            Mount::private(KIT, &*kit, false),
            Mount::private(OUT, &*out, true),
        ]);
        draft.variables.extend(suite.env.iter().map(|(name, value)| (name.into(), value.into())));
        draft.listen.clone_from(&base.forwarded);
        let shell = ["/bin/sh".into(), "-c".into(), script(suite, &invocation), "invigil".into()];
        let plan = draft
            .plan(base.host, shell.into_iter().chain(invocation.command).map(Into::into).collect());

        let log = journal.record()?.log_path(
            format!("{} {}", self.label, base.policy.prefix(suite)).trim_end_matches([' ', ':']),
        );
        let streams = Streams { attached: false, log: Some(File::create(&log)?) };
        let (mut running, watch) = keeper.start_after(&plan, streams, |root| {
            tree.watch(&root.join(base.repo.root.strip_prefix("/")?))
        })?;
        let _forwarding = gateway::forward(std::mem::take(&mut running.listeners))?;
        journal.report.protections = Some(running.enforced.clone());
        let timeout = self.limit.map_or(suite.timeout.0, |limit| limit.min(suite.timeout.0));
        let stopper = running.stopper.clone();
        let ending = running.wait_while(Some(timeout), || {
            if (self.is_cancelled)() {
                stopper.stop();
            }
        })?;
        if let Ending::Interrupted(signal) = ending {
            bail!(Interrupted(signal));
        }

        let log = without_colour(&String::from_utf8_lossy(&fs::read(&log)?));
        let last_words = last_words(&log);
        let read = output(ending, timeout, log, &out).and_then(|output| runner.read(&job, &output));
        let mut results = read.unwrap_or_else(|why| Results {
            broken: Some(Untrusted::new(format!("{why:#}")).to_string()),
            ..Results::default()
        });
        // A coverage threshold, say, means nothing for part of a suite.
        results.objection = results.objection.filter(|_| is_whole);
        let is_planted = |path: &Path| path.to_string_lossy().contains(&token);
        results.effects = tree.effects(watch, &base.dropped())?;
        results.effects.created.retain(|path| !is_planted(path));
        Ok((Results { last_words, ..results }, draft.builds, draft.layers))
    }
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

fn kit(base: &Base<'_>, invocation: &Invocation) -> Result<Folder> {
    let folder = base.scratch.folder("kit")?;
    for (name, text) in &invocation.kit {
        fs::write(folder.join(name), text)?;
        base.scratch.give(&folder.join(name))?;
    }
    Ok(folder)
}

/// The setup shares the command's shell, so that its variables and services are there for it.
fn script(suite: &Suite, invocation: &Invocation) -> String {
    let Invocation { before, after, .. } = invocation;
    let setup = suite.setup.as_deref().unwrap_or(":");
    let command = if after.is_empty() && suite.setup.is_none() { "exec \"$@\"" } else { "\"$@\"" };
    // `set -e` spares a failure in the middle of `a && b`, which the explicit test does not.
    format!(
        "set -e\n{setup}\n[ $? = 0 ]\nset +e\n: > {OUT}/set-up\n{before}{command}\nstatus=$?\n{after}exit $status\n"
    )
}

fn output(ending: Ending, timeout: Duration, log: String, out: &Path) -> Result<Output> {
    let status = match ending {
        Ending::Exited(status) => status,
        Ending::Killed(signal) => 128 + signal,
        Ending::Breached(breach) => bail!("it {breach}"),
        _ => bail!(
            "it did not finish within {}",
            Span(Duration::from_secs(timeout.as_secs().max(1)))
        ),
    };

    ensure!(fs::symlink_metadata(out.join("set-up")).is_ok(), "its setup failed");
    ensure!(status != 127, "a program that it needs was not found");
    let (mut results, mut room) = (Vec::new(), MOST_RESULT_BYTES);
    let mut entries = fs::read_dir(out)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in
        entries.iter().filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"result"))
    {
        let found = entry.metadata()?;
        ensure!(found.is_file(), "its results are not a regular file");
        room = room.checked_sub(found.len()).ok_or_else(|| {
            anyhow!("its results are larger than {} MiB", MOST_RESULT_BYTES >> 20)
        })?;
        let mut bytes = Vec::new();
        File::open(entry.path())?.read_to_end(&mut bytes)?;
        results.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    Ok(Output { status, log, results })
}

/// Some runners colour their output even in a pipe.
fn without_colour(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        plain.push_str(rest.strip_prefix('m').unwrap_or(part));
    }
    plain
}

fn last_words(log: &str) -> Vec<Untrusted> {
    let mut lines: Vec<Untrusted> = log
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(8)
        .map(Untrusted::headline)
        .collect();
    lines.reverse();
    lines
}
