"""Loaded as `sitecustomize`: records what unittest's runner sees, and runs the planted test."""

from __future__ import annotations

import importlib.machinery
import io
import os
import sys
import unittest
from collections.abc import Iterator
from typing import Any, Callable

from invigil_probe import (
    JOB,
    KIT,
    NAMES_FILES,
    Recorder,
    in_repository,
    leave_environment,
    name_running_test,
    planted_case,
    watch_assertions,
)

REAL_RUN = unittest.TextTestRunner.run
OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "disabled",
}


def _file_of(dotted: str) -> str:
    """The file of the module in a dotted name, even one that could not be imported."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            path = os.path.join(os.path.abspath(folder), *parts[:length])
            if os.path.isfile(f"{path}.py"):
                return in_repository(f"{path}.py")
    return ""


def _group(test: Any) -> str:
    doctest = getattr(test, "_dt_test", None)
    module = sys.modules.get(type(test).__module__)
    path = doctest.filename if doctest else getattr(module, "__file__", None)
    return in_repository(path) if path and JOB["token"] not in test.id() else ""


def _is_load_error(test: Any) -> bool:
    return type(test).__name__ in ("_FailedTest", "_ErrorHolder")


def _flatten(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def _message(error: Any) -> str:
    if not isinstance(error, tuple):
        return ""
    text = str(error[1]).strip()
    if error[0] is ImportError:
        return text.rpartition("\n")[2]
    return f"{error[0].__name__}: {text[:1000]}"


class Listener:
    """Wraps the methods of one result object, whatever its class."""

    def __init__(self, recorder: Recorder, result: Any) -> None:
        self.recorder = recorder
        self.outcome = self.message = ""
        self.skipped_parts = 0
        self.stop_watching: Callable[[], bool | None] = lambda: None
        for name in (*OUTCOMES, "addSubTest", "startTest", "stopTest"):
            setattr(result, name, self.around(name, getattr(result, name)))

    def around(self, name: str, method: Any) -> Any:
        def wrapper(test: Any, *details: Any) -> Any:
            self.hear(name, test, details[-1] if details else None)
            return method(test, *details)

        return wrapper

    def hear(self, event: str, test: Any, detail: Any) -> None:
        outcome = "failed" if event == "addSubTest" and detail else OUTCOMES.get(event)
        if _is_load_error(test):
            if outcome == "failed":
                # A holder is named like "setUpClass (module.Class)".
                name = getattr(test, "_testMethodName", None) or test.id()
                scope = _file_of(name.rpartition("(")[2].rstrip(")"))
                self.recorder.unloaded(name, scope, _message(detail))
        elif event == "addSkip" and type(test).__name__ == "_SubTest":
            self.skipped_parts += 1
        elif event == "startTest":
            name_running_test(test.id(), _group(test) if NAMES_FILES else "")
            self.skipped_parts = 0
            self.outcome = self.message = ""
            self.stop_watching = watch_assertions(getattr(test, test._testMethodName, None))
        elif event == "stopTest":
            asserted = self.stop_watching()
            name_running_test()
            self.stop_watching = lambda: None
            method = getattr(test, test._testMethodName, None)
            marked = any(getattr(one, "__unittest_skip__", False) for one in (test, method))
            # unittest calls no test a success that skipped one of its subtests.
            unsaid = "passed" if self.skipped_parts else "skipped"
            outcome = "disabled" if marked else self.outcome or unsaid
            self.recorder.case(
                test.id(), _group(test), outcome, self.message, asserted, self.skipped_parts
            )
        elif outcome and self.outcome != "failed" and not (self.outcome and outcome == "passed"):
            self.outcome, self.message = outcome, _message(detail)


def _make_run(recorder: Recorder) -> Any:
    def run(runner: Any, suite: Any) -> Any:
        if JOB.get("started"):
            # A test is running a suite of its own.
            return REAL_RUN(runner, suite)
        JOB["started"] = True
        leave_environment()
        if JOB["files"]:
            tests = _flatten(suite)
            wanted = (t for t in tests if _is_load_error(t) or _group(t) in JOB["files"])
            suite = unittest.TestSuite(wanted)
        ids = set(JOB["ids"])
        # Names that change from run to run match nothing, and then the whole files run.
        if ids and any(test.id() in ids for test in _flatten(suite)):
            chosen = (test for test in _flatten(suite) if _is_load_error(test) or test.id() in ids)
            suite = unittest.TestSuite(chosen)
        runner.failfast = runner.failfast and not JOB["keep_going"]
        result = REAL_RUN(_listened(runner, recorder), suite)
        # By a runner of its own, so that it leaves the summary and the exit status alone.
        aside = _listened(unittest.TextTestRunner(stream=io.StringIO()), recorder)
        case = planted_case(f"test_{JOB['token']}")
        REAL_RUN(aside, unittest.TestSuite([case(f"test_{JOB['token']}")]))
        recorder.end()
        return result

    return run


def _listened(runner: Any, recorder: Recorder) -> Any:
    make = runner._makeResult

    def make_and_listen() -> Any:
        result = make()
        Listener(recorder, result)
        return result

    runner._makeResult = make_and_listen
    return runner


def _run_the_real_sitecustomize() -> None:
    others = [folder for folder in sys.path if folder != KIT]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        import importlib.util as util

        spec.loader.exec_module(util.module_from_spec(spec))


_run_the_real_sitecustomize()
setattr(unittest.TextTestRunner, "run", _make_run(Recorder()))  # noqa: B010
