//! Which crate a file belongs to, and the command that builds that crate as a server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::change::documents::toml_manifest;
use crate::workspace::View;

const SERVER: &str = "invigil-server";

/// The suite's options that decide what is compiled, so that the baseline's builds can be reused.
const SWITCHES: &[&str] = &[
    "--workspace",
    "--all",
    "--all-features",
    "--no-default-features",
    "--release",
    "-r",
    "--offline",
    "--locked",
    "--frozen",
];
const SETTINGS: &[&str] = &[
    "--features",
    "-F",
    "--package",
    "-p",
    "--exclude",
    "--target",
    "--target-dir",
    "--manifest-path",
    "--config",
    "-Z",
];

pub struct Crate {
    /// The folder of its package.
    pub package: PathBuf,
    /// Its first file.
    pub root: PathBuf,
    /// The name of the program, if it is not a library.
    pub program: Option<String>,
    manifest: Value,
}

impl Crate {
    pub fn of(file: &Path, view: &View<'_>) -> Option<Self> {
        let (package, manifest) = file.ancestors().skip(1).find_map(|folder| {
            let manifest = toml_manifest(view.text(folder.join("Cargo.toml")));
            manifest.get("package").is_some().then_some((folder, manifest))
        })?;
        let placed = |target: &Value| {
            Some(package.join(target.get("path")?.as_str()?.trim_start_matches("./")))
        };
        let library = manifest.get("lib").and_then(placed).unwrap_or(package.join("src/lib.rs"));
        let mut roots = vec![(library, None)];
        let listed = manifest.get("bin").and_then(Value::as_array).into_iter().flatten();
        roots.extend(
            listed.filter_map(|bin| Some((placed(bin)?, Some(bin.get("name")?.as_str()?)))),
        );
        roots.push((package.join("src/main.rs"), Some(manifest["package"].get("name")?.as_str()?)));
        let programs = package.join("src/bin");
        if let Some(name) = first_module(file, &programs) {
            let forms = [programs.join(format!("{name}.rs")), programs.join(name).join("main.rs")];
            roots.splice(..0, forms.map(|root| (root, Some(name))));
        }
        roots.retain(|(root, _)| view.has(root));

        let module = |root: &Path| first_module(file, root.parent()?);
        let declares = |root: &Path| {
            module(root).is_some_and(|name| declaration(&view.text(root), name).is_some())
        };
        let (root, program) = (roots.iter().find(|(root, _)| root == file))
            .or_else(|| roots.iter().find(|(root, _)| declares(root)))
            .or_else(|| roots.iter().find(|(root, _)| module(root).is_some()))?;
        let (root, program) = (root.clone(), program.map(Into::into));
        Some(Self { package: package.into(), root, program, manifest })
    }

    /// The files that add an example to the package. It links the library, if that is this crate.
    /// With an example, cargo chooses the same features as it does for tests.
    pub fn example(&self, view: &View<'_>) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let library = |key: &str| self.manifest.get("lib").and_then(|library| library.get(key));
        ensure!(
            self.program.is_some() || library("proc-macro").and_then(Value::as_bool) != Some(true),
            "only the compiler can call a procedural macro"
        );
        let name =
            library("name").and_then(Value::as_str).unwrap_or(self.name()?).replace('-', "_");
        let link =
            if self.program.is_none() { format!("extern crate {name};") } else { String::new() };
        let main = format!("//! A server.\n#![allow(warnings)]\n{link}\nfn main() {{}}\n");
        let manifest = self.package.join("Cargo.toml");
        let listed = format!(
            "{}\n[[example]]\nname = \"{SERVER}\"\npath = \"{SERVER}.rs\"\n",
            view.text(&manifest)
        );
        Ok(vec![
            (manifest, listed.into()),
            (self.package.join(format!("{SERVER}.rs")), main.into()),
        ])
    }

    fn name(&self) -> Result<&str> {
        self.manifest["package"]
            .get("name")
            .and_then(Value::as_str)
            .context("the package has no name")
    }

