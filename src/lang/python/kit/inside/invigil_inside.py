"""Loaded before the tests, so that the gate can repeat and vary their requests and calls."""

from __future__ import annotations

import invigil_clock
import invigil_django
import invigil_flask
import invigil_http
import invigil_jwt
import invigil_postgres
import invigil_sqlalchemy
import invigil_sqlite
from invigil_calls import wrap
from invigil_wrap import wrap_module

# Importing an adapter registers its hooks.
ADAPTERS = (
    invigil_django,
    invigil_flask,
    invigil_http,
    invigil_jwt,
    invigil_postgres,
    invigil_sqlalchemy,
    invigil_sqlite,
)


def on_test(test: str) -> None:
    """Called by the runner's kit as each test begins."""
    invigil_clock.advance(1)
    invigil_clock.reseed(test)


def watch(module: str) -> None:
    """Called by the last line of each module that has something to compare."""
    wrap_module(module, wrap)
