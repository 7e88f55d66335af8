//! Chooses the untracked paths of the checkout that a workspace gets.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustix::fs::{FileType, Mode, OFlags, RawDir};

use super::{Ignores, Snapshot, walk};
use crate::policy::{Patterns, is_dotenv};
use crate::text::shown;

#[derive(Clone, Debug)]
pub struct Borrowed {
    /// From the checkout's root.
    pub path: PathBuf,
    pub lent: Lent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lent {
    /// Dependencies or data, with the dotenv files in it that must be hidden.
    Folder(Vec<PathBuf>),
    Venv,
    /// Compiled project code. The checkout may have none yet.
    BuildOutput,
    File,
    /// Already there, because the whole folder around it is.
    InPlace,
    /// Made again as a link, so that it brings in nothing by itself.
    Link(PathBuf),
}

const MANIFESTS: [&str; 5] =
    ["package.json", "pyproject.toml", "setup.py", "requirements.txt", "manage.py"];
const VERSION_FILES: [&str; 2] = ["_version.py", "version.py"];
const LOCK_FILES: [&str; 7] = [
    "Cargo.lock",
    "go.sum",
    "go.work",
    "go.work.sum",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];

/// `listed` is the policy's list, if it has one. `asked` are the user's own, and may be dotenv files.
pub fn borrow(
    checkout: &Path,
    snapshot: &Snapshot,
    ignores: &Ignores,
    listed: Option<&Patterns>,
    asked: &[PathBuf],
) -> Result<Vec<Borrowed>> {
    let is_dotenv_file = |path: &Path| is_dotenv(path) && !checkout.join(path).is_dir();
    let is_inside = |path: &Path| {
        let parent = checkout.join(path.parent().unwrap_or(path));
        parent.canonicalize().is_ok_and(|real| real == parent)
            && !path.iter().any(|name| name == ".git")
    };
    let mut wanted = BTreeSet::from_iter(match listed {
        Some(listed) if listed.list().is_empty() => Vec::new(),
        Some(listed) => untracked(checkout, snapshot, |folder, name, _| {
            listed.matches(&folder.join(OsStr::from_bytes(name)))
        }),
        None => untracked(checkout, snapshot, |_, name, is_file| !is_file || may_be_usual(name)),
    });
    wanted.retain(|path| listed.is_some() || is_usual(checkout, snapshot, ignores, path));
    for pattern in listed.map_or(&[][..], Patterns::list) {
        let path = Path::new(pattern.as_str().trim_end_matches("/**"));
        if is_dotenv_file(path) {
            bail!(
                "the policy borrows {}, but a repository may not ask for a dotenv file\nRemove it, and pass --borrow or --test-env yourself.",
                shown(path)
            );
        }
        wanted.insert(path.into());
    }
    wanted.retain(|path| !is_dotenv_file(path));
    wanted.extend(asked.iter().cloned());
    let build_folders = cargo_targets(snapshot);
    wanted.extend(
        build_folders
            .iter()
            .filter(|path| listed.is_none_or(|listed| listed.matches(path)))
            .cloned(),
    );

    let mut borrowed: Vec<Borrowed> = Vec::new();
    for path in wanted {
        let is_tracked =
            snapshot.has_folder(&path) || path.ancestors().any(|above| snapshot.has_file(above));
        if is_tracked
            || !is_inside(&path)
            || borrowed.iter().any(|other| path.starts_with(&other.path))
        {
            continue;
        }
        let full = checkout.join(&path);
        let lent = match fs::symlink_metadata(&full) {
            _ if build_folders.contains(&path) => Lent::BuildOutput,
            Ok(found) if found.is_symlink() => Lent::Link(fs::read_link(&full)?),
            Ok(found) if found.is_file() => Lent::File,
            Ok(found) if found.is_dir() && is_venv(&full) && !holds_dotenv(&full) => Lent::Venv,
            Ok(found) if found.is_dir() && asked.contains(&path) => Lent::Folder(Vec::new()),
            Ok(found) if found.is_dir() => Lent::Folder(private_files(&full)?),
            _ => continue,
        };
        borrowed.push(Borrowed { path, lent });
    }
    Ok(borrowed)
}

impl Borrowed {
    pub fn is_venv(&self, checkout: &Path) -> bool {
        is_venv(&checkout.join(&self.path))
    }

