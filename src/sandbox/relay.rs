//! Carries the command's standard streams.
//!
//! The command gets pipes, never the launcher's own files or sockets: with those it could truncate
//! a log, change its mode, or reconnect a socket on the host's network.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};

use super::channel::Stream;
use super::modes::Modes;
use super::terminal::{Terminal, is_in_foreground};

const PIPE_FILE_SYSTEM: u64 = 0x5049_5045;

/// Where the command's input comes from and its output goes.
pub struct Streams {
    /// The launcher's own standard streams are the command's. Otherwise its input is empty.
    pub attached: bool,
    /// Gets a copy of all output.
    pub log: Option<File>,
}

struct Log {
    file: File,
    /// `None` once there was more output than room.
    room: Option<u64>,
    failure: Option<io::Error>,
}

impl Log {
    /// False once it is full.
    fn add(&mut self, bytes: &[u8]) -> bool {
        self.room = self.room.and_then(|room| room.checked_sub(bytes.len() as u64));
        if self.room.is_some() && self.failure.is_none() {
            self.failure = self.file.write_all(bytes).err();
        }
        self.room.is_some()
    }
}

fn locked(log: &Mutex<Option<Log>>) -> MutexGuard<'_, Option<Log>> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Relay {
    pub kinds: [Stream; 3],
    log: Arc<Mutex<Option<Log>>>,
    outputs: Vec<JoinHandle<()>>,
    /// Closing the writer stops the thread that reads input, so that it takes none of the next run's.
    stop: (Arc<PipeReader>, PipeWriter),
    terminal: Option<Terminal>,
}

impl Relay {
    /// Also returns the descriptors to pass to the sandbox.
    pub fn start(streams: Streams, most_logged: u64) -> io::Result<(Self, Vec<OwnedFd>)> {
        let (stopped, stop) = io::pipe()?;
        let mut relay = Self {
            kinds: [Stream::Null, Stream::Passed, Stream::Passed],
            log: Arc::new(Mutex::new(streams.log.map(|file| Log {
                file,
                room: Some(most_logged),
                failure: None,
            }))),
            outputs: Vec::new(),
            stop: (Arc::new(stopped), stop),
            terminal: None,
        };
        if !streams.attached {
            let output = relay.output_pipe(None)?;
            return Ok((relay, vec![output.try_clone()?, output]));
        }
        let mut passed = Vec::from_iter(relay.attach_input()?);
        let (output, error) = (own(io::stdout().as_fd())?, own(io::stderr().as_fd())?);
        let (one, two) = (output.metadata()?, error.metadata()?);
        let shared = (one.dev(), one.ino()) == (two.dev(), two.ino());
        for (number, file) in [(1, output), (2, error)] {
            match passed.last() {
                _ if file.is_terminal() => relay.kinds[number] = Stream::Terminal,
                // One pipe for both keeps their order.
                Some(output) if number == 2 && shared => passed.push(output.try_clone()?),
                _ => passed.push(relay.output_pipe(Some(file))?),
            }
        }
        Ok((relay, passed))
    }

    fn attach_input(&mut self) -> io::Result<Option<OwnedFd>> {
        let input = own(io::stdin().as_fd())?;
        if input.is_terminal() {
            self.kinds[0] = if is_in_foreground() { Stream::Terminal } else { Stream::Null };
            return Ok(None);
        }
        if input.metadata()?.rdev() == rustix::fs::makedev(1, 3) {
            return Ok(None);
        }
        self.kinds[0] = Stream::Passed;
        if rustix::fs::fstatfs(&input)?.f_type as u64 == PIPE_FILE_SYSTEM {
            // A pipe leads nowhere else, and this way what the command does not read stays in it.
            return Ok(Some(input.into()));
        }
        let (reader, writer) = io::pipe()?;
        self.feed(input, OwnedFd::from(writer).into());
        Ok(Some(reader.into()))
    }

    pub fn attach_terminal(&mut self, master: OwnedFd) -> io::Result<()> {
        let (input, output, error) = (io::stdin(), io::stdout(), io::stderr());
        let streams = [output.as_fd(), error.as_fd(), input.as_fd()];
        let user = own(streams.into_iter().find(IsTerminal::is_terminal).unwrap_or(streams[0]))?;
        let takes_keys = self.kinds[0] == Stream::Terminal;
        self.terminal = Some(Terminal::link(master.try_clone()?, user.try_clone()?, takes_keys)?);
        if takes_keys {
            self.feed(own(input.as_fd())?, master.try_clone()?.into());
        }
        self.drain(master.into(), Some(user));
        Ok(())
    }

    pub fn is_log_full(&self) -> bool {
        locked(&self.log).as_ref().is_some_and(|log| log.room.is_none())
    }

    pub fn log_failure(&self) -> Option<io::Error> {
        locked(&self.log).as_mut()?.failure.take()
    }

    pub fn terminal(&mut self) -> Option<&mut Terminal> {
        self.terminal.as_mut()
    }

    fn output_pipe(&mut self, to: Option<File>) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        self.drain(OwnedFd::from(reader).into(), to);
        Ok(writer.into())
    }

    fn drain(&mut self, mut from: File, mut to: Option<File>) {
        let log = Arc::clone(&self.log);
        self.outputs.push(thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            let mut modes = to.as_ref().is_some_and(File::is_terminal).then(Modes::default);
            while let Some(bytes) = read_some(&mut from, &mut buffer) {
                if locked(&log).as_mut().is_some_and(|log| !log.add(bytes)) {
                    break;
                }
                modes.iter_mut().for_each(|modes| modes.watch(bytes));
                // Closing the pipe passes a broken one on to the command, as a shell would.
                if to.as_mut().is_some_and(|to| write_all(to, bytes).is_err()) {
                    break;
                }
            }
            if let Some((modes, to)) = modes.zip(to.as_mut()) {
                let _ = write_all(to, modes.undoing().as_bytes());
            }
        }));
    }

    fn feed(&self, mut from: File, mut to: File) {
        let stopped = Arc::clone(&self.stop.0);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            loop {
                let mut watched = [stopped.as_fd(), from.as_fd()]
                    .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
                let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
                if polled.is_err() || !watched[0].revents().is_empty() {
                    break;
                }
                if read_some(&mut from, &mut buffer)
                    .is_none_or(|bytes| to.write_all(bytes).is_err())
                {
                    break;
                }
            }
        });
    }

    /// Waits for the last output. Every process in the sandbox must have ended.
    pub fn finish(&mut self) {
        for thread in self.outputs.drain(..) {
            let _ = thread.join();
        }
        self.terminal = None;
    }
}

fn own(stream: BorrowedFd<'_>) -> io::Result<File> {
    Ok(stream.try_clone_to_owned()?.into())
}

fn read_some<'a>(from: &mut File, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    loop {
        match from.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(count) => return Some(&buffer[..count]),
        }
    }
}

/// The launcher's parent may have left the stream non-blocking, as Node does.
fn write_all(to: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let _ = poll(&mut [PollFd::new(to, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
