//! One run, from pinning the base to delivering the patch. Only this file writes to the journal.

use std::thread;

use anyhow::{Result, ensure};

use super::again::EarlierRun;
use super::attempt::{Assignment, Earlier, PreparedAgent};
use super::baseline::{self, Established};
use super::examiner::{self, Examiner};
use super::pin::{Base, Commits};
use super::task::{Agent, Delivery, Origin, Task};
use super::trial::Trial;
use super::verdicts::Memo;
use super::{apply, dirty, elsewhere, evidence, hints, impact, packages, reach, recall};
use crate::confine::Logbook;
use crate::host::Host;
use crate::host::config::Config;
use crate::judge::conduct::Conduct;
use crate::judge::{self, Code, Decision, Patch, refusals};
use crate::policy::Mode;
use crate::record::{Event, Journal, Store};
use crate::repo::Repo;
use crate::sandbox::{self, interrupt};

/// `Err` means that the gate could not judge.
pub fn run(host: &Host, task: &Task, journal: &mut Journal<'_>) -> Result<()> {
    match &task.setting.benchmark {
        Some(benchmark) => benchmark.attend(|| steps(host, task, journal)),
        None => steps(host, task, journal),
    }
}

fn steps(host: &Host, task: &Task, journal: &mut Journal<'_>) -> Result<()> {
    let Pinned { mut base, head, earlier } = pin(host, task, journal)?;
    let mut logbook = Logbook::new(journal.record()?.log_folder());
    logbook.meter = journal.events.meter();
    packages::install_base(&mut base, &task.setting, &logbook, journal.events)?;
    let patch = match (&task.origin, &earlier) {
        (Origin::Agent(_), _) => None,
        (_, Some(earlier)) => Some(earlier.patch_for(&base)?),
        (origin, None) => Some(elsewhere::read(&base, origin, head.as_deref())?),
    };
    patch.iter().try_for_each(|patch| journal.keep_patch(patch))?;
    // A hook's verdict is feedback, and need not rest on every test.
    let of_a_hook = patch.as_ref().filter(|_| matches!(task.origin, Origin::Tree(_)));
    let narrowed =
        of_a_hook.and_then(|it| impact::narrow(&mut base, task, it, &logbook, journal.events));
    let words = examiner::words_of(task, earlier.as_ref());
    journal.report.task.clone_from(&words);
    let agent = match &task.origin {
        Origin::Agent(agent) => {
            let prepared = PreparedAgent::new(&base, agent, &task.setting, words.as_ref())?;
            Some((agent, prepared.with_registries(&base)?))
        }
        _ => None,
    };
    let prepared = agent.as_ref().map(|(_, prepared)| prepared);
    let examiner = Examiner::new(&base, task, words, prepared, earlier.as_ref())?;
    let mut run =
        Run { task, base: &base, examiner: examiner.as_ref(), logbook: &logbook, journal };
    let result = match &agent {
        Some((agent, prepared)) => run.with_agent(agent, prepared),
        None => run.with_patch(&patch.unwrap_or_default(), narrowed),
    };
    // The examiner may have spent tokens since the last decision, or without there being one.
    let result = result.and(run.keep_examination());
    if let Some(enforced) = logbook.protections() {
        journal.report.protections = Some(enforced.clone());
    }
    result
}

struct Pinned<'a> {
    base: Base<'a>,
    /// The commit that `--head` names.
    head: Option<String>,
    /// The run that `--run` names.
    earlier: Option<EarlierRun>,
}

