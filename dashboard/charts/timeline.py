"""One figure over time, with deploys marked."""

from collections.abc import Sequence
from datetime import UTC, timedelta
from html import escape
from itertools import groupby
from statistics import median
from typing import Any

from plotly import graph_objects as go

from analysis.core.rollups import Grain
from dashboard import formats
from dashboard.charts.deploy_marks import culprits, markers
from dashboard.charts.frame import Row, layout, local
from dashboard.metrics import COLD_TTFT, RATE, TIME, Metric
from dashboard.periods import STEPS, Period

_FEW_CALLS = 20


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
    traces.append(markers(period, innocent, "Deploy", "var(--faint)", "triangle-up", 8))
    traces.append(markers(period, guilty, "Broke caching", "var(--bad)", "diamond", 11))
    return go.Figure(traces, layout(period, _scale(metric)) | culprits(period, guilty)).to_plotly_json()


def _scale(metric: Metric) -> dict[str, Any]:
    scale: dict[str, Any] = {"range": [0, 1.04]} if metric.key == "hit_rate" else {"rangemode": "tozero"}
    if metric.unit is RATE:
        scale["autorangeoptions"] = {"include": [0.01]}
    return scale | dict(metric.unit.axis)


def _points(period: Period, metric: Metric, interval: Grain, series: Sequence[Row], name: str) -> dict[str, list[Any]]:
    """Each bucket stands at its middle, so that a fall shows after its deploy. A bucket without calls is a gap."""
    step = STEPS[interval]
    show_time = formats.day if interval == "day" else formats.moment
    points: list[tuple[str | None, float | None, str]] = []
    previous = None
    for row in series:
        start, value = row["start"].astimezone(UTC), metric.of(row)
        if previous and start - previous > 1.5 * step and not metric.adds_up:
            points.append((local(previous + step, period), None, ""))
        previous = start
        if row.get("skipped"):
            continue
        low, high = max(start, period.start), min(start + step, period.end)
        hover = f"{show_time(start, period.zone)}<br>{name}: {escape(metric.unit.show(value))}"
        if metric.key != "calls":
            hover += f"<br>Calls: {formats.count(row['calls'])}"
        points.append((local(start + step / 2 if metric.adds_up else low + (high - low) / 2, period), value, hover))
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
