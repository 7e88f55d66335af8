"""Answers the gate's calls, outside any test runner."""

from __future__ import annotations

import contextlib
import dis
import functools
import io
import json
import os
import random
import resource
import signal
import sys
import time
import types
import warnings
from typing import Any, Callable

from invigil_build import Unfit, arguments, build, look_up, method_name, module_at
from invigil_observe import JOB, MOST_ITEMS, NULL, ROOT, GaveUp, Observer, Plain, failure

PROCESSOR_SECONDS = 0.25
WAITING_SECONDS = 2.0
MOST_MEMORY = 2 << 30
LONGEST_LINE = 256 << 10
FILES = {ROOT + entry.rpartition(":")[0] for entry in JOB["entries"]}
PROCESS = os.getpid()
# Effects that the gate does not see as calls of the kernel.
EFFECTS = ((time, "sleep"), (os, "putenv"), (os, "unsetenv"), (os, "kill"))

# Bound now, because the project's code may replace them.
_loads, _dumps, _write, _seed = json.loads, json.dumps, os.write, random.seed
functions: dict[tuple[str, int, str], Lines] = {}
effects: list[object] = []
functions_called = lines_run = 0


class Printed(io.RawIOBase):
    def __init__(self) -> None:
        self.start = b""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.start += bytes(data[: 4096 - len(self.start)])
        return len(data)


def give_up(_signal: int, _frame: object) -> None:
    raise GaveUp


def noted(function: Callable[..., object]) -> Callable[..., object]:
    def call(*args: object) -> object:
        effects.append(function)
        return function(*args)

    # Unlike a function, this does not become a method where a class keeps it.
    return functools.partial(call)


class Lines:
    """The lines of one function that no call has run. With none left, it is no longer traced."""

    def __init__(self, code: types.CodeType) -> None:
        is_ours = code.co_name.startswith(("__invigil", "_invigil", "invigil"))
        self.unrun = {line for _, line in dis.findlinestarts(code) if line and not is_ours}

    def trace(self, frame: types.FrameType, _event: str, _argument: object) -> Any:
        global lines_run
        if frame.f_lineno in self.unrun:
            self.unrun.remove(frame.f_lineno)
            lines_run += 1
        return self.trace if self.unrun else None


def on_call(frame: types.FrameType, event: str, argument: object) -> Any:
    global functions_called
    functions_called += 1
    code = frame.f_code
    if code.co_filename not in FILES:
        return None
    key = (code.co_filename, code.co_firstlineno, code.co_name)
    if key not in functions:
        functions[key] = Lines(code)
    return functions[key].trace(frame, event, argument)


async def gathered(generator: Any) -> object:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return iter(items)


def settled(result: Any) -> object:
    if isinstance(result, types.AsyncGeneratorType):
        result = gathered(result)
    if isinstance(result, types.CoroutineType):
        # Importing it takes longer than a call may.
        with limited(0, 0):
            import asyncio
        with limited(PROCESSOR_SECONDS, WAITING_SECONDS):
            return asyncio.run(result)
    return result


@contextlib.contextmanager
def limited(working: float, waiting: float) -> Any:
    """The signals repeat, in case the code catches one."""
    timers = ((signal.ITIMER_PROF, working), (signal.ITIMER_REAL, waiting))
    before = [(timer, signal.setitimer(timer, seconds, 0.1)) for timer, seconds in timers]
    try:
        yield
    finally:
        for timer, setting in before:
            signal.setitimer(timer, *setting)


def prepared(call: Plain) -> tuple[Callable[[], object], list[object]]:
    """What makes the call, and its inputs."""
    try:
        args, named = arguments(call)
        receivers = [build(call["receiver"])] if "receiver" in call else []
    except Exception as error:  # noqa: BLE001 - any constructor may refuse
        raise Unfit(f"an argument could not be built ({type(error).__name__})") from None

    def make() -> object:
        if receivers:
            member = getattr(type(receivers[0]), method_name(call), None)
            found = getattr(receivers[0], method_name(call))
            return (
                found
                if hasattr(member, "__get__") and not callable(member)
                else found(*args, **named)
            )
        found = look_up(call["function"])
        return found if call["function"] in JOB["constants"] else found(*args, **named)

    return make, [*receivers, *args, *named.values()]


def afterwards(it: object) -> Plain:
    try:
        return (
            NULL
            if hasattr(it, "__next__") or isinstance(it, (str, int, float))
            else Observer(True).see(it)
        )
    except Exception:  # noqa: BLE001 - what cannot be read is not compared
        return NULL


def observe(call: Plain) -> Plain:
    make, inputs = prepared(call)
    printed, known, called = Printed(), lines_run, functions_called
    sys.stdout = io.TextIOWrapper(printed, "utf-8", "replace", write_through=True)
    effects.clear()
    sys.settrace(on_call)
    try:
        seen: Plain = {"outcome": "returned", "value": Observer(True).see(settled(make()))}
    except Unfit:
        raise
    except BaseException as error:  # noqa: BLE001 - an exit is an outcome too
        # Only the test runner sets Django up, so these say nothing about the code.
        if type(error).__name__ in ("ImproperlyConfigured", "AppRegistryNotReady"):
            raise Unfit("it needs Django to be set up") from error
        seen = failure(error)
    finally:
        sys.settrace(None)
        if os.getpid() != PROCESS:
            os._exit(0)
    output = printed.start.decode("utf-8", "replace")
    return {
        **seen,
        "after": [afterwards(it) for it in inputs],
        "output": output,
        "novel": lines_run > known,
        "effects": bool(effects),
        "work": functions_called - called,
    }


def answer(call: Plain) -> Plain:
    try:
        with limited(PROCESSOR_SECONDS, WAITING_SECONDS):
            return observe(call)
    except Unfit as error:
        return {"outcome": "unfit", "why": str(error)}
    except GaveUp:
        return {"outcome": "gave-up", "why": "did not return"}
    except MemoryError:
        return {"outcome": "gave-up", "why": "ran out of memory"}
    except RecursionError:
        return {"outcome": "gave-up", "why": "recursed without end"}


def main() -> None:
    sys.path[0], sys.argv = os.getcwd(), ["app"]
    warnings.simplefilter("ignore")
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, give_up)
    signal.signal(signal.SIGALRM, give_up)
    for module, name in EFFECTS:
        setattr(module, name, noted(getattr(module, name)))
    for file in sorted(FILES):
        # It fails again in each call, which then shows how.
        with contextlib.suppress(Exception, SystemExit, GaveUp), limited(0, 20):
            module_at(file[len(ROOT) :])
    answers = os.open("/run/invigil/answers", os.O_WRONLY)
    with open("/run/invigil/calls", "rb") as calls:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        _write(answers, b"ready\n")
        for line in calls:
            request = _loads(line)
            _seed(request["seed"])
            Observer.sees_private = request.get("private", False)
            text = _dumps({"id": request["id"], **answer(request["call"])})
            if len(text) > LONGEST_LINE:
                text = _dumps(
                    {"id": request["id"], "outcome": "unfit", "why": "its result is too large"}
                )
            data = text.encode() + b"\n"
            while data:
                data = data[_write(answers, data) :]


if __name__ == "__main__":
    main()
