//! Step 1: fixes the base commit, the policy and the ignore rules for the whole run.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;

use anyhow::{Result, bail, ensure};

use super::resolve::{read_policy, resolve};
use super::{Delivery, Origin, Setting, Task, apply, dirty, refusal};
use crate::confine::Confinement;
use crate::host::Host;
use crate::host::config::Config;
use crate::host::toolchains::Languages;
use crate::judge::{Code, Reason, Verdict};
use crate::policy::{Class, Mode, Pattern, Patterns, Policy};
use crate::record::{Journal, Store};
use crate::repo::{PrivateGit, Repo};
use crate::sandbox::{self, Mount, Source};
use crate::text::shown;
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
    /// The tests that the agent never sees.
    pub held_out: Vec<PathBuf>,
    bytecode: Vec<PathBuf>,
    form: OnceLock<Form>,
    test_files: OnceLock<Vec<PathBuf>>,
    ignores: Ignores,
    git: PrivateGit,
    own_files: Vec<PathBuf>,
}

pub(super) fn for_task<'a>(
    host: &'a Host,
    task: &Task,
    journal: &mut Journal<'_>,
) -> Result<Base<'a>> {
    sandbox::claim_cgroup();
    let setting = &task.setting;
    let repo = Repo::open(host, &setting.folder)?;
    journal.report.repository = Some(shown(&repo.root));
    if let Origin::Agent(agent) = &task.origin {
        journal.report.agent = agent.command.iter().map(shown).collect();
        apply::resume(host, &repo, &mut |message| {
            journal.emit(&crate::record::Event::Notice { message })
        })?;
    }
    let store = Store::of(host);
    journal.keep_in(&store)?;
    if setting.benchmark.is_some() {
        journal.record()?.mark_as_a_benchmarks()?;
    }
    store.prune(Config::load(host)?.records)?;
    if let Delivery::Branch(name) = &task.delivery {
        repo.check_new_branch(name)?;
    }
    let policy_commit = repo.commit(setting.base.as_deref().unwrap_or("HEAD"))?;
    let mut commit = policy_commit.clone();
    if let Origin::Head(head) = &task.origin {
        let head = repo.commit(head)?;
        commit = repo.merge_base(&policy_commit, &head)?;
        journal.report.head = Some(head);
    }
    journal.report.base = Some(commit.clone());

    let base = Base::pin(host, repo, &commit, &policy_commit, setting)?;
    journal.report.mode = Some(base.policy.mode);
    journal.report.policy = serde_json::to_value(&base.policy)?;
    dirty::refuse_early(&base, task)?;
    ensure!(
        task.must_pass.is_empty() || base.policy.mode == Mode::Fix,
        "--must-pass names the targets of a fix\nAdd --mode fix."
    );
    require_tests(&base)?;
    Ok(base)
}

pub(super) fn require_tests(base: &Base<'_>) -> Result<()> {
    if base.policy.suites.is_empty() {
        let reason = Reason::new(
            Verdict::NotJudged,
            Code::NoTests,
            "no tests were found in the base commit",
        );
        bail!(
            reason.remedy("Commit some tests, or set the command under [[suite]] in invigil.toml.")
        );
    }
    Ok(())
}

impl<'a> Base<'a> {
    /// The checkout's `HEAD`, or the setting's base, whatever state the checkout is in.
    pub fn current(host: &'a Host, setting: &Setting) -> Result<Self> {
        let repo = Repo::open(host, &setting.folder)?;
        apply::resume(host, &repo, &mut |message| tracing::info!(message))?;
        let commit = repo.commit(setting.base.as_deref().unwrap_or("HEAD"))?;
        Self::pin(host, repo, &commit, &commit, setting)
    }

    fn pin(
        host: &'a Host,
        repo: Repo,
        commit: &str,
        policy_commit: &str,
        setting: &Setting,
    ) -> Result<Self> {
        let bad_policy = |error: anyhow::Error| refusal(Code::BadPolicy, &error);
        let mut file = read_policy(&repo, policy_commit, setting).map_err(bad_policy)?;
        let access = setting.access.complete(&Config::load(host)?)?;
        let scratch = Scratch::new(host)?;
        // With tests to hide or add, every file is needed for a `.git` that has no history.
        let hides_tests = file.paths.held_out.as_ref().is_some_and(|list| !list.is_empty());
        let mut snapshot = match hides_tests || setting.benchmark.is_some() {
            true => Snapshot::take(&repo, commit, &scratch)?,
            false => Snapshot::cached(host, &repo, commit, &scratch)?,
        };
        let mut private = vec![&*repo.common_dir];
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
            .collect();

        let own_policy = setting.policy.as_ref().and_then(in_checkout);
        let listed = file.paths.borrow.clone().map(Patterns::new).transpose()?;
        let asked = access.inside(&repo.root);
        // Each goes through every name in the repository.
        let (policy, borrowed) = thread::scope(|scope| {
            let borrowed = scope.spawn(|| {
                workspace::borrow(&repo.root, &snapshot, &ignores, listed.as_ref(), &asked)
            });
            (resolve(&file, &snapshot, own_policy), borrowed.join())
        });
        let mut policy = policy.map_err(bad_policy)?;
        let borrowed = borrowed.unwrap_or_else(|panic| resume_unwind(panic)).map_err(bad_policy)?;
        policy.mode = setting.mode.unwrap_or(policy.mode);
        if listed.is_none() {
            policy.paths.borrow =
                Patterns::new(borrowed.iter().map(|item| Pattern::literal(&item.path)).collect())?;
        }

        let has = |name| snapshot.files_named(name).next().is_some();
        let languages = Languages { rust: has("Cargo.toml"), go: has("go.mod") };
        let mut confinement =
            Confinement::new(host, &repo.root, borrowed, languages, &access, &private)?;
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
        let forwarded = setting.gateway.forwarded.iter().copied().collect();
        Ok(Self {
            held_out,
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
            ignores,
            git,
            own_files,
        })
    }

    /// The base as agents and ordinary test runs get it.
    pub fn view(&self) -> View<'_> {
        View::of(&self.snapshot).without(self.held_out.iter().chain(&self.bytecode))
    }

    /// Those that the agent sees.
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
    let caches = snapshot.folders().filter(|folder| folder.ends_with("__pycache__"));
    let files = caches.flat_map(|folder| snapshot.files_below(folder));
    files
        .filter(|path| path.extension().is_some_and(|ending| ending == "pyc"))
        .map(Into::into)
        .collect()
}
