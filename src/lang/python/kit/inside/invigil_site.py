"""Stops the test at a request or a call, and does the gate's bidding there.

`compare/inside/protocol.rs` describes the messages. Each trial is a forked process, so whatever it
does to memory is lost with it.
"""

from __future__ import annotations

import abc
import contextlib
import fcntl
import gc
import json
import logging
import os
import signal
import sys
import threading
from typing import Any, Iterator

import invigil_clock
import invigil_database
import invigil_effects
import invigil_loop
import invigil_reads
from invigil_observe import JOB, GaveUp, Plain
from invigil_stores import Stores
from invigil_view import see

# Bound now, because tests mock these.
_dumps, _loads, _fork, _open = json.dumps, json.loads, os.fork, open
_lock = threading.Lock()
_visits: dict[str, int] = {}
_is_in_a_trial = False


class Site(abc.ABC):
    @abc.abstractmethod
    def describe(self) -> Plain: ...

    @abc.abstractmethod
    def send(self, command: Plain) -> Plain:
        """Makes the request or the call, and says what came back."""

    def log_in(self, command: Plain) -> Plain:
        return {"error": "a call has no user"}

    def may_write(self) -> bool:
        """Whether what it does to memory is compared. One that only reads may fill a cache."""
        return False


def _give_up(_signal: int, _frame: object) -> None:
    raise GaveUp


def _send(site: Site, command: Plain, began: float, stores: Stores | None) -> Plain:
    process = os.getpid()
    invigil_clock.reseed(f"{JOB['seed']} {began - JOB['clock']} {command['number']}")
    invigil_clock.advance(began + 1 + command["number"] + command["later"] - invigil_clock.now())
    invigil_reads.overrides = command["slots"]
    invigil_reads.settings.clear()
    invigil_reads.keys.clear()
    invigil_reads.fields.clear()
    vars(sys)["invigil_test"] = command["name"]
    # The signal repeats, in case the code catches it.
    signal.setitimer(signal.ITIMER_REAL, JOB["seconds"], 0.1)
    try:
        with invigil_database.recording():
            invigil_effects.watch()
            answer = site.send(command)
        answer["queries"] = invigil_database.queries[:500]
        answer["slots"] = {**invigil_reads.settings, **answer.get("slots", {})}
        answer["keys"], answer["fields"] = list(invigil_reads.keys), list(invigil_reads.fields)
        vars(sys)["invigil_test"] = ""
        answer.update(invigil_effects.report(see))
        return {**answer, "stores": stores.written() if stores else {}}
    except (GaveUp, MemoryError, RecursionError):
        invigil_effects.report(see)
        return {"error": "it did not return"}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if os.getpid() != process:
            os._exit(0)


def _run_sql(statements: list[str]) -> Plain:
    answer = invigil_database.run(statements)
    if _is_in_a_trial and not all(it.lstrip().startswith("SELECT") for it in statements):
        for empty in invigil_database.caches:
            empty()
    return answer


def _enter_trial() -> None:
    global _is_in_a_trial
    if not _is_in_a_trial:
        _is_in_a_trial = invigil_clock.skips_sleep = True
        # Collecting would copy every page that this process shares with the test's.
        gc.disable()
        logging.disable()
        signal.signal(signal.SIGALRM, _give_up)
        invigil_effects.install(invigil_database.sockets(), invigil_database.ports)
        invigil_reads.install()
    invigil_effects.begin()
    invigil_database.begin()
    invigil_loop.take_over(invigil_database.sockets())


class Conversation:
    def __init__(self, site: Site, commands: Any, replies: Any) -> None:
        self.site, self.commands, self.replies = site, commands, replies
        self.began = invigil_clock.now()
        self.stores: Stores | None = None

    def say(self, message: Plain) -> None:
        self.replies.write(_dumps(message, default=str).encode() + b"\n")
        self.replies.flush()

    def serve(self) -> None:
        """Returns at the end of the trial, or of the visit."""
        while True:
            command = _loads(self.commands.readline())
            if command["do"] in ("end", "leave"):
                return
            if command["do"] == "begin":
                self.say({"ended": True, **self.trial()})
            elif command["do"] == "sql":
                self.say(_run_sql(command["statements"]))
            elif command["do"] == "log-in":
                self.say(self.site.log_in(command))
            else:
                self.say(_send(self.site, command, self.began, self.stores))

    def trial(self) -> Plain:
        if not self.stores and self.site.may_write():
            # Another thread may change a container while it is being copied.
            with contextlib.suppress(RuntimeError):
                self.stores = Stores(vars(sys)["invigil_test"])
        child = _fork()
        if child:
            return {"error": "it ended its process"} if os.waitpid(child, 0)[1] else {}
        status = 1
        try:
            _enter_trial()
            self.say({})
            self.serve()
            status = 0
        finally:
            with contextlib.suppress(BaseException):
                invigil_database.end()
                invigil_effects.end()
            os._exit(status)


def _converse(site: Site, test: str, number: int) -> None:
    invigil_loop.note()
    # Tests may run in several processes, which take turns.
    with _open("/tmp/.invigil-turn", "w") as turn:  # noqa: S108 - the sandbox's own folder
        fcntl.flock(turn, fcntl.LOCK_EX)
        with _open("/run/invigil/commands", "rb") as commands:
            with _open("/run/invigil/replies", "wb") as replies:
                found = {"test": test, "number": number, "database": invigil_database.dialect()}
                conversation = Conversation(site, commands, replies)
                conversation.say({"site": {**found, **site.describe(), "forks": True}})
                conversation.serve()


@contextlib.contextmanager
def visiting(name: str, make: Any) -> Iterator[None]:
    """Holds the test's own request or call. Whatever that makes in turn is no site of its own."""
    test = vars(sys).get("invigil_test", "")
    if not test or _is_in_a_trial or not _lock.acquire(blocking=False):
        yield
        return
    try:
        number = _visits[f"{test} {name}"] = _visits.get(f"{test} {name}", -1) + 1
        if number < max(JOB["most_visits"], JOB["more_visits"].get(test, 0)):
            # Nothing that goes wrong here is the test's concern.
            with contextlib.suppress(Exception):
                _converse(make(), test, number)
            with contextlib.suppress(Exception):
                invigil_database.leave()
        invigil_clock.reseed(f"{test} {name} {number}")
        invigil_clock.advance(1)
        yield
    finally:
        _lock.release()
        invigil_clock.reseed(f"after {test} {name} {_visits[f'{test} {name}']}")
