//! The logs of a run's sandboxes, and what was seen and enforced in them.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fs_err::{self as fs, File};

use super::{Gauge, Meter, Role};
use crate::judge::ports::PortsUsed;
use crate::sandbox::{Enforced, Observer, Sighting, Watch};
use crate::text::secrets;

const MOST_SIGHTINGS: usize = 10_000;

/// Where a run's sandboxes leave their output, and which protections held in them.
pub struct Logbook {
    pub folder: PathBuf,
    /// There is one only if a person is watching.
    pub meter: Option<Arc<Meter>>,
    numbering: Mutex<()>,
    pub(super) protections: OnceLock<Enforced>,
    pub(super) watch: Option<Watch>,
    sightings: Mutex<BTreeSet<Sighting>>,
    ports: Mutex<PortsUsed>,
    /// Some test run connected to a server of its own sandbox.
    pub(super) has_used_a_server: AtomicBool,
}

/// One sandbox's output. Results are read from it, so it is written as it comes. Where there are
/// secrets that is to a file with no name, and the record gets a blanked copy when this is dropped.
pub struct Log {
    file: File,
    copy_to: Option<PathBuf>,
}

impl Log {
    pub fn writer(&self) -> io::Result<std::fs::File> {
        self.file.file().try_clone()
    }

    /// The output so far, without escape sequences.
    pub fn text(&self) -> io::Result<String> {
        Ok(super::workbench::plain_text(&fs::read(self.path())?))
    }

    /// Where the exact output can be read, for as long as this lives.
    pub(super) fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.file.as_raw_fd()).into()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some(path) = &self.copy_to {
            // A log that cannot be kept is no reason to lose the verdict.
            let _ =
                fs::read(self.path()).and_then(|exact| fs::write(path, secrets::blanked(&exact)));
        }
    }
}

impl Logbook {
    pub fn new(folder: PathBuf) -> Self {
        let (numbering, protections, sightings, ports, has_used_a_server) = Default::default();
        Self {
            folder,
            meter: None,
            numbering,
            protections,
            watch: None,
            sightings,
            ports,
            has_used_a_server,
        }
    }

    /// Its sandboxes are observed.
    pub fn observing(folder: PathBuf, watch: Watch) -> Self {
        Self { watch: Some(watch), ..Self::new(folder) }
    }

    pub fn gauge<'a>(&'a self, label: &'a str) -> Option<Gauge<'a>> {
        self.meter.as_ref().map(|meter| meter.gauge(label))
    }

    pub(super) fn note(&self, observer: &Observer) {
        let mut seen = self.sightings.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MOST_SIGHTINGS.saturating_sub(seen.len());
        seen.extend(observer.news().take(room));
    }

    /// Notes the forwarded ports that a sandbox connected to.
    pub fn note_ports(&self, role: Role, ports: &BTreeSet<u16>) {
        let used = &mut *self.ports.lock().unwrap_or_else(PoisonError::into_inner);
        if role == Role::Agent { &mut used.by_agent } else { &mut used.by_tests }.extend(ports);
    }

    pub fn ports_used(&self) -> PortsUsed {
        self.ports.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether the tests have connected to a service: one that the gate started, or a forwarded port.
    pub fn tests_use_a_service(&self) -> bool {
        self.has_used_a_server.load(Ordering::Relaxed) || !self.ports_used().by_tests.is_empty()
    }

    pub fn sightings(self) -> BTreeSet<Sighting> {
        self.sightings.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next log. The numbers keep them in order.
    pub fn create(&self, label: &str) -> io::Result<Log> {
        let _turn = self.numbering.lock().unwrap_or_else(PoisonError::into_inner);
        let name = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let path = self.folder.join(format!("{:02}-{name}.log", self.logs()?.len() + 1));
        let (file, copy_to) = (File::create(&path)?, secrets::any().then_some(path));
        if let Some(path) = &copy_to {
            fs::remove_file(path)?;
            File::create(path)?;
        }
        Ok(Log { file, copy_to })
    }

    pub fn logs(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect()
    }

    pub fn protections(&self) -> Option<&Enforced> {
        self.protections.get()
    }
}
