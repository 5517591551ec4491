"""Deploys under a chart, and the guilty ones across it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from dashboard import formats
from dashboard.charts.frame import Row, caption, local, margin, text
from dashboard.periods import Period

_MARKER_SLOTS = 90  # deploys closer than this share of the width share one marker
_NAMES_IN_HOVER = 6
_NAMED_CULPRITS = 4


def markers(period: Period, deploys: Sequence[Row], name: str, colour: str, symbol: str, size: int) -> dict[str, Any]:
    slots = _slots(period, deploys)
    return {
        "type": "scatter",
        "name": name,
        "mode": "markers",
        "x": [local(slot[0]["at"], period) for slot in slots],
        "y": [0] * len(slots),
        "yaxis": "y2",
        "marker": {"color": colour, "symbol": symbol, "size": size},
        "cliponaxis": False,
        "hovertext": [_deploy_hover(period, slot, name) for slot in slots],
        "hoverinfo": "text",
    }


def culprits(period: Period, guilty: Sequence[Row]) -> dict[str, Any]:
    """A red line for each guilty deploy. The latest few are named, each on a row of its own."""
    slots = _slots(period, guilty)
    line = {"color": "var(--bad)", "width": 1.5, "dash": "dot"}
    shapes, annotations = [], []
    for row, slot in enumerate(reversed(slots)):
        at = local(slot[0]["at"], period)
        shapes.append({"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0.05, "y1": 1, "line": line})
        if row < _NAMED_CULPRITS:
            names = ", ".join(dict.fromkeys(deploy["name"] for deploy in slot))
            annotations.append(caption(period, slot[0]["at"], f"{text(names)} broke caching", "var(--bad)", row))
    return {"shapes": shapes, "annotations": annotations, "margin": margin(len(annotations))}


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
