"""The pytest plugin: records results, and adds the planted tests after the project's own."""

from __future__ import annotations

import os
import types
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest
from invigil_probe import (
    JOB,
    NAMES_FILES,
    Recorder,
    in_repository,
    leave_environment,
    must_fail,
    name_running_test,
    planted_case,
    watch_assertions,
)

TOKEN: str = JOB["token"]
RECORDER = Recorder()
Wrapper = Generator[None, Any, None]


def _raises_nothing() -> None:
    with pytest.raises(ValueError):
        pass


def _approximately() -> None:
    if pytest.approx(1) != 2:
        raise AssertionError


def _planted() -> None:
    must_fail([_raises_nothing, _approximately, pytest.fail])


class PlantedModule(pytest.Module):
    """A test module with no file, so that linters and coverage have nothing to find."""

    def _getobj(self) -> types.ModuleType:
        module = types.ModuleType(f"test_{TOKEN}")
        setattr(module, f"test_{TOKEN}", _planted)
        case = planted_case(module.__name__)
        setattr(module, case.__name__, case)
        _planted.__module__ = module.__name__
        return module

    def funcnamefilter(self, name: str) -> bool:
        return TOKEN in name


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    lines = str(report.longrepr).splitlines() or [""]
    errors = [line[1:] for line in lines if line.startswith("E ")]
    return (errors or lines)[-1]


class Plugin:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.file = ""
        self.running: dict[str, tuple[str, str]] = {}
        self.skipped_parts: Counter[str] = Counter()
        self.asserted: dict[str, bool | None] = {}

    def group(self, node: str) -> str:
        return in_repository(os.path.join(self.root, node.partition("::")[0]))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Wrapper:
        # By now pytest-xdist has started its workers, which need the plugin too.
        leave_environment()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, session: Any, items: list[Any]) -> Wrapper:
        # After every other plugin, so that `-k` and `-m` leave the planted tests in.
        yield
        if JOB["ids"]:
            wanted = set(JOB["ids"])
            items[:] = [item for item in items if item.nodeid in wanted] or items
        if items:
            last, name = items[-1], f"test_{TOKEN}.py"
            if hasattr(last, "path"):
                place = {"path": last.path.with_name(name)}
            else:
                place = {"fspath": last.fspath.new(basename=name)}
            for item in session.genitems(PlantedModule.from_parent(session, **place)):
                # Drawing a traceback that nobody sees would take longer than all the rest.
                item.repr_failure = lambda *_, **__: "planted by invigil"
                items.append(item)
                # syrupy fails on a test that it did not see being collected.
                if hasattr(session.config, "_syrupy"):
                    session.config._syrupy.collect_items([item])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.file = self.group(item.nodeid) if NAMES_FILES else ""
        name_running_test(item.nodeid, self.file)
        yield
        self.file = ""
        name_running_test()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        # What such a fixture makes also serves the tests of other files.
        file, is_shared = self.file, fixturedef.scope in ("package", "session")
        if file and is_shared:
            self.file = ""
            name_running_test()
        yield
        if file and is_shared:
            self.file = file
            name_running_test(file=file)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        stop = watch_assertions(getattr(item, "obj", None) if JOB["watch_assertions"] else None)
        yield
        self.asserted[item.nodeid] = stop()

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            group = self.group(report.nodeid)
            if os.path.isdir(os.path.join(JOB["root"], group)):
                group = "" if group == "." else f"{group}/"
            RECORDER.unloaded(report.nodeid or ".", group, _message(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> Wrapper:
        # A report with a node comes from a pytest-xdist worker, which has recorded it.
        if not hasattr(report, "node"):
            self.record(report)
        if report.failed and TOKEN in report.nodeid:
            # Now that it is seen to fail, it must not trip `-x`, coverage or the exit status.
            report.outcome, report.longrepr = "passed", None
        yield

    def record(self, report: Any) -> None:
        if report.outcome == "rerun":
            # The project itself asks for another try, and its last one counts.
            self.running.pop(report.nodeid, None)
            return
        outcome, message = self.running.get(report.nodeid, ("", ""))
        if outcome == "failed":
            pass
        elif report.failed:
            outcome, message = "failed", _message(report)
        elif report.skipped and hasattr(report, "context"):
            # This is the report of one subtest.
            self.skipped_parts[report.nodeid] += 1
        elif report.skipped or hasattr(report, "wasxfail"):
            marked = report.when == "setup" or "xfail" in report.keywords
            outcome = "disabled" if marked else "skipped"
        elif report.when == "call" and not outcome:
            outcome = "passed"
        self.running[report.nodeid] = (outcome, message)
        if report.when == "teardown":
            del self.running[report.nodeid]
            group = "" if TOKEN in report.nodeid else self.group(report.nodeid)
            asserted = self.asserted.pop(report.nodeid, None)
            skipped = self.skipped_parts.pop(report.nodeid, 0)
            RECORDER.case(report.nodeid, group, outcome or "skipped", message, asserted, skipped)

    def pytest_sessionfinish(self) -> None:
        RECORDER.end()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Wrapper:
    # pytest ends here, with no session, if a conftest.py cannot be imported.
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    path = getattr(error, "path", None)
    if type(error).__name__ == "ConftestImportFailure" and path:
        RECORDER.unloaded(in_repository(str(path)), "", str(error))
        RECORDER.end()


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    if JOB["keep_going"]:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
    if JOB["files"]:
        config.args[:] = [os.path.join(JOB["root"], path) for path in JOB["files"]]
    config.pluginmanager.register(Plugin(config))
