"""The overview's tables as CSV."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from django.http import QueryDict

from analysis.core.rollups import Grain
from dashboard import bill, breakdowns
from dashboard.exports import Table, Tables
from dashboard.overview import interval_of
from dashboard.periods import period_of
from dashboard.queries import Query
from dashboard.selection import parse_selection
from ingest.models import Project
from ingest.records import LABELS

_ALL_ROWS = 2**31


def tables(project: Project, parameters: QueryDict, extent: tuple[datetime, datetime], now: datetime) -> Tables:
    selection = parse_selection(parameters, project.zone, now)
    period = period_of(selection, extent, project.zone, now)
    query = replace(selection, start=period.start, end=period.end).query(project)
    return {
        "series": partial(_series, query, interval_of(parameters, period)),
        "verdicts": partial(_verdicts, query),
        "bill": partial(_bill, query, extent[0]),
        **{label: partial(_breakdown, query, label) for label in (*LABELS, "tenant")},
    }


def _series(query: Query, interval: Grain) -> Table:
    rows = [_flat(point) for point in query.series(interval)]
    # Where a group of figures is unknown, a row has its name alone.
    names = dict.fromkeys(name for row in rows for name in row if name != "waste_usd")
    return Table(list(names) or ["start"], rows)


def _flat(figures: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in figures.items():
        row |= _flat(value, f"{prefix}{name}_") if isinstance(value, Mapping) else {prefix + name: value}
    return row


def _verdicts(query: Query) -> Table:
    rows = [row | {"verdict": row["key"]} for row in breakdowns.verdict_rows(query.totals())]
    return Table(("verdict", "calls", "waste_usd"), rows)


def _bill(query: Query, first_call: datetime) -> Table:
    previous = query.previous()
    explained = bill.explain(query, previous) if previous.is_covered_since(first_call) else None
    parts = explained.parts if explained else []
    return Table(("part", "change_usd"), [{"part": part.key, "change_usd": part.usd} for part in parts])


def _breakdown(query: Query, label: str) -> Table:
    rows = [row | {label: row["name"]} for row in query.breakdown(label, _ALL_ROWS)]
    return Table((label, "calls", "hit_rate", "cost_usd"), rows)
