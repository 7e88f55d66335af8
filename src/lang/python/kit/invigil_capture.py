"""Runs inside the tests, and writes down how they call the functions that will be compared.

An object is written as its recipe: the arguments that made it, and the methods called on it since.
A recipe fits both versions of its class, whatever became of the private fields.
"""

from __future__ import annotations

import ast
import builtins
import collections
import functools
import inspect
import json
import os
import threading
import types
import weakref
from typing import Any, Callable, Iterator

from invigil_observe import (
    JOB,
    Observer,
    Plain,
    copied,
    failure,
    is_own,
    name_of,
    opaque,
    state_of,
)
from invigil_wrap import posing_as, wrap_module

MOST_CALLS = 200
MOST_LOOKS = 3000
MOST_STEPS = 12
MOST_RECIPES = 20_000
MOST_VALUES = 1200
PART = 4000
ROOM = 400

# Bound now, because tests mock these modules.
_dumps, _write, _pid = json.dumps, os.write, os.getpid
_pipe = os.open("/run/invigil/captured", os.O_WRONLY)
_lock = threading.Lock()
_thread = threading.local()
_written: dict[str, set[str]] = collections.defaultdict(set)
_looks: collections.Counter[str] = collections.Counter()
_recipes: dict[int, Recipe] = {}


class Recipe:
    def __init__(self, it: object, by: Plain, size: int) -> None:
        key = id(it)
        self.by, self.size = by, size
        self.steps: list[Plain] = []
        self.is_busy = True
        self.watch = weakref.ref(it, lambda _: _recipes.pop(key, None))
        _recipes[key] = self


@functools.lru_cache(maxsize=64)
def lambdas_in(file: str) -> list[tuple[int, str]]:
    with open(file, encoding="utf-8") as source:
        text = source.read()
    lines = text.encode().splitlines()
    found = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda)]
    whole = [node for node in found if node.lineno == node.end_lineno]
    return [
        (node.lineno, lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode())
        for node in whole
    ]


class Copier(Observer):
    """Sees a value as what would make it again."""

    def __init__(self) -> None:
        super().__init__(may_disturb=False, room=ROOM)
        self.borrowed = 0

    def size(self) -> int:
        """How many values it would write. Recipes hold each other, so that can grow fast."""
        return ROOM - self.room + self.borrowed

    def call(self, function: str, args: Any, named: dict[str, object]) -> Plain:
        return {
            "function": function,
            "args": [self.see(value) for value in args],
            "named": self.fields(named),
        }

    def container(self, it: Any, kind: str) -> Plain:
        cls = type(it)
        if isinstance(it, tuple) and hasattr(cls, "_fields") and "test" not in cls.__module__:
            return self.instance(it, cls, name_of(cls))
        return super().container(it, kind)

    def function(self, it: Any) -> Plain:
        if "<" not in it.__qualname__ and not isinstance(it, types.MethodType) and it.__module__:
            is_test = "test" in str(it.__module__)
            return opaque("function") if is_test else {"t": "named", "name": name_of(it)}
        if isinstance(it, types.FunctionType) and it.__name__ == "<lambda>" and not it.__closure__:
            code = it.__code__
            found = [
                text for line, text in lambdas_in(code.co_filename) if line == code.co_firstlineno
            ]
            is_alone = all(
                name not in it.__globals__ or hasattr(builtins, name) for name in code.co_names
            )
            if len(found) == 1 and is_alone:
                return {"t": "named", "name": found[0]}
        return opaque("function")

    def iterator(self, it: Iterator[object]) -> Plain:
        if id(it) in _recipes:
            return self.instance(it, type(it), "")
        items = copied(it)
        return (
            opaque("iterator")
            if items is None
            else {"t": "seq", "kind": "iterator", "items": self.each(items)}
        )

    def instance(self, it: Any, cls: type, kind: str) -> Plain:
        recipe = _recipes.get(id(it))
        if recipe:
            self.room -= 20 * (1 + len(recipe.steps))
            self.borrowed += recipe.size
            return {"t": "made", "by": recipe.by, "then": list(recipe.steps)}
        if "_mock_children" in getattr(it, "__dict__", ()):
            return self.mock(it)
        if kind == "re:Pattern":
            return {"t": "made", "by": self.call("re:compile", [it.pattern, int(it.flags)], {})}
        if isinstance(it, tuple) and hasattr(cls, "_fields"):
            return {"t": "made", "by": self.call(kind, it, {})}
        is_built_in = any(base.__module__ == "builtins" for base in cls.__mro__[:-1])
        if not is_own(cls) or "<" in kind or "test" in cls.__module__ or is_built_in:
            return opaque(kind)
        return {"t": "record", "kind": kind, "private": self.fields(state_of(it))}

    def mock(self, it: Any) -> Plain:
        def stub(mock: Any) -> Plain:
            result = vars(mock).get("_mock_return_value")
            is_set = "Sentinel" not in type(result).__name__ and "Mock" not in type(result).__name__
            return {"t": "stub", "returns": [self.see(result)] if is_set else []}

        methods = [
            [name, stub(child)]
            for name, child in it._mock_children.items()
            if not name.startswith("_")
        ]
        return {"t": "record", "kind": "Mock", "fields": methods} if methods else stub(it)


