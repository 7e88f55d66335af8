use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::{Run, tool, wait_until};

/// `scratch/repo` is the checkout. Beside it are the home, state and cache folders.
pub struct Project {
    pub scratch: TempDir,
    /// Where commands start.
    pub root: PathBuf,
    pub variables: BTreeMap<String, String>,
    program: PathBuf,
    user: Option<u32>,
}

impl Project {
    /// A folder that is not yet a repository.
    pub fn folder() -> Self {
        // Not below /tmp, which the sandbox makes writable, and so would hide a Landlock fault.
        let scratch =
            tempfile::Builder::new().prefix("invigil-test-").tempdir_in("/var/tmp").unwrap();
        fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let at = |name: &str| scratch.path().join(name).to_str().unwrap().to_owned();
        for name in ["repo", "home"] {
            fs::create_dir(at(name)).unwrap();
        }
        fs::write(at("home/.gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
            .unwrap();
        let own = |name, default| {
            env::var(name).unwrap_or_else(|_| format!("{}/{default}", env::var("HOME").unwrap()))
        };
        let variables = [
            ("PATH", env::var("PATH").unwrap()),
            ("LANG", "C.UTF-8".into()),
            ("HOME", at("home")),
            ("XDG_STATE_HOME", at("state")),
            ("XDG_CACHE_HOME", at("cache")),
            ("CARGO_HOME", own("CARGO_HOME", ".cargo")),
            ("RUSTUP_HOME", own("RUSTUP_HOME", ".rustup")),
        ];
        Self {
            root: at("repo").into(),
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            program: env!("CARGO_BIN_EXE_invigil").into(),
            user: None,
            scratch,
        }
    }

    /// A repository with these files in one commit.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::folder();
        project.sh("git init -q -b main");
        project.commit(files);
        project
    }

    /// `examples/postage`, with pytest and an editable install in an ignored `.venv`.
    pub fn python() -> Self {
        Self::python_with("")
    }

    /// The same, with options for `git init`.
    pub fn python_with(options: &str) -> Self {
        let project = Self::folder();
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/postage");
        project.sh(&format!("cp -r '{}/.' .; git init -q -b main {options}", sample.display()));
        project.commit(&[]);
        project.install("pytest");
        project
    }

    /// Makes `.venv` from one of the Python tool folders, with `src` on its path.
    pub fn install(&self, tools: &str) {
        self.sh(&format!(
            "rm -rf .venv; /usr/bin/python3 -m venv --without-pip .venv
             site=$(echo .venv/lib/python3*/site-packages)
             cp -a '{}/.' \"$site\"; echo \"$(pwd -P)/src\" > \"$site/project.pth\"",
            tool(tools).display()
        ));
    }

    /// A repository whose one test is a line of shell. It is judged in a fraction of a second.
    pub fn quick() -> Self {
        Self::with(&[
            ("src/value", "1\n"),
            ("tests/check", "grep -q '^1' src/value\n"),
            ("invigil.toml", "[[suite]]\ncommand = [\"sh\", \"tests/check\"]\n"),
        ])
    }

    /// Adds enough files for the snapshot to be cached, and its trees to be overlays.
    pub fn enlarged(self) -> Self {
        self.change("mkdir data; cd data; seq 1000 | xargs touch");
        self
    }

    /// From here on, everything belongs to an ordinary user and is run by them.
    pub fn become_user(&mut self, uid: u32) {
        self.give_to(uid);
        self.user = Some(uid);
        self.variables.insert("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into());
    }

    pub fn give_to(&mut self, uid: u32) {
        let copy = self.outside("invigil");
        self.sh(&format!(
            "cp '{}' '{}'; chown -R {uid}:{uid} '{}'",
            self.program.display(),
            copy.display(),
            self.scratch.path().display()
        ));
        self.program = copy;
    }

    /// A path beside the checkout.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Writes these files, and commits all that has changed.
    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.sh("git add -A; git commit -q --allow-empty -m change");
    }

    /// Runs the script, and commits what it changed.
    pub fn change(&self, script: &str) {
        self.sh(script);
        self.commit(&[]);
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    /// Any program, in the project's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.variables).stdin(Stdio::null());
        if let Some(uid) = self.user {
            command.uid(uid).gid(uid);
        }
        command
    }

    /// Runs a script outside any sandbox, with invigil as `$INVIGIL`.
    pub fn try_sh(&self, script: &str) -> Run {
        Run::of(self.command("sh").env("INVIGIL", &self.program).args(["-ec", script]))
    }

    /// The same, for a script that must succeed. Returns its output.
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).expect(0).stdout.clone()
    }

    /// Runs a script with mounts of its own, which vanish with it.
    pub fn with_own_mounts(&self, script: &str) -> Run {
        Run::of(
            self.command("unshare")
                .env("INVIGIL", &self.program)
                .args(["--mount", "sh", "-ec", script]),
        )
    }

    pub fn invigil(&self) -> Command {
        self.command(&self.program)
    }

    pub fn call(&self, arguments: &[&str]) -> Run {
        Run::of(self.invigil().args(arguments))
    }

    /// `invigil run`, with a shell script as the agent.
    pub fn run(&self, flags: &[&str], agent: &str) -> Run {
        self.start(flags, agent).finish()
    }

    pub fn check(&self, flags: &[&str]) -> Run {
        self.judge("check", flags).finish()
    }

    pub fn exec(&self, flags: &[&str], script: &str) -> Run {
        Run::of(self.invigil().arg("exec").args(flags).args(["--", "sh", "-c", script]))
    }

    pub fn start(&self, flags: &[&str], agent: &str) -> Started {
        self.judge("run", &[flags, &["--", "sh", "-c", agent]].concat())
    }

    pub fn judge(&self, verb: &str, arguments: &[&str]) -> Started {
        let folder = tempfile::tempdir_in(self.scratch.path()).unwrap().keep();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let file = |name| fs::File::create(folder.join(name)).unwrap();
        let mut command = self.invigil();
        command
            .arg(verb)
            .arg("--report")
            .arg(folder.join("report"))
            .arg("--events")
            .arg(folder.join("events"));
        command.args(arguments).stdin(Stdio::piped()).stdout(file("stdout")).stderr(file("stderr"));
        Started { child: command.spawn().unwrap(), folder }
    }
}

/// A run that is under way. Its agent's input stays open until it is finished.
pub struct Started {
    pub child: Child,
    folder: PathBuf,
}

impl Started {
    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join(name)).unwrap_or_default()).into()
    }

    /// Waits until the agent has printed this.
    pub fn until(mut self, text: &str) -> Self {
        wait_until(&format!("the agent prints {text}"), || {
            let ended = self.child.try_wait().unwrap().is_some();
            let found = self.read("stdout").contains(text);
            assert!(found || !ended, "the run ended first:\n{}", self.read("stderr"));
            found
        });
        self
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn finish(mut self) -> Run {
        let status = self.child.wait().unwrap();
        Run {
            status: status.code(),
            stdout: self.read("stdout"),
            stderr: self.read("stderr"),
            report: serde_json::from_str(&self.read("report")).unwrap_or_default(),
            events: self
                .read("events")
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect(),
        }
    }
}
