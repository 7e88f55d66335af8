//! Policy + workspace + host -> a sandbox [`Plan`]. Shared by every command that starts a sandbox.

mod access;
mod inputs;
mod installed;
mod logbook;
mod meter;
mod pace;
mod pipe;
mod protect;
mod services;
mod suites;
mod system;
mod workbench;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use access::Access;
pub use logbook::Logbook;
pub use meter::{Gauge, Meter};
pub use pace::Pace;
pub use pipe::{Inlet, Outlet};
pub use protect::{in_place, read_only};
pub use services::{Data, Extent, Provided, Services};
pub use suites::{Built, Only, Request, Suites, shell_after};
pub use system::HOME;
pub use workbench::{Command, Finished, HostAccess, Purpose, Workbench};

use crate::ecosystem::{self, Ecosystem, Environment, Packages, User};
use crate::host::Host;
use crate::host::toolchains::{self, Toolchains};
use crate::sandbox::{Daemon, Fallback, Limits, Mount, Plan, Source, Upkeep};
use crate::workspace::{Borrowed, Folder, Lent, Scratch};

/// What all the sandboxes of one run have in common.
#[derive(Clone)]
pub struct Confinement {
    pub checkout: PathBuf,
    pub borrowed: Vec<Borrowed>,
    /// Packages that are borrowed from the checkouts around this one.
    pub borrowed_above: Vec<Borrowed>,
    pub toolchains: Toolchains,
    /// The host's compiled code stays out, because it may hold tests that the agent must not see.
    pub without_builds: bool,
    /// Mounts of the run's own, such as git's objects.
    pub mounts: Vec<Mount>,
    pub services: Services,
    access: Access,
    /// The project's own, by their full paths.
    environments: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Agent,
    Tests,
}

/// Where a sandbox's writes to build folders and environments went, by those folders' paths.
/// The tree's own path stands for the bytecode that was compiled in it.
pub type Builds = BTreeMap<PathBuf, PathBuf>;

/// A plan in the making.
pub struct Draft {
    pub mounts: Vec<Mount>,
    pub variables: BTreeMap<OsString, OsString>,
    pub directory: PathBuf,
    pub listen: Vec<u16>,
    daemons: Vec<Daemon>,
    upkeep: Upkeep,
    limits: Limits,
    pub builds: Builds,
    /// Take the writes to all that is lent. They must outlive the sandbox.
    pub layers: Vec<Folder>,
}

impl Confinement {
    /// `private` are host folders to keep out even where something around them is opened.
    pub fn new(
        host: &Host,
        checkout: &Path,
        borrowed: Vec<Borrowed>,
        ecosystems: &[&Ecosystem],
        access: &Access,
        private: &[&Path],
    ) -> Result<Self> {
        ensure!(
            checkout.parent().is_some(),
            "the root folder cannot be a workspace\nMove the project into a folder of its own."
        );
        let opened = access.read.iter().chain(&access.borrow).map(PathBuf::as_path);
        opened.chain([checkout]).try_for_each(|path| host.floor.allow_path(path))?;
        let lent = borrowed.iter().map(|item| checkout.join(&item.path));
        let mut environments: Vec<PathBuf> =
            lent.filter(|folder| Environment::at(folder).is_some()).collect();
        if environments.is_empty() && toolchains::activated().next().is_none() {
            let user = User { home: &host.home };
            let kinds = ecosystem::all(|known| &known.environment);
            environments.extend(kinds.filter_map(|kind| (kind.kept_elsewhere)(&user, checkout)));
        }
        let mut toolchains = Toolchains::find(host, checkout, &environments, ecosystems);
        for path in &access.read {
            toolchains.add(path);
        }
        for path in &access.borrow {
            toolchains.reach(path);
        }
        let at_home = access.home_links(&host.home, checkout).into_iter();
        toolchains.links.extend(at_home.map(|(below, real)| (Path::new(HOME).join(below), real)));
        let at_home = std::mem::take(&mut toolchains.home_files).into_iter();
        toolchains.files.extend(at_home.map(|(name, text)| (Path::new(HOME).join(name), text)));
        let own = [&*host.state, &host.cache, &host.config_file];
        let hidden = own.iter().chain(private).filter_map(|path| path.canonicalize().ok());
        toolchains.hidden.extend(
            hidden.filter(|path| !checkout.starts_with(path) && !path.starts_with(checkout)),
        );
        Ok(Self {
            checkout: checkout.into(),
            borrowed,
            borrowed_above: Vec::new(),
            toolchains,
            without_builds: false,
            mounts: Vec::new(),
            services: Services::default(),
            access: Access { limits: host.floor.cap(access.limits), ..access.clone() },
            environments,
        })
    }

