"""Losses that no deploy explains, and counters that stopped arriving."""

import numpy as np

from analysis.core.blame import timing
from analysis.core.blame.cells import SITUATIONS, Mask, Values, totals
from analysis.core.blame.evidence import SLOT, Situation
from analysis.core.blame.loss import Comparison
from analysis.core.blame.state import Fault
from analysis.core.blame.window import Window, tally_of
from ingest.records import DAY

# Higher than a deploy's, since a drift may start and end anywhere.
DRIFT_Z = 5.5
_LEAST_CALLS = 30
# Shares of potential: one suits a slight, long drift and the other a sharp, short one.
_ALLOWANCES = (0.15, 0.04)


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
            lost, count = missed[first : last + 1].sum(), calls[first : last + 1].sum()
            if count < _LEAST_CALLS or lost / np.sqrt(count) < 1:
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
    if loss is None or loss.calls < _LEAST_CALLS or timing.follows_traffic(comparison, loss, where, before):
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


def scan_for_silence(window: Window, faults: list[Fault]) -> None:
    silences = [fault for fault in faults if fault.kind == "silence"]
    free = ~window.touched_by_any(silences)
    if not (free & (window.cells["situation"] == Situation.UNREPORTED)).any():
        return
    model = window.cells["sort"] // SITUATIONS
    # Model by model, since one that never had counters may simply get busy.
    for number in np.unique(model):
        own = free & (model == number)
        slots, silent, calls = _silence_by_slot(window, own)
        for first, last in timing.runs(silent - 0.15 * calls):
            started = window.start - DAY <= slots[first] * SLOT < window.end
            was_reported = calls[:first].sum() >= _LEAST_CALLS and silent[:first].sum() < 0.05 * calls[:first].sum()
            where = own & window.between(slots[first], slots[last])
            if not (started and was_reported and silent[first : last + 1].sum() >= _LEAST_CALLS):
                continue
            if (where & window.touched_by_any(silences)).any() or not (
                found := window.baseline(own & (window.slot < slots[first]))
            ):
                continue
            started_at = int(
                window.cells["first_at"][where & (window.cells["situation"] == Situation.UNREPORTED)].min()
            )
            share = float(silent[first : last + 1].sum() / calls[first : last + 1].sum())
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
            faults.append(fault)
            silences.append(fault)


def _silence_by_slot(window: Window, where: Mask) -> tuple[Values, Values, Values]:
    cells = window.cells[where]
    slots, (silent, calls) = totals(
        cells["slot"], cells["calls"] * (cells["situation"] == Situation.UNREPORTED), cells["calls"]
    )
    return slots, silent, calls


def close_if_over(window: Window, fault: Fault) -> None:
    """End a drift or a silence once enough calls since its worst stretch are nearer to normal than to it."""
    since = window.touched_by(fault)
    if fault.kind == "silence":
        since &= window.cells["sort"] // SITUATIONS == fault.standard.baseline.usual_model
        slots, bad, calls = _silence_by_slot(window, since)
        level = fault.share
    else:
        comparison = window.under(fault.standard)
        slots, bad, calls = comparison.by_slot(fault.group, since)
        whole = comparison.loss(fault.group, since)
        level = fault.share * (whole.due if whole else 1)
    if not len(slots):
        return
    height = (bad - calls * level / 2).cumsum()
    peak = int(height.argmax())
    # As log odds that the calls since the peak are normal.
    recovered = (height[peak] - height[-1]) * level / 0.2
    if recovered >= 8 and slots[peak] * SLOT < window.end:
        fault.ended_at = int(window.cells["last_at"][since & (window.slot <= slots[peak])].max())
        repair = window.deploy_near(fault.ended_at)
        fault.fixed_by = repair.name if repair and repair.start > fault.started_at else ""
