//! The steps of a run. Each is a function of its own, in the file of the same name.

pub mod apply;
mod attempt;
mod baseline;
mod benchmark;
mod dirty;
pub mod doctor;
mod elsewhere;
pub mod exec;
mod hints;
mod outfit;
pub mod pin;
mod proof;
mod recall;
mod resolve;
mod review;
mod scope;
mod suite;
mod traffic;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::agent::home::SessionName;
use crate::confine::Access;
use crate::gateway;
use crate::host::Host;
use crate::judge::{Code, Patch, Reason, Verdict};
use crate::policy::Mode;
use crate::record::{Attempt, Event, Journal};
use crate::sandbox::interrupt::{self, Interrupted};
use baseline::Established;
pub use benchmark::Benchmark;
use pin::Base;

/// Which checkout, commit and policy to work from.
#[derive(Clone, Default)]
pub struct Setting {
    /// Where the user is.
    pub folder: PathBuf,
    pub base: Option<String>,
    pub policy: Option<PathBuf>,
    pub mode: Option<Mode>,
    pub access: Access,
    pub gateway: gateway::Options,
    pub session: Option<SessionName>,
    pub benchmark: Option<Benchmark>,
    /// invigil's own files, which are no part of a patch even if they are in the checkout.
    pub own_files: Vec<PathBuf>,
}

pub struct Task {
    pub setting: Setting,
    pub origin: Origin,
    pub must_pass: Vec<String>,
    pub probe: bool,
    pub delivery: Delivery,
}

/// Where the patch comes from.
pub enum Origin {
    Agent(Agent),
    Head(String),
    PatchFile(PathBuf),
    Checkout,
}

pub struct Agent {
    pub command: Vec<OsString>,
    pub timeout: Option<Duration>,
    pub attempts: usize,
}

/// What becomes of an accepted patch.
pub enum Delivery {
    Apply,
    Branch(String),
    RecordOnly,
}

/// The whole run. `Err` means that the gate could not judge.
pub fn run(host: &Host, task: &Task, journal: &mut Journal<'_>) -> Result<()> {
    match &task.setting.benchmark {
        Some(benchmark) => benchmark.attend(|| steps(host, task, journal)),
        None => steps(host, task, journal),
    }
}

fn steps(host: &Host, task: &Task, journal: &mut Journal<'_>) -> Result<()> {
    let base = pin::for_task(host, task, journal)?;
    let patch = match &task.origin {
        Origin::Agent(agent) => {
            let cast = attempt::cast(&base, agent, &task.setting, journal)?;
            let baseline = baseline::establish(&base, task, journal)?;
            let mut earlier = Vec::new();
            loop {
                let began = journal.elapsed();
                let proposal = attempt::propose(&base, &cast, &baseline, &earlier, journal);
                let patch = decide(&base, task, &baseline, proposal, began, journal)?;
                if journal.report.verdict != Verdict::Rejected
                    || journal.report.attempts.len() >= agent.attempts
                    || traffic::ends_the_run(&journal.report.reasons)
                {
                    break patch;
                }
                earlier = journal.report.reasons.clone();
                journal.emit(&Event::Retrying { attempt: journal.attempt(), reasons: &earlier });
            }
        }
        origin => {
            let proposal = elsewhere::read(&base, origin, journal)?;
            let baseline = baseline::establish(&base, task, journal)?;
            decide(&base, task, &baseline, Ok(proposal), journal.elapsed(), journal)?
        }
    };
    if journal.report.verdict == Verdict::Accepted {
        interrupt::check()?;
        apply::deliver(&base, &patch, &task.delivery, journal)?;
    }
    Ok(())
}

/// A patch, and what is already known against it.
struct Proposal {
    patch: Patch,
    reasons: Vec<Reason>,
    agent_seconds: f64,
}

/// Judges one attempt, and records it however that ends.
fn decide(
    base: &Base<'_>,
    task: &Task,
    baseline: &Established,
    proposal: Result<Proposal>,
    began: f64,
    journal: &mut Journal<'_>,
) -> Result<Patch> {
    let agent_seconds = proposal.as_ref().map_or(0.0, |proposal| proposal.agent_seconds);
    let judged = proposal.and_then(|Proposal { patch, mut reasons, .. }| {
        if !patch.is_empty() && !Verdict::of(&reasons).is_final() {
            let tests = scope::check(base, baseline, &patch, &mut reasons, journal);
            if !Verdict::of(&reasons).is_final() {
                verify::gather(base, task, baseline, &patch, &tests, &mut reasons, journal)?;
            }
        }
        Ok((patch, reasons))
    });
    let mut found = judged
        .as_ref()
        .map_or_else(|error| vec![reason_for(error)], |(_, reasons)| reasons.clone());
    let sent = std::mem::take(&mut journal.traffic);
    if let Some(outage) = &sent.outage {
        traffic::excuse(&mut found, outage);
    }
    journal.report.add_traffic(&sent);
    found.extend(traffic::refused(&journal.report.refused));
    journal.report.conclude(found);
    let elapsed_seconds = ((journal.elapsed() - began) * 1000.0).round() / 1000.0;
    let report = &mut journal.report;
    let (verdict, reasons, patch_hash) =
        (report.verdict, report.reasons.clone(), report.patch_hash.clone());
    report.attempts.push(Attempt {
        verdict,
        reasons,
        patch_hash,
        agent_seconds,
        elapsed_seconds,
        usage: sent.usage(),
        requests: sent.exchanges,
    });
    judged.map(|(patch, _)| patch)
}

/// An error as the reason for not judging. Its first line is the cause, and an unindented last one the remedy.
pub fn reason_for(error: &anyhow::Error) -> Reason {
    if let Some(reason) = error.downcast_ref::<Reason>() {
        return reason.clone();
    }
    let code = if error.is::<Interrupted>() { Code::Interrupted } else { Code::CannotRun };
    refusal(code, error)
}

fn refusal(code: Code, error: &anyhow::Error) -> Reason {
    let text = format!("{error:#}");
    match text.rsplit_once('\n').filter(|(_, last)| !last.starts_with(' ')) {
        Some((cause, remedy)) => Reason::new(Verdict::NotJudged, code, cause).remedy(remedy),
        None => Reason::new(Verdict::NotJudged, code, text),
    }
}
