"""Installs a Python project's packages: `python3 THIS FOLDER COMMAND`. Needs Python 3.8 and pip.

`sources` runs on the host, and the other commands in the installer's sandboxes. Only `get-*` and
`fetch*` have a way out. They run no code of a package's, and none that an earlier command wrote.
"""

from __future__ import annotations

import ast
import configparser
import contextlib
import functools
import glob
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import traceback
import zipfile
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

BUILD_FIRST = 75
# The names of the extras, groups and requirements files that hold what tests need.
FOR_TESTS = re.compile(r"(test(s|ing)?|dev(el(op(ment)?)?)?|local)$")
NEEDS_ANOTHER_PYTHON = re.compile(r"requires? a different python", re.IGNORECASE)
WORK = Path(os.environ.get("WORK", "/"))
PLAN, SOURCE, WHEELS, BUILT, BUILD_TOOLS = (
    WORK / name for name in ("plan.json", "source", "wheels", "built", "build-tools")
)
LOG = WORK / "log"
# Holds the last number of the oldest Python 3 that the packages may yet turn out to take.
OLDEST_PYTHON = WORK / "oldest-python"


def bundled(name: str) -> list[str]:
    """The wheels of this name that come with Python, where the distribution has kept them."""
    folders = [sysconfig.get_path("stdlib") + "/ensurepip/_bundled", "/usr/share/python-wheels"]
    return [wheel for folder in folders for wheel in glob.glob(f"{folder}/{name}-*.whl")]


def from_pip(module: str) -> Any:
    sys.path.extend(wheel for wheel in bundled("pip") if wheel not in sys.path)
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        sys.exit(f"{sys.executable} has no pip. Install python3-pip, or run: python3 -m ensurepip")


def read_toml(path: Path) -> Any:
    parser = from_pip("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    return parser.loads(path.read_text("utf-8")) if path.is_file() else {}


def dig(table: Any, keys: str, default: Any) -> Any:
    for key in keys.split():
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, type(default)) else default


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    return normalised(re.split(r"[^\w.-]", requirement.strip())[0])


def output_of(*command: str, **variables: str) -> str:
    """Exits with the command's own words if it fails."""
    done = subprocess.run(
        command, input="", capture_output=True, text=True, env={**os.environ, **variables}
    )
    if done.returncode:
        sys.exit(done.stderr or done.stdout)
    return done.stdout


# The user's registries


def with_login(url: str, user: str | None, password: str | None) -> str:
    if not (user or password) or "@" in urlsplit(url).netloc:
        return url
    return url.replace("://", f"://{quote(user or '', '')}:{quote(password or '', '')}@", 1)


def variable_login(start: str, name: str) -> tuple[str | None, str | None]:
    start += re.sub(r"\W", "_", name).upper()
    return os.environ.get(f"{start}_USERNAME"), os.environ.get(f"{start}_PASSWORD")


