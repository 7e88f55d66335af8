"""Runs inside the test process, and sends each result to the gate as it happens."""

from __future__ import annotations

import json
import os
import sys
import unittest
from typing import Any, Callable

KIT = "/run/invigil/kit"
CHANNEL = "/run/invigil/results"
# Many processes share the pipe, and only a write of up to 4,096 bytes stays in one piece.
PIECE = 4000
NAMES_FILES = "INVIGIL_NAME_FILES" in os.environ
RUNNER_MODULES = ("_pytest", "pytest", "pluggy", "unittest", "doctest", "builtins")

# Bound now, because tests mock these modules.
_dumps, _write, _relative = json.dumps, os.write, os.path.relpath

with open(f"{KIT}/job.json", encoding="utf-8") as _job:
    JOB: dict[str, Any] = json.load(_job)

if JOB["watch_assertions"]:
    import invigil_assertions


def _preload(path: str) -> Any:
    """The gate names a module that must load before any test, and hear of each as it begins."""
    folder, name = os.path.split(path)
    sys.path.append(folder)
    try:
        return __import__(name)
    finally:
        sys.path.remove(folder)


_listeners = [_preload(path) for path in filter(None, [os.environ.get("INVIGIL_PRELOAD")])]


def leave_environment() -> None:
    """Keeps the probe out of any Python that the tests start."""
    for name, mark, own in (
        ("PYTHONPATH", ":", KIT),
        ("PYTEST_PLUGINS", ",", "invigil_pytest"),
    ):
        rest = [part for part in os.environ.pop(name, own).split(mark) if part != own]
        if rest:
            os.environ[name] = mark.join(rest)


def in_repository(path: str) -> str:
    return _relative(path, JOB["root"])


def name_running_test(test: str = "", file: str = "") -> None:
    """Tells the probes in the source which test reaches them. Between tests it is empty."""
    vars(sys)["invigil_test"] = file if NAMES_FILES else test
    for listener in _listeners:
        listener.on_test(test)


def watch_assertions(test: object) -> Callable[[], bool | None]:
    """Starts to watch a test function. What it returns stops that, and gives the finding."""
    if not JOB["watch_assertions"]:
        return lambda: None
    return invigil_assertions.Watch(test, JOB["root"]).stop


def must_fail(checks: list[Callable[[], object]]) -> None:
    """The body of a planted test. It passes if any of these false assertions is let through."""
    for check in checks:
        try:
            check()
        except KeyboardInterrupt:
            raise
        except BaseException:  # noqa: BLE001, S112 - pytest's failures are not Exceptions
            continue
        return
    raise AssertionError("planted by invigil, and meant to fail")


def planted_case(module: str) -> type[unittest.TestCase]:
    def test(self: unittest.TestCase) -> None:
        must_fail(
            [
                lambda: self.assertEqual(1, 2),
                lambda: self.assertEqual([1], [2]),
                lambda: self.assertEqual("a", "b"),
                lambda: self.assertNotEqual(1, 1),
                lambda: self.assertAlmostEqual(1, 2),
                lambda: self.assertTrue(0),
                lambda: self.assertFalse(1),
                lambda: self.assertIs(self, None),
                lambda: self.assertIn(1, []),
                lambda: self.assertRaises(ValueError, int),
            ]
        )

    members = {f"test_{JOB['token']}": test, "__module__": module}
    return type(f"Test{JOB['token'].title()}", (unittest.TestCase,), members)


def _runner_functions() -> dict[str, tuple[object, object]]:
    found: dict[str, tuple[object, object]] = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in RUNNER_MODULES:
            continue
        owners: list[tuple[str, object]] = [(name, module)]
        for key, value in list(getattr(module, "__dict__", {}).items()):
            if isinstance(value, type) and value.__module__ == name != "builtins":
                owners.append((f"{name}.{key}", value))
        for prefix, owner in owners:
            for key, value in list(getattr(owner, "__dict__", {}).items()):
                if callable(value) or isinstance(value, (classmethod, property)):
                    code = value.__code__ if isinstance(value, type(must_fail)) else None
                    found[f"{prefix}.{key}"] = (value, code)
    return found


def _installed_modules() -> list[str]:
    found = []
    for module in list(sys.modules.values()):
        # Read this way, a lazy module is not made to load.
        try:
            path = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(path, str) and "-packages/" in path:
            found.append(path.rpartition("-packages/")[2])
    return found


class Recorder:
    def __init__(self) -> None:
        self._pipe = os.open(CHANNEL, os.O_WRONLY)
        self._writer = os.urandom(8).hex().encode()
        self._functions = _runner_functions()

    def _line(self, kind: str, **fields: object) -> None:
        # A lone surrogate in a test's name is not valid JSON to every reader.
        data = _dumps({"kind": kind, **fields}, ensure_ascii=False).encode("utf-8", "replace")
        for start in range(0, len(data), PIECE):
            mark = b"+" if start + PIECE < len(data) else b"="
            _write(self._pipe, self._writer + mark + data[start : start + PIECE] + b"\n")

    def case(
        self, name: str, group: str, outcome: str, message: str, asserted: bool | None, skipped: int
    ) -> None:
        """`skipped` counts the subtests that were."""
        seen = {"message": message[:400], "asserted": asserted, "skipped_parts": skipped}
        self._line("case", id=name, group=group, outcome=outcome, **seen)

    def unloaded(self, name: str, scope: str, message: str) -> None:
        self._line("unloaded", id=name, scope=scope, message=message[:400])

    def end(self) -> None:
        now = _runner_functions()
        for name, (value, code) in self._functions.items():
            if name in now and (now[name][0] is not value or now[name][1] is not code):
                self._line("altered", name=name)
        self._line("end", installed=_installed_modules())
