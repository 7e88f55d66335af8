"""Gives a trial the test's own event loop, to which the project's connections are bound."""

from __future__ import annotations

import asyncio
import selectors
import sys
from typing import Any, Coroutine

_loop: Any = None


def note() -> None:
    """Called at a site, in the test's own process."""
    global _loop
    running = asyncio.events._get_running_loop()
    _loop = running if isinstance(running, asyncio.SelectorEventLoop) else None


def take_over(sockets: list[int]) -> None:
    """Called in each new trial's process. Of all that the loop waited for, only these are left."""
    asyncio.events._set_running_loop(None)
    if not _loop:
        return
    task = asyncio.current_task(_loop)
    if task:
        asyncio.tasks._leave_task(_loop, task)
    # A fork shares the kernel's list of what is waited for, and has none of the threads.
    waiting, _loop._selector = _loop._selector.get_map().values(), selectors.PollSelector()
    for key in (key for key in waiting if key.fd in sockets):
        _loop._selector.register(key.fd, key.events, key.data)
    _loop._make_self_pipe()
    _loop._ready.clear()
    _loop._scheduled.clear()
    _loop._thread_id = _loop._default_executor = None
    getattr(sys.modules.get("anyio.lowlevel"), "_run_vars", {}).clear()


def complete(coroutine: Coroutine[Any, Any, Any]) -> Any:
    global _loop
    _loop = _loop or asyncio.SelectorEventLoop()
    asyncio.set_event_loop(_loop)
    return _loop.run_until_complete(coroutine)