def sources(manager: str) -> None:
    """Prints the indexes, and the pages and folders of links, that the manager is set up for."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    others = []
    if manager == "uv" and shutil.which("uv"):
        emit = ["--emit-index-url", "--emit-find-links", "--no-header"]
        words = output_of("uv", "pip", "compile", "--offline", "--no-cache", *emit, "-").split()
        pairs = list(zip(words, words[1:]))
        given = f"{os.environ.get('UV_INDEX', '')} {os.environ.get('UV_DEFAULT_INDEX', '')}"
        named = [tuple(word.split("=", 1)) for word in given.split() if "=" in word]
        listed = dig(read_toml(config / "uv/uv.toml"), "index", [])
        named += [(index.get("name", ""), index["url"]) for index in listed]
        names = {url.rstrip("/"): name for name, url in named}
        indexes = [
            with_login(url, *variable_login("UV_INDEX_", names.get(url.rstrip("/"), "")))
            for option, url in pairs
            if option.endswith("index-url")
        ]
        links = [place for option, place in pairs if option == "--find-links"]
    else:
        # Poetry takes its indexes from the project alone, so pip's stand in for the user's choice.
        options = from_pip("pip._internal.commands").create_command("install").parse_args([])[0]
        indexes = [] if options.no_index else [options.index_url, *options.extra_index_urls]
        links = options.find_links
    if manager == "poetry":
        home = Path(os.environ.get("POETRY_CONFIG_DIR") or config / "pypoetry")
        for name, table in dig(read_toml(home / "config.toml"), "repositories", {}).items():
            stored = dig(read_toml(home / "auth.toml"), f"http-basic {name}", {})
            url = with_login(table["url"], *variable_login("POETRY_HTTP_BASIC_", name))
            others.append(with_login(url, stored.get("username"), stored.get("password")))
    pages = [link for link in links if link.startswith("http")]
    folders = [url2pathname(urlsplit(link).path) for link in links if link not in pages]
    folders = [folder for folder in folders if os.path.isabs(folder)]
    indexes = [url for url in indexes if url.startswith("http")]
    print(json.dumps({"indexes": indexes, "pages": pages, "folders": folders, "others": others}))


# What a project asks for


def setup_arguments(folder: Path) -> dict[str, Any]:
    """The literal arguments of `setup()`, and those in setup.cfg. The script is never run."""
    found: dict[str, Any] = {}
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(folder / "setup.cfg", "utf-8")
    if settings.has_section("metadata"):
        found.update(settings["metadata"])
    if settings.has_section("options"):
        found.update((key, value.splitlines()) for key, value in settings["options"].items())
    if settings.has_section("options.extras_require"):
        extras = settings["options.extras_require"].items()
        found["extras_require"] = {key: value.splitlines() for key, value in extras}
    constants: dict[str, Any] = {}

    def value_of(node: ast.AST | None) -> Any:
        if isinstance(node, ast.Name):
            return constants.get(node.id)
        if isinstance(node, ast.Dict):
            return {value_of(key): value_of(value) for key, value in zip(node.keys, node.values)}
        if isinstance(node, (ast.List, ast.Tuple)):
            return [item for item in map(value_of, node.elts) if isinstance(item, str)]
        if isinstance(node, ast.BinOp):
            sides = [side for side in map(value_of, (node.left, node.right)) if type(side) is list]
            return [item for side in sides for item in side]
        return node.value if isinstance(node, ast.Constant) else None

    with contextlib.suppress(OSError, SyntaxError, TypeError):
        for node in ast.walk(ast.parse((folder / "setup.py").read_bytes())):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                constants[node.targets[0].id] = value_of(node.value)
            elif isinstance(node, ast.keyword) and node.arg and value_of(node.value):
                found.setdefault(node.arg, value_of(node.value))
    return found


def poetry_requirement(name: str, wanted: Any) -> str:
    """A dependency of a Poetry project that has no lock file, as pip spells it."""
    wanted = wanted[0] if isinstance(wanted, list) else wanted
    table = wanted if isinstance(wanted, dict) else {"version": wanted}
    if "path" in table:
        return f"./{table['path']}"
    version = table.get("version", "*").strip()
    numbers = re.findall(r"\d+", version)
    if version[0] == "^" or version[0] == "~" and version[1] != "=":
        significant = [index for index, number in enumerate(numbers) if int(number)] + [0]
        fixed = numbers[: significant[0] + 1 if version[0] == "^" else 2]
        version = f">={version[1:]},=={'.'.join(fixed)}.*"
    version = "" if version == "*" else f"=={version}" if version[0].isdigit() else version
    return f"{name}[{','.join(table.get('extras', []))}]{version}".replace("[]", "")


class Plan:
    """The requirements to fetch, and the repository's own projects, which are linked instead."""

    def __init__(self) -> None:
        self.requirements: list[str] = []
        self.constraints: list[str] = []
        self.options: list[str] = []
        self.projects: list[str] = []
        # The names of the packages that have been built from source.
        self.built: list[str] = []
        self.seen: list[str] = []

    @staticmethod
    def load() -> Plan:
        plan = Plan()
        vars(plan).update(json.loads(PLAN.read_text()))
        return plan

    def save(self) -> None:
        names = map(name_of, self.requirements)
        if "pytest" in os.environ["RUNNERS"].split() and "pytest" not in names:
            self.requirements.append("pytest")
        PLAN.write_text(json.dumps(vars(self)))

    def is_new(self, *what: object) -> bool:
        self.seen.append(repr(what))
        return self.seen.count(repr(what)) == 1

    def add_file(self, path: Path, into: list[str], is_locked: bool = False) -> None:
        if self.is_new(path.resolve(), into is self.constraints):
            text = path.read_bytes()
            is_wide = text[:2] in (b"\xff\xfe", b"\xfe\xff")
            lines = re.sub(r"\\\r?\n", " ", text.decode("utf-16" if is_wide else "utf-8-sig"))
            for line in lines.splitlines():
                self.add_line(re.sub(r"(^|\s)#.*", "", line).strip(), path.parent, into, is_locked)

    def add_line(self, line: str, folder: Path, into: list[str], is_locked: bool = False) -> None:
        option, value = re.findall(r"^(--[\w-]+|-\w|)[\s=]*(.*)", line, re.DOTALL)[0]
        local = re.match(
            r"(?:[\w.-]+ *@ *)?(?:file:(?://)?|(?=[./]))([^\s\[;]*)(?:\[(.*?)])?", value
        )
        if option in ("-r", "--requirement"):
            self.add_file(folder / value, into)
        elif option in ("-c", "--constraint"):
            self.add_file(folder / value, self.constraints)
        elif option in ("-i", "--index-url", "--extra-index-url"):
            self.add_index(value)
        elif option in ("", "-e", "--editable") and local:
            # pip takes such a path from where it was started.
            project = Path(local[1]).resolve()
            extras = (local[2] or "").replace(" ", "").split(",")
            self.link(project) if is_locked else self.add_project(project, extras)
        elif option in ("", "-e", "--editable") and value:
            into.append(value)

    def add_index(self, url: str) -> None:
        """The gateway refuses an index of the repository's choosing, unless the user allows it."""
        if url.startswith("http") and self.is_new(url):
            self.options += ["--extra-index-url", url]

    def link(self, folder: Path) -> None:
        if self.is_new(folder):
            self.projects.append(str(folder))

    def add_project(self, folder: Path, extras: list[str], for_tests: bool = False) -> None:
        if not self.is_new(folder, extras, for_tests):
            return
        manifest, setup = read_toml(folder / "pyproject.toml"), setup_arguments(folder)
        poetry = dig(manifest, "tool poetry", {})
        name = (
            dig(manifest, "project name", "") or dig(poetry, "name", "") or dig(setup, "name", "")
        )
        if name or (folder / "setup.py").exists():
            self.link(folder)
        optional = {
            **dig(setup, "extras_require", {}),
            **dig(manifest, "project optional-dependencies", {}),
        }
        chosen = [key for key in optional if key in extras or for_tests and FOR_TESTS.match(key)]
        lines = dig(manifest, "project dependencies", []) + dig(setup, "install_requires", [])
        lines += [line for key in chosen for line in optional[key] or []]
        tables = [dig(poetry, "dependencies", {})]
        if for_tests:
            lines += dig(setup, "tests_require", []) + dig(manifest, "tool uv dev-dependencies", [])
            groups = dig(manifest, "dependency-groups", {})
            pending = [key for key in groups if FOR_TESTS.match(key)]
            for key in pending:
                lines += [line for line in groups[key] if isinstance(line, str)]
                included = [line["include-group"] for line in groups[key] if isinstance(line, dict)]
                pending += [key for key in included if key not in pending]
            tables += [
                dig(group, "dependencies", {}) for group in dig(poetry, "group", {}).values()
            ]
            tables.append(dig(poetry, "dev-dependencies", {}))
        lines += [
            poetry_requirement(*pair)
            for table in tables
            for pair in table.items()
            if pair[0] != "python"
        ]
        for file in dig(manifest, "tool setuptools dynamic dependencies file", []):
            self.add_file(folder / file, self.requirements)
        for line in lines:
            if name and name_of(line) == normalised(name):
                self.add_project(folder, re.findall(r"[\w-]+", line)[1:])
            else:
                self.add_line(line.strip(), folder, self.requirements)


