"""Notes the settings, variables, fields and request keys that the project's code looks up in a trial.

A setting is varied by answering those look-ups with another value, so nothing has to be put back.
"""

from __future__ import annotations

import os
import sys
from typing import Any

from invigil_hooks import around
from invigil_observe import own_path

# Each row is a module, a class in it, its methods that look a name up, and how that name is shown.
SETTINGS = [
    ("django.conf", "LazySettings", ["__getattribute__", "__getattr__"], "settings.{}"),
    ("pydantic_settings", "BaseSettings", ["__getattribute__"], "settings.{}"),
    ("flask.config", "Config", ["__getitem__", "get"], "config[{!r}]"),
    ("os", type(os.environ).__name__, ["__getitem__"], "os.environ[{!r}]"),
]
# The same for the containers of a request's query and form.
CONTAINERS = [
    ("django.http.request", "QueryDict", ["__getitem__", "getlist", "__contains__"]),
    ("werkzeug.datastructures", "MultiDict", ["__getitem__", "getlist", "__contains__"]),
    ("starlette.datastructures", "ImmutableMultiDict", ["__getitem__", "getlist", "__contains__"]),
]
SCALARS = (bool, int, float, str, type(None))

settings: dict[str, object] = {}
keys: dict[str, None] = {}
fields: set[str] = set()
overrides: dict[str, object] = {}


def _is_asked_by_the_project() -> bool:
    frame: Any = sys._getframe(3)
    # `os.getenv` lies two calls above the look-up.
    while frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
        frame = frame.f_back
    return bool(own_path(frame.f_code.co_filename))


def _watch_setting(cls: type, method: str, form: str) -> None:
    def look_up(original: Any, owner: object, key: Any, *args: Any, **named: Any) -> Any:
        name = form.format(key)
        if name in overrides:
            if overrides[name] is None and form.startswith("os."):
                raise KeyError(key)
            return overrides[name]
        is_noted = str(key)[:1] != "_" and _is_asked_by_the_project()
        try:
            value = original(owner, key, *args, **named)
        except KeyError:
            settings.update({name: None} if is_noted else {})
            raise
        settings.update({name: value} if is_noted and type(value) in SCALARS else {})
        return value

    around(cls, method, look_up)


def _note_key(original: Any, owner: object, key: object, *args: Any, **named: Any) -> Any:
    keys[str(key)] = None
    return original(owner, key, *args, **named)


def _read_django_field(row: object, name: str) -> Any:
    fields.add(name)
    return object.__getattribute__(row, name)


def _note_column(original: Any, column: Any, *args: Any) -> Any:
    fields.add(column.key)
    return original(column, *args)


def _methods(module: str, cls: str, names: list[str]) -> list[tuple[type, str]]:
    found = getattr(sys.modules.get(module), cls, None)
    return [(found, name) for name in names if found and hasattr(found, name)]


def install() -> None:
    """Called once, in the first process that is forked for trials."""
    for module, cls, names, form in SETTINGS:
        for found, name in _methods(module, cls, names):
            _watch_setting(found, name, form)
    for row in CONTAINERS:
        for found, name in _methods(*row):
            around(found, name, _note_key)
    for found, name in _methods("django.db.models", "Model", ["__getattribute__"]):
        setattr(found, name, _read_django_field)
    for found, name in _methods("sqlalchemy.orm", "InstrumentedAttribute", ["__get__"]):
        around(found, name, _note_column)
