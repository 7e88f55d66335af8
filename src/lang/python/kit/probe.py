"""Runs in a namespace of its own, where `home` is that of the probed module."""

# Tests replace `open` and the functions of `os`, but not these.
from posix import O_RDONLY, O_WRONLY, close, read, write
from posix import open as open_file
from sys import __dict__ as shared  # type: ignore[attr-defined]

DEPTH = 3
# Each probe is reported once for each test. The runner's kit keeps the test's id in `sys`.
seen: "dict[int, str]" = {}


def chosen() -> int:
    try:
        file = open_file("/run/invigil/switch/mutant", O_RDONLY)
    except OSError:
        return -1
    number = int(read(file, 32))
    close(file)
    return number


mutant = chosen()


def report(number: int) -> None:
    test = seen[number] = shared.get("invigil_test", "")
    line = f"{number}\t{test}" if test else f"{number}"
    try:
        pipe = open_file("/run/invigil/hits", O_WRONLY)
        write(pipe, line[:900].encode("utf-8", "replace") + b"\n")
        close(pipe)
    except OSError:
        pass


def wrong(value: object, depth: int) -> object:
    """Another value of the same type and sign, or the same object if none can be made."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)) and type(value) in (int, float):
        return value * 2 + (1 if value >= 0 else -1) if value - value == 0 else 1.0
    if type(value) is str:
        return "mutant" if len(value) != 6 else "mutated"
    if type(value) is bytes:
        return b"mutant" if len(value) != 6 else b"mutated"
    if type(value).__name__ in ("Decimal", "Fraction", "timedelta"):
        return value + value if value else value  # type: ignore[operator]
    return wrong_inside(value, depth - 1) if depth else value


def wrong_inside(value: object, depth: int) -> object:
    if type(value) is list:
        return [wrong(item, depth) for item in value + value[:1]] or [None]
    if type(value) is set:
        return set(list(value)[1:]) if value else {None}
    if type(value) is dict:
        return {"mutant": None, **{key: wrong(item, depth) for key, item in value.items()}}
    if isinstance(value, tuple):
        items = [wrong(item, depth) for item in value]
        is_same = all(new is value[index] for index, new in enumerate(items))
        return value if is_same else tuple.__new__(type(value), items)
    # An enum, a mock or a class is known by its identity, and a copy would not be of its kind.
    if type(type(value)) is not type or callable(value):
        return value
    fields = object.__getattribute__(value, "__dict__")
    changed = {name: wrong(item, depth) for name, item in fields.items()}
    if all(changed[name] is fields[name] for name in fields) or hasattr(type(value), "__del__"):
        return value
    copy = object.__new__(type(value))
    copy.__dict__.update(changed)
    return copy


def spoilt(value: object) -> object:
    try:
        return wrong(value, DEPTH)
    except Exception:
        return value


def probe(number: int, value: object = seen) -> object:
    """Alone, a number asks whether it is the mutant. With a value, the mutant gives a wrong one."""
    is_reported = seen.get(number) == shared.get("invigil_test", "")
    if value is seen:
        if not is_reported:
            report(number)
        return number == mutant
    if is_reported and number != mutant:
        return value
    other = spoilt(value)
    return other if other is not value and probe(number) else value


globals()["home"]["__invigil_probe__"] = probe
