import pytest

from dashboard.formats import MINUS, count, duration, money, percent


@pytest.mark.parametrize("show", [count, duration, money, percent])
def test_unknown_is_not_zero(show):
    assert show(None) == "—" != show(0)


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (money, 1843.2, "$1,843"),
        (money, -3.456, f"{MINUS}$3.46"),
        (money, 0.00004, "$0.000040"),
        (money, 0.0997, "$0.10"),
        (money, 99.999, "$100"),
        (count, 0.2, "<1"),
        (percent, 0.00001, "<0.1%"),
        (percent, 0.99999, ">99.9%"),
        (count, 999_600_000, "1B"),
        (duration, 999.7, "1.00 s"),
    ],
)
def test_rounding_keeps_the_meaning(show, value, text):
    assert show(value) == text
