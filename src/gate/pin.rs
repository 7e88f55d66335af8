//! Fixes the base commit, the policy and the ignore rules for the whole run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::impact::Selection;
use super::resolve::{read_policy, resolve};
use super::task::{Origin, Setting, Task, Uncommitted};
use crate::confine::{Builds, Confinement, Logbook, Suites, Workbench};
use crate::ecosystem;
use crate::host::Host;
use crate::host::config::Config;
use crate::install::{Installation, Installer};
use crate::judge::{Code, Patch, refusals};
use crate::policy::{Class, Pattern, Patterns, Policy};
use crate::repo::{PrivateGit, Repo, Trees};
use crate::sandbox::{self, Mount, Source};
use crate::service::Instance;
use crate::text::shown;
use crate::threads::both;
use crate::workspace::{self, Dropped, Form, Ignores, Materials, Scratch, Snapshot, Tree, View};

pub struct Base<'a> {
    pub host: &'a Host,
    pub repo: Repo,
    pub snapshot: Snapshot,
    pub policy: Policy,
    pub confinement: Confinement,
    pub scratch: Scratch,
    /// Host ports that test runs may reach.
    pub forwarded: Vec<u16>,
    /// Why each detected service that this host cannot run is left out.
    pub missing_services: Vec<String>,
    /// The tests that the agent never sees.
    pub held_out: Vec<PathBuf>,
    /// With `--install`, the installer and what it installed for the base.
    pub packages: Option<(Installer, Vec<Arc<Installation>>)>,
    /// In a hook, the only test files that are run.
    pub within: Option<Selection>,
    bytecode: Vec<PathBuf>,
    form: OnceLock<Form>,
    test_files: OnceLock<Vec<PathBuf>>,
    ignores: Ignores,
    git: PrivateGit,
    own_files: Vec<PathBuf>,
}

/// The commits that a task names.
pub struct Commits {
    pub base: String,
    /// With `--head`, the branch that is merged into may have moved on from the base. Its policy holds.
    pub policy: String,
    pub head: Option<String>,
}

impl Commits {
    pub fn of(repo: &Repo, task: &Task) -> Result<Self> {
        let named = Self::without_head(repo, &task.setting)?;
        let (Origin::Head(head) | Origin::Merge(head)) = &task.origin else { return Ok(named) };
        let head = repo.commit(head)?;
        // A merge needs it too, and without it this gives the fetch to run.
        let parted = repo.merge_base(&named.policy, &head)?;
        let base = if matches!(task.origin, Origin::Merge(_)) { named.base } else { parted };
        Ok(Self { base, policy: named.policy, head: Some(head) })
    }

    pub(super) fn without_head(repo: &Repo, setting: &Setting) -> Result<Self> {
        let base = repo.commit(match &setting.uncommitted {
            Some(Uncommitted::Recorded(tree)) => &tree.head,
            _ => setting.base.as_deref().unwrap_or("HEAD"),
        })?;
        Ok(Self { policy: base.clone(), base, head: None })
    }
}

impl<'a> Base<'a> {
    /// The checkout's `HEAD`, or the setting's base, whatever state the checkout is in.
    pub fn current(host: &'a Host, setting: &Setting) -> Result<Self> {
        let repo = Repo::open(host, &setting.folder)?;
        let commits = Commits::without_head(&repo, setting)?;
        Self::pin(host, repo, &commits, setting)
    }

