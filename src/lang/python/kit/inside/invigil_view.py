"""Sees a value in a trial, where looking may disturb it, and other packages' objects matter."""

from __future__ import annotations

import contextlib
from typing import Any

from invigil_observe import ADDRESS, Observer, Plain, is_own, opaque


class Viewer(Observer):
    def fields(self, state: dict[str, object]) -> list[object]:
        """Each gets a share of the room, so that a large one hides none that follows it."""
        seen: list[object] = []
        for left, (name, value) in zip(range(len(state), 0, -1), state.items()):
            kept = self.room - self.room // left
            self.room -= kept
            seen.append([str(name), self.see(value)])
            self.room += kept
        return seen

    def container(self, it: Any, kind: str) -> Plain:
        """A part of it would seem to be one of another length."""
        return opaque("") if len(it) > self.room else super().container(it, kind)

    def instance(self, it: Any, cls: type, kind: str) -> Plain:
        if "_mock_children" in getattr(it, "__dict__", ()):
            return opaque("mock", it._extract_mock_name())
        if is_own(cls) and not isinstance(it, BaseException):
            return super().instance(it, cls, kind)
        with contextlib.suppress(Exception):
            for name in ("to_dict", "tolist", "model_dump", "as_string"):
                if hasattr(cls, name):
                    return self.see(getattr(it, name)())
            if hasattr(cls, "status_code"):
                body = getattr(it, "content", None) or getattr(it, "body", None) or it.data
                return self.see([it.status_code, dict(it.headers), bytes(body).decode("latin-1")])
            if hasattr(cls, "__len__") and hasattr(cls, "__iter__") and not isinstance(it, str):
                return self.container(dict(it) if hasattr(cls, "keys") else list(it), "")
            if not ADDRESS.search(repr(it)):
                return opaque(kind, repr(it)[:2000])
        return self.unknown(it, kind)

    def unknown(self, it: Any, kind: str) -> Plain:
        return opaque(kind)

    def computed(self, it: object, cls: type) -> dict[str, object]:
        """Only its text. A model's properties may each cost a query."""
        with contextlib.suppress(Exception):
            if len(self.open) == 1 and not ADDRESS.search(str(it)):
                return {"str()": str(it)}
        return {}

    def compound(self, it: Any, cls: type) -> Plain:
        if cls is bytes:
            return self.text(it.decode("latin-1"))
        return super().compound(it, cls)


class ResultViewer(Viewer):
    def unknown(self, it: Any, kind: str) -> Plain:
        """The public part of what pickle would save. That can show a difference, but no more."""
        with contextlib.suppress(Exception):
            state = it.__reduce_ex__(2)[2]
            parts = [part or {} for part in (state if isinstance(state, tuple) else [state])]
            public = {name: part[name] for part in parts for name in part if name[0] != "_"}
            return {"t": "record", "kind": kind, "fields": [*self.fields(public), ["", opaque("")]]}
        return opaque(kind)


def see(it: object) -> Plain:
    try:
        return Viewer(may_disturb=True).see(it)
    except Exception:  # noqa: BLE001 - what cannot be read is not compared
        return opaque("")
