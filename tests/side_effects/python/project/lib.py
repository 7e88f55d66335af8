import queue
import tempfile
import time

STORE = {}
_cache = {}


class Repo:
    def __init__(self):
        self._rows = {}

    def save(self, key, value):
        self._rows[key] = value


class Denied(Exception):
    def __init__(self, status):
        self.status = status


repo = Repo()


def add(key, value):
    STORE[key] = _cache[key] = value.strip()
    return len(key)


def keep(key, value):
    repo.save(key, value.strip())
    return len(key)


def check(owner, user):
    if owner != user:
        raise Denied(403)
    return user


def first(items):
    if not items:
        raise queue.Empty
    return items[0]


def export(text):
    line = text.strip()
    if not text:
        return 0
    with tempfile.TemporaryFile("w") as file:
        file.write(line)
    return 1


def retry(count):
    time.sleep(min(count, 2) * 0.0002)
    return count


def adder(count):
    base = count * 2
    return {"count": count, "add": lambda more: more + base}


class Account:
    def __init__(self, owner):
        self.owner = owner
        self._limit = 100


def ranked(scores: dict[str, int]) -> dict[str, int]:
    return dict(sorted(scores.items()))
