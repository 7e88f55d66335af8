//! Turns a signal to the launcher into an error, so that the run is recorded and cleaned up.

use std::fmt;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

#[derive(Clone, Copy, Debug)]
pub struct Interrupted(pub i32);

impl fmt::Display for Interrupted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match nix::sys::signal::Signal::try_from(self.0) {
            Ok(signal) => write!(out, "interrupted by {signal}"),
            Err(_) => write!(out, "interrupted by signal {}", self.0),
        }
    }
}

impl std::error::Error for Interrupted {}

pub fn catch() -> io::Result<()> {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
        // Under `nohup`, the user has asked for the run to outlive the terminal.
        if signal != libc::SIGHUP || !super::sys::is_ignored(signal) {
            signal_hook::flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
        }
    }
    Ok(())
}

pub fn check() -> Result<(), Interrupted> {
    match RECEIVED.load(Ordering::Relaxed) {
        0 => Ok(()),
        signal => Err(Interrupted(signal as i32)),
    }
}
