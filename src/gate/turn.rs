//! What one conversation has changed in one checkout, and is still owed a verdict for.
//!
//! The checkout is recorded when the turn begins, and again each time that the agent says it is
//! done. The patch is the difference, whatever the agent has staged or committed meanwhile, less
//! the commits of other people that it has pulled or checked out.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::dirty;
use super::pin::Base;
use super::task::{Delivery, Origin, Setting, Task, Uncommitted};
use super::touched::is_new_worktree;
use crate::agent::hooks::words;
use crate::host::{Host, create_private};
use crate::judge::{Verdict, conduct};
use crate::record::{Report, SCHEMA, json, read_json, write_atomically};
use crate::repo::{RecordedTree, Repo};
use crate::sandbox::interrupt;
use crate::text::{Untrusted, counted, random_hex};
use crate::workspace::remove_tree;

/// How often an agent is sent back in one turn. Its own count is not relied on.
const MOST_RETURNS: usize = 3;
const STATE: &str = "turn.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    schema: u32,
    /// `HEAD` when the turn began.
    head: String,
    /// The name of the folder that holds the checkout as it then stood, if that is not `start`.
    start: Option<String>,
    /// The repository's tips when the turn began. A commit in their history is not the agent's.
    tips: Vec<String>,
    /// The agent was allowed to stop. Until then no prompt begins another turn, so neither our own
    /// feedback nor an interruption makes unjudged changes part of the base.
    is_over: bool,
    returns: usize,
    judged: Vec<Judged>,
    /// The files at the person's prompt, if a background task may have changed them since the verdict.
    files_at_prompt: Option<String>,
    /// `HEAD` when the gate failed to judge this turn, which is then tried once more.
    failed_at: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Judged {
    /// The id of the checkout's files as a git tree.
    files: String,
    /// What the person is to hear if the agent stops with those files.
    message: String,
}

pub struct Turn<'a> {
    host: &'a Host,
    setting: Setting,
    pub repo: Repo,
    folder: PathBuf,
    state: State,
}

/// What a stop needs to know of the conversation.
pub struct Stop<'a> {
    /// Runs the gate.
    pub judge: &'a dyn Fn(&Task) -> Report,
    /// Empty, or where this checkout is, after a space.
    pub place: &'a str,
    /// Whether this turn is to judge a branch, given its name and whether this checkout was on it.
    pub claims_branch: &'a dyn Fn(&str, bool) -> bool,
    /// Whether a background command is running that may be editing files.
    pub is_busy: bool,
    /// When the agent left this checkout. If every change is later than that, none is the agent's.
    pub left: Option<SystemTime>,
}

/// What a stop came to in one checkout.
#[derive(Default)]
pub struct Outcome {
    pub for_the_agent: Vec<String>,
    pub for_the_person: Vec<String>,
    /// The changes are to be judged again at the next stop.
    is_owed: bool,
    could_not_judge: bool,
    /// The state from which the next changes count: a folder's name, and the repository's tips.
    next: Option<(String, Vec<String>)>,
}

impl Outcome {
    pub fn of_failure(message: String) -> Self {
        Self { for_the_person: vec![message], could_not_judge: true, ..Self::default() }
    }
}

impl<'a> Turn<'a> {
    /// The turn that is kept in `folder`, or one with no start. `setting` names the checkout.
    pub fn open(host: &'a Host, setting: Setting, folder: PathBuf) -> Result<Self> {
        let repo = Repo::open(host, &setting.folder)?;
        let file = folder.join(STATE);
        let mut state = State { schema: SCHEMA, ..State::default() };
        if file.exists() {
            state = read_json(&file)?;
            // The first release kept no tips.
            if state.tips.is_empty() {
                state.tips = vec![state.head.clone()];
                let start = fs::metadata(folder.join("start")).or_else(|_| fs::metadata(&file))?;
                state.tips.extend(repo.tips_before(start.modified()?)?);
            }
        }
        Ok(Self { host, setting, repo, folder, state })
    }

    /// When the turn in `folder` was last written, and whether it is still open.
    pub fn activity(folder: &Path) -> Option<(SystemTime, bool)> {
        let file = folder.join(STATE);
        let written = fs::metadata(&file).and_then(|found| found.modified()).ok()?;
        Some((written, !read_json::<State>(&file).ok()?.is_over))
    }

    pub fn has_start(&self) -> bool {
        !self.state.head.is_empty()
    }

    /// Whether nothing is owed a verdict. After a failure, a commit may have mended the policy, and
    /// only a new turn would read that.
    pub fn is_settled(&self) -> bool {
        let State { is_over, failed_at, .. } = &self.state;
        *is_over || failed_at.as_ref().is_some_and(|head| *head != self.repo.opened_at.commit)
    }

    pub fn begin(&mut self) -> Result<()> {
        let tips = self.repo.tips()?;
        let (name, now) = self.record(&self.base_at(None)?)?;
        self.restart(name, now.head, tips);
        Ok(())
    }

