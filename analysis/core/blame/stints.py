"""Finds deploys in traffic. A stint is one unbroken run of one release and prompt version."""

from dataclasses import dataclass

import numpy as np

from analysis.core.blame.cells import Cells, Mask, Variant, totals
from ingest.records import MINUTE

# A variant is gone once it has passed up this many calls that its share would have brought it.
ABSENT_CALLS = 10
# A release and a prompt version that appear this close together came in one deploy.
ONE_ROLLOUT = 10 * MINUTE


@dataclass
class Stint:
    variant: Variant
    start: int
    end: int
    where: Mask
    number: int = 0  # its place among the stints
    name: str = ""  # the release, or the prompt version where no release changed with it


def share_of_traffic(cells: Cells, where: Mask) -> float:
    """The share of calls that these cells took over their last few hours of activity."""
    slots = np.unique(cells["slot"][where])[-18:]
    during = (cells["slot"] >= slots[0]) & (cells["slot"] <= slots[-1])
    return float(cells["calls"][where & during].sum() / cells["calls"][during].sum())


def find_stints(cells: Cells, variants: list[Variant]) -> list[Stint]:
    """In order of their start. A variant that comes back and takes over, as in a rollback, starts a new one."""
    slots, (calls,) = totals(cells["slot"], cells["calls"])
    served = np.concatenate([[0], calls.cumsum()])
    stints = []
    for number in np.unique(cells["variant"]):
        own = cells["variant"] == number
        present = np.searchsorted(slots, np.unique(cells["slot"][own]))
        passed_up = served[present[1:]] - served[present[:-1] + 1]
        for gap in np.flatnonzero(passed_up >= ABSENT_CALLS):
            earlier = own & (cells["slot"] < slots[present[gap + 1]])
            if passed_up[gap] * share_of_traffic(cells, earlier) >= ABSENT_CALLS and _takes_over(cells, own & ~earlier):
                stints.append(_stint(cells, variants[number], earlier))
                own = own & ~earlier
        stints.append(_stint(cells, variants[number], own))
    stints.sort(key=lambda stint: (stint.start, stint.variant))
    for index, stint in enumerate(stints):
        stint.number, stint.name = index, _name(stint, stints[:index])
    return stints


def _stint(cells: Cells, variant: Variant, where: Mask) -> Stint:
    return Stint(variant, int(cells["first_at"][where].min()), int(cells["last_at"][where].max()), where)


def _takes_over(cells: Cells, where: Mask) -> bool:
    """Whether it served most of the next calls. An old conversation that resumes on an old release does not."""
    later = np.flatnonzero(cells["slot"] > cells["slot"][where][0])
    soon = later[: np.searchsorted(cells["calls"][later].cumsum(), 4 * ABSENT_CALLS) + 1]
    return bool(cells["calls"][soon][where[soon]].sum() >= max(cells["calls"][soon].sum() / 2, ABSENT_CALLS))


def _name(stint: Stint, earlier: list[Stint]) -> str:
    release, version = stint.variant
    settled = [other for other in earlier if other.start < stint.start - ONE_ROLLOUT] or earlier
    release_stayed = bool(settled) and settled[-1].variant[0] == release
    return (version or release) if release_stayed else (release or version)
