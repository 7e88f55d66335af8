//! Where Python finds a module.

use super::{Python, library, outline};
use crate::change::modules::{
    Files, Import, Modules, Outline, Version, folder_of, folders_around, inside,
};
use crate::change::tree::Node;

/// Folders that are commonly on the import path.
const ROOTS: &[&str] = &["", "src", "lib"];
/// What a module's name is followed by, in the order of Python's search. The last three stand for
/// an extension module, which is built and not committed.
const ENDINGS: &[&str] = &["/__init__.py", ".py", ".pyx", ".pyi", ".c"];
/// Modules that are run, and not imported.
const SCRIPTS: &[&str] = &["setup.py", "noxfile.py", "manage.py", "tasks.py", "fabfile.py"];
/// Beside or above a module, one of these offers it to code elsewhere.
const PACKAGING: [&str; 4] = ["__init__.py", "pyproject.toml", "setup.py", "setup.cfg"];
const MOST_CALLERS: usize = 200;

impl Modules for Python {
    fn outline(&self, root: Node) -> Outline {
        outline::of(root)
    }

    fn locate(&self, importer: &str, module: &str, files: &dyn Files) -> Option<String> {
        let name = module.trim_start_matches('.');
        let find = |folder: &str| {
            let stem = inside(folder, &name.replace('.', "/"));
            let endings = if name.is_empty() { &ENDINGS[..1] } else { ENDINGS };
            let mut paths =
                endings.iter().map(|ending| format!("{}{ending}", stem.trim_end_matches('/')));
            paths
                .find(|path| files.has(path.trim_start_matches('/')))
                .map(|path| path.trim_start_matches('/').to_owned())
        };
        if let Some(levels) = (module.len() - name.len()).checked_sub(1) {
            return find(folders_around(importer).nth(levels)?);
        }
        if library::is_standard(name.split('.').next()?) {
            return None;
        }
        let roots = folders_around(importer).filter(|folder| !is_package(folder, files));
        roots
            .chain(ROOTS.iter().copied())
            .filter_map(find)
            .find(|path| path != importer || path.ends_with("__init__.py"))
    }

    fn submodule(&self, module: &str, name: &str) -> Option<String> {
        Some(format!("{module}{}{name}", if module.ends_with('.') { "" } else { "." }))
    }

    fn imports_late(&self) -> bool {
        true
    }

    fn is_certain(&self, import: &Import, target: &str) -> bool {
        // A package can hold generated modules, and a name with no dot can be a library's too.
        import.module.contains('.') && import.names.len() == 1 && !target.ends_with("__init__.py")
    }

    fn fronts(&self, path: &str, version: &Version) -> Vec<String> {
        let packages = folders_around(path).map(|folder| inside(folder, "__init__.py"));
        let is_public = |module: &String| {
            !SCRIPTS.contains(&module.as_str())
                && module.split('/').all(|part| !part.starts_with('_') || part == "__init__.py")
        };
        packages
            .filter(|package| version.files.has(package))
            .chain([path.to_owned()])
            .filter(is_public)
            .collect()
    }

    fn successor(&self, path: &str, files: &dyn Files) -> Option<String> {
        let stem = ENDINGS.iter().find_map(|ending| path.strip_suffix(ending))?;
        ENDINGS.iter().map(|ending| format!("{stem}{ending}")).find(|path| files.has(path))
    }

    /// A module that is in no package, and cannot be installed, has all its callers at hand.
    fn may_be_named(&self, path: &str, parameter: &str, files: &dyn Files) -> bool {
        let mut marks = folders_around(path).flat_map(|up| PACKAGING.map(|name| inside(up, name)));
        if marks.any(|mark| files.has(&mark)) {
            return true;
        }
        let mut all = files.below("");
        all.retain(|path| path.ends_with(".py") || path.ends_with(".ipynb"));
        let names_it = |path: &String| {
            let mut text = files.read(path).unwrap_or_default().to_vec();
            text.retain(|byte| !byte.is_ascii_whitespace());
            let signs =
                ['(', ','].map(|before| [format!("{before}{parameter}="), format!("{before}**")]);
            signs
                .iter()
                .flatten()
                .any(|sign| memchr::memmem::find(&text, sign.as_bytes()).is_some())
        };
        all.len() > MOST_CALLERS || all.iter().any(names_it)
    }

    fn shadowed_name(&self, path: &str, files: &dyn Files) -> Option<String> {
        let module = path.strip_suffix("/__init__.py").or(path.strip_suffix(".py"))?;
        let folder = folder_of(module);
        // A deeper folder without `__init__.py` is more often a namespace package than a root.
        let last = folder.rsplit('/').next()?;
        let is_root = folder.is_empty()
            || !is_package(folder, files) && (ROOTS.contains(&last) || last.starts_with("test"));
        module.rsplit('/').next().filter(|_| is_root).map(str::to_owned)
    }

    fn is_standard_library(&self, module: &str) -> bool {
        library::is_standard(module)
    }
}

fn is_package(folder: &str, files: &dyn Files) -> bool {
    files.has(&inside(folder, "__init__.py"))
}
