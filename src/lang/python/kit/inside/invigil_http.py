"""Makes each request to a WSGI or ASGI application a site, which can be sent again."""

from __future__ import annotations

import abc
import asyncio
import contextlib
import functools
import io
from http.cookies import SimpleCookie
from typing import Any, ContextManager
from urllib.parse import quote, unquote

import invigil_database
from invigil_hooks import around, when_imported
from invigil_loop import complete
from invigil_observe import JOB, Plain
from invigil_site import Site, visiting

UNPREFIXED = ("CONTENT_TYPE", "CONTENT_LENGTH")
# The frameworks' application classes, by their modules.
WSGI = {
    "flask.app": "Flask",
    "django.core.handlers.wsgi": "WSGIHandler",
    "bottle": "Bottle",
    "falcon.app": "App",
    "pyramid.router": "Router",
}
ASGI = {
    "starlette.applications": "Starlette",
    "django.core.handlers.asgi": "ASGIHandler",
    "litestar.app": "Litestar",
    "quart.app": "Quart",
}


class Login(abc.ABC):
    """One way for a request to say who sends it. `owner` is the application or its handler."""

    @abc.abstractmethod
    def user(self, request: Plain, owner: Any) -> Plain | None:
        """`None` if the request does not use this way."""

    @abc.abstractmethod
    def become(self, request: Plain, owner: Any, user: str | None) -> None:
        """Changes the request, so that it comes from this user, or from nobody."""


logins: list[Login] = []


def cookie(request: Plain, name: str) -> str | None:
    found = SimpleCookie(request["headers"].get("cookie", "")).get(name)
    return found.value if found else None


def set_cookie(request: Plain, name: str, value: str) -> None:
    cookies = SimpleCookie(request["headers"].get("cookie", ""))
    cookies[name] = value
    request["headers"]["cookie"] = "; ".join(
        f"{it.key}={it.coded_value}" for it in cookies.values()
    )


def _text(body: bytes) -> str | None:
    """A request's body that is not text is sent again as it was."""
    with contextlib.suppress(UnicodeDecodeError):
        return body.decode() if len(body) <= JOB["largest_body"] else None
    return None


class Request(Site):
    request: Plain

    def __init__(self, app: Any, owner: Any, body: bytes) -> None:
        self.app, self.owner, self.body = app, owner, body

    @abc.abstractmethod
    def exchange(self, request: Plain, body: bytes, response: Plain, parts: list[bytes]) -> None:
        """Fills in the response and the parts of its body."""

    def describe(self) -> Plain:
        client = type(self.owner).__module__.partition(".")[0]
        return {"request": {**self.request, "body": _text(self.body)}, "client": client}

    def may_write(self) -> bool:
        return self.request["method"] not in ("GET", "HEAD", "OPTIONS")

    def login(self, request: Plain) -> tuple[Login, Plain] | None:
        found = []
        for login in logins:
            with contextlib.suppress(Exception):
                user = login.user(request, self.owner)
                found += [(login, user)] if user else []
        return min(found, key=lambda it: it[1]["id"] is None, default=None)

    def log_in(self, command: Plain) -> Plain:
        found = self.login(command["request"])
        if found:
            found[0].become(command["request"], self.owner, command["user"])
        return {"request": command["request"]}

    def send(self, command: Plain) -> Plain:
        request = command["request"]
        login = self.login(request)
        invigil_database.queries.clear()
        body = self.body if request["body"] is None else request["body"].encode()
        request["headers"]["content-length"] = str(len(body))
        response: Plain = {"status": 500, "headers": []}
        parts: list[bytes] = []
        try:
            self.exchange(request, body, response, parts)
        except Exception as error:  # noqa: BLE001 - a server would answer 500
            response, parts = {"status": 500, "headers": []}, [type(error).__name__.encode()]
        whole = b"".join(parts)
        if len(whole) > JOB["largest_body"]:
            return {"error": f"its answer is larger than {JOB['largest_body']} bytes"}
        response["body"] = whole.decode("utf-8", "backslashreplace")
        choices = {name: it for each in invigil_database.choices for name, it in each().items()}
        return {"response": response, "user": login and login[1], "choices": choices}


