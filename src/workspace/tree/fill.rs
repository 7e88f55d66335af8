//! Writes a tree's files.

use std::ffi::OsStr;
use std::io::{self, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err::os::unix::fs::{OpenOptionsExt, symlink};
use fs_err::{self as fs, File, OpenOptions};

use super::{Form, Materials, Tree};
use crate::ecosystem;
use crate::judge::Kind;
use crate::repo::PrivateGit;
use crate::sandbox::interrupt;
use crate::text::shown;
use crate::workspace::layer::white_out;
use crate::workspace::{Borrowed, Lent, walk};

impl Tree<'_> {
    pub(super) fn fill(&self, materials: &Materials<'_>) -> Result<()> {
        let is_free = |path: &Path| !self.view.is_taken(path) && !self.view.has_folder(path);
        let borrowed: Vec<&Borrowed> =
            materials.borrowed.iter().filter(|item| is_free(&item.path)).collect();
        match self.form {
            Form::Overlay => self.write_difference(&borrowed)?,
            Form::Copy => self.write_all()?,
        }
        self.add_borrowed(&borrowed, materials.checkout)?;
        if materials.keeps_times {
            self.add_the_checkouts_bytecode(materials.checkout)?;
        }
        self.add_git(materials)
    }

    fn write_all(&self) -> Result<()> {
        self.view.files().try_for_each(|path| self.write(path))?;
        let submodules = self.view.snapshot.of_kind(|kind| kind == Kind::Submodule);
        for submodule in submodules.filter(|path| !self.view.is_taken(path)) {
            fs::create_dir_all(self.files.join(submodule))?;
        }
        Ok(())
    }

    fn write_difference(&self, borrowed: &[&Borrowed]) -> Result<()> {
        let view = &self.view;
        let is_folder = |path: &Path| {
            view.has_folder(path) || borrowed.iter().any(|item| item.path.starts_with(path))
        };
        for path in view.edits.keys() {
            if view.has_file(path) {
                self.write(path)?;
            } else if view.snapshot.has_file(path) {
                white_out(&self.files, path, is_folder, |path| view.has_file(path))?;
            }
        }
        if borrowed.iter().any(|item| item.lent == Lent::BuildOutput) {
            // A build tool knows that these have changed only by their being newer than its last build.
            let is_compiled = |path| ecosystem::has_ending(path, |known| known.native_endings);
            let mut stale =
                view.files().filter(|path| is_compiled(path) && !view.edits.contains_key(*path));
            stale.try_for_each(|path| self.write(path))?;
        }
        Ok(())
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        interrupt::check()?;
        let kind = self.view.kind(path).context("no such file")?;
        let mut content: Box<dyn Read> = match self.view.edits.get(path) {
            None if kind != Kind::Link => Box::new(File::open(self.view.snapshot.source(path)?)?),
            _ => Box::new(Cursor::new(self.view.blob(path)?.context("no such file")?.bytes)),
        };
        put(&self.files.join(path), kind, &mut content)
            .with_context(|| format!("cannot write {} in {}", shown(path), shown(&self.files)))
    }

    fn add_borrowed(&self, borrowed: &[&Borrowed], checkout: &Path) -> Result<()> {
        for item in borrowed {
            let path = self.files.join(&item.path);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            match &item.lent {
                Lent::File => drop(fs::copy(checkout.join(&item.path), path)?),
                Lent::Link(target) => symlink(target, path)?,
                _ => fs::create_dir(path)?,
            }
        }
        Ok(())
    }

    fn add_git(&self, materials: &Materials<'_>) -> Result<()> {
        let git = self.files.join(".git");
        copy_folder(&materials.git.template, &git)?;
        let borrowed = materials.borrowed.iter();
        let exclude: String = borrowed.map(|item| format!("/{}\n", item.path.display())).collect();
        let bytecode =
            ecosystem::all(|known| &known.bytecode).map(|kind| format!("{}/\n", kind.folder));
        fs::write(git.join("info/exclude"), exclude + &bytecode.collect::<String>())?;
        if self.form == Form::Overlay {
            PrivateGit::trust_the_snapshots_index(&git)?;
        } else if !git.join("index").exists() {
            fs::copy(self.view.snapshot.index(), git.join("index"))?;
        }
        Ok(())
    }
}

pub(super) fn put(to: &Path, kind: Kind, content: &mut dyn Read) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if kind == Kind::Link {
        let mut target = Vec::new();
        content.read_to_end(&mut target)?;
        return symlink(OsStr::from_bytes(&target), to);
    }
    let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
    io::copy(content, &mut OpenOptions::new().write(true).create_new(true).mode(mode).open(to)?)
        .map(drop)
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    walk(from, |path, found| {
        if found.is_dir() {
            fs::create_dir(to.join(path))?;
        } else {
            fs::copy(from.join(path), to.join(path))?;
        }
        Ok(true)
    })
}
