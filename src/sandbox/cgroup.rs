//! Exact limits on memory and processes, where invigil has been delegated a cgroup v2 subtree.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{Breach, Limits};

const HIERARCHY: &str = "/sys/fs/cgroup";
const CONTROLLERS: [&str; 2] = ["memory", "pids"];
/// The keeper and init, which are not the command's.
const OWN_PROCESSES: u64 = 2;

pub struct Cgroup {
    folder: PathBuf,
    limits: Limits,
}

/// The cgroup that invigil started in, if it may make children there with both controllers.
fn delegated() -> Option<PathBuf> {
    let own = fs::read_to_string("/proc/self/cgroup").ok()?;
    let folder = Path::new(HIERARCHY).join(own.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let lists_both = |name: &str| {
        fs::read_to_string(folder.join(name))
            .is_ok_and(|text| CONTROLLERS.iter().all(|controller| text.contains(controller)))
    };
    // Root can write to any cgroup, so for root only the service manager's mark counts.
    let is_marked = ["user.delegate", "trusted.delegate"]
        .iter()
        .any(|name| rustix::fs::getxattr(&folder, *name, &mut [0; 1][..]).is_ok());
    let user = nix::unistd::geteuid();
    let is_own = !user.is_root() && fs::metadata(&folder).ok()?.uid() == user.as_raw();
    // A cgroup can hold processes or share out controllers, not both. Only invigil itself is moved.
    let is_alone = fs::read_to_string(folder.join("cgroup.procs")).ok()?.trim()
        == std::process::id().to_string();
    if !(is_marked || is_own) || !lists_both("cgroup.controllers") || !is_alone {
        return None;
    }
    let launcher = folder.join("invigil");
    fs::create_dir_all(&launcher)
        .and_then(|()| fs::write(launcher.join("cgroup.procs"), "0"))
        .ok()?;
    fs::write(folder.join("cgroup.subtree_control"), "+memory +pids").ok()?;
    Some(folder)
}

static PARENT: LazyLock<Option<PathBuf>> = LazyLock::new(delegated);

/// It takes being alone in the cgroup, so a launcher that will have other processes running when
/// its first sandbox starts must call this before them.
pub fn claim_cgroup() {
    LazyLock::force(&PARENT);
}

impl Cgroup {
    /// Must come before the keeper is started.
    pub fn create(limits: Limits) -> Option<Self> {
        let folder = PARENT.as_ref()?.join(format!("sandbox-{}", crate::text::random_hex(4).ok()?));
        fs::create_dir(&folder).ok()?;
        let group = Self { folder, limits };
        group.set("memory.max", limits.memory.0)?;
        group.set("pids.max", limits.processes + OWN_PROCESSES)?;
        // Absent on a host without swap.
        group.set("memory.swap.max", 0);
        Some(group)
    }

    fn set(&self, name: &str, value: u64) -> Option<()> {
        fs::write(self.folder.join(name), value.to_string()).ok()
    }

    pub fn admit(self, process: u32) -> Option<Self> {
        self.set("cgroup.procs", process.into()).map(|()| self)
    }

    pub fn breach(&self) -> Option<Breach> {
        let happened = |file: &str, event: &str| {
            let events = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            events.lines().any(|line| {
                line.split_once(' ').is_some_and(|(name, count)| name == event && count != "0")
            })
        };
        let memory = happened("memory.events", "oom").then_some(Breach::Memory(self.limits.memory));
        memory.or_else(|| {
            happened("pids.events", "max").then_some(Breach::Processes(self.limits.processes))
        })
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}
