//! Where Node, TypeScript and bundlers find a module, and which modules a package offers.

use serde_json::Value;

use super::{JavaScript, outline};
use crate::change::documents::json_manifest;
use crate::change::modules::{
    Files, Import, Modules, Outline, Version, folder_of, folders_around, inside, joined,
};
use crate::change::tree::Node;

const ENDINGS: &[&str] = &[
    ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue", ".svelte",
    ".d.ts",
];
/// Folders into which `src` is commonly compiled.
const OUTPUTS: &[&str] = &["dist", "distribution", "lib", "build", "out", "esm", "cjs"];

impl Modules for JavaScript {
    fn outline(&self, root: Node) -> Outline {
        outline::of(root)
    }

    fn locate(&self, importer: &str, module: &str, files: &dyn Files) -> Option<String> {
        if let Some(aliased) = module.strip_prefix("@/").or(module.strip_prefix("~/")) {
            return find(&inside(&inside(package_of(importer, files)?, "src"), aliased), files);
        }
        module.starts_with('.').then(|| find(&joined(folder_of(importer), module)?, files))?
    }

    fn imports_late(&self) -> bool {
        true
    }

    fn is_certain(&self, import: &Import, _target: &str) -> bool {
        import.module.starts_with('.') && import.names.len() == 1
    }

    /// The package's entry points. Where it has none, each module is one.
    fn fronts(&self, path: &str, version: &Version) -> Vec<String> {
        let files = version.files;
        let package = package_of(path, files).unwrap_or_default();
        let manifest = manifest(package, files);
        let mut targets = vec!["index"];
        let mut pending =
            Vec::from(["exports", "main", "module", "source"].map(|key| &manifest[key]));
        while let Some(value) = pending.pop() {
            targets.extend(value.as_str().filter(|target| !target.ends_with(".json")));
            pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
            pending.extend(value.as_array().into_iter().flatten());
        }
        let sources_of = |target: &&str| {
            let parts = target.split('/').skip_while(|part| *part == "." || OUTPUTS.contains(part));
            let inner = parts.collect::<Vec<_>>().join("/");
            let stem = inner.rsplit_once('.').map_or(inner.as_str(), |(stem, _)| stem);
            let guesses = [(*target).to_owned(), format!("src/{stem}"), format!("source/{stem}")];
            guesses
                .into_iter()
                .filter_map(|guess| find(&joined(package, &guess)?, files))
                .collect::<Vec<_>>()
        };
        let mut fronts: Vec<String> = targets.iter().flat_map(sources_of).collect();
        // `./*` offers each file as it lies, which is nothing for source that is not shipped.
        let is_shipped = manifest["files"].as_array().is_none_or(|list| {
            let mut names = list.iter().filter_map(Value::as_str);
            names.any(|name| {
                name.contains('*') || joined(package, name).is_none_or(|at| path.starts_with(&at))
            })
        });
        let offers_it = |target: &&str| target.contains('*') && (*target != "./*" || is_shipped);
        if fronts.is_empty() || targets.iter().any(offers_it) {
            fronts.push(path.to_owned());
        }
        fronts
    }

    /// Only CommonJS and bundlers find `a/index.js` by the name `a`. An ES module, and a manifest,
    /// name a file in full.
    fn successor(&self, path: &str, files: &dyn Files) -> Option<String> {
        let manifest = manifest(package_of(path, files).unwrap_or_default(), files);
        let (stem, _) = path.rsplit_once('.')?;
        let is_named_in_full = manifest["type"] == "module"
            || !manifest["exports"].is_null()
            || manifest["main"]
                .as_str()
                .is_some_and(|main| path.ends_with(main.trim_start_matches("./")));
        let module = stem.strip_suffix("/index").unwrap_or(stem);
        find(path, files).or_else(|| find(module, files).filter(|_| !is_named_in_full))
    }

    fn shadowed_name(&self, path: &str, _files: &dyn Files) -> Option<String> {
        let (_, below) = path.rsplit_once("node_modules/")?;
        below.split(['/', '.']).next().map(str::to_owned)
    }
}

fn package_of<'a>(path: &'a str, files: &dyn Files) -> Option<&'a str> {
    folders_around(path).find(|folder| files.has(&inside(folder, "package.json")))
}

fn manifest(package: &str, files: &dyn Files) -> Value {
    let content = files.read(&inside(package, "package.json")).unwrap_or_default();
    json_manifest(&*content)
}

/// TypeScript names a module by what it is compiled to, so `a.js` may mean `a.ts`.
fn find(path: &str, files: &dyn Files) -> Option<String> {
    let compiled =
        [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|ending| path.strip_suffix(ending));
    let typed = ENDINGS
        .iter()
        .filter(|ending| ending.contains("ts"))
        .filter_map(|ending| Some(format!("{}{ending}", compiled?)));
    let completed = [path.to_owned(), inside(path, "index")]
        .into_iter()
        .flat_map(|stem| ENDINGS.iter().map(move |ending| format!("{stem}{ending}")));
    [path.to_owned()].into_iter().chain(typed).chain(completed).find(|path| files.has(path))
}
