"""A finding's reads against those that were expected, from before it began until after it ended."""

from datetime import datetime
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from plotly import graph_objects as go

from analysis.core.blame.evidence import SLOT
from analysis.models import Finding
from dashboard import formats
from dashboard.charts.frame import caption, layout, local, margin, text
from dashboard.periods import Period
from ingest.records import to_datetime


def reads_chart(finding: Finding, zone: ZoneInfo) -> Any:
    """A bar for each step, per call so that busy hours do not hide the loss. None where reads are unknown."""
    steps = [step for step in finding.evidence.get("reads", []) if step[1]]
    if not steps or finding.cause == "counters_missing":
        return None
    width = min((later[0] - earlier[0] for earlier, later in pairwise(steps)), default=SLOT)
    first, last = to_datetime(steps[0][0]), to_datetime(steps[-1][0] + width)
    period = Period(min(first, finding.started_at), max(last, finding.ended_at or last), zone)
    hovers = [
        f"{formats.moment(to_datetime(start), zone)}<br>Read per call: {formats.count(read / calls)}"
        f"<br>Expected: {formats.count(expected / calls)}<br>Calls: {formats.count(calls)}"
        for start, calls, read, expected in steps
    ]
    middles = [local(to_datetime(step[0] + width // 2), period) for step in steps]
    bars = {"type": "bar", "x": middles, "width": 0.85 * width / 1000, "hovertext": hovers, "hoverinfo": "text"}
    reads = [read / calls for _, calls, read, _ in steps]
    expected = [tokens / calls for _, calls, _, tokens in steps]
    missed = [max(due - read, 0) for due, read in zip(expected, reads, strict=True)]
    line = {"color": "var(--text)", "width": 1, "shape": "hvh"}
    traces = [
        bars | {"name": "Read", "y": reads, "marker": {"color": "var(--accent)", "opacity": 0.8}},
        bars | {"name": "Missed", "y": missed, "marker": {"color": "var(--bad)", "opacity": 0.3}},
        {"type": "scatter", "name": "Expected", "mode": "lines", "line": line, "hoverinfo": "skip"}
        | _outline([step[0] for step in steps], width, expected, period),
    ]
    frame = layout(period, {"rangemode": "tozero", "tickformat": "~s", "domain": [0, 1]})
    frame["xaxis"]["anchor"] = "y"
    return go.Figure(traces, frame | {"barmode": "stack"} | _edges(finding, period)).to_plotly_json()


def _outline(starts: list[int], width: int, heights: list[float], period: Period) -> dict[str, list[Any]]:
    """A level over each bar, broken where there were no calls."""
    points: list[tuple[int, float | None]] = []
    for start, height in zip(starts, heights, strict=True):
        if points and points[-1][0] < start:
            points.append((start, None))
        points += [(start, height), (start + width, height)]
    return {"x": [local(to_datetime(at), period) for at, _ in points], "y": [height for _, height in points]}


def _edges(finding: Finding, period: Period) -> dict[str, Any]:
    """Each label has a row of its own, so that they never meet."""
    edges: list[tuple[datetime, str, str]] = []
    if finding.ended_at:
        edges.append((finding.ended_at, f"Fixed by {text(finding.fixed_by)}" if finding.fixed_by else "Ended", "good"))
    edges.append((finding.started_at, f"{text(finding.deploy)} went out" if finding.deploy else "Began", "bad"))
    shapes, annotations = [], []
    for row, (moment, label, tone) in enumerate(edges):
        at, colour = local(moment, period), f"var(--{tone})"
        line = {"color": colour, "width": 1.5, "dash": "dot"}
        shapes.append({"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "line": line})
        annotations.append(caption(period, moment, label, colour, row))
    return {"shapes": shapes, "annotations": annotations, "margin": margin(len(edges))}
