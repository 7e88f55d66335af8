//! `invigil doctor`

use anyhow::Result;
use clap::Args;

use super::options::{self, HostOptions, PolicyOptions};
use super::progress::Progress;
use super::screen::{Screen, Style};
use super::{NOT_JUDGED, here, verdict};
use crate::gate::{self, Setting};
use crate::record::Journal;
use crate::sandbox::interrupt;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    policy: PolicyOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    interrupt::catch()?;
    let (folder, host) = here()?;
    let setting = Setting {
        folder,
        ..options::setting(arguments.policy, arguments.host, Default::default())
    };
    let (screen, mut progress) = (Screen::errors(), Progress::new());
    let mut journal = Journal::new(&mut progress);
    let fault = gate::doctor::examine(&host, setting, &mut journal)
        .err()
        .map(|error| gate::reason_for(&error));
    journal.end(fault.as_slice(), "failed");
    verdict::lacking(screen, &journal.report);
    match fault {
        Some(reason) => {
            screen.say(format!("\n{} {reason}", screen.paint(Style::Bad, "not ready:")))
        }
        None => {
            screen.say(format!("\n{}", screen.paint(Style::Good, "ready")));
            return Ok(0);
        }
    }
    Ok(interrupt::check().map_or_else(|signal| 128 + signal.0 as u8, |()| NOT_JUDGED))
}