def plan_declared() -> None:
    """What the manifests of a project with no lock file ask for."""
    plan = Plan()
    plan.add_project(Path.cwd(), [], for_tests=True)
    patterns = ["*requirements*.txt", "requirements/*.txt", "test*/requirements*.txt"]
    for path in (path for pattern in patterns for path in sorted(Path().glob(pattern))):
        purpose = path.stem.replace("requirements", "").strip("-_.")
        if purpose in ("", "base", "common", "main") or FOR_TESTS.match(purpose):
            plan.add_file(path, plan.requirements)
    plan.save()


def tool(name: str) -> list[str]:
    """The command for uv or Poetry: the host's, or else the one that `get` fetched."""
    own = ["env", f"PYTHONPATH={WORK / name}", sys.executable, "-m", name]
    return own if (WORK / name).exists() else [name]


def get(name: str) -> None:
    try:
        subprocess.run([name, "--version"], capture_output=True, check=True, cwd="/")
    except (OSError, subprocess.CalledProcessError):
        sys.exit(pip("install", "--only-binary", ":all:", "--target", str(WORK / name), name))


def ask_uv() -> None:
    plan, locked = Plan(), read_toml(Path("uv.lock")).get("package", [])
    own = [package for package in locked if {"editable", "virtual"} & set(package["source"])]
    # Dependencies that a build computes cannot be checked against the lock file without the source.
    is_dynamic = "dependencies" in dig(read_toml(Path("pyproject.toml")), "project dynamic", [])
    options = ["--frozen" if is_dynamic else "--locked", "--python", sys.executable]
    for option, key in ("--extra", "optional-dependencies"), ("--group", "dev-dependencies"):
        names = {name for package in own for name in package.get(key, {}) if FOR_TESTS.match(name)}
        options += [f"{option}={name}" for name in sorted(names)]
    exported = WORK / "exported.txt"
    exported.write_text(output_of(*tool("uv"), "export", "--offline", "--all-packages", *options))
    plan.add_file(exported, plan.requirements, is_locked=True)
    for package in locked:
        plan.add_index(dig(package, "source registry", ""))
    plan.save()


