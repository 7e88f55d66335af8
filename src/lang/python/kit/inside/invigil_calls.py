"""Makes each call of a changed function a site, where its live arguments can be varied."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import io
import itertools
import re
import reprlib
import sys
import traceback
from typing import Any, Callable, ContextManager, Iterator

import invigil_http
from invigil_loop import complete
from invigil_observe import ADDRESS, Plain, failure, is_own, own_path
from invigil_reads import SCALARS
from invigil_site import Site, visiting
from invigil_view import ResultViewer, see
from invigil_wrap import posing_as

DEEPEST = 3
MOST_SLOTS = 80
LONGEST_LITERAL = 4000
# Modules such as `socketserver`, `tornado.web` and `aiohttp.web_protocol`.
SERVER = re.compile(r"(^|[._])(socket)?server($|[._])|\.web($|[._])")
STARS: dict[object, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}
Setter = Callable[[object], None]


class Brief(reprlib.Repr):
    def repr_type(self, it: type, _level: int) -> str:
        return it.__name__


_brief = Brief()
_brief.maxstring = _brief.maxother = 60


def _in_brief(it: object) -> str:
    text = _brief.repr(it)
    is_plain = "\n" not in text and not ADDRESS.search(text) and text[:1] != "<"
    return text if is_plain else f"<{type(it).__name__}>"


def _literal(it: Any) -> str | None:
    with contextlib.suppress(Exception):
        is_text = type(it) in (str, bytes) and len(it) <= LONGEST_LITERAL
        text = repr(it) if is_text else _brief.repr(it)
        if ast.literal_eval(text) == it:
            return text
    return None


def _replace_item(row: tuple[Any, ...], put: Setter, at: int, value: object) -> None:
    put(tuple.__new__(type(row), (*row[:at], value, *row[at + 1 :])))


def _parts(name: str, it: Any, put: Setter) -> Iterator[tuple[str, object, Setter]]:
    """What a value holds, each with a way to replace it. `put` replaces the value itself."""
    if isinstance(it, tuple):
        for at, item in enumerate(it[:4]):
            yield f"{name}[{at}]", item, functools.partial(_replace_item, it, put, at)
    elif isinstance(it, (list, dict)):
        for key in itertools.islice(it if isinstance(it, dict) else range(len(it[:2])), 12):
            yield f"{name}[{key!r}]", it[key], functools.partial(it.__setitem__, key)
    elif type(it).__name__ == "DataFrame" and hasattr(it, "iat") and len(it):
        for at, column in enumerate(it.columns[:12]):
            setter = functools.partial(it.iat.__setitem__, (0, at))
            yield f"{name}[{column!r}][0]", it[column].tolist()[0], setter
    elif is_own(type(it)) and not isinstance(it, type):
        for field, value in list(getattr(it, "__dict__", {}).items()):
            if not field.startswith("_"):
                yield f"{name}.{field}", value, functools.partial(setattr, it, field)


def _slots(arguments: dict[str, Any]) -> dict[str, tuple[object, Setter]]:
    """The plain values in the arguments, the shallowest first."""
    found: dict[str, tuple[object, Setter]] = {}
    level: list[tuple[str, object, Setter]] = [
        (name, it, functools.partial(arguments.__setitem__, name)) for name, it in arguments.items()
    ]
    for _ in range(DEEPEST):
        plain = ((name, (it, put)) for name, it, put in level if type(it) in SCALARS)
        found.update(itertools.islice(plain, MOST_SLOTS - len(found)))
        level = [part for each in level[:MOST_SLOTS] for part in _parts(*each)]
    return found


class Call(Site):
    def __init__(self, name: str, function: Any, args: Any, named: dict[str, object]) -> None:
        self.name, self.function = name, function
        self.bound = inspect.signature(function).bind(*args, **named)
        self.result: object = None

    def describe(self) -> Plain:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        modules = (
            it.f_globals.get("__name__", "") for it in frames if not own_path(it.f_code.co_filename)
        )
        return {"function": self.name, "client": next(filter(SERVER.search, modules), "")}

    def written(self, write: Callable[[str, object], str]) -> str:
        """The call, with what `write` makes of each argument's name and value."""
        args, keywords = [], self.bound.kwargs
        for name, it in self.bound.arguments.items():
            stars = STARS.get(self.bound.signature.parameters[name].kind, "")
            args.append((stars or f"{name}=" * (name in keywords)) + write(name, it))
        name = self.name.rpartition(":")[2]
        if name.endswith(".__init__"):
            name, args = name.rpartition(".")[0], args[1:]
        elif next(iter(self.bound.arguments), "") in ("self", "cls"):
            name = f"{args.pop(0)}.{name.rpartition('.')[2]}"
        return f"{name}({', '.join(args)})"

    def source(self, varied: dict[str, object]) -> str:
        """Lines that make the call. An argument that has no literal goes by its parameter's name."""
        literals = {name: _literal(it) for name, it in self.bound.arguments.items()}
        live = [name for name, literal in literals.items() if not literal]
        call = self.written(lambda name, _: literals[name] or name)
        lines = [f"# With that call's own {', '.join(live)}."] if live else []
        start = re.split(r"\W", call)[0]
        if start not in live:
            lines.append(f"from {self.function.__module__} import {start}")
        lines += [f"{it} = {varied[it]!r}" for it in varied if re.split(r"\W", it)[0] in live]
        if inspect.isgeneratorfunction(self.function):
            call = f"list({call})"
        waits = "await " * inspect.iscoroutinefunction(self.function)
        return "\n".join([*lines, f"result = {waits}{call}"])

    def change_last_result(self) -> None:
        """A caller may do so, which a function that hands out one shared value does not survive."""
        if not any(self.result is it for it in self.bound.arguments.values()):
            if type(self.result) is list:
                self.result.append(self.result[0] if self.result else None)
            elif type(self.result) is dict:
                self.result["changed"] = True

    def send(self, command: Plain) -> Plain:
        for name, value in command["slots"].items():
            for _, put in filter(None, [_slots(self.bound.arguments).get(name)]):
                put(value)
        slots = {name: it for name, (it, _) in _slots(self.bound.arguments).items()}
        text, source = self.written(lambda _, it: _in_brief(it)), self.source(command["slots"])
        printed = io.StringIO()
        self.change_last_result()
        try:
            with contextlib.redirect_stdout(printed):
                self.result = self.function(*self.bound.args, **self.bound.kwargs)
                if inspect.iscoroutine(self.result):
                    self.result = complete(self.result)
                value = ResultViewer(may_disturb=True).see(self.result)
                seen: Plain = {"outcome": "returned", "value": value}
        except BaseException as error:  # noqa: BLE001 - an exit is an outcome too
            seen = failure(error)
        arguments = self.bound.arguments.items()
        after = {name: see(it) for name, it in arguments if not hasattr(it, "__next__")}
        seen.update(text=text, source=source, arguments=after, output=printed.getvalue()[:4096])
        return {"call": seen, "slots": slots}


def wrap(name: str, _role: str, function: Any) -> Any:
    def site(args: Any, named: dict[str, object]) -> ContextManager[None]:
        request = invigil_http.site_of(function, args)
        return request or visiting(name, lambda: Call(name, function, args, named))

    def plain(*args: Any, **named: Any) -> Any:
        with site(args, named):
            return function(*args, **named)

    def generator(*args: Any, **named: Any) -> Any:
        with site(args, named):
            items = function(*args, **named)
        return (yield from items)

    async def coroutine(*args: Any, **named: Any) -> Any:
        with site(args, named):
            return await function(*args, **named)

    if inspect.isasyncgenfunction(function):
        return function
    if inspect.iscoroutinefunction(function):
        return posing_as(function, coroutine)
    return posing_as(function, generator if inspect.isgeneratorfunction(function) else plain)