    /// The folders that programs are looked up in, for a command that runs in `dir` of the tree.
    fn search_path(&self, dir: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::from_iter(self.environment(dir).map(|folder| folder.join("bin")));
        let beside =
            |above| self.borrowed.iter().filter(move |item| item.path.parent() == Some(above));
        folders.extend(dir.ancestors().flat_map(beside).chain(&self.borrowed_above).filter_map(
            |item| Some(self.checkout.join(&item.path).join(Packages::at(&item.path)?.programs)),
        ));
        for folder in toolchains::search_path()
            .into_iter()
            .chain(self.toolchains.programs.clone())
            .chain(["/usr/local/bin", "/usr/bin", "/bin"].map(Into::into))
        {
            // The checkout may be known to the user's shell by a link that the sandbox lacks.
            let real = folder.canonicalize().ok().filter(|real| real.starts_with(&self.checkout));
            folders.extend(Some(real.unwrap_or(folder)).filter(|folder| !folders.contains(folder)));
        }
        folders
    }

    /// The project's own environment: the activated one, or else the nearest to `dir`.
    fn environment(&self, dir: &Path) -> Option<&PathBuf> {
        let activated: Vec<PathBuf> =
            toolchains::activated().filter_map(|(_, folder)| folder.canonicalize().ok()).collect();
        let beside = |above: &Path| {
            let above = self.checkout.join(above);
            self.environments.iter().find(|folder| folder.parent() == Some(&above))
        };
        let own = self.environments.iter().find(|folder| activated.contains(folder));
        let elsewhere =
            || self.environments.iter().find(|folder| !folder.starts_with(&self.checkout));
        own.or_else(|| dir.ancestors().find_map(beside)).or_else(elsewhere)
    }

    /// Makes the user's command reachable, and returns the name to start it by. `cwd` is where the
    /// user typed it. `None` if there is no such program.
    pub fn admit(&mut self, host: &Host, program: &OsStr, cwd: &Path) -> Option<OsString> {
        let by_path = program.as_encoded_bytes().contains(&b'/');
        let found = if by_path {
            toolchains::which(program, &[cwd.into()])
        } else {
            toolchains::which(program, &self.search_path(Path::new("")))
        }?;
        // What a file in the repository links to, or asks to be run by, is not the user's choice.
        if !found.parent()?.canonicalize().ok()?.starts_with(&self.checkout) {
            self.toolchains.add_program(host, &found);
        }
        Some(if by_path { found.components().collect::<PathBuf>().into() } else { program.into() })
    }

    pub fn limits(&self) -> Limits {
        self.access.limits
    }

    /// Whether a sandbox can see this path of the host, or the workspace's version of it.
    pub fn shows(&self, path: &Path) -> bool {
        let opened = self.toolchains.read.iter().chain(&self.access.borrow).chain([&self.checkout]);
        toolchains::is_system(path)
            || self.borrowed_above.iter().any(|item| path.starts_with(&item.path))
            || opened.into_iter().any(|folder| path.starts_with(folder))
            || self.access.borrow_outside(&self.checkout).any(|folder| path.starts_with(folder))
    }

