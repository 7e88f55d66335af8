//! Policy + workspace + host -> a sandbox [`Plan`]. Shared by every command that starts a sandbox.

mod access;
mod inputs;
mod protect;
mod system;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use access::Access;
pub use protect::{in_place, read_only};
pub use system::HOME;

use crate::host::Host;
use crate::host::toolchains::{self, Languages, Toolchains};
use crate::sandbox::{Fallback, Limits, Mount, Plan, Source};
use crate::workspace::{Borrowed, Folder, Lent, Scratch};

/// What all the sandboxes of one run have in common.
#[derive(Clone)]
pub struct Confinement {
    pub checkout: PathBuf,
    pub borrowed: Vec<Borrowed>,
    pub toolchains: Toolchains,
    /// The host's compiled code stays out, because it may hold tests that the agent must not see.
    pub without_builds: bool,
    /// Mounts of the run's own, such as git's objects.
    pub mounts: Vec<Mount>,
    access: Access,
    venvs: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Agent,
    Tests,
}

/// Where a sandbox's writes to build folders and environments went, by those folders' paths.
pub type Builds = BTreeMap<PathBuf, PathBuf>;

/// A plan in the making.
pub struct Draft {
    pub mounts: Vec<Mount>,
    pub variables: BTreeMap<OsString, OsString>,
    pub directory: PathBuf,
    pub listen: Vec<u16>,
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
        languages: Languages,
        access: &Access,
        private: &[&Path],
    ) -> Result<Self> {
        ensure!(
            checkout.parent().is_some(),
            "the root folder cannot be a workspace\nMove the project into a folder of its own."
        );
        let venvs = borrowed
            .iter()
            .filter(|item| item.is_venv(checkout))
            .map(|item| checkout.join(&item.path));
        let venvs: Vec<PathBuf> = venvs.collect();
        let mut toolchains = Toolchains::find(host, checkout, &venvs, languages);
        for path in &access.read {
            toolchains.add(path);
        }
        let own = [&*host.state, &host.cache, &host.config_file];
        let hidden = own.iter().chain(private).filter_map(|path| path.canonicalize().ok());
        toolchains.hidden.extend(
            hidden.filter(|path| !checkout.starts_with(path) && !path.starts_with(checkout)),
        );
        Ok(Self {
            checkout: checkout.into(),
            borrowed,
            toolchains,
            without_builds: false,
            mounts: Vec::new(),
            access: access.clone(),
            venvs,
        })
    }

    /// The folders that programs are looked up in, for a command that runs in `dir` of the tree.
    fn search_path(&self, dir: &Path) -> Vec<PathBuf> {
        let mut folders = Vec::from_iter(self.venv(dir).map(|venv| venv.join("bin")));
        let packages = dir.ancestors().map(|folder| folder.join("node_modules"));
        let packages = packages.filter(|path| self.borrowed.iter().any(|item| item.path == *path));
        folders.extend(packages.map(|path| self.checkout.join(path).join(".bin")));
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
    fn venv(&self, dir: &Path) -> Option<&PathBuf> {
        let activated =
            std::env::var_os("VIRTUAL_ENV").and_then(|path| Path::new(&path).canonicalize().ok());
        let beside = |folder: &Path| {
            self.venvs.iter().find(|venv| venv.parent() == Some(&self.checkout.join(folder)))
        };
        self.venvs
            .iter()
            .find(|venv| activated.as_ref() == Some(venv))
            .or_else(|| dir.ancestors().find_map(beside))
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
        toolchains::is_system(path) || opened.into_iter().any(|folder| path.starts_with(folder))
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
            self.access
                .borrow_outside(&self.checkout)
                .map(|path| (path.to_owned(), Fallback::Copy, false)),
        );
        for item in &self.borrowed {
            let path = self.checkout.join(&item.path);
            match &item.lent {
                Lent::Folder(private) => {
                    draft.mounts.extend(
                        private.iter().map(|below| Mount::new(path.join(below), Source::Hidden)),
                    );
                    let compiled = [".cache", ".vite"]
                        .map(|name| path.join(name))
                        .into_iter()
                        .filter(|cache| self.without_builds && cache.is_dir());
                    draft.mounts.extend(
                        compiled.map(|cache| Mount::new(cache, Source::Memory { mode: 0o755 })),
                    );
                    loans.push((path, Fallback::Copy, false));
                }
                Lent::Venv => loans.push((path, Fallback::Copy, false)),
                Lent::BuildOutput => loans.push((path, Fallback::Empty, true)),
                Lent::File | Lent::Link(_) | Lent::InPlace => {}
            }
        }
        loans.sort_by(|one, other| one.0.cmp(&other.0));
        loans.dedup_by(|one, other| one.0 == other.0);
        for (path, fallback, is_build_output) in loans {
            let keeps = is_build_output || self.venvs.contains(&path);
            let earlier = warm.iter().filter(|_| keeps).find_map(|builds| builds.get(&path));
            let is_there =
                path.is_dir() && !path.is_symlink() && !(is_build_output && self.without_builds);
            let layer = draft.lend(&path, is_there, fallback, earlier, scratch)?;
            draft.builds.extend(layer.filter(|_| keeps).map(|layer| (path, layer)));
        }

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
        if let Some(venv) =
            self.venv(dir).map(OsString::from).or_else(|| std::env::var_os("VIRTUAL_ENV"))
        {
            draft.set("VIRTUAL_ENV", venv);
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
        let layer = scratch.folder("layer")?;
        let from = if is_there { path.to_owned() } else { scratch.empty()? };
        let source = Source::Throwaway {
            from,
            layer: layer.to_path_buf(),
            warm: warm.map(|folder| folder.as_os_str().into()),
            fallback,
        };
        self.mounts.push(Mount::new(path, source));
        let written = layer.to_path_buf();
        self.layers.push(layer);
        Ok(Some(written))
    }

    pub fn plan(&self, host: &Host, command: Vec<OsString>) -> Plan {
        let mut mounts = self.mounts.clone();
        // The sort is stable, so of two mounts at one path the later covers the earlier.
        mounts.sort_by_key(|mount| mount.at.components().count());
        Plan {
            identity: host.identity,
            mounts,
            directory: self.directory.clone(),
            command,
            environment: self.variables.clone().into_iter().collect(),
            listen: self.listen.clone(),
            limits: self.limits,
        }
    }
}
