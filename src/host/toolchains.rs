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
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::links::{Resolved, resolve};
use super::{Host, go, path_variable, rust};
use crate::sandbox::Fallback;

/// Mounted read-only in every sandbox, where they exist.
pub const SYSTEM_FOLDERS: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"];

/// Programs that are followed to wherever they are installed.
const TOOLS: [&str; 20] = [
    "python",
    "python3",
    "pytest",
    "uv",
    "ruff",
    "node",
    "npm",
    "npx",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "go",
    "gofmt",
    "cargo",
    "cargo-nextest",
    "git",
    "make",
    "just",
    "rg",
];
/// The parts of an installation prefix that its programs need.
const PREFIX_PARTS: [&str; 13] = [
    "Cellar",
    "opt",
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "ssl",
    "conf",
    "pyvenv.cfg",
    "x86_64-conda-linux-gnu",
    "aarch64-conda-linux-gnu",
];
const PREFIX_MARKS: [&str; 7] = [
    "Cellar",
    "pyvenv.cfg",
    "conda-meta",
    "include/node",
    "lib/node_modules",
    "lib/rustlib",
    "lib/modules",
];
/// The parts of pyenv, asdf, mise and their like.
const MANAGER_PARTS: [&str; 10] = [
    "shims",
    "bin",
    "lib",
    "libexec",
    "plugins",
    "pyenv.d",
    "versions",
    "installs",
    "version",
    "completions",
];
const CREDENTIALS: [&str; 4] = ["pip.conf", "etc/npmrc", ".npmrc", ".condarc"];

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
    pub caches: Vec<Cache>,
    pub variables: Vec<(OsString, OsString)>,
    /// Folders for `PATH` that the launcher's may lack, as it does under sudo.
    pub programs: Vec<PathBuf>,
    /// Where the virtual environments have their packages.
    pub site_packages: BTreeSet<PathBuf>,
    /// What is in here is the workspace's business.
    checkout: PathBuf,
    /// Many programs lead to the same few folders.
    examined: BTreeMap<PathBuf, bool>,
}

/// Caches are large and hold other projects' code, so a project gets only its own languages'.
#[derive(Clone, Copy)]
pub struct Languages {
    pub rust: bool,
    pub go: bool,
}

pub fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let activated = path_variable("VIRTUAL_ENV").map(|venv| venv.join("bin"));
    let mut seen = BTreeSet::new();
    let folders = activated.into_iter().chain(env::split_paths(&path));
    folders.filter(|folder| folder.is_absolute() && seen.insert(folder.clone())).collect()
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

pub fn which(name: impl AsRef<OsStr>, path: &[PathBuf]) -> Option<PathBuf> {
    path.iter().map(|folder| folder.join(name.as_ref())).find(|program| is_executable(program))
}

pub fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn python_libraries(prefix: &Path) -> Vec<PathBuf> {
    let is_python = |path: &PathBuf| {
        path.file_name().is_some_and(|name| {
            [&b"python3"[..], b"pypy3"].iter().any(|start| name.as_bytes().starts_with(start))
        })
    };
    children(&prefix.join("lib")).into_iter().filter(is_python).collect()
}

impl Toolchains {
    /// `venvs` are the project's own virtual environments, by their paths in the checkout.
    pub fn find(host: &Host, checkout: &Path, venvs: &[PathBuf], languages: Languages) -> Self {
        let mut found = Self { checkout: checkout.into(), ..Self::default() };
        let path = search_path();
        for folder in &path {
            found.add_recognised(host, folder);
        }
        for tool in TOOLS.iter().filter_map(|name| which(name, &path)) {
            found.add_program(host, &tool);
        }
        for venv in venvs.iter().cloned().chain(path_variable("VIRTUAL_ENV")) {
            found.add_venv(host, &venv);
        }
        let user_base = host.folder("PYTHONUSERBASE", ".local");
        for library in python_libraries(&user_base) {
            found.add(&library);
            found.set("PYTHONUSERBASE", &user_base);
        }
        let corepack = host.folder("COREPACK_HOME", ".cache/node/corepack");
        if found.add(&corepack) {
            found.set("COREPACK_HOME", corepack);
        }
        rust::add(&mut found, host, languages.rust);
        if languages.go {
            go::add(&mut found, host);
        }
        found
    }

    pub(super) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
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
            // A virtual environment is known by where the link is, not by where it leads.
            self.add_recognised(host, program.parent().unwrap_or(&program));
            let Some(real) = self.reach(&program) else {
                break;
            };
            let modules = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
            if !self.add_recognised(host, real.parent().unwrap_or(&real)) {
                // cursor-agent is a script beside its own Node, in `NAME/versions/VERSION`.
                let release = real.parent().filter(|folder| {
                    let name = Path::new(real.file_name().unwrap_or_default());
                    folder.parent().is_some_and(|all| all.ends_with(name.join("versions")))
                });
                self.add(modules.or(release).unwrap_or(&real));
            }
            next = interpreter(&real);
        }
    }

    /// The links in a virtual environment may be the repository's, so they are not simply followed.
    fn add_venv(&mut self, host: &Host, venv: &Path) {
        self.add_recognised(host, &venv.join("bin"));
        self.site_packages
            .extend(python_libraries(venv).iter().map(|library| library.join("site-packages")));
        let settings = fs::read_to_string(venv.join("pyvenv.cfg")).unwrap_or_default();
        let home = settings
            .lines()
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim() == "home");
        if let Some((_, folder)) = home {
            self.add_recognised(host, Path::new(folder.trim()));
        }
        if let Some(python) = resolve(&venv.join("bin/python"))
            && let Some(folder) = python.real.parent()
            && (is_system(folder) || self.add_recognised(host, folder))
        {
            self.add_links(python.links);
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
        // These have a prefix's layout, and the user's private files too.
        if host.holds_home(root) || root.ends_with(".local") {
            return false;
        }
        let has = |name: &str| root.join(name).exists();
        let libraries = python_libraries(root);
        let parts: &[&str] = if real.ends_with("shims") && (has("versions") || has("installs")) {
            self.add_manager(root);
            &MANAGER_PARTS
        } else if !real.ends_with("bin") {
            return false;
        } else if has("VERSION") && has("pkg/tool") {
            &["bin", "pkg", "src", "lib", "api", "misc", "VERSION", "go.env"]
        } else if PREFIX_MARKS.iter().any(|mark| has(mark))
            || libraries.iter().any(|library| library.join("os.py").exists())
        {
            &PREFIX_PARTS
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
            self.hidden.extend(
                CREDENTIALS.iter().map(|name| version.join(name)).filter(|file| file.is_file()),
            );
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
