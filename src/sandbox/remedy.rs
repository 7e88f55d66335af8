//! Names the host setting that forbids user namespaces, or what is done in them.

use std::{fs, io};

use anyhow::anyhow;

const APPARMOR_PROFILE: &str = include_str!("../../packaging/apparmor-profile");

#[derive(Default)]
struct Settings {
    no_namespaces: bool,
    only_for_root: bool,
    apparmor: bool,
    program: String,
}

pub fn no_namespaces(error: impl Into<io::Error>) -> anyhow::Error {
    let is = |name: &str, value: &str| {
        fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|text| text.trim() == value)
    };
    let error = error.into();
    let settings = Settings {
        no_namespaces: error.raw_os_error() == Some(libc::ENOSPC),
        only_for_root: is("kernel/unprivileged_userns_clone", "0"),
        apparmor: is("kernel/apparmor_restrict_unprivileged_userns", "1"),
        program: fs::read_link("/proc/self/exe")
            .map(|path| crate::text::shown(path).to_string())
            .unwrap_or_default(),
    };
    anyhow!("this host does not allow the sandbox's namespaces: {error}\n{}", settings.remedy())
}

/// A new `/proc` may show nothing that the host's hides.
pub fn masked_proc(error: io::Error) -> anyhow::Error {
    anyhow!(
        "this host hides parts of /proc, and so allows no new one: {error}\n\
         Start the container with `--security-opt systempaths=unconfined` (Docker) or `--security-opt unmask=ALL` (Podman). \
         In a systemd unit, turn off ProtectKernelTunables, ProtectKernelLogs and ProtectHostname."
    )
}

impl Settings {
    fn remedy(&self) -> String {
        if self.no_namespaces {
            "Run `sudo sysctl user.max_user_namespaces=15000`, and the same for any other `user.max_*_namespaces` that is 0.".into()
        } else if self.only_for_root {
            "Run `sudo sysctl kernel.unprivileged_userns_clone=1`, or run invigil with sudo.".into()
        } else if self.apparmor {
            let rules =
                APPARMOR_PROFILE.lines().filter(|line| !line.starts_with('#')).map(str::trim);
            let profile =
                rules.collect::<Vec<_>>().join(" ").replace("/usr/bin/invigil", &self.program);
            format!(
                "AppArmor needs a profile for invigil. Run: echo {} | sudo tee /etc/apparmor.d/invigil && sudo apparmor_parser -r /etc/apparmor.d/invigil",
                shlex::try_quote(&profile).unwrap_or_default()
            )
        } else {
            "In a container, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
             --security-opt systempaths=unconfined`. In a systemd unit, turn off RestrictNamespaces."
                .into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apparmor_remedy_installs_the_shipped_profile_for_this_binary() {
        let remedy = Settings {
            apparmor: true,
            program: "/opt/my tools/invigil".into(),
            ..Settings::default()
        }
        .remedy();
        let command = remedy.split_once("Run: ").unwrap().1.split_once(" | ").unwrap().0;
        let printed =
            std::process::Command::new("sh").args(["-c", command]).output().unwrap().stdout;
        assert_eq!(
            String::from_utf8(printed).unwrap(),
            "abi <abi/4.0>, profile invigil \"/opt/my tools/invigil\" flags=(unconfined) { userns, }\n"
        );
    }
}
