//! Step 1: fixes the base commit, the policy and the ignore rules for the whole run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Delivery, Origin, Setting, Task, apply, refusal};
use crate::confine::Confinement;
use crate::host::Host;
use crate::host::config::Config;
use crate::host::toolchains::Languages;
use crate::judge::{Code, Detail, Kind, Reason, Verdict};
use crate::policy::{
    self, Class, FILE_NAME, Mode, Paths, Pattern, Patterns, Policy, PolicyFile, detect,
    is_tool_cache,
};
use crate::record::{Journal, Store};
use crate::repo::{PrivateGit, Repo};
use crate::sandbox::{Mount, Source};
use crate::text::{Untrusted, shown};
use crate::workspace::{self, Dropped, Ignores, Scratch, Snapshot, Tree, View};
use crate::{runner, syntax};

pub struct Base<'a> {
    pub host: &'a Host,
    pub repo: Repo,
    pub snapshot: Snapshot,
    pub policy: Policy,
    pub confinement: Confinement,
    pub scratch: Scratch,
    /// Host ports that test runs may reach.
    pub forwarded: Vec<u16>,
    ignores: Ignores,
    git: PrivateGit,
    own_files: Vec<PathBuf>,
}

pub(super) fn for_task<'a>(
    host: &'a Host,
    task: &Task,
    journal: &mut Journal<'_>,
) -> Result<Base<'a>> {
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
    if matches!(task.origin, Origin::Agent(_)) && setting.base.is_none() {
        base.refuse_if_dirty()?;
    }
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
        let mut snapshot = Snapshot::take(&repo, commit, &scratch)?;
        let mut private = vec![&*repo.common_dir];
        if let Some(benchmark) = &setting.benchmark {
            benchmark.add_tests(&mut snapshot, &mut file)?;
            private.extend(benchmark.hidden.iter().map(PathBuf::as_path));
        }
        let ignores = Ignores::pin(&snapshot, &repo.excludes())?;
        let in_checkout = |path: &PathBuf| {
            let full = std::path::absolute(path).ok()?;
            let real = full.parent()?.canonicalize().ok()?.join(full.file_name()?);
            real.strip_prefix(&repo.root).ok().map(Path::to_owned)
        };
        let own_files = setting
            .own_files
            .iter()
            .chain(&setting.policy)
            .chain([&host.state, &host.cache])
            .filter_map(in_checkout)
            .collect();

        let mut policy = resolve(&file, &snapshot, setting.policy.as_ref().and_then(in_checkout))
            .map_err(bad_policy)?;
        policy.mode = setting.mode.unwrap_or(policy.mode);
        let listed = file.paths.borrow.is_some().then_some(&policy.paths.borrow);
        let borrowed =
            workspace::borrow(&repo.root, &snapshot, &ignores, listed, &access.inside(&repo.root))
                .map_err(bad_policy)?;
        if listed.is_none() {
            policy.paths.borrow =
                Patterns::new(borrowed.iter().map(|item| Pattern::literal(&item.path)).collect())?;
        }

        let files = snapshot.files();
        let has = |name: &str| files.iter().any(|path| path.ends_with(name));
        let languages = Languages { rust: has("Cargo.toml"), go: has("go.mod") };
        let mut confinement =
            Confinement::new(host, &repo.root, borrowed, languages, &access, &private)?;
        let open: Vec<&Path> = files
            .iter()
            .copied()
            .filter(|path| policy.paths.class(path) != Class::HeldOut)
            .collect();
        confinement.without_builds = open.len() < files.len() || setting.benchmark.is_some();
        let git = match confinement.without_builds {
            true => repo.private_alone(&snapshot.folder, &open, scratch.path("git"))?,
            false => repo.private_with_history(commit, &snapshot.index, scratch.path("git"))?,
        };
        for (inside, folder) in &git.objects {
            // `info` lists other object folders by paths that the sandbox lacks.
            confinement.mounts.extend([
                Mount::owned(inside, folder, false),
                Mount::new(inside.join("info"), Source::Hidden),
            ]);
        }
        let forwarded = setting.gateway.forwarded.iter().copied().collect();
        Ok(Self {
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

    fn refuse_if_dirty(&self) -> Result<()> {
        let is_borrowed =
            |path: &Path| self.confinement.borrowed.iter().any(|item| path.starts_with(&item.path));
        let is_litter = |path: &Path| {
            is_tool_cache(path)
                || is_borrowed(path)
                || self.own_files.iter().any(|own| path.starts_with(own))
        };
        let uncommitted = {
            // Another run's patch is then either all there or not at all.
            let _lock = self.repo.lock()?;
            self.repo.uncommitted()?
        };
        let changes =
            uncommitted.iter().filter(|(path, untracked)| !(*untracked && is_litter(path)));
        let reason =
            Reason::new(
                Verdict::NotJudged,
                Code::DirtyCheckout,
                "the checkout has uncommitted changes, which the agent would not see",
            )
            .about(changes.map(|(path, untracked)| {
                Detail::path(path, if *untracked { "untracked" } else { "" })
            }))
            .remedy("Commit or stash them, or pass --base HEAD to start from the last commit.");
        reason.if_any().map_or(Ok(()), |reason| Err(reason.into()))
    }

    /// The base as agents and ordinary test runs get it.
    pub fn view(&self) -> View<'_> {
        // Committed bytecode would run in place of patched source.
        let is_bytecode = |path: &Path| {
            path.parent().is_some_and(|folder| folder.ends_with("__pycache__"))
                && path.extension().is_some_and(|ending| ending == "pyc")
        };
        View::of(&self.snapshot)
            .without(|path| self.policy.paths.class(path) == Class::HeldOut || is_bytecode(path))
    }

    pub fn held_out(&self) -> Vec<PathBuf> {
        let files = self.snapshot.files().into_iter();
        files
            .filter(|path| self.policy.paths.class(path) == Class::HeldOut)
            .map(Into::into)
            .collect()
    }

    pub fn tree<'v>(&self, view: View<'v>) -> Result<Tree<'v>> {
        Tree::create(view, &self.git, &self.repo.root, &self.confinement.borrowed, &self.scratch)
    }

    pub fn dropped(&self) -> Dropped<'_> {
        let borrowed = self.confinement.borrowed.iter().map(|item| &item.path);
        Dropped {
            ignores: &self.ignores,
            paths: borrowed.chain(&self.own_files).cloned().collect(),
        }
    }
}

