"""The repositories that scripts/bench measures on: generated ones, and real ones."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from support.timing import execute, progress, require

PYTEST = [".venv/bin/python", "-m", "pytest", "-q"]
PYTHON_IGNORES = ".venv/\n__pycache__/\n.pytest_cache/\n"
PYTHON_PROJECT, PYTHON_VERSION = "more-itertools", "10.8.0"
CRATE, CRATE_VERSION, CRATE_ROOT = "ripgrep", "14.1.1", "crates/core/main.rs"
ZOD_VERSION = "3.25.76"
# The package has its tests, but not the settings of the workspace that runs them.
ZOD_SETTINGS = {
    "package.json": '{"name": "zod", "type": "module", "scripts": {"test": "vitest run"}}\n',
    "vitest.config.js": """\
export default {
  resolve: { alias: { "zod/v3": new URL("src/v3/index.ts", import.meta.url).pathname } },
  test: { include: ["src/v3/**/*.test.ts"] },
};
""",
}

# The agent patches the first, and each new commit changes the second. The tests load both.
PATCHED, STEPPED = "src/ledger/fee.py", "src/ledger/rates.py"
LEDGER_SOURCE = {
    "src/ledger/__init__.py": "",
    STEPPED: "PERCENT = 3\n",
    PATCHED: """\
from ledger.rates import PERCENT


def fee(cents):
    total = cents * PERCENT // 100
    return max(total, 30)
""",
}
LEDGER_REST = {
    ".gitignore": PYTHON_IGNORES,
    "pyproject.toml": """\
[project]
name = "ledger"
version = "1.0"

[tool.pytest.ini_options]
testpaths = ["tests"]
pythonpath = ["src"]
""",
    # With pytest's own start, a second. The tests compute, because a sleep would leave a core
    # free for whatever the gate does meanwhile.
    "tests/test_fee.py": """\
import time

import pytest

from ledger.fee import fee


@pytest.mark.parametrize("hundreds", range(20))
def test_fee(hundreds):
    until = time.process_time() + 0.04
    while time.process_time() < until:
        sum(range(10_000))
    assert fee(100 * hundreds) == max(3 * hundreds, 30)
""",
}
DATABASE = {
    "compose.yml": """\
services:
  db:
    image: postgres
    environment: {POSTGRES_PASSWORD: ledger}
    volumes: ["./schema.sql:/docker-entrypoint-initdb.d/schema.sql"]
""",
    "schema.sql": "create table fee (cents int);\n",
    "tests/conftest.py": """\
import subprocess

subprocess.run(["psql", "postgresql://postgres:ledger@db", "-c", "table fee"], check=True)
""",
}
FILLER = '''\
"""Pricing rule {0}."""

LIMIT = {0}


def applies(order):
    return order.cents > LIMIT and not order.is_refund


def adjust_{0}(order):
    if not applies(order):
        return order.cents
    return order.cents - min(order.cents // 10, LIMIT)
'''


def plain_environment() -> dict[str, str]:
    """Only what finds the tools. A variable that the sandbox drops would change one side alone."""
    names = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "GOMODCACHE"]
    kept = {name: os.environ[name] for name in names if name in os.environ}
    # Go's cache would follow XDG_CACHE_HOME, which each measure empties. A user's is warm.
    kept["GOCACHE"] = os.environ.get("GOCACHE", str(Path.home() / ".cache/go-build"))
    return kept | {"LANG": "C.UTF-8", "GIT_CONFIG_GLOBAL": os.devnull}


def git(root: Path, *arguments: str) -> str:
    return execute(["git", *arguments], root, plain_environment()).output


def install(folder: Path, *command: str | Path) -> None:
    """With the user's whole environment, which may say how to reach a registry."""
    execute(command, folder, dict(os.environ))


def remove(folder: Path) -> None:
    if folder.exists():
        # An overlay's work folder is left with no permissions.
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
        shutil.rmtree(folder)


def settle(root: Path) -> None:
    """Leaves git nothing to read again, and the disk nothing to write, in the next timed command.

    git distrusts an index entry whose file was changed in the second that the index was written.
    """
    time.sleep(1.05)
    status = git(root, "status", "--porcelain")
    require(not status, f"{root} is not clean:\n{status[:4000]}")
    os.sync()


def prepared(root: Path, make: Callable[[Path], None]) -> Path:
    """A clean checkout: the one that an earlier call finished, or else a new one."""
    finished = root / ".git/bench-finished"
    if finished.exists():
        git(root, "reset", "-q", "--hard")
    else:
        progress(f"making {root}")
        remove(root)
        root.mkdir()
        git(root, "init", "-q", "--initial-branch=main")
        git(root, "config", "user.name", "Bench")
        git(root, "config", "user.email", "bench@example.com")
        git(root, "config", "maintenance.auto", "false")
        make(root)
        finished.touch()
    settle(root)
    return root


