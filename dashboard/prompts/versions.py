"""A prompt's versions or releases: when each ran, and its figures."""

from itertools import pairwise
from typing import Any

import polars as pl

from analysis.core.rollups import Figures
from dashboard import charts, tables
from dashboard.charts.frame import local
from dashboard.metrics import Metric
from dashboard.prompts.listing import with_waste
from dashboard.scope import VERSION_LABELS, Scope
from dashboard.selection import choice
from ingest.records import to_datetime

_LABEL_ROOM = 0.12  # of the chart's width
_LABEL_LENGTH = 12


def history(scope: Scope) -> tuple[str, list[Figures]]:
    """The label that tells versions apart, and a row for each, the newest first."""
    hours = scope.query.table(tables.CALLS["hour"])
    is_versioned = hours is None or (hours["prompt_version"] != "").any() or not (hours["release"] != "").any()
    by = choice(scope.parameters, "by", list(VERSION_LABELS), default="prompt_version" if is_versioned else "release")
    if hours is None:
        return by, []
    seen = hours.group_by(by).agg(first=pl.col("at").min(), last=pl.col("at").max())
    found = {row["labels"][by] or "": with_waste(row) for row in scope.query.groups([by])}
    rows = [
        found[name]
        | {by: name, "name": name, "first_hour": to_datetime(first), "last_hour": to_datetime(last)}
        | {"cost_per_call_usd": _per_call(found[name])}
        for name, first, last in seen.iter_rows()
        if name in found
    ]
    return by, sorted(rows, key=lambda row: (row["first_hour"], row["last_hour"], row["name"]), reverse=True)


def with_links(scope: Scope, by: str, rows: list[Figures], limit: int) -> list[Figures]:
    """The first rows, each with a link that compares it with the one before."""
    names = [row["name"] for row in rows if row["name"]]
    before = dict(pairwise(names))
    prompt = scope.selection.filters["prompt"]

    def link(name: str) -> dict[str, str]:
        url = scope.url("compare", prompt=prompt, by=[by], a=[before[name]], b=[name])
        return {"before": before[name], "compare_url": url}

    return [row | link(row["name"]) if row["name"] in before else row for row in rows[:limit]]


def chart(scope: Scope, metric: Metric, rows: list[Figures]) -> Any:
    """A figure over time. Every other version is shaded, from its first call to the next one's."""
    period = scope.period
    found = scope.call_figures(["at"], scope.interval)
    series = [{"start": to_datetime(at), **found[at,]} for (at,) in sorted(found)]
    figure = charts.time_chart(period, metric, scope.interval, series, scope.query.deploys())
    named = [row for row in reversed(rows) if row["name"]]
    starts = [max(row["first_hour"], period.start) for row in named]
    shapes, labels = (figure["layout"].setdefault(key, []) for key in ("shapes", "annotations"))
    for number, (row, start, end) in enumerate(zip(named, starts, [*starts[1:], period.end], strict=False)):
        share = (end - start) / (period.end - period.start)
        if number % 2 and share > _LABEL_ROOM / 20:
            band = {"type": "rect", "yref": "paper", "y0": 0.07, "y1": 1, "layer": "below", "line": {"width": 0}}
            shapes.append(band | {"x0": local(start, period), "x1": local(end, period), "fillcolor": "var(--sunken)"})
        if share >= _LABEL_ROOM:
            name = row["name"] if len(row["name"]) <= _LABEL_LENGTH else row["name"][: _LABEL_LENGTH - 1] + "…"
            place = {"x": local(start, period), "xanchor": "left", "xshift": 4, "yref": "paper", "y": 0.09}
            style = {"yanchor": "bottom", "showarrow": False, "font": {"color": "var(--text)", "weight": 600}}
            labels.append(place | style | {"text": charts.text(name), "bgcolor": "var(--surface)"})
    return figure


def _per_call(row: Figures) -> float | None:
    return None if row["cost_usd"] is None else row["cost_usd"] / (row["calls"] - row["unpriced_calls"])
