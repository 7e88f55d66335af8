//! Change times, which only the kernel sets.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use nix::time::{ClockId, clock_gettime};

pub type Moment = (i64, i64);

pub fn changed(found: &Metadata) -> Moment {
    (found.ctime(), found.ctime_nsec())
}

/// By the coarse clock that change times come from, so no later change has an earlier time.
pub fn now() -> nix::Result<Moment> {
    clock_gettime(ClockId::CLOCK_REALTIME_COARSE).map(|now| (now.tv_sec(), now.tv_nsec()))
}
