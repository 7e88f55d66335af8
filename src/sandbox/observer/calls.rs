//! The system calls that are observed, and how to read what each asks for.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, IoSliceMut};
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use libc::{c_long, seccomp_data, seccomp_notif, sock_filter};
use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use super::Depth;

/// Paths are absolute, as the sandbox names them.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Run(PathBuf),
    Read(PathBuf),
    Write(PathBuf, Change),
    Connect(SocketAddr),
    ConnectTo(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Makes a name that must be new.
    Add,
    /// The same, in the way of `mkstemp`.
    AddTemporary,
    /// Alters a file that must be there.
    Alter,
    AlterOrAdd,
}

/// Which argument is a path. `At` is a folder's descriptor, and the path is the next argument.
#[derive(Clone, Copy)]
enum Place {
    Plain(usize),
    At(usize),
}

#[derive(Clone, Copy)]
enum Shape {
    Run(Place),
    /// The flags and the mode are the two arguments after the path.
    Open(Place),
    /// `openat2`, whose flags and mode are in memory.
    OpenHow,
    Write(Place, Change),
    Connect,
    Lookup(Place),
}

use {Change::*, Place::*, Shape::*};

const CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_openat, Open(At(0))),
    (libc::SYS_openat2, OpenHow),
    (libc::SYS_execve, Run(Plain(0))),
    (libc::SYS_execveat, Run(At(0))),
    (libc::SYS_connect, Connect),
    (libc::SYS_mkdirat, Write(At(0), Add)),
    (libc::SYS_mknodat, Write(At(0), Add)),
    (libc::SYS_symlinkat, Write(At(1), Add)),
    (libc::SYS_linkat, Write(At(2), Add)),
    (libc::SYS_newfstatat, Lookup(At(0))),
    (libc::SYS_statx, Lookup(At(0))),
    (libc::SYS_faccessat, Lookup(At(0))),
    (libc::SYS_faccessat2, Lookup(At(0))),
    (libc::SYS_readlinkat, Lookup(At(0))),
    (libc::SYS_chdir, Lookup(Plain(0))),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_open, Open(Plain(0))),
    (libc::SYS_creat, Write(Plain(0), AlterOrAdd)),
    (libc::SYS_mkdir, Write(Plain(0), Add)),
    (libc::SYS_mknod, Write(Plain(0), Add)),
    (libc::SYS_symlink, Write(Plain(1), Add)),
    (libc::SYS_link, Write(Plain(1), Add)),
    (libc::SYS_stat, Lookup(Plain(0))),
    (libc::SYS_lstat, Lookup(Plain(0))),
    (libc::SYS_access, Lookup(Plain(0))),
    (libc::SYS_readlink, Lookup(Plain(0))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Shape)] = &[];

/// These change a file that is there. Only [`Depth::Effects`] holds them, and it needs no path.
const ALTERATIONS: &[c_long] = &[
    libc::SYS_unlinkat,
    libc::SYS_renameat2,
    libc::SYS_fchmodat,
    libc::SYS_fchownat,
    libc::SYS_truncate,
    RENAMEAT,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_rename,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
];
/// The `libc` crate lacks its name on some targets.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// The filter need not check the architecture: the one that kills a foreign call outranks it.
///
/// A signal that comes before the observer has taken a held call can make it fail with `EINTR`.
/// Programs expect that of `open` and `connect`, but not of `mkdir`, `stat` or `opendir`: a shell's
/// glob then matches nothing. So those are held only in a run whose results do not count.
/// [`Depth::Effects`] holds `mkdir` and its like too, where a failure can only cost evidence.
pub fn filter(depth: Depth) -> Vec<sock_filter> {
    let op = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset as u32);
    let [hold, allow] = [libc::SECCOMP_RET_USER_NOTIF, libc::SECCOMP_RET_ALLOW]
        .map(|action| op(libc::BPF_RET, 0, action));
    let mut filter = vec![load(offset_of!(seccomp_data, nr))];
    let by_flags = |place: &Place, flags: i32, [if_any, if_none]: [sock_filter; 2]| {
        // Both architectures are little-endian, so the flags are the argument's first word.
        let word = offset_of!(seccomp_data, args) + (place.of_the_path() + 1) * size_of::<u64>();
        let has_any = op(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, 1, flags as u32);
        vec![load(word), has_any, if_any, if_none]
    };
    let rules = CALLS.iter().chain(OLDER_CALLS).filter_map(|(number, shape)| {
        let rule = match (depth, shape) {
            (Depth::Lookups, _) | (_, Run(_) | Connect | Write(_, AlterOrAdd)) => vec![hold],
            (Depth::Effects, Write(..)) => vec![hold],
            (Depth::Effects, Open(place)) => {
                by_flags(place, libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC, [hold, allow])
            }
            (Depth::Uses, Open(place)) => by_flags(place, libc::O_DIRECTORY, [allow, hold]),
            _ => return None,
        };
        Some((number, rule))
    });
    let alterations = ALTERATIONS.iter().filter(|_| depth == Depth::Effects);
    for (number, rule) in rules.chain(alterations.map(|number| (number, vec![hold]))) {
        let is_it = libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K;
        filter.push(op(is_it, rule.len() as u8, *number as u32));
        filter.extend(rule);
    }
    filter.push(allow);
    filter
}

