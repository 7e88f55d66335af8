"""Puts wrappers round the functions of a module that has just loaded."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import sys
import types
from typing import Any, Callable

from invigil_observe import JOB, own_path

KIT = os.path.dirname(__file__)
# Takes a function's id, its role, and the function. The role is "function", "class" for a class
# method, "method" or "constructor".
Wrap = Callable[[str, str, Any], Any]


def _show_parameters(function: Any, wrapper: Any) -> None:
    """pluggy and Celery pass arguments by the names that they read, and do not look under a wrapper."""
    with contextlib.suppress(NameError, TypeError, ValueError):
        wrapper.__signature__ = inspect.signature(function, follow_wrapped=False)


def posing_as(function: Any, wrapper: Any) -> Any:
    if not hasattr(function, "__wrapped__"):
        _show_parameters(function, wrapper)
    for name in ("cache_clear", "cache_info"):
        if hasattr(function, name):
            setattr(wrapper, name, getattr(function, name))
    return functools.update_wrapper(wrapper, function)


def is_wsgi(function: Any) -> bool:
    """Whether it is a whole application, written with no framework."""
    code = getattr(function, "__code__", None)
    return bool(code and code.co_varnames[:2] == ("environ", "start_response"))


def wrap_function(name: str, role: str, function: Any, wrap: Wrap) -> Any:
    """A decorator or a metaclass may have put it in a table by now, so it is changed in place."""
    is_plain = isinstance(function, types.FunctionType) and not function.__closure__
    is_plain = is_plain and not inspect.iscoroutinefunction(function)
    if not is_plain or not own_path(function.__code__.co_filename):
        return wrap(name, role, function)
    copy = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    delattr(copy, "__wrapped__")
    key = f"__invigil_{id(function)}"
    function.__globals__[key] = wrapper = wrap(name, role, copy)
    # Frameworks ask a function whether it is a generator.
    call = f"{'yield from ' * inspect.isgeneratorfunction(wrapper)}{key}(*args, **named)"
    function.__code__ = eval(f"lambda *args, **named: ({call})").__code__  # noqa: S307
    function.__defaults__, function.__wrapped__ = None, copy
    _show_parameters(copy, function)
    return function


def wrap_class(prefix: str, cls: type, wrap: Wrap, public_too: bool) -> None:
    for name, member in list(vars(cls).items()):
        full = f"{prefix}.{name}"
        is_entry, is_public = full in JOB["entries"], name == "__init__" or name[0] != "_"
        if isinstance(member, types.FunctionType) and is_entry and name != "__init__":
            setattr(cls, name, wrap_function(full, "method", member, wrap))
        elif isinstance(member, types.FunctionType) and (is_entry or public_too and is_public):
            setattr(
                cls, name, wrap(full, "constructor" if name == "__init__" else "method", member)
            )
        elif is_entry and isinstance(member, (staticmethod, classmethod)):
            role = "class" if isinstance(member, classmethod) else "function"
            setattr(cls, name, type(member)(wrap(full, role, member.__func__)))
        elif is_entry and isinstance(member, property):
            setattr(cls, name, member.getter(wrap(full, "method", member.fget)))


def wrap_module(module: str, wrap: Wrap, public_too: bool = False) -> None:
    """Wraps the job's entries, and with `public_too` every public method of the module's classes."""
    sys.path.remove(KIT)
    names = vars(sys.modules[module]) if module in sys.modules else {}
    path = own_path(os.path.abspath(names.get("__file__", "")))
    for name, member in list(names.items()):
        with contextlib.suppress(Exception):
            is_function = isinstance(member, types.FunctionType) or "cache_info" in dir(
                type(member)
            )
            if is_function and (f"{path}:{name}" in JOB["entries"] or is_wsgi(member)):
                names[name] = wrap_function(f"{path}:{name}", "function", member, wrap)
            elif (
                isinstance(member, type)
                and member.__module__ == module
                and member.__qualname__ == name
            ):
                wrap_class(f"{path}:{name}", member, wrap, public_too)
