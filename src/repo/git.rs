//! Runs git so that it starts no hook or monitor, and takes no hint from the environment about
//! which repository to use.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, bail};

use crate::text::{Untrusted, listed};

/// Set when invigil is itself started by a hook or an alias.
const LOCATIONS: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn new(home: &Path, folder: &Path) -> Self {
        let mut command = Command::new("git");
        // In a group of its own, so that Ctrl-C reaches invigil, which stops at a clean point.
        command.current_dir(folder).env("HOME", home).process_group(0);
        command.envs([
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_LITERAL_PATHSPECS", "1"),
            ("LC_ALL", "C"),
        ]);
        for name in LOCATIONS {
            command.env_remove(name);
        }
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        Self { command, input: Vec::new() }
    }

    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: Vec<u8>) -> Self {
        Self { input, ..self }
    }

    pub fn output(mut self) -> Result<Vec<u8>> {
        tracing::debug!(command = ?self.command, "running git");
        let piped =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().context("cannot run git; install it, or put it on PATH")?;
        let input = child.stdin.take();
        let output = thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(|| input.map(|mut input| input.write_all(&self.input)));
            child.wait_with_output()
        })?;
        if !output.status.success() {
            bail!("git failed:{}", listed(Untrusted::from_bytes(&output.stderr).lines()));
        }
        Ok(output.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim_end().to_owned())
    }
}
