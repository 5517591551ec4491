"""Losses that no deploy explains."""

import numpy as np

from analysis.core.blame import timing
from analysis.core.blame.cells import BySlot, Mask
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.loss import Comparison
from analysis.core.blame.state import Fault
from analysis.core.blame.window import Window, tally_of
from ingest.records import DAY

# Higher than a deploy's, since a drift may start and end anywhere.
DRIFT_Z = 5.5
LEAST_CALLS = 30
# Shares of potential: one suits a slight, long drift and the other a sharp, short one.
_ALLOWANCES = (0.15, 0.04)
_ENDED_ODDS = 8  # log odds
_CALL_VARIANCE = 0.2  # near the most that a share can have


def scan(window: Window, faults: list[Fault]) -> None:
    """Add the drifts that began by the end of the window's day."""
    free = ~window.touched_by_any(faults)
    earlier = free & (window.slot < window.start // SLOT)
    found = window.baseline(earlier if window.cells["calls"][earlier].sum() >= 200 else free)
    if found is None:
        return
    reference, _ = found
    for allowance in _ALLOWANCES:
        slots, missed, calls = reference.by_slot("all", free & (window.slot >= (window.start - DAY) // SLOT))
        for first, last in timing.runs(missed - allowance * calls):
            # A quick sieve: most runs are a few stray misses.
            lost, count = missed[first : last + 1].sum(), calls[first : last + 1].sum()
            if count < LEAST_CALLS or lost / np.sqrt(count) < 1:
                continue
            where = free & window.between(slots[first], slots[last])
            if where.any() and (fault := _confirm(window, reference, free, where)):
                faults.append(fault)
                free &= ~window.touched_by(fault)


def _confirm(window: Window, reference: Comparison, free: Mask, where: Mask) -> Fault | None:
    if not (where & reference.members("all")).any():
        return None
    first, last = timing.core(reference, "all", where)
    where = free & window.between(first, last)
    # A deploy of the next day has yet to be ruled on, and may be to blame.
    if first * SLOT >= window.end - 2 * SLOT or _awaits_ruling(window, where):
        return None
    found = window.baseline(free & (window.slot < first))
    if found is None:
        return None
    comparison, before = found
    loss = comparison.worst(where, DRIFT_Z)
    if loss is None or loss.calls < LEAST_CALLS or timing.follows_traffic(comparison, loss, where, before):
        return None
    started_at = int(window.cells["first_at"][where].min())
    fault = Fault(
        kind="drift",
        started_at=started_at,
        last_at=started_at,
        standard=comparison.standard,
        group=loss.group,
        share=loss.share,
        before=tally_of(comparison, before),
    )
    close_if_over(window, fault)
    return fault


def _awaits_ruling(window: Window, where: Mask) -> bool:
    unruled = np.array([stint.start >= window.end for stint in window.stints])[window.stint_number]
    calls = window.cells["calls"]
    return bool(calls[where & unruled].sum() > calls[where].sum() / 3)


def close_if_over(window: Window, fault: Fault) -> None:
    since, comparison = window.touched_by(fault), window.under(fault.standard)
    if whole := comparison.loss(fault.group, since):
        close_after_peak(window, fault, since, comparison.by_slot(fault.group, since), fault.share * whole.due)


def close_after_peak(window: Window, fault: Fault, since: Mask, by_slot: BySlot, level: float) -> None:
    """End a fault once enough calls since its worst stretch are nearer to normal than to its level."""
    slots, bad, calls = by_slot
    height = (bad - calls * level / 2).cumsum()
    peak = int(height.argmax())
    odds_of_normal = (height[peak] - height[-1]) * level / _CALL_VARIANCE
    if odds_of_normal >= _ENDED_ODDS and slots[peak] * SLOT < window.end:
        fault.ended_at = int(window.cells["last_at"][since & (window.slot <= slots[peak])].max())
        repair = window.deploy_near(fault.ended_at)
        fault.fixed_by = repair.name if repair and repair.start > fault.started_at else ""