    /// Everything but the workspace itself. `warm` holds what the baseline built.
    pub fn draft(
        &self,
        role: Role,
        dir: &Path,
        scratch: &Scratch,
        warm: &[Builds],
    ) -> Result<Draft> {
        let mut draft = Draft {
            mounts: system::mounts(),
            variables: system::variables(),
            directory: self.checkout.join(dir),
            listen: Vec::new(),
            daemons: Vec::new(),
            upkeep: Upkeep::default(),
            limits: self.limits(),
            builds: Builds::new(),
            layers: Vec::new(),
        };
        let tools = &self.toolchains;
        let mut outermost: Option<&PathBuf> = None;
        for path in &tools.read {
            if outermost.is_none_or(|above| !path.starts_with(above)) {
                draft.mounts.push(Mount::owned(path, path, false));
                outermost = Some(path);
            }
        }
        draft.mounts.extend(
            tools.links.iter().map(|(link, target)| Mount::new(link, Source::Link(target.clone()))),
        );
        draft.mounts.extend(
            tools.homes.iter().map(|path| Mount::new(path, Source::Memory { mode: 0o755 })),
        );
        draft.mounts.extend(
            tools.files.iter().map(|(path, text)| Mount::new(path, Source::File(text.clone()))),
        );
        draft.mounts.extend(tools.hidden.iter().map(|path| Mount::new(path, Source::Hidden)));
        draft.mounts.extend(self.mounts.iter().cloned());

        let mut loans: Vec<(PathBuf, Fallback, bool)> = tools
            .caches
            .iter()
            .map(|cache| (cache.path.clone(), cache.fallback, cache.is_build_output))
            .collect();
        loans.extend(
            self.access.borrow_outside(&self.checkout).map(|path| (path, Fallback::Copy, false)),
        );
        for item in self.borrowed.iter().chain(&self.borrowed_above) {
            let path = self.checkout.join(&item.path);
            // A build folder that is left out has nothing in it to hide.
            if !(item.lent == Lent::BuildOutput && self.without_builds) {
                let private = item.private.iter().map(|below| path.join(below));
                draft.mounts.extend(private.map(|path| Mount::new(path, Source::Hidden)));
            }
            match &item.lent {
                Lent::Folder => {
                    let compiled = Packages::at(&path).into_iter().flat_map(|kind| kind.compiled);
                    let compiled = compiled
                        .map(|name| path.join(name))
                        .filter(|cache| self.without_builds && cache.is_dir());
                    draft.mounts.extend(
                        compiled.map(|cache| Mount::new(cache, Source::Memory { mode: 0o755 })),
                    );
                    loans.push((path, Fallback::Copy, false));
                }
                Lent::Installed(folder) => {
                    drop(draft.throwaway(&path, folder.clone(), Fallback::Copy, None, scratch)?)
                }
                Lent::BuildOutput => loans.push((path, Fallback::Empty, true)),
                Lent::File | Lent::Link(_) | Lent::InPlace => {}
            }
        }
        loans.sort_by(|one, other| one.0.cmp(&other.0));
        loans.dedup_by(|one, other| one.0 == other.0);
        for (path, fallback, is_build_output) in loans {
            let keeps = is_build_output || self.environments.contains(&path);
            let earlier = warm.iter().filter(|_| keeps).find_map(|builds| builds.get(&path));
            let is_there =
                path.is_dir() && !path.is_symlink() && !(is_build_output && self.without_builds);
            let layer = draft.lend(&path, is_there, fallback, earlier, scratch)?;
            draft.builds.extend(layer.filter(|_| keeps).map(|layer| (path, layer)));
        }

        self.add_services(&mut draft, role, scratch)?;
        draft.variables.extend(tools.variables.iter().cloned());
        draft.set(
            "PATH",
            std::env::join_paths(
                self.search_path(dir)
                    .iter()
                    .filter(|folder| !folder.to_string_lossy().contains(':')),
            )?,
        );
        draft.set("PWD", draft.directory.components().collect::<PathBuf>());
        for (variable, folder) in toolchains::activated() {
            draft.set(variable, folder);
        }
        if let Some(folder) = self.environment(dir)
            && let Some(kind) = Environment::at(self.on_host(folder))
        {
            draft.set(kind.variable, folder);
        }
        draft.variables.extend(self.access.variables(role));
        Ok(draft)
    }
}

impl Draft {
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.variables.insert(name.as_ref().into(), value.as_ref().into());
    }

    /// Mounts the host's `path`, or nothing if it is not there, so that writes are thrown away.
    /// Returns where a folder's go.
    pub fn lend(
        &mut self,
        path: &Path,
        is_there: bool,
        fallback: Fallback,
        warm: Option<&PathBuf>,
        scratch: &Scratch,
    ) -> Result<Option<PathBuf>> {
        if path.is_file() {
            let copy = scratch.path("file");
            std::fs::copy(path, &copy)?;
            scratch.give(&copy)?;
            self.mounts.push(Mount::private(path, copy, true));
            return Ok(None);
        }
        let from = if is_there { path.to_owned() } else { scratch.empty()? };
        self.throwaway(path, from, fallback, warm, scratch).map(Some)
    }

    fn throwaway(
        &mut self,
        path: &Path,
        from: PathBuf,
        fallback: Fallback,
        warm: Option<&PathBuf>,
        scratch: &Scratch,
    ) -> Result<PathBuf> {
        let layer = scratch.folder("layer")?;
        let source = Source::Throwaway {
            from,
            layer: layer.to_path_buf(),
            warm: warm.map(|folder| folder.as_os_str().into()),
            fallback,
        };
        self.mounts.push(Mount::new(path, source));
        let written = layer.to_path_buf();
        self.layers.push(layer);
        Ok(written)
    }

    pub fn plan(&self, host: &Host, command: Vec<OsString>) -> Plan {
        let mut mounts = self.mounts.clone();
        mounts.retain(|mount| match &mount.source {
            Source::Bind { from, .. } | Source::Throwaway { from, .. } => !host.floor.closes(from),
            _ => true,
        });
        mounts
            .extend(host.floor.closed_paths().iter().map(|path| Mount::new(path, Source::Hidden)));
        // The sort is stable, so of two mounts at one path the later covers the earlier.
        mounts.sort_by_key(|mount| mount.at.components().count());
        Plan {
            identity: host.identity,
            mounts,
            directory: self.directory.clone(),
            command,
            environment: self.variables.clone().into_iter().collect(),
            listen: self.listen.clone(),
            is_isolated: false,
            daemons: self.daemons.clone(),
            upkeep: self.upkeep,
            limits: self.limits,
            watch: None,
        }
    }
}
