"""The overview's cards: a few rows each, with a bar behind every row."""

from collections.abc import Sequence
from typing import Any

from django.http import QueryDict

from dashboard.links import link
from dashboard.metrics import Figures
from dashboard.queries import Query
from dashboard.wording import VERDICTS

_CARDS = (
    ("prompt", "prompt_version"),
    ("model", "provider"),
    ("release", "environment", "service"),
    ("route", "tool"),
    ("tenant",),
)
_ROWS = 50


def label_cards(query: Query, parameters: QueryDict) -> list[list[dict[str, Any]]]:
    return [[_tab(query, parameters, label) for label in labels] for labels in _CARDS]


def verdict_rows(totals: Figures) -> list[dict[str, Any]]:
    waste = totals["waste_usd"] or {}
    rows = [
        {"key": key, "title": title, "definition": definition, "calls": calls, "waste_usd": waste.get(key)}
        for key, (title, definition) in VERDICTS.items()
        if (calls := totals["verdicts"].get(key))
    ]
    return _with_bars(sorted(rows, key=lambda row: -row["calls"]), "calls")


def _tab(query: Query, parameters: QueryDict, label: str) -> dict[str, Any]:
    found = query.breakdown(label, _ROWS + 1)
    rows = [
        row | {"url": None if label == "tenant" else link(parameters, {label: [row["name"]]})} for row in found[:_ROWS]
    ]
    return {
        "label": label,
        "rows": _with_bars(rows, "cost_usd" if any(row["cost_usd"] for row in rows) else "calls"),
        "in_use": any(row["name"] for row in rows),
        "cut": len(found) > _ROWS,
    }


def _with_bars(rows: Sequence[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    longest = max((row[key] or 0 for row in rows), default=0) or 1
    return [row | {"bar": f"{(row[key] or 0) / longest:.1%}"} for row in rows]
