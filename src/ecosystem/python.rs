//! Python, with pip, uv, Poetry and conda.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use sha2::{Digest, Sha256};

use super::{Bytecode, Doubtful, Ecosystem, Environment, LocalInput, Provision, Toolchain, User};

pub const PYTHON: Ecosystem = Ecosystem {
    endings: &["py", "pyi", "pyx"],
    native_endings: &["pyx", "pxd"],
    tests: &["*.ambr"],
    usual_tests: &["test_*.py", "*_test.py", "tests.py"],
    projects: &["pyproject.toml"],
    configuration: &[
        "setup.cfg",
        "requirements*.txt",
        "requirements*.in",
        "noxfile.py",
        "Pipfile",
        "Pipfile.lock",
        "poetry.lock",
        "uv.lock",
        "uv.toml",
        "pdm.lock",
        "pixi.toml",
        "pixi.lock",
        "hatch.toml",
        "MANIFEST.in",
    ],
    root_configuration: &["setup.py"],
    possible_configuration: Doubtful {
        names: &["setup.py"],
        signs: &["setuptools", "distutils", "skbuild"],
    },
    runner_hooks: &[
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
    ],
    // `python -m pytest` looks for the runner in the current folder first.
    runner_shadows: &[
        "{pytest,_pytest,pluggy,unittest,doctest}",
        "{pytest,_pytest,pluggy,unittest,doctest}.py",
    ],
    tool_caches: &[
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
    ],
    checked_caches: &["__pycache__"],
    bytecode: Some(Bytecode {
        folder: "__pycache__",
        ending: "pyc",
        source_ending: "py",
        is_plain: is_plain_bytecode,
        dated,
    }),
    environment: Some(Environment {
        marks: &["pyvenv.cfg", "conda-meta"],
        variable: "VIRTUAL_ENV",
        interpreter: "bin/python",
        made_from,
        kept_elsewhere: poetry_environment,
        libraries: site_packages,
    }),
    install_beside: &["setup.py", "requirements.txt", "manage.py"],
    local_inputs: &[
        LocalInput::named(".python-version"),
        // What an editable install builds into the source tree.
        LocalInput { even_if_not_ignored: true, ..LocalInput::named("*.egg-info") },
        LocalInput::named("_version.py").beside("__init__.py"),
        LocalInput::named("version.py").beside("__init__.py"),
        LocalInput { shadows: Some("py"), ..LocalInput::named("*.so").beside("__init__.py") },
    ],
    missing_package: &["No module named"],
    import_names_differ: true,
    dotted_modules: &["py"],
    toolchain: Toolchain {
        programs: &["python", "python3", "pytest", "uv", "ruff"],
        variables: &["PYENV_VERSION", "CONDA_PREFIX"],
        system_settings: &["python"],
        system_packages: &[("/usr/lib/python3", 2)],
        prefix_marks: &["pyvenv.cfg", "conda-meta"],
        is_prefix: Some(has_standard_library),
        prefix_parts: &["pyvenv.cfg", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"],
        manager_parts: &["pyenv.d"],
        credentials: &["pip.conf", ".condarc"],
        homes: Some(user_packages),
        ..Toolchain::EMPTY
    },
    ..Ecosystem::EMPTY
};

/// As in `a.cpython-312.pyc`. pytest and type checkers add their own names to what they rewrite.
fn is_plain_bytecode(path: &Path) -> bool {
    let tag = path.file_stem().map(Path::new).and_then(|stem| stem.to_str()?.split_once('.'));
    let version = tag.and_then(|(_, tag)| tag.strip_prefix("cpython-"));
    version.is_some_and(|version| version.bytes().all(|byte| byte.is_ascii_digit()))
}

/// PEP 552: four bytes each for the magic number, the flags, the source's time and its size.
fn dated(mut bytecode: Vec<u8>, time: i64) -> Option<Vec<u8>> {
    let (flags, stored) = bytecode.get_mut(4..12)?.split_at_mut(4);
    stored.copy_from_slice(&time.to_le_bytes()[..4]);
    (flags == [0; 4]).then_some(bytecode)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// `lib/python3.N`, for each version that the prefix has.
fn libraries(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(&prefix.join("lib")).filter(|path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(b"python3") || name.starts_with(b"pypy3")
    })
}

fn has_standard_library(prefix: &Path) -> bool {
    libraries(prefix).any(|library| library.join("os.py").exists())
}

fn site_packages(environment: &Path) -> Vec<PathBuf> {
    libraries(environment).map(|library| library.join("site-packages")).collect()
}

fn made_from(environment: &Path) -> Option<PathBuf> {
    let settings = fs::read_to_string(environment.join("pyvenv.cfg")).ok()?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(key, _)| key.trim() == "home").map(|(_, folder)| folder.trim().into())
}

/// Poetry calls it `NAME-HASH-pyX.Y`, by a hash of the project's path. The last one made is taken.
fn poetry_environment(user: &User<'_>, project: &Path) -> Option<PathBuf> {
    if !project.join("pyproject.toml").is_file() {
        return None;
    }
    let caches = user.folder("XDG_CACHE_HOME", ".cache").join("pypoetry");
    let all = user.folder("POETRY_CACHE_DIR", caches).join("virtualenvs");
    let hash = BASE64_URL_SAFE.encode(Sha256::digest(project.as_os_str().as_encoded_bytes()));
    let mark = format!("-{}-py", &hash[..8]);
    children(&user.folder("POETRY_VIRTUALENVS_PATH", all))
        .filter(|folder| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().contains(&mark))
        })
        .max_by_key(|folder| fs::metadata(folder).and_then(|found| found.modified()).ok())
}

/// What `pip install --user` installed.
fn user_packages(user: &User<'_>) -> Vec<Provision> {
    let base = user.folder("PYTHONUSERBASE", ".local");
    let mut given: Vec<Provision> = libraries(&base).map(Provision::Read).collect();
    if !given.is_empty() {
        given.push(Provision::variable("PYTHONUSERBASE", base));
    }
    given
}
