"""Runs the gate's SQL on the database that the tests use, and rolls back open transactions."""

from __future__ import annotations

import abc
import contextlib
import weakref
from typing import Any, Callable, Iterator

from invigil_observe import Plain

# The statements that the project has sent since this was last emptied.
queries: list[str] = []
# Each gives the values that an ORM allows in a column, by "table.column".
choices: list[Callable[[], dict[str, list[Any]]]] = []
# Each empties a cache of rows, which the gate's own writes have made stale.
caches: list[Callable[[], None]] = []
# The ports of the database's server, to which a trial may connect.
ports: set[int] = set()
_drivers: list[Driver] = []
_savepoints: list[Any] = []
_is_recording = False


class Driver(abc.ABC):
    """The connections that the project has made to one kind of database."""

    dialect: str

    def __init__(self) -> None:
        self._opened: list[weakref.ref[Any]] = []

    def add(self, connection: Any) -> Any:
        self._opened = [*map(weakref.ref, self.connections()), weakref.ref(connection)]
        _drivers[:] = [self, *(other for other in _drivers if other is not self)]
        return connection

    def connections(self) -> list[Any]:
        """The open ones, oldest first."""
        alive = (connection() for connection in self._opened)
        return [it for it in alive if it is not None and self.is_open(it)]

    @abc.abstractmethod
    def is_open(self, connection: Any) -> bool: ...

    @abc.abstractmethod
    def is_in_transaction(self, connection: Any) -> bool: ...

    @abc.abstractmethod
    def execute(self, connection: Any, statement: str) -> list[Any]: ...

    @abc.abstractmethod
    def connection(self) -> Any:
        """One that sees the rows which the project sees. `None` if there is no database."""

    @abc.abstractmethod
    def leave(self) -> None:
        """Closes whatever `connection` opened."""

    def sockets(self) -> list[int]:
        return []

    def begin(self) -> None:  # noqa: B027 - most drivers have nothing to do
        """Called in a new trial's process."""


def note(statement: object) -> None:
    if _is_recording:
        queries.append(str(statement)[:2000])


@contextlib.contextmanager
def recording() -> Iterator[None]:
    global _is_recording
    queries.clear()
    _is_recording = True
    try:
        yield
    finally:
        _is_recording = False


def _current() -> tuple[Driver, Any] | None:
    each = ((driver, driver.connection()) for driver in _drivers)
    return next((found for found in each if found[1] is not None), None)


def dialect() -> str | None:
    found = _current()
    return found[0].dialect if found else None


def sockets() -> list[int]:
    return [socket for driver in _drivers for socket in driver.sockets()]


def leave() -> None:
    for driver in _drivers:
        driver.leave()


def run(statements: list[str]) -> Plain:
    """What is written stays in the project's open transaction if there is one, or is committed."""
    found = _current()
    if not found:
        return {"error": "the database is gone"}
    driver, connection = found
    is_nested = driver.is_in_transaction(connection)
    undo = ["ROLLBACK TO SAVEPOINT invigil_sql"] if is_nested else ["ROLLBACK"]
    close = ["RELEASE SAVEPOINT invigil_sql"] if is_nested else ["COMMIT"]
    try:
        driver.execute(connection, "SAVEPOINT invigil_sql" if is_nested else "BEGIN")
        results = [driver.execute(connection, statement) for statement in statements]
        driver.execute(connection, close[0])
    except Exception as error:  # noqa: BLE001 - each driver has errors of its own
        with contextlib.suppress(Exception):
            for statement in undo + close * is_nested:
                driver.execute(connection, statement)
        return {"error": str(error)}
    return {"rows": [[[str(cell) for cell in row] for row in rows] for rows in results]}


def begin() -> None:
    """Called in a new trial's process."""
    _savepoints.clear()
    for driver in _drivers:
        driver.begin()
        for connection in filter(driver.is_in_transaction, driver.connections()):
            with contextlib.suppress(Exception):
                driver.execute(connection, "SAVEPOINT invigil")
                _savepoints.append(connection)


def end() -> None:
    """Leaves each connection as the test's own process believes it to be."""
    for driver in _drivers:
        for connection in driver.connections():
            with contextlib.suppress(Exception):
                if connection not in _savepoints:
                    driver.execute(connection, "ROLLBACK")
                    continue
                driver.execute(connection, "ROLLBACK TO SAVEPOINT invigil")
                driver.execute(connection, "RELEASE SAVEPOINT invigil")
