//! Named pipes between the launcher and a sandbox. What has gone through one cannot be taken back.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{self as fs, File};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;

use crate::sandbox::{Mount, Source};
use crate::threads::joined;
use crate::workspace::Scratch;

/// The launcher holds both ends, so that opening one never blocks and closing one ends nothing.
struct Pipe {
    path: PathBuf,
    file: File,
}

impl Pipe {
    /// `mode` is what the sandbox's user may do with it.
    fn new(scratch: &Scratch, mode: u32) -> io::Result<Self> {
        let path = scratch.path("pipe");
        nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let mut options = fs::OpenOptions::new();
        let file = options.read(true).write(true).custom_flags(libc::O_NONBLOCK).open(&path)?;
        fs::set_permissions(&path, PermissionsExt::from_mode(mode))?;
        scratch.give(&path)?;
        Ok(Self { path, file })
    }

    fn await_ready(&self, flags: PollFlags, longest: Duration) -> io::Result<()> {
        let timeout = PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.file.as_fd(), flags)], timeout) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// A way out of a sandbox, which can write to it but not read from it. Writes of up to 4,096 bytes
/// stay whole, however many processes share it.
pub struct Outlet(Pipe);

impl Outlet {
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        Pipe::new(scratch, 0o200).map(Self)
    }

    pub fn mount(&self, at: impl Into<PathBuf>) -> Mount {
        Mount::new(at, Source::Pipe(self.0.path.clone()))
    }

    /// What has been written, after waiting this long for anything to be. Empty if nothing has.
    pub fn read(&self, longest: Duration) -> io::Result<Vec<u8>> {
        self.0.await_ready(PollFlags::POLLIN, longest)?;
        self.take()
    }

    fn take(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; 64 << 10];
        match self.0.file.file().read(&mut bytes) {
            Ok(count) => bytes.truncate(count),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => bytes.clear(),
            Err(error) => return Err(error),
        }
        Ok(bytes)
    }

    /// Does `work`, and returns all that was written meanwhile: `None` if that is over `most` bytes.
    pub fn collect_during<T>(
        &self,
        most: usize,
        work: impl FnOnce(&Collected) -> T,
    ) -> io::Result<(T, Option<Vec<u8>>)> {
        let ((is_over, going), all) = (io::pipe()?, Collected(Mutex::new(Some(Vec::new()))));
        thread::scope(|scope| {
            let reader = scope.spawn(|| self.collect(most, &is_over, &all));
            let done = work(&all);
            drop(going);
            joined(reader)?;
            Ok((done, all.bytes().take()))
        })
    }

    fn collect(&self, most: usize, is_over: &io::PipeReader, all: &Collected) -> io::Result<()> {
        loop {
            let ends = [is_over.as_fd(), self.0.file.as_fd()];
            let mut watched = ends.map(|end| PollFd::new(end, PollFlags::POLLIN));
            match poll(&mut watched, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                polled => polled?,
            };
            let bytes = self.take()?;
            if bytes.is_empty() && watched[0].any() != Some(false) {
                return Ok(());
            }
            // Past the limit it is still drained, so that the writer does not hang.
            let mut all = all.bytes();
            all.take_if(|all| all.len() + bytes.len() > most);
            all.iter_mut().for_each(|all| all.extend(&bytes));
        }
    }
}

/// What has come through an [`Outlet`] so far.
pub struct Collected(Mutex<Option<Vec<u8>>>);

impl Collected {
    fn bytes(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without a line that is still being written.
    pub fn whole_lines(&self) -> Option<Vec<u8>> {
        let all = self.bytes();
        let all = all.as_deref()?;
        Some(all[..memchr::memrchr(b'\n', all)? + 1].into())
    }
}

/// A way into a sandbox, which can read from it.
pub struct Inlet(Pipe);

impl Inlet {
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        Pipe::new(scratch, 0o400).map(Self)
    }

    pub fn mount(&self, at: impl Into<PathBuf>) -> Mount {
        Mount::private(at, &self.0.path, false)
    }

    /// Takes back whatever the sandbox has not read yet.
    pub fn discard(&self) {
        while self.0.file.file().read(&mut [0; 4096]).is_ok_and(|count| count > 0) {}
    }

    /// Fails with `TimedOut` if the sandbox has not made room for all of it by then.
    pub fn send(&self, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.0.file.file().write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let left = deadline.checked_duration_since(Instant::now());
                    self.0.await_ready(PollFlags::POLLOUT, left.ok_or(io::ErrorKind::TimedOut)?)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