def quietly(work: Callable[[], Any]) -> Any:
    """Looking may run watched code, and may fail. Neither is the tests' concern."""
    if getattr(_thread, "is_looking", False):
        return None
    _thread.is_looking = True
    try:
        return work()
    except Exception:  # noqa: BLE001
        return None
    finally:
        _thread.is_looking = False


def write(call: Plain, seen: Plain | None) -> None:
    made, known = _dumps(call), _written[call["function"]]
    # Calls that can be made again are worth more than those that cannot.
    room = MOST_CALLS // 5 if '"opaque"' in made else MOST_CALLS
    text = f'{{"call": {made}, "seen": {_dumps(seen)}}}' if len(known) < room else ""
    if text and text not in known and len(text) < 40_000:
        known.add(text)
        with _lock:
            for start in range(0, len(text), PART):
                mark = "+" if start + PART < len(text) else "="
                _write(_pipe, f"{_pid()}{mark}{text[start : start + PART]}\n".encode())


def returned(result: object) -> Plain:
    return {"outcome": "returned", "value": Observer(may_disturb=False, room=ROOM).see(result)}


class Watched:
    """One function, in one of the roles that `invigil_wrap` names."""

    def __init__(self, name: str, role: str) -> None:
        self.name, self.role, self.is_entry = name, role, name in JOB["entries"]
        self.copies = 0

    def copy(self, args: Any, named: dict[str, object]) -> Plain | None:
        _looks[self.name] += 1
        looks, written = _looks[self.name], len(_written[self.name])
        # Ever more calls are passed over, so that the last tests are heard from too.
        stride = 1 + max(written - MOST_CALLS // 2, 0) // 5 + max(self.copies - written, 0) // 100
        if not self.is_entry or looks > MOST_LOOKS or written >= MOST_CALLS or looks % stride:
            return None
        copier, self.copies = Copier(), self.copies + 1
        call = copier.call(self.name, args if self.role == "function" else args[1:], named)
        call.update({"receiver": copier.see(args[0])} if self.role == "method" else {})
        return call if copier.size() <= MOST_VALUES else None

    def begin(self, args: Any, named: dict[str, object]) -> Recipe | None:
        """Adds this call to its receiver's recipe, unless the receiver itself is making it."""
        if self.role not in ("method", "constructor"):
            return None
        recipe = _recipes.get(id(args[0]))
        _looks[""] += 1
        if recipe and (recipe.is_busy or len(recipe.steps) > MOST_STEPS):
            return None
        copier = Copier()
        if self.role == "constructor":
            cls = type(args[0])
            is_outermost = getattr(cls.__init__, "watched", None) is self
            if (
                not is_outermost
                or _looks[""] > MOST_RECIPES
                or "<" in cls.__qualname__
                or "test" in cls.__module__
            ):
                return None
            by = copier.call(f"{name_of(cls)}.__init__", args[1:], named)
            return Recipe(args[0], by, copier.size())
        if recipe and "._" not in self.name:
            recipe.steps.append(copier.call(self.name, args[1:], named))
            recipe.size += copier.size()
            recipe.is_busy = True
            return recipe
        return None

    def end(self, call: Plain | None, outcome: Callable[[], Plain]) -> None:
        if call:
            seen = None if self.role == "constructor" else quietly(outcome)
            quietly(lambda: write(call, seen))

    def wrap(self, function: Any) -> Any:
        def wrapper(*args: Any, **named: Any) -> Any:
            call = quietly(lambda: self.copy(args, named))
            recipe = quietly(lambda: self.begin(args, named))
            try:
                result = function(*args, **named)
            except Exception as error:
                self.end(call, functools.partial(failure, error))
                raise
            finally:
                if recipe:
                    recipe.is_busy = False
            self.end(call, lambda: returned(result))
            return result

        async def awaited(*args: Any, **named: Any) -> Any:
            call = quietly(lambda: self.copy(args, named))
            result = await function(*args, **named)
            self.end(call, lambda: returned(result))
            return result

        chosen = posing_as(function, awaited if inspect.iscoroutinefunction(function) else wrapper)
        chosen.watched = self
        return chosen


def watch(module: str) -> None:
    """Called by the last line of each module that has something to compare."""
    wrap_module(module, lambda name, role, it: Watched(name, role).wrap(it), public_too=True)
