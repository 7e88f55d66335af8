//! A private terminal for the command, so that it never holds the user's.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{self, OptionalActions, OutputModes, Termios};

/// Init's side.
pub struct Pty {
    pub master: OwnedFd,
    pub slave: OwnedFd,
}

impl Pty {
    /// Opens a terminal in the sandbox's own `/dev/pts`, and makes it this session's.
    pub fn open() -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags)?;
        unlockpt(&master)?;
        let slave = ioctl_tiocgptpeer(&master, flags)?;
        rustix::process::ioctl_tiocsctty(&slave)?;
        Ok(Self { master, slave })
    }
}

/// The launcher's side: keeps the private terminal like the user's, and restores the user's.
pub struct Terminal {
    master: OwnedFd,
    user: File,
    /// The user's settings, while keys are being passed through.
    saved: Option<Termios>,
    takes_keys: bool,
}

impl Terminal {
    pub fn link(master: OwnedFd, user: File, takes_keys: bool) -> io::Result<Self> {
        termios::tcsetattr(&master, OptionalActions::Now, &termios::tcgetattr(&user)?)?;
        let mut terminal = Self { master, user, saved: None, takes_keys };
        terminal.follow_size();
        terminal.pass_keys_through()?;
        Ok(terminal)
    }

    /// The kernel tells the command only when the size differs.
    pub fn follow_size(&self) {
        if let Ok(size) = termios::tcgetwinsize(&self.user) {
            let _ = termios::tcsetwinsize(&self.master, size);
        }
    }

    /// Stops the launcher as the command has stopped, and returns when the shell resumes it.
    pub fn suspend(&mut self) -> io::Result<()> {
        if self.takes_keys {
            self.restore();
            rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
            self.pass_keys_through()?;
        }
        Ok(())
    }

    fn pass_keys_through(&mut self) -> io::Result<()> {
        if self.takes_keys {
            let saved = termios::tcgetattr(io::stdin())?;
            let mut raw = saved.clone();
            raw.make_raw();
            if !io::stdout().is_terminal() {
                // The next program in the pipeline still writes plain lines to this terminal.
                raw.output_modes |= saved.output_modes & OutputModes::OPOST;
            }
            termios::tcsetattr(io::stdin(), OptionalActions::Drain, &raw)?;
            self.saved = Some(saved);
        }
        Ok(())
    }

    fn restore(&mut self) {
        if let Some(saved) = self.saved.take() {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &saved);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.restore();
    }
}

/// A background job that read or set the terminal would be stopped.
pub fn is_in_foreground() -> bool {
    termios::tcgetpgrp(io::stdin().as_fd())
        .map_or(true, |group| group == rustix::process::getpgrp())
}
