"""Measures reads lost against a baseline, and says whether the loss is beyond chance and worth a finding."""

import math
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from analysis.core.blame.baseline import Baseline, Forecast, fit
from analysis.core.blame.cells import Cells, Mask, Values, totals
from analysis.core.blame.evidence import SLOT, Situation
from ingest.records import HOUR

# A fault can touch one group of calls alone, and would drown among the rest.
GROUPS = ("all", "follow", "open", "paused", "large")

LEAST_CALLS = 12
LEAST_BASELINE = 20
LEAST_SHARE = 0.04  # of expected reads
LEAST_EXTRA = 0.05  # of the input's cost
NEW_MODEL_SHARE = 0.5  # providers differ, so after a change of model only a collapse counts
# However many calls an hour holds, a provider's own good and bad hours move its share of misses by about this much.
_HOURLY_WOBBLE = 0.025


class Noise(msgspec.Struct):
    """How a group's misses scattered in the baseline. Calls in one hour are not independent."""

    calls: float
    miss: float  # the share of potential that went unread
    dispersion: float  # variance of an hour's misses, per call
    hour_calls: float  # in a typical call's hour
    unread_variance: float  # of tokens per call, with the same allowance for hours
    read_variance: float


class Standard(msgspec.Struct):
    """A baseline with its noise: all that is needed to judge later calls."""

    baseline: Baseline
    large_class: int
    noise: dict[str, Noise]


def standard_of(cells: Cells) -> Standard | None:
    baseline = fit(cells)
    if baseline is None:
        return None
    classes, (calls,) = totals(cells["size_class"], cells["calls"])
    large = classes[np.searchsorted(calls.cumsum(), 0.85 * calls.sum())]
    standard = Standard(baseline, int(large), {})
    own = Comparison(standard, cells)
    for group in GROUPS:
        chosen = own.members(group)
        if cells["calls"][chosen].sum() >= LEAST_BASELINE:
            standard.noise[group] = _noise(own, chosen)
    return standard


def _noise(own: "Comparison", chosen: Mask) -> Noise:
    cells, forecast = own.cells, own.forecast
    read_off = forecast.usual_read - cells["read"]
    unread_off = cells["potential"] - cells["read"] - forecast.usual_unread
    columns = (cells["calls"], own.missed, own.due, unread_off, read_off)
    _, (calls, missed, due, unread, read) = totals(own.hours[chosen], *(column[chosen] for column in columns))
    count = calls.sum()
    # Residuals about their own mean understate the scatter when few hours carry the weight.
    spare = count * max(1 - (calls**2).sum() / count**2, 0.3)
    return Noise(
        calls=float(count),
        miss=float(1 - (due - missed).sum() / count),
        dispersion=float((missed**2).sum() / spare),
        hour_calls=float((calls**2).sum() / count),
        unread_variance=float((unread**2).sum() / spare),
        read_variance=float((read**2).sum() / spare),
    )


@dataclass(frozen=True)
class Loss:
    """A group's loss in some cells. `drop` and `error` are shares of the calls' potential."""

    group: str
    calls: float
    drop: float
    error: float
    due: float  # the share of potential that the baseline would have read
    explained: bool  # the prompt's size changed, and nothing was lost
    paid_for: bool  # more tokens went unread, beyond chance
    new_model: bool

    @property
    def z(self) -> float:
        return self.drop / self.error

    @property
    def share(self) -> float:
        """Of the expected reads."""
        return 0.0 if self.explained else self.drop / self.due

    @property
    def share_error(self) -> float:
        return self.error / self.due

    def exceeds(self, z: float) -> bool:
        least = NEW_MODEL_SHARE if self.new_model else LEAST_SHARE
        return self.calls >= LEAST_CALLS and self.z >= z and self.share >= least and self.paid_for


