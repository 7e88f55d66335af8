//! Runs a command on a view of the repository, in a new sandbox and a new tree.
//!
//! It knows nothing of tests, and several threads may use one workbench at once.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fs_err as fs;

use super::{Builds, Confinement, Logbook, Role};
use crate::gateway;
use crate::host::Host;
use crate::judge::{Change, Effects};
use crate::sandbox::interrupt::Interrupted;
use crate::sandbox::{Ending, Keeper, Mount, Plan, Streams, Watch};
use crate::workspace::{Dropped, Folder, Materials, Scratch, Tree, View};

pub struct Workbench<'a> {
    pub host: &'a Host,
    pub confinement: &'a Confinement,
    pub materials: Materials<'a>,
    /// What a command may leave in the tree without that being an effect.
    pub dropped: Dropped<'a>,
    /// Host ports that the user opened for the tests.
    pub forwarded: &'a [u16],
    pub logbook: &'a Logbook,
    /// See [`Self::close`].
    pub is_closed: AtomicBool,
    /// The sandbox with the patch's packages, for each view that has one of these changes to manifests.
    pub of_the_patch: OnceLock<(Confinement, Vec<Change>)>,
}

pub struct Command<'a> {
    /// Names the log.
    pub label: String,
    pub view: View<'a>,
    /// The folder to start in, from the tree's root.
    pub dir: &'a Path,
    pub words: Vec<String>,
    pub variables: Vec<(OsString, OsString)>,
    /// Beyond the system, the toolchains and the tree.
    pub mounts: Vec<Mount>,
    /// What the baseline built.
    pub warm: &'a [Builds],
    pub timeout: Duration,
    pub purpose: Purpose,
    pub host_access: HostAccess,
    /// In place of the logbook's.
    pub watch: Option<Watch>,
    /// Asked many times a second. Once it says yes, the command ends as [`Ending::Stopped`].
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
    /// Called as often, with the path of the log.
    pub meanwhile: &'a (dyn Fn(&Path) + Sync),
}

/// Whether a command can reach the services that the user opened: ports, sockets and named pipes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostAccess {
    /// Only for code as the base or the patch has it, on the inputs that the project gives it.
    Connected,
    /// For code that invigil made wrong and inputs that it made up, which could destroy real data.
    /// A control run must be isolated too, or a missing service would pass for a noticed fault.
    Isolated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It gets the forwarded ports unless it is isolated, and what it does to the tree is watched.
    Tests,
    /// It gets no port, and whatever it does to the tree is thrown away unseen.
    Experiment,
}

pub struct Finished {
    /// Never [`Ending::Interrupted`]: a signal is an error.
    pub ending: Ending,
    /// Standard output and error, without escape sequences.
    pub log: String,
    /// Empty for an experiment.
    pub effects: Effects,
    /// What it built, which lasts as long as `layers` do.
    pub builds: Builds,
    pub layers: Vec<Folder>,
}

impl<'a> Command<'a> {
    /// An isolated experiment, from the tree's root.
    pub fn new(label: &str, view: View<'a>, words: Vec<String>, timeout: Duration) -> Self {
        Self {
            label: label.into(),
            view,
            dir: Path::new(""),
            words,
            variables: Vec::new(),
            mounts: Vec::new(),
            warm: &[],
            watch: None,
            timeout,
            purpose: Purpose::Experiment,
            host_access: HostAccess::Isolated,
            is_cancelled: &|| false,
            meanwhile: &|_| {},
        }
    }
}

