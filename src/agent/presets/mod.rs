//! What each known agent needs in order to work in the sandbox, chosen by the command's name.
//!
//! A preset prefers the agent's own config files to flags, so that the user's flags still win.

mod aider;
mod claude;
mod codex;
mod cursor;
mod gemini;
mod opencode;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::gateway::Provider;

const PRESETS: [&Preset; 6] = [
    &aider::PRESET,
    &claude::PRESET,
    &codex::PRESET,
    &cursor::PRESET,
    &gemini::PRESET,
    &opencode::PRESET,
];

pub struct Preset {
    /// The command's name.
    pub name: &'static str,
    /// The providers that the agent can use, the one it prefers first.
    pub providers: &'static [&'static Provider],
    /// Hosts that it needs instead, if it speaks no protocol that the gateway knows.
    pub hosts: &'static [&'static str],
    /// What it leaves in the working tree.
    pub litter: &'static [&'static str],
    pub setup: fn(&Context<'_>) -> Setup,
}

pub struct Context<'a> {
    /// The user's arguments, after the program's name.
    pub arguments: &'a [OsString],
    /// The agent's home and working folder, as it sees them.
    pub home: &'a Path,
    pub directory: &'a Path,
    /// The gateway's address inside the sandbox.
    pub origin: &'a str,
    pub provider: Option<&'static Provider>,
    pub server_tools: bool,
    /// Given if the patch will be judged. Nothing the agent does then needs approval.
    pub rules: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Setup {
    /// In place of the user's.
    pub arguments: Vec<OsString>,
    pub variables: Vec<(&'static str, String)>,
    pub files: Vec<HomeFile>,
    /// What was done, as phrases for the user to read.
    pub notes: Vec<&'static str>,
}

#[derive(Debug)]
pub struct HomeFile {
    /// Relative to the agent's home.
    pub path: &'static str,
    pub content: String,
    /// The agent keeps its own state in this file, so one that is already there stays.
    pub seed: bool,
}

impl Preset {
    pub fn for_program(program: &Path) -> Option<&'static Self> {
        PRESETS
            .into_iter()
            .find(|preset| program.file_name().is_some_and(|name| name == preset.name))
    }

    /// The user's choice, or the provider of the model that `arguments` name, or the first with a key.
    pub fn provider(
        &self,
        chosen: Option<&'static Provider>,
        arguments: &[OsString],
    ) -> Result<Option<&'static Provider>> {
        let candidates = || self.providers.iter().copied();
        if let Some(Provider { name, .. }) = chosen {
            ensure!(
                candidates().any(|provider| provider.name == *name),
                "{} does not speak the API of {name}\nDrop --provider.",
                self.name
            );
        }
        let models: Vec<_> = values(arguments, "--model").chain(values(arguments, "-m")).collect();
        Ok(chosen
            .or_else(|| {
                candidates().find(|provider| models.iter().any(|model| provider.serves(model)))
            })
            .or_else(|| candidates().find(|provider| provider.has_key()))
            .or_else(|| candidates().next()))
    }
}

impl Setup {
    fn new(context: &Context<'_>, notes: &[&'static str]) -> Self {
        Self { arguments: context.arguments.to_vec(), notes: notes.to_vec(), ..Self::default() }
    }

    fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.variables.push((name, value.into()));
    }

    fn write(&mut self, path: &'static str, content: impl ToString) {
        self.files.push(HomeFile { path, content: content.to_string(), seed: false });
    }

    fn seed(&mut self, path: &'static str, content: impl ToString) {
        self.files.push(HomeFile { path, content: content.to_string(), seed: true });
    }

    fn prepend(&mut self, argument: impl Into<OsString>) {
        self.arguments.insert(0, argument.into());
    }
}

/// The values given to `flag`, whether as `--flag value` or as `--flag=value`.
fn values<'a>(arguments: &'a [OsString], flag: &'a str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(index, argument)| {
        match argument.to_str()?.strip_prefix(flag)? {
            "" => arguments.get(index + 1)?.to_str(),
            rest => rest.strip_prefix('='),
        }
    })
}

fn has_flag(arguments: &[OsString], flags: &[&str]) -> bool {
    let names = arguments
        .iter()
        .filter_map(|argument| argument.as_bytes().split(|&byte| byte == b'=').next());
    names.into_iter().any(|name| flags.iter().any(|flag| flag.as_bytes() == name))
}