    /// Whether it may hold a build that some tool would take for fresher than the cached snapshot.
    pub fn outdates(&self, checkout: &Path, snapshot: &Snapshot) -> bool {
        let is_packages = ["node_modules", "vendor"].iter().any(|name| self.path.ends_with(name))
            || self.path.extension().is_some_and(|ending| ending == "egg-info");
        if !matches!(self.lent, Lent::Folder(_)) || is_packages {
            return false;
        }
        let written = fs::metadata(snapshot.folder()).and_then(|found| found.created()).ok();
        let mut is_newer = false;
        let walked = walk(&checkout.join(&self.path), |_, found| {
            is_newer |= found.modified().ok() >= written;
            Ok(!is_newer)
        });
        is_newer || walked.is_err()
    }
}

fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir()
}

fn holds_dotenv(folder: &Path) -> bool {
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| is_dotenv(&entry.path()))
}

/// What the checkout has in the base's folders and the base does not, of the names that are `wanted`.
pub fn untracked(
    checkout: &Path,
    snapshot: &Snapshot,
    wanted: impl Fn(&Path, &[u8], bool) -> bool,
) -> Vec<PathBuf> {
    let (mut found, mut buffer) = (Vec::new(), vec![MaybeUninit::uninit(); 32 << 10]);
    for folder in snapshot.folders() {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let Ok(opened) = rustix::fs::open(checkout.join(folder), flags, Mode::empty()) else {
            continue;
        };
        let mut entries = RawDir::new(opened, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            let name = entry.file_name().to_bytes();
            if !matches!(name, b"." | b"..")
                && wanted(folder, name, entry.file_type() == FileType::RegularFile)
            {
                let path = folder.join(OsStr::from_bytes(name));
                found.extend(
                    (!snapshot.has_file(&path) && !snapshot.has_folder(&path)).then_some(path),
                );
            }
        }
    }
    found
}

/// Spares nearly every file of a large checkout a closer look.
fn may_be_usual(name: &[u8]) -> bool {
    let known = LOCK_FILES.iter().chain(&VERSION_FILES).chain(&[".python-version"]);
    name.ends_with(b".so")
        || name.ends_with(b".egg-info")
        || known.into_iter().any(|known| name == known.as_bytes())
}

fn is_usual(checkout: &Path, snapshot: &Snapshot, ignores: &Ignores, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let beside = |other: &str| snapshot.has_file(&path.with_file_name(other));
    // What an editable install builds into the source tree. A compiled module would run in place of
    // the Python file of its name.
    let is_extension = name.ends_with(".so")
        && !beside(&format!("{}.py", name.split('.').next().unwrap_or_default()));
    let is_generated = beside("__init__.py") && (is_extension || VERSION_FILES.contains(&&*name));
    let is_input = is_generated
        || LOCK_FILES.contains(&&*name)
        || name == ".python-version"
        || (name == "vendor" && beside("go.mod"));
    // Deeper in the source, where `exec --in-place` can write, packages would shadow the real ones.
    let is_at_top = path.iter().count() == 1 || MANIFESTS.iter().any(|manifest| beside(manifest));
    let is_packages = is_at_top && (name == "node_modules" || is_venv(&checkout.join(path)));
    is_packages
        || name.ends_with(".egg-info")
        || (is_input && ignores.covers(path, name == "vendor"))
}

/// `target` beside each outermost `Cargo.toml`.
fn cargo_targets(snapshot: &Snapshot) -> Vec<PathBuf> {
    let is_crate = |folder: &Path| snapshot.has_file(&folder.join("Cargo.toml"));
    let crates = snapshot.files_named("Cargo.toml").filter_map(Path::parent);
    let outermost = crates.filter(|folder| !folder.ancestors().skip(1).any(is_crate));
    outermost.map(|folder| folder.join("target")).collect()
}

/// Dotenv files and other repositories' `.git`. Installed packages are public, and too many to search.
fn private_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let is_packages =
        |path: &Path| path.ends_with("node_modules") || path.ends_with("site-packages");
    walk(folder, |path, entry| {
        let private =
            (is_dotenv(path) && entry.is_file()) || (path.ends_with(".git") && entry.is_dir());
        found.extend(private.then(|| path.to_owned()));
        Ok(!private && !is_packages(folder) && !is_packages(path))
    })?;
    Ok(found)
}
