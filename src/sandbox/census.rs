//! Init's count of the sandbox's processes and memory. It needs no cgroup.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Breach, Plan, Source};

pub fn breach(plan: &Plan) -> Option<Breach> {
    let limits = plan.limits;
    let is_other_process = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str()?.parse::<u32>().ok())
            .is_some_and(|pid| pid > 1)
    };
    let processes = entries(Path::new("/proc")).filter(is_other_process);
    let (mut threads, mut resident) = (0, Vec::new());
    for process in processes {
        let status = read(&process.join("status"));
        threads += field(&status, "Threads:").unwrap_or(1);
        if threads > limits.processes {
            return Some(Breach::Processes(limits.processes));
        }
        let kibibytes: u64 = ["RssAnon:", "RssShmem:", "VmSwap:"]
            .iter()
            .filter_map(|name| field(&status, name))
            .sum();
        resident.push((process, kibibytes << 10));
    }
    let in_files = in_memory_folders(plan)
        + in_shared_segments()
        + in_anonymous_files(resident.iter().map(|(process, _)| process));
    let is_over = |in_processes: u64| in_files + in_processes > limits.memory.0;
    // Forked processes share pages, so the cheap sum is too high. The exact one is slow.
    let exact = || resident.iter().map(|(process, most)| own_share(process).unwrap_or(*most)).sum();
    (is_over(resident.iter().map(|(_, most)| most).sum()) && is_over(exact()))
        .then_some(Breach::Memory(limits.memory))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A process chooses its own name, which need not be UTF-8.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

fn own_share(process: &Path) -> Option<u64> {
    let shares = read(&process.join("smaps_rollup"));
    ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]
        .iter()
        .map(|name| Some(field(&shares, name)? << 10))
        .sum()
}

fn in_memory_folders(plan: &Plan) -> u64 {
    let folders = plan.mounts.iter().filter(|mount| matches!(mount.source, Source::Memory { .. }));
    let found = folders
        .filter_map(|mount| rustix::fs::statfs(&mount.at).ok())
        .filter(|found| found.f_type == libc::TMPFS_MAGIC);
    found.map(|found| (found.f_blocks - found.f_bfree) * found.f_bsize as u64).sum()
}

/// System V segments that no process has attached.
fn in_shared_segments() -> u64 {
    let unattached = |line: &str| {
        let columns: Vec<&str> = line.split_whitespace().collect();
        columns.get(14)?.parse::<u64>().ok().filter(|_| columns[6] == "0")
    };
    read(Path::new("/proc/sysvipc/shm")).lines().filter_map(unattached).sum()
}

/// Files from `memfd_create`, each counted once.
fn in_anonymous_files<'a>(processes: impl Iterator<Item = &'a PathBuf>) -> u64 {
    let descriptors = processes.flat_map(|process| entries(&process.join("fd")));
    let anonymous = descriptors.filter(|link| {
        fs::read_link(link)
            .is_ok_and(|target| target.as_os_str().as_encoded_bytes().starts_with(b"/memfd:"))
    });
    let sizes: std::collections::HashMap<u64, u64> = anonymous
        .filter_map(|link| fs::metadata(link).ok())
        .map(|found| (found.ino(), found.blocks() * 512))
        .collect();
    sizes.values().sum()
}