    /// Works out the start in a checkout that the hook did not see when the turn began, at `since`.
    /// `sibling` is the turn of another worktree of the repository, which it did see.
    /// With no `since`, the hook missed the prompt, and all that is uncommitted counts.
    pub fn begin_late(&mut self, since: Option<SystemTime>, sibling: Option<&Self>) -> Result<()> {
        let tips = match (sibling, since) {
            (Some(sibling), _) => sibling.state.tips.clone(),
            (None, Some(time)) => self.repo.tips_before(time)?,
            (None, None) => self.repo.tips()?,
        };
        let (new, ends) = (self.repo.commits_since(&tips)?, [self.repo.commit("HEAD")?]);
        let foreign = self.repo.foreign(&new, &ends)?;
        let base = self.base_at(Some(&foreign.bases[0]))?;
        let now = dirty::record(&base, &base.scratch.path("now"))?;
        let is_older = |path: &Path| {
            // Removing a file changes the folder that held it.
            let full = self.repo.root.join(path);
            let found = full.ancestors().find_map(|path| fs::symlink_metadata(path).ok());
            found.zip(since).is_some_and(|(found, time)| change_time(&found) < time)
        };
        let name = self.new_name()?;
        let folder = self.folder.join(&name);
        let start = match sibling
            .filter(|_| since.is_some_and(|time| is_new_worktree(&self.repo.root, time)))
        {
            // The agent may have committed the sibling's uncommitted work, and gone on from there.
            Some(sibling) => {
                self.repo.catch_up(&sibling.start(&now)?, &foreign, &now, true, &folder)?
            }
            None => self.repo.part_of(&now, &foreign.bases[0], is_older, &folder)?,
        };
        self.restart(name, start.head, tips);
        Ok(())
    }

    /// Notes the files at a prompt that cannot begin a turn, because a background task is running.
    pub fn note_prompt(&mut self) -> Result<()> {
        self.state.files_at_prompt = Some(self.current_files()?);
        Ok(())
    }

    /// Judges the checkout, and each branch that the agent committed to and then left.
    pub fn stop(&mut self, stop: &Stop<'_>) -> Result<Outcome> {
        let (repo, tips) = (self.repo.clone(), self.repo.tips()?);
        let base = self.base_at(Some(&self.state.head))?;
        let (name, now) = self.record(&base)?;
        let start = self.start(&now)?;
        let new = repo.commits_since(&self.state.tips)?;
        let mut branches = repo.left_branches(&new)?;
        branches.retain(|branch| (stop.claims_branch)(&branch.name, branch.was_here));

        // Work that was uncommitted at the start may have gone with such a branch.
        let may_be_clean = !branches.is_empty();
        let start_for = |end: &RecordedTree, merging: Option<String>| {
            let ends = Vec::from_iter([end.head.clone()].into_iter().chain(merging));
            let foreign = repo.foreign(&new, &ends)?;
            repo.catch_up(&start, &foreign, end, may_be_clean, &base.scratch.path("start"))
        };
        let mut outcome = Outcome { next: Some((name, tips)), ..Outcome::default() };
        let caught_up = start_for(&now, repo.merging())?;
        if stop.left.map_or(Ok(true), |time| self.has_change_before(time, &caught_up, &now))? {
            self.judge(caught_up, &now, stop.place, stop, &mut outcome)?;
        }
        for branch in &branches {
            let end = now.restated(&branch.tip, &branch.tip, &base.scratch.path("branch"))?;
            let place = format!(" on the branch {}{}", Untrusted::new(&branch.name), stop.place);
            self.judge(start_for(&end, None)?, &end, &place, stop, &mut outcome)?;
        }
        if stop.is_busy
            && !outcome.for_the_agent.is_empty()
            && self.current_files()? != self.files_of(&now)?
        {
            // The files changed while they were judged, so the work is still under way.
            outcome.for_the_agent.clear();
            self.state.judged.clear();
        }
        self.state.returns += usize::from(!outcome.for_the_agent.is_empty());
        Ok(outcome)
    }

    /// A removed file counts, since nothing shows when it went.
    fn has_change_before(
        &self,
        time: SystemTime,
        start: &RecordedTree,
        end: &RecordedTree,
    ) -> Result<bool> {
        let changes = self.repo.with(start).with(end).difference(&start.commit, &end.commit)?;
        let found = |path| fs::symlink_metadata(self.repo.root.join(path)).ok();
        Ok(changes.keys().any(|path| found(path).is_none_or(|found| change_time(&found) <= time)))
    }

