"""Why the bill changed, as pages and reports show it."""

from dataclasses import dataclass
from decimal import Decimal

from analysis.core import bill
from analysis.core.pricing import PICO
from dashboard import formats
from dashboard.queries import Query

# Title, what a rise and a fall are called, and the definition.
_FACTORS = {
    "volume": ("Volume", "more calls", "fewer calls", "The number of calls that each prompt made."),
    "model_mix": (
        "Model mix",
        "a move to dearer models",
        "a move to cheaper models",
        "Which models served each prompt.",
    ),
    "prices": (
        "Prices",
        "higher prices",
        "lower prices",
        "The price of a token on the same model: list changes, tiers and your own rates.",
    ),
    "prompt_size": ("Prompt size", "longer prompts", "shorter prompts", "Input tokens per call."),
    "output_size": ("Output size", "longer answers", "shorter answers", "Output tokens per call, reasoning included."),
    "caching": ("Caching", "worse caching", "better caching", "What input cost, against its price with no cache."),
}


@dataclass(frozen=True)
class Part:
    key: str
    title: str
    definition: str
    usd: float
    shown: str
    width: float  # against the largest part


@dataclass(frozen=True)
class Bill:
    """The shown parts sum to the shown change, which is the shown `after` less the shown `before`."""

    before: str
    after: str
    change: str
    sentence: str
    parts: list[Part]


def explain(query: Query, before: Query) -> Bill | None:
    """None when either period has no priced call."""
    old, new = before.days, query.days
    if old is None or new is None or not (old["priced"].sum() and new["priced"].sum()):
        return None
    exact = bill.explain(old, new)
    costs = int(old["cost"].sum()), int(new["cost"].sum())
    places = 0 if min(costs) >= 100 * PICO else 2 if max(costs) >= PICO else 4
    unit = PICO // 10**places
    was, now = (round(cost / unit) for cost in costs)
    shown = bill.apportion({factor: amount / unit for factor, amount in exact.items()}, now - was)
    largest = max(map(abs, shown.values())) or 1
    parts = [
        Part(
            factor,
            title,
            definition,
            exact[factor] / PICO,
            _signed(shown[factor], places),
            abs(shown[factor]) / largest,
        )
        for factor, (title, _, _, definition) in _FACTORS.items()
    ]
    return Bill(
        _money(was, places), _money(now, places), _signed(now - was, places), _sentence(shown, was, places), parts
    )


def _sentence(parts: dict[str, int], was: int, places: int) -> str:
    change = sum(parts.values())
    if not change:
        return "The bill did not change."
    ranked = sorted(parts, key=lambda factor: -parts[factor] * change)
    main, against = ranked[0], ranked[-1]
    share = f" ({formats.percent(abs(change) / was, 0)})" if was else ""
    moved = f"{'rose' if change > 0 else 'fell'} by {_money(abs(change), places)}{share}"
    sentence = f"The bill {moved}, led by {_cause(main, parts, places)}"
    is_offset = parts[against] * change < 0 and abs(parts[against]) * 4 >= abs(parts[main])
    return f"{sentence} and despite {_cause(against, parts, places)}." if is_offset else f"{sentence}."


def _cause(factor: str, parts: dict[str, int], places: int) -> str:
    return f"{_FACTORS[factor][1 if parts[factor] > 0 else 2]} ({_signed(parts[factor], places)})"


def _money(units: int, places: int) -> str:
    return f"${Decimal(units).scaleb(-places):,.{places}f}"


def _signed(units: int, places: int) -> str:
    return ("+" if units > 0 else formats.MINUS if units else "") + _money(abs(units), places)
