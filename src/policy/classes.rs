//! Which class a path belongs to, and the names that mean the same in every repository.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Serialize;

use super::{FILE_NAME, Pattern, Patterns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Policy,
    HeldOut,
    Verifier,
    Tests,
    Source,
    Docs,
    Configuration,
}

#[derive(Clone, Debug, Serialize)]
pub struct Paths {
    pub source: Patterns,
    pub tests: Patterns,
    pub docs: Patterns,
    pub verifier: Patterns,
    pub held_out: Patterns,
    pub borrow: Patterns,
    /// The file given to `--policy`, if it is in the repository.
    #[serde(skip)]
    pub policy: Option<PathBuf>,
    #[serde(skip)]
    pub submodules: Vec<PathBuf>,
}

/// Loaded by an interpreter or a test runner before, or in place of, its own code.
const RUNNER_HOOKS: &[&str] = &[
    "conftest.py",
    "sitecustomize.py",
    "usercustomize.py",
    "sitecustomize",
    "usercustomize",
    "*.pth",
    "*.pyc",
    "*.dist-info",
    "*.egg-info",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
];

/// Read by git, by agents, or by a build.
const CONTROL_FILES: &[&str] = &[
    ".gitignore",
    ".gitattributes",
    ".gitmodules",
    ".lfsconfig",
    FILE_NAME,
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
    ".github",
    ".vscode",
    ".husky",
    ".envrc",
    "build.rs",
    "Cargo.toml",
    "Cargo.lock",
    ".cargo",
    "rust-toolchain",
    "rust-toolchain.toml",
    "pyproject.toml",
    "setup.cfg",
    "requirements*.txt",
    "noxfile.py",
    "go.mod",
    "go.sum",
    "go.work",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    ".npmrc",
    "node_modules",
    "tsconfig*.json",
    ".babelrc*",
    ".eslintrc*",
    ".prettierrc*",
    "{jest,vitest,vite,babel,eslint,prettier,rollup,webpack,tsup}.config.*",
];

/// The same, but ordinary source unless they are at the root.
const ROOT_CONTROL_FILES: &[&str] = &["setup.py", "*.config.*", "vendor"];

/// Left behind by test runners, linters and editors, whether or not the project ignores them.
const TOOL_CACHES: &[&str] = &[
    "__pycache__",
    "*.pyc",
    "*.egg-info",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".benchmarks",
    ".tox",
    ".nox",
    ".coverage",
    ".coverage.*",
    "node_modules",
    ".nyc_output",
    ".eslintcache",
    "*.tsbuildinfo",
    ".DS_Store",
];

fn at_any_depth(names: &[&str]) -> impl Iterator<Item = Pattern> {
    names.iter().map(|name| Pattern::built_in(&format!("**/{name}")))
}

fn built_in(patterns: impl Iterator<Item = Pattern>) -> Patterns {
    Patterns::new(patterns.collect()).expect("built-in patterns are valid")
}

pub fn is_runner_hook(path: &Path) -> bool {
    // `python -m pytest` looks for the runner in the current folder first.
    const RUNNERS: &str = "{pytest,_pytest,pluggy,unittest,doctest}";
    static HOOKS: LazyLock<Patterns> = LazyLock::new(|| {
        let shadows = ["", ".py"].map(|end| Pattern::built_in(&format!("{RUNNERS}{end}")));
        built_in(at_any_depth(RUNNER_HOOKS).chain(shadows))
    });
    HOOKS.matches(path)
}

pub(super) fn is_always_configuration(path: &Path) -> bool {
    static CONTROL: LazyLock<Patterns> = LazyLock::new(|| {
        let at_root = ROOT_CONTROL_FILES.iter().map(|name| Pattern::built_in(name));
        built_in(at_any_depth(CONTROL_FILES).chain(at_root))
    });
    is_runner_hook(path) || CONTROL.matches(path)
}

pub fn is_tool_cache(path: &Path) -> bool {
    static CACHES: LazyLock<Patterns> = LazyLock::new(|| built_in(at_any_depth(TOOL_CACHES)));
    CACHES.matches(path)
}

pub fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with(".env")
        || name.ends_with(".env")
        || [".flaskenv", ".dev.vars"].contains(&name.as_str())
}

impl Paths {
    pub fn class(&self, path: &Path) -> Class {
        if path == Path::new(FILE_NAME) || self.policy.as_deref() == Some(path) {
            Class::Policy
        } else if self.held_out.matches(path) {
            Class::HeldOut
        } else if self.verifier.matches(path) {
            Class::Verifier
        } else if is_always_configuration(path)
            || self.submodules.iter().any(|folder| path.starts_with(folder))
        {
            Class::Configuration
        } else if self.tests.matches(path) {
            Class::Tests
        } else if self.source.matches(path) {
            Class::Source
        } else if self.docs.matches(path) {
            Class::Docs
        } else {
            Class::Configuration
        }
    }
}
