"""The figures that get a tile and a chart, with their definitions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from dashboard import formats

Figures = Mapping[str, Any]


class Unit(NamedTuple):
    show: Callable[[float | None], str]
    axis: Mapping[str, Any]


RATE = Unit(formats.percent, {"tickformat": ".1~%"})
MONEY = Unit(formats.money, {"tickformat": "$,.6~r"})
COUNT = Unit(formats.count, {"tickformat": ",.6~r"})
TIME = Unit(formats.duration, {"ticksuffix": " ms", "tickformat": ","})


class Change(NamedTuple):
    direction: Literal["up", "down", "flat"]
    size: str
    tone: Literal["good", "bad", "plain"]


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: Unit
    definition: str
    better: Literal["up", "down", None] = None
    adds_up: bool = False
    path: tuple[str, ...] = ()  # where it lies in the figures, if not at `key`

    def of(self, figures: Figures) -> float | None:
        value: Any = figures
        for name in self.path or (self.key,):
            value = value[name] if value is not None else None
        return value

    def change(self, figures: Figures, before: Figures) -> Change | None:
        new, old = self.of(figures), self.of(before)
        if new is None or old is None or (self.unit is not RATE and old == 0):
            return None
        difference = 100 * (new - old if self.unit is RATE else (new - old) / abs(old))
        size = f"{abs(difference):,.{1 if abs(difference) < 10 else 0}f}{' pts' if self.unit is RATE else '%'}"
        if abs(difference) < 0.05:
            return Change("flat", "No change", "plain")
        direction: Literal["up", "down"] = "up" if difference > 0 else "down"
        return Change(direction, size, "plain" if not self.better else "good" if direction == self.better else "bad")


_METRICS = (
    Metric(
        "hit_rate",
        "Hit rate",
        RATE,
        "Tokens read from the cache, over all input tokens. Calls that do not report caching are left out.",
        better="up",
    ),
    Metric(
        "invalidation_rate",
        "Invalidation rate",
        RATE,
        "Of the calls that should have found a warm prefix, the share that did not.",
        better="down",
    ),
    Metric(
        "cost_usd",
        "Cost",
        MONEY,
        "Input and output at the price in force at each call's time, or what the provider says it billed.",
        adds_up=True,
    ),
    Metric(
        "savings_usd",
        "Net savings",
        MONEY,
        "What the same calls would cost with no cache, less what they did cost. Unread writes can make it negative.",
        better="up",
        adds_up=True,
    ),
    Metric(
        "cost_per_completed_task_usd",
        "Cost per task",
        MONEY,
        "The cost of all tasks, failed and unfinished ones included, over the number completed. "
        "It needs task and task_outcome on calls.",
        better="down",
    ),
    Metric(
        "ttft_ms",
        "First token",
        TIME,
        "The median time to first token with a warm cache. The chart adds cold calls. It needs ttft_ms on calls.",
        better="down",
        path=("ttft_ms", "warm", "p50"),
    ),
    Metric("calls", "Calls", COUNT, "Requests to a model, of every kind.", adds_up=True),
)
METRICS = {metric.key: metric for metric in _METRICS}
COLD_TTFT = Metric("cold_ttft_ms", "Cold", TIME, "", path=("ttft_ms", "cold", "p50"))