    pub fn pin(host: &'a Host, repo: Repo, commits: &Commits, setting: &Setting) -> Result<Self> {
        let (repo, commit, left_out) = match &setting.uncommitted {
            Some(Uncommitted::Recorded(tree)) => {
                (repo.with(tree), &tree.commit, &tree.left_out[..])
            }
            _ => (repo, &commits.base, &[][..]),
        };
        let bad_policy = |error: anyhow::Error| refusals::with_code(Code::BadPolicy, &error);
        let mut file = read_policy(&repo, &commits.policy, setting).map_err(bad_policy)?;
        let config = Config::load(host)?;
        // A benchmark must give the same verdicts whoever runs it.
        file.mode = file.mode.or(config.mode.filter(|_| setting.benchmark.is_none()));
        let access = setting.access.complete(&config)?;
        let scratch = Scratch::new(host)?;
        // With tests to hide or add, every file is needed for a `.git` that has no history.
        let hides_tests = file.paths.held_out.as_ref().is_some_and(|list| !list.is_empty());
        let mut snapshot = match hides_tests || setting.benchmark.is_some() {
            true => Snapshot::take(&repo, commit, &scratch)?,
            false => Snapshot::cached(host, &repo, commit, &scratch)?,
        };
        // A word in the project's own paths is no secret, and reports must name those paths exactly.
        access.conceal_values(|value| {
            snapshot.files().chain([&*repo.root]).any(|path| path.to_string_lossy().contains(value))
        });
        let mut private = vec![&*repo.common_dir];
        if let Some(key) = &setting.signing_key {
            let real = sandbox::with_starters_access(|| fs_err::canonicalize(key))?;
            anyhow::ensure!(
                !real.starts_with(&repo.root),
                "the signing key is in the checkout, where an agent may read it\nMove it out."
            );
            private.push(key);
        }
        if !setting.gateway.forwarded.is_empty() {
            host.floor.allow_host("localhost")?;
        }
        if let Some(benchmark) = &setting.benchmark {
            benchmark.add_tests(&mut snapshot, &mut file)?;
            private.extend(benchmark.hidden.iter().map(PathBuf::as_path));
        }
        let ignores = Ignores::pin(&snapshot, &repo.excludes())?;
        let in_checkout = |path: &PathBuf| in_checkout(&repo, path);
        let own_files = setting
            .own_files
            .iter()
            .chain(&setting.policy)
            .chain([&host.state, &host.cache])
            .filter_map(in_checkout)
            .chain(left_out.iter().map(PathBuf::from))
            .collect();

        let own_policy = setting.policy.as_ref().and_then(in_checkout);
        let listed = file.paths.borrow.clone().map(Patterns::new).transpose()?;
        let asked = access.inside(&repo.root);
        // Each goes through every name in the repository.
        let (borrowed, policy) = both(
            || workspace::borrow(&repo.root, &snapshot, &ignores, listed.as_ref(), &asked),
            || resolve(&file, &snapshot, own_policy),
        );
        let mut policy =
            host.floor.raise(policy.map_err(bad_policy)?.with_suites(&setting.suites)?);
        let borrowed = borrowed.map_err(bad_policy)?;
        policy.mode = setting.mode.unwrap_or(policy.mode);
        if listed.is_none() {
            policy.paths.borrow =
                Patterns::new(borrowed.iter().map(|item| Pattern::literal(&item.path)).collect())?;
        }

        let ecosystems = ecosystem::used(|name| snapshot.files_named(name).next().is_some());
        let mut confinement =
            Confinement::new(host, &repo.root, borrowed, &ecosystems, &access, &private)?;
        confinement.borrowed_above =
            workspace::packages_above(&repo.root, &snapshot, listed.as_ref());
        let is_held_out = |path: &&Path| policy.paths.class(path) == Class::HeldOut;
        let held_out =
            snapshot.files_matching(&policy.paths.held_out).into_iter().filter(is_held_out);
        let held_out: Vec<PathBuf> = held_out.map(Into::into).collect();
        confinement.without_builds = !held_out.is_empty() || setting.benchmark.is_some();
        let git = if confinement.without_builds {
            let open = snapshot.files().filter(|path| !is_held_out(path));
            repo.private_alone(&snapshot.folder(), open, scratch.path("git"))?
        } else {
            repo.private_with_history(commit, scratch.path("git"))?
        };
        confinement.mounts.extend(object_mounts(&git));
        let forwarded = Vec::from_iter(setting.gateway.forwarded.iter().copied());
        let missing_services = locate_services(host, &policy, &forwarded, &mut confinement)?;
        Ok(Self {
            held_out,
            packages: None,
            within: None,
            bytecode: committed_bytecode(&snapshot),
            form: OnceLock::new(),
            test_files: OnceLock::new(),
            host,
            repo,
            snapshot,
            policy,
            confinement,
            scratch,
            forwarded,
            missing_services,
            ignores,
            git,
            own_files,
        })
    }

    /// Keeps sandboxes from reading commits that came after `commit`, one of which may hold the answer.
    pub fn hide_commits_after(&mut self, commit: &str) -> Result<()> {
        if !self.git.objects.is_empty() && self.repo.has_commits_after(commit) {
            self.hide_all_but_its_history()?;
        }
        Ok(())
    }

    /// Keeps sandboxes from reading any other object of git's, such as a staged or a stashed file.
    pub fn hide_all_but_its_history(&mut self) -> Result<()> {
        let Self { repo, snapshot, scratch, confinement, git, .. } = self;
        if !git.objects.is_empty() {
            *git = repo.private_up_to(
                &snapshot.commit,
                scratch.path("git"),
                &scratch.path("objects"),
            )?;
            confinement.mounts = object_mounts(git).collect();
        }
        Ok(())
    }

