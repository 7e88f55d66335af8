//! Go's module and build caches.

use std::path::PathBuf;
use std::{env, fs};

use super::Host;
use super::toolchains::{Cache, Toolchains};
use crate::sandbox::Fallback;

pub fn add(found: &mut Toolchains, host: &Host) {
    let saved = fs::read_to_string(host.folder("XDG_CONFIG_HOME", ".config").join("go/env"))
        .unwrap_or_default();
    let setting = |name: &str| -> Option<PathBuf> {
        let in_file = || {
            saved
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
                .map(Into::into)
        };
        env::split_paths(&env::var_os(name).or_else(in_file)?)
            .next()
            .filter(|path| path.is_absolute())
    };
    let modules = setting("GOMODCACHE").unwrap_or_else(|| {
        setting("GOPATH").unwrap_or_else(|| host.home.join("go")).join("pkg/mod")
    });
    let builds = setting("GOCACHE")
        .unwrap_or_else(|| host.folder("XDG_CACHE_HOME", ".cache").join("go-build"));
    found.set("GOPROXY", "off");
    if let Some(path) = found.reach(&modules) {
        found.set("GOMODCACHE", &path);
        found.caches.push(Cache { path, fallback: Fallback::ReadOnly, is_build_output: false });
    }
    // Listed even if the host has none, so that later runs start from what the baseline compiled.
    let path = found.reach(&builds).unwrap_or(builds);
    found.set("GOCACHE", &path);
    found.caches.push(Cache { path, fallback: Fallback::Empty, is_build_output: true });
}
