//! What `run` and `check` share: their options, and ending with a report whatever happens.

use std::fs::File;
use std::io::Read;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::progress::Progress;
use super::screen::{Screen, Style};
use super::signing::SigningOptions;
use super::{NOT_JUDGED, complain, github, here, verdict};
use crate::gate::{self, Delivery, Examiner, Origin, Setting, Task};
use crate::judge::refusals;
use crate::policy::Span;
use crate::record::{Events, Journal, Outputs};
use crate::sandbox::interrupt::{self, Interrupted};
use crate::text::{Untrusted, shown};

/// For an agent that nobody watches, which the examiner always is.
pub const UNATTENDED_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// A known examiner gets the task within one argument, and Linux takes none of 128 KiB.
const MOST_TASK_BYTES: u64 = 100_000;

#[derive(Args)]
pub struct JudgingOptions {
    /// The commit to start from [default: HEAD]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// In fix mode, a red test that must turn green; the others may then stay red
    #[arg(long, value_name = "TEST")]
    must_pass: Vec<String>,
    /// The task in words, which agents find in the file that $INVIGIL_TASK names
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// Have a second agent write tests from the task alone: a known agent's name, or a line for sh
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    examiner: Option<String>,
    /// Hollow out each changed function in turn, and list those that no test notices
    #[arg(long)]
    probe: bool,
    /// Write the verdict as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write progress as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    #[command(flatten)]
    signing: SigningOptions,
}

pub fn main(
    options: JudgingOptions,
    mut setting: Setting,
    origin: Origin,
    delivery: Delivery,
    agent_timeout: Option<Span>,
) -> u8 {
    let outputs = Outputs { report: options.report, events: options.events };
    let is_check = !matches!(origin, Origin::Agent(_));
    setting.base = options.base;
    setting.own_files = outputs.report.iter().chain(&outputs.events).cloned().collect();
    setting.own_files.extend(options.signing.attestation.clone());
    setting.own_files.extend(options.task.clone());
    let timeout = agent_timeout.map_or(UNATTENDED_TIMEOUT, |span| span.0);
    setting.examiner = options.examiner.map(|line| Examiner { line, timeout });
    setting.signing_key.clone_from(&options.signing.sign);
    let mut task =
        Task { setting, origin, must_pass: options.must_pass, probe: options.probe, delivery };

    let progress = Progress::new();
    let events = Events::new(&progress);
    let mut journal = Journal::new(&events);
    let attempt = AssertUnwindSafe(|| {
        interrupt::catch()?;
        // The identity comes first, since it decides whose files the outputs are.
        let place = here();
        journal.open(&outputs)?;
        let (folder, host) = place?;
        task.setting.folder = folder;
        task.setting.task = options.task.as_deref().map(read_task).transpose()?;
        let signer = options.signing.signer()?;
        gate::run(&host, &task, &mut journal).map(|()| signer)
    });
    let result = panic::catch_unwind(attempt).unwrap_or_else(|_| {
        Err(anyhow!("invigil itself failed\nPlease report the message above."))
    });
    let mut signal = None;
    if let Err(error) = &result {
        signal = error.downcast_ref::<Interrupted>().copied();
        journal.conclude(vec![refusals::for_error(error)]);
    }
    let signed = match (&result, &journal.report.trees) {
        (Ok(Some(signer)), Some(trees)) => signer.attest(&journal.report, trees, None),
        _ => Ok(()),
    };
    let finished = journal.finish().and(signed);

    let (screen, report) = (Screen::errors(), &journal.report);
    if let Some(usage) = report.examiner.as_ref().and_then(verdict::examiners_usage) {
        screen.say(screen.paint(Style::Faint, format!("  the examiner's usage: {usage}")));
    }
    verdict::explain(screen, report);
    verdict::next_step(report).into_iter().for_each(|line| screen.say(format!("\n{line}")));
    if is_check {
        github::publish(report, journal.record().ok());
    }
    match (signal, finished) {
        (Some(Interrupted(signal)), _) => 128 + signal as u8,
        (None, Ok(())) => verdict::exit_status(report),
        (None, Err(error)) => {
            complain(&error);
            NOT_JUDGED
        }
    }
}

fn read_task(path: &Path) -> Result<Untrusted> {
    let (mut bytes, name) = (Vec::new(), shown(path));
    File::open(path)
        .and_then(|file| file.take(MOST_TASK_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read --task {name}"))?;
    let text = String::from_utf8_lossy(&bytes);
    ensure!(
        text.len() as u64 <= MOST_TASK_BYTES,
        "--task {name} is longer than {MOST_TASK_BYTES} bytes\nShorten it."
    );
    ensure!(!text.trim().is_empty(), "--task {name} is empty\nSay in it what the patch is to do.");
    Ok(Untrusted::new(text))
}

/// A script that misspells one option must not go on to read the last run's report.
pub fn report_misuse(error: &clap::Error) -> u8 {
    let words: Vec<_> = std::env::args_os().take_while(|word| word != "--").collect();
    let file = |flag: &str| {
        let joined = words
            .iter()
            .find_map(|word| word.to_str()?.strip_prefix(flag)?.strip_prefix('='))
            .map(PathBuf::from);
        joined.or_else(|| {
            words
                .windows(2)
                .find(|pair| pair[0] == flag && !pair[1].as_encoded_bytes().starts_with(b"-"))
                .map(|pair| pair[1].clone().into())
        })
    };
    let progress = Progress::new();
    let events = Events::new(&progress);
    let mut journal = Journal::new(&events);
    if here()
        .and_then(|_| journal.open(&Outputs { report: file("--report"), events: file("--events") }))
        .is_ok()
    {
        let cause =
            crate::text::Untrusted::headline(error.to_string().trim_start_matches("error: "));
        journal.conclude(vec![refusals::for_error(&anyhow!("{cause}\nSee --help."))]);
        let _ = journal.finish();
    }
    NOT_JUDGED
}
