//! Tries the real sandbox layer by layer, and then the project's tests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use fs_err::{self as fs, File};

use super::pin::Base;
use super::task::{Delivery, Origin, Setting, Task};
use super::{baseline, hints, packages, recall, services};
use crate::confine::{Confinement, Logbook, Role};
use crate::host::{Host, checkout_around};
use crate::judge::{self, Verdict, refusals};
use crate::policy::FILE_NAME;
use crate::record::{Events, Findings};
use crate::repo::Repo;
use crate::sandbox::{self, Enforced, Fallback, Mount, Streams};
use crate::text::counted;
use crate::workspace::{Lent, Scratch};

const PLACE: &str = "/run/invigil/doctor";

/// Prints what it finds as `name value`. Each refusal has an allowed twin, so that a broken shell is no pass.
const PROBE: &str = r#"
for name in user mnt pid net ipc uts cgroup; do echo "ns-$name $(readlink /proc/self/ns/$name)"; done
while read -r name value; do echo "$name $value"; done < /proc/self/status
try() { if (echo x > "$2") 2> /dev/null; then echo "$1 written"; else echo "$1 refused"; fi; }
try open open
try read-only read-only/file
try proc /proc/self/comm
try borrowed borrowed/file
echo "routes $(wc -l < /proc/net/route)"
echo "overlays $(grep -c " / $PWD/borrowed .* - overlay " /proc/self/mountinfo)"
"#;

/// Returns the protections that held.
pub fn try_sandbox(host: &Host, setting: &Setting, events: &Events<'_>) -> Result<Enforced> {
    let step = events.step("sandbox");
    let (enforced, seen) = probe(host, setting, &Scratch::new(host)?)?;
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    step.end(Findings::new(Verdict::Accepted, format!("starts, on Linux {release}")));
    layers(&enforced, &seen, events)?;
    Ok(enforced)
}

pub fn try_project(host: &Host, mut setting: Setting, events: &Events<'_>) -> Result<()> {
    if checkout_around(&setting.folder).is_none() {
        events.notice("not in a repository, so no project was tried");
        return Ok(());
    }
    if let Some(edited) = uncommitted_policy(host, &setting)? {
        events.notice(&format!(
            "trying the uncommitted {FILE_NAME}; a run uses it only once it is committed"
        ));
        setting.policy = Some(edited);
    }
    let step = events.step("project");
    let mut base = Base::current(host, &setting)?;
    ensure!(!base.policy.suites.is_empty(), refusals::no_tests(|name| base.view().has(name)));
    host.floor.allow_mode(base.policy.mode)?;
    let runners: Vec<&str> = base.policy.suites.iter().map(|suite| suite.runner).collect();
    let summary = format!("{} mode, {}", base.policy.mode, runners.join(", "));
    step.end(Findings::new(Verdict::Accepted, summary));
    let mut logbook = Logbook::new(base.scratch.empty()?);
    logbook.meter = events.meter();
    packages::install_base(&mut base, &setting, &logbook, events)?;
    for item in
        base.confinement.borrowed.iter().filter(|item| !matches!(item.lent, Lent::Installed(_)))
    {
        events.notice(&format!("borrows {}", crate::text::shown(&item.path)));
    }
    let task = Task {
        setting,
        origin: Origin::Checkout,
        must_pass: Vec::new(),
        probe: false,
        delivery: Delivery::RecordOnly,
    };
    recall::forget(&base);
    let tested = baseline::establish(&base, &task, &logbook, events)?;
    let in_use = services::described(&base.confinement.services.get());
    in_use.iter().chain(&tested.remarks).for_each(|line| events.notice(line));
    if let Some(reason) = judge::baseline::no_test_passes(&tested.results.run) {
        // A failure to find hints must not take the place of the reason.
        let hints = hints::find(&base, &tested.results.run, &tested.built);
        bail!(reason.with_advice(hints.unwrap_or_default()));
    }
    Ok(())
}