fn read_policy(repo: &Repo, commit: &str, setting: &Setting) -> Result<PolicyFile> {
    match &setting.policy {
        Some(path) => PolicyFile::parse(
            &shown(path).to_string(),
            &fs::read(path).with_context(|| format!("cannot read --policy {}", shown(path)))?,
        ),
        None => PolicyFile::parse(FILE_NAME, &repo.file_in(commit, FILE_NAME)?.unwrap_or_default()),
    }
}

/// Fills in what the file leaves out. Each class is detected among the files that the earlier ones left.
fn resolve(file: &PolicyFile, snapshot: &Snapshot, own_path: Option<PathBuf>) -> Result<Policy> {
    let (view, given) = (View::of(snapshot), &file.paths);
    let submodules: Vec<PathBuf> =
        snapshot.of_kind(|kind| kind == Kind::Submodule).map(Into::into).collect();
    let mut files = snapshot.files();
    files.retain(|path| !submodules.iter().any(|folder| path.starts_with(folder)));
    let choose = |given: &Option<Vec<Pattern>>, detect: &dyn Fn() -> Vec<Pattern>| {
        Patterns::new(given.clone().unwrap_or_else(detect))
    };

    let held_out = choose(&given.held_out, &Vec::new)?;
    for pattern in held_out.list() {
        let alone = Patterns::new(vec![pattern.clone()])?;
        ensure!(
            files.iter().any(|path| alone.matches(path)),
            "held_out = {:?} matches no file in the base commit\nCorrect it, or commit the tests.",
            Untrusted::new(pattern.as_str()).to_string()
        );
    }
    let tests = choose(&given.tests, &|| {
        [detect::tests(&files), rust_test_modules(&view, &files)].concat()
    })?;
    let others: Vec<&Path> = files
        .iter()
        .copied()
        .filter(|path| !tests.matches(path) && !held_out.matches(path))
        .collect();
    let mut paths = Paths {
        source: choose(&given.source, &|| detect::source(&others))?,
        docs: choose(&given.docs, &detect::docs)?,
        verifier: choose(&given.verifier, &Vec::new)?,
        borrow: choose(&given.borrow, &Vec::new)?,
        tests,
        held_out,
        policy: own_path,
        submodules,
    };
    let suites = runner::suites(file, &view, &paths)?;
    paths.verifier = choose(&given.verifier, &|| runner::verifier(&suites, &view, &paths))?;
    Ok(Policy { mode: file.mode.unwrap_or_default(), paths, suites, probe: file.probe.clone() })
}

/// Rust files that are compiled only for tests, whatever their names.
fn rust_test_modules(view: &View<'_>, files: &[&Path]) -> Vec<Pattern> {
    let rust = files
        .iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .map(|path| (path, view.text(path)));
    let has_candidate = |text: &String| {
        text.contains("#![cfg(")
            || text.split("cfg(").skip(1).any(|rest| {
                rest.split(['{', ';']).next().is_some_and(|item| {
                    item.contains("test")
                        && item.contains("mod ")
                        && rest[item.len()..].starts_with(';')
                })
            })
    };
    let modules = rust.filter(|(_, text)| has_candidate(text)).flat_map(|(path, text)| {
        syntax::test_only_modules(&path.to_string_lossy(), text.as_bytes())
    });
    let present: BTreeSet<PathBuf> = modules
        .filter_map(|path| policy::relative(&path).ok())
        .map(PathBuf::from)
        .filter(|path| view.has(path) || view.snapshot.has_folder(path))
        .collect();
    present
        .iter()
        .filter(|path| !path.as_os_str().is_empty())
        .map(|path| Pattern::literal(path))
        .collect()
}