/// Starts the record, and fixes the base and the policy.
fn pin<'a>(host: &'a Host, task: &Task, journal: &mut Journal<'_>) -> Result<Pinned<'a>> {
    let _span = tracing::info_span!("pin").entered();
    sandbox::claim_cgroup();
    let (setting, store, events) = (&task.setting, Store::of(host), journal.events);
    let repo = Repo::open(host, &setting.folder)?;
    journal.report.repository = Some(crate::text::shown(&repo.root));
    if let Origin::Agent(agent) = &task.origin {
        journal.report.agent = agent.command.iter().map(crate::text::shown).collect();
    }
    if matches!(task.delivery, Delivery::Apply) {
        apply::resume(host, &repo, &mut |message| events.notice(message))?;
    }
    journal.keep_in(&store)?;
    if setting.benchmark.is_some() {
        journal.record()?.mark_as_a_benchmarks()?;
    }
    if let Delivery::Branch(name) = &task.delivery {
        repo.check_new_branch(name)?;
    }
    let earlier = match &task.origin {
        Origin::Run(id) => Some(EarlierRun::find(&store, &repo, id)?),
        _ => None,
    };
    let (setting, commits) = match &earlier {
        Some(earlier) => earlier.starting_point(&repo, setting)?,
        None => (setting.clone(), Commits::of(&repo, task)?),
    };
    journal.report.earlier_run = earlier.as_ref().map(|earlier| earlier.report.run.clone());
    journal.report.policy_commit = (commits.policy != commits.base).then(|| commits.policy.clone());
    (journal.report.base, journal.report.head) = (Some(commits.base.clone()), commits.head.clone());

    let mut base = dirty::pin(host, repo, &commits, &setting, &journal.record()?.tree_folder())?;
    if setting.examiner.is_some() {
        base.hide_all_but_its_history()?;
    } else if !matches!(task.origin, Origin::Checkout | Origin::Tree(_)) {
        // Where the checkout itself is judged, the commits after the base are the patch.
        base.hide_commits_after(&commits.base)?;
    }
    // Not before, since the earlier run's record may be among those that go.
    if let Some(waiting) = store.prune(journal.record()?, Config::load(host)?.records)? {
        events.notice(&format!(
            "{} kept beyond the store's limits, with a patch that waits for review or to be applied. \
             See `invigil list --all`; `invigil clean` removes runs.",
            crate::text::counted(waiting, "run")
        ));
    }
    let pinned = &base.snapshot.commit;
    journal.report.uncommitted = (*pinned != commits.base).then(|| pinned.clone());
    journal.report.mode = Some(base.policy.mode);
    journal.report.policy = serde_json::to_value(&base.policy)?;
    journal.report.floor = host.floor.imposed();
    host.floor.allow_mode(base.policy.mode)?;
    dirty::refuse_early(&base, task)?;
    ensure!(
        task.must_pass.is_empty() || matches!(base.policy.mode, Mode::Fix | Mode::Auto),
        "--must-pass names the targets of a fix\nAdd --mode fix."
    );
    ensure!(!base.policy.suites.is_empty(), refusals::no_tests(|name| base.view().has(name)));
    Ok(Pinned { base, head: commits.head, earlier })
}

struct Run<'a, 'j> {
    task: &'a Task,
    base: &'a Base<'a>,
    examiner: Option<&'a Examiner<'a>>,
    logbook: &'a Logbook,
    journal: &'a mut Journal<'j>,
}

impl Run<'_, '_> {
    fn with_patch(&mut self, patch: &Patch, baseline: Option<Established>) -> Result<()> {
        let baseline = baseline.map_or_else(|| self.baseline(), Ok)?;
        self.journal.begin_attempt();
        let memo = Memo::of(&baseline, self.task, patch).filter(|_| {
            matches!(self.task.delivery, Delivery::RecordOnly) && self.examiner.is_none()
        });
        let store = Store::of(self.base.host);
        if let Some(earlier) = memo.as_ref().and_then(|memo| memo.recall(&store)) {
            return self.journal.repeat(&earlier);
        }
        let decision = self.judge(&baseline, patch, &Conduct::default())?;
        memo.map_or(Ok(()), |memo| memo.keep(&decision, &self.journal.events.run))?;
        self.deliver(&decision)
    }

