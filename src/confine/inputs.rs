//! All of the host that a test run can see, as a fingerprint.

use std::path::Path;

use super::{Confinement, Role, system};
use crate::ecosystem;
use crate::host::toolchains;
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
/// Where `make install` and its like put things behind its back, and how deep.
const INSTALLED_BY_HAND: [(&str, usize); 3] =
    [("/usr/local", 2), ("/usr/local/lib", 3), ("/etc/localtime", 0)];
/// Reaches the folder of packages of each version in a version manager.
const TOOLCHAIN_DEPTH: usize = 4;

impl Confinement {
    /// The variables and the borrowed files, in which a project may name its database.
    pub fn fingerprint_of_settings(&self, print: &mut Fingerprint) {
        print.value(&Vec::from_iter(self.access.variables(Role::Tests)));
        for item in self.borrowed.iter().filter(|item| item.lent == Lent::File) {
            print.outline(&self.checkout.join(&item.path), 0);
        }
    }

    /// What is lent or opened counts file by file. Toolchains and the system are too large for that,
    /// and count by their folders.
    pub fn fingerprint(&self, print: &mut Fingerprint) {
        let (tools, search_path) = (&self.toolchains, self.search_path(Path::new("")));
        // The other mounts hold git's objects, which the base commit stands for.
        print.value(&(tools, &self.borrowed, self.without_builds, self.limits()));
        print.value(&(system::mounts(), system::variables(), &search_path));
        self.fingerprint_of_settings(print);
        let services = self.services.get();
        print.value(&services.instances);
        print.value(&Vec::from_iter(services.migrations.iter().map(|it| &it.command)));
        print.value(&(Vec::from_iter(toolchains::activated()), &self.access.borrow));

        let lent = self.borrowed.iter().filter(|item| !matches!(item.lent, Lent::Link(_)));
        for item in lent.chain(&self.borrowed_above) {
            match &item.lent {
                // What is in the cache is never changed, only replaced.
                Lent::Installed(folder) => print.outline(folder, 0),
                _ => print.tree(&self.checkout.join(&item.path)),
            };
        }
        let packages = tools.libraries.iter().filter(|path| !path.starts_with(&self.checkout));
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
        let packages = ecosystem::all(|known| known.toolchain.system_packages).copied();
        for (folder, depth) in INSTALLED_BY_HAND.into_iter().chain(packages) {
            print.outline(Path::new(folder), depth);
        }
    }
}
