//! Delivers an accepted patch, now or later.

use anyhow::{Context, Result};
use fs_err as fs;

use super::pin::Base;
use super::task::Delivery;
use crate::host::Host;
use crate::judge::{Authorisation, Reason, Verdict, delivery};
use crate::record::{Journal, Record, Report, Store, write_atomically};
use crate::repo::{Applied, Locked, Position, Repo};
use crate::text::{Untrusted, explained};

/// How a delivery ended. Even a failure leaves the verdict as it was, and the patch in the record.
pub enum Delivered {
    /// `note` says so if the checkout is not at the commit that the patch was tested on.
    Checkout {
        was_there: bool,
        note: Option<Reason>,
    },
    Branch(Untrusted),
    HeldBack(Reason),
}

impl Delivered {
    /// Replaces what the report says of any earlier delivery.
    pub fn note_in(&self, report: &mut Report) {
        report.reasons.retain(|reason| reason.verdict != Verdict::Accepted);
        match self {
            Self::Checkout { was_there, note } => {
                report.applied = true;
                report.notes.extend(note.clone().filter(|_| !was_there));
            }
            Self::Branch(name) => report.branch = Some(name.clone()),
            Self::HeldBack(reason) => report.reasons.push(reason.clone()),
        }
    }
}

pub(super) fn deliver(
    base: &Base<'_>,
    authorisation: &Authorisation<'_>,
    delivery: &Delivery,
    journal: &mut Journal<'_>,
) -> Result<()> {
    // The verdict is stored first, so that an apply which is cut off can be finished from the record.
    journal.save()?;
    let (report, events) = (&journal.report, journal.events);
    let delivered = match delivery {
        Delivery::RecordOnly => return Ok(()),
        Delivery::Branch(name) => to_branch(base, name, &report.run, authorisation),
        Delivery::Apply => to_checkout(base.host, &base.repo, report, authorisation, &mut |text| {
            events.notice(text)
        }),
    };
    delivered.note_in(&mut journal.report);
    Ok(())
}

fn to_branch(
    base: &Base<'_>,
    name: &str,
    run: &str,
    authorisation: &Authorisation<'_>,
) -> Delivered {
    let Base { repo, snapshot, scratch, .. } = base;
    let message = format!(
        "Apply the patch accepted by invigil run {run}\n\nPatch-Hash: {}",
        authorisation.patch().hash()
    );
    let (files, index) = (snapshot.folder(), scratch.path("index"));
    match repo.commit_to_branch(name, &snapshot.commit, authorisation, &message, &files, &index) {
        Ok(()) => Delivered::Branch(Untrusted::new(name)),
        Err(error) => Delivered::HeldBack(delivery::failed(&error, run)),
    }
}

/// `say` is told what became of another run's apply, if one was cut off in this checkout.
pub fn to_checkout(
    host: &Host,
    repo: &Repo,
    report: &Report,
    authorisation: &Authorisation<'_>,
    say: &mut dyn FnMut(&str),
) -> Delivered {
    let (store, run, position) = (Store::of(host), &report.run, &repo.opened_at);
    let mut apply = || -> Result<Applied> {
        let locked = repo.lock()?;
        if let Some(other) = Marker::read(&store, repo).filter(|marker| marker.run != *run) {
            say(&other.settle(&store, repo, &locked)?);
        }
        Marker { run: run.clone(), position: Some(position.clone()) }.write(&store, repo)?;
        let applied = locked.apply(authorisation);
        // A marker that stays does no harm: whoever finds it finds nothing left to do.
        let _ = fs::remove_file(store.applying(&repo.root));
        applied
    };
    let other_base = report.base.as_deref().filter(|base| *base != position.commit);
    Delivered::HeldBack(match apply() {
        Ok(applied @ (Applied::Now | Applied::Already)) => {
            let note = other_base.map(|base| delivery::applied_elsewhere(base, position));
            return Delivered::Checkout { was_there: applied == Applied::Already, note };
        }
        Ok(Applied::Conflict(paths)) if report.uncommitted.is_some() => {
            delivery::conflict_with_uncommitted(&paths, run)
        }
        Ok(Applied::Conflict(paths)) => delivery::conflict(&paths, other_base, run),
        Ok(Applied::LeftOut(paths)) => delivery::left_out(&paths, run),
        Ok(Applied::Moved(now)) => delivery::moved(position, now, run),
        Err(error) => delivery::failed(&error, run),
    })
}

