"""Cache counters that stopped arriving."""

import numpy as np

from analysis.core.blame import drifts, timing
from analysis.core.blame.cells import SITUATIONS, BySlot, Mask, totals
from analysis.core.blame.evidence import SLOT, Situation
from analysis.core.blame.state import Fault
from analysis.core.blame.window import Window, tally_of
from ingest.records import DAY

_ALLOWANCE = 0.15  # of calls
_USUAL_SHARE = 0.05  # at most, before


def scan(window: Window, faults: list[Fault]) -> None:
    model = window.cells["sort"] // SITUATIONS
    # Model by model, since one that never had counters may simply get busy.
    for number in np.unique(model[_is_silent(window)]):
        free = ~window.touched_by_any([fault for fault in faults if fault.kind == "silence"])
        own = free & (model == number)
        slots, silent, calls = _by_slot(window, own)
        for first, last in timing.runs(silent - _ALLOWANCE * calls):
            before, during = slice(first), slice(first, last + 1)
            is_new = window.start - DAY <= slots[first] * SLOT < window.end
            was_reported = (
                calls[before].sum() >= drifts.LEAST_CALLS and silent[before].sum() < _USUAL_SHARE * calls[before].sum()
            )
            if is_new and was_reported and silent[during].sum() >= drifts.LEAST_CALLS:
                faults += _open(window, own, slots[first], float(silent[during].sum() / calls[during].sum()))


def _open(window: Window, own: Mask, slot: int, share: float) -> list[Fault]:
    found = window.baseline(own & (window.slot < slot))
    if found is None:
        return []
    started_at = int(window.cells["first_at"][own & (window.slot >= slot) & _is_silent(window)].min())
    fault = Fault(
        kind="silence",
        started_at=started_at,
        last_at=started_at,
        standard=found[0].standard,
        group="all",
        share=share,
        before=tally_of(*found),
    )
    close_if_over(window, fault)
    return [fault]


def close_if_over(window: Window, fault: Fault) -> None:
    since = window.touched_by(fault) & (window.cells["sort"] // SITUATIONS == fault.standard.baseline.usual_model)
    if since.any():
        drifts.close_after_peak(window, fault, since, _by_slot(window, since), fault.share)


def _is_silent(window: Window) -> Mask:
    return np.equal(window.cells["situation"], Situation.UNREPORTED)


def _by_slot(window: Window, where: Mask) -> BySlot:
    calls = window.cells["calls"][where]
    slots, (silent, every) = totals(window.slot[where], calls * _is_silent(window)[where], calls)
    return slots, silent, every
