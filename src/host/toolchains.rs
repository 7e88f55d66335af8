//! Finds the interpreters, compilers and package caches that live outside the system folders.
//!
//! A folder is taken only if its layout shows it to be a toolchain, and then only the parts that
//! hold programs and libraries. That leaves out the files where installers keep credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::links::{Resolved, resolve};
use super::{Host, path_variable};
use crate::ecosystem::{self, Ecosystem, Environment, Packages, Provision, User};
use crate::sandbox::Fallback;

/// Mounted read-only in every sandbox, where they exist.
pub const SYSTEM_FOLDERS: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"];

/// A host folder that tools write to. The writes are thrown away.
#[derive(Clone, Debug)]
pub struct Cache {
    pub path: PathBuf,
    pub fallback: Fallback,
    /// It holds compiled project code: worth keeping from the baseline, and able to leak a test.
    pub is_build_output: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Toolchains {
    /// Real paths, to mount read-only.
    pub read: BTreeSet<PathBuf>,
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub hidden: BTreeSet<PathBuf>,
    /// Folders that must be writable, and start empty.
    pub homes: Vec<PathBuf>,
    pub files: Vec<(PathBuf, String)>,
    /// The same, by their names in the sandbox's home folder.
    pub home_files: Vec<(&'static str, String)>,
    pub caches: Vec<Cache>,
    pub variables: Vec<(OsString, OsString)>,
    /// Folders for `PATH` that the launcher's may lack, as it does under sudo.
    pub programs: Vec<PathBuf>,
    /// Where the environments have their packages.
    pub libraries: BTreeSet<PathBuf>,
    /// What is in here is the workspace's business.
    checkout: PathBuf,
    /// Many programs lead to the same few folders.
    examined: BTreeMap<PathBuf, bool>,
}

/// The environments that the user's shell has activated, each with the variable that says so.
pub fn activated() -> impl Iterator<Item = (&'static str, PathBuf)> {
    ecosystem::all(|known| &known.environment)
        .filter_map(|kind| Some((kind.variable, path_variable(kind.variable)?)))
}

pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let mut seen = BTreeSet::new();
    let folders = activated().map(|(_, folder)| folder.join("bin")).chain(env::split_paths(&path));
    folders.filter(|folder| folder.is_absolute() && seen.insert(folder.clone())).collect()
}

/// Looks for a program in each of the folders in turn. `name` may be a path from those folders.
pub fn which(name: impl AsRef<OsStr>, path: &[PathBuf]) -> Option<PathBuf> {
    path.iter().find_map(|folder| which::which(folder.join(name.as_ref())).ok())
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// The home folder and `.local` have a prefix's layout, and the user's private files too.
fn is_private(host: &Host, root: &Path) -> bool {
    host.holds_home(root) || root.ends_with(".local")
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Toolchains {
    /// `environments` are the project's own, by their paths in the checkout. Only the ecosystems
    /// that are `used` bring their package caches.
    pub fn find(
        host: &Host,
        checkout: &Path,
        environments: &[PathBuf],
        used: &[&Ecosystem],
    ) -> Self {
        let mut found = Self { checkout: checkout.into(), ..Self::default() };
        let path = search_path();
        for folder in &path {
            found.add_recognised(host, folder);
        }
        let programs = ecosystem::names(|known| known.toolchain.programs);
        for program in programs.filter_map(|name| which(name, &path)) {
            found.add_program(host, &program);
        }
        for folder in environments.iter().cloned().chain(activated().map(|(_, folder)| folder)) {
            if let Some(kind) = Environment::at(&folder) {
                found.add_environment(host, kind, &folder);
            }
        }
        found.add_library_path(host);
        let homes = ecosystem::all(|known| known.toolchain.homes);
        let caches = used.iter().filter_map(|known| known.toolchain.caches);
        for provision in homes.chain(caches).flat_map(|list| list(&User { home: &host.home })) {
            found.provide(provision);
        }
        found
    }

    /// Passes on `LD_LIBRARY_PATH`, through which interpreters from CI tool caches and clusters' modules
    /// find their shared libraries. Of its folders, only a prefix's `lib` is opened.
    fn add_library_path(&mut self, host: &Host) {
        const NAME: &str = "LD_LIBRARY_PATH";
        let given = env::var_os(NAME).unwrap_or_default();
        // An empty or relative entry would name a folder of the tree, wherever a command happens to run.
        let folders: Vec<PathBuf> =
            env::split_paths(&given).filter(|folder| folder.is_absolute()).collect();
        for folder in &folders {
            let is_library = |file: &PathBuf| {
                file.file_name().is_some_and(|name| {
                    name.as_bytes().split(|byte| *byte == b'.').skip(1).any(|part| part == b"so")
                })
            };
            let is_of_a_prefix = self.reach(folder).is_some_and(|real| {
                (real.ends_with("lib") || real.ends_with("lib64"))
                    && real.parent().is_some_and(|root| !is_private(host, root))
                    && children(&real).iter().any(is_library)
            });
            if is_of_a_prefix {
                self.add(folder);
            }
        }
        if let Some(path) = env::join_paths(folders).ok().filter(|path| !path.is_empty()) {
            self.set(NAME, path);
        }
    }

    fn provide(&mut self, provision: Provision) {
        match provision {
            Provision::Read(path) => drop(self.add(&path)),
            Provision::Programs(folder) => {
                if self.add(&folder) {
                    self.programs.push(folder);
                }
            }
            Provision::Variable(name, value) => self.set(name, value),
            Provision::EmptyFolder(folder) => {
                let real = self.reach(&folder);
                self.homes.extend(real);
            }
            Provision::File(path, text) => self.files.push((path, text)),
            Provision::AtHome(name, text) => self.home_files.push((name, text)),
            Provision::Downloads(folder) => {
                if let Some(path) = self.reach(&folder) {
                    let fallback = Fallback::ReadOnly;
                    self.caches.push(Cache { path, fallback, is_build_output: false });
                }
            }
            Provision::Builds(folder) => {
                let path = self.reach(&folder).unwrap_or(folder);
                self.caches.push(Cache { path, fallback: Fallback::Empty, is_build_output: true });
            }
        }
    }

    fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.push((name.into(), value.as_ref().into()));
    }

    /// Makes `path` readable under its own name. Only for paths that the user chose.
    pub fn add(&mut self, path: &Path) -> bool {
        let Some(Resolved { real, links }) = resolve(path) else {
            return false;
        };
        self.add_links(links);
        if !is_system(&real) && !real.starts_with(&self.checkout) {
            self.read.insert(real);
        }
        true
    }

    /// The real path of `path`, which the sandbox will be able to reach by the same links.
    pub fn reach(&mut self, path: &Path) -> Option<PathBuf> {
        let Resolved { real, links } = resolve(path)?;
        self.add_links(links);
        Some(real)
    }

    fn add_links(&mut self, links: Vec<(PathBuf, PathBuf)>) {
        let outside =
            |(link, _): &(PathBuf, PathBuf)| !is_system(link) && !link.starts_with(&self.checkout);
        let links: Vec<_> = links.into_iter().filter(outside).collect();
        self.links.extend(links);
    }

    /// A program that the user chose, with its installation and its interpreter.
    pub fn add_program(&mut self, host: &Host, program: &Path) {
        let mut next = Some(program.to_owned());
        // The kernel follows no more interpreters than this.
        for _ in 0..5 {
            let Some(program) = next.take() else { break };
            // An environment is known by where the link is, not by where it leads.
            self.add_recognised(host, program.parent().unwrap_or(&program));
            let Some(real) = self.reach(&program) else {
                break;
            };
            let packages = real.ancestors().filter(|folder| Packages::at(folder).is_some()).last();
            if !self.add_recognised(host, real.parent().unwrap_or(&real)) {
                // cursor-agent is a script beside its own interpreter, in `NAME/versions/VERSION`.
                let release = real.parent().filter(|folder| {
                    let name = Path::new(real.file_name().unwrap_or_default());
                    folder.parent().is_some_and(|all| all.ends_with(name.join("versions")))
                });
                self.add(packages.or(release).unwrap_or(&real));
            }
            next = interpreter(&real);
        }
    }

    /// The links in an environment may be the repository's, so they are not simply followed.
    fn add_environment(&mut self, host: &Host, kind: &Environment, folder: &Path) {
        self.add_recognised(host, &folder.join("bin"));
        self.libraries.extend((kind.libraries)(folder));
        if let Some(programs) = (kind.made_from)(folder) {
            self.add_recognised(host, &programs);
        }
        if let Some(interpreter) = resolve(&folder.join(kind.interpreter))
            && let Some(programs) = interpreter.real.parent()
            && (is_system(programs) || self.add_recognised(host, programs))
        {
            self.add_links(interpreter.links);
        }
    }

    /// Adds the toolchain that `folder` holds the programs of, if it is one.
    fn add_recognised(&mut self, host: &Host, folder: &Path) -> bool {
        if let Some(known) = self.examined.get(folder) {
            return *known;
        }
        let is_toolchain = self.examine(host, folder);
        self.examined.insert(folder.into(), is_toolchain);
        is_toolchain
    }

    fn examine(&mut self, host: &Host, folder: &Path) -> bool {
        let Some(Resolved { real, links }) = resolve(folder) else {
            return false;
        };
        let Some(root) = real.parent() else {
            return false;
        };
        if is_system(&real) || real.starts_with(&self.checkout) {
            self.add_links(links);
            return false;
        }
        if is_private(host, root) {
            return false;
        }
        let has = |name: &str| root.join(name).exists();
        let mut layouts = ecosystem::all(|known| known.toolchain.layouts);
        let parts: Vec<&str> = if real.ends_with("shims") && (has("versions") || has("installs")) {
            self.add_manager(root);
            ecosystem::names(|known| known.toolchain.manager_parts).collect()
        } else if !real.ends_with("bin") {
            return false;
        } else if let Some(layout) = layouts.find(|layout| layout.marks.iter().copied().all(has)) {
            layout.parts.into()
        } else if ecosystem::names(|known| known.toolchain.prefix_marks).any(has)
            || ecosystem::all(|known| known.toolchain.is_prefix).any(|is_prefix| is_prefix(root))
        {
            ecosystem::names(|known| known.toolchain.prefix_parts).collect()
        } else {
            return false;
        };
        self.add_links(links);
        for part in parts.iter().map(|part| root.join(part)) {
            match fs::read_link(&part) {
                Ok(target) => drop(self.links.insert(part, target)),
                Err(_) if part.exists() => drop(self.read.insert(part)),
                Err(_) => {}
            }
        }
        true
    }

    fn add_manager(&mut self, root: &Path) {
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        match name.trim_start_matches('.') {
            "asdf" => self.set("ASDF_DATA_DIR", root),
            "mise" => self.set("MISE_DATA_DIR", root),
            name => self.set(&format!("{}_ROOT", name.to_uppercase()), root),
        }
        let installs =
            children(&root.join("installs")).into_iter().flat_map(|tool| children(&tool));
        for version in children(&root.join("versions"))
            .into_iter()
            .chain(installs)
            .filter(|version| !version.is_symlink())
        {
            let credentials = ecosystem::names(|known| known.toolchain.credentials);
            self.hidden
                .extend(credentials.map(|name| version.join(name)).filter(|file| file.is_file()));
        }
    }
}

/// The program on a script's `#!` line.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut words = line
        .split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty() && !word.starts_with(b"-"))
        .map(OsStr::from_bytes);
    match Path::new(words.next()?) {
        program if program.ends_with("env") => which(words.next()?, &search_path()),
        program => Some(program.into()),
    }
}
