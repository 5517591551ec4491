"""Measures reads lost against a baseline, and says whether the loss is beyond chance and worth a finding."""

import math
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from analysis.core.blame.baseline import Baseline, Forecast, fit
from analysis.core.blame.cells import BySlot, Cells, Mask, Places, Values, totals
from analysis.core.blame.evidence import SLOT, Situation
from ingest.records import HOUR

# A fault can touch one group of calls alone, and would drown among the rest.
GROUPS = ("all", "follow", "open", "paused", "large")

# In standard errors. High, since every deploy of every prompt is looked at again as each batch arrives.
GUILTY_Z = 4.5
LEAST_CALLS = 12
LEAST_BASELINE = 20
LEAST_SHARE = 0.04  # of expected reads
LEAST_EXTRA = 0.05  # of the input's cost
NEW_MODEL_SHARE = 0.5  # providers differ, so after a change of model only a collapse counts
# Even a provider that has looked steady has good and bad hours, of about this share of potential.
_HOURLY_WOBBLE = 0.015
_TRUST_HOURS = 6
_LEAST_VARIANCE = 0.005


class Noise(msgspec.Struct):
    """How a group's misses scattered in the baseline. Calls in one hour are not independent."""

    variance: float  # of one call's miss
    dispersion: float  # of an hour's misses, per call
    hour_calls: float  # in a typical call's hour
    hours: float  # as if all were typical
    blank: float  # the share of calls that read nothing
    unread_dispersion: float  # the same for tokens
    read_dispersion: float


class Standard(msgspec.Struct):
    """A baseline with its noise: all that is needed to judge later calls."""

    baseline: Baseline
    large_class: int
    noise: dict[str, Noise]
    uncacheable: float = 0  # the share of calls of a size that reads nothing


def standard_of(cells: Cells) -> Standard | None:
    baseline = fit(cells)
    if baseline is None:
        return None
    classes, (calls,) = totals(cells["size_class"], cells["calls"])
    large = classes[np.searchsorted(calls.cumsum(), 0.85 * calls.sum())]
    standard = Standard(baseline, int(large), {})
    own = Comparison(standard, cells)
    standard.uncacheable = own.uncacheable(np.ones(len(cells), bool))
    for group in GROUPS:
        chosen = own.members(group)
        if cells["calls"][chosen].sum() >= LEAST_BASELINE:
            standard.noise[group] = _noise(own, chosen)
    return standard


def _noise(own: "Comparison", chosen: Mask) -> Noise:
    cells, forecast = own.cells, own.forecast
    read_off = forecast.usual_read - cells["read"]
    unread_off = cells["potential"] - cells["read"] - forecast.usual_unread
    columns = (cells["calls"], own.missed, unread_off, read_off)
    _, (calls, missed, unread, read) = totals(own.hours[chosen], *(column[chosen] for column in columns))
    count = calls.sum()
    # Residuals about their own mean understate the scatter when few hours carry the weight.
    spare = count * max(1 - (calls**2).sum() / count**2, 0.3)
    return Noise(
        variance=float(own.missed_squared[chosen].sum() / count),
        dispersion=float((missed**2).sum() / spare),
        hour_calls=float((calls**2).sum() / count),
        hours=float(count**2 / (calls**2).sum()),
        blank=float(cells["blank"][chosen].sum() / count),
        unread_dispersion=float((unread**2).sum() / spare),
        read_dispersion=float((read**2).sum() / spare),
    )