def cloned(store: Path, name: str) -> Path:
    """An application, which no registry has. docs/performance.md names its commit."""
    root = store / name
    require(root.is_dir(), f"clone {name} into the folder that --keep names, and set it up")
    git(root, "reset", "-q", "--hard")
    return root


def add_venv(root: Path, *packages: str) -> None:
    install(root, "/usr/bin/python3", "-m", "venv", ".venv")
    install(root, ".venv/bin/pip", "install", "pytest>=8,<10", *packages)


def commit_all(root: Path, ignores: str) -> None:
    (root / ".gitignore").write_text(ignores)
    git(root, "add", "--all")
    git(root, "commit", "-qm", "Start")


def ledger_files(count: int, per_folder: int) -> Iterator[tuple[str, str]]:
    yield from (LEDGER_REST | LEDGER_SOURCE).items()
    for number in range(count - len(LEDGER_SOURCE)):
        area, part = divmod(number // per_folder, 100)
        yield f"src/ledger/area{area:03}/part{part:02}/rule{number:07}.py", FILLER.format(number)


def ledger(store: Path, count: int, per_folder: int) -> Path:
    """A Python project with `count` different files under src/."""

    def make(root: Path) -> None:
        command = ["git", "fast-import", "--quiet", "--date-format=now"]
        with subprocess.Popen(
            command, cwd=root, env=plain_environment(), stdin=subprocess.PIPE, text=True
        ) as importer:
            assert importer.stdin
            write = importer.stdin.write
            write("commit refs/heads/main\ncommitter Bench <bench@example.com> now\n")
            write("data 6\nStart\n")
            for name, text in ledger_files(count, per_folder):
                write(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n")
        require(importer.returncode == 0, "git fast-import failed")
        git(root, "-c", "checkout.workers=0", "reset", "-q", "--hard")
        add_venv(root)

    return prepared(store / f"ledger-{count}-by-{per_folder}", make)


def shop(store: Path, has_database: bool) -> Path:
    """The ledger alone. With a database, each run of its tests first reads a migrated table."""

    def make(root: Path) -> None:
        for name, text in (
            LEDGER_REST | LEDGER_SOURCE | (DATABASE if has_database else {})
        ).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        add_venv(root)
        commit_all(root, PYTHON_IGNORES)

    return prepared(store / ("shop-with-database" if has_database else "shop"), make)


def python_project(
    store: Path, name: str = PYTHON_PROJECT, version: str = PYTHON_VERSION, *packages: str
) -> Path:
    def make(root: Path) -> None:
        add_venv(root, *packages)
        with tempfile.TemporaryDirectory() as downloads:
            options = ["--no-deps", "--no-binary", name, "--dest", downloads]
            install(root, ".venv/bin/pip", "download", *options, f"{name}=={version}")
            [sdist] = Path(downloads).iterdir()
            install(root, "tar", "--no-same-owner", "--strip-components=1", "-xf", sdist)
        commit_all(root, PYTHON_IGNORES)

    return prepared(store / f"{name}-{version}", make)


def zod(store: Path) -> Path:
    def make(root: Path) -> None:
        with tempfile.TemporaryDirectory() as downloads:
            install(Path(downloads), "npm", "pack", f"zod@{ZOD_VERSION}")
            [package] = Path(downloads).iterdir()
            options = ["--no-same-owner", "--strip-components=1"]
            install(root, "tar", *options, "-xf", package, "package/src/v3")
        for name, text in ZOD_SETTINGS.items():
            (root / name).write_text(text)
        install(root, "npm", "install", "--no-audit", "--no-fund", "--save-dev", "vitest@3")
        commit_all(root, "node_modules/\n")

    return prepared(store / f"zod-{ZOD_VERSION}", make)


def crate(store: Path, name: str = CRATE, version: str = CRATE_VERSION) -> Path:
    def make(root: Path) -> None:
        # cargo hands over a crate's source only as some package's dependency.
        with tempfile.TemporaryDirectory() as scratch:
            wrapper = Path(scratch)
            install(wrapper, "cargo", "init", "--vcs", "none", "--name", "wrapper")
            with (wrapper / "Cargo.toml").open("a") as manifest:
                manifest.write(f'{name} = "={version}"\n')
            install(wrapper, "cargo", "vendor", "--respect-source-config")
            shutil.copytree(wrapper / "vendor" / name, root, dirs_exist_ok=True)
        if not (root / "Cargo.lock").exists():
            install(root, "cargo", "generate-lockfile")
        commit_all(root, "/target\n")

    root = prepared(store / f"{name}-{version}", make)
    install(root, "cargo", "fetch", "--locked")
    return root
