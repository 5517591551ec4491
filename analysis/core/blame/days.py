"""Blame walks one prompt's history a day at a time.

A day's result depends only on the faults carried into it and on a window of cells around it. So a server that
redoes the last two days as calls arrive ends where one pass over the whole history does.
"""

import copy

import numpy as np

from analysis.core.blame import drifts, regressions, repairs, silences
from analysis.core.blame.cells import Cells, Mask, Variant
from analysis.core.blame.curve import MARGIN
from analysis.core.blame.evidence import SLOT
from analysis.core.blame.state import Fault, Ruling
from analysis.core.blame.stints import ONE_ROLLOUT
from analysis.core.blame.window import BACK, Window


def judge_day(
    cells: Cells, variants: list[Variant], day: int, carried: list[Fault]
) -> tuple[list[Fault], list[Ruling]]:
    """The faults as they stand at the end of the UTC day that starts at `day`, and rulings on its deploys."""
    window = Window(cells, variants, day)
    faults = [copy.deepcopy(fault) for fault in carried if fault.ended_at is None or fault.last_at >= day - BACK]
    for fault in faults:
        if fault.ended_at is None and fault.kind != "regression":
            (drifts if fault.kind == "drift" else silences).close_if_over(window, fault)

    rulings = []
    for stint in window.stints:
        if window.start <= stint.start < window.end and stint.name:
            rulings.append(regressions.rule(window, stint, faults))
            _close_regressions(window, faults, stint.start)
    _close_regressions(window, faults, window.end)
    drifts.scan(window, faults)
    silences.scan(window, faults)
    _count(window, faults)
    return faults, _one_per_rollout(rulings)


def _one_per_rollout(rulings: list[Ruling]) -> list[Ruling]:
    """A deploy record gives its release to a few calls of the old prompt version too, which makes a second stint."""

    def weight(ruling: Ruling) -> tuple[bool, int, Variant]:
        return ruling.verdict == "fail", ruling.calls, ruling.variant

    def is_outweighed(ruling: Ruling, other: Ruling) -> bool:
        return other.name == ruling.name and abs(other.at - ruling.at) <= ONE_ROLLOUT and weight(other) > weight(ruling)

    return [ruling for ruling in rulings if not any(is_outweighed(ruling, other) for other in rulings)]


def _close_regressions(window: Window, faults: list[Fault], ruled_until: int) -> None:
    for fault in faults:
        if fault.kind == "regression" and fault.ended_at is None:
            repairs.close_if_repaired(window, fault, ruled_until)


def _count(window: Window, faults: list[Fault]) -> None:
    """Add the day's calls to each fault. Where two overlap, the older one takes what the newer leaves."""
    claimed = np.zeros(len(window.cells))
    for fault in sorted(faults, key=lambda fault: -fault.started_at):
        touched, uncounted = window.touched_by(fault), window.between(fault.counted_until, window.end // SLOT - 1)
        fault.counted_until = window.end // SLOT
        shown = uncounted & (touched | _margins(window, fault))
        if not shown.any():
            continue
        comparison = window.under(fault.standard)
        fault.curve.add(comparison, shown)
        if (where := touched & uncounted).any():
            extra = (comparison.forecast.extra - claimed) * (fault.kind != "silence")
            fault.after.add(comparison, where, extra)
            fault.last_at = max(fault.last_at, int(window.cells["last_at"][where].max()))
            claimed += extra * touched


def _margins(window: Window, fault: Fault) -> Mask:
    before = window.between((fault.started_at - MARGIN) // SLOT, fault.started_at // SLOT - 1)
    if fault.ended_at is None:
        return before
    return before | window.between(fault.ended_at // SLOT, (fault.ended_at + MARGIN) // SLOT)
