"""Plotly figures over time. Colours name CSS variables, which static/js/chart.js resolves for the theme.

Text takes no markup but <br>: Plotly draws the rest with inline styles, which the content security policy refuses.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import groupby
from statistics import median
from typing import Any

from plotly import graph_objects as go

from analysis.core.rollups import Grain
from dashboard import formats
from dashboard.metrics import COLD_TTFT, RATE, TIME, Metric
from dashboard.periods import STEPS, Period

Row = Mapping[str, Any]

_MARKER_SLOTS = 90  # deploys closer than this share of the width share one marker
_FEW_CALLS = 20
_NAMES_IN_HOVER = 6
_NAMED_CULPRITS = 4
_NAME_LENGTH = 28
_FONT = "Inter, system-ui, sans-serif"


def text(label: str) -> str:
    """Plotly reads HTML in names, hovers and annotations: pass every label through here."""
    return escape(label if len(label) <= _NAME_LENGTH else label[: _NAME_LENGTH - 1] + "…", quote=False)


def time_chart(period: Period, metric: Metric, interval: Grain, series: Sequence[Row], deploys: Sequence[Row]) -> Any:
    """The figure as plain data, for templates/parts/chart.html."""
    if metric.adds_up:
        traces = [_bars(period, metric, interval, series)]
    elif metric.unit is TIME:
        traces = [
            _line(period, metric, interval, series, "Warm"),
            _line(period, COLD_TTFT, interval, series, "Cold", colour="var(--muted)", dash="dot"),
        ]
    else:
        traces = _ratio(period, metric, interval, series)
    guilty = [deploy for deploy in deploys if deploy["guilty"]]
    innocent = [deploy for deploy in deploys if not deploy["guilty"]]
    traces.append(_markers(period, innocent, "Deploy", "var(--faint)", "triangle-up", 8))
    traces.append(_markers(period, guilty, "Broke caching", "var(--bad)", "diamond", 11))
    layout = _layout(period, metric) | _culprits(period, guilty)
    return go.Figure(traces, layout).to_plotly_json()


def _layout(period: Period, metric: Metric) -> dict[str, Any]:
    axis = {"fixedrange": True, "zeroline": False, "showgrid": False, "automargin": True}
    scale: dict[str, Any] = {"range": [0, 1.04]} if metric.key == "hit_rate" else {"rangemode": "tozero"}
    if metric.unit is RATE:
        scale["autorangeoptions"] = {"include": [0.01]}
    grid = {"showgrid": True, "gridcolor": "var(--line)", "nticks": 6, "ticklabelstandoff": 8, "domain": [0.07, 1]}
    return {
        "template": "none",
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": "var(--muted)", "size": 12, "family": _FONT},
        "showlegend": False,
        "dragmode": False,
        "hovermode": "closest",
        "hoverdistance": 80,
        "hoverlabel": {
            "bgcolor": "var(--text)",
            "bordercolor": "var(--text)",
            "font": {"color": "var(--surface)", "family": _FONT},
            "align": "left",
        },
        "xaxis": axis
        | {
            "type": "date",
            "range": [_local(period.start, period), _local(period.end, period)],
            "anchor": "y2",
            "nticks": 9,
            "tickangle": 0,
            "tickformatstops": [{"dtickrange": [86_400_000, "M1"], "value": "%-d %b"}],
        },
        "yaxis": axis | grid | scale | dict(metric.unit.axis),
        "yaxis2": axis | {"domain": [0, 0.07], "range": [-1, 1], "visible": False},
    }


def _points(period: Period, metric: Metric, interval: Grain, series: Sequence[Row], name: str) -> dict[str, list[Any]]:
    """Each bucket stands at its middle, so that a fall shows after its deploy. A bucket without calls is a gap."""
    step = STEPS[interval]
    show_time = formats.day if interval == "day" else formats.moment
    points: list[tuple[str | None, float | None, str]] = []
    previous = None
    for row in series:
        start, value = row["start"].astimezone(UTC), metric.of(row)
        if previous and start - previous > 1.5 * step and not metric.adds_up:
            points.append((_local(previous + step, period), None, ""))
        previous = start
        if row.get("skipped"):
            continue
        low, high = max(start, period.start), min(start + step, period.end)
        hover = f"{show_time(start, period.zone)}<br>{name}: {escape(metric.unit.show(value))}"
        if metric.key != "calls":
            hover += f"<br>Calls: {formats.count(row['calls'])}"
        points.append((_local(start + step / 2 if metric.adds_up else low + (high - low) / 2, period), value, hover))
    return {key: [point[index] for point in points] for index, key in enumerate(("x", "y", "hovertext"))}


def _ratio(period: Period, metric: Metric, interval: Grain, series: Sequence[Row]) -> list[dict[str, Any]]:
    """A ratio of a few calls swings wildly, so unusually quiet buckets are dots beside the line."""
    few = min(_FEW_CALLS, median(row["calls"] for row in series) / 3) if series else 0
    line = _line(period, metric, interval, [{**row, "skipped": row["calls"] < few} for row in series], metric.title)
    dots = _points(period, metric, interval, [row for row in series if row["calls"] < few], metric.title)
    style = {"type": "scatter", "mode": "markers", "marker": {"color": "var(--faint)", "size": 4}, "hoverinfo": "text"}
    return [_area(line), line, dots | style | {"name": "Few calls", "cliponaxis": False}]


def _bars(period: Period, metric: Metric, interval: Grain, series: Sequence[Row]) -> dict[str, Any]:
    return _points(period, metric, interval, series, metric.title) | {
        "type": "bar",
        "name": metric.title,
        "width": 0.78 * STEPS[interval] / timedelta(milliseconds=1),
        "marker": {"color": "var(--accent)", "opacity": 0.8, "cornerradius": 2},
        "hoverinfo": "text",
    }


def _line(
    period: Period,
    metric: Metric,
    interval: Grain,
    series: Sequence[Row],
    name: str,
    colour: str = "var(--accent)",
    dash: str = "solid",
) -> dict[str, Any]:
    points = _points(period, metric, interval, series, name)
    padded = [None, *points["y"], None]
    # A line needs two points, so one that stands alone gets a dot.
    sizes = [7 if before is None and after is None else 0 for before, after in zip(padded, padded[2:], strict=False)]
    return points | {
        "type": "scatter",
        "name": name,
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2 if len(series) < 200 else 1.5, "dash": dash},
        "marker": {"size": sizes, "opacity": 1, "line": {"width": 0}},
        "hoverinfo": "text",
    }


def _area(line: Row) -> dict[str, Any]:
    """One shape for each unbroken run, since Plotly's own fill would bridge the gaps."""
    outline: list[tuple[Any, Any]] = []
    for known, group in groupby(zip(line["x"], line["y"], strict=True), lambda point: point[1] is not None):
        if known:
            run = list(group)
            outline += [(run[0][0], 0), *run, (run[-1][0], 0), (None, None)]
    return {
        "type": "scatter",
        "mode": "none",
        "x": [x for x, _ in outline],
        "y": [y for _, y in outline],
        "fill": "toself",
        "fillcolor": "var(--accent-wash)",
        "hoverinfo": "skip",
    }


