"""A histogram of gaps on a log scale, with lifetimes marked."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from math import log10
from typing import Any
from zoneinfo import ZoneInfo

from analysis.core.gaps import EDGES
from dashboard import formats
from dashboard.charts.frame import layout, margin
from dashboard.periods import Period
from ingest.records import HOUR, MINUTE, SECOND

_STYLES = {
    "hit": ("Hit", "var(--accent)"),
    "expired": ("Expired", "var(--expired)"),
    "missed": ("Other miss", "var(--bad)"),
}
_TICKS = (SECOND, 15 * SECOND, 5 * MINUTE, HOUR, 12 * HOUR, 144 * HOUR)
_BOUNDS = [log10(edge) for edge in (EDGES[0] / 2, *EDGES)]


def gap_chart(counts: Mapping[tuple[int, str], int], lifetimes: Sequence[int], zone: ZoneInfo) -> dict[str, Any]:
    """Places are logarithms on a linear axis, since Plotly gives a bar's width in the axis's own unit."""
    bins = sorted({number for number, _ in counts})
    bars = {
        "type": "bar",
        "x": [(_BOUNDS[number] + _BOUNDS[number + 1]) / 2 for number in bins],
        "width": [_BOUNDS[number + 1] - _BOUNDS[number] - 0.02 for number in bins],
        "hovertext": [_hover(counts, number) for number in bins],
        "hoverinfo": "text",
    }
    traces = [
        bars | {"name": name, "y": [counts.get((number, key), 0) for number in bins], "marker": {"color": colour}}
        for key, (name, colour) in _STYLES.items()
    ]
    marks = [log10(lifetime) for lifetime in lifetimes]
    ends = [_BOUNDS[bins[0]], _BOUNDS[bins[-1] + 1], *marks]
    timeless = datetime.fromtimestamp(0, UTC)
    frame = layout(Period(timeless, timeless, zone), {"rangemode": "tozero", "tickformat": ",.6~r", "domain": [0, 1]})
    frame["xaxis"] |= {
        "type": "linear",
        "anchor": "y",
        "range": [min(ends) - 0.15, max(ends) + 0.45],
        "tickvals": [log10(tick) for tick in _TICKS],
        "ticktext": [formats.pause(tick) for tick in _TICKS],
        "ticks": "outside",
        "tickcolor": "var(--line)",
    }
    return {"data": traces, "layout": frame | {"barmode": "stack"} | _marks(lifetimes)}


def _marks(lifetimes: Sequence[int]) -> dict[str, Any]:
    """Each label has a row of its own, so that they never meet."""
    line = {"color": "var(--text)", "width": 1.5, "dash": "dot"}
    label = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return {
        "shapes": [
            {"type": "line", "x0": log10(life), "x1": log10(life), "yref": "paper", "y0": 0, "y1": 1, "line": line}
            for life in lifetimes
        ],
        "annotations": [
            label
            | {"x": log10(life), "yshift": 20 * (row % 2), "text": f"{formats.pause(life)} lifetime"}
            | {"font": {"color": "var(--text)", "weight": 600}}
            for row, life in enumerate(lifetimes)
        ],
        "margin": margin(min(len(lifetimes), 2)),
    }


def _hover(counts: Mapping[tuple[int, str], int], number: int) -> str:
    start = f"{formats.pause(EDGES[number - 1])} to" if number else "Up to"
    lines = [f"{name}: {formats.count(counts.get((number, key), 0))}" for key, (name, _) in _STYLES.items()]
    return "<br>".join([f"{start} {formats.pause(EDGES[number])}", *lines])
