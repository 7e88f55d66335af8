"""What a request writes to memory: the project's variables, and the fields of its own objects.

An application may keep its data there, and a test may hand it a fake repository or mailer.
"""

from __future__ import annotations

import collections
import functools
import gc
import itertools
import operator
import sys
import types
from typing import Any, Callable, Iterator

from invigil_observe import CONTAINERS, Plain, is_own, name_of, opaque, own_path
from invigil_view import Viewer

MOST_CONTAINERS = 20_000
MOST_ITEMS = 1_000
MUTABLE = {*CONTAINERS, collections.defaultdict} - {tuple, frozenset}
CODE = (type, types.ModuleType, types.FunctionType)
# Frameworks offer these for an application's own data.
HOLDERS = ("starlette.datastructures:State", "flask.config:Config", "types:SimpleNamespace")
# An object with one of these stands for a row, and holds what its ORM happens to have loaded.
MARKS_OF_A_ROW = {"_sa_instance_state", "_state"}


@functools.lru_cache(maxsize=None)
def _holds_data(cls: type) -> bool:
    is_data = is_own(cls) and not issubclass(cls, CODE)
    return bool(cls.__dictoffset__) and (is_data or name_of(cls) in HOLDERS)


def _fields(it: Any) -> dict[str, Any] | None:
    """`None` if it is no object that the project keeps data in."""
    cls: type = type(it)
    if not _holds_data(cls):
        return None
    fields = it if issubclass(cls, dict) else object.__getattribute__(it, "__dict__")
    return fields if MARKS_OF_A_ROW.isdisjoint(fields) or not is_own(cls) else None


@functools.lru_cache(maxsize=1)
def _objects_and_closures(_test: str) -> list[Any]:
    """Looking through all of memory is slow, so it is done once for each test."""
    everything = gc.get_objects()
    kinds = [*map(type, everything)]
    wanted = {types.FunctionType, *filter(_holds_data, set(kinds))}
    return [
        it
        for it in itertools.compress(everything, map(wanted.__contains__, kinds))
        if type(it) is not types.FunctionType
        or (it.__closure__ and own_path(it.__globals__.get("__file__")))
    ]


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _items(container: Any) -> list[object]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _is_as_it_was(container: Any, copy: Any) -> bool:
    now, before = _items(container), _items(copy)
    return len(now) == len(before) and all(map(operator.is_, now, before))


class StoreViewer(Viewer):
    """Sees private fields too, and a container as its copy in `copies`, if it has one."""

    def __init__(self, copies: dict[int, Any]) -> None:
        super().__init__(may_disturb=False)
        self.copies = copies

    def compound(self, it: Any, cls: type) -> Plain:
        fields = _fields(it)
        if fields is None:
            return super().compound(self.copies.get(id(it), it), cls)
        state = self.copies.get(id(fields), fields)
        return {"t": "record", "kind": name_of(cls), "fields": self.fields(state)}

    def instance(self, it: Any, cls: type, kind: str) -> Plain:
        return opaque(kind, kind)


class Stores:
    """The memory as it is before any trial at a site."""

    def __init__(self, test: str) -> None:
        self.copies: dict[int, Any] = {}
        # The containers in each value, by its id. Many modules may import one large table.
        self.containers: dict[int, list[Any]] = {}
        # Each variable and field: its name, a way to read it, and its value.
        self.places: list[tuple[str, Callable[[], object], object]] = []
        self.unread = [*_objects_and_closures(test)]
        modules = [vars(it) for it in [*sys.modules.values()] if type(it) is types.ModuleType]
        for module in filter(lambda it: own_path(it.get("__file__")), modules):
            self.add_all("", module)
            for cls in [it for it in module.values() if issubclass(type(it), type)]:
                if cls.__module__ == module["__name__"]:
                    self.add_all(f"{cls.__name__}.", vars(cls))
        while self.unread:
            self.add_owner(self.unread.pop())

    def add_owner(self, it: Any) -> None:
        if type(it) is types.FunctionType:
            for name, cell in zip(it.__code__.co_freevars, it.__closure__ or ()):
                self.add(name, functools.partial(_content, cell))
        elif (fields := _fields(it)) and id(fields) not in self.copies:
            self.copies[id(fields)] = dict(fields)
            # An object that holds a connection keeps the books of queries, which are not compared.
            if any(hasattr(type(field), "rollback") for field in fields.values()):
                return
            self.add_all(f"{type(it).__name__}.", fields)

    def add_all(self, prefix: str, namespace: Any) -> None:
        for name in [*namespace]:
            if isinstance(name, str) and not name.startswith("__"):
                self.add(prefix + name, functools.partial(namespace.get, name))

    def add(self, name: str, read: Callable[[], object]) -> None:
        value = read()
        if not issubclass(type(value), CODE):
            if id(value) not in self.containers:
                self.containers[id(value)] = [*self.containers_in(value)]
            self.places.append((name, read, value))

    def containers_in(self, value: object) -> Iterator[Any]:
        """Copies each. An object's fields are places of their own, so it is left for later."""
        pending: list[Any] = [value]
        seen = set()
        while pending and len(self.copies) < MOST_CONTAINERS:
            it = pending.pop()
            cls: type = type(it)
            if cls in MUTABLE and len(it) <= MOST_ITEMS and id(it) not in seen:
                seen.add(id(it))
                self.copies.setdefault(id(it), it.copy())
                pending += _items(it)
                yield it
            elif cls is tuple and len(it) <= MOST_ITEMS:
                pending += it
            elif _holds_data(cls):
                self.unread.append(it)

    def written(self) -> dict[str, Plain]:
        """What each place that has changed holds now. Several may have one name."""
        found: dict[str, list[Plain]] = {}
        changed = {
            key
            for key, containers in self.containers.items()
            if not all(_is_as_it_was(it, self.copies[id(it)]) for it in containers)
        }
        for name, read, value in self.places:
            if read() is value and id(value) not in changed:
                continue
            now = StoreViewer({}).see(read())
            if now != StoreViewer(self.copies).see(value) and now not in found.get(name, ()):
                found.setdefault(name, []).append(now)
        return {
            name: each[0] if len(each) == 1 else {"t": "set", "kind": "", "items": each}
            for name, each in found.items()
        }
