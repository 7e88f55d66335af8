//! What belongs to no one language: git, agents, editors, general build systems and golden files.

use std::fs;

use super::{Ecosystem, Provision, Toolchain, User};

pub const COMMON: Ecosystem = Ecosystem {
    tests: &[
        "*.{snap,golden,snapshot}",
        "*.{snap,golden}.{new,json,txt,yaml,yml,html,xml,md,png,svg,out}",
        "*.{approved,verified}.txt",
        "__snapshots__",
        "__*_snapshots__",
        ".snapshots",
    ],
    usual_tests: &[
        "_test",
        "_tests",
        "{unit,integration,functional,e2e}{tests,_tests,-tests}",
        "test{data,_data,-data}",
        "test{fixtures,_fixtures,-fixtures}",
        "test{util,utils,_utils,-utils}",
        "test{helper,helpers,_helpers,-helpers}",
        "{golden,goldens,golden_files,golden-files}",
        "*.expected",
        "*.expected.{json,txt,yaml,yml,html,xml,md,out}",
    ],
    configuration: &[
        // Read by git.
        ".gitignore",
        ".gitattributes",
        ".gitmodules",
        ".lfsconfig",
        // Read by agents.
        "AGENTS.md",
        "AGENTS.override.md",
        "CLAUDE.md",
        "CLAUDE.local.md",
        "GEMINI.md",
        ".cursorrules",
        ".windsurfrules",
        ".clinerules",
        ".mcp.json",
        ".claude",
        ".codex",
        ".cursor",
        ".gemini",
        ".opencode",
        ".agents",
        "opencode.json",
        ".aider.conf.yml",
        // Read by CI, editors and shells.
        ".github",
        ".vscode",
        ".husky",
        ".envrc",
        ".tool-versions",
        "{mise,.mise}.toml",
        "{mise,.mise}.*.toml",
        "{mise,.mise}",
        ".miserc.toml",
        "mise.lock",
        // Build systems for any language.
        "Makefile",
        "makefile",
        "GNUmakefile",
        "*.mk",
        "justfile",
        "Justfile",
        ".justfile",
        "Taskfile.yml",
        "Taskfile.yaml",
        "BUILD",
        "WORKSPACE",
        "*.bazel",
        "*.bzl",
        ".bazelrc",
        ".bazelversion",
        "MODULE.bazel.lock",
        "BUCK",
        ".buckconfig",
        "BUILD.gn",
        "*.gni",
        "SConstruct",
        "SConscript",
        "pants.toml",
        "flake.nix",
        "flake.lock",
    ],
    root_configuration: &["*.config.*", "vendor"],
    tool_caches: &[".DS_Store"],
    toolchain: Toolchain {
        programs: &["git", "make", "just", "rg", "asdf", "mise"],
        prefix_marks: &["Cellar", "lib/modules"],
        prefix_parts: &[
            "Cellar", "opt", "bin", "lib", "lib64", "libexec", "include", "share", "ssl", "conf",
        ],
        manager_parts: &[
            "shims",
            "bin",
            "lib",
            "libexec",
            "plugins",
            "versions",
            "installs",
            "version",
            "completions",
        ],
        homes: Some(|user| {
            mise_trust(user).chain(mise_versions(user)).chain(asdf_versions(user)).collect()
        }),
        ..Toolchain::EMPTY
    },
    ..Ecosystem::EMPTY
};

/// mise records the user's trust in a home folder that the sandbox lacks. Trust guards against a
/// project's commands, which are what a sandbox is for, so every configuration in it is trusted.
fn mise_trust(user: &User<'_>) -> impl Iterator<Item = Provision> {
    let usual = user.folder("XDG_DATA_HOME", ".local/share").join("mise");
    let is_used = user.folder("MISE_DATA_DIR", usual).exists();
    let variables = [("MISE_TRUSTED_CONFIG_PATHS", "/"), ("MISE_OFFLINE", "1")];
    variables
        .into_iter()
        .filter(move |_| is_used)
        .map(|(name, value)| Provision::variable(name, value))
}

/// The versions that the user has pinned for all projects. The rest of that file may hold secrets.
fn mise_versions(user: &User<'_>) -> Vec<Provision> {
    const INSIDE: &str = "/run/invigil/mise.toml";
    let usual = user.folder("XDG_CONFIG_HOME", ".config").join("mise/config.toml");
    let text = fs::read_to_string(user.folder("MISE_GLOBAL_CONFIG_FILE", usual));
    let Some(mut settings) = text.ok().and_then(|text| text.parse::<toml::Table>().ok()) else {
        return Vec::new();
    };
    settings.retain(|key, _| key == "tools");
    vec![
        Provision::File(INSIDE.into(), settings.to_string()),
        Provision::variable("MISE_GLOBAL_CONFIG_FILE", INSIDE),
    ]
}

/// The same for asdf, and whether it reads files such as `.nvmrc`.
fn asdf_versions(user: &User<'_>) -> impl Iterator<Item = Provision> {
    let file = |name| Some(Provision::AtHome(name, fs::read_to_string(user.home.join(name)).ok()?));
    [".tool-versions", ".asdfrc"].into_iter().filter_map(file)
}
