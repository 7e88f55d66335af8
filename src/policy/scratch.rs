//! The files that an agent writes to try something out, and may forget to remove.

use std::path::Path;

use super::classes::is_always_configuration;
use super::{Class, Paths};

/// What editors, `patch` and redirected output leave behind.
const LEFTOVER_ENDINGS: &[&str] = &["bak", "orig", "rej", "tmp", "swp"];
const OUTPUT_ENDINGS: &[&str] = &["log", "out"];
/// Files that can be run by themselves. Compiled code is used without being named.
const SCRIPT_ENDINGS: &[&str] = &["py", "js", "mjs", "cjs", "ts", "mts", "rb", "php", "sh"];
const SCRATCH_WORDS: &[&str] =
    &["repro", "reproduce", "reproducer", "reproduction", "scratch", "debug", "tmp", "temp"];
/// Scripts at the root that a tool or a person runs by name. So does any with `file` or `conf` in it.
const ENTRY_POINTS: &[&str] = &[
    "manage", "wsgi", "asgi", "app", "main", "index", "server", "cli", "tasks", "install", "build",
];

impl Paths {
    /// Whether a new file at `path` is probably scratch work, unless another file refers to it.
    pub fn looks_like_scratch(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, ending) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_unclassified = match self.class(path) {
            Class::Source => false,
            Class::Configuration if !is_always_configuration(path) => true,
            _ => return false,
        };
        let is_at_root = path.parent() == Some(Path::new(""));
        let is_script = is_at_root && SCRIPT_ENDINGS.contains(&ending) && !stem.contains('.');
        let is_named_so =
            stem.split(|c: char| !c.is_alphabetic()).any(|word| SCRATCH_WORDS.contains(&word));
        let is_entry_point =
            ENTRY_POINTS.contains(&stem) || stem.ends_with("file") || stem.contains("conf");
        LEFTOVER_ENDINGS.contains(&ending)
            || is_at_root && OUTPUT_ENDINGS.contains(&ending)
            || is_script && (is_named_so || is_unclassified && !is_entry_point)
    }
}

#[cfg(test)]
mod tests {
    use crate::judge::fixtures::{patterns, policy};
    use crate::policy::Mode;

    #[test]
    fn scripts_at_the_root_and_leftovers_are_scratch_and_configuration_is_not() {
        let mut paths = policy(Mode::Auto).paths;
        let scratch = ["reproduce.py", "check_fix.js", "run.log", "src/a.py.orig"];
        let meant = [
            "conftest.py",
            "eslint.config.js",
            "manage.py",
            "Gruntfile.js",
            "scripts/release.py",
            "src/debug.py",
            "tests/a.orig",
        ];
        let found =
            scratch.iter().chain(&meant).filter(|path| paths.looks_like_scratch(path.as_ref()));
        assert_eq!(Vec::from_iter(found.copied()), scratch);

        // Where the source is at the root, only its name tells a script from a new module.
        paths.source = patterns(&["*.py"]);
        assert!(paths.looks_like_scratch("repro_123.py".as_ref()));
        assert!(!paths.looks_like_scratch("discount.py".as_ref()));
    }
}
