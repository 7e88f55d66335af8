import pytest
from postage.price import CENTS_PER_KILO, kilos, price


def test_started_kilo_counts():
    assert kilos(1001) == 2


def test_weightless_parcel_is_refused():
    with pytest.raises(ValueError):
        kilos(0)


def test_price_is_capped():
    assert price(30_000, "world") == 5000


@pytest.mark.parametrize("zone", sorted(CENTS_PER_KILO))
def test_heavier_costs_more(zone):
    assert price(2500, zone) > price(500, zone)
