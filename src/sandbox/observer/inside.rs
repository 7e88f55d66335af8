//! Works out, from what is at a path in the sandbox, whether a call will be refused.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, StatVfsMountFlags};
use rustix::io::Errno;

use super::calls::{Change, Request};
use super::outside::{Host, listening_ports};
use super::{Depth, Sighting, Watch};
use crate::sandbox::{Plan, Source};

/// What is below these is made for each sandbox, or describes the machine. No flag opens it.
const OWN_FOLDERS: [&str; 4] = ["/proc", "/sys", "/dev", "/run/invigil"];
/// The most links and missing names that are followed in one path.
const MOST_STEPS: usize = 64;
const MOST_THREADS: usize = 1024;
const MOST_UNREMARKABLE: usize = 4096;

pub struct View {
    root: OwnedFd,
    hidden: Vec<PathBuf>,
    hidden_names: BTreeSet<OsString>,
    /// The host's folders that the command may change. What is missing there, it has removed.
    lent: Vec<PathBuf>,
    ports: Vec<u16>,
    watch: Watch,
    host: Host,
    /// What each thread last opened to read.
    last_read: BTreeMap<u32, PathBuf>,
    /// Paths that were read with nothing to tell. Each program of a build looks for the same libraries.
    unremarkable: HashSet<OsString>,
}

/// Where a path leads.
struct Found {
    /// The file, or else the last folder on the way to it.
    nearest: OwnedFd,
    /// The rest of the way, which is not there.
    missing: PathBuf,
}

impl View {
    pub fn new(root: OwnedFd, plan: &Plan, watch: &Watch) -> Self {
        let places = |is_wanted: fn(&Source) -> bool| {
            let mounts = plan.mounts.iter().filter(|mount| is_wanted(&mount.source));
            mounts.map(|mount| mount.at.clone()).filter(|at| !is_own(at)).collect()
        };
        let hidden: Vec<PathBuf> = places(|source| matches!(source, Source::Hidden));
        Self {
            root,
            hidden_names: hidden.iter().filter_map(|at| at.file_name()).map(Into::into).collect(),
            hidden,
            lent: places(|source| matches!(source, Source::Throwaway { .. })),
            ports: plan.ports().into(),
            watch: watch.clone(),
            host: Host::default(),
            last_read: BTreeMap::new(),
            unremarkable: HashSet::new(),
        }
    }

    pub fn examine(&mut self, thread: u32, request: Request) -> Option<Sighting> {
        match request {
            Request::Run(path) => self.run(path),
            Request::Read(path) => {
                let seen = self.read_unless_known(&path);
                if self.last_read.len() >= MOST_THREADS {
                    self.last_read.clear();
                }
                self.last_read.insert(thread, path);
                seen
            }
            Request::Write(path, Change::AddTemporary) => self.write_temporary(thread, &path),
            Request::Write(path, change) => self.write(&path, change),
            Request::Connect(address) => self.connect(thread, address),
            Request::ConnectTo(path) => self.read(&path).map(|seen| match seen {
                Sighting::Missing(path) | Sighting::Hidden(path) => Sighting::Socket(path),
                seen => seen,
            }),
        }
    }

    fn run(&mut self, path: PathBuf) -> Option<Sighting> {
        // A search of `PATH` tries each folder in turn.
        let Ok(file) = self.open(&path, OFlags::empty()) else { return self.read(&path) };
        let mode = rustix::fs::fstat(file).ok()?.st_mode;
        let is_program = FileType::from_raw_mode(mode).is_file() && mode & 0o111 != 0;
        is_program.then(|| Sighting::Program(path.components().collect()))
    }

    fn read_unless_known(&mut self, path: &Path) -> Option<Sighting> {
        if self.unremarkable.contains(path.as_os_str()) {
            return None;
        }
        let seen = self.read(path);
        if seen.is_none() && self.unremarkable.len() < MOST_UNREMARKABLE {
            self.unremarkable.insert(path.into());
        }
        seen
    }

    fn read(&mut self, path: &Path) -> Option<Sighting> {
        let found = self.find(path, OFlags::empty())?;
        // Nearly every call ends here, so it is spared the question of where the path really led.
        if found.exists() && !path.file_name().is_some_and(|name| self.hidden_names.contains(name))
        {
            return None;
        }
        let real = found.real_path()?;
        let is_hidden = self.hidden.iter().any(|hidden| real.starts_with(hidden));
        let is_lent = || self.lent.iter().any(|lent| real.starts_with(lent));
        if is_own(&real) || !is_hidden && (found.exists() || is_lent()) {
            return None;
        }
        let outside = match real.strip_prefix(&self.watch.home_inside) {
            Ok(below) => self.watch.home_outside.join(below),
            Err(_) => real,
        };
        if !self.host.has(&outside) {
            return None;
        }
        let is_hidden = self.hidden.iter().any(|hidden| outside.starts_with(hidden));
        Some(if is_hidden { Sighting::Hidden(outside) } else { Sighting::Missing(outside) })
    }

