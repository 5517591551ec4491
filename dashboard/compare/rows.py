"""The figures that are compared. Sums are taken per call, since two sides seldom have as many calls."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from analysis.core.pricing import PICO
from analysis.core.verdicts import VERDICTS, WASTEFUL
from dashboard import formats, wording
from dashboard.compare.sides import Side
from dashboard.compare.uncertainty import Difference, Estimate, difference
from dashboard.exports import Table
from dashboard.metrics import COUNT, METRICS, MONEY, RATE, TIME, Unit

INPUT = ("uncached", "cache_read", "cache_write", "cache_write_long")
_PER_THOUSAND = 1000 / PICO
_TOKENS = {
    "Uncached input": "uncached",
    "Cache reads": "cache_read",
    "Cache writes": "cache_write",
    "Long cache writes": "cache_write_long",
    "Output": "output",
}
_TOTALS = {
    "Calls": ("calls", COUNT),
    "Cost": ("cost_usd", MONEY),
    "Net savings": ("savings_usd", MONEY),
    "Warming the cache": ("warm_up_usd", MONEY),
    "Tasks completed": ("tasks_completed", COUNT),
    "Calls with no price": ("unpriced_calls", COUNT),
}


class Figure(NamedTuple):
    title: str
    unit: Unit
    of: Callable[[Side], Estimate]
    better: int = 0  # the sign of a change for the better
    definition: str = ""


def _ratio(top: str, bottom: str, scale: float = 1, counted: str = "") -> Callable[[Side], Estimate]:
    """Each side is a list of columns. `counted` are the observations, where `bottom` is not."""

    def of(side: Side) -> Estimate:
        value, error, blocks = side.ratio(*(tuple(names.split()) for names in (top, bottom, counted or bottom)))
        return Estimate(value and value * scale, error and error * scale, blocks)

    return of


def _task_cost(side: Side) -> Estimate:
    return _ratio("task_cost", "completed", 1 / PICO)(side) if side.total("priced_tasks") else Estimate(None)


def _headline(key: str, of: Callable[[Side], Estimate]) -> Figure:
    metric = METRICS[key]
    return Figure(metric.title, metric.unit, of, 1 if metric.better == "up" else -1, metric.definition)


_GROUPS = {
    "Caching": [
        _headline("hit_rate", _ratio("rated_read", "rated_input", counted="calls")),
        _headline("invalidation_rate", _ratio("rated_invalidated", "rated_hits rated_invalidated")),
    ],
    "Tasks": [
        _headline("cost_per_completed_task_usd", _task_cost),
        Figure("Completed", RATE, _ratio("completed", "tasks"), 1),
        Figure("Failed", RATE, _ratio("failed", "tasks"), -1),
    ],
    "Per 1,000 calls": [
        Figure("Cost", MONEY, _ratio("cost", "priced", _PER_THOUSAND), -1),
        Figure("Cost with no cache", MONEY, _ratio("full_cost", "priced", _PER_THOUSAND)),
        Figure("Net savings", MONEY, _ratio("full_cost -cost", "listed", _PER_THOUSAND), 1),
        Figure("Waste", MONEY, _ratio(" ".join(f"{each}_waste" for each in WASTEFUL), "listed", _PER_THOUSAND), -1),
    ],
    "Time to first token": [
        Figure(f"{state}, {name}", TIME, partial(Side.first_token, warm=state == "Warm", rank=rank), -1)
        for state in ("Warm", "Cold")
        for name, rank in (("median", 50), ("95th percentile", 95))
    ],
    "Tokens per call": [Figure(title, COUNT, _ratio(bucket, "calls")) for title, bucket in _TOKENS.items()],
    "Calls by verdict": [Figure(wording.VERDICTS[each][0], RATE, _ratio(each, "calls")) for each in VERDICTS],
}
# Where a row that is zero on both sides says nothing.
_SPARSE = ("Tokens per call", "Calls by verdict")


def groups(a: Side, b: Side) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for title, figures in _GROUPS.items():
        estimates = [(figure, figure.of(a), figure.of(b)) for figure in figures]
        yield title, [_row(*each) for each in estimates if title not in _SPARSE or each[1].value or each[2].value]
    totals = a.query.totals(), b.query.totals()
    yield (
        "Totals",
        [
            {"title": title, "a": unit.show(totals[0][key]), "b": unit.show(totals[1][key])}
            | {"plain": {"a": totals[0][key], "b": totals[1][key]}}
            for title, (key, unit) in _TOTALS.items()
        ],
    )


def table(page: dict[str, Any]) -> Table:
    """Rates are from 0 to 1, money in dollars, and times in milliseconds."""
    rows = [
        {"group": group, "figure": row["title"], "a_name": page["a"], "b_name": page["b"]}
        | {"reading": row.get("reading"), **row["plain"]}
        for group, rows in page.get("groups", [])
        for row in rows
    ]
    return Table(("group", "figure", "a_name", "b_name", "a", "b", "difference", "margin", "reading"), rows)


def _row(figure: Figure, a: Estimate, b: Estimate) -> dict[str, Any]:
    row = {**figure._asdict(), "a": figure.unit.show(a.value), "b": figure.unit.show(b.value)}
    row["plain"] = plain = {"a": a.value, "b": b.value}
    if (change := difference(a, b)) is None:
        return row | {"difference": formats.UNKNOWN}
    plain |= {"difference": change.value, "margin": change.margin}
    reading, tone = _reading(change, figure.better)
    sign = "" if abs(change.value) < 1e-12 else "+" if change.value > 0 else formats.MINUS
    return row | {
        "difference": sign + _size(abs(change.value) if sign else 0, figure.unit),
        "margin": change.margin and _size(change.margin if change.margin > 1e-12 else 0, figure.unit),
        "reading": reading,
        "tone": tone,
    }


def _size(size: float, unit: Unit) -> str:
    return formats.percent(size).replace("%", " pts") if unit is RATE else unit.show(size)


def _reading(change: Difference, better: int) -> tuple[str, str]:
    if change.margin is None:
        return "Too little data", ""
    if not change.is_clear:
        return "No clear difference", ""
    if not better:
        return "Higher" if change.value > 0 else "Lower", "plain"
    return ("Better", "good") if change.value * better > 0 else ("Worse", "bad")