class Wsgi(Request):
    def __init__(self, app: Any, owner: Any, environ: Plain) -> None:
        length = int(environ.get("CONTENT_LENGTH") or 0)
        super().__init__(app, owner, environ["wsgi.input"].read(length) if length else b"")
        environ["wsgi.input"] = io.BytesIO(self.body)
        names = [key for key in environ if key.startswith("HTTP_") or key in UNPREFIXED]
        self.environ = {key: value for key, value in environ.items() if key not in names}
        self.request = {
            "method": environ.get("REQUEST_METHOD", "GET"),
            "path": quote(environ.get("PATH_INFO", "/"), "/:@,=+", "latin-1"),
            "query": environ.get("QUERY_STRING", ""),
            "headers": {
                key.replace("HTTP_", "", 1).replace("_", "-").lower(): str(environ[key])
                for key in names
            },
        }

    def exchange(self, request: Plain, body: bytes, response: Plain, parts: list[bytes]) -> None:
        environ = {
            **self.environ,
            "REQUEST_METHOD": request["method"],
            "PATH_INFO": unquote(request["path"], "latin-1"),
            "QUERY_STRING": request["query"],
            "wsgi.input": io.BytesIO(body),
        }
        for name, value in request["headers"].items():
            key = name.upper().replace("-", "_")
            environ[key if key in UNPREFIXED else f"HTTP_{key}"] = value

        def start(status: str, headers: Any, _error: object = None) -> Any:
            response.update(status=int(status[:3]), headers=list(headers))
            return parts.append

        chunks, size = self.app(environ, start), 0
        for chunk in chunks:
            parts.append(chunk)
            size += len(chunk)
            if size > JOB["largest_body"]:
                break
        getattr(chunks, "close", list)()


class Asgi(Request):
    def __init__(self, app: Any, owner: Any, scope: Plain, body: bytes) -> None:
        super().__init__(app, owner, body)
        self.scope = scope
        self.request = {
            "method": scope["method"],
            "path": quote(scope["path"], "/:@,=+"),
            "query": scope.get("query_string", b"").decode("latin-1"),
            "headers": {
                name.decode("latin-1").lower(): value.decode("latin-1")
                for name, value in scope["headers"]
            },
        }

    def exchange(self, request: Plain, body: bytes, response: Plain, parts: list[bytes]) -> None:
        scope = {
            **self.scope,
            "method": request["method"],
            "path": unquote(request["path"]),
            "raw_path": request["path"].encode(),
            "query_string": request["query"].encode(),
            "headers": [(name.encode(), it.encode()) for name, it in request["headers"].items()],
        }
        unread = [{"type": "http.request", "body": body}]

        async def receive() -> Any:
            return unread.pop() if unread else await asyncio.Future()

        async def send(message: Plain) -> None:
            if message["type"] == "http.response.start":
                headers = [[it.decode("latin-1") for it in pair] for pair in message["headers"]]
                response.update(status=message["status"], headers=headers)
            parts.append(message.get("body", b""))

        complete(self.app(scope, receive, send))


def wsgi_site(app: Any, owner: Any, environ: Plain) -> ContextManager[None]:
    return visiting("request", lambda: Wsgi(app, owner, environ))


def site_of(function: Any, args: Any) -> ContextManager[None] | None:
    """The site for a call that is itself a WSGI request, as to an application with no framework."""
    keys = args[-2].keys() if len(args) >= 2 and type(args[-2]) is dict else set()
    is_wsgi = not keys.isdisjoint(("wsgi.input", "PATH_INFO"))
    return wsgi_site(functools.partial(function, *args[:-2]), None, args[-2]) if is_wsgi else None


def _call_wsgi(app: Any, owner: Any, environ: Plain, start: Any) -> Any:
    with wsgi_site(app, owner, environ):
        return app(environ, start)


async def _call_asgi(app: Any, owner: Any, scope: Plain, receive: Any, send: Any) -> Any:
    if scope["type"] != "http":
        return await app(scope, receive, send)
    messages = [await receive()]
    while messages[-1].get("more_body"):
        messages.append(await receive())
    body = b"".join(message.get("body", b"") for message in messages)

    async def receive_again() -> Any:
        return messages.pop(0) if messages else await receive()

    with visiting("request", lambda: Asgi(app, owner, scope, body)):
        return await app(scope, receive_again, send)


@when_imported(*WSGI)
def _watch_wsgi(module: Any) -> None:
    def call(original: Any, app: object, environ: Plain, start_response: Any) -> Any:
        return _call_wsgi(functools.partial(original, app), app, environ, start_response)

    around(getattr(module, WSGI[module.__name__]), "__call__", call)


@when_imported(*ASGI)
def _watch_asgi(module: Any) -> None:
    cls = getattr(module, ASGI[module.__name__])
    original = cls.__call__

    # Test clients tell the version of ASGI by whether this is a coroutine function.
    async def call(app: object, scope: Plain, receive: Any, send: Any) -> Any:
        return await _call_asgi(functools.partial(original, app), app, scope, receive, send)

    cls.__call__ = call


@when_imported("werkzeug.test")
def _watch_werkzeug(module: Any) -> None:
    def run(original: Any, app: Any, environ: Plain, *args: Any, **named: Any) -> Any:
        return original(functools.partial(_call_wsgi, app, app), environ, *args, **named)

    around(module, "run_wsgi_app", run)


@when_imported("httpx")
def _watch_httpx(module: Any) -> None:
    def made(
        call: Any, original: Any, transport: object, app: Any, *args: Any, **named: Any
    ) -> Any:
        return original(transport, functools.partial(call, app, app), *args, **named)

    around(module.WSGITransport, "__init__", functools.partial(made, _call_wsgi))
    around(module.ASGITransport, "__init__", functools.partial(made, _call_asgi))
