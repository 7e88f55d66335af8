"""Finds the project's functions, and builds Python's values from the plain data of the protocol."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
import types
from typing import Any

from invigil_observe import ROOT, Plain, StandIn


class Unfit(Exception):
    pass


@functools.lru_cache(maxsize=None)
def module_at(place: str) -> types.ModuleType:
    """A module by its name, or by its file's path in the repository."""
    if not place.endswith(".py"):
        return importlib.import_module(place)
    file = os.path.join(ROOT, place)
    top = os.path.dirname(file)
    while (
        os.path.exists(os.path.join(top, "__init__.py")) and not top.endswith("/src") and top != "/"
    ):
        top = os.path.dirname(top)
    # A package needs no `__init__.py` below a folder that Python already searches.
    searched = [
        folder
        for folder in sys.path
        if (top + "/").startswith(folder + "/") and (folder + "/").startswith(ROOT)
    ]
    below_src = ROOT + place.rpartition("src/")[0] + "src" if "/src/" in "/" + place else None
    start = below_src or max(searched, key=len, default=top)
    parts = os.path.relpath(file, start)[:-3].split("/")
    if not all(part.isidentifier() for part in parts[:-1]) or (
        start != top and parts[0] in ("lib", "python")
    ):
        start, parts = top, os.path.relpath(file, top)[:-3].split("/")
    if start not in sys.path:
        sys.path.insert(0, start)
    if top not in sys.path:
        sys.path.append(top)
    module = importlib.import_module(".".join(parts[:-1] if parts[-1] == "__init__" else parts))
    if os.path.realpath(module.__file__ or "") != os.path.realpath(file):
        raise Unfit("another module has its name")
    return module


def look_up(name: str) -> Any:
    place, _, inside = name.rpartition(":")
    found = module_at(place or "builtins")
    if inside.endswith(".__init__"):
        inside = inside[: -len(".__init__")]
    try:
        return functools.reduce(getattr, inside.split("."), found)
    except AttributeError:
        raise Unfit(f"there is no {inside}") from None


def arguments(call: Plain) -> tuple[list[Any], dict[str, Any]]:
    return [build(value) for value in call["args"]], {
        name: build(value) for name, value in call["named"]
    }


def method_name(call: Plain) -> str:
    return str(call["function"].rpartition(".")[2])


def build(value: Plain) -> Any:
    sort, kind = value["t"], value.get("kind")
    if sort == "null":
        return None
    if sort in ("bool", "text", "char"):
        return value["v"]
    if sort in ("int", "float"):
        return int(value["v"]) if sort == "int" else float(value["v"])
    if sort == "bytes":
        return bytearray(value["v"]) if kind else bytes(value["v"])
    if sort in ("seq", "set"):
        items = [build(item) for item in value["items"]]
        if not kind:
            return items if sort == "seq" else set(items)
        return iter(items) if kind == "iterator" else look_up(kind)(items)
    if sort == "map":
        entries = {build(key): build(entry) for key, entry in value["entries"]}
        return look_up(kind)(entries) if kind else entries
    if sort == "variant":
        return look_up(value["kind"])[value["name"]]
    if sort == "named":
        return (
            eval(value["name"], {})
            if value["name"].startswith("lambda")
            else look_up(value["name"])
        )  # noqa: S307
    if sort == "stub":
        return StandIn([build(item) for item in value["returns"]])
    if sort == "record":
        return record(value)
    if sort == "made":
        return made(value)
    raise Unfit("a value cannot be copied")


def record(value: Plain) -> object:
    state = {name: build(field) for name, field in value["fields"] + value["private"]}
    if value["kind"] == "Mock":
        return types.SimpleNamespace(**state)
    cls = look_up(value["kind"])
    if not value["private"]:
        return cls(**state)
    it = object.__new__(cls)
    for name, field in state.items():
        object.__setattr__(it, name, field)
    return it


def made(value: Plain) -> object:
    args, named = arguments(value["by"])
    it = look_up(value["by"]["function"])
    it = it(*args, **named) if callable(it) else it
    for step in value["then"]:
        args, named = arguments(step)
        with contextlib.suppress(Exception):
            getattr(it, method_name(step))(*args, **named)
    return it
