//! Gives each sandbox servers of its own, whose data starts as it was prepared and is thrown away.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Confinement, Draft, Role, system};
use crate::policy::Migration;
use crate::sandbox::{Fallback, Mount, Source, UPPER, Upkeep, WHOLE};
use crate::service::{DATA, Instance, quoted};
use crate::workspace::{Held, Scratch, View};

/// The exit status of a command that never ran, because the migrations before it failed.
pub const MIGRATION_FAILED: i32 = 121;

/// What a run's sandboxes get. Clones share one value, since the data is prepared after they are made.
#[derive(Clone, Default)]
pub struct Services(Arc<RwLock<Provided>>);

#[derive(Clone, Default)]
pub struct Provided {
    pub instances: Vec<Instance>,
    /// Those that were applied to the base's data. Each has a command.
    pub migrations: Vec<Migration>,
    pub data: Data,
    pub extent: Extent,
}

#[derive(Clone, Default)]
pub enum Data {
    /// There is none yet, so sandboxes get no server.
    #[default]
    Lacking,
    /// The next sandbox writes this folder.
    Preparing(PathBuf),
    Prepared {
        /// With users and empty databases.
        blank: Arc<Held>,
        /// With the base's migrations too.
        migrated: Arc<Held>,
    },
}

/// How much of what was only detected is used. What the policy gives is always used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    #[default]
    All,
    NoMigrations,
    Nothing,
}

impl Services {
    pub fn get(&self) -> Provided {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn change(&self, change: impl FnOnce(&mut Provided)) {
        change(&mut self.0.write().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Provided {
    /// The part of a prepared folder that sandboxes write.
    pub fn data_in(folder: &Path) -> PathBuf {
        folder.join("data")
    }

    pub fn instances_in_use(&self) -> impl Iterator<Item = &Instance> {
        let is_used = |instance: &&Instance| {
            !matches!(self.data, Data::Lacking)
                && (self.extent != Extent::Nothing || instance.service.found_in.is_none())
        };
        self.instances.iter().filter(is_used)
    }

    pub fn migrations_in_use(&self) -> impl Iterator<Item = &Migration> {
        self.migrations.iter().filter(|it| self.extent == Extent::All || !it.is_detected)
    }

    /// Whether the prepared data has other migrations in it than this view needs.
    fn is_stale_for(&self, view: Option<&View<'_>>) -> bool {
        let is_migration = |path| {
            self.migrations.iter().any(|it| it.files.matches(path) || it.inputs.matches(path))
        };
        self.migrations_in_use().count() < self.migrations.len()
            || view.is_some_and(|view| view.edited_paths().any(is_migration))
    }

    fn start_from(&self, view: Option<&View<'_>>) -> Option<PathBuf> {
        let Data::Prepared { blank, migrated } = &self.data else { return None };
        Some(Self::data_in(&if self.is_stale_for(view) { blank } else { migrated }.path))
    }
}

impl Draft {
    /// Whether a server was started in the sandbox that ran. Each start writes its log anew. Where the
    /// data was copied and not overlaid, that does not show, and the answer is yes.
    pub(super) fn has_used_a_server(&self) -> bool {
        self.mounts.iter().any(|mount| match &mount.source {
            Source::Throwaway { layer, .. } if mount.at == Path::new(DATA) => {
                layer.join(WHOLE).exists()
                    || layer.join(UPPER).read_dir().is_ok_and(|mut it| it.next().is_some())
            }
            _ => false,
        })
    }
}

impl Confinement {
    pub(super) fn add_services(
        &self,
        draft: &mut Draft,
        role: Role,
        scratch: &Scratch,
    ) -> Result<()> {
        let provided = self.services.get();
        let mut hosts = String::from(system::HOSTS);
        for instance in provided.instances_in_use() {
            let daemon = instance.daemon();
            draft
                .mounts
                .push(Mount::new(instance.own_socket_folder(), Source::Memory { mode: 0o755 }));
            // The user may have opened the host's own socket there.
            let usual = instance.usual_sockets().into_iter().filter(|path| !self.shows(path));
            draft
                .mounts
                .extend(usual.map(|path| Mount::new(path, Source::Link(daemon.socket.clone()))));
            instance.service.env.iter().for_each(|(name, value)| draft.set(name, value));
            hosts += &instance.host_lines();
            draft.daemons.push(daemon);
        }
        if draft.daemons.is_empty() {
            return Ok(());
        }
        draft.mounts.push(Mount::new("/etc/hosts", Source::File(hosts)));
        if let Data::Preparing(folder) = &provided.data {
            draft.mounts.push(Mount::private(DATA, folder, true));
            draft.upkeep = Upkeep::Saved;
        } else if let Some(from) = provided.start_from(None) {
            let layer = scratch.folder("data")?;
            let (fallback, warm) = (Fallback::Copy, None);
            let source = Source::Throwaway { from, layer: layer.to_path_buf(), warm, fallback };
            draft.mounts.push(Mount::new(DATA, source));
            draft.layers.push(layer);
            // An agent must not lose its work by stopping its own server.
            draft.upkeep = if role == Role::Agent { Upkeep::Restarted } else { Upkeep::Required };
        }
        Ok(())
    }

    /// Where `view` has other migrations than the base, gives the sandbox empty databases, and a
    /// command that applies the view's migrations before it runs `words`.
    pub(super) fn migrate(
        &self,
        draft: &mut Draft,
        view: &View<'_>,
        words: Vec<String>,
    ) -> Vec<String> {
        let provided = self.services.get();
        let blank = provided.start_from(Some(view)).filter(|_| provided.is_stale_for(Some(view)));
        let (Some(blank), Some(_)) = (blank, provided.migrations_in_use().next()) else {
            return words;
        };
        for mount in draft.mounts.iter_mut().filter(|mount| mount.at == Path::new(DATA)) {
            if let Source::Throwaway { from, .. } = &mut mount.source {
                from.clone_from(&blank);
            }
        }
        let lines = provided.migrations_in_use().map(|migration| self.migration_line(migration));
        super::suites::shell(String::from_iter(lines) + "exec \"$@\"\n", words)
    }

    /// A line for `sh` that applies a migration in its own folder, and exits if that fails.
    pub fn migration_line(&self, migration: &Migration) -> String {
        let path = std::env::join_paths(self.search_path(&migration.dir)).unwrap_or_default();
        let variables =
            migration.env.iter().map(|(name, value)| quoted(format!("{name}={value}")) + " ");
        let instances = self.services.get().instances;
        let others = instances.iter().flat_map(|instance| &instance.service.other_env);
        let is_a_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let defaults = others.filter(|(name, _)| is_a_name(name)).map(|(name, value)| {
            format!("[ \"${{{name}+set}}\" ] || export {name}={}; ", quoted(value))
        });
        format!(
            "({}cd {} && exec env PATH={} {}/bin/sh -ec {}) < /dev/null || exit {MIGRATION_FAILED}\n",
            String::from_iter(defaults),
            quoted(self.checkout.join(&migration.dir)),
            quoted(path),
            String::from_iter(variables),
            quoted(migration.command.as_deref().unwrap_or_default())
        )
    }
}