    fn judge(
        &mut self,
        start: RecordedTree,
        end: &RecordedTree,
        place: &str,
        stop: &Stop<'_>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let files = self.files_of(end)?;
        if files == self.files_of(&start)? {
            return Ok(());
        }
        // An agent that was sent back and changed nothing has had its say.
        if let Some(judged) = self.state.judged.iter().find(|judged| judged.files == files) {
            outcome.for_the_person.extend((!self.state.is_over).then(|| judged.message.clone()));
            outcome.is_owed |= stop.is_busy;
            return Ok(());
        }
        let (base, uncommitted) = (Some(start.head.clone()), Some(Uncommitted::Recorded(start)));
        let report = (stop.judge)(&Task {
            setting: Setting { base, uncommitted, ..self.setting.clone() },
            origin: Origin::Tree(end.clone()),
            must_pass: Vec::new(),
            probe: false,
            delivery: Delivery::RecordOnly,
        });
        interrupt::check()?;
        let message = for_the_person(&report, place);
        outcome.for_the_person.push(message.clone());
        if report.verdict == Verdict::NotJudged {
            outcome.could_not_judge = true;
            return Ok(());
        }
        // Half of a background command's edit must not become the base for the other half.
        outcome.is_owed |= stop.is_busy && report.verdict != Verdict::Accepted;
        // Files that have not changed since the prompt may be the person's own work.
        let is_the_agents = self.state.files_at_prompt.as_ref() != Some(&files);
        let faults = conduct::for_the_agent(&report.reasons);
        if !faults.is_empty() && is_the_agents && self.state.returns < MOST_RETURNS {
            outcome.for_the_agent.push(words::feedback(place, &faults, &report.run));
        }
        self.state.is_over = false;
        self.state.judged.push(Judged { files, message });
        Ok(())
    }

    /// The agent may stop. What has had its verdict becomes part of the base.
    pub fn conclude(&mut self, outcome: Outcome) -> Result<()> {
        (self.state.returns, self.state.files_at_prompt) = (0, None);
        if outcome.could_not_judge && self.state.failed_at.is_none() {
            self.state.failed_at = Some(self.repo.opened_at.commit.clone());
            self.state.is_over = false;
            return Ok(());
        }
        match outcome.next {
            Some(_) if outcome.is_owed => {}
            Some((name, tips)) => {
                let head = RecordedTree::open(&self.folder.join(&name))?.head;
                self.restart(name, head, tips);
            }
            None => self.forget(),
        }
        self.state.is_over = true;
        Ok(())
    }

    /// Stores the turn, and removes the records that it no longer needs.
    pub fn save(&self) -> Result<()> {
        if !self.has_start() {
            return Ok(remove_tree(&self.folder)?);
        }
        write_atomically(&self.folder.join(STATE), &json(&self.state)?)?;
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.file_name() != self.start_name() && entry.file_type()?.is_dir() {
                remove_tree(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Drops the start, so that saving removes the turn.
    pub fn forget(&mut self) {
        self.state.head.clear();
    }

    fn restart(&mut self, start: String, head: String, tips: Vec<String>) {
        self.state = State { schema: SCHEMA, head, start: Some(start), tips, ..State::default() };
    }

    /// The first release stored no start for a turn whose prompt it missed. That turn starts from
    /// its commit, without the paths that `now` leaves out.
    fn start(&self, now: &RecordedTree) -> Result<RecordedTree> {
        let (folder, head) = (self.folder.join(self.start_name()), &self.state.head);
        if folder.exists() {
            RecordedTree::open(&folder)
        } else {
            now.restated(head, head, &folder)
        }
    }

    fn start_name(&self) -> &str {
        self.state.start.as_deref().unwrap_or("start")
    }

    /// Each record has a folder of its own, so that a killed hook leaves the stored start whole.
    fn new_name(&self) -> Result<String> {
        create_private(&self.folder)?;
        Ok(format!("start-{}", random_hex(4)?))
    }

    fn record(&self, base: &Base<'_>) -> Result<(String, RecordedTree)> {
        let name = self.new_name()?;
        let now = dirty::record(base, &self.folder.join(&name))?;
        Ok((name, now))
    }

    fn base_at(&self, head: Option<&str>) -> Result<Base<'a>> {
        Base::current(self.host, &Setting { base: head.map(Into::into), ..self.setting.clone() })
    }

    fn current_files(&self) -> Result<String> {
        let base = self.base_at(Some(&self.state.head))?;
        self.files_of(&dirty::record(&base, &base.scratch.path("now"))?)
    }

    fn files_of(&self, tree: &RecordedTree) -> Result<String> {
        self.repo.with(tree).tree_of(&tree.commit)
    }
}

/// Unlike the time of modification, no program can set this one.
fn change_time(found: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32)
}

fn for_the_person(report: &Report, place: &str) -> String {
    let Report { verdict, run, reasons, .. } = report;
    match verdict {
        Verdict::Accepted => format!(
            "invigil: accepted, {} changed{place}{} (invigil show {run})",
            counted(report.files.len(), "file"),
            words::reservations(&report.evidence, &report.notes)
        ),
        _ => format!(
            "invigil: {verdict}{place}{}\n\nSee: invigil show {run}",
            words::described(reasons)
        ),
    }
}
