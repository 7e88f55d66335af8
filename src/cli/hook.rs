//! `invigil hook`

use std::io::{self, IsTerminal};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};

use super::hook_install::{install, uninstall};
use super::options::{self, AgentOptions, HostOptions, PolicyOptions};
use super::screen::Screen;
use crate::agent::hooks::{Answer, Call, HookedAgent, Moment};
use crate::gate::conversation::Conversation;
use crate::gate::{self, Setting, Task};
use crate::host::{Host, checkout_around};
use crate::judge::refusals;
use crate::record::{Event, Events, Journal, Observer, Report};
use crate::sandbox::interrupt;
use crate::text::explained;

/// To an agent, the status 2 means that it may not go on. This one is only a warning.
pub const MISUSE: u8 = 1;

#[derive(Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "The agent calls this, with JSON on standard input. The mode is auto unless --mode names another."
)]
pub struct Arguments {
    #[command(subcommand)]
    change: Option<Change>,
    /// The agent whose hook this is
    #[arg(value_enum, required = true)]
    agent: Option<HookedAgent>,
    #[command(flatten)]
    policy: PolicyOptions,
    #[command(flatten)]
    host: HostOptions,
}

#[derive(Subcommand)]
enum Change {
    /// Add the hooks to the agent's settings in this checkout
    Install { agent: HookedAgent },
    /// Take them out again
    Uninstall { agent: HookedAgent },
}

pub fn main(arguments: Arguments) -> Result<u8> {
    match (arguments.change, arguments.agent) {
        (Some(Change::Install { agent }), _) => install(agent)?,
        (Some(Change::Uninstall { agent }), _) => uninstall(agent)?,
        (None, agent) => {
            let setting =
                options::setting(arguments.policy, arguments.host, AgentOptions::default());
            respond(agent.context("name an agent")?, setting);
        }
    }
    Ok(0)
}

/// Whatever goes wrong, the agent gets an answer that lets it stop.
fn respond(agent: HookedAgent, setting: Setting) {
    let mut moment = None;
    let attempt = AssertUnwindSafe(|| {
        ensure!(
            !io::stdin().is_terminal(),
            "the agent calls this command itself\nTo have it do so, run: invigil hook install {}",
            agent.name()
        );
        let call: Call =
            serde_json::from_reader(io::stdin().lock()).context("cannot read the hook's input")?;
        // Inside invigil's own sandbox the patch is judged from outside.
        moment = agent.moment(&call).filter(|_| std::env::var_os("INVIGIL_RULES").is_none());
        moment.map_or(Ok(Answer::Nothing), |moment| answer(&call, moment, setting))
    });
    let answer = panic::catch_unwind(attempt)
        .unwrap_or_else(|_| Err(anyhow!("invigil itself failed")))
        .unwrap_or_else(|error| {
            Answer::Tell(format!("invigil could not judge: {}", explained(&error)))
        });
    if let (HookedAgent::Cursor, Answer::Tell(text)) = (agent, &answer) {
        Screen::errors().say(text);
    }
    Screen::output().say(agent.reply(moment, &answer));
}

fn answer(call: &Call, moment: Moment, setting: Setting) -> Result<Answer> {
    let folders = call.folders();
    let checkout = folders.iter().find_map(|folder| checkout_around(folder));
    // An agent that is started above several checkouts may go on to change any of them.
    let Some(folder) =
        checkout.or(folders.iter().map(|folder| &**folder).find(|folder| folder.is_dir()))
    else {
        return Ok(Answer::Nothing);
    };
    interrupt::catch()?;
    let host = Host::for_work_in(&folder.canonicalize()?)?;
    Conversation::open(&host, setting, call)?.answer(moment, &|task| judge(&host, task))
}

struct Unobserved;

impl Observer for Unobserved {
    fn see(&self, _: &Event<'_>) {}
}

fn judge(host: &Host, task: &Task) -> Report {
    let events = Events::new(&Unobserved);
    let mut journal = Journal::new(&events);
    if let Err(error) = gate::run(host, task, &mut journal) {
        journal.conclude(vec![refusals::for_error(&error)]);
    }
    if let Err(error) = journal.finish() {
        super::complain(&error);
    }
    journal.report
}
