//! Which `pub` items another crate can name: not those of a program, or of a private module.

use std::path::Path;

use super::cargo::{Crate, declaration};
use crate::compare::index::mentions;
use crate::compare::survey::Survey;
use crate::workspace::View;

pub fn narrow(view: &View<'_>, path: &Path, survey: &mut Survey) {
    let library = Crate::of(path, view).filter(|found| found.program.is_none());
    let modules = library.map(|library| modules_above(view, &library.root, path));
    for definition in &mut survey.definitions {
        let head = definition.name.split('.').next().unwrap_or_default();
        // A member of a type from another file is as public as that type, which may be anywhere.
        let is_guest = definition
            .owner
            .as_ref()
            .is_some_and(|owner| survey.types.iter().all(|declared| declared.name != *owner));
        definition.is_public &=
            modules.as_ref().is_some_and(|modules| is_guest || is_exported(head, modules));
    }
}

/// From the crate's root down: each module's source, and the name of the next.
fn modules_above(view: &View<'_>, root: &Path, path: &Path) -> Vec<(String, String)> {
    let mut folder = root.parent().unwrap_or(root).to_owned();
    let below = path.strip_prefix(&folder).unwrap_or(path).with_extension("");
    let (mut modules, mut source) = (Vec::new(), view.text(root));
    for name in below.iter().filter(|name| *name != "mod" && path != root) {
        folder.push(name);
        modules.push((source, name.to_string_lossy().into()));
        source = view.text(folder.with_extension("rs")) + &view.text(folder.join("mod.rs"));
    }
    modules
}

fn is_exported(name: &str, modules: &[(String, String)]) -> bool {
    let Some(((source, next), below)) = modules.split_first() else { return true };
    let is_open = declaration(source, next).is_none_or(|before| before.ends_with("pub"));
    let exports = || source.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next());
    let takes_all_of =
        |module: &str| exports().any(|export| export.contains('*') && mentions(export, module));
    // The innermost module that is reached is the best, and one is enough to try.
    let reached = modules.iter().rposition(|(_, module)| takes_all_of(module));
    exports().any(|export| mentions(export, name))
        || match reached {
            Some(depth) => is_exported(name, &modules[depth + 1..]),
            None => is_open && is_exported(name, below),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_is_exported_by_public_modules_or_by_a_public_import() {
        let exported = |root: &str, middle: &str| {
            is_exported("fee", &[(root.into(), "till".into()), (middle.into(), "sums".into())])
        };
        assert!(exported("pub mod till;", "pub mod sums;"));
        assert!(exported("pub mod till;", "mod sums;\npub use sums::*;"));
        assert!(exported("mod till;\npub use till::sums::{tax, fee};", "pub mod sums;"));
        assert!(!exported("pub mod till;", "pub(crate) mod sums;"));
        assert!(!exported("mod till;\npub use till::sums::fees;", "pub mod sums;"));
        assert!(!exported("mod till;\npub use till::*;", "mod sums;"));
    }
}
