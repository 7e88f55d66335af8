"""A till, with a bug in each function. Amounts are in cents."""


def fee(amount: int) -> int:
    """2% of the amount, and at least 30."""
    return amount * 2 // 100


def discounted(amount: int, percent: int) -> int:
    """Never below zero."""
    return amount - amount * percent // 100


def split(amount: int, ways: int) -> list[int]:
    """Shares that add up to the amount, the larger ones first."""
    return [amount // ways] * ways


def shown(amount: int) -> str:
    """With two decimals."""
    return f"{amount // 100}.{amount % 100}"


def parsed(text: str) -> int:
    """The cents in a price such as "4.35"."""
    return int(float(text) * 100)


def ships_free(amount: int) -> bool:
    """From 50.00 up."""
    return amount > 5000
