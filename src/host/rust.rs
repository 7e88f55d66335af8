//! rustup's toolchains and cargo's downloads.

use std::fs;

use toml::{Table, Value};

use super::Host;
use super::toolchains::{Cache, Toolchains};
use crate::sandbox::Fallback;

pub fn add(found: &mut Toolchains, host: &Host, with_packages: bool) {
    let rustup = host.folder("RUSTUP_HOME", ".rustup");
    if found.add(&rustup.join("toolchains")) {
        found.add(&rustup.join("settings.toml"));
        found.set("RUSTUP_HOME", rustup);
        found.set("RUSTUP_AUTO_INSTALL", "0");
    }
    let cargo = host.folder("CARGO_HOME", ".cargo");
    if found.add(&cargo.join("bin")) {
        found.programs.push(cargo.join("bin"));
    }
    if !with_packages {
        return;
    }
    found.set("CARGO_NET_OFFLINE", "true");
    let Some(real) = found.reach(&cargo).filter(|real| !host.holds_home(real)) else {
        return;
    };
    // The same path as on the host, because it is part of every dependency's fingerprint.
    found.set("CARGO_HOME", &cargo);
    for name in ["registry", "git"] {
        if let Some(path) = found.reach(&real.join(name)) {
            found.caches.push(Cache { path, fallback: Fallback::ReadOnly, is_build_output: false });
        }
    }
    let config =
        ["config.toml", "config"].iter().find_map(|name| fs::read_to_string(real.join(name)).ok());
    if let Some(config) = config.and_then(|text| text.parse::<Table>().ok()) {
        found.files.push((real.join("config.toml"), without_secrets(config).to_string()));
    }
    found.homes.push(real);
}

/// Keeps what decides where packages are cached and how they are built.
fn without_secrets(mut config: Table) -> Table {
    fn scrub(table: &mut Table) {
        table.retain(|key, value| {
            let has_password = value.as_str().is_some_and(|text| {
                text.contains("://") && text.contains('@') && !text.starts_with("ssh://")
            });
            !has_password
                && ![
                    "token",
                    "secret-key",
                    "credential-provider",
                    "rustc-wrapper",
                    "target-dir",
                    "build-dir",
                ]
                .contains(&key)
        });
        table.iter_mut().filter_map(|(_, value)| Value::as_table_mut(value)).for_each(scrub);
    }
    config.retain(|key, _| {
        ["source", "registries", "build", "target", "profile", "alias"].contains(&key)
    });
    scrub(&mut config);
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargo_configuration_loses_its_tokens() {
        let config = r#"
            registry.token = "secret"
            env.KEY = "secret"
            registries.work = { index = "sparse+https://work.example/", token = "secret" }
            source.mirror.registry = "https://me:secret@mirror.example/"
        "#;
        let kept = without_secrets(config.parse().unwrap()).to_string();
        assert!(kept.contains("work.example") && !kept.contains("secret"), "{kept}");
    }
}