impl<'a> Workbench<'a> {
    /// The tree's path inside every sandbox.
    pub fn root(&self) -> &'a Path {
        self.materials.checkout
    }

    pub fn scratch(&self) -> &'a Scratch {
        self.materials.scratch
    }

    /// A folder of these files, for [`Mount::private`].
    pub fn kit(&self, files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> io::Result<Folder> {
        let folder = self.scratch().folder("kit")?;
        for (name, content) in files {
            if let Some(below) = folder.join(name).parent().filter(|below| !below.exists()) {
                fs::create_dir(below)?;
                self.scratch().give(below)?;
            }
            fs::write(folder.join(name), content)?;
            self.scratch().give(&folder.join(name))?;
        }
        Ok(folder)
    }

    /// Whether the tests may depend on a port of the host's, which no isolated run gets. The servers
    /// that the gate starts are inside each sandbox, isolated or not.
    pub fn has_forwarded_ports(&self) -> bool {
        !self.forwarded.is_empty()
    }

    /// Whether the user opened a port or a path through which the tests may reach a service.
    pub fn may_have_services(&self) -> bool {
        self.has_forwarded_ports() || !self.confinement.access.read.is_empty()
    }

    /// Stops the commands that are running, and refuses any more.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    fn confinement_for(&self, view: &View<'_>) -> &Confinement {
        let has = |change: &Change| view.blob(&change.path).is_ok_and(|blob| blob == change.new);
        let of_the_patch =
            self.of_the_patch.get().filter(|(_, manifests)| manifests.iter().any(has));
        of_the_patch.map_or(self.confinement, |(confinement, _)| confinement)
    }

    pub fn run(&self, command: Command<'_>) -> Result<Finished> {
        let is_closed = || self.is_closed.load(Ordering::Relaxed);
        ensure!(!is_closed(), "the verdict no longer needs this");
        let _span = tracing::info_span!("sandbox", label = command.label).entered();
        let is_tests = command.purpose == Purpose::Tests;
        // The keeper starts while the tree is being written.
        let keeper = Keeper::spawn(self.host.identity, self.confinement.limits())?;
        let confinement = self.confinement_for(&command.view);
        let bytecode = command.warm.iter().find_map(|builds| builds.get(self.root()));
        let tree = Tree::with_bytecode(command.view, &self.materials, bytecode)?;
        let mut draft =
            confinement.draft(Role::Tests, command.dir, self.scratch(), command.warm)?;
        draft.mounts.push(tree.mount(self.root()));
        draft.mounts.extend(command.mounts);
        draft.variables.extend(command.variables);
        draft.listen.extend(self.forwarded.iter().filter(|_| is_tests));
        let words = self.confinement.migrate(&mut draft, &tree.view, command.words);
        let plan = draft.plan(self.host, words.into_iter().map(Into::into).collect());
        let is_isolated = command.host_access == HostAccess::Isolated;
        let plan = Plan {
            is_isolated,
            watch: command.watch.clone().or_else(|| self.logbook.watch.clone()),
            ..plan
        };

        let log = self.logbook.create(&command.label)?;
        let log_path = log.path();
        let streams = Streams { attached: false, log: Some(log.writer()?) };
        let (mut running, watch) = keeper.start_after(&plan, streams, |root| {
            let mounted = root.join(self.root().strip_prefix("/")?);
            is_tests.then(|| tree.watch(&mounted)).transpose()
        })?;
        let forwarding = gateway::forward(std::mem::take(&mut running.listeners))?;
        self.logbook.protections.get_or_init(|| running.enforced.clone());
        let (stopper, observer) = (running.stopper.clone(), running.observer.take());
        let catch_up = || observer.iter().for_each(|observer| self.logbook.note(observer));
        let ending = running.wait_while(Some(command.timeout), || {
            catch_up();
            (command.meanwhile)(&log_path);
            if is_closed() || (command.is_cancelled)() {
                stopper.stop();
            }
        })?;
        catch_up();
        self.logbook.note_ports(Role::Tests, &forwarding.finish()?.ports);
        self.logbook
            .has_used_a_server
            .fetch_or(is_tests && draft.has_used_a_server(), Ordering::Relaxed);
        if let Ending::Interrupted(signal) = ending {
            bail!(Interrupted(signal));
        }
        let effects = watch.map(|watch| tree.effects(watch, &self.dropped)).transpose()?;
        let log = log.text()?;
        let (mut builds, mut layers) = (draft.builds, draft.layers);
        // Only a baseline starts from nothing that was built.
        if let Some(effects) = effects.as_ref().filter(|_| command.warm.is_empty()) {
            let kept = self.scratch().folder("bytecode")?;
            tree.keep_bytecode(&effects.written, &kept)?;
            builds.insert(self.root().into(), kept.to_path_buf());
            layers.push(kept);
        }
        Ok(Finished { ending, log, effects: effects.unwrap_or_default(), builds, layers })
    }
}

/// Without escape sequences.
pub(super) fn plain_text(log: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(log)).to_string()
}
