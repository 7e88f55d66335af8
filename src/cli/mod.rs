//! Arguments and terminal output, one file per command. It decides nothing.

mod apply;
mod approve;
mod bench;
mod bench_table;
mod check;
mod clean;
mod columns;
mod doctor;
mod exec;
mod gateway;
mod github;
mod hook;
mod hook_install;
mod init;
mod judging;
mod list;
mod options;
mod packaging;
mod progress;
mod review;
mod rules;
mod run;
mod screen;
mod show;
mod signing;
mod verdict;
mod verify;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Parser, Subcommand};

use crate::host::Host;
use crate::record::{Record, Report, Store};
use crate::repo::Repo;
use crate::text::explained;
use screen::{Screen, Style};

const NOT_JUDGED: u8 = 2;

/// Runs a coding agent in a sandbox, takes its patch, and judges it from outside.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 accepted, 1 rejected, 2 not judged, 3 needs review, 4 accepted but not applied."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an agent in the sandbox, judge its patch, and apply it if it is accepted
    Run(run::Arguments),
    /// Judge a patch made elsewhere; by default the checkout's own changes
    Check(check::Arguments),
    /// Run a command in the sandbox, with no verdict
    Exec(exec::Arguments),
    /// Judge each turn of your own agent, from its hooks
    Hook(hook::Arguments),
    /// Compare agents by accepted patches, time and tokens
    Bench(bench::Arguments),
    /// Write the detected policy to invigil.toml
    Init(init::Arguments),
    /// Try the sandbox layer by layer, then the project's tests, and say how to mend what fails
    Doctor(doctor::Arguments),
    /// Print the rules that an agent is told, for AGENTS.md or .cursorrules
    Rules(rules::Arguments),
    /// List recorded runs
    List(list::Arguments),
    /// Show a run's verdict, changed tests, patch and logs
    Show(show::Arguments),
    /// Apply an accepted or approved run's patch to its checkout
    Apply(apply::Arguments),
    /// Record that you approve a patch that needs review
    Approve(approve::Arguments),
    /// Check a signed verdict, offline
    Verify(verify::Arguments),
    /// Remove recorded runs, cached snapshots and baselines, and what killed runs left behind
    Clean(clean::Arguments),
    #[command(hide = true)]
    WritePackagingFiles(packaging::Arguments),
}

pub fn main() -> u8 {
    if let Some(level) =
        std::env::var("INVIGIL_LOG").ok().and_then(|level| level.parse::<tracing::Level>().ok())
    {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return misuse(&error),
    };
    let result = match command {
        Command::Run(arguments) => return run::main(arguments),
        Command::Check(arguments) => return check::main(arguments),
        Command::Exec(arguments) => return exec::main(arguments),
        Command::Hook(arguments) => hook::main(arguments),
        Command::Bench(arguments) => bench::main(arguments),
        Command::Init(arguments) => init::main(&arguments),
        Command::Doctor(arguments) => doctor::main(arguments),
        Command::Rules(arguments) => rules::main(arguments),
        Command::List(arguments) => list::main(&arguments),
        Command::Show(arguments) => show::main(&arguments),
        Command::Apply(arguments) => apply::main(&arguments),
        Command::Approve(arguments) => approve::main(&arguments),
        Command::Verify(arguments) => verify::main(arguments),
        Command::Clean(arguments) => clean::main(&arguments),
        Command::WritePackagingFiles(arguments) => packaging::main(&arguments),
    };
    result.unwrap_or_else(|error| {
        complain(&error);
        NOT_JUDGED
    })
}

fn misuse(error: &clap::Error) -> u8 {
    let _ = error.print();
    match std::env::args_os().nth(1).unwrap_or_default().to_str() {
        _ if !error.use_stderr() => 0,
        Some("exec") => exec::OWN_FAILURE,
        Some("hook") => hook::MISUSE,
        Some("run" | "check") => judging::report_misuse(error),
        _ => NOT_JUDGED,
    }
}

fn complain(error: &anyhow::Error) {
    let screen = Screen::errors();
    screen.say(format!("{} {}", screen.paint(Style::Bad, "error:"), explained(error)));
}

/// The current folder, and the host as its owner sees it.
fn here() -> Result<(PathBuf, Host)> {
    let folder =
        std::env::current_dir().context("the current folder is gone; change to one that exists")?;
    let host = Host::for_work_in(&folder)?;
    Ok((folder, host))
}

/// The repository that the user is in, if any. An interrupted apply is mentioned, and left alone.
fn repository(host: &Host, folder: &std::path::Path) -> Result<Option<Repo>> {
    let repo = Repo::open(host, folder).ok();
    if let Some(message) =
        repo.as_ref().and_then(|repo| crate::gate::apply::interrupted(host, repo))
    {
        Screen::errors().say(message);
    }
    Ok(repo)
}

/// The run that `id` names, or else the checkout's last.
fn chosen_run(host: &Host, repo: Option<&Repo>, id: Option<&str>) -> Result<Record> {
    match (id, repo) {
        (Some(id), _) => Store::of(host).find(id),
        (None, Some(repo)) => Store::of(host).last(&repo.root),
        (None, None) => bail!(
            "this is not a checkout, so it has no last run\nName a run; `invigil list` shows them."
        ),
    }
}

/// Whether the run was made in this repository. Outside one, every run counts.
fn belongs_to(repo: Option<&Repo>, report: &Report) -> bool {
    repo.is_none_or(|repo| report.repository == Some(crate::text::shown(&repo.root)))
}