def ask_poetry() -> None:
    plan, lock, empty = Plan(), read_toml(Path("poetry.lock")), WORK / "empty"
    importlib.import_module("venv").create(empty, symlinks=True)
    manifest = read_toml(Path("pyproject.toml"))
    options = [f"--extras={name}" for name in lock.get("extras", {}) if FOR_TESTS.match(name)]
    groups = [*dig(manifest, "tool poetry group", {}), *dig(manifest, "dependency-groups", {})]
    options += [f"--with={name}" for name in groups if FOR_TESTS.match(name)]
    command = [*tool("poetry"), "install", "--dry-run", "--no-root", "--no-plugins", "--no-ansi"]
    said = output_of(*command, *options, VIRTUAL_ENV=str(empty), POETRY_KEYRING_ENABLED="false")
    chosen = re.findall(r"Installing (\S+) \(([^\s)]+)[^)]*\)$", said, re.MULTILINE)
    for package in lock.get("package", []):
        name, version, source = package["name"], package["version"], package.get("source", {})
        if (normalised(name), version) not in [(normalised(one), other) for one, other in chosen]:
            continue
        if source.get("type") == "directory":
            plan.link(Path(source["url"]).resolve())
        elif source.get("type") == "git":
            plan.requirements.append(f"{name} @ git+{source['url']}@{source['resolved_reference']}")
        elif source.get("type") == "url":
            plan.requirements.append(f"{name} @ {source['url']}")
        else:
            files = package.get("files") or dig(lock, f"metadata files {name}", [])
            hashes = "".join(f" --hash={file['hash']}" for file in files if "sha" in file["hash"])
            plan.requirements.append(f"{name}=={version}{hashes}")
            plan.add_index(source.get("url", ""))
    plan.link(Path.cwd())
    plan.save()


# Fetching and building


