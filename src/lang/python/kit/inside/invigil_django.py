"""Django and its REST framework: the test client, logins, sessions, mail, caches and models' choices."""

from __future__ import annotations

import functools
import sys
from importlib import import_module
from typing import Any

import invigil_database
import invigil_effects
from invigil_hooks import around, when_imported
from invigil_http import Login, cookie, logins, set_cookie, wsgi_site
from invigil_observe import Plain

_sessions: list[Any] = []
_invalidated: set[str] = set()


def _settings() -> Any:
    return sys.modules["django.conf"].settings


def _outbox() -> list[Any]:
    return getattr(sys.modules.get("django.core.mail"), "outbox", [])


class Session(Login):
    def load(self, request: Plain) -> Any:
        store = import_module(_settings().SESSION_ENGINE).SessionStore
        return store(cookie(request, _settings().SESSION_COOKIE_NAME))

    def user(self, request: Plain, owner: Any) -> Plain | None:
        auth = import_module("django.contrib.auth")
        model, forced = auth.get_user_model()._meta, getattr(owner, "_force_user", None)
        key = forced.pk if forced else self.load(request).get(auth.SESSION_KEY)
        return {"id": None if key is None else str(key), "table": model.db_table}

    def become(self, request: Plain, owner: Any, user: str | None) -> None:
        auth = import_module("django.contrib.auth")
        found = user and auth.get_user_model()._default_manager.get(pk=user)
        if getattr(owner, "_force_user", None):
            owner._force_user, owner._force_token = found, None
        elif found:
            # The session's other keys stay, since a view may need them.
            session = self.load(request)
            session[auth.SESSION_KEY] = str(found.pk)
            session[auth.HASH_SESSION_KEY] = found.get_session_auth_hash()
            session.setdefault(auth.BACKEND_SESSION_KEY, _settings().AUTHENTICATION_BACKENDS[0])
            session.save()
            set_cookie(request, _settings().SESSION_COOKIE_NAME, session.session_key)


@functools.lru_cache(maxsize=None)
def _choices() -> dict[str, list[Any]]:
    models = import_module("django.apps").apps.get_models()
    return {
        f"{model._meta.db_table}.{field.column}": [
            key for key, _ in field.flatchoices[:6] if isinstance(key, (str, int))
        ]
        for model in models
        for field in model._meta.concrete_fields
        if field.choices
    }


def _effects() -> dict[str, object]:
    """A session is compared decoded, since its stored form is signed."""
    found: dict[str, object] = {"session": dict(it.items()) for it in _sessions if it.modified}
    _sessions.clear()
    for number, mail in enumerate(_outbox()):
        alternatives = [content for content, _ in getattr(mail, "alternatives", [])]
        found[f"mail {number + 1}"] = {
            "to": sorted(mail.recipients()),
            "subject": str(mail.subject),
            "body": [str(mail.body), *alternatives],
        }
    _outbox().clear()
    found.update({f"cache key {key}": "deleted" for key in _invalidated})
    _invalidated.clear()
    return found


def _invalidate(delete: Any, cache: object, key: object, *args: Any, **named: Any) -> Any:
    """A test seldom fills the cache first, so only the call shows that a key would be deleted."""
    _invalidated.add(str(key))
    return delete(cache, key, *args, **named)


def _as_wsgi(handle: Any, handler: object, environ: Plain, start: Any) -> Any:
    response = handle(handler, environ)
    cookies = [("set-cookie", morsel.OutputString()) for morsel in response.cookies.values()]
    start(str(response.status_code), [*response.items(), *cookies])
    _sessions.extend(filter(None, [getattr(response.wsgi_request, "session", None)]))
    return iter(response)


def _handle(handle: Any, handler: object, environ: Plain) -> Any:
    with wsgi_site(functools.partial(_as_wsgi, handle, handler), handler, environ):
        return handle(handler, environ)


@when_imported("django.test.client")
def _watch(module: Any) -> None:
    around(module.ClientHandler, "__call__", _handle)
    around(import_module("django.core.cache.backends.locmem").LocMemCache, "delete", _invalidate)
    around(import_module("django.core.cache.backends.dummy").DummyCache, "delete", _invalidate)
    logins.append(Session())
    invigil_database.choices.append(_choices)
    invigil_effects.sources.append(_effects)
