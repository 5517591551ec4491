"""Whether a loss belongs to a deploy: it began with it, lasted while it ran, and spared what it did not touch."""

import math

import numpy as np

from analysis.core.blame.cells import Mask, Places, Values, totals
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.loss import Comparison, Loss
from ingest.records import DAY, HOUR

# Rollouts take minutes, and a deploy record may be posted when one is over.
_GRACE = 1
_LONGEST_OUTAGE = 8 * HOUR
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


def began_later(comparison: Comparison, group: str, where: Mask) -> bool:
    """Whether the deploy ran well at first."""
    slot = comparison.cells["slot"]
    settled, where = slot > slot[where][0] + _GRACE, struck(comparison, group, where)
    first, last = core(comparison, group, where)
    inside = comparison.loss(group, where & (slot >= first) & (slot <= last))
    return clearly_less(comparison.loss(group, where & settled & (slot < first)), inside)


def passed_by_itself(comparison: Comparison, group: str, where: Mask, stint_number: Places) -> bool:
    """Whether the loss ended within hours in the middle of some deploy's run, as a provider's outage does."""
    cells, slot = comparison.cells, comparison.cells["slot"]
    start = slot[where][0]
    alike = np.isin(cells["grade"], cells["grade"][struck(comparison, group, where)]) & comparison.members(group)
    # A canary stands alone, since the deploys that it runs beside would thin its loss.
    beside = (stint_number < stint_number[where].min()) & (slot > start + _GRACE) & (slot <= slot[where][-1])
    is_canary = cells["calls"][beside].sum() > cells["calls"][where].sum() / 3
    run = alike & (where if is_canary else stint_number >= stint_number[where].min())
    own = comparison.loss(group, where & alike)
    slots, missed, calls = comparison.by_slot(group, run)
    last = slots[(missed - calls * (own.drop if own else 0) / 2).cumsum().argmax()]
    if where[slot > last].any():
        last = core(comparison, group, where & alike)[1]
    if last - start > _LONGEST_OUTAGE // SLOT:
        return False
    still_running = run & (slot > last) & np.isin(stint_number, stint_number[run & (slot < last - _GRACE)])
    return clearly_less(comparison.loss(group, still_running), comparison.loss(group, run & (slot <= last)))


def struck(comparison: Comparison, group: str, where: Mask) -> Mask:
    """The grades of call that the loss is in. Hours in which others dominate would pass for a recovery."""
    cells, chosen = comparison.cells, where & comparison.members(group)
    grades, (missed, calls) = totals(cells["grade"][chosen], comparison.missed[chosen], cells["calls"][chosen])
    return chosen & np.isin(
        cells["grade"], grades[missed / calls >= min(missed.sum() / calls.sum() / 2, (missed / calls).max())]
    )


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


def follows_traffic(comparison: Comparison, loss: Loss, where: Mask, earlier: Mask) -> bool:
    """Whether the time of day or thinner traffic accounts for it, as where untagged tenants have their own prefixes."""
    hours = comparison.hours
    hour_of_day = hours % (DAY // HOUR)
    same_hours = earlier & np.isin(hour_of_day, hour_of_day[where]) & (hours < hours[where][0] - 2)
    control = comparison.loss(loss.group, same_hours)
    if control is not None and control.drop > loss.drop / 2 and control.z >= 2:
        return True
    return _drop_from_load(comparison, loss.group, where, earlier & (hours < hours[where][0])) > loss.drop / 2


def load_of(comparison: Comparison) -> Values:
    """For each cell, the logarithm of the calls in its hour."""
    hours = comparison.hours - comparison.hours[0]
    return np.log(np.bincount(hours, comparison.cells["calls"])[hours])


def _drop_from_load(comparison: Comparison, group: str, where: Mask, earlier: Mask) -> float:
    """The drop to expect at these cells' load, if earlier hours clearly missed more the quieter they were."""
    cells, load = comparison.cells, load_of(comparison)
    earlier, where = earlier & comparison.members(group), where & comparison.members(group)
    calls = cells["calls"][earlier]
    if not len(calls):
        return 0
    usual = np.average(load[earlier], weights=calls)
    spread = (calls * (load[earlier] - usual) ** 2).sum() + 1
    slope = (comparison.missed[earlier] * (load[earlier] - usual)).sum() / spread
    error = math.sqrt(comparison.missed_squared[earlier].sum() / calls.sum() / spread)
    if slope > -2 * error:
        return 0
    return float((slope - error) * (np.average(load[where], weights=cells["calls"][where]) - usual))
