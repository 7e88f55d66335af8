//! `invigil hook install` and `invigil hook uninstall`

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use fs_err as fs;

use super::here;
use super::screen::Screen;
use crate::agent::hooks::places::{Location, Switch};
use crate::agent::hooks::{HookedAgent, settings};
use crate::repo::Repo;
use crate::text::{explained, shown};

/// Calls `work` with where the user is, and their home folder.
fn located(work: impl FnOnce(&Location<'_>, &Path) -> Result<()>) -> Result<()> {
    let (folder, host) = here()?;
    let repo = Repo::open(&host, &folder)?;
    let main = repo.main_checkout().unwrap_or_else(|| repo.root.clone());
    work(&Location { folder: &folder, root: &repo.root, main: &main }, &host.home)
}

/// Empty if there is no such file.
fn text_of(file: &Path) -> io::Result<String> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        text => text,
    }
}

/// Writes into the file that is there, so that it keeps its mode, its owner and any link to it.
fn save(file: &Path, text: &str) -> io::Result<()> {
    let mut opened = fs::File::options().write(true).create(true).truncate(false).open(file)?;
    let (old_length, bytes) = (opened.metadata()?.len(), text.as_bytes());
    // The room is taken first, so that a full disk leaves the old text whole.
    let padding = vec![b' '; bytes.len().saturating_sub(old_length as usize)];
    fs::File::options().append(true).open(file)?.write_all(&padding)?;
    opened.write_all(bytes)?;
    opened.set_len(bytes.len() as u64)
}

fn cannot_edit(file: &Path, error: &anyhow::Error) -> anyhow::Error {
    anyhow!("cannot edit {}: {}\nCorrect it, and run this again.", shown(file), explained(error))
}

/// By its name if `PATH` leads here, so that the settings can be committed.
fn own_command() -> Result<String> {
    let own = std::env::current_exe()?;
    if which::which("invigil").is_ok_and(|found| found.canonicalize().is_ok_and(|real| real == own))
    {
        return Ok("invigil".into());
    }
    let path = own.to_str().context("invigil's own path is not UTF-8\nPut it on PATH.")?;
    Ok(shlex::try_quote(path)?.into_owned())
}

pub fn install(agent: HookedAgent) -> Result<()> {
    located(|location, home| {
        let places = agent.places(location);
        let installed = places.iter().filter_map(|place| {
            Some((place, settings::installed_command(&text_of(&place.file).ok()?)?))
        });
        let installed = Vec::from_iter(installed);
        let in_force = installed.iter().map(|(place, _)| *place).find(|place| place.is_read);
        let file = &in_force.unwrap_or(&places[0]).file;
        // An agent that reads two files runs a command once only if both have the same flags.
        let command = match installed.first() {
            Some((_, command)) => command.clone(),
            None => settings::new_command(agent, &own_command()?),
        };
        let old = text_of(file)?;
        let new = settings::with_hooks(&old, agent, &command)
            .map_err(|error| cannot_edit(file, &error))?;
        if new == old {
            Screen::errors().say(format!("{} has the hooks already.", shown(file)));
        } else {
            fs::create_dir_all(file.parent().unwrap_or(file))?;
            save(file, &new)?;
            Screen::errors().say(format!(
                "Added the hooks to {}. {}\nTo undo this: invigil hook uninstall {}",
                shown(file),
                agent.conditions(location),
                agent.name()
            ));
        }
        agent.switch(location, home).iter().for_each(say_if_off);
        Ok(())
    })
}

fn say_if_off(Switch { keys, off, files }: &Switch) {
    let set =
        files.iter().find_map(|file| Some((file, settings::flag(&text_of(file).ok()?, keys)?)));
    if let Some((file, _)) = set.filter(|(_, value)| value == off) {
        let (file, setting) = (shown(file), keys.join("."));
        Screen::errors().say(format!(
            "The hooks will not run, because {file} sets {setting} to {off}.\nRemove that setting."
        ));
    }
}

pub fn uninstall(agent: HookedAgent) -> Result<()> {
    located(|location, _| {
        // No file is changed until all of them are known to be editable.
        let (places, mut edits) = (agent.places(location), Vec::new());
        for file in places.iter().map(|place| &place.file) {
            let old = text_of(file)?;
            let new =
                settings::without_hooks(&old, agent).map_err(|error| cannot_edit(file, &error))?;
            edits.extend((new.as_ref() != Some(&old)).then_some((file, new)));
        }
        if edits.is_empty() {
            Screen::errors().say(format!("{} has no hooks of invigil's.", shown(&places[0].file)));
        }
        for (file, new) in edits {
            match new {
                Some(new) => save(file, &new)?,
                None if file.is_symlink() => save(file, "{}\n")?,
                None => {
                    fs::remove_file(file)?;
                    // A folder stays if anything else is kept in it.
                    let above = file.ancestors().skip(1);
                    let _ = above
                        .take_while(|folder| *folder != location.folder)
                        .try_for_each(fs::remove_dir);
                }
            }
            Screen::errors().say(format!("Removed the hooks from {}.", shown(file)));
        }
        Ok(())
    })
}
