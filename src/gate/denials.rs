//! Says what a refused access was aimed at, and which flag would allow it.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use super::pin::Base;
use crate::confine::HOME;
use crate::judge::account::{Action, Denial, TargetKind};
use crate::policy::{Class, Mode, is_tool_cache};
use crate::sandbox::{Depth, Sighting, Watch};
use crate::text::{Untrusted, shown};
use crate::{ecosystem, gateway};

/// The starts of the names in `/etc` that shells, git, TLS and the C library look for unasked.
const SYSTEM_SETTINGS: [&str; 22] = [
    "bash",
    "default",
    "environment",
    "gai.conf",
    "git",
    "gnutls",
    "host",
    "issue",
    "krb5",
    "ld.so",
    "login.defs",
    "lsb-release",
    "machine-id",
    "mtab",
    "netconfig",
    "pki",
    "profile",
    "resolv",
    "selinux",
    "ssh",
    "ssl",
    "zsh",
];
/// The hidden folders of a home that hold programs and data, where the others hold settings and keys.
const HOME_DATA: [&str; 3] = [".cache", ".local/bin", ".local/lib"];

/// Programs that cannot work without `ptrace`.
const DEBUGGERS: [&str; 11] = [
    "dlv",
    "gdb",
    "gdbserver",
    "lldb",
    "lldb-server",
    "ltrace",
    "py-spy",
    "rr",
    "rust-gdb",
    "rust-lldb",
    "strace",
];

/// Says why a debugger fails in the sandbox, if one of `programs` is one.
pub fn refused_debugger<'p>(programs: impl IntoIterator<Item = &'p Path>) -> Option<String> {
    let mut names = programs.into_iter().filter_map(Path::file_name);
    let name = names.find_map(|name| DEBUGGERS.into_iter().find(|known| name == *known))?;
    Some(format!(
        "{name} cannot trace a process here: the sandbox refuses ptrace, with which code could rewrite \
         the test runner. No flag allows it, so run a debugger outside."
    ))
}

/// The words of a command, and of any shell script among them.
pub fn words_of(command: &[OsString]) -> impl Iterator<Item = &Path> {
    let text = command.iter().filter_map(|word| word.to_str());
    text.flat_map(|text| text.split(|c: char| c.is_whitespace() || ";&|()".contains(c)))
        .map(Path::new)
}

pub fn watch(base: &Base<'_>, depth: Depth) -> Watch {
    Watch {
        depth,
        home_inside: HOME.into(),
        home_outside: base.host.home.clone(),
        effects: Default::default(),
    }
}

fn is_built(folder: &Path) -> bool {
    // Cargo knows what is stale in its `target`, which is lent unasked. Maven may not.
    ecosystem::names(|known| known.built_folders)
        .chain(["target"])
        .any(|name| folder.ends_with(name))
}

#[derive(Clone, Copy)]
pub struct Adviser<'a> {
    pub base: &'a Base<'a>,
    /// `--allow-host` would give the sandbox a proxy that it lacks. A program that has one, and
    /// connects past it, is not helped by any flag.
    pub may_get_a_proxy: bool,
}

