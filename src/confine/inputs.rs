//! All of the host that a test run can see, as a fingerprint.

use std::path::Path;

use super::{Confinement, Role, system};
use crate::workspace::{Fingerprint, Lent};

/// A system's package manager rewrites one of these whenever it installs or removes anything.
const PACKAGE_DATABASES: [&str; 9] = [
    "/var/lib/dpkg/status",
    "/var/lib/rpm",
    "/usr/lib/sysimage/rpm",
    "/var/lib/pacman/local",
    "/lib/apk/db/installed",
    "/var/db/pkg",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/alternatives",
];
/// Where `pip`, `npm` and `make install` put things behind its back, and how deep.
const INSTALLED_BY_HAND: [(&str, usize); 5] = [
    ("/usr/local", 2),
    ("/usr/local/lib", 3),
    ("/usr/lib/python3", 2),
    ("/usr/lib/node_modules", 1),
    ("/etc/localtime", 0),
];
/// Reaches `VERSION/lib/python3.N/site-packages` in a version manager.
const TOOLCHAIN_DEPTH: usize = 4;

impl Confinement {
    /// What is lent or opened counts file by file. Toolchains and the system are too large for that,
    /// and count by their folders.
    pub fn fingerprint(&self, print: &mut Fingerprint) {
        let (tools, search_path) = (&self.toolchains, self.search_path(Path::new("")));
        print.value(&(tools, &self.borrowed, &self.mounts, self.without_builds, self.limits()));
        print.value(&(system::mounts(), system::variables(), &search_path));
        print.value(&Vec::from_iter(self.access.variables(Role::Tests)));
        print.value(&(std::env::var_os("VIRTUAL_ENV"), &self.access.borrow));

        let lent = self.borrowed.iter().filter(|item| !matches!(item.lent, Lent::Link(_)));
        for item in lent {
            print.tree(&self.checkout.join(&item.path));
        }
        let packages = tools.site_packages.iter().filter(|path| !path.starts_with(&self.checkout));
        for path in self.access.read.iter().chain(&self.access.borrow).chain(packages) {
            print.tree(path);
        }
        for folder in &tools.read {
            print.outline(folder, TOOLCHAIN_DEPTH);
        }
        for folder in search_path.iter().filter(|folder| self.shows(folder)) {
            print.outline(folder, 1);
        }
        for database in PACKAGE_DATABASES.map(Path::new) {
            print.outline(database, usize::from(database.ends_with("rpm")));
        }
        for (folder, depth) in INSTALLED_BY_HAND {
            print.outline(Path::new(folder), depth);
        }
    }
}
