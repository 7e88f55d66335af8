"""Gives every run the same clock and the same random numbers.

The clock stands still until it is advanced, so code may read it any number of times.
"""

from __future__ import annotations

import ctypes
import datetime
import gc
import importlib
import importlib.util
import os
import random
import sys
import time
from typing import Any, Callable

from invigil_hooks import around
from invigil_observe import JOB

STANDARD_LIBRARY = os.path.dirname(os.__file__)
UPTIME = 100_000.0

_now: float = JOB["clock"]
_seed = ""
_streams: dict[str, random.Random] = {}
_traveller: Any = None
# Outside a trial a sleep is real, since the test may be waiting for a thread.
skips_sleep = False


def now() -> float:
    return _now


def advance(seconds: float) -> None:
    global _now
    _now += seconds
    if _traveller:
        _traveller.move_to(_now)


def reseed(seed: str) -> None:
    global _seed
    _seed = seed
    _streams.clear()
    random.seed(seed)


def _urandom(count: int) -> bytes:
    """Each caller has its own stream, so that a token and an id may be drawn in either order."""
    name = f"{_seed} {sys._getframe(1).f_code.co_name} {count}"
    if name not in _streams:
        _streams[name] = random.Random(name)
    return _streams[name].getrandbits(8 * count + 8).to_bytes(count + 1, "big")[1:]


def _seed_generator(seed: Any, generator: object, a: object = None, version: int = 2) -> None:
    seed(generator, _urandom(16) if a is None else a, version)


def _sleep(sleep: Any, seconds: float) -> None:
    if not skips_sleep:
        sleep(seconds)
    advance(seconds)


class _Stopwatch:
    """Stands still too, except for the standard library, whose time-outs must still pass."""

    def __init__(self, real: Callable[[], float], is_in_nanoseconds: bool) -> None:
        self.real, self.is_in_nanoseconds = real, is_in_nanoseconds

    def __call__(self) -> float:
        caller = sys._getframe(1).f_code.co_filename
        if caller.startswith(STANDARD_LIBRARY) and "-packages/" not in caller:
            return self.real()
        seconds: float = _now - JOB["clock"] + UPTIME
        return round(seconds * 1e9) if self.is_in_nanoseconds else seconds


def _replace_class_method(cls: type, name: str, method: Any) -> None:
    """A built-in class refuses `setattr`, and modules have already imported it by name."""
    gc.get_referents(vars(cls))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))


def _stop_clock() -> None:
    global _traveller
    for name in ("monotonic", "perf_counter", "monotonic_ns", "perf_counter_ns"):
        setattr(time, name, _Stopwatch(getattr(time, name), name.endswith("_ns")))
    # time-machine rewrites the built-in methods, and would crash on finding others in their place.
    if importlib.util.find_spec("time_machine"):
        _traveller = importlib.import_module("time_machine").travel(_now, tick=False).start()
        return
    time.time = lambda: _now
    time.time_ns = lambda: round(_now * 1e6) * 1000
    for name in ("gmtime", "localtime"):
        around(time, name, lambda convert, at=None: convert(_now if at is None else at))
    utc = datetime.timezone.utc
    for cls, name, method in (
        (datetime.date, "today", lambda cls: cls.fromtimestamp(_now)),
        (datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(_now, tz)),
        (datetime.datetime, "utcnow", lambda cls: cls.now(utc).replace(tzinfo=None)),
    ):
        _replace_class_method(cls, name, method)


def _seed_earlier_generators() -> None:
    """A runner's plugin, such as Faker's, may have made one before this module loaded."""
    for found in gc.get_objects():
        if issubclass(type(found), random.Random):
            found.seed(0)


_stop_clock()
_seed_earlier_generators()
around(time, "sleep", _sleep)
around(random.Random, "seed", _seed_generator)
vars(os)["urandom"] = vars(random)["_urandom"] = _urandom
reseed("")
