"""Turns Python's values and errors into the plain data of the protocol."""

from __future__ import annotations

import collections
import copy
import enum
import inspect
import io
import itertools
import json
import linecache
import opcode
import os
import re
import sys
import types
from typing import Any, Callable, Dict, Iterable, Iterator

Plain = Dict[str, Any]

with open(os.path.join(os.path.dirname(__file__), "job.json"), encoding="utf-8") as _job:
    JOB: Plain = json.load(_job)
ROOT: str = JOB["root"].rstrip("/") + "/"

DEEPEST = 8
MOST_ITEMS = 100
NULL: Plain = {"t": "null"}
ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}|\d{12,}")
ACCIDENTS = (TypeError, AttributeError, LookupError, NameError, ArithmeticError, ImportError)
CODE_FIELDS = ("code", "error_code", "exit_code", "status", "status_code")
CONTAINERS: dict[type, str] = {
    list: "",
    tuple: "tuple",
    collections.deque: "collections:deque",
    dict: "",
    collections.OrderedDict: "collections:OrderedDict",
    collections.Counter: "collections:Counter",
    set: "",
    frozenset: "frozenset",
}
# The arguments that make each of these again. They are found by name, so that none is imported.
RECIPES: dict[str, Callable[[Any], Iterable[object]]] = {
    "builtins:range": lambda it: (it.start, it.stop, it.step),
    "builtins:slice": lambda it: (it.start, it.stop, it.step),
    "builtins:complex": lambda it: (it.real, it.imag),
    "datetime:date": lambda it: it.timetuple()[:3],
    "datetime:time": lambda it: (it.hour, it.minute, it.second, it.microsecond, it.tzinfo),
    "datetime:datetime": lambda it: (*it.timetuple()[:6], it.microsecond, it.tzinfo),
    "datetime:timedelta": lambda it: (it.days, it.seconds, it.microseconds),
    "datetime:timezone": lambda it: (it.utcoffset(None),),
    "decimal:Decimal": lambda it: (str(it),),
    "fractions:Fraction": lambda it: (it.numerator, it.denominator),
    "pathlib:PosixPath": lambda it: (str(it),),
    "pathlib:PurePosixPath": lambda it: (str(it),),
    "uuid:UUID": lambda it: (str(it),),
    "io:StringIO": lambda it: (it.getvalue(),),
    "io:BytesIO": lambda it: (it.getvalue(),),
}


class GaveUp(BaseException):
    """Not an Exception, so that the code under comparison lets it through."""


class StandIn:
    """A callback, or a mock's method, which notes how it is called."""

    def __init__(self, returns: list[object]) -> None:
        self.returns = itertools.cycle(returns or [None])
        self.calls: list[object] = []

    def __call__(self, *args: object, **named: object) -> object:
        if len(self.calls) < MOST_ITEMS:
            self.calls.append((*args, named) if named else args)
        return next(self.returns)


def own_path(file: object) -> str | None:
    """A file's path in the repository, if it is the project's own."""
    if isinstance(file, str) and file.startswith(ROOT) and "-packages/" not in file:
        return file[len(ROOT) :]
    return None


def name_of(thing: Any) -> str:
    module = str(getattr(thing, "__module__", ""))
    path = own_path(getattr(sys.modules.get(module), "__file__", None))
    public = {"_io": "io", "pathlib._local": "pathlib", "_operator": "operator"}.get(module, module)
    return f"{path or public}:{thing.__qualname__}"


def is_own(cls: type) -> bool:
    return ".py:" in name_of(cls)


def opaque(kind: str, text: str = "") -> Plain:
    return {"t": "opaque", "kind": kind, "text": text}


def state_of(it: object) -> dict[str, object]:
    state = dict(getattr(it, "__dict__", {}))
    for cls in type(it).__mro__:
        for name, slot in vars(cls).items():
            if isinstance(slot, types.MemberDescriptorType) and is_own(cls) and hasattr(it, name):
                state[name] = getattr(it, name)
    return state