class Comparison:
    """A standard laid over cells. `missed` and `due` count in calls, so that a few huge calls do not decide."""

    def __init__(self, standard: Standard, cells: Cells) -> None:
        self.standard, self.cells = standard, cells
        self.forecast = Forecast(standard.baseline, cells)
        per_token = cells["calls"] / cells["potential"]
        self.due: Values = self.forecast.read * per_token
        self.missed: Values = self.due - cells["read"] * per_token
        self.hours = cells["slot"] // (HOUR // SLOT)

    @cached_property
    def _groups(self) -> dict[str, Mask]:
        situation, forecast = self.cells["situation"], self.forecast
        follows, opens = situation == Situation.FOLLOW, (situation == Situation.OPEN) | (situation == Situation.VISIT)
        # After a pause, only a long lifetime lets calls read nearly all. Otherwise traffic decides what they get.
        outlasted = ~follows & ~opens & (situation < Situation.COLD) & (forecast.usual_read > 2 * forecast.usual_unread)
        usable = forecast.known & (self.due > 0.02 * self.cells["calls"])
        everything = usable & (follows | opens | outlasted)
        return {
            "all": everything,
            "follow": usable & follows,
            "open": usable & opens,
            "paused": usable & outlasted,
            "large": everything & (self.cells["size_class"] >= self.standard.large_class),
        }

    def members(self, group: str) -> Mask:
        return self._groups[group]

    def loss(self, group: str, where: Mask) -> Loss | None:
        """None when these cells or the baseline hold too little of the group."""
        noise, chosen = self.standard.noise.get(group), np.flatnonzero(where & self.members(group))
        if noise is None or not len(chosen):
            return None
        calls, read, forecast = self.cells["calls"][chosen], self.cells["read"][chosen], self.forecast
        count = float(calls.sum())
        due, drop = float(self.due[chosen].sum() / count), float(self.missed[chosen].sum() / count)
        hours = self.hours[chosen]
        by_hour = np.bincount(hours - hours[0], calls)
        # Beyond the baseline's usual hour, more calls in one hour are not trusted to add anything.
        scatter = float((by_hour * np.maximum(1, by_hour / noise.hour_calls)).sum()) / count**2 + 1 / noise.calls
        miss = (noise.miss * noise.calls + (1 - due + drop) * count) / (noise.calls + count)
        by_chance = max(miss * (1 - miss), 0.03) * (1 / count + 1 / noise.calls)
        wobble = _HOURLY_WOBBLE**2 * float((by_hour**2).sum()) / count**2
        error = math.sqrt(max(by_chance + wobble, noise.dispersion * scatter))

        # A real loss moves tokens from read to unread. A shorter prompt only reads less; a longer tail only adds.
        lost = float((forecast.read[chosen] - read).sum()) / count
        unread_rise = float((self.cells["potential"][chosen] - read - forecast.usual_unread[chosen]).sum()) / count
        read_fall = float((forecast.usual_read[chosen] - read).sum()) / count
        explained = min(unread_rise, read_fall + 2.5 * math.sqrt(noise.read_variance * scatter)) < lost / 2
        paid_for = unread_rise > 2.5 * math.sqrt(noise.unread_variance * scatter)
        new_model = bool(calls[forecast.new_model[chosen]].sum() > count / 10)
        return Loss(group, count, drop, error, due, explained and drop > 0, paid_for, new_model)

    def worst(self, where: Mask, z: float) -> Loss | None:
        """The clearest loss that is beyond chance, if the calls also cost more for it."""
        extra, paid = self.forecast.extra[where].sum(), self.forecast.paid[where].sum()
        if extra < LEAST_EXTRA * (paid - extra):
            return None
        losses = (self.loss(group, where) for group in GROUPS)
        return max((loss for loss in losses if loss and loss.exceeds(z)), key=lambda loss: loss.z, default=None)

    def by_slot(self, group: str, where: Mask) -> tuple[Values, Values, Values]:
        """The slots that hold some of the group, with their misses and calls."""
        chosen = where & self.members(group)
        slots, (missed, calls) = totals(self.cells["slot"][chosen], self.missed[chosen], self.cells["calls"][chosen])
        return slots, missed, calls