    fn with_agent(&mut self, agent: &Agent, prepared: &PreparedAgent) -> Result<()> {
        self.journal.report.gateway = prepared.destination();
        let (baseline, logbook) = (&self.baseline()?, self.logbook);
        // Two agents at once would get in each other's way at a service of the host's.
        let beside = self.examiner.filter(|_| self.base.forwarded.is_empty());
        thread::scope(|scope| {
            if let Some(examiner) = beside {
                scope.spawn(move || examiner.work(baseline, logbook));
            }
            let result = self.attempts(agent, prepared, baseline);
            beside.inspect(|examiner| examiner.cancel());
            result
        })
    }

    fn attempts(
        &mut self,
        agent: &Agent,
        prepared: &PreparedAgent,
        baseline: &Established,
    ) -> Result<()> {
        let (base, events) = (self.base, self.journal.events);
        let (mut earlier, mut attempt) = (Earlier::default(), 1);
        loop {
            self.journal.begin_attempt();
            self.journal.forget_patch();
            let assignment = Assignment::to_write_the_patch(base, baseline, &earlier);
            let ended = prepared.run(base, baseline, assignment, &earlier, self.logbook, events)?;
            self.journal.keep_traffic(&ended.traffic, ended.seconds);
            self.journal.keep_account(ended.account.clone());
            let proposal = ended.capture(&earlier, events)?;
            self.journal.keep_patch(&proposal.patch)?;
            proposal.ensure_not_interrupted()?;

            let decision = self.judge(baseline, &proposal.patch, &proposal.conduct)?;
            if !decision.invites_another_attempt() || attempt >= agent.attempts {
                return self.deliver(&decision);
            }
            earlier = proposal.rejected_for(decision.reasons(), self.examiner.is_some());
            attempt += 1;
            events.emit(&Event::Retrying { attempt, reasons: &earlier.reasons });
        }
    }

    fn baseline(&mut self) -> Result<Established> {
        let (base, events) = (self.base, self.journal.events);
        let baseline = baseline::establish(base, self.task, self.logbook, events)?;
        let targets = baseline.results.targets(&base.policy).into_iter();
        self.journal.report.targets = targets.filter_map(|target| target.test).collect();
        Ok(baseline)
    }

    fn judge(
        &mut self,
        baseline: &Established,
        patch: &Patch,
        conduct: &Conduct,
    ) -> Result<Decision> {
        let has_examiner = self.examiner.is_some();
        let reach = reach::of(&self.base.policy, &self.base.view(), baseline, patch, has_examiner);
        let mut trial = Trial::new(self.base, &reach, baseline, patch, self.logbook);
        trial.examiner = self.examiner;
        let mut known = judge::Evidence::new(&reach.baseline, patch, conduct);
        known.wants_probe = self.task.probe;
        known.has_examiner = has_examiner;
        known.files_left_out = self.base.within.as_ref().map_or(0, |it| it.total - it.files.len());
        known.keeps_targets = self.task.setting.benchmark.is_some();
        let evidence = evidence::gather(&trial, known, self.journal.events)?;
        self.base.snapshot.ensure_sound()?;
        let decision = judge::decide(&reach.policy, &evidence);
        if decision.outdates_the_baseline() {
            recall::forget(self.base);
        }
        if decision.reasons().iter().any(|reason| reason.code == Code::NoTests) {
            // A failure to find hints must not take the place of the verdict.
            let hints = hints::find(self.base, &baseline.results.run, &baseline.built);
            hints.iter().flatten().for_each(|hint| self.journal.events.notice(hint));
        }
        self.keep_examination()?;
        self.journal.keep_decision(&evidence, &decision);
        Ok(decision)
    }

    fn keep_examination(&mut self) -> Result<()> {
        self.examiner.map_or(Ok(()), |examiner| examiner.keep_in(self.journal))
    }

    fn deliver(&mut self, decision: &Decision) -> Result<()> {
        let patch = decision.patch();
        if self.task.setting.signing_key.is_some() && !patch.changes.is_empty() {
            self.journal.report.trees = Some(self.base.trees(patch)?);
        }
        let Some(authorisation) = decision.authorisation() else { return Ok(()) };
        interrupt::check()?;
        self.journal.report.protections = self.logbook.protections().cloned();
        apply::deliver(self.base, &authorisation, &self.task.delivery, self.journal)
    }
}