def failure(error: BaseException) -> Plain:
    """Whether an error was raised on purpose, and every type that it is."""
    if isinstance(error, (GaveUp, MemoryError, RecursionError)):
        raise error
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    code = trace.tb_frame.f_code if trace else None
    is_raised = trace and code and opcode.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    is_chosen = is_raised and code and own_path(code.co_filename)
    if is_chosen:
        is_meant = not isinstance(error, AssertionError)
    elif is_raised:
        is_meant = not isinstance(error, (*ACCIDENTS, AssertionError))
    else:
        # The code may leave it to `int` or `float` to refuse what is no number. It means to, if it
        # knows of the error: it documents, catches or raises that elsewhere.
        is_parsing = type(error) is ValueError and str(error).startswith(
            ("invalid literal", "could not convert")
        )
        lines = linecache.getlines(code.co_filename) if is_parsing and code else []
        is_meant = any("ValueError" in line for line in lines) or isinstance(error, SystemExit)
    # Another version need not keep another package's type, unless the project's code chose it.
    kinds = [
        name_of(cls)
        if cls.__module__ == "builtins" or is_own(cls) or (is_chosen and cls is type(error))
        else f"?:{cls.__name__}"
        for cls in type(error).__mro__
    ]
    kind = " ".join([*kinds, *codes_of(error)])
    return {"outcome": "refused" if is_meant else "crashed", "kind": kind}


def codes_of(error: BaseException) -> Iterator[str]:
    """The fields by which a caller tells this error from others of its type."""
    if isinstance(error, SystemExit):
        yield f"code={error.code if isinstance(error.code, int) else int(bool(error.code))}"
    for name in CODE_FIELDS:
        value = inspect.getattr_static(error, name, None)
        if isinstance(value, int) and not isinstance(value, bool):
            yield f"{name}={int(value)}"
        elif isinstance(value, str) and value.isidentifier():
            yield f'{name}="{str.__str__(value)}"'


