//! The members of a uv workspace, whose tests pytest at the root would miss or confuse.

use std::path::Path;

use serde_json::Value;

use super::Project;
use crate::change::documents::toml_manifest;
use crate::policy::{Pattern, Patterns};

fn strings<'v>(table: &'v Value, keys: &[&str]) -> Option<Vec<&'v str>> {
    let value = keys.iter().try_fold(table, |value, key| value.get(key))?;
    Some(value.as_array()?.iter().filter_map(Value::as_str).collect())
}

/// The members that need a suite of their own: all but those in the root's `testpaths`. Together,
/// their `tests` packages would take each other's place.
pub fn apart<'a>(root: &'a Project<'_>) -> Vec<&'a Path> {
    let manifest = toml_manifest(root.text("pyproject.toml"));
    let patterns = |globs: Option<Vec<&str>>, end: &str| {
        let globs = globs
            .into_iter()
            .flatten()
            .map(|glob| format!("{}{end}", glob.trim_start_matches("./")));
        Patterns::new(globs.filter_map(|glob| Pattern::try_from(glob).ok()).collect()).ok()
    };
    let listed =
        |key| patterns(strings(&manifest, &["tool", "uv", "workspace", key]), "/pyproject.toml");
    let paths = strings(&manifest, &["tool", "pytest", "ini_options", "testpaths"])
        .or(strings(&manifest, &["tool", "pytest", "testpaths"]));
    // Settings at the root that name no folder are meant for every member.
    let is_for_all = paths
        .as_ref()
        .map_or(super::python::has_pytest_settings(root), |paths| paths.contains(&"."));
    let (Some(members), Some(excluded), Some(tested), false) =
        (listed("members"), listed("exclude"), patterns(paths, ""), is_for_all)
    else {
        return Vec::new();
    };
    let is_in = |patterns: &Patterns, path: &Path| {
        path.strip_prefix(root.dir).is_ok_and(|path| patterns.matches(path))
    };
    let manifests = root.files().filter(|path| path.ends_with("pyproject.toml"));
    let folders = manifests
        .filter(|path| is_in(&members, path) && !is_in(&excluded, path))
        .filter_map(Path::parent);
    let is_missed = |dir: &&Path| {
        let member = Project { dir, ..*root };
        let tests = super::python::test_files(&member);
        *dir != root.dir && !tests.is_empty() && !tests.iter().any(|path| is_in(&tested, path))
    };
    folders.filter(is_missed).collect()
}