    /// Shell lines that leave the server's path in `$program`. `root` is the tree's.
    pub fn build(&self, suite: &[String], root: &Path) -> Result<String> {
        let package = root.join(&self.package);
        let package = package.to_string_lossy();
        let mut words = match is_cargo(suite) {
            true => like(suite),
            false => ["cargo", "build", "--manifest-path", &format!("{package}/Cargo.toml")]
                .map(Into::into)
                .into(),
        };
        if !words.iter().any(|word| word == "--workspace" || word == "--all") {
            // A dependency of its tests may depend on a release of this very package.
            let version = self.manifest["package"].get("version").and_then(Value::as_str);
            let version = version.map(|version| format!("@{version}")).unwrap_or_default();
            words.extend(["--package".into(), format!("{}{version}", self.name()?)]);
        }
        words.extend(
            ["--example", SERVER, "--message-format=json-render-diagnostics"].map(Into::into),
        );
        words.extend(self.program.iter().map(|name| format!("--bin={name}")));
        let kind = if self.program.is_some() { "bin" } else { "example" };
        Ok(format!(
            "CARGO_PROFILE_DEV_PANIC=unwind CARGO_PROFILE_RELEASE_PANIC=unwind {} >/tmp/invigil-built &&\n\
             program=$(sed -n 's/.*\"kind\":\\[\"{kind}\"].*\"executable\":\"\\([^\"]*\\)\".*/\\1/p' /tmp/invigil-built) &&\n\
             cd {} && [ -x \"$program\" ]\n",
            shlex::try_join(words.iter().map(String::as_str))?,
            shlex::try_quote(&package)?,
        ))
    }
}

pub fn is_cargo(command: &[String]) -> bool {
    command.first().is_some_and(|program| Path::new(program).ends_with("cargo"))
}

/// `cargo build`, with what a `cargo test` or `cargo nextest` command says about building.
fn like(command: &[String]) -> Vec<String> {
    let profile =
        if command.iter().any(|word| word == "nextest") { "--cargo-profile" } else { "--profile" };
    let mut rest = command.iter().map(String::as_str).take_while(|word| *word != "--").peekable();
    let mut words =
        Vec::from_iter(rest.next().into_iter().chain(rest.next_if(|word| word.starts_with('+'))));
    words.push("build");
    while let Some(word) = rest.next() {
        let (option, attached) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        if SWITCHES.contains(&word) {
            words.push(word);
        } else if option == profile || SETTINGS.contains(&option) {
            words.push(if option == profile { "--profile" } else { option });
            words.extend(attached.or_else(|| rest.next()));
        }
    }
    if !words.iter().any(|word| ["--profile", "--release", "-r"].contains(word)) {
        words.push("--profile=test");
    }
    words.into_iter().map(Into::into).collect()
}

/// The name of the module in `folder` that holds `file`.
fn first_module<'p>(file: &'p Path, folder: &Path) -> Option<&'p str> {
    Some(file.strip_prefix(folder).ok()?.iter().next()?.to_str()?.trim_end_matches(".rs"))
}

/// What stands before `mod name;` on its line.
pub fn declaration<'s>(source: &'s str, name: &str) -> Option<&'s str> {
    let wanted = format!("mod {name};");
    let before = source.lines().filter_map(|line| Some(line.split_once(&wanted)?.0.trim()));
    { before }.find(|before| !before.starts_with("//"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_built_as_the_tests_are() {
        let built = |command: &str| like(&shlex::split(command).unwrap()).join(" ");
        assert_eq!(built("cargo test --doc slow -- --skip x"), "cargo build --profile=test");
        assert_eq!(
            built("cargo +beta test --features=a,b -p core --test it --release"),
            "cargo +beta build --features a,b -p core --release"
        );
        assert_eq!(
            built("cargo nextest run --profile ci --cargo-profile quick --workspace"),
            "cargo build --profile quick --workspace"
        );
    }
}