impl Adviser<'_> {
    /// `None` if it is no refusal, as when the command misses a file that it has removed.
    pub fn denial(&self, sighting: &Sighting) -> Option<Denial> {
        let (action, (target, kind, flag)) = match sighting {
            Sighting::Program(_) | Sighting::NoFolder(_) => return None,
            Sighting::Write { path, on_host } => (Action::Write, self.write(path, on_host)),
            Sighting::Missing(path) => (Action::Read, self.missing(path)?),
            Sighting::Hidden(path) => (Action::Read, (self.named(path), self.kind(path), None)),
            Sighting::Socket(path) => (Action::Connect, (self.named(path), self.kind(path), None)),
            Sighting::Address(address) => {
                let target = Untrusted::new(address.to_string());
                (Action::Connect, (target, TargetKind::Other, self.connect_flag(*address)))
            }
        };
        Some(Denial { action, target, kind, allow_with: flag.map(Untrusted::new), count: 1 })
    }

    fn write(&self, path: &Path, on_host: &Path) -> (Untrusted, TargetKind, Option<String>) {
        let Base { policy, host, .. } = self.base;
        let below = self.in_checkout(path);
        // An interpreter tries to cache each module that it loads, each under a new name.
        let caches = below.unwrap_or(path).ancestors().filter(|above| is_tool_cache(above));
        if let Some(cache) = caches.last().filter(|cache| ecosystem::Packages::at(cache).is_none())
        {
            return (shown(cache), TargetKind::Settings, None);
        }
        let Some(below) = below else {
            return (shown(path), self.kind(path), self.flag_for("--borrow", on_host));
        };
        let class = policy.paths.class(below);
        let mut modes = [Mode::Auto, Mode::Fix, Mode::Feature].into_iter();
        let mode = modes.find(|mode| host.floor.allow_mode(*mode).is_ok());
        let is_for_the_mode = class == Class::Tests && policy.mode == Mode::Refactor;
        let is_work = !self.base.dropped().covers(below, false) || self.is_tracked(below);
        let is_protected =
            matches!(class, Class::Tests | Class::Verifier | Class::Policy | Class::HeldOut);
        let kind = if is_protected && is_work { TargetKind::Protected } else { TargetKind::Other };
        (shown(below), kind, mode.filter(|_| is_for_the_mode).map(|mode| format!("--mode {mode}")))
    }

    fn missing(&self, path: &Path) -> Option<(Untrusted, TargetKind, Option<String>)> {
        let Some(below) = self.in_checkout(path) else {
            return Some((shown(path), self.kind(path), self.flag_for("--read", path)));
        };
        if self.base.policy.paths.class(below) == Class::HeldOut {
            return Some((shown(below), TargetKind::Protected, None));
        }
        let outermost = self.outermost_untracked(below)?;
        // The sandbox has a `.git` and caches of its own.
        let is_cache = is_tool_cache(below) && ecosystem::Packages::at(outermost).is_none();
        if below.starts_with(".git") || is_cache {
            return None;
        }
        Some((shown(below), TargetKind::Other, self.borrow_flag(outermost)))
    }

    /// For a path of the checkout that the base lacks.
    pub fn borrow_flag(&self, below: &Path) -> Option<String> {
        // The checkout's build is of the base at best, so the tests would never see a patch in it.
        let is_lent = self.base.confinement.borrowed.iter().any(|item| item.path == below);
        let path = self.base.repo.root.join(below);
        self.flag_for("--borrow", &path).filter(|_| !is_built(below) && !is_lent)
    }

    /// The folder of build output that was missed, if that is what the sighting is of.
    pub fn unbuilt<'s>(&self, sighting: &'s Sighting) -> Option<&'s Path> {
        let Sighting::Missing(path) = sighting else { return None };
        let folder = self.outermost_untracked(self.in_checkout(path)?)?;
        (is_built(folder) && self.base.repo.root.join(folder).is_dir()).then_some(folder)
    }

    fn outermost_untracked<'p>(&self, below: &'p Path) -> Option<&'p Path> {
        below.ancestors().take_while(|above| !self.is_tracked(above)).last()
    }

    /// `path` is on the host.
    fn flag_for(&self, flag: &str, path: &Path) -> Option<String> {
        let Base { host, repo, confinement, .. } = self.base;
        let real = path.canonicalize().ok()?;
        let is_closed = host.floor.closes(&real)
            || confinement.toolchains.hidden.iter().any(|hidden| real.starts_with(hidden));
        let is_too_wide = host.holds_home(&real) || repo.root.starts_with(&real);
        let is_closed = is_closed || host.may_hold_credentials(path);
        let quoted = shlex::try_quote(path.to_str()?).ok()?;
        (!is_closed && !is_too_wide).then(|| format!("{flag} {quoted}"))
    }

    fn connect_flag(&self, address: SocketAddr) -> Option<String> {
        let ip = address.ip();
        self.base.host.floor.allow_host(&ip.to_string()).ok()?;
        if ip.is_loopback() || ip.is_unspecified() {
            return Some(format!("--forward-port {}", address.port()));
        }
        self.may_get_a_proxy.then(|| format!("--allow-host {}", gateway::Host::from(address)))
    }

    fn kind(&self, path: &Path) -> TargetKind {
        let Base { host, confinement, .. } = self.base;
        let starts_with = |folder: &Path, starts: &[&str]| {
            let below = path.strip_prefix(folder).ok().map(|below| below.to_string_lossy());
            below.is_some_and(|below| starts.iter().any(|start| below.starts_with(start)))
        };
        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
        // Go looks at `~/go` whatever it runs, and needs only the part that is lent.
        let holds_a_cache =
            confinement.toolchains.caches.iter().any(|cache| cache.path.starts_with(path));
        let is_settings = starts_with(Path::new("/etc"), &SYSTEM_SETTINGS)
            || starts_with(&host.home, &["."]) && !starts_with(&host.home, &HOME_DATA)
            || path.ends_with("run/nscd/socket")
            || is_in(&confinement.toolchains.homes)
            || holds_a_cache;
        let is_settings = is_settings && self.in_checkout(path).is_none();
        if is_settings { TargetKind::Settings } else { TargetKind::Other }
    }

    fn named(&self, path: &Path) -> Untrusted {
        shown(self.in_checkout(path).unwrap_or(path))
    }

    fn in_checkout<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.base.repo.root).ok()
    }

    fn is_tracked(&self, below: &Path) -> bool {
        let snapshot = &self.base.snapshot;
        below.as_os_str().is_empty() || snapshot.has_file(below) || snapshot.has_folder(below)
    }
}