def set_aside_instead_of_building(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. pip runs a package's build only by starting another Python."""
    if event != "subprocess.Popen" or not Path(arguments[1][0]).name.startswith(("python", "pypy")):
        return
    for frame, _ in traceback.walk_stack(sys._getframe()):
        wanted: Any = frame.f_locals.get("req")
        if getattr(wanted, "source_dir", None):
            shutil.copytree(wanted.unpacked_source_directory, SOURCE, symlinks=True)
            about = {"name": wanted.name or "", "url": wanted.link.url_without_fragment}
            (WORK / "source.json").write_text(json.dumps(about))
            os._exit(BUILD_FIRST)
    print("this version of pip builds packages in a way that invigil does not know", flush=True)
    os._exit(1)


def pip(*arguments: str, may_build: bool = False) -> int:
    """Runs pip in a child process, and returns its exit status. Its errors are also left in `LOG`."""
    main = from_pip("pip._internal.cli.main").main
    child = os.fork()
    if child == 0:
        os.dup2(os.open(LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        if not may_build:
            sys.addaudithook(set_aside_instead_of_building)
        # The gateway tries again by itself, and a host that it refuses would be asked for minutes.
        quiet = ["--quiet", "--no-input", "--disable-pip-version-check", "--retries", "0"]
        sys.exit(main([*arguments, *quiet, "--cache-dir", str(WORK / "cache")]))
    status = os.waitpid(child, 0)[1]
    print(LOG.read_text(errors="replace"), end="", flush=True)
    return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)


def listed(option: str, name: str, lines: list[str]) -> list[str]:
    (WORK / name).write_text("\n".join(lines), "utf-8")
    return [option, str(WORK / name)]


def without_hashes(line: str) -> str:
    return re.sub(r"\s+--hash[= ]\S+", "", line)


def fetch() -> None:
    plan = Plan.load()
    for folder in SOURCE, WHEELS:
        shutil.rmtree(folder, ignore_errors=True)
    BUILT.mkdir(exist_ok=True)
    # pip takes hashes for all its requirements or for none, and a list with hashes is complete.
    hashed = [line for line in plan.requirements if "--hash" in line]
    pinned = [re.sub(r"\[.*?]", "", without_hashes(line)) for line in hashed + plan.constraints]
    others = [line for line in plan.requirements if "--hash" not in line]
    download = ["download", "--dest", str(WHEELS), *plan.options]
    status = pip(*download, "--no-deps", *listed("-r", "hashed.txt", hashed)) if hashed else 0
    if others and not status:
        constraints = listed("-c", "constraints.txt", [line for line in pinned if "==" in line])
        found = ["--find-links", str(BUILT), *listed("-r", "requirements.txt", others)]
        status = pip(*download, *found, *constraints)
    if status == BUILD_FIRST:
        system = dig(read_toml(SOURCE / "pyproject.toml"), "build-system", {})
        tools = system.get("requires", []) + dig(setup_arguments(SOURCE), "setup_requires", [])
        if system.get("build-backend", "setuptools").startswith("setuptools"):
            tools += ["setuptools", "wheel"]
        wanted = listed("-r", "build.txt", [re.sub(r"^\s*-.*", "", line) for line in tools])
        status = pip("download", "--dest", str(BUILD_TOOLS), "--only-binary", ":all:", *wanted)
        sys.exit(status or BUILD_FIRST)
    if status:
        try_a_newer_python()
        version = sys.version.split()[0]
        print(f"This was for Python {version}. To use another, name it in .python-version.")
    sys.exit(status)


def build() -> None:
    """Makes a wheel of the source that `fetch` set aside, and has the next fetch take that.

    A package that does not build is left out, unless another needs it. It is often a driver or a
    server that only production uses.
    """
    plan, about = Plan.load(), json.loads((WORK / "source.json").read_text())
    name, url = about["name"], about["url"]
    if url in plan.built:
        sys.exit(f"{name or url} could not be built, and another package needs it")
    plan.built.append(url)
    # Otherwise an older pip runs a bare setup.py with the host's setuptools, which may not make wheels.
    os.environ["PIP_USE_PEP517"] = "1"
    before = set(BUILT.iterdir())
    offline = ["--no-deps", "--no-index", "--find-links", str(BUILD_TOOLS)]
    pip("wheel", *offline, "--wheel-dir", str(BUILT), str(SOURCE), may_build=True)
    said = LOG.read_text(errors="replace")
    # pip indents the build's own output, whose last error is usually the cause.
    causes = re.findall(r"^ {4,}(.*(?:rror|xception): .*)", said, re.MULTILINE)
    wheel = "".join(map(str, set(BUILT.iterdir()) - before))
    asked = [line for line in plan.requirements if url in line or name_of(line) == normalised(name)]
    plan.requirements = [line for line in plan.requirements if line not in asked]
    if wheel:
        # The hash was the source's, and pip has checked it.
        plan.requirements += [wheel if url in line else without_hashes(line) for line in asked]
    elif asked:
        with (WORK / "left-out").open("a") as left_out:
            print(
                f"{name or url} could not be built, and is left out.", *causes[-1:], file=left_out
            )
    else:
        sys.exit(f"{name or url} could not be built")
    plan.save()


# Installing


def relocatable(code: str) -> str:
    """A script that runs the Python beside it, wherever the checkout is."""
    return f"#!/bin/sh\n'''exec' \"$(dirname -- \"$0\")/python\" \"$0\" \"$@\"\n' '''\n{code}"


def write_script(path: Path, target: str) -> None:
    module, _, function = target.split("[")[0].strip().partition(":")
    call = f"import sys\nfrom {module} import {function.split('.')[0]}\nsys.exit({function}())\n"
    path.write_text(relocatable(call))
    path.chmod(0o755)


def import_folders(manifest: Any, setup: dict[str, Any]) -> Iterator[str]:
    yield from dig(manifest, "tool setuptools packages find where", [])
    yield from (item.get("from", ".") for item in dig(manifest, "tool poetry packages", []))
    yield from map(os.path.dirname, dig(manifest, "tool hatch build targets wheel packages", []))
    for table in dig(manifest, "tool setuptools package-dir", {}), dig(setup, "package_dir", {}):
        yield table.get("") or "."
    yield from ("src", ".")


def link_project(folder: Path, environment: Path, packages: Path) -> None:
    """Does what an editable install would, which cannot be built without the source."""
    manifest, setup = read_toml(folder / "pyproject.toml"), setup_arguments(folder)
    project = {**setup, **dig(manifest, "tool poetry", {}), **dig(manifest, "project", {})}
    name = normalised(dig(project, "name", folder.name))
    version = re.sub(r"^(\D.*)?$", "0", dig(project, "version", ""))
    stem = name.replace("-", "_")
    paths = (os.path.relpath(folder / below, packages) for below in import_folders(manifest, setup))
    (packages / f"_{stem}.pth").write_text("\n".join(dict.fromkeys(paths)) + "\n")
    scripts = {key: to for key, to in dig(project, "scripts", {}).items() if isinstance(to, str)}
    groups = {**dig(project, "plugins", {}), **dig(project, "entry-points", {})}
    entry_points = "".join(
        f"[{group}]\n" + "".join(f"{key} = {target}\n" for key, target in table.items())
        for group, table in {**groups, "console_scripts": scripts}.items()
    )
    about = packages / f"{stem}-{version}.dist-info"
    about.mkdir(exist_ok=True)
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (about / "entry_points.txt").write_text(entry_points)
    (about / "RECORD").write_text(f"_{stem}.pth,,\n{about.name}/METADATA,,\n")
    for key, target in scripts.items():
        write_script(environment / "bin" / key, target)


def install() -> None:
    plan, environment = Plan.load(), Path(".venv").absolute()
    importlib.import_module("venv").create(environment, symlinks=True, clear=True)
    (packages,) = environment.glob("lib/*/site-packages")
    # A copy of pip is much quicker than ensurepip.
    own_pip = Path(from_pip("pip").__file__).parent
    if own_pip.is_dir():
        shutil.copytree(own_pip, packages / "pip")
    else:
        zipfile.ZipFile(own_pip.parent).extractall(packages)
    write_script(environment / "bin/pip", "pip._internal.cli.main:main")
    wheels = [str(wheel) for wheel in WHEELS.glob("*.whl")]
    # Before 3.12 every environment has setuptools, and packages import it without saying so.
    if sys.version_info < (3, 12) and not any(WHEELS.glob("setuptools-*")):
        for wheel in bundled("setuptools")[:1]:
            zipfile.ZipFile(wheel).extractall(packages)
    if wheels:
        offline = ["--quiet", "--disable-pip-version-check", "--no-index", "--no-deps"]
        output_of(str(environment / "bin/python"), "-I", "-m", "pip", "install", *offline, *wheels)
    for script in (environment / "bin").iterdir():
        if not script.is_symlink() and script.is_file():
            first, _, code = script.read_bytes().partition(b"\n")
            if first.startswith(b"#!" + bytes(environment)):
                script.write_bytes(relocatable("").encode() + code)
    for folder in plan.projects:
        link_project(Path(folder), environment, packages)


@functools.lru_cache(None)
def version_of(python: str) -> list[str]:
    return subprocess.run([python, "-V"], capture_output=True, text=True).stdout.split()


def versions_with_wheels(project: Path) -> list[str]:
    """The Pythons for which no locked package would have to be compiled, with this one first."""
    locks = [path for path in (project / "uv.lock", project / "poetry.lock") if path.is_file()]
    wheels = r"([\w.]+)-[^-/]+-cp3(\d+)-cp3\d+m?-manylinux"
    minors: dict[str, set[int]] = {}
    for name, minor in re.findall(wheels, "".join(path.read_text("utf-8") for path in locks)):
        minors.setdefault(name, set()).add(int(minor))
    common = set.intersection(*minors.values()) if minors else set()
    return [f"3.{minor}" for minor in sorted(common, key=lambda it: abs(it - sys.version_info[1]))]


def use_the_projects_python(project: Path) -> None:
    """Starts again in another of the host's Pythons, if the project asks for one that it has."""
    manifest, pin = read_toml(project / "pyproject.toml"), project / ".python-version"
    of_poetry = poetry_requirement("", dig(manifest, "tool poetry dependencies python", "*"))
    required = dig(manifest, "project requires-python", "") or of_poetry
    if OLDEST_PYTHON.is_file():
        required += f",>=3.{int(OLDEST_PYTHON.read_text())}"
    pinned = re.findall(r"3\.\d+", pin.read_text())[:1] if pin.is_file() else []
    specifiers = from_pip("pip._vendor.packaging.specifiers").SpecifierSet
    tools = [path for path in os.environ["TOOLS"].split(":") if "python" in Path(path).name]
    preferred = pinned + versions_with_wheels(project)
    if OLDEST_PYTHON.is_file():
        preferred += [f"3.{minor}" for minor in range(8, 20)]
    for wanted in [f"=={version}.*,{required}" for version in preferred] + [required]:
        with contextlib.suppress(ValueError):
            if ".".join(map(str, sys.version_info[:3])) in specifiers(wanted):
                return
            for python in tools:
                said = version_of(python)
                if said and specifiers(wanted).contains(said[-1], prereleases=True):
                    os.execve(python, [python, *sys.argv], {**os.environ, "IS_CHOSEN": "1"})


def try_a_newer_python() -> None:
    """A list of requirements does not say which Python it needs, but its packages do."""
    is_too_old = NEEDS_ANOTHER_PYTHON.search(LOG.read_text(errors="replace"))
    if is_too_old and not Path(".python-version").is_file():
        OLDEST_PYTHON.write_text(str(sys.version_info[1] + 1))
        sys.argv[1] = os.getcwd()
        use_the_projects_python(Path.cwd())


def main(folder: str, command: str, *arguments: str) -> None:
    if command == "sources":
        return sources(*arguments)
    if "IS_CHOSEN" not in os.environ:
        use_the_projects_python(Path(folder))
    os.chdir(folder)
    if command.startswith("get-"):
        return get(command[4:])
    if command == "fetch-declared" and not PLAN.exists():
        plan_declared()
    commands = {"ask-uv": ask_uv, "ask-poetry": ask_poetry, "build": build, "install": install}
    return commands.get(command, fetch)()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, ValueError, LookupError, configparser.Error) as error:
        sys.exit(f"{type(error).__name__}: {error}")