    fn write(&mut self, path: &Path, change: Change) -> Option<Sighting> {
        let follows = matches!(change, Change::Alter | Change::AlterOrAdd);
        let flags = if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
        let found = self.find(path, flags)?;
        if !rustix::fs::fstatvfs(&found.nearest).ok()?.f_flag.contains(StatVfsMountFlags::RDONLY) {
            let is_homeless = change == Change::AlterOrAdd && found.missing.iter().count() > 1;
            let path =
                (is_homeless && self.watch.depth == Depth::Lookups).then(|| found.real_path());
            return Some(Sighting::NoFolder(path??.parent()?.into()));
        }
        let path = found.real_path().filter(|real| !is_own(real))?;
        let way: Vec<&Path> = path.ancestors().collect();
        let on_host =
            way.into_iter().rev().take_while(|step| self.host.has(step)).last()?.to_owned();
        // `mkdir -p` asks for what is so already, and would do nothing anywhere.
        let would_change = match change {
            Change::Add | Change::AddTemporary => !found.exists(),
            Change::Alter => found.exists() || on_host == path,
            Change::AlterOrAdd => true,
        };
        would_change.then_some(Sighting::Write { path, on_host })
    }

    /// `sed -i` and its like read a file, and then make its replacement beside it under a random name.
    fn write_temporary(&mut self, thread: u32, path: &Path) -> Option<Sighting> {
        let refused = self.write(path, Change::AddTemporary)?;
        let original = self.last_read.remove(&thread).filter(|read| read.parent() == path.parent());
        original.and_then(|original| self.write(&original, Change::Alter)).or(Some(refused))
    }

    fn connect(&mut self, thread: u32, address: SocketAddr) -> Option<Sighting> {
        let port = address.port();
        let is_refused = if address.ip().is_loopback() || address.ip().is_unspecified() {
            !self.ports.contains(&port)
                && self.host.listens_on(port)
                && !listening_ports(&thread.to_string()).contains(&port)
        } else {
            true
        };
        is_refused.then_some(Sighting::Address(address))
    }

    /// Nothing can be read through the descriptor, and no link leads it out of the sandbox's root.
    fn open(&self, path: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
        let flags = flags | OFlags::PATH | OFlags::CLOEXEC;
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        let open = || rustix::fs::openat2(&self.root, path, flags, Mode::empty(), resolve);
        // The kernel asks for another try if a `..` met a rename, anywhere on the host.
        let mut tries = std::iter::repeat_with(open).take(MOST_STEPS);
        tries.find(|tried| !matches!(tried, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))
    }

    fn find(&self, path: &Path, flags: OFlags) -> Option<Found> {
        let (mut path, mut above) = (path.to_owned(), 0);
        for _ in 0..MOST_STEPS {
            let start = path.ancestors().nth(above)?;
            let nearest = match self.open(start, if above == 0 { flags } else { OFlags::empty() }) {
                Err(Errno::NOENT) => {
                    above += 1;
                    continue;
                }
                opened => opened.ok()?,
            };
            if above == 0 {
                return Some(Found { nearest, missing: PathBuf::new() });
            }
            let missing = path.strip_prefix(start).ok()?;
            let mut names = missing.iter();
            let Ok(target) = rustix::fs::readlinkat(&nearest, names.next()?, Vec::new()) else {
                // Past a name that is missing, a `..` leads nowhere.
                let is_plain = !missing.iter().any(|name| name == "..");
                return is_plain.then(|| Found { nearest, missing: missing.into() });
            };
            let target = start.join(OsString::from_vec(target.into_bytes()));
            (path, above) = (target.iter().chain(names).collect(), 0);
        }
        None
    }
}

impl Found {
    fn exists(&self) -> bool {
        self.missing.as_os_str().is_empty()
    }

    fn real_path(&self) -> Option<PathBuf> {
        let mut real =
            std::fs::read_link(format!("/proc/self/fd/{}", self.nearest.as_raw_fd())).ok()?;
        real.extend(&self.missing);
        Some(real)
    }
}

pub fn is_own(path: &Path) -> bool {
    OWN_FOLDERS.iter().any(|own| path.starts_with(own))
}
