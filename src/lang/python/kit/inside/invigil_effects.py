"""What a trial does beyond its answer and its rows: files, commands, connections and mocks."""

from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import stat
import sys
from typing import Any, Callable

from invigil_hooks import around
from invigil_observe import ROOT, Plain

# These could not be undone, so each is noted and fails. The number is the argument that names it.
REFUSED = {
    "subprocess.Popen": ("runs", 1),
    "os.system": ("runs", 0),
    "os.exec": ("runs", 1),
    "os.posix_spawn": ("runs", 1),
    "socket.connect": ("connects to", 1),
    "socket.sendto": ("connects to", 1),
    "urllib.Request": ("fetches", 0),
    "http.client.connect": ("connects to", 1),
    "smtplib.connect": ("connects to", 1),
    "shutil.rmtree": ("removes", 0),
}

# Each gives more effects by name, such as mail: those since it was last asked.
sources: list[Callable[[], dict[str, object]]] = []
_undo: list[Callable[[], object]] = []
_files: list[pathlib.Path] = []
_refused: dict[str, object] = {}
_mocks: dict[str, list[list[object]]] = {}
_keywords: dict[str, set[str]] = {}
_open_ports: set[int] = set()
_is_watching = False


def _content(path: pathlib.Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _put_back(path: pathlib.Path, content: bytes | None) -> None:
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)


def _keep(name: Any) -> None:
    """Notes that a file is about to change, and how to put it back."""
    if isinstance(name, int):
        return
    path = pathlib.Path(os.fsdecode(name)).absolute()
    if not str(path).startswith(("/run/invigil/", "/dev/")) and "__pycache__" not in str(path):
        _undo.append(functools.partial(_put_back, path, _content(path)))
        _files.append(path)


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _is_watching:
        return
    if event == "open" and arguments[2] & os.O_ACCMODE or event in ("os.remove", "os.truncate"):
        _keep(arguments[0])
    elif event == "os.rename":
        _keep(arguments[0])
        _keep(arguments[1])
    elif event == "os.mkdir" and not os.path.exists(arguments[0]):
        _undo.append(functools.partial(os.rmdir, arguments[0]))
    elif event == "socket.connect" and arguments[1][1] in _open_ports:
        return
    elif event in REFUSED:
        verb, at = REFUSED[event]
        _refused[verb] = arguments[at]
        raise ConnectionRefusedError(f"{event} is not made in a trial")


def _on_mock(count: Any, mock: Any, /, *args: object, **named: object) -> Any:
    name = mock._extract_mock_name()
    if _is_watching and "log" not in name.lower().replace("login", ""):
        _mocks.setdefault(name, []).append([*args, *map(named.get, sorted(named))])
        _keywords.setdefault(name, set()).update(f"{key}=" for key in named)
    return count(mock, *args, **named)


def _cut_off(spared: list[int]) -> None:
    """A connection to a service whose state the gate cannot put back must not be used."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if number in (1, 2) or stat.S_ISSOCK(os.fstat(number).st_mode) and number not in spared:
                os.dup2(nothing, number)


def install(spared_sockets: list[int], open_ports: set[int]) -> None:
    """Called once, in the first process that is forked for trials."""
    global _open_ports
    _open_ports = open_ports
    _cut_off(spared_sockets)
    sys.addaudithook(_on_audit)
    if "unittest.mock" in sys.modules:
        around(sys.modules["unittest.mock"].CallableMixin, "_increment_mock_call", _on_mock)


def begin() -> None:
    _undo.clear()


def end() -> None:
    for undo in reversed(_undo):
        with contextlib.suppress(OSError):
            undo()


def _from_sources() -> dict[str, object]:
    found: dict[str, object] = {}
    for source in sources:
        with contextlib.suppress(Exception):
            found.update(source())
    return found


def watch() -> None:
    global _is_watching
    _from_sources()
    for found in (_files, _refused, _mocks, _keywords):
        found.clear()
    _is_watching = True


def report(see: Callable[[object], Plain]) -> Plain:
    """Stops watching."""
    global _is_watching
    _is_watching = False
    effects = {**_refused, **_from_sources()}
    for path in _files:
        content = _content(path)
        effects[f"file {str(path).replace(ROOT, '')}"] = content and content.decode("latin-1")
    return {
        "effects": {name: see(value) for name, value in effects.items()},
        "mocks": {
            name: [[see(value) for value in call] for call in calls[:20]]
            for name, calls in _mocks.items()
        },
        "keywords": {name: " ".join(sorted(keys)) for name, keys in _keywords.items()},
        "is_cut_off": bool(_refused),
    }
