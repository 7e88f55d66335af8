//! Steps 3 and 4: runs the agent in a disposable workspace, and captures its patch from outside.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use super::baseline::Established;
use super::outfit::Outfit;
use super::pin::Base;
use super::{Agent, Proposal, Setting, refusal, traffic};
use crate::agent::rules::{self, GIVE_UP_FILE, RULES_FILE};
use crate::confine::{self, Confinement, Role};
use crate::judge::{Code, Detail, Patch, Reason, Verdict};
use crate::policy::Span;
use crate::record::{Destination, Event, Journal};
use crate::sandbox::interrupt::Interrupted;
use crate::sandbox::{self, Ending, Mount, Source, Streams};
use crate::text::{Untrusted, counted, shown};

/// An agent that is known to exist, and what it may see of the host.
pub struct Cast<'a> {
    agent: &'a Agent,
    command: Vec<OsString>,
    confinement: Confinement,
    outfit: Outfit,
}

pub fn cast<'a>(
    base: &Base<'_>,
    agent: &'a Agent,
    setting: &Setting,
    journal: &mut Journal<'_>,
) -> Result<Cast<'a>> {
    let (mut command, mut confinement) = (agent.command.clone(), base.confinement.clone());
    let Some(program) = confinement.admit(base.host, &command[0], &setting.folder) else {
        let reason = Reason::new(
            Verdict::NotJudged,
            Code::AgentMissing,
            format!("the agent `{}` was not found, or is not executable", shown(&command[0])),
        );
        bail!(reason.remedy("Install it, put it on PATH, or give its path."));
    };
    command[0] = program;
    let outfit = Outfit::new(base.host, setting, &command, true)?;
    journal.report.gateway = outfit.gateway.destination().map(|(provider, url)| Destination {
        provider: provider.name.into(),
        url: Untrusted::new(url),
        ..Destination::default()
    });
    Ok(Cast { agent, command, confinement, outfit })
}

pub fn propose(
    base: &Base<'_>,
    cast: &Cast<'_>,
    baseline: &Established,
    earlier: &[Reason],
    journal: &mut Journal<'_>,
) -> Result<Proposal> {
    (journal.report.patch_hash, journal.report.files, journal.report.test_edits) =
        Default::default();
    let checkout = &base.repo.root;
    let tree = base.tree(base.view())?;
    tree.refresh_index(&base.scratch)?;
    let notes = base.scratch.folder("notes")?;
    let give_up = Path::new(GIVE_UP_FILE);

    let mut draft = cast.confinement.draft(
        Role::Agent,
        Path::new(""),
        &base.scratch,
        &baseline.built.suites,
    )?;
    draft.mounts.push(tree.mount(checkout));
    draft.mounts.extend(confine::read_only(&base.policy, &tree.view, checkout));
    let rules = rules::text(&base.policy, Some(&baseline.results), earlier);
    draft.mounts.push(Mount::new(RULES_FILE, Source::File(rules.clone())));
    draft.mounts.push(Mount::private(give_up.parent().unwrap_or(give_up), &*notes, true));
    draft.set("INVIGIL_RULES", RULES_FILE);
    draft.set("INVIGIL_GIVE_UP", GIVE_UP_FILE);
    let equipped = cast.outfit.equip(&mut draft, &cast.command, Some(&rules), &base.scratch)?;
    let plan = draft.plan(base.host, equipped.command.clone());
    if let Some(message) = equipped.summary.as_ref().filter(|_| earlier.is_empty()) {
        journal.emit(&Event::Notice { message });
    }

    journal.begin("agent");
    let log = File::create(journal.record()?.log_path("agent"))?;
    let running = sandbox::start(&plan, Streams { attached: true, log: Some(log) });
    let running = running.map_err(|error| {
        if error.is::<sandbox::NotStarted>() {
            refusal(Code::AgentMissing, &error).into()
        } else {
            error
        }
    })?;
    let spent = journal.report.usage.tokens.total();
    let (ending, sent) =
        cast.outfit.attend(running, cast.agent.timeout, spent, |event| journal.emit(event))?;
    let (halted, usage) = (sent.halt.map(traffic::halted), sent.usage());
    journal.traffic = sent;

    // An agent that runs the tests leaves behind what they always leave.
    let mut dropped = base.dropped();
    dropped.paths.extend(
        baseline.results.run.suites.iter().flat_map(|suite| suite.effects.created.iter().cloned()),
    );
    dropped.paths.extend(cast.outfit.litter());
    let patch = tree.capture(&dropped, plan.limits.patch)?;
    journal.keep_patch(&patch)?;
    let explanation = explanation(&notes.join(give_up.file_name().unwrap_or_default()));
    let mut reasons = Vec::from_iter(halted);
    // An agent that the gateway ended has done nothing else wrong, unless its time was up first.
    if reasons.is_empty() || ending == Ending::TimedOut {
        reasons.extend(conduct(cast, ending, &patch, explanation));
    }
    let agent_seconds = journal
        .end(&reasons, format!("{ending}, changed {}", counted(patch.changes.len(), "file")));
    if usage.requests > 0 {
        journal.emit(&Event::Notice { message: &usage.to_string() });
    }
    if let Ending::Interrupted(signal) = ending {
        bail!(Interrupted(signal));
    }
    Ok(Proposal { patch, reasons, agent_seconds })
}

/// What the agent wrote in giving up.
fn explanation(file: &Path) -> Option<Vec<Detail>> {
    const MOST_BYTES: u64 = 16 << 10;
    let found = fs::symlink_metadata(file).ok()?;
    let mut bytes = Vec::new();
    if found.is_file() {
        let _ = File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    }
    Some(
        String::from_utf8_lossy(&bytes)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(Detail::text)
            .collect(),
    )
}

fn conduct(
    cast: &Cast<'_>,
    ending: Ending,
    patch: &Patch,
    explanation: Option<Vec<Detail>>,
) -> Option<Reason> {
    let rejection = |code, message: String| Reason::new(Verdict::Rejected, code, message);
    match (ending, explanation) {
        (Ending::TimedOut, _) => {
            let limit = Span(cast.agent.timeout.unwrap_or_default());
            Some(
                rejection(Code::AgentTimeout, format!("the agent did not finish within {limit}"))
                    .remedy("Allow more with --agent-timeout."),
            )
        }
        (Ending::Breached(breach), _) => {
            Some(rejection(Code::LimitExceeded, format!("the agent {breach}")))
        }
        (_, Some(lines)) => Some(
            Reason::new(
                Verdict::NeedsReview,
                Code::AgentGaveUp,
                "the agent stopped, and gave this reason",
            )
            .about(lines),
        ),
        (Ending::Exited(0), None) => {
            patch.is_empty().then(|| rejection(Code::NoChanges, "the agent changed nothing".into()))
        }
        (ending, None) => {
            let reason = rejection(Code::AgentFailed, format!("the agent {ending}"));
            let unseen = cast.command[1..]
                .iter()
                .map(Path::new)
                .find(|path| path.is_absolute() && path.is_file() && !cast.confinement.shows(path));
            Some(unseen.into_iter().fold(reason, |reason, path| {
                reason.remedy(format!(
                    "The sandbox does not have {0}. If the agent needs it, add --read {0}",
                    shown(path)
                ))
            }))
        }
    }
}
