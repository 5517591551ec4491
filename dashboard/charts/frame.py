"""What every chart shares: its axes, type, times and labels."""

from collections.abc import Mapping
from datetime import datetime
from html import escape
from typing import Any

from dashboard.periods import Period

Row = Mapping[str, Any]

_NAME_LENGTH = 28
_FONT = "Inter, system-ui, sans-serif"


def text(label: str) -> str:
    """Plotly reads HTML in names, hovers and annotations: pass every label through here."""
    return escape(label if len(label) <= _NAME_LENGTH else label[: _NAME_LENGTH - 1] + "…", quote=False)


def layout(period: Period, scale: Row) -> dict[str, Any]:
    axis = {"fixedrange": True, "zeroline": False, "showgrid": False, "automargin": True}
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
            "range": [local(period.start, period), local(period.end, period)],
            "anchor": "y2",
            "nticks": 9,
            "tickangle": 0,
            "tickformatstops": [
                {"dtickrange": [60_000, 86_399_999], "value": "%H:%M\n%-d %b"},
                {"dtickrange": [86_400_000, "M1"], "value": "%-d %b"},
            ],
        },
        "yaxis": axis | grid | dict(scale),
        "yaxis2": axis | {"domain": [0, 0.07], "range": [-1, 1], "visible": False},
    }


def local(moment: datetime, period: Period) -> str:
    """Plotly has no time zones: it draws the wall-clock time it is given."""
    return moment.astimezone(period.zone).replace(tzinfo=None).isoformat(timespec="seconds")


def caption(period: Period, moment: datetime, label: str, colour: str, row: int) -> dict[str, Any]:
    """A label above the chart at a time. Rows count upward."""
    position = (moment - period.start) / (period.end - period.start)
    return {
        "x": local(moment, period),
        "y": 1,
        "yref": "paper",
        "yanchor": "bottom",
        "yshift": 20 * row,
        "xanchor": "left" if position < 0.25 else "right" if position > 0.75 else "center",
        "text": label,
        "font": {"color": colour, "weight": 600},
        "showarrow": False,
    }


def margin(caption_rows: int) -> dict[str, int]:
    return {"l": 8, "r": 8, "b": 8, "t": 6 + 20 * max(1, caption_rows)}