def _markers(period: Period, deploys: Sequence[Row], name: str, colour: str, symbol: str, size: int) -> dict[str, Any]:
    slots = _slots(period, deploys)
    return {
        "type": "scatter",
        "name": name,
        "mode": "markers",
        "x": [_local(slot[0]["at"], period) for slot in slots],
        "y": [0] * len(slots),
        "yaxis": "y2",
        "marker": {"color": colour, "symbol": symbol, "size": size},
        "cliponaxis": False,
        "hovertext": [_deploy_hover(period, slot, name) for slot in slots],
        "hoverinfo": "text",
    }


def _slots(period: Period, deploys: Sequence[Row]) -> list[list[Row]]:
    width = (period.end - period.start) / _MARKER_SLOTS
    ordered = sorted(deploys, key=lambda deploy: deploy["at"])
    return [list(slot) for _, slot in groupby(ordered, lambda deploy: (deploy["at"] - period.start) // width)]


def _deploy_hover(period: Period, deploys: Sequence[Row], name: str) -> str:
    lines = [f"{name}:"]
    for deploy in deploys[:_NAMES_IN_HOVER]:
        notes = [text(deploy[key]) for key in ("environment", "service", "description") if deploy[key]]
        lines.append(" · ".join([text(deploy["name"]), formats.moment(deploy["at"], period.zone), *notes]))
    if len(deploys) > _NAMES_IN_HOVER:
        lines.append(f"and {len(deploys) - _NAMES_IN_HOVER} more")
    return "<br>".join(lines)


def _culprits(period: Period, guilty: Sequence[Row]) -> dict[str, Any]:
    """A red line for each guilty deploy. The latest few are named, each on a row of its own."""
    slots = _slots(period, guilty)
    line = {"color": "var(--bad)", "width": 1.5, "dash": "dot"}
    shapes, annotations = [], []
    for row, slot in enumerate(reversed(slots)):
        at = _local(slot[0]["at"], period)
        named = row < _NAMED_CULPRITS
        rise = 20 * row if named else 0
        shapes.append({"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0.05, "y1": 1, "line": line})
        if named:
            names = ", ".join(dict.fromkeys(deploy["name"] for deploy in slot))
            position = (slot[0]["at"] - period.start) / (period.end - period.start)
            annotations.append(
                {
                    "x": at,
                    "y": 1,
                    "yref": "paper",
                    "yanchor": "bottom",
                    "yshift": rise,
                    "xanchor": "left" if position < 0.25 else "right" if position > 0.75 else "center",
                    "text": f"{text(names)} broke caching",
                    "font": {"color": "var(--bad)", "weight": 600},
                    "showarrow": False,
                }
            )
    margin = {"l": 8, "r": 8, "b": 8, "t": 6 + 20 * max(1, len(annotations))}
    return {"shapes": shapes, "annotations": annotations, "margin": margin}


def _local(moment: datetime, period: Period) -> str:
    """Plotly has no time zones: it draws the wall-clock time it is given."""
    return moment.astimezone(period.zone).replace(tzinfo=None).isoformat(timespec="seconds")