fn shape(call: &seccomp_notif) -> Option<Shape> {
    let number = c_long::from(call.data.nr);
    CALLS.iter().chain(OLDER_CALLS).find(|(known, _)| *known == number).map(|(_, shape)| *shape)
}

/// Whether the caller is still a fork of init, which only root may look into, executing the command.
pub fn is_the_launch(call: &seccomp_notif) -> bool {
    let program = |process: &str| {
        fs::metadata(format!("/proc/{process}/exe")).ok().map(|file| (file.dev(), file.ino()))
    };
    matches!(shape(call), Some(Run(_)))
        && program(&call.pid.to_string()).is_none_or(|own| Some(own) == program("self"))
}

/// `None` for a call that names nothing, or that the kernel will find malformed. An error
/// means that the host does not let the launcher look into the caller.
pub fn read(call: &seccomp_notif) -> io::Result<Option<Request>> {
    let forbidden = [libc::EPERM, libc::EACCES, libc::ENOSYS].map(Some);
    match shape(call).map(|shape| Caller(call).request(shape)).transpose() {
        Err(error) if forbidden.contains(&error.raw_os_error()) => Err(error),
        read => Ok(read.ok().flatten()),
    }
}

struct Caller<'a>(&'a seccomp_notif);

impl Caller<'_> {
    fn request(&self, shape: Shape) -> io::Result<Request> {
        let arguments = self.0.data.args;
        Ok(match shape {
            Run(place) => Request::Run(self.path(place)?),
            Lookup(place) => Request::Read(self.path(place)?),
            Write(place, change) => Request::Write(self.path(place)?, change),
            Open(place) => {
                let flags = place.of_the_path() + 1;
                opening(self.path(place)?, arguments[flags], arguments[flags + 1])
            }
            OpenHow => {
                let mut how = [[0; 8]; 2];
                self.copy(arguments[2], how.as_flattened_mut())?;
                let [flags, mode] = how.map(u64::from_ne_bytes);
                opening(self.path(At(0))?, flags, mode)
            }
            Connect => {
                let mut bytes = [0; size_of::<libc::sockaddr_un>()];
                let length = bytes.len().min(arguments[2] as u32 as usize);
                self.copy(arguments[1], &mut bytes[..length])?;
                match connecting(&bytes[..length]).ok_or(Errno::EAFNOSUPPORT)? {
                    Request::ConnectTo(path) => {
                        Request::ConnectTo(self.absolute(libc::AT_FDCWD, path)?)
                    }
                    request => request,
                }
            }
        })
    }

    fn path(&self, place: Place) -> io::Result<PathBuf> {
        let folder = match place {
            Plain(_) => libc::AT_FDCWD,
            At(index) => self.0.data.args[index] as i32,
        };
        self.absolute(folder, self.text(self.0.data.args[place.of_the_path()])?.into())
    }

    fn absolute(&self, folder: i32, path: PathBuf) -> io::Result<PathBuf> {
        if path.is_absolute() {
            return Ok(path);
        }
        let link = match folder {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.0.pid),
            folder => format!("/proc/{}/fd/{folder}", self.0.pid),
        };
        Ok(fs::read_link(link)?.join(path))
    }

    /// A C string that is not empty. No piece crosses a page, since the next may not be mapped.
    fn text(&self, address: u64) -> io::Result<OsString> {
        const PIECE: usize = 512;
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let (mut piece, next) = ([0; PIECE], address.wrapping_add(text.len() as u64));
            let piece = &mut piece[next as usize % PIECE..];
            self.copy(next, piece)?;
            match std::ffi::CStr::from_bytes_until_nul(piece) {
                Ok(end) if end.is_empty() && text.is_empty() => return Err(Errno::ENOENT.into()),
                Ok(end) => {
                    text.extend_from_slice(end.to_bytes());
                    return Ok(OsString::from_vec(text));
                }
                Err(_) => text.extend_from_slice(piece),
            }
        }
        Err(Errno::ENAMETOOLONG.into())
    }

    fn copy(&self, address: u64, into: &mut [u8]) -> io::Result<()> {
        let remote = RemoteIoVec { base: address as usize, len: into.len() };
        let process = Pid::from_raw(self.0.pid as i32);
        let copied = process_vm_readv(process, &mut [IoSliceMut::new(into)], &[remote])?;
        if copied == remote.len { Ok(()) } else { Err(Errno::EFAULT.into()) }
    }
}