/// The checkout's policy file, if it differs from the committed one and no other was asked for.
fn uncommitted_policy(host: &Host, setting: &Setting) -> Result<Option<PathBuf>> {
    if setting.policy.is_some() || setting.base.is_some() {
        return Ok(None);
    }
    let repo = Repo::open(host, &setting.folder)?;
    let (path, committed) =
        (repo.root.join(FILE_NAME), repo.file_in(&repo.commit("HEAD")?, FILE_NAME)?);
    let is_edited = fs::read(&path).is_ok_and(|text| committed != Some(text));
    Ok(is_edited.then_some(path))
}

fn probe(
    host: &Host,
    setting: &Setting,
    scratch: &Scratch,
) -> Result<(Enforced, HashMap<String, String>)> {
    let (place, tree, protected, log) = (
        Path::new(PLACE),
        scratch.folder("tree")?,
        scratch.folder("protected")?,
        scratch.path("log"),
    );
    let access = crate::confine::Access { limits: setting.access.limits, ..Default::default() };
    let confinement = Confinement::new(host, place, Vec::new(), &[], &access, &[])?;
    let mut draft = confinement.draft(Role::Tests, Path::new(""), scratch, &[])?;
    draft.mounts.extend([
        Mount::private(place, &*tree, true),
        Mount::private(place.join("read-only"), &*protected, false),
    ]);
    draft.lend(&place.join("borrowed"), false, Fallback::Copy, None, scratch)?;
    let plan = draft.plan(host, ["/bin/sh", "-c", PROBE].map(Into::into).into());
    let running = sandbox::start(
        &plan,
        Streams { attached: false, log: Some(File::create(&log)?.into_file()) },
    )?;
    let enforced = running.enforced.clone();
    running.wait(None)?;
    let text = fs::read_to_string(log)?;
    Ok((
        enforced,
        text.lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    ))
}

fn layers(enforced: &Enforced, seen: &HashMap<String, String>, events: &Events<'_>) -> Result<()> {
    let is = |name: &str, value: &str| seen.get(name).is_some_and(|found| found == value);
    let is_new = |(name, inside): (&str, &String)| {
        fs::read_link(format!("/proc/self/ns/{name}"))
            .is_ok_and(|own| !inside.is_empty() && own != Path::new(inside))
    };
    let namespaces = seen
        .iter()
        .filter_map(|(name, inside)| Some((name.strip_prefix("ns-")?, inside)))
        .filter(|found| is_new(*found))
        .count();
    let landlock = match enforced.landlock_abi {
        0 => "too old to use".into(),
        abi => format!("ABI {abi}"),
    };
    let limits = format!(
        "{} of memory, {}",
        enforced.limits.memory,
        if enforced.cgroup { "by cgroup" } else { "sampled" }
    );
    let results = [
        (
            "namespaces",
            namespaces == enforced.namespaces.len(),
            counted(namespaces, "new namespace"),
        ),
        (
            "identity",
            is("CapEff:", "0000000000000000") && is("NoNewPrivs:", "1"),
            format!("host uid {}, no capabilities", enforced.host_uid),
        ),
        (
            "mounts",
            is("open", "written") && is("read-only", "refused"),
            "read-only paths hold".into(),
        ),
        (
            "borrowing",
            is("borrowed", "written"),
            if is("overlays", "1") { "by overlay" } else { "by copying: no overlay here" }.into(),
        ),
        ("landlock", enforced.landlock_abi == 0 || is("proc", "refused"), landlock),
        ("seccomp", is("Seccomp:", "2"), "filters are on".into()),
        ("network", is("routes", "1") || is("routes", "0"), "loopback only".into()),
        ("limits", true, limits),
    ];
    for (layer, holds, summary) in results {
        let step = events.step(layer);
        if !holds {
            tracing::debug!(?seen, "the probe found");
        }
        ensure!(
            holds,
            "the sandbox starts, but its {layer} layer does not hold\n\
             Do not use invigil on this host, and please report this."
        );
        step.end(Findings::new(Verdict::Accepted, summary));
    }
    Ok(())
}
