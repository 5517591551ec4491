"""The few days of one prompt's cells on which a day's events are judged."""

import numpy as np

from analysis.core.blame.cells import Cells, Mask, Variant, totals
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.loss import Comparison, Standard, standard_of
from analysis.core.blame.state import Fault
from analysis.core.blame.stints import Stint, find_stints
from analysis.core.blame.tally import Tally
from ingest.records import DAY

BACK = 4 * DAY  # a long weekend
AHEAD = DAY


def in_window(cells: Cells, day: int) -> Cells:
    first, last = np.searchsorted(cells["slot"], [(day - BACK) // SLOT, (day + DAY + AHEAD) // SLOT])
    return cells[first:last]


class Window:
    def __init__(self, cells: Cells, variants: list[Variant], day: int) -> None:
        self.cells = in_window(cells, day)
        self.slot = np.ascontiguousarray(self.cells["slot"])
        self.start, self.end = day, day + DAY
        self.stints = find_stints(self.cells, variants)
        self.stint_number = np.zeros(len(self.cells), int)
        for stint in self.stints:
            self.stint_number[stint.where] = stint.number

    def nothing(self) -> Mask:
        return np.zeros(len(self.cells), bool)

    def between(self, first_slot: int, last_slot: int) -> Mask:
        return (self.slot >= first_slot) & (self.slot <= last_slot)

    def touched_by(self, fault: Fault) -> Mask:
        cells = self.cells
        if fault.kind != "regression":
            return (cells["last_at"] >= fault.started_at) & (cells["first_at"] <= (fault.ended_at or 2**62))
        where = self.nothing()
        for variant, since in fault.carriers:
            # That one run of the variant. A later return of it is a deploy of its own.
            runs = (stint for stint in self.stints if stint.variant == variant and stint.end >= since)
            if stint := next(runs, None):
                where |= stint.where
        return where if fault.ended_at is None else where & (cells["first_at"] <= fault.last_at)

    def touched_by_any(self, faults: list[Fault]) -> Mask:
        return np.any([self.nothing(), *(self.touched_by(fault) for fault in faults)], axis=0)

    def deploy_near(self, at: int) -> Stint | None:
        return next((stint for stint in self.stints[1:] if abs(stint.start - at) <= 2 * SLOT), None)

    def baseline(self, pool: Mask) -> tuple[Comparison, Mask] | None:
        """A standard from the latest of these cells, laid over the window, and the cells that it came from."""
        standard = standard_of(self.cells[pool])
        if standard is None:
            return None
        comparison = Comparison(standard, self.cells)
        recent = self._since_last_repair(comparison, pool)
        if recent is pool or (narrower := standard_of(self.cells[recent])) is None:
            return comparison, pool
        return Comparison(narrower, self.cells), recent

    def _since_last_repair(self, comparison: Comparison, pool: Mask) -> Mask:
        """Calls from before a deploy that made caching better would hide its breaking again."""
        cells = self.cells[pool]
        numbers, (calls, missed) = totals(self.stint_number[pool], cells["calls"], comparison.missed[pool])
        later_calls, later_missed = calls[::-1].cumsum()[::-1], missed[::-1].cumsum()[::-1]
        for place in range(len(numbers) - 2, -1, -1):
            worse_by = missed[place] / calls[place] - later_missed[place + 1] / later_calls[place + 1]
            error = np.sqrt(0.25 / calls[place] + 0.25 / later_calls[place + 1])
            if worse_by > max(0.08, 4 * error) and later_calls[place + 1] >= 40:
                return pool & (self.stint_number > numbers[place])
        return pool

    def under(self, standard: Standard) -> Comparison:
        return Comparison(standard, self.cells)


def tally_of(comparison: Comparison, where: Mask) -> Tally:
    tally = Tally()
    tally.add(comparison, where, comparison.forecast.extra)
    return tally
