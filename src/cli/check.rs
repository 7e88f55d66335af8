//! `invigil check`

use std::path::PathBuf;

use clap::Args;

use super::judging::{self, JudgingOptions};
use super::options::{self, AgentOptions, HostOptions, PolicyOptions};
use crate::gate::{Delivery, Origin};

#[derive(Args)]
pub struct Arguments {
    /// Judge what this commit changes since it parted from --base
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Judge a patch file, or standard input with `-`
    #[arg(long, value_name = "FILE", conflicts_with = "head")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyOptions,
    #[command(flatten)]
    judging: JudgingOptions,
    #[command(flatten)]
    host: HostOptions,
}

pub fn main(arguments: Arguments) -> u8 {
    let setting = options::setting(arguments.policy, arguments.host, AgentOptions::default());
    let origin = arguments
        .head
        .map(Origin::Head)
        .or(arguments.patch.map(Origin::PatchFile))
        .unwrap_or(Origin::Checkout);
    judging::main(arguments.judging, setting, origin, Delivery::RecordOnly)
}
