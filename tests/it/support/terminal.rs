//! A terminal at which a test plays the user, with an interactive shell for job control.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcgetattr, tcgetpgrp, tcsetwinsize};

const PATIENCE: Duration = Duration::from_secs(60);
pub const PROMPT: &str = "shell> ";

pub struct Terminal {
    master: File,
    slave: OwnedFd,
    shell: Child,
    /// Output that no `expect` has passed yet.
    unread: String,
}

impl Terminal {
    /// Starts the shell in the folder and environment of `like`. It is dash, which never changes
    /// the terminal's settings itself, so it cannot hide a program's failure to restore them.
    pub fn open(like: &Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags).unwrap();
        unlockpt(&master).unwrap();
        let slave = ioctl_tiocgptpeer(&master, flags).unwrap();
        let end = || slave.try_clone().unwrap();
        let shell = Command::new("setsid")
            .args(["--ctty", "dash", "-i"])
            .current_dir(like.get_current_dir().unwrap())
            .env_clear()
            .envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("PS1", PROMPT)
            .env("INVIGIL", like.get_program())
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        let mut terminal = Self { master: master.into(), slave, shell, unread: String::new() };
        terminal.expect(PROMPT);
        terminal
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Types a command, and reads past its echo.
    pub fn enter(&mut self, line: &str) {
        self.press(&format!("{line}\n"));
        self.expect(&format!("{line}\r\n"));
    }

    /// Waits for `text`, and returns what came before it.
    pub fn expect(&mut self, text: &str) -> String {
        let started = Instant::now();
        loop {
            if let Some((before, after)) = self.unread.split_once(text) {
                let before = before.to_owned();
                self.unread = after.to_owned();
                return before;
            }
            assert!(started.elapsed() < PATIENCE, "no {text:?} in {:?}", self.unread);
            let master = std::os::fd::AsFd::as_fd(&self.master);
            if poll(&mut [PollFd::new(master, PollFlags::POLLIN)], 100u16) == Ok(1) {
                let mut buffer = [0; 4096];
                let count = self.master.read(&mut buffer).unwrap();
                self.unread.push_str(&String::from_utf8_lossy(&buffer[..count]));
            }
        }
    }

    /// Waits for the shell to be back, and returns the last command's status.
    pub fn status(&mut self) -> i32 {
        self.expect(PROMPT);
        self.enter("echo $?");
        self.expect(PROMPT).trim().parse().unwrap()
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        tcsetwinsize(
            &self.master,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )
        .unwrap();
    }

    pub fn settings(&self) -> String {
        format!("{:?}", tcgetattr(&self.slave).unwrap())
    }

    /// Signals the job that the shell has in the foreground.
    pub fn signal_job(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(tcgetpgrp(&self.master).unwrap(), signal).unwrap();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