class Observer:
    """Sees a value as a caller can. One that may not disturb it runs none of the project's code."""

    sees_private = False

    def __init__(self, may_disturb: bool, room: int = 2000) -> None:
        self.may_disturb, self.room = may_disturb, room
        # Where a container is cut must not depend on what was seen before it.
        self.widest = room
        self.open: list[int] = []

    def see(self, it: Any) -> Plain:
        self.room -= 1
        cls = type(it)
        if it is None:
            return NULL
        if cls is bool:
            return {"t": "bool", "v": it}
        if cls is int:
            return (
                {"t": "int", "v": str(it)} if abs(it) < 1 << 126 else opaque("int", hex(it)[-200:])
            )
        if cls is float:
            return {"t": "float", "v": repr(it)}
        if cls is str:
            return self.text(it)
        if len(self.open) > DEEPEST or id(it) in self.open:
            return opaque("")
        if self.room < 0:
            return opaque("large")
        self.open.append(id(it))
        try:
            return self.compound(it, cls)
        finally:
            self.open.pop()

    def text(self, it: str) -> Plain:
        self.room -= len(it) // 50
        data = it.encode("utf-8", "replace")
        if len(it) > 20_000 or data.decode() != it:
            return opaque("str", ascii(it[:200]) + str(len(it)))
        if self.may_disturb and " at 0x" in it:
            it = ADDRESS.sub("0x", it)
        return {"t": "text", "v": it}

    def each(self, items: Iterable[object]) -> list[Plain]:
        return [self.see(item) for item in itertools.islice(items, self.widest)]

    def fields(self, state: dict[str, object]) -> list[object]:
        return [[str(name), self.see(value)] for name, value in state.items()]

    def compound(self, it: Any, cls: type) -> Plain:
        kind = name_of(cls)
        if cls in (bytes, bytearray):
            self.room -= len(it) // 10
            return {
                "t": "bytes",
                "kind": "" if cls is bytes else "bytearray",
                "v": list(it[:10_000]),
            }
        if isinstance(it, enum.Enum):
            return {"t": "variant", "kind": kind, "name": str(it.name)}
        if kind in RECIPES:
            return {"t": "made", "by": {"function": kind, "args": self.each(RECIPES[kind](it))}}
        if cls in CONTAINERS or not is_own(cls) and isinstance(it, (list, tuple, dict, set)):
            return self.container(it, CONTAINERS.get(cls, ""))
        if isinstance(it, (type, types.FunctionType, types.BuiltinFunctionType, types.MethodType)):
            return self.function(it)
        if hasattr(cls, "__next__") and not isinstance(it, io.IOBase):
            return self.iterator(it)
        return self.instance(it, cls, kind)

    def container(self, it: Any, kind: str) -> Plain:
        if isinstance(it, dict):
            entries = itertools.islice(dict.items(it), self.widest)
            return {
                "t": "map",
                "kind": kind,
                "entries": [[self.see(key), self.see(value)] for key, value in entries],
            }
        if isinstance(it, (set, frozenset)):
            return {"t": "set", "kind": kind, "items": self.each(it)}
        is_tuple = isinstance(it, tuple)
        return {
            "t": "seq",
            "kind": "tuple" if is_tuple else kind,
            "items": self.each(it),
            "fixed": is_tuple,
        }

    def function(self, it: Any) -> Plain:
        return {"t": "named", "name": name_of(it)} if isinstance(it, type) else opaque("function")

    def iterator(self, it: Iterator[object]) -> Plain:
        if not self.may_disturb:
            return opaque("iterator")
        items: list[Plain] = []
        try:
            for item in itertools.islice(it, MOST_ITEMS):
                items.append(self.see(item))  # noqa: PERF401 - the items before an error are kept
        except Exception as error:
            # Whether a function fails when it is called or when it is first asked is not compared.
            if not items or failure(error)["outcome"] == "crashed":
                raise
            items.append(opaque(name_of(type(error))))
        return {"t": "seq", "kind": "iterator", "items": items}

    def instance(self, it: Any, cls: type, kind: str) -> Plain:
        if cls is StandIn:
            return self.see(it.calls)
        if cls is types.SimpleNamespace:
            return {"t": "record", "fields": self.fields(vars(it)), "kind": ""}
        if cls.__name__.startswith("dict_"):
            return self.container(list(it), "")
        if cls.__module__ == "numpy" and hasattr(it, "tolist"):
            return self.see(it.tolist())
        if not is_own(cls) or isinstance(it, BaseException):
            return opaque(kind)
        # One that is a value, as a type of token is, may link to all the others of its kind.
        fellows = cls if isinstance(it, (tuple, str, int)) else None
        state = {
            name: value
            for name, value in state_of(it).items()
            if (self.sees_private or not name.startswith("_")) and type(value) is not fellows
        }
        for base in cls.__mro__:
            if self.may_disturb and base in (list, tuple, dict, str, int, float):
                state[f"{base.__name__}()"] = base(it)
        if self.may_disturb and len(self.open) <= 2:
            state.update(self.computed(it, cls))
        return {"t": "record", "kind": kind, "fields": self.fields(state)}

    def computed(self, it: object, cls: type) -> dict[str, object]:
        """Its public properties, and its text."""
        members = {
            name: member
            for base in reversed(cls.__mro__)
            if is_own(base)
            for name, member in vars(base).items()
        }
        found: dict[str, object] = {}
        for name, member in members.items():
            try:
                if isinstance(member, property) and not name.startswith("_"):
                    found[name] = getattr(it, name)
                elif name in ("__str__", "__repr__", "__len__"):
                    found[f"{name.strip('_')}()"] = member(it)
            except Exception:  # noqa: BLE001, S112 - what cannot be read is not compared
                continue
        return found


def copied(iterator: Iterator[object]) -> list[object] | None:
    """The items that the iterator of a list, a range or a text has left."""
    is_simple = type(iterator).__module__ == "builtins" and type(iterator).__name__.endswith(
        "_iterator"
    )
    if not is_simple or type(iterator).__name__.startswith("callable"):
        return None
    items = list(itertools.islice(copy.copy(iterator), MOST_ITEMS + 1))
    return items if len(items) <= MOST_ITEMS else None
