//! Writes the man pages and shell completions for `scripts/deb`. No part of the public interface.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Command, CommandFactory};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::text::shown;

#[derive(Args)]
pub struct Arguments {
    /// What is to become /usr/share
    share: PathBuf,
    /// The man pages' date
    date: String,
}

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/invigil"),
    (Shell::Zsh, "zsh/vendor-completions/_invigil"),
    (Shell::Fish, "fish/vendor_completions.d/invigil.fish"),
];

pub fn main(arguments: &Arguments) -> Result<u8> {
    let mut manual = super::Cli::command().disable_help_subcommand(true);
    manual.build();
    write_pages(&manual, arguments)?;

    let mut offered = without_hidden(&super::Cli::command()).bin_name("invigil");
    offered.build();
    for (shell, file) in COMPLETIONS {
        let mut script = Vec::new();
        shell.try_generate(&offered, &mut script)?;
        write(&arguments.share.join(file), &script)?;
    }
    Ok(0)
}

fn write_pages(command: &Command, arguments: &Arguments) -> Result<()> {
    let source = concat!("invigil ", env!("CARGO_PKG_VERSION"));
    // clap_mangen's own synopsis leaves out the `--` that must come before an agent's command.
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let page = Man::new(command.clone().override_usage(usage)).date(&arguments.date).source(source);
    let mut text = Vec::new();
    page.render(&mut text)?;
    write(&arguments.share.join("man/man1").join(page.get_filename()), &text)?;
    visible_subcommands(command).try_for_each(|command| write_pages(command, arguments))
}

/// clap_complete offers hidden commands and options too, and clap cannot remove one.
fn without_hidden(command: &Command) -> Command {
    Command::new(command.get_name().to_owned().leak() as &str)
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version().and(Some(env!("CARGO_PKG_VERSION"))))
        .disable_help_subcommand(true)
        .args(command.get_arguments().filter(|argument| !argument.is_hide_set()))
        .subcommands(visible_subcommands(command).map(without_hidden))
}

fn visible_subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    file.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, content))
        .with_context(|| format!("cannot write {}", shown(file)))
}
