//! The machine and its user: folders, configuration and toolchains.

pub mod config;
mod go;
mod links;
mod rust;
pub mod toolchains;

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::unistd::{User, geteuid};

use crate::sandbox::Identity;
use crate::text::shown;

pub struct Host {
    pub identity: Identity,
    pub home: PathBuf,
    /// Run records.
    pub state: PathBuf,
    /// Workspaces, and whatever else can be made again.
    pub cache: PathBuf,
    pub config_file: PathBuf,
}

impl Host {
    /// The host as the owner of the checkout around `folder` sees it. See [`Identity::assume`].
    pub fn for_work_in(folder: &Path) -> Result<Self> {
        let owner = fs::metadata(checkout_around(folder).unwrap_or(folder))?;
        let started_as = geteuid();
        let identity = Identity::assume((owner.uid(), owner.gid()))?;
        let account = || User::from_uid(geteuid()).ok().flatten().map(|user| user.dir);
        let home = if geteuid() == started_as {
            path_variable("HOME").or_else(account)
        } else {
            // Under sudo, $HOME is root's, where the owner can neither read nor write.
            let is_theirs =
                |home: &PathBuf| fs::metadata(home).is_ok_and(|found| found.uid() == identity.uid);
            path_variable("HOME")
                .filter(is_theirs)
                .or_else(account)
                .or_else(|| path_variable("HOME"))
        };
        let home = home.context("there is no home folder\nSet HOME.")?;
        let xdg = |name, default| {
            path_variable(name).unwrap_or_else(|| home.join(default)).join("invigil")
        };
        Ok(Self {
            identity,
            state: xdg("XDG_STATE_HOME", ".local/state"),
            cache: xdg("XDG_CACHE_HOME", ".cache"),
            config_file: xdg("XDG_CONFIG_HOME", ".config").join("config.toml"),
            home,
        })
    }

    /// The folder that `variable` names, or else `default` in the home folder.
    fn folder(&self, variable: &str, default: &str) -> PathBuf {
        path_variable(variable).unwrap_or_else(|| self.home.join(default))
    }

    /// Whether `path` is the home folder or above it.
    pub fn holds_home(&self, path: &Path) -> bool {
        let home = self.home.canonicalize().unwrap_or_else(|_| self.home.clone());
        home.starts_with(path)
    }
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