impl Place {
    fn of_the_path(self) -> usize {
        match self {
            Plain(index) => index,
            At(index) => index + 1,
        }
    }
}

fn opening(path: PathBuf, flags: u64, mode: u64) -> Request {
    let has = |wanted: i32| flags as i32 & wanted == wanted;
    let writes = flags as i32 & (libc::O_ACCMODE | libc::O_TRUNC) != 0;
    let change = match (has(libc::O_CREAT), has(libc::O_EXCL)) {
        _ if has(libc::O_PATH) => return Request::Read(path),
        (true, true) if mode & 0o777 == 0o600 => AddTemporary,
        (true, true) => Add,
        (true, false) if writes => AlterOrAdd,
        (true, false) => Add,
        (false, _) if writes => Alter,
        (false, _) => return Request::Read(path),
    };
    Request::Write(path, change)
}

/// Reads a `sockaddr`.
fn connecting(bytes: &[u8]) -> Option<Request> {
    let (family, rest) = bytes.split_first_chunk()?;
    let address = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?),
        libc::AF_UNIX => {
            // An abstract name starts with a zero, and belongs to the sandbox's own network.
            let name = rest.split(|byte| *byte == 0).next().filter(|name| !name.is_empty())?;
            return Some(Request::ConnectTo(OsStr::from_bytes(name).into()));
        }
        _ => return None,
    };
    let port = u16::from_be_bytes(*rest.first_chunk()?);
    Some(Request::Connect(SocketAddr::new(address.to_canonical(), port)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sockaddr(family: i32, rest: &[&[u8]]) -> Option<Request> {
        connecting(&[&(family as u16).to_ne_bytes()[..], &rest.concat()].concat())
    }

    #[test]
    fn an_address_is_read_in_each_family() {
        let mapped = std::net::Ipv4Addr::new(192, 0, 2, 1).to_ipv6_mapped().octets();
        let expected = Some(Request::Connect("192.0.2.1:443".parse().unwrap()));
        assert_eq!(sockaddr(libc::AF_INET, &[&[1, 187], &[192, 0, 2, 1]]), expected);
        assert_eq!(sockaddr(libc::AF_INET6, &[&[1, 187], &[0; 4], &mapped]), expected);
        assert_eq!(sockaddr(libc::AF_UNIX, &[b"/a\0b"]), Some(Request::ConnectTo("/a".into())));
        assert_eq!(sockaddr(libc::AF_UNIX, &[b"\0abstract"]), None);
    }

    proptest! {
        #![proptest_config(crate::text::seeded())]
        #[test]
        fn an_address_that_is_cut_short_is_none(rest in prop::collection::vec(any::<u8>(), 0..22)) {
            prop_assert_eq!(sockaddr(libc::AF_INET6, &[&rest]), None);
            prop_assert_eq!(sockaddr(libc::AF_INET, &[&rest]).is_some(), rest.len() >= 6);
        }
    }
}
