//! The machine and its user: folders, configuration and toolchains.

pub mod config;
mod credentials;
pub mod floor;
mod links;
pub mod toolchains;

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use nix::unistd::{AccessFlags, User, access, geteuid};

use crate::sandbox::Identity;
use crate::text::shown;

pub struct Host {
    pub identity: Identity,
    pub home: PathBuf,
    /// Run records.
    pub state: PathBuf,
    /// Workspaces, snapshots and remembered baselines, all of which can be made again.
    pub cache: PathBuf,
    pub config_file: PathBuf,
    pub floor: floor::Floor,
}

impl Host {
    /// The host as it is for work on the checkout around `folder`. Root becomes the checkout's
    /// owner here, if they can reach it and have somewhere to write.
    pub fn for_work_in(folder: &Path) -> Result<Self> {
        let checkout = checkout_around(folder).unwrap_or(folder);
        let owner = fs::metadata(checkout)?;
        let identity = Identity::choose((owner.uid(), owner.gid()))?;
        let account = |uid| User::from_uid(uid).ok().flatten().map(|user| user.dir);
        let own_home = path_variable("HOME")
            .or_else(|| account(geteuid()))
            .context("there is no home folder\nSet HOME.")?;
        if identity.is_for_another_user() {
            // Under sudo, $HOME is root's, where the owner can neither read nor write.
            let is_theirs =
                |home: &PathBuf| fs::metadata(home).is_ok_and(|found| found.uid() == identity.uid);
            let home = [Some(own_home.clone()), account(identity.uid.into())]
                .into_iter()
                .flatten()
                .find(is_theirs);
            let host = Self::at(identity, home.unwrap_or_else(|| own_home.clone()))?;
            for (variable, folder) in
                [("XDG_STATE_HOME", &host.state), ("XDG_CACHE_HOME", &host.cache)]
            {
                if let Some(parent) = path_variable(variable).filter(|_| !folder.exists()) {
                    let _ = make_for(identity, &parent, folder);
                }
            }
            let is_writable = |folder: &PathBuf| {
                create_private(folder).is_ok() && access(folder, AccessFlags::W_OK).is_ok()
            };
            if identity.become_owner(|| {
                fs::read_dir(checkout).is_ok()
                    && [&host.state, &host.cache].into_iter().all(is_writable)
            })? {
                return Ok(host);
            }
        }
        Self::at(identity, own_home)
    }

    fn at(identity: Identity, home: PathBuf) -> Result<Self> {
        let xdg = |name, default| {
            path_variable(name).unwrap_or_else(|| home.join(default)).join("invigil")
        };
        Ok(Self {
            floor: floor::Floor::load(&home)?,
            identity,
            state: xdg("XDG_STATE_HOME", ".local/state"),
            cache: xdg("XDG_CACHE_HOME", ".cache"),
            config_file: xdg("XDG_CONFIG_HOME", ".config").join("config.toml"),
            home,
        })
    }

    /// Whether `path` is the home folder or above it.
    pub fn holds_home(&self, path: &Path) -> bool {
        let home = self.home.canonicalize().unwrap_or_else(|_| self.home.clone());
        home.starts_with(path)
    }
}

/// Makes invigil's folder for another user, in a place that root chose and they could not write to.
fn make_for(identity: Identity, parent: &Path, folder: &Path) -> std::io::Result<()> {
    let nearest = parent.ancestors().find_map(|above| fs::metadata(above).ok());
    if nearest.is_some_and(|found| found.uid() == 0) {
        fs::create_dir_all(parent)?;
        DirBuilder::new().mode(0o700).create(folder)?;
        identity.give(folder)?;
    }
    Ok(())
}

pub fn checkout_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Records and workspaces hold source code and logs, so they are the user's alone.
pub fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(|| {
        format!(
            "cannot create {}; make it writable, or set XDG_STATE_HOME and XDG_CACHE_HOME",
            shown(folder)
        )
    })
}
