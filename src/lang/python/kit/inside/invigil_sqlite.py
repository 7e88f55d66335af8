"""SQLite, under any ORM or none."""

from __future__ import annotations

import os
import sys
from typing import Any

import invigil_database
from invigil_hooks import around, when_imported


class Sqlite(invigil_database.Driver):
    dialect = "sqlite"

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module, self.open = module, module.connect
        # Unlike the built-in class, a subclass can be referred to weakly.
        self.factory = type("Connection", (module.Connection,), {})
        # The latest database that lies in a file. An application may open it for each request.
        self.file = ""
        self.own: Any = None

    def connect(self, connect: Any, database: Any, *args: Any, **named: Any) -> Any:
        if len(args) < 4:
            named = {"factory": self.factory, **named, "check_same_thread": False}
        connection = connect(database, *args, **named)
        if type(connection) is self.module.Connection or ".coverage" in str(database):
            return connection
        # Asked of SQLite, because the name may be a URI.
        self.file = self.execute(connection, "PRAGMA database_list")[0][2] or self.file
        connection.set_trace_callback(invigil_database.note)
        return self.add(connection)

    def is_open(self, connection: Any) -> bool:
        try:
            return bool(connection.total_changes >= 0)
        except self.module.ProgrammingError:
            return False

    def is_in_transaction(self, connection: Any) -> bool:
        return bool(connection.in_transaction)

    def execute(self, connection: Any, statement: str) -> list[Any]:
        cursor = self.module.Cursor(connection)
        return list(cursor.execute(statement))

    def connection(self) -> Any:
        # Only the connection that holds an open transaction sees its rows.
        for connection in reversed(sorted(self.connections(), key=self.is_in_transaction)):
            try:
                files = self.execute(connection, "PRAGMA database_list")
                is_gone = files[0][2] and not os.path.exists(files[0][2])
                if not is_gone and self.execute(connection, "SELECT 1 FROM sqlite_master LIMIT 1"):
                    return connection
            except self.module.Error:
                continue
        if not self.own and os.path.exists(self.file):
            self.own = self.open(self.file, timeout=1, check_same_thread=False)
        return self.own

    def leave(self) -> None:
        if self.own:
            self.own.close()
        self.own = None

    def begin(self) -> None:
        # aiosqlite has a thread for each connection, which a fork leaves behind.
        async def at_once(_connection: object, work: Any, *args: Any, **named: Any) -> Any:
            return work(*args, **named)

        if "aiosqlite" in sys.modules:
            sys.modules["aiosqlite"].Connection._execute = at_once


@when_imported("sqlite3")
def _watch(module: Any) -> None:
    around(module, "connect", Sqlite(module).connect)
    vars(sys.modules["sqlite3.dbapi2"])["connect"] = module.connect
