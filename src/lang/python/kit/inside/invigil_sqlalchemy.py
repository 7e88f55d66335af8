"""Makes SQLAlchemy see the rows that the gate changed.

A session that outlives a request, as a test's often does, answers from the objects that it holds.
"""

from __future__ import annotations

import contextlib
from typing import Any

import invigil_database
from invigil_hooks import when_imported


def _expire(session: Any) -> None:
    for row in list(session.identity_map.values()):
        # An asynchronous session cannot load an attribute when it is read.
        is_async = getattr(session.get_bind(type(row)).dialect, "is_async", False)
        if not is_async and not session.is_modified(row):
            session.expire(row)


@when_imported("sqlalchemy.orm.session")
def _watch(module: Any) -> None:
    sessions = module._sessions

    def expire_all() -> None:
        for session in list(sessions.values()):
            with contextlib.suppress(Exception):
                _expire(session)

    invigil_database.caches.append(expire_all)
