//! Carries out a [`Plan`]. Knows nothing of git, tests or agents.
//!
//! ```text
//! launcher ── keeper ──┬── init ── command
//!                      │     └───── supervisor ── server
//!                      └ new namespaces begin here
//! ```
//!
//! The keeper is a fresh execution of this program, so that init starts with one thread and with
//! none of the launcher's memory or environment.

mod census;
mod cgroup;
mod channel;
mod covers;
mod daemon;
mod disk;
mod ending;
mod identity;
mod init;
pub mod interrupt;
mod isolation;
mod keeper;
mod launch;
mod limits;
mod modes;
mod mounts;
mod observer;
mod plan;
mod relay;
mod remedy;
mod restrict;
#[allow(unsafe_code)]
mod sys;
mod terminal;
mod throwaway;
pub mod worker;

pub use cgroup::claim_cgroup;
pub use daemon::{Daemon, REQUEST, REQUESTS, Upkeep};
pub use ending::{Ending, NotStarted};
pub use identity::{Identity, with_starters_access};
pub use keeper::{KEEPER_ARGUMENT, keep};
pub use launch::{Keeper, Running, start};
pub use limits::{Breach, Limits, Size};
pub use observer::{Depth, EffectCount, Gap, Observer, Sighting, Watch};
pub use plan::{Enforced, Fallback, Mount, Plan, Source, USER_ID, USER_NAME};
pub use relay::Streams;
pub use throwaway::{UPPER, WHOLE, WORK, has_overlays};
