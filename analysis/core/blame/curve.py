"""Tokens read against tokens expected over time, around a fault. It coarsens as it grows, so it stays small."""

import msgspec

from analysis.core.blame.cells import Mask, totals
from analysis.core.blame.evidence import SLOT, Situation
from analysis.core.blame.loss import Comparison
from ingest.records import DAY, HOUR

MARGIN = DAY  # kept before a fault and after it
_STEPS = (SLOT, 3 * SLOT, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY)
_KEPT_POINTS = 600
_SHOWN_POINTS = 150
_SHOWN_CALLS = 15  # in a point, on average


class Curve(msgspec.Struct):
    step: int = SLOT
    points: dict[int, tuple[int, int, int]] = {}  # calls, read and expected, by the step's start

    def add(self, comparison: Comparison, where: Mask) -> None:
        cells = comparison.cells
        where = where & (cells["situation"] != Situation.UNREPORTED)
        slots, sums = totals(
            cells["slot"][where], cells["calls"][where], cells["read"][where], comparison.forecast.read[where]
        )
        fresh = {int(slot) * SLOT: (int(a), int(b), round(c)) for slot, a, b, c in zip(slots, *sums, strict=True)}
        self.points = _regrouped([*self.points.items(), *fresh.items()], self.step)
        while len(self.points) > _KEPT_POINTS and self.step < _STEPS[-1]:
            self.step = _STEPS[_STEPS.index(self.step) + 1]
            self.points = _regrouped(list(self.points.items()), self.step)

    def around(self, start: int, end: int) -> list[list[int]]:
        """Rows of start, calls, read and expected, at a step that suits the fault's length and traffic."""
        margin = max(end - start, 4 * HOUR)
        near = [(at, sums) for at, sums in self.points.items() if start - margin <= at <= end + margin]
        calls = sum(sums[0] for _, sums in near)
        for step in (step for step in _STEPS if step >= self.step):
            points = _regrouped(near, step)
            if len(points) <= _SHOWN_POINTS and (calls >= _SHOWN_CALLS * len(points) or step * 8 > margin):
                break
        return [[at, *sums] for at, sums in points.items()]


def _regrouped(points: list[tuple[int, tuple[int, int, int]]], step: int) -> dict[int, tuple[int, int, int]]:
    grouped: dict[int, tuple[int, int, int]] = {}
    for at, (calls, read, expected) in sorted(points):
        so_far = grouped.get(at - at % step, (0, 0, 0))
        grouped[at - at % step] = (so_far[0] + calls, so_far[1] + read, so_far[2] + expected)
    return grouped
