//! Writes lines to a stream, in colour where that is wanted.

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use crate::judge::Verdict;

#[derive(Clone, Copy)]
pub enum Style {
    Good = 32,
    Bad = 31,
    Doubt = 33,
    Faint = 2,
    Strong = 1,
}

impl Style {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Accepted => Self::Good,
            Verdict::NeedsReview => Self::Doubt,
            Verdict::Rejected | Verdict::NotJudged => Self::Bad,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Screen {
    is_errors: bool,
    /// A person is watching, so a line may be drawn over.
    pub is_live: bool,
    colour: bool,
}

impl Screen {
    /// Standard error, where the gate speaks during a run.
    pub fn errors() -> Self {
        Self::new(true, io::stderr().is_terminal())
    }

    /// Standard output, for commands that run no agent.
    pub fn output() -> Self {
        Self::new(false, io::stdout().is_terminal())
    }

    /// For text that goes into a file.
    pub fn plain() -> Self {
        Self::new(false, false)
    }

    fn new(is_errors: bool, is_terminal: bool) -> Self {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_capable = is_terminal && env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            is_errors,
            is_live: is_capable && !is_set("CI"),
            colour: is_capable && !is_set("NO_COLOR"),
        }
    }

    pub fn paint(self, style: Style, text: impl Display) -> String {
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", style as u8) } else { text.to_string() }
    }

    /// A reader that has gone away is no reason to fail.
    pub fn write(self, text: &str) {
        let _ = if self.is_errors {
            io::stderr().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        };
    }

    pub fn say(self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }
}
