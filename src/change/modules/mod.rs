//! How files depend on each other: what each defines and imports, and what a patch breaks.
//!
//! A file is parsed into an [`Outline`] in the confined child. The rest works on outlines alone.

mod exports;
mod imports;
mod outline;
mod version;

pub use exports::{LostExport, lost_exports};
pub use imports::{BrokenImport, StandIn, broken_imports, has_word, refers_to, stand_ins};
pub use outline::{Definition, Export, Glob, Import, Outline, OutlineOf, Signature};
pub use version::{Files, Meaning, Version, modules_of};

use super::tree::Node;

/// What a language must say about its modules. Paths are relative to the repository.
pub trait Modules {
    fn outline(&self, root: Node) -> Outline;

    /// The file of the repository that `importer` means by `module`.
    fn locate(&self, importer: &str, module: &str, files: &dyn Files) -> Option<String>;

    /// The module that `name` is, if importing it from `module` can give a module.
    fn submodule(&self, _module: &str, _name: &str) -> Option<String> {
        None
    }

    /// Whether imports are resolved only as the code runs, so that no build finds a broken one.
    fn imports_late(&self) -> bool;

    /// Whether `import` cannot be met by anything but what the repository's text shows.
    fn is_certain(&self, _import: &Import, _target: &str) -> bool {
        false
    }

    /// The other files whose definitions count as this one's.
    fn companions(&self, _path: &str, _files: &dyn Files) -> Vec<String> {
        Vec::new()
    }

    /// The modules that code outside the repository imports, and through which it could reach
    /// what `path` defines. `path` may be one of them.
    fn fronts(&self, path: &str, version: &Version) -> Vec<String>;

    /// The file among `files` that now answers the imports which used to find the deleted `path`,
    /// as when a module becomes a package.
    fn successor(&self, _path: &str, _files: &dyn Files) -> Option<String> {
        None
    }

    /// Whether any caller may pass this parameter, of a function at `path`, by its name.
    fn may_be_named(&self, _path: &str, _parameter: &str, _files: &dyn Files) -> bool {
        true
    }

    /// The name under which a new file at `path` would be found before a library's module.
    fn shadowed_name(&self, _path: &str, _files: &dyn Files) -> Option<String> {
        None
    }

    fn is_standard_library(&self, _module: &str) -> bool {
        false
    }
}

/// The folder that holds `path`. The repository's root is "".
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders around `path`, from the nearest to the root.
pub fn folders_around(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| {
        (!folder.is_empty()).then(|| folder_of(folder))
    })
}

/// `relative` as seen from `folder`, or `None` if that leaves the repository.
pub fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// `name` in `folder`.
pub fn inside(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
