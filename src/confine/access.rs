//! What the user has opened of the host, by flags and in their own configuration.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Role;
use crate::host::config::Config;
use crate::sandbox::Limits;
use crate::text::{Untrusted, secrets, shown};

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub read: Vec<PathBuf>,
    pub borrow: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`, for the agent alone.
    pub env: Vec<String>,
    /// The same, for the agent and the tests.
    pub test_env: Vec<String>,
    pub limits: Limits,
}

impl Access {
    /// Checks the flags and adds the configuration, which may name things that this host lacks.
    pub fn complete(&self, config: &Config) -> Result<Self> {
        let mut all = self.clone();
        for (flag, paths) in [("--read", &mut all.read), ("--borrow", &mut all.borrow)] {
            for path in paths {
                let real = path.canonicalize().with_context(|| {
                    format!("{flag} {} does not exist; correct the path", shown(&path))
                })?;
                ensure!(
                    real.parent().is_some(),
                    "{flag} / would open the whole host\nName the folders that are needed."
                );
                *path = std::path::absolute(&path)?;
            }
        }
        for name in self.env.iter().chain(&self.test_env) {
            ensure!(
                !name.starts_with('=') && variable(name).is_some(),
                "the variable `{}` is not set\nExport it, or give it as NAME=VALUE.",
                Untrusted::new(name)
            );
        }
        all.read.extend(config.read.iter().filter(|path| path.parent().is_some()).cloned());
        all.env.extend(config.env.iter().cloned());
        all.test_env.extend(config.test_env.iter().cloned());
        Ok(all)
    }

    /// What was opened inside the checkout, by its path from there. The workspace has to hold it.
    pub fn inside(&self, checkout: &Path) -> Vec<PathBuf> {
        let real = self.read.iter().chain(&self.borrow).filter_map(|path| path.canonicalize().ok());
        real.filter_map(|path| path.strip_prefix(checkout).ok().map(Into::into)).collect()
    }

    /// The real paths of what is borrowed from outside the checkout.
    pub(super) fn borrow_outside(&self, checkout: &Path) -> impl Iterator<Item = PathBuf> {
        let real = self.borrow.iter().filter_map(|path| path.canonicalize().ok());
        real.filter(move |path| !path.starts_with(checkout))
    }

    /// Links that put what was opened below the user's `home` at the same place below the sandbox's,
    /// where tools look for it. Each is a path from the home folder, and its target.
    pub(super) fn home_links(&self, home: &Path, checkout: &Path) -> Vec<(PathBuf, PathBuf)> {
        let opened = self.read.iter().chain(&self.borrow).filter_map(|path| {
            let (below, real) = (path.strip_prefix(home).ok()?, path.canonicalize().ok()?);
            let is_plain = below.file_name().is_some() && !below.iter().any(|name| name == "..");
            (is_plain && !real.starts_with(checkout)).then(|| (below.to_owned(), real))
        });
        let mut links: Vec<_> = opened.collect();
        links.sort();
        links.dedup_by(|later, earlier| later.0.starts_with(&earlier.0));
        links
    }

    /// Has the values of the user's variables blanked in all output, but for those that `is_public` accepts.
    pub fn conceal_values(&self, is_public: impl Fn(&str) -> bool) {
        let text = |text: OsString| text.to_string_lossy().into_owned();
        let variables = self.variables(Role::Agent).map(|(name, value)| (text(name), text(value)));
        secrets::conceal(variables, is_public);
    }

    pub(super) fn variables(&self, role: Role) -> impl Iterator<Item = (OsString, OsString)> {
        self.test_env
            .iter()
            .chain(self.env.iter().filter(move |_| role == Role::Agent))
            .filter_map(|name| variable(name))
    }
}

fn variable(given: &str) -> Option<(OsString, OsString)> {
    match given.split_once('=') {
        Some((name, value)) => Some((name.into(), value.into())),
        None => Some((given.into(), env::var_os(given)?)),
    }
}
