"""Follows a fault through later deploys: which inherit it, and which repairs it."""

import math

import numpy as np

from analysis.core.blame import timing
from analysis.core.blame.cells import Mask
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.loss import GUILTY_Z, Comparison, Loss
from analysis.core.blame.state import Fault
from analysis.core.blame.stints import ABSENT_CALLS, Stint, share_of_traffic
from analysis.core.blame.window import Window


def inherits(window: Window, stint: Stint, fault: Fault) -> bool:
    if fault.kind == "silence" or fault.started_at >= stint.start or (fault.ended_at or 2**62) <= stint.start:
        return False
    if fault.kind == "drift":
        return True
    loss = _remaining(window.under(fault.standard), fault, stint.where)
    if loss is None:
        # With nothing to go by, it carries on what the latest deploy before it did.
        previous = window.stints[max(stint.number - 1, 0)]
        return bool((window.touched_by(fault) & previous.where).any())
    return loss.remaining_share >= fault.share / 2 or loss.exceeds(GUILTY_Z)


def _remaining(comparison: Comparison, fault: Fault, where: Mask) -> Loss | None:
    struck = np.isin(comparison.cells["grade"], fault.grades)
    return comparison.loss(fault.group, where & struck) or comparison.loss(fault.group, where)


def close_if_repaired(window: Window, fault: Fault, ruled_until: int) -> None:
    """Deploys after `ruled_until` have yet to be ruled on, and count neither way."""
    cells, comparison = window.cells, window.under(fault.standard)
    sick = window.touched_by(fault)
    if not sick.any():
        last_sick, share = fault.last_at, 1.0
    elif recovery := _recovery(window, comparison, fault, sick):
        fault.ended_at = fault.last_at = recovery
        return
    else:
        last_sick, share = int(cells["last_at"][sick].max()), share_of_traffic(cells, sick)
    if last_sick >= window.end:
        return
    ruled = np.array([stint.start <= ruled_until for stint in window.stints])[window.stint_number]
    afterwards = ruled & ~sick & (cells["last_at"] > last_sick)
    loss = _remaining(comparison, fault, afterwards)
    if loss is None or cells["calls"][afterwards & (cells["first_at"] > last_sick)].sum() * share < ABSENT_CALLS:
        return
    if not _is_repaired(loss, fault):
        return
    numbers = window.stint_number[afterwards]
    # The deploy that took over first, leaving aside a straggler of an older one.
    soon = cells["calls"][afterwards].cumsum() - cells["calls"][afterwards] < 2 * ABSENT_CALLS
    repair = window.stints[np.bincount(numbers[soon], cells["calls"][afterwards][soon]).argmax()]
    fault.last_at = last_sick
    fault.ended_at = repair.start if repair.start > fault.started_at else last_sick
    fault.fixed_by = repair.name if repair.start > fault.started_at else _rolled_back_to(repair, fault)


def _is_repaired(loss: Loss, fault: Fault) -> bool:
    # Had the fault gone on, its calls would have scattered at least this much.
    error = max(loss.share_error, math.sqrt(fault.share * max(1 - fault.share, 0.25) / loss.calls))
    return loss.remaining_share < fault.share / 2 and (fault.share - loss.remaining_share) / error >= 3.5


def _rolled_back_to(repair: Stint, fault: Fault) -> str:
    release, version = repair.variant
    return version if release == fault.variant[0] else release


def _recovery(window: Window, comparison: Comparison, fault: Fault, sick: Mask) -> int | None:
    """When a fault that has lasted went away with no deploy, as when a flag is switched off."""
    if not (sick & comparison.members(fault.group)).any():
        return None
    slots, missed, calls = comparison.by_slot(fault.group, sick)
    whole = comparison.loss(fault.group, sick)
    assert whole is not None
    last = int(slots[(missed - calls * fault.share * whole.due / 3).cumsum().argmax()])
    during, since = sick & (window.slot <= last), sick & (window.slot > last)
    lasted = since.any() and window.slot[since][-1] - last >= 12
    if (
        (last + 1) * SLOT <= window.end
        and lasted
        and timing.clearly_less(comparison.loss(fault.group, since), comparison.loss(fault.group, during), z=6)
    ):
        return int(window.cells["last_at"][during].max())
    return None
