CENTS_PER_KILO = {"home": 120, "europe": 340, "world": 780}


def kilos(grams: int) -> int:
    """Every started kilo counts."""
    if grams <= 0:
        raise ValueError("a parcel must weigh something")
    return (grams + 999) // 1000


def price(grams: int, zone: str) -> int:
    total = kilos(grams) * CENTS_PER_KILO[zone]
    return min(total, 5000)
