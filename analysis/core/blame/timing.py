"""Whether a loss belongs to a deploy: it began with it, lasted while it ran, and spared what it did not touch."""

import math

import numpy as np

from analysis.core.blame.cells import Mask, Values
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.loss import Comparison, Loss
from ingest.records import DAY, HOUR

# Rollouts take minutes, and a deploy record may be posted when one is over.
_GRACE = 1
_CLEAR = 3.5  # standard errors, for a split that was picked to look its best


def runs(scores: Values) -> list[tuple[int, int]]:
    """The first and last place of each stretch whose scores add up to a peak, as in a CUSUM chart."""
    total = np.concatenate([[0], scores.cumsum()])
    height = total - np.minimum.accumulate(total)
    floors = np.flatnonzero(height <= 0)
    ceilings = np.append(floors[1:], len(height))
    return [
        (int(floor), int(floor + height[floor:ceiling].argmax() - 1))
        for floor, ceiling in zip(floors, ceilings, strict=True)
        if ceiling > floor + 1
    ]


def core(comparison: Comparison, group: str, where: Mask) -> tuple[int, int]:
    """The first and last slot of the stretch that holds the loss."""
    slots, missed, calls = comparison.by_slot(group, where)
    first, last = 0, len(slots) - 1
    for _ in range(3):
        scores = missed - calls * missed[first : last + 1].sum() / calls[first : last + 1].sum() / 2
        first, last = max(runs(scores), key=lambda run: scores[run[0] : run[1] + 1].sum(), default=(first, last))
    return int(slots[first]), int(slots[last])


def clearly_less(part: Loss | None, rest: Loss | None, z: float = _CLEAR) -> bool:
    if part is None or rest is None:
        return False
    # Had it been as bad as the rest, it would have scattered as much.
    error = max(part.error, math.sqrt(rest.drop * max(1 - rest.drop, 0.25) / part.calls)) if rest.drop > 0 else math.inf
    return part.drop < rest.drop / 3 and (rest.drop - part.drop) / error >= z


def fills_its_run(comparison: Comparison, group: str, where: Mask) -> bool:
    """False when the deploy ran well at first, or recovered with no other deploy."""
    slot = comparison.cells["slot"]
    first, last = core(comparison, group, where)
    inside = comparison.loss(group, where & (slot >= first) & (slot <= last))
    settled = where & (slot > slot[where][0] + _GRACE)
    outside = (settled & (slot < first), where & (slot > last), settled & ((slot < first) | (slot > last)))
    return not any(clearly_less(comparison.loss(group, part), inside) for part in outside)


def began_earlier(comparison: Comparison, loss: Loss, others: Mask, start: int) -> bool:
    slot = comparison.cells["slot"]
    lately = others & (slot < start // SLOT - _GRACE) & (slot >= (start - 6 * HOUR) // SLOT)
    slots, missed, calls = comparison.by_slot(loss.group, lately)
    if not len(slots):
        return False
    since = slots[(missed - calls * loss.drop / 2)[::-1].cumsum()[::-1].argmax()]
    before = comparison.loss(loss.group, lately & (slot >= since))
    return before is not None and before.drop > loss.drop / 2 and before.z >= _CLEAR


def others_suffered(comparison: Comparison, loss: Loss, where: Mask, others: Mask) -> bool:
    """Whether the old deploy, serving beside the new one as under a canary, lost as much."""
    slot = comparison.cells["slot"]
    first, last = core(comparison, loss.group, where)
    control = comparison.loss(loss.group, others & (slot >= max(first, slot[where][0] + _GRACE)) & (slot <= last))
    if control is None or control.calls < loss.calls / 3:
        return control is not None and control.drop > loss.drop / 2 and control.z >= _CLEAR
    return control.drop > loss.drop / 2 or (loss.drop - control.drop) / math.hypot(loss.error, control.error) < 2.5


def is_daily(comparison: Comparison, loss: Loss, where: Mask, earlier: Mask) -> bool:
    """Whether the same hours lost as much on earlier days, as quiet hours do where each tenant has its own prefix."""
    hour_of_day = comparison.hours % (DAY // HOUR)
    same_hours = (
        earlier & np.isin(hour_of_day, hour_of_day[where]) & (comparison.hours < comparison.hours[where][0] - 2)
    )
    control = comparison.loss(loss.group, same_hours)
    return control is not None and control.drop > loss.drop / 2 and control.z >= 2
