//! The kinds of untracked file and folder that a checkout has and its tests need.

use std::path::{Path, PathBuf};

/// Compiled files that an interpreter keeps in a folder beside their source.
pub struct Bytecode {
    pub folder: &'static str,
    pub ending: &'static str,
    pub source_ending: &'static str,
    /// Whether its name shows that no tool rewrote the source first. A patch may change that tool.
    pub is_plain: fn(&Path) -> bool,
    /// The same file, for a source that was last written at this second. `None` if it goes by no time.
    pub dated: fn(Vec<u8>, i64) -> Option<Vec<u8>>,
}

impl Bytecode {
    /// The file that this one was compiled from, if its path is that of bytecode.
    pub fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let cache = path.parent().filter(|folder| folder.ends_with(self.folder))?;
        path.extension().filter(|ending| *ending == self.ending)?;
        Some(cache.with_file_name(path.file_prefix()?).with_extension(self.source_ending))
    }
}

/// A folder of installed packages, which serves the folder that it is in and all below that.
pub struct Packages {
    pub folder: &'static str,
    /// Where in it the packages' programs are.
    pub programs: &'static str,
    /// Where in it tools keep the project's own code, compiled.
    pub compiled: &'static [&'static str],
    /// The JSON manifest of a package, and its key for the name that the package is installed under.
    pub manifest: &'static str,
    pub name_key: &'static str,
}

impl Packages {
    /// The kind of packages that a folder of this name holds, if any.
    pub fn at(folder: &Path) -> Option<&'static Self> {
        super::all(|known| &known.packages).find(|kind| folder.ends_with(kind.folder))
    }
}

/// The folder that a build writes to, beside each outermost manifest.
pub struct BuildOutput {
    pub manifest: &'static str,
    pub folder: &'static str,
}

/// A file or folder that a build needs, and that projects often do not commit.
pub struct LocalInput {
    /// Its exact name, or `*` and how the name ends.
    pub name: &'static str,
    /// A tracked file that must be beside it.
    pub beside: Option<&'static str>,
    /// It is a module built from native source, and would be loaded in place of a source file that
    /// has the same stem and this ending.
    pub shadows: Option<&'static str>,
    /// It is wanted even if the project's ignore rules do not cover it.
    pub even_if_not_ignored: bool,
}

impl LocalInput {
    pub(super) const fn named(name: &'static str) -> Self {
        Self { name, beside: None, shadows: None, even_if_not_ignored: false }
    }

    pub(super) const fn beside(self, file: &'static str) -> Self {
        Self { beside: Some(file), ..self }
    }

    pub fn has_name(&self, name: &[u8]) -> bool {
        match self.name.strip_prefix('*') {
            Some(end) => name.ends_with(end.as_bytes()),
            None => name == self.name.as_bytes(),
        }
    }

    /// Whether the file is a module that was built from native source.
    pub fn is_extension(&self, path: &Path) -> bool {
        self.shadows.is_some() && self.has_name(path.as_os_str().as_encoded_bytes())
    }
}