@dataclass(frozen=True)
class Loss:
    """A group's loss in some cells. `drop` and `error` are shares of the calls' potential."""

    group: str
    calls: float
    drop: float
    error: float
    due: float  # the share of potential that the baseline would have read
    explained: bool  # a change in the size or mix of calls may account for it
    shrunk: bool  # a shorter prompt surely does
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
    def remaining_share(self) -> float:
        """For following a known fault, where doubt about sizes is no reason to call it repaired."""
        return 0.0 if self.shrunk else self.drop / self.due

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
        within_cell = (cells["share_squared"] - cells["share"] ** 2 / cells["calls"]).clip(min=0)
        self.missed_squared: Values = self.missed**2 / cells["calls"] + within_cell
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

    def uncacheable(self, where: Mask) -> float:
        calls = self.cells["calls"]
        return float(calls[where & self.forecast.known & (self.due <= 0.1 * calls)].sum() / calls[where].sum())

    def members(self, group: str) -> Mask:
        return self._groups[group]

    def loss(self, group: str, where: Mask) -> Loss | None:
        """None when these cells or the baseline hold too little of the group."""
        noise, chosen = self.standard.noise.get(group), np.flatnonzero(where & self.members(group))
        if noise is None or not len(chosen):
            return None
        calls = self.cells["calls"][chosen]
        count = float(calls.sum())
        due, drop = float(self.due[chosen].sum() / count), float(self.missed[chosen].sum() / count)
        of_baseline, by_hours, crowding = self._weights(chosen, noise)
        # About zero, not about the mean, so that a handful of misses can never be conclusive.
        variance = max(float(self.missed_squared[chosen].sum() / count), noise.variance, _LEAST_VARIANCE)
        # A provider whose hours differ may stay bad for hours on end, which no amount of calls averages out.
        lasting = max(noise.dispersion - 2 * noise.variance, 0) / noise.hour_calls / 2
        pooled = noise.variance + (variance - noise.variance) / (1 + 1 / (of_baseline * count)) / 2
        # A provider that misses at random is taken to do so unevenly, until many hours have shown otherwise.
        wobble = _HOURLY_WOBBLE**2 + (noise.blank / 2) ** 2 * _TRUST_HOURS / (_TRUST_HOURS + noise.hours)
        by_chance = variance / count + pooled * of_baseline + wobble * (crowding + 1 / noise.hours)
        error = math.sqrt(max(by_chance, noise.dispersion * by_hours) + lasting)

        # Picking large calls picks long tails, so sizes are checked on all of them.
        explained, shrunk, paid_for = self._size_checks("all" if group == "large" else group, where)
        diluted = self.uncacheable(where) - self.standard.uncacheable > max(drop, 0.1) and drop < 0.6 * due
        new_model = bool(calls[self.forecast.new_model[chosen]].sum() > count / 10)
        return Loss(group, count, drop, error, due, drop > 0 and (explained or diluted), shrunk, paid_for, new_model)

    def _weights(self, chosen: Places, noise: Noise) -> tuple[float, float, float]:
        """A mean's variance, as a factor: from the baseline's size, for calls that vary by hour, for whole hours."""
        calls, hours, forecast = self.cells["calls"][chosen], self.hours[chosen], self.forecast
        shares = calls / calls.sum()
        by_sort = np.bincount(forecast.sort[chosen], shares, len(forecast.baseline_calls))
        of_baseline = float((by_sort**2 / forecast.baseline_calls).sum())
        by_hour = np.bincount(hours - hours[0], shares)
        # Beyond the baseline's usual hour, more calls in one hour are not trusted to add anything.
        by_hours = float((by_hour * np.maximum(1 / calls.sum(), by_hour / noise.hour_calls)).sum())
        return of_baseline, by_hours + of_baseline, float((by_hour**2).sum())

    def _size_checks(self, group: str, where: Mask) -> tuple[bool, bool, bool]:
        """A real loss moves tokens from read to unread. A shorter prompt only reads less; a longer one only adds."""
        noise, chosen = self.standard.noise[group], np.flatnonzero(where & self.members(group))
        cells, forecast = self.cells, self.forecast
        count, (_, by_hours, _) = cells["calls"][chosen].sum(), self._weights(chosen, noise)

        def mean(values: Values) -> float:
            return float(values[chosen].sum() / count)

        read, usual_read, usual_written = mean(cells["read"]), mean(forecast.usual_read), mean(forecast.usual_written)
        lost = mean(forecast.read) - read
        unread_rise = mean(cells["potential"]) - read - mean(forecast.usual_unread)
        rewritten = mean(cells["written"]) - usual_written
        blanked = (mean(cells["blank"]) - mean(forecast.usual_blank)) * usual_read
        # Reads per call swing with the length of conversations. They get the benefit of that doubt by what else shows.
        doubt = 4 if max(rewritten, blanked) > lost / 2 else 0 if usual_written else 2
        read_fall = usual_read - read + doubt * math.sqrt(noise.read_dispersion * by_hours)
        margin = 2.5 * math.sqrt(noise.unread_dispersion * by_hours)
        return min(unread_rise, read_fall) < lost / 2, unread_rise + margin < lost / 2, unread_rise > margin

    def worst(self, where: Mask, z: float) -> Loss | None:
        """The clearest loss that is beyond chance, if the calls also cost more for it."""
        extra, paid = self.forecast.extra[where].sum(), self.forecast.paid[where].sum()
        if extra < LEAST_EXTRA * (paid - extra):
            return None
        losses = (self.loss(group, where) for group in GROUPS)
        return max((loss for loss in losses if loss and loss.exceeds(z)), key=lambda loss: loss.z, default=None)

    def by_slot(self, group: str, where: Mask) -> BySlot:
        """The slots that hold some of the group, with their misses and calls."""
        chosen = where & self.members(group)
        slots, (missed, calls) = totals(self.cells["slot"][chosen], self.missed[chosen], self.cells["calls"][chosen])
        return slots, missed, calls