/// Deals with an apply that was killed halfway, and tells `say` of it. Only a command that is about
/// to write to the checkout anyway may call this.
pub fn resume(host: &Host, repo: &Repo, say: &mut dyn FnMut(&str)) -> Result<()> {
    let store = Store::of(host);
    if store.applying(&repo.root).exists() {
        let locked = repo.lock()?;
        if let Some(marker) = Marker::read(&store, repo) {
            say(&marker.settle(&store, repo, &locked)?);
        }
    }
    Ok(())
}

/// What a command that only reads says of an apply that was killed halfway.
pub fn interrupted(host: &Host, repo: &Repo) -> Option<String> {
    let store = Store::of(host);
    // The lock waits for an apply that is still under way.
    let _locked = store.applying(&repo.root).exists().then(|| repo.lock())?;
    let run = Untrusted::new(Marker::read(&store, repo)?.run);
    Some(format!(
        "run {run} was interrupted while being applied. To finish it: invigil apply {run}"
    ))
}

/// Is in the state folder for as long as an apply takes: the run's id, and on a second line where
/// `HEAD` was.
struct Marker {
    run: String,
    /// The first release did not note it.
    position: Option<Position>,
}

impl Marker {
    fn write(&self, store: &Store, repo: &Repo) -> Result<()> {
        let text = format!("{}\n{}", self.run, serde_json::to_string(&self.position)?);
        Ok(write_atomically(&store.applying(&repo.root), text.as_bytes())?)
    }

    fn read(store: &Store, repo: &Repo) -> Option<Self> {
        let text = fs::read_to_string(store.applying(&repo.root)).ok()?;
        let (run, position) = text.split_once('\n').unwrap_or((&text, ""));
        #[allow(clippy::disallowed_methods, reason = "invigil's own note")]
        let position = serde_json::from_str(position).ok();
        Some(Self { run: run.into(), position })
    }

    /// Finishes the apply or gives it up, and says which.
    fn settle(&self, store: &Store, repo: &Repo, locked: &Locked<'_>) -> Result<String> {
        let run = Untrusted::new(&self.run);
        let finished = store.find(&self.run).and_then(|record| self.finish(&record, repo, locked));
        fs::remove_file(store.applying(&repo.root))?;
        let why = match finished {
            Ok(true) => return Ok(format!("finished applying run {run}, which was interrupted")),
            Ok(false) => "it had written nothing, or the checkout has changed since".into(),
            Err(error) => explained(&error),
        };
        Ok(format!(
            "run {run} was interrupted while being applied, and is left unfinished: {why}\n\
             See `git status`. To take its patch: invigil apply {run}"
        ))
    }

    fn finish(&self, record: &Record, repo: &Repo, locked: &Locked<'_>) -> Result<bool> {
        let mut report = record.report()?;
        let patch = record.patch(&report).context("its patch cannot be read")?;
        let authorisation =
            record.authorisation(&report, &patch).context("its patch is not accepted")?;
        let is_wanted = self.position.as_ref() == Some(&repo.opened_at)
            && locked.is_as_an_apply_left_it(&patch)?;
        locked.tidy(&patch);
        if !is_wanted || !matches!(locked.apply(&authorisation)?, Applied::Now | Applied::Already) {
            return Ok(false);
        }
        Delivered::Checkout { was_there: false, note: None }.note_in(&mut report);
        record.save_report(&report).map(|()| true)
    }
}