    /// The base as agents and ordinary test runs get it.
    pub fn view(&self) -> View<'_> {
        View::of(&self.snapshot).without(self.held_out.iter().chain(&self.bytecode))
    }

    pub fn trees(&self, patch: &Patch) -> Result<Trees> {
        let Self { repo, snapshot, scratch, .. } = self;
        repo.trees(&snapshot.commit, patch, &snapshot.folder(), &scratch.place("trees"))
    }

    pub fn view_with_held_out(&self) -> View<'_> {
        View::of(&self.snapshot).without(&self.bytecode)
    }

    /// `warm` is what the baseline built.
    pub fn suites<'b>(&'b self, logbook: &'b Logbook, warm: &'b [Builds]) -> Suites<'b> {
        let workbench = Workbench {
            host: self.host,
            confinement: &self.confinement,
            materials: self.materials(self.form()),
            dropped: self.dropped(),
            forwarded: &self.forwarded,
            logbook,
            is_closed: false.into(),
            of_the_patch: OnceLock::new(),
        };
        let within = self.within.as_ref().map(|selection| &selection.files[..]);
        Suites { workbench, policy: &self.policy, warm, within }
    }

    /// The test files that the agent sees.
    pub fn test_files(&self) -> &[PathBuf] {
        self.test_files.get_or_init(|| {
            let paths = &self.policy.paths;
            let found = self.snapshot.files_matching(&paths.tests).into_iter();
            found.filter(|path| paths.class(path) == Class::Tests).map(Into::into).collect()
        })
    }

    /// An overlay wherever it is safe, and the host can mount one.
    pub fn form(&self) -> Form {
        let Self { repo, snapshot, scratch, confinement, .. } = self;
        let mounts = || -> Result<bool> {
            let (lower, layer) = (scratch.folder("trial")?, scratch.folder("trial")?);
            Ok(sandbox::has_overlays(scratch.identity, &lower, &layer))
        };
        *self.form.get_or_init(|| {
            let is_safe = snapshot.is_cached()
                && !confinement.borrowed.iter().any(|item| item.outdates(&repo.root, snapshot));
            if is_safe && mounts().unwrap_or(false) { Form::Overlay } else { Form::Copy }
        })
    }

    pub fn materials(&self, form: Form) -> Materials<'_> {
        let Self { git, repo, confinement, scratch, .. } = self;
        Materials {
            form,
            keeps_times: false,
            git,
            checkout: &repo.root,
            borrowed: &confinement.borrowed,
            scratch,
        }
    }

    pub fn tree<'v>(&self, view: View<'v>) -> Result<Tree<'v>> {
        Tree::create(view, &self.materials(self.form()))
    }

    pub fn dropped(&self) -> Dropped<'_> {
        let borrowed = self.confinement.borrowed.iter().map(|item| &item.path);
        Dropped {
            ignores: &self.ignores,
            paths: borrowed.chain(&self.own_files).cloned().collect(),
        }
    }
}

/// Finds the host's program for each service. Returns why each detected one that has none is left out.
fn locate_services(
    host: &Host,
    policy: &Policy,
    forwarded: &[u16],
    confinement: &mut Confinement,
) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for (number, service) in (0..).zip(&policy.services) {
        if forwarded.contains(&service.port()) {
            anyhow::ensure!(
                service.found_in.is_some(),
                "the policy gives each sandbox its own {service}, and that port is also forwarded\n\
                 Leave out --forward-port {}.",
                service.port()
            );
            continue;
        }
        match (Instance::locate(service, number), &service.found_in) {
            (Ok(instance), _) => {
                confinement.toolchains.add_program(host, &instance.program);
                confinement.services.change(|provided| provided.instances.push(instance));
            }
            (Err(error), Some(file)) => {
                missing.push(format!("{} has {service}, but {error}", shown(file)))
            }
            (Err(error), None) => anyhow::bail!("the policy has {service}, but {error}"),
        }
    }
    Ok(missing)
}

/// The path from the checkout's root, if it is in there. It need not exist.
fn in_checkout(repo: &Repo, path: &Path) -> Option<PathBuf> {
    let full = std::path::absolute(path).ok()?;
    let real = full.parent()?.canonicalize().ok()?.join(full.file_name()?);
    real.strip_prefix(&repo.root).ok().map(Path::to_owned)
}

fn object_mounts(git: &PrivateGit) -> impl Iterator<Item = Mount> {
    git.objects.iter().flat_map(|(inside, folder)| {
        // `info` lists other object folders by paths that the sandbox lacks.
        [Mount::owned(inside, folder, false), Mount::new(inside.join("info"), Source::Hidden)]
    })
}

/// It would run in place of patched source.
fn committed_bytecode(snapshot: &Snapshot) -> Vec<PathBuf> {
    let of_each = ecosystem::all(|known| &known.bytecode).flat_map(|kind| {
        let caches = snapshot.folders().filter(|folder| folder.ends_with(kind.folder));
        let files = caches.flat_map(|folder| snapshot.files_below(folder));
        files.filter(|path| path.extension().is_some_and(|ending| ending == kind.ending))
    });
    of_each.map(Into::into).collect()
}
