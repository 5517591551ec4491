"""Arranges advice rows for reading, the same way on pages and in reports."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from dashboard.formats import money

SUBJECT = ("environment", "prompt", "provider", "model")
_TOP = 3

Row = Mapping[str, Any]


def subject(row: Row) -> tuple[str | None, ...]:
    return tuple(row[label] for label in SUBJECT)


def ranked(advice: Sequence[Row]) -> list[dict[str, Any]]:
    """The rows whose savings add up, each with the alternatives that would save the same tokens."""
    items = [{**row, "alternatives": []} for row in advice if not row["instead_of"]]
    # Backwards, so that of two rows with one action the better takes the alternatives.
    rivals = {(subject(item), item["action"]): item for item in reversed(items)}
    for row in advice:
        if row["instead_of"]:
            rivals[subject(row), row["instead_of"]]["alternatives"].append(row)
    return items


def top(advice: Sequence[Row]) -> dict[str, Any]:
    """The best few, with the number and the total of all."""
    items = ranked(advice)
    return {"items": items[:_TOP], "count": len(items), "total": total(items)}


def total(items: Sequence[Row]) -> dict[str, float]:
    keys = ("saving_per_month_usd", "saving_per_month_low_usd", "saving_per_month_high_usd")
    return {key: sum(item[key] for item in items) for key in keys}


def saving_range(row: Row) -> str:
    return money_range(row["saving_per_month_low_usd"], row["saving_per_month_high_usd"])


def money_range(low: float | None, high: float | None) -> str:
    return "" if money(low) == money(high) else f"{money(low)} to {money(high)}"


def anchor(row: Row) -> str:
    return f"{row['action']}-{sha256(repr(subject(row)).encode()).hexdigest()[:8]}"
