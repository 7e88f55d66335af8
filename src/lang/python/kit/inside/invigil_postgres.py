"""PostgreSQL, through psycopg 3 or 2 or asyncpg, under any ORM or none.

The gate's SQL goes straight to a connection's socket. So it needs no event loop, and the driver
finds the connection as it left it.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import os
import struct
import sys

# Bound now, because tests mock these.
from select import select
from socket import socket
from typing import Any, Callable

import invigil_database
from invigil_hooks import around, when_imported


def _socket(connection: Any) -> int:
    if hasattr(connection, "fileno"):
        return int(connection.fileno())
    return int(connection._transport.get_extra_info("socket").fileno())


def _detach(connection: Any) -> socket:
    """Takes over its socket. Closing the connection afterwards leaves the session open."""
    taken = socket(fileno=os.dup(_socket(connection)))
    with socket() as dead:
        os.dup2(dead.fileno(), _socket(connection))
    return taken


def _read(number: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        select([number], [], [])
        part = os.read(number, size - len(data))
        if not part:
            raise ConnectionError("the database has gone")
        data += part
    return data


def _cells(row: bytes) -> list[str | None]:
    cells: list[str | None] = []
    at = 2
    while at < len(row):
        (size,) = struct.unpack_from("!i", row, at)
        cells.append(None if size < 0 else row[at + 4 : at + 4 + size].decode())
        at += 4 + max(size, 0)
    return cells


def _ask(connection: Any, statement: str) -> tuple[list[Any], bytes]:
    """Makes a simple query. Gives its rows, and the letter for the state of the transaction."""
    number, text = _socket(connection), statement.encode() + b"\0"
    unsent = b"Q" + struct.pack("!i", len(text) + 4) + text
    while unsent:
        select([], [number], [])
        unsent = unsent[os.write(number, unsent) :]
    rows, error = [], b""
    while True:
        kind, size = struct.unpack("!ci", _read(number, 5))
        body = _read(number, size - 4)
        if kind == b"D":
            rows.append(_cells(body))
        elif kind == b"E":
            error = next(field[1:] for field in body.split(b"\0") if field[:1] == b"M")
        elif kind == b"Z" and error:
            raise RuntimeError(error.decode())
        elif kind == b"Z":
            return rows, body


class Postgres(invigil_database.Driver):
    dialect = "postgres"

    def __init__(self) -> None:
        super().__init__()
        # Opens a socket to one more session like the project's latest.
        self.reconnect: Callable[[], Any] | None = None
        self.own: Any = None

    def note(self, connection: Any, reconnect: Callable[[], Any]) -> Any:
        self.reconnect = reconnect
        # A trial's process shares the connection, so neither may name a statement as the other does.
        if hasattr(connection, "prepare_threshold"):
            connection.prepare_threshold = None
        return self.add(connection)

    def is_open(self, connection: Any) -> bool:
        return not (connection.closed if hasattr(connection, "closed") else connection.is_closed())

    def is_in_transaction(self, connection: Any) -> bool:
        return _ask(connection, "")[1] != b"I"

    def execute(self, connection: Any, statement: str) -> list[Any]:
        return _ask(connection, statement)[0]

    def has_written(self, connection: Any) -> bool:
        state, query = _ask(connection, "")[1], "SELECT txid_current_if_assigned()"
        return state == b"E" or state == b"T" and bool(self.execute(connection, query)[0][0])

    def connection(self) -> Any:
        if not self.own and self.reconnect:
            self.own = self.reconnect()
            self.execute(self.own, "SET lock_timeout = '1s'")
        # Rows that are not committed can be seen only by the connection that wrote them.
        return next(filter(self.has_written, self.connections()), self.own)

    def leave(self) -> None:
        if self.own:
            self.own.close()
        self.own = None

    def sockets(self) -> list[int]:
        return [_socket(it) for it in (*self.connections(), self.own) if it]

    def begin(self) -> None:
        if "asyncpg" in sys.modules:
            vars(sys.modules["asyncpg.connection"])["_uid"] = os.getpid() << 24


_driver = Postgres()


def _connect(connect: Any, *args: Any, **named: Any) -> Any:
    plain = {name: value for name, value in named.items() if not name.endswith("_factory")}

    def reconnect() -> socket:
        with contextlib.closing(connect(*args, **plain)) as connection:
            return _detach(connection)

    return _driver.note(connect(*args, **named), reconnect)


async def _connect_later(connect: Any, *args: Any, **named: Any) -> Any:
    async def detached() -> socket:
        connection = await connect(*args, **{key: it for key, it in named.items() if key != "loop"})
        taken = _detach(connection)
        with contextlib.suppress(Exception):
            await connection.close()
        return taken

    def reconnect() -> socket:
        # The test's own loop is stopped in this thread.
        with concurrent.futures.ThreadPoolExecutor() as thread:
            return thread.submit(asyncio.run, detached()).result()

    return _driver.note(await connect(*args, **named), reconnect)


def _noted(execute: Any, cursor: object, query: object, *args: Any, **named: Any) -> Any:
    invigil_database.note(query)
    return execute(cursor, query, *args, **named)


@when_imported("psycopg")
def _watch_3(module: Any) -> None:
    for cls, connect in ((module.Connection, _connect), (module.AsyncConnection, _connect_later)):
        cls.connect = classmethod(functools.partial(connect, cls.connect.__func__))
    module.connect = module.Connection.connect
    for cls in (module.Cursor, module.AsyncCursor):
        for name in ("execute", "executemany"):
            around(cls, name, _noted)


@when_imported("psycopg2")
def _watch_2(module: Any) -> None:
    def connect(original: Any, *args: Any, **named: Any) -> Any:
        connection = _connect(original, *args, **named)
        base = connection.cursor_factory or module.extensions.cursor
        connection.cursor_factory = type("cursor", (base,), {})
        for name in ("execute", "executemany"):
            around(connection.cursor_factory, name, _noted)
        return connection

    around(module, "connect", connect)


@when_imported("asyncpg")
def _watch_asyncpg(module: Any) -> None:
    async def connect(original: Any, *args: Any, **named: Any) -> Any:
        connection = await _connect_later(original, *args, **named)
        # Unlike psycopg's, its connecting is seen, and would be refused in a trial.
        invigil_database.ports.add(connection._addr[1])
        return connection

    def prepared(fetch: Any, statement: Any, *args: Any, **named: Any) -> Any:
        invigil_database.note(statement.get_query())
        return fetch(statement, *args, **named)

    around(module.connection, "connect", connect)
    module.connect = module.connection.connect
    for name in ("executemany", "fetch", "fetchrow", "fetchval"):
        around(module.Connection, name, _noted)
        around(module.prepared_stmt.PreparedStatement, name, prepared)
    around(module.Connection, "execute", _noted)
