//! How a command ended, or why it never began.

use std::{fmt, io};

use super::Breach;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Killed(i32),
    TimedOut,
    Breached(Breach),
    /// Ended through a [`super::launch::Stopper`].
    Stopped,
    /// The launcher got this signal, or the user pressed Ctrl-C on the command's terminal.
    Interrupted(i32),
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(out, "exited {status}"),
            Self::Killed(signal) => write!(out, "was killed by signal {signal}"),
            Self::TimedOut => write!(out, "ran out of time"),
            Self::Breached(_) => write!(out, "passed a limit"),
            Self::Stopped => write!(out, "was stopped"),
            Self::Interrupted(_) => write!(out, "was interrupted"),
        }
    }
}

/// The sandbox was made, but the command could not be executed in it.
#[derive(Debug)]
pub struct NotStarted {
    pub(super) program: String,
    pub(super) cause: io::Error,
}

impl NotStarted {
    pub fn is_missing(&self) -> bool {
        self.cause.kind() == io::ErrorKind::NotFound
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "cannot run `{}` in the sandbox: {}", self.program, self.cause)?;
        if self.is_missing() {
            write!(
                out,
                "\nIf it, or its interpreter, is installed outside the system folders, add --read PATH."
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for NotStarted {}
